//! Atomic updates. A locked instruction keeps every memory order.

use iced_x86::Code::{Punpckhqdq_xmm_xmmm128, Punpcklqdq_xmm_xmmm128};
use legato_isel::{Bank, Register};
use legato_mir::{self as mir, Opcode::*};

use super::build::{define, modify, update};
use super::{lanes, memory};
use crate::Selector;
use crate::inst::Inst;
use crate::op::{Alu, Op, Size, family};

pub fn select(s: &mut Selector, inst: mir::Inst) {
    let func = s.func;
    let (opcode, result, uses) = (func[inst].opcode, func.defs(inst)[0], func.uses(inst));
    if func.ty(result).is_vector() {
        let old = exchange_pair(s, inst);
        return define(s, result, old);
    }
    let (size, place, value) =
        (Size::of(func.ty(result)), memory::place(s, uses[0]), s.input(uses[1]));
    let exchange = |s: &mut Selector, family, value: Register| {
        let op = Op::sized(family, size);
        s.compute(Bank::Integer, |to| Inst::Atomic { op, to: Some(to), value, place })
    };
    let old = match opcode.atomic_operation() {
        Some(operation) if !s.is_needed(result) => {
            let op = Op::alu_in_place(Alu::of(operation), size);
            return s.emit(Inst::Atomic { op, to: None, value, place });
        }
        Some(Add) => exchange(s, &family::XADD, value),
        Some(_) => {
            let negated = update(s, Op::negate(size.max(Size::Dword)), value);
            exchange(s, &family::XADD, negated)
        }
        None if opcode == AtomicExchange => exchange(s, &family::XCHG, value),
        None => {
            let (expected, new) = (value, s.input(uses[2]));
            s.compute(Bank::Integer, |to| Inst::CompareExchange { size, to, expected, new, place })
        }
    };
    define(s, result, old);
}

/// A `G_ATOMIC_CMPXCHG` of two words, which come as the lanes of a vector.
fn exchange_pair(s: &mut Selector, inst: mir::Inst) -> Register {
    let [_, pointer, expected, new] = s.func.regs(inst);
    let address = s.address(pointer);
    let [expected, new] = [expected, new].map(|pair| {
        let low = s.input(pair);
        let high = modify(s, Punpckhqdq_xmm_xmmm128, low, low);
        [low, high].map(|half| lanes::to_integer(s, half, Size::Qword))
    });
    let to = [s.temporary(Bank::Integer), s.temporary(Bank::Integer)];
    s.emit(Inst::CompareExchangePair { to, expected, new, address });
    let [low, high] = to.map(|half| lanes::to_vector(s, half, Size::Qword));
    modify(s, Punpcklqdq_xmm_xmmm128, low, high)
}
