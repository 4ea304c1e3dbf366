//! Arithmetic and logic on integers and pointers.

use legato_isel::{Address, Register};
use legato_mir::{Inst, Opcode, Reg, Type};

use super::build::{Build, sized};
use super::{extension, field, memory};
use crate::encode::is_immediate;
use crate::op::Op;
use crate::{Feature, Selector, inst};

pub(super) fn select(selector: &mut Selector, inst: Inst, to: Register, ty: Type) {
    use Opcode::*;
    let opcode = selector.func[inst].opcode;
    let &[mut left, mut right] = selector.func.uses(inst) else {
        return unary(selector, inst, to, ty);
    };
    if opcode.commutes() && selector.func.constant(left).is_some() {
        std::mem::swap(&mut left, &mut right);
    }
    let matched = match (opcode, selector.func.constant(right)) {
        (Add, Some(number)) => add_constant(selector, to, left, number),
        (Sub, Some(number)) => add_constant(selector, to, left, number.wrapping_neg()),
        (Add, None) if ty == Type::I64 => {
            add_index(selector, to, left, right).or_else(|| add_index(selector, to, right, left))
        }
        (And | Or | Xor, Some(number)) => logic_with_constant(selector, opcode, to, left, number),
        (And | Or | Xor, None) => logic_with_inverse(selector, opcode, to, left, right)
            .or_else(|| logic_with_inverse(selector, opcode, to, right, left)),
        _ => None,
    };
    if matched.is_some() {
        return;
    }
    let compares = matches!(opcode, Smin | Smax | Umin | Umax);
    let [left, right] = [left, right]
        .map(|reg| if compares { extension::whole(selector, reg) } else { selector.or_zero(reg) });
    selector.put(sized(ty, binary_ops(opcode)).binary(to, left, right));
}

fn binary_ops(opcode: Opcode) -> [Op; 2] {
    use Opcode::*;
    match opcode {
        Add => [Op::Addw, Op::Add],
        Sub => [Op::Subw, Op::Sub],
        Mul => [Op::Mulw, Op::Mul],
        Sdiv => [Op::Divw, Op::Div],
        Udiv => [Op::Divuw, Op::Divu],
        Srem => [Op::Remw, Op::Rem],
        Urem => [Op::Remuw, Op::Remu],
        Smulh => [Op::Mulh; 2],
        Umulh => [Op::Mulhu; 2],
        And => [Op::And; 2],
        Or => [Op::Or; 2],
        Xor => [Op::Xor; 2],
        Smin => [Op::Min; 2],
        Smax => [Op::Max; 2],
        Umin => [Op::Minu; 2],
        Umax => [Op::Maxu; 2],
        _ => unreachable!("{} is not legal", opcode.name()),
    }
}

fn unary(selector: &mut Selector, inst: Inst, to: Register, ty: Type) {
    let from = selector.input(selector.func.uses(inst)[0]);
    let ops = match selector.func[inst].opcode {
        Opcode::Ctlz => [Op::Clzw, Op::Clz],
        Opcode::Cttz => [Op::Ctzw, Op::Ctz],
        Opcode::Ctpop => [Op::Cpopw, Op::Cpop],
        Opcode::Bswap if ty == Type::I64 => [Op::Rev8; 2],
        Opcode::Bswap => {
            let reversed = selector.immediate(Op::Rev8, from, 0);
            return selector.put(Op::Srai.immediate(to, reversed, u32::BITS as i32));
        }
        opcode => unreachable!("{} is not legal", opcode.name()),
    };
    selector.put(sized(ty, ops).unary(to, from));
}

fn add_constant(selector: &mut Selector, to: Register, value: Reg, number: i64) -> Option<()> {
    if !is_immediate(number) {
        return None;
    }
    let op = sized(selector.func.ty(value), [Op::Addiw, Op::Addi]);
    let from = selector.or_zero(value);
    selector.put(op.immediate(to, from, number as i32));
    Some(())
}

/// Zba's addition of an index that is scaled by up to eight, or has 32 bits, or both.
fn add_index(selector: &mut Selector, to: Register, base: Reg, offset: Reg) -> Option<()> {
    if !selector.has(Feature::Zba) {
        return None;
    }
    let shift =
        selector.local_def(offset).and_then(|_| selector.func.with_constant(offset, Opcode::Shl));
    let (index, scale) =
        shift.filter(|(_, amount)| (1..=3).contains(amount)).unwrap_or((offset, 0));
    let word = field::unsigned_word(selector, index);
    let op = match (scale, word.is_some()) {
        (0, false) => return None,
        (0, true) => Op::AddUw,
        (_, false) => [Op::Sh1add, Op::Sh2add, Op::Sh3add][scale as usize - 1],
        (_, true) => [Op::Sh1addUw, Op::Sh2addUw, Op::Sh3addUw][scale as usize - 1],
    };
    let index = selector.input(word.unwrap_or(index));
    let base = selector.or_zero(base);
    selector.put(op.binary(to, index, base));
    Some(())
}

fn logic_with_constant(
    selector: &mut Selector,
    opcode: Opcode,
    to: Register,
    value: Reg,
    number: i64,
) -> Option<()> {
    if opcode == Opcode::And && field::keep_run(selector, to, value, number).is_some() {
        return Some(());
    }
    let op = match opcode {
        _ if !is_immediate(number) => return None,
        Opcode::And => Op::Andi,
        Opcode::Or => Op::Ori,
        _ => Op::Xori,
    };
    let from = selector.or_zero(value);
    selector.put(op.immediate(to, from, number as i32));
    Some(())
}

fn logic_with_inverse(
    selector: &mut Selector,
    opcode: Opcode,
    to: Register,
    value: Reg,
    inverse: Reg,
) -> Option<()> {
    let (inverted, -1) = selector.fold_with_constant(inverse, Opcode::Xor)? else { return None };
    let op = match opcode {
        _ if !selector.has(Feature::Zbb) => return None,
        Opcode::And => Op::Andn,
        Opcode::Or => Op::Orn,
        _ => Op::Xnor,
    };
    let left = selector.input(value);
    let right = selector.input(inverted);
    selector.put(op.binary(to, left, right));
    Some(())
}

pub(super) fn add_to_pointer(selector: &mut Selector, inst: Inst, to: Register) {
    let [result, pointer, distance] = selector.func.regs(inst);
    let (base, offset) = selector.split_offset(result);
    if base != result {
        if let Some(symbol) = memory::near_symbol(selector, base) {
            return selector.emit(inst::Inst::Symbol { to, symbol, offset });
        }
        if is_immediate(offset.into()) || selector.func.def_if(base, Opcode::FrameIndex).is_some() {
            let address = Address { base: selector.base(base), offset };
            return selector.emit(inst::Inst::Address { to, address });
        }
    }
    if let Some(number) = selector.func.constant(distance)
        && add_constant(selector, to, pointer, number).is_some()
    {
        return;
    }
    if add_index(selector, to, pointer, distance).is_some() {
        return;
    }
    let negated = selector.foldable(distance, Opcode::Sub).map(|sub| selector.func.regs(sub));
    let (op, distance) = match negated {
        Some([_, zero, magnitude]) if selector.func.constant(zero) == Some(0) => {
            (Op::Sub, magnitude)
        }
        _ => (Op::Add, distance),
    };
    let pointer = selector.input(pointer);
    let distance = selector.input(distance);
    selector.put(op.binary(to, pointer, distance));
}
