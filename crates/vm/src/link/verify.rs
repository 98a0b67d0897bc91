//! Runs the verifier, and the analysis behind a `NullPointerException`'s message, on loaded classes.

use tenure_classfile::verify::{ClassHeader, Hierarchy, MethodBody, VerifyError, verify};
use tenure_classfile::{AccessFlags, null_pointer};

use crate::class::{Class, Method, MethodTraits};
use crate::image::application::{Record, Transcript};
use crate::loader::load_class;
use crate::metaspace::Meta;
use crate::{JResult, JavaThread, Thrown, throw};

fn body_of(method: &Method) -> Option<MethodBody<'static>> {
    let (name, descriptor) = (method.name.bytes(), method.descriptor.bytes());
    Some(MethodBody { name, descriptor, is_static: method.is_static(), code: method.bytecode()? })
}

/// May load the classes that the code names.
pub fn verify_class(thread: &mut JavaThread, class: Meta<Class>) -> JResult<()> {
    let mut classes = LoadedClasses { thread, current: class };
    let verdict = match Record::of(&class) {
        Some(record) => verify_or_recall(classes, &record),
        None => verify_afresh(&mut classes),
    };
    match verdict {
        Ok(()) => Ok(()),
        Err(VerifyError::Rejected(message)) => throw!(thread, VerifyError, "{message}"),
        Err(VerifyError::Malformed(message)) => throw!(thread, ClassFormatError, "{message}"),
        Err(VerifyError::Loading(thrown)) => Err(thrown),
    }
}

type Verdict = Result<(), VerifyError<Thrown>>;

fn verify_afresh(classes: &mut impl Hierarchy<'static, Class = Meta<Class>, Error = Thrown>) -> Verdict {
    let class = classes.current();
    let pool = class.pool();
    let header =
        ClassHeader { pool, name: pool.class_name(class.this_index), major_version: class.version.major };
    let methods: Vec<_> = class.methods.iter().filter_map(body_of).collect();
    verify(header, &methods, classes)
}

fn verify_or_recall(classes: LoadedClasses<'_>, record: &Record) -> Verdict {
    let (mut transcript, earlier) = (Transcript::new(classes), record.transcript());
    if !earlier.is_empty() {
        if transcript.agrees_with(&earlier).map_err(VerifyError::Loading)? {
            return Ok(());
        }
        transcript = transcript.restart();
    }
    verify_afresh(&mut transcript)?;
    record.set_transcript(transcript.into_bytes());
    Ok(())
}

/// The message of a `NullPointerException` that the instruction at `bci` raised.
pub fn null_pointer_message(method: Meta<Method>, bci: u16) -> Option<String> {
    null_pointer::explain(
        method.class.pool(),
        body_of(&method).filter(|_| !method.has(MethodTraits::HIDDEN))?,
        bci,
    )
}

struct LoadedClasses<'t> {
    thread: &'t mut JavaThread,
    current: Meta<Class>,
}

impl Hierarchy<'static> for LoadedClasses<'_> {
    type Class = Meta<Class>;
    type Error = Thrown;

    fn current(&self) -> Meta<Class> {
        self.current
    }

    fn load(&mut self, name: &[u8]) -> JResult<Meta<Class>> {
        self.thread.scope(|thread| load_class(thread, self.current.loader, name))
    }

    fn name(&self, class: Meta<Class>) -> &'static [u8] {
        class.name.bytes()
    }

    fn superclass(&self, class: Meta<Class>) -> Option<Meta<Class>> {
        class.superclass
    }

    fn is_interface(&self, class: Meta<Class>) -> bool {
        class.is_interface()
    }

    fn has_direct_interface(&self, name: &[u8]) -> bool {
        self.current.interfaces.iter().any(|interface| *interface.name == *name)
    }

    fn declared(&self, class: Meta<Class>, name: &[u8], descriptor: &[u8]) -> Option<AccessFlags> {
        if descriptor.starts_with(b"(") {
            return class.declared_method(name, descriptor).map(|method| method.flags);
        }
        let field =
            class.declared_fields().find(|field| *field.name == *name && *field.descriptor == *descriptor);
        field.map(|field| field.flags)
    }

    fn is_in_current_package(&self, class: Meta<Class>) -> bool {
        class.same_package(&self.current)
    }
}
