//! Fields, arrays, allocation and locks.

use tenure_classfile::BasicType;
use tenure_classfile::register_code::Pc;
use tenure_heap::raw::header;
use tenure_vm::class::{Class, ClassState, Field, FieldTraits, primitive_array};
use tenure_vm::jdk;
use tenure_vm::link::{self, FieldUse};
use tenure_vm::metaspace::Meta;
use tenure_vm::object::Obj;

use super::emit::Condition;
use super::facts::Known;
use super::{Builder, Go};
use crate::ir::{Access, After, Args, BinOp, Callee, Cc, Mem, OnThrow, Op, Reason, Region, Ty, UnOp, Value};
use crate::runtime::{helpers, leaves};

/// The most that the heap promises room for in a thread's buffer.
const INLINE_ALLOCATION: usize = 512;

const LENGTH: Access =
    Access { mem: Mem::I32, region: Region::Immutable, offset: header::LENGTH_OFFSET as i32, scale: None };

pub fn mem_of(ty: BasicType) -> Mem {
    match ty {
        BasicType::Boolean | BasicType::Byte => Mem::I8,
        BasicType::Char => Mem::U16,
        BasicType::Short => Mem::I16,
        BasicType::Int | BasicType::Void => Mem::I32,
        BasicType::Long => Mem::I64,
        BasicType::Float => Mem::F32,
        BasicType::Double => Mem::F64,
        BasicType::Reference => Mem::Ref,
    }
}

pub fn element_access(mem: Mem) -> Access {
    Access::at(mem, Region::Elements(mem.shift()), header::ELEMENTS_OFFSET).indexed(mem.shift())
}

/// A static one changes until its class is initialised.
fn is_trusted_final(field: &Field) -> bool {
    if !field.is_static() {
        return field.traits.contains(FieldTraits::TRUSTED_FINAL);
    }
    let is_stream =
        jdk::SYSTEM.is(field.class) && ["in", "out", "err"].iter().any(|&name| field.name == name);
    field.flags.is_final() && !is_stream
}

impl<'t> Builder<'_, 't> {
    pub fn mirror(&mut self, class: Meta<Class>) -> Value {
        self.root_constant(class.mirror_slot())
    }

    fn field_access(&mut self, field: Meta<Field>) -> Access {
        // A collection may clear a referent, so one that was read before is no answer.
        let is_ordered =
            field.flags.is_volatile() || (field.name == "referent" && jdk::REFERENCE.is(field.class));
        let region = if is_ordered { Region::Any } else { Region::Field(self.symbol(field.bits())) };
        Access::at(mem_of(field.kind), region, field.offset() as usize)
    }

    pub fn ensure_initialized(&mut self, class: Meta<Class>) {
        // A static method runs only once its class is initialised, or on the thread that is doing so.
        let vouches = |method: &Meta<tenure_vm::class::Method>| method.is_static() && method.class == class;
        if !self.has_reached(&class, ClassState::Initialized)
            && !self.callers.iter().chain([&self.scope.method]).any(vouches)
        {
            let (class, state) = (self.class_constant(class), self.state_before(self.scope.pc));
            self.runtime(helpers::initialize as _, Ty::Void, &[class], state);
        }
    }

    /// The field, and the object that holds it. `object` is `None` for a static one.
    fn locate(&mut self, object: Option<Value>, index: u16, is_write: bool) -> Go<(Meta<Field>, Value)> {
        let field =
            link::peek_field(self.scope.method, index, FieldUse { is_static: object.is_none(), is_write });
        let field = self.resolved(self.linked(index, field))?;
        let Some(object) = object else {
            self.ensure_initialized(field.class);
            return Ok((field, self.mirror(field.class)));
        };
        Ok((field, self.null_check(object)?))
    }

    pub fn get_field(&mut self, object: Option<Value>, index: u16) -> Go<Value> {
        let (field, holder) = self.locate(object, index, false)?;
        Ok(self.load_field(field, holder))
    }

    pub fn load_field(&mut self, field: Meta<Field>, holder: Value) -> Value {
        let is_stable = field.traits.contains(FieldTraits::STABLE);
        if let Some(object) = self.object_of(holder).filter(|object| object.holds(&field)) {
            let is_final = is_trusted_final(&field)
                && (!field.is_static() || self.has_reached(&field.class, ClassState::Initialized));
            // SAFETY: the object holds the field.
            let bits = unsafe { object.load_register(field.offset() as usize, field.kind) };
            if is_final || (is_stable && self.is_set(bits)) {
                let depth = if is_stable {
                    field.descriptor.iter().take_while(|&&byte| byte == b'[').count()
                } else {
                    0
                };
                return self.folded(holder, field.kind, bits, depth as u8);
            }
        }
        let access = self.field_access(field);
        let value = self.load(access, holder, None);
        self.learn_declared(value, &field.descriptor, field.class);
        value
    }

    /// Whether something `@Stable` has its value.
    fn is_set(&self, bits: u64) -> bool {
        self.fact((bits != 0).then_some(())).is_some()
    }

    /// The constant for what was just read from the constant `holder`.
    fn folded(&mut self, holder: Value, ty: BasicType, bits: u64, stable_depth: u8) -> Value {
        if ty != BasicType::Reference {
            return self.graph.constant(mem_of(ty).ty(), bits as i64);
        }
        let owner = self.constant(holder).expect("only a constant is read from").owner;
        // SAFETY: read from a live object, and the builder reaches no safepoint.
        let value = self.object_constant(unsafe { Obj::<'t>::from_bits(bits as u32) }, None, owner);
        if let Some(constant) = self.constant(value) {
            constant.stable_depth = constant.stable_depth.max(stable_depth);
        }
        value
    }

    pub fn put_field(&mut self, object: Option<Value>, index: u16, value: Value) -> Go {
        let (field, holder) = self.locate(object, index, true)?;
        let (value, access) = (self.narrow(value, field.kind), self.field_access(field));
        self.store(access, holder, None, value);
        if field.flags.is_volatile() {
            self.effect(Op::Fence, Ty::Void, &[]);
        }
        Ok(())
    }

    pub fn array_length(&mut self, array: Value) -> Go<Value> {
        if let Some(object) = self.object_of(array).filter(|object| object.class().is_array()) {
            return Ok(self.graph.int(object.length() as i32));
        } else if let (Op::Allocate { .. }, Some(&length)) =
            (self.graph[array].op, self.graph[array].args.first())
        {
            return Ok(length);
        }
        self.null_check(array)?;
        Ok(self.load(LENGTH, array, None))
    }

    fn check_index(&mut self, array: Value, index: Value) -> Go {
        let length = self.array_length(array)?;
        self.guard(Condition(Cc::Below, index, length), Reason::Expected)
    }

    pub fn array_load(&mut self, ty: BasicType, array: Value, index: Value) -> Go<Value> {
        self.check_index(array, index)?;
        let access = element_access(mem_of(ty));
        if let (Some(index), Some(&mut constant)) = (self.graph.constant_of(index), self.constant(array))
            && constant.stable_depth > 0
            && constant.object.class().element_type().map(mem_of) == Some(access.mem)
        {
            // SAFETY: the check of the constant index was decided, and the element has this type.
            let bits = unsafe {
                constant
                    .object
                    .load_register(header::ELEMENTS_OFFSET + ((index as usize) << access.mem.shift()), ty)
            };
            if self.is_set(bits) {
                return Ok(self.folded(array, ty, bits, constant.stable_depth - 1));
            }
        }
        let value = self.load(access, array, Some(index));
        let component = self.known(array).class.and_then(|class| class.component);
        if let Some(component) =
            component.filter(|class| ty == BasicType::Reference && !class.innermost().is_interface())
        {
            self.learn(value, Known::instance_of(component));
        }
        Ok(value)
    }

    pub fn array_store(&mut self, ty: BasicType, array: Value, index: Value, mut value: Value) -> Go {
        self.check_index(array, index)?;
        if ty == BasicType::Reference {
            self.check_store(array, value)?;
        } else if ty == BasicType::Byte && self.with_constant(BinOp::And, value, 1) != value {
            let shape = self.shape_of(array);
            let is_boolean = self
                .has_shape(shape, primitive_array(BasicType::Boolean).shape().expect("arrays have shapes"));
            let (one, all) = (self.graph.int(1), self.graph.int(-1));
            let mask = self.select(is_boolean, one, all);
            value = self.binary(BinOp::And, value, mask);
        }
        let value = self.narrow(value, ty);
        self.store(element_access(mem_of(ty)), array, Some(index), value);
        Ok(())
    }

    fn allocate(&mut self, class: Meta<Class>, size: usize, args: &[Value]) -> Option<Value> {
        let shape = class.shape().filter(|_| size <= INLINE_ALLOCATION)?;
        self.depend_on(class);
        let (state, op) = (
            self.checkpoint(),
            Op::Allocate { shape: self.symbol(shape.0), size: size.next_multiple_of(8) as u32 },
        );
        let object = self.append_with(state, op, Ty::Ref, args);
        self.learn(object, Known::exactly(shape));
        Some(object)
    }

    /// Allocates in the runtime, which takes the class and then `args`.
    fn allocate_slowly(&mut self, helper: *const (), class: Meta<Class>, args: &[Value]) -> Value {
        let args: Args = [self.class_constant(class)].into_iter().chain(args.iter().copied()).collect();
        let (state, memory) = (self.state_before(self.scope.pc), self.path.memory.clone());
        let object = self.runtime(helper, Ty::Ref, &args, state);
        self.path.memory = memory;
        self.learn(object, class.shape().map_or(Known::NON_NULL, Known::exactly));
        object
    }

    pub fn new_instance(&mut self, class: Meta<Class>) -> Go<Value> {
        if class.shape().is_none() || !class.is_instance_class() {
            return Err(self.deoptimize(Reason::Expected));
        }
        self.ensure_initialized(class);
        let inline = self.allocate(class, class.instance_size() as usize, &[]);
        Ok(inline.unwrap_or_else(|| self.allocate_slowly(helpers::new_instance as _, class, &[])))
    }

    pub fn new_array(&mut self, class: Meta<Class>, length: Value) -> Value {
        let shift = mem_of(class.element_type().expect("an array class")).shift();
        let constant = self.graph.constant_of(length);
        let size = constant
            .and_then(|length| usize::try_from(length).ok())
            .map(|length| header::ELEMENTS_OFFSET + (length << shift));
        if let Some(array) = size.and_then(|size| self.allocate(class, size, &[length])) {
            return array;
        }
        let is_small = self.compare(
            Cc::BelowEq,
            length,
            ((INLINE_ALLOCATION - header::ELEMENTS_OFFSET) >> shift) as i64,
        );
        let array = if constant.is_some() || !self.is_hot() || self.decide(is_small).is_some() {
            self.allocate_slowly(helpers::new_array as _, class, &[length])
        } else {
            let large = self.fork(is_small, 0.9);
            let elements = self.unary(UnOp::ZeroExtend, Ty::Long, length);
            let bytes = self.with_constant(BinOp::Shl, elements, shift.into());
            let padded = self.with_constant(BinOp::Add, bytes, header::ELEMENTS_OFFSET as i64 + 7);
            let size = self.with_constant(BinOp::And, padded, !7);
            let inline =
                self.allocate(class, INLINE_ALLOCATION, &[length, size]).expect("arrays have shapes");
            let small = std::mem::replace(&mut self.path, large);
            let outside = self.allocate_slowly(helpers::new_array as _, class, &[length]);
            let (ends, large) = ([small.block, self.path.block], self.take_path());
            self.merge(vec![small, large], std::iter::empty());
            self.join(&ends, &[inline, outside])
        };
        self.computed.insert((Op::Load(LENGTH), Ty::Int, Args::from_slice(&[array])), length);
        array
    }

    pub fn new_multi_array(&mut self, class: Meta<Class>, lengths: &[Value]) -> Go<Value> {
        if lengths.len() + 2 > crate::runtime::stubs::METHOD_WORD {
            return Err(self.deoptimize(Reason::Expected));
        }
        let args: Args =
            [self.graph.int(lengths.len() as i32)].into_iter().chain(lengths.iter().copied()).collect();
        Ok(self.allocate_slowly(helpers::new_multi_array as _, class, &args))
    }

    /// `next` is the instruction that runs once the lock is held.
    pub fn lock(&mut self, object: Value, next: Pc) {
        let (state, callee) = (self.state_before(next), Callee::Lock(self.function(helpers::lock as _)));
        self.call_node(callee, After::Execute, OnThrow::Deopt, Ty::Void, &[object], state);
    }

    pub fn unlock(&mut self, object: Value) {
        let state = self.state_before(self.scope.pc);
        let (was_locked, zero) = (self.release(object), self.graph.int(0));
        self.append_with(state, Op::Guard(Cc::Ne, Reason::Expected), Ty::Void, &[was_locked, zero]);
    }

    /// Gives zero if the object was not locked.
    pub fn release(&mut self, object: Value) -> Value {
        let (thread, unlock) = (self.current_thread(), self.function(leaves::unlock as _));
        self.effect(Op::Unlock(unlock), Ty::Int, &[thread, object])
    }

    /// Starts a synchronized method.
    pub fn lock_method(&mut self) {
        let method = self.scope.method;
        if method.flags.is_synchronized() {
            let object = if method.is_static() { self.mirror(method.class) } else { self.path.registers[0] };
            self.scope.lock = Some(object);
            self.lock(object, 0);
        }
    }
}
