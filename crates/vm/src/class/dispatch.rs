//! Which method a call runs (JVMS 5.4.5, 5.4.6).
//!
//! A vtable holds only methods that classes declare. Methods of interfaces, default ones included,
//! go through per-interface tables that are filled at first use, so defining a class stays cheap.

use smallvec::SmallVec;

use super::member::signature_hash;
use super::{Class, Dispatch, Method};
use crate::loader::Unit;
use crate::metaspace::{AtomicMeta, Meta, MetaSlice};

/// An interface that a class implements, directly or not.
#[repr(C)]
pub struct Implemented {
    pub interface: Meta<Class>,
    /// The first of one cell for each of the interface's methods.
    table: AtomicMeta<AtomicMeta<Method>>,
}

/// Why a call has no method to run.
#[derive(Clone, Copy, Debug)]
pub enum NoTarget {
    NotImplemented,
    Abstract,
    NotPublic(Meta<Method>),
    ConflictingDefaults(Meta<Method>, Meta<Method>),
}

impl Implemented {
    pub(super) fn new(interface: Meta<Class>) -> Self {
        Self { interface, table: AtomicMeta::none() }
    }

    #[inline]
    fn cells(&self) -> Option<&'static [AtomicMeta<Method>]> {
        let first = self.table.get()?.address() as *const AtomicMeta<Method>;
        // SAFETY: `fill` allocates one cell for each method of the interface.
        Some(unsafe { std::slice::from_raw_parts(first, self.interface.methods.len()) })
    }

    #[cold]
    fn fill(&self, receiver: &Class, resolved: &Method) -> Result<Meta<Method>, NoTarget> {
        let selected = receiver.select_for_interface(resolved)?;
        if self.table.get().is_none() {
            let cells: MetaSlice<AtomicMeta<Method>> =
                Unit::of(receiver).arena.alloc_with(self.interface.methods.len(), |_| AtomicMeta::none());
            self.table.set_once(Meta::of(&cells[0]));
        }
        self.cells().expect("just allocated")[usize::from(resolved.index)].set(selected);
        Ok(selected)
    }
}

impl Class {
    /// The method that an instance of this class runs for `resolved`. Never collects or runs Java code.
    /// Unless `resolved` belongs to an interface, this class must be a subclass of its holder.
    #[inline]
    pub fn select(&self, resolved: Meta<Method>) -> Result<Meta<Method>, NoTarget> {
        let selected = match resolved.dispatch {
            Dispatch::Direct => resolved,
            Dispatch::Virtual(index) => self.vtable[usize::from(index)],
            Dispatch::Interface => {
                let holder = resolved.class;
                let row = self.all_interfaces.iter().find(|row| row.interface == holder);
                let row = row.ok_or(NoTarget::NotImplemented)?;
                let cached = row.cells().and_then(|cells| cells[usize::from(resolved.index)].get());
                return cached.map_or_else(|| row.fill(self, &resolved), Ok);
            }
        };
        if selected.flags.is_abstract() { Err(NoTarget::Abstract) } else { Ok(selected) }
    }

    pub(crate) fn select_for_interface(&self, resolved: &Method) -> Result<Meta<Method>, NoTarget> {
        let overrider = |class: Meta<Class>| {
            let found = class.methods.iter().find(|method| method.same_signature(resolved))?;
            (!found.is_static() && !found.flags.is_private()).then(|| Meta::of(found))
        };
        match self.ancestry().find_map(overrider) {
            Some(method) if !method.flags.is_public() => Err(NoTarget::NotPublic(method)),
            Some(method) if method.flags.is_abstract() => Err(NoTarget::Abstract),
            Some(method) => Ok(method),
            None => self.default_method(&resolved.name, &resolved.descriptor),
        }
    }

    /// The one maximally specific method of the superinterfaces that has a body.
    pub fn default_method(&self, name: &[u8], descriptor: &[u8]) -> Result<Meta<Method>, NoTarget> {
        let candidates = self.maximally_specific(name, descriptor);
        let mut bodies = candidates.into_iter().filter(|method| !method.flags.is_abstract());
        match (bodies.next(), bodies.next()) {
            (Some(first), Some(second)) => Err(NoTarget::ConflictingDefaults(first, second)),
            (only, _) => only.ok_or(NoTarget::Abstract),
        }
    }

    fn maximally_specific(&self, name: &[u8], descriptor: &[u8]) -> SmallVec<[Meta<Method>; 4]> {
        let hash = signature_hash(name, descriptor);
        let all: SmallVec<[Meta<Method>; 4]> = (self.all_interfaces.iter())
            .filter_map(|row| row.interface.method_with_hash(hash, name, descriptor))
            .filter(|method| !method.is_static() && !method.flags.is_private())
            .collect();
        let hidden = |method: &Meta<Method>| {
            all.iter().any(|other| other != method && other.class.is_subtype_of(method.class))
        };
        all.iter().copied().filter(|method| !hidden(method)).collect()
    }

    /// The last step of method resolution: a default method if there is just one, else any match.
    pub fn find_interface_method(&self, name: &[u8], descriptor: &[u8]) -> Option<Meta<Method>> {
        let candidates = self.maximally_specific(name, descriptor);
        candidates.iter().find(|method| !method.flags.is_abstract()).or(candidates.first()).copied()
    }

    /// A method that this class itself declares.
    pub fn declared_method(&self, name: &[u8], descriptor: &[u8]) -> Option<Meta<Method>> {
        self.method_with_hash(signature_hash(name, descriptor), name, descriptor)
    }

    /// A method that this class or a superclass declares.
    pub fn find_class_method(&self, name: &[u8], descriptor: &[u8]) -> Option<Meta<Method>> {
        let hash = signature_hash(name, descriptor);
        self.ancestry().find_map(|class| class.method_with_hash(hash, name, descriptor))
    }

    /// Looks in the class, its superclasses and then its interfaces, with no access check.
    pub fn find_method(&self, name: &[u8], descriptor: &[u8]) -> Option<Meta<Method>> {
        self.find_class_method(name, descriptor).or_else(|| self.find_interface_method(name, descriptor))
    }

    fn method_with_hash(&self, hash: u32, name: &[u8], descriptor: &[u8]) -> Option<Meta<Method>> {
        let matches = |method: &&Method| {
            method.signature_hash == hash && *method.name == *name && *method.descriptor == *descriptor
        };
        self.methods.iter().find(matches).map(Meta::of)
    }
}
