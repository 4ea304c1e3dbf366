//! `invoke`, `landingpad` and `resume`.

use legato_mir::{Clause, Cursor, Imm, List, Opcode, Reg, Symbol, Type, libcall};

use super::call::Site;
use super::{Body, Value};
use crate::types::Ty;
use crate::{Result, error};

impl Body<'_, '_> {
    /// MIR wants the call to return to a block of its own, so one is put on that edge.
    pub(super) fn invoke(&mut self) -> Result<Value> {
        let site = self.site()?;
        self.lexer.expect_word("to")?;
        let normal = self.target()?;
        self.lexer.expect_word("unwind")?;
        let (unwind, edge) = (self.target()?, self.mir.func.add_block());
        let value = match site {
            Site::Call { call, result, defs, uses } => {
                self.mir.invoke(call, &defs, &uses, [edge, unwind]);
                self.locals.pack(result, &defs)
            }
            // Neither an intrinsic nor assembly unwinds.
            Site::Done(value) => {
                self.mir.br(edge);
                self.phis.detours.insert([self.block, unwind], None);
                value
            }
        };
        self.phis.detours.insert([self.block, normal], Some(edge));
        self.mir.cursor = Cursor::End(edge);
        self.mir.br(normal);
        // What is bound to a name that was used earlier is copied here.
        self.mir.cursor = self.mir.func.end_of(edge);
        Ok(value)
    }

    pub(super) fn landing_pad(&mut self) -> Result<Value> {
        let (at, ty) = (self.lexer.at(), self.types.parse_sized(&mut self.lexer)?);
        let start = self.mir.func.exceptions.clauses.len();
        while let word @ ("cleanup" | "catch" | "filter") = self.lexer.peek_word()
            && !self.lexer.is_at_label()
        {
            self.lexer.word();
            let clause = match word {
                "cleanup" => Clause::Cleanup,
                "catch" => {
                    self.types.expect(&mut self.lexer, Ty::Value(Type::P0))?;
                    Clause::Catch(self.exception_type()?)
                }
                _ => Clause::Filter(self.filter()?),
            };
            self.mir.func.exceptions.clauses.push(clause);
        }
        let (regs, clauses) =
            (self.new_regs(ty, at)?, List::since(&self.mir.func.exceptions.clauses, start));
        self.mir.inst(Opcode::LandingPad, &regs, &[], Imm::Clauses(clauses));
        Ok(self.locals.pack(ty, &regs))
    }

    fn filter(&mut self) -> Result<Vec<u32>> {
        let (ty, mut numbers) = (self.types.parse_sized(&mut self.lexer)?, Vec::new());
        if self.lexer.eat_word("zeroinitializer") {
            let has_null = self.types.measures(ty).size > 0;
            numbers.extend(has_null.then(|| self.mir.func.exceptions.type_number(None)));
            return Ok(numbers);
        }
        let mut members = self.types.open_aggregate(&mut self.lexer, ty)?;
        while members.next(&mut self.lexer, self.types)?.is_some() {
            numbers.push(self.exception_type()?);
        }
        Ok(numbers)
    }

    fn exception_type(&mut self) -> Result<u32> {
        let descriptor = if self.lexer.eat_word("null") { None } else { Some(self.global()?) };
        Ok(self.mir.func.exceptions.type_number(descriptor))
    }

    /// `llvm.eh.typeid.for`
    pub(super) fn type_selector(&mut self, descriptor: Reg) -> Option<Reg> {
        let func = &mut *self.mir.func;
        let symbol: Option<Symbol> = match func.def_if(descriptor, Opcode::GlobalValue) {
            Some(def) => Some(func[def].imm.symbol()),
            None => func.constant(descriptor).map(|_| None)?,
        };
        let number = func.exceptions.type_number(symbol);
        Some(self.mir.constant(Type::I32, number.into()))
    }

    pub(super) fn resume(&mut self) -> Result<()> {
        let at = self.lexer.at();
        let &[exception, ..] = &self.typed_operands()?.1[..] else {
            return Err(error(at, "expected the value of a `landingpad`"));
        };
        let name = libcall("_Unwind_Resume");
        self.mir.libcall(name, &[], &[exception]);
        self.effect(Opcode::Unreachable, &[]);
        Ok(())
    }
}
