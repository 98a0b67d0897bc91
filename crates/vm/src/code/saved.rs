//! Decoded code in the start-up image, which a first call copies in place of decoding.

use super::cell::Cell;
use super::{Handler, MethodCode, Position, SwitchArm, lower, register_code};
use crate::class::Method;
use crate::metaspace::{Arena, Meta, MetaSlice};

/// Unlinked, and with an empty profile.
pub(super) struct SavedCode {
    cells: MetaSlice<Cell>,
    positions: MetaSlice<Position>,
    handlers: MetaSlice<Handler>,
    register_lists: MetaSlice<u16>,
    switch_arms: MetaSlice<SwitchArm>,
    exception_register: u16,
}

/// Saves the code of each pair's second method, which is the first's copy in the image, while `arena` has
/// `spare` bytes left. Only methods that the boot has run: the others would be resident, and mostly unused.
pub(crate) fn save(arena: &Arena, spare: usize, methods: Vec<(Meta<Method>, Meta<Method>)>) {
    fn copy<T: Clone>(arena: &Arena, values: &[T]) -> MetaSlice<T> {
        arena.alloc_with(values.len(), |index| values[index].clone())
    }
    for (_, method) in methods.into_iter().filter(|(original, _)| original.state.code().is_some()) {
        let Ok(code) = register_code(&method).map(|code| lower::lower(method, code)) else { continue };
        if arena.room() < spare + code.size_in_bytes() {
            return;
        }
        method.state.saved.set(arena.alloc(SavedCode {
            cells: copy(arena, &code.cells),
            positions: copy(arena, &code.positions),
            handlers: copy(arena, &code.handlers),
            register_lists: copy(arena, &code.register_lists),
            switch_arms: copy(arena, &code.switch_arms),
            exception_register: code.exception_register,
        }));
    }
}

impl SavedCode {
    pub fn restore(&self, method: Meta<Method>) -> MethodCode {
        MethodCode {
            method,
            cells: self.cells.get().into(),
            positions: self.positions.get().into(),
            handlers: self.handlers.get().into(),
            register_lists: self.register_lists.get().into(),
            switch_arms: self.switch_arms.get().into(),
            exception_register: self.exception_register,
            references: Default::default(),
            loop_rounds: Default::default(),
            expected_links: Default::default(),
            key: 0,
            has_saved_code: false,
            has_more_to_recall: Default::default(),
        }
    }
}
