//! `java.lang.reflect`, and stack walking.

use super::Object;
use crate::known;

known! {
    pub REFLECT_METHOD = "java/lang/reflect/Method" {
        fields {
            REFLECT_METHOD_CLASS: Object = "clazz",
            REFLECT_METHOD_SLOT: i32 = "slot",
            REFLECT_METHOD_NAME: Object = "name",
            REFLECT_METHOD_RETURN_TYPE: Object = "returnType",
            REFLECT_METHOD_PARAMETERS: Object = "parameterTypes",
            REFLECT_METHOD_EXCEPTIONS: Object = "exceptionTypes",
            REFLECT_METHOD_MODIFIERS: i32 = "modifiers",
            REFLECT_METHOD_SIGNATURE: Object = "signature",
            REFLECT_METHOD_ANNOTATIONS: Object = "annotations",
            REFLECT_METHOD_PARAMETER_ANNOTATIONS: Object = "parameterAnnotations",
            REFLECT_METHOD_ANNOTATION_DEFAULT: Object = "annotationDefault",
        }
    }
    pub REFLECT_CONSTRUCTOR = "java/lang/reflect/Constructor" {
        fields {
            REFLECT_CONSTRUCTOR_CLASS: Object = "clazz",
            REFLECT_CONSTRUCTOR_SLOT: i32 = "slot",
            REFLECT_CONSTRUCTOR_PARAMETERS: Object = "parameterTypes",
            REFLECT_CONSTRUCTOR_EXCEPTIONS: Object = "exceptionTypes",
            REFLECT_CONSTRUCTOR_MODIFIERS: i32 = "modifiers",
            REFLECT_CONSTRUCTOR_SIGNATURE: Object = "signature",
            REFLECT_CONSTRUCTOR_ANNOTATIONS: Object = "annotations",
            REFLECT_CONSTRUCTOR_PARAMETER_ANNOTATIONS: Object = "parameterAnnotations",
        }
    }
    pub REFLECT_FIELD = "java/lang/reflect/Field" {
        fields {
            REFLECT_FIELD_CLASS: Object = "clazz",
            REFLECT_FIELD_SLOT: i32 = "slot",
            REFLECT_FIELD_NAME: Object = "name",
            REFLECT_FIELD_TYPE: Object = "type",
            REFLECT_FIELD_MODIFIERS: i32 = "modifiers",
            REFLECT_FIELD_TRUSTED_FINAL: bool = "trustedFinal",
            REFLECT_FIELD_SIGNATURE: Object = "signature",
            REFLECT_FIELD_ANNOTATIONS: Object = "annotations",
        }
    }
    pub PARAMETER = "java/lang/reflect/Parameter" {
        methods { PARAMETER_NEW = "<init>" "(Ljava/lang/String;ILjava/lang/reflect/Executable;I)V" }
    }
    pub RECORD_COMPONENT = "java/lang/reflect/RecordComponent" {
        fields {
            COMPONENT_CLASS: Object = "clazz",
            COMPONENT_NAME: Object = "name",
            COMPONENT_TYPE: Object = "type",
            COMPONENT_ACCESSOR: Object = "accessor",
            COMPONENT_SIGNATURE: Object = "signature",
            COMPONENT_ANNOTATIONS: Object = "annotations",
            COMPONENT_TYPE_ANNOTATIONS: Object = "typeAnnotations",
        }
    }
    pub INVOCATION_TARGET = "java/lang/reflect/InvocationTargetException" {
        methods { INVOCATION_TARGET_NEW = "<init>" "(Ljava/lang/Throwable;)V" }
    }
    pub CONSTANT_POOL = "jdk/internal/reflect/ConstantPool" {
        fields { CONSTANT_POOL_CLASS: Object = "constantPoolOop" }
    }
    pub METHOD_ACCESSOR = "jdk/internal/reflect/MethodAccessorImpl" {}

    pub STACK_WALKER = "java/lang/StackWalker" {}
    pub STACK_TRAVERSER = "java/lang/StackStreamFactory$AbstractStackWalker" {
        methods { TRAVERSER_CONSUME = "doStackWalk" "(JIIII)Ljava/lang/Object;" }
    }
}
