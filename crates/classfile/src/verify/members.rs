//! The rules for field access and calls, with constructors and `protected` members.

use smallvec::SmallVec;

use super::types::{OBJECT, Type};
use super::{Checked, Hierarchy, Verifier, require};
use crate::bytecode::{Bytecode, InvokeKind};
use crate::{AccessFlags, MemberRef, MethodDescriptor, Tag};

const FIRST_VERSION_WITH_INTERFACE_CODE: u16 = 52;

impl<'a, H: Hierarchy<'a>> Verifier<'a, '_, H> {
    fn field_at(&self, index: u16) -> Result<(MemberRef<'a>, Type<'a>), &'static str> {
        let pool = self.class.pool;
        require(pool.tag(index) == Tag::FieldRef, "Illegal type at constant pool entry")?;
        let field = pool.member(index);
        let holder = Type::of_constant(pool, field.class)?;
        require(holder.dimensions() == 0, "Expecting reference to class in field access")?;
        Ok((field, holder))
    }

    pub(super) fn get_field(&mut self, index: u16, is_static: bool) -> Checked<'a, H> {
        let (field, holder) = self.field_at(index)?;
        if !is_static {
            let object = self.pop_as(holder)?;
            self.check_protected(field, object)?;
        }
        Ok(self.frame.push(Type::of_descriptor(field.descriptor))?)
    }

    pub(super) fn put_field(&mut self, index: u16, is_static: bool) -> Checked<'a, H> {
        let (field, holder) = self.field_at(index)?;
        self.pop_as(Type::of_descriptor(field.descriptor))?;
        if is_static {
            return Ok(());
        }
        let object = self.frame.pop()?;
        // A constructor may set its class's own fields before it calls `super`.
        if object == Type::UninitializedThis
            && holder == self.current_type()
            && self.hierarchy.declared(self.hierarchy.current(), field.name, field.descriptor).is_some()
        {
            return Ok(());
        }
        self.expect(object, holder, "Bad type on operand stack in putfield")?;
        self.check_protected(field, object)
    }

    /// A protected member of a superclass in another package may be used only on this class's instances.
    fn check_protected(&mut self, member: MemberRef<'a>, object: Type<'a>) -> Checked<'a, H> {
        if object == self.current_type() {
            return Ok(());
        }
        let (hierarchy, named) = (&*self.hierarchy, self.class.pool.class_name(member.class));
        let declaration = self
            .lineage(hierarchy.current())
            .skip(1)
            .skip_while(|&class| hierarchy.name(class) != named)
            .find_map(|class| Some((class, hierarchy.declared(class, member.name, member.descriptor)?)));
        let is_restricted = declaration.is_some_and(|(class, flags): (_, AccessFlags)| {
            flags.is_protected() && !hierarchy.is_in_current_package(class)
        });
        let is_array_clone = named == OBJECT && member.name == b"clone" && object.dimensions() > 0;
        if is_restricted && !is_array_clone {
            // An interface is not to reach `Object.clone` through the leniency of interface types.
            let allowed = object != Type::class(OBJECT) && self.is_assignable(object, self.current_type())?;
            require(allowed, "Bad access to protected data")?;
        }
        Ok(())
    }

    pub(super) fn invoke(&mut self, kind: InvokeKind, index: u16) -> Checked<'a, H> {
        let (pool, tag) = (self.class.pool, self.class.pool.tag(index));
        let is_right_constant = match (kind, tag) {
            (InvokeKind::Virtual | InvokeKind::Special | InvokeKind::Static, Tag::MethodRef) => true,
            (InvokeKind::Interface, Tag::InterfaceMethodRef) | (InvokeKind::Dynamic, Tag::InvokeDynamic) => {
                true
            }
            (InvokeKind::Special | InvokeKind::Static, Tag::InterfaceMethodRef) => {
                self.class.major_version >= FIRST_VERSION_WITH_INTERFACE_CODE
            }
            _ => false,
        };
        require(is_right_constant, "Illegal type at constant pool entry")?;
        let method = pool.member(index);
        let is_constructor = kind == InvokeKind::Special && method.name == b"<init>";
        require(is_constructor || !method.name.starts_with(b"<"), "Illegal call to internal method")?;

        let mut parameters = MethodDescriptor(method.descriptor).parameters();
        let types: SmallVec<[Type<'a>; 8]> = parameters.by_ref().map(Type::of_descriptor).collect();
        let slots = types.iter().map(|ty| ty.slots()).sum::<usize>() + usize::from(kind.has_receiver());
        require(slots <= u8::MAX.into(), "Too many arguments in method signature")?;
        let trailer = self.method.code.bytecode.get(usize::from(self.bci) + 3..).unwrap_or_default();
        match kind {
            InvokeKind::Interface => {
                require(trailer.starts_with(&[slots as u8, 0]), "Inconsistent args count operand")?
            }
            InvokeKind::Dynamic => {
                require(trailer.starts_with(&[0, 0]), "Operand bytes of invokedynamic must be zero")?
            }
            _ => {}
        }
        types.iter().rev().try_for_each(|&ty| self.pop_as(ty).map(drop))?;

        if kind.has_receiver() {
            let holder = Type::of_constant(pool, method.class)?;
            match kind {
                _ if is_constructor => self.construct(method, holder)?,
                InvokeKind::Special => self.check_super_call(method, holder, tag)?,
                InvokeKind::Virtual => {
                    let receiver = self.pop_as(holder)?;
                    self.check_protected(method, receiver)?;
                }
                _ => drop(self.pop_as(holder)?),
            }
        }
        match parameters.return_descriptor() {
            b"V" => Ok(()),
            result => Ok(self.frame.push(Type::of_descriptor(result))?),
        }
    }

    fn is_superclass(&self, ty: Type<'a>) -> bool {
        let superclass = self.hierarchy.superclass(self.hierarchy.current());
        superclass.is_some_and(|class| Type::class(self.hierarchy.name(class)) == ty)
    }

    fn check_super_call(&mut self, method: MemberRef<'a>, holder: Type<'a>, tag: Tag) -> Checked<'a, H> {
        let current = self.current_type();
        let is_direct = holder == current
            || self.is_superclass(holder)
            || self.hierarchy.has_direct_interface(self.class.pool.class_name(method.class));
        if !is_direct {
            self.expect(current, holder, "Bad invokespecial instruction")?;
            require(
                tag == Tag::MethodRef,
                "Bad invokespecial instruction: interface is not a direct superinterface",
            )?;
        }
        self.pop_as(current).map(drop)
    }

    fn construct(&mut self, constructor: MemberRef<'a>, holder: Type<'a>) -> Checked<'a, H> {
        let object = self.frame.pop()?;
        let initialized = match object {
            Type::UninitializedThis => {
                require(
                    holder == self.current_type() || self.is_superclass(holder),
                    "Bad <init> method call",
                )?;
                self.frame.is_this_uninitialized = false;
                self.current_type()
            }
            Type::Uninitialized(bci) => {
                let (Bytecode::New(class), _) = Bytecode::read(self.method.code.bytecode, bci)? else {
                    return Err("Expecting new instruction".into());
                };
                require(Type::of_constant(self.class.pool, class)? == holder, "Call to wrong <init> method")?;
                self.check_protected(constructor, holder)?;
                holder
            }
            _ => return Err("Bad operand type when invoking <init>".into()),
        };
        self.frame.replace(object, initialized);
        Ok(())
    }
}
