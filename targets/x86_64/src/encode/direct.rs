//! Encodes the commonest integer instructions from a table, in a fraction of the time that iced-x86
//! takes. A build with debug assertions compares each of them with what iced-x86 makes.

use iced_x86::{Code, OpKind};
use legato_isel::Register;

use super::assembler::locate;
use crate::Emitter;
use crate::inst::{Memory, NO_INDEX, Operand};
use crate::op::family::{self, Family};
use crate::op::{Alu, Condition, Op, Shift, Size};

/// Where an instruction's first operand goes.
#[derive(Clone, Copy)]
enum Shape {
    /// `op r, rm`
    Load,
    /// `op rm, r`
    Store,
    /// `op rm`, with this digit in the place of a register.
    Group(u8),
    /// `op r`, in the low bits of the opcode.
    Short,
}

#[derive(Clone, Copy)]
struct Form {
    /// With its escape byte, if it has one.
    opcode: u16,
    shape: Shape,
    /// What the prefixes say.
    size: Size,
}

/// The form of each code that has one, at the code's number.
struct Table<const LEN: usize> {
    forms: [Option<Form>; LEN],
    /// How long the table has to be for the codes that have been given to it.
    needed: usize,
}

static FORMS: Table<{ Table::<0>::new().needed }> = Table::new();

impl<const LEN: usize> Table<LEN> {
    const fn new() -> Self {
        use Shape::*;
        let mut table = Table { forms: [None; LEN], needed: 0 };
        let mut index = 0;
        while index < Alu::ALL.len() {
            let forms = Alu::ALL[index].forms();
            let digit = Alu::ALL[index] as u8;
            table.sizes(&forms.store, 8 * digit as u16, Store);
            table.sizes(&forms.load, 8 * digit as u16 + 2, Load);
            table.sizes(&forms.immediate, 0x80, Group(digit));
            table.words(&forms.short_immediate, 0x83, Group(digit));
            index += 1;
        }
        let mut index = 0;
        while index < Shift::ALL.len() {
            let shift = Shift::ALL[index];
            table.words(&shift.forms().by_immediate, 0xc1, Group(shift as u8));
            index += 1;
        }
        let mut index = 0;
        while index < Condition::ALL.len() {
            let condition = Condition::ALL[index];
            table.words(&condition.cmov(), 0x0f40 + condition as u16, Load);
            table.one(condition.set(), 0x0f90 + condition as u16, Group(0), Size::Byte);
            index += 1;
        }
        table.sizes(&family::TEST, 0x84, Store);
        table.sizes(&family::MOV_STORE, 0x88, Store);
        table.sizes(&family::MOV_LOAD, 0x8a, Load);
        table.sizes(&family::MOV_IMMEDIATE, 0xc6, Group(0));
        table.words(&family::LEA, 0x8d, Load);
        table.words(&family::MOVSXD, 0x63, Load);
        table.words(&family::MOVZX_BYTE, 0x0fb6, Load);
        table.words(&family::MOVZX_WORD, 0x0fb7, Load);
        table.words(&family::MOVSX_BYTE, 0x0fbe, Load);
        table.words(&family::MOVSX_WORD, 0x0fbf, Load);
        table.words(&family::INC, 0xff, Group(0));
        table.words(&family::DEC, 0xff, Group(1));
        table.one(Code::Mov_r32_imm32, 0xb8, Short, Size::Dword);
        // These two take 64 bits without a prefix.
        table.one(Code::Push_r64, 0x50, Short, Size::Dword);
        table.one(Code::Pop_r64, 0x58, Short, Size::Dword);
        table
    }

    const fn one(&mut self, code: Code, opcode: u16, shape: Shape, size: Size) {
        let index = code as usize;
        if index < LEN {
            self.forms[index] = Some(Form { opcode, shape, size });
        }
        if index >= self.needed {
            self.needed = index + 1;
        }
    }

    /// The three sizes above a byte, which share an opcode.
    const fn words(&mut self, family: &Family, opcode: u16, shape: Shape) {
        self.one(family.code(Size::Word), opcode, shape, Size::Word);
        self.one(family.code(Size::Dword), opcode, shape, Size::Dword);
        self.one(family.code(Size::Qword), opcode, shape, Size::Qword);
    }

    /// A byte with this opcode, and the other sizes with the next.
    const fn sizes(&mut self, family: &Family, opcode: u16, shape: Shape) {
        self.one(family.code(Size::Byte), opcode, shape, Size::Byte);
        self.words(family, opcode + 1, shape);
    }
}

/// An instruction of up to 15 bytes.
#[derive(Default)]
pub struct Bytes {
    pub all: [u8; 16],
    pub len: usize,
}

impl Bytes {
    #[inline(always)]
    fn push_if(&mut self, is_present: bool, byte: u8) {
        self.all[self.len % 16] = byte;
        self.len += usize::from(is_present);
    }

    /// Appends the low `len` bytes of `value`.
    #[inline(always)]
    fn push_number(&mut self, value: i32, len: usize) {
        self.all[self.len..][..4].copy_from_slice(&value.to_le_bytes());
        self.len += len;
    }
}

/// The number of a register, and whether it needs a REX prefix so as not to be a high byte.
#[inline]
fn name(register: Register, size: Size) -> (u8, bool) {
    (register.number(), size == Size::Byte && register.number() >= 4)
}

/// The bytes of `op` as this `code`, unless it is rare or needs a relocation.
#[inline]
pub fn encode(e: &Emitter, code: Code, op: &Op, operands: &[Operand]) -> Option<Bytes> {
    let Form { mut opcode, shape, size } = (*FORMS.forms.get(code as usize)?)?;
    let ((reg, is_low), rm, rm_size) = match (shape, operands) {
        (Shape::Load, [Operand::Register(reg), rm]) => (name(*reg, op.sizes[0]), rm, op.sizes[1]),
        (Shape::Store, [rm, Operand::Register(reg)]) => (name(*reg, op.sizes[1]), rm, op.sizes[0]),
        (Shape::Group(digit), [rm, ..]) => ((digit, false), rm, op.sizes[0]),
        (Shape::Short, [rm, ..]) => ((0, false), rm, op.sizes[0]),
        _ => return None,
    };
    let ((base, is_base_low), index, shift, offset) = match *rm {
        Operand::Register(register) => (name(register, rm_size), NO_INDEX, 0, None),
        Operand::Memory(Memory::Indexed { address, index, shift }) => {
            let (base, offset) = locate(e, address);
            ((base.number(), false), index, shift, Some(offset))
        }
        _ => return None,
    };
    // A base of `rbp` or `r13` always has an offset, and one of `rsp` or `r12` a SIB byte.
    let (mode, offset_len) = match offset {
        None => (3, 0),
        Some(0) if base & 7 != 5 => (0, 0),
        Some(-128..128) => (1, 1),
        Some(_) => (2, 4),
    };
    let has_sib = offset.is_some() && (index != NO_INDEX || base & 7 == 4);
    let shift = if index == NO_INDEX { 0 } else { shift };
    let (index, is_short) = (index.number(), matches!(shape, Shape::Short));
    let rex = u8::from(size == Size::Qword) << 3 | reg >> 3 << 2 | index >> 3 << 1 | base >> 3;
    opcode |= if is_short { u16::from(base & 7) } else { 0 };
    let mut bytes = Bytes::default();
    bytes.push_if(size == Size::Word, 0x66);
    bytes.push_if(rex != 0 || is_low || is_base_low, 0x40 | rex);
    bytes.push_if(opcode > 0xff, (opcode >> 8) as u8);
    bytes.push_if(true, opcode as u8);
    bytes.push_if(!is_short, mode << 6 | (reg & 7) << 3 | if has_sib { 4 } else { base & 7 });
    bytes.push_if(has_sib, shift << 6 | (index & 7) << 3 | base & 7);
    bytes.push_number(offset.unwrap_or(0), offset_len);
    let immediate_len = match op.immediate_kind {
        None => 0,
        Some(OpKind::Immediate16) => 2,
        Some(OpKind::Immediate32 | OpKind::Immediate32to64) => 4,
        Some(_) => 1,
    };
    bytes.push_number(op.immediate, immediate_len);
    Some(bytes)
}
