//! With AVX, other compilers pass a vector of over 128 bits in one register. legato passes it in
//! pieces, and warns where other code could see that.

use legato_mir::{Callee, Diagnostic, Opcode, Position, Reg, Symbol};

use super::Body;

impl Body<'_, '_> {
    /// `position` is that of the function.
    #[cold]
    pub(super) fn warn_of_wide_vectors(&mut self, position: Position) {
        let func = &*self.mir.func;
        let is_wide = |&reg: &Reg| func.ty(reg).is_vector() && func.ty(reg).bits() > 128;
        let is_local = |symbol: Symbol| self.source.module.symbols[symbol].linkage.is_local();
        let is_exported = !is_local(self.symbol);
        let mut found = (is_exported && func.params.iter().any(is_wide)).then_some(position);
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
                found.get_or_insert(func.location_of(inst).position);
            }
        }
        if let Some(position) = found {
            let message = "legato does not pass a vector of over 128 bits in one AVX register, so \
                it must compile both the caller and the callee";
            self.mir.func.warnings.push(Diagnostic::new(position, message));
        }
    }
}
