//! The VM's side of `java.lang.invoke`.
//!
//! The class library compiles method handles to bytecode. The VM links call sites by calling up into
//! it, resolves its `MemberName`s, and provides five methods that pass their arguments on to a target.

mod call_sites;
mod constants;
mod intrinsics;
pub mod member_name;
mod spin;

pub(crate) use call_sites::{link_adapter, needs_adapter};
pub use call_sites::{peek_call_site, resolve_call_site};
pub use constants::{Resolved, peek_constant, resolve_constant};
pub(crate) use intrinsics::intrinsic_method;
pub use intrinsics::{HandleIntrinsic, TargetError, target_of};
