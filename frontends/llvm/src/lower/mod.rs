//! What LLVM IR means in MIR, whichever format it was read from.
//!
//! A reader resolves names, and then calls these in the order of its input:
//!
//! 1. [`module::ModuleLowering`] takes globals, functions' headers, attributes and flags. Its
//!    `finish` gives a [`module::LoweredModule`], which threads can share.
//! 2. [`debug::DebugInfo`] reads what functions share of the debug information, if that is wanted.
//!    It sees nodes through the trait [`metadata::Metadata`].
//! 3. [`function::Lowering`] makes one body, and has a method for each instruction.
//!
//! Nothing here looks at the input. A [`Position`](legato_mir::Position) is only put into errors
//! and instructions. Whether an opcode takes the types that it is given, and whether definitions
//! dominate their uses, is for MIR's verifier to say.

pub mod alias;
pub mod attributes;
mod builtins;
pub mod debug;
pub mod function;
pub mod hints;
pub mod layout;
pub mod metadata;
pub mod module;
pub mod signature;
#[cfg(test)]
mod tests;
pub mod types;

use legato_mir::Position;

use crate::{Result, unsupported};

/// The name of a section, as an object file holds it.
pub fn object_name(bytes: &[u8], at: Position) -> Result<String> {
    match str::from_utf8(bytes) {
        Ok(name) if !name.is_empty() && !name.contains('\0') => Ok(name.to_owned()),
        _ => Err(unsupported(at, "a name that is empty, has a zero byte or is not UTF-8")),
    }
}

/// As the first byte of a name, this tells LLVM to add no prefix to the rest.
pub const VERBATIM: u8 = 1;

/// The name of a symbol or a comdat, as MIR has it.
pub fn symbol_name(bytes: &[u8], at: Position) -> Result<String> {
    object_name(bytes.strip_prefix(&[VERBATIM]).unwrap_or(bytes), at)
}

/// The name in the object of a global that has only a number.
pub fn unnamed_symbol(number: u32) -> String {
    format!("__unnamed_{number}")
}
