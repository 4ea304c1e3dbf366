//! Scalar replacement of aggregates: lets structs that are copied, filled, or accessed at several
//! widths live in registers.
//!
//! mem2reg takes a slot only if it consists of *cells*, each of which is always loaded or stored as a
//! whole. This pass makes that so. [`uses`] finds the slots whose every access has a constant offset
//! and size, and [`partition`] cuts them wherever an access begins or ends. Each access then becomes
//! one for each cell that it covers:
//!
//! ```text
//! G_STORE %a(i32), slot + 0        G_STORE %a, slot + 0
//! G_STORE %b(i32), slot + 4   =>   G_STORE %b, slot + 4
//! %w(i64) = G_LOAD slot + 0        %w = (G_LOAD slot + 0) joined with (G_LOAD slot + 4)
//! ```

mod joins;
mod partition;
mod uses;

use legato_mir::{
    Align, Builder, Function, Id, Inst, Mem, Opcode, Reg, Regs, Slot, StackSlot, Type, roots,
};

use partition::{Cell, Partitions};
use uses::{Span, Use, Uses};

use crate::{Context, bytes};

pub fn split_aggregates(func: &mut Function, cx: &mut Context) {
    if func.returns_twice {
        return;
    }
    // Inlining may have removed the last safepoint that a root lived across.
    if roots::has_roots(func) {
        cx.mem2reg.run(func, cx.analyses);
    }
    if func.slots.iter().any(|slot| slot.size > 0) {
        let mut uses = Uses::find(func, cx.analyses.cfg(func).reverse_postorder());
        let partitions = Partitions::choose(func, &mut uses, cx.machine.registers);
        if partitions.is_any_split() {
            rewrite(func, cx, &uses, &partitions);
            cx.mem2reg.run(func, cx.analyses);
        }
        for slot in uses.unused_slots() {
            func.slots[slot] = StackSlot::EMPTY;
        }
    }
    erase_idle_markers(func);
    joins::split_joins(func, cx);
}

fn rewrite(func: &mut Function, cx: &mut Context, uses: &Uses, partitions: &Partitions) {
    let mut copies = Vec::new();
    for &(inst, access) in &uses.accesses {
        let first_made = func.inst_count();
        let is_split = |span: &Span| partitions.is_split(span.slot);
        let is_ready = match access {
            Use::Load(span) | Use::Store(span) => partitions.is_cell(span) && is_whole(func, inst),
            _ => false,
        };
        let mut rewriter = Rewriter { builder: Builder::before(func, inst), partitions, inst };
        match access {
            _ if is_ready => continue,
            Use::Load(span) if is_split(&span) => copies.push(rewriter.load(span)),
            Use::Store(span) if is_split(&span) => rewriter.store(span),
            Use::Fill(span, byte) if is_split(&span) => rewriter.fill(span, byte),
            Use::Copy { to, from } if to.iter().chain(&from).any(is_split) => {
                rewriter.copy(to.filter(is_split), from.filter(is_split));
            }
            Use::Start(slot) if partitions.is_split(slot) => rewriter.forget(slot),
            _ => continue,
        }
        cx.steps.replaced(func, inst, "sroa", first_made);
        func.erase(inst);
    }
    func.forward_copies(&copies);
}

fn is_whole(func: &Function, access: Inst) -> bool {
    let [in_register, in_memory] = func.types(access);
    in_register == in_memory
}

/// Builds what takes the place of one access.
struct Rewriter<'a> {
    builder: Builder<'a>,
    partitions: &'a Partitions,
    inst: Inst,
}

impl Rewriter<'_> {
    /// Gives the copy that defines the result.
    fn load(&mut self, span: Span) -> Inst {
        let [result, _] = self.builder.func.regs(self.inst);
        let loaded = self.read(span.slot, span.start, self.builder.func[self.inst].imm.mem().ty);
        let value = bytes::extend_as(&mut self.builder, self.inst, loaded);
        self.builder.copy(result, value)
    }

    fn store(&mut self, span: Span) {
        let [value, _] = self.builder.func.regs(self.inst);
        for &cell in self.partitions.cells(span) {
            let offset = cell.start - span.start;
            let piece = bytes::extract(&mut self.builder, value, offset.into(), cell.ty);
            self.write(span.slot, cell, piece);
        }
    }

    fn fill(&mut self, span: Span, byte: u8) {
        for &cell in self.partitions.cells(span) {
            let value = bytes::repeat(&mut self.builder, byte, cell.ty);
            self.write(span.slot, cell, value);
        }
    }

    /// A side that is `None` stays in memory. All is read before anything is written, since the two
    /// may overlap.
    fn copy(&mut self, to: Option<Span>, from: Option<Span>) {
        let [to_pointer, from_pointer, _] = self.builder.func.regs(self.inst);
        let leading = to.or(from).expect("one side is split");
        let cells = self.partitions.cells(leading);
        let mut values = Regs::new();
        for cell in cells {
            let offset = cell.start - leading.start;
            values.push(match from {
                Some(from) => self.read(from.slot, from.start + offset, cell.ty),
                None => {
                    let address = self.builder.offset(from_pointer, offset.into());
                    self.builder.load(address, Mem::new(cell.ty, Align::ONE))
                }
            });
        }
        for (&cell, value) in cells.iter().zip(values) {
            if to.is_some() {
                self.write(leading.slot, cell, value);
            } else {
                let address = self.builder.offset(to_pointer, (cell.start - leading.start).into());
                self.builder.store(value, address, Mem::new(cell.ty, Align::ONE));
            }
        }
    }

    /// What a slot held in an earlier lifetime need not be carried round a loop.
    fn forget(&mut self, slot: Slot) {
        const MAX_CELLS: usize = 32;
        let whole = Span { slot, start: 0, end: self.builder.func.slots[slot].size };
        for &cell in self.partitions.cells(whole).iter().take(MAX_CELLS) {
            let value = self.builder.undef(cell.ty);
            self.write(slot, cell, value);
        }
    }

    /// The `ty` at `start`, which may begin and end inside cells.
    fn read(&mut self, slot: Slot, start: u32, ty: Type) -> Reg {
        let end = start + ty.bytes();
        let mut pieces = Regs::new();
        for &cell in self.partitions.cells(Span { slot, start, end }) {
            let (address, mem) = self.place(slot, cell);
            let mut piece = self.builder.load(address, mem);
            let first = cell.start.max(start);
            let length = cell.end().min(end) - first;
            if length < cell.ty.bytes() {
                let offset = (first - cell.start).into();
                piece = bytes::extract(&mut self.builder, piece, offset, Type::int(8 * length));
            }
            pieces.push(piece);
        }
        bytes::concatenate(&mut self.builder, &pieces, ty)
    }

    fn write(&mut self, slot: Slot, cell: Cell, value: Reg) {
        let (address, mem) = self.place(slot, cell);
        self.builder.store(value, address, mem);
    }

    fn place(&mut self, slot: Slot, cell: Cell) -> (Reg, Mem) {
        let align = self.builder.func.slots[slot].align.at_offset(cell.start.into());
        let base = self.builder.frame_index(slot);
        (self.builder.offset(base, cell.start.into()), Mem::new(cell.ty, align))
    }
}

/// The markers of a slot that is gone would be side effects in the way of other passes.
fn erase_idle_markers(func: &mut Function) {
    if func.slots.is_empty() {
        return;
    }
    for inst in (0..func.inst_count()).map(Inst::new) {
        if matches!(func[inst].opcode, Opcode::LifetimeStart | Opcode::LifetimeEnd)
            && func.block_of(inst).is_some()
            && func.slots[func[inst].imm.slot()].size == 0
        {
            func.erase(inst);
        }
    }
}
