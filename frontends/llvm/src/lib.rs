//! Reads textual LLVM IR straight into MIR, with no tokens and no tree in between.
//!
//! [`Source::parse`] reads the top level and only finds the end of each function's body. Bodies are
//! read on demand, on any thread, through [`Bodies`].
//!
//! The reader checks names, and that a value has the type that its user states. Whether an opcode
//! takes that type, and whether definitions dominate uses, is for MIR's verifier to say.

mod attributes;
mod body;
mod debug;
mod layout;
mod lexer;
mod literal;
mod machine;
mod metadata;
mod signature;
mod top;
pub mod treatment;
mod types;
mod weights;

use std::sync::Arc;

use foldhash::HashMap;
use legato_mir::{Attributes, Bodies, Diagnostic, FrameStyle, Function, Module, Position, Symbol};

use attributes::OfCall;
pub use body::Scratch;
use lexer::Name;
pub use machine::{is_machine_yaml, read_machine_yaml};
use types::{Ty, TypeTable};

type Result<T> = std::result::Result<T, Diagnostic>;

/// What to tell a user whose file [`is_bitcode`].
pub const BITCODE_MESSAGE: &str = "this is LLVM bitcode, and legato reads only text: convert it \
    with `llvm-dis FILE -o FILE.ll`, or give clang `-S -emit-llvm`";

/// Whether a file starts as LLVM bitcode does, bare or in a wrapper.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    matches!(bytes, [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..])
}

/// A module of LLVM IR whose top level has been read.
pub struct Source<'a> {
    text: &'a str,
    module: Module,
    types: Arc<TypeTable<'a>>,
    globals: HashMap<Name<'a>, Symbol>,
    /// One for each of `module.functions`.
    extents: Vec<Extent>,
    weights: weights::Weights,
    /// Where the member is of each tuple that holds just one string, by the tuple's number.
    lone_strings: HashMap<u64, usize>,
    /// For each function, the blocks whose addresses data holds.
    labels: HashMap<Symbol, Vec<Label<'a>>>,
    /// The few functions, and groups of attributes, that matter to a call.
    callees: HashMap<Symbol, OfCall<'a>>,
    call_groups: HashMap<Name<'a>, OfCall<'a>>,
    /// Where each global's `!dbg` node is named.
    described: Vec<(Symbol, usize)>,
    debug: Option<debug::DebugIndex<'a>>,
}

/// Where the parts of a function's definition are in the text.
struct Extent {
    result: Ty,
    params: usize,
    frame: Option<FrameStyle>,
    attributes: Attributes,
    spares_builtins: bool,
    has_avx: bool,
    personality: Option<Symbol>,
    /// Where its `!dbg` node is named.
    subprogram: Option<usize>,
    /// From the first statement to just past the closing brace.
    body: std::ops::Range<usize>,
}

/// A `blockaddress` in an initializer.
struct Label<'a> {
    symbol: Symbol,
    block: Name<'a>,
    at: usize,
}

impl<'a> Source<'a> {
    /// Reads all but the bodies of functions. Positions are byte offsets into `text`.
    pub fn parse(text: &'a str) -> Result<Source<'a>> {
        if Position::at(text.len()) == Position::NONE {
            return Err(Diagnostic::new(Position::NONE, "a module must be smaller than 4 GiB"));
        }
        top::read(text)
    }

    /// Reads the debug information of the module, and has each body read its own from now on. With
    /// `keeps_addresses`, a little code keeps sight of the variables that are not in stack slots.
    pub fn read_debug_info(&mut self, keeps_addresses: bool) {
        self.debug =
            debug::DebugIndex::read(self.text, &mut self.module, &self.described, keeps_addresses);
    }

    /// The module, to change what its symbols promise.
    pub fn module_mut(&mut self) -> &mut Module {
        &mut self.module
    }
}

impl<'a> Bodies for Source<'a> {
    type Scratch = Scratch<'a>;

    fn module(&self) -> &Module {
        &self.module
    }

    fn size(&self) -> usize {
        const USUAL_LINE: usize = 50;
        self.extents.iter().map(|extent| extent.body.len()).sum::<usize>() / USUAL_LINE
    }

    fn load(&self, index: usize, function: &mut Function, scratch: &mut Scratch<'a>) -> Result<()> {
        body::read(self, index, function, scratch)
    }
}

#[cold]
fn error(at: usize, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Position::at(at), message)
}

/// The error for valid IR that legato cannot compile.
#[cold]
fn unsupported(at: usize, construct: impl std::fmt::Display) -> Diagnostic {
    error(at, format!("{construct} is not supported"))
}

/// How deep types and constants may nest. It bounds the reader's recursion.
const MAX_DEPTH: u32 = 200;

/// The depth of what is nested in something at `depth`.
fn deeper(depth: u32, at: usize) -> Result<u32> {
    if depth >= MAX_DEPTH {
        return Err(unsupported(at, format_args!("nesting more than {MAX_DEPTH} levels deep")));
    }
    Ok(depth + 1)
}
