//! The builder's questions whose answers change as a program runs.
//!
//! With one run's answers, the next builds the same graph again, long before it has a profile of its own. Any tape
//! gives a sound graph: a *hint* is something that code never relies on, and a *fact* is only ever played back if it
//! holds now, or as its own absence.

use std::cell::{Cell, RefCell};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tenure_classfile::register_code::Pc;
use tenure_heap::raw::Shape;
use tenure_vm::class::{Class, ClassState};
use tenure_vm::code::Profile;
use tenure_vm::compiler::{Need, Needs, find_by_key};
use tenure_vm::link;
use tenure_vm::metaspace::Meta;

use super::facts::Known;
use super::{Builder, Ended, Go};

/// Why a tape could not be followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Miss {
    /// A fact does not hold, though it may later.
    Early,
    /// The builder asked other questions, so the program has changed.
    Astray,
}

#[derive(Default)]
pub struct Recording {
    pub answers: Vec<u8>,
    pub needs: Needs,
    /// Whether it names something that another run could not find.
    is_spoilt: bool,
}

pub enum Tape<'a> {
    Off,
    Recording(RefCell<Recording>),
    Playing(Playback<'a>),
}

pub struct Playback<'a> {
    answers: &'a [u8],
    played: Cell<usize>,
    miss: Cell<Option<Miss>>,
    /// Whether the builder went on without something that was known last time.
    lacked_knowledge: Cell<bool>,
}

impl Playback<'_> {
    fn fail(&self, miss: Miss) {
        self.miss.set(self.miss.get().or(Some(miss)));
    }

    fn next<T: DeserializeOwned>(&self) -> Option<T> {
        let next = postcard::take_from_bytes(&self.answers[self.played.get()..])
            .inspect_err(|_| self.fail(Miss::Astray));
        next.ok().map(|(answer, rest)| (self.played.set(self.answers.len() - rest.len()), answer).1)
    }
}

impl<'a> Tape<'a> {
    pub fn playing(answers: &'a [u8]) -> Self {
        Self::Playing(Playback {
            answers,
            played: 0.into(),
            miss: None.into(),
            lacked_knowledge: false.into(),
        })
    }

    pub fn is_playing(&self) -> bool {
        matches!(self, Self::Playing(_))
    }

    pub fn has_failed(&self) -> bool {
        matches!(self, Self::Playing(playback) if playback.miss.get().is_some())
    }

    /// Once a graph is built, which may or may not be the one that was recorded.
    pub fn miss(&self, is_same_graph: bool) -> Option<Miss> {
        let Self::Playing(playback) = self else { return None };
        let miss =
            playback.miss.get().or((playback.played.get() < playback.answers.len()).then_some(Miss::Astray));
        if playback.lacked_knowledge.get() && (miss.is_some() || !is_same_graph) {
            Some(Miss::Early)
        } else {
            miss
        }
    }

    pub fn into_recording(self) -> Option<Recording> {
        let Self::Recording(recording) = self else { return None };
        Some(recording.into_inner()).filter(|recording| !recording.is_spoilt)
    }

    fn record(&self, write: impl FnOnce(&mut Recording)) {
        if let Self::Recording(recording) = self {
            write(&mut recording.borrow_mut());
        }
    }

    fn value<T: Serialize + DeserializeOwned + Default>(&self, live: impl FnOnce() -> T) -> T {
        if let Self::Playing(playback) = self {
            return playback.next().unwrap_or_default();
        }
        let answer = live();
        self.record(|Recording { answers, .. }| {
            *answers = postcard::to_extend(&answer, std::mem::take(answers)).expect("a vector has room");
        });
        answer
    }

    /// The position goes with it, which shows when the builder has gone another way.
    fn bit(&self, pc: Pc, live: bool) -> bool {
        let written = (pc as u8) << 1 | u8::from(live);
        let read = self.value(|| written);
        if let Self::Playing(playback) = self
            && read >> 1 != written >> 1
        {
            playback.fail(Miss::Astray);
        }
        read & 1 != 0
    }
}

impl Builder<'_, '_> {
    /// Asks the current method's profile.
    pub fn hint<T: Serialize + DeserializeOwned + Default>(&self, ask: impl FnOnce(Profile, Pc) -> T) -> T {
        self.tape.value(|| self.scope.profile.map(|profile| ask(profile, self.scope.pc)).unwrap_or_default())
    }

    pub fn hint_bit(&self, live: bool) -> bool {
        self.tape.bit(self.scope.pc, live)
    }

    /// Gives `live` unless the tape has it as absent. `if_lacking` is for when only the tape has it.
    fn if_recorded<T>(&self, live: Option<T>, if_lacking: impl FnOnce(&Playback<'_>)) -> Option<T> {
        let held = self.hint_bit(live.is_some());
        if let Tape::Playing(playback) = self.tape
            && held
            && live.is_none()
        {
            if_lacking(playback);
        }
        live.filter(|_| held)
    }

    /// Something without which the code would be another.
    pub fn fact<T>(&self, live: Option<T>) -> Option<T> {
        self.if_recorded(live, |playback| playback.fail(Miss::Early))
    }

    /// A fact that may well make no difference.
    pub fn knowledge<T>(&self, live: Option<T>) -> Option<T> {
        self.if_recorded(live, |playback| playback.lacked_knowledge.set(true))
    }

    /// A fact that comes true with `need`.
    pub fn fact_of<T>(&self, class: &Class, need: Need, live: Option<T>) -> Option<T> {
        self.fact(live).inspect(|_| self.tape.record(|recording| recording.needs.add(class, need)))
    }

    pub fn has_reached(&self, class: &Class, state: ClassState) -> bool {
        self.fact_of(class, Need::State(state), (class.state() >= state).then_some(())).is_some()
    }

    /// What a constant of the current method has resolved to.
    pub fn linked<T>(&self, index: u16, live: Option<T>) -> Option<T> {
        self.fact_of(&self.scope.method.class, Need::Constant(index), live)
    }

    pub fn linked_class(&self, index: u16) -> Option<Meta<Class>> {
        self.linked(index, link::peek_class(self.scope.method.class, index))
    }

    pub fn array_class(&self, component: Meta<Class>) -> Option<Meta<Class>> {
        self.fact_of(&component, Need::Array, component.array_if_created())
    }

    /// A shape that a profile has seen. While a tape plays, there is none to give, and the tape names its class.
    pub fn seen_shape(&self, live: Option<Shape>) -> Go<Shape> {
        let class = live.and_then(|shape| Known::exactly(shape).class);
        let key = self.tape.value(|| class.map_or(0, |class| class.key).to_le_bytes());
        let found =
            find_by_key(u64::from_le_bytes(key), &self.scope.method.class).and_then(|class| class.shape());
        self.tape.record(|recording| {
            recording.is_spoilt |= found != live;
            class.inspect(|class| recording.needs.add(class, Need::State(ClassState::Loaded)));
        });
        self.fact(live.or(found)).ok_or(Ended)
    }
}
