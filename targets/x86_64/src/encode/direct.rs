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

/// Up to eight bytes, from the lowest on. All bits above them are clear.
#[derive(Clone, Copy, Default)]
struct Bytes {
    bits: u64,
    len: u32,
}

impl Bytes {
    #[inline(always)]
    fn byte(byte: u8) -> Bytes {
        Bytes { bits: byte.into(), len: 1 }
    }

    #[inline(always)]
    fn dword(value: i32) -> Bytes {
        Bytes { bits: (value as u32).into(), len: 4 }
    }

    /// No byte at all for a prefix that is zero.
    #[inline(always)]
    fn prefix(prefix: u8) -> Bytes {
        Bytes { bits: prefix.into(), len: (prefix != 0).into() }
    }

    #[inline(always)]
    fn then(self, next: Bytes) -> Bytes {
        Bytes { bits: self.bits | next.bits << (u8::BITS * self.len), len: self.len + next.len }
    }
}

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
    /// ModRM, with its field `reg` clear, and SIB.
    modrm: Bytes,
    offset: Bytes,
    rex: u8,
}

impl Layout {
    /// `None` for a code that iced-x86 has to encode.
    #[inline]
    pub fn of(code: Code) -> Option<&'static Layout> {
        LAYOUTS.get(code as usize)?.as_ref()
    }

    /// Appends the instruction. Operands that the opcode implies may be anything.
    pub fn put(&self, emitter: &mut Emitter, [first, second]: [&Operand; 2], immediate: i64) {
        let field = |operand: &Operand, rex_bit| match *operand {
            Operand::Register(register) => Field::of(register, self.needs_rex_from[0], rex_bit),
            _ => unreachable!("this operand is a register"),
        };
        let mut opcode = Bytes { bits: self.opcode.into(), len: self.opcode_len.into() };
        let (reg, rm) = match self.shape {
            Shape::Load => (field(first, REX_R_BIT), second),
            Shape::Store => (field(second, REX_R_BIT), first),
            Shape::Group(digit) => (Field { bits: digit, rex: 0 }, first),
            Shape::Short => {
                let Field { bits, rex } = field(first, REX_B_BIT);
                opcode.bits |= u64::from(bits) << (u8::BITS * (opcode.len - 1));
                (Field { bits: 0, rex }, &Operand::None)
            }
            Shape::Implied => (Field { bits: 0, rex: 0 }, &Operand::None),
        };
        let Addressing { mut modrm, offset, rex } = self.address(emitter, rm);
        modrm.bits |= u64::from(reg.bits << 3);
        let prefixes = Bytes::prefix(self.prefix).then(Bytes::prefix(self.rex | reg.rex | rex));
        let head = prefixes.then(opcode).then(modrm);
        let tail = offset.then(Bytes { bits: immediate as u64, len: self.immediate_len.into() });

        // Copies of a fixed size need no call.
        let out = emitter.buffer.bytes_mut();
        let start = out.len();
        out.extend_from_slice(&[0; 16]);
        let room = &mut out[start..][..16];
        room[..8].copy_from_slice(&head.bits.to_le_bytes());
        room[head.len as usize % 8..][..8].copy_from_slice(&tail.bits.to_le_bytes());
        out.truncate(start + (head.len + tail.len) as usize);
        if let Operand::Memory(memory) = *rm
            && let Some(reference) = Reference::of(memory)
        {
            reference.relocate(emitter, tail.len);
        }
    }

    #[inline(always)]
    fn address(&self, emitter: &Emitter, rm: &Operand) -> Addressing {
        match *rm {
            Operand::None => Addressing::default(),
            Operand::Register(register) | Operand::Anywhere(register) => {
                let Field { bits, rex } = Field::of(register, self.needs_rex_from[1], REX_B_BIT);
                Addressing { modrm: Bytes::byte(DIRECT | bits), offset: Bytes::default(), rex }
            }
            Operand::Memory(Memory::Indexed { address, index, shift }) => {
                let (base, offset) = locate(emitter, address);
                let base = Field::of(base, FIRST_EXTENDED, REX_B_BIT);
                let (mode, offset) = match offset {
                    0 if base.bits != NO_BASE => (NO_OFFSET, Bytes::default()),
                    -128..128 => (BYTE_OFFSET, Bytes::byte(offset as u8)),
                    _ => (DWORD_OFFSET, Bytes::dword(offset)),
                };
                if index == NO_INDEX && base.bits != NEEDS_SIB {
                    Addressing { modrm: Bytes::byte(mode | base.bits), offset, rex: base.rex }
                } else {
                    with_sib(mode, base, index, shift, offset)
                }
            }
            Operand::Memory(Memory::Scaled { index, shift, offset }) => {
                let base = Field { bits: NO_BASE, rex: 0 };
                with_sib(NO_OFFSET, base, index, shift, Bytes::dword(offset))
            }
            Operand::Memory(Memory::Symbol(..) | Memory::Got(_) | Memory::Constant(_)) => {
                let modrm = Bytes::byte(NO_OFFSET | NO_BASE);
                Addressing { modrm, offset: Bytes::dword(0), rex: 0 }
            }
        }
    }
}

#[inline(always)]
fn with_sib(mode: u8, base: Field, index: Register, shift: u8, offset: Bytes) -> Addressing {
    let scale = if index == NO_INDEX { 0 } else { shift };
    let index = Field::of(index, FIRST_EXTENDED, REX_X_BIT);
    let sib = scale << 6 | index.bits << 3 | base.bits;
    let modrm = Bytes::byte(mode | NEEDS_SIB).then(Bytes::byte(sib));
    Addressing { modrm, offset, rex: base.rex | index.rex }
}
