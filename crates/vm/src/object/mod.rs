//! Java objects, as the runtime sees them.
//!
//! An [`Obj`] is a direct reference that borrows its thread, and everything that can collect takes
//! `&mut JavaThread`, so none lives across a safepoint. A [`Handle`] does.

mod allocate;
mod array;
mod array_copy;
mod boxing;
mod handle;
mod intern;
mod reference;
mod reflected;
mod string;
mod value;

pub use allocate::{
    clone_object, new_array, new_array_of, new_instance, new_multi_array, new_object_array,
    register_finalizer, try_clone,
};
pub(crate) use allocate::{new_hashed_instance, new_unconstructed};
pub use array_copy::{copy_array, try_copy_array};
pub use boxing::{box_value, unbox};
pub use handle::{Global, Handle, HandleMark, Handles, Unrooted};
pub use intern::{find_interned, intern, intern_modified_utf8};
pub use reference::{Obj, Primitive};
pub use string::{decode_modified_utf8, new_string, string_from_modified_utf8, string_from_utf16};
pub use value::Value;
