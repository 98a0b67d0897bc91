//! Links an instruction to what it names, the first time that it runs.

use tenure_classfile::BasicType;

use super::Running;
use crate::class::{Class, Dispatch, array_of, ensure_initialized};
use crate::code::cell::{Cell, Op, Site};
use crate::link::{self, CallTarget, FieldUse, InvokeKind, Resolved};
use crate::metaspace::Meta;
use crate::{JResult, JavaThread, jdk, throw};

/// What an instruction becomes.
struct Linked {
    op: Op,
    /// A class that must be initialised each time that the instruction runs.
    initializes: Option<Meta<Class>>,
}

impl From<Op> for Linked {
    fn from(op: Op) -> Self {
        Self { op, initializes: None }
    }
}

impl Running<'_> {
    /// Fills in the cell's operands and gives the operation to run. While a class is still being initialised
    /// the cell stays unlinked, so that other threads come here and wait for it.
    #[inline(never)]
    pub(super) fn link(&mut self) -> JResult<Op> {
        let cell = self.cell();
        let unlinked = cell.op();
        if !unlinked.is_unlinked() {
            return Ok(unlinked);
        }
        let is_type_test = matches!(unlinked, Op::LinkCheckCast | Op::LinkInstanceOf);
        if is_type_test && self.object(cell.b).is_none() {
            // Testing null must not load the class.
            return Ok(if unlinked == Op::LinkCheckCast { Op::CheckCast } else { Op::InstanceOf });
        }
        let mut op = unlinked;
        self.thread.scope(|thread| {
            // SAFETY: the same frame is on top.
            let linked = unsafe { Running::new(thread) }.resolve(unlinked)?;
            linked.initializes.map_or(Ok(()), |class| ensure_initialized(thread, class))?;
            op = linked.op;
            if linked.initializes.is_none_or(|class| class.is_initialized()) {
                cell.set_op(op);
            }
            JResult::Ok(())
        })?;
        Ok(op)
    }

    fn resolve(&mut self, unlinked: Op) -> JResult<Linked> {
        let (cell, class) = (self.cell(), self.class());
        match unlinked {
            Op::LinkConstant => link_constant(self.thread, class, cell).map(Linked::from),
            Op::LinkGetStatic => self.link_field(FieldUse { is_static: true, is_write: false }),
            Op::LinkPutStatic => self.link_field(FieldUse { is_static: true, is_write: true }),
            Op::LinkGetField => self.link_field(FieldUse { is_static: false, is_write: false }),
            Op::LinkPutField => self.link_field(FieldUse { is_static: false, is_write: true }),
            Op::LinkVirtual => self.link_call(InvokeKind::Virtual),
            Op::LinkSpecial => self.link_call(InvokeKind::Special),
            Op::LinkStatic => self.link_call(InvokeKind::Static),
            Op::LinkInterface => self.link_call(InvokeKind::Interface),
            Op::LinkDynamic => {
                let (method, site) = (self.frame().method, self.site());
                let bci = self.code().bci_at(self.pc().expect("a call is an instruction"));
                let target = link::resolve_call_site(self.thread, method, bci, site.index)?;
                set_target(cell, site, target);
                Ok(Linked { op: Op::CallAdapter, initializes: Some(target.method.class) })
            }
            _ => link_class(self.thread, class, cell, unlinked),
        }
    }

    fn link_field(&mut self, usage: FieldUse) -> JResult<Linked> {
        let (cell, caller) = (self.cell(), self.frame().method);
        let field = link::resolve_field(self.thread, caller, cell.c, usage)?;
        cell.set_x(field.offset());
        let (get, put) = match field.kind {
            BasicType::Boolean => (Op::GetByte, Op::PutBoolean),
            BasicType::Byte => (Op::GetByte, Op::PutByte),
            BasicType::Char => (Op::GetChar, Op::PutShort),
            BasicType::Short => (Op::GetShort, Op::PutShort),
            BasicType::Long | BasicType::Double => (Op::GetLong, Op::PutLong),
            BasicType::Reference => (Op::GetWord, Op::PutReference),
            _ => (Op::GetWord, Op::PutWord),
        };
        let op = match (usage.is_static, usage.is_write, field.flags.is_volatile()) {
            (false, false, _) => get,
            (false, true, false) => put,
            (false, true, true) => Op::PutVolatile,
            (true, false, _) if get == Op::GetWord => Op::GetStaticWord,
            (true, false, _) => Op::GetStatic,
            (true, true, false) => Op::PutStatic,
            (true, true, true) => Op::PutStaticVolatile,
        };
        if usage.is_static {
            cell.set_y(field.class.mirror_slot().0);
        }
        Ok(Linked { op, initializes: usage.is_static.then_some(field.class) })
    }

    fn link_call(&mut self, kind: InvokeKind) -> JResult<Linked> {
        let (cell, site, class) = (self.cell(), self.site(), self.class());
        let target = link::resolve_method(self.thread, class, site.index, kind)?;
        set_target(cell, site, target);
        let method = target.method;
        let names_holder =
            || link::peek_class(class, class.pool().member(site.index).class) == Some(method.class);
        let op = match kind {
            InvokeKind::Static => Op::CallStatic,
            _ if method.is_static() => Op::CallHandle,
            InvokeKind::Special if method.is_constructor() && jdk::OBJECT.is(method.class) => {
                Op::InitializeObject
            }
            InvokeKind::Special => Op::CallDirect,
            InvokeKind::Interface if method.dispatch != Dispatch::Interface || !names_holder() => {
                Op::CallInterface
            }
            _ if method.dispatch == Dispatch::Direct => Op::CallDirect,
            _ => Op::CallVirtual,
        };
        Ok(Linked { op, initializes: method.is_static().then_some(method.class) })
    }
}

fn set_target(cell: &Cell, site: &Site, target: CallTarget) {
    cell.set_x(target.method.bits());
    if let Some(appendix) = target.appendix {
        site.target.store(appendix.0, std::sync::atomic::Ordering::Relaxed);
    }
}

fn link_constant(thread: &mut JavaThread, class: Meta<Class>, cell: &Cell) -> JResult<Op> {
    let (op, bits) = match link::resolve_constant(thread, class, cell.c)? {
        Resolved::Object(slot) => (Op::LoadRoot, slot.0.into()),
        Resolved::Primitive(bits) => (Op::Constant, bits),
    };
    cell.set_x(bits as u32);
    cell.set_y((bits >> 32) as u32);
    Ok(op)
}

fn link_class(thread: &mut JavaThread, holder: Meta<Class>, cell: &Cell, unlinked: Op) -> JResult<Linked> {
    let named = link::resolve_class(thread, holder, cell.c)?;
    let (op, class) = match unlinked {
        Op::LinkNew => (Op::New, named),
        Op::LinkNewArray => (Op::NewArray, array_of(thread, named)?),
        Op::LinkCheckCast => (Op::CheckCast, named),
        _ => (Op::InstanceOf, named),
    };
    if op == Op::New && (class.shape().is_none() || class.is_array() || class.flags.is_abstract()) {
        throw!(thread, InstantiationError, "{class}");
    }
    cell.set_x(class.bits());
    cell.set_y(class.shape().map_or(0, |shape| shape.0));
    Ok(Linked { op, initializes: (op == Op::New).then_some(class) })
}
