//! Turns the lowest bit of a value into a test: of the flags, of a register or of one bit.
//!
//! Each user of a comparison repeats it, which costs no more than testing its result would.

use legato_isel::{Bank, Register};
use legato_mir::{FloatPredicate, Inst, IntPredicate, Opcode, Reg, Type};

use super::build::{Build, OrZero, constant_bits, either};
use super::operand::is_sole_use;
use super::{Selector, carry, field, operand};
use crate::encode::{Arithmetic, Condition, Guard, Logical, Scalar, register_bits};
use crate::inst::{ABSENT, ZR};

/// How many instructions deep a condition is taken apart.
const DEPTH: u32 = 16;

#[derive(Clone, Copy)]
pub(super) enum Test {
    /// The flags have been set.
    Flags(Condition),
    Zero {
        value: Reg,
        ty: Type,
        is_zero: bool,
    },
    Bit {
        value: Reg,
        bit: u32,
        is_zero: bool,
    },
}

impl Test {
    fn inverse(self) -> Test {
        match self {
            Test::Flags(condition) => Test::Flags(condition.inverse()),
            Test::Zero { value, ty, is_zero } => Test::Zero { value, ty, is_zero: !is_zero },
            Test::Bit { value, bit, is_zero } => Test::Bit { value, bit, is_zero: !is_zero },
        }
    }

    fn bit(selector: &Selector, value: Reg, bit: u32, is_zero: bool) -> Test {
        let (value, start) =
            field::origin(selector, field::low_bits(selector, value, bit + 1), bit + 1);
        Test::Bit { value, bit: start + bit, is_zero }
    }

    fn set_flags(self, selector: &mut Selector) -> Condition {
        let is_zero = match self {
            Test::Flags(condition) => return condition,
            Test::Zero { value, ty, is_zero } => {
                let value = selector.input(value);
                compare_with_zero(selector, ty, value);
                is_zero
            }
            Test::Bit { value, bit, is_zero } => {
                test_mask(selector, value, 1 << bit);
                is_zero
            }
        };
        if is_zero { Condition::Eq } else { Condition::Ne }
    }
}

pub(super) fn compare_with_zero(selector: &mut Selector, ty: Type, value: Register) {
    selector.op(Arithmetic::Subs.immediate(ty, 0).expect("zero fits"), ZR, value);
}

/// The mask is a run of ones that does not fill 32 or 64 bits.
fn test_mask(selector: &mut Selector, value: Reg, mask: u64) {
    let ty = if mask >> 32 == 0 { Type::I32 } else { Type::I64 };
    selector.op(Logical::Ands.immediate(ty, mask).expect("the mask is a run of ones"), ZR, value);
}

/// The same for any mask of 32 bits.
fn test_any_mask(selector: &mut Selector, value: Reg, bits: u64) {
    if let Some(word) = Logical::Ands.immediate(Type::I32, bits) {
        selector.op(word, ZR, value);
    } else {
        let mask = selector.compute(Bank::Integer, |to| crate::inst::Inst::Constant { to, bits });
        selector.op(Logical::Ands.on(Type::I32), ZR, (value, mask));
    }
}

/// Sets the flags, and gives the condition that holds if the lowest bit of `reg` is set.
pub(super) fn flags(selector: &mut Selector, reg: Reg) -> Condition {
    test(selector, reg).set_flags(selector)
}

pub(super) fn test(selector: &mut Selector, reg: Reg) -> Test {
    test_within(selector, reg, DEPTH)
}

/// The operand whose lowest bit gives that of `def`, and whether it is inverted on the way.
#[inline]
fn lowest_bit_source(selector: &Selector, def: Inst) -> Option<Term<Reg>> {
    let uses = selector.func.uses(def);
    let is_odd = || selector.func.constant(uses[1]).is_some_and(|value| value % 2 != 0);
    match selector.func[def].opcode {
        Opcode::Trunc | Opcode::Anyext | Opcode::Zext | Opcode::Sext => Some((uses[0], false)),
        Opcode::And if is_odd() => Some((uses[0], false)),
        Opcode::Xor if is_odd() => Some((uses[0], true)),
        _ => None,
    }
}

/// The comparison that alone gives the lowest bit of `reg`, and whether it is inverted.
fn comparison(selector: &Selector, mut reg: Reg) -> Option<Term<Inst>> {
    let mut inverts = false;
    for _ in 0..DEPTH / 2 {
        let def = selector.func.def(reg)?;
        match selector.func[def].opcode {
            Opcode::Icmp => return Some((def, inverts)),
            Opcode::Fcmp => {
                return float_condition(selector.func[def].imm.float_predicate())
                    .map(|_| (def, inverts));
            }
            _ => {
                let (source, flips) = lowest_bit_source(selector, def)?;
                reg = source;
                inverts ^= flips;
            }
        }
    }
    None
}

/// Whether the lowest bit of `reg` is best computed in the flags.
pub(super) fn is_comparison(selector: &Selector, reg: Reg) -> bool {
    comparison(selector, reg).is_some() || junction(selector, selector.uncast(reg)).is_some()
}

/// A condition, and whether it is inverted.
type Term<T> = (T, bool);

/// Any condition and a comparison, of which both or at least one must hold.
struct Junction {
    needs_both: bool,
    first: Term<Reg>,
    last: Term<Inst>,
}

/// `reg` as an `and` or an `or` of conditions. A select with a constant arm is one too.
fn junction(selector: &Selector, reg: Reg) -> Option<Junction> {
    let def = selector.local_def(reg).filter(|_| selector.func.use_count(reg) == 1)?;
    let is_set = |arm| Some(selector.func.constant(arm)? % 2 != 0);
    let (needs_both, terms) = match (selector.func[def].opcode, selector.func.uses(def)) {
        (Opcode::And, &[left, right]) => (true, [(left, false), (right, false)]),
        (Opcode::Or, &[left, right]) => (false, [(left, false), (right, false)]),
        (Opcode::Select, &[flag, yes, no]) => match is_set(no) {
            Some(is_set) => (!is_set, [(flag, is_set), (yes, false)]),
            None => is_set(yes).map(|is_set| (!is_set, [(flag, !is_set), (no, false)]))?,
        },
        _ => return None,
    };
    either(terms, |first, (last, inverts)| {
        let (last, flips) = comparison(selector, last)?;
        Some(Junction { needs_both, first, last: (last, inverts ^ flips) })
    })
}

fn test_within(selector: &mut Selector, reg: Reg, depth: u32) -> Test {
    let func = selector.func;
    let Some(def) = func.def(reg).filter(|_| depth > 0) else {
        return Test::bit(selector, reg, 0, false);
    };
    let opcode = func[def].opcode;
    if let Some((operand, inverts)) = lowest_bit_source(selector, def) {
        // Taking it over may bring an instruction with a flag within reach.
        selector.absorb_previous(reg);
        let test = test_within(selector, operand, depth - 1);
        return if inverts { test.inverse() } else { test };
    }
    let test = match opcode {
        Opcode::Icmp => Some(compare(selector, def)),
        Opcode::Fcmp => Some(Test::Flags(compare_floats(selector, def))),
        _ if carry::meaning(opcode).is_some() && func.defs(def)[1] == reg => {
            selector.absorb_previous(reg).map(|last| Test::Flags(carry::chain(selector, last)))
        }
        _ => junction(selector, reg).map(|junction| Test::Flags(join(selector, junction, depth))),
    };
    test.unwrap_or_else(|| Test::bit(selector, reg, 0, false))
}

/// Sets the flags by a junction. Its `ccmp` compares only if the first condition leaves the answer open.
fn join(selector: &mut Selector, junction: Junction, depth: u32) -> Condition {
    let Junction { needs_both, first: (first, inverts_first), last: (last, inverts) } = junction;
    let earlier =
        test_within(selector, first, depth - 1).set_flags(selector).inverse_if(inverts_first);
    let guard = |holds: Condition| {
        let holds = holds.inverse_if(inverts);
        let compare_if = earlier.inverse_if(!needs_both);
        (holds, Guard { compare_if, otherwise: holds.inverse_if(needs_both) })
    };
    let [_, left, right] = selector.func.regs(last);
    let ty = selector.func.ty(left);
    if ty.is_float() {
        let holds = float_condition(selector.func[last].imm.float_predicate());
        let (holds, guard) = guard(holds.expect("a junction's comparison has one condition"));
        selector.op(guard.compare_floats(ty), ABSENT, (left, right));
        return holds;
    }
    let (holds, guard) = guard(condition(selector.func[last].imm.int_predicate()));
    match selector.func.constant(right).and_then(|value| guard.compare_with(ty, value)) {
        Some(word) => selector.op(word, ABSENT, left),
        None => selector.op(guard.compare(ty), ABSENT, (OrZero(left), right)),
    }
    holds
}

/// What holds after a `cmp` of operands for which `predicate` does.
fn condition(predicate: IntPredicate) -> Condition {
    use Condition::*;
    match predicate {
        IntPredicate::Eq => Eq,
        IntPredicate::Ne => Ne,
        IntPredicate::Ult => Lo,
        IntPredicate::Ule => Ls,
        IntPredicate::Ugt => Hi,
        IntPredicate::Uge => Hs,
        IntPredicate::Slt => Lt,
        IntPredicate::Sle => Le,
        IntPredicate::Sgt => Gt,
        IntPredicate::Sge => Ge,
    }
}

fn compare(selector: &mut Selector, inst: Inst) -> Test {
    let [_, mut left, mut right] = selector.func.regs(inst);
    let mut predicate = selector.func[inst].imm.int_predicate();
    let ty = selector.func.ty(left);
    if selector.func.constant(left).is_some() {
        (left, right, predicate) = (right, left, predicate.swapped());
    }
    let constant = selector.func.constant(right);
    if let Some(test) =
        constant.and_then(|value| compare_constant(selector, predicate, left, value))
    {
        return test;
    }
    if let Some(negated) = selector.negated(right).filter(|_| predicate.is_equality()) {
        operand::arithmetic(selector, Arithmetic::Adds, ty, ZR, [left, negated], true);
    } else if operand::arithmetic(selector, Arithmetic::Subs, ty, ZR, [left, right], true) {
        predicate = predicate.swapped();
    }
    Test::Flags(condition(predicate))
}

fn compare_constant(
    selector: &mut Selector,
    predicate: IntPredicate,
    left: Reg,
    value: i64,
) -> Option<Test> {
    use IntPredicate::*;
    let ty = selector.func.ty(left);
    let (neighbour, step) = match (predicate, value) {
        (Eq | Ule, 0) => return Some(is_zero(selector, left)),
        (Ne | Ugt, 0) => return Some(is_zero(selector, left).inverse()),
        (Slt, 0) | (Sle, -1) => return Some(is_negative(selector, left)),
        (Sge, 0) | (Sgt, -1) => return Some(is_negative(selector, left).inverse()),
        _ if Arithmetic::Subs.immediate(ty, value).is_some() => return None,
        (Eq | Ne, _) => return None,
        (Ult, _) => (Ule, -1),
        (Uge, _) => (Ugt, -1),
        (Slt, _) => (Sle, -1),
        (Sge, _) => (Sgt, -1),
        (Ule, _) => (Ult, 1),
        (Ugt, _) => (Uge, 1),
        (Sle, _) => (Slt, 1),
        (Sgt, _) => (Sge, 1),
    };
    // An immediate that fits is far from the ends of the signed range, and here not next to zero.
    selector.op(Arithmetic::Subs.immediate(ty, value.checked_add(step)?)?, ZR, left);
    Some(Test::Flags(condition(neighbour)))
}

fn is_negative(selector: &Selector, value: Reg) -> Test {
    match field::extension(selector, value)
        .filter(|inner| inner.is_signed && is_sole_use(selector, value))
    {
        Some(inner) => Test::bit(selector, inner.source, inner.bits - 1, false),
        None => {
            Test::Bit { value, bit: register_bits(selector.func.ty(value)) - 1, is_zero: false }
        }
    }
}

fn is_zero(selector: &mut Selector, value: Reg) -> Test {
    let ty = selector.func.ty(value);
    match field::extension(selector, value)
        .filter(|inner| is_sole_use(selector, value) && !inner.is_free(selector))
    {
        Some(inner) if inner.bits == 1 => return Test::bit(selector, inner.source, 0, true),
        Some(inner) if inner.bits == 32 => {
            return Test::Zero { value: inner.source, ty: Type::I32, is_zero: true };
        }
        Some(inner)
            if inner.bits < 32
                && let Some([masked, mask]) = selector.fold(inner.source, Opcode::And)
                && let Some(mask) = selector.func.unsigned_constant(mask) =>
        {
            let bits = mask & !(!0 << inner.bits);
            if bits.is_power_of_two() {
                return Test::bit(selector, masked, bits.ilog2(), true);
            }
            test_any_mask(selector, masked, bits);
        }
        Some(inner) => test_mask(selector, inner.source, !(!0 << inner.bits)),
        None => match selector.fold(value, Opcode::And) {
            Some([masked, mask])
                if let Some(mask) = selector.func.unsigned_constant(mask)
                    && mask.is_power_of_two() =>
            {
                return Test::bit(selector, masked, mask.ilog2(), true);
            }
            Some(uses) => operand::logical(selector, Logical::Ands, ty, ZR, uses),
            None if let Some([first, [left, right]]) = differences(selector, value) => {
                let guard = Guard { compare_if: Condition::Eq, otherwise: Condition::Ne };
                operand::arithmetic(selector, Arithmetic::Subs, ty, ZR, first, true);
                selector.op(guard.compare(ty), ABSENT, (left, right));
            }
            None => return Test::Zero { value, ty, is_zero: true },
        },
    }
    Test::Flags(Condition::Eq)
}

/// The pairs of words in `(a ^ b) | (c ^ d)`, by which wide values are compared.
fn differences(selector: &Selector, reg: Reg) -> Option<[[Reg; 2]; 2]> {
    let [low, high] = selector.fold(reg, Opcode::Or)?;
    Some([selector.fold(low, Opcode::Xor)?, selector.fold(high, Opcode::Xor)?])
}

/// The condition after `fcmp`, for the predicates that have one.
fn float_condition(predicate: FloatPredicate) -> Option<Condition> {
    use FloatPredicate::*;
    match predicate {
        Oeq => Some(Condition::Eq),
        Ogt => Some(Condition::Gt),
        Oge => Some(Condition::Ge),
        Olt => Some(Condition::Mi),
        Ole => Some(Condition::Ls),
        Ord => Some(Condition::Vc),
        Une | Ule | Ult | Uge | Ugt | Uno => {
            float_condition(predicate.inverse()).map(Condition::inverse)
        }
        False | True | One | Ueq => None,
    }
}

fn compare_floats(selector: &mut Selector, inst: Inst) -> Condition {
    let [_, left, right] = selector.func.regs(inst);
    let predicate = selector.func[inst].imm.float_predicate();
    let ty = selector.func.ty(left);
    if matches!(predicate, FloatPredicate::True | FloatPredicate::False) {
        selector.op(Arithmetic::Subs.on(Type::I32), ZR, (ZR, ZR));
        return if predicate == FloatPredicate::True { Condition::Eq } else { Condition::Ne };
    }
    match constant_bits(selector, right) {
        Some(0) => selector.op(Scalar::FcmpZero.on(ty), ABSENT, left),
        _ => selector.op(Scalar::Fcmp.on(ty), ABSENT, (left, right)),
    }
    float_condition(predicate).unwrap_or_else(|| {
        // A second comparison makes equal operands look unordered.
        let guard = Guard { compare_if: Condition::Ne, otherwise: Condition::Vs };
        selector.op(guard.compare_floats(ty), ABSENT, (left, right));
        if predicate == FloatPredicate::Ueq { Condition::Vs } else { Condition::Vc }
    })
}
