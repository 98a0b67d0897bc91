//! What the library offers to take from a start-up image, through `CDS.initializeFromArchive`.

use super::{KnownField, Object};
use crate::known;

known! {
    COLLECTIONS = "java/util/ImmutableCollections" { fields { EMPTY_COLLECTIONS: Object = "archivedObjects" } }
    MODULE_DATA = "java/lang/Module$ArchivedData" { fields { SPECIAL_MODULES: Object = "archivedData" } }
    CONFIGURATION = "java/lang/module/Configuration" { fields { EMPTY_CONFIGURATION: Object = "EMPTY_CONFIGURATION" } }
    LAYER = "java/lang/ModuleLayer" { fields { EMPTY_LAYER: Object = "EMPTY_LAYER" } }
    SAVED_LOADERS = "jdk/internal/loader/ArchivedClassLoaders" { fields { LOADERS: Object = "archivedClassLoaders" } }
    SAVED_LAYER = "jdk/internal/module/ArchivedBootLayer" { fields { BOOT_LAYER: Object = "archivedBootLayer" } }
    LOADER = "java/lang/ClassLoader" { fields { VALUES: Object = "classLoaderValueMap" } }
    CLASS_LOADERS = "jdk/internal/loader/ClassLoaders" {
        fields { BOOT: Object = "BOOT_LOADER", PLATFORM: Object = "PLATFORM_LOADER", APP: Object = "APP_LOADER" }
    }
}

/// The static fields that a class looks at, after it has asked for them, instead of making the objects anew.
pub(crate) static ARCHIVE_FIELDS: [&KnownField<Object>; 6] =
    [&EMPTY_COLLECTIONS, &SPECIAL_MODULES, &EMPTY_CONFIGURATION, &EMPTY_LAYER, &LOADERS, &BOOT_LAYER];

/// The classes that fill their own constants from those fields.
pub(crate) const ARCHIVE_READERS: [&str; 6] = [
    "java/util/ImmutableCollections",
    "java/lang/Module",
    "jdk/internal/loader/ClassLoaders",
    "jdk/internal/loader/BuiltinClassLoader",
    "jdk/internal/loader/BootLoader",
    "jdk/internal/module/ModuleLoaderMap$Mapper",
];

/// The loaders that have loaded classes of their own, or know the class path.
pub(crate) static BUILT_IN_LOADERS: [&KnownField<Object>; 2] = [&PLATFORM, &APP];

/// The boot loader's stand-in, and the one field of it that belongs to a run.
pub(crate) static BOOT_LOADER_VALUES: [&KnownField<Object>; 2] = [&BOOT, &VALUES];

/// The private method, in each class of a loader, that clears what belongs to one run.
pub(crate) const RESET_FOR_ARCHIVE: &str = "resetArchivedStates";
