//! Verification by type checking (JVMS 4.10.1): one pass, with a declared frame wherever paths meet.

use rustc_hash::FxHashSet;

use super::stack_map::{MapFrame, StackMap};
use super::types::Type;
use super::{Checked, Fault, Hierarchy, Verifier, require};
use crate::Code;
use crate::attributes::LocalVariable;
use crate::bytecode::{Bytecode, InvokeKind};
use crate::flow::Graph;

/// JVMS 4.7.13 and 4.7.14.
fn check_variable_tables<'a>(code: &Code<'a>, is_boundary: &[bool]) -> Result<(), &'static str> {
    let identity =
        |variable: LocalVariable<'a>| (variable.start, variable.length, variable.slot, variable.name);
    let mut unmatched: FxHashSet<_> = code.generic_variables().map(identity).collect();
    for variable in code.local_variables() {
        let (start, length) = (usize::from(variable.start), usize::from(variable.length));
        require(
            [start, start + length].iter().all(|&at| is_boundary.get(at) == Some(&true)),
            "Illegal local variable table range",
        )?;
        if !unmatched.is_empty() {
            unmatched.remove(&identity(variable));
        }
    }
    let has_table = code.local_variables().next().is_some();
    require(unmatched.is_empty() || !has_table, "LocalVariableTypeTable entry matches no local variable")
}

impl<'a, H: Hierarchy<'a>> Verifier<'a, '_, H> {
    pub(super) fn check(&mut self) -> Checked<'a, H> {
        let code = self.method.code;
        if code.handlers().len() > 0 {
            // Handlers and their ranges must lie on instructions.
            Graph::build(&code)?;
        }
        let map = StackMap::read(self.class.pool, &code, &self.frame.locals).map_err(Fault::Malformed)?;
        let mut declared = map.frames.iter().peekable();
        let mut is_reached = true;
        let mut next_range_start = 0;
        let mut is_boundary = vec![false; code.bytecode.len() + 1];
        while usize::from(self.bci) < code.bytecode.len() {
            let bci = self.bci;
            is_boundary[usize::from(bci)] = true;
            match declared.next_if(|frame| frame.bci == bci) {
                Some(frame) => self.adopt(&map, frame, is_reached)?,
                None => require(is_reached, "Expecting a stack map frame")?,
            }
            if bci >= next_range_start {
                self.frame.locals_changed = true;
                let starts = code.handlers().map(|handler| handler.start);
                next_range_start = starts.filter(|&start| start > bci).min().unwrap_or(u16::MAX);
            }
            self.check_handlers(&map)?;
            let (bytecode, next) = Bytecode::read(code.bytecode, bci)?;
            require(
                !matches!(bytecode, Bytecode::Jsr(_) | Bytecode::Ret { .. }),
                "Bad instruction: jsr or ret",
            )?;
            self.execute(bytecode)?;
            if matches!(bytecode, Bytecode::Invoke { kind: InvokeKind::Special, .. }) {
                // A constructor that throws may have initialised its object or not.
                self.check_handlers(&map)?;
            }
            bytecode.try_each_target(|target| {
                let frame = map.at(target).ok_or("Expecting a stackmap frame at branch target")?;
                self.match_frame(&map, frame, None, "Inconsistent stackmap frames at branch target")
            })?;
            (is_reached, self.bci) = (bytecode.falls_through(), next);
        }
        require(declared.next().is_none(), "StackMapTable error: bad offset")?;
        require(!is_reached, "Control flow falls through code end")?;
        is_boundary[code.bytecode.len()] = true;
        check_variable_tables(&code, &is_boundary).map_err(Fault::Malformed)
    }

    fn adopt(&mut self, map: &StackMap<'a>, declared: &MapFrame, is_reached: bool) -> Checked<'a, H> {
        if is_reached {
            self.match_frame(map, declared, None, "Instruction type does not match stack map")?;
        }
        map.types[declared.locals.clone()].clone_into(&mut self.frame.locals);
        map.types[declared.stack.clone()].clone_into(&mut self.frame.stack);
        self.frame.is_this_uninitialized = declared.is_this_uninitialized;
        self.frame.locals_changed = true;
        Ok(())
    }

    #[inline]
    fn check_handlers(&mut self, map: &StackMap<'a>) -> Checked<'a, H> {
        if std::mem::take(&mut self.frame.locals_changed) {
            let bci = self.bci;
            for handler in self.method.code.handlers().filter(|handler| handler.covers(bci)) {
                let frame = map
                    .at(handler.handler.into())
                    .ok_or("Expecting a stackmap frame at exception handler")?;
                let caught = self.caught_type(handler.catch_type)?;
                self.match_frame(
                    map,
                    frame,
                    Some(caught),
                    "Stack map does not match the one at exception handler",
                )?;
            }
        }
        Ok(())
    }

    /// Checks that the current frame, or its locals with a `caught` exception, may flow to `declared`.
    fn match_frame(
        &mut self,
        map: &StackMap<'a>,
        declared: &MapFrame,
        caught: Option<Type<'a>>,
        problem: &'static str,
    ) -> Checked<'a, H> {
        let depth = if caught.is_some() { 1 } else { self.frame.stack.len() };
        require(depth == declared.stack.len(), problem)?;
        require(declared.is_this_uninitialized || !self.frame.is_this_uninitialized, problem)?;
        for (slot, &expected) in map.types[declared.locals.clone()].iter().enumerate() {
            self.expect(self.frame.local(slot), expected, problem)?;
        }
        for (slot, &expected) in map.types[declared.stack.clone()].iter().enumerate() {
            self.expect(caught.unwrap_or_else(|| self.frame.stack[slot]), expected, problem)?;
        }
        Ok(())
    }
}
