//! Optimisations over a whole graph. The builder has already folded constants and removed repeated work.

mod branches;
mod dead_code;
mod escape;
mod loops;
mod phis;
mod simplify;
mod unswitch;

use crate::ir::Graph;
use crate::ir::flow::Flow;

#[derive(Clone, Copy, Hash)]
pub struct Options {
    /// Move checks out of loops, on the guess that they hold.
    pub hoists_checks: bool,
    pub removes_objects: bool,
    /// Poll in any loop that may run for long.
    pub keeps_pauses_short: bool,
    /// Spend code on copies of loops.
    pub splits_loops: bool,
}

pub fn optimise(graph: &mut Graph, options: Options) -> Flow {
    branches::replace_by_guards(graph);
    let mut flow = tidy(Flow::of(graph), graph);
    if options.splits_loops && unswitch::split_loop(graph, &flow) {
        flow = tidy(Flow::after_pruning(graph), graph);
    }
    if options.removes_objects {
        escape::remove_objects(graph, &flow);
    }
    if branches::simplify(graph, &flow) {
        flow = tidy(Flow::after_pruning(graph), graph);
    }
    let has_loops = loops::has_entry_states(graph, &flow);
    if has_loops {
        loops::optimise(graph, &flow, options);
    }
    if simplify::store_unnarrowed(graph, &flow) || has_loops {
        dead_code::remove(graph, &flow);
    }
    flow
}

fn tidy(flow: Flow, graph: &mut Graph) -> Flow {
    phis::remove_redundant(graph, &flow);
    dead_code::remove(graph, &flow);
    flow
}
