//! Lowers calls.
//!
//! A Java method takes its own address, then its arguments as integers, and returns one integer. The thread
//! is in the pinned register.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self as clif, InstBuilder};
use cranelift_codegen::isa::CallConv;
use smallvec::SmallVec;

use super::lower::{Exit, Lowering, TRUSTED, clif_type, word_type};
use super::relocation::Late;
use super::sites::SiteKind;
use super::{REGISTER_ARGUMENTS, Stub};
use crate::ir::{Callee, Op, Symbol, Ty, Value};

type Words = SmallVec<[clif::Value; 8]>;

impl Lowering<'_> {
    fn signature(
        &mut self,
        convention: CallConv,
        args: &[clif::Value],
        result: Option<clif::Type>,
    ) -> clif::SigRef {
        let dfg = &self.cursor.func.dfg;
        let types = || args.iter().map(|&arg| dfg.value_type(arg));
        let same = |known: &clif::Signature| {
            known.call_conv == convention
                && known.params.iter().map(|param| param.value_type).eq(types())
                && known.returns.first().map(|param| param.value_type) == result
        };
        if let Some((known, _)) = dfg.signatures.iter().find(|(_, known)| same(known)) {
            return known;
        }
        let params = types().map(clif::AbiParam::new).collect();
        let returns = result.map(clif::AbiParam::new).into_iter().collect();
        self.cursor.func.import_signature(clif::Signature { params, returns, call_conv: convention })
    }

    fn java_signature(&mut self, args: &[clif::Value], result: Ty) -> clif::SigRef {
        self.signature(CallConv::Winch, args, (result != Ty::Void).then(|| word_type(result)))
    }

    fn stub(&mut self, stub: Stub, signature: clif::SigRef) -> clif::FuncRef {
        if let Some(&(.., known)) =
            self.stub_calls.iter().find(|known| (known.0, known.1) == (stub, signature))
        {
            return known;
        }
        let name =
            self.cursor.func.declare_imported_user_function(clif::UserExternalName::new(0, stub as u32));
        if name.as_u32() as usize == self.lowered.stubs.len() {
            self.lowered.stubs.push(stub);
        }
        let name = clif::ExternalName::user(name);
        let import = self.cursor.func.import_function(clif::ExtFuncData {
            name,
            signature,
            colocated: true,
            patchable: false,
        });
        self.stub_calls.push((stub, signature, import));
        import
    }

    pub fn call_stub(
        &mut self,
        stub: Stub,
        args: &[clif::Value],
        result: Ty,
        site: (SiteKind, Value),
    ) -> clif::Inst {
        let signature = self.java_signature(args, result);
        let callee = self.stub(stub, signature);
        self.exit(Exit::Call(site.0), site.1);
        let call = self.ins().call(callee, args);
        self.end_call_site();
        call
    }

    pub fn call(&mut self, value: Value) -> Option<clif::Value> {
        let node = &self.graph[value];
        let Op::Call { callee, after, on_throw } = node.op else { unreachable!("not a call") };
        let site = (SiteKind::Call { after, on_throw }, value);
        let (target, args) = match callee {
            Callee::Runtime(function) | Callee::Lock(function) => {
                (self.late(I64, Late::Symbol(function)), &node.args[..])
            }
            _ => (self.get(node.args[0]), &node.args[1..]),
        };
        for (index, &arg) in args.iter().enumerate().skip(REGISTER_ARGUMENTS) {
            let mut word = self.word(arg);
            if !self.graph[arg].ty.is_wide() {
                word = self.ins().uextend(I64, word);
            }
            let (thread, offset) = (self.thread(), self.target.arguments_offset + 8 * index as i32);
            self.ins().store(TRUSTED, word, thread, offset);
        }
        let mut words = Words::from_slice(&[target]);
        words.extend(args.iter().take(REGISTER_ARGUMENTS).map(|&arg| self.word(arg)));
        let call = match callee {
            Callee::Runtime(_) | Callee::Lock(_) => self.call_stub(Stub::Runtime, &words, node.ty, site),
            Callee::Method => {
                let entry = self.cursor.ins().load(I64, TRUSTED, target, self.target.entry_offset);
                let signature = self.java_signature(&words, node.ty);
                self.exit(Exit::Call(site.0), site.1);
                let call = self.ins().call_indirect(signature, entry, &words);
                self.end_call_site();
                call
            }
        };
        self.forget_copies();
        let result = self.cursor.func.dfg.inst_results(call).first().copied()?;
        Some(self.word_as(node.ty, result))
    }

    pub fn leaf(&mut self, function: Symbol, result: Ty, args: &[Value]) -> Option<clif::Value> {
        let args: Words = args.iter().map(|&arg| self.get(arg)).collect();
        let signature =
            self.signature(CallConv::SystemV, &args, (result != Ty::Void).then(|| clif_type(result)));
        let callee = self.late(I64, Late::Symbol(function));
        let call = self.ins().call_indirect(signature, callee, &args);
        self.forget_copies();
        self.cursor.func.dfg.inst_results(call).first().copied()
    }
}
