//! Encodes the commonest integer instructions from a table, in a fraction of the time that iced-x86
//! takes. A build with debug assertions compares each of them with what iced-x86 makes.

use iced_x86::Code::{self, *};
use iced_x86::OpKind;
use legato_isel::Register;

use super::assembler::locate;
use crate::Emitter;
use crate::inst::{Memory, NO_INDEX, Operand};
use crate::op::{ALU, Op, Size};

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

struct Table([Option<Form>; Movsx_r64_rm16 as usize + 1]);

impl Table {
    const fn one(&mut self, code: usize, opcode: u16, shape: Shape, size: Size) {
        self.0[code] = Some(Form { opcode, shape, size });
    }

    /// The three codes from `word` on.
    const fn words(&mut self, word: usize, opcode: u16, shape: Shape) {
        let mut size = 1;
        while size < Size::ALL.len() {
            self.one(word + size - 1, opcode, shape, Size::ALL[size]);
            size += 1;
        }
    }

    /// The code for bytes, and the three after it.
    const fn sizes(&mut self, byte: usize, opcode: u16, shape: Shape) {
        self.one(byte, opcode, shape, Size::Byte);
        self.words(byte + 1, opcode + 1, shape);
    }
}

static FORMS: Table = {
    use Shape::*;
    let mut table = Table([None; _]);
    let mut digit = 0;
    while digit < 8 {
        let (alu, group) = (ALU[digit] as usize, Group(digit as u8));
        table.sizes(alu, 8 * digit as u16, Store);
        table.sizes(alu + 4, 8 * digit as u16 + 2, Load);
        table.one(Add_rm8_imm8 as usize + digit, 0x80, group, Size::Byte);
        table.words(Add_rm16_imm16 as usize + 3 * digit, 0x81, group);
        table.words(Add_rm16_imm8 as usize + 3 * digit, 0x83, group);
        table.words(Rol_rm16_imm8 as usize + 3 * digit, 0xc1, group);
        digit += 1;
    }
    let mut condition = 0;
    while condition < 16 {
        table.words(Cmovo_r16_rm16 as usize + 3 * condition, 0x0f40 + condition as u16, Load);
        table.one(Seto_rm8 as usize + condition, 0x0f90 + condition as u16, Group(0), Size::Byte);
        condition += 1;
    }
    table.sizes(Test_rm8_r8 as usize, 0x84, Store);
    table.sizes(Mov_rm8_r8 as usize, 0x88, Store);
    table.sizes(Mov_r8_rm8 as usize, 0x8a, Load);
    table.words(Lea_r16_m as usize, 0x8d, Load);
    table.words(Movsxd_r16_rm16 as usize, 0x63, Load);
    table.words(Movzx_r16_rm8 as usize, 0x0fb6, Load);
    table.words(Movzx_r16_rm16 as usize, 0x0fb7, Load);
    table.words(Movsx_r16_rm8 as usize, 0x0fbe, Load);
    table.words(Movsx_r16_rm16 as usize, 0x0fbf, Load);
    table.words(Inc_rm16 as usize, 0xff, Group(0));
    table.words(Dec_rm16 as usize, 0xff, Group(1));
    table.one(Mov_rm8_imm8 as usize, 0xc6, Group(0), Size::Byte);
    table.words(Mov_rm16_imm16 as usize, 0xc7, Group(0));
    table.one(Mov_r32_imm32 as usize, 0xb8, Short, Size::Dword);
    // These two take 64 bits without a prefix.
    table.one(Push_r64 as usize, 0x50, Short, Size::Dword);
    table.one(Pop_r64 as usize, 0x58, Short, Size::Dword);
    table
};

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
    let Form { mut opcode, shape, size } = (*FORMS.0.get(code as usize)?)?;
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
