//! MMTk's GenImmix, with the allocation and barrier fast paths inlined.
//!
//! Its heap is fixed, and roomy: one that sizes itself takes many times longer on these programs.

mod binding;

use std::sync::atomic::Ordering::Relaxed;

use mmtk::util::alloc::{AllocationOptions, BumpAllocator, BumpPointer};
use mmtk::util::{Address, ObjectReference};
use mmtk::vm::slot::SimpleSlot;
use mmtk::vm::{Collection, ObjectModel};
use mmtk::{AllocationSemantics, MMTKBuilder, Mutator, memory_manager};

use self::binding::{INSTANCE, MUTATOR, ROOTS, Runtime, STOP_REQUESTED, WORD};
use crate::workloads::{Objects, Workload, build};

/// A session holds references that no collection would update.
const WITHOUT_COLLECTING: AllocationOptions =
    AllocationOptions { allow_overcommit: true, at_safepoint: false, allow_oom_call: true };
const LARGE_BYTES: usize = 8 << 10;
const BYTES: usize = 3;
const KEY: usize = 4;

#[derive(Clone, Copy)]
struct Peer {
    mutator: *mut Mutator<Runtime>,
    nursery: *mut BumpPointer,
}

/// The address of a word after the header.
fn word(object: ObjectReference, index: usize) -> Address {
    object.to_raw_address() + (1 + index) * WORD
}

fn load<T: Copy>(object: ObjectReference, index: usize) -> T {
    // SAFETY: callers name a word of the object, and its type.
    unsafe { word(object, index).load() }
}

fn store<T>(object: ObjectReference, index: usize, value: T) {
    // SAFETY: callers name words of the object.
    unsafe { word(object, index).store(value) }
}

impl Peer {
    #[inline(always)]
    fn allocate(self, references: usize, data_words: usize) -> ObjectReference {
        let words = 1 + references + data_words;
        // SAFETY: this is the mutator's thread, and the memory is new and zeroed.
        unsafe {
            let nursery = &mut *self.nursery;
            let mut place = nursery.cursor;
            if words * WORD < LARGE_BYTES && place + words * WORD <= nursery.limit {
                nursery.cursor += words * WORD;
            } else {
                place = self.allocate_slowly(words * WORD);
            }
            place.store(binding::header(words, references));
            ObjectReference::from_raw_address_unchecked(place)
        }
    }

    #[inline(never)]
    fn allocate_slowly(self, bytes: usize) -> Address {
        // SAFETY: this is the mutator's thread.
        let mutator = unsafe { &mut *self.mutator };
        let kind = if bytes < LARGE_BYTES { AllocationSemantics::Default } else { AllocationSemantics::Los };
        let place = memory_manager::alloc_with_options(mutator, bytes, WORD, 0, kind, WITHOUT_COLLECTING);
        memory_manager::post_alloc(mutator, ObjectReference::from_raw_address(place).unwrap(), bytes, kind);
        place
    }
}

impl Objects for Peer {
    type Tree = ObjectReference;
    type Node = ObjectReference;
    type Table = ObjectReference;

    fn tree(self, children: Option<(Self::Tree, Self::Tree)>) -> Self::Tree {
        let tree = self.allocate(2, 0);
        children.inspect(|&(left, right)| store(tree, 0, [left, right]));
        tree
    }

    fn count(self, tree: &Self::Tree) -> u64 {
        1 + self.link(tree, 0).map_or(0, |left| self.count(&left) + self.count(&load(*tree, 1)))
    }

    fn node(self, key: u64, bytes: &[u8]) -> Self::Node {
        let node = self.allocate(KEY, 1);
        store(node, KEY, key);
        if !bytes.is_empty() {
            let copy = self.allocate(0, 1 + bytes.len().div_ceil(WORD));
            store(copy, 0, bytes.len());
            // SAFETY: the object has room for the bytes after its length.
            unsafe { word(copy, 1).to_mut_ptr::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
            store(node, BYTES, copy);
        }
        node
    }

    fn key(self, node: &Self::Node) -> u64 {
        load(*node, KEY)
    }

    fn last_byte(self, node: &Self::Node) -> u8 {
        let bytes = load(*node, BYTES);
        // SAFETY: the object holds as many bytes as its length says.
        unsafe { (word(bytes, 1) + (load::<usize>(bytes, 0) - 1)).load() }
    }

    fn link(self, node: &Self::Node, index: usize) -> Option<Self::Node> {
        load(*node, index)
    }

    fn set_link(self, node: &Self::Node, index: usize, target: Option<Self::Node>) {
        store(*node, index, target);
        if Runtime::GLOBAL_LOG_BIT_SPEC.is_unlogged::<Runtime>(*node, Relaxed) {
            let slot = SimpleSlot::from_address(word(*node, index));
            // SAFETY: this is the mutator's thread.
            memory_manager::object_reference_write_post(unsafe { &mut *self.mutator }, *node, slot, target);
        }
    }

    fn slot(self, table: &Self::Table, index: usize) -> Option<Self::Node> {
        self.link(table, index)
    }

    fn set_slot(self, table: &Self::Table, index: usize, target: Option<Self::Node>) {
        self.set_link(table, index, target);
    }
}

pub fn run<W: Workload>() -> u64 {
    let mut builder = MMTKBuilder::new();
    assert!(builder.set_option("plan", "GenImmix") && builder.set_option("gc_trigger", "FixedHeapSize:256m"));
    let instance = INSTANCE.get_or_init(|| memory_manager::mmtk_init(&builder));
    let mutator = Box::leak(memory_manager::bind_mutator(instance, binding::mutator_thread()));
    let selector = memory_manager::get_allocator_mapping(instance, AllocationSemantics::Default);
    // SAFETY: GenImmix's default allocator is the nursery's.
    let nursery =
        &raw mut unsafe { mutator.allocator_impl_mut::<BumpAllocator<Runtime>>(selector) }.bump_pointer;
    let peer = Peer { mutator, nursery };
    MUTATOR.store(peer.mutator, Relaxed);
    memory_manager::initialize_collection(instance, binding::mutator_thread().0);

    let objects = [peer.allocate(W::SLOTS, 0), build(peer, W::KEPT_DEPTH)];
    ROOTS
        .iter()
        .zip(objects)
        .for_each(|(root, object)| root.store(object.to_raw_address().as_usize(), Relaxed));
    let mut workload = W::default();
    super::until_done(|| {
        if STOP_REQUESTED.load(Relaxed) {
            Runtime::block_for_gc(binding::mutator_thread());
        }
        let [table, kept] = [0, 1].map(|index| {
            ObjectReference::from_raw_address(Address::ZERO + ROOTS[index].load(Relaxed)).unwrap()
        });
        workload.session(peer, &table, &kept)
    })
}
