//! Loading constraints (JVMS 5.3.4): loaders that share a signature must agree on its classes.

use std::sync::LazyLock;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use tenure_heap::raw::Domain;

use super::{Loader, LoaderId};
use crate::class::Class;
use crate::metaspace::{Meta, hash_name};

type Agreements = SmallVec<[Agreement; 1]>;

/// By class name. It also orders all additions to dictionaries. Never held across a safepoint.
static CONSTRAINTS: LazyLock<Mutex<FxHashMap<Box<[u8]>, Agreements>>> = LazyLock::new(Mutex::default);

/// Loaders that must all give the same class.
#[derive(Default)]
struct Agreement {
    loaders: FxHashSet<LoaderId>,
    class: Option<Meta<Class>>,
}

pub(super) enum Conflict {
    /// The loader already has this other class of the name.
    Duplicate(Meta<Class>),
    /// The loader is bound to give this other class.
    Constrained(Meta<Class>),
}

/// Binds two loaders to agree on `name`. Returns false if they already disagree.
pub(crate) fn constrain(name: &[u8], first: LoaderId, second: LoaderId) -> bool {
    // Only the JDK's own loaders can define these.
    if first == second || name.starts_with(b"java/") {
        return true;
    }
    let mut table = CONSTRAINTS.lock();
    let loaded = [first, second].map(|id| Loader::get(id).find(name));
    if let [Some(one), Some(other)] = loaded {
        return one == other;
    }
    let agreements = table.entry(name.into()).or_default();
    let concerns =
        |agreement: &Agreement| agreement.loaders.contains(&first) || agreement.loaders.contains(&second);
    let agreed = agreements.iter().filter(|agreement| concerns(agreement)).map(|agreement| agreement.class);
    let mut classes = agreed.chain(loaded).flatten();
    let class = classes.next();
    if classes.any(|other| Some(other) != class) {
        return false;
    }
    let mut loaders = FxHashSet::from_iter([first, second]);
    while let Some(index) = agreements.iter().position(concerns) {
        let mut merged = agreements.swap_remove(index).loaders;
        if merged.len() > loaders.len() {
            std::mem::swap(&mut merged, &mut loaders);
        }
        loaders.extend(merged);
    }
    agreements.push(Agreement { loaders, class });
    true
}

/// Enters `class` in the loader's dictionary, unless that breaks a constraint. Says whether it is new there.
pub(super) fn record(loader: &Loader, class: Meta<Class>) -> Result<bool, Conflict> {
    let mut table = CONSTRAINTS.lock();
    match loader.find(&class.name) {
        Some(known) if known == class => return Ok(false),
        Some(known) => return Err(Conflict::Duplicate(known)),
        None => {}
    }
    let mut agreements = table.get_mut(class.name.bytes()).into_iter().flatten();
    if let Some(agreement) = agreements.find(|agreement| agreement.loaders.contains(&loader.id)) {
        let agreed = *agreement.class.get_or_insert(class);
        if agreed != class {
            return Err(Conflict::Constrained(agreed));
        }
    }
    loader.classes.write().insert_unique(hash_name(&class.name), class, |class| hash_name(&class.name));
    Ok(true)
}

/// Runs while the dead classes can still be read.
pub(super) fn remove_dead(loaders: &FxHashSet<LoaderId>, domains: &FxHashSet<Domain>) {
    if loaders.is_empty() {
        return;
    }
    CONSTRAINTS.lock().retain(|_, agreements| {
        agreements.retain(|agreement| {
            agreement.class.take_if(|class| domains.contains(&class.domain));
            agreement.loaders.retain(|loader| !loaders.contains(loader));
            agreement.loaders.len() > 1
        });
        !agreements.is_empty()
    });
}
