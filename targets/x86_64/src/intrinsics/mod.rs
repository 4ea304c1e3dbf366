//! The table of target operations. `select/target_op` has the instructions of each [`Encoding`], and
//! [`expand`] replaces those that have a generic meaning.

mod avx512;
mod expand;
mod floats;
mod integers;
mod members;
mod system;

use std::sync::LazyLock;

use iced_x86::{Code, Mnemonic};
use legato_isel::TargetOpTable;
use legato_mir::{FloatPredicate, Opcode};

pub use expand::{carrier, expand};

use crate::Feature;
use crate::op::{Alu, Condition};

type Table = TargetOpTable<Feature, Encoding>;

pub static OPERATIONS: LazyLock<Table> = LazyLock::new(|| {
    Table::new(|table| {
        integers::fill(table);
        floats::fill(table);
        avx512::fill(table);
        system::fill(table);
    })
});

/// Of a vector instruction's operands, a pointer stands for the memory there. A constant is its
/// immediate, or its rounding mode if only some values are allowed.
#[derive(Clone, Copy)]
pub enum Encoding {
    /// The instruction has the same operands.
    Plain(Mnemonic),
    /// It has them in the opposite order.
    Swapped(Mnemonic),
    /// It has its one operand twice: for the first lane, and for the others.
    FirstLane(Mnemonic),
    /// Its result replaces the first operand.
    Updating(Mnemonic),
    /// Under SSE, its last operand is in `xmm0`.
    WithXmm0(Mnemonic),
    /// The count is an integer.
    Shift(Mnemonic),
    /// The result is one if the flags then meet the condition. Integer operands are masks.
    Flag(Mnemonic, Condition),
    /// A comparison of strings, whose lengths go in `eax` and `edx` if it has them.
    Strings(Mnemonic, StringsResult),
    /// `maskmovdqu`, whose address is in `rdi`.
    StoreBytes,

    /// The last two values are the lanes to keep and the mask.
    Masked(Mnemonic),
    /// The last value is the mask, and the result replaces the first operand.
    MaskedUpdating {
        mnemonic: Mnemonic,
        clears: bool,
    },
    /// The result is a mask. It is cleared where a last integer operand is.
    ToMask(Mnemonic),
    /// Both operands and the result are masks.
    OfMasks(Mnemonic),
    /// A value, a pointer and a mask, with the first two in either order.
    MaskedStore(Mnemonic),
    /// A pointer, a mask and the lanes to keep.
    MaskedLoad(Mnemonic),
    /// The lanes to keep, a pointer, indices, a mask and a scale.
    Gather,
    /// A pointer, a mask, indices, the lanes and a scale.
    Scatter,

    /// `op r, r/m`, where the two may differ in size.
    Checksum(Code),
    /// `op r, r, r`, for 32 and for 64 bits.
    ThreeIntegers([Code; 2]),
    /// It takes a carry and two terms, and gives a carry and the result.
    WithCarry(Alu),
    /// An instruction without operands.
    Bare(Code),
    /// The same, but it destroys all vector registers.
    ClearVectors(Code),
    /// `op m`, with any further operands in `edx` and `eax`.
    OnMemory(Code),
    /// `op r`, which writes the register. A second result is the carry flag.
    ReadRegister(Code),
    /// `op r`, which reads it.
    WriteRegister(Code),
    /// It leaves a quadword in `edx:eax`. An operand or a second result is in `ecx`.
    ReadPair(Code),
    ThreadPointer,
    FrameBase,
    /// C's `FLT_ROUNDS`.
    RoundingMode,
    /// `__builtin_setjmp` and `__builtin_longjmp`.
    SetJump,
    LongJump,

    Generic(Meaning),
}

#[derive(Clone, Copy)]
pub enum StringsResult {
    /// In `ecx`.
    Index,
    /// In `xmm0`.
    Mask,
    Flag(Condition),
}

/// What an operation is in generic instructions.
#[derive(Clone, Copy)]
pub enum Meaning {
    /// This one, with the same operands.
    Same(Opcode),
    /// A comparison of the first lanes.
    CompareFirst(FloatPredicate),
    /// The integer in each lane.
    Splat,
}
