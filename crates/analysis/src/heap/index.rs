//! Numbers a dump's objects from 0 in order of address, and finds them in the file.
//!
//! Identifiers are addresses, so a bit for every eight bytes marks them, and an object's number is the
//! count of marks before its own. That takes under two bytes an object, and no sorting.

use rustc_hash::FxHashMap;
use tenure_formats::hprof::Id;
use tenure_formats::hprof::reader::Position;

use super::Object;

const WORDS: usize = 64;
/// The bits of an identifier that choose a mark within a page. The rest choose the page.
const WITHIN_PAGE: Id = (WORDS as Id * 64 - 1) << 3;

#[derive(Default)]
pub struct Index {
    by_key: FxHashMap<Id, u32>,
    pages: Vec<Page>,
    /// Each place where the file turns to a page's objects, ordered by page.
    runs: Vec<(Id, Position)>,
    current: usize,
}

struct Page {
    key: Id,
    first: Object,
    marks: [u64; WORDS],
    marks_before: [u16; WORDS],
}

fn split(id: Id) -> (Id, usize, u64) {
    let mark = (id & WITHIN_PAGE) as usize >> 3;
    (id & !WITHIN_PAGE, mark / 64, 1 << (mark % 64))
}

impl Index {
    /// Notes that the record at `position` is this object's.
    #[inline]
    pub fn add(&mut self, id: Id, position: Position) {
        let (key, word, bit) = split(id);
        if self.runs.last().is_none_or(|run| run.0 != key) {
            self.runs.push((key, position));
            self.current = *self.by_key.entry(key).or_insert_with(|| {
                self.pages.push(Page { key, first: 0, marks: [0; WORDS], marks_before: [0; WORDS] });
                self.pages.len() as u32 - 1
            }) as usize;
        }
        self.pages[self.current].marks[word] |= bit;
    }

    /// Numbers the objects, once all are added.
    pub fn seal(&mut self) -> usize {
        self.runs.sort_by_key(|run| run.0);
        self.pages.sort_by_cached_key(|page| page.key);
        let mut count = 0;
        for (place, page) in self.pages.iter_mut().enumerate() {
            self.by_key.insert(page.key, place as u32);
            page.first = count;
            for (marks, before) in page.marks.iter().zip(&mut page.marks_before) {
                *before = (count - page.first) as u16;
                count += marks.count_ones();
            }
        }
        count as usize
    }

    #[inline(always)]
    pub fn object(&self, id: Id) -> Option<Object> {
        if id == 0 {
            return None;
        }
        let (key, word, bit) = split(id);
        let page = &self.pages[*self.by_key.get(&key)? as usize];
        let marks = page.marks[word];
        (marks & bit != 0)
            .then(|| page.first + u32::from(page.marks_before[word]) + (marks & (bit - 1)).count_ones())
    }

    pub fn id(&self, object: Object) -> Id {
        let page = &self.pages[self.pages.partition_point(|page| page.first <= object) - 1];
        let rank = (object - page.first) as u16;
        let word = page.marks_before.partition_point(|before| *before <= rank) - 1;
        let marks = (page.marks_before[word]..rank).fold(page.marks[word], |marks, _| marks & (marks - 1));
        page.key | (word as Id * 64 + Id::from(marks.trailing_zeros())) << 3
    }

    /// The runs of records in one of which this object lies. A run ends at an object of another page.
    pub fn runs(&self, id: Id) -> impl Iterator<Item = Position> {
        let key = split(id).0;
        let runs = &self.runs[self.runs.partition_point(|run| run.0 < key)..];
        runs.iter().take_while(move |run| run.0 == key).map(|run| run.1)
    }

    pub fn share_page(one: Id, other: Id) -> bool {
        split(one).0 == split(other).0
    }
}
