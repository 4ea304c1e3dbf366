//! Loads, stores, atomic operations and stack space.

use legato_mir::{Align, Ordering, Reg, Type};

use super::BodyReader;
use crate::Result;
use crate::lower::function::{Access, Lowering, Value};
use crate::text::attributes::address_space;

/// The keywords between `load` or `store` and the type.
#[derive(Clone, Copy)]
struct Qualifiers {
    atomic: bool,
    volatile: bool,
}

impl BodyReader<'_, '_> {
    pub(super) fn load(&mut self) -> Result<Value> {
        let qualifiers = self.qualifiers();
        let at = self.lexer.position();
        let ty = self.sized_type()?;
        let access = self.access(qualifiers)?;
        self.lower.load(ty, access, at)
    }

    pub(super) fn store(&mut self) -> Result<Value> {
        let qualifiers = self.qualifiers();
        let at = self.lexer.position();
        let ty = self.sized_type()?;
        let value = self.value(ty)?;
        let access = self.access(qualifiers)?;
        self.lower.store(value, access, at)?;
        Ok(Value::Void)
    }

    #[inline(always)]
    fn qualifiers(&mut self) -> Qualifiers {
        let may_have_any = matches!(self.lexer.peek(), b'a' | b'v');
        Qualifiers {
            atomic: may_have_any && self.lexer.eat_word("atomic"),
            volatile: may_have_any && self.lexer.eat_word("volatile"),
        }
    }

    /// The end of a load or a store, from the comma before its address on.
    #[inline(always)]
    fn access(&mut self, qualifiers: Qualifiers) -> Result<Access> {
        let address = self.address()?;
        let ordering = if qualifiers.atomic { Some(self.ordering()?) } else { None };
        let align = self.alignment()?;
        let tag = self.source.access_tags.find(&self.lexer);
        Ok(Access { address, align, volatile: qualifiers.volatile, ordering, tag })
    }

    /// `, ptr %address`
    #[inline(always)]
    fn address(&mut self) -> Result<Reg> {
        if self.lexer.eat_before(b", ptr %") {
            return self.operand(Type::P0);
        }
        self.lexer.comma()?;
        self.typed_as(Type::P0)
    }

    /// `, align 8`, if that comes next.
    #[inline(always)]
    fn alignment(&mut self) -> Result<Option<Align>> {
        if let Some(align) = self.lexer.eat_small_alignment() {
            return Ok(Some(align));
        }
        if !self.lexer.eat_operand_comma() {
            return Ok(None);
        }
        self.lexer.expect_word("align")?;
        self.lexer.alignment().map(Some)
    }

    fn ordering(&mut self) -> Result<Ordering> {
        if self.lexer.eat_word("syncscope") {
            self.lexer.skip_parentheses()?;
        }
        if self.lexer.eat_word("unordered") {
            return Ok(Ordering::Relaxed);
        }
        self.lexer.keyword(Ordering::from_name).ok_or_else(|| self.lexer.expected("a memory order"))
    }

    pub(super) fn atomic_rmw(&mut self) -> Result<Value> {
        let volatile = self.lexer.eat_word("volatile");
        let at = self.lexer.position();
        let opcode = Lowering::atomic_opcode(self.lexer.word(), at)?;
        let address = self.typed_as(Type::P0)?;
        self.lexer.comma()?;
        let value = self.typed()?;
        let ordering = Some(self.ordering()?);
        let access = Access { address, align: self.alignment()?, volatile, ordering, tag: None };
        Ok(Value::Reg(self.lower.atomic_rmw(opcode, value, access)))
    }

    pub(super) fn cmpxchg(&mut self) -> Result<Value> {
        let at = self.lexer.position();
        self.lexer.eat_word("weak");
        let volatile = self.lexer.eat_word("volatile");
        let address = self.typed_as(Type::P0)?;
        self.lexer.comma()?;
        let expected = self.typed()?;
        self.lexer.comma()?;
        let new = self.typed_as(self.lower.reg_type(expected))?;
        let ordering = Some(self.ordering()?);
        let on_failure = self.ordering()?;
        let access = Access { address, align: self.alignment()?, volatile, ordering, tag: None };
        self.lower.cmpxchg(expected, new, access, on_failure, at)
    }

    pub(super) fn fence(&mut self) -> Result<Value> {
        let ordering = self.ordering()?;
        self.lower.fence(ordering);
        Ok(Value::Void)
    }

    pub(super) fn va_arg(&mut self) -> Result<Value> {
        let list = self.typed_as(Type::P0)?;
        self.lexer.comma()?;
        let ty = self.value_type()?;
        Ok(Value::Reg(self.lower.va_arg(list, ty)))
    }

    pub(super) fn alloca(&mut self) -> Result<Value> {
        let at = self.lexer.position();
        let ty = self.sized_type()?;
        let mut align = self.lexer.eat_small_alignment();
        let mut count = None;
        while self.lexer.eat_operand_comma() {
            if self.lexer.eat_word("align") {
                align = Some(self.lexer.alignment()?);
            } else if !address_space(&mut self.lexer)? {
                count = Some(self.typed_integer()?);
            }
        }
        self.lower.alloca(ty, count, align, at).map(Value::Reg)
    }
}
