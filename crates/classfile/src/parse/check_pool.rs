//! Format checks of the constant pool (JVMS 4.4).

use super::{ClassFile, Result, ensure};
use crate::descriptor::{is_field_descriptor, is_method_descriptor};
use crate::names::{self, display};
use crate::{ConstantPool, Tag};

pub fn check(file: &ClassFile<'_>) -> Result<()> {
    let pool = file.pool();
    let entries = || (1..pool.count()).map(|index| (index, file.constant_offsets[usize::from(index)]));
    entries().try_for_each(|(index, at)| check_links(pool, file.version.major, index, at))?;
    entries().try_for_each(|(index, at)| check_text(pool, index, at))
}

/// Checks that a reference found at byte `at` names an entry of the right kind.
#[inline]
pub fn expect(pool: ConstantPool<'_>, index: u16, tag: Tag, at: u32) -> Result<()> {
    ensure!(pool.tag(index) == tag, at, "Invalid constant pool index {index}: expected a {tag:?} entry");
    Ok(())
}

fn check_links(pool: ConstantPool<'_>, major: u16, index: u16, at: u32) -> Result<()> {
    let tag = pool.tag(index);
    let since = match tag {
        Tag::MethodHandle | Tag::MethodType | Tag::InvokeDynamic => 51,
        Tag::Dynamic => 55,
        Tag::Module | Tag::Package => u16::MAX,
        _ => 0,
    };
    ensure!(major >= since, at, "Class file version does not support constant tag {}", tag as u8);
    let (first, second) = pool.operands(index);
    match tag {
        Tag::Utf8 => {
            ensure!(
                names::is_modified_utf8(pool.utf8(index), major <= 47),
                at,
                "Illegal UTF8 string in constant pool"
            );
        }
        Tag::Class | Tag::String | Tag::MethodType => expect(pool, first, Tag::Utf8, at)?,
        Tag::FieldRef | Tag::MethodRef | Tag::InterfaceMethodRef => {
            expect(pool, first, Tag::Class, at)?;
            expect(pool, second, Tag::NameAndType, at)?;
        }
        Tag::NameAndType => {
            expect(pool, first, Tag::Utf8, at)?;
            expect(pool, second, Tag::Utf8, at)?;
        }
        Tag::Dynamic | Tag::InvokeDynamic => expect(pool, second, Tag::NameAndType, at)?,
        Tag::MethodHandle => {
            let (kind, member) = pool.method_handle(index);
            ensure!((1..=9).contains(&kind), at, "Bad method handle kind at constant pool index {index}");
            let expected = match kind {
                1..=4 => Tag::FieldRef,
                6 | 7 if major >= 52 && pool.tag(member) == Tag::InterfaceMethodRef => {
                    Tag::InterfaceMethodRef
                }
                9 => Tag::InterfaceMethodRef,
                _ => Tag::MethodRef,
            };
            expect(pool, member, expected, at)?;
        }
        _ => {}
    }
    Ok(())
}

fn check_text(pool: ConstantPool<'_>, index: u16, at: u32) -> Result<()> {
    // A member's text is checked once, at its NameAndType, as the kind that its descriptor shows.
    let member_is_method = || pool.descriptor(index).starts_with(b"(");
    match pool.tag(index) {
        Tag::Class => {
            let name = pool.class_name(index);
            ensure!(names::is_class_name(name), at, "Illegal class name \"{}\"", display(name));
        }
        Tag::NameAndType => {
            let (name, descriptor) = pool.name_and_type(index);
            if descriptor.starts_with(b"(") {
                check_method(name, descriptor, at)?;
            } else {
                check_field(name, descriptor, at)?;
            }
        }
        Tag::FieldRef | Tag::Dynamic if member_is_method() => {
            let member = pool.member(index);
            check_field(member.name, member.descriptor, at)?;
        }
        tag @ (Tag::MethodRef | Tag::InterfaceMethodRef | Tag::InvokeDynamic) => {
            let member = pool.member(index);
            if !member_is_method() {
                check_method(member.name, member.descriptor, at)?;
            }
            let is_initializer = tag == Tag::MethodRef && member.name == b"<clinit>";
            ensure!(!is_initializer, at, "Bad method name at constant pool index {index}");
        }
        Tag::MethodType => check_method(b"type", pool.text(index), at)?,
        Tag::MethodHandle => {
            let (kind, member) = pool.method_handle(index);
            let is_constructor = pool.member(member).name == b"<init>";
            ensure!(
                kind <= 4 || is_constructor == (kind == 8),
                at,
                "Bad method name at constant pool index {member}"
            );
        }
        _ => {}
    }
    Ok(())
}

pub fn check_field(name: &[u8], descriptor: &[u8], at: u32) -> Result<()> {
    ensure!(names::is_unqualified(name), at, "Illegal field name \"{}\"", display(name));
    let legal = is_field_descriptor(descriptor);
    ensure!(legal, at, "Field \"{}\" has illegal signature \"{}\"", display(name), display(descriptor));
    Ok(())
}

pub fn check_method(name: &[u8], descriptor: &[u8], at: u32) -> Result<()> {
    ensure!(names::is_method_name(name), at, "Illegal method name \"{}\"", display(name));
    let legal = is_method_descriptor(descriptor) && (name[0] != b'<' || descriptor.ends_with(b")V"));
    ensure!(legal, at, "Method \"{}\" has illegal signature \"{}\"", display(name), display(descriptor));
    Ok(())
}
