//! The attachments and the debug records of a body.

use smallvec::SmallVec;

use super::BodyReader;
use crate::Result;
use crate::lower::debug::Declaration;
use crate::lower::function::Value;
use crate::text::lexer::Lexer;
use crate::text::metadata::{Attachments, node_id};

impl<'a> BodyReader<'a, '_> {
    /// Reads the attachments of the statement that has just been read.
    #[inline]
    pub(super) fn attachments(&mut self) -> Result<()> {
        let attachments = Attachments::read(&mut self.lexer, self.lower.warnings())?;
        if let Some(node) = attachments.debug
            && let Some(scopes) = &mut self.scopes
        {
            self.lower.locate(scopes, node);
        }
        Ok(())
    }

    /// `#dbg_kind(...)`
    #[inline(never)]
    pub(super) fn debug_record(&mut self) -> Result<()> {
        self.lexer.advance(1);
        let kind = self.lexer.word();
        let mut inside = self.lexer;
        self.lexer.skip_parentheses()?;
        if self.scopes.is_none() || kind == "dbg_value" || !inside.eat(b'(') {
            return Ok(());
        }
        let mut operands = SmallVec::<[Lexer; 8]>::new();
        while inside.has_item(operands.is_empty(), b')')? {
            operands.push(inside);
            inside.skip_to_separator(b')')?;
        }
        match (kind, &operands[..]) {
            ("dbg_declare", &[address, variable, expression, location]) => {
                self.declare(address, variable, location, &[expression]);
            }
            ("dbg_assign", &[_, variable, of_value, _, address, of_address, location]) => {
                self.declare(address, variable, location, &[of_value, of_address]);
            }
            _ => {}
        }
        Ok(())
    }

    /// Each lexer stands at an operand of a record. `None` if the variable is left out.
    fn declare(
        &mut self,
        mut address: Lexer<'a>,
        variable: Lexer,
        location: Lexer,
        expressions: &[Lexer],
    ) -> Option<()> {
        address.expect_word("ptr").ok()?;
        let Value::Reg(address) = self.locals.defined_value(address.name(b'%').ok()?)? else {
            return None;
        };
        let expressions: SmallVec<[_; 2]> =
            expressions.iter().map(node_id).collect::<Option<_>>()?;
        let declaration = Declaration {
            variable: node_id(&variable)?,
            location: node_id(&location)?,
            expressions: &expressions,
        };
        self.lower.declare_variable(self.scopes.as_mut()?, address, &declaration)
    }
}
