//! Branches, and the longer forms that they take when their label is out of reach.

use legato_isel::Register;

use super::constant::split;
use super::instruction::{Instruction, fits_signed};
use crate::inst::Test;
use crate::op::Op;
use crate::registers::{SCRATCH, ZERO};

#[derive(Clone, Copy)]
pub enum Branch {
    Always,
    If(Test),
    /// Puts the label's address in a register.
    Address(Register),
}

pub(crate) const HALF: u32 = 2;
pub(crate) const WORD: u32 = 4;
/// `auipc`, and an instruction that adds the rest of the distance.
pub(crate) const PAIR: u32 = 8;

impl Test {
    pub(crate) fn branch(self, distance: i32) -> Instruction {
        self.op.without_result(self.left, self.right, distance)
    }

    /// The size of a branch that goes only a few bytes.
    pub(super) fn shortest_size(self) -> u32 {
        self.branch(0).size()
    }
}

impl Instruction {
    pub(super) fn size(self) -> u32 {
        if self.compressed().is_some() { HALF } else { WORD }
    }

    /// Appends its form of this size.
    fn append(self, size: u32, out: &mut Vec<u8>) {
        match size {
            HALF => out.extend(self.compressed().expect("it is within reach").to_le_bytes()),
            _ => out.extend(self.word().to_le_bytes()),
        }
    }
}

/// Appends `auipc` to `base`, and then `op` with the rest of the distance.
fn append_pair(op: Op, to: Register, base: Register, distance: i32, out: &mut Vec<u8>) {
    let (high, low) = split(distance.into());
    Op::Auipc.immediate(base, ZERO, high as i32).append(WORD, out);
    op.immediate(to, base, low).append(WORD, out);
}

impl legato_emit::Branch for Branch {
    #[inline]
    fn size(self, distance: i32) -> u32 {
        let reaches = |bits| fits_signed(distance.into(), bits);
        match self {
            Branch::Always if reaches(12) => HALF,
            Branch::Always if reaches(21) => WORD,
            Branch::Always | Branch::Address(_) => PAIR,
            Branch::If(test) if reaches(9) => test.shortest_size(),
            Branch::If(_) if reaches(13) => WORD,
            Branch::If(test) => {
                let skip = test.shortest_size();
                skip + Branch::Always.size(distance.saturating_sub(skip as i32))
            }
        }
    }

    fn encode(self, size: u32, distance: i32, out: &mut Vec<u8>) {
        match (self, size) {
            (Branch::Always, PAIR) => append_pair(Op::Jalr, ZERO, SCRATCH, distance, out),
            (Branch::Always, _) => Op::Jal.immediate(ZERO, ZERO, distance).append(size, out),
            (Branch::Address(to), _) => append_pair(Op::Addi, to, to, distance, out),
            (Branch::If(test), HALF | WORD) => test.branch(distance).append(size, out),
            // The opposite branch skips an unconditional one, which reaches further.
            (Branch::If(test), _) => {
                let skip = test.shortest_size();
                test.inverse().branch(size as i32).append(skip, out);
                Branch::Always.encode(size - skip, distance - skip as i32, out);
            }
        }
    }

    fn pad(size: u32, out: &mut Vec<u8>) {
        for _ in 0..size / HALF {
            Op::Addi.bare().append(HALF, out);
        }
    }
}
