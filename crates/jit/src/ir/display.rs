//! The SSA form as text.

use std::fmt;

use super::{Graph, Op, StateId, Value, flow};

impl Graph {
    fn write_value(&self, f: &mut fmt::Formatter<'_>, value: Value) -> fmt::Result {
        match self[value].op {
            Op::Const(bits) => write!(f, " {bits}"),
            op if op.is_floating() => write!(f, " {op:?}"),
            _ => write!(f, " v{}", value.0),
        }
    }

    fn write_state(&self, f: &mut fmt::Formatter<'_>, state: StateId) -> fmt::Result {
        write!(f, " [@{}", self[state].pc)?;
        self.registers_of(state).iter().try_for_each(|&(_, value)| self.write_value(f, value))?;
        write!(f, "]")?;
        self[state].caller.map_or(Ok(()), |caller| self.write_state(f, caller))
    }
}

impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for id in flow::reverse_postorder(self) {
            let block = &self[id];
            let succs: Vec<u32> = block.succs.iter().map(|succ| succ.0).collect();
            writeln!(f, "b{} -> {succs:?}{}", id.0, if block.cold { " cold" } else { "" })?;
            for &value in block.phis.iter().chain(&block.nodes) {
                let node = &self[value];
                write!(f, "  v{}: {:?} = {:?}", value.0, node.ty, node.op)?;
                node.args.iter().try_for_each(|&arg| self.write_value(f, arg))?;
                node.state.map_or(Ok(()), |state| self.write_state(f, state))?;
                writeln!(f)?;
            }
        }
        Ok(())
    }
}
