//! The core of `java.lang`.

use tenure_classfile::BasicType;

use super::{KnownClass, Object};
use crate::known;

known! {
    pub OBJECT = "java/lang/Object" {}
    pub CLONEABLE = "java/lang/Cloneable" {}
    pub SERIALIZABLE = "java/io/Serializable" {}
    pub CLASS = "java/lang/Class" {
        fields {
            CLASS_NAME: Object = "name",
            CLASS_MODULE: Object = "module",
            CLASS_CLASS_LOADER: Object = "classLoader",
            CLASS_DATA: Object = "classData",
            CLASS_COMPONENT_TYPE: Object = "componentType",
            CLASS_METADATA: i32 = "vmClass",
            CLASS_PROTECTION_DOMAIN: Object = "vmProtectionDomain",
            CLASS_SIGNERS: Object = "vmSigners",
        }
    }
    pub STRING = "java/lang/String" {
        fields { STRING_VALUE: Object = "value", STRING_CODER: u8 = "coder", STRING_COMPACT: bool = "COMPACT_STRINGS" }
        methods {
            STRING_OF_FLOAT = "valueOf" "(F)Ljava/lang/String;",
            STRING_OF_DOUBLE = "valueOf" "(D)Ljava/lang/String;",
        }
    }
    pub CLASS_LOADER = "java/lang/ClassLoader" {
        fields {
            LOADER_PARENT: Object = "parent",
            LOADER_NAME: Object = "name",
            LOADER_NAME_AND_ID: Object = "nameAndId",
            LOADER_UNNAMED_MODULE: Object = "unnamedModule",
            LOADER_LOCK_MAP: Object = "parallelLockMap",
            LOADER_ID: i32 = "vmLoader",
            LOADER_ANCHOR: Object = "vmAnchor",
        }
        methods {
            FIND_NATIVE = "findNative" "(Ljava/lang/ClassLoader;Ljava/lang/String;)J",
            SYSTEM_CLASS_LOADER = "getSystemClassLoader" "()Ljava/lang/ClassLoader;",
            LOADER_LOAD_CLASS = "loadClass" "(Ljava/lang/String;)Ljava/lang/Class;",
            LOADER_CHECK_PACKAGE_ACCESS = "checkPackageAccess" "(Ljava/lang/Class;Ljava/security/ProtectionDomain;)V",
        }
    }
    pub APP_LOADER = "jdk/internal/loader/ClassLoaders$AppClassLoader" {}
    pub PLATFORM_LOADER = "jdk/internal/loader/ClassLoaders$PlatformClassLoader" {}
    pub REFLECTION_LOADER = "jdk/internal/reflect/DelegatingClassLoader" {}
    pub MAGIC_ACCESSOR = "jdk/internal/reflect/MagicAccessorImpl" {}
    pub MODULE = "java/lang/Module" {
        fields { MODULE_NAME: Object = "name", MODULE_LOADER: Object = "loader", MODULE_ID: i32 = "vmModule" }
    }
    pub SYSTEM = "java/lang/System" {
        fields { SYSTEM_SECURITY: Object = "security" }
        methods {
            SYSTEM_INIT_PHASE_1 = "initPhase1" "()V",
            SYSTEM_INIT_PHASE_2 = "initPhase2" "(ZZ)I",
            SYSTEM_INIT_PHASE_3 = "initPhase3" "()V",
        }
    }
    pub SHUTDOWN = "java/lang/Shutdown" {
        methods { SHUTDOWN_SHUTDOWN = "shutdown" "()V" }
    }
    pub UNSAFE_CONSTANTS = "jdk/internal/misc/UnsafeConstants" {
        fields {
            UNSAFE_ADDRESS_SIZE: i32 = "ADDRESS_SIZE0",
            UNSAFE_PAGE_SIZE: i32 = "PAGE_SIZE",
            UNSAFE_UNALIGNED_ACCESS: bool = "UNALIGNED_ACCESS",
        }
    }

    pub THREAD = "java/lang/Thread" {
        fields {
            THREAD_NAME: Object = "name",
            THREAD_INTERRUPTED: bool = "interrupted",
            THREAD_CONTROL: i64 = "eetop",
            THREAD_ID: i64 = "tid",
            THREAD_ACCESS_CONTEXT: Object = "inheritedAccessControlContext",
            THREAD_PARK_BLOCKER: Object = "parkBlocker",
            THREAD_VALUE_CACHE: Object = "vmScopedValueCache",
        }
        methods {
            THREAD_NEW_NAMED = "<init>" "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V",
            THREAD_NEW_UNNAMED = "<init>" "(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V",
            THREAD_RUN = "run" "()V",
            THREAD_EXIT = "exit" "()V",
            THREAD_DISPATCH_UNCAUGHT = "dispatchUncaughtException" "(Ljava/lang/Throwable;)V",
        }
    }
    pub VIRTUAL_THREAD = "java/lang/BaseVirtualThread" {}
    pub THREAD_GROUP = "java/lang/ThreadGroup" {
        methods {
            GROUP_NEW_SYSTEM = "<init>" "()V",
            GROUP_NEW_CHILD = "<init>" "(Ljava/lang/Void;Ljava/lang/ThreadGroup;Ljava/lang/String;)V",
        }
    }

    pub THROWABLE = "java/lang/Throwable" {
        fields {
            THROWABLE_BACKTRACE: Object = "backtrace",
            THROWABLE_MESSAGE: Object = "detailMessage",
            THROWABLE_CAUSE: Object = "cause",
            THROWABLE_DEPTH: i32 = "depth",
        }
        methods { THROWABLE_PRINT_STACK_TRACE = "printStackTrace" "()V" }
    }
    pub STACK_TRACE_ELEMENT = "java/lang/StackTraceElement" {
        fields {
            ELEMENT_CLASS: Object = "declaringClassObject",
            ELEMENT_LOADER_NAME: Object = "classLoaderName",
            ELEMENT_MODULE_NAME: Object = "moduleName",
            ELEMENT_MODULE_VERSION: Object = "moduleVersion",
            ELEMENT_CLASS_NAME: Object = "declaringClass",
            ELEMENT_METHOD_NAME: Object = "methodName",
            ELEMENT_FILE_NAME: Object = "fileName",
            ELEMENT_LINE: i32 = "lineNumber",
        }
    }
    pub STACK_FRAME_INFO = "java/lang/StackFrameInfo" {
        fields { FRAME_INFO_MEMBER: Object = "memberName", FRAME_INFO_BCI: i32 = "bci" }
    }
    pub ERROR = "java/lang/Error" {}
    pub LINKAGE_ERROR = "java/lang/LinkageError" {}
    pub VIRTUAL_MACHINE_ERROR = "java/lang/VirtualMachineError" {}
    pub OUT_OF_MEMORY_ERROR = "java/lang/OutOfMemoryError" {}
    pub STACK_OVERFLOW_ERROR = "java/lang/StackOverflowError" {}
    pub CLASS_NOT_FOUND = "java/lang/ClassNotFoundException" {}
    pub INITIALIZER_ERROR = "java/lang/ExceptionInInitializerError" {
        methods { INITIALIZER_ERROR_NEW = "<init>" "(Ljava/lang/Throwable;)V" }
    }

    pub REFERENCE = "java/lang/ref/Reference" {
        fields { REFERENCE_REFERENT: Object = "referent" }
    }
    pub SOFT_REFERENCE = "java/lang/ref/SoftReference" {
        fields { SOFT_REFERENCE_CLOCK: i64 = "clock" }
    }
    pub FINALIZER = "java/lang/ref/Finalizer" {
        methods { FINALIZER_REGISTER = "register" "(Ljava/lang/Object;)V" }
    }

    pub LAUNCHER_HELPER = "sun/launcher/LauncherHelper" {
        methods {
            LAUNCHER_LOAD_MAIN = "checkAndLoadMain" "(ZILjava/lang/String;)Ljava/lang/Class;",
            LAUNCHER_PLATFORM_STRING = "makePlatformString" "(Z[B)Ljava/lang/String;",
            LAUNCHER_SHOW_SETTINGS = "showSettings" "(ZLjava/lang/String;JJJ)V",
            LAUNCHER_LIST_MODULES = "listModules" "()V",
            LAUNCHER_DESCRIBE_MODULE = "describeModule" "(Ljava/lang/String;)V",
        }
    }
    pub VERSION_PROPS = "java/lang/VersionProps" {
        methods { VERSION_PRINT = "print" "(Z)V" }
    }
}

pub static WRAPPERS: [(BasicType, KnownClass); 8] = [
    (BasicType::Int, KnownClass::new("java/lang/Integer")),
    (BasicType::Long, KnownClass::new("java/lang/Long")),
    (BasicType::Boolean, KnownClass::new("java/lang/Boolean")),
    (BasicType::Double, KnownClass::new("java/lang/Double")),
    (BasicType::Char, KnownClass::new("java/lang/Character")),
    (BasicType::Float, KnownClass::new("java/lang/Float")),
    (BasicType::Byte, KnownClass::new("java/lang/Byte")),
    (BasicType::Short, KnownClass::new("java/lang/Short")),
];
