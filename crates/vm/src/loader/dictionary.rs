//! Each loader's record of the classes that it has defined or been asked for.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};

use hashbrown::HashTable;
use parking_lot::RwLock;
use rustc_hash::{FxHashMap, FxHashSet};
use tenure_heap::raw::{Domain, Slot, SlotKind};

use super::Unit;
use crate::class::{Class, new_anchor};
use crate::metaspace::{Meta, hash_name};
use crate::object::{Handle, Obj};
use crate::{JResult, JavaThread, jdk};

static BOOT: LazyLock<Arc<Loader>> =
    LazyLock::new(|| Arc::new(Loader::new(LoaderId::BOOT, Unit::permanent(), None, true)));
/// Like every lock of this module, never held across a safepoint.
static OTHERS: LazyLock<RwLock<FxHashMap<LoaderId, Arc<Loader>>>> = LazyLock::new(RwLock::default);
static NEXT_ID: AtomicU32 = AtomicU32::new(1);

/// Never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LoaderId(pub(super) u32);

impl LoaderId {
    pub const BOOT: Self = Self(0);

    /// The id of a `ClassLoader`, or of the boot loader for null. `None` if the VM has not met it yet.
    pub fn of(object: Option<Obj<'_>>) -> Option<Self> {
        object.map_or(Some(Self::BOOT), |object| {
            Some(Self(jdk::LOADER_ID.get(object) as u32)).filter(|id| id.0 != 0)
        })
    }

    /// Like [`of`](Self::of), but makes the loader known.
    pub fn register(thread: &mut JavaThread, object: Option<Handle>) -> JResult<Self> {
        match (Self::of(thread.deref(object)), object) {
            (None, Some(object)) => Loader::register(thread, object),
            (known, _) => Ok(known.unwrap_or(Self::BOOT)),
        }
    }
}

pub struct Loader {
    pub id: LoaderId,
    pub unit: Arc<Unit>,
    /// The boot or the platform loader.
    pub is_privileged: bool,
    object: Option<Slot>,
    pub(super) classes: RwLock<HashTable<Meta<Class>>>,
}

impl Loader {
    fn new(id: LoaderId, unit: Arc<Unit>, object: Option<Slot>, is_privileged: bool) -> Self {
        Self { id, unit, is_privileged, object, classes: RwLock::default() }
    }

    pub fn boot() -> &'static Self {
        &BOOT
    }

    /// Panics if the loader has been unloaded.
    pub fn get(id: LoaderId) -> Arc<Self> {
        if id == LoaderId::BOOT { BOOT.clone() } else { OTHERS.read()[&id].clone() }
    }

    fn register(thread: &mut JavaThread, object: Handle) -> JResult<LoaderId> {
        let publish = |thread: &JavaThread, unit: Arc<Unit>, anchor: Option<Handle>| {
            let object = object.get(thread);
            let mut loaders = OTHERS.write();
            LoaderId::of(Some(object)).unwrap_or_else(|| {
                let id = LoaderId(NEXT_ID.fetch_add(1, Ordering::Relaxed));
                let slot = object.into_slot(SlotKind::Owned(unit.domain));
                loaders.insert(
                    id,
                    Arc::new(Self::new(id, unit, Some(slot), jdk::PLATFORM_LOADER.is(object.class()))),
                );
                jdk::LOADER_ANCHOR.set(object, thread.deref(anchor));
                jdk::LOADER_ID.set(object, id.0 as i32);
                id
            })
        };
        let class = object.class(thread);
        if jdk::APP_LOADER.is(class) || jdk::PLATFORM_LOADER.is(class) {
            return Ok(publish(thread, Unit::permanent(), None));
        }
        Unit::create(thread, |thread, unit| {
            let anchor = new_anchor(thread, unit.domain)?;
            Ok(publish(thread, unit, Some(anchor)))
        })
    }

    /// The `ClassLoader`; `None` for the boot loader.
    pub fn object<'t>(&self, thread: &'t JavaThread) -> Option<Obj<'t>> {
        Obj::in_slot(thread, self.object?)
    }

    /// The class that this loader has already given for `name`, which is not an array's.
    pub fn find(&self, name: &[u8]) -> Option<Meta<Class>> {
        self.classes.read().find(hash_name(name), |class| *class.name == *name).copied()
    }

    /// Every class that this loader has given, valid until the next safepoint.
    pub fn initiated(&self) -> Vec<Meta<Class>> {
        self.classes.read().iter().copied().collect()
    }

    /// The loader as messages name it.
    pub fn describe(&self, thread: &JavaThread) -> String {
        self.object(thread).map_or("'bootstrap'".into(), |object| {
            jdk::LOADER_NAME_AND_ID.get(object).map_or_else(|| object.class().to_string(), Obj::string_text)
        })
    }

    pub(super) fn remove_dead(domains: &FxHashSet<Domain>) -> FxHashSet<LoaderId> {
        OTHERS
            .write()
            .extract_if(|_, loader| domains.contains(&loader.unit.domain))
            .map(|(id, _)| id)
            .collect()
    }
}
