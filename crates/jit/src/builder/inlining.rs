//! Which calls are inlined, and how.

use std::sync::atomic::Ordering::Relaxed;

use tenure_vm::class::{ClassState, Method, MethodTraits};
use tenure_vm::code::Profile;
use tenure_vm::jdk;
use tenure_vm::metaspace::Meta;

use super::calls::Destination;
use super::{Builder, DEAD, Ended, Go, Path, Scope};
use crate::ir::Value;

/// Sizes are in bytes of bytecode, and frequencies per run of the compiled method.
#[derive(Clone, Copy)]
pub struct Inlining {
    /// No more code than a call would be.
    trivial_size: usize,
    small_size: usize,
    small_frequency: f32,
    hot_size: usize,
    hot_frequency: f32,
    depth: usize,
    /// Once the graph has this many nodes, only trivial methods are inlined.
    nodes: usize,
    /// How often a method may be inlined into itself.
    recursion: usize,
}

impl Inlining {
    pub const NONE: Self = Self { trivial_size: 0, small_size: 0, hot_size: 0, depth: 0, ..Self::QUICK };
    /// For the many methods that are merely warm.
    pub const QUICK: Self = Self {
        trivial_size: 10,
        small_size: 35,
        small_frequency: 0.1,
        hot_size: 100,
        hot_frequency: 4.0,
        depth: 8,
        nodes: 800,
        recursion: 0,
    };
    /// For the few that take most of the time.
    pub const THOROUGH: Self = Self {
        trivial_size: 10,
        small_size: 50,
        small_frequency: 0.02,
        hot_size: 325,
        hot_frequency: 0.2,
        depth: 12,
        nodes: 2000,
        recursion: 2,
    };
}

/// The JDK marks its adapters for inlining, and they nest deeply.
const FORCED_DEPTH: usize = 40;
const FORCED_NODES: usize = 8_000;

impl Builder<'_, '_> {
    /// Whether the current path is worth more code for less time.
    pub fn is_hot(&self) -> bool {
        self.policy.inlining.depth > 0 && self.path.frequency >= self.policy.inlining.hot_frequency
    }

    /// `share` is the part of the current path's runs that reach the call.
    pub fn is_worth_inlining(&self, method: Meta<Method>, share: f32) -> bool {
        let (limits, depth, nodes) = (self.policy.inlining, self.callers.len(), self.graph.nodes.len());
        let Some(code) = method.bytecode() else { return method.has(MethodTraits::INTRINSIC_CANDIDATE) };
        if limits.depth == 0
            || depth >= FORCED_DEPTH
            || nodes >= FORCED_NODES
            || method.has(MethodTraits::DONT_INLINE | MethodTraits::RESERVED_STACK_ACCESS)
        {
            return false;
        }
        let is_adapter = method.has(MethodTraits::FORCE_INLINE | MethodTraits::LAMBDA_FORM);
        let open = || self.callers.iter().chain([&self.scope.method]);
        if !method.has(MethodTraits::LAMBDA_FORM)
            && open().filter(|&&open| open == method).count() > limits.recursion.max(is_adapter.into())
        {
            return false;
        }
        let (size, frequency) = (code.bytecode.len(), self.path.frequency * share);
        if is_adapter || size <= limits.trivial_size {
            return self.has_run(method);
        }
        let is_throwable = method.is_constructor()
            && jdk::THROWABLE.if_loaded().is_some_and(|class| method.class.is_subtype_of(class));
        let visible_depth =
            open().filter(|open| !open.has(MethodTraits::FORCE_INLINE | MethodTraits::HIDDEN)).count();
        let fits = (size <= limits.small_size && frequency >= limits.small_frequency)
            || (size <= limits.hot_size && frequency >= limits.hot_frequency);
        fits && !is_throwable && visible_depth <= limits.depth && nodes < limits.nodes && self.has_run(method)
    }

    /// Until then nothing in it is resolved. If it ran only in an earlier run, it must at least be verified.
    fn has_run(&self, method: Meta<Method>) -> bool {
        self.hint_bit(Profile::exists(&method)) && self.has_reached(&method.class, ClassState::Linked)
    }

    /// Ends the path if it inlines.
    pub fn try_inlining(&mut self, method: Meta<Method>, args: &[Value], to: Destination) -> Go {
        if method.flags.is_native() || !self.is_worth_inlining(method, 1.0) {
            return Ok(());
        }
        let Some(body) = self.bodies.get(method) else { return Ok(()) };
        let mut registers = vec![DEAD; usize::from(body.code.register_count) + 1];
        registers[..args.len()].copy_from_slice(args);
        let inner = Scope::new(method, body, Some(self.state_during()), self.interest(), self.tape);
        if self.tape.is_playing() {
            method.state.is_inlined_in_saved_code.store(true, Relaxed);
        }
        let registers = std::mem::replace(&mut self.path.registers, registers);
        let outer = std::mem::replace(&mut self.scope, inner);
        self.callers.push(outer.method);
        self.learn_parameters();
        self.lock_method();
        self.run_scope();
        self.callers.pop();
        let Scope { returns, throws, .. } = std::mem::replace(&mut self.scope, outer);

        for (path, exception) in throws {
            self.path = Path { registers: registers.clone(), ..path };
            self.find_handler(exception);
        }
        for (registers, (path, result)) in std::iter::repeat_n(registers, returns.len()).zip(returns) {
            self.path = Path { registers, ..path };
            self.deliver(result, to);
        }
        Err(Ended)
    }
}
