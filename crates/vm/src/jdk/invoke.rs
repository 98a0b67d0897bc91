//! `java.lang.invoke`.

use super::Object;
use crate::known;

known! {
    pub METHOD_HANDLE = "java/lang/invoke/MethodHandle" {
        fields { HANDLE_FORM: Object = "form" }
    }
    pub VAR_HANDLE = "java/lang/invoke/VarHandle" {}
    pub LAMBDA_FORM = "java/lang/invoke/LambdaForm" {
        fields { FORM_ENTRY: Object = "vmentry" }
    }
    pub MEMBER_NAME = "java/lang/invoke/MemberName" {
        fields {
            MEMBER_CLASS: Object = "clazz",
            MEMBER_SIMPLE_NAME: Object = "name",
            MEMBER_TYPE: Object = "type",
            MEMBER_FLAGS: i32 = "flags",
            MEMBER_TARGET: i32 = "vmTarget",
        }
    }
    pub METHOD_TYPE = "java/lang/invoke/MethodType" {
        fields { TYPE_RETURN: Object = "rtype", TYPE_PARAMETERS: Object = "ptypes" }
    }
    pub CALL_SITE = "java/lang/invoke/CallSite" {
        fields { CALL_SITE_TARGET: Object = "target" }
    }
    pub LAMBDA_FACTORY = "java/lang/invoke/LambdaMetafactory" {
        methods {
            METAFACTORY = "metafactory"
                "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/invoke/MethodType;\
                 Ljava/lang/invoke/MethodType;Ljava/lang/invoke/MethodHandle;Ljava/lang/invoke/MethodType;)\
                 Ljava/lang/invoke/CallSite;",
            ALT_METAFACTORY = "altMetafactory"
                "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/invoke/MethodType;\
                 [Ljava/lang/Object;)Ljava/lang/invoke/CallSite;",
        }
    }
    pub SERIALIZED_LAMBDA = "java/lang/invoke/SerializedLambda" {
        methods {
            SERIALIZED_LAMBDA_NEW = "<init>"
                "(Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;ILjava/lang/String;\
                 Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;[Ljava/lang/Object;)V",
        }
    }
    pub CONCAT_FACTORY = "java/lang/invoke/StringConcatFactory" {
        methods {
            CONCAT_WITH_CONSTANTS = "makeConcatWithConstants"
                "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/invoke/MethodType;\
                 Ljava/lang/String;[Ljava/lang/Object;)Ljava/lang/invoke/CallSite;",
        }
    }
    pub CONCAT_HELPER = "java/lang/StringConcatHelper" {
        methods {
            CONCAT_STRING_OF = "stringOf" "(Ljava/lang/Object;)Ljava/lang/String;",
            CONCAT_NEW_ARRAY = "newArray" "(J)[B",
            CONCAT_NEW_STRING = "newString" "([BJ)Ljava/lang/String;",
        }
    }
    pub HANDLE_NATIVES = "java/lang/invoke/MethodHandleNatives" {
        methods {
            FIND_METHOD_TYPE = "findMethodHandleType" "(Ljava/lang/Class;[Ljava/lang/Class;)Ljava/lang/invoke/MethodType;",
            LINK_HANDLE_CONSTANT = "linkMethodHandleConstant"
                "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/invoke/MethodHandle;",
            LINK_METHOD = "linkMethod"
                "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;[Ljava/lang/Object;)\
                 Ljava/lang/invoke/MemberName;",
        }
    }
}
