//! Branch weights, as far as they say that one way of a branch is hardly ever taken.

use foldhash::HashMap;

use crate::lexer::Lexer;
use crate::literal;
use crate::metadata::node;

/// One way must be this much rarer than the other.
const SKEW: u64 = 100;

/// For each lopsided node, by its number, which successor is unlikely.
#[derive(Default)]
pub struct Weights(HashMap<u64, usize>);

impl Weights {
    /// Looks at the tuple with this number, whose first member comes next.
    #[inline]
    pub fn note(&mut self, number: u64, mut lexer: Lexer) -> Option<()> {
        if !(lexer.eat(b'!') && lexer.eat_phrase(b"\"branch_weights\"")) {
            return None;
        }
        let mut weights = Vec::new();
        while lexer.eat(b',') {
            match lexer.eat_word("i32") {
                true => weights.push(u64::from(literal::small_integer(&mut lexer)? as u32)),
                false => lexer.skip_metadata().ok()?,
            }
        }
        let [yes, no] = weights.try_into().ok()?;
        self.0
            .extend((yes.min(no) * SKEW < yes.max(no)).then_some((number, usize::from(no < yes))));
        Some(())
    }

    /// The unlikely successor of the branch whose attachments come next.
    #[inline]
    pub fn unlikely(&self, lexer: &Lexer) -> Option<usize> {
        let mut lexer = Some(*lexer).filter(|_| !self.0.is_empty())?;
        while lexer.eat(b',') && lexer.eat(b'!') {
            if lexer.word() == "prof" {
                return self.0.get(&node(&mut lexer)?).copied();
            }
            lexer.skip_metadata().ok()?;
        }
        None
    }
}
