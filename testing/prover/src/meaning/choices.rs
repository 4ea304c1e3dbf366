//! Where arbitrary bits come from.

use legato_mir::{Opcode, Reg};

use crate::smt::Term;

/// Why bits are arbitrary. It lets the two sides of a rewrite choose alike where they do the same.
#[derive(Clone)]
pub struct Cause {
    /// The register and the lane that get the bits.
    pub place: Option<(Reg, u32)>,
    /// The operation that leaves them open, and its operands.
    pub operation: Option<(Opcode, Vec<Term>)>,
}

impl Cause {
    pub const NONE: Cause = Cause { place: None, operation: None };
}

pub trait Choices {
    /// Bits that are chosen once, however often the term is read.
    fn choose(&mut self, cause: Cause, width: u32) -> Term;
}
