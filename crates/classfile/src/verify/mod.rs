//! The bytecode verifier (JVMS 4.10): type checking against stack maps, and type inference for old files.
//! Both run the same rules for each instruction, and differ in how they treat control flow.

mod frame;
mod inference;
mod members;
mod rules;
mod stack_map;
mod type_check;
mod types;

use std::borrow::Cow;

use crate::bytecode::CodeError;
use crate::names::display;
use crate::{AccessFlags, Code, ConstantPool, MethodDescriptor};
use frame::Frame;
use types::Type;

/// Stack maps became mandatory after this version; in it, inference may still rescue a class.
const FIRST_VERSION_WITH_STACK_MAPS: u16 = 50;

/// A method whose frames would hold more types than this in all is refused.
const MAX_STORED_TYPES: usize = 1 << 23;

/// The classes that the class being verified can see.
pub trait Hierarchy<'a> {
    type Class: Copy + Eq;
    /// A failure to load a class, which ends verification.
    type Error;

    /// The class being verified.
    fn current(&self) -> Self::Class;
    /// Loads, without linking, the class or interface that the current one knows by `name`.
    fn load(&mut self, name: &[u8]) -> Result<Self::Class, Self::Error>;
    fn name(&self, class: Self::Class) -> &'a [u8];
    fn superclass(&self, class: Self::Class) -> Option<Self::Class>;
    fn is_interface(&self, class: Self::Class) -> bool;
    /// Whether the current class lists an interface of that name.
    fn has_direct_interface(&self, name: &[u8]) -> bool;
    /// The flags of a field or method that `class` itself declares.
    fn declared(&self, class: Self::Class, name: &[u8], descriptor: &[u8]) -> Option<AccessFlags>;
    /// Whether `class` is in the run-time package of the current class.
    fn is_in_current_package(&self, class: Self::Class) -> bool;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VerifyError<E> {
    /// The message of a `VerifyError`.
    Rejected(String),
    /// The message of a `ClassFormatError`: a stack map or a table of local variables is wrong.
    Malformed(String),
    Loading(E),
}

/// The class to verify.
#[derive(Clone, Copy, Debug)]
pub struct ClassHeader<'a> {
    pub pool: ConstantPool<'a>,
    /// As the class file gives it, also for a hidden class.
    pub name: &'a [u8],
    pub major_version: u16,
}

/// A method that has code.
#[derive(Clone, Copy, Debug)]
pub struct MethodBody<'a> {
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
    pub is_static: bool,
    pub code: Code<'a>,
}

pub fn verify<'a, H: Hierarchy<'a>>(
    class: ClassHeader<'a>,
    methods: &[MethodBody<'a>],
    hierarchy: &mut H,
) -> Result<(), VerifyError<H::Error>> {
    let mut verify_all = |by_inference: bool| {
        methods.iter().try_for_each(|&method| {
            let mut verifier = Verifier { class, method, hierarchy, frame: Frame::new(&method.code), bci: 0 };
            let outcome = verifier
                .start()
                .and_then(|()| if by_inference { verifier.infer() } else { verifier.check() });
            outcome.map_err(|fault| verifier.report(fault))
        })
    };
    match verify_all(class.major_version < FIRST_VERSION_WITH_STACK_MAPS) {
        Err(VerifyError::Rejected(_) | VerifyError::Malformed(_))
            if class.major_version == FIRST_VERSION_WITH_STACK_MAPS =>
        {
            verify_all(true)
        }
        outcome => outcome,
    }
}

/// A failure at the instruction being verified.
enum Fault<E> {
    Rejected(Cow<'static, str>),
    Malformed(&'static str),
    Code(CodeError),
    Loading(E),
}

impl<E> From<&'static str> for Fault<E> {
    fn from(reason: &'static str) -> Self {
        Self::Rejected(reason.into())
    }
}

impl<E> From<CodeError> for Fault<E> {
    fn from(error: CodeError) -> Self {
        Self::Code(error)
    }
}

type Checked<'a, H, T = ()> = Result<T, Fault<<H as Hierarchy<'a>>::Error>>;

#[inline]
fn require(condition: bool, otherwise: &'static str) -> Result<(), &'static str> {
    if condition { Ok(()) } else { Err(otherwise) }
}

/// The state of verifying one method.
struct Verifier<'a, 'h, H> {
    class: ClassHeader<'a>,
    method: MethodBody<'a>,
    hierarchy: &'h mut H,
    frame: Frame<'a>,
    bci: u16,
}

impl<'a, H: Hierarchy<'a>> Verifier<'a, '_, H> {
    /// Builds the frame on entry, and checks what the handlers catch.
    fn start(&mut self) -> Checked<'a, H> {
        self.frame.is_this_uninitialized = self.method.name == b"<init>" && self.class.name != types::OBJECT;
        let this =
            if self.frame.is_this_uninitialized { Type::UninitializedThis } else { self.current_type() };
        let receiver = (!self.method.is_static).then_some(this);
        let parameters = MethodDescriptor(self.method.descriptor).parameters().map(Type::of_descriptor);
        let mut slot = 0;
        for parameter in receiver.into_iter().chain(parameters) {
            self.frame.store(slot, parameter)?;
            slot += parameter.slots();
        }
        for handler in self.method.code.handlers() {
            let is_throwable = self.is_assignable(self.caught_type(handler.catch_type)?, types::THROWABLE)?;
            require(is_throwable, "Catch type is not a subclass of Throwable")?;
        }
        Ok(())
    }

    fn current_type(&self) -> Type<'a> {
        Type::class(self.class.name)
    }

    fn caught_type(&self, catch_type: u16) -> Result<Type<'a>, &'static str> {
        if catch_type == 0 { Ok(types::THROWABLE) } else { Type::of_constant(self.class.pool, catch_type) }
    }

    #[cold]
    fn report(&self, fault: Fault<H::Error>) -> VerifyError<H::Error> {
        let [class, name, descriptor] =
            [self.class.name, self.method.name, self.method.descriptor].map(display);
        let message =
            |reason: &str, bci| format!("{reason} in {class}.{name}{descriptor} at bytecode offset {bci}");
        match fault {
            Fault::Rejected(reason) => VerifyError::Rejected(message(&reason, self.bci)),
            Fault::Malformed(reason) => VerifyError::Malformed(message(reason, self.bci)),
            Fault::Code(error) => VerifyError::Rejected(message(error.reason, error.bci)),
            Fault::Loading(error) => VerifyError::Loading(error),
        }
    }
}
