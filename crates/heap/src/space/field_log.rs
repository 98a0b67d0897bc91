//! The field-logging barrier: the first store to an old field between two scavenges notes the field, and what
//! it held. So any number of stores cost one increment and one decrement.
//!
//! Invariant: a field outside the young spaces that changed since the last scavenge has its bit set, and is in
//! exactly one book or tray. A young large array has every bit set and is in no book: it is scanned whole
//! if it survives. The verifier checks both through the counts.
//! Ordering: a thread reads the field before it sets the bit, and changes it only once the bit is set. So the one
//! that wins the bit has read what the field held at the last scavenge.

use std::cell::{Cell, UnsafeCell};
use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::task::Waker;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::object::WORD;
use crate::object::reference::RawRef;
use crate::object::view::Field;
use crate::sys::mapping::PAGE_BYTES;
use crate::sys::table::Table;

/// The bytes of a field.
const FIELD: usize = size_of::<RawRef>();
/// A cell of the table has the bits of this many fields.
const GROUP: usize = u64::BITS as usize;
const WORDS_PER_CELL: usize = GROUP * FIELD / WORD;
/// The bits of 32 fields after the first or the last four have been written.
pub const SEQUENCES: [u32; 2] = [0xf, 0xf << 28];
/// This many neighbours take a pause as long as one field that misses the cache.
const RUN_DISCOUNT: usize = 16;
/// The weight of a full book. Small books never move as they grow, and any thread can use them again.
const BOOK: usize = 1024;

/// Epochs are unique across heaps, so one cached book serves a thread that uses several.
static NEXT_EPOCH: AtomicU64 = AtomicU64::new(1);

thread_local! {
    // Without a destructor: a thread may still store while its other locals are being destroyed.
    static OPEN_BOOK: Cell<(u64, *mut Book)> = const { Cell::new((0, std::ptr::null_mut())) };
}

/// Some of one thread's entries. One worker of a pause reads them.
#[derive(Default)]
pub struct Book {
    pub fields: Vec<Field>,
    /// Places in a Rust enum, which may hold no reference by the time that they are read.
    pub places: Vec<Field>,
    /// The addresses of neighbouring fields.
    pub runs: Vec<Range<usize>>,
    /// What they all held, null included.
    pub overwritten: Vec<RawRef>,
}

impl Book {
    #[inline(always)]
    fn add(&mut self, field: Field, held: RawRef) {
        self.fields.push(field);
        self.overwritten.push(held);
    }

    fn add_run(&mut self, start: usize, held: &[RawRef]) {
        let end = start + held.len() * FIELD;
        match self.runs.last_mut() {
            Some(last) if last.end == start => last.end = end,
            _ => self.runs.push(start..end),
        }
        self.overwritten.extend(held);
    }

    /// The work of reading it, in single fields.
    #[inline(always)]
    pub fn weight(&self) -> usize {
        self.fields.len() + self.places.len() + self.runs.len() + self.overwritten.len() / RUN_DISCOUNT
    }
}

pub struct FieldLog {
    base: usize,
    logged: Table<AtomicU64>,
    epoch: AtomicU64,
    shelf: Mutex<Shelf>,
    length: AtomicUsize,
    /// The most that the books of one pause should weigh.
    budget: usize,
    collector: Waker,
}

#[derive(Default)]
struct Shelf {
    /// By the address of the thread's `OPEN_BOOK`. Only that thread touches a book until the next pause.
    open: FxHashMap<usize, Box<UnsafeCell<Book>>>,
    full: Vec<Book>,
    spare: Vec<Book>,
}

impl FieldLog {
    /// Covers the positions below `end`. `collector` is woken when the log passes its budget.
    pub fn new(base: usize, end: usize, budget: usize, collector: Waker) -> Option<Self> {
        let log = FieldLog {
            base,
            logged: Table::new(end / WORDS_PER_CELL)?,
            epoch: AtomicU64::new(NEXT_EPOCH.fetch_add(1, Relaxed)),
            shelf: Mutex::default(),
            length: AtomicUsize::new(0),
            budget,
            collector,
        };
        // Compiled code applies the barrier before the store that finds its holder to be null.
        log.fill(0..PAGE_BYTES / WORD, true);
        Some(log)
    }

    pub fn reservation(&self) -> Range<usize> {
        self.logged.reservation()
    }

    /// Where the bits of some positions lie.
    pub fn addresses(&self, positions: Range<usize>) -> Range<usize> {
        self.logged.addresses(positions.start / WORDS_PER_CELL..positions.end / WORDS_PER_CELL)
    }

    /// The table's address, biased so that a shifted heap address indexes it.
    pub fn biased(&self) -> usize {
        (self.logged.as_ptr() as usize).wrapping_sub(self.base / FIELD / 8)
    }

    #[inline(always)]
    fn bit(&self, field: Field) -> (&AtomicU64, u64) {
        let index = (field.address() - self.base) / FIELD;
        (&self.logged[index / GROUP], 1 << (index % GROUP))
    }

    #[inline(always)]
    pub fn contains(&self, field: Field) -> bool {
        let (cell, bit) = self.bit(field);
        cell.load(Acquire) & bit != 0
    }

    /// Whether the logged fields around one are what stores in rising or falling order begin with.
    #[inline(always)]
    pub fn is_in_sequence(&self, field: Field) -> bool {
        let (cell, bit) = self.bit(field);
        SEQUENCES.contains(&((cell.load(Relaxed) >> (bit.trailing_zeros() & u32::BITS)) as u32))
    }

    /// Call before overwriting a field.
    pub fn record(&self, field: Field) {
        let held = field.get();
        if self.win(field) {
            self.record_won(field, held);
        }
    }

    /// As [`FieldLog::record`], for neighbours. It takes one atomic instruction for each group of them.
    ///
    /// # Safety
    /// The addresses hold only reference fields.
    pub unsafe fn record_all(&self, Range { mut start, end }: Range<usize>) {
        while start < end {
            // SAFETY: it is given only indexes below `count`.
            let field = |index: usize| unsafe { Field::at(start + index * FIELD) };
            let (cell, first) = self.bit(field(0));
            let skipped = first.trailing_zeros() as usize;
            let count = ((end - start) / FIELD).min(GROUP - skipped);
            let all = u64::MAX >> (GROUP - count);
            if !cell.load(Acquire) >> skipped & all != 0 {
                let mut held = [RawRef::NULL; GROUP];
                held[..count].iter_mut().enumerate().for_each(|(index, held)| *held = field(index).get());
                let won = !cell.fetch_or(all << skipped, AcqRel) >> skipped & all;
                self.write(|book| {
                    if won == all {
                        book.add_run(start, &held[..count]);
                    } else {
                        let indexes = (0..count).filter(|index| won >> index & 1 != 0);
                        indexes.for_each(|index| book.add(field(index), held[index]));
                    }
                });
            }
            start += count * FIELD;
        }
    }

    /// Call before overwriting a reference that may give way to other data, or with null after writing one
    /// where there was none.
    #[inline(never)]
    pub fn record_place(&self, field: Field, held: RawRef) {
        if self.win(field) {
            self.write(|book| {
                book.places.push(field);
                book.overwritten.push(held);
            });
        }
    }

    /// Call for a field of a new large array that was filled in without the barrier.
    pub fn record_new(&self, field: Field) {
        if !self.contains(field) && self.win(field) {
            self.record_won(field, RawRef::NULL);
        }
    }

    /// Lists a field whose bit this thread has won.
    #[inline(always)]
    pub fn record_won(&self, field: Field, held: RawRef) {
        self.write(|book| book.add(field, held));
    }

    #[inline(always)]
    fn win(&self, field: Field) -> bool {
        let (cell, bit) = self.bit(field);
        cell.fetch_or(bit, AcqRel) & bit == 0
    }

    #[inline(always)]
    fn write(&self, entries: impl FnOnce(&mut Book)) {
        let (epoch, book) = OPEN_BOOK.get();
        let book = if epoch == self.epoch.load(Relaxed) { book } else { self.open_book() };
        // SAFETY: the book is this thread's until the epoch ends, which needs this thread at a safepoint.
        let book = unsafe { &mut *book };
        entries(book);
        if book.weight() >= BOOK {
            self.replace(book);
        }
    }

    #[cold]
    fn open_book(&self) -> *mut Book {
        let Shelf { open, spare, .. } = &mut *self.shelf.lock();
        let thread = OPEN_BOOK.with(|cell| std::ptr::from_ref(cell).addr());
        let book =
            open.entry(thread).or_insert_with(|| Box::new(spare.pop().unwrap_or_default().into())).get();
        OPEN_BOOK.set((self.epoch.load(Relaxed), book));
        book
    }

    #[cold]
    fn replace(&self, book: &mut Book) {
        let mut shelf = self.shelf.lock();
        let full = std::mem::replace(book, shelf.spare.pop().unwrap_or_default());
        shelf.full.push(full);
        drop(shelf);
        book.fields.reserve(BOOK);
        book.overwritten.reserve(BOOK);
        let before = self.length.fetch_add(BOOK, Relaxed);
        if (before..before + BOOK).contains(&self.budget) {
            self.collector.wake_by_ref();
        }
    }

    pub fn is_over_budget(&self) -> bool {
        self.length.load(Relaxed) > self.budget
    }

    /// Ends the epoch. The caller [forgets](FieldLog::forget) each entry.
    ///
    /// # Safety
    /// The world is stopped.
    pub unsafe fn take_books(&self) -> Vec<Book> {
        self.epoch.store(NEXT_EPOCH.fetch_add(1, Relaxed), Relaxed);
        self.length.store(0, Relaxed);
        let Shelf { open, full, .. } = &mut *self.shelf.lock();
        full.drain(..).chain(open.drain().map(|(_, book)| book.into_inner())).collect()
    }

    /// Keeps the memory of books that have been read, as far as one epoch may need it.
    pub fn recycle(&self, mut books: Vec<Book>) {
        let spare = &mut self.shelf.lock().spare;
        books.truncate((self.budget / BOOK + 1).saturating_sub(spare.len()));
        for mut book in books {
            book.fields.clear();
            spare.push(Book { fields: book.fields, ..Book::default() });
        }
    }

    pub fn release_books(&self) {
        self.shelf.lock().spare = Vec::new();
    }

    /// Clears a field's bit in a pause, and its neighbours', which the pause is to clear as well.
    #[inline(always)]
    pub fn forget(&self, field: Field) {
        self.bit(field).0.store(0, Relaxed);
    }

    /// The same for a run.
    pub fn forget_all(&self, addresses: Range<usize>) {
        let [start, end] = [addresses.start, addresses.end].map(|address| (address - self.base) / FIELD);
        self.logged[start / GROUP..end.div_ceil(GROUP)].iter().for_each(|cell| cell.store(0, Relaxed));
    }

    #[inline(always)]
    pub fn prefetch(&self, field: Field) {
        crate::sys::cpu::prefetch(self.bit(field).0);
    }

    /// Sets or clears the bits of whole pages that no other thread is using.
    pub fn fill(&self, positions: Range<usize>, is_logged: bool) {
        let cells = positions.start / WORDS_PER_CELL..positions.end / WORDS_PER_CELL;
        self.logged[cells].iter().for_each(|cell| cell.store(if is_logged { u64::MAX } else { 0 }, Relaxed));
    }

    /// Gives back the table's pages for an empty range that no other thread is using.
    pub fn release(&self, positions: Range<usize>) {
        self.logged.release(positions.start / WORDS_PER_CELL..positions.end / WORDS_PER_CELL);
    }
}
