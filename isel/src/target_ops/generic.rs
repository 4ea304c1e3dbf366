//! The operations that every target has, as generic instructions.

use legato_legalizer::{Action, Rules};
use legato_mir::{
    COMPRESSING_STORE, EXPANDING_LOAD, Editor, Function, Inst, MULTIPLY_ADD, Opcode, Reg, Regs,
    Type,
};

pub(super) fn has(name: &str) -> bool {
    [MULTIPLY_ADD, COMPRESSING_STORE, EXPANDING_LOAD].contains(&name)
}

/// Replaces `inst`, the operation of this name, unless its types do not suit that.
pub(super) fn expand(rules: &Rules, func: &mut Function, inst: Inst, name: &str) -> Option<()> {
    match name {
        MULTIPLY_ADD => multiply_add(rules, func, inst)?,
        COMPRESSING_STORE => compressing_store(func, inst)?,
        _ => expanding_load(func, inst)?,
    }
    func.erase(inst);
    Some(())
}

/// Fuses where the processor has an instruction for that.
fn multiply_add(rules: &Rules, func: &mut Function, inst: Inst) -> Option<()> {
    let ty = func.multiply_add_type(inst)?;
    let fused = rules.action(Opcode::Fma, [ty.element(); 2]);
    let mut editor = Editor::new(func, inst);
    let [left, right, addend] = editor.operands();
    let sum = if matches!(fused, Some(Action::Legal)) {
        editor.op(Opcode::Fma, &[left, right, addend])
    } else {
        let product = editor.op(Opcode::Fmul, &[left, right]);
        editor.op(Opcode::Fadd, &[product, addend])
    };
    editor.finish(&[sum]);
    Some(())
}

fn compressing_store(func: &mut Function, inst: Inst) -> Option<()> {
    let ([], &[values, start, mask]) = (func.defs(inst), func.uses(inst)) else { return None };
    let ty = func.ty(values);
    let mut editor = Editor::new(func, inst);
    let places = packed_places(&mut editor, start, mask, ty)?;
    editor.masked_store(values, places, mask);
    Some(())
}

fn expanding_load(func: &mut Function, inst: Inst) -> Option<()> {
    let (&[result], &[start, mask, others]) = (func.defs(inst), func.uses(inst)) else {
        return None;
    };
    let ty = Some(func.ty(others)).filter(|&ty| ty == func.ty(result))?;
    let mut editor = Editor::new(func, inst);
    let places = packed_places(&mut editor, start, mask, ty)?;
    let loaded = editor.masked_load(places, mask, others);
    editor.finish(&[loaded]);
    Some(())
}

/// The address of each lane of a `ty`, if only those that `mask` selects take room.
fn packed_places(editor: &mut Editor, start: Reg, mask: Reg, ty: Type) -> Option<Reg> {
    let suits = ty.is_vector()
        && ty.element_bits().is_multiple_of(u8::BITS)
        && ty.element_bits().is_power_of_two()
        && editor.ty(start) == Type::P0
        && editor.ty(mask) == ty.with_element(Type::I1)
        && Type::P0.checked_vector(ty.lanes().into()).is_some();
    if !suits {
        return None;
    }
    let mut places = Regs::new();
    let mut place = start;
    for is_selected in editor.extract_lanes(mask, ty)? {
        places.push(place);
        let count = editor.cast(Opcode::Zext, Type::I64, is_selected);
        let step = editor.op_constant(Opcode::Mul, count, ty.element().bytes().into());
        place = editor.ptr_add(place, step);
    }
    Some(editor.build_vector(&places))
}
