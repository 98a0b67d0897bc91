//! Gathers the roots that the embedder reports.

use crate::object::layout::Domain;
use crate::object::reference::RawRef;
use crate::object::view::Field;

/// Gathers the roots that an [`Embedder`](crate::raw::Embedder) reports.
#[derive(Default)]
pub struct RootVisitor {
    /// Each root with the value it had, so that updating one twice does no harm.
    pub(crate) roots: Vec<(Field, RawRef)>,
    pub(crate) domains: Vec<Domain>,
    pub(crate) wants_domains: bool,
}

impl RootVisitor {
    /// Reports a root outside the heap. It may hold null, and may be reported twice.
    ///
    /// # Safety
    /// The root is aligned, holds null or a valid reference, and stays in place until the collection ends:
    /// the collector reads it now and writes it later.
    #[inline]
    pub unsafe fn visit(&mut self, slot: *mut u32) {
        // SAFETY: the caller's promise is what a field needs.
        let field = unsafe { Field::at(slot as usize) };
        if !field.get().is_null() {
            self.roots.push((field, field.get()));
        }
    }

    /// Keeps a domain alive, as a running method does its class's.
    #[inline]
    pub fn keep_domain(&mut self, domain: Domain) {
        if self.wants_domains && domain != Domain::IMMORTAL && self.domains.last() != Some(&domain) {
            self.domains.push(domain);
        }
    }

    /// Whether domains can die in this collection; if not, `keep_domain` need not be called.
    pub fn wants_domains(&self) -> bool {
        self.wants_domains
    }

    /// The objects reported so far, for an embedder that lists its own roots, as a heap dump does.
    pub fn objects(&self) -> impl Iterator<Item = RawRef> {
        self.roots.iter().map(|&(_, object)| object)
    }
}
