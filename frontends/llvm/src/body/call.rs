//! Calls. The site's own text gives all types and attributes; the callee's declaration gives none.

use legato_mir::{Abi, Call, Callee, Reg, Regs, SymbolKind, Type};
use smallvec::SmallVec;

use super::{Body, Value};
use crate::types::Ty;
use crate::{Result, attributes, signature, unsupported};

type Abis = SmallVec<[Abi; 8]>;

impl Body<'_, '_> {
    pub(super) fn call(&mut self) -> Result<Value> {
        attributes::skip_flags(&mut self.lexer)?;
        attributes::convention(&mut self.lexer)?;
        let result_abi = attributes::of_value(&mut self.lexer, self.types)?;
        attributes::address_space(&mut self.lexer)?;
        let (at, result) = (self.lexer.at(), self.types.parse(&mut self.lexer)?);
        let mut variadic = self.function_type()?;
        if self.lexer.rest().starts_with(b"@llvm.") {
            return self.intrinsic(result);
        }
        let (callee, address) = self.callee(&mut variadic)?;
        let (mut uses, abis) = self.arguments()?;
        uses.extend(address);
        attributes::skip_of_function(&mut self.lexer)?;
        if self.lexer.peek() == b'[' {
            return Err(unsupported(self.lexer.at(), "an operand bundle"));
        }
        let regs = self.new_regs(result, at)?;
        let args = self.mir.func.add_abis(abis);
        let results = self.mir.func.add_abis(regs.iter().map(|_| result_abi));
        self.mir.call(Call { callee, args, results, variadic }, &regs, &uses);
        Ok(self.locals.pack(result, &regs))
    }

    /// Reads the callee's parameter types, if the site states them, and tells whether `...` is one.
    fn function_type(&mut self) -> Result<bool> {
        if !self.lexer.eat(b'(') {
            return Ok(false);
        }
        let mut is_first = true;
        while self.lexer.has_item(std::mem::take(&mut is_first), b')')? {
            if self.lexer.eat_word("...") {
                return self.lexer.expect(b')').map(|()| true);
            }
            self.types.parse(&mut self.lexer)?;
        }
        Ok(false)
    }

    /// The callee, and its address if the call is indirect.
    ///
    /// People often leave out the type of a variadic callee. A variadic call suits any function, so
    /// the declaration may set `variadic` too.
    fn callee(&mut self, variadic: &mut bool) -> Result<(Callee, Option<Reg>)> {
        if self.lexer.peek() != b'@' {
            return Ok((Callee::Indirect, Some(self.operand(Type::P0)?)));
        }
        let symbol = self.global()?;
        let SymbolKind::Function(signature) = &self.source.module.symbols[symbol].kind else {
            return Ok((Callee::Indirect, Some(self.mir.global_value(symbol))));
        };
        *variadic |= signature.variadic;
        Ok((Callee::Symbol(symbol), None))
    }

    fn arguments(&mut self) -> Result<(Regs, Abis)> {
        let (mut regs, mut abis, mut is_first) = (Regs::new(), Abis::new(), true);
        self.lexer.expect(b'(')?;
        while self.lexer.has_item(std::mem::take(&mut is_first), b')')? {
            let (at, ty) = (self.lexer.at(), self.types.parse_sized(&mut self.lexer)?);
            let abi = attributes::of_value(&mut self.lexer, self.types)?;
            self.operands(ty, &mut regs)?;
            match ty {
                Ty::Value(_) => abis.push(abi),
                _ => {
                    abis.extend(signature::flatten(self.types, ty, abi, at)?.map(|param| param.abi))
                }
            }
        }
        Ok((regs, abis))
    }
}
