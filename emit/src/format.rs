//! The choice among the object writers.

use legato_mir::{Diagnostic, Module};

use crate::{Code, InstructionSet, elf};

/// A format of object files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Elf,
}

#[derive(Clone, Copy, Default)]
pub struct ObjectOptions {
    pub debug: bool,
    /// Whether each function, or each global, gets a section that the linker can drop.
    pub function_sections: bool,
    pub data_sections: bool,
}

impl Format {
    /// The relocatable object of `module`, given the code of each of its functions.
    pub fn write_object(
        self,
        module: &Module,
        isa: &InstructionSet,
        options: ObjectOptions,
        functions: Vec<Code>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Vec<u8>, Diagnostic> {
        match self {
            Format::Elf => elf::write(module, isa, options, functions, warnings),
        }
    }
}
