//! Collects a function's bytes, and gives each branch the shortest form that reaches.
//!
//! Branches, padding and inline assembly are *gaps* between the fixed bytes. Every gap starts at its largest size
//! and only shrinks, so a form that reaches in one round reaches in all later ones. A fixed number
//! of rounds is therefore always right, and the time stays linear.

use std::mem::take;

use legato_mir::debug::Location;
use legato_mir::{Align, Clause, IdVec, List, Symbol, id};

use crate::{Code, Landing, Referent, Reloc, RelocationType, Unwind};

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
    /// Its bytes are in [`Buffer::assembled`].
    Assembly(List<u8>),
}

#[derive(Clone, Copy)]
struct Gap<B> {
    bytes: u32,
    size: u32,
    filling: Filling<B>,
}

pub struct Buffer<B> {
    bytes: Vec<u8>,
    gaps: Vec<Gap<B>>,
    /// The total size of the first so many gaps.
    sums: Vec<u32>,
    labels: IdVec<Label, Mark>,
    relocs: Vec<(Mark, Reloc)>,
    unwind: Vec<(Mark, Unwind)>,
    lines: Vec<(Mark, Location)>,
    symbols: Vec<(Symbol, Label)>,
    tables: Vec<(Label, List<Label>)>,
    entries: Vec<Label>,
    landings: Vec<Landing<Label>>,
    /// The gap that aligns each piece of assembly, whose own gap comes next, and its text.
    assembly: Vec<(usize, String)>,
    assembled: Vec<u8>,
}

/// A buffer that waits for the assembler.
pub(crate) trait Unfinished: Send {
    fn fill(&mut self, pieces: &[(Align, &[u8])], code: &mut Code);
}

impl<B: Branch> Unfinished for Buffer<B> {
    fn fill(&mut self, pieces: &[(Align, &[u8])], code: &mut Code) {
        for (&(index, _), &(align, bytes)) in self.assembly.iter().zip(pieces) {
            let [padding, piece] = self.gaps[index..].first_chunk_mut().expect("each has two gaps");
            (padding.size, padding.filling) = (align.bytes() as u32, Filling::Padding(align));
            piece.size = bytes.len() as u32;
            piece.filling =
                Filling::Assembly(List::new(&mut self.assembled, bytes.iter().copied()));
            code.align = code.align.max(align);
        }
        self.lay_out(code);
        for (&(index, _), (offset, _)) in self.assembly.iter().zip(&mut code.assembly) {
            *offset = self.gaps[index].bytes + self.sums[index + 1];
        }
    }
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
            lines: Vec::new(),
            symbols: Vec::new(),
            tables: Vec::new(),
            entries: Vec::new(),
            landings: Vec::new(),
            assembly: Vec::new(),
            assembled: Vec::new(),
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
    pub fn assembly(&mut self, text: String) {
        self.assembly.push((self.gaps.len(), text));
        self.align(Align::ONE);
        self.align(Align::ONE);
    }

    /// Says that the call that was put last unwinds to `pad`.
    pub fn unwind_to(&mut self, pad: Label, clauses: List<Clause>) {
        let return_address = self.label();
        self.bind(return_address);
        self.landings.push(Landing { return_address, pad, clauses });
    }

    /// Relocates the field that starts `back` bytes before the end of what has been put.
    pub fn reloc(&mut self, back: u32, kind: RelocationType, referent: Referent, addend: i64) {
        let mark = Mark { bytes: self.mark().bytes - back, ..self.mark() };
        self.relocs.push((mark, Reloc { offset: 0, kind, referent, addend }));
    }

    /// Notes how the instructions put so far have changed the frame.
    pub fn unwind(&mut self, change: Unwind) {
        self.unwind.push((self.mark(), change));
    }

    /// Says where in the source the next instructions come from, if that is known.
    pub fn locate(&mut self, location: Option<Location>) {
        let is_new =
            |location: &Location| self.lines.last().is_none_or(|(_, last)| last != location);
        self.lines.extend(location.filter(is_new).map(|location| (self.mark(), location)));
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
        if self.assembly.is_empty() {
            self.lay_out(&mut code);
            self.clear();
        } else {
            code.assembly = self.assembly.iter_mut().map(|(_, text)| (0, take(text))).collect();
            code.unfinished = Some(Box::new(take(self)));
        }
        code
    }

    fn lay_out(&mut self, code: &mut Code) {
        self.reserve_tables();
        self.relax();
        code.bytes = self.fill_gaps();
        self.fill_tables(code);
        let placed = |&Landing { return_address, pad, clauses }: &Landing<Label>| {
            let [return_address, pad] =
                [return_address, pad].map(|at| self.offset(self.labels[at]));
            Landing { return_address, pad, clauses }
        };
        code.landings = self.landings.iter().map(placed).collect();
        let placed = |&(mark, reloc)| Reloc { offset: self.offset(mark), ..reloc };
        code.relocs = self.relocs.iter().map(placed).collect();
        let placed = |(mark, change): &(Mark, Unwind)| (self.offset(*mark), change.clone());
        code.unwind = self.unwind.iter().map(placed).collect();
        let placed = |&(symbol, label)| (symbol, self.offset(self.labels[label]));
        code.labels = self.symbols.iter().map(placed).collect();
        code.debug.lines =
            self.lines.iter().map(|&(mark, location)| (self.offset(mark), location)).collect();
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.gaps.clear();
        self.labels.clear();
        self.relocs.clear();
        self.unwind.clear();
        self.lines.clear();
        self.symbols.clear();
        self.tables.clear();
        self.entries.clear();
        self.landings.clear();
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
        self.add_up(|gap, start| match gap.filling {
            Filling::Padding(align) => align.round_up(start.into()) as u32 - start,
            Filling::Branch(..) | Filling::Assembly(_) => gap.size,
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
                Filling::Assembly(bytes) => out.extend_from_slice(&self.assembled[bytes.range()]),
                Filling::Padding(_) => B::pad(self.sums[index + 1] - self.sums[index], &mut out),
            }
            debug_assert_eq!(out.len() as u32, gap.bytes + self.sums[index + 1]);
        }
        out.extend_from_slice(&self.bytes[copied..]);
        out
    }

    fn fill_tables(&self, code: &mut Code) {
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
