//! The table of target operations. `select/target_op.rs` has the instructions of each [`Encoding`].

mod crypto;
mod floats;
mod integers;
mod structures;
mod system;

use std::sync::LazyLock;

use legato_isel::{Expansion, Slot, TargetOpTable};
use legato_legalizer::types::*;
use legato_mir::{Opcode, Regs, Type};

pub(crate) use floats::on_halves;
pub(crate) use system::{READ_SYSTEM_REGISTER, WRITE_SYSTEM_REGISTER, system_register};

use crate::encode::{Lanes, Packed, ShiftLeft, ShiftRight, Structure, Word};
use crate::features::Feature;

type Table = TargetOpTable<Feature, Encoding>;

pub(crate) static OPERATIONS: LazyLock<Table> = LazyLock::new(|| {
    Table::new(|table| {
        integers::add(table);
        floats::add(table);
        structures::add(table);
        crypto::add(table);
        system::add(table);
    })
});

/// A type beside an instruction is its arrangement. One with a single lane gives the scalar form,
/// whose integers travel through vector registers.
#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    /// It becomes this generic instruction.
    Generic(Opcode),
    /// It becomes what the function builds.
    Expanded(fn(&mut Expansion) -> Regs),
    /// If the instruction reads its destination, that is the first operand. So too for a shift.
    Integers(Lanes, Type),
    Floats(Packed, Type),
    /// The last operand is the amount.
    Left(ShiftLeft, Type),
    Right(ShiftRight, Type),
    /// It converts floats to half a register, and has a form for the upper half too.
    Narrowing(Word),
    /// Only the registers are left to fill in, and a constant at the bit `field` if there is one.
    Fixed {
        word: Word,
        registers: Registers,
        field: u32,
    },
    /// A load or a store of so many consecutive registers.
    Structures(Structure, u32, Type),
    /// A look-up in so many consecutive registers.
    LookUp {
        count: u32,
        keeps: bool,
    },
    /// A random number from this system register, and whether there was none.
    Random(Word),
}

/// Where the values of a [`Encoding::Fixed`] are. They go to Rd, Rn, Rm and Ra in turn.
#[derive(Clone, Copy)]
pub(crate) enum Registers {
    /// Each is in the bank of its type.
    Own,
    /// All are in vector registers.
    Vector,
    /// The same, and the first operand is in Rd.
    Update,
    /// The one operand is in both Rd and Rn.
    InPlace,
    /// The word has them already: the operands and then the results, from [`FIRST_PINNED`] on.
    Pinned,
}

/// The number of an integer register.
pub(crate) const FIRST_PINNED: u8 = 8;

impl Encoding {
    /// Puts the constant operand at this bit.
    fn at(mut self, bit: u32) -> Encoding {
        if let Encoding::Fixed { field, .. } = &mut self {
            *field = bit;
        }
        self
    }
}

fn fixed(registers: Registers, word: impl Into<Word>) -> Encoding {
    Encoding::Fixed { word: word.into(), registers, field: 0 }
}

fn plain(word: impl Into<Word>) -> Encoding {
    fixed(Registers::Own, word)
}

fn vector(word: impl Into<Word>) -> Encoding {
    fixed(Registers::Vector, word)
}

fn update(word: impl Into<Word>) -> Encoding {
    fixed(Registers::Update, word)
}

pub(crate) fn expand(expansion: &mut Expansion) -> Option<Regs> {
    match OPERATIONS[expansion.row].encoding {
        Encoding::Generic(opcode) => {
            let uses = expansion.uses.clone();
            let ty = expansion.results[0];
            Some(Regs::from_slice(&[expansion.value(opcode, ty, &uses, legato_mir::Imm::None)]))
        }
        Encoding::Expanded(build) => Some(build(expansion)),
        _ => None,
    }
}

/// A vector of one lane lies in a vector register, as an `f64` does. Short floats go as their bits.
pub(crate) fn carrier(ty: Type) -> Option<Type> {
    match ty.element() {
        I64 | F64 if ty.lanes() == 1 => Some(F64),
        F16 | BF16 => Some(ty.as_int()),
        _ => None,
    }
}

const V1I64: Type = I64.vector(1);
const V1F64: Type = F64.vector(1);
const V4F16: Type = F16.vector(4);
const V8F16: Type = F16.vector(8);
const V4BF16: Type = BF16.vector(4);
const V8BF16: Type = BF16.vector(8);

const BYTES: [Type; 2] = [V8I8, V16I8];
/// Lanes of less than 64 bits.
const NARROW: [Type; 6] = [V8I8, V16I8, V4I16, V8I16, V2I32, V4I32];
const INTEGERS: [Type; 7] = [V8I8, V16I8, V4I16, V8I16, V2I32, V4I32, V2I64];

/// The members of two families.
fn both<T>(
    first: impl IntoIterator<Item = T>,
    second: impl IntoIterator<Item = T>,
) -> impl Iterator<Item = T> {
    first.into_iter().chain(second)
}

/// The index of a lane of `ty`, as a constant of the type `index`.
fn lane_of(ty: Type, index: Type) -> Slot {
    Slot::between(index, 0, u64::from(ty.lanes()) - 1)
}

/// The amount of a shift to the right of lanes like those of `ty`.
fn right_amount(ty: Type) -> Slot {
    Slot::between(I32, 1, ty.element_bits().into())
}
