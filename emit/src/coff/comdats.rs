//! Makes comdats of the sections that hold one definition.
//!
//! A comdat of COFF is one section, which its first symbol names: its *leader*. So each member of a
//! group that other objects see leads a comdat of its own. The others are *associated* with one of
//! those, and stay if that does.
//!
//! GNU ld keeps every associated section. For MinGW, the unwind tables of a function with copies are
//! therefore comdats without a leader, which both GNU ld and lld match with the code by their names.

use foldhash::HashMap;
use legato_mir::{Id, Selection, Symbol};
use object::ComdatKind;
use object::write::{Comdat, ComdatId, SectionId};

use super::ObjectWriter;
use super::sections::has_copies;

/// The leader of each section that has one.
pub(super) type Leaders = HashMap<SectionId, Symbol>;

impl ObjectWriter<'_> {
    /// Whether the linker is to choose among copies of the section that `owner` has to itself.
    fn is_chosen(&self, owner: Symbol) -> bool {
        self.module.symbols.get(owner.index()).is_none_or(has_copies)
    }

    pub(super) fn find_leaders(&self) -> Leaders {
        let owners: HashMap<SectionId, Symbol> = self.format.sections.own.iter().copied().collect();
        let mut leaders = Leaders::default();
        for symbol in self.places.ids() {
            let (Some(place), Some(data)) = (self.place_of(symbol), self.description(symbol))
            else {
                continue;
            };
            let Some(&owner) = owners.get(&place.section) else { continue };
            if !self.is_chosen(owner) {
                leaders.insert(place.section, owner);
            } else if data.linkage.is_local() {
                continue;
            } else if self.group_of(owner) == Some(&data.name) {
                leaders.insert(place.section, symbol);
            } else {
                leaders.entry(place.section).or_insert(symbol);
            }
        }
        leaders
    }

    fn group_of(&self, symbol: Symbol) -> Option<&String> {
        self.description(symbol)?.comdat.as_ref()
    }

    pub(super) fn add_comdats(&mut self, leaders: &Leaders) {
        let own = std::mem::take(&mut self.format.sections.own);
        let mut comdats: HashMap<SectionId, ComdatId> = HashMap::default();
        let mut groups: HashMap<String, ComdatId> = HashMap::default();
        for &(section, owner) in &own {
            let Some(&leader) = leaders.get(&section) else { continue };
            let group = self.group_of(owner).cloned();
            let is_namesake = group.as_deref() == Some(&self.name(leader));
            let kind = match self.description(owner).map(|data| data.selection) {
                _ if !self.is_chosen(owner) => ComdatKind::NoDuplicates,
                Some(Selection::Largest) if is_namesake => ComdatKind::Largest,
                Some(Selection::SameSize) if is_namesake => ComdatKind::SameSize,
                Some(Selection::ExactMatch) if is_namesake => ComdatKind::ExactMatch,
                _ => ComdatKind::Any,
            };
            let symbol = self.symbols[leader].expect("each leader has an entry");
            let comdat = self.object.add_comdat(Comdat { kind, symbol, sections: vec![section] });
            comdats.insert(section, comdat);
            if let Some(group) = group.filter(|it| is_namesake || !groups.contains_key(it)) {
                groups.insert(group, comdat);
            }
        }
        for &(section, owner) in own.iter().filter(|(it, _)| !leaders.contains_key(it)) {
            if let Some(&comdat) = self.group_of(owner).and_then(|group| groups.get(group)) {
                self.object.comdat_mut(comdat).sections.push(section);
                comdats.insert(section, comdat);
            }
        }
        for companion in std::mem::take(&mut self.format.sections.companions) {
            let Some(&comdat) = comdats.get(&companion.code) else { continue };
            let has_copies = leaders.contains_key(&companion.code)
                && self.object.comdat(comdat).kind != ComdatKind::NoDuplicates;
            if self.format.is_for_mingw && companion.is_for_unwinder && has_copies {
                let symbol = self.object.section_symbol(companion.section);
                let sections = vec![companion.section];
                self.object.add_comdat(Comdat { kind: ComdatKind::Any, symbol, sections });
            } else {
                self.object.comdat_mut(comdat).sections.push(companion.section);
            }
        }
    }
}
