//! The punctuation of a constant array or structure, which data and code share.

use super::{Member, Shape, Ty, TypeTable};
use crate::lexer::Lexer;
use crate::{Result, error};

/// A walk through the members of a constant. The caller reads each one's value.
pub struct Members {
    ty: Ty,
    index: u64,
    close: &'static [u8],
}

impl TypeTable<'_> {
    /// Consumes the opening brackets of a constant of type `ty`.
    pub fn open_aggregate(&self, lexer: &mut Lexer, ty: Ty) -> Result<Members> {
        let (open, close): (&[u8], &[u8]) = match self.shape(ty) {
            Some(Shape::Struct { packed: true, .. }) => (b"<{", b"}>"),
            Some(Shape::Struct { .. }) => (b"{", b"}"),
            _ => (b"[", b"]"),
        };
        if !open.iter().all(|&byte| lexer.eat(byte)) {
            return Err(lexer.expected(&format!("a value of type `{}`", self.show(ty))));
        }
        Ok(Members { ty, index: 0, close })
    }
}

impl Members {
    /// Consumes all up to the next member's value, or else the closing brackets.
    pub fn next<'a>(
        &mut self,
        lexer: &mut Lexer<'a>,
        types: &mut TypeTable<'a>,
    ) -> Result<Option<Member>> {
        let (at, member) = (lexer.at(), types.member(self.ty, self.index));
        if lexer.has_item(self.index == 0, self.close[0])? != member.is_some() {
            let amount = if member.is_some() { "few" } else { "many" };
            return Err(error(at, format!("too {amount} members for `{}`", types.show(self.ty))));
        }
        self.index += 1;
        match member {
            Some(member) => types.expect(lexer, member.ty)?,
            None => self.close[1..].iter().try_for_each(|&byte| lexer.expect(byte))?,
        }
        Ok(member)
    }
}
