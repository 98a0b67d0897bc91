//! Finds loaded classes by their [`Class::key`], which is how one run names them to the next.
//!
//! Keys need not be unique, so what is found is only a guess.

use std::sync::LazyLock;

use parking_lot::RwLock;
use rustc_hash::{FxHashMap, FxHashSet};
use tenure_heap::raw::Domain;

use crate::class::Class;
use crate::loader::LoaderId;
use crate::metaspace::Meta;

/// The newest class with each key, under the boot loader's id, and each unloadable one under its own too.
type Table = FxHashMap<(u64, LoaderId), Meta<Class>>;

static CLASSES: LazyLock<RwLock<Table>> = LazyLock::new(RwLock::default);

pub(crate) fn add(class: Meta<Class>) {
    if super::APPLICATION.get().is_some() {
        let mut classes = CLASSES.write();
        classes.insert((class.key, LoaderId::BOOT), class);
        if class.domain != Domain::IMMORTAL {
            classes.insert((class.key, class.loader), class);
        }
    }
}

/// Call it while their metadata can still be read.
pub(crate) fn remove_dead(dead: &FxHashSet<Domain>) {
    CLASSES.write().retain(|_, class| !dead.contains(&class.domain));
}

/// The class that code in `user` is likeliest to mean. It stays loaded until the next safepoint.
pub fn find_by_key(key: u64, user: &Class) -> Option<Meta<Class>> {
    let classes = CLASSES.read();
    let own = || (user.domain != Domain::IMMORTAL).then(|| classes.get(&(key, user.loader)))?;
    own().or_else(|| classes.get(&(key, LoaderId::BOOT))).copied()
}
