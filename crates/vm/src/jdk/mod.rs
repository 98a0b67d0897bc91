//! What the VM knows of the class library: everything that depends on the JDK's version.

mod archive;
mod injected;
mod invoke;
mod known;
mod lang;
mod reflect;
mod release;
mod services;

pub(crate) use archive::{
    ARCHIVE_FIELDS, ARCHIVE_READERS, BOOT_LOADER_VALUES, BUILT_IN_LOADERS, RESET_FOR_ARCHIVE,
};
pub(crate) use injected::{annotation_traits, injected_fields, reference_strength, trusts_final_fields};
pub use invoke::*;
pub use known::{KnownClass, KnownField, KnownMethod, Object};
pub use lang::*;
pub use reflect::*;
pub use release::*;
pub use services::*;
