//! What code may assume of a module's symbols, if it is to be linked in memory.

use legato_mir::{Effects, Linkage, Module, Symbol, SymbolData, TlsModel, Visibility};

use crate::Mode;
use crate::plan::Kind;

/// Whether an earlier module's definition may take the place of this one.
pub(crate) fn may_lose(symbol: &SymbolData) -> bool {
    matches!(symbol.linkage, Linkage::Weak | Linkage::Common) || symbol.comdat.is_some()
}

/// Whether `symbol` may turn out to lie outside the module, at any distance.
fn may_be_far(module: &Module, symbol: Symbol, mode: Mode) -> bool {
    let data = &module.symbols[symbol];
    let may_be_replaced = match mode {
        Mode::Single => false,
        Mode::Shared => may_lose(data),
        Mode::Redefinable => may_lose(data) || Kind::of(module, symbol) == Kind::Function,
    };
    !data.linkage.is_local() && (!data.defined || may_be_replaced)
}

/// Whether [`prepare`] would change nothing.
pub fn is_prepared(module: &Module, mode: Mode) -> bool {
    let is_fit = |(symbol, data): (Symbol, &SymbolData)| {
        let is_said_near = data.dso_local || data.visibility != Visibility::Default;
        let is_dynamic = data.thread_local.is_none_or(|model| model == TlsModel::Dynamic);
        is_dynamic && !(is_said_near && may_be_far(module, symbol, mode))
    };
    mode != Mode::Redefinable
        && module.has_no_interposition
        && module.symbols.enumerate().all(is_fit)
}

/// Withdraws the promises that do not hold in memory. It comes before compiling.
pub fn prepare(module: &mut Module, mode: Mode) {
    // With interposition, the optimizer relies on no definition that is not near.
    let is_redefinable = mode == Mode::Redefinable;
    module.has_no_interposition = !is_redefinable;
    for symbol in module.symbols.ids() {
        let is_far = may_be_far(module, symbol, mode);
        let is_function = Kind::of(module, symbol) == Kind::Function;
        let data = &mut module.symbols[symbol];
        // The other models need room that the process has set aside when it started.
        data.thread_local = data.thread_local.and(Some(TlsModel::Dynamic));
        if is_far {
            data.dso_local = false;
            data.visibility = Visibility::Default;
        } else if is_redefinable {
            data.dso_local = true;
        }
        if is_redefinable && is_function && is_far {
            data.is_odr = false;
            if data.defined {
                data.effects = Effects::UNKNOWN;
            }
        }
    }
}
