//! Where an instruction keeps its registers: the definitions, then the uses.
//!
//! Most have at most three, which lie in the instruction itself. More lie in the function's pool.

use std::ops::Range;

use crate::Reg;

const INLINE_CAPACITY: usize = 3;

/// A number up to [`INLINE_CAPACITY`], which indexes the registers with no check.
#[derive(Clone, Copy, Debug)]
pub(super) enum Count {
    Zero,
    One,
    Two,
    Three,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Operands {
    /// The registers past `len` mean nothing.
    Inline {
        def_count: Count,
        len: Count,
        regs: [Reg; INLINE_CAPACITY],
    },
    Pooled {
        def_count: u32,
        len: u32,
        start: u32,
    },
}

impl Count {
    #[inline]
    fn new(count: usize) -> Option<Count> {
        match count {
            0 => Some(Count::Zero),
            1 => Some(Count::One),
            2 => Some(Count::Two),
            3 => Some(Count::Three),
            _ => None,
        }
    }
}

#[inline]
fn range(start: u32, len: u32) -> Range<usize> {
    start as usize..start as usize + len as usize
}

impl Operands {
    #[inline(always)]
    pub fn new(pool: &mut Vec<Reg>, defs: &[Reg], uses: &[Reg]) -> Operands {
        let len = defs.len() + uses.len();
        if let Some(len) = Count::new(len)
            && let Some(def_count) = Count::new(defs.len())
        {
            let mut all = defs.iter().chain(uses);
            let regs = std::array::from_fn(|_| all.next().copied().unwrap_or(Reg::FIRST));
            return Operands::Inline { def_count, len, regs };
        }
        let start = pool.len() as u32;
        pool.extend_from_slice(defs);
        pool.extend_from_slice(uses);
        Operands::Pooled { def_count: defs.len() as u32, len: len as u32, start }
    }

    #[inline(always)]
    pub fn all<'a>(&'a self, pool: &'a [Reg]) -> &'a [Reg] {
        match *self {
            Operands::Inline { len, ref regs, .. } => &regs[..len as usize],
            Operands::Pooled { len, start, .. } => &pool[range(start, len)],
        }
    }

    #[inline(always)]
    pub fn defs<'a>(&'a self, pool: &'a [Reg]) -> &'a [Reg] {
        match *self {
            Operands::Inline { def_count, ref regs, .. } => &regs[..def_count as usize],
            Operands::Pooled { def_count, start, .. } => &pool[range(start, def_count)],
        }
    }

    #[inline(always)]
    pub fn uses<'a>(&'a self, pool: &'a [Reg]) -> &'a [Reg] {
        match *self {
            Operands::Inline { def_count, len, ref regs } => {
                &regs[def_count as usize..len as usize]
            }
            Operands::Pooled { def_count, len, start } => {
                &pool[range(start + def_count, len - def_count)]
            }
        }
    }

    /// The definitions, and the uses.
    #[inline]
    pub fn split_mut<'a>(&'a mut self, pool: &'a mut [Reg]) -> (&'a mut [Reg], &'a mut [Reg]) {
        match *self {
            Operands::Inline { def_count, len, ref mut regs } => {
                regs[..len as usize].split_at_mut(def_count as usize)
            }
            Operands::Pooled { def_count, len, start } => {
                pool[range(start, len)].split_at_mut(def_count as usize)
            }
        }
    }

    /// Keeps the first `count` uses, of which there are at least as many.
    pub fn truncate_uses(&mut self, count: usize) {
        match self {
            Operands::Inline { def_count, len, .. } => {
                *len = Count::new(*def_count as usize + count).expect("it does not grow");
            }
            Operands::Pooled { def_count, len, .. } => *len = *def_count + count as u32,
        }
    }

    /// The places of the registers that lie in the instruction. Each holds one of the function's, if it
    /// has any.
    #[inline]
    pub fn inline_mut(&mut self) -> Option<&mut [Reg; INLINE_CAPACITY]> {
        match self {
            Operands::Inline { regs, .. } => Some(regs),
            Operands::Pooled { .. } => None,
        }
    }
}
