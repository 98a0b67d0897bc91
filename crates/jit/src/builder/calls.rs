//! Calls: finds the target by type, class hierarchy, profile or constant method handle, or dispatches.

use std::mem::offset_of;
use std::sync::atomic::Ordering::SeqCst;

use tenure_classfile::BasicType;
use tenure_classfile::register_code::{InvokeKind, Kind, Register};
use tenure_vm::class::{Class, ClassState, Dispatch, Method, ShapeEntry};
use tenure_vm::invoke::{self, HandleIntrinsic};
use tenure_vm::jdk;
use tenure_vm::link::{self, CallTarget};
use tenure_vm::metaspace::{self, Meta};

use super::emit::Condition;
use super::facts::Known;
use super::types::Seen;
use super::{Builder, Ended, Go, ty_of};
use crate::ir::{Access, After, Args, BinOp, Callee, Cc, Mem, OnThrow, Reason, Region, Ty, UnOp, Value};
use crate::runtime::dispatch::DispatchTable;
use crate::runtime::leaves;

/// A receiver with this share is tested for even though others come too.
const DOMINANT_SHARE: f32 = 0.75;

/// Where the current invoke puts its result.
#[derive(Clone, Copy)]
pub struct Destination {
    pub result: BasicType,
    pub dst: Register,
}

impl Destination {
    /// In place of a register: the result is the compiled method's own.
    pub const RETURN: Register = Register(u16::MAX);
}

impl Builder<'_, '_> {
    /// Each outcome goes on to the next instruction by itself.
    pub fn invoke(&mut self, kind: InvokeKind, index: u16, mut args: Args, to: Destination) -> Go {
        let caller = self.scope.method;
        let peek = |kind| link::peek_method(caller.class, index, kind);
        let target = match kind {
            InvokeKind::Static => peek(link::InvokeKind::Static),
            InvokeKind::Special => peek(link::InvokeKind::Special),
            InvokeKind::Virtual => peek(link::InvokeKind::Virtual),
            InvokeKind::Interface => peek(link::InvokeKind::Interface),
            InvokeKind::Dynamic => {
                link::peek_call_site(caller, self.scope.body.code.bcis[self.scope.pc as usize], index)
            }
        };
        let CallTarget { method, appendix } = self.resolved(self.linked(index, target))?;
        args.extend(appendix.map(|appendix| self.root_constant(appendix)));
        if method.is_static() {
            if kind.has_receiver() {
                self.null_check(args[0])?;
            }
            self.ensure_initialized(method.class);
            return self.call_direct(method, args, to);
        }
        let required = match kind {
            InvokeKind::Interface => {
                Some(self.resolved(self.linked_class(caller.class.pool().operands(index).0))?)
            }
            InvokeKind::Special if caller.class.is_interface() && !method.is_constructor() => {
                Some(caller.class)
            }
            _ => None,
        };
        self.null_check(args[0])?;
        // Dispatch through an interface's table checks for that interface, and a subinterface's is not needed
        // for safety. Other calls take the receiver's class on trust.
        if let Some(required) =
            required.filter(|_| kind == InvokeKind::Special || method.dispatch == Dispatch::Direct)
        {
            let fits = self.is_instance(args[0], required);
            self.guard(fits, Reason::Expected)?;
        }
        if kind == InvokeKind::Special || method.dispatch == Dispatch::Direct {
            return self.call_direct(method, args, to);
        }
        let named = self.linked_class(caller.class.pool().operands(index).0);
        self.call_virtual(method, named.unwrap_or(method.class), true, args, to)
    }

    fn select_target(
        receiver: Meta<Class>,
        named: Meta<Class>,
        method: Meta<Method>,
    ) -> Option<Meta<Method>> {
        (receiver.is_subtype_of(named) && receiver.is_subtype_of(method.class))
            .then(|| receiver.select(method).ok())?
    }

    /// The only method that the receiver can select, given the classes that are loaded now.
    fn unique_target(
        &mut self,
        method: Meta<Method>,
        named: Meta<Class>,
        receiver: Value,
    ) -> Option<Meta<Method>> {
        let known = self.known(receiver);
        if let Some(class) = known.exact_class() {
            return Self::select_target(class, named, method);
        }
        let is_class = |class: &Meta<Class>| class.is_instance_class() && !class.is_interface();
        let bound = known
            .class
            .filter(|class| is_class(class) && class.is_subtype_of(named))
            .or(Some(named).filter(is_class))?;
        let target = Self::select_target(bound, named, method)
            .filter(|target| self.has_reached(&target.class, ClassState::Linked))?;
        if !target.flags.is_final() && !bound.flags.is_final() {
            self.fact((!target.overridden.load(SeqCst)).then_some(()))?;
            if !self.assumptions.not_overridden.contains(&target) {
                self.assumptions.not_overridden.push(target);
            }
        }
        Some(target)
    }

    /// The receiver is not null.
    fn call_virtual(
        &mut self,
        method: Meta<Method>,
        named: Meta<Class>,
        is_profiled: bool,
        args: Args,
        to: Destination,
    ) -> Go {
        if let Some(target) = self.unique_target(method, named, args[0]) {
            return self.call_direct(target, args, to);
        }
        if is_profiled {
            self.call_seen(method, named, &self.seen(), &args, to)?;
        }
        let callee = match method.dispatch {
            Dispatch::Virtual(index) => {
                if let Some(object) = method.class.ancestry().last().filter(|_| method.name == "hashCode") {
                    leaves::install_hash_code(object);
                }
                let vtable = self.shape_entry(args[0], offset_of!(ShapeEntry, vtable));
                let target = self.load_metadata(Mem::I32, vtable, 4 * usize::from(index));
                self.method_address(target)
            }
            _ => self.probe_dispatch_table(method, args[0]),
        };
        self.call(callee, &args, to, Some(method))
    }

    /// Tests for the receivers that the site has seen, where that lets a target be inlined.
    fn call_seen(
        &mut self,
        method: Meta<Method>,
        named: Meta<Class>,
        seen: &Seen,
        args: &Args,
        to: Destination,
    ) -> Go {
        let target_for = |shape| Self::select_target(Known::exactly(shape).class?, named, method);
        let rows = self.likely_shapes(seen, DOMINANT_SHARE)?.into_iter();
        let Some(rows) =
            rows.map(|(shape, share)| Some((shape, share, target_for(shape)?))).collect::<Option<Vec<_>>>()
        else {
            return Ok(());
        };
        let is_monomorphic_interface =
            seen.is_complete && rows.len() == 1 && method.dispatch == Dispatch::Interface;
        if !is_monomorphic_interface
            && !rows.iter().any(|&(_, share, target)| self.is_worth_inlining(target, share))
        {
            return Ok(());
        }
        self.checkpoint();
        let shape = self.shape_of(args[0]);
        for (position, &(candidate, share, target)) in rows.iter().enumerate() {
            let matches = self.has_shape(shape, candidate);
            if seen.is_complete && position + 1 == rows.len() {
                self.guard(matches, Reason::Unseen)?;
                return self.call_direct(target, args.clone(), to);
            }
            self.divert(matches, share.min(0.99), |this| {
                this.call_direct(target, args.clone(), to).err().unwrap_or(Ended)
            })?;
        }
        Ok(())
    }

    fn method_address(&mut self, offset: Value) -> Value {
        let (offset, base) =
            (self.unary(UnOp::ZeroExtend, Ty::Long, offset), self.address(metaspace::base()));
        self.binary(BinOp::Add, offset, base)
    }

    fn probe_dispatch_table(&mut self, method: Meta<Method>, receiver: Value) -> Value {
        self.depend_on(method.class);
        let table = self.address(crate::jit().dispatch_table(method));
        let shape = self.shape_of(receiver);
        let index = self.with_constant(BinOp::And, shape, DispatchTable::ROWS as i64 - 1);
        let row = self.load(
            Access::at(Mem::I64, Region::Raw, DispatchTable::ROWS_OFFSET).indexed(3),
            table,
            Some(index),
        );
        let (cached_shape, offset) =
            (self.unary(UnOp::Convert, Ty::Int, row), self.with_constant(BinOp::Ushr, row, 32));
        let base = self.address(metaspace::base());
        let target = self.binary(BinOp::Add, offset, base);
        self.select(Condition(Cc::Eq, cached_shape, shape), target, table)
    }

    /// Always ends the path. An instance method's receiver is not null.
    pub fn call_direct(&mut self, method: Meta<Method>, args: Args, to: Destination) -> Go {
        if let Some(intrinsic) = method.intrinsic {
            return self.call_handle(method, intrinsic, args, to);
        }
        self.depend_on(method.class);
        self.try_intrinsic(method, &args, to)?;
        self.try_inlining(method, &args, to)?;
        let callee = self.address(method.address());
        self.call(callee, &args, to, Some(method))
    }

    fn call_handle(
        &mut self,
        method: Meta<Method>,
        intrinsic: HandleIntrinsic,
        mut args: Args,
        to: Destination,
    ) -> Go {
        let carrier = args[if intrinsic.takes_member() { args.len() - 1 } else { 0 }];
        let constant = self.object_of(carrier);
        let lookup = if intrinsic.takes_member() { HandleIntrinsic::LinkToStatic } else { intrinsic };
        let target =
            constant.and_then(|constant| invoke::target_of(lookup, Some(constant), Some(constant)).ok());
        let dispatches =
            matches!(intrinsic, HandleIntrinsic::LinkToVirtual | HandleIntrinsic::LinkToInterface);
        if target.is_none() && dispatches {
            let callee = self.address(method.address());
            return self.call(callee, &args, to, None);
        }
        if intrinsic.takes_member() {
            args.pop();
        }
        if intrinsic != HandleIntrinsic::LinkToStatic {
            self.null_check(args[0])?;
        }
        match target {
            Some(target) if dispatches && target.dispatch != Dispatch::Direct => {
                self.call_virtual(target, target.class, false, args, to)
            }
            Some(target) => self.call_direct(target, args, to),
            None => {
                let mut member = self.null_check(carrier)?;
                if !intrinsic.takes_member() {
                    for field in [&jdk::HANDLE_FORM, &jdk::FORM_ENTRY] {
                        member = self.load_field(field.field(), member);
                        self.null_check(member)?;
                    }
                }
                let target = self.load_field(jdk::MEMBER_TARGET.field(), member);
                let is_resolved = self.compare(Cc::Ne, target, 0);
                self.guard(is_resolved, Reason::Expected)?;
                let callee = self.method_address(target);
                self.call(callee, &args, to, None)
            }
        }
    }

    /// Always ends the path.
    fn call(&mut self, callee: Value, args: &[Value], to: Destination, declared: Option<Meta<Method>>) -> Go {
        self.calls += self.path.frequency;
        let args: Args = [callee].into_iter().chain(args.iter().copied()).collect();
        self.finish_call(Callee::Method, &args, to, |this, result| {
            if let Some(method) = declared {
                this.learn_declared(result, method.signature().return_descriptor(), method.class);
            }
        })
    }

    /// Makes the call that the current invoke stands for, and always ends the path.
    pub fn finish_call(
        &mut self,
        callee: Callee,
        args: &[Value],
        to: Destination,
        learn: impl FnOnce(&mut Self, Value),
    ) -> Go {
        let ty = Kind::of(to.result).map_or(Ty::Void, ty_of);
        let (state, on_throw) = (self.state_during(), self.interest().on_throw());
        let after = if ty == Ty::Ref { After::ReturnReference } else { After::Return };
        let result = self.call_node(callee, after, on_throw, ty, args, state);
        if on_throw == OnThrow::Resume {
            self.catch_pending()?;
        }
        if ty == Ty::Ref {
            learn(self, result);
        }
        Err(self.deliver(Some(result), to))
    }

    pub fn deliver(&mut self, result: Option<Value>, to: Destination) -> Ended {
        let result = result.filter(|_| to.result != BasicType::Void);
        if to.dst == Destination::RETURN {
            return self.leave(result);
        } else if let Some(result) = result {
            self.set(to.dst, result);
        }
        self.goto(self.scope.pc + 1)
    }
}
