//! How a wide vector is passed depends on a function's features, so both sides of a call must agree.

use legato_isel::Target;
use legato_mir::{Callee, Diagnostic, Imm, Symbol, SymbolKind};

use super::Worker;

/// Refuses a call of a function of the module that expects a vector in other registers.
#[inline]
pub(super) fn check<T: Target>(worker: &Worker<T>) -> Result<(), Diagnostic> {
    for (site, call) in worker.func.calls.enumerate() {
        let Callee::Symbol(symbol) = call.callee else { continue };
        let callee = &worker.module.symbols[symbol];
        let SymbolKind::Function(signature) = &callee.kind else { continue };
        if !callee.defined {
            continue;
        }
        let widths = signature.params.iter().chain(&signature.results);
        let Some(bits) = widths.filter_map(|param| param.ty.wide_vector_bits()).max() else {
            continue;
        };
        let piece_bits = |target: &T| target.rules().registers().max_vector_bits().min(bits);
        if target_of(worker, symbol).is_some_and(|it| piece_bits(it) != piece_bits(worker.target)) {
            let func = &worker.func;
            let mut insts = func.layout().flat_map(|block| func.insts(block));
            let Some(inst) = insts.find(|&inst| func[inst].imm == Imm::Call(site)) else {
                continue;
            };
            let message = format!(
                "{:?} has other target features than its caller, and so passes wide vectors otherwise",
                callee.name
            );
            return Err(func.diagnostic(func[inst].location, message).unsupported());
        }
    }
    Ok(())
}

fn target_of<'a, T: Target>(worker: &Worker<'a, T>, function: Symbol) -> Option<&'a T> {
    let definition = worker.module.functions.iter().find(|it| it.symbol == function)?;
    Some(worker.base_target.with_features(&definition.features))
}
