//! Small integers, which a function's instructions share. They stand at the start of its entry.
//!
//! A third of all operands are such constants, and few of them differ.

use legato_mir::{Cursor, Inst, Reg, Type};

use super::Body;

const INDEX_BITS: u32 = 7;

pub struct Constants {
    /// A constant that has been pushed out by another is just made again.
    recent: [Option<(Reg, i64)>; 1 << INDEX_BITS],
    last: Option<Inst>,
}

impl Default for Constants {
    fn default() -> Self {
        Constants { recent: [None; _], last: None }
    }
}

impl Body<'_, '_> {
    /// A scalar integer or pointer.
    #[inline]
    pub(super) fn integer(&mut self, ty: Type, value: i64) -> Reg {
        let key = (value as u64).wrapping_add(u64::from(ty.bits()) << 32);
        let index = (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - INDEX_BITS)) as usize;
        match self.constants.recent[index] {
            Some((reg, known)) if known == value && self.mir.ty(reg) == ty => reg,
            _ => self.new_integer(ty, value, index),
        }
    }

    fn new_integer(&mut self, ty: Type, value: i64, index: usize) -> Reg {
        let (func, entry) = (&*self.mir.func, self.mir.func.entry());
        let next = self.constants.last.map_or(func.first_inst(entry), |last| func.next_inst(last));
        let place = next.map_or(Cursor::End(entry), Cursor::Before);
        let cursor = std::mem::replace(&mut self.mir.cursor, place);
        let reg = self.mir.constant(ty, value);
        self.mir.cursor = cursor;
        self.constants.recent[index] = Some((reg, value));
        self.constants.last = self.mir.func.def(reg);
        reg
    }
}
