//! A compiler back end for x86-64 and AArch64 Linux, in the manner of LLVM's GlobalISel.
//!
//! ```
//! use legato::{Language, Options, Source};
//!
//! let text = "define i200 @square(i200 %x) {\n %y = mul i200 %x, %x\n ret i200 %y\n}";
//! let source = Source::new("square.ll", text, Language::LlvmIr);
//! let object = source.compile(&Options::default())?;
//! assert!(object.bytes.starts_with(b"\x7fELF"));
//! # Ok::<(), legato::Error>(())
//! ```

#![warn(missing_docs)]

mod driver;
mod error;
mod explain;
mod options;
mod pipeline;
mod source;
mod target;

pub use error::Error;
pub use options::{Emit, Options, Output};
pub use pipeline::Pass;
pub use source::{Language, Source};
pub use target::{Cpu, Target};
