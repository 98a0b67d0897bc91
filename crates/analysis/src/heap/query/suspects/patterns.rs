//! Leaks that are known by their form, and matter even while they are small.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::{Candidate, Kind};
use crate::heap::graph::Hold;
use crate::heap::{Heap, Object};

/// This many loaders of one class, held in one way, are unlikely to be all in use.
const MANY_LOADERS: usize = 20;
const LOADER_FINDINGS: usize = 10;
const LONG_BACKLOG: usize = 1000;

impl Heap {
    pub(super) fn loader_leaks(&self) -> Vec<Candidate> {
        let loaders: BTreeSet<_> = self
            .classes
            .indexes()
            .filter_map(|class| self.index.object(self.classes[class].loader))
            .collect();
        let mut groups = BTreeMap::<_, (Vec<Object>, Vec<Object>)>::new();
        for loader in loaders {
            let name = self.class(loader).name.as_str();
            // The JDK's own: the permanent ones, and one for each reflective accessor.
            let is_built_in =
                ["jdk.internal.", "sun.reflect.", "sun.misc."].iter().any(|prefix| name.starts_with(prefix));
            if self.paths.hold(loader) <= Hold::Stack && !is_built_in {
                let value = self.thread_local_value(loader);
                let key = if value.is_some() { (true, vec![name]) } else { (false, self.signature(loader)) };
                let (loaders, values) = groups.entry(key).or_default();
                loaders.push(loader);
                values.extend(value);
            }
        }
        let leaks = groups
            .into_iter()
            .filter(|((is_pinned, _), (loaders, _))| *is_pinned || loaders.len() >= MANY_LOADERS);
        let mut candidates: Vec<_> = leaks
            .map(|((is_pinned, _), (loaders, values))| Candidate {
                kind: if is_pinned { Kind::ThreadLocalLoaders } else { Kind::ClassLoaders },
                example: self.typical(&loaders),
                count: Some(loaders.len() as u64),
                members: [loaders, values].concat(),
            })
            .collect();
        candidates.sort_by_key(|candidate| Reverse(candidate.count));
        candidates.truncate(LOADER_FINDINGS);
        candidates
    }

    /// The value of the `ThreadLocal` through which the shortest path reaches this object, if it does.
    fn thread_local_value(&self, object: Object) -> Option<Object> {
        let is_entry = |entry| self.class(entry).name == "java.lang.ThreadLocal$ThreadLocalMap$Entry";
        self.paths.to_root(object).take(64).find(|value| self.paths.referrer(*value).is_some_and(is_entry))
    }

    /// The objects that only their `Finalizer` still holds.
    pub(super) fn finalizer_backlog(&self, threshold: u64) -> Option<Candidate> {
        let is_finalizer = self.classes.table(|class| self.classes[class].name == "java.lang.ref.Finalizer");
        let is_finalizer = |object| is_finalizer[self.shape(object).class as usize];
        let (mut waiting, mut members) = (Vec::new(), Vec::new());
        for object in
            self.objects().filter(|object| self.paths.hold(*object) == Hold::Weak && !is_finalizer(*object))
        {
            if let Some(finalizer) = self.paths.referrer(object).filter(|referrer| is_finalizer(*referrer)) {
                waiting.push(object);
                members.extend([finalizer, object]);
            }
        }
        let retained: u64 = waiting.iter().map(|object| self.retained(*object)).sum();
        (waiting.len() >= LONG_BACKLOG || retained >= threshold).then(|| {
            let typical = self.shape(self.typical(&waiting)).class;
            // The queue is one long list, so look for one at its head.
            let alike = waiting.iter().copied().filter(|object| self.shape(*object).class == typical);
            let example =
                alike.min_by_key(|object| self.paths.to_root(*object).take(8).count()).unwrap_or(waiting[0]);
            Candidate { kind: Kind::FinalizerBacklog, members, example, count: Some(waiting.len() as u64) }
        })
    }
}
