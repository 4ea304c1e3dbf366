//! Turns LLVM IR, and LLVM's own MIR, into legato's MIR without LLVM.
//!
//! | Folder | Job |
//! | --- | --- |
//! | `lower` | What LLVM IR means in MIR. It knows no file format |
//! | `text` | Reads `.ll` files, and calls `lower` as it goes, with no tokens and no tree in between |
//! | `bitcode` | Reads `.bc` files, and makes the same calls |
//! | `machine` | Reads the YAML that `llc` writes, whose instructions are nearly MIR's already |
//!
//! [`treatment`] says which attributes, flags and intrinsics are honoured, ignored or refused. All
//! that is known here of a machine comes from a [`LlvmTarget`](legato_mir::llvm::LlvmTarget).

mod bitcode;
mod lower;
mod machine;
mod text;
pub mod treatment;

use legato_mir::{Diagnostic, Position};

pub use bitcode::{Bitcode, BitcodePlaces, is_bitcode};
pub use machine::{is_machine_yaml, read_machine_yaml};
pub use text::{Scratch, Source};

type Result<T> = std::result::Result<T, Diagnostic>;

/// Every byte of a module must have a [`Position`].
fn check_size(bytes: usize) -> Result<()> {
    if Position::at(bytes) == Position::NONE {
        return Err(error(Position::NONE, "a module must be smaller than 4 GiB").unsupported());
    }
    Ok(())
}

#[cold]
fn error(at: Position, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(at, message)
}

/// The error for valid IR that legato cannot compile.
#[cold]
fn unsupported(at: Position, construct: impl std::fmt::Display) -> Diagnostic {
    error(at, format!("{construct} is not supported")).unsupported()
}

/// How deep types and constants may nest. It bounds all recursion over input.
const MAX_DEPTH: u32 = 200;

/// The depth of what is nested in something at `depth`.
fn deeper(depth: u32, at: Position) -> Result<u32> {
    if depth >= MAX_DEPTH {
        return Err(unsupported(at, format_args!("nesting more than {MAX_DEPTH} levels deep")));
    }
    Ok(depth + 1)
}
