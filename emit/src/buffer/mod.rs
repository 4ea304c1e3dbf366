//! Collects a function's bytes, and gives each branch the shortest form that reaches.
//!
//! Branches, padding and inline assembly are *gaps* between the fixed bytes. A place is kept as a
//! [`Mark`]: how many fixed bytes and how many gaps precede it. Its offset is those bytes plus the
//! sizes of those gaps, so resizing a gap moves no byte and updates no label.
//!
//! ```text
//! fixed bytes   [cmp]     [mov add]     [ret]
//! gaps               jne .L1       jmp .L0
//! .L1 is the mark (bytes of cmp, mov and add; 2 gaps)
//! ```
//!
//! Relaxation gives each branch the size that its distance calls for. Every gap starts at its
//! largest size and only shrinks, so a form that reaches in one round reaches in all later ones. A
//! fixed number of rounds is therefore always right, and the time stays linear.

mod calls;
mod outline;
#[cfg(test)]
mod tests;

use std::mem::take;

use legato_mir::{Align, Clause, IdVec, List, Position, Symbol, id};

pub use calls::CallForms;
pub(crate) use calls::shorten_calls;
pub(crate) use outline::{Part, Unfinished};

use crate::code::Statement;
use crate::{Code, Fixup, Landing, Referent, Reloc, StackMap, TrapSite, Unwind};

id!(
    /// A place in a function's code.
    pub Label, ".L"
);

/// An instruction that refers to a label, and whose size depends on how far that is.
///
/// Distances count from the instruction's first byte. Its longest form, a veneer if need be,
/// reaches all of a function.
pub trait Branch: Copy + Send + 'static {
    /// The size of the shortest form that reaches `distance`, and all that lies nearer.
    fn size(self, distance: i32) -> u32;

    /// Appends the form that has this `size`.
    fn encode(self, size: u32, distance: i32, out: &mut Vec<u8>);

    /// Appends `size` bytes of instructions that do nothing.
    fn pad(size: u32, out: &mut Vec<u8>);
}

/// A third round shortens hardly any branch.
const ROUNDS: usize = 2;
const TABLE_ENTRY: u32 = 4;

/// A place before relaxation: so many fixed bytes and so many gaps precede it.
#[derive(Clone, Copy, Default)]
struct Mark {
    bytes: u32,
    gaps: u32,
}

#[derive(Clone, Copy)]
enum Filling<B> {
    Branch(B, Label),
    Padding(Align),
    /// A statement of inline assembly, whose bytes stay blank here.
    Assembly,
    /// One of [`Buffer::calls`].
    Call,
}

#[derive(Clone, Copy)]
struct Gap<B> {
    /// How many fixed bytes precede it.
    bytes: u32,
    size: u32,
    filling: Filling<B>,
}

/// The function that is being encoded. Its memory serves one function after another.
pub struct Buffer<B> {
    bytes: Vec<u8>,
    gaps: Vec<Gap<B>>,
    /// The total size of the first so many gaps.
    sums: Vec<u32>,
    labels: IdVec<Label, Mark>,
    relocs: Vec<(Mark, Reloc)>,
    unwind: Vec<(Mark, Unwind)>,
    points: Vec<Mark>,
    symbols: Vec<(Symbol, Label)>,
    tables: Vec<(Label, List<Label>)>,
    /// The targets of all jump tables.
    entries: Vec<Label>,
    landings: Vec<Landing<Label>>,
    traps: Vec<TrapSite<Label>>,
    stack_maps: Vec<StackMap<Label>>,
    assembly: Vec<Statement>,
    calls: Vec<calls::Call>,
}

impl<B> Default for Buffer<B> {
    fn default() -> Self {
        Buffer {
            bytes: Vec::new(),
            gaps: Vec::new(),
            sums: Vec::new(),
            labels: IdVec::default(),
            relocs: Vec::new(),
            unwind: Vec::new(),
            points: Vec::new(),
            symbols: Vec::new(),
            tables: Vec::new(),
            entries: Vec::new(),
            landings: Vec::new(),
            traps: Vec::new(),
            stack_maps: Vec::new(),
            assembly: Vec::new(),
            calls: Vec::new(),
        }
    }
}

impl<B: Branch> Buffer<B> {
    #[inline]
    fn mark(&self) -> Mark {
        Mark { bytes: self.bytes.len() as u32, gaps: self.gaps.len() as u32 }
    }

    #[inline]
    pub fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// The fixed bytes, for an encoder that appends to a vector itself.
    #[inline]
    pub fn bytes_mut(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }

    #[inline]
    pub fn label(&mut self) -> Label {
        self.labels.push(Mark::default())
    }

    #[inline]
    pub fn bind(&mut self, label: Label) {
        self.labels[label] = self.mark();
    }

    /// A new label for the end of what has been put.
    pub fn here(&mut self) -> Label {
        self.labels.push(self.mark())
    }

    /// Lets the module's label `symbol` stand for `label`.
    pub fn export(&mut self, symbol: Symbol, label: Label) {
        self.symbols.push((symbol, label));
    }

    #[inline]
    pub fn branch(&mut self, branch: B, target: Label) {
        let size = branch.size(i32::MAX);
        self.gaps.push(Gap {
            bytes: self.mark().bytes,
            size,
            filling: Filling::Branch(branch, target),
        });
    }

    /// Pads to a multiple of `align`, which is no more than the function's own alignment.
    pub fn align(&mut self, align: Align) {
        let size = align.bytes() as u32;
        self.gaps.push(Gap { bytes: self.mark().bytes, size, filling: Filling::Padding(align) });
    }

    /// Leaves room for what the system's assembler makes of `text`.
    ///
    /// The text may use [`crate::block_label`] for each of `labels`, which come with their operands.
    pub fn assembly(&mut self, text: String, position: Position, labels: Vec<(usize, Label)>) {
        self.assembly.push(Statement { text, position, labels, uid: 0, offset: 0, size: 0 });
        self.gaps.push(Gap { bytes: self.mark().bytes, size: 0, filling: Filling::Assembly });
    }

    /// Says that the call that was put last unwinds to `pad`.
    pub fn unwind_to(&mut self, pad: Label, clauses: List<Clause>) {
        let return_address = self.here();
        self.landings.push(Landing { return_address, pad, clauses });
    }

    /// Says that what has been put since `start` may trap with `code`.
    pub fn trap_since(&mut self, start: Label, code: u16) {
        let end = self.here();
        self.traps.push(TrapSite { start, end, code });
    }

    /// Says where the references lie during the call that was put last.
    pub fn stack_map(&mut self, offsets: Box<[i32]>) {
        let return_address = self.here();
        self.stack_maps.push(StackMap { return_address, offsets });
    }

    /// Relocates the field that starts `back` bytes before the end of what has been put.
    pub fn reloc(&mut self, back: u32, fixup: Fixup, referent: Referent, addend: i64) {
        let mark = Mark { bytes: self.mark().bytes - back, ..self.mark() };
        self.relocs.push((mark, Reloc { offset: 0, fixup, referent, addend }));
    }

    /// Notes how the instructions put so far have changed the frame.
    pub fn unwind(&mut self, event: Unwind) {
        self.unwind.push((self.mark(), event));
    }

    /// Starts the next [`Point`](crate::Point).
    pub fn start_point(&mut self) {
        self.points.push(self.mark());
    }

    /// The label of a table, after the code, of the 32-bit distances from it to `targets`.
    pub fn jump_table(&mut self, targets: impl IntoIterator<Item = Label>) -> Label {
        let label = self.label();
        self.tables.push((label, List::new(&mut self.entries, targets)));
        label
    }

    /// Lays the function out, and leaves the buffer empty for the next one.
    pub fn finish(&mut self) -> Code {
        let mut code = Code::default();
        self.reserve_tables();
        self.relax();
        self.lay_out(&mut code);
        if self.assembly.is_empty() && self.calls.is_empty() {
            self.clear();
        } else {
            code.assembly = take(&mut self.assembly);
            code.unfinished = Some(Box::new(take(self)));
        }
        code
    }

    fn lay_out(&mut self, code: &mut Code) {
        self.settle_padding();
        code.bytes = self.fill_gaps();
        self.fill_tables(code);
        let placed = |landing: &Landing<Label>| Landing {
            return_address: self.offset(self.labels[landing.return_address]),
            pad: self.offset(self.labels[landing.pad]),
            clauses: landing.clauses,
        };
        code.landings = self.landings.iter().map(placed).collect();
        let placed = |trap: &TrapSite<Label>| TrapSite {
            start: self.offset(self.labels[trap.start]),
            end: self.offset(self.labels[trap.end]),
            code: trap.code,
        };
        code.traps = self.traps.iter().map(placed).collect();
        let placed = |map: &StackMap<Label>| StackMap {
            return_address: self.offset(self.labels[map.return_address]),
            offsets: map.offsets.clone(),
        };
        code.stack_maps = self.stack_maps.iter().map(placed).collect();
        let placed = |&(mark, reloc)| Reloc { offset: self.offset(mark), ..reloc };
        code.relocs = self.relocs.iter().map(placed).collect();
        self.fill_calls(code);
        let placed = |&(mark, event)| (self.offset(mark), event);
        code.unwind = self.unwind.iter().map(placed).collect();
        let placed = |&(symbol, label)| (symbol, self.offset(self.labels[label]));
        code.labels = self.symbols.iter().map(placed).collect();
        code.debug.offsets.clear();
        code.debug.offsets.extend(self.points.iter().map(|&mark| self.offset(mark)));
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.gaps.clear();
        self.labels.clear();
        self.relocs.clear();
        self.unwind.clear();
        self.points.clear();
        self.symbols.clear();
        self.tables.clear();
        self.entries.clear();
        self.landings.clear();
        self.traps.clear();
        self.stack_maps.clear();
    }

    #[inline]
    fn offset(&self, mark: Mark) -> u32 {
        mark.bytes + self.sums[mark.gaps as usize]
    }

    /// How far `target` is from the start of gap `index`.
    #[inline]
    fn distance(&self, index: usize, target: Label) -> i32 {
        let start = self.gaps[index].bytes + self.sums[index];
        self.offset(self.labels[target]).wrapping_sub(start) as i32
    }

    fn reserve_tables(&mut self) {
        if !self.tables.is_empty() {
            self.align(Align::natural(legato_mir::Type::I32));
        }
        for index in 0..self.tables.len() {
            let (label, entries) = self.tables[index];
            self.bind(label);
            self.bytes.resize(self.bytes.len() + entries.len() * TABLE_ENTRY as usize, 0);
        }
    }

    fn relax(&mut self) {
        for _ in 0..ROUNDS {
            self.add_up(|gap, _| gap.size);
            for index in 0..self.gaps.len() {
                if let Filling::Branch(branch, target) = self.gaps[index].filling {
                    self.gaps[index].size = branch.size(self.distance(index, target));
                }
            }
        }
    }

    fn settle_padding(&mut self) {
        self.add_up(|gap, start| match gap.filling {
            Filling::Padding(align) => align.round_up(start.into()) as u32 - start,
            Filling::Branch(..) | Filling::Assembly | Filling::Call => gap.size,
        });
    }

    /// Computes `sums` from the size that each gap has when it starts at a given offset.
    fn add_up(&mut self, size: impl Fn(&Gap<B>, u32) -> u32) {
        let mut sum = 0;
        self.sums.clear();
        self.sums.push(sum);
        self.sums.extend(self.gaps.iter().map(|gap| {
            sum += size(gap, gap.bytes + sum);
            sum
        }));
    }

    fn fill_gaps(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.offset(self.mark()) as usize);
        let mut copied = 0;
        for (index, gap) in self.gaps.iter().enumerate() {
            out.extend_from_slice(&self.bytes[copied..gap.bytes as usize]);
            copied = gap.bytes as usize;
            match gap.filling {
                Filling::Branch(branch, target) => {
                    branch.encode(gap.size, self.distance(index, target), &mut out);
                }
                Filling::Assembly | Filling::Call => out.resize(out.len() + gap.size as usize, 0),
                Filling::Padding(_) => B::pad(self.sums[index + 1] - self.sums[index], &mut out),
            }
            debug_assert_eq!(out.len() as u32, gap.bytes + self.sums[index + 1]);
        }
        out.extend_from_slice(&self.bytes[copied..]);
        out
    }

    fn fill_tables(&self, code: &mut Code) {
        code.tables.clear();
        for &(label, entries) in &self.tables {
            let start = self.offset(self.labels[label]);
            code.tables.push(start);
            let fields = code.bytes[start as usize..].as_chunks_mut().0;
            for (field, &target) in fields.iter_mut().zip(&self.entries[entries.range()]) {
                *field = self.offset(self.labels[target]).wrapping_sub(start).to_le_bytes();
            }
        }
    }
}
