//! From encoded instructions to an object file, a listing or code in memory.
//!
//! A target writes each function into a [`Buffer`], which relaxes its branches and gives [`Code`].
//! Code stands alone: it is made on any thread, and names what lies outside it by relocations.

mod assembler;
mod buffer;
mod code;
mod dwarf;
mod elf;
mod format;
mod instruction_set;
mod listing;
pub mod loader;

pub use assembler::{Assembler, assembler_name, block_label};
pub use buffer::{Branch, Buffer, Label};
pub use code::{Code, CodeInfo, Constant, Field, Fixup, Landing, Referent, Reloc, Route, Unwind};
pub use elf::check_size;
pub use format::{Format, ObjectOptions};
pub use instruction_set::{InstructionSet, Linking, ReturnAddress};
pub use listing::{Disassemble, Listing, Site, disassemble};
pub use object::{self, Architecture};
