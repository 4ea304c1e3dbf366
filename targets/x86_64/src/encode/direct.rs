//! Encodes the instructions that need no VEX or EVEX prefix, in a fraction of the time that iced-x86
//! takes. A build with debug assertions compares each of them with what iced-x86 makes.
//!
//! ```text
//! [66 | F2 | F3] [REX] [0F [38 | 3A]] opcode [ModRM [SIB] [offset]] [immediate]
//! ```
//!
//! `build/layouts.rs` makes the table from the one of iced-x86.

use iced_x86::Code;
use legato_isel::Register;

use super::assembler::{Reference, locate};
use crate::Emitter;
use crate::inst::{Memory, NO_INDEX, Operand};

include!(concat!(env!("OUT_DIR"), "/layouts.rs"));

/// Where an instruction's operands go.
#[derive(Clone, Copy)]
enum Shape {
    /// `op r, rm`, or else `op rm, r`.
    Pair { is_register_first: bool },
    /// `op rm`, with this digit in the place of a register.
    Group(u8),
    /// `op r`, in the low bits of the opcode; or nowhere, if that implies all registers.
    InOpcode { has_register: bool },
}

/// What is fixed about the bytes of one [`Code`].
#[derive(Clone, Copy)]
pub struct Layout {
    /// With its escape bytes, from the lowest byte on.
    opcode: u32,
    opcode_len: u8,
    /// Each is zero if there is none.
    prefix: u8,
    rex: u8,
    shape: Shape,
    /// The lowest number that needs a REX prefix, in the field `reg` and in the other. For a byte that
    /// is 4, which would else name `ah`.
    needs_rex_from: [u8; 2],
    immediate_len: u8,
}

const REX: u8 = 0x40;
/// Where a REX prefix has the fourth bit of a number: that in ModRM's `reg`, the index, the base.
const REX_R_BIT: u32 = 2;
const REX_X_BIT: u32 = 1;
const REX_B_BIT: u32 = 0;
const FIRST_EXTENDED: u8 = 8;

/// The top bits of ModRM.
const NO_OFFSET: u8 = 0x00;
const BYTE_OFFSET: u8 = 0x40;
const DWORD_OFFSET: u8 = 0x80;
const DIRECT: u8 = 0xc0;
/// As ModRM's `rm`, the low bits of `rsp` and `r12` mean that a SIB byte follows.
const NEEDS_SIB: u8 = 4;
/// With no offset, the low bits of `rbp` and `r13` mean `rip` in ModRM, and no base in SIB.
const NO_BASE: u8 = 5;

/// More than any instruction takes, with the stores that reach past its end.
const ROOM: usize = 24;

/// A register, or a digit in its place: three bits for a field, and what it needs of a REX prefix.
#[derive(Clone, Copy)]
struct Field {
    bits: u8,
    rex: u8,
}

impl Field {
    #[inline(always)]
    fn of(register: Register, needs_rex_from: u8, rex_bit: u32) -> Field {
        let number = register.number();
        let rex = if number >= needs_rex_from { REX } else { 0 };
        Field { bits: number % FIRST_EXTENDED, rex: rex | (number / FIRST_EXTENDED) << rex_bit }
    }
}

/// The operand that the manuals call `r/m`, encoded.
#[derive(Default)]
struct Addressing {
    /// Its field `reg` is clear.
    modrm: Option<u8>,
    sib: Option<u8>,
    offset: i32,
    offset_len: usize,
    rex: u8,
}

/// Writes an instruction with no branch and no call: each part is stored whole, and the next one
/// overwrites what was too much.
struct Writer<'a> {
    room: &'a mut [u8; ROOM],
    len: usize,
}

impl Writer<'_> {
    #[inline(always)]
    fn put<const N: usize>(&mut self, bytes: [u8; N], len: usize) {
        self.room[self.len % 16..][..N].copy_from_slice(&bytes);
        self.len += len;
    }

    #[inline(always)]
    fn put_byte(&mut self, byte: u8, is_present: bool) {
        self.put([byte], is_present.into());
    }
}

impl Layout {
    /// `None` for a code that iced-x86 has to encode.
    #[inline]
    pub fn of(code: Code) -> Option<&'static Layout> {
        LAYOUTS.get(code as usize)?.as_ref()
    }

    /// Appends the instruction. Operands that the opcode implies may be anything.
    #[inline(always)]
    pub fn put(&self, emitter: &mut Emitter, [first, second]: [&Operand; 2], immediate: i64) {
        let field = |operand: &Operand, rex_bit| match *operand {
            Operand::Register(register) => Field::of(register, self.needs_rex_from[0], rex_bit),
            _ => unreachable!("this operand is a register"),
        };
        let mut opcode = self.opcode;
        let (reg, rm) = match self.shape {
            Shape::Pair { is_register_first } => {
                let (reg, rm) = if is_register_first { (first, second) } else { (second, first) };
                (field(reg, REX_R_BIT), rm)
            }
            Shape::Group(digit) => (Field { bits: digit, rex: 0 }, first),
            Shape::InOpcode { has_register } => {
                let none = Field { bits: 0, rex: 0 };
                let Field { bits, rex } = if has_register { field(first, REX_B_BIT) } else { none };
                opcode |= u32::from(bits) << (8 * (self.opcode_len - 1));
                (Field { rex, ..none }, &Operand::None)
            }
        };
        let mut reference = None;
        let address = self.address(emitter, rm, &mut reference);
        let rex = self.rex | reg.rex | address.rex;

        let out = emitter.buffer.bytes_mut();
        let start = out.len();
        out.extend_from_slice(&[0; ROOM]);
        let mut writer = Writer { room: out.last_chunk_mut().expect("it was just added"), len: 0 };
        writer.put_byte(self.prefix, self.prefix != 0);
        writer.put_byte(rex, rex != 0);
        writer.put(opcode.to_le_bytes(), self.opcode_len.into());
        writer.put_byte(address.modrm.unwrap_or(0) | reg.bits << 3, address.modrm.is_some());
        writer.put_byte(address.sib.unwrap_or(0), address.sib.is_some());
        writer.put(address.offset.to_le_bytes(), address.offset_len);
        writer.put(immediate.to_le_bytes(), self.immediate_len.into());
        let len = writer.len;
        out.truncate(start + len);
        if let Some(reference) = reference.and_then(|&memory| Reference::of(memory)) {
            reference.relocate(emitter, address.offset_len as u32 + u32::from(self.immediate_len));
        }
    }

    /// Sets `reference` if the address needs a relocation.
    #[inline(always)]
    fn address<'a>(
        &self,
        emitter: &Emitter,
        rm: &'a Operand,
        reference: &mut Option<&'a Memory>,
    ) -> Addressing {
        match *rm {
            Operand::Memory(Memory::Indexed { address, index, shift }) => {
                let (base, offset) = locate(emitter, address);
                let base = Field::of(base, FIRST_EXTENDED, REX_B_BIT);
                let (mode, offset_len) = match offset {
                    0 if base.bits != NO_BASE => (NO_OFFSET, 0),
                    -128..128 => (BYTE_OFFSET, 1),
                    _ => (DWORD_OFFSET, 4),
                };
                let plain = Addressing {
                    modrm: Some(mode | base.bits),
                    sib: None,
                    offset,
                    offset_len,
                    rex: base.rex,
                };
                if index != NO_INDEX {
                    plain.with_index(index, shift)
                } else if base.bits == NEEDS_SIB {
                    plain.with_index(NO_INDEX, 0)
                } else {
                    plain
                }
            }
            Operand::Register(register) | Operand::Anywhere(register) => {
                let Field { bits, rex } = Field::of(register, self.needs_rex_from[1], REX_B_BIT);
                Addressing { modrm: Some(DIRECT | bits), rex, ..Addressing::default() }
            }
            Operand::None => Addressing::default(),
            Operand::Memory(Memory::Scaled { index, shift, offset }) => {
                Addressing::without_base(offset).with_index(index, shift)
            }
            Operand::Memory(ref memory) => {
                *reference = Some(memory);
                Addressing::without_base(0)
            }
        }
    }
}

impl Addressing {
    /// As it stands, this counts from `rip`.
    #[inline(always)]
    fn without_base(offset: i32) -> Addressing {
        Addressing { modrm: Some(NO_OFFSET | NO_BASE), sib: None, offset, offset_len: 4, rex: 0 }
    }

    /// Moves the base from ModRM to a SIB byte.
    #[inline(always)]
    fn with_index(self, index: Register, shift: u8) -> Addressing {
        const BASE_BITS: u8 = 7;
        let index = Field::of(index, FIRST_EXTENDED, REX_X_BIT);
        Addressing {
            modrm: self.modrm.map(|modrm| modrm & !BASE_BITS | NEEDS_SIB),
            sib: self.modrm.map(|modrm| shift << 6 | index.bits << 3 | modrm & BASE_BITS),
            rex: self.rex | index.rex,
            ..self
        }
    }
}
