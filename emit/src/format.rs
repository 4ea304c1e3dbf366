//! The choice among the object writers.

use std::ffi::OsString;

use legato_mir::{Diagnostic, Module};

use crate::{Code, InstructionSet, elf};

/// A format of object files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Elf,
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
        match self {
            Format::Elf => elf::source::write(module, isa, options, functions),
        }
    }
}
