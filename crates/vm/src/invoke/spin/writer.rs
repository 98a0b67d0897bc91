//! Writes class files whose methods have no branches, and so need no stack maps.

use tenure_classfile::{AccessFlags, BasicType, MethodDescriptor, Tag};

use crate::jdk::KnownMethod;

pub(super) mod op {
    pub const LCONST_0: u8 = 0x09;
    pub const SIPUSH: u8 = 0x11;
    pub const LDC_W: u8 = 0x13;
    pub const ILOAD: u8 = 0x15;
    pub const ISTORE: u8 = 0x36;
    pub const AASTORE: u8 = 0x53;
    pub const POP: u8 = 0x57;
    pub const DUP: u8 = 0x59;
    pub const DUP_X2: u8 = 0x5b;
    pub const DUP2: u8 = 0x5c;
    pub const IRETURN: u8 = 0xac;
    pub const RETURN: u8 = 0xb1;
    pub const GETFIELD: u8 = 0xb4;
    pub const PUTFIELD: u8 = 0xb5;
    pub const INVOKEVIRTUAL: u8 = 0xb6;
    pub const INVOKESPECIAL: u8 = 0xb7;
    pub const INVOKESTATIC: u8 = 0xb8;
    pub const INVOKEINTERFACE: u8 = 0xb9;
    pub const NEW: u8 = 0xbb;
    pub const ANEWARRAY: u8 = 0xbd;
    pub const CHECKCAST: u8 = 0xc0;
}

/// Callers keep to this many local variables, so that no instruction needs to be wide.
pub(super) const MAX_SLOTS: usize = 200;
/// Operand stack entries beyond the arguments, enough for any method written here.
const SPARE_STACK: u16 = 16;

/// A count and as many items.
#[derive(Default)]
struct Table {
    count: usize,
    bytes: Vec<u8>,
}

impl Table {
    fn add(&mut self, parts: &[&[u8]]) -> u16 {
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part));
        self.count += 1;
        self.count as u16
    }
}

fn words<const N: usize>(values: [u16; N]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

#[derive(Default)]
pub(super) struct ClassWriter {
    constants: Table,
    interfaces: Table,
    fields: Table,
    methods: Table,
    code_attribute: u16,
    has_overlong_text: bool,
    /// The method being written.
    code: Vec<u8>,
    /// The constant that names the class itself.
    pub this: u16,
}

impl ClassWriter {
    pub fn new(name: &[u8]) -> Self {
        let mut writer = Self::default();
        writer.this = writer.class(name);
        writer.code_attribute = writer.utf8(b"Code");
        writer
    }

    fn utf8(&mut self, text: &[u8]) -> u16 {
        self.has_overlong_text |= text.len() > u16::MAX.into();
        self.constants.add(&[&[Tag::Utf8 as u8], &(text.len() as u16).to_be_bytes(), text])
    }

    fn constant<const N: usize>(&mut self, tag: Tag, operands: [u16; N]) -> u16 {
        self.constants.add(&[&[tag as u8], &words(operands)])
    }

    pub fn class(&mut self, name: &[u8]) -> u16 {
        let name = self.utf8(name);
        self.constant(Tag::Class, [name])
    }

    pub fn member(&mut self, tag: Tag, class: u16, name: &[u8], descriptor: &[u8]) -> u16 {
        let texts = [self.utf8(name), self.utf8(descriptor)];
        let name_and_type = self.constant(Tag::NameAndType, texts);
        self.constant(tag, [class, name_and_type])
    }

    pub fn implement(&mut self, interface: &[u8]) {
        let interface = self.class(interface);
        self.interfaces.add(&[&interface.to_be_bytes()]);
    }

    /// Declares a field, and returns a reference to it.
    pub fn field(&mut self, flags: AccessFlags, name: &[u8], descriptor: &[u8]) -> u16 {
        let header = [flags.bits(), self.utf8(name), self.utf8(descriptor), 0];
        self.fields.add(&[&words(header)]);
        self.member(Tag::FieldRef, self.this, name, descriptor)
    }

    pub fn emit(&mut self, opcode: u8) {
        self.code.push(opcode);
    }

    pub fn emit_with(&mut self, opcode: u8, operand: u16) {
        self.code.push(opcode);
        self.code.extend(operand.to_be_bytes());
    }

    pub fn emit_with_class(&mut self, opcode: u8, class: &[u8]) {
        let class = self.class(class);
        self.emit_with(opcode, class);
    }

    /// The typed instructions come in runs of five: int, long, float, double, reference.
    fn typed(first: u8, kind: BasicType) -> u8 {
        let order = [BasicType::Long, BasicType::Float, BasicType::Double, BasicType::Reference];
        first + order.iter().position(|&other| other == kind).map_or(0, |position| position as u8 + 1)
    }

    pub fn load(&mut self, kind: BasicType, slot: usize) {
        self.code.extend([Self::typed(op::ILOAD, kind), slot as u8]);
    }

    pub fn store_reference(&mut self, slot: usize) {
        self.code.extend([Self::typed(op::ISTORE, BasicType::Reference), slot as u8]);
    }

    pub fn push_string(&mut self, text: &[u8]) {
        let text = self.utf8(text);
        let string = self.constant(Tag::String, [text]);
        self.emit_with(op::LDC_W, string);
    }

    pub fn invoke(&mut self, opcode: u8, tag: Tag, class: &[u8], name: &[u8], descriptor: &[u8]) {
        let class = self.class(class);
        let method = self.member(tag, class, name, descriptor);
        self.emit_with(opcode, method);
        if opcode == op::INVOKEINTERFACE {
            self.code.extend([MethodDescriptor(descriptor).parameter_slots() as u8 + 1, 0]);
        }
    }

    pub fn invoke_known(&mut self, opcode: u8, method: &KnownMethod) {
        let [class, name, descriptor] = method.names().map(str::as_bytes);
        self.invoke(opcode, Tag::MethodRef, class, name, descriptor);
    }

    /// Returns the top of the stack, and makes a method of the instructions so far. They may use
    /// one local beyond the arguments, and pass on `extra_slots` values more than they get.
    pub fn finish_method(&mut self, flags: AccessFlags, name: &[u8], descriptor: &[u8], extra_slots: usize) {
        let signature = MethodDescriptor(descriptor);
        match signature.return_type() {
            BasicType::Void => self.emit(op::RETURN),
            kind => self.emit(Self::typed(op::IRETURN, kind)),
        }
        let code = std::mem::take(&mut self.code);
        let locals = signature.parameter_slots() as u16 + 2;
        let header = words([flags.bits(), self.utf8(name), self.utf8(descriptor), 1, self.code_attribute]);
        let limits = words([2 * locals + extra_slots as u16 + SPARE_STACK, locals]);
        // No exception handlers and no attributes follow the instructions.
        let body = [&limits[..], &(code.len() as u32).to_be_bytes(), &code, &words([0, 0])].concat();
        self.methods.add(&[&header, &(body.len() as u32).to_be_bytes(), &body]);
    }

    /// `None` if a class file cannot hold it. Every other table is shorter than the constant pool.
    pub fn finish(mut self) -> Option<Vec<u8>> {
        let superclass = self.class(b"java/lang/Object");
        let pool_size = u16::try_from(self.constants.count + 1).ok().filter(|_| !self.has_overlong_text)?;
        let flags = AccessFlags::FINAL | AccessFlags::SUPER | AccessFlags::SYNTHETIC;
        let mut file = words([0xCAFE, 0xBABE, 0, tenure_classfile::Version::of_java(17).major, pool_size]);
        file.extend(self.constants.bytes);
        file.extend(words([flags.bits(), self.this, superclass]));
        for table in [self.interfaces, self.fields, self.methods, Table::default()] {
            file.extend((table.count as u16).to_be_bytes());
            file.extend(table.bytes);
        }
        Some(file)
    }
}

#[cfg(test)]
mod tests {
    use super::ClassWriter;

    #[test]
    fn what_outgrows_a_class_file_is_not_written() {
        let named = |length| ClassWriter::new(&vec![b'A'; length]).finish();
        assert!(named(65_535).is_some() && named(65_536).is_none());

        let with_strings = |count| {
            let mut class = ClassWriter::new(b"A");
            (0..count).for_each(|_| class.push_string(b"two constants"));
            class.finish()
        };
        assert!(with_strings(32_764).is_some() && with_strings(32_765).is_none());
    }
}
