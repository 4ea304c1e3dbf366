//! Widens a narrow counter that is extended in an innermost loop, as C's `int` index is, if it cannot wrap.
//!
//! A counter `i` that is tested by `i + 1 < n` lies between its start and `n - 1`. Given the guard
//! `start < n`, neither it nor `i + 1` wraps, so a 64-bit counter can stand for its extensions. With
//! `i + 1 <= n` there is no such proof, unless something else bounds `n`.

use legato_mir::{Builder, Extension, Function, Imm, Inst, IntPredicate, Opcode, Type};

use super::induction::{Counter, offset_from};
use super::nest::{self, Exit, Loop, LoopPass, add_phi, incoming};
use super::range::{Range, comparison};
use crate::{Context, Steps};

/// How many exits of a loop are asked for a bound.
const MAX_EXITS: usize = 8;

pub fn widen_counters(func: &mut Function, cx: &mut Context) {
    nest::innermost(func, cx, 1, &Widening);
}

struct Widening;

impl LoopPass for Widening {
    fn needs_closing(&self, _: &Function, _: &Loop) -> bool {
        false
    }

    fn run(&self, func: &mut Function, lp: &Loop, steps: &mut Steps) -> bool {
        for counter in Counter::all(func, lp) {
            if func.ty(counter.value).bits() < Type::I64.bits() && counter.step != 0 {
                widen(func, lp, counter, steps);
            }
        }
        false
    }
}

fn widen(func: &mut Function, lp: &Loop, counter: Counter, steps: &mut Steps) -> Option<()> {
    let passed = lp.blocks.iter().rev().filter(|&&block| lp.always_passes(block));
    let exits = passed.filter_map(|&block| lp.exit(func, block)).take(MAX_EXITS);
    let mut bounds = exits.flat_map(|exit| {
        [true, false].map(|is_signed| Some((bound(func, lp, counter, exit, is_signed)?, is_signed)))
    });
    let (range, is_signed) = bounds.find_map(|bound| bound)?;
    drop(bounds);
    let as_extension = |inst| Some((inst, extended_offset(func, counter, range, inst)?));
    let extensions: Vec<(Inst, i64)> = lp.insts(func).filter_map(as_extension).collect();
    if extensions.is_empty() {
        return None;
    }

    steps.note(func, counter.phi, "widen the counter");
    let extension = if is_signed { Extension::Sign } else { Extension::Zero };
    let start = lp.before(func).extend_or_truncate(counter.start, Type::I64, extension);
    let wide = func.add_reg(Type::I64);
    let next = incoming(func, counter.phi, lp.latch);
    let increment = func.def(next)?;
    let builder = &mut Builder::before(func, increment);
    let wide_next = builder.op_constant(Opcode::Add, wide, counter.step);
    builder.inst(Opcode::Trunc, &[next], &[wide_next], Imm::None);
    builder.cursor = builder.func.start_of(lp.header);
    builder.inst(Opcode::Trunc, &[counter.value], &[wide], Imm::None);
    func.erase(increment);
    func.erase(counter.phi);
    add_phi(func, lp.header, wide, &[(lp.preheader, start), (lp.latch, wide_next)]);
    for (inst, offset) in extensions {
        let result = func.defs(inst)[0];
        let builder = &mut Builder::before(func, inst);
        let offset = builder.constant(Type::I64, offset);
        builder.inst(Opcode::Add, &[result], &[wide, offset], Imm::None);
        func.erase(inst);
    }
    Some(())
}

/// If `inst` extends the counter plus a constant, and that sum does not wrap: the constant.
fn extended_offset(func: &Function, counter: Counter, range: Range, inst: Inst) -> Option<i64> {
    let opcode = func[inst].opcode;
    let ty = func.ty(counter.value);
    if !matches!(opcode, Opcode::Sext | Opcode::Zext) || func.types(inst) != [Type::I64, ty] {
        return None;
    }
    let offset = offset_from(func, counter.value, func.uses(inst)[0])?;
    range.plus(offset.into()).fits(ty.bits(), opcode == Opcode::Sext).then_some(offset)
}

/// The values of `counter` as signed or unsigned numbers, if `exit` is taken before it wraps.
fn bound(
    func: &Function,
    lp: &Loop,
    counter: Counter,
    exit: Exit,
    is_signed: bool,
) -> Option<Range> {
    use IntPredicate::*;
    let (predicate, left, right) = comparison(func, exit.condition, exit.stays_if)?;
    let (predicate, tested, limit) = match lp.defines(func, left) {
        true => (predicate, left, right),
        false => (predicate.swapped(), right, left),
    };
    if lp.defines(func, limit)
        || func.ty(tested) != func.ty(counter.value)
        || predicate != Ne && predicate.is_signed() != is_signed
    {
        return None;
    }
    let offset = i128::from(offset_from(func, counter.value, tested)?);
    let step = i128::from(counter.step);
    let start = Range::on_entry(func, lp, counter.start, is_signed);
    let limit = Range::on_entry(func, lp, limit, is_signed);
    // The furthest that the tested value can be when it passes.
    let furthest = match predicate {
        Slt | Ult if step > 0 => limit.max - 1,
        Sle | Ule if step > 0 => limit.max,
        Sgt | Ugt if step < 0 => limit.min + 1,
        Sge | Uge if step < 0 => limit.min,
        Ne if step == 1 && start.max + offset <= limit.min => limit.max - 1,
        Ne if step == -1 && start.min + offset >= limit.max => limit.min + 1,
        _ => return None,
    };
    let last = furthest - offset + step;
    let range = match step > 0 {
        true => Range { max: start.max.max(last), ..start },
        false => Range { min: start.min.min(last), ..start },
    };
    let bits = func.ty(tested).bits();
    range.union(range.plus(offset)).fits(bits, is_signed).then_some(range)
}
