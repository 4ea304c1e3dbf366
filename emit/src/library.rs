//! The names by which an object calls the library's functions.

use legato_mir::{Libcall, Module, Symbol};

pub(crate) fn global_named(module: &Module, name: &str) -> Option<Symbol> {
    module.find(name).filter(|&symbol| !module.symbols[symbol].linkage.is_local())
}

/// The name by which the object calls a function of the library.
///
/// As in C, a function that the module exports or declares under the name is the library's, unless it
/// says otherwise. A linker cannot tell such namesakes apart, so the library's function is then called
/// by the second name that `substitute` gives it.
pub(crate) fn library_name(
    module: &Module,
    name: Libcall,
    substitute: fn(&str) -> Option<Libcall>,
) -> Result<Libcall, String> {
    let definition = |name: &str| {
        global_named(module, name).map(|symbol| &module.symbols[symbol]).filter(|data| data.defined)
    };
    if !definition(&name).is_some_and(|data| data.no_builtin) {
        return Ok(name);
    }
    substitute(&name).filter(|other| definition(other).is_none()).ok_or_else(|| {
        format!(
            "the code needs the library's `{name}`, which the module's own would replace: rename \
             that, or make it local"
        )
    })
}
