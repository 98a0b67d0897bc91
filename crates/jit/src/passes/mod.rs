//! Optimisations over a whole graph. The builder has already folded constants and removed repeated work.

mod dead_code;
mod escape;
mod guards;
mod loops;
mod phis;
mod simplify;

use crate::ir::Graph;
use crate::ir::flow::Flow;

#[derive(Clone, Copy)]
pub struct Options {
    /// Move checks out of loops, on the guess that they hold.
    pub hoists_checks: bool,
    pub removes_objects: bool,
}

pub fn optimise(graph: &mut Graph, options: Options) -> Flow {
    guards::replace_branches(graph);
    let flow = Flow::of(graph);
    phis::remove_redundant(graph, &flow);
    dead_code::remove(graph, &flow);
    if options.removes_objects {
        escape::remove_objects(graph, &flow);
    }
    let has_loops = loops::has_entry_states(graph, &flow);
    if has_loops {
        loops::optimise(graph, &flow, options.hoists_checks);
    }
    if simplify::store_unnarrowed(graph, &flow) || has_loops {
        dead_code::remove(graph, &flow);
    }
    flow
}
