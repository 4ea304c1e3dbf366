//! Extensions of scalar integers, and what is known of a register's bits above its type.

use legato_isel::Register;
use legato_mir::Opcode::*;
use legato_mir::{Function, Inst, Reg, Type};

use super::build::*;
use super::condition;
use crate::Selector;
use crate::op::{Alu, Op, Shift, Size};

/// How many definitions deep a question about bits goes, and how many uses of a phi it follows.
const DEPTH: u32 = 2;
const PHI_USES: usize = 3;

pub fn select(selector: &mut Selector, inst: Inst) -> Register {
    let [_, value] = selector.func.regs(inst);
    let [ty, from] = selector.func.types(inst);
    match selector.func[inst].opcode {
        Zext => zero_extend(selector, value),
        Sext => sign_extend(selector, value, from.bits(), Size::whole(ty)),
        _ => sign_extend(selector, value, selector.func[inst].imm.int() as u32, Size::whole(ty)),
    }
}

/// `value` with zeros in all the rest of its register.
pub fn zero_extend(selector: &mut Selector, value: Reg) -> Register {
    match selector.func.ty(value) {
        Type::I1 if let Some(word) = condition::word(selector, value) => word,
        Type::I1 if is_boolean(selector.func, value) => low_part(selector, value, Size::Byte),
        Type::I1 => {
            let value = selector.input(value);
            update(selector, Op::alu_immediate(Alu::And, Size::Dword, 1), value)
        }
        ty => low_part(selector, value, Size::of(ty)),
    }
}

/// The low `size` of `value`, with zeros in the rest of the register.
pub fn low_part(selector: &mut Selector, value: Reg, size: Size) -> Register {
    if significant_bits(selector.func, value, DEPTH) <= size.bits() {
        return selector.input(value);
    }
    let from = operand(selector, value);
    compute(selector, Op::zero_extend(size), from)
}

fn sign_extend(selector: &mut Selector, value: Reg, bits: u32, size: Size) -> Register {
    if let Some(from) = Size::ALL.into_iter().find(|from| from.bits() == bits) {
        let value = operand(selector, value);
        return compute(selector, Op::sign_extend(from, size), value);
    }
    if let Some(operands) = condition::borrow(selector, value) {
        let empty = zero(selector);
        condition::subtract(selector, operands);
        return modify(selector, Op::alu(Alu::Sbb, size), empty, empty);
    }
    if selector.func.ty(value) == Type::I1 {
        let bit = zero_extend(selector, value);
        return update(selector, Op::negate(size), bit);
    }
    let value = selector.input(value);
    let spare = (size.bits() - bits) as u8;
    let raised = update(selector, Op::shift(Shift::Shl, size, spare), value);
    update(selector, Op::shift(Shift::Sar, size, spare), raised)
}

/// The register of `value` has only zeros above so many bits, whichever pattern selects it.
fn significant_bits(func: &Function, value: Reg, depth: u32) -> u32 {
    let Some(def) = func.def(value) else { return 64 };
    let ty = func.ty(value);
    let uses = func.uses(def);
    let of_use = |&value: &Reg| significant_bits(func, value, depth - 1);
    match func[def].opcode {
        Constant => ty.bits(),
        Load | ZextLoad => func[def].imm.mem().ty.bits(),
        Zext => func.ty(uses[0]).bits(),
        And if let Some(mask @ 0..) = func.constant(uses[1]) => u64::BITS - mask.leading_zeros(),
        // A narrow shift leaves the rest of the register alone.
        Lshr if ty.bits() < 32 && depth > 0 => of_use(&uses[0]).max(ty.bits()),
        Add | Sub | Mul | And | Or | Xor | Sdiv | Udiv | Srem | Urem | Abs | Sext | SextLoad
        | SextInreg | Shl | Ctpop | Fptosi => Size::whole(ty).bits(),
        Lshr | Ashr | Rotl | Rotr | Bswap | Select if ty == Type::I32 => 32,
        Trunc | Freeze if depth > 0 => of_use(&uses[0]),
        Phi if depth > 0 && uses.len() <= PHI_USES => uses.iter().map(of_use).max().unwrap_or(64),
        _ => 64,
    }
}

/// Whether the low byte of the register of an `i1` is zero or one.
pub fn is_boolean(func: &Function, flag: Reg) -> bool {
    fn within(func: &Function, flag: Reg, depth: u32) -> bool {
        func.def(flag).is_some_and(|def| match func[def].opcode {
            Constant | Icmp | Fcmp => true,
            Uaddo | Usubo | Saddo | Ssubo | Uadde | Usube | Sadde | Ssube | Umulo | Smulo => true,
            And | Or | Xor | Phi if depth > 0 && func.uses(def).len() <= PHI_USES => {
                func.uses(def).iter().all(|&flag| within(func, flag, depth - 1))
            }
            _ => false,
        })
    }
    within(func, flag, DEPTH)
}
