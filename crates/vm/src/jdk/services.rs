//! What natives use of the library's security, signal, buffer and native-library classes.

use super::Object;
use crate::known;

known! {
    pub ACCESS_CONTEXT = "java/security/AccessControlContext" {
        fields {
            CONTEXT_DOMAINS: Object = "context",
            CONTEXT_IS_PRIVILEGED: bool = "isPrivileged",
            CONTEXT_IS_AUTHORIZED: bool = "isAuthorized",
            CONTEXT_PRIVILEGED: Object = "privilegedContext",
        }
    }
    pub PROTECTION_DOMAIN = "java/security/ProtectionDomain" {}
    pub PRIVILEGED_ACTION = "java/security/PrivilegedAction" {
        methods { PRIVILEGED_ACTION_RUN = "run" "()Ljava/lang/Object;" }
    }
    pub PRIVILEGED_EXCEPTION_ACTION = "java/security/PrivilegedExceptionAction" {
        methods { PRIVILEGED_EXCEPTION_ACTION_RUN = "run" "()Ljava/lang/Object;" }
    }
    pub ASSERTION_DIRECTIVES = "java/lang/AssertionStatusDirectives" {
        fields {
            DIRECTIVES_CLASSES: Object = "classes",
            DIRECTIVES_CLASS_ENABLED: Object = "classEnabled",
            DIRECTIVES_PACKAGES: Object = "packages",
            DIRECTIVES_PACKAGE_ENABLED: Object = "packageEnabled",
            DIRECTIVES_DEFAULT: bool = "deflt",
        }
    }
    pub PROPERTIES = "java/util/Properties" {
        methods { PROPERTIES_SET = "setProperty" "(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/Object;" }
    }
    pub MODULES = "jdk/internal/module/Modules" {
        methods { MODULES_TRANSFORMED = "transformedByAgent" "(Ljava/lang/Module;)V" }
    }
    pub SIGNAL = "jdk/internal/misc/Signal" {
        methods { SIGNAL_DISPATCH = "dispatch" "(I)V" }
    }
    pub NATIVE_LIBRARIES = "jdk/internal/loader/NativeLibraries" {
        methods { LIBRARY_REQUESTER = "getFromClass" "()Ljava/lang/Class;" }
    }
    pub RESOURCE = "jdk/internal/loader/Resource" {
        methods { RESOURCE_BYTES = "getBytes" "()[B" }
    }
    pub JAR_RESOURCE = "jdk/internal/loader/URLClassPath$JarLoader$2" {
        fields { JAR_RESOURCE_ENTRY: Object = "val$entry", JAR_RESOURCE_URL: Object = "val$url" }
    }
    pub ZIP_ENTRY = "java/util/zip/ZipEntry" {
        fields { ZIP_ENTRY_CRC: i64 = "crc" }
    }
    pub URL = "java/net/URL" {
        fields { URL_FILE: Object = "file" }
    }
    pub BUFFER = "java/nio/Buffer" {
        fields { BUFFER_ADDRESS: i64 = "address", BUFFER_CAPACITY: i32 = "capacity" }
    }
    pub DIRECT_BUFFER = "sun/nio/ch/DirectBuffer" {}
}
