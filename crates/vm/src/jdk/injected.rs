//! Fields and properties that the VM adds to the class library's own classes.

use tenure_heap::raw::Strength;

use crate::class::MethodTraits;

const OBJECT: &str = "Ljava/lang/Object;";

/// The names and descriptors of the hidden fields of a boot class.
pub(crate) fn injected_fields(class: &[u8]) -> &'static [(&'static str, &'static str)] {
    match class {
        b"java/lang/Class" => &[("vmClass", "I"), ("vmProtectionDomain", OBJECT), ("vmSigners", OBJECT)],
        b"java/lang/ClassLoader" => &[("vmLoader", "I"), ("vmAnchor", OBJECT)],
        b"java/lang/Thread" if super::is_21() => &[("vmScopedValueCache", OBJECT)],
        b"java/lang/Module" => &[("vmModule", "I")],
        b"java/lang/invoke/MemberName" => &[("vmTarget", "I")],
        _ => &[],
    }
}

/// How instances of a boot class, and of its subclasses, hold their referent.
pub(crate) fn reference_strength(class: &[u8]) -> Option<Strength> {
    match class.strip_prefix(b"java/lang/ref/")? {
        b"SoftReference" => Some(Strength::Soft),
        b"WeakReference" => Some(Strength::Weak),
        b"FinalReference" => Some(Strength::Final),
        b"PhantomReference" => Some(Strength::Phantom),
        _ => None,
    }
}

/// Whether nothing changes the final instance fields of a boot class once it is constructed.
pub(crate) fn trusts_final_fields(class: &[u8]) -> bool {
    const BOXES: [&[u8]; 9] =
        [b"String", b"Boolean", b"Character", b"Byte", b"Short", b"Integer", b"Long", b"Float", b"Double"];
    match class.strip_prefix(b"java/lang/") {
        // A call site's target is final only in name.
        Some(name) => BOXES.contains(&name) || (name.starts_with(b"invoke/") && name != b"invoke/CallSite"),
        None => {
            class.starts_with(b"sun/invoke/")
                || class.starts_with(b"java/util/concurrent/atomic/Atomic") && class.ends_with(b"Impl")
        }
    }
}

/// What an annotation on a method of the JDK means to the VM.
pub(crate) fn annotation_traits(annotation: &[u8]) -> MethodTraits {
    match annotation {
        b"Ljdk/internal/vm/annotation/Hidden;" => MethodTraits::HIDDEN,
        b"Ljdk/internal/vm/annotation/ForceInline;" => MethodTraits::FORCE_INLINE,
        b"Ljdk/internal/vm/annotation/DontInline;" => MethodTraits::DONT_INLINE,
        b"Ljdk/internal/vm/annotation/IntrinsicCandidate;" => MethodTraits::INTRINSIC_CANDIDATE,
        b"Ljdk/internal/vm/annotation/ReservedStackAccess;" => MethodTraits::RESERVED_STACK_ACCESS,
        b"Ljdk/internal/reflect/CallerSensitive;" => MethodTraits::CALLER_SENSITIVE,
        b"Ljava/lang/invoke/LambdaForm$Compiled;" => MethodTraits::LAMBDA_FORM,
        b"Ljdk/internal/misc/ScopedMemoryAccess$Scoped;" => MethodTraits::SCOPED,
        _ => MethodTraits::empty(),
    }
}
