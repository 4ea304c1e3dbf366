//! Cuts slots into cells, and gives each cell a type.
//!
//! The loads and stores of a slot show its *fields*. A copy between two slots hands the fields of each
//! to the other, so that a temporary that is only ever copied is cut like its neighbours. A slot is then
//! cut at both ends of each field, copy and fill. What lies in no field is cut into the largest pieces
//! that registers hold.

use legato_mir::machine::RegisterTypes;
use legato_mir::{Attribute, Function, IdVec, Slot, Type};

use super::uses::{Span, Use, Uses};
use crate::bytes;

/// A slot stays in memory if one access would become more than so many.
const MAX_CELLS_PER_ACCESS: usize = 24;
/// It does too if so many of its bytes are only copied and filled, as those of a buffer are.
const MAX_UNTYPED_BYTES: u32 = 96;
/// A slot takes fields from copies only while it has fewer.
const MAX_SHARED_FIELDS: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Cell {
    pub start: u32,
    pub ty: Type,
}

impl Cell {
    pub fn end(self) -> u32 {
        self.start + self.ty.bytes()
    }
}

/// What the accesses say of one slot.
#[derive(Clone, Default)]
struct Shape {
    /// They may overlap.
    fields: Vec<Cell>,
    /// Of all accesses.
    spans: Vec<Span>,
}

/// The cells of each slot, in order. A slot that is not split has none.
pub(super) struct Partitions(IdVec<Slot, Vec<Cell>>);

impl Partitions {
    pub fn choose(func: &Function, uses: &mut Uses, registers: &RegisterTypes) -> Partitions {
        let mut shapes = IdVec::filled(func.slots.len(), Shape::default());
        let mut copies = Vec::new();
        for &(inst, access) in &uses.accesses {
            let is_open = |span: &Span| !uses.is_kept[span.slot];
            match access {
                Use::Load(span) | Use::Store(span) if is_open(&span) => {
                    let ty = func[inst].imm.mem().ty;
                    shapes[span.slot].fields.push(Cell { start: span.start, ty });
                    shapes[span.slot].spans.push(span);
                    uses.is_kept[span.slot] |= !bytes::has_whole_bytes(ty);
                }
                Use::Fill(span, _) if is_open(&span) => shapes[span.slot].spans.push(span),
                Use::Copy { to, from } => {
                    for span in to.into_iter().chain(from).filter(is_open) {
                        shapes[span.slot].spans.push(span);
                    }
                    copies.extend(to.zip(from));
                }
                _ => {}
            }
        }
        for shape in shapes.iter_mut() {
            shape.sort_fields();
        }
        for &(to, from) in copies.iter().chain(copies.iter().rev()) {
            share_fields(&mut shapes, to, from);
            share_fields(&mut shapes, from, to);
        }
        let may_use_vectors = !func.attributes.has(Attribute::NoImplicitFloat);
        let pieces: Vec<Type> = registers.copy_types(may_use_vectors).collect();
        let mut cells = IdVec::default();
        for (slot, shape) in shapes.enumerate() {
            let is_open = !uses.is_kept[slot] && !shape.spans.is_empty();
            cells.push(if is_open { shape.cut(&pieces).unwrap_or_default() } else { Vec::new() });
        }
        Partitions(cells)
    }

    pub fn is_any_split(&self) -> bool {
        self.0.iter().any(|cells| !cells.is_empty())
    }

    pub fn is_split(&self, slot: Slot) -> bool {
        !self.0[slot].is_empty()
    }

    pub fn is_cell(&self, span: Span) -> bool {
        self.cells(span).len() == 1
    }

    /// Those that overlap `span`. The span of an access covers its cells exactly.
    pub fn cells(&self, span: Span) -> &[Cell] {
        overlapping(&self.0[span.slot], span)
    }
}

fn overlapping(cells: &[Cell], span: Span) -> &[Cell] {
    let first = cells.partition_point(|cell| cell.end() <= span.start);
    let last = cells.partition_point(|cell| cell.start < span.end);
    &cells[first..last]
}

/// Gives the slot of `to` the fields that lie within `from`.
fn share_fields(shapes: &mut IdVec<Slot, Shape>, to: Span, from: Span) {
    if shapes[to.slot].fields.len() >= MAX_SHARED_FIELDS {
        return;
    }
    let fields = &shapes[from.slot].fields;
    let first = fields.partition_point(|field| field.start < from.start);
    let shared: Vec<Cell> = fields[first..]
        .iter()
        .take(MAX_SHARED_FIELDS)
        .filter(|field| field.end() <= from.end && bytes::has_whole_bytes(field.ty))
        .map(|field| Cell { start: field.start - from.start + to.start, ..*field })
        .collect();
    shapes[to.slot].fields.extend(shared);
    shapes[to.slot].sort_fields();
}

impl Shape {
    /// Of the fields with the same bytes, only one stays. Front ends move any bits as integers, so
    /// another type says more.
    fn sort_fields(&mut self) {
        self.fields.sort_by_key(|field| (field.start, field.end(), field.ty.is_int()));
        self.fields.dedup_by_key(|field| (field.start, field.end()));
    }

    /// `pieces` are the types for bytes in no field, from the largest down.
    fn cut(&self, pieces: &[Type]) -> Option<Vec<Cell>> {
        // Each cut says how many accesses begin there, less those that end.
        let mut cuts: Vec<(u32, i32)> = Vec::new();
        cuts.extend(self.spans.iter().flat_map(|span| [(span.start, 1), (span.end, -1)]));
        cuts.extend(self.fields.iter().flat_map(|field| [(field.start, 0), (field.end(), 0)]));
        cuts.sort_unstable();
        let mut cells = Vec::new();
        let mut accesses = 0;
        let mut untyped_bytes = 0;
        for &[(mut start, change), (end, _)] in cuts.array_windows() {
            accesses += change;
            if accesses == 0 || start == end {
                continue;
            }
            let key = |field: &Cell| (field.start, field.end());
            if let Ok(index) = self.fields.binary_search_by_key(&(start, end), key) {
                cells.push(self.fields[index]);
                continue;
            }
            untyped_bytes += end - start;
            if untyped_bytes > MAX_UNTYPED_BYTES {
                return None;
            }
            while start < end {
                let ty = *pieces.iter().find(|ty| ty.bytes() <= end - start)?;
                cells.push(Cell { start, ty });
                start += ty.bytes();
            }
        }
        let is_small = |&span: &Span| overlapping(&cells, span).len() <= MAX_CELLS_PER_ACCESS;
        self.spans.iter().all(is_small).then_some(cells)
    }
}
