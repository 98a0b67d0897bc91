//! The beans of the pools and managers, and the objects that describe their usage.

use std::sync::{LazyLock, OnceLock};

use tenure_heap::SpaceUsage;

use super::history::HISTORY;
use super::pools::{Manager, PerPool, Pool};
use crate::object::{Global, Handle, new_object_array, new_string};
use crate::{JResult, JavaThread, args, heap, known, throw};

known! {
    POOL_BEAN = "java/lang/management/MemoryPoolMXBean" {}
    MANAGER_BEAN = "java/lang/management/MemoryManagerMXBean" {}
    USAGE = "java/lang/management/MemoryUsage" { methods { USAGE_NEW = "<init>" "(JJJJ)V" } }
    FACTORY = "sun/management/ManagementFactoryHelper" {
        methods {
            CREATE_POOL = "createMemoryPool" "(Ljava/lang/String;ZJJ)Ljava/lang/management/MemoryPoolMXBean;",
            CREATE_MANAGER = "createMemoryManager" "(Ljava/lang/String;)Ljava/lang/management/MemoryManagerMXBean;",
            CREATE_PLAIN_COLLECTOR = "createGarbageCollector"
                "(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/management/GarbageCollectorMXBean;",
        }
    }
    pub(super) COLLECTOR = "com/sun/management/internal/GarbageCollectorExtImpl" {
        methods {
            CREATE_COLLECTOR = "createGarbageCollector"
                "(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/management/GarbageCollectorMXBean;",
        }
    }
}

static POOL_BEANS: PerPool<OnceLock<Global>> = [const { OnceLock::new() }; _];
static MANAGER_BEANS: [OnceLock<Global>; Manager::ALL.len()] = [const { OnceLock::new() }; _];

/// Of threads that race to make a bean, all get the first one.
fn bean(
    thread: &mut JavaThread,
    cell: &OnceLock<Global>,
    make: impl FnOnce(&mut JavaThread) -> JResult<Option<Handle>>,
) -> JResult<Handle> {
    if let Some(bean) = cell.get() {
        return Ok(bean.local(thread));
    }
    let made = make(thread)?.expect("the factories never give null");
    Ok(cell.get_or_init(|| Global::new(made.get(thread))).local(thread))
}

fn index_of(thread: &mut JavaThread, beans: &[OnceLock<Global>], bean: Option<Handle>) -> JResult<usize> {
    let is_it = |known: &OnceLock<Global>| {
        known.get().is_some_and(|known| Some(known.get(thread)) == thread.deref(bean))
    };
    let Some(index) = beans.iter().position(is_it) else {
        throw!(thread, IllegalArgumentException, "not one of this VM's beans");
    };
    Ok(index)
}

impl Pool {
    pub fn of_bean(thread: &mut JavaThread, bean: Option<Handle>) -> JResult<Pool> {
        Ok(Pool::ALL[index_of(thread, &POOL_BEANS, bean)?])
    }

    fn bean(self, thread: &mut JavaThread) -> JResult<Handle> {
        bean(thread, &POOL_BEANS[self as usize], |thread| {
            let name = new_string(thread, self.name())?;
            let [usage, collection] =
                [self.has_usage_threshold(), self.is_heap()].map(|has| if has { 0 } else { -1_i64 });
            Ok(CREATE_POOL.call(thread, args![name, self.is_heap(), usage, collection])?.handle())
        })
    }

    fn initial_size(self) -> usize {
        static SIZES: LazyLock<PerPool<usize>> = LazyLock::new(|| {
            let first = HISTORY.lock().first_capacities;
            first.unwrap_or_else(|| Pool::ALL.map(|pool| pool.usage().committed))
        });
        if self.is_heap() { SIZES[self as usize] } else { 0 }
    }

    pub fn usage_object(self, thread: &mut JavaThread, usage: SpaceUsage) -> JResult<Handle> {
        usage_object(thread, self.initial_size(), usage)
    }
}

impl Manager {
    pub fn of_bean(thread: &mut JavaThread, bean: Option<Handle>) -> JResult<Manager> {
        Ok(Manager::ALL[index_of(thread, &MANAGER_BEANS, bean)?])
    }

    pub fn bean(self, thread: &mut JavaThread) -> JResult<Handle> {
        bean(thread, &MANAGER_BEANS[self as usize], |thread| {
            let name = new_string(thread, self.name())?;
            if !self.is_collector() {
                return Ok(CREATE_MANAGER.call(thread, args![name])?.handle());
            }
            // `--limit-modules` may have left jdk.management out.
            let is_extended = crate::loader::find_boot_class(thread, COLLECTOR.name().as_bytes())?.is_some();
            let create = if is_extended { &CREATE_COLLECTOR } else { &CREATE_PLAIN_COLLECTOR };
            Ok(create.call(thread, args![name, None])?.handle())
        })
    }
}

/// `MemoryUsage` refuses figures that are out of order, as those read while threads allocate may be.
fn usage_object(thread: &mut JavaThread, initial: usize, usage: SpaceUsage) -> JResult<Handle> {
    let committed = usage.committed.max(usage.used);
    let max = i64::try_from(usage.max.max(committed)).unwrap_or(-1);
    USAGE_NEW.construct(thread, args![initial as i64, usage.used as i64, committed as i64, max])
}

/// The pools of a manager, or all of them.
pub(super) fn pools(thread: &mut JavaThread, manager: Option<Handle>) -> JResult<Handle> {
    let pools = if manager.is_some() { Manager::of_bean(thread, manager)?.pools() } else { &Pool::ALL };
    let class = POOL_BEAN.load(thread)?;
    new_object_array(thread, class, pools, |thread, pool| pool.bean(thread))
}

/// The managers of a pool, or all of them.
pub(super) fn managers(thread: &mut JavaThread, pool: Option<Handle>) -> JResult<Handle> {
    let mut managers = Manager::ALL.to_vec();
    if pool.is_some() {
        let pool = Pool::of_bean(thread, pool)?;
        managers.retain(|manager| manager.pools().contains(&pool));
    }
    let class = MANAGER_BEAN.load(thread)?;
    new_object_array(thread, class, managers, |thread, manager| manager.bean(thread))
}

pub(super) fn pool_usage(thread: &mut JavaThread, pool: Option<Handle>) -> JResult<Handle> {
    let pool = Pool::of_bean(thread, pool)?;
    pool.usage_object(thread, pool.usage())
}

pub(super) fn peak_usage(thread: &mut JavaThread, pool: Option<Handle>) -> JResult<Handle> {
    let pool = Pool::of_bean(thread, pool)?;
    let now = pool.usage();
    let peak = HISTORY.lock().observe(pool, now);
    pool.usage_object(thread, peak)
}

pub(super) fn reset_peak(thread: &mut JavaThread, pool: Option<Handle>) -> JResult<()> {
    let pool = Pool::of_bean(thread, pool)?;
    let now = pool.usage();
    HISTORY.lock().peaks[pool as usize] = now;
    Ok(())
}

pub(super) fn collection_usage(thread: &mut JavaThread, pool: Option<Handle>) -> JResult<Option<Handle>> {
    let pool = Pool::of_bean(thread, pool)?;
    let latest = HISTORY.lock().after_collection[pool as usize];
    let usage = latest.unwrap_or_else(|| SpaceUsage { used: 0, committed: 0, ..pool.usage() });
    pool.is_heap().then(|| pool.usage_object(thread, usage)).transpose()
}

pub(super) fn total_usage(thread: &mut JavaThread, of_heap: bool) -> JResult<Handle> {
    let now = heap().usage();
    let pools =
        Pool::ALL.into_iter().filter(|pool| pool.is_heap() == of_heap).map(|pool| pool.usage_given(&now));
    let total = pools.fold(SpaceUsage::default(), |sum, pool| SpaceUsage {
        used: sum.used + pool.used,
        committed: sum.committed + pool.committed,
        max: sum.max.saturating_add(pool.max),
    });
    match of_heap {
        true => usage_object(
            thread,
            heap().config().initial_size,
            SpaceUsage { max: heap().max_capacity(), ..total },
        ),
        false => usage_object(thread, 0, total),
    }
}

/// A `MemoryUsage[]`, by pool.
pub(super) fn usage_array(thread: &mut JavaThread, usages: &PerPool<SpaceUsage>) -> JResult<Handle> {
    let class = USAGE.load(thread)?;
    new_object_array(thread, class, Pool::ALL, |thread, pool| {
        pool.usage_object(thread, usages[pool as usize])
    })
}
