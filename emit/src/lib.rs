//! From encoded instructions to an object file, a listing or code in memory.
//!
//! A target writes each function into a [`Buffer`], which relaxes its branches and gives [`Code`].
//! Code stands alone: it is made on any thread, and names what lies outside it by relocations.

mod assembler;
mod buffer;
mod code;
mod dwarf;
mod elf;
mod exceptions;
mod listing;
pub mod loader;
mod section;
mod unwind;

pub use assembler::{Assembled, Assembler, assemble, assembler_name, block_label};
pub use buffer::{Branch, Buffer, Label};
pub use code::{Code, CodeInfo, Constant, Landing, Referent, Reloc};
pub use elf::{Format, ObjectOptions, ObjectWriter, check_size};
pub use gimli::write::CallFrameInstruction as Unwind;
pub use gimli::{self, Register as DwarfRegister};
pub use listing::{Disassemble, Listing, Site, disassemble};
pub use object::{self, elf::RelocationType};
