//! What had been loaded, initialised and resolved when a piece of code was compiled.
//!
//! This only says when it is worth trying the code. The compiler checks for itself whether it fits.

use rustc_hash::FxHashMap;
use tenure_heap::raw::Domain;

use super::find_by_key;
use crate::class::{Class, ClassState, array_of};
use crate::metaspace::Meta;
use crate::{JResult, JavaThread, link};

/// Of one class.
#[derive(Clone, Copy)]
pub enum Need {
    State(ClassState),
    Constant(u16),
    /// The class of its arrays.
    Array,
}

#[derive(Default)]
struct Wanted {
    state: u8,
    array: bool,
    constants: Vec<u16>,
}

/// A class's key, its least state, whether it has an array class, and the little-endian indexes of constants.
type Row<'a> = ([u8; 8], u8, bool, &'a [u8]);

#[derive(Default)]
pub struct Needs(FxHashMap<u64, Wanted>);

impl Needs {
    pub fn add(&mut self, class: &Class, need: Need) {
        let wanted = self.0.entry(class.key).or_default();
        match need {
            Need::State(state) => wanted.state = wanted.state.max(state as u8),
            Need::Constant(index) => wanted.constants.push(index),
            Need::Array => wanted.array = true,
        }
    }

    pub(super) fn into_bytes(self) -> Vec<u8> {
        self.0.into_iter().fold(Vec::new(), |bytes, (key, Wanted { state, array, mut constants })| {
            constants.sort_unstable();
            constants.dedup();
            let constants: Vec<u8> = constants.into_iter().flat_map(u16::to_le_bytes).collect();
            let row: Row<'_> = (key.to_le_bytes(), state, array, &constants);
            postcard::to_extend(&row, bytes).expect("a vector has room")
        })
    }
}

fn rows(mut bytes: &[u8]) -> impl Iterator<Item = Row<'_>> {
    std::iter::from_fn(move || postcard::take_from_bytes(bytes).ok().map(|(row, rest)| (bytes = rest, row).1))
}

/// Whether the saved needs of code in `user` are met, once all that can be has been resolved early.
pub(super) fn meet(thread: &mut JavaThread, user: Meta<Class>, needs: &[u8]) -> JResult<bool> {
    let find = |&(key, state, ..): &Row<'_>| {
        find_by_key(u64::from_le_bytes(key), &user).filter(|class| class.state() as u8 >= state)
    };
    if !rows(needs).all(|row| find(&row).is_some()) {
        return Ok(false);
    }
    for row @ (_, _, array, constants) in rows(needs).filter(|row| row.2 || !row.3.is_empty()) {
        // Any other could be unloaded at a safepoint.
        let Some(class) = find(&row).filter(|class| [Domain::IMMORTAL, user.domain].contains(&class.domain))
        else {
            continue;
        };
        if array {
            array_of(thread, class)?;
        }
        for &index in constants.as_chunks().0 {
            if !link::resolve_early(thread, class, u16::from_le_bytes(index))? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
