//! Resolves the sizes and counts that were left to the machine, and refuses those that conflict.

use tenure_heap::Config;

use crate::machine::Machine;
use crate::{Error, Flag, Flags, format_size};

const MIB: usize = 1 << 20;
const SMALLEST_HEAP: usize = Config::MIN_HEAP_SIZE;
const LARGEST_HEAP: usize = Config::MAX_HEAP_SIZE;
const SMALLEST_STACK_KIB: u32 = 136;
/// Below this default heap, `MinRAMPercentage` applies.
const SMALL_HEAP: usize = 125 * MIB;
/// A heap that sizes itself starts no bigger, or garbage would fill its initial size before it is collected.
const ADAPTIVE_START: usize = 48 * MIB;

pub(crate) fn resolve(flags: &mut Flags, machine: &Machine, notices: &mut Vec<String>) -> Result<(), Error> {
    resolve_threads(flags, machine)?;
    resolve_heap(flags, machine)?;
    leave_room_for_old(flags, notices);
    resolve_free_ratios(flags)?;
    flags.metaspace_size = flags.metaspace_size.min(flags.max_metaspace_size);
    if let Some(limit) = machine.address_space {
        flags.reserved_code_cache_size =
            flags.reserved_code_cache_size.min((limit / 16).next_multiple_of(MIB));
    }
    Ok(())
}

fn resolve_threads(flags: &mut Flags, machine: &Machine) -> Result<(), Error> {
    if flags.active_processor_count == 0 {
        flags.active_processor_count = machine.cpus as u32;
        flags.mark_derived(Flag::ActiveProcessorCount);
    }
    let cpus = flags.active_processor_count;
    if !flags.use_serial_gc
        && !flags.use_parallel_gc
        && !flags.use_par_new_gc
        && !flags.use_conc_mark_sweep_gc
        && !flags.use_regional_gc
    {
        let refused = |flag| flags.is_explicit(flag);
        flags.use_parallel_gc = !refused(Flag::UseParallelGC) && (cpus >= 2 || refused(Flag::UseSerialGC));
        flags.use_serial_gc = !flags.use_parallel_gc;
        flags.mark_derived(if flags.use_serial_gc { Flag::UseSerialGC } else { Flag::UseParallelGC });
    }
    if flags.use_conc_mark_sweep_gc && !flags.is_explicit(Flag::MaxTenuringThreshold) {
        flags.max_tenuring_threshold = 6;
        flags.mark_derived(Flag::MaxTenuringThreshold);
    }
    if flags.use_regional_gc && !flags.is_explicit(Flag::ExplicitGCInvokesConcurrent) {
        flags.explicit_gc_invokes_concurrent = true;
        flags.mark_derived(Flag::ExplicitGCInvokesConcurrent);
    }
    let refuses_par_new = flags.is_explicit(Flag::UseParNewGC) && !flags.use_par_new_gc;
    if flags.use_serial_gc || (flags.use_conc_mark_sweep_gc && refuses_par_new) {
        flags.parallel_gc_threads = 1;
    } else if flags.parallel_gc_threads == 0 {
        flags.parallel_gc_threads = Config::threads_for(cpus as usize) as u32;
    }
    flags.mark_derived(Flag::ParallelGCThreads);
    flags.conc_gc_threads = flags.conc_gc_threads.min(flags.parallel_gc_threads);
    match flags.thread_stack_size {
        0 => flags.thread_stack_size = Flags::default().thread_stack_size,
        size @ ..SMALLEST_STACK_KIB => {
            return Err(Error::new(format!(
                "a thread stack of {size}k is too small. Specify at least {SMALLEST_STACK_KIB}k."
            )));
        }
        _ => {}
    }
    Ok(())
}

fn resolve_heap(flags: &mut Flags, machine: &Machine) -> Result<(), Error> {
    if flags.max_ram == 0 {
        flags.max_ram = machine.memory;
        flags.mark_derived(Flag::MaxRAM);
    }
    let memory = flags.max_ram as f64;
    let share = |percentage: f64| (memory * percentage / 100.0) as usize;
    if flags.max_heap_size == 0 && !flags.is_explicit(Flag::MaxHeapSize) {
        let small = share(flags.min_ram_percentage);
        let wanted = if small < SMALL_HEAP { small } else { share(flags.max_ram_percentage).max(SMALL_HEAP) };
        let room = machine.address_space.map_or(LARGEST_HEAP, |limit| LARGEST_HEAP.min(limit / 6));
        let needed = flags.initial_heap_size.max(SMALLEST_HEAP);
        flags.max_heap_size = wanted.min(room).max(needed);
        flags.mark_derived(Flag::MaxHeapSize);
    }
    check_heap(flags, machine)?;
    flags.max_heap_size = flags.max_heap_size.next_multiple_of(SMALLEST_HEAP);
    if flags.initial_heap_size == 0 {
        let young = flags.new_size.saturating_add(flags.new_size / 2);
        let adapts = flags.use_parallel_gc && flags.use_adaptive_size_policy;
        let most = if adapts && !flags.is_explicit(Flag::InitialRAMPercentage) {
            ADAPTIVE_START
        } else {
            usize::MAX
        };
        flags.initial_heap_size = share(flags.initial_ram_percentage).clamp(8 * MIB, most).max(young);
        flags.mark_derived(Flag::InitialHeapSize);
    }
    flags.initial_heap_size =
        flags.initial_heap_size.min(flags.max_heap_size).next_multiple_of(SMALLEST_HEAP);
    Ok(())
}

fn check_heap(flags: &Flags, machine: &Machine) -> Result<(), Error> {
    let (max, initial) = (flags.max_heap_size, flags.initial_heap_size);
    let shown = format_size(max);
    let message = if max < SMALLEST_HEAP {
        let meant = if (2..=LARGEST_HEAP / MIB).contains(&max) { max } else { 512 };
        format!("a maximum heap of {max} bytes is too small; the least is 2m. Did you mean -Xmx{meant}m?")
    } else if max > LARGEST_HEAP {
        format!("a heap of {shown} is too large; the most is {}.", format_size(LARGEST_HEAP))
    } else if initial > max {
        format!("the initial heap (-Xms{}) is larger than the maximum (-Xmx{shown}).", format_size(initial))
    } else if let Some(limit) = machine.address_space.filter(|limit| max >= *limit) {
        format!("a heap of {shown} does not fit in the address space; ulimit -v is {}.", format_size(limit))
    } else {
        return Ok(());
    };
    Err(Error::new(message))
}

fn leave_room_for_old(flags: &mut Flags, notices: &mut Vec<String>) {
    let heap = flags.max_heap_size;
    let asked = flags.max_new_size.max(flags.new_size);
    if asked > heap - (heap / 64).max(MIB / 2) {
        flags.max_new_size = heap / 2;
        flags.new_size = flags.new_size.min(heap / 2);
        let [asked, heap, kept] = [asked, heap, flags.max_new_size].map(format_size);
        notices.push(format!(
            "tenure: warning: a young generation of {asked} leaves no room for the old one in a heap of {heap}; \
             using {kept}"
        ));
    } else if flags.max_new_size != 0 {
        flags.max_new_size = asked;
    }
}

fn resolve_free_ratios(flags: &mut Flags) -> Result<(), Error> {
    let (min_given, max_given) =
        (flags.is_explicit(Flag::MinHeapFreeRatio), flags.is_explicit(Flag::MaxHeapFreeRatio));
    let (min, max) = (flags.min_heap_free_ratio, flags.max_heap_free_ratio);
    match (min_given, max_given) {
        (true, true) if min > max => {
            return Err(Error::new(format!(
                "-XX:MinHeapFreeRatio={min} is above -XX:MaxHeapFreeRatio={max}."
            )));
        }
        (true, false) => flags.max_heap_free_ratio = max.max(min),
        (false, true) => flags.min_heap_free_ratio = min.min(max),
        _ => {}
    }
    Ok(())
}
