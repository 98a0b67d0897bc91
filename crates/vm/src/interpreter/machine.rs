//! The state that handlers pass on, and the steps that they are made of.
//!
//! It borrows the thread without `mut`, so nothing here can reach a safepoint. Each step expects the kind of
//! instruction that its name says; the parent module's invariant covers the rest.

use std::sync::atomic::Ordering::Relaxed;

use tenure_classfile::BasicType;
use tenure_heap::raw::header::{ELEMENTS_OFFSET, LENGTH_OFFSET};
use tenure_heap::raw::{RawRef, Shape, Slot};

use super::dispatch::Stop;
use crate::JavaThread;
use crate::class::{Class, ClassKind, Method};
use crate::code::cell::{Cell, INLINE_ARGUMENTS, Op, Site, saturating_count};
use crate::code::tiering::ROUNDS_PER_TICK;
use crate::metaspace::Meta;
use crate::object::{Obj, Primitive};
use crate::stack::{Frame, FramePointer, Role};

/// The operation to run next, at the machine's new position.
pub(super) type Step = Result<Op, Stop>;

/// What a type test leaves in [`Site::target`].
const FAILED: u32 = 1;
const PASSED: u32 = 2;

pub(super) struct Machine<'t> {
    pub ip: *const Cell,
    pub frame: FramePointer,
    pub thread: &'t JavaThread,
}

impl<'t> Machine<'t> {
    /// Makes the position known to slow paths and stack walks.
    #[inline(always)]
    pub fn save(&self) {
        // SAFETY: a frame is complete but for its `ip` from the moment that the machine enters it.
        unsafe {
            (*self.frame.0).ip = self.ip;
            self.thread.stack.set_top(self.frame);
        }
    }

    #[inline(always)]
    pub fn header(&self) -> &Frame {
        // SAFETY: as in `save`; a stale `ip` is still a pointer.
        unsafe { &*self.frame.0 }
    }

    #[inline(always)]
    pub fn cell(&self) -> &'t Cell {
        // SAFETY: `ip` is always at an instruction of the frame's method.
        unsafe { &*self.ip }
    }

    #[inline(always)]
    pub fn site(&self) -> &'t Site {
        // SAFETY: only instructions that are followed by a site ask.
        unsafe { &*self.ip.add(1) }.as_site()
    }

    /// The class or method that the instruction is linked to.
    #[inline(always)]
    pub fn linked<T>(&self) -> Meta<T> {
        // SAFETY: only linked instructions ask, for what their operation says.
        unsafe { self.cell().linked() }
    }

    #[inline(always)]
    pub fn ty(&self) -> BasicType {
        // SAFETY: only instructions that name a type ask.
        unsafe { self.cell().ty() }
    }

    #[inline(always)]
    pub fn bits(&self, register: u16) -> u64 {
        // SAFETY: the frame has every register that its code names.
        unsafe { self.frame.register(register).read() }
    }

    #[inline(always)]
    pub fn get<T: Primitive>(&self, register: u16) -> T {
        T::from_register(self.bits(register))
    }

    #[inline(always)]
    pub fn nullable(&self, register: u16) -> Option<Obj<'t>> {
        // SAFETY: the instruction reads a reference there.
        unsafe { Obj::from_bits(self.bits(register) as u32) }
    }

    /// Register `b`, which must not be null.
    #[inline(always)]
    pub fn object(&self) -> Result<Obj<'t>, Stop> {
        self.nullable(self.cell().b).ok_or(Stop::NullPointer)
    }

    #[inline(always)]
    pub fn root(&self, slot: u32) -> RawRef {
        self.thread.mutator_ref().heap().slot(Slot(slot))
    }

    #[inline(always)]
    pub fn advance(&mut self, cells: usize) -> Step {
        self.ip = self.ip.wrapping_add(cells);
        Ok(self.cell().op())
    }

    #[inline(always)]
    pub fn jump(&mut self, distance: u32) -> Step {
        self.ip = self.ip.wrapping_byte_offset(distance.cast_signed() as isize);
        Ok(self.cell().op())
    }

    #[inline(always)]
    fn write(&self, bits: u64) {
        // SAFETY: as in `bits`.
        unsafe { self.frame.register(self.cell().a).write(bits) }
    }

    /// Writes the result and goes on.
    #[inline(always)]
    pub fn set_bits(&mut self, bits: u64) -> Step {
        self.write(bits);
        self.advance(1)
    }

    /// Narrow values are zero-extended, so that one load serves `int`s and references.
    #[inline(always)]
    pub fn set<T: Primitive>(&mut self, value: T) -> Step {
        let bits = value.to_register();
        self.set_bits(if size_of::<T>() < size_of::<u64>() { (bits as u32).into() } else { bits })
    }

    #[inline(always)]
    pub fn unary<T: Primitive, R: Primitive>(&mut self, operation: impl FnOnce(T) -> R) -> Step {
        self.set(operation(self.get(self.cell().b)))
    }

    #[inline(always)]
    pub fn binary<T: Primitive>(&mut self, operation: impl FnOnce(T, T) -> T) -> Step {
        self.set(operation(self.get(self.cell().b), self.get(self.cell().c)))
    }

    #[inline(always)]
    pub fn with_constant<T: Primitive + From<i32>>(&mut self, operation: impl FnOnce(T, T) -> T) -> Step {
        self.set(operation(self.get(self.cell().b), self.cell().x().cast_signed().into()))
    }

    #[inline(always)]
    pub fn divide<T: Primitive + PartialEq>(&mut self, operation: impl FnOnce(T, T) -> T) -> Step {
        if self.get::<T>(self.cell().c) == T::default() {
            Err(Stop::DivisionByZero)
        } else {
            self.binary(operation)
        }
    }

    #[inline(always)]
    pub fn compare<T: Primitive + PartialOrd>(&mut self) -> Step {
        let cell = self.cell();
        let ordering = self.get::<T>(cell.b).partial_cmp(&self.get(cell.c));
        self.set(ordering.map_or(cell.n.cast_signed(), |ordering| ordering as i8))
    }

    #[inline(always)]
    fn branch_if(&mut self, is_taken: bool) -> Step {
        let [taken, not_taken] = self.cell().halves();
        if is_taken {
            saturating_count(taken);
            self.jump(self.cell().x())
        } else {
            saturating_count(not_taken);
            self.advance(1)
        }
    }

    #[inline(always)]
    pub fn branch<T: Primitive>(&mut self, test: impl FnOnce(&T, &T) -> bool) -> Step {
        self.branch_if(test(&self.get(self.cell().a), &self.get(self.cell().b)))
    }

    #[inline(always)]
    pub fn branch_on_constant<T: Primitive + From<i32>>(
        &mut self,
        test: impl FnOnce(&T, &T) -> bool,
    ) -> Step {
        self.branch_if(test(&self.get(self.cell().a), &self.cell().bc().cast_signed().into()))
    }

    #[inline(always)]
    pub fn switch(&mut self) -> Step {
        let arm = self.header().code().arm(self.cell(), self.get(self.cell().b));
        saturating_count(&arm.count);
        self.jump(arm.distance)
    }

    #[inline(always)]
    pub fn pass_loop_header(&mut self) -> Step {
        if self.cell().count().is_multiple_of(ROUNDS_PER_TICK) {
            Err(Stop::LoopTick)
        } else if self.thread.local.is_armed() {
            Err(Stop::Poll)
        } else {
            self.advance(1)
        }
    }

    /// The mirror that holds a static field.
    #[inline(always)]
    pub fn statics(&self) -> Obj<'t> {
        // SAFETY: a class's mirror is never null.
        unsafe { Obj::from_bits(self.root(self.cell().y()).0).unwrap_unchecked() }
    }

    #[inline(always)]
    pub fn get_field<T: Primitive>(&mut self, holder: Obj<'_>) -> Step {
        // SAFETY: the instruction is linked to a field of this type.
        self.set(unsafe { holder.load::<T>(self.cell().x() as usize) })
    }

    #[inline(always)]
    pub fn get_field_of_any_type(&mut self, holder: Obj<'_>) -> Step {
        // SAFETY: as in `get_field`.
        self.set_bits(unsafe { holder.load_register(self.cell().x() as usize, self.ty()) })
    }

    #[inline(always)]
    pub fn put_field(&mut self, holder: Obj<'_>, ty: BasicType) -> Step {
        // SAFETY: as in `get_field`.
        unsafe { self.store(holder, self.cell().x() as usize, ty) };
        self.advance(1)
    }

    /// Writes register `a`.
    ///
    /// # Safety
    /// A value of type `ty` lies at `offset`.
    #[inline(always)]
    unsafe fn store(&self, holder: Obj<'_>, offset: usize, ty: BasicType) {
        let bits = self.bits(self.cell().a);
        // SAFETY: the caller's promise.
        unsafe {
            match ty {
                BasicType::Reference => {
                    self.thread.mutator_ref().heap().store(holder.raw(), offset, RawRef(bits as u32))
                }
                _ => holder.store_register(offset, ty, bits),
            }
        }
    }

    #[inline(always)]
    pub fn length_of(&self, array: Obj<'_>) -> u32 {
        // SAFETY: the instruction reads an array, whose length never changes.
        unsafe { array.address().add(LENGTH_OFFSET).cast::<u32>().read() }
    }

    /// The array and the element's offset.
    #[inline(always)]
    fn element(&self, ty: BasicType) -> Result<(Obj<'t>, usize), Stop> {
        let index = self.bits(self.cell().c) as u32;
        match self.nullable(self.cell().b) {
            Some(array) if index < self.length_of(array) => {
                Ok((array, ELEMENTS_OFFSET + index as usize * ty.size()))
            }
            _ => Err(Stop::BadElement),
        }
    }

    #[inline(always)]
    pub fn load_element<T: Primitive>(&mut self) -> Step {
        let (array, offset) = self.element(T::KIND)?;
        // SAFETY: within the bounds of an array of this type.
        self.set(unsafe { array.load::<T>(offset) })
    }

    #[inline(always)]
    pub fn store_element(&mut self, ty: BasicType) -> Step {
        let (array, offset) = self.element(ty)?;
        let is_boolean = ty == BasicType::Byte && array.class().kind == ClassKind::Array(BasicType::Boolean);
        // SAFETY: as in `load_element`.
        unsafe { self.store(array, offset, if is_boolean { BasicType::Boolean } else { ty }) };
        self.advance(1)
    }

    /// The site caches the array's element class.
    #[inline(always)]
    pub fn store_reference_element(&mut self) -> Step {
        let (array, offset) = self.element(BasicType::Reference)?;
        if let Some(value) = self.nullable(self.cell().a) {
            let element = self.cached(array).unwrap_or_else(|| {
                let element = array.class().component.expect("an array has elements");
                self.site().miss(array.header().load(Relaxed), element.bits());
                element
            });
            if !value.is_instance_of(element) {
                return Err(Stop::ArrayStore);
            }
        }
        // SAFETY: within the bounds of an array that accepts the value.
        unsafe { self.store(array, offset, BasicType::Reference) };
        self.advance(2)
    }

    /// What the site has cached for the object's class.
    #[inline(always)]
    pub fn cached<T>(&self, object: Obj<'_>) -> Option<Meta<T>> {
        // SAFETY: this instruction stored it for this very class, which keeps it loaded.
        self.site()
            .hit(object.header().load(Relaxed))
            .map(|bits| unsafe { Meta::from_bits_unchecked(bits.get()) })
    }

    /// Whether register `b` is an instance of the linked class, as far as the site knows.
    #[inline(always)]
    pub fn cached_type_test(&self, for_null: bool) -> Option<bool> {
        let Some(object) = self.nullable(self.cell().b) else {
            self.site().note_null();
            return Some(for_null);
        };
        self.site().hit(object.header().load(Relaxed)).map(|outcome| outcome.get() == PASSED)
    }

    #[inline(always)]
    pub fn type_test(&self) -> Result<bool, Stop> {
        let object = self.object()?;
        let passed = object.is_instance_of(self.linked());
        self.site().miss(object.header().load(Relaxed), if passed { PASSED } else { FAILED });
        Ok(passed)
    }

    #[inline(always)]
    pub fn finish_cast(&mut self, passed: bool) -> Step {
        if passed { self.advance(2) } else { Err(Stop::ClassCast) }
    }

    #[inline(always)]
    pub fn finish_instance_of(&mut self, passed: bool) -> Step {
        self.write(passed.into());
        self.advance(2)
    }

    #[inline(always)]
    pub fn allocate(&mut self, shape: u32, length: i32, otherwise: Stop) -> Step {
        let length = u32::try_from(length).or(Err(otherwise))?;
        // SAFETY: the shape of a class that the method keeps loaded.
        let object = unsafe { self.thread.mutator_ref().try_allocate(Shape(shape), length) };
        self.set_bits(object.ok_or(otherwise)?.0.into())
    }

    /// What a call passes after the instruction's own arguments.
    #[inline(always)]
    pub fn appendix(&self) -> Option<RawRef> {
        Some(self.site().target.load(Relaxed)).filter(|&slot| slot != 0).map(|slot| self.root(slot))
    }

    #[inline(always)]
    pub fn call(&mut self, method: Meta<Method>, appendix: Option<RawRef>) -> Step {
        let cell = self.cell();
        let is_inline = usize::from(cell.n) <= INLINE_ARGUMENTS;
        // SAFETY: the stack has room beyond its limit for a header and any method's arguments.
        unsafe {
            let callee = self.frame.next();
            (*callee.0).method = method;
            if is_inline {
                // Copying registers that are not wanted costs less than a branch that is hard to predict.
                let more = cell.y();
                self.pass(callee, &[cell.b, cell.c, more as u16, (more >> 16) as u16]);
            }
            if let Some(appendix) = appendix {
                callee.register(cell.n).write(appendix.0.into());
            }
            if is_inline { self.enter(callee, method) } else { Ok(Op::CallWithList) }
        }
    }

    #[inline(always)]
    pub fn call_with_list(&mut self) -> Step {
        let cell = self.cell();
        // SAFETY: as in `call`, which has named the method.
        unsafe {
            let callee = self.frame.next();
            self.pass(callee, &self.header().code().register_lists[cell.y() as usize..][..cell.n.into()]);
            self.enter(callee, (*callee.0).method)
        }
    }

    #[inline(always)]
    fn pass(&self, callee: FramePointer, arguments: &[u16]) {
        for (to, &from) in arguments.iter().enumerate() {
            // SAFETY: as in `call`.
            unsafe { callee.register(to).write(self.bits(from)) };
        }
    }

    #[inline(always)]
    fn enter(&mut self, callee: FramePointer, method: Meta<Method>) -> Step {
        let header = callee.0;
        // SAFETY: a method's first cell lives as long as the method.
        let start = unsafe { method.state.start().as_ref() }.ok_or(Stop::Call)?;
        let size = start.bc();
        if !self.thread.stack.has_room(callee, size) {
            return Err(Stop::Call);
        }
        // SAFETY: both frames lie within the stack.
        unsafe {
            (*self.frame.0).ip = self.ip;
            ((*header).caller, (*header).lock) = (self.frame.0, RawRef::NULL);
            ((*header).size, (*header).role) = (size, Role::Interpreted);
        }
        (self.frame, self.ip) = (callee, start);
        if start.count() & start.y() == 0 || self.thread.local.is_armed() {
            Err(Stop::Enter)
        } else {
            self.advance(1)
        }
    }

    /// Dispatches a call that its inline cache did not answer.
    #[inline(always)]
    pub fn call_afresh(&mut self) -> Step {
        let target =
            select(self.header().method, self.cell(), self.site(), self.object()?).ok_or(Stop::NoTarget)?;
        self.call(target, None)
    }

    #[inline(always)]
    pub fn leave(&mut self, result: Option<u64>) -> Step {
        self.frame = FramePointer(self.header().caller);
        self.ip = self.header().ip;
        if let Some(bits) = result {
            self.write(bits);
        }
        self.advance(2)
    }
}

/// Out of line, because a handler that lends out a local variable cannot end in a jump.
#[inline(never)]
fn select(caller: Meta<Method>, call: &Cell, site: &Site, receiver: Obj<'_>) -> Option<Meta<Method>> {
    let class = receiver.class();
    if call.op() == Op::CallInterface && !class.is_subtype_of(named_class(caller, site)) {
        return None;
    }
    // SAFETY: the call is linked.
    let target = class.select(unsafe { call.linked() }).ok()?;
    site.miss(receiver.header().load(Relaxed), target.bits());
    Some(target)
}

/// The class that a linked call names, which may only inherit the method.
pub(super) fn named_class(caller: Meta<Method>, site: &Site) -> Meta<Class> {
    let index = caller.class.pool().operands(site.index).0;
    crate::link::peek_class(caller.class, index).expect("it was resolved along with the method")
}
