//! The slow paths of instructions that make, test and lock objects, and their exceptions.

use smallvec::SmallVec;

use super::Running;
use crate::class::Class;
use crate::metaspace::Meta;
use crate::object::{Handle, Obj, new_array, new_instance, new_multi_array, register_finalizer};
use crate::{JResult, JavaThread, link, sync, throw};

impl Running<'_> {
    pub(super) fn non_null(&self, register: u16) -> Obj<'_> {
        self.object(register).expect("null was ruled out")
    }

    #[cold]
    pub(super) fn fail_element(&mut self) -> JResult<()> {
        let cell = self.cell();
        let Some(length) = self.object(cell.b).map(Obj::length) else {
            return Err(self.thread.throw_null_pointer());
        };
        let index = self.get(cell.c) as i32;
        throw!(self.thread, ArrayIndexOutOfBoundsException, "Index {index} out of bounds for length {length}")
    }

    #[cold]
    pub(super) fn fail_array_store(&mut self) -> JResult<()> {
        throw!(self.thread, ArrayStoreException, "{}", self.non_null(self.cell().a).class())
    }

    #[cold]
    pub(super) fn fail_cast(&mut self) -> JResult<()> {
        // SAFETY: the instruction is linked to a class.
        let (class, target) = (self.non_null(self.cell().b).class(), unsafe { self.cell().linked() });
        Err(self.thread.scope(|thread| link::throw_class_cast(thread, class, target)))
    }

    fn produce(&mut self, make: impl FnOnce(&mut JavaThread) -> JResult<Handle>) -> JResult<()> {
        let object = self.thread.scope(|thread| make(thread).map(|object| object.get(thread).bits()))?;
        self.set(self.cell().a, object.into());
        self.advance(1);
        Ok(())
    }

    #[inline(never)]
    pub(super) fn allocate(&mut self, class: Meta<Class>) -> JResult<()> {
        self.produce(|thread| new_instance(thread, class))
    }

    #[inline(never)]
    pub(super) fn allocate_array(&mut self, class: Meta<Class>) -> JResult<()> {
        let length = self.get(self.cell().b) as i32;
        self.produce(|thread| new_array(thread, class, length))
    }

    #[inline(never)]
    pub(super) fn allocate_multi_array(&mut self) -> JResult<()> {
        let (cell, holder) = (self.cell(), self.class());
        let registers = &self.code().register_lists[cell.y() as usize..][..cell.n.into()];
        let lengths: SmallVec<[i32; 4]> =
            registers.iter().map(|&register| self.get(register) as i32).collect();
        self.produce(|thread| {
            let class = link::resolve_class(thread, holder, cell.c)?;
            new_multi_array(thread, class, &lengths)
        })
    }

    /// Completes `Object.<init>`.
    #[cold]
    #[inline(never)]
    pub(super) fn register_finalizer(&mut self) -> JResult<()> {
        let object = self.non_null(self.cell().b).bits();
        // SAFETY: it is rooted before anything collects.
        let object = unsafe { Obj::from_bits(object) }.expect("it is not null");
        self.thread.scope(|thread| register_finalizer(thread, object.root(thread)))?;
        self.advance(2);
        Ok(())
    }

    #[inline(never)]
    pub(super) fn enter_monitor(&mut self) -> JResult<()> {
        self.acquire(self.non_null(self.cell().b).raw());
        self.advance(1);
        Ok(())
    }

    #[inline(never)]
    pub(super) fn exit_monitor(&mut self) -> JResult<()> {
        if !sync::exit(self.thread, self.non_null(self.cell().b)) {
            return Err(sync::throw_not_owner(self.thread));
        }
        self.advance(1);
        Ok(())
    }
}
