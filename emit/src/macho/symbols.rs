//! The symbol table. The linker leaves out of its output the local names that start with `l`.

use legato_mir::{Data, Linkage, Symbol, SymbolData, SymbolKind, Visibility};
use object::write::{self, SymbolId, SymbolSection};
use object::{SymbolFlags, SymbolScope, macho};

use super::ObjectWriter;
use crate::writer::{Place, Result, undefined};

/// Whether another object's definition may take the place of this one. Mach-O has no comdats, so each
/// member of one that other objects see is weak by itself.
pub(super) fn is_weak(data: &SymbolData) -> bool {
    data.linkage == Linkage::Weak || data.comdat.is_some() && data.linkage == Linkage::External
}

impl ObjectWriter<'_> {
    pub(super) fn define_symbols(&mut self) {
        for symbol in self.places.ids() {
            let is_named = self.description(symbol).is_some_and(|it| it.kind != SymbolKind::Label);
            if let Some(place) = self.place_of(symbol).filter(|_| is_named) {
                self.define(symbol, place);
            }
        }
        let mut count = 0;
        for &section in &self.format.sections.order {
            let state = self.format.sections.states.get_mut(&section).expect("it has a state");
            for (offset, id) in state.atoms.iter_mut().filter(|(_, id)| id.is_none()) {
                count += 1;
                *id = Some(self.object.add_symbol(write::Symbol {
                    value: *offset,
                    scope: SymbolScope::Compilation,
                    section: SymbolSection::Section(section),
                    ..undefined(&format!("latom.{count}"))
                }));
            }
        }
    }

    fn define(&mut self, symbol: Symbol, place: Place) {
        let mut entry = self.entry_for(symbol);
        entry.section = SymbolSection::Section(place.section);
        entry.value = place.offset;
        let id = self.enter(symbol, entry);
        let is_retained = self.description(symbol).is_some_and(|data| data.retained);
        let index = self.atom_at(place);
        let state = self.format.sections.states.get_mut(&place.section).expect("it has a state");
        let (start, first) = &mut state.atoms[index];
        let SymbolFlags::MachO { n_desc, .. } = self.object.symbol_flags_mut(id) else {
            unreachable!("a defined symbol has flags");
        };
        if is_retained {
            *n_desc |= macho::N_NO_DEAD_STRIP;
        }
        if *start == place.offset {
            first.get_or_insert(id);
        } else {
            *n_desc |= macho::N_ALT_ENTRY;
        }
    }

    /// The entry that `symbol` has while it is undefined.
    fn entry_for(&self, symbol: Symbol) -> write::Symbol {
        let data = self.description(symbol).expect("it has a name");
        let scope = match data.visibility {
            _ if data.linkage.is_local() => SymbolScope::Compilation,
            Visibility::Hidden if data.defined => SymbolScope::Linkage,
            _ => SymbolScope::Dynamic,
        };
        let prefix = if data.linkage == Linkage::Private { "l" } else { "" };
        let name = [prefix, &self.name(symbol)].concat();
        write::Symbol { scope, weak: is_weak(data), ..undefined(&name) }
    }

    pub(super) fn add_common(&mut self, data: &Data) -> Result<()> {
        const MOST_ALIGN: u64 = 1 << 15;
        if data.align.bytes() > MOST_ALIGN {
            let problem = format!("common data cannot be aligned to over {MOST_ALIGN} bytes");
            let name = &self.module.symbols[data.symbol].name;
            return Err(format!("@{name}: in Mach-O, {problem}").into());
        }
        let entry = write::Symbol {
            value: data.align.bytes(),
            // With a size of zero, it would count as undefined.
            size: data.size.max(1),
            section: SymbolSection::Common,
            ..self.entry_for(data.symbol)
        };
        self.enter(data.symbol, entry);
        Ok(())
    }

    /// The index of the atom that has `place`, among those of its section.
    fn atom_at(&self, place: Place) -> usize {
        let atoms = &self.format.sections.states[&place.section].atoms;
        atoms.partition_point(|&(start, _)| start <= place.offset).saturating_sub(1)
    }

    /// An entry of the table, and how far past it `symbol` lies.
    pub(super) fn resolve(&mut self, symbol: Symbol) -> (SymbolId, i64) {
        if let Some(id) = self.symbols[symbol] {
            return (id, 0);
        }
        if let Some(place) = self.place_of(symbol) {
            return self.resolve_place(place);
        }
        (self.enter_undefined(symbol, self.entry_for(symbol)), 0)
    }

    pub(super) fn resolve_place(&self, place: Place) -> (SymbolId, i64) {
        let (start, id) = self.format.sections.states[&place.section].atoms[self.atom_at(place)];
        (id.expect("each atom has a symbol"), place.offset.wrapping_sub(start) as i64)
    }
}
