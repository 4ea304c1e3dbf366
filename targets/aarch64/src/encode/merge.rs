//! Merges an instruction into the latest load or store, once registers and offsets are known.
//!
//! An access to the neighbouring bytes makes a pair, and a step of the base makes an indexed form.
//! Either takes effect earlier than it would have, so nothing in between may name a register that
//! it needs. Only computations may lie in between: all else ends the search.

use legato_isel::{Register, RegisterSet};
use legato_mir::Block;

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
pub struct LatestAccess {
    transfer: Transfer,
    /// The upper value, if it is a pair already.
    second: Option<Register>,
    block: Block,
    /// Where its word is among the fixed bytes.
    position: usize,
    named_since: RegisterSet,
}

impl LatestAccess {
    fn word(&self, indexing: Indexing, offset: i32) -> Option<Word> {
        let Transfer { access, value, base, .. } = self.transfer;
        let word = match self.second {
            Some(second) => access.pair(indexing, offset, second),
            None => access.immediate(indexing, offset),
        };
        Some(word?.registers(value, [base]))
    }

    fn rewrite(&self, e: &mut Emitter, word: Word) {
        e.buffer.bytes_mut()[self.position..][..4].copy_from_slice(&word.bytes());
    }
}

/// Notes that the last word was `transfer`.
#[inline]
pub(super) fn remember(e: &mut Emitter, transfer: Transfer) {
    let (block, position) = (e.block(), e.buffer.bytes_mut().len() - 4);
    let latest =
        LatestAccess { transfer, second: None, block, position, named_since: RegisterSet::EMPTY };
    *e.scratch = transfer.access.is_plain.then_some(latest);
}

/// Notes the registers of a computation.
#[inline]
pub(super) fn name<const N: usize>(e: &mut Emitter, registers: [Register; N]) {
    if let Some(latest) = e.scratch {
        latest.named_since = registers.into_iter().fold(latest.named_since, RegisterSet::with);
    }
}

#[inline]
pub(super) fn forget(e: &mut Emitter) {
    *e.scratch = None;
}

/// The latest access, if it went through `base` and that has not been named since.
#[inline]
fn through(e: &Emitter, base: Register) -> Option<LatestAccess> {
    e.scratch.filter(|latest| {
        latest.transfer.base == base
            && latest.block == e.block()
            && !latest.named_since.contains(base)
    })
}

/// Does `next` as half of a pair, if that is possible.
#[inline]
pub(super) fn into_pair(e: &mut Emitter, next: Transfer) -> Option<()> {
    let mut latest = through(e, next.base)?;
    let first = latest.transfer;
    let is_overwritten = first.access.direction != Direction::Store
        && (first.value == next.value || first.value == next.base);
    if first.access != next.access
        || first.offset.abs_diff(next.offset) != next.access.bytes() as u32
        || latest.second.is_some()
        || latest.named_since.contains(next.value)
        || is_overwritten
    {
        return None;
    }
    let (lower, upper) = if first.offset < next.offset { (first, next) } else { (next, first) };
    (latest.transfer, latest.second) = (lower, Some(upper.value));
    latest.rewrite(e, latest.word(Indexing::None, lower.offset)?);
    *e.scratch = Some(latest);
    Some(())
}

/// Has the latest access add `step` to `base`, if that is possible.
pub(super) fn into_indexing(e: &mut Emitter, base: Register, step: i32) -> Option<()> {
    let latest = through(e, base).filter(|latest| {
        base != SP && latest.transfer.value != base && latest.second != Some(base)
    })?;
    let indexing = match latest.transfer.offset {
        0 => Indexing::After,
        offset if offset == step => Indexing::Before,
        _ => return None,
    };
    latest.rewrite(e, latest.word(indexing, step)?);
    forget(e);
    Some(())
}
