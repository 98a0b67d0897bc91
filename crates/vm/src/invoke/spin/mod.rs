//! Links lambdas and string concatenations without calling their bootstrap methods.
//!
//! The library's bootstrap methods load some 150 classes and generate code in the interpreter, which costs
//! more than the rest of a start. For the call sites that compilers emit, the VM writes an equivalent
//! hidden class itself. Whatever is unusual or wrong goes to the library, so its errors stay the same.

mod concat;
mod lambda;
mod writer;

use tenure_classfile::attributes::Indexes;
use tenure_heap::raw::Domain;

use super::member_name::kind;
use crate::class::{Class, Method, ensure_initialized};
use crate::link::CallTarget;
use crate::loader::{Definition, Hidden, Unit, define_class, load_type};
use crate::metaspace::{Meta, hash_name};
use crate::{JResult, JavaThread, jdk, vm};

/// The static method that a call site calls. No class file can declare this name, and reflection hides it.
const ADAPTER: &str = "<adapter>";

/// An `invokedynamic` instruction's operands.
struct Site {
    caller: Meta<Class>,
    index: u16,
    name: &'static [u8],
    descriptor: &'static [u8],
    /// The constants that the bootstrap method would get.
    arguments: Indexes<'static>,
}

/// `None` leaves the call site to its bootstrap method.
pub(super) fn link(thread: &mut JavaThread, caller: Meta<Class>, index: u16) -> JResult<Option<CallTarget>> {
    let (pool, dynamic) = (caller.pool(), caller.pool().dynamic(index));
    let specifier = caller
        .attributes()
        .and_then(|attributes| attributes.bootstrap_methods().nth(dynamic.bootstrap.into()));
    let Some(specifier) = specifier.filter(|_| vm().launch.flags.link_call_sites_in_vm) else {
        return Ok(None);
    };
    let (kind::INVOKE_STATIC, bootstrap) = pool.method_handle(specifier.method_handle) else {
        return Ok(None);
    };
    let bootstrap = pool.member(bootstrap);
    let site = Site {
        caller,
        index,
        name: dynamic.name,
        descriptor: dynamic.descriptor,
        arguments: specifier.arguments,
    };
    let is = |known: &jdk::KnownMethod| {
        known.is_named(pool.class_name(bootstrap.class), bootstrap.name, bootstrap.descriptor)
    };
    let linked = if is(&jdk::METAFACTORY) || is(&jdk::ALT_METAFACTORY) {
        lambda::link(thread, site, is(&jdk::ALT_METAFACTORY))
    } else if is(&jdk::CONCAT_WITH_CONSTANTS) {
        concat::link(thread, site)
    } else {
        Ok(None)
    };
    linked.or_else(|thrown| thread.catch_only(thrown, &jdk::LINKAGE_ERROR).map(|_| None))
}

impl Site {
    /// Loads a type as resolving a `MethodType` would.
    fn load(&self, thread: &mut JavaThread, descriptor: &[u8]) -> JResult<Meta<Class>> {
        let class = load_type(thread, self.caller.loader, descriptor)?;
        self.caller.check_access_to(thread, &class).map(|()| class)
    }

    /// Defines and initialises a nestmate of the caller, and returns its adapter.
    fn define(&self, thread: &mut JavaThread, bytes: &[u8]) -> JResult<Meta<Method>> {
        let mirror = self.caller.mirror_handle(thread);
        let hidden = Hidden {
            nestmate_of: Some(self.caller),
            // A hidden caller may be unloaded before its loader.
            is_strong: !self.caller.is_hidden() || self.caller.domain == Domain::IMMORTAL,
            heeds_vm_annotations: false,
            class_data: None,
        };
        let definition = Definition {
            loader: jdk::CLASS_CLASS_LOADER.read(thread, mirror),
            protection_domain: jdk::CLASS_PROTECTION_DOMAIN.read(thread, mirror),
            hidden: Some(hidden),
            spun_for: Some(hash_name(
                [self.caller.key, self.index.into()].map(u64::to_le_bytes).as_flattened(),
            )),
            ..Definition::default()
        };
        let class = define_class(thread, bytes, &definition)?;
        Unit::of(&self.caller).keep(thread, &class);
        ensure_initialized(thread, class)?;
        Ok(class.methods.metas().find(|method| method.name == ADAPTER).expect("every spun class has one"))
    }

    /// A name in the caller's package, such as `a/B$$Lambda$7`. JDK 21 leaves out the number.
    fn class_name(&self, role: &str, number: u64) -> Vec<u8> {
        let caller = self
            .caller
            .name
            .iter()
            .map(|&byte| if byte == b'+' && self.caller.is_hidden() { b'_' } else { byte });
        let suffix = if jdk::is_21() { format!("$${role}") } else { format!("$${role}${number}") };
        caller.chain(suffix.bytes()).collect()
    }
}
