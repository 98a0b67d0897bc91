//! Format checks of attributes (JVMS 4.7): lengths, indexes, and which may appear only once.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::check_members::are_class_flags_legal;
use super::check_pool::{check_field, expect};
use super::reader::Reader;
use super::{ClassFile, Member, Result, ensure};
use crate::names::{self, display};
use crate::{AccessFlags, BasicType, ConstantPool, MethodDescriptor, Tag};

/// What an attribute table belongs to.
#[derive(Clone, Copy)]
enum Owner<'a> {
    Class,
    Field(&'a Member),
    Method(&'a Member),
    Code { length: u32, max_locals: u16 },
    RecordComponent,
}

type Seen<'a> = SmallVec<[&'a [u8]; 8]>;

struct Checker<'a> {
    file: &'a ClassFile<'a>,
    pool: ConstantPool<'a>,
}

pub fn check(file: &ClassFile<'_>) -> Result<()> {
    let checker = Checker { file, pool: file.pool() };
    let table_at = |offset, owner| checker.table(&mut Reader::new(file.bytes, offset), owner);
    for field in &file.fields {
        table_at(field.attributes, Owner::Field(field))?;
    }
    for method in &file.methods {
        let has_code = table_at(method.attributes, Owner::Method(method))?.contains(&&b"Code"[..]);
        let needs_code = !method.flags.intersects(AccessFlags::NATIVE | AccessFlags::ABSTRACT);
        let at = method.attributes;
        ensure!(
            has_code || !needs_code,
            at,
            "Absent Code attribute in method that is not native or abstract"
        );
        ensure!(needs_code || !has_code, at, "Code attribute in native or abstract methods");
    }
    let seen = table_at(file.attributes, Owner::Class)?;
    let conflict = seen.contains(&&b"NestHost"[..]) && seen.contains(&&b"NestMembers"[..]);
    ensure!(!conflict, file.attributes, "Conflicting NestHost and NestMembers attributes");
    checker.bootstrap_indexes()
}

impl<'a> Checker<'a> {
    /// Returns the names of the attributes found that may appear only once.
    fn table(&self, reader: &mut Reader<'a>, owner: Owner<'_>) -> Result<Seen<'a>> {
        let mut seen = Seen::new();
        for _ in 0..reader.u16()? {
            let at = reader.position();
            let (name, mut data) = reader.attribute()?;
            expect(self.pool, name, Tag::Utf8, at)?;
            let name = self.pool.utf8(name);
            if self.is_opaque(name, owner) {
                // Its reader checks it.
            } else if self.contents(name, &mut data, owner)? {
                ensure!(data.is_at_end(), at, "Wrong {} attribute length", display(name));
            } else {
                continue;
            }
            let repeats = [&b"LineNumberTable"[..], b"LocalVariableTable", b"LocalVariableTypeTable"];
            if !repeats.contains(&name) && !matches!(name, b"Synthetic" | b"Deprecated") {
                ensure!(!seen.contains(&name), at, "Multiple '{}' attributes", display(name));
                seen.push(name);
            }
        }
        Ok(seen)
    }

    fn is_opaque(&self, name: &[u8], owner: Owner<'_>) -> bool {
        let major = self.file.version.major;
        match (name, owner) {
            (b"StackMapTable", Owner::Code { .. }) => major >= 50,
            (_, Owner::Code { .. }) => false,
            (b"SourceDebugExtension", Owner::Class) => true,
            (b"RuntimeVisibleAnnotations" | b"RuntimeInvisibleAnnotations", _)
            | (b"RuntimeVisibleTypeAnnotations" | b"RuntimeInvisibleTypeAnnotations", _)
            | (
                b"RuntimeVisibleParameterAnnotations" | b"RuntimeInvisibleParameterAnnotations",
                Owner::Method(_),
            )
            | (b"AnnotationDefault", Owner::Method(_)) => major >= 49,
            _ => false,
        }
    }

    /// Reads an attribute's data, or returns false if the attribute means nothing here.
    fn contents(&self, name: &[u8], data: &mut Reader<'a>, owner: Owner<'_>) -> Result<bool> {
        let (major, at) = (self.file.version.major, data.position());
        match (name, owner) {
            (b"Code", Owner::Method(method)) => self.code(data, method)?,
            (b"LineNumberTable", Owner::Code { length, .. }) => {
                for _ in 0..data.u16()? {
                    let (start, _line) = (data.u16()?, data.u16()?);
                    ensure!(u32::from(start) < length, at, "Invalid pc in LineNumberTable");
                }
            }
            (b"LocalVariableTable", Owner::Code { length, max_locals }) => {
                self.local_variables(data, length, max_locals, true)?;
            }
            (b"LocalVariableTypeTable", Owner::Code { length, max_locals }) if major >= 49 => {
                self.local_variables(data, length, max_locals, false)?;
            }
            (_, Owner::Code { .. }) => return Ok(false),
            (b"ConstantValue", Owner::Field(field)) if field.flags.is_static() => {
                self.constant_value(data, field)?
            }
            (b"Exceptions", Owner::Method(_)) => self.classes(data)?,
            (b"MethodParameters", Owner::Method(_)) => {
                let count = data.u8()?;
                data.take(usize::from(count) * 4)?;
            }
            (b"Synthetic" | b"Deprecated", Owner::Class | Owner::Field(_) | Owner::Method(_)) => {}
            (b"Signature", _) if major >= 49 => drop(self.index(data, Tag::Utf8)?),
            (b"SourceFile", Owner::Class) => drop(self.index(data, Tag::Utf8)?),
            (b"InnerClasses", Owner::Class) => self.inner_classes(data)?,
            (b"EnclosingMethod", Owner::Class) if major >= 49 => {
                self.index(data, Tag::Class)?;
                self.optional_index(data, Tag::NameAndType)?;
            }
            (b"BootstrapMethods", Owner::Class) if major >= 51 => self.bootstrap_methods(data)?,
            (b"NestHost", Owner::Class) if major >= 55 => drop(self.index(data, Tag::Class)?),
            (b"NestMembers", Owner::Class) if major >= 55 => self.classes(data)?,
            (b"Record", Owner::Class) if major >= 60 => {
                for _ in 0..data.u16()? {
                    check_field(self.utf8(data)?, self.utf8(data)?, at)?;
                    self.table(data, Owner::RecordComponent)?;
                }
            }
            (b"PermittedSubclasses", Owner::Class) if major >= 61 => {
                ensure!(!self.file.flags.is_final(), at, "PermittedSubclasses attribute in final class");
                self.classes(data)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn index(&self, data: &mut Reader<'_>, tag: Tag) -> Result<u16> {
        let (at, index) = (data.position(), data.u16()?);
        expect(self.pool, index, tag, at).map(|()| index)
    }

    fn optional_index(&self, data: &mut Reader<'_>, tag: Tag) -> Result<u16> {
        let (at, index) = (data.position(), data.u16()?);
        if index == 0 { Ok(0) } else { expect(self.pool, index, tag, at).map(|()| index) }
    }

    fn utf8(&self, data: &mut Reader<'_>) -> Result<&'a [u8]> {
        self.index(data, Tag::Utf8).map(|index| self.pool.utf8(index))
    }

    fn classes(&self, data: &mut Reader<'_>) -> Result<()> {
        (0..data.u16()?).try_for_each(|_| self.index(data, Tag::Class).map(drop))
    }

    fn constant_value(&self, data: &mut Reader<'_>, field: &Member) -> Result<()> {
        let descriptor = self.pool.utf8(field.descriptor);
        let tag = match BasicType::of(descriptor) {
            BasicType::Long => Tag::Long,
            BasicType::Float => Tag::Float,
            BasicType::Double => Tag::Double,
            BasicType::Reference => Tag::String,
            _ => Tag::Integer,
        };
        ensure!(
            tag != Tag::String || descriptor == b"Ljava/lang/String;",
            data.position(),
            "Bad string initial value"
        );
        self.index(data, tag).map(drop)
    }

    fn code(&self, data: &mut Reader<'a>, method: &Member) -> Result<()> {
        let at = data.position();
        let (_max_stack, max_locals, length) = (data.u16()?, data.u16()?, data.u32()?);
        ensure!((1..=0xffff).contains(&length), at, "Invalid method Code length {length}");
        let parameters = MethodDescriptor(self.pool.utf8(method.descriptor)).parameter_slots();
        let fits = parameters + usize::from(!method.flags.is_static()) <= max_locals.into();
        ensure!(fits, at, "Arguments can't fit into locals");
        data.take(length as usize)?;
        for _ in 0..data.u16()? {
            let (at, start, end, handler) = (data.position(), data.u16()?, data.u16()?, data.u16()?);
            ensure!(start < end && u32::from(end) <= length, at, "Illegal exception table range");
            ensure!(u32::from(handler) < length, at, "Illegal exception table handler");
            self.optional_index(data, Tag::Class)?;
        }
        self.table(data, Owner::Code { length, max_locals }).map(drop)
    }

    fn local_variables(
        &self,
        data: &mut Reader<'_>,
        length: u32,
        max_locals: u16,
        erased: bool,
    ) -> Result<()> {
        for _ in 0..data.u16()? {
            let (at, start, span) = (data.position(), u32::from(data.u16()?), u32::from(data.u16()?));
            let (name, descriptor, slot) = (self.utf8(data)?, self.utf8(data)?, data.u16()?);
            ensure!(start < length && start + span <= length, at, "Invalid pc {start} in LocalVariableTable");
            let slots = if erased {
                check_field(name, descriptor, at)?;
                BasicType::of(descriptor).slots()
            } else {
                ensure!(names::is_unqualified(name), at, "Illegal field name \"{}\"", display(name));
                1
            };
            ensure!(
                usize::from(slot) + slots <= max_locals.into(),
                at,
                "Invalid index {slot} in LocalVariableTable"
            );
        }
        Ok(())
    }

    fn inner_classes(&self, data: &mut Reader<'_>) -> Result<()> {
        let major = self.file.version.major;
        let mut seen = FxHashSet::default();
        for _ in 0..data.u16()? {
            let at = data.position();
            let (inner, outer) = (self.index(data, Tag::Class)?, self.optional_index(data, Tag::Class)?);
            let name = self.optional_index(data, Tag::Utf8)?;
            let flags = AccessFlags::from_bits_retain(data.u16()?) & AccessFlags::OF_INNER_CLASS;
            ensure!(inner != outer, at, "Class is both outer and inner class");
            let outer_is_array = outer != 0 && self.pool.class_name(outer).starts_with(b"[");
            ensure!(!outer_is_array, at, "Outer class is an array class in InnerClasses attribute");
            ensure!(are_class_flags_legal(flags, major), at, "Illegal class modifiers {flags:#X}");
            ensure!(
                seen.insert((inner, outer, name, flags)) || major < 49,
                at,
                "Duplicate entry in InnerClasses"
            );
        }
        Ok(())
    }

    fn bootstrap_methods(&self, data: &mut Reader<'_>) -> Result<()> {
        for _ in 0..data.u16()? {
            self.index(data, Tag::MethodHandle)?;
            for _ in 0..data.u16()? {
                let (at, argument) = (data.position(), data.u16()?);
                ensure!(
                    self.pool.tag(argument).is_loadable(),
                    at,
                    "argument_index {argument} has bad constant type"
                );
            }
        }
        Ok(())
    }

    fn bootstrap_indexes(&self) -> Result<()> {
        let count = self.file.class_attributes().bootstrap_methods().len();
        for index in 1..self.pool.count() {
            if matches!(self.pool.tag(index), Tag::Dynamic | Tag::InvokeDynamic) {
                let at = self.file.constant_offsets[usize::from(index)];
                ensure!(count > 0, at, "Missing BootstrapMethods attribute");
                ensure!(
                    usize::from(self.pool.operands(index).0) < count,
                    at,
                    "Bootstrap method index out of range"
                );
            }
        }
        Ok(())
    }
}
