//! The transfer functions of ranges.
//!
//! Each is given ranges for the operands. The claim is that, for all operands within them, the
//! result lies within the function's answer.

use legato_mir::known_bits::low_mask;
use legato_mir::{Builder, Imm, IntPredicate, Opcode, Reg, Type};
use legato_optimizer::{Interval, Order, Range};
use legato_testing::{Rng, seed, single, values};

use super::operation::{Operation, combinations, tracked_types};
use super::{Amounts, Job};
use crate::Session;
use crate::catalog::short_name;
use crate::rewrite::Rewrite;

/// The widest integers that are given all ranges. There are more of those than of known bits.
const EXHAUSTIVE_BITS: u32 = 2;

const COMPARE: &str = "range.compare";
const WHERE_TRUE: &str = "range.where_true";
const UNION: &str = "range.union";
const INTERSECTION: &str = "range.intersection";

/// A range, and one of its values.
#[derive(Clone, Copy)]
struct Operand {
    range: Range,
    member: u64,
}

/// Builds the test of whether `value` lies in `range`. Nothing lies in none.
fn contains(builder: &mut Builder, range: Option<Range>, value: Reg) -> Reg {
    let Some(range) = range else { return builder.constant(Type::I1, 0) };
    let value = builder.to_int(value);
    let [unsigned, signed] = Order::BOTH.map(|order| {
        let Interval { min, max } = range.interval(order);
        let [from, to] = match order {
            Order::Unsigned => [IntPredicate::Uge, IntPredicate::Ule],
            Order::Signed => [IntPredicate::Sge, IntPredicate::Sle],
        };
        let is_from = builder.icmp_constant(from, value, min as i64);
        let is_to = builder.icmp_constant(to, value, max as i64);
        builder.and(is_from, is_to)
    });
    builder.and(unsigned, signed)
}

/// The claim that what `holds` builds from the result and the operands is true.
fn claim(
    operation: &Operation,
    operands: &[Operand],
    holds: impl FnOnce(&mut Builder, Reg, &[Reg]) -> Reg,
) -> Rewrite {
    let restrict = |builder: &mut Builder, index: usize, value: Reg| {
        let Operand { range, member } = operands[index];
        let is_inside = contains(builder, Some(range), value);
        let member = builder.constant(builder.ty(value), member as i64);
        builder.select(is_inside, value, member)
    };
    operation.claim(restrict, |builder, result| {
        let values = builder.func.uses(operation.inst).to_vec();
        [builder.constant(Type::I1, 1), holds(builder, result, &values)]
    })
}

fn implies(builder: &mut Builder, premise: Reg, conclusion: Reg) -> Reg {
    let is_idle = builder.not(premise);
    builder.or(is_idle, conclusion)
}

fn transfer(operation: &Operation, operands: &[Operand]) -> Option<Range> {
    let opcode = operation.func[operation.inst].opcode;
    match operands {
        [only] => only.range.unary(opcode, operation.func.ty(operation.result()).bits()),
        [left, right] => left.range.binary(opcode, right.range),
        _ => None,
    }
}

/// What follows from comparing two values, and from joining their ranges.
fn claim_relations(session: &Session, comparison: &Operation, operands: &[Operand]) {
    let Imm::IntPredicate(predicate) = comparison.func[comparison.inst].imm else { return };
    let [left, right] = [0, 1].map(|index| operands[index].range);
    session.claim(COMPARE, || {
        let outcome = left.compare(predicate, right)?;
        Some(claim(comparison, operands, |mir, holds, _| {
            mir.icmp_constant(IntPredicate::Eq, holds, outcome.into())
        }))
    });
    session.claim(WHERE_TRUE, || {
        Some(claim(comparison, operands, |mir, holds, values| {
            let is_inside = contains(mir, left.where_true(predicate, right), values[0]);
            implies(mir, holds, is_inside)
        }))
    });
    if predicate != IntPredicate::Eq {
        return;
    }
    session.claim(INTERSECTION, || {
        Some(claim(comparison, operands, |mir, is_in_both, values| {
            let is_inside = contains(mir, left.intersection(right), values[0]);
            implies(mir, is_in_both, is_inside)
        }))
    });
    session.claim(UNION, || {
        Some(claim(comparison, operands, |mir, _, values| {
            let [first, second] =
                [0, 1].map(|at| contains(mir, Some(left.union(right)), values[at]));
            mir.and(first, second)
        }))
    });
}

/// The least range around each set of values.
fn all_operands(bits: u32) -> Vec<Operand> {
    let mut all: Vec<Operand> = Vec::new();
    for set in 1u64..1 << (1 << bits) {
        let members = (0..1 << bits).filter(|value| set >> value & 1 == 1);
        let range = members
            .map(|value| Range::exactly(value, bits))
            .reduce(Range::union)
            .expect("the set is not empty");
        if all.iter().all(|other| other.range != range) {
            all.push(Operand { range, member: set.trailing_zeros().into() });
        }
    }
    all
}

fn random_operand(rng: &mut Rng, ty: Type) -> Operand {
    let bits = ty.bits();
    let [member, other, third] = [(); 3].map(|()| values::random(rng, ty, bits).to_u64());
    let exactly = |value| Range::exactly(value, bits);
    let range = match rng.u32(..6) {
        0 => exactly(member),
        1 => Range::full(bits),
        2 => exactly(member).union(exactly(other)).union(exactly(third)),
        3 => {
            let [below, above] =
                [other, third].map(|it| i128::from(it & low_mask(rng.u32(..bits))));
            let middle = i128::from(member);
            Range::wrapping(Interval { min: middle - below, max: middle + above }, bits)
        }
        _ => exactly(member).union(exactly(other)),
    };
    Operand { range, member }
}

fn scalar_types(opcode: Opcode) -> impl Iterator<Item = [Type; 2]> {
    tracked_types(opcode).filter(|types| types.iter().all(|ty| !ty.is_vector()))
}

/// The opcodes that have a transfer function.
fn opcodes() -> impl Iterator<Item = Opcode> {
    single::opcodes().filter(|&opcode| {
        let one = |ty: Type| Operand { range: Range::exactly(1, ty.bits()), member: 1 };
        let mut operations = scalar_types(opcode)
            .filter_map(|it| Operation::new(&mut Rng::with_seed(0), opcode, it));
        operations
            .any(|it| transfer(&it, &it.operand_types().map(one).collect::<Vec<_>>()).is_some())
    })
}

fn name(opcode: Opcode) -> String {
    format!("range.{}", short_name(opcode))
}

pub(super) fn names() -> impl Iterator<Item = String> {
    opcodes().map(name).chain([COMPARE, WHERE_TRUE, UNION, INTERSECTION].map(String::from))
}

/// Calls `visit` with operations of `opcode`, and with ranges for their operands.
fn for_each_case(opcode: Opcode, amounts: Amounts, visit: impl Fn(&Operation, &[Operand])) {
    let mut rng = Rng::with_seed(seed());
    let exhaustive_bits = amounts.exhaustive_bits.min(EXHAUSTIVE_BITS);
    let draws = if opcode == Opcode::Icmp { IntPredicate::ALL.len() } else { 1 };
    for types in scalar_types(opcode) {
        for _ in 0..draws * amounts.facts {
            let Some(operation) = Operation::new(&mut rng, opcode, types) else { continue };
            let types = operation.operand_types();
            let all = if operation.operand_types().all(|ty| ty.bits() <= exhaustive_bits) {
                combinations(types.map(|ty| all_operands(ty.bits())))
            } else {
                vec![types.map(|ty| random_operand(&mut rng, ty)).collect()]
            };
            all.iter().for_each(|operands| visit(&operation, operands));
        }
    }
}

pub(super) fn add(jobs: &mut Vec<Job>, amounts: Amounts) {
    for opcode in opcodes() {
        let name: &str = name(opcode).leak();
        jobs.push(Box::new(move |session| {
            for_each_case(opcode, amounts, |operation, operands| {
                session.claim(name, || {
                    let range = transfer(operation, operands)?;
                    Some(claim(operation, operands, |mir, result, _| {
                        contains(mir, Some(range), result)
                    }))
                });
            });
        }));
    }
    jobs.push(Box::new(move |session| {
        for_each_case(Opcode::Icmp, amounts, |it, operands| claim_relations(session, it, operands));
    }));
}
