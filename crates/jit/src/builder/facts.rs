//! What is known of values at the current point: comparisons that hold, types, and constant objects.

use tenure_classfile::BasicType;
use tenure_heap::raw::{Domain, Shape, Slot};
use tenure_vm::class::{Class, class_of_shape, primitive_array};
use tenure_vm::jdk;
use tenure_vm::loader::Loader;
use tenure_vm::metaspace::Meta;
use tenure_vm::object::Obj;

use super::emit::Condition;
use super::{Builder, Constant};
use crate::ir::{BlockId, Cc, Graph, Op, Ty, Value, fold};

/// Of a reference. The type says nothing about null.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Known {
    pub non_null: bool,
    /// The class itself or a subtype; with `shape`, exactly this class.
    pub class: Option<Meta<Class>>,
    pub shape: Option<Shape>,
}

impl Known {
    pub const NON_NULL: Self = Self { non_null: true, class: None, shape: None };

    /// `shape` must belong to a loaded class.
    pub fn exactly(shape: Shape) -> Self {
        // SAFETY: shapes come from loaded classes, live objects and profiles, and no unloading intervenes.
        Self { non_null: true, class: Some(unsafe { class_of_shape(shape) }), shape: Some(shape) }
    }

    pub fn instance_of(class: Meta<Class>) -> Self {
        Self { non_null: false, class: Some(class), shape: super::types::only_shape(class) }
    }

    pub fn exact_class(self) -> Option<Meta<Class>> {
        self.shape.and(self.class)
    }

    fn and(self, more: Self) -> Self {
        let narrower = match (self.class, more.class) {
            _ if self.shape.is_some() => self,
            (Some(old), Some(new)) if more.shape.is_none() && old.is_subtype_of(new) => self,
            (_, None) => self,
            _ => more,
        };
        Self { non_null: self.non_null || more.non_null, ..narrower }
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            non_null: self.non_null && other.non_null,
            class: self.class.filter(|_| self.class == other.class),
            shape: self.shape.filter(|_| self.shape == other.shape),
        }
    }
}

/// The class for a reference's descriptor, if it says anything and `holder`'s loader has already given it.
fn declared_class(descriptor: &[u8], holder: Meta<Class>) -> Option<Meta<Class>> {
    match descriptor {
        b"Ljava/lang/Object;" => None,
        b"Ljava/lang/String;" => jdk::STRING.if_loaded(),
        [b'L', name @ .., b';'] => Loader::get(holder.loader).find(name),
        [b'[', element] => Some(primitive_array(BasicType::of(&[*element]))),
        [b'[', element @ ..] => declared_class(element, holder)?.array_if_created(),
        _ => None,
    }
}

impl<'t> Builder<'_, 't> {
    /// The code is thrown away when `class` is unloaded.
    pub fn depend_on(&mut self, class: Meta<Class>) {
        self.depend_on_domain(class.domain);
    }

    pub fn depend_on_domain(&mut self, domain: Domain) {
        if domain != Domain::IMMORTAL && !self.assumptions.domains.contains(&domain) {
            self.assumptions.domains.push(domain);
        }
    }

    /// A class as an operand.
    pub fn class_constant(&mut self, class: Meta<Class>) -> Value {
        self.depend_on(class);
        self.number(class.bits())
    }

    /// `root`, if given, must hold the object for as long as the current method is loaded.
    pub fn object_constant(&mut self, object: Option<Obj<'t>>, root: Option<Slot>, owner: Domain) -> Value {
        let Some(object) = object else { return self.null() };
        if let Some(&value) = self.object_values.get(&object.bits()) {
            return value;
        }
        self.depend_on(object.as_class().unwrap_or(object.class()));
        let owner = object.as_class().map_or(owner, |class| class.domain);
        let value = self.graph.create(Graph::ENTRY, Op::Object(self.objects.len() as u32), Ty::Ref, &[]);
        self.objects.push(Constant { object, root, owner, stable_depth: 0 });
        self.object_values.insert(object.bits(), value);
        value
    }

    pub fn root_constant(&mut self, root: Slot) -> Value {
        self.object_constant(Obj::in_slot(self.thread, root), Some(root), self.scope.method.class.domain)
    }

    pub fn constant(&mut self, value: Value) -> Option<&mut Constant<'t>> {
        if let Op::Object(index) = self.graph[value].op {
            Some(&mut self.objects[index as usize])
        } else {
            None
        }
    }

    pub fn object_of(&mut self, value: Value) -> Option<Obj<'t>> {
        self.constant(value).map(|constant| constant.object)
    }

    pub fn known_in(&self, block: BlockId, value: Value) -> Known {
        if let Op::Object(index) = self.graph[value].op {
            return Known::exactly(self.objects[index as usize].object.shape());
        }
        let mut newest_first = self.facts.get(&value).into_iter().flatten().rev();
        newest_first
            .find(|(from, _)| self.graph.dominates(*from, block))
            .map_or(Known::default(), |&(_, known)| known)
    }

    pub fn known(&self, value: Value) -> Known {
        self.known_in(self.path.block, value)
    }

    pub fn learn(&mut self, value: Value, fact: Known) {
        let before = self.known(value);
        let after = before.and(fact);
        if after != before && !self.graph[value].op.is_floating() {
            self.facts.entry(value).or_default().push((self.path.block, after));
        }
    }

    /// Notes the type that a member of `holder` declares. The verifier proves all but interfaces.
    pub fn learn_declared(&mut self, value: Value, descriptor: &[u8], holder: Meta<Class>) {
        if BasicType::of(descriptor) == BasicType::Reference
            && let Some(class) = self.knowledge(
                declared_class(descriptor, holder).filter(|class| !class.innermost().is_interface()),
            )
        {
            self.learn(value, Known::instance_of(class));
        }
    }

    pub fn learn_parameters(&mut self) {
        let method = self.scope.method;
        if !method.is_static() {
            let class =
                if method.class.is_interface() { Known::default() } else { Known::instance_of(method.class) };
            self.learn(self.path.registers[0], Known { non_null: true, ..class });
        }
        for (index, descriptor) in (usize::from(!method.is_static())..).zip(method.signature().parameters()) {
            self.learn_declared(self.path.registers[index], descriptor, method.class);
        }
    }

    /// Puts a constant on the right, and looks through a comparison's result to the comparison.
    pub fn simplify(&mut self, condition: Condition) -> Condition {
        let Condition(cc, a, b) = condition;
        let Some(constant) = self.graph.constant_of(b) else {
            return if self.graph.constant_of(a).is_some() {
                self.simplify(Condition(cc.swapped(), b, a))
            } else {
                condition
            };
        };
        let args = self.graph[a].args.clone();
        match (self.graph[a].op, cc, constant) {
            (Op::Test(inner), Cc::Ne, 0) | (Op::Test(inner), Cc::Eq, 1) => Condition(inner, args[0], args[1]),
            (Op::Test(inner), Cc::Eq, 0) | (Op::Test(inner), Cc::Ne, 1) => {
                Condition(inner.negated(), args[0], args[1])
            }
            (Op::Compare { .. }, _, 0) if !self.graph[args[0]].ty.is_float() => {
                Condition(cc, args[0], args[1])
            }
            (Op::Compare { unordered }, Cc::Lt | Cc::Le | Cc::Gt | Cc::Ge, 0) => {
                let holds_for_nan = cc.holds(unordered.into(), 0);
                let ordered = if holds_for_nan { cc.negated() } else { cc };
                let operands =
                    if matches!(ordered, Cc::Lt | Cc::Le) { [args[0], args[1]] } else { [args[1], args[0]] };
                let less =
                    self.pure(Op::Less { or_equal: matches!(ordered, Cc::Le | Cc::Ge) }, Ty::Int, &operands);
                self.compare(if holds_for_nan { Cc::Eq } else { Cc::Ne }, less, 0)
            }
            _ => condition,
        }
    }

    fn is_assumed(&self, cc: Cc, a: Value, b: Value) -> bool {
        self.conditions.get(&(cc, a, b)).is_some_and(|&from| self.graph.dominates(from, self.path.block))
    }

    pub fn decide(&mut self, Condition(cc, a, b): Condition) -> Option<bool> {
        if let Some(holds) = fold::decide(&self.graph, cc, a, b) {
            return Some(holds);
        }
        if self.graph[a].ty == Ty::Ref {
            let (left, right) = (self.graph[a].op, self.graph[b].op);
            let differ = match (left, right) {
                (_, Op::Const(_)) => self.known(a).non_null,
                (Op::Object(_) | Op::Allocate { .. }, Op::Object(_) | Op::Allocate { .. }) => true,
                _ => false,
            };
            if differ {
                return Some(cc == Cc::Ne);
            }
        }
        if self.is_assumed(cc, a, b) {
            return Some(true);
        } else if self.is_assumed(cc.negated(), a, b) {
            return Some(false);
        }
        let zero = self.graph.int(0);
        let in_range = cc == Cc::Below
            && self.is_assumed(Cc::Lt, a, b)
            && (self.is_assumed(Cc::Ge, a, zero) || fold::decide(&self.graph, Cc::Ge, a, zero) == Some(true));
        in_range.then_some(true)
    }

    pub fn assume(&mut self, Condition(cc, a, b): Condition) {
        match (self.graph[a].op, cc, self.graph[b].op) {
            (_, Cc::Ne, Op::Const(_)) if self.graph[a].ty == Ty::Ref => {
                return self.learn(a, Known::NON_NULL);
            }
            (Op::ShapeOf, Cc::Eq, Op::Symbol(shape)) => self
                .learn(self.graph[a].args[0], Known::exactly(Shape(self.symbols[shape.0 as usize] as u32))),
            _ => {}
        }
        self.conditions.insert((cc, a, b), self.path.block);
    }
}
