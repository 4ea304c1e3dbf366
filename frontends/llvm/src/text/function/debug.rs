//! The attachments and the debug records of a body.

use smallvec::SmallVec;

use super::BodyReader;
use crate::Result;
use crate::lower::debug::scopes::Declaration;
use crate::lower::function::Value;
use crate::text::lexer::{Lexer, Name};
use crate::text::metadata::{Attachments, node_id};

impl<'a> BodyReader<'a, '_> {
    /// Reads the attachments of the statement that has just been read.
    #[inline]
    pub(super) fn attachments(&mut self) -> Result<()> {
        let attachments = Attachments::read(&mut self.lexer, self.lower.warnings())?;
        if let Some(node) = attachments.debug
            && let Some(scopes) = &mut self.scopes
            && let Some(location) = scopes.read(node)
        {
            self.lower.locate(scopes, location);
        }
        Ok(())
    }

    /// `#dbg_kind(...)`
    #[inline(never)]
    pub(super) fn debug_record(&mut self) -> Result<()> {
        self.lexer.advance(1);
        let kind = self.lexer.word();
        let list = self.lexer;
        self.lexer.skip_parentheses()?;
        if self.scopes.is_some() && matches!(kind, "dbg_declare" | "dbg_assign") {
            self.declare_by_operands(&operands(list)?);
        }
        Ok(())
    }

    /// Up to LLVM 18, the records were calls of intrinsics. `call` stands at the name of any callee.
    pub(super) fn debug_intrinsic(&mut self, mut call: Lexer<'a>) -> Result<()> {
        if !matches!(call.name(b'@')?, Name::Text("llvm.dbg.declare" | "llvm.dbg.assign")) {
            return Ok(());
        }
        let mut operands = operands(call)?;
        call.skip_parentheses()?;
        while call.eat(b'#') {
            call.word();
        }
        if call.eat(b',') && call.eat_word("!dbg") {
            operands.push(call);
            self.declare_by_operands(&operands);
        }
        Ok(())
    }

    fn declare_by_operands(&mut self, operands: &[Lexer<'a>]) -> Option<()> {
        match *operands {
            [address, variable, expression, location] => {
                self.declare(address, variable, location, &[expression])
            }
            [_, variable, of_value, _, address, of_address, location] => {
                self.declare(address, variable, location, &[of_value, of_address])
            }
            _ => None,
        }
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
            location: self.scopes.as_ref()?.read(node_id(&location)?)?,
            expressions: &expressions,
        };
        self.lower.declare_variable(self.scopes.as_mut()?, address, &declaration)
    }
}

/// A lexer at each item of the list in parentheses that comes next, past any word `metadata`.
fn operands(mut lexer: Lexer<'_>) -> Result<SmallVec<[Lexer<'_>; 8]>> {
    let mut operands = SmallVec::new();
    lexer.expect(b'(')?;
    while lexer.has_item(operands.is_empty(), b')')? {
        lexer.eat_word("metadata");
        operands.push(lexer);
        lexer.skip_to_separator(b')')?;
    }
    Ok(operands)
}
