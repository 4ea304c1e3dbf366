//! Atomic updates and fences. The machine updates only 32 or 64 bits, so a shorter value is exchanged as
//! a part of the word around it.

use legato_isel::Bank;
use legato_mir::{Inst, Opcode, Ordering, Type};

use super::build::{Build, sized};
use super::extension::whole;
use crate::encode::{Instruction, ordering_bits};
use crate::inst::Exchange;
use crate::op::Op;
use crate::registers::ZERO;
use crate::{Selector, inst};

pub(super) fn fence(selector: &mut Selector, inst: Inst) {
    let op = match selector.func[inst].imm.ordering() {
        Ordering::Acquire => Op::FenceAcquire,
        Ordering::Release => Op::FenceRelease,
        Ordering::AcquireRelease => Op::FenceTso,
        _ => Op::Fence,
    };
    selector.emit(inst::Inst::Effect(op.bare()));
}

fn ordering(selector: &Selector, inst: Inst) -> Ordering {
    selector.func[inst].imm.mem().atomic.unwrap_or(Ordering::Sequential)
}

pub(super) fn update(selector: &mut Selector, inst: Inst) {
    use Opcode::*;
    let [result, address, value] = selector.func.regs(inst);
    let opcode = selector.func[inst].opcode;
    let ops = match opcode {
        AtomicExchange => [Op::AmoswapW, Op::AmoswapD],
        AtomicAdd | AtomicSub => [Op::AmoaddW, Op::AmoaddD],
        AtomicAnd => [Op::AmoandW, Op::AmoandD],
        AtomicOr => [Op::AmoorW, Op::AmoorD],
        AtomicXor => [Op::AmoxorW, Op::AmoxorD],
        AtomicSmax => [Op::AmomaxW, Op::AmomaxD],
        AtomicSmin => [Op::AmominW, Op::AmominD],
        AtomicUmax => [Op::AmomaxuW, Op::AmomaxuD],
        _ => [Op::AmominuW, Op::AmominuD],
    };
    let op = sized(selector.func.ty(result), ops);
    let to = selector.output(result);
    let address = selector.input(address);
    let mut value = selector.or_zero(value);
    if opcode == AtomicSub {
        value = selector.binary(Op::Sub, ZERO, value);
    }
    let imm = ordering_bits(ordering(selector, inst));
    selector.emit(inst::Inst::Effect(Instruction { imm, ..op.binary(to, address, value) }));
}

pub(super) fn compare_exchange(selector: &mut Selector, inst: Inst) {
    let [result, address, expected, new] = selector.func.regs(inst);
    let ty = selector.func.ty(result);
    let exchange = Exchange {
        is_wide: ty == Type::I64,
        ordering: ordering(selector, inst),
        old: selector.output(result),
        address: selector.input(address),
        expected: whole(selector, expected),
        new: selector.or_zero(new),
        mask: None,
    };
    if ty.bits() < u32::BITS {
        exchange_part(selector, exchange, ty);
    } else {
        selector.emit(inst::Inst::CompareExchange(exchange));
    }
}

fn exchange_part(selector: &mut Selector, part: Exchange, ty: Type) {
    let address = selector.immediate(Op::Andi, part.address, -(size_of::<u32>() as i32));
    // A shift of a word reads only five bits of this.
    let shift = selector.immediate(Op::Slli, part.address, u8::BITS.ilog2() as i32);
    let value = (1 << ty.bits()) - 1;
    let ones = selector.compute(Bank::Integer, |to| inst::Inst::Constant { to, value });
    let mask = selector.binary(Op::Sllw, ones, shift);
    let [expected, new] = [part.expected, part.new].map(|value| {
        let shifted = selector.binary(Op::Sllw, value, shift);
        selector.binary(Op::And, shifted, mask)
    });
    let old = selector.temporary(Bank::Integer);
    let word = Exchange { old, address, expected, new, mask: Some(mask), ..part };
    selector.emit(inst::Inst::CompareExchange(word));
    selector.put(Op::Srlw.binary(part.old, old, shift));
}
