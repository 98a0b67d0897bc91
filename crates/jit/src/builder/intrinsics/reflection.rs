//! The natives of `Object`, `Class`, `Thread` and their like.

use std::mem::offset_of;

use tenure_heap::raw::Slot;
use tenure_vm::class::{Class, ClassTraits, MethodTraits};
use tenure_vm::metaspace::Meta;
use tenure_vm::{JavaThread, heap, jdk, natives};

use super::{Call, Outcome};
use crate::builder::emit::Condition;
use crate::builder::facts::Known;
use crate::builder::types::Seen;
use crate::builder::{Builder, Go};
use crate::ir::{Access, BinOp, Callee, Cc, Mem, Op, Reason, Region, Ty, Value};
use crate::runtime::{helpers, leaves};

impl Builder<'_, '_> {
    pub(super) fn object_method(&mut self, call: Call<'_>) -> Go<Outcome> {
        let Some(&this) = call.args.first() else { return Ok(Outcome::NotIntrinsic) };
        Ok(match call.name {
            b"<init>" => {
                // The interpreter registers an object that has a finalizer.
                let finalizable = self.has_trait(this, ClassTraits::FINALIZABLE);
                self.guard(finalizable.negated(), Reason::Expected)?;
                Outcome::Done
            }
            b"getClass" => Outcome::Gives(self.mirror_of(this)),
            b"hashCode" => Outcome::Gives(self.leaf(leaves::identity_hash as _, Ty::Int, &[this])),
            b"clone" => {
                let (known, callee) = (self.known(this), Callee::Runtime(self.function(helpers::clone as _)));
                self.finish_call(callee, &[this], call.to, |this, copy| this.learn(copy, known))?;
                Outcome::Done
            }
            _ => Outcome::NotIntrinsic,
        })
    }

    fn has_trait(&mut self, object: Value, wanted: ClassTraits) -> Condition {
        let traits = match self.known(object).exact_class() {
            Some(class) => self.graph.int(class.traits.bits().into()),
            None => {
                let class = self.class_of(object);
                self.load_metadata(Mem::U16, class, offset_of!(Class, traits))
            }
        };
        let masked = self.with_constant(BinOp::And, traits, wanted.bits().into());
        self.compare(Cc::Ne, masked, 0)
    }

    fn mirror_of(&mut self, object: Value) -> Value {
        if let Some(class) = self.known(object).exact_class() {
            return self.mirror(class);
        }
        let class = self.class_of(object);
        let (slot, roots) = (
            self.load_metadata(Mem::I32, class, Class::MIRROR_OFFSET),
            self.address(heap().slot_address(Slot(0)) as usize),
        );
        let mirror = self.load(Access::at(Mem::Ref, Region::Immutable, 0).indexed(2), roots, Some(slot));
        self.learn(mirror, Known::NON_NULL);
        mirror
    }

    fn constant_class(&mut self, mirror: Value) -> Option<Meta<Class>> {
        self.object_of(mirror)?.as_class()
    }

    /// The class that a mirror stands for, as an operand.
    fn class_in(&mut self, mirror: Value) -> Go<Value> {
        self.null_check(mirror)?;
        Ok(match self.constant_class(mirror) {
            Some(class) => self.class_constant(class),
            None => self.load_field(jdk::CLASS_METADATA.field(), mirror),
        })
    }

    pub(super) fn class_method(&mut self, call: Call<'_>) -> Go<Outcome> {
        let (Some(&mirror), false) = (call.args.first(), call.method.is_static()) else {
            return Ok(Outcome::NotIntrinsic);
        };
        let constant = self.constant_class(mirror);
        let query: extern "C" fn(Meta<Class>) -> u32 = match (call.name, constant) {
            (b"isArray", _) => leaves::is_array,
            (b"isPrimitive", _) => leaves::is_primitive,
            (b"isInterface", _) => leaves::is_interface,
            (b"cast", Some(class)) if !class.is_primitive() => {
                self.cast(call.args[1], class, &Seen::UNPROFILED)?;
                return Ok(Outcome::Gives(call.args[1]));
            }
            (b"isInstance", Some(class)) if !class.is_primitive() => {
                return self
                    .test_instance(call.to.dst, call.args[1], Some(class), &Seen::UNPROFILED)
                    .map(|()| Outcome::Done);
            }
            (b"isInstance", _) => {
                let class = self.class_in(mirror)?;
                return Ok(Outcome::Gives(self.leaf(
                    leaves::is_instance as _,
                    Ty::Int,
                    &[call.args[1], class],
                )));
            }
            (b"isAssignableFrom", _) => {
                let classes = [self.class_in(call.args[1])?, self.class_in(mirror)?];
                self.divert(Condition(Cc::Eq, classes[0], classes[1]), 0.7, |this| {
                    let yes = this.graph.int(1);
                    this.deliver(Some(yes), call.to)
                })?;
                return Ok(Outcome::Gives(self.leaf(leaves::is_subclass as _, Ty::Int, &classes)));
            }
            _ => return Ok(Outcome::NotIntrinsic),
        };
        Ok(Outcome::Gives(match constant {
            Some(class) => self.graph.int(query(class) as i32),
            None => {
                let class = self.class_in(mirror)?;
                self.leaf(query as _, Ty::Int, &[class])
            }
        }))
    }

    pub(super) fn runtime_method(&mut self, call: Call<'_>) -> Go<Outcome> {
        Ok(Outcome::Gives(match (call.class, call.name, call.args) {
            (b"java/lang/Thread", b"currentThread", _) => {
                let thread = self.current_thread();
                let object = self.load(
                    Access::at(Mem::Ref, Region::Raw, offset_of!(JavaThread, object)),
                    thread,
                    None,
                );
                self.learn(object, Known::NON_NULL);
                object
            }
            (b"java/lang/Thread", b"onSpinWait", _) => {
                let function = self.function(leaves::spin as _);
                self.effect(Op::Leaf { function, writes: true }, Ty::Void, &[]);
                return Ok(Outcome::Done);
            }
            (b"java/lang/System", b"nanoTime", _) => self.leaf(leaves::nano_time as _, Ty::Long, &[]),
            (b"jdk/internal/reflect/Reflection", b"getCallerClass", _) => {
                let is_sensitive = self.scope.method.has(MethodTraits::CALLER_SENSITIVE);
                match self.callers.iter().rev().find(|caller| !natives::is_intermediary(caller)) {
                    Some(caller) if is_sensitive => self.mirror(caller.class),
                    _ => return Ok(Outcome::NotIntrinsic),
                }
            }
            (b"java/lang/reflect/Array", b"getLength", &[array])
                if self.known(array).class.is_some_and(|class| class.is_array()) =>
            {
                self.array_length(array)?
            }
            (b"java/lang/System", b"identityHashCode", args) => {
                self.leaf(leaves::identity_hash as _, Ty::Int, args)
            }
            (
                b"java/lang/ref/Reference" | b"java/lang/ref/PhantomReference",
                b"refersTo0",
                &[reference, object],
            ) => {
                let referent = self.load_field(jdk::REFERENCE_REFERENT.field(), reference);
                self.test(Condition(Cc::Eq, referent, object))
            }
            (b"java/lang/ref/Reference", b"reachabilityFence", args) => {
                if !self.graph[args[0]].op.is_floating() {
                    self.append(Op::KeepAlive, Ty::Void, args);
                }
                return Ok(Outcome::Done);
            }
            (b"java/lang/reflect/Array", b"newArray", &[component, length]) => {
                match self.constant_class(component).and_then(|class| self.array_class(class)) {
                    Some(class) => self.new_array(class, length),
                    None => {
                        let (class, state) = (self.class_in(component)?, self.state_before(self.scope.pc));
                        let array =
                            self.runtime(helpers::new_array_of as _, Ty::Ref, &[class, length], state);
                        // Null leaves it to the native, which makes the class or says why it cannot.
                        let made = self.compare(Cc::Ne, array, 0);
                        self.guard(made, Reason::Unseen)?;
                        array
                    }
                }
            }
            (b"java/lang/invoke/MethodHandleImpl", b"isCompileConstant", &[value]) => {
                let is_constant = self.object_of(value).is_some();
                self.graph.int(is_constant.into())
            }
            (b"java/lang/invoke/MethodHandleImpl", b"profileBoolean", &[result, _]) => result,
            _ => return Ok(Outcome::NotIntrinsic),
        }))
    }
}
