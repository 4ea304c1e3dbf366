//! A module as text: the bytes that would go into the object, disassembled, with their names.
//!
//! Inline assembly is not assembled for a listing. Its text stands between `#APP` and `#NO_APP`,
//! in the assembler's syntax, and takes no room.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use legato_mir::{Data, Definition, Id, Module, Origin, Symbol, SymbolKind, Type};

use crate::{Code, Referent, Reloc, section_of};

/// Appends the text of the instruction at a site, and gives its size.
pub type Disassemble = fn(&mut Site, &mut String) -> usize;

/// What a text calls the places that a function refers to.
pub(crate) trait Naming {
    /// The place at this offset in the function.
    fn label(&self, offset: u32) -> String;

    fn referent(&self, code: &Code, referent: Referent) -> String;
}

/// The names in a listing.
impl Naming for Module {
    fn label(&self, offset: u32) -> String {
        label_name(offset)
    }

    fn referent(&self, code: &Code, referent: Referent) -> String {
        match referent {
            Referent::Symbol(symbol) => symbol_name(self, symbol),
            Referent::Library(name) => name.to_string(),
            Referent::Constant(constant) => {
                format!(".Lconstant.{}", code.constants.hexadecimal(constant))
            }
        }
    }
}

/// An instruction that is being listed, and the names of what it refers to.
pub struct Site<'a> {
    naming: &'a dyn Naming,
    code: &'a Code,
    offset: u32,
    labels: &'a mut BTreeSet<u32>,
}

impl<'a> Site<'a> {
    /// The offsets that it names are added to `labels`.
    pub(crate) fn new(
        naming: &'a dyn Naming,
        code: &'a Code,
        offset: u32,
        labels: &'a mut BTreeSet<u32>,
    ) -> Self {
        Site { naming, code, offset, labels }
    }

    /// The code from this instruction on.
    pub fn bytes(&self) -> &'a [u8] {
        &self.code.instructions()[self.offset as usize..]
    }

    /// Names the place that lies `distance` bytes from this instruction's start.
    pub fn label(&mut self, distance: i64) -> String {
        let target = self.offset.wrapping_add(distance as u32);
        self.labels.insert(target);
        self.naming.label(target)
    }

    /// The relocation of the field that starts `back` bytes before this instruction.
    pub fn reloc_before(&self, back: u32) -> Option<Reloc> {
        let start = self.offset.checked_sub(back)?;
        let index = self.code.relocs.binary_search_by_key(&start, |reloc| reloc.offset).ok()?;
        Some(self.code.relocs[index])
    }

    /// The relocation within the first `size` bytes, its offset counted from the first.
    pub fn reloc(&self, size: usize) -> Option<Reloc> {
        let index = self.code.relocs.partition_point(|reloc| reloc.offset < self.offset);
        let reloc = self.code.relocs.get(index)?;
        let offset = reloc.offset - self.offset;
        (offset < size as u32).then_some(Reloc { offset, ..*reloc })
    }

    /// Names the place `addend` bytes past `referent`.
    pub fn name(&self, referent: Referent, addend: i64) -> String {
        displaced(self.naming.referent(self.code, referent), addend)
    }
}

/// The instructions and table entries of `code`, and the labels that they refer to, by offset.
pub fn disassemble(
    module: &Module,
    decode: Disassemble,
    code: &mut Code,
) -> (Vec<(u32, String)>, BTreeMap<u32, String>) {
    code.fill_assembly();
    let mut labels: BTreeSet<u32> = code.landings.iter().map(|landing| landing.pad).collect();
    let mut lines = Vec::new();
    for statement in &code.assembly {
        let text = statement.text.lines().map(str::trim);
        let marked = ["#APP"].into_iter().chain(text).chain(["#NO_APP"]);
        lines.extend(marked.map(|line| (statement.offset, line.to_owned())));
    }
    let mut offset = 0;
    while offset < code.instructions().len() {
        let mut site = Site::new(module, code, offset as u32, &mut labels);
        let mut text = String::new();
        let size = decode(&mut site, &mut text);
        add_notes(code, offset as u32, size as u32, &mut text);
        lines.push((offset as u32, text));
        offset += size;
    }
    for (offset, table, target) in table_entries(code) {
        labels.insert(target);
        lines.push((offset, format!(".long {} - {}", label_name(target), label_name(table))));
    }
    lines.sort_by_key(|&(offset, _)| offset);
    (lines, labels.into_iter().map(|offset| (offset, label_name(offset))).collect())
}

/// For each entry of a jump table: its own offset, that of its table, and that of its target.
pub(crate) fn table_entries(code: &Code) -> Vec<(u32, u32, u32)> {
    let mut all = Vec::new();
    for (index, &start) in code.tables.iter().enumerate() {
        let end = code.tables.get(index + 1).map_or(code.bytes.len(), |&end| end as usize);
        let entries = code.bytes[start as usize..end].as_chunks().0;
        for (offset, &entry) in (start..).step_by(4).zip(entries) {
            all.push((offset, start, start.wrapping_add(u32::from_le_bytes(entry))));
        }
    }
    all
}

/// Appends the trap code or the stack map of the instruction of `size` bytes at `offset`.
fn add_notes(code: &Code, offset: u32, size: u32, text: &mut String) {
    let trap = code.traps.get(code.traps.partition_point(|trap| trap.end <= offset));
    if let Some(trap) = trap.filter(|trap| trap.start <= offset) {
        _ = write!(text, "  ; trap {}", trap.code);
    }
    let found = code.stack_maps.binary_search_by_key(&(offset + size), |map| map.return_address);
    if let Ok(index) = found {
        _ = write!(text, "  ; roots {:?}", code.stack_maps[index].offsets);
    }
}

/// The text of a module, function by function.
pub struct Listing<'a> {
    module: &'a Module,
    disassemble: Disassemble,
    /// The section that the text has last entered.
    section: &'a str,
    text: String,
}

/// Writing to a string cannot fail.
macro_rules! line {
    ($listing:expr, $($format:tt)*) => { _ = writeln!($listing.text, $($format)*) };
}

impl<'a> Listing<'a> {
    pub fn new(module: &'a Module, disassemble: Disassemble) -> Self {
        Listing { module, disassemble, section: ".text", text: module.assembly.clone() }
    }

    pub fn add_function(&mut self, definition: &'a Definition, mut code: Code) {
        let (lines, mut labels) = disassemble(self.module, self.disassemble, &mut code);
        self.open(definition.section.as_deref().unwrap_or(".text"), definition.symbol);
        let mut exported = code.labels.clone();
        exported.sort_by_key(|&(_, offset)| std::cmp::Reverse(offset));
        for (offset, text) in lines {
            while let Some((symbol, _)) = exported.pop_if(|(_, at)| *at <= offset) {
                line!(self, "{}:", symbol_name(self.module, symbol));
            }
            if let Some(label) = labels.remove(&offset) {
                line!(self, "{label}:");
            }
            line!(self, "    {text}");
        }
    }

    /// Adds the module's data and aliases, and gives the text.
    pub fn finish(mut self) -> String {
        for data in &self.module.data {
            self.add_data(data);
        }
        for (symbol, data) in self.module.symbols.enumerate() {
            if let SymbolKind::Alias { target, offset } = data.kind {
                let target = displaced(symbol_name(self.module, target), offset);
                line!(self, "\n{} = {target}", symbol_name(self.module, symbol));
            } else if let SymbolKind::Ifunc { resolver } = data.kind {
                let name = symbol_name(self.module, symbol);
                let resolver = symbol_name(self.module, resolver);
                line!(self, "\n.type {name}, %gnu_indirect_function\n{name} = {resolver}");
            }
        }
        self.text
    }

    /// Starts the definition of `symbol`.
    fn open(&mut self, section: &'a str, symbol: Symbol) {
        if !self.text.is_empty() {
            line!(self, "");
        }
        if self.section != section {
            self.section = section;
            line!(self, ".section {}", quoted(section));
        }
        line!(self, "{}:", symbol_name(self.module, symbol));
    }

    fn add_data(&mut self, data: &'a Data) {
        self.open(section_of(data, &self.module.symbols[data.symbol]).0, data.symbol);
        let mut listed = 0;
        for reloc in &data.relocs {
            self.add_bytes(data, listed, reloc.offset);
            let address = displaced(symbol_name(self.module, reloc.symbol), reloc.addend);
            match reloc.origin {
                Origin::Itself(Type::I32) => line!(self, "    .long {address} - ."),
                Origin::Itself(_) => line!(self, "    .quad {address} - ."),
                Origin::Label(base, ty) => {
                    line!(
                        self,
                        "    .{}byte {address} - {}",
                        ty.bytes(),
                        symbol_name(self.module, base)
                    );
                }
                Origin::Zero => line!(self, "    .quad {address}"),
            }
            listed = reloc.offset + u64::from(reloc.ty().bytes());
        }
        self.add_bytes(data, listed, data.size);
    }

    fn add_bytes(&mut self, data: &Data, start: u64, end: u64) {
        let stored = data.bytes.get(start as usize..data.bytes.len().min(end as usize));
        let stored = stored.unwrap_or_default();
        for chunk in stored.chunks(32) {
            line!(self, "    .ascii \"{}\"", chunk.escape_ascii());
        }
        let zeros = end - start - stored.len() as u64;
        if zeros > 0 {
            line!(self, "    .zero {zeros}");
        }
    }
}

fn label_name(offset: u32) -> String {
    format!(".L{offset:x}")
}

fn symbol_name(module: &Module, symbol: Symbol) -> String {
    match module.symbols[symbol].name.as_str() {
        "" => format!(".Lsymbol.{}", symbol.index()),
        name => quoted(name),
    }
}

/// Quotes a name that could be taken for anything else, such as a second line.
fn quoted(name: &str) -> String {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_.$".contains(c))
        && !name.starts_with(|c: char| c.is_ascii_digit());
    if is_plain { name.to_owned() } else { format!("{name:?}") }
}

pub(crate) fn displaced(name: String, addend: i64) -> String {
    if addend == 0 { name } else { format!("{name}{addend:+}") }
}
