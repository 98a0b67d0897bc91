//! Class loaders and modules: finding, defining and unloading classes.

mod boot_path;
mod constraints;
mod define;
mod dictionary;
mod image;
mod limit;
mod load;
mod modules;
mod supertypes;
mod unit;

pub use boot_path::BootPath;
pub(crate) use constraints::constrain;
pub(crate) use define::publish_saved;
pub use define::{Definition, Hidden, define_class};
pub use dictionary::{Loader, LoaderId};
pub(crate) use limit::lower_high_water_mark;
pub use load::{find_boot_class, find_class, load_class, load_type};
pub use modules::{
    Export, Module, ModuleId, ModuleRefusal, Modules, describe_origin, module_object, modules,
};
pub(crate) use unit::unload;
pub use unit::{ClassCounts, Failure, FailureSite, Unit, all_classes, class_counts, for_each_class};
