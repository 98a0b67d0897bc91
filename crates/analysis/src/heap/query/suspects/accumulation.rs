//! Follows the heavy branches of the dominator tree down to where each fans out.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{Candidate, Kind};
use crate::heap::graph::NodeSet;
use crate::heap::{Heap, Object};

/// A heavy branch deeper than this is a linked structure.
const MAX_DEPTH: u8 = 100;
const SAMPLES: usize = 200;

/// The heavy children of each heavy object; under `None`, the heavy objects that nothing dominates.
type HeavyTree = FxHashMap<Option<Object>, Vec<Object>>;

impl Heap {
    pub(super) fn accumulations(&self, threshold: u64) -> Vec<Candidate> {
        let (mut heavy, mut depths) = (HeavyTree::default(), FxHashMap::default());
        let is_heavy = |object: &Object| self.retained(*object) >= threshold && self.is_live(*object);
        let mut objects: Vec<_> = self.objects().filter(is_heavy).collect();
        // This puts each after its dominator.
        objects.sort_unstable_by_key(|object| Reverse(self.retained(*object)));
        for object in objects {
            let dominator = self.dominators.of(object);
            let depth = dominator.map_or(Some(0), |dominator| depths.get(&dominator).map(|depth| depth + 1));
            if let Some(depth) = depth.filter(|depth| *depth < MAX_DEPTH) {
                depths.insert(object, depth);
                heavy.entry(dominator).or_default().push(object);
            }
        }
        let mut points = Vec::new();
        heavy
            .get(&None)
            .into_iter()
            .flatten()
            .for_each(|top| self.descend(*top, &heavy, threshold, &mut points));
        points.sort_unstable();
        points.dedup();
        let shared = self.shared(&points, threshold);
        let single =
            |object| Candidate { kind: Kind::Object, members: vec![object], example: object, count: None };
        points.into_iter().map(single).chain(shared).collect()
    }

    fn descend(&self, object: Object, heavy: &HeavyTree, threshold: u64, points: &mut Vec<Object>) {
        let children = |object| heavy.get(&Some(object)).map_or(&[][..], Vec::as_slice);
        let heaviest =
            |object: &Object| children(*object).iter().copied().max_by_key(|child| self.retained(*child));
        let retained = self.retained(object);
        let is_alike = |other: &Object| self.are_alike(*other, object);

        let is_spread = self.is_container(object)
            && heaviest(&object).is_none_or(|child| self.retained(child) < retained * 2 / 3);
        let is_linked = heaviest(&object)
            .is_some_and(|child| is_alike(&child) && self.is_collection_part(child))
            || std::iter::successors(heaviest(&object), heaviest).take(24).filter(is_alike).count() >= 4;
        let below = if is_spread || is_linked { &[] } else { children(object) };
        below.iter().for_each(|child| self.descend(*child, heavy, threshold, points));
        if retained - below.iter().map(|child| self.retained(*child)).sum::<u64>() >= threshold {
            points.push(self.whole_collection(object));
        }
    }

    /// Climbs from a collection's insides to the object that the program knows.
    fn whole_collection(&self, mut object: Object) -> Object {
        let is_collection = |object| self.is_collection(self.shape(object).class);
        while let Some(above) = self.dominators.of(object) {
            let is_inside =
                self.is_collection_part(object) && (is_collection(above) || self.is_collection_part(above));
            if !(is_inside || is_collection(object) && is_collection(above))
                || self.retained(object) < self.retained(above) / 2
            {
                break;
            }
            object = above;
        }
        object
    }

    /// Small objects that have several holders, by class. They fall to whatever dominates all the holders,
    /// which is often a whole class or nothing at all, and says little of where they are kept.
    fn shared(&self, points: &[Object], threshold: u64) -> Vec<Candidate> {
        let mut vague = NodeSet::new(self.objects().len());
        for &point in points.iter().filter(|point| !self.is_container(**point)) {
            vague.insert(point);
        }
        let is_shared = |object: &Object| {
            let is_distant = |above| vague.contains(above) && self.paths.referrer(*object) != Some(above);
            self.dominators.of(*object).is_none_or(is_distant)
                && self.is_live(*object)
                && self.retained(*object) < threshold
        };
        let mut groups = self.classes.table(|_| (0, Vec::new()));
        for object in self.objects().filter(is_shared).filter(|object| self.shape(*object).mirrors.is_none())
        {
            let (retained, members) = &mut groups[self.shape(object).class as usize];
            *retained += self.retained(object);
            members.push(object);
        }
        let group = |(_, members): (u64, Vec<Object>)| Candidate {
            kind: Kind::Instances,
            example: self.typical(&members),
            count: Some(members.len() as u64),
            members,
        };
        groups.into_iter().filter(|(retained, _)| *retained >= threshold).map(group).collect()
    }

    fn is_container(&self, object: Object) -> bool {
        self.is_collection(self.shape(object).class) || self.shape(object).length.is_some()
    }

    /// The classes of an object's nearest referrers, which is alike for objects held in one way.
    pub(super) fn signature(&self, object: Object) -> Vec<&str> {
        let mut classes: Vec<_> =
            self.paths.to_root(object).take(16).map(|above| self.class(above).name.as_str()).collect();
        classes.dedup();
        classes.truncate(4);
        classes
    }

    /// One of the objects that are held in the commonest way, near a root. There is at least one.
    pub(super) fn typical(&self, objects: &[Object]) -> Object {
        let mut groups = FxHashMap::<_, Vec<_>>::default();
        for object in objects.iter().step_by(objects.len().div_ceil(SAMPLES)) {
            groups.entry(self.signature(*object)).or_default().push(*object);
        }
        let weight =
            |group: &Vec<Object>| (group.iter().map(|object| self.retained(*object)).sum::<u64>(), group[0]);
        let commonest = groups.into_values().max_by_key(weight).unwrap_or_default();
        commonest
            .into_iter()
            .min_by_key(|object| self.paths.to_root(*object).take(1000).count())
            .unwrap_or(objects[0])
    }
}
