//! Merges an instruction into an earlier load or store, once registers and offsets are known.
//!
//! An access to the neighbouring bytes makes a pair, and a step of the base makes an indexed form.
//! Either takes effect earlier than it would have, so nothing in between may name a register that
//! it needs. Each event is stamped with a time that only grows, so nothing is ever cleared.

use legato_emit::Label;
use legato_isel::Register;

use super::Emitter;
use super::access::{Access, Direction, Indexing};
use super::word::Word;
use crate::inst::SP;

#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub access: Access,
    pub value: Register,
    pub base: Register,
    pub offset: i32,
}

#[derive(Clone, Copy)]
struct Candidate {
    transfer: Transfer,
    /// The upper value, if it is a pair already.
    second: Option<Register>,
    /// The label of the straight code that it is in.
    start: Label,
    /// Where its word is among the fixed bytes.
    position: usize,
    time: u64,
}

#[derive(Default)]
pub struct History {
    /// Counts loads and stores. What happens between two has the time of the later one.
    now: u64,
    /// The latest access through each base register.
    candidates: [Option<Candidate>; 32],
    /// When each register of each bank was last read or written.
    named: [[u64; 32]; 2],
    stored: u64,
    /// The latest instruction that nothing moves across.
    barrier: u64,
}

impl History {
    #[inline]
    pub(super) fn name<const N: usize>(&mut self, registers: [Register; N]) {
        for register in registers {
            self.named[register.bank() as usize][usize::from(register.number() % 32)] = self.now;
        }
    }

    /// Number 31 never changes: a move of the stack pointer is a barrier.
    #[inline]
    fn is_named_since(&self, register: Register, time: u64) -> bool {
        register != SP
            && self.named[register.bank() as usize][usize::from(register.number())] > time
    }

    #[inline]
    pub(crate) fn bar(&mut self) {
        self.barrier = self.now;
    }

    /// Notes an access, which names these registers.
    #[inline]
    pub(super) fn access<const N: usize>(&mut self, access: Access, registers: [Register; N]) {
        self.name(registers);
        if access.direction == Direction::Store || !access.is_plain {
            self.stored = self.now;
        }
        self.now += 1;
    }
}

impl Candidate {
    fn rewrite(&self, e: &mut Emitter, indexing: Indexing, offset: i32) -> Option<()> {
        let Transfer { access, value, base, .. } = self.transfer;
        let word = match self.second {
            Some(second) => access.pair(indexing, offset, second)?,
            None => access.immediate(indexing, offset)?,
        };
        let bytes = word.registers(value, [base]).bytes();
        e.buffer.bytes_mut()[self.position..][..bytes.len()].copy_from_slice(&bytes);
        Some(())
    }
}

/// Puts an access that later instructions may be merged into.
#[inline]
pub(super) fn put(e: &mut Emitter, word: Word, transfer: Transfer) {
    let Transfer { access, value, base, .. } = transfer;
    let (start, position, time) = (e.start(), e.buffer.bytes_mut().len(), e.scratch.now);
    let candidate = Candidate { transfer, second: None, start, position, time };
    e.scratch.candidates[usize::from(base.number())] = access.is_plain.then_some(candidate);
    e.scratch.access(access, [value, base]);
    e.buffer.put(&word.registers(value, [base]).bytes());
}

/// The latest access through `base`, if that still holds the same address.
#[inline]
fn through(e: &Emitter, base: Register) -> Option<Candidate> {
    e.scratch.candidates[usize::from(base.number())].filter(|candidate| {
        let Transfer { access, value, .. } = candidate.transfer;
        let is_loaded = access.direction != Direction::Store
            && (value == base || candidate.second == Some(base));
        candidate.start == e.start()
            && e.scratch.barrier <= candidate.time
            && !e.scratch.is_named_since(base, candidate.time)
            && !is_loaded
    })
}

/// Does `next` as half of a pair, if that is possible.
#[inline]
pub(super) fn into_pair(e: &mut Emitter, next: Transfer) -> Option<()> {
    let mut pair = through(e, next.base)?;
    let (first, history) = (pair.transfer, &*e.scratch);
    let can_move = match next.access.direction {
        Direction::Store => history.now == pair.time + 1,
        _ => history.stored <= pair.time && first.value != next.value,
    };
    if first.access != next.access
        || first.offset.abs_diff(next.offset) != next.access.bytes() as u32
        || pair.second.is_some()
        || history.is_named_since(next.value, pair.time)
        || !can_move
    {
        return None;
    }
    let (lower, upper) = if first.offset < next.offset { (first, next) } else { (next, first) };
    (pair.transfer, pair.second) = (lower, Some(upper.value));
    pair.rewrite(e, Indexing::None, lower.offset)?;
    e.scratch.candidates[usize::from(next.base.number())] = Some(pair);
    e.scratch.name([next.value]);
    Some(())
}

/// Has an access through `base` add `step` to it, if that is possible.
pub(super) fn into_indexing(e: &mut Emitter, base: Register, step: i32) -> Option<()> {
    let candidate = through(e, base).filter(|candidate| {
        base != SP && candidate.transfer.value != base && candidate.second != Some(base)
    })?;
    let indexing = match candidate.transfer.offset {
        0 => Indexing::After,
        offset if offset == step => Indexing::Before,
        _ => return None,
    };
    candidate.rewrite(e, indexing, step)?;
    e.scratch.name([base]);
    Some(())
}
