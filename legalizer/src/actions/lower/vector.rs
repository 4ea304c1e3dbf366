//! Selects, lanes, shuffles and reductions.

use legato_mir::Opcode::{self, *};
use legato_mir::{Align, Function, Imm, Inst, Mem, Reg, Regs};

use crate::Editor;
use crate::types::{I32, I64};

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
    let [yes, no] = [yes, no].map(|value| editor.reinterpret(value, bits));
    let differences = editor.xor(yes, no);
    let changes = editor.and(differences, mask);
    let blended = editor.xor(no, changes);
    editor.reinterpret(blended, ty)
}

/// Whether each lane of a `G_SEXT_INREG`'s operand is all zeros or all ones already.
pub(crate) fn extends_a_mask(func: &Function, inst: Inst) -> bool {
    const DEPTH: u32 = 4;
    let [_, value] = func.regs(inst);
    mask_width(func, value, DEPTH) >= func.ty(value).element_bits()
}

/// The width of the fields of `value` that are known to be all zeros or all ones.
fn mask_width(func: &Function, value: Reg, depth: u32) -> u32 {
    let Some(def) = func.def(value).filter(|_| depth > 0 && func.ty(value).is_vector()) else {
        return 1;
    };
    let (ty, uses) = (func.ty(value), func.uses(def));
    let of_uses =
        || uses.iter().map(|&value| mask_width(func, value, depth - 1)).min().unwrap_or(1);
    match func[def].opcode {
        Icmp | Fcmp => ty.element_bits(),
        BuildVector if uses.iter().all(|&lane| matches!(func.constant(lane), Some(0 | -1))) => {
            ty.element_bits()
        }
        SextInreg if func[def].imm.int() == 1 => ty.element_bits(),
        And | Or | Xor | Bitcast => of_uses(),
        Reinterpret if ty.bits() <= func.ty(uses[0]).bits() => of_uses(),
        ShuffleVector if func.mask(def).iter().all(|&lane| lane >= 0) => {
            of_uses().min(ty.element_bits())
        }
        _ => 1,
    }
}

/// Extracts or inserts a lane: as an artifact if the index is known, else through memory.
pub(super) fn lane(editor: &mut Editor, inst: Inst) -> Reg {
    let uses = Regs::from_slice(editor.func.uses(inst));
    let (vector, new) = (uses[0], (uses.len() == 3).then(|| uses[1]));
    let (ty, index) = (editor.ty(vector), editor.zext(uses[uses.len() - 1], I64));
    let Some(index) = editor.known(index) else { return variable_lane(editor, vector, new, index) };
    let offset = (index % u64::from(ty.lanes())) as u32 * ty.element_bits();
    match new {
        Some(new) => editor.insert(vector, new, offset),
        None => editor.extract(vector, ty.element(), offset),
    }
}

fn variable_lane(editor: &mut Editor, vector: Reg, new: Option<Reg>, index: Reg) -> Reg {
    let ty = editor.ty(vector);
    let stored = match ty.element_bits() {
        _ if !ty.is_int() => ty,
        ..=64 => editor.registers().with_whole_lanes(ty),
        bits => ty.with_int(bits.next_multiple_of(64)),
    };
    let convert = |editor: &mut Editor, value, to| {
        if stored == ty { value } else { editor.low_bits(value, to) }
    };
    // The slot has a place for every index that the mask lets through.
    let (places, size) = (ty.lanes().next_power_of_two(), stored.element().bytes());
    let (array, vector) = (editor.temporary(places * size), convert(editor, vector, stored));
    let [whole, single] = [stored, stored.element()].map(|ty| Mem::new(ty, Align::ONE));
    editor.store(vector, array, whole);
    let index = editor.op_constant(And, index, (places - 1).into());
    let address = editor.index(array, index, size);
    let Some(new) = new else {
        let lane = editor.load(address, single);
        return convert(editor, lane, ty.element());
    };
    let new = convert(editor, new, stored.element());
    editor.store(new, address, single);
    let changed = editor.load(array, whole);
    convert(editor, changed, ty)
}

/// Names the lanes one by one. The artifact combiner makes shuffles of registers from that.
pub(super) fn shuffle(editor: &mut Editor, inst: Inst) -> Reg {
    let [mut lanes, second] = editor.operands().map(|vector| editor.lanes(vector));
    lanes.extend(second);
    let element = editor.ty(lanes[0]);
    let mut picked = Regs::new();
    for index in 0..editor.func.mask(inst).len() {
        picked.push(match usize::try_from(editor.func.mask(inst)[index]) {
            Ok(lane) => lanes[lane],
            Err(_) => editor.undef(element),
        });
    }
    editor.build_vector(&picked)
}

pub(super) fn fold(editor: &mut Editor, opcode: Opcode) -> Reg {
    let [start, vector] = editor.operands();
    let operation = if opcode == ReduceSeqFadd { Fadd } else { Fmul };
    editor.lanes(vector).into_iter().fold(start, |total, lane| editor.op(operation, &[total, lane]))
}

/// Combines the two halves lane by lane, and reduces the result.
pub(super) fn reduce(editor: &mut Editor, opcode: Opcode) -> Reg {
    let operation = opcode.reduction_step().expect("all other opcodes have their lowerings");
    let [vector] = editor.operands();
    let ty = editor.ty(vector);
    let (element, odd) = (ty.element(), ty.lanes() % 2 == 1);
    let last = odd.then(|| editor.extract(vector, element, ty.bits() - element.bits()));
    if ty.lanes() == 1 {
        return last.expect("one is odd");
    }
    if ty.lanes() == 2 && ty.is_int() && editor.is_native(operation, ty) {
        let swapped = editor.shuffle(vector, vector, &[1, -1]);
        let combined = editor.op(operation, &[vector, swapped]);
        return editor.extract(combined, element, 0);
    }
    let half = ty.vector(ty.lanes() / 2);
    let halves = [0, half.bits()].map(|offset| editor.extract(vector, half, offset));
    let combined = editor.op(operation, &halves);
    let total = editor.value(opcode, element, &[combined], Imm::None);
    last.map_or(total, |last| editor.op(operation, &[total, last]))
}
