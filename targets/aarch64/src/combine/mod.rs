//! Turns patterns of generic MIR into what NEON has for them, mostly target operations, before the
//! legalizer cuts their vectors up and selection could no longer see them.
//!
//! A function that gives an `Option` tries a pattern. It has built nothing if that does not match.

mod halves;
mod interleaved;
mod masks;
mod products;
mod sums;

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use legato_isel::Effect;
use legato_mir::{Editor, Function, Id, Imm, Inst, Opcode, Reg, Regs, TargetOpSite, Type};

use crate::Features;
use crate::intrinsics::OPERATIONS;

/// Longer vectors are left to the legalizer.
const MAX_BITS: u32 = 4096;

/// The one site of each row that has been used.
type Sites = BTreeMap<usize, TargetOpSite>;

pub(crate) fn run(func: &mut Function, features: Features) {
    let mut sites = Sites::new();
    let mut shuffles = Vec::new();
    // Users come first, so that the largest pattern wins.
    for inst in (0..func.inst_count()).rev().map(Inst::new) {
        if func[inst].opcode == Opcode::ShuffleVector {
            shuffles.push(inst);
        }
        let Some(pattern) = pattern_for(func, inst) else { continue };
        let mut rewrite = Rewrite { editor: Editor::new(func, inst), features, sites: &mut sites };
        if let Some(results) = pattern(&mut rewrite) {
            rewrite.finish(&results);
            func.erase_recursively(inst, |_| true);
        }
    }
    interleaved::loads(func, features, &mut sites, shuffles);
}

type Pattern = fn(&mut Rewrite) -> Option<Regs>;

#[inline]
fn pattern_for(func: &Function, inst: Inst) -> Option<Pattern> {
    use Opcode::*;
    let is_on_vectors = || func.ty(func.operands(inst)[0]).is_vector();
    let pattern: Pattern = match func[inst].opcode {
        Add if is_on_vectors() => sums::of_neighbours,
        Mul if is_on_vectors() => products::of_short_factors,
        Store if is_on_vectors() => interleaved::store,
        Fpext | Fptrunc if is_on_vectors() => halves::change_format,
        Icmp if masks::compared(func, inst).is_some() && !is_on_vectors() => masks::test_bits,
        ReduceOr | ReduceAnd => masks::reduce,
        opcode if halves::is_arithmetic(opcode) && is_on_vectors() => halves::arithmetic,
        _ => return None,
    };
    (func.block_of(inst).is_some() && !func.is_dead(inst)).then_some(pattern)
}

/// An editor that can also make target operations.
struct Rewrite<'a> {
    editor: Editor<'a>,
    features: Features,
    sites: &'a mut Sites,
}

impl<'a> Deref for Rewrite<'a> {
    type Target = Editor<'a>;

    fn deref(&self) -> &Editor<'a> {
        &self.editor
    }
}

impl DerefMut for Rewrite<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.editor
    }
}

impl Rewrite<'_> {
    fn result_type(&self) -> Type {
        self.ty(self.func.defs(self.replaced())[0])
    }

    /// The row of this name and these types, which registers hold.
    fn operation(&mut self, name: &str, uses: &[Reg], results: &[Type]) -> Regs {
        let suits = |&row: &usize| {
            let op = &OPERATIONS[row].op;
            let operands = op.operands.iter().map(|slot| slot.ty());
            op.results == results && operands.eq(uses.iter().map(|&reg| self.ty(reg)))
        };
        let row = OPERATIONS.named(name).find(suits).expect("the table has the operation");
        let func = &mut *self.editor.func;
        let site = *self.sites.entry(row).or_insert_with(|| {
            let site = func.add_target_op(name);
            func.target_ops[site].row = Some(row);
            site
        });
        let opcode = match OPERATIONS[row].op.effect {
            Effect::Pure => Opcode::TargetOp,
            Effect::Ordered => Opcode::TargetEffect,
        };
        let defs = self.add_regs(results.iter().copied());
        self.inst(opcode, &defs, uses, Imm::TargetOp(site));
        defs
    }

    /// The same for one result.
    fn compute(&mut self, name: &str, uses: &[Reg], ty: Type) -> Reg {
        self.operation(name, uses, &[ty])[0]
    }

    /// Cuts `vector` into pieces of so many lanes.
    fn split(&mut self, vector: Reg, lanes: u32) -> Regs {
        let ty = self.ty(vector);
        if ty.lanes() == lanes {
            return Regs::from_slice(&[vector]);
        }
        let pieces = self.add_regs((0..ty.lanes() / lanes).map(|_| ty.vector(lanes)));
        self.inst(Opcode::Unmerge, &pieces, &[vector], Imm::None);
        pieces
    }

    fn join(&mut self, pieces: &[Reg]) -> Reg {
        if let &[only] = pieces {
            return only;
        }
        let piece = self.ty(pieces[0]);
        let ty = piece.vector(piece.lanes() * pieces.len() as u32);
        self.value(Opcode::ConcatVectors, ty, pieces, Imm::None)
    }

    /// The uses of the definition of `reg`, if it has this opcode.
    fn parts<const N: usize>(&self, reg: Reg, opcode: Opcode) -> Option<[Reg; N]> {
        self.func.uses(self.func.def_if(reg, opcode)?).try_into().ok()
    }
}

/// The type of the pieces of a vector that fills half a register, or any number of whole ones.
fn piece_of(ty: Type) -> Option<Type> {
    let bits = ty.element_bits();
    let has_lanes = matches!(bits, 8 | 16 | 32 | 64) && !ty.is_pointer() && ty.lanes() > 1;
    let fits = ty.bits() == 64 || ty.bits().is_multiple_of(128) && ty.bits() <= MAX_BITS;
    (has_lanes && fits).then(|| ty.vector(ty.bits().min(128) / bits))
}

fn one(result: Reg) -> Option<Regs> {
    Some(Regs::from_slice(&[result]))
}
