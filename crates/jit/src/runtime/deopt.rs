//! Turns a compiled frame into interpreter frames, and finishes it in the interpreter.

use std::cell::Cell;

use smallvec::SmallVec;
use tenure_heap::raw::RawRef;
use tenure_vm::class::class_of_shape;
use tenure_vm::compiler::{Deoptimized, ResumeAction, ResumedFrame};
use tenure_vm::object::{self, Handle, Obj};
use tenure_vm::{JResult, JavaThread, interpreter, sync};

use super::frames::Frame;
use super::{Exit, metadata};
use crate::backend::sites::{Location, SiteKind};
use crate::ir::{Access, After, LOCK_REGISTER, OnThrow, Reason};

thread_local! {
    /// What a loop's compiled frame hands back to the interpreter that entered it.
    pub static LOOP_REMAINDER: Cell<Option<Deoptimized>> = const { Cell::new(None) };
}

/// Deoptimises the frame above the thread's exit. `result` is what its call returned, if it made one.
pub extern "C" fn deoptimize(thread: &mut JavaThread, result: u64) -> Exit {
    // SAFETY: the stub has just made this record, or cut the stack back to it.
    let frame = unsafe { Frame::above(thread.compiled_exit.get()) }.expect("only compiled frames deoptimise");
    let has_thrown = thread.check().is_err();
    let is_loop = frame.code.task.osr_pc.is_some();
    match frame.site.kind {
        SiteKind::Deopt(reason) => crate::jit().note_trap(&frame, reason),
        SiteKind::Call { on_throw: OnThrow::Deopt, after } if has_thrown && after != After::Execute => {
            crate::jit().note_trap(&frame, Reason::Unseen);
        }
        _ => {}
    }
    let action = match frame.site.kind {
        _ if has_thrown => ResumeAction::Throw,
        SiteKind::Call { after: After::Return | After::ReturnReference, .. } => ResumeAction::Return(result),
        _ => ResumeAction::Execute,
    };
    let mut remainder = None;
    thread.scope(|thread| {
        remainder = Some(Rebuilder { frame, objects: SmallVec::new() }.rebuild(thread, action))
    });
    let remainder = remainder.expect("just set");

    // The frame is gone, though its record still serves to return from it.
    thread.compiled_exit.set(frame.pointer);
    if is_loop {
        LOOP_REMAINDER.set(Some(remainder));
        return Exit::through(frame.pointer, 0);
    }
    let result = interpreter::resume(thread, remainder);
    Exit::of(thread, result)
}

struct Rebuilder {
    frame: Frame,
    /// The removed objects that have been made, by their id.
    objects: SmallVec<[(u32, Handle); 4]>,
}

impl Rebuilder {
    fn rebuild(mut self, thread: &mut JavaThread, mut action: ResumeAction) -> Deoptimized {
        let (sites, site) = (&self.frame.code.sites, self.frame.site);
        let held =
            || sites.frames(site).flat_map(|record| sites.registers(&record)).map(|(_, location)| location);
        if held().any(|location| matches!(location, Location::Removed(_))) {
            action = self.allocate_removed(thread, action, held());
        }
        let mut frames = Vec::new();
        for record in sites.frames(site) {
            // SAFETY: the method of a frame.
            let method = unsafe { metadata(record.method) };
            let mut resumed =
                ResumedFrame { method, pc: record.pc, registers: Vec::new(), lock: RawRef::NULL };
            for (register, location) in sites.registers(&record) {
                let value = self.value(thread, location);
                if register == LOCK_REGISTER {
                    resumed.lock = RawRef(value as u32);
                } else {
                    resumed.registers.resize(resumed.registers.len().max(usize::from(register) + 1), 0);
                    resumed.registers[usize::from(register)] = value;
                }
            }
            frames.push(resumed);
        }
        frames.reverse();
        Deoptimized { frames, action }
    }

    /// This may collect, so it comes before any reference is read from the frame. If the heap is full, the
    /// frame throws, and its handlers find null in place of the objects that could not be made.
    fn allocate_removed(
        &mut self,
        thread: &mut JavaThread,
        action: ResumeAction,
        mut held: impl Iterator<Item = Location>,
    ) -> ResumeAction {
        let returned = match (action, self.frame.site.kind) {
            (ResumeAction::Return(bits), SiteKind::Call { after: After::ReturnReference, .. }) => {
                // SAFETY: the call has just returned this reference.
                thread.root(unsafe { Obj::from_bits(bits as u32) })
            }
            _ => None,
        };
        let pending = thread.check().err().map(|thrown| thread.catch(thrown));
        if held.try_for_each(|location| self.allocate(thread, location)).is_err() {
            return ResumeAction::Throw;
        }
        if let Some(exception) = pending {
            let _ = thread.throw_object(exception);
        }
        returned.map_or(action, |result| ResumeAction::Return(result.get(thread).bits().into()))
    }

    fn allocate(&mut self, thread: &mut JavaThread, location: Location) -> JResult<()> {
        let Location::Removed(at) = location else { return Ok(()) };
        let sites = &self.frame.code.sites;
        let record = sites.object(at);
        if self.objects.iter().any(|&(id, _)| id == record.id) {
            return Ok(());
        }
        sites.fields(&record).try_for_each(|(_, field)| self.allocate(thread, field))?;
        // SAFETY: a frame keeps the classes of its code loaded.
        let class = unsafe { class_of_shape(record.shape) };
        let made = match class.is_array() {
            true => object::new_array(thread, class, record.length as i32)?,
            false => object::new_instance(thread, class)?,
        };
        let (object, mut locks) = (made.get(thread), 0);
        for (place, field) in sites.fields(&record) {
            let bits = self.value(thread, field);
            if place.offset == Access::LOCK_COUNT.offset as usize {
                locks = bits as u32;
                continue;
            }
            // SAFETY: compiled code would have stored this value in this place of such an object.
            unsafe {
                match place.is_reference {
                    true => object.store_ref(place.offset, Obj::from_bits(bits as u32)),
                    false => {
                        object.address().add(place.offset).copy_from(bits.to_le_bytes().as_ptr(), place.size)
                    }
                }
            }
        }
        (0..locks).for_each(|_| sync::enter(thread, made));
        self.objects.push((record.id, made));
        Ok(())
    }

    fn value(&self, thread: &JavaThread, location: Location) -> u64 {
        let Location::Removed(at) = location else { return self.frame.read(location).unwrap_or(0) };
        let wanted = self.frame.code.sites.object(at).id;
        self.objects
            .iter()
            .find(|&&(id, _)| id == wanted)
            .map_or(0, |(_, made)| made.get(thread).bits().into())
    }
}
