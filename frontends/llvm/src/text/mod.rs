//! Reads textual LLVM IR, and hands each construct to [`crate::lower`] as soon as it is read.
//!
//! [`Source::parse`] reads the top level and only finds the end of each function's body. Bodies are
//! read on demand, on any thread, through [`Bodies`]. Metadata is read where it stands, and only
//! when it is asked for.
//!
//! What is the text's own is settled here: the syntax, names, and that a value has the type that
//! its user states.

mod attributes;
mod function;
pub mod lexer;
pub mod literal;
mod metadata;
mod module;
mod types;

use std::ops::Range;

use foldhash::HashMap;
use legato_mir::llvm::LlvmTarget;
use legato_mir::{Bodies, Diagnostic, Function, Module, Position, Symbol};

pub use function::Scratch;
pub use module::global_name;

use crate::Result;
use crate::lower::debug::DebugInfo;
use crate::lower::module::{LoweredModule, addresses_in_code};
use crate::lower::types::TypeTable;
use lexer::{Lexer, Name};
use metadata::{AccessTags, TextMetadata, Tuples};
use types::NamedTypes;

/// A module of LLVM IR whose top level has been read.
pub struct Source<'a> {
    text: &'a str,
    lowered: LoweredModule,
    named_types: NamedTypes<'a>,
    globals: HashMap<Name<'a>, Symbol>,
    /// One for each function that the module defines.
    extents: Vec<Extent>,
    tuples: Tuples,
    /// The offset of each definition of metadata.
    definitions: Vec<u32>,
    access_tags: AccessTags,
    /// For each function, the blocks whose addresses data holds.
    labels: HashMap<Symbol, Vec<Label<'a>>>,
    debug: Option<DebugInfo<TextMetadata<'a>>>,
}

/// Where the parts of a function's definition are in the text.
struct Extent {
    parameters: usize,
    /// From the first statement to just past the closing brace.
    body: Range<usize>,
}

/// A `blockaddress` in an initializer.
struct Label<'a> {
    symbol: Symbol,
    block: Name<'a>,
    at: Position,
}

/// Reads what both the top level and bodies have: types, parameters and the attributes of values.
struct Parser<'a, 'p> {
    lexer: &'p mut Lexer<'a>,
    types: &'p mut TypeTable,
    named_types: &'p mut NamedTypes<'a>,
    warnings: &'p mut Vec<Diagnostic>,
}

/// The offset past a byte order mark.
fn start_of(text: &str) -> usize {
    text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len()
}

impl<'a> Source<'a> {
    /// Reads all but the bodies of functions. Positions are byte offsets into `text`.
    ///
    /// `target` is given the triple that the text names, if any.
    pub fn parse(
        text: &'a str,
        target: impl FnOnce(Option<&str>) -> &'static LlvmTarget,
    ) -> Result<Source<'a>> {
        Source::parse_from(text, start_of(text), false, target)
    }

    /// The same, with the hints that only `-O2` has a use for.
    pub fn parse_with_hints(
        text: &'a str,
        target: impl FnOnce(Option<&str>) -> &'static LlvmTarget,
    ) -> Result<Source<'a>> {
        Source::parse_from(text, start_of(text), true, target)
    }

    /// The same for IR that starts at an offset into its file.
    pub(crate) fn parse_from(
        text: &'a str,
        start: usize,
        reads_hints: bool,
        target: impl FnOnce(Option<&str>) -> &'static LlvmTarget,
    ) -> Result<Source<'a>> {
        crate::check_size(text.len())?;
        let reader = module::ModuleReader::read(text, start, reads_hints)?;
        let target = target(reader.triple());
        let mut source = reader.finish(target)?;
        if source.lowered.needs_taken_addresses() {
            let taken = addresses_in_code(&source);
            source.lowered.unmark_untaken_entries(taken);
        }
        Ok(source)
    }

    /// Reads the debug information of the module, and has each body read its own from now on. With
    /// `keeps_addresses`, a little code keeps sight of the variables that are not in stack slots.
    pub fn read_debug_info(&mut self, keeps_addresses: bool) {
        let metadata = TextMetadata::index(self.text, &self.definitions);
        self.debug = DebugInfo::lower(metadata, &mut self.lowered, keeps_addresses);
    }

    /// The module, to change what its symbols promise.
    pub fn module_mut(&mut self) -> &mut Module {
        &mut self.lowered.module
    }
}

impl<'a> Bodies for Source<'a> {
    type Scratch = Scratch<'a>;

    fn module(&self) -> &Module {
        &self.lowered.module
    }

    fn size(&self) -> usize {
        const USUAL_LINE: usize = 50;
        self.extents.iter().map(|extent| extent.body.len()).sum::<usize>() / USUAL_LINE
    }

    fn load(&self, index: usize, function: &mut Function, scratch: &mut Scratch<'a>) -> Result<()> {
        function::read(self, index, function, scratch)
    }
}
