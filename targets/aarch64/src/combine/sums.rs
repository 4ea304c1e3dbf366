//! Sums of neighbouring lanes, and the dot products that two rounds of them make.
//!
//! One round adds the even lanes of a vector to its odd ones, and so gives half as many.

use legato_legalizer::types::I32;
use legato_mir::{Extension, Opcode, Reg, Regs};

use super::products::{fits, shorten};
use super::{Rewrite, one, piece_of};
use crate::Feature;

/// The vector of which `terms` are the even and the odd lanes.
fn paired(rewrite: &Rewrite, terms: [Reg; 2]) -> Option<Reg> {
    let func = &*rewrite.func;
    let every_other = |term| {
        let shuffle = func.def_if(term, Opcode::ShuffleVector)?;
        let source = func.uses(shuffle)[0];
        let mask = func.mask(shuffle);
        let is_strided = (0..).zip(mask).all(|(index, &lane)| lane == mask[0] + 2 * index);
        (is_strided && 2 * mask.len() == func.ty(source).lanes() as usize)
            .then_some((source, mask[0]))
    };
    match [every_other(terms[0])?, every_other(terms[1])?] {
        [(source, 0), (other, 1)] | [(source, 1), (other, 0)] if source == other => Some(source),
        _ => None,
    }
}

/// The same for the terms of `sum`, if nothing else needs that.
fn summed(rewrite: &Rewrite, sum: Reg, uses: u32) -> Option<Reg> {
    paired(
        rewrite,
        rewrite.parts(sum, Opcode::Add).filter(|_| rewrite.func.use_count(sum) == uses)?,
    )
}

/// Lanes that stand for their extensions, and how many rounds they have yet to go through.
struct Terms {
    lanes: Reg,
    extension: Extension,
    rounds: u32,
}

/// Rounds of sums over extended lanes or their products, which may be added to a total.
pub(super) fn of_neighbours(rewrite: &mut Rewrite) -> Option<Regs> {
    let [left, right] = rewrite.operands();
    let ty = rewrite.result_type();
    piece_of(ty)?;
    let (mut total, mut source) = match paired(rewrite, [left, right]) {
        Some(source) => (None, source),
        None if let Some(source) = summed(rewrite, right, 1) => (Some(left), source),
        None => (Some(right), summed(rewrite, left, 1)?),
    };
    let mut rounds = 1;
    // Each of two shuffles names its source twice.
    while let Some(earlier) = summed(rewrite, source, 4) {
        source = earlier;
        rounds += 1;
    }

    let mut terms = match dot_product(rewrite, source, rounds, &mut total) {
        Some(terms) => terms,
        None => extended(rewrite, source, rounds)?,
    };
    while terms.rounds > 0 {
        terms = round(rewrite, terms, ty.element_bits());
    }
    let sums = rewrite.resize(terms.lanes, ty, terms.extension);
    one(total.map_or(sums, |total| rewrite.add(total, sums)))
}

fn extended(rewrite: &Rewrite, source: Reg, rounds: u32) -> Option<Terms> {
    let ([lanes], extension) = match rewrite.parts(source, Opcode::Zext) {
        Some(uses) => (uses, Extension::Zero),
        None => (rewrite.parts(source, Opcode::Sext)?, Extension::Sign),
    };
    piece_of(rewrite.ty(lanes)).map(|_| Terms { lanes, extension, rounds })
}

/// One round, which widens the lanes until they have `bits` bits.
fn round(rewrite: &mut Rewrite, Terms { lanes, extension, rounds }: Terms, bits: u32) -> Terms {
    let ty = rewrite.ty(lanes);
    let sums = match piece_of(ty) {
        Some(piece) if ty.element_bits() < bits && piece.lanes() > 2 => {
            let is_signed = extension == Extension::Sign;
            let name = if is_signed { "aarch64.neon.saddlp" } else { "aarch64.neon.uaddlp" };
            let wide = piece.with_int(2 * ty.element_bits()).vector(piece.lanes() / 2);
            let pieces = rewrite.split(lanes, piece.lanes());
            let sums: Regs = pieces.iter().map(|&it| rewrite.compute(name, &[it], wide)).collect();
            rewrite.join(&sums)
        }
        _ => {
            let wide = rewrite.resize(lanes, ty.with_int(bits), extension);
            let [even, odd] = [0, 1].map(|first| {
                let mask: Vec<i32> = (first..ty.lanes() as i32).step_by(2).collect();
                rewrite.shuffle(wide, wide, &mask)
            });
            rewrite.add(even, odd)
        }
    };
    Terms { lanes: sums, extension, rounds: rounds - 1 }
}

/// Does two rounds over bytes or their products. It takes the `total` if it can add that too.
fn dot_product(
    rewrite: &mut Rewrite,
    source: Reg,
    rounds: u32,
    total: &mut Option<Reg>,
) -> Option<Terms> {
    use Extension::{Sign, Zero};
    let ty = rewrite.ty(source);
    let piece = piece_of(ty.with_int(8))?;
    if rounds < 2 || ty.element_bits() < 16 || !rewrite.features.has(Feature::DotProd) {
        return None;
    }
    let (mut left, mut right) = match rewrite.parts(source, Opcode::Mul) {
        Some([left, right]) => (left, Some(right)),
        None => (source, None),
    };
    let is_byte =
        |value: Option<Reg>, extension| value.is_none_or(|it| fits(rewrite.func, it, 8, extension));
    let are_bytes = |first, second| is_byte(Some(left), first) && is_byte(right, second);
    let has_mixed = rewrite.features.has(Feature::I8mm);
    let (name, extension) = if are_bytes(Zero, Zero) {
        ("aarch64.neon.udot", Zero)
    } else if are_bytes(Sign, Sign) {
        ("aarch64.neon.sdot", Sign)
    } else if has_mixed && are_bytes(Zero, Sign) {
        ("aarch64.neon.usdot", Sign)
    } else if has_mixed && are_bytes(Sign, Zero) {
        (left, right) = (right?, Some(left));
        ("aarch64.neon.usdot", Sign)
    } else {
        return None;
    };

    let left = shorten(rewrite, left, 8);
    let right = match right {
        Some(right) => shorten(rewrite, right, 8),
        None => rewrite.constant(ty.with_int(8), 1),
    };
    let words = I32.vector(ty.lanes() / 4);
    let start = match total.take_if(|total| rewrite.ty(*total) == words) {
        Some(total) => total,
        None => rewrite.constant(words, 0),
    };
    let sum = I32.vector(piece.lanes() / 4);
    let starts = rewrite.split(start, sum.lanes());
    let [left, right] = [left, right].map(|bytes| rewrite.split(bytes, piece.lanes()));
    let dot =
        |index: usize| rewrite.compute(name, &[starts[index], left[index], right[index]], sum);
    let sums: Regs = (0..starts.len()).map(dot).collect();
    Some(Terms { lanes: rewrite.join(&sums), extension, rounds: rounds - 2 })
}
