//! Selects, lanes, shuffles and reductions.

use legato_mir::Opcode::{self, *};
use legato_mir::{Align, Function, Imm, Inst, Mem, Reg, Regs};

use crate::Editor;
use crate::types::{I32, I64, WORD_BITS};

/// Blends the bits of two values of the vector bank under a mask.
pub(super) fn select(editor: &mut Editor) -> Reg {
    let [condition, yes, no] = editor.operands();
    let ty = editor.ty(yes);
    let mask = if editor.ty(condition).is_vector() {
        editor.sext(condition, ty.as_int())
    } else {
        let lane = editor.sext(condition, I32);
        let lanes = editor.registers().vector_bits_for(ty.bits()) / I32.bits();
        editor.splat(I32.vector(lanes), lane)
    };
    let bits = editor.ty(mask);
    let yes = editor.reinterpret(yes, bits);
    let no = editor.reinterpret(no, bits);
    let differences = editor.xor(yes, no);
    let changes = editor.and(differences, mask);
    let blended = editor.xor(no, changes);
    editor.reinterpret(blended, ty)
}

/// Whether each lane of a `G_SEXT_INREG`'s operand is all zeros or all ones already.
pub(crate) fn extends_a_mask(func: &Function, inst: Inst) -> bool {
    let [_, value] = func.regs(inst);
    mask_width(func, value) >= func.ty(value).element_bits()
}

/// The width of the fields of `value` that are each known to be all zeros or all ones.
pub fn mask_width(func: &Function, value: Reg) -> u32 {
    const MAX_DEPTH: u32 = 6;
    mask_width_within(func, value, MAX_DEPTH)
}

/// It looks through at most `depth` definitions.
fn mask_width_within(func: &Function, value: Reg, depth: u32) -> u32 {
    let ty = func.ty(value);
    if depth == 0 || !ty.is_vector() {
        return 1;
    }
    let Some(def) = func.def(value) else { return 1 };
    let uses = func.uses(def);
    let of_uses =
        || uses.iter().map(|&value| mask_width_within(func, value, depth - 1)).min().unwrap_or(1);
    match func[def].opcode {
        Icmp | Fcmp | SpreadBits => ty.element_bits(),
        BuildVector if uses.iter().all(|&lane| matches!(func.constant(lane), Some(0 | -1))) => {
            ty.element_bits()
        }
        SextInreg if func[def].imm.int() == 1 => ty.element_bits(),
        Ashr if func.ty(uses[1]) == ty && is_last_bit(func, uses[1]) => ty.element_bits(),
        Sext if of_uses() >= func.ty(uses[0]).element_bits() => ty.element_bits(),
        And | Or | Xor | Bitcast | Freeze => of_uses(),
        Reinterpret if ty.bits() <= func.ty(uses[0]).bits() => of_uses(),
        ShuffleVector if func.mask(def).iter().all(|&lane| lane >= 0) => {
            of_uses().min(ty.element_bits())
        }
        _ => 1,
    }
}

/// Whether each lane of `amount` is the index of a lane's top bit.
fn is_last_bit(func: &Function, amount: Reg) -> bool {
    let last = i64::from(func.ty(amount).element_bits()) - 1;
    func.splat(amount).is_some_and(|lane| func.constant(lane) == Some(last))
}

/// Extracts or inserts a lane: as an artifact if the index is known, else through memory.
pub(super) fn extract_or_insert_lane(editor: &mut Editor, inst: Inst) -> Reg {
    let (vector, new, index) = match *editor.func.uses(inst) {
        [vector, index] => (vector, None, index),
        [vector, new, index] => (vector, Some(new), index),
        _ => unreachable!("the opcode fixes the number of uses"),
    };
    let ty = editor.ty(vector);
    let index = editor.zext(index, I64);
    let Some(index) = editor.known(index) else { return variable_lane(editor, vector, new, index) };
    let offset = (index % u64::from(ty.lanes())) as u32 * ty.element_bits();
    match new {
        Some(new) => editor.insert(vector, new, offset),
        None => editor.extract(vector, ty.element(), offset),
    }
}

/// Stores `vector` in a slot. Then loads lane `index`, or stores `new` there and loads the vector.
fn variable_lane(editor: &mut Editor, vector: Reg, new: Option<Reg>, index: Reg) -> Reg {
    let ty = editor.ty(vector);
    // In memory, each lane needs an address of its own.
    let stored = if !ty.is_int() {
        ty
    } else if ty.element_bits() <= WORD_BITS {
        editor.registers().with_whole_lanes(ty)
    } else {
        ty.with_int(ty.element_bits().next_multiple_of(WORD_BITS))
    };
    let convert = |editor: &mut Editor, value, to| {
        if stored == ty { value } else { editor.low_bits(value, to) }
    };
    // The slot has a place for every index that the mask lets through.
    let places = ty.lanes().next_power_of_two();
    let size = stored.element().bytes();
    let array = editor.temporary(places * size);
    let vector = convert(editor, vector, stored);
    let whole = Mem::new(stored, Align::ONE);
    let single = Mem::new(stored.element(), Align::ONE);
    editor.store(vector, array, whole);
    let index = editor.op_constant(And, index, (places - 1).into());
    let address = editor.element_address(array, index, size);
    let Some(new) = new else {
        let lane = editor.load(address, single);
        return convert(editor, lane, ty.element());
    };
    let new = convert(editor, new, stored.element());
    editor.store(new, address, single);
    let changed = editor.load(array, whole);
    convert(editor, changed, ty)
}

/// Builds the result from single lanes. The artifact combiner makes shuffles of registers from that.
pub(super) fn shuffle(editor: &mut Editor, inst: Inst) -> Reg {
    let [first, second] = editor.operands();
    let mut lanes = editor.lanes(first);
    lanes.extend(editor.lanes(second));
    let element = editor.ty(lanes[0]);
    let mut picked = Regs::new();
    for index in 0..editor.func.mask(inst).len() {
        let lane = editor.func.mask(inst)[index];
        picked.push(if lane < 0 { editor.undef(element) } else { lanes[lane as usize] });
    }
    editor.build_vector(&picked)
}

/// A sequential reduction: combines the start value with each lane in turn.
pub(super) fn reduce_in_order(editor: &mut Editor, opcode: Opcode) -> Reg {
    let [mut total, vector] = editor.operands();
    let operation = if opcode == ReduceSeqFadd { Fadd } else { Fmul };
    for lane in editor.lanes(vector) {
        total = editor.op(operation, &[total, lane]);
    }
    total
}

/// Combines the two halves lane by lane, and reduces the result. An odd lane is combined last.
pub(super) fn reduce(editor: &mut Editor, opcode: Opcode) -> Reg {
    let operation = opcode.reduction_step().expect("all other opcodes have their lowerings");
    let [vector] = editor.operands();
    let ty = editor.ty(vector);
    let element = ty.element();
    if ty.lanes() == 1 {
        return editor.extract(vector, element, 0);
    }
    if ty.lanes() == 2 && ty.is_int() && editor.is_native(operation, ty) {
        let swapped = editor.shuffle(vector, vector, &[1, -1]);
        let combined = editor.op(operation, &[vector, swapped]);
        return editor.extract(combined, element, 0);
    }
    let odd_lane = if ty.lanes() % 2 == 1 {
        Some(editor.extract(vector, element, ty.bits() - element.bits()))
    } else {
        None
    };
    let half = ty.vector(ty.lanes() / 2);
    let low = editor.extract(vector, half, 0);
    let high = editor.extract(vector, half, half.bits());
    let combined = editor.op(operation, &[low, high]);
    let total = editor.value(opcode, element, &[combined], Imm::None);
    match odd_lane {
        Some(lane) => editor.op(operation, &[total, lane]),
        None => total,
    }
}
