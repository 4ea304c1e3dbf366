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
fn scratch(s: &mut Selector) -> Address {
    s.scratch(16)
}

/// Selects an instruction that has an `f80` as an operand or as its result.
pub fn select(s: &mut Selector, inst: mir::Inst) -> Register {
    push_result(s, inst, DEPTH);
    pop(s, s.func.types(inst)[0])
}

/// The definition of `reg`, if it can leave its result on the stack for its only user.
fn computation(s: &Selector, reg: Reg) -> Option<mir::Inst> {
    let opcode = s.func[s.func.def(reg)?].opcode;
    let computes = matches!(opcode, Fadd | Fsub | Fmul | Fdiv | Fsqrt | Fpext | Sitofp);
    s.foldable(reg, opcode).filter(|_| computes && s.func.ty(reg) == Type::F80)
}

pub fn is_computed(s: &Selector, reg: Reg) -> bool {
    computation(s, reg).is_some()
}

pub fn store(s: &mut Selector, value: Reg, to: Memory) {
    push(s, value, DEPTH);
    effect(s, Fstp_m80fp, to);
}

/// Sets the flags as `ucomisd` does.
pub fn compare(s: &mut Selector, [left, right]: [Reg; 2]) {
    for value in [right, left] {
        let value = s.input(value);
        push_register(s, value, Type::F80);
    }
    s.emit(Inst::Stack { code: Fucomip_st0_sti, places: &[0, 1] });
    s.emit(Inst::Stack { code: Fstp_sti, places: &[0] });
}

fn push_result(s: &mut Selector, inst: mir::Inst, depth: u32) {
    s.func.uses(inst).iter().for_each(|&operand| push(s, operand, depth));
    let code = match s.func[inst].opcode {
        Fadd => Faddp_sti_st0,
        Fsub => Fsubp_sti_st0,
        Fmul => Fmulp_sti_st0,
        Fdiv => Fdivp_sti_st0,
        Fsqrt => return effect(s, Code::Fsqrt, Operand::None),
        // Pushing and popping convert.
        _ => return,
    };
    s.emit(Inst::Stack { code, places: &[1, 0] });
}

fn push(s: &mut Selector, reg: Reg, depth: u32) {
    if let Some(inst) = computation(s, reg).filter(|_| depth > 0) {
        push_result(s, inst, depth - 1);
    } else if let Some(pointer) = loaded_from(s, reg) {
        let from = place(s, pointer);
        push_memory(s, from, s.func.ty(reg));
    } else {
        let value = s.input(reg);
        push_register(s, value, s.func.ty(reg));
    }
}

pub fn push_register(s: &mut Selector, value: Register, ty: Type) {
    let scratch = scratch(s).into();
    store_to(s, value, if ty == Type::F80 { Type::F128 } else { ty }, scratch);
    push_memory(s, scratch, ty);
}

fn push_memory(s: &mut Selector, from: Memory, ty: Type) {
    let code = match ty {
        Type::I32 => Fild_m32int,
        Type::I64 => Fild_m64int,
        Type::F32 => Fld_m32fp,
        Type::F64 => Fld_m64fp,
        _ => Fld_m80fp,
    };
    effect(s, code, from);
}

/// Takes the top of the stack as a `ty`.
pub fn pop(s: &mut Selector, ty: Type) -> Register {
    let scratch = scratch(s);
    match ty {
        Type::F32 => effect(s, Fstp_m32fp, scratch),
        Type::F64 => effect(s, Fstp_m64fp, scratch),
        Type::F80 => effect(s, Fstp_m80fp, scratch),
        _ => pop_integer(s, scratch),
    }
    load_from(s, ty, scratch.into())
}

/// Truncates to 64 bits, whose low half is right for a narrower type too.
fn pop_integer(s: &mut Selector, scratch: Address) {
    if s.target.features.has(Feature::Sse3) {
        return effect(s, Fisttp_m64int, scratch);
    }
    let (usual, truncating) = (scratch.plus(12), scratch.plus(14));
    effect(s, Fnstcw_m2byte, usual);
    let word = load_from(s, Type::I16, usual.into());
    let word = update(s, Op::alu_immediate(Alu::Or, Size::Dword, TOWARD_ZERO), word);
    store_to(s, word, Type::I16, truncating.into());
    effect(s, Fldcw_m2byte, truncating);
    effect(s, Fistp_m64int, scratch);
    effect(s, Fldcw_m2byte, usual);
}
