//! A compiler back end for Linux, Windows and macOS, in the manner of LLVM's GlobalISel. [`Target`]
//! lists the instruction sets of each.
//!
//! A front end makes a [`Module`] with a [`ModuleBuilder`], or reads one from LLVM IR or MIR. The
//! module then compiles to an object, or on Linux into this process: by itself as a [`Jit`], or beside
//! others in an [`Engine`].
//!
//! ```
//! use legato::{BinaryOp, ModuleBuilder, Options, Signature, Target, Type};
//!
//! let mut module = ModuleBuilder::new(Target::host()?);
//! let square = module.declare("square", &Signature::new(&[Type::I64], Some(Type::I64)));
//! let mut f = module.define(square);
//! let x = f.argument(0);
//! let product = f.binary(BinaryOp::Mul, x, x);
//! f.ret(Some(product));
//! f.finish()?;
//!
//! let jit = module.finish()?.jit(&Options::default(), &[])?;
//! // SAFETY: this is the function's signature, and `jit` outlives the call.
//! let square: extern "C" fn(i64) -> i64 = unsafe { jit.function("square")? };
//! assert_eq!(square(12), 144);
//! # Ok::<(), legato::Error>(())
//! ```

#![warn(missing_docs)]

mod build;
mod driver;
mod engine;
mod error;
mod explain;
mod jit;
mod module;
mod options;
mod pipeline;
mod recycled;
mod target;
mod viewer;

pub use build::{
    Access, Assembly, AtomicOp, Attribute, BinaryOp, Block, Call, Clause, Comparison, Convention,
    Data, File, FunctionBuilder, Inlining, ModuleBuilder, Signature, Symbol, Type, UnaryOp, Value,
    Variable,
};
pub use engine::{Added, Engine};
pub use error::{Error, ErrorKind, Location, Warning, WarningKind};
pub use jit::{Jit, LoadedFunction};
pub use module::{Language, Module};
pub use options::{Emit, Level, Options, Output, StackFrame};
pub use pipeline::Pass;
pub use target::{Cpu, Target};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
