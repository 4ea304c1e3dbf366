//! Splits the phis and selects of packed values.
//!
//! A small struct crosses a call packed in a word. Once a callee with two returns is inlined, a phi
//! stands between the packing and the unpacking. If all that is read of such a *join* is pieces, each
//! piece gets a join of its own, and the combiner finds the pieces' sources:
//!
//! ```text
//! %word = G_PHI %a, %b                %low = G_PHI (G_EXTRACT %a, 0), (G_EXTRACT %b, 0)
//! %low = G_EXTRACT %word, 0      =>   %high = G_PHI (G_EXTRACT %a, 32), (G_EXTRACT %b, 32)
//! %high = G_EXTRACT %word, 32
//! ```
//!
//! A flag in a byte is such a piece too.

use legato_mir::Opcode::*;
use legato_mir::{Builder, Function, Id, Imm, Inst, Opcode, Reg, Regs, Type};

use crate::Context;

/// Splitting one join leaves pieces of its operands, which may be joins too.
const MAX_ROUNDS: usize = 4;
const MAX_OPERANDS: usize = 32;
const MAX_PIECES: usize = 8;

/// What an instruction reads of its first operand.
#[derive(Clone, Copy, PartialEq)]
struct Piece {
    opcode: Opcode,
    ty: Type,
    /// The offset of a `G_EXTRACT`, or the index of a lane.
    place: i64,
}

impl Piece {
    #[inline(always)]
    fn of(func: &Function, inst: Inst) -> Option<Piece> {
        let opcode = func[inst].opcode;
        let ty = || func.ty(func.defs(inst)[0]);
        let place = match opcode {
            Extract => func[inst].imm.int(),
            ExtractLane => func.constant(func.uses(inst)[1])?,
            Trunc if ty() == Type::I1 => 0,
            Bitcast if ty().is_vector() => 0,
            _ => return None,
        };
        Some(Piece { opcode, ty: ty(), place })
    }

    fn read(self, builder: &mut Builder, whole: Reg) -> Reg {
        match self.opcode {
            Extract => builder.value(Extract, self.ty, &[whole], Imm::Int(self.place)),
            ExtractLane => {
                let index = builder.constant(Type::I64, self.place);
                builder.value(ExtractLane, self.ty, &[whole, index], Imm::None)
            }
            opcode => builder.cast(opcode, self.ty, whole),
        }
    }
}

pub(super) fn split_joins(func: &mut Function, cx: &mut Context) {
    for _ in 0..MAX_ROUNDS {
        let mut readers = find_readers(func);
        readers.sort_unstable();
        let mut copies = Vec::new();
        for readers in readers.chunk_by(|first, second| first.0 == second.0) {
            let (join, _) = readers[0];
            let reads_only_pieces = func.use_count(func.defs(join)[0]) as usize == readers.len();
            if reads_only_pieces && is_packed(func, join) {
                let readers: Vec<Inst> = readers.iter().map(|&(_, reader)| reader).collect();
                split(func, cx, join, &readers, &mut copies);
            }
        }
        if copies.is_empty() {
            return;
        }
        func.forward_copies(&copies);
    }
}

/// Each instruction that reads a piece of a join, after that join.
fn find_readers(func: &Function) -> Vec<(Inst, Inst)> {
    let reader = |inst: Inst| {
        Piece::of(func, inst)?;
        func.block_of(inst)?;
        let join = func.def(func.uses(inst)[0])?;
        matches!(func[join].opcode, Phi | Select).then_some((join, inst))
    };
    (0..func.inst_count()).map(Inst::new).filter_map(reader).collect()
}

/// Whether the pieces of one of the operands of `join` may be found without any work.
fn is_packed(func: &Function, join: Inst) -> bool {
    let uses = func.uses(join);
    let (values, is_by_lane) = match func[join].opcode {
        Select => (&uses[1..], func.ty(uses[0]).is_vector()),
        _ => (uses, false),
    };
    let shows_pieces = |&value: &Reg| {
        func.def(value).is_some_and(|def| {
            matches!(
                func[def].opcode,
                Insert | BuildVector | Bitcast | Zext | Constant | Phi | Select
            )
        })
    };
    func.ty(values[0]).bits() <= u64::BITS
        && !is_by_lane
        && values.len() <= MAX_OPERANDS
        && values.iter().any(shows_pieces)
}

/// Adds the copies that take the place of `readers` to `copies`.
fn split(
    func: &mut Function,
    cx: &mut Context,
    join: Inst,
    readers: &[Inst],
    copies: &mut Vec<Inst>,
) {
    let piece_of = |func: &Function, reader| Piece::of(func, reader).expect("it reads a piece");
    let mut pieces = Vec::new();
    for &reader in readers {
        let piece = piece_of(func, reader);
        if !pieces.contains(&piece) {
            pieces.push(piece);
        }
        if pieces.len() > MAX_PIECES {
            return;
        }
    }
    let first_made = func.inst_count();
    let values: Regs = pieces.iter().map(|&piece| join_of_piece(func, join, piece)).collect();
    cx.steps.replaced(func, join, "sroa (only its pieces are read)", first_made);
    for &reader in readers {
        let index = pieces.iter().position(|&piece| piece == piece_of(func, reader));
        let result = func.defs(reader)[0];
        let value = values[index.expect("it was noted")];
        copies.push(Builder::before(func, reader).copy(result, value));
        func.erase(reader);
    }
    func.erase(join);
}

fn join_of_piece(func: &mut Function, join: Inst, piece: Piece) -> Reg {
    if func[join].opcode == Select {
        let [_, condition, yes, no] = func.regs(join);
        let mut builder = Builder::before(func, join);
        let [yes, no] = [yes, no].map(|whole| piece.read(&mut builder, whole));
        return builder.select(condition, yes, no);
    }
    let (sources, wholes): (Vec<_>, Vec<_>) = func.phi_entries(join).unzip();
    let mut values = Regs::new();
    for (&source, whole) in sources.iter().zip(wholes) {
        let end = func.last_inst(source).expect("a block has a terminator");
        values.push(piece.read(&mut Builder::before(func, end), whole));
    }
    let result = func.add_reg(piece.ty);
    Builder::before(func, join).with_blocks(Phi, &[result], &values, &sources);
    result
}
