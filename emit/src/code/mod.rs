//! One compiled function, and its references to what lies outside it.

mod constants;
mod debug;
mod fixup;
mod unwind;

use std::ops::Range;

use legato_mir::{Clause, Exceptions, Libcall, List, Position, Symbol};
use object::SectionIndex;

pub use constants::{Constant, ConstantPool};
pub use debug::{CodeInfo, Operation, PlacedPiece, Point, RangeEnd, VariablePlace, VariableRange};
pub use fixup::{Field, Fixup, Route};
pub use unwind::Unwind;

use crate::Label;
use crate::buffer::{Part, Unfinished};

/// What a relocation refers to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Referent {
    Symbol(Symbol),
    Library(Libcall),
    /// One of the function's own [`Code::constants`].
    Constant(Constant),
}

/// A field that refers to the place `addend` bytes past `referent`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reloc {
    /// Where the field starts.
    pub offset: u32,
    pub fixup: Fixup,
    pub referent: Referent,
    pub addend: i64,
}

/// A call that an exception may unwind through to a landing pad.
#[derive(Clone, Copy, Debug)]
pub struct Landing<Place = u32> {
    pub return_address: Place,
    pub pad: Place,
    pub clauses: List<Clause>,
}

/// Instructions that stop the program with a signal, or may, and the code that the input gave them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TrapSite<Place = u32> {
    pub start: Place,
    pub end: Place,
    pub code: u16,
}

/// Where a function keeps the references that it needs after a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackMap<Place = u32> {
    pub return_address: Place,
    /// The distance of each from the function's frame pointer. There is at least one.
    pub offsets: Box<[i32]>,
}

/// A compiled function. All offsets count from the function's start, and each list is in
/// their order.
#[derive(Default)]
pub struct Code {
    /// The instructions, then the jump tables.
    pub bytes: Vec<u8>,
    /// Where each jump table starts. An entry is the 32-bit distance from there to a block.
    pub tables: Vec<u32>,
    pub relocs: Vec<Reloc>,
    pub constants: ConstantPool,
    pub unwind: Vec<(u32, Unwind)>,
    /// Where the module's label symbols lie, in any order.
    pub labels: Vec<(Symbol, u32)>,
    pub landings: Vec<Landing>,
    pub traps: Vec<TrapSite>,
    pub stack_maps: Vec<StackMap>,
    pub exceptions: Exceptions,
    pub debug: CodeInfo,
    /// The bytes of stack that it takes, and whether it takes more at run time.
    pub frame_size: u32,
    pub has_dynamic_frame: bool,
    pub(crate) assembly: Vec<Statement>,
    /// Code with inline assembly is laid out as if that took no room, until [`Code::fill_assembly`].
    /// Code with calls that may shrink keeps its buffer too.
    pub(crate) unfinished: Option<Box<dyn Unfinished>>,
    /// Where the assembler's object has the function's outline.
    pub assembled_at: Option<(SectionIndex, u64)>,
    /// Whether its assembly has `.cfi` directives. The assembler then writes its unwind rules.
    pub has_frame_directives: bool,
}

/// A statement of inline assembly.
pub(crate) struct Statement {
    pub text: String,
    pub position: Position,
    /// The places in the function that it names, each with the index of its operand.
    pub labels: Vec<(usize, Label)>,
    /// Its number in the module, which the text has as `${:uid}`.
    pub uid: usize,
    pub offset: u32,
    pub size: u32,
}

impl Code {
    /// Chooses the forms of branches, by the sizes that statements have now if `may_shorten`.
    pub(crate) fn choose_branches(&mut self, may_shorten: bool) {
        if let Some(buffer) = &mut self.unfinished {
            buffer.choose_branches(may_shorten.then_some(&self.assembly));
        }
    }

    pub(crate) fn outline(&self) -> Vec<Part> {
        self.unfinished.as_ref().map_or_else(Vec::new, |buffer| buffer.outline(&self.assembly))
    }

    /// Lays the function out with the sizes that its statements have now, if its branches reach.
    pub(crate) fn fill_assembly(&mut self) -> bool {
        let Some(mut buffer) = self.unfinished.take() else { return true };
        let reaches = buffer.fill(self);
        self.unfinished = Some(buffer);
        reaches
    }

    /// Where one of [`Statement::labels`] lies, once the function is laid out.
    pub(crate) fn offset_of(&self, label: Label) -> u32 {
        self.unfinished.as_ref().expect("code with assembly keeps its buffer").offset_of(label)
    }

    /// The parts of `bytes` that are not blanks for inline assembly.
    pub fn encoded_ranges(&self) -> impl Iterator<Item = Range<usize>> {
        let after_statements = self.assembly.iter().map(|it| (it.offset + it.size) as usize);
        let before_statements = self.assembly.iter().map(|it| it.offset as usize);
        let starts = [0].into_iter().chain(after_statements);
        let ends = before_statements.chain([self.bytes.len()]);
        starts.zip(ends).map(|(start, end)| start..end)
    }

    /// The bytes before the jump tables.
    pub fn instructions(&self) -> &[u8] {
        &self.bytes[..self.tables.first().map_or(self.bytes.len(), |&start| start as usize)]
    }
}
