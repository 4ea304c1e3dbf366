//! The terminators that call nothing, and landing pads.

use legato_mir::{Block, Regs, Symbol, Type};
use smallvec::{SmallVec, smallvec};

use super::BodyReader;
use crate::Result;
use crate::lower::function::{LandingClause, Value};
use crate::lower::types::Ty;

pub(super) type Blocks = SmallVec<[Block; 8]>;

impl BodyReader<'_, '_> {
    /// `label %name`
    #[inline]
    pub(super) fn target(&mut self) -> Result<Block> {
        if !self.lexer.eat_before(b"label %") {
            self.lexer.expect_word("label")?;
        }
        self.block_reference()
    }

    /// `, label %name`
    #[inline]
    fn next_target(&mut self) -> Result<Block> {
        if !self.lexer.eat_before(b", label %") {
            self.lexer.comma()?;
            self.lexer.expect_word("label")?;
        }
        self.block_reference()
    }

    /// Adds those of `[label %a, label %b]` to the `targets`.
    pub(super) fn target_list(&mut self, targets: &mut Blocks) -> Result<()> {
        let earlier = targets.len();
        self.lexer.expect(b'[')?;
        while self.lexer.has_item(targets.len() == earlier, b']')? {
            targets.push(self.target()?);
        }
        Ok(())
    }

    pub(super) fn branch(&mut self) -> Result<()> {
        if self.lexer.peek() == b'l' {
            let target = self.target()?;
            self.lower.br(target);
            return Ok(());
        }
        let condition = if self.lexer.eat_before(b"i1 %") {
            self.operand(Type::I1)?
        } else {
            self.typed_as(Type::I1)?
        };
        let yes = self.next_target()?;
        let no = self.next_target()?;
        let unlikely = self.source.tuples.unlikely_successor(&self.lexer);
        self.lower.br_cond(condition, yes, no, unlikely);
        Ok(())
    }

    pub(super) fn ret(&mut self) -> Result<()> {
        let ty = self.lower.result_type();
        self.parser().expect_type(ty)?;
        let value = if ty == Ty::Void { Value::Void } else { self.value(ty)? };
        self.lower.ret(value);
        Ok(())
    }

    pub(super) fn switch(&mut self) -> Result<()> {
        let ty = self.integer_type()?;
        let mut values: Regs = smallvec![self.operand(ty)?];
        let mut targets: Blocks = smallvec![self.next_target()?];
        self.lexer.expect(b'[')?;
        while !self.lexer.eat(b']') {
            values.push(self.typed_as(ty)?);
            targets.push(self.next_target()?);
        }
        self.lower.switch(&values, &targets);
        Ok(())
    }

    pub(super) fn indirect_branch(&mut self) -> Result<()> {
        let address = self.typed_as(Type::P0)?;
        self.lexer.comma()?;
        let mut targets = Blocks::new();
        self.target_list(&mut targets)?;
        self.lower.indirect_br(address, &targets);
        Ok(())
    }

    pub(super) fn unreachable(&mut self) -> Result<()> {
        self.lower.unreachable();
        Ok(())
    }

    pub(super) fn resume(&mut self) -> Result<()> {
        let at = self.lexer.position();
        let value = self.typed_value()?;
        self.lower.resume(value, at)
    }

    pub(super) fn landing_pad(&mut self) -> Result<Value> {
        let at = self.lexer.position();
        let ty = self.sized_type()?;
        let mut clauses = Vec::new();
        while !self.lexer.is_at_label() {
            if self.lexer.eat_word("cleanup") {
                clauses.push(LandingClause::Cleanup);
            } else if self.lexer.eat_word("catch") {
                self.parser().expect_type(Ty::Value(Type::P0))?;
                clauses.push(LandingClause::Catch(self.exception_type()?));
            } else if self.lexer.eat_word("filter") {
                clauses.push(LandingClause::Filter(self.filter()?));
            } else {
                break;
            }
        }
        self.lower.landing_pad(ty, &clauses, at)
    }

    /// A constant array of types of exceptions.
    fn filter(&mut self) -> Result<Vec<Option<Symbol>>> {
        let ty = self.sized_type()?;
        if self.lexer.eat_word("zeroinitializer") {
            let is_empty = self.lower.types().measures(ty).size == 0;
            return Ok(if is_empty { Vec::new() } else { vec![None] });
        }
        let mut allowed = Vec::new();
        let mut members = self.parser().open_aggregate(ty)?;
        while self.parser().next_member(&mut members)?.is_some() {
            allowed.push(self.exception_type()?);
        }
        Ok(allowed)
    }

    fn exception_type(&mut self) -> Result<Option<Symbol>> {
        if self.lexer.eat_word("null") { Ok(None) } else { self.global().map(Some) }
    }
}
