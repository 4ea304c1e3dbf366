//! Phis. Their values are passed over at first, and read once all blocks stand.

use std::ops::Range;

use super::BodyReader;
use crate::Result;
use crate::lower::function::{PendingPhis, Value, conflicting_entries};
use crate::text::attributes::skip_flags;

/// Each entry has the text of its value.
pub type Phis = PendingPhis<Range<usize>>;

impl BodyReader<'_, '_> {
    pub(super) fn phi(&mut self) -> Result<Value> {
        skip_flags(&mut self.lexer)?;
        let at = self.lexer.position();
        let ty = self.sized_type()?;
        // A phi in a block with no predecessor has no entry.
        let mut has_entry = self.lexer.peek() == b'[';
        while has_entry {
            self.phi_entry()?;
            has_entry = self.lexer.eat_operand_comma();
        }
        let (value, phi) = self.lower.phi(ty, at)?;
        self.phis.add(phi, ty, at);
        Ok(value)
    }

    /// Notes one entry, unless the phi has one for that block already.
    fn phi_entry(&mut self) -> Result<()> {
        self.lexer.expect(b'[')?;
        let at = self.lexer.position();
        let start = self.lexer.offset();
        self.lexer.skip_operand()?;
        let value = start..self.lexer.offset();
        self.lexer.comma()?;
        let block = self.block_reference()?;
        self.lexer.expect(b']')?;

        let words =
            |range: &Range<usize>| self.lexer.text()[range.clone()].split_ascii_whitespace();
        match self.phis.add_entry(block, value.clone()) {
            Some(earlier) if !words(earlier).eq(words(&value)) => Err(conflicting_entries(at)),
            _ => Ok(()),
        }
    }

    pub(super) fn complete_phis(&mut self) -> Result<()> {
        while let Some(pending) = self.phis.pop() {
            for index in pending.entries {
                let (block, text) = self.phis.entry(index);
                if !self.lower.enter_edge(pending.phi, block) {
                    continue;
                }
                self.lexer.seek(text.start);
                let value = self.value(pending.ty)?;
                if self.lexer.peek() != b',' {
                    return Err(self.lexer.expected("`,`"));
                }
                self.lower.add_incoming(value);
            }
            self.lower.complete_phi(pending.phi);
        }
        Ok(())
    }
}
