//! Finds threads that wait for each other's locks.

use rustc_hash::FxHashMap;

use super::ThreadSnapshot;
use crate::JavaThread;
use crate::thread::Status;

/// Each cycle, as indexes into `threads`: every thread waits for a lock that the next one holds.
pub fn find_deadlocks(
    thread: &JavaThread,
    threads: &[ThreadSnapshot],
    monitors_only: bool,
) -> Vec<Vec<usize>> {
    let index_of: FxHashMap<_, _> = threads
        .iter()
        .enumerate()
        .map(|(index, snapshot)| (snapshot.object.get(thread).bits(), index))
        .collect();
    let waits_for = |snapshot: &ThreadSnapshot| {
        let awaited = snapshot.awaited?;
        let counts =
            if awaited.is_monitor { snapshot.status == Status::Blocked as i32 } else { !monitors_only };
        index_of.get(&awaited.owner.filter(|_| counts)?.get(thread).bits()).copied()
    };
    cycles(&threads.iter().map(waits_for).collect::<Vec<_>>())
}

fn cycles(successors: &[Option<usize>]) -> Vec<Vec<usize>> {
    let mut seen = vec![false; successors.len()];
    let mut cycles = Vec::new();
    for start in 0..successors.len() {
        let (mut path, mut next) = (Vec::new(), Some(start));
        while let Some(node) = next.filter(|node| !std::mem::replace(&mut seen[*node], true)) {
            path.push(node);
            next = successors[node];
        }
        cycles.extend(path.iter().position(|node| Some(*node) == next).map(|entry| path.split_off(entry)));
    }
    cycles
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_thread_that_only_waits_behind_a_cycle_is_no_part_of_it() {
        let successors = [Some(1), Some(2), Some(1), None, Some(3), Some(2), Some(6)];
        assert_eq!(super::cycles(&successors), [vec![1, 2], vec![6]]);
    }
}
