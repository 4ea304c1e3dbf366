//! From encoded instructions to an object file or a listing.
//!
//! A target writes each function into a [`Buffer`], which relaxes its branches and gives [`Code`].
//! Code stands alone: it is made on any thread, and knows no object format. It names what lies
//! outside it by [`Fixup`]s, and describes its frame by [`Unwind`] events.
//!
//! | Module | Job |
//! | --- | --- |
//! | `buffer` | Collects a function's bytes, and chooses the forms of its branches |
//! | `code` | A finished function |
//! | `sections` | Which section each definition belongs to |
//! | [`assembler`] | Has the system's assembler translate users' assembly |
//! | [`dwarf`] | Unwind tables, exception tables and debug information |
//! | `writer` | Lays a module out as an object, in the way that all formats share |
//! | `elf`, `coff`, `macho` | What each [`Format`] adds to that. ELF also has source for an assembler |
//! | `listing` | Code and data as text |

pub mod assembler;
mod buffer;
mod code;
mod coff;
pub mod dwarf;
mod elf;
mod format;
mod instruction_set;
mod library;
mod listing;
mod macho;
mod sections;
mod writer;

pub use assembler::{Assembler, assembler_name, block_label};
pub use buffer::{Branch, Buffer, CallForms, Label};
pub use code::{
    Code, CodeInfo, Constant, ConstantPool, Field, Fixup, Landing, Operation, PlacedPiece, Point,
    RangeEnd, Referent, Reloc, Route, StackMap, TrapSite, Unwind, VariablePlace, VariableRange,
};
pub use elf::{SymbolFile, fixup_of_relocation, reservation};
pub use format::{Format, ObjectOptions};
pub use instruction_set::{InstructionSet, Linking, ReturnAddress, Template};
pub use listing::{Disassemble, Listing, Site, disassemble};
pub use object::{self, Architecture};
pub use sections::{check_size, section_of};
