//! Format checks of a class's header, fields and methods (JVMS 4.1, 4.5, 4.6).

use rustc_hash::FxHashSet;

use super::check_pool::{check_field, check_method, expect};
use super::{ClassFile, Member, Result, ensure};
use crate::names::display;
use crate::{AccessFlags as Flags, MethodDescriptor, Tag};

const MAX_PARAMETER_SLOTS: usize = 255;

pub fn check(file: &ClassFile<'_>) -> Result<()> {
    check_header(file)?;
    check_each(file, &file.fields, "field", check_declared_field)?;
    check_each(file, &file.methods, "method", check_declared_method)
}

fn check_header(file: &ClassFile<'_>) -> Result<()> {
    let pool = file.pool();
    let at = file.fields.iter().chain(&file.methods).next().map_or(file.attributes, |first| first.attributes);
    ensure!(
        are_class_flags_legal(file.flags, file.version.major),
        at,
        "Illegal class modifiers {:#X}",
        file.flags
    );
    let superclass = Some(file.super_class).filter(|&index| index != 0);
    for index in file.interfaces.iter().copied().chain(superclass).chain([file.this_class]) {
        expect(pool, index, Tag::Class, at)?;
        let name = pool.class_name(index);
        ensure!(!name.starts_with(b"["), at, "Bad class, superclass or interface name \"{}\"", display(name));
    }
    ensure!(superclass.is_some() || file.name() == b"java/lang/Object", at, "Invalid superclass index 0");
    let extends_object = pool.class_name(file.super_class) == b"java/lang/Object";
    ensure!(
        extends_object || !file.flags.is_interface(),
        at,
        "Interfaces must have java.lang.Object as superclass"
    );
    let mut seen = FxHashSet::default();
    for name in file.interfaces.iter().map(|&index| pool.class_name(index)) {
        ensure!(seen.insert(name), at, "Duplicate interface name \"{}\"", display(name));
    }
    Ok(())
}

pub fn are_class_flags_legal(flags: Flags, major: u16) -> bool {
    let is_modern = major >= 49;
    if flags.is_interface() {
        let forbidden = if is_modern { Flags::FINAL | Flags::SUPER | Flags::ENUM } else { Flags::FINAL };
        (flags.is_abstract() || major < 50) && !flags.intersects(forbidden)
    } else {
        !(flags.contains(Flags::ABSTRACT | Flags::FINAL) || is_modern && flags.contains(Flags::ANNOTATION))
    }
}

type MemberCheck = fn(&ClassFile<'_>, Flags, &[u8], &[u8], u32) -> Result<()>;

fn check_each(file: &ClassFile<'_>, members: &[Member], kind: &str, check_one: MemberCheck) -> Result<()> {
    let pool = file.pool();
    let mut seen = FxHashSet::with_capacity_and_hasher(members.len(), Default::default());
    for member in members {
        let at = member.attributes - 6;
        expect(pool, member.name, Tag::Utf8, at)?;
        expect(pool, member.descriptor, Tag::Utf8, at)?;
        let (name, descriptor) = (pool.utf8(member.name), pool.utf8(member.descriptor));
        check_one(file, member.flags, name, descriptor, at)?;
        let is_new = seen.insert((name, descriptor));
        ensure!(
            is_new,
            at,
            "Duplicate {kind} name \"{}\" with signature \"{}\"",
            display(name),
            display(descriptor)
        );
    }
    Ok(())
}

fn has_one_visibility(flags: Flags) -> bool {
    (flags & Flags::VISIBILITY).bits().count_ones() <= 1
}

fn check_declared_field(
    file: &ClassFile<'_>,
    flags: Flags,
    name: &[u8],
    descriptor: &[u8],
    at: u32,
) -> Result<()> {
    let legal = if file.flags.is_interface() {
        let optional =
            if file.version.major >= 49 { Flags::SYNTHETIC } else { Flags::SYNTHETIC | Flags::ENUM };
        flags - optional == Flags::PUBLIC | Flags::STATIC | Flags::FINAL
    } else {
        has_one_visibility(flags) && !flags.contains(Flags::FINAL | Flags::VOLATILE)
    };
    ensure!(legal, at, "Illegal field modifiers {flags:#X} on \"{}\"", display(name));
    check_field(name, descriptor, at)
}

fn check_declared_method(
    file: &ClassFile<'_>,
    flags: Flags,
    name: &[u8],
    descriptor: &[u8],
    at: u32,
) -> Result<()> {
    check_method(name, descriptor, at)?;
    let major = file.version.major;
    if name == b"<clinit>" {
        ensure!(flags.is_static(), at, "Method <clinit> is not static");
        ensure!(major < 51 || descriptor == b"()V", at, "Method \"<clinit>\" has illegal signature");
    } else {
        let is_constructor = name == b"<init>";
        ensure!(
            !(is_constructor && file.flags.is_interface()),
            at,
            "Interface cannot have a method named <init>"
        );
        let legal = are_method_flags_legal(flags, major, file.flags.is_interface(), is_constructor);
        ensure!(legal, at, "Method {} has illegal modifiers: {flags:#X}", display(name));
    }
    let slots = MethodDescriptor(descriptor).parameter_slots() + usize::from(!flags.is_static());
    ensure!(slots <= MAX_PARAMETER_SLOTS, at, "Too many arguments in method signature of {}", display(name));
    Ok(())
}

fn are_method_flags_legal(flags: Flags, major: u16, in_interface: bool, is_constructor: bool) -> bool {
    let since = |version: u16, flags: Flags| if major >= version { flags } else { Flags::empty() };
    let mut forbidden = Flags::empty();
    if flags.is_abstract() {
        let strict = since(49, Flags::STRICT) - since(61, Flags::STRICT);
        forbidden |= Flags::PRIVATE | Flags::STATIC | Flags::FINAL | Flags::NATIVE;
        forbidden |= since(49, Flags::SYNCHRONIZED) | strict;
    }
    if is_constructor {
        forbidden |= Flags::STATIC | Flags::FINAL | Flags::SYNCHRONIZED | Flags::NATIVE | Flags::ABSTRACT;
        forbidden |= since(49, Flags::BRIDGE);
    }
    let has_required = if !in_interface {
        has_one_visibility(flags)
    } else if major >= 52 {
        forbidden |= Flags::PROTECTED | Flags::FINAL | Flags::SYNCHRONIZED | Flags::NATIVE;
        flags.is_public() != flags.is_private()
    } else {
        forbidden |= since(49, Flags::PROTECTED);
        flags.contains(Flags::PUBLIC | Flags::ABSTRACT)
    };
    has_required && !flags.intersects(forbidden)
}
