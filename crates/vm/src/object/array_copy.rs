//! `System.arraycopy`.

use super::{Handle, Obj};
use crate::{JResult, JavaThread, heap};
use tenure_classfile::BasicType;

const STORE_ERROR: &str = "java/lang/ArrayStoreException";
const INDEX_ERROR: &str = "java/lang/ArrayIndexOutOfBoundsException";

/// Lets pauses in between the parts of a copy that would otherwise make one long.
pub fn copy_array(
    thread: &mut JavaThread,
    from: Handle,
    from_index: i32,
    to: Handle,
    to_index: i32,
    count: i32,
) -> JResult<()> {
    let (source, target) = (from.get(thread), to.get(thread));
    let is_stepwise =
        is_too_long(target, count) && checked_kind(source, from_index, target, to_index, count).is_some();
    let step = if is_stepwise { heap().longest_copy(target.raw()) as i32 } else { i32::MAX };
    let is_backwards = is_stepwise && source == target && from_index < to_index;
    let mut left = count;
    loop {
        let part = left.min(step);
        let skipped = if is_backwards { left - part } else { count - left };
        copy_at_once(from.get(thread), from_index + skipped, to.get(thread), to_index + skipped, part)
            .map_err(|(class, message)| thread.throw(class, message))?;
        left -= part;
        if left == 0 {
            return Ok(());
        }
        thread.mutator().collect_if_log_is_long();
    }
}

/// Reaches no safepoint. If it returns false, [`copy_array`] can do the copy, or say why not.
#[inline]
pub fn try_copy_array(from: Obj<'_>, from_index: i32, to: Obj<'_>, to_index: i32, count: i32) -> bool {
    !is_too_long(to, count) && copy_at_once(from, from_index, to, to_index, count).is_ok()
}

#[inline]
pub(super) fn is_too_long(to: Obj<'_>, count: i32) -> bool {
    count as usize > heap().longest_copy(to.raw()) && to.class().element_type() == Some(BasicType::Reference)
}

/// The type of the elements, if both arrays have it and both ranges are in bounds.
#[inline]
fn checked_kind(from: Obj<'_>, from_index: i32, to: Obj<'_>, to_index: i32, count: i32) -> Option<BasicType> {
    let fits = |array: Obj<'_>, index: i32| index as usize + count as usize <= array.length();
    from.class().element_type().filter(|&kind| {
        to.class().element_type() == Some(kind)
            && (from_index | to_index | count) >= 0
            && fits(from, from_index)
            && fits(to, to_index)
    })
}

/// It never collects, so a failure is the class and message of the exception to throw.
#[inline]
fn copy_at_once(
    from: Obj<'_>,
    from_index: i32,
    to: Obj<'_>,
    to_index: i32,
    count: i32,
) -> Result<(), (&'static str, String)> {
    let (source, target) = (from.class(), to.class());
    let Some(kind) = checked_kind(from, from_index, to, to_index, count) else {
        return Err(refusal(from, from_index, to, to_index, count));
    };
    let (from_index, to_index, count) = (from_index as usize, to_index as usize, count as usize);

    if kind != BasicType::Reference {
        let size = kind.size();
        // SAFETY: both ranges were checked, and hold elements of one type.
        unsafe {
            let start = from.elements_address().add(from_index * size);
            std::ptr::copy(start, to.elements_address().add(to_index * size), count * size);
        }
    } else if source == target || source.is_subtype_of(target) {
        // SAFETY: both ranges were checked, and every element fits the target.
        unsafe { heap().copy_references(from.raw(), from_index, to.raw(), to_index, count) };
    } else {
        for index in 0..count {
            let element = from.element(from_index + index);
            if !to.accepts(element) {
                return Err((STORE_ERROR, element_mismatch(from, to)));
            }
            to.set_element(to_index + index, element);
        }
    }
    Ok(())
}

#[cold]
fn element_mismatch(from: Obj<'_>, to: Obj<'_>) -> String {
    let [source, target] = [from, to].map(|array| array.class().component.expect("an array"));
    if target.is_subtype_of(source) {
        format!(
            "arraycopy: element type mismatch: can not cast one of the elements of {source}[] \
             to the type of the destination array, {target}"
        )
    } else {
        format!("arraycopy: type mismatch: can not copy {source}[] into {target}[]")
    }
}

#[cold]
fn refusal(from: Obj<'_>, from_index: i32, to: Obj<'_>, to_index: i32, count: i32) -> (&'static str, String) {
    let sides = [("source", from, from_index), ("destination", to, to_index)];
    if let Some((side, object, _)) = sides.iter().find(|(_, object, _)| !object.class().is_array()) {
        return (STORE_ERROR, format!("arraycopy: {side} type {} is not an array", object.class()));
    }
    let kind = |array: Obj<'_>| match array.class().element_type() {
        Some(BasicType::Reference) | None => "object array",
        Some(kind) => kind.keyword(),
    };
    if kind(from) != kind(to) {
        return (
            STORE_ERROR,
            format!("arraycopy: type mismatch: can not copy {}[] into {}[]", kind(from), kind(to)),
        );
    }
    let outside = |what: String, array: Obj<'_>| {
        format!("{what} out of bounds for {}[{}]", kind(array), array.length())
    };
    let negative = sides
        .iter()
        .find(|side| side.2 < 0)
        .map(|&(side, array, index)| outside(format!("{side} index {index}"), array));
    let past_end = || {
        let ends = sides.iter().map(|&(side, array, index)| (side, array, index as usize + count as usize));
        let (side, array, end) = ends.into_iter().find(|(_, array, end)| *end > array.length())?;
        Some(outside(format!("last {side} index {end}"), array))
    };
    let reason =
        negative.or_else(|| (count < 0).then(|| format!("length {count} is negative"))).or_else(past_end);
    (INDEX_ERROR, format!("arraycopy: {}", reason.unwrap_or_default()))
}
