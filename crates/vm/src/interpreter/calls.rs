//! The slow paths of calls and returns, and the passages to and from compiled code.

use smallvec::SmallVec;
use tenure_classfile::BasicType;
use tenure_heap::raw::RawRef;

use super::machine::named_class;
use super::{Running, require_room};
use crate::class::Method;
use crate::code::cell::Op;
use crate::code::{MethodCode, tiering};
use crate::compiler::{self, Deoptimized, LoopExit, ResumeAction};
use crate::metaspace::Meta;
use crate::object::{Obj, Value};
use crate::stack::{Frame, FramePointer, Role};
use crate::{JResult, Thrown, invoke, link, natives, sync, throw, vm};

impl Running<'_> {
    /// Where the caller has put the arguments.
    #[inline]
    pub(super) fn callee(&self) -> FramePointer {
        // SAFETY: the top frame is complete.
        unsafe { self.top().next() }
    }

    #[inline]
    fn push_checked(&mut self, method: Meta<Method>, role: Role, size: u32) -> JResult<()> {
        require_room(self.thread, self.callee(), size)?;
        self.push(Frame {
            ip: std::ptr::null(),
            caller: self.top().0,
            method,
            lock: RawRef::NULL,
            size,
            role,
        });
        Ok(())
    }

    /// Pushes a frame for an interpreted method. Any other runs to its end here.
    #[inline(never)]
    pub(super) fn call(&mut self, mut method: Meta<Method>) -> JResult<()> {
        while let Some(intrinsic) = method.intrinsic {
            let argument = |index: u8| {
                // SAFETY: the arguments are in place. `target_of` reads only the one that is a reference.
                unsafe { Obj::from_bits(self.callee().register(index).read() as u32) }
            };
            let target = invoke::target_of(intrinsic, argument(0), argument(method.argument_count - 1));
            method = target.map_err(|failure| failure.throw(self.thread))?;
        }
        let is_compiled = method.state.is_compiled();
        if is_compiled || method.flags.is_native() {
            let role = if is_compiled { Role::Compiled } else { Role::Native };
            self.thread.check_stack()?;
            self.push_checked(method, role, Frame::size_for(method.argument_count.into()))?;
            return self.finish_call_outside();
        }
        if method.flags.is_abstract() {
            throw!(self.thread, AbstractMethodError, "'{method}'");
        }
        let code = match MethodCode::of(method) {
            Ok(code) => code,
            Err(error) => throw!(self.thread, VerifyError, "{error} in {method}"),
        };
        method.state.set_start(Some(code));
        self.push_checked(method, Role::Interpreted, code.frame_size())?;
        code.cells[0].count();
        self.frame_mut().ip = code.cells.as_ptr();
        Ok(())
    }

    /// Runs the native or compiled method whose marker is on top.
    #[inline]
    fn finish_call_outside(&mut self) -> JResult<()> {
        let Frame { method, role, .. } = *self.frame();
        // SAFETY: they are the frame's own, and a marker's registers are never written.
        let arguments = unsafe { self.top().registers(method.argument_count.into()) };
        let result = match compiler::get() {
            Some(compiler) if role == Role::Compiled => compiler.call(self.thread, method, arguments),
            _ if method.flags.is_synchronized() => self.call_synchronized_native(method, arguments),
            _ => natives::call(self.thread, method, arguments),
        };
        self.pop();
        result.map(|result| self.receive(result))
    }

    #[cold]
    fn call_synchronized_native(&mut self, method: Meta<Method>, arguments: &[u64]) -> JResult<u64> {
        self.frame_mut().lock = self.object_to_lock().raw();
        self.thread.scope(|thread| {
            // SAFETY: the arguments have these types, and there has been no safepoint since they were passed.
            let root = |(ty, &bits)| unsafe { Value::from_register(thread, ty, bits) };
            let values: SmallVec<[Value; 8]> = method.argument_types().zip(arguments).map(root).collect();
            let receiver = values.first().and_then(|first| first.handle()).filter(|_| !method.is_static());
            let lock = receiver.unwrap_or_else(|| method.class.mirror_handle(thread));
            sync::with_lock(thread, lock, |thread| {
                let arguments: SmallVec<[u64; 8]> =
                    values.iter().map(|value| value.to_register(thread)).collect();
                natives::call(thread, method, &arguments)
            })
        })
    }

    fn object_to_lock(&self) -> Obj<'_> {
        let method = self.frame().method;
        if method.is_static() {
            method.class.mirror(self.thread)
        } else {
            self.object(0).expect("a receiver")
        }
    }

    /// Throws what a failed dispatch calls for.
    #[cold]
    #[inline(never)]
    pub(super) fn fail_dispatch(&mut self) -> JResult<()> {
        let receiver = self.non_null(self.cell().b).class();
        let named = named_class(self.frame().method, self.site());
        // SAFETY: the call is linked.
        let resolved = unsafe { self.cell().linked() };
        match receiver.select(resolved) {
            Err(why) if receiver.is_subtype_of(named) => {
                Err(self.thread.scope(|thread| link::throw_no_target(thread, receiver, resolved, why)))
            }
            _ => throw!(
                self.thread,
                IncompatibleClassChangeError,
                "Class {receiver} does not implement the requested interface {named}"
            ),
        }
    }

    #[inline]
    pub(super) fn poll(&mut self) -> JResult<()> {
        if self.thread.local.is_armed() {
            self.thread.poll();
        }
        self.thread.check_async()
    }

    /// [`Op::Enter`].
    #[inline(never)]
    pub(super) fn enter(&mut self) -> JResult<()> {
        let method = self.frame().method;
        self.poll()?;
        let code = self.code();
        if tiering::is_call_tick(code) {
            self.thread.scope(|thread| tiering::tick_call(thread, code))?;
            if method.state.is_compiled() {
                method.state.set_start(None);
                self.thread.check_stack()?;
                self.frame_mut().role = Role::Compiled;
                return self.finish_call_outside();
            }
        }
        if method.flags.is_synchronized() {
            let lock = self.object_to_lock().raw();
            self.frame_mut().lock = lock;
            self.acquire(lock);
        }
        self.advance(1);
        Ok(())
    }

    /// `object` must have been read since the last safepoint.
    #[inline]
    pub(super) fn acquire(&mut self, object: RawRef) {
        // SAFETY: the caller's promise; it is rooted before anything collects.
        let object = unsafe { Obj::from_bits(object.0) }.expect("null was ruled out");
        if !self.thread.locks.try_enter(object) {
            self.thread.scope(|thread| sync::enter(thread, object.root(thread)));
        }
    }

    /// Pops the top frame and releases its method's lock. Throws, in the caller, if that is no longer held.
    #[inline]
    pub(super) fn leave(&mut self) -> JResult<()> {
        let released =
            self.lock().is_none_or(|lock| self.thread.locks.try_exit(lock) || sync::exit(self.thread, lock));
        self.pop();
        if released {
            return Ok(());
        }
        self.forget_arguments();
        Err(sync::throw_not_owner(self.thread))
    }

    /// [`Op::ReturnSlowly`].
    #[inline(never)]
    pub(super) fn return_slowly(&mut self) -> JResult<()> {
        let value = self.get(self.cell().b);
        let narrowed = match self.frame().method.return_type {
            BasicType::Boolean => value & 1,
            BasicType::Byte => value as i8 as u64,
            BasicType::Char => (value as u16).into(),
            BasicType::Short => value as i16 as u64,
            _ => value,
        };
        self.leave().map(|()| self.receive(narrowed))
    }

    /// A loop header at which a tick is due.
    #[inline(never)]
    pub(super) fn tick_loop(&mut self) -> JResult<()> {
        debug_assert_eq!(self.cell().op(), Op::LoopHeader);
        self.poll()?;
        let mut entry = None;
        let (code, pc, rounds) =
            (self.code(), self.pc().expect("a loop header is an instruction"), self.cell().x());
        self.thread
            .scope(|thread| tiering::tick_loop(thread, code, pc, rounds).map(|found| entry = found))?;
        let Some((entry, compiler)) = entry.zip(compiler::get()) else {
            self.advance(1);
            return Ok(());
        };
        self.thread.check_stack()?;
        let frame = self.frame_mut();
        frame.role = Role::Compiled;
        let (lock, count) = (std::mem::take(&mut frame.lock), frame.register_count());
        // SAFETY: they are the frame's own, and a marker's registers are never written.
        let registers = unsafe { self.top().registers(count) };
        let exit = compiler.enter_loop(self.thread, entry, registers, lock);
        self.pop();
        match exit {
            LoopExit::Returned(result) => self.receive(result),
            LoopExit::Thrown => return Err(Thrown),
            LoopExit::Resume(state) => self.push_deoptimized(state)?,
        }
        Ok(())
    }

    /// Reaches no safepoint. The frames may overdraw the stack, since it is too late to refuse them.
    pub(super) fn push_deoptimized(&mut self, state: Deoptimized) -> JResult<()> {
        for resumed in state.frames {
            let code = MethodCode::of(resumed.method).expect("a compiled method can be decoded");
            let (ip, size) = (code.cell_at(resumed.pc), code.frame_size());
            if !self.thread.stack.can_overdraw(self.callee(), size) {
                vm::fatal(format_args!(
                    "no room on the stack to resume {} in the interpreter",
                    resumed.method
                ));
            }
            let (caller, role) = (self.top().0, Role::Interpreted);
            self.push(Frame { ip, caller, method: resumed.method, lock: resumed.lock, size, role });
            let values = resumed.registers.into_iter().chain(std::iter::repeat(0));
            (0..=u16::MAX)
                .zip(values)
                .take(self.frame().register_count())
                .for_each(|(at, value)| self.set(at, value));
        }
        match state.action {
            ResumeAction::Execute => {}
            ResumeAction::Return(result) => self.receive(result),
            ResumeAction::Throw => return Err(Thrown),
        }
        Ok(())
    }
}
