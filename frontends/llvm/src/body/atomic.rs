//! `atomicrmw` and `cmpxchg`. MIR exchanges only integers, so other values are cast around it.

use legato_mir::{Align, Imm, IntPredicate, Mem, Opcode, Ordering, Reg, Type};

use super::{Body, Value};
use crate::{Result, unsupported};

fn update_opcode(name: &str) -> Option<Opcode> {
    Opcode::from_name(&format!("G_ATOMICRMW_{}", name.to_ascii_uppercase()))
}

impl Body<'_, '_> {
    pub(super) fn atomic_update(&mut self) -> Result<Value> {
        let (volatile, at) = (self.lexer.eat_word("volatile"), self.lexer.at());
        let name = self.lexer.word();
        let opcode = update_opcode(name)
            .ok_or_else(|| unsupported(at, format_args!("`atomicrmw {name}`")))?;
        let address = self.typed_as(Type::P0)?;
        self.lexer.expect(b',')?;
        let value = self.typed()?;
        let (ty, ordering) = (self.mir.ty(value), self.ordering()?);
        let value = if opcode == Opcode::AtomicExchange { self.as_integer(value) } else { value };
        let old = self.atomic(opcode, &[address, value], ordering, volatile)?;
        Ok(Value::Reg(self.as_type(old, ty)))
    }

    /// A weak exchange is strong too, and one that fails is ordered as one that succeeds.
    pub(super) fn compare_exchange(&mut self) -> Result<Value> {
        self.lexer.eat_word("weak");
        let (volatile, address) = (self.lexer.eat_word("volatile"), self.typed_as(Type::P0)?);
        self.lexer.expect(b',')?;
        let expected = self.typed()?;
        self.lexer.expect(b',')?;
        let ty = self.mir.ty(expected);
        let [expected, new] = [expected, self.typed_as(ty)?].map(|value| self.as_integer(value));
        let ordering = match (self.ordering()?, self.ordering()?) {
            (Ordering::Release, Ordering::Acquire) => Ordering::AcquireRelease,
            (Ordering::Relaxed, failure) | (_, failure @ Ordering::Sequential) => failure,
            (success, _) => success,
        };
        let old =
            self.atomic(Opcode::CompareExchange, &[address, expected, new], ordering, volatile)?;
        let regs = [self.as_type(old, ty), self.mir.icmp(IntPredicate::Eq, old, expected)];
        let pair = self.types.pair([ty, Type::I1], self.lexer.at())?;
        Ok(self.locals.pack(pair, &regs))
    }

    fn atomic(
        &mut self,
        opcode: Opcode,
        uses: &[Reg],
        ordering: Ordering,
        volatile: bool,
    ) -> Result<Reg> {
        let ty = self.mir.ty(uses[1]);
        let mut align = Align::natural(ty);
        if self.lexer.eat_operand_comma() {
            self.lexer.expect_word("align")?;
            align = self.lexer.alignment()?;
        }
        let mem = Mem { ty, align, volatile, atomic: Some(ordering) };
        Ok(self.mir.value(opcode, ty, uses, Imm::Mem(mem)))
    }

    fn as_integer(&mut self, value: Reg) -> Reg {
        self.as_type(value, Type::int(self.mir.ty(value).bits()))
    }

    fn as_type(&mut self, value: Reg, ty: Type) -> Reg {
        match self.mir.ty(value) {
            from if from == ty => value,
            Type::P0 => self.mir.cast(Opcode::PtrToInt, ty, value),
            _ if ty == Type::P0 => self.mir.cast(Opcode::IntToPtr, ty, value),
            _ => self.mir.cast(Opcode::Bitcast, ty, value),
        }
    }
}
