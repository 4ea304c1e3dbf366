//! The choice among the object writers.

use std::ffi::OsString;

use legato_mir::machine::System;
use legato_mir::{Diagnostic, Module, Position};

use crate::{Code, InstructionSet, coff, elf, macho};

/// A format of object files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Elf,
    /// The linkers of MinGW and of Microsoft read it differently.
    Coff(System),
    MachO,
}

#[derive(Clone, Copy, Default)]
pub struct ObjectOptions<'a> {
    pub debug: bool,
    /// Whether each function, or each global, gets a section that the linker can drop.
    pub function_sections: bool,
    pub data_sections: bool,
    /// Further arguments of the system's assembler.
    pub assembler_arguments: &'a [OsString],
}

impl Format {
    /// What fits a module to the format before it is compiled, if anything has to: it settles the
    /// names of symbols, and which of them code can reach directly.
    pub fn preparation(self) -> Option<fn(&mut Module)> {
        match self {
            Format::Elf => None,
            Format::Coff(_) => Some(coff::prepare),
            Format::MachO => Some(macho::prepare),
        }
    }

    /// The relocatable object of `module`, given the code of each of its functions.
    pub fn write_object(
        self,
        module: &Module,
        isa: &InstructionSet,
        options: ObjectOptions,
        mut functions: Vec<Code>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Vec<u8>, Diagnostic> {
        crate::buffer::shorten_calls(module, isa, options, &mut functions);
        match self {
            Format::Elf => elf::write(module, isa, options, functions, warnings),
            Format::Coff(system) => coff::write(system, module, isa, options, functions, warnings),
            Format::MachO => macho::write(module, isa, options, functions, warnings),
        }
    }

    /// The text from which an assembler makes an object that behaves the same.
    pub fn write_source(
        self,
        module: &Module,
        isa: &InstructionSet,
        options: ObjectOptions,
        functions: Vec<Code>,
    ) -> Result<String, Diagnostic> {
        let name = match self {
            Format::Elf => return elf::source::write(module, isa, options, functions),
            Format::Coff(_) => "COFF",
            Format::MachO => "Mach-O",
        };
        let message = format!("source for an assembler is not supported for {name}");
        Err(Diagnostic::new(Position::NONE, message).unsupported())
    }
}
