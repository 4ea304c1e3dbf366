//! Encodes the commonest integer instructions from a table, in a fraction of the time that iced-x86
//! takes. A build with debug assertions compares each of them with what iced-x86 makes.
//!
//! ```text
//! [66] [REX] [0F] opcode [ModRM [SIB] [offset]] [immediate]
//! ```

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
    /// Nowhere: the opcode implies all registers.
    Implied,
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
            table.sizes(&forms.accumulator, 8 * digit as u16 + 4, Implied);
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
        table.sizes(&family::TEST_IMMEDIATE, 0xf6, Group(0));
        table.sizes(&family::TEST_ACCUMULATOR, 0xa8, Implied);
        table.sizes(&family::NOT, 0xf6, Group(2));
        table.sizes(&family::NEG, 0xf6, Group(3));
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
        // These take 64 bits without a prefix.
        table.one(Code::Retnq, 0xc3, Implied, Size::Dword);
        table.one(Code::Leaveq, 0xc9, Implied, Size::Dword);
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

const OPERAND_SIZE_PREFIX: u8 = 0x66;
const REX: u8 = 0x40;
const REX_W: u8 = REX | 8;
/// Each of these gives the fourth bit of a register's number: that in ModRM's `reg`, the index, the base.
const REX_R: u8 = REX | 4;
const REX_X: u8 = REX | 2;
const REX_B: u8 = REX | 1;

/// The top bits of ModRM.
const NO_OFFSET: u8 = 0x00;
const BYTE_OFFSET: u8 = 0x40;
const DWORD_OFFSET: u8 = 0x80;
const DIRECT: u8 = 0xc0;
/// As ModRM's `rm`, the low bits of `rsp` and `r12` mean that a SIB byte follows.
const NEEDS_SIB: u8 = 4;
/// With no offset, the low bits of `rbp` and `r13` mean that there is no base.
const NEEDS_OFFSET: u8 = 5;

/// An instruction of up to 15 bytes.
#[derive(Default)]
pub struct Bytes {
    pub all: [u8; 16],
    pub len: usize,
}

impl Bytes {
    #[inline(always)]
    fn push(&mut self, byte: u8) {
        self.all[self.len] = byte;
        self.len += 1;
    }

    /// Appends the low `len` bytes of `value`.
    #[inline(always)]
    fn push_number(&mut self, value: i32, len: usize) {
        self.all[self.len..][..4].copy_from_slice(&value.to_le_bytes());
        self.len += len;
    }

    /// Appends the prefixes and the opcode. `rex` is zero if the registers need none.
    #[inline(always)]
    fn push_opcode(&mut self, opcode: u16, size: Size, mut rex: u8) {
        match size {
            Size::Word => self.push(OPERAND_SIZE_PREFIX),
            Size::Qword => rex |= REX_W,
            Size::Byte | Size::Dword => {}
        }
        if rex != 0 {
            self.push(rex);
        }
        let [escape, last] = opcode.to_be_bytes();
        if escape != 0 {
            self.push(escape);
        }
        self.push(last);
    }
}

/// A register, or a digit in its place: three bits for a field, and what it needs of a REX prefix.
#[derive(Clone, Copy)]
struct Field {
    bits: u8,
    rex: u8,
}

impl Field {
    /// `extension` is the REX prefix that extends this field.
    #[inline(always)]
    fn of(register: Register, size: Size, extension: u8) -> Field {
        let number = register.number();
        let rex = if number >= 8 {
            extension
        } else if size == Size::Byte && number >= 4 {
            // Without a prefix, this number would name `ah`, `ch`, `dh` or `bh`.
            REX
        } else {
            0
        };
        Field { bits: number % 8, rex }
    }
}

/// The bytes of `op` as this `code`, unless it is rare or needs a relocation.
#[inline(always)]
pub fn encode(emitter: &Emitter, code: Code, op: &Op, operands: &[Operand]) -> Option<Bytes> {
    let form = (*FORMS.forms.get(code as usize)?)?;
    let [first_size, second_size] = op.sizes;
    let mut bytes = Bytes::default();
    match (form.shape, operands) {
        (Shape::Load, &[Operand::Register(reg), ref rm]) => {
            push_modrm(
                &mut bytes,
                emitter,
                form,
                Field::of(reg, first_size, REX_R),
                rm,
                second_size,
            )?;
        }
        (Shape::Store, &[ref rm, Operand::Register(reg)]) => {
            push_modrm(
                &mut bytes,
                emitter,
                form,
                Field::of(reg, second_size, REX_R),
                rm,
                first_size,
            )?;
        }
        (Shape::Group(digit), [rm, ..]) => {
            push_modrm(&mut bytes, emitter, form, Field { bits: digit, rex: 0 }, rm, first_size)?;
        }
        (Shape::Short, &[Operand::Register(register), ..]) => {
            let field = Field::of(register, first_size, REX_B);
            bytes.push_opcode(form.opcode | u16::from(field.bits), form.size, field.rex);
        }
        (Shape::Implied, _) => bytes.push_opcode(form.opcode, form.size, 0),
        _ => return None,
    }
    match op.immediate_kind {
        None => {}
        Some(OpKind::Immediate16) => bytes.push_number(op.immediate, 2),
        Some(OpKind::Immediate32 | OpKind::Immediate32to64) => bytes.push_number(op.immediate, 4),
        Some(_) => bytes.push(op.immediate as u8),
    }
    Some(bytes)
}

/// Appends all but the immediate of an instruction that has a ModRM byte, if `rm` is of a common kind.
#[inline(always)]
fn push_modrm(
    bytes: &mut Bytes,
    emitter: &Emitter,
    form: Form,
    reg: Field,
    rm: &Operand,
    rm_size: Size,
) -> Option<()> {
    match *rm {
        Operand::Register(register) => {
            let rm = Field::of(register, rm_size, REX_B);
            bytes.push_opcode(form.opcode, form.size, reg.rex | rm.rex);
            bytes.push(DIRECT | reg.bits << 3 | rm.bits);
        }
        Operand::Memory(Memory::Indexed { address, index, shift }) => {
            let (base, offset) = locate(emitter, address);
            let base = Field::of(base, Size::Qword, REX_B);
            let has_index = index != NO_INDEX;
            let index = Field::of(index, Size::Qword, REX_X);
            let (mode, offset_len) = match offset {
                0 if base.bits != NEEDS_OFFSET => (NO_OFFSET, 0),
                -128..128 => (BYTE_OFFSET, 1),
                _ => (DWORD_OFFSET, 4),
            };
            bytes.push_opcode(form.opcode, form.size, reg.rex | index.rex | base.rex);
            if has_index || base.bits == NEEDS_SIB {
                let scale = if has_index { shift } else { 0 };
                bytes.push(mode | reg.bits << 3 | NEEDS_SIB);
                bytes.push(scale << 6 | index.bits << 3 | base.bits);
            } else {
                bytes.push(mode | reg.bits << 3 | base.bits);
            }
            bytes.push_number(offset, offset_len);
        }
        _ => return None,
    }
    Some(())
}
