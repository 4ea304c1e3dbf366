//! Turns LLVM IR, and LLVM's own MIR, into legato's MIR without LLVM.
//!
//! | Folder | Job |
//! | --- | --- |
//! | `lower` | What LLVM IR means in MIR. It knows no file format |
//! | `text` | Reads `.ll` files, and calls `lower` as it goes, with no tokens and no tree in between |
//! | `machine` | Reads the YAML that `llc` writes, whose instructions are nearly MIR's already |
//!
//! [`treatment`] says which attributes, flags and intrinsics are honoured, ignored or refused. All
//! that is known here of a machine comes from a [`LlvmTarget`](legato_mir::llvm::LlvmTarget).

mod lower;
mod machine;
mod text;
pub mod treatment;

use legato_mir::{Diagnostic, Position};

pub use machine::{is_machine_yaml, read_machine_yaml};
pub use text::{Scratch, Source};

type Result<T> = std::result::Result<T, Diagnostic>;

/// What to tell a user whose file [`is_bitcode`].
pub const BITCODE_MESSAGE: &str = "this is LLVM bitcode, and legato reads only text: convert it \
    with `llvm-dis FILE -o FILE.ll`, or give clang `-S -emit-llvm`";

/// Whether a file starts as LLVM bitcode does, bare or in a wrapper.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    matches!(bytes, [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..])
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
