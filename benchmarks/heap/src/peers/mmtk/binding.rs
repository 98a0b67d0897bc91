//! The least that MMTk needs of a runtime with one thread, which stops only between sessions.
//!
//! An object is a header word, its references, and then its data. The header holds MMTk's two forwarding bits,
//! the object's words from bit 8, and its references from bit 32.

use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, OnceLock};

use mmtk::util::copy::{CopySemantics, GCWorkerCopyContext};
use mmtk::util::{Address, ObjectReference, OpaquePointer, VMMutatorThread, VMThread, VMWorkerThread};
use mmtk::vm::slot::{SimpleSlot, UnimplementedMemorySlice};
use mmtk::vm::*;
use mmtk::{MMTK, Mutator, memory_manager};

pub const WORD: usize = 8;
pub static INSTANCE: OnceLock<Box<MMTK<Runtime>>> = OnceLock::new();
pub static MUTATOR: AtomicPtr<Mutator<Runtime>> = AtomicPtr::new(std::ptr::null_mut());
pub static ROOTS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
pub static STOP_REQUESTED: AtomicBool = AtomicBool::new(false);
static PARKED: Mutex<bool> = Mutex::new(false);
static CHANGED: Condvar = Condvar::new();

#[derive(Default)]
pub struct Runtime;

pub fn header(words: usize, references: usize) -> usize {
    words << 8 | references << 32
}

fn header_of(object: ObjectReference) -> usize {
    // SAFETY: an object starts with its header.
    unsafe { object.to_raw_address().load() }
}

/// Any value but null, which MMTk takes for no thread.
pub fn thread(number: usize) -> VMThread {
    VMThread(OpaquePointer::from_address(Address::ZERO + number))
}

pub fn mutator_thread() -> VMMutatorThread {
    VMMutatorThread(thread(1))
}

fn mutator() -> &'static mut Mutator<Runtime> {
    // SAFETY: the mutator is leaked, and MMTk asks for it only while its thread is parked or is the caller.
    unsafe { &mut *MUTATOR.load(Relaxed) }
}

impl VMBinding for Runtime {
    type VMObjectModel = Self;
    type VMScanning = Self;
    type VMCollection = Self;
    type VMActivePlan = Self;
    type VMReferenceGlue = Self;
    type VMSlot = SimpleSlot;
    type VMMemorySlice = UnimplementedMemorySlice;
    const MIN_ALIGNMENT: usize = WORD;
    const USE_ALLOCATION_OFFSET: bool = false;
}

impl ObjectModel<Self> for Runtime {
    const GLOBAL_LOG_BIT_SPEC: VMGlobalLogBitSpec = VMGlobalLogBitSpec::side_first();
    const LOCAL_FORWARDING_POINTER_SPEC: VMLocalForwardingPointerSpec =
        VMLocalForwardingPointerSpec::in_header(0);
    const LOCAL_FORWARDING_BITS_SPEC: VMLocalForwardingBitsSpec = VMLocalForwardingBitsSpec::in_header(0);
    const LOCAL_MARK_BIT_SPEC: VMLocalMarkBitSpec = VMLocalMarkBitSpec::side_first();
    const LOCAL_LOS_MARK_NURSERY_SPEC: VMLocalLOSMarkNurserySpec =
        VMLocalLOSMarkNurserySpec::side_after(Self::LOCAL_MARK_BIT_SPEC.as_spec());
    const UNIFIED_OBJECT_REFERENCE_ADDRESS: bool = true;
    const OBJECT_REF_OFFSET_LOWER_BOUND: isize = 0;

    fn copy(
        from: ObjectReference,
        how: CopySemantics,
        context: &mut GCWorkerCopyContext<Self>,
    ) -> ObjectReference {
        let bytes = Self::get_current_size(from);
        let place = context.alloc_copy(from, bytes, WORD, 0, how);
        // SAFETY: the place is new, not null, and as big as the object.
        let copy = unsafe {
            place.to_mut_ptr::<u8>().copy_from_nonoverlapping(from.to_raw_address().to_ptr(), bytes);
            ObjectReference::from_raw_address_unchecked(place)
        };
        context.post_copy(copy, bytes, how);
        copy
    }

    fn copy_to(_: ObjectReference, _: ObjectReference, _: Address) -> Address {
        unreachable!("GenImmix does not slide objects")
    }

    fn get_reference_when_copied_to(_: ObjectReference, _: Address) -> ObjectReference {
        unreachable!("GenImmix does not slide objects")
    }

    fn get_current_size(object: ObjectReference) -> usize {
        (header_of(object) as u32 >> 8) as usize * WORD
    }

    fn get_size_when_copied(object: ObjectReference) -> usize {
        Self::get_current_size(object)
    }

    fn get_align_when_copied(_: ObjectReference) -> usize {
        WORD
    }

    fn get_align_offset_when_copied(_: ObjectReference) -> usize {
        0
    }

    fn get_type_descriptor(_: ObjectReference) -> &'static [i8] {
        &[]
    }

    fn ref_to_object_start(object: ObjectReference) -> Address {
        object.to_raw_address()
    }

    fn ref_to_header(object: ObjectReference) -> Address {
        object.to_raw_address()
    }

    fn dump_object(_: ObjectReference) {}
}

impl Scanning<Self> for Runtime {
    fn scan_object<V: SlotVisitor<SimpleSlot>>(_: VMWorkerThread, object: ObjectReference, visitor: &mut V) {
        for index in 1..=header_of(object) >> 32 {
            visitor.visit_slot(SimpleSlot::from_address(object.to_raw_address() + index * WORD));
        }
    }

    fn scan_vm_specific_roots(_: VMWorkerThread, mut factory: impl RootsWorkFactory<SimpleSlot>) {
        let slots = ROOTS.iter().map(|root| SimpleSlot::from_address(Address::from_ref(root)));
        factory.create_process_roots_work(slots.collect());
    }

    fn scan_roots_in_mutator_thread(
        _: VMWorkerThread,
        _: &mut Mutator<Self>,
        _: impl RootsWorkFactory<SimpleSlot>,
    ) {
    }

    fn notify_initial_thread_scan_complete(_: bool, _: VMWorkerThread) {}

    fn supports_return_barrier() -> bool {
        false
    }

    fn prepare_for_roots_re_scanning() {}
}

impl Collection<Self> for Runtime {
    fn stop_all_mutators<F: FnMut(&'static mut Mutator<Self>)>(_: VMWorkerThread, mut visit: F) {
        STOP_REQUESTED.store(true, Relaxed);
        drop(CHANGED.wait_while(PARKED.lock().unwrap(), |parked| !*parked));
        visit(mutator());
    }

    fn resume_mutators(_: VMWorkerThread) {
        STOP_REQUESTED.store(false, Relaxed);
        *PARKED.lock().unwrap() = false;
        CHANGED.notify_all();
    }

    fn block_for_gc(_: VMMutatorThread) {
        let mut parked = PARKED.lock().unwrap();
        *parked = true;
        CHANGED.notify_all();
        drop(CHANGED.wait_while(parked, |parked| *parked));
    }

    fn spawn_gc_thread(_: VMThread, GCThreadContext::Worker(worker): GCThreadContext<Self>) {
        std::thread::spawn(|| {
            memory_manager::start_worker(INSTANCE.wait(), VMWorkerThread(thread(2)), worker)
        });
    }
}

impl ActivePlan<Self> for Runtime {
    fn is_mutator(thread: VMThread) -> bool {
        thread == mutator_thread().0
    }

    fn mutator(_: VMMutatorThread) -> &'static mut Mutator<Self> {
        mutator()
    }

    fn mutators<'a>() -> Box<dyn Iterator<Item = &'a mut Mutator<Self>> + 'a> {
        Box::new(std::iter::once(mutator()))
    }

    fn number_of_mutators() -> usize {
        1
    }
}

/// There are no weak references.
impl ReferenceGlue<Self> for Runtime {
    type FinalizableType = ObjectReference;

    fn clear_referent(_: ObjectReference) {}

    fn get_referent(_: ObjectReference) -> Option<ObjectReference> {
        None
    }

    fn set_referent(_: ObjectReference, _: ObjectReference) {}

    fn enqueue_references(_: &[ObjectReference], _: VMWorkerThread) {}
}
