//! The order of symbols, which is also that of an object's table.
//!
//! Bitcode lists variables, functions, aliases and ifuncs in turn. Text may mix them, and names any
//! before it declares it. So that both give the same object, text's symbols are sorted.

use legato_mir::{Id, IdVec, Origin, Symbol, SymbolKind};

use super::ModuleLowering;

impl ModuleLowering {
    /// Every symbol must have been declared by now. It gives what each has become.
    pub fn sort_symbols(&mut self) -> IdVec<Symbol, Symbol> {
        let mut order: Vec<Symbol> = self.symbols.ids().collect();
        order.sort_by_cached_key(|&symbol| {
            let state = &self.symbols[symbol];
            let rank = match self.module.symbols[symbol].kind {
                _ if !state.is_declared => 4,
                SymbolKind::Data | SymbolKind::Label => 0,
                SymbolKind::Function(_) => 1,
                SymbolKind::Alias { .. } => 2,
                SymbolKind::Ifunc { .. } => 3,
            };
            (rank, state.at)
        });
        let mut renamed = IdVec::filled(order.len(), Symbol::FIRST);
        for (index, &symbol) in order.iter().enumerate() {
            renamed[symbol] = Symbol::new(index);
        }
        // Each swap puts one symbol in its place. A sorted copy would double the memory.
        let mut destinations = renamed.clone();
        for here in renamed.ids() {
            while destinations[here] != here {
                let there = destinations[here];
                self.symbols.swap(here.index(), there.index());
                self.module.symbols.swap(here.index(), there.index());
                destinations.swap(here.index(), there.index());
            }
        }
        self.for_each_reference(|symbol| *symbol = renamed[*symbol]);
        renamed
    }

    fn for_each_reference(&mut self, visit: impl Fn(&mut Symbol)) {
        for symbol in self.module.symbols.iter_mut() {
            if let SymbolKind::Alias { target, .. } | SymbolKind::Ifunc { resolver: target } =
                &mut symbol.kind
            {
                visit(target);
            }
        }
        for data in &mut self.module.data {
            visit(&mut data.symbol);
            for reloc in &mut data.relocs {
                visit(&mut reloc.symbol);
                if let Origin::Label(base, _) = &mut reloc.origin {
                    visit(base);
                }
            }
        }
        for (definition, header) in self.module.functions.iter_mut().zip(&mut self.functions) {
            visit(&mut definition.symbol);
            header.personality.iter_mut().for_each(&visit);
        }
        for (entry, key) in &mut self.keyed_entries {
            visit(entry);
            visit(key);
        }
        self.described_globals.iter_mut().for_each(|(symbol, _)| visit(symbol));
        self.listed.iter_mut().for_each(&visit);
    }
}
