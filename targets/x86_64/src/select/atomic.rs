//! Atomic updates. A locked instruction keeps every memory order.

use iced_x86::Mnemonic::{Vpunpckhqdq, Vpunpcklqdq};
use legato_isel::{Bank, Register};
use legato_mir::{self as mir, Opcode::*};

use super::build::{define, update};
use super::simd::Simd;
use super::{lanes, memory};
use crate::Selector;
use crate::inst::Inst;
use crate::op::{Alu, Op, Size, family};

pub fn select(selector: &mut Selector, inst: mir::Inst) {
    let func = selector.func;
    let opcode = func[inst].opcode;
    let result = func.defs(inst)[0];
    let uses = func.uses(inst);
    if func.ty(result).is_vector() {
        let old = exchange_pair(selector, inst);
        define(selector, result, old);
        return;
    }
    let size = Size::of(func.ty(result));
    let place = memory::place(selector, uses[0]);
    let value = selector.input(uses[1]);
    let exchange = |selector: &mut Selector, family, value: Register| {
        let op = Op::sized(family, size);
        selector.compute(Bank::Integer, |to| Inst::Atomic { op, to: Some(to), value, place })
    };
    let old = match opcode.atomic_operation() {
        Some(operation) if !selector.is_needed(result) => {
            let op = Op::alu_in_place(Alu::of(operation), size);
            selector.emit(Inst::Atomic { op, to: None, value, place });
            return;
        }
        Some(Add) => exchange(selector, &family::XADD, value),
        Some(_) => {
            let negated = update(selector, Op::negate(size.max(Size::Dword)), value);
            exchange(selector, &family::XADD, negated)
        }
        None if opcode == AtomicExchange => exchange(selector, &family::XCHG, value),
        None => {
            let expected = value;
            let new = selector.input(uses[2]);
            selector.compute(Bank::Integer, |to| Inst::CompareExchange {
                size,
                to,
                expected,
                new,
                place,
            })
        }
    };
    define(selector, result, old);
}

/// A `G_ATOMIC_CMPXCHG` of two words, which come as the lanes of a vector.
fn exchange_pair(selector: &mut Selector, inst: mir::Inst) -> Register {
    let [_, pointer, expected, new] = selector.func.regs(inst);
    let address = selector.address(pointer);
    let [expected, new] = [expected, new].map(|pair| {
        let low = selector.input(pair);
        let high = Simd::xmm(selector).binary(Vpunpckhqdq, low, low);
        [low, high].map(|half| lanes::to_integer(selector, half, Size::Qword))
    });
    let to = [selector.temporary(Bank::Integer), selector.temporary(Bank::Integer)];
    selector.emit(Inst::CompareExchangePair { to, expected, new, address });
    let [low, high] = to.map(|half| lanes::to_vector(selector, half, Size::Qword));
    Simd::xmm(selector).binary(Vpunpcklqdq, low, high)
}
