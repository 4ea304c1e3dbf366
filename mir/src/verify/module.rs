//! Checks what functions share: symbols and data.

use std::collections::HashSet;

use super::{Check, abi};
use crate::{
    Data, DataReloc, Diagnostic, Id, IdVec, Linkage, Module, Origin, Position, Symbol, SymbolData,
    SymbolKind,
};

/// The most bytes in one global: what the 48-bit address space of a process can hold.
const DATA_LIMIT: u64 = 1 << 47;

/// Finds a fault in the symbols or the data of `module`, if they have one.
pub fn verify_module(module: &Module) -> Check {
    let about = |symbol: Symbol, position, fault: Diagnostic| {
        let name = module.symbols.get(symbol.index()).map_or("?", |symbol| &symbol.name);
        Diagnostic::new(position, format!("@{name}: {fault}"))
    };
    let mut has_contents = IdVec::filled(module.symbols.len(), false);
    for data in &module.data {
        let is_data = |symbol: &SymbolData| symbol.defined && symbol.kind == SymbolKind::Data;
        claim(module, &mut has_contents, data.symbol, is_data)
            .and_then(|()| check_data(module, data))
            .map_err(|fault| about(data.symbol, Position::NONE, fault))?;
    }
    for function in &module.functions {
        let is_function = |symbol: &SymbolData| matches!(symbol.kind, SymbolKind::Function(_));
        claim(module, &mut has_contents, function.symbol, is_function)
            .and_then(|()| check_section(function.section.as_deref()))
            .map_err(|fault| about(function.symbol, function.position, fault))?;
    }
    let mut names = HashSet::with_capacity(module.symbols.len());
    for (id, symbol) in module.symbols.enumerate() {
        let needs_contents = matches!(symbol.kind, SymbolKind::Function(_) | SymbolKind::Data);
        let mut check = || {
            ensure!(names.insert(&symbol.name), "two symbols have this name");
            ensure!(has_contents[id] || !(needs_contents && symbol.defined), "it has no contents");
            check_symbol(module, symbol)
        };
        check().map_err(|fault| {
            let definition = module.functions.iter().find(|function| function.symbol == id);
            about(id, definition.map_or(Position::NONE, |function| function.position), fault)
        })?;
    }
    Ok(())
}

/// Records that data or a body defines `id`.
fn claim(
    module: &Module,
    has_contents: &mut IdVec<Symbol, bool>,
    id: Symbol,
    is_right_kind: fn(&SymbolData) -> bool,
) -> Check {
    let symbol = module.symbols.get(id.index());
    let agrees = symbol.is_some_and(is_right_kind);
    ensure!(agrees, "the symbol does not match its definition");
    ensure!(!has_contents[id], "it is defined twice");
    has_contents[id] = true;
    Ok(())
}

fn is_valid_name(name: &str) -> bool {
    !name.is_empty() && !name.contains('\0')
}

pub(crate) fn check_symbol(module: &Module, symbol: &SymbolData) -> Check {
    let SymbolData { name, kind, linkage, .. } = symbol;
    ensure!(is_valid_name(name), "a name is not empty and has no zero byte");
    let may_be_undefined = matches!(linkage, Linkage::External | Linkage::Weak);
    ensure!(symbol.defined || may_be_undefined, "a declaration cannot be {}", linkage.name());
    ensure!(*linkage != Linkage::Common || *kind == SymbolKind::Data, "only data can be common");
    let place = match *kind {
        SymbolKind::Alias { target, .. } => module.symbols.get(target.index()).unwrap_or(symbol),
        _ => symbol,
    };
    let is_variable = place.kind == SymbolKind::Data && *linkage != Linkage::Common;
    ensure!(symbol.thread_local.is_none() || is_variable, "only plain data can be thread-local");
    let agrees = symbol.thread_local.is_some() == place.thread_local.is_some();
    ensure!(agrees, "an alias is thread-local exactly if its target is");
    let is_imported = symbol.dll_storage == Some(crate::DllStorage::Import);
    ensure!(!is_imported || symbol.thread_local.is_none(), "a DLL cannot share a thread-local");
    let is_valid = symbol.comdat.as_deref().is_none_or(is_valid_name);
    ensure!(is_valid, "a comdat's name is not empty and has no zero byte");
    match kind {
        SymbolKind::Ifunc { resolver } => {
            let is_function = module.symbols.get(resolver.index()).is_some_and(|resolver| {
                matches!(resolver.kind, SymbolKind::Function(_)) && resolver.defined
            });
            ensure!(is_function, "an ifunc needs a function that this module defines");
        }
        SymbolKind::Function(signature) => abi::check_signature(signature, true)?,
        SymbolKind::Alias { target, .. } => {
            let is_place = module.symbols.get(target.index()).is_some_and(|target| {
                matches!(target.kind, SymbolKind::Function(_) | SymbolKind::Data)
                    && target.defined
                    && target.linkage != Linkage::Common
            });
            ensure!(is_place, "an alias needs a function or data that this module defines");
        }
        SymbolKind::Data | SymbolKind::Label => {}
    }
    Ok(())
}

pub(crate) fn check_data(module: &Module, data: &Data) -> Check {
    ensure!(data.size <= DATA_LIMIT, "the data is larger than the address space");
    ensure!(data.bytes.len() as u64 <= data.size, "the data has more bytes than its size");
    check_section(data.section.as_deref())?;
    if module.symbols[data.symbol].linkage == Linkage::Common {
        let is_zero = data.relocs.is_empty() && data.bytes.iter().all(|&byte| byte == 0);
        let is_plain = data.mutable && data.section.is_none();
        ensure!(is_zero && is_plain, "common data is mutable, all zero and in no section");
    }
    let mut end = 0;
    for reloc in &data.relocs {
        check_reloc_symbols(module, reloc)?;
        ensure!(reloc.offset >= end, "its addresses overlap or are out of order");
        let size = reloc.ty().bytes();
        end = reloc.offset.saturating_add(size.into());
        ensure!(end <= data.size, "an address lies outside the data");
        let mut under = data.bytes.iter().skip(reloc.offset as usize).take(size as usize);
        ensure!(under.all(|&byte| byte == 0), "the bytes under an address are not zero");
    }
    Ok(())
}

fn check_reloc_symbols(module: &Module, reloc: &DataReloc) -> Check {
    ensure!(reloc.symbol.index() < module.symbols.len(), "{:?} does not exist", reloc.symbol);
    let is_shared = module.symbols[reloc.symbol].thread_local.is_none();
    ensure!(is_shared, "data cannot hold the address of a thread-local variable");
    if let Origin::Itself(ty) = reloc.origin {
        ensure!(ty.is_scalar_int() && matches!(ty.bits(), 32 | 64), "a distance cannot be {ty}");
    }
    if let Origin::Label(base, ty) = reloc.origin {
        let is_label = |id: Symbol| {
            module.symbols.get(id.index()).is_some_and(|symbol| symbol.kind == SymbolKind::Label)
        };
        let is_from_image = module.symbols.get(base.index()).is_some_and(SymbolData::is_image_base);
        ensure!(
            is_label(base) && is_label(reloc.symbol) || is_from_image && ty == crate::Type::I32,
            "data holds no distance between two symbols but labels"
        );
        ensure!(
            ty.is_scalar_int() && matches!(ty.bits(), 8 | 16 | 32 | 64),
            "a distance cannot be {ty}"
        );
    }
    Ok(())
}

fn check_section(section: Option<&str>) -> Check {
    let is_valid = section.is_none_or(is_valid_name);
    ensure!(is_valid, "a section's name is not empty and has no zero byte");
    Ok(())
}
