//! A tiny runtime that wraps the raw interface, so that the tests need no `unsafe`.

use std::cell::RefCell;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use parking_lot::Mutex;
use tenure_heap::raw::{
    Domain, Embedder, Heap, Layout, Mutator, MutatorLocal, Pause, RawRef, RefRange, ReferenceFields,
    RootVisitor, Shape, Slot, SlotKind, Strength, header,
};
use tenure_heap::{AllocError, Cause, Collector, Config, GcEvent, GcKind};

pub const MB: usize = 1 << 20;
pub const COLLECTORS: [Collector; 5] = [
    Collector::Serial,
    Collector::Parallel,
    Collector::ParNew,
    Collector::ConcurrentMarkSweep,
    Collector::Regional,
];
const TIMEOUT: Duration = Duration::from_secs(300);

/// A heap of a fixed size that verifies itself around each collection.
pub fn config(collector: Collector, megabytes: usize) -> Config {
    let size = megabytes * MB;
    Config {
        collector,
        threads: 3,
        initial_size: size,
        max_size: size,
        verify_before: true,
        verify_after: true,
        ..Config::default()
    }
}

pub fn is_resident(address: *mut u8) -> bool {
    let mut flags = 0u8;
    // SAFETY: the page is mapped, and one byte receives its state.
    let status = unsafe { libc::mincore(address.map_addr(|at| at & !4095).cast(), 1, &mut flags) };
    assert_eq!(status, 0);
    flags & 1 != 0
}

/// What an object is. Each has an id: an instance at offset 4, an array in its length.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// An id and this many references.
    Node(u32),
    /// An id, then referent, next and discovered.
    Reference(Strength),
    References(u32),
    Bytes(u32),
}

impl Kind {
    pub fn fields(self) -> u32 {
        match self {
            Kind::Node(fields) | Kind::References(fields) => fields,
            Kind::Reference(_) => 1,
            Kind::Bytes(_) => 0,
        }
    }
}

const NEXT: u32 = 1;
const DISCOVERED: u32 = 2;

fn field_offset(field: u32) -> usize {
    header::ELEMENTS_OFFSET + 4 * field as usize
}

#[derive(Default)]
pub struct Log {
    pub events: Mutex<Vec<GcEvent>>,
    pub dead_domains: Mutex<Vec<Domain>>,
}

// SAFETY: a thread's roots are all in its `Frame`.
unsafe impl Embedder for Log {
    unsafe fn scan_thread(&self, thread: NonNull<MutatorLocal>, roots: &mut RootVisitor) {
        // SAFETY: every attached state starts a `Frame`, whose thread is stopped.
        let mut stack = unsafe { thread.cast::<Frame>().as_ref() }.stack.borrow_mut();
        // SAFETY: the stack does not change while its thread is stopped.
        stack.iter_mut().for_each(|root| unsafe { roots.visit(&raw mut root.0) });
    }

    fn domains_died(&self, _: &Pause<'_>, domains: &[Domain]) {
        self.dead_domains.lock().extend(domains);
    }

    fn collected(&self, _: &Pause<'_>, event: &GcEvent) {
        self.events.lock().push(event.clone());
    }
}

#[derive(Clone)]
pub struct Runtime {
    pub heap: Heap,
    pub log: Arc<Log>,
    _watchdog: mpsc::Sender<()>,
}

impl Runtime {
    pub fn new(config: Config) -> Runtime {
        let log = Arc::new(Log::default());
        let (watchdog, dropped) = mpsc::channel();
        std::thread::spawn(move || {
            if dropped.recv_timeout(TIMEOUT) == Err(RecvTimeoutError::Timeout) {
                eprintln!("a heap test hangs");
                std::process::abort();
            }
        });
        Runtime { heap: Heap::new(config, log.clone()).unwrap(), log, _watchdog: watchdog }
    }

    pub fn attach(&self) -> Thread {
        let frame = Box::new(Frame { local: MutatorLocal::new(), stack: RefCell::default() });
        // SAFETY: the frame is boxed, and is dropped after the mutator.
        let mutator = unsafe { self.heap.attach(NonNull::from(&*frame).cast()) };
        Thread { mutator, frame, runtime: self.clone(), shapes: Vec::new(), domain: Domain::IMMORTAL }
    }
}

#[repr(C)]
struct Frame {
    local: MutatorLocal,
    stack: RefCell<Vec<RawRef>>,
}

/// An index into a thread's roots.
#[derive(Clone, Copy, Debug)]
pub struct Root(pub usize);

/// The tests use a `RawRef` only until their next call that takes `&mut Thread`.
pub struct Thread {
    pub mutator: Mutator,
    frame: Box<Frame>,
    pub runtime: Runtime,
    shapes: Vec<(Domain, Kind, Shape)>,
    /// The domain of the objects that are made from now on.
    pub domain: Domain,
}

impl Thread {
    pub fn new(config: Config) -> Thread {
        Runtime::new(config).attach()
    }

    pub fn heap(&self) -> &Heap {
        &self.runtime.heap
    }

    pub fn events(&self) -> Vec<GcEvent> {
        self.runtime.log.events.lock().clone()
    }

    pub fn count(&self, kind: GcKind) -> usize {
        self.runtime.log.events.lock().iter().filter(|event| event.kind == kind).count()
    }

    /// Lets the heap's own thread work until something holds. The watchdog ends a wait that never does.
    pub fn wait_until(&mut self, holds: impl Fn(&Thread) -> bool) {
        while !holds(self) {
            self.mutator.blocking(|| std::thread::sleep(Duration::from_millis(1)));
        }
    }

    fn shape(&mut self, kind: Kind) -> Shape {
        let kind = match kind {
            Kind::References(_) => Kind::References(0),
            Kind::Bytes(_) => Kind::Bytes(0),
            instance => instance,
        };
        if let Some(&(.., shape)) = self.shapes.iter().find(|known| (known.0, known.1) == (self.domain, kind))
        {
            return shape;
        }
        let offset = |field| field_offset(field) as u32;
        let references = &[RefRange { offset: offset(0), count: kind.fields() }];
        let layout = match kind {
            Kind::Node(fields) => Layout::Instance { size: offset(fields), references, reference: None },
            Kind::Reference(strength) => {
                let (referent, next, discovered) = (offset(0), offset(NEXT), offset(DISCOVERED));
                let reference = Some(ReferenceFields { strength, referent, next, discovered, timestamp: 24 });
                Layout::Instance { size: 32, references, reference }
            }
            Kind::References(_) => Layout::ReferenceArray,
            Kind::Bytes(_) => Layout::PrimitiveArray { element_shift: 0 },
        };
        let shape = self.heap().register_shape(self.domain, layout).unwrap();
        self.shapes.push((self.domain, kind, shape));
        shape
    }

    /// Allocates, and checks that the object comes zeroed. A byte array is then filled with its id.
    pub fn try_new(&mut self, kind: Kind, id: u32) -> Result<RawRef, AllocError> {
        let shape = self.shape(kind);
        // SAFETY: the shape suits the call, and the writes stay within the new object.
        unsafe {
            let object = match kind {
                Kind::References(length) | Kind::Bytes(length) => {
                    self.mutator.allocate_array(shape, length)?
                }
                _ => self.mutator.allocate(shape)?,
            };
            let address = self.heap().address(object);
            let contents = std::slice::from_raw_parts_mut(address.add(8), self.heap().size_of(object) - 8);
            assert!(contents.iter().fold(0, |all, byte| all | byte) == 0, "a new object is not zeroed");
            match kind {
                Kind::Bytes(length) => contents[..length as usize].fill(id as u8),
                Kind::References(_) => {}
                _ => address.add(4).cast::<u32>().write(id),
            }
            Ok(object)
        }
    }

    pub fn new_root(&mut self, kind: Kind, id: u32) -> Root {
        let object = self.try_new(kind, id).unwrap();
        self.root(object)
    }

    pub fn root(&self, object: RawRef) -> Root {
        self.frame.stack.borrow_mut().push(object);
        Root(self.frame.stack.borrow().len() - 1)
    }

    pub fn get(&self, root: Root) -> RawRef {
        self.frame.stack.borrow()[root.0]
    }

    pub fn set(&self, root: Root, object: RawRef) {
        self.frame.stack.borrow_mut()[root.0] = object;
    }

    /// An instance's id, or an array's length.
    pub fn id(&self, object: RawRef) -> u32 {
        assert!(!object.is_null());
        // SAFETY: every object has these four bytes.
        unsafe { self.heap().address(object).add(4).cast::<u32>().read() }
    }

    pub fn bytes(&self, array: RawRef) -> &[u8] {
        // SAFETY: the caller names a byte array.
        unsafe { std::slice::from_raw_parts(self.heap().address(array).add(8), self.id(array) as usize) }
    }

    pub fn load(&self, object: RawRef, field: u32) -> RawRef {
        // SAFETY: the caller names a field of a valid object.
        unsafe { self.heap().load(object, field_offset(field)) }
    }

    pub fn store(&self, object: RawRef, field: u32, value: RawRef) {
        // SAFETY: the caller names a field of a valid object.
        unsafe { self.heap().store(object, field_offset(field), value) }
    }

    pub fn swap(&self, object: RawRef, field: u32, value: RawRef) -> RawRef {
        // SAFETY: the caller names a field of a valid object.
        unsafe { self.heap().swap(object, field_offset(field), value) }
    }

    pub fn copy(&self, from: RawRef, from_index: u32, to: RawRef, to_index: u32, count: u32) {
        // SAFETY: the caller names ranges of reference arrays.
        unsafe {
            self.heap().copy_references(from, from_index as usize, to, to_index as usize, count as usize)
        }
    }

    pub fn copy_contents(&self, from: RawRef, to: RawRef) {
        // SAFETY: the caller names two objects of one kind.
        unsafe { self.heap().copy_contents(from, to) }
    }

    pub fn hash(&self, object: RawRef) -> u32 {
        // SAFETY: the caller names a valid object.
        unsafe { self.heap().identity_hash(object) }
    }

    pub fn new_slot(&self, kind: SlotKind, object: RawRef) -> Slot {
        // SAFETY: the caller names a valid object.
        unsafe { self.heap().new_slot(kind, object) }.unwrap()
    }

    pub fn set_slot(&self, slot: Slot, object: RawRef) {
        // SAFETY: the caller names a slot and a valid object.
        unsafe { self.heap().set_slot(slot, object) }
    }

    /// Empties the pending list and returns the ids on it, sorted.
    pub fn take_pending(&self) -> Vec<u32> {
        // SAFETY: this thread is running.
        let mut reference = unsafe { self.heap().take_pending_references() };
        let mut ids = Vec::new();
        while !reference.is_null() {
            ids.push(self.id(reference));
            reference = self.swap(reference, DISCOVERED, RawRef::NULL);
        }
        ids.sort_unstable();
        ids
    }

    /// Puts a new node of two fields in front of a list.
    pub fn try_push(&mut self, list: Root, id: u32) -> Result<RawRef, AllocError> {
        let node = self.try_new(Kind::Node(2), id)?;
        self.store(node, 0, self.get(list));
        self.set(list, node);
        Ok(node)
    }

    pub fn nodes(&self, list: Root) -> impl Iterator<Item = RawRef> {
        let present = |node: RawRef| (!node.is_null()).then_some(node);
        std::iter::successors(present(self.get(list)), move |&node| present(self.load(node, 0)))
    }

    /// A list that holds about this many bytes, in small arrays.
    pub fn live_data(&mut self, bytes: usize) -> Root {
        let list = self.root(RawRef::NULL);
        for id in 0..bytes as u32 / 1024 {
            self.try_push(list, id).unwrap();
            let data = self.try_new(Kind::Bytes(1000), id).unwrap();
            self.store(self.get(list), 1, data);
        }
        list
    }

    pub fn garbage(&mut self, bytes: usize) {
        (0..bytes / 1024).for_each(|_| _ = self.try_new(Kind::Bytes(1016), 0).unwrap());
    }

    pub fn collect_young(&mut self) {
        self.mutator.collect(GcKind::Young, Cause::DiagnosticCommand);
    }

    pub fn collect_full(&mut self) {
        self.mutator.collect(GcKind::Full, Cause::Explicit);
    }
}
