//! `landingpad` and `resume`.

use legato_mir::{
    Clause, Diagnostic, Imm, List, Opcode, Position, RESUME, Reg, Regs, Symbol, Type, libcall,
};

use super::{Lowering, Value};
use crate::lower::types::Ty;
use crate::{Result, error, unsupported};

/// A type of exception is the symbol of its descriptor, or `None` for a null pointer.
pub enum LandingClause {
    Cleanup,
    Catch(Option<Symbol>),
    Filter(Vec<Option<Symbol>>),
}

impl Lowering<'_> {
    /// The error for an instruction such as `catchpad`.
    pub fn funclet_refusal(name: &str, at: Position) -> Diagnostic {
        unsupported(at, format_args!("Windows' exception handling (`{name}`)"))
    }

    pub fn landing_pad(
        &mut self,
        ty: Ty,
        clauses: &[LandingClause],
        at: Position,
    ) -> Result<Value> {
        let exceptions = &mut self.mir.func.exceptions;
        let start = exceptions.clauses.len();
        for clause in clauses {
            let clause = match clause {
                LandingClause::Cleanup => Clause::Cleanup,
                &LandingClause::Catch(caught) => Clause::Catch(exceptions.type_number(caught)),
                LandingClause::Filter(allowed) => {
                    Clause::Filter(allowed.iter().map(|&it| exceptions.type_number(it)).collect())
                }
            };
            exceptions.clauses.push(clause);
        }
        let clauses = List::since(&exceptions.clauses, start);
        let regs = self.new_regs(ty, at)?;
        self.mir.inst(Opcode::LandingPad, &regs, &[], Imm::Clauses(clauses));
        Ok(self.pack(ty, &regs))
    }

    pub fn resume(&mut self, value: Value, at: Position) -> Result<()> {
        let Some(&exception) = self.regs(&value).first() else {
            return Err(error(at, "expected the value of a `landingpad`"));
        };
        let mut uses = Regs::from_elem(exception, 1);
        if self.module.reads_hints {
            uses.extend(
                self.regs(&value).get(1).filter(|&&it| self.mir.ty(it) == Type::I32).copied(),
            );
        }
        self.mir.libcall(libcall(RESUME), &[], &uses);
        self.unreachable();
        Ok(())
    }

    /// `llvm.eh.typeid.for`; `None` unless the `descriptor` is a constant.
    pub(super) fn type_selector(&mut self, descriptor: Reg) -> Option<Reg> {
        let func = &mut *self.mir.func;
        let symbol = match func.def_if(descriptor, Opcode::GlobalValue) {
            Some(def) => Some(func[def].imm.symbol()),
            None if func.constant(descriptor).is_some() => None,
            None => return None,
        };
        let number = func.exceptions.type_number(symbol);
        Some(self.mir.constant(Type::I32, number.into()))
    }
}
