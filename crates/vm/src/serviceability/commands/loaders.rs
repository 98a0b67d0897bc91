//! Classes and metadata by loader, in the columns of `jmap -clstats`.

use std::fmt::Write as _;

use rustc_hash::{FxHashMap, FxHashSet};
use tenure_heap::raw::Domain;

use crate::loader::{self, Loader, LoaderId, Unit};
use crate::object::Obj;
use crate::{JavaThread, jdk};

#[derive(Clone, Copy, Default)]
struct Sizes {
    classes: usize,
    held: usize,
    used: usize,
}

/// The JDK's own loaders share an arena, which counts for the boot loader.
pub fn statistics(thread: &JavaThread) -> String {
    // A loader's own classes, and the hidden ones that unload alone.
    let mut by_loader = FxHashMap::<LoaderId, [Sizes; 2]>::default();
    let mut counted = FxHashSet::default();
    for class in loader::all_classes() {
        let is_alone = class.domain != Loader::get(class.loader).unit.domain;
        let sizes = &mut by_loader.entry(class.loader).or_default()[usize::from(is_alone)];
        sizes.classes += 1;
        if (class.domain != Domain::IMMORTAL || class.loader == LoaderId::BOOT)
            && counted.insert(class.domain)
        {
            let unit = Unit::of(&class);
            sizes.held += unit.arena.held();
            sizes.used += unit.arena.used();
        }
    }
    let mut rows: Vec<_> = by_loader.into_iter().collect();
    rows.sort_by_key(|(_, sizes)| std::cmp::Reverse(sizes[0].classes));

    let mut text =
        format!("{:<20}{:<20}{:<19}Classes   ChunkSz   BlockSz  Type\n", "ClassLoader", "Parent", "CLD*");
    let mut line = |start: &str, Sizes { classes, held, used }, kind: &str| {
        let _ = writeln!(text, "{start:<60}{classes:>6}  {held:>8}  {used:>8}  {kind}");
    };
    let address = |object: Option<Obj<'_>>| object.map_or(0, |object| object.address() as usize);
    for (id, [own, hidden]) in &rows {
        let loader = Loader::get(*id);
        let object = loader.object(thread);
        let [own_address, parent] =
            [object, object.and_then(|object| jdk::LOADER_PARENT.get(object))].map(address);
        let kind = object.map_or("<boot class loader>".to_owned(), |object| object.class().to_string());
        line(
            &format!("{own_address:#018x}  {parent:#018x}  {:#018x}", &raw const *loader as usize),
            *own,
            &kind,
        );
        if hidden.classes > 0 {
            line("", *hidden, " + hidden classes");
        }
    }
    let sum = |of: fn(&Sizes) -> usize| rows.iter().flat_map(|(_, sizes)| sizes).map(of).sum();
    let total = Sizes {
        classes: sum(|sizes| sizes.classes),
        held: sum(|sizes| sizes.held),
        used: sum(|sizes| sizes.used),
    };
    line(&format!("Total = {}", rows.len()), total, "");
    text + "ChunkSz: bytes of metadata space held\nBlockSz: bytes of that in use\n"
}
