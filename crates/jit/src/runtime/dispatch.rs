//! Interface dispatch: for each interface method, a small cache from the receiver's shape to the target.
//!
//! Compiled code probes the cache inline. On a miss it calls the table itself as if that were a method.

use std::mem::offset_of;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use rustc_hash::{FxHashMap, FxHashSet};
use tenure_heap::raw::Domain;
use tenure_vm::class::Method;
use tenure_vm::metaspace::Meta;
use tenure_vm::{JavaThread, link};

use super::{Exit, Passed, frames, stubs, transitions};

/// Where a method keeps its entry address.
pub const ENTRY_OFFSET: usize = offset_of!(Method, state.entry);

#[repr(C)]
pub struct DispatchTable {
    padding: [u8; ENTRY_OFFSET],
    entry: unsafe extern "C" fn(),
    method: Meta<Method>,
    /// By the low bits of the shape: the shape, and above it the target's offset in the metadata.
    rows: [AtomicU64; Self::ROWS],
}

impl DispatchTable {
    pub const ROWS: usize = 128;
    pub const ROWS_OFFSET: usize = offset_of!(Self, rows);
}

#[derive(Default)]
pub struct DispatchTables(FxHashMap<Meta<Method>, Box<DispatchTable>>);

impl DispatchTables {
    /// The table stays until the method is unloaded.
    pub fn address_for(&mut self, method: Meta<Method>) -> usize {
        let table = self.0.entry(method).or_insert_with(|| {
            let rows = [const { AtomicU64::new(0) }; DispatchTable::ROWS];
            Box::new(DispatchTable { padding: [0; ENTRY_OFFSET], entry: stubs::dispatch_miss, method, rows })
        });
        std::ptr::from_ref(&**table) as usize
    }

    /// Shapes are about to be reused, so every row goes.
    pub fn domains_died(&mut self, dead: &FxHashSet<Domain>) {
        self.0.retain(|method, _| !dead.contains(&method.class.domain));
        self.0.values().flat_map(|table| &table.rows).for_each(|row| row.store(0, Relaxed));
    }
}

pub extern "C" fn miss(thread: &mut JavaThread, table: &DispatchTable) -> Exit {
    let receiver = Passed(thread.compiled_args[0].get() as u32).get();
    let (shape, class) = (receiver.shape().0, receiver.class());
    match class.select(table.method) {
        Ok(target) => {
            table.rows[shape as usize % DispatchTable::ROWS]
                .store(u64::from(target.bits()) << 32 | u64::from(shape), Release);
            transitions::redirect(thread, &target, target.state.entry.load(Acquire))
        }
        Err(reason) => {
            let _ = thread.scope(|thread| link::throw_no_target(thread, class, table.method, reason));
            frames::unwind(thread)
        }
    }
}
