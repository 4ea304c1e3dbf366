//! Takes over the assembler's object, which is ELF, into another format.
//!
//! Each of its sections becomes one [piece](Flavor::start_piece), since the assembler has resolved the
//! distances within it. Its relocations become [`Fixup`](crate::Fixup)s again. Whatever has a meaning
//! only in ELF is refused.

use foldhash::HashMap;
use legato_mir::{Diagnostic, Linkage, Module, Symbol, Visibility};
use object::read::elf::{ElfFile64, ElfSection64, ElfSymbol64};
use object::write::SectionId;
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationTarget, SectionFlags, SectionKind,
    elf,
};

use super::{Flavor, Place, Result, Writer};
use crate::assembler::{self, Assembled, SectionRole, is_mark};
use crate::{Code, InstructionSet, ObjectOptions, Route, assembler_name, fixup_of_relocation};

/// Has the assembler translate the module's assembly, with each function in a section of its own.
pub(crate) fn assemble(
    module: &Module,
    isa: &InstructionSet,
    options: ObjectOptions,
    functions: &mut [Code],
    warnings: &mut Vec<Diagnostic>,
) -> Result<Option<Assembled>, Diagnostic> {
    let options = ObjectOptions { function_sections: true, ..options };
    assembler::assemble(module, isa, options, functions, warnings)
}

/// The format's section for one of the assembly's own, by its name and its kind.
pub(crate) type ChooseSection<'a, F> =
    fn(&mut Writer<'a, F>, &str, SectionKind) -> Result<SectionId>;

/// What the start of one of the assembler's sections stands for.
#[derive(Clone, Copy)]
enum Anchor {
    Place(Place),
    /// The place of one of the module's symbols.
    Placeholder(Symbol),
}

pub(crate) struct Import<'a> {
    file: ElfFile64<'a, LittleEndian>,
    /// By the index of the section.
    anchors: Vec<Option<Anchor>>,
}

impl Import<'_> {
    /// Where the outline of a function has come to lie, if it has one.
    pub fn outline_place(&self, code: &Code) -> Option<Place> {
        let (index, offset) = code.assembled_at?;
        let Some(Anchor::Place(start)) = self.anchors[index.0] else {
            unreachable!("a function's section is imported");
        };
        Some(start.plus(offset))
    }
}

impl<'a, F: Flavor<'a>> Writer<'a, F> {
    /// Adds the sections of what the assembler gave. This comes before any function.
    pub fn import_sections(
        &mut self,
        assembled: &'a Assembled,
        functions: &[Code],
        choose: ChooseSection<'a, F>,
    ) -> Result<Import<'a>> {
        let file = ElfFile64::parse(&*assembled.object)?;
        let outlined = self.module.functions.iter().zip(functions);
        let owners: HashMap<usize, _> =
            outlined.filter_map(|(it, code)| Some((code.assembled_at?.0.0, it))).collect();
        let mut anchors = vec![None; file.elf_section_table().len()];
        for section in file.sections() {
            let index = section.index().0;
            let name = section.name()?;
            anchors[index] = match (SectionRole::of(name, self.module), owners.get(&index)) {
                (SectionRole::Placeholder(symbol), _) => Some(Anchor::Placeholder(symbol)),
                (SectionRole::References, _) => None,
                (_, Some(function)) => {
                    let own = F::code_section(self, function)?;
                    Some(self.copy_section(&section, own)?)
                }
                _ if is_wanted(&file, &section)? => {
                    let own = choose(self, name, section.kind())?;
                    Some(self.copy_section(&section, own)?)
                }
                _ => None,
            };
        }
        Ok(Import { file, anchors })
    }

    fn copy_section(&mut self, from: &ElfSection64<LittleEndian>, to: SectionId) -> Result<Anchor> {
        let align = from.align().max(1);
        // One more unit keeps a label at the end within the piece.
        let extra = self.isa.code_unit;
        if from.kind().is_bss() {
            let offset = self.object.append_section_bss(to, from.size() + u64::from(extra), align);
            F::start_piece(self, Place { section: to, offset }, align);
            return Ok(Anchor::Place(Place { section: to, offset }));
        }
        let start = self.append_piece(to, from.data()?, align);
        if from.kind() == SectionKind::Text {
            self.append(to, &vec![self.isa.filler; extra.into()], 1);
        }
        Ok(Anchor::Place(start))
    }

    /// Adds the assembler's symbols and relocations, once all of the module has its place.
    pub fn import_references(&mut self, import: &Import) -> Result<()> {
        let module = self.module;
        let name = |symbol| assembler_name(module, symbol).trim_matches('"').to_owned();
        let own: HashMap<String, Symbol> = module.symbols.ids().map(|it| (name(it), it)).collect();
        let mut symbols = vec![None; import.file.elf_symbol_table().len()];
        for entry in import.file.symbols() {
            let own = own.get(entry.name()?).copied();
            symbols[entry.index().0] = self.adopt_symbol(import, &entry, own)?;
        }
        for section in import.file.sections() {
            let Some(Anchor::Place(start)) = import.anchors[section.index().0] else { continue };
            for (offset, relocation) in section.relocations() {
                let fixup = fixup_of_relocation(self.isa, relocation.flags())
                    .filter(|it| matches!(it.route, Route::Direct | Route::Call | Route::Got))
                    .ok_or("the assembly needs a relocation that only ELF has")?;
                let symbol = match relocation.target() {
                    RelocationTarget::Symbol(index) => symbols.get(index.0).copied().flatten(),
                    _ => None,
                };
                let symbol = symbol.ok_or("the assembly refers to no place")?;
                self.refer(start.plus(offset), fixup, symbol, relocation.addend());
            }
        }
        Ok(())
    }

    /// `own` is the module's symbol of the same name.
    fn adopt_symbol(
        &mut self,
        import: &Import,
        entry: &ElfSymbol64<LittleEndian>,
        own: Option<Symbol>,
    ) -> Result<Option<Symbol>> {
        let name = entry.name()?;
        let anchor = entry.section_index().and_then(|index| import.anchors[index.0]);
        let place = match anchor {
            _ if is_mark(name) => return Ok(None),
            Some(Anchor::Place(start)) => Some(start.plus(entry.address())),
            Some(Anchor::Placeholder(symbol)) if own.is_none() && entry.is_local() => {
                if entry.address() == 0 {
                    return Ok(Some(symbol));
                }
                self.place_of(symbol).map(|place| place.plus(entry.address()))
            }
            Some(Anchor::Placeholder(symbol)) => {
                self.place_of(symbol).map(|place| place.plus(entry.address()))
            }
            None if entry.is_undefined() => None,
            None if entry.is_local() => return Ok(None),
            None => return Err(format!("the assembly gives `{name}` no place in a section").into()),
        };
        if entry.elf_symbol().st_type() == elf::STT_GNU_IFUNC {
            return Err(format!("the assembly makes `{name}` an ifunc, which only ELF has").into());
        }
        let linkage = if entry.is_weak() {
            Linkage::Weak
        } else if entry.is_local() {
            Linkage::Internal
        } else {
            Linkage::External
        };
        let symbol = match (own, place) {
            (Some(own), _) => own,
            (None, Some(place)) if entry.is_local() => return Ok(Some(self.name_place(place))),
            (None, _) => self.add_named(name, linkage, place),
        };
        let mut data = self.description(symbol).expect("it has a name").clone();
        if data.defined && place.is_some() && place != self.place_of(symbol) {
            return Err(format!("both the module and its assembly define `{name}`").into());
        }
        if let Some(place) = place {
            self.places[symbol].get_or_insert((place, entry.size()));
            data.defined = true;
        }
        if place.is_some() || entry.is_weak() {
            data.linkage = linkage;
        }
        if entry.elf_symbol().st_visibility() == elf::STV_HIDDEN {
            data.visibility = Visibility::Hidden;
        }
        self.described.insert(symbol, data);
        Ok(Some(symbol))
    }
}

/// Whether a section of the assembly's own is part of the program. It is an error if that needs ELF.
fn is_wanted(file: &ElfFile64<LittleEndian>, section: &ElfSection64<LittleEndian>) -> Result<bool> {
    let name = section.name()?;
    let kind = section.kind();
    if kind == SectionKind::Metadata || name.starts_with(".note.") {
        return Ok(false);
    }
    let has_label = || {
        let mut symbols = file.symbols().filter(|it| it.kind() != object::SymbolKind::Section);
        symbols.any(|it| it.section_index() == Some(section.index()))
    };
    if section.size() == 0 && !has_label() {
        return Ok(false);
    }
    if name == ".eh_frame" {
        return Err("`.cfi` directives in assembly are supported only for ELF".into());
    }
    let is_grouped = matches!(section.flags(), SectionFlags::Elf { sh_flags, .. }
        if sh_flags.contains(elf::SHF_GROUP));
    let is_plain = matches!(
        kind,
        SectionKind::Text
            | SectionKind::Data
            | SectionKind::ReadOnlyData
            | SectionKind::ReadOnlyString
            | SectionKind::UninitializedData
    );
    if is_grouped || !is_plain {
        return Err(format!("the assembly's section `{name}` is of a kind that needs ELF").into());
    }
    Ok(true)
}
