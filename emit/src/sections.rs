//! Which section each definition belongs to. Sections have the names that they have in ELF.

use std::borrow::Cow;

use legato_mir::{
    Align, Data, Definition, Diagnostic, Linkage, Module, Origin, Position, Symbol, SymbolData,
};
use object::SectionKind;

use crate::ObjectOptions;

/// Constants that are all zero and larger than this take no room in the file, and so are writable.
const LARGE_ZEROS: u64 = 1 << 24;

/// The most bytes of data and padding that an object holds.
pub(crate) const LARGEST_OBJECT: u64 = 1 << 30;

/// What identifies a section. Sections of one name stay apart if the linker must treat them apart.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct SectionKey<'a> {
    pub name: Cow<'a, str>,
    pub comdat: Option<&'a str>,
    pub is_retained: bool,
}

impl<'a> SectionKey<'a> {
    pub fn plain(name: impl Into<Cow<'a, str>>) -> Self {
        SectionKey { name: name.into(), comdat: None, is_retained: false }
    }

    pub fn of_function(
        module: &'a Module,
        definition: &'a Definition,
        options: ObjectOptions,
    ) -> Self {
        let symbol = &module.symbols[definition.symbol];
        match &definition.section {
            Some(name) => SectionKey::named(symbol, name.into()),
            None => SectionKey::by_default(symbol, ".text", options.function_sections),
        }
    }

    pub fn of_data(
        module: &'a Module,
        data: &'a Data,
        options: ObjectOptions,
    ) -> (Self, SectionKind) {
        let symbol = &module.symbols[data.symbol];
        let (name, kind) = section_of(data, symbol);
        match data.section {
            Some(_) => (SectionKey::named(symbol, name.into()), kind),
            None => (SectionKey::by_default(symbol, name, options.data_sections), kind),
        }
    }

    fn named(symbol: &'a SymbolData, name: Cow<'a, str>) -> Self {
        SectionKey { name, comdat: symbol.comdat.as_deref(), is_retained: symbol.retained }
    }

    /// The section `stem`, or `stem.symbol` for a definition that needs one to itself.
    fn by_default(symbol: &'a SymbolData, stem: &'a str, is_apart: bool) -> Self {
        if is_apart || symbol.retained || symbol.comdat.is_some() {
            SectionKey::named(symbol, format!("{stem}.{}", symbol.name).into())
        } else {
            SectionKey::plain(stem)
        }
    }
}

/// The name and the kind of the section that `data` belongs to.
pub fn section_of<'a>(data: &'a Data, symbol: &SymbolData) -> (&'a str, SectionKind) {
    use SectionKind::*;
    let is_zero = data.relocs.is_empty() && data.bytes.iter().all(|&byte| byte == 0);
    match data.section.as_deref() {
        None if symbol.thread_local.is_some() && is_zero => (".tbss", UninitializedTls),
        name if symbol.thread_local.is_some() => (name.unwrap_or(".tdata"), Tls),
        Some(name) if is_zero && name.starts_with(".bss") => (name, UninitializedData),
        Some(name) if is_within(name, ".text") => (name, Text),
        Some(name) if is_writable(data) || is_within(name, ".data") => (name, Data),
        Some(name) => (name, ReadOnlyData),
        None if is_zero && (data.mutable || data.size > LARGE_ZEROS) => (".bss", UninitializedData),
        None if data.mutable => (".data", Data),
        None if is_writable(data) => (".data.rel.ro", Data),
        None => (".rodata", ReadOnlyData),
    }
}

/// Whether `name` is `stem`, or that and a suffix.
pub(crate) fn is_within(name: &str, stem: &str) -> bool {
    name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// The dynamic loader writes addresses, so data that holds any is writable at first.
pub(crate) fn is_writable(data: &Data) -> bool {
    data.mutable || data.relocs.iter().any(|reloc| reloc.origin == Origin::Zero)
}

/// Refuses a module whose data and padding would not fit in an object of a sane size.
pub fn check_size(module: &Module) -> Result<(), Diagnostic> {
    let mut total = 0;
    let mut add = |symbol: Symbol, bytes: u64| {
        total += bytes;
        if total <= LARGEST_OBJECT {
            return Ok(());
        }
        let name = &module.symbols[symbol].name;
        let message = format!("@{name}: the object's initialized data would exceed 1 GiB");
        Err(Diagnostic::new(Position::NONE, message).unsupported())
    };
    for data in &module.data {
        let (_, kind) = section_of(data, &module.symbols[data.symbol]);
        if !kind.is_bss() {
            add(data.symbol, data.size + data.align.bytes())?;
        }
    }
    for function in &module.functions {
        add(function.symbol, function.align.bytes())?;
    }
    Ok(())
}

/// Whether the linker may merge `data` with an equal string, or with the end of a longer one.
pub(crate) fn is_mergeable_string(data: &Data, symbol: &SymbolData) -> bool {
    let is_plain = symbol.comdat.is_none() && symbol.thread_local.is_none() && !symbol.retained;
    let length = || data.bytes.iter().take_while(|&&byte| byte != 0).count() as u64;
    symbol.mergeable
        && symbol.linkage == Linkage::Private
        && is_plain
        && !data.mutable
        && data.align == Align::ONE
        && data.section.is_none()
        && data.relocs.is_empty()
        && length() + 1 == data.size
}
