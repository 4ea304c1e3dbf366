//! Where in the mapping each section and each stub goes.

use std::ops::Range;

use object::read::elf::ElfSymbol64;
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget,
    SectionKind, elf,
};

use super::{Elf, Machine, Result, Route, STUB_SIZE};

/// All places are offsets from the start, and the ranges are whole pages.
#[derive(Default)]
pub(super) struct Layout {
    /// By the index of the section; `None` for one that is not loaded.
    pub sections: Vec<Option<usize>>,
    /// These two go by the index of the symbol.
    pub stubs: Vec<Option<usize>>,
    commons: Vec<Option<usize>>,
    pub code: Range<usize>,
    pub constants: Range<usize>,
    pub size: usize,
    pub align: usize,
}

/// The unwinder reads entries until one has the length zero.
const FRAME_TERMINATOR: u64 = 4;

impl Layout {
    pub fn new(elf: &Elf) -> Result<Layout> {
        if elf.sections().any(|section| {
            matches!(section.kind(), SectionKind::Tls | SectionKind::UninitializedTls)
        }) {
            return Err(
                "code in memory cannot have thread-local variables: build an executable".into()
            );
        }
        if elf.symbols().any(|symbol| symbol.elf_symbol().st_type() == elf::STT_GNU_IFUNC) {
            return Err("code in memory cannot have ifuncs: build an executable".into());
        }
        let (page, symbols) = (region::page::size(), elf.elf_symbol_table().len());
        let sections = vec![None; elf.elf_section_table().len()];
        let mut layout = Layout {
            sections,
            stubs: vec![None; symbols],
            commons: vec![None; symbols],
            align: page,
            ..Layout::default()
        };
        layout.add_sections(elf, |is_code, _| is_code);
        layout.add_stubs(elf)?;
        layout.code = 0..layout.take(0, page as u64);
        layout.add_sections(elf, |is_code, is_writable| !is_code && !is_writable);
        layout.constants = layout.code.end..layout.take(0, page as u64);
        layout.add_sections(elf, |is_code, is_writable| !is_code && is_writable);
        for symbol in elf.symbols().filter(|symbol| symbol.is_common()) {
            let align = symbol.elf_symbol().st_value.get(LittleEndian);
            layout.commons[symbol.index().0] = Some(layout.take(symbol.size(), align));
        }
        Ok(layout)
    }

    pub fn offset_of(&self, symbol: &ElfSymbol64<LittleEndian>) -> Option<usize> {
        let in_section =
            || Some(self.sections[symbol.section_index()?.0]? + symbol.address() as usize);
        self.commons[symbol.index().0].or_else(in_section)
    }

    fn take(&mut self, size: u64, align: u64) -> usize {
        self.align = self.align.max(align as usize);
        let start = self.size.next_multiple_of(align.max(1) as usize);
        self.size = start + size as usize;
        start
    }

    fn add_sections(&mut self, elf: &Elf, belongs: fn(bool, bool) -> bool) {
        for section in elf.sections() {
            let flags = section.elf_section_header().sh_flags.get(LittleEndian);
            // The unwind table lies with the code, which spares most small modules a page.
            let is_unwind_table = section.name() == Ok(".eh_frame");
            let is_code = is_unwind_table || flags.contains(elf::SHF_EXECINSTR);
            if flags.contains(elf::SHF_ALLOC) && belongs(is_code, flags.contains(elf::SHF_WRITE)) {
                let spare = if is_unwind_table { FRAME_TERMINATOR } else { 0 };
                self.sections[section.index().0] =
                    Some(self.take(section.size() + spare, section.align()));
            }
        }
    }

    fn add_stubs(&mut self, elf: &Elf) -> Result<()> {
        for (_, relocation) in elf.sections().flat_map(|section| section.relocations()) {
            if let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
                (relocation.target(), relocation.flags())
            {
                let is_needed =
                    match Machine::of(elf.architecture()).fixup(r_type).map(|it| it.route) {
                        Some(Route::Call) => elf.symbol_by_index(symbol)?.is_undefined(),
                        Some(Route::Got) => true,
                        _ => false,
                    };
                if is_needed && self.stubs[symbol.0].is_none() {
                    self.stubs[symbol.0] = Some(self.take(STUB_SIZE as u64, STUB_SIZE as u64));
                }
            }
        }
        Ok(())
    }
}
