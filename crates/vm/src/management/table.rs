//! The function table that `JVM_GetManagement` returns, and the C structures that cross it.

use std::ffi::c_char;
use std::path::Path;

use tenure_classfile::BasicType;
use tenure_options::{Flag, Origin, Value};

use super::history::{self, HISTORY};
use super::notifier::{self, Measure};
use super::pools::{Manager, Pool};
use super::{attributes, copy_elements, flags, memory, threads};
use crate::jni::{CFunction, CReference, Out, ThreadEnv, entry, in_vm};
use crate::natives::string_array;
use crate::object::{Handle, new_string};
use crate::serviceability::command_bean;
use crate::{JResult, JavaThread, diagnostics, jdk, throw};

const VERSION_OF_17: i32 = 0x2003_0000;
const VERSION_OF_21: i32 = 0x2004_0000;

/// One bit each for thresholds, compilation time, contention time, CPU time of this thread and of others,
/// held monitors, held synchronizers, allocation by thread and diagnostic commands.
const OPTIONAL_SUPPORT: u32 = 0x1ff;

const RESET_PEAK_THREADS: i32 = 801;
const RESET_CONTENTION_TIMES: i32 = 803;
const RESET_PEAK_USAGE: i32 = 805;
const USAGE_THRESHOLD: i32 = 901;
const COLLECTION_THRESHOLD: i32 = 903;

/// As JDK 17 has it.
static TABLE: [CFunction; 40] = [
    CFunction::NULL,
    CFunction::NULL,
    entry(|_: &mut JavaThread| Ok(if jdk::is_21() { VERSION_OF_21 } else { VERSION_OF_17 })),
    entry(optional_support),
    entry(threads::fill_infos),
    entry(memory::pools),
    entry(memory::managers),
    entry(memory::pool_usage),
    entry(memory::peak_usage),
    entry(threads::one_allocated),
    entry(threads::each_allocated),
    entry(memory::total_usage),
    entry(attributes::counter),
    entry(|_: &mut JavaThread, which: i32| Ok(attributes::switch(which))),
    entry(|_: &mut JavaThread, which: i32, on: bool| Ok(attributes::set_switch(which, on))),
    entry(|thread: &mut JavaThread| unsupported(thread, "GetLongAttributes")),
    entry(|thread: &mut JavaThread| threads::deadlocked(thread, true)),
    entry(|thread: &mut JavaThread, id: i64| threads::one_cpu_time(thread, id, true)),
    entry(|thread: &mut JavaThread| string_array(thread, Flag::ALL.iter().map(|flag| flag.name()))),
    CFunction::new(get_flags as *const ()),
    entry(|thread: &mut JavaThread| unsupported(thread, "GetInternalThreadTimes")),
    entry(reset_statistic),
    entry(set_sensor),
    entry(set_threshold),
    entry(memory::collection_usage),
    entry(describe_collection_extras),
    entry(last_collection),
    entry(threads::one_cpu_time),
    entry(threads::each_cpu_time),
    entry(dump_heap),
    entry(threads::deadlocked),
    entry(set_flag),
    entry(|_: &mut JavaThread| Ok(history::bytes_allocated() as i64)),
    entry(threads::dump),
    entry(set_notifications),
    entry(command_bean::names),
    entry(command_bean::describe),
    entry(command_bean::describe_arguments),
    entry(command_bean::execute),
    // Turns on notice of new commands, of which there are never any.
    entry(crate::natives::nothing),
];

/// JDK 21 has the total of allocated bytes in an earlier place, which moves the rest along.
static SHIFTED: [CFunction; 41] = {
    let (mut table, mut index) = ([TABLE[32]; 41], 0);
    while index < TABLE.len() {
        table[index + (index >= 9) as usize] = TABLE[index];
        index += 1;
    }
    table
};

#[unsafe(export_name = "JVM_GetManagement")]
extern "C" fn table(version: i32) -> *const CFunction {
    match version {
        VERSION_OF_17 => TABLE.as_ptr(),
        VERSION_OF_21 => SHIFTED.as_ptr(),
        _ => std::ptr::null(),
    }
}

fn unsupported(thread: &mut JavaThread, function: &str) -> JResult<()> {
    throw!(thread, UnsupportedOperationException, "Tenure's management interface has no {function}")
}

fn optional_support(_: &mut JavaThread, support: Out<u32>) -> JResult<i32> {
    support.set(OPTIONAL_SUPPORT);
    Ok(0)
}

/// `subject` is a `jvalue`, whose type depends on the statistic.
fn reset_statistic(thread: &mut JavaThread, subject: CReference, statistic: i32) -> JResult<bool> {
    match statistic {
        RESET_PEAK_THREADS => crate::thread::reset_peak(),
        RESET_CONTENTION_TIMES => threads::reset_contention(thread),
        RESET_PEAK_USAGE => memory::reset_peak(thread, subject.handle(thread))?,
        _ => return Ok(false),
    }
    Ok(true)
}

/// `None` for a low-water mark, which the library always sets equal to its threshold.
fn measure(kind: i32) -> Option<Measure> {
    match kind {
        USAGE_THRESHOLD => Some(Measure::Present),
        COLLECTION_THRESHOLD => Some(Measure::AfterCollection),
        _ => None,
    }
}

fn set_sensor(
    thread: &mut JavaThread,
    pool: Option<Handle>,
    kind: i32,
    sensor: Option<Handle>,
) -> JResult<()> {
    let pool = Pool::of_bean(thread, pool)?;
    if let Some(measure) = measure(kind) {
        notifier::set_sensor(thread, pool, measure, sensor);
    }
    Ok(())
}

fn set_threshold(thread: &mut JavaThread, pool: Option<Handle>, kind: i32, bytes: i64) -> JResult<i64> {
    let pool = Pool::of_bean(thread, pool)?;
    Ok(measure(kind).map_or(0, |measure| notifier::set_threshold(pool, measure, bytes as usize)) as i64)
}

fn set_notifications(thread: &mut JavaThread, collector: Option<Handle>, on: bool) -> JResult<()> {
    notifier::set_listening(Manager::of_bean(thread, collector)?, on);
    Ok(())
}

fn dump_heap(thread: &mut JavaThread, path: Handle, only_live: bool) -> JResult<i32> {
    let path = path.get(thread).string_text();
    if let Err(why) = diagnostics::dump_heap(thread, Path::new(&path), only_live) {
        throw!(thread, "java/io/IOException", "{why}");
    }
    Ok(0)
}

#[repr(C)]
struct ExtraAttribute {
    name: *const c_char,
    type_letter: u8,
    description: *const c_char,
}

fn describe_collection_extras(
    _: &mut JavaThread,
    _collector: Handle,
    records: *mut ExtraAttribute,
) -> JResult<i32> {
    let attributes = history::extra_attributes();
    for (index, &(name, kind, description)) in attributes.iter().enumerate() {
        let type_letter = if kind == BasicType::Int { b'I' } else { b'J' };
        // SAFETY: the caller has asked how many there are, and made room for them.
        unsafe {
            records.add(index).write(ExtraAttribute {
                name: name.as_ptr(),
                type_letter,
                description: description.as_ptr(),
            })
        };
    }
    Ok(attributes.len() as i32)
}

#[repr(C)]
struct CollectionRecord {
    number: i64,
    start_millis: i64,
    end_millis: i64,
    usage_before: CReference,
    usage_after: CReference,
    extras_capacity: i32,
    /// `jvalue`s.
    extras: *mut u64,
    extras_filled: i32,
}

fn last_collection(
    thread: &mut JavaThread,
    collector: Option<Handle>,
    record: *mut CollectionRecord,
) -> JResult<()> {
    // SAFETY: the caller's own, in which it has set the two arrays and room for the extras. It reads the
    // other fields only if the number is not zero, and each is written before that.
    unsafe {
        (*record).number = 0;
        let manager = Manager::of_bean(thread, collector)?;
        let Some(collection) = HISTORY.lock().latest[manager as usize] else { return Ok(()) };
        for (usages, array) in
            [(collection.before, (*record).usage_before), (collection.after, (*record).usage_after)]
        {
            let made = memory::usage_array(thread, &usages)?;
            let array = array.handle(thread).ok_or_else(|| thread.throw_null_pointer())?;
            copy_elements(thread, made, array);
        }
        (*record).start_millis = collection.start.as_millis() as i64;
        (*record).end_millis = collection.end.as_millis() as i64;
        for (index, (_, value)) in collection.extras().enumerate() {
            (*record).extras.add(index).write(value);
        }
        (*record).extras_filled = collection.extras().len() as i32;
        (*record).number = collection.number as i64;
    }
    Ok(())
}

#[repr(C)]
struct FlagRecord {
    name: Option<Handle>,
    /// A `jvalue`.
    value: u64,
    kind: i32,
    origin: i32,
    /// Bit 0: it can be set. Bit 1: it is listed among the diagnostic options.
    bits: u32,
    reserved: [usize; 2],
}

fn flag_record(thread: &mut JavaThread, flag: Flag) -> JResult<FlagRecord> {
    let flags = flags::current_flags();
    let (kind, value) = match flags.get(flag) {
        Value::Bool(on) => (1, on.into()),
        Value::Text(text) => (2, new_string(thread, &text)?.as_root().addr().get() as u64),
        Value::Integer(number) => (3, number as u64),
        Value::Size(bytes) => (3, bytes as u64),
        Value::Double(number) => (4, number.to_bits()),
    };
    let origin = match flags.origin(flag) {
        Origin::Default => 1,
        Origin::CommandLine => 2,
        Origin::Management => 3,
        Origin::Environment => 4,
        Origin::Ergonomic => 6,
        Origin::Attach => 7,
    };
    let bits = if flag.info().manageable { 0b11 } else { 0 };
    Ok(FlagRecord {
        name: Some(new_string(thread, flag.name())?),
        value,
        kind,
        origin,
        bits,
        reserved: [0; 2],
    })
}

/// Not an [`entry`], since the handles that it puts in the records must outlive it.
///
/// # Safety
/// `env` is the caller's, and `records` has room for `count`, which is at most the length of any `names`.
unsafe extern "C" fn get_flags(
    env: *mut ThreadEnv,
    names: CReference,
    records: *mut FlagRecord,
    count: i32,
) -> i32 {
    let fill = |thread: &mut JavaThread| -> JResult<i32> {
        let mut found = 0;
        for index in 0..count as usize {
            let flag = match names.get(thread) {
                Some(names) => names.element(index).and_then(|name| Flag::by_name(&name.string_text())),
                None => Flag::ALL.get(index).copied(),
            };
            if let Some(flag) = flag {
                let record = flag_record(thread, flag)?;
                // SAFETY: the caller's promise.
                unsafe { records.add(index).write(record) };
                found += 1;
            }
        }
        Ok(found)
    };
    // SAFETY: the caller's promise.
    unsafe { in_vm(env, fill) }.unwrap_or(0)
}

/// `value` is a `jvalue` of the flag's type.
fn set_flag(thread: &mut JavaThread, name: Handle, value: CReference) -> JResult<()> {
    let name = name.get(thread).string_text();
    let Some(flag) = Flag::by_name(&name).filter(|flag| flag.info().manageable) else {
        throw!(thread, IllegalArgumentException, "{name} is not a flag that can be set");
    };
    let text = match flags::current_flags().get(flag) {
        Value::Bool(_) => (value.bits() as u8 != 0).to_string(),
        Value::Text(_) => value.get(thread).map(|text| text.string_text()).unwrap_or_default(),
        Value::Integer(_) | Value::Size(_) => (value.bits() as i64).to_string(),
        Value::Double(_) => f64::from_bits(value.bits()).to_string(),
    };
    flags::set(thread, flag, &text)
}
