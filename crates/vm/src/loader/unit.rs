//! What is unloaded together: a loader's classes, or one hidden class.
//!
//! A unit is an arena and a heap domain. The JDK's own loaders share one that is never unloaded.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxHashMap, FxHashSet};
use tenure_heap::raw::{Domain, SlotKind};

use super::Loader;
use crate::class::{Class, Method};
use crate::image::application::class_keys;
use crate::metaspace::{Arena, Meta};
use crate::object::{Handle, Obj};
use crate::{JResult, JavaThread, Thrown, heap, jdk};

static PERMANENT: LazyLock<Arc<Unit>> = LazyLock::new(|| Arc::new(Unit::new(Domain::IMMORTAL)));
/// Like every lock of this module, never held across a safepoint.
static UNLOADABLE: LazyLock<RwLock<FxHashMap<Domain, Arc<Unit>>>> = LazyLock::new(RwLock::default);
static LOADED: AtomicU64 = AtomicU64::new(0);
static UNLOADED: AtomicU64 = AtomicU64::new(0);
static UNLOADED_BYTES: AtomicU64 = AtomicU64::new(0);

pub struct Unit {
    pub arena: Arena,
    pub domain: Domain,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    classes: Vec<Meta<Class>>,
    /// The other units that this one keeps loaded.
    kept: FxHashSet<Domain>,
    failures: FxHashMap<FailureSite, Failure>,
}

/// Something that, having failed once, must fail again in the same way.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum FailureSite {
    Initializer(Meta<Class>),
    Constant(Meta<Class>, u16),
    CallSite(Meta<Method>, u16),
}

/// An error as the names of boot classes and messages, so that it pins nothing.
#[derive(Clone)]
pub struct Failure {
    pub class: String,
    pub message: Option<String>,
    pub cause: Option<(String, Option<String>)>,
}

impl Failure {
    pub fn of(error: Obj<'_>) -> Self {
        let parts = |error: Obj<'_>| {
            let class = error.class().ancestry().find(|class| class.loader == super::LoaderId::BOOT);
            (
                class.expect("Throwable is one").name.to_string(),
                jdk::THROWABLE_MESSAGE.get(error).map(Obj::string_text),
            )
        };
        let (class, message) = parts(error);
        Self {
            class,
            message,
            cause: jdk::THROWABLE_CAUSE.get(error).filter(|&cause| cause != error).map(parts),
        }
    }

    pub fn throw(&self, thread: &mut JavaThread) -> Thrown {
        // Not every class of cause can be made from a message.
        let cause: Option<Handle> = self.cause.as_ref().and_then(|(class, message)| {
            thread.new_throwable(class, message.as_deref()).map_err(|thrown| thread.catch(thrown)).ok()
        });
        thread.throw_caused(&self.class, self.message.as_deref(), cause)
    }
}

impl Unit {
    fn new(domain: Domain) -> Self {
        Self { arena: Arena::default(), domain, state: Mutex::default() }
    }

    pub fn permanent() -> Arc<Self> {
        PERMANENT.clone()
    }

    pub fn of(class: &Class) -> Arc<Self> {
        if class.domain == Domain::IMMORTAL {
            Self::permanent()
        } else {
            UNLOADABLE.read()[&class.domain].clone()
        }
    }

    /// Makes a unit that stays loaded while `fill` runs, and then for as long as an object of its domain lives.
    pub(super) fn create<R>(
        thread: &mut JavaThread,
        fill: impl FnOnce(&mut JavaThread, Arc<Self>) -> JResult<R>,
    ) -> JResult<R> {
        let domain = heap().new_domain().map_err(|error| thread.throw_allocation_failure(error))?;
        let unit = Arc::new(Self::new(domain));
        UNLOADABLE.write().insert(domain, unit.clone());
        let result = fill(thread, unit);
        heap().release_domain(domain);
        result
    }

    pub(crate) fn add(&self, class: Meta<Class>) {
        self.state.lock().classes.push(class);
        class_keys::add(class);
        LOADED.fetch_add(class.is_instance_class().into(), Relaxed);
    }

    /// Keeps `class` loaded for as long as this unit is.
    pub fn keep(&self, thread: &JavaThread, class: &Class) {
        if class.domain != Domain::IMMORTAL
            && class.domain != self.domain
            && self.state.lock().kept.insert(class.domain)
        {
            class.mirror(thread).into_slot(SlotKind::Owned(self.domain));
        }
    }

    pub fn failure(&self, site: FailureSite) -> Option<Failure> {
        self.state.lock().failures.get(&site).cloned()
    }

    /// Runs `publish` unless the site has failed. Of threads that resolve one site, the first to finish decides.
    pub fn succeed(&self, site: FailureSite, publish: impl FnOnce()) -> Result<(), Failure> {
        let state = self.state.lock();
        if let Some(failure) = state.failures.get(&site) {
            return Err(failure.clone());
        }
        publish();
        Ok(())
    }

    /// Remembers a failure, and returns true, unless the site has been resolved meanwhile.
    pub fn fail(&self, site: FailureSite, failure: Failure, is_resolved: impl FnOnce() -> bool) -> bool {
        let mut state = self.state.lock();
        let stands = !is_resolved();
        if stands {
            state.failures.entry(site).or_insert(failure);
        }
        stands
    }
}

/// Visits every loaded class, arrays and primitives too. `visit` must not load classes.
pub fn for_each_class(mut visit: impl FnMut(Meta<Class>)) {
    for unit in std::iter::once(&*PERMANENT).chain(UNLOADABLE.read().values()) {
        unit.state.lock().classes.iter().copied().for_each(&mut visit);
    }
}

/// Valid until the next safepoint.
pub fn all_classes() -> Vec<Meta<Class>> {
    let mut classes = Vec::new();
    for_each_class(|class| classes.push(class));
    classes
}

/// Classes and interfaces since the VM started.
#[derive(Clone, Copy, Debug)]
pub struct ClassCounts {
    pub loaded: u64,
    pub unloaded: u64,
    /// The metadata of the unloaded ones.
    pub unloaded_bytes: usize,
}

pub fn class_counts() -> ClassCounts {
    ClassCounts {
        loaded: LOADED.load(Relaxed),
        unloaded: UNLOADED.load(Relaxed),
        unloaded_bytes: UNLOADED_BYTES.load(Relaxed) as usize,
    }
}

/// Frees everything of the units whose domains died.
///
/// # Safety
/// The world is stopped, and a collection has just found these domains dead.
pub(crate) unsafe fn unload(domains: &[Domain]) {
    let dead: FxHashSet<Domain> = domains.iter().copied().collect();
    let loaders = Loader::remove_dead(&dead);
    super::constraints::remove_dead(&loaders, &dead);
    class_keys::remove_dead(&dead);
    super::modules().write().remove_dead(&loaders);
    let mut units = UNLOADABLE.write();
    for unit in domains.iter().filter_map(|domain| units.remove(domain)) {
        let classes = std::mem::take(&mut unit.state.lock().classes);
        UNLOADED_BYTES.fetch_add(unit.arena.used() as u64, Relaxed);
        UNLOADED.fetch_add(classes.iter().filter(|class| class.is_instance_class()).count() as u64, Relaxed);
        for class in classes.iter().filter(|class| class.is_instance_class()) {
            crate::logging::info(&["class", "unload"], format_args!("unloading class {class}"));
        }
        // SAFETY: no object, frame or handle names these classes, and the tables have just forgotten them.
        unsafe { unit.arena.release() };
    }
}
