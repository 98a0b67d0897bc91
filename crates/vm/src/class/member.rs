//! Fields and methods.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};

use tenure_classfile::descriptor::source_name;
use tenure_classfile::{AccessFlags, Attributes, BasicType, Code, MethodDescriptor};

use super::{Class, ClassTraits};
use crate::code::MethodState;
use crate::invoke::HandleIntrinsic;
use crate::metaspace::{Meta, Symbol, hash_name};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FieldTraits: u8 {
        /// Added by the VM; invisible to resolution and reflection.
        const INJECTED = 1;
        /// Changes at most once, from zero.
        const STABLE = 2;
        /// Final, and beyond the reach of reflection.
        const TRUSTED_FINAL = 4;
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct MethodTraits: u16 {
        /// Left out of stack traces.
        const HIDDEN = 1;
        const CALLER_SENSITIVE = 2;
        const FORCE_INLINE = 4;
        const DONT_INLINE = 8;
        const INTRINSIC_CANDIDATE = 16;
        const LAMBDA_FORM = 32;
        const RESERVED_STACK_ACCESS = 64;
        /// Touches memory that `ScopedMemoryAccess.closeScope0` may want to free.
        const SCOPED = 128;
        /// A native that takes whatever its call site passes (JVMS 2.9.3).
        const SIGNATURE_POLYMORPHIC = 256;
    }
}

pub struct Field {
    pub class: Meta<Class>,
    pub name: Symbol,
    pub descriptor: Symbol,
    pub flags: AccessFlags,
    pub traits: FieldTraits,
    pub kind: BasicType,
    pub(super) attributes: u32,
    /// Atomic only because the first classes' statics are placed once `java.lang.Class` is known.
    pub(super) offset: AtomicU32,
}

impl Field {
    /// Bytes from the start of an instance or, for a static field, of its class's mirror.
    #[inline]
    pub fn offset(&self) -> u32 {
        self.offset.load(Relaxed)
    }

    pub fn is_static(&self) -> bool {
        self.flags.is_static()
    }

    pub fn is_injected(&self) -> bool {
        self.traits.contains(FieldTraits::INJECTED)
    }

    /// Whether even `setAccessible` gives no right to write it.
    pub fn is_immutable_to_reflection(&self) -> bool {
        self.flags.is_final()
            && (self.is_static() || self.class.has(ClassTraits::HIDDEN | ClassTraits::RECORD))
    }

    /// Its position in [`Class::fields`], which reflection calls its slot.
    pub fn index(&self) -> usize {
        (Meta::of(self).bits() - self.class.fields.offset()) as usize / size_of::<Self>()
    }

    /// An injected field has none to ask for.
    pub fn attributes(&self) -> Attributes<'static> {
        debug_assert!(!self.is_injected());
        Attributes::new(self.class.pool(), self.attributes)
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.class, self.name)
    }
}

/// How a call finds the method to run, given the resolved method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dispatch {
    /// Static, private, a constructor, or final and overriding nothing.
    Direct,
    /// By this index into the receiver's [`Class::vtable`].
    Virtual(u16),
    /// Through the receiver's table for the method's interface; default methods too.
    Interface,
}

pub struct Method {
    /// Code, counters and entry point.
    pub state: MethodState,
    /// A native method's function, once it is bound.
    pub native: AtomicUsize,
    pub class: Meta<Class>,
    pub name: Symbol,
    pub descriptor: Symbol,
    pub(super) signature_hash: u32,
    pub(super) attributes: u32,
    pub flags: AccessFlags,
    pub traits: MethodTraits,
    pub dispatch: Dispatch,
    /// Its position in [`Class::methods`], which reflection calls its slot.
    pub index: u16,
    /// One for each value, the receiver included.
    pub argument_count: u8,
    pub return_type: BasicType,
    /// Set for `invokeBasic` and `linkTo*`, which only pass their arguments on.
    pub intrinsic: Option<HandleIntrinsic>,
    /// Whether a loaded class or interface may select another method in its place.
    pub overridden: AtomicBool,
}

pub(super) fn signature_hash(name: &[u8], descriptor: &[u8]) -> u32 {
    (hash_name(name).rotate_left(17) ^ hash_name(descriptor)) as u32
}

impl Method {
    pub fn is_static(&self) -> bool {
        self.flags.is_static()
    }

    pub fn is_constructor(&self) -> bool {
        self.name == "<init>"
    }

    pub fn is_initializer(&self) -> bool {
        self.name == "<clinit>"
    }

    pub fn has(&self, traits: MethodTraits) -> bool {
        self.traits.intersects(traits)
    }

    pub fn is(&self, class: &str, name: &str) -> bool {
        self.name == name && self.class.name == class
    }

    pub fn signature(&self) -> MethodDescriptor<'static> {
        MethodDescriptor(self.descriptor.bytes())
    }

    /// The type of each argument, the receiver included.
    pub fn argument_types(&self) -> impl Iterator<Item = BasicType> + Clone + use<> {
        (!self.is_static())
            .then_some(BasicType::Reference)
            .into_iter()
            .chain(self.signature().parameter_types())
    }

    pub fn attributes(&self) -> Attributes<'static> {
        Attributes::new(self.class.pool(), self.attributes)
    }

    /// `None` if it is native or abstract.
    pub fn bytecode(&self) -> Option<Code<'static>> {
        self.attributes().code()
    }

    pub(super) fn same_signature(&self, other: &Method) -> bool {
        self.signature_hash == other.signature_hash
            && self.name == other.name
            && self.descriptor == other.descriptor
    }

    /// A copy of a signature-polymorphic method that takes the arguments of `descriptor`.
    pub(crate) fn specialized(&self, descriptor: Symbol, intrinsic: HandleIntrinsic) -> Self {
        let signature = MethodDescriptor(descriptor.bytes());
        Self {
            state: MethodState::default(),
            native: AtomicUsize::new(0),
            descriptor,
            signature_hash: signature_hash(&self.name, &descriptor),
            flags: self.flags - AccessFlags::VARARGS,
            traits: MethodTraits::HIDDEN,
            argument_count: (signature.parameters().count() + usize::from(!self.is_static())) as u8,
            return_type: signature.return_type(),
            intrinsic: Some(intrinsic),
            overridden: AtomicBool::new(false),
            ..*self
        }
    }
}

/// A method as error messages show it: `void a.B.c(int, long)`. `holder` may be empty.
pub fn method_text(holder: impl fmt::Display, name: &[u8], descriptor: &[u8]) -> String {
    let signature = MethodDescriptor(descriptor);
    let parameters: Vec<String> = signature.parameters().map(source_name).collect();
    let holder = holder.to_string();
    format!(
        "{} {holder}{}{}({})",
        source_name(signature.return_descriptor()),
        if holder.is_empty() { "" } else { "." },
        tenure_classfile::names::display(name),
        parameters.join(", ")
    )
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&method_text(self.class, &self.name, &self.descriptor))
    }
}
