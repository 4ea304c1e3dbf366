//! Reads LLVM bitcode, and hands each construct to [`crate::lower`] in the order in which the reader
//! of text would. So both forms of a module give the same MIR.
//!
//! [`Bitcode::parse`] reads the top level. Bodies are read on demand, on any thread, through
//! [`Bodies`]. A position is the offset of the byte in which a record starts, and [`BitcodePlaces`]
//! puts it into words.
//!
//! | Module | Job |
//! | --- | --- |
//! | `container` | Blocks and records, without their meaning |
//! | `outline` | Finds the module and its parts in a file |
//! | `types`, `attributes`, `values`, `metadata` | The tables that records refer to by number |
//! | `module` | Globals and their initializers |
//! | `function` | Bodies |

mod attributes;
mod codes;
mod container;
mod function;
mod metadata;
mod module;
mod outline;
mod places;
mod types;
mod values;

use std::fmt::Display;
use std::sync::Arc;

use foldhash::HashMap;
use legato_mir::llvm::LlvmTarget;
use legato_mir::{
    AliasTag, Align, Bodies, CallConv, Diagnostic, Function, Module, Position, Symbol,
};

pub use outline::is_bitcode;
pub use places::BitcodePlaces;

use crate::lower::debug::DebugInfo;
use crate::lower::metadata::NodeId;
use crate::lower::module::{LoweredModule, addresses_in_code};
use crate::lower::signature;
use crate::lower::types::alignment;
use crate::{Result, error, unsupported};
use attributes::AttributeLists;
use container::{Block, Records};
use metadata::{DebugNodes, Kinds, Nodes, Owner};
use types::Types;
use values::Slot;

/// A module of LLVM bitcode whose top level has been read.
pub struct Bitcode<'a> {
    lowered: LoweredModule,
    types: Types,
    attributes: AttributeLists,
    /// The globals, and then the constants.
    values: Arc<[Slot]>,
    constants: Records,
    /// What follows `llvm.` in the name of each intrinsic.
    intrinsics: Vec<&'a str>,
    /// One for each function that the module defines.
    bodies: Vec<Body>,
    /// For each function, the blocks whose addresses data holds.
    labels: HashMap<Symbol, Vec<Label>>,
    nodes: Arc<Nodes<'a>>,
    kinds: Kinds,
    access_tags: HashMap<NodeId, AliasTag>,
    debug: Option<DebugInfo<DebugNodes<'a>>>,
}

struct Body {
    block: Block,
    /// Whose metadata its records refer to.
    owner: Owner,
    /// The number of the function's type.
    ty: u64,
}

/// A `blockaddress` in an initializer.
struct Label {
    symbol: Symbol,
    block: u64,
}

impl<'a> Bitcode<'a> {
    /// Reads all but the bodies of functions; with `reads_hints`, also what only `-O2` has a use for.
    ///
    /// `target` is given the triple that the module names, if any.
    pub fn parse(
        bytes: &'a [u8],
        reads_hints: bool,
        target: impl FnOnce(Option<&str>) -> &'static LlvmTarget,
    ) -> Result<Bitcode<'a>> {
        let mut bitcode = module::read(bytes, reads_hints, target)?;
        if bitcode.lowered.needs_taken_addresses() {
            let taken = addresses_in_code(&bitcode);
            bitcode.lowered.unmark_untaken_entries(taken);
        }
        Ok(bitcode)
    }

    /// As [`Source::read_debug_info`](crate::Source::read_debug_info).
    pub fn read_debug_info(&mut self, keeps_addresses: bool) {
        let nodes = DebugNodes::index(Arc::clone(&self.nodes), &self.constants, &self.types);
        self.debug = DebugInfo::lower(nodes, &mut self.lowered, keeps_addresses);
    }

    /// The module, to change what its symbols promise.
    pub fn module_mut(&mut self) -> &mut Module {
        &mut self.lowered.module
    }
}

impl<'a> Bodies for Bitcode<'a> {
    type Scratch = function::Scratch<'a>;

    fn module(&self) -> &Module {
        &self.lowered.module
    }

    fn size(&self) -> usize {
        const USUAL_INSTRUCTION: usize = 6;
        self.bodies.iter().map(|body| body.block.size()).sum::<usize>() / USUAL_INSTRUCTION
    }

    fn load(
        &self,
        index: usize,
        function: &mut Function,
        scratch: &mut Self::Scratch,
    ) -> Result<()> {
        function::read(self, index, function, scratch)
    }
}

/// How much more work constants, names and types may cause.
///
/// Bitcode states each of them once, however often it is used, so a few bytes could stand for more
/// than any memory holds. Text repeats them, and needs no such limit.
struct Budget(u64);

impl Budget {
    /// That for a part of the file with this many bytes.
    fn new(bytes: usize, allowance: u64) -> Budget {
        const STEPS_FOR_A_BYTE: u64 = 256;
        Budget(allowance + STEPS_FOR_A_BYTE * bytes as u64)
    }

    fn grant(&mut self, steps: usize) {
        self.0 += steps as u64;
    }

    #[inline]
    fn spend(&mut self, steps: usize, at: Position) -> Result<()> {
        let refusal = || unsupported(at, "bitcode that expands to hundreds of times its size");
        self.0 = self.0.checked_sub(steps as u64).ok_or_else(refusal)?;
        Ok(())
    }
}

/// The error for what no version of LLVM writes.
#[cold]
fn damaged(at: Position, problem: impl Display) -> Diagnostic {
    error(at, format!("the bitcode is damaged: {problem}"))
}

#[cold]
fn unknown_record(what: &str, code: u32, at: Position) -> Diagnostic {
    let message = format!(
        "{what} has the unknown code {code}: the bitcode is damaged, or not from LLVM 15 to 22"
    );
    error(at, message)
}

/// The error that a table has kept, for a user at `at`.
#[cold]
fn moved(refusal: &Diagnostic, at: Position) -> Diagnostic {
    error(at, refusal.message()).of_kind(refusal.kind())
}

/// An alignment is written as one more than its logarithm, or as zero if none is stated.
#[inline]
fn stated_alignment(operand: u64, at: Position) -> Result<Option<Align>> {
    match operand {
        0 => Ok(None),
        1..=16 => Ok(Align::new(1 << (operand - 1))),
        _ => alignment(1 << (operand - 1).min(63), at).map(Some),
    }
}

#[inline]
fn convention(number: u64, at: Position) -> Result<CallConv> {
    match codes::convention(number) {
        Some("ccc") => Ok(CallConv::C),
        Some(name) => signature::convention(name, at),
        None => signature::convention(&format!("cc{number}"), at),
    }
}
