//! Arithmetic on `f80`.
//!
//! The values live in vector registers, and reach the x87 unit by way of memory. Its stack is empty
//! between generic instructions, but one of them may take in a whole tree of its operands.

use iced_x86::Code::{self, *};
use legato_isel::{Address, Register};
use legato_mir::Opcode::{Fadd, Fdiv, Fmul, Fpext, Fsqrt, Fsub, Sitofp};
use legato_mir::{self as mir, Reg, Type};

use super::build::*;
use super::memory::{load_from, place, store_to};
use crate::inst::{Inst, Memory, Operand};
use crate::op::{Alu, Op, Size};
use crate::{Feature, Selector};

/// The depth of the trees that are folded. The stack has room for more.
const DEPTH: u32 = 5;
/// The bits of the control word that make the unit round toward zero.
const TOWARD_ZERO: i32 = 0xc00;

/// Room for one value, and for two control words after it.
fn scratch(selector: &mut Selector) -> Address {
    selector.scratch(16)
}

/// Selects an instruction that has an `f80` as an operand or as its result.
pub fn select(selector: &mut Selector, inst: mir::Inst) -> Register {
    push_result(selector, inst, DEPTH);
    pop(selector, selector.func.types(inst)[0])
}

/// The definition of `reg`, if it can leave its result on the stack for its only user.
fn computation(selector: &Selector, reg: Reg) -> Option<mir::Inst> {
    let opcode = selector.func[selector.func.def(reg)?].opcode;
    let computes = matches!(opcode, Fadd | Fsub | Fmul | Fdiv | Fsqrt | Fpext | Sitofp);
    selector.foldable(reg, opcode).filter(|_| computes && selector.func.ty(reg) == Type::F80)
}

pub fn is_computed(selector: &Selector, reg: Reg) -> bool {
    computation(selector, reg).is_some()
}

pub fn store(selector: &mut Selector, value: Reg, to: Memory) {
    push(selector, value, DEPTH);
    effect(selector, Fstp_m80fp, to);
}

/// Sets the flags as `ucomisd` does.
pub fn compare(selector: &mut Selector, [left, right]: [Reg; 2]) {
    for value in [right, left] {
        let value = selector.input(value);
        push_register(selector, value, Type::F80);
    }
    selector.emit(Inst::Stack { code: Fucomip_st0_sti, places: [Some(0), Some(1)] });
    selector.emit(Inst::Stack { code: Fstp_sti, places: [Some(0), None] });
}

/// Computes the result of `inst` on top of the stack.
fn push_result(selector: &mut Selector, inst: mir::Inst, depth: u32) {
    for &operand in selector.func.uses(inst) {
        push(selector, operand, depth);
    }
    let code = match selector.func[inst].opcode {
        Fadd => Faddp_sti_st0,
        Fsub => Fsubp_sti_st0,
        Fmul => Fmulp_sti_st0,
        Fdiv => Fdivp_sti_st0,
        Fsqrt => {
            effect(selector, Code::Fsqrt, Operand::None);
            return;
        }
        // Pushing and popping convert.
        _ => return,
    };
    selector.emit(Inst::Stack { code, places: [Some(1), Some(0)] });
}

fn push(selector: &mut Selector, reg: Reg, depth: u32) {
    if let Some(inst) = computation(selector, reg).filter(|_| depth > 0) {
        push_result(selector, inst, depth - 1);
    } else if let Some(pointer) = loaded_from(selector, reg) {
        let from = place(selector, pointer);
        push_memory(selector, from, selector.func.ty(reg));
    } else {
        let value = selector.input(reg);
        push_register(selector, value, selector.func.ty(reg));
    }
}

pub fn push_register(selector: &mut Selector, value: Register, ty: Type) {
    let scratch = scratch(selector).into();
    store_to(selector, value, if ty == Type::F80 { Type::F128 } else { ty }, scratch);
    push_memory(selector, scratch, ty);
}

fn push_memory(selector: &mut Selector, from: Memory, ty: Type) {
    let code = match ty {
        Type::I32 => Fild_m32int,
        Type::I64 => Fild_m64int,
        Type::F32 => Fld_m32fp,
        Type::F64 => Fld_m64fp,
        _ => Fld_m80fp,
    };
    effect(selector, code, from);
}

/// Takes the top of the stack as a `ty`.
pub fn pop(selector: &mut Selector, ty: Type) -> Register {
    let scratch = scratch(selector);
    match ty {
        Type::F32 => effect(selector, Fstp_m32fp, scratch),
        Type::F64 => effect(selector, Fstp_m64fp, scratch),
        Type::F80 => effect(selector, Fstp_m80fp, scratch),
        _ => pop_integer(selector, scratch),
    }
    load_from(selector, ty, scratch.into())
}

/// Truncates to 64 bits, whose low half is right for a narrower type too.
fn pop_integer(selector: &mut Selector, scratch: Address) {
    if selector.target.features.has(Feature::Sse3) {
        effect(selector, Fisttp_m64int, scratch);
        return;
    }
    let usual = scratch.plus(12);
    let truncating = scratch.plus(14);
    effect(selector, Fnstcw_m2byte, usual);
    let word = load_from(selector, Type::I16, usual.into());
    let word = update(selector, Op::alu_immediate(Alu::Or, Size::Dword, TOWARD_ZERO), word);
    store_to(selector, word, Type::I16, truncating.into());
    effect(selector, Fldcw_m2byte, truncating);
    effect(selector, Fistp_m64int, scratch);
    effect(selector, Fldcw_m2byte, usual);
}
