//! Under `-fcf-protection`, a local function needs a mark at its entry only if its address is taken.

use foldhash::HashSet;
use legato_mir::{Attribute, Bodies, Function, Opcode, Symbol, SymbolKind};

use super::LoweredModule;

/// The symbols whose addresses any body takes. An error in one is given when it is read again.
pub fn addresses_in_code<B: Bodies>(bodies: &B) -> HashSet<Symbol> {
    let mut taken = HashSet::default();
    let mut func = Function::default();
    let mut scratch = B::Scratch::default();
    for index in 0..bodies.module().functions.len() {
        if bodies.load(index, &mut func, &mut scratch).is_ok() {
            let insts = func.layout().flat_map(|block| func.insts(block));
            let addresses = insts.filter(|&inst| func[inst].opcode == Opcode::GlobalValue);
            taken.extend(addresses.map(|inst| func[inst].imm.symbol()));
        }
    }
    taken
}

impl LoweredModule {
    /// Whether a reader must call [`LoweredModule::unmark_untaken_entries`]. Few modules need it.
    pub fn needs_taken_addresses(&self) -> bool {
        let is_local = |symbol: Symbol| self.module.symbols[symbol].linkage.is_local();
        self.marks_only_taken_entries && self.module.functions.iter().any(|it| is_local(it.symbol))
    }

    /// `taken` comes from [`addresses_in_code`].
    pub fn unmark_untaken_entries(&mut self, mut taken: HashSet<Symbol>) {
        let module = &self.module;
        taken.extend(&self.listed);
        taken.extend(module.data.iter().flat_map(|data| &data.relocs).map(|reloc| reloc.symbol));
        taken.extend(self.functions.iter().filter_map(|header| header.personality));
        taken.extend(module.symbols.iter().filter_map(|symbol| match symbol.kind {
            SymbolKind::Alias { target, .. } | SymbolKind::Ifunc { resolver: target } => {
                Some(target)
            }
            _ => None,
        }));
        for (header, definition) in self.functions.iter_mut().zip(&module.functions) {
            let symbol = definition.symbol;
            if module.symbols[symbol].linkage.is_local() && !taken.contains(&symbol) {
                header.attributes.remove(Attribute::MarkEntry);
            }
        }
    }
}
