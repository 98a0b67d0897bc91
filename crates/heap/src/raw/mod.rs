//! The embedder's interface: compressed references, shapes, roots and safepoints, without the safety net.
//!
//! A *valid* reference is non-null, comes from this heap, and was obtained since the calling thread's last
//! safepoint. The caller is an attached thread that is not in native state, or is inside a pause.
//! Only a method that takes `&mut Mutator` can reach a safepoint.

mod access;
mod embedder;
mod heap;
mod pause;

pub use self::embedder::Embedder;
pub(crate) use self::heap::WeakHeap;
pub use self::heap::{FastPaths, Heap};
pub use self::pause::Pause;
pub use crate::mutator::Mutator;
pub use crate::mutator::local::MutatorLocal;
pub use crate::mutator::tray::Tray;
pub use crate::object::header;
pub use crate::object::layout::{Domain, Layout, RefRange, ReferenceFields, Shape, Strength, TraceFn};
pub use crate::object::reference::RawRef;
pub use crate::roots::slots::{Slot, SlotKind};
pub use crate::roots::visitor::RootVisitor;
