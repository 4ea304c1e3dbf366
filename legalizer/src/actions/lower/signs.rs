//! One bit for each lane of a vector, gathered in an integer.

use legato_mir::machine::RegisterTypes;
use legato_mir::{Function, Imm, Inst, IntPredicate, Opcode, Reg, Regs, Type};

use crate::Editor;
use crate::types::*;

/// How many definitions are searched for the comparison that a mask comes from.
const MAX_DEPTH: usize = 4;

/// If `inst` casts a mask to an integer, the mask's type with the lanes that were compared.
#[inline]
pub(crate) fn compared_lanes(
    registers: &RegisterTypes,
    func: &Function,
    inst: Inst,
) -> Option<Type> {
    use Opcode::*;
    if func[inst].opcode != Bitcast {
        return None;
    }
    let [to, from] = func.types(inst);
    if !to.is_scalar_int() || from.element() != I1 {
        return None;
    }
    let mut def = inst;
    for _ in 0..MAX_DEPTH {
        def = func.def(*func.uses(def).first()?)?;
        match func[def].opcode {
            And | Or | Xor | Freeze => {}
            Icmp | Fcmp => {
                let lanes = func.types(def)[1].as_int();
                return registers.has_lanes_of(lanes).then_some(lanes);
            }
            _ => return None,
        }
    }
    None
}

/// Replaces the cast of a mask by the signs of its lanes, which are as wide as those of `lanes`.
pub(crate) fn gather_mask(editor: &mut Editor, lanes: Type) {
    let [mask] = editor.operands();
    let wide = signed_operand(editor.func, mask).unwrap_or_else(|| editor.sext(mask, lanes));
    let bits = editor.cast(Opcode::SignBits, Type::int(lanes.lanes()), wide);
    editor.finish(&[bits]);
}

/// The `x` of `x < 0`.
fn signed_operand(func: &Function, mask: Reg) -> Option<Reg> {
    let compare = func.def_if(mask, Opcode::Icmp)?;
    let [_, value, bound] = func.regs(compare);
    let is_less = func[compare].imm == Imm::IntPredicate(IntPredicate::Slt);
    if !is_less || !func.ty(value).is_int() {
        return None;
    }
    let bound = func.constant(func.splat(bound)?)?;
    (bound == 0).then_some(value)
}

/// `G_SIGN_BITS` of a `ty`, as a `result`. A long vector is done a register at a time.
pub(super) fn sign_bits(editor: &mut Editor, [ty, result]: [Type; 2]) -> Reg {
    let [vector] = editor.operands();
    let bit_per_lane = Type::int(ty.lanes());
    if !editor.registers().has_lanes_of(ty) {
        let signs = editor.shift(Opcode::Lshr, vector, ty.element_bits() - 1);
        let signs = editor.low_bits(signs, ty.with_int(1));
        let bits = editor.bitcast(signs, bit_per_lane);
        return editor.zext(bits, result);
    }
    let register_lanes = editor.registers().min_vector_bits() / ty.element_bits();
    let part = ty.vector(register_lanes.min(MOST_WEIGHTED_LANES));
    let bits = if ty == part && result == I32 {
        add_weights(editor, vector)
    } else {
        let count = ty.lanes().div_ceil(part.lanes());
        let padded = editor.reinterpret(vector, ty.vector(part.lanes() * count));
        let mut parts = editor.cut(padded, &vec![part; count as usize]);
        for piece in &mut parts {
            let bits = editor.cast(Opcode::SignBits, I32, *piece);
            *piece = editor.low_bits(bits, Type::int(part.lanes()));
        }
        editor.join(bit_per_lane, &parts)
    };
    editor.zext(bits, result)
}

/// The weights of so many lanes fit in two bytes.
const MOST_WEIGHTED_LANES: u32 = u16::BITS;

/// The sign bits of one register, as a sum to which each negative lane adds its own power of two.
fn add_weights(editor: &mut Editor, vector: Reg) -> Reg {
    let ty = editor.ty(vector);
    let weight = |lane: u32| editor.constant(ty.element(), 1 << (lane % ty.element_bits()));
    let weights: Regs = (0..ty.lanes()).map(weight).collect();
    let weights = editor.build_vector(&weights);
    let signs = editor.sign(vector);
    let mut terms = editor.and(signs, weights);
    if ty.lanes() > ty.element_bits() {
        // A byte has too few bits. Each of the upper half becomes the high byte of a wider lane.
        let count = ty.lanes() as i32;
        let swap_halves: Vec<i32> = (0..count).map(|lane| lane ^ (count / 2)).collect();
        let interleave: Vec<i32> = (0..count).map(|lane| lane / 2 + lane % 2 * count).collect();
        let swapped = editor.shuffle(terms, terms, &swap_halves);
        let pairs = editor.shuffle(terms, swapped, &interleave);
        terms = editor.bitcast(pairs, I16.vector(ty.lanes() / 2));
    }
    let lane = editor.ty(terms).element();
    editor.cast(Opcode::ReduceAdd, lane, terms)
}
