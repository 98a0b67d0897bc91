//! Threshold and collection notifications. Listeners are Java code, so they run on a thread of their own,
//! which starts when the program first asks for any.

use std::collections::VecDeque;
use std::sync::Once;
use std::time::{Duration, UNIX_EPOCH};

use parking_lot::{Condvar, Mutex};
use tenure_heap::SpaceUsage;

use super::history::Collection;
use super::memory::{self, COLLECTOR};
use super::pools::{Manager, PerPool, Pool};
use crate::jdk::{self, KnownMethod};
use crate::object::{Global, Handle, box_value, new_object_array, new_string};
use crate::{JResult, JavaThread, args, known, logging, thread, vm};

/// Pools also grow between collections.
const USAGE_CHECK_INTERVAL: Duration = Duration::from_millis(100);
/// A listener that cannot keep up loses the oldest collections.
const BACKLOG: usize = 1024;

known! {
    SENSOR = "sun/management/Sensor" {
        methods { TRIGGER = "trigger" "(ILjava/lang/management/MemoryUsage;)V", CLEAR = "clear" "()V" }
    }
    GC_INFO = "com/sun/management/GcInfo" {
        methods {
            GC_INFO_NEW = "<init>" "(Lcom/sun/management/internal/GcInfoBuilder;JJJ\
                [Ljava/lang/management/MemoryUsage;[Ljava/lang/management/MemoryUsage;[Ljava/lang/Object;)V"
        }
    }
}
static INFO_BUILDER: KnownMethod =
    KnownMethod::new(&COLLECTOR, "getGcInfoBuilder", "()Lcom/sun/management/internal/GcInfoBuilder;");
static NOTIFY: KnownMethod = KnownMethod::new(
    &COLLECTOR,
    "createGCNotification",
    "(JLjava/lang/String;Ljava/lang/String;Ljava/lang/String;Lcom/sun/management/GcInfo;)V",
);

static STATE: Mutex<State> = Mutex::new(State {
    sensors: [const { [const { Sensor { object: None, threshold: 0, is_on: false } }; _] }; _],
    has_listeners: [false; _],
    collections: VecDeque::new(),
});
static CHANGED: Condvar = Condvar::new();
static STARTED: Once = Once::new();

/// Which usage of a pool a threshold is compared with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Measure {
    /// Crossing the threshold notifies once.
    Present,
    /// Every collection that leaves the pool above the threshold notifies.
    AfterCollection,
}

struct Sensor {
    object: Option<Global>,
    /// Zero is off.
    threshold: usize,
    is_on: bool,
}

struct State {
    /// By [`Measure`].
    sensors: [PerPool<Sensor>; 2],
    has_listeners: [bool; Manager::ALL.len()],
    collections: VecDeque<Collection>,
}

pub(super) fn set_sensor(thread: &JavaThread, pool: Pool, measure: Measure, sensor: Option<Handle>) {
    STATE.lock().sensors[measure as usize][pool as usize].object = thread.deref(sensor).map(Global::new);
}

/// Returns the threshold that it replaces.
pub(super) fn set_threshold(pool: Pool, measure: Measure, bytes: usize) -> usize {
    let previous =
        std::mem::replace(&mut STATE.lock().sensors[measure as usize][pool as usize].threshold, bytes);
    wake();
    previous
}

pub(super) fn set_listening(manager: Manager, is_listening: bool) {
    STATE.lock().has_listeners[manager as usize] = is_listening;
    wake();
}

fn wake() {
    STARTED.call_once(|| {
        if let Err(error) = thread::spawn_daemon("Notification Thread", serve) {
            logging::warn(format_args!("no memory notifications can be sent: {error}"));
        }
    });
    CHANGED.notify_one();
}

/// Called in the pause.
pub(super) fn collected(collection: Collection) {
    if STARTED.is_completed() {
        let collections = &mut STATE.lock().collections;
        collections.drain(..usize::from(collections.len() == BACKLOG));
        collections.push_back(collection);
        CHANGED.notify_one();
    }
}

fn serve(thread: &mut JavaThread) {
    loop {
        let collection = thread.blocking(next_collection);
        // A listener's failure, or a full heap, costs one notification.
        if thread.scope(|thread| deliver(thread, collection)).is_err() {
            thread.exception.set(0);
        }
    }
}

/// `None` if it is only time to look at the pools.
fn next_collection() -> Option<Collection> {
    let mut state = STATE.lock();
    if state.collections.is_empty() {
        match state.sensors[Measure::Present as usize]
            .iter()
            .any(|sensor| sensor.threshold > 0 || sensor.is_on)
        {
            true => drop(CHANGED.wait_for(&mut state, USAGE_CHECK_INTERVAL)),
            false => CHANGED.wait(&mut state),
        }
    }
    state.collections.pop_front()
}

fn deliver(thread: &mut JavaThread, collection: Option<Collection>) -> JResult<()> {
    for pool in Pool::ALL {
        let usage = collection.map_or_else(|| pool.usage(), |collection| collection.after[pool as usize]);
        check(thread, pool, Measure::Present, usage)?;
        if collection.is_some_and(|collection| collection.manager.pools().contains(&pool)) {
            check(thread, pool, Measure::AfterCollection, usage)?;
        }
    }
    match collection.filter(|collection| STATE.lock().has_listeners[collection.manager as usize]) {
        Some(collection) => announce(thread, &collection),
        None => Ok(()),
    }
}

fn check(thread: &mut JavaThread, pool: Pool, measure: Measure, usage: SpaceUsage) -> JResult<()> {
    let (object, was_on, is_on) = {
        let sensor = &mut STATE.lock().sensors[measure as usize][pool as usize];
        let Some(object) = sensor.object.as_ref().map(|object| object.local(thread)) else { return Ok(()) };
        let is_on = sensor.threshold > 0 && usage.used >= sensor.threshold;
        (object, std::mem::replace(&mut sensor.is_on, is_on), is_on)
    };
    if is_on && (!was_on || measure == Measure::AfterCollection) {
        let usage = pool.usage_object(thread, usage)?;
        TRIGGER.call(thread, args![object, 1, usage])?;
    } else if was_on && !is_on {
        CLEAR.call(thread, args![object])?;
    }
    Ok(())
}

fn announce(thread: &mut JavaThread, collection: &Collection) -> JResult<()> {
    let bean = collection.manager.bean(thread)?;
    let builder = INFO_BUILDER.call(thread, args![bean])?.handle();
    let before = memory::usage_array(thread, &collection.before)?;
    let after = memory::usage_array(thread, &collection.after)?;
    let object = jdk::OBJECT.load(thread)?;
    let extras = new_object_array(thread, object, collection.extras(), |thread, (kind, value)| {
        box_value(thread, kind, value)
    })?;
    let [start, end] = [collection.start, collection.end].map(|time| time.as_millis() as i64);
    let info = GC_INFO_NEW
        .construct(thread, args![builder, collection.number as i64, start, end, before, after, extras])?;

    let name = new_string(thread, collection.manager.name())?;
    let action = new_string(
        thread,
        if collection.manager == Manager::Young { "end of minor GC" } else { "end of major GC" },
    )?;
    let cause = new_string(thread, collection.cause.name())?;
    let time =
        (vm().started_at + collection.end).duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64;
    NOTIFY.call(thread, args![bean, time, name, action, cause, info]).map(drop)
}
