//! Symbols that must exist for the JDK's libraries to load, but that nothing calls.

use crate::vm::fatal;

macro_rules! never_called {
    ($($symbol:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $symbol() -> ! {
            refuse(stringify!($symbol))
        }
    )*};
}

fn refuse(symbol: &str) -> ! {
    fatal(format_args!("native code called {symbol}, which is private to HotSpot and the JDK"))
}

// libjava only passes Java's calls on to these, and `natives` binds each of those methods itself.
never_called! {
    JVM_AddModuleExports JVM_AddModuleExportsToAll JVM_AddModuleExportsToAllUnnamed JVM_AddReadsModule
    JVM_AreNestMates JVM_ArrayCopy JVM_AssertionStatusDirectives JVM_BeforeHalt JVM_CallStackWalk
    JVM_ConstantPoolGetClassAt JVM_ConstantPoolGetClassAtIfLoaded JVM_ConstantPoolGetClassRefIndexAt
    JVM_ConstantPoolGetDoubleAt JVM_ConstantPoolGetFieldAt JVM_ConstantPoolGetFieldAtIfLoaded
    JVM_ConstantPoolGetFloatAt JVM_ConstantPoolGetIntAt JVM_ConstantPoolGetLongAt
    JVM_ConstantPoolGetMemberRefInfoAt JVM_ConstantPoolGetMethodAt JVM_ConstantPoolGetMethodAtIfLoaded
    JVM_ConstantPoolGetNameAndTypeRefIndexAt JVM_ConstantPoolGetNameAndTypeRefInfoAt JVM_ConstantPoolGetSize
    JVM_ConstantPoolGetStringAt JVM_ConstantPoolGetTagAt JVM_ConstantPoolGetUTF8At JVM_CurrentThread
    JVM_CurrentTimeMillis JVM_DefineArchivedModules JVM_DefineModule JVM_DesiredAssertionStatus
    JVM_DumpClassListToFile JVM_DumpDynamicArchive JVM_DumpThreads JVM_FillInStackTrace JVM_FindLoadedClass
    JVM_FindPrimitiveClass JVM_FreeMemory JVM_GC JVM_GetAndClearReferencePendingList JVM_GetArrayElement
    JVM_GetArrayLength JVM_GetCallerClass JVM_GetClassAccessFlags JVM_GetClassAnnotations
    JVM_GetClassConstantPool JVM_GetClassDeclaredConstructors JVM_GetClassDeclaredFields
    JVM_GetClassDeclaredMethods JVM_GetClassInterfaces JVM_GetClassModifiers JVM_GetClassSignature
    JVM_GetClassSigners JVM_GetClassTypeAnnotations JVM_GetDeclaredClasses JVM_GetDeclaringClass
    JVM_GetEnclosingMethodInfo JVM_GetExtendedNPEMessage JVM_GetFieldTypeAnnotations
    JVM_GetInheritedAccessControlContext JVM_GetMethodParameters JVM_GetMethodTypeAnnotations
    JVM_GetNanoTimeAdjustment JVM_GetNestHost JVM_GetNestMembers JVM_GetPermittedSubclasses
    JVM_GetPrimitiveArrayElement JVM_GetProperties JVM_GetProtectionDomain JVM_GetRandomSeedForDumping
    JVM_GetRecordComponents JVM_GetSimpleBinaryName JVM_GetStackAccessControlContext JVM_GetSystemPackage
    JVM_GetSystemPackages JVM_Halt JVM_HasReferencePendingList JVM_HoldsLock JVM_IHashCode JVM_InitClassName
    JVM_InitStackTraceElement JVM_InitStackTraceElementArray JVM_InitializeFromArchive JVM_InternString
    JVM_Interrupt JVM_InvokeMethod JVM_IsArrayClass JVM_IsCDSDumpingEnabled JVM_IsDumpingClassList
    JVM_IsHiddenClass JVM_IsInterface JVM_IsPrimitiveClass JVM_IsRecord JVM_IsSharingEnabled
    JVM_LatestUserDefinedLoader JVM_LogLambdaFormInvoker JVM_LookupLambdaProxyClassFromArchive JVM_MaxMemory
    JVM_MoreStackWalk JVM_NewArray JVM_NewInstanceFromConstructor JVM_NewMultiArray
    JVM_PhantomReferenceRefersTo JVM_ReferenceClear JVM_ReferenceRefersTo
    JVM_RegisterLambdaProxyClassForArchiving JVM_ResumeThread JVM_SetArrayElement
    JVM_SetBootLoaderUnnamedModule JVM_SetClassSigners JVM_SetNativeThreadName JVM_SetPrimitiveArrayElement
    JVM_SetThreadPriority JVM_Sleep JVM_StartThread JVM_StopThread JVM_SupportsCX8 JVM_SuspendThread
    JVM_TotalMemory JVM_WaitForReferencePendingList JVM_Yield
}

// The same in JDK 21. With no continuations, it makes no call about a virtual thread.
never_called! {
    JVM_CurrentCarrierThread JVM_EnsureMaterializedForStackWalk_func JVM_FindScopedValueBindings
    JVM_GetClassFileVersion JVM_GetNextThreadIdOffset JVM_GetStackTrace JVM_IsContinuationsSupported
    JVM_IsFinalizationEnabled JVM_IsForeignLinkerSupported JVM_IsPreviewEnabled
    JVM_RegisterContinuationMethods JVM_ReportFinalizationComplete JVM_ScopedValueCache JVM_SetCurrentThread
    JVM_SetScopedValueCache JVM_SetStackWalkContinuation JVM_VirtualThreadEnd JVM_VirtualThreadHideFrames
    JVM_VirtualThreadMount JVM_VirtualThreadStart JVM_VirtualThreadUnmount
}

// These serve libverify, the verifier for old class files. Tenure has its own.
never_called! {
    JVM_FindClassFromClass JVM_GetCPClassNameUTF JVM_GetCPFieldClassNameUTF JVM_GetCPFieldModifiers
    JVM_GetCPFieldSignatureUTF JVM_GetCPMethodClassNameUTF JVM_GetCPMethodModifiers JVM_GetCPMethodNameUTF
    JVM_GetCPMethodSignatureUTF JVM_GetClassCPEntriesCount JVM_GetClassCPTypes JVM_GetClassFieldsCount
    JVM_GetClassMethodsCount JVM_GetClassNameUTF JVM_GetFieldIxModifiers JVM_GetMethodIxArgsSize
    JVM_GetMethodIxByteCode JVM_GetMethodIxByteCodeLength JVM_GetMethodIxExceptionIndexes
    JVM_GetMethodIxExceptionTableEntry JVM_GetMethodIxExceptionTableLength JVM_GetMethodIxExceptionsCount
    JVM_GetMethodIxLocalsCount JVM_GetMethodIxMaxStack JVM_GetMethodIxModifiers JVM_GetMethodIxNameUTF
    JVM_GetMethodIxSignatureUTF JVM_IsConstructorIx JVM_IsSameClassPackage JVM_IsVMGeneratedMethodIx
    JVM_ReleaseUTF
}
