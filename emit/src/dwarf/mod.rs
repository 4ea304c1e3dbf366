//! The sections in DWARF's formats: unwind tables, exception tables and debug information.
//!
//! Each comes as bytes and the fields in them that need an address. An object writer makes
//! relocations of those, and the JIT fills them in.

mod cfi;
mod debug;
mod exceptions;
mod frames;
mod section;

pub(crate) use cfi::{CfiBuilder, Rule};
pub(crate) use debug::line_rows;
pub use debug::{DebugWriter, ThreadLocals};
pub use exceptions::ExceptionTable;
pub(crate) use exceptions::{Actions, INDIRECT};
pub(crate) use frames::RELATIVE;
pub use frames::{Handlers, UnwindTable};
pub use gimli::write::RelocationTarget;
pub use section::Section;
