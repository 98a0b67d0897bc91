//! Type tests: casts, `instanceof` and the check of a store into an array.

use std::mem::offset_of;

use smallvec::SmallVec;
use tenure_classfile::register_code::Register;
use tenure_heap::raw::Shape;
use tenure_vm::class::{Class, DISPLAY, ShapeEntry, shape_table};
use tenure_vm::metaspace::Meta;
use tenure_vm::{heap, jdk};

use super::emit::Condition;
use super::facts::Known;
use super::{Builder, Ended, Go};
use crate::ir::{Access, Cc, Mem, Op, Reason, Region, Ty, Value};
use crate::runtime::leaves;

/// How often null is taken to come, once it has been seen.
const NULL_SHARE: f32 = 0.2;

/// The shape that every instance of `class` and of its subtypes has, if there is one.
pub fn only_shape(class: Meta<Class>) -> Option<Shape> {
    let innermost = class.innermost();
    // Mirrors differ in their static fields.
    class
        .shape()
        .filter(|_| (innermost.is_primitive() || innermost.flags.is_final()) && !jdk::CLASS.is(class))
}

/// The shapes that a site has seen, commonest first, each with its share.
pub struct Seen {
    /// Read them through [`Builder::likely_shapes`].
    shapes: SmallVec<[(Option<Shape>, f32); 2]>,
    /// Whether there were no others, and others may be left to the interpreter.
    pub is_complete: bool,
    pub has_null: bool,
}

impl Seen {
    pub const UNPROFILED: Self = Self { shapes: SmallVec::new_const(), is_complete: false, has_null: true };
}

impl Builder<'_, '_> {
    pub fn seen(&self) -> Seen {
        let live = self.scope.profile.map(|profile| profile.receivers(self.scope.pc));
        let (counts, others, has_seen_null): ([Option<u32>; 2], u32, bool) = self.hint(|_, _| {
            live.map(|live| {
                (live.shapes.map(|row| row.map(|row| row.1)), live.other_count, live.has_seen_null)
            })
            .unwrap_or_default()
        });
        let total = counts.iter().flatten().map(|&count| count as f32).sum::<f32>() + others as f32;
        let row = |index: usize| {
            Some((live.and_then(|live| Some(live.shapes[index]?.0)), counts[index]? as f32 / total.max(1.0)))
        };
        let mut shapes: SmallVec<_> = (0..counts.len()).filter_map(row).collect();
        shapes.sort_by(|a: &(_, f32), b| b.1.total_cmp(&a.1));
        let trusted = self.policy.trusts_types && !shapes.is_empty();
        Seen { shapes, is_complete: trusted && others == 0, has_null: has_seen_null || !trusted }
    }

    /// All of a complete list, or else those with at least this share.
    pub fn likely_shapes(&self, seen: &Seen, least: f32) -> Go<SmallVec<[(Shape, f32); 2]>> {
        let likely = seen.shapes.iter().filter(|row| seen.is_complete || row.1 >= least);
        likely.map(|&(shape, share)| Ok((self.seen_shape(shape)?, share))).collect()
    }

    /// `object` is not null.
    pub fn shape_of(&mut self, object: Value) -> Value {
        match self.known(object).shape {
            Some(shape) => self.number(shape.0),
            None => self.pure(Op::ShapeOf, Ty::Int, &[object]),
        }
    }

    pub fn has_shape(&mut self, shape: Value, wanted: Shape) -> Condition {
        // SAFETY: as in `Known::exactly`. A mirror's shape dies with the class that it stands for.
        self.depend_on_domain(unsafe { heap().domain_of(wanted) });
        Condition(Cc::Eq, shape, self.number(wanted.0))
    }

    /// Reads a field of the [`ShapeEntry`] of an object that is not null.
    pub fn shape_entry(&mut self, object: Value, offset: usize) -> Value {
        let (shape, table) = (self.shape_of(object), self.address(shape_table() as usize));
        self.load(
            Access::at(Mem::I32, Region::Immutable, offset).indexed(size_of::<ShapeEntry>().ilog2() as u8),
            table,
            Some(shape),
        )
    }

    pub fn class_of(&mut self, object: Value) -> Value {
        match self.known(object).exact_class() {
            Some(class) => self.class_constant(class),
            None => self.shape_entry(object, offset_of!(ShapeEntry, class)),
        }
    }

    /// Whether a value that is not null is a `class`, if its known type settles that.
    pub fn settles(&self, object: Value, class: Meta<Class>) -> Option<bool> {
        if class.superclass.is_none() && class.is_instance_class() {
            return Some(true);
        }
        let known = self.known(object);
        let own = known.class?;
        let has_one_line = |class: Meta<Class>| class.is_instance_class() && !class.is_interface();
        let is_apart =
            known.shape.is_some() || (has_one_line(own) && has_one_line(class) && !class.is_subtype_of(own));
        if own.is_subtype_of(class) { Some(true) } else { is_apart.then_some(false) }
    }

    fn has_quick_test(class: Meta<Class>) -> bool {
        usize::from(class.depth) < DISPLAY || only_shape(class).is_some()
    }

    /// Whether an object that is not null is a `class`.
    pub fn is_instance(&mut self, object: Value, class: Meta<Class>) -> Condition {
        if let Some(holds) = self.settles(object, class) {
            let holds = self.graph.int(holds.into());
            return self.compare(Cc::Ne, holds, 0);
        } else if let Some(wanted) = only_shape(class) {
            let shape = self.shape_of(object);
            return self.has_shape(shape, wanted);
        }
        let wanted = self.class_constant(class);
        if Self::has_quick_test(class) {
            let own = self.class_of(object);
            let ancestor =
                self.load_metadata(Mem::I32, own, offset_of!(Class, display) + 4 * usize::from(class.depth));
            return Condition(Cc::Eq, ancestor, wanted);
        }
        let shape = self.shape_of(object);
        let holds = self.pure_leaf(leaves::is_subtype as _, Ty::Int, &[shape, wanted]);
        self.compare(Cc::Ne, holds, 0)
    }

    /// Runs `check` where `object` is not null, and joins the two sides.
    pub fn unless_null(&mut self, object: Value, has_null: bool, check: impl FnOnce(&mut Self) -> Go) -> Go {
        let present = self.compare(Cc::Ne, object, 0);
        match self.decide(present) {
            Some(false) => return Ok(()),
            Some(true) => return check(self),
            None if !has_null => {
                let state = self.checkpoint();
                self.append_with(state, Op::NullCheck(Reason::Unseen), Ty::Void, &[object]);
                self.assume(present);
                return check(self);
            }
            None => {}
        }
        self.checkpoint();
        let mut paths = vec![self.fork(present, 1.0 - NULL_SHARE)];
        if check(self).is_ok() {
            paths.push(self.take_path());
        }
        self.merge(paths, std::iter::empty());
        Ok(())
    }

    /// Tests the shapes that a site has seen before a slow general test. Calls `outcome` on each resulting path.
    fn test_seen_first(
        &mut self,
        object: Value,
        class: Meta<Class>,
        seen: &Seen,
        outcome: &mut impl FnMut(&mut Self, bool) -> Ended,
    ) -> Go {
        if Self::has_quick_test(class) || self.settles(object, class).is_some() {
            return Ok(());
        }
        let shape = self.shape_of(object);
        for (candidate, share) in self.likely_shapes(seen, 0.3)? {
            let (matches, holds) = (
                self.has_shape(shape, candidate),
                Known::exactly(candidate).class.is_some_and(|own| own.is_subtype_of(class)),
            );
            self.divert(matches, share.min(0.99), |this| outcome(this, holds))?;
        }
        if seen.is_complete { Err(self.deoptimize(Reason::Unseen)) } else { Ok(()) }
    }

    /// Deoptimises unless `object` is null or a `class`.
    pub fn cast(&mut self, object: Value, class: Meta<Class>, seen: &Seen) -> Go {
        if self.settles(object, class) == Some(true) {
            return Ok(());
        }
        self.unless_null(object, seen.has_null, |this| {
            this.checkpoint();
            let mut paths = Vec::new();
            let mut outcome = |this: &mut Self, holds: bool| {
                if holds {
                    paths.push(this.take_path());
                } else {
                    this.deoptimize(Reason::Expected);
                }
                Ended
            };
            if this.test_seen_first(object, class, seen, &mut outcome).is_ok() {
                let holds = this.is_instance(object, class);
                if this.guard(holds, Reason::Expected).is_ok() {
                    outcome(this, true);
                }
            }
            (!paths.is_empty()).then(|| this.merge(paths, std::iter::empty())).ok_or(Ended)
        })?;
        self.learn(object, Known::instance_of(class));
        Ok(())
    }

    /// A class stays unresolved while only null has come.
    fn expect_null(&mut self, object: Value) -> Go {
        let is_null = self.compare(Cc::Eq, object, 0);
        self.guard(is_null, Reason::Unseen)
    }

    pub fn check_cast(&mut self, object: Value, class: Option<Meta<Class>>) -> Go {
        match class {
            Some(class) => self.cast(object, class, &self.seen()),
            None => self.expect_null(object),
        }
    }

    pub fn instance_of(&mut self, dst: Register, object: Value, class: Option<Meta<Class>>) -> Go {
        self.test_instance(dst, object, class, &self.seen())
    }

    /// Each outcome goes on to the next instruction by itself.
    pub fn test_instance(
        &mut self,
        dst: Register,
        object: Value,
        class: Option<Meta<Class>>,
        seen: &Seen,
    ) -> Go {
        let next = self.scope.pc + 1;
        let mut outcome = |this: &mut Self, holds: bool| {
            let result = this.graph.int(holds.into());
            this.set(dst, result);
            if let Some(class) = class.filter(|_| holds) {
                this.learn(object, Known::instance_of(class));
            }
            this.goto(next)
        };
        let Some(class) = class else {
            return self.expect_null(object).and_then(|()| Err(outcome(self, false)));
        };
        if self.settles(object, class) == Some(false) {
            return Err(outcome(self, false));
        }
        let is_null = self.compare(Cc::Eq, object, 0);
        self.checkpoint();
        if seen.has_null || self.decide(is_null).is_some() {
            self.divert(is_null, NULL_SHARE, |this| outcome(this, false))?;
        } else {
            self.unless_null(object, false, |_| Ok(()))?;
        }
        self.test_seen_first(object, class, seen, &mut outcome)?;
        let holds = self.is_instance(object, class);
        self.divert(holds, 0.5, |this| outcome(this, true))?;
        Err(outcome(self, false))
    }

    /// Deoptimises unless `array`, which is not null, can hold `value`.
    pub fn check_store(&mut self, array: Value, value: Value) -> Go {
        if self.graph.constant_of(value).is_some() {
            return Ok(());
        }
        let seen = self.seen();
        if let (None, &[(only, _)], true) = (self.known(array).shape, &seen.shapes[..], seen.is_complete) {
            let (only, shape) = (self.seen_shape(only)?, self.shape_of(array));
            let matches = self.has_shape(shape, only);
            self.guard(matches, Reason::Unseen)?;
        }
        if let Some(component) = self.known(array).exact_class().and_then(|class| class.component) {
            return self.cast(value, component, &Seen::UNPROFILED);
        }
        let fits = self.leaf(leaves::can_store as _, Ty::Int, &[array, value]);
        let fits = self.compare(Cc::Ne, fits, 0);
        self.guard(fits, Reason::Expected)
    }
}
