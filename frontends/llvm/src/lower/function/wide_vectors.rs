//! legato passes a vector that is wider than the target's registers in pieces. Where other
//! compilers pass it in one wider register, that gets a warning if their code could see it.

use legato_mir::{Callee, Diagnostic, InputLocation, Opcode, Reg, Symbol};

use super::Lowering;

impl Lowering<'_> {
    #[cold]
    pub(super) fn warn_of_wide_vectors(&mut self, message: &str) {
        if let Some(location) = self.first_exposed_wide_vector() {
            self.mir.func.warnings.push(Diagnostic::new(location, message));
        }
    }

    fn first_exposed_wide_vector(&self) -> Option<InputLocation> {
        let module = &self.module.module;
        let func = &*self.mir.func;
        let widest = self.module.target.registers.max_vector_bits();
        let is_wide = |&reg: &Reg| func.ty(reg).is_vector() && func.ty(reg).bits() > widest;
        let is_local = |symbol: Symbol| module.symbols[symbol].linkage.is_local();
        let is_exported = !is_local(self.symbol());
        if is_exported && func.params.iter().any(is_wide) {
            return Some(module.functions[self.index].position.into());
        }
        for inst in func.layout().flat_map(|block| func.insts(block)) {
            let is_seen_outside = match func[inst].opcode {
                Opcode::Ret => is_exported,
                Opcode::Call | Opcode::Invoke => match func.call(inst).callee {
                    Callee::Symbol(symbol) => !is_local(symbol),
                    _ => true,
                },
                _ => false,
            };
            if is_seen_outside && func.operands(inst).iter().any(is_wide) {
                return Some(func.location_of(inst));
            }
        }
        None
    }
}
