//! Phis. Their values are passed over at first, and read once all blocks stand.

use std::ops::Range;

use legato_mir::{Block, Id, IdVec};

use super::BodyReader;
use crate::lower::function::{Phi, Value};
use crate::lower::types::Ty;
use crate::text::attributes::skip_flags;
use crate::{Result, error};

struct Pending {
    phi: Phi,
    ty: Ty,
    /// Its part of [`Phis::entries`].
    entries: Range<usize>,
}

/// `[ value, %block ]`
struct Entry {
    /// The text of the value.
    value: Range<usize>,
    block: Block,
}

#[derive(Default)]
pub struct Phis {
    pending: Vec<Pending>,
    entries: Vec<Entry>,
    /// For each block, the last of `entries` that comes from it.
    latest: IdVec<Block, Option<usize>>,
}

impl Phis {
    pub fn clear(&mut self) {
        self.pending.clear();
        self.entries.clear();
        self.latest.clear();
    }
}

impl BodyReader<'_, '_> {
    pub(super) fn phi(&mut self) -> Result<Value> {
        skip_flags(&mut self.lexer)?;
        let at = self.lexer.position();
        let ty = self.sized_type()?;
        let first_entry = self.phis.entries.len();
        // A phi in a block with no predecessor has no entry.
        let mut has_entry = self.lexer.peek() == b'[';
        while has_entry {
            self.phi_entry(first_entry)?;
            has_entry = self.lexer.eat_operand_comma();
        }
        let (value, phi) = self.lower.phi(ty, at)?;
        self.phis.pending.push(Pending { phi, ty, entries: first_entry..self.phis.entries.len() });
        Ok(value)
    }

    /// Notes one entry, unless the phi has one for that block already.
    fn phi_entry(&mut self, first_entry: usize) -> Result<()> {
        self.lexer.expect(b'[')?;
        let at = self.lexer.position();
        let start = self.lexer.offset();
        self.lexer.skip_operand()?;
        let value = start..self.lexer.offset();
        self.lexer.comma()?;
        let block = self.block_reference()?;
        self.lexer.expect(b']')?;

        let Phis { entries, latest, .. } = self.phis;
        latest.grow(block.index() + 1, None);
        let Some(earlier) = latest[block].filter(|&index| index >= first_entry) else {
            latest[block] = Some(entries.len());
            entries.push(Entry { value, block });
            return Ok(());
        };
        let words = |range: Range<usize>| self.lexer.text()[range].split_ascii_whitespace();
        if !words(value).eq(words(entries[earlier].value.clone())) {
            return Err(error(at, "this `phi` has another value for the same block"));
        }
        Ok(())
    }

    pub(super) fn complete_phis(&mut self) -> Result<()> {
        while let Some(Pending { phi, ty, entries }) = self.phis.pending.pop() {
            for index in entries {
                let entry = &self.phis.entries[index];
                if !self.lower.enter_edge(phi, entry.block) {
                    continue;
                }
                self.lexer.seek(entry.value.start);
                let value = self.value(ty)?;
                if self.lexer.peek() != b',' {
                    return Err(self.lexer.expected("`,`"));
                }
                self.lower.add_incoming(value);
            }
            self.lower.complete_phi(phi);
        }
        Ok(())
    }
}
