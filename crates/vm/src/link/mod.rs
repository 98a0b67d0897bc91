//! Resolving symbolic references (JVMS 5.4.3).
//!
//! Each `resolve_*` may load classes and run Java code, and caches its answer in `Class::resolved`.
//! Each `peek_*` only reads that cache, so any thread may call it.

mod access;
mod classes;
mod early;
mod errors;
mod fields;
mod methods;
mod verify;

pub use access::{Accessor, are_nestmates, may_use_member, nest_host};
pub(crate) use classes::{cached, resolve_once};
pub use classes::{check_package_access, peek_class, resolve_class, try_resolve_class};
pub(crate) use early::resolve_early;
pub use errors::{kind_of, throw_class_cast, throw_no_target};
pub use fields::{FieldUse, link_field, peek_field, resolve_field};
pub(crate) use methods::constrain_overrides;
pub use methods::{CallTarget, InvokeKind, link_method, peek_method, resolve_method};

pub use crate::invoke::{Resolved, peek_call_site, peek_constant, resolve_call_site, resolve_constant};
pub use verify::null_pointer_message;
pub(crate) use verify::verify_class;
