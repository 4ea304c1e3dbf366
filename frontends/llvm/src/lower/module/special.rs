//! The globals whose names start with `llvm.`. They are no data, but tell the linker what to do.

use legato_mir::{Align, Data, DataReloc, Origin, Position, SymbolKind, Type};

use super::{Image, ModuleLowering, Sum};
use crate::{Result, error, unsupported};

/// The priority of a constructor that asks for none.
const DEFAULT_PRIORITY: i64 = 65_535;

pub enum SpecialGlobal {
    Ignored,
    /// Symbols that the linker must keep: see [`ModuleLowering::retain`].
    Used,
    /// Symbols that the compiler must keep: see [`ModuleLowering::keep`].
    CompilerUsed,
    /// Constructors or destructors: see [`ModuleLowering::add_routine`].
    Routines(RoutineList),
}

pub struct RoutineList {
    name: &'static str,
    section: &'static str,
}

impl SpecialGlobal {
    pub fn from_name(name: &str, at: Position) -> Result<SpecialGlobal> {
        let routines = |name, section| Ok(Self::Routines(RoutineList { name, section }));
        match name {
            "llvm.global.annotations" => Ok(Self::Ignored),
            "llvm.compiler.used" => Ok(Self::CompilerUsed),
            "llvm.used" => Ok(Self::Used),
            "llvm.global_ctors" => routines("llvm.global_ctors", ".init_array"),
            "llvm.global_dtors" => routines("llvm.global_dtors", ".fini_array"),
            _ => Err(unsupported(at, format_args!("`@{name}`"))),
        }
    }
}

impl ModuleLowering {
    /// Has the linker keep each symbol whose address is in `list`.
    pub fn retain(&mut self, list: &Image) {
        for reloc in &list.relocs {
            self.module.symbols[reloc.symbol].retained = true;
            self.listed.push(reloc.symbol);
        }
    }

    /// Has the optimizer keep each symbol whose address is in `list`.
    pub fn keep(&mut self, list: &Image) {
        for reloc in &list.relocs {
            self.module.symbols[reloc.symbol].is_used |= self.reads_hints;
            self.listed.push(reloc.symbol);
        }
    }

    /// One entry of a list: a priority, a function, and the global that it is for, if any.
    pub fn add_routine(&mut self, list: &RoutineList, fields: &[Sum], at: Position) -> Result<()> {
        let [priority, routine, rest @ ..] = fields else {
            return Err(error(at, "expected a priority and a function"));
        };
        let Some(routine) = routine.plus else { return Ok(()) };
        let symbol = self.add_numbered_symbol(list.name, at);
        self.module.symbols[symbol].kind = SymbolKind::Data;
        if let Some(key) = rest.first().and_then(|key| key.plus) {
            self.keyed_entries.push((symbol, key));
        }
        let section = match priority.offset {
            DEFAULT_PRIORITY => list.section.to_owned(),
            priority => format!("{}.{priority:05}", list.section),
        };
        self.module.data.push(Data {
            symbol,
            size: Type::P0.bytes().into(),
            align: Align::natural(Type::P0),
            mutable: true,
            section: Some(section),
            bytes: Vec::new(),
            relocs: vec![DataReloc { offset: 0, symbol: routine, addend: 0, origin: Origin::Zero }],
        });
        Ok(())
    }
}
