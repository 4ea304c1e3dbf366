//! Finds the definitions that are still needed once all functions are optimized.

use foldhash::HashMap;
use legato_mir::{IdVec, Module, Origin, Symbol, SymbolData, SymbolKind};

use super::Callees;

pub struct Liveness {
    is_live: IdVec<Symbol, bool>,
}

impl Liveness {
    pub fn new(module: &Module, callees: &Callees) -> Liveness {
        let needs = needs(module, callees);
        let mut is_live = IdVec::filled(module.symbols.len(), false);
        let mut pending: Vec<Symbol> =
            module.symbols.ids().filter(|&symbol| callees.usage.is_root(symbol)).collect();
        while let Some(symbol) = pending.pop() {
            if !std::mem::replace(&mut is_live[symbol], true) {
                pending.extend(&needs[symbol]);
            }
        }
        Liveness { is_live }
    }

    /// Whether function `index` is to be compiled.
    pub fn is_needed(&self, module: &Module, index: usize) -> bool {
        let symbol = module.functions[index].symbol;
        self.is_live[symbol] && module.symbols[symbol].defined
    }

    /// `module` without the definitions that are not needed, if it has any. Symbols keep their numbers.
    pub fn prune(&self, module: &Module) -> Option<Module> {
        let is_dead = |symbol: Symbol| module.symbols[symbol].defined && !self.is_live[symbol];
        let are_all_needed = (0..module.functions.len()).all(|it| self.is_needed(module, it));
        if are_all_needed && !module.symbols.ids().any(is_dead) {
            return None;
        }
        let mut pruned = module.clone();
        for symbol in module.symbols.ids().filter(|&symbol| is_dead(symbol)) {
            pruned.symbols[symbol] = SymbolData::removed();
        }
        pruned.functions.retain(|definition| pruned.symbols[definition.symbol].defined);
        pruned.data.retain(|data| pruned.symbols[data.symbol].defined);
        Some(pruned)
    }
}

/// For each symbol, those that must stay if it does.
fn needs(module: &Module, callees: &Callees) -> IdVec<Symbol, Vec<Symbol>> {
    let mut needs = IdVec::filled(module.symbols.len(), Vec::new());
    for (index, definition) in module.functions.iter().enumerate() {
        let function = definition.symbol;
        let references = callees.references(index).filter(|_| module.symbols[function].defined);
        for &(symbol, _) in references.iter().flat_map(|it| &it.symbols) {
            needs[function].push(symbol);
            if module.symbols[symbol].kind == SymbolKind::Label {
                needs[symbol].push(function);
            }
        }
    }
    for data in &module.data {
        for reloc in &data.relocs {
            needs[data.symbol].push(reloc.symbol);
            if let Origin::Label(base, _) = reloc.origin {
                needs[data.symbol].push(base);
            }
        }
    }
    // The linker may choose this object's copy of a comdat for all, so that must be whole.
    let mut leaders: HashMap<&str, Symbol> = HashMap::default();
    for (symbol, data) in module.symbols.enumerate() {
        if let SymbolKind::Alias { target, .. } | SymbolKind::Ifunc { resolver: target } = data.kind
        {
            needs[symbol].push(target);
            if module.symbols[target].comdat.is_some() {
                needs[target].push(symbol);
            }
        }
        if let Some(comdat) = &data.comdat {
            let leader = *leaders.entry(comdat).or_insert(symbol);
            needs[symbol].push(leader);
            needs[leader].push(symbol);
        }
    }
    needs
}
