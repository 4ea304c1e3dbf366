//! Puts the value of an `i1` in the flags.
//!
//! Each user of a comparison repeats it, which is cheaper than to keep its result in a register.

use iced_x86::Mnemonic::{Vucomisd, Vucomiss};
use legato_isel::Register;
use legato_mir::Opcode::*;
use legato_mir::{self as mir, FloatPredicate, IntPredicate, Reg, Type};

use super::build::*;
use super::simd::{Simd, Source};
use super::{bits, carry, extend, target_op, x87};
use crate::Selector;
use crate::inst::{Inst, Operand};
use crate::op::{Alu, Condition, Op, Size, family};

/// What the flags say when an `i1` is set.
#[derive(Clone, Copy)]
pub enum Flags {
    Single(Condition),
    /// Whether two floats are ordered and equal, or the opposite. That takes two conditions.
    Equality {
        if_equal: bool,
    },
}

impl Flags {
    fn inverse(self) -> Flags {
        match self {
            Flags::Single(condition) => Flags::Single(condition.inverse()),
            Flags::Equality { if_equal } => Flags::Equality { if_equal: !if_equal },
        }
    }

    /// The value as a byte. Joining two conditions leaves the zero flag clear if it is one.
    fn to_byte(self, selector: &mut Selector) -> Register {
        let (alu, conditions) = match self {
            Flags::Single(condition) => {
                return compute(selector, Op::set(condition), Operand::None);
            }
            Flags::Equality { if_equal: true } => {
                (Alu::And, [Condition::Equal, Condition::NoParity])
            }
            Flags::Equality { .. } => (Alu::Or, [Condition::NotEqual, Condition::Parity]),
        };
        let [first, second] =
            conditions.map(|condition| Flags::Single(condition).to_byte(selector));
        modify(selector, Op::alu(alu, Size::Byte), first, second)
    }

    pub fn to_condition(self, selector: &mut Selector) -> Condition {
        if let Flags::Single(condition) = self {
            return condition;
        }
        self.to_byte(selector);
        Condition::NotEqual
    }
}

/// The result of a scalar comparison, as a byte.
pub fn boolean(selector: &mut Selector, inst: mir::Inst) -> Register {
    // Other users repeat the comparison, and read its operands from registers.
    compare(selector, inst, selector.func.use_count(selector.func.defs(inst)[0]) == 1)
        .to_byte(selector)
}

/// `flag` as zero or one in a whole register, if it is a comparison that has no other use.
pub fn word(selector: &mut Selector, flag: Reg) -> Option<Register> {
    let is_single = |&comparison: &mir::Inst| {
        !matches!(
            selector.func[comparison].imm.float_predicate(),
            FloatPredicate::Oeq | FloatPredicate::Une
        )
    };
    let comparison =
        selector.foldable(flag, Icmp).or(selector.foldable(flag, Fcmp).filter(is_single))?;
    let empty = zero(selector);
    let condition = compare(selector, comparison, true).to_condition(selector);
    Some(update(selector, Op::set(condition), empty))
}

/// Two values whose subtraction borrows just if `flag`, a comparison with no other use, is set.
pub fn borrow(selector: &Selector, flag: Reg) -> Option<[Reg; 2]> {
    let comparison = selector.foldable(flag, Icmp)?;
    let [_, left, right] = selector.func.regs(comparison);
    let operands = match selector.func[comparison].imm.int_predicate() {
        IntPredicate::Ult => [left, right],
        IntPredicate::Ugt => [right, left],
        _ => return None,
    };
    selector.func.constant(operands[0]).is_none().then_some(operands)
}

/// Sets the flags by `left - right`.
pub fn subtract(selector: &mut Selector, [left, right]: [Reg; 2]) {
    let left = selector.input(left);
    let (op, right) = alu_operand(selector, Alu::Cmp, right);
    selector.emit(Inst::Compare { op, left, right });
}

pub fn test(selector: &mut Selector, flag: Reg) -> Flags {
    if let Some((opposite, -1)) = selector.func.with_constant(flag, Xor) {
        let is_only_user =
            selector.foldable(flag, Xor).is_some() && selector.absorb_previous(flag).is_some();
        return test_directly(selector, opposite, is_only_user).inverse();
    }
    test_directly(selector, flag, true)
}

/// Loads and carry chains are taken in only if `may_fold`.
fn test_directly(selector: &mut Selector, flag: Reg, may_fold: bool) -> Flags {
    let func = selector.func;
    let Some(def) = func.def(flag) else { return Flags::Single(test_bit(selector, flag, false)) };
    let opcode = func[def].opcode;
    let may_fold = may_fold && selector.foldable(flag, opcode).is_some();
    Flags::Single(match opcode {
        Icmp | Fcmp => return compare(selector, def, may_fold),
        Uaddo | Usubo | Saddo | Ssubo | Uadde | Usube | Sadde | Ssube | Umulo | Smulo
            if may_fold && selector.absorb_previous(flag).is_some() =>
        {
            carry::chain(selector, def)
        }
        Trunc if may_fold => test_bit(selector, func.uses(def)[0], true),
        And if may_fold && extend::is_boolean(func, flag) => {
            let [_, left, right] = func.regs(def);
            let [left, right] = [left, right].map(|flag| selector.input(flag));
            effect_with(selector, Op::test(Size::Byte), left, right);
            Condition::NotEqual
        }
        Or if may_fold && extend::is_boolean(func, flag) => {
            let [_, left, right] = func.regs(def);
            let [left, right] = commute(selector, [left, right]).map(|flag| selector.input(flag));
            modify(selector, Op::alu(Alu::Or, Size::Byte), left, right);
            Condition::NotEqual
        }
        _ => test_bit(selector, flag, false),
    })
}

fn source(selector: &mut Selector, reg: Reg, may_fold: bool) -> Operand {
    if may_fold { operand(selector, reg) } else { Operand::Anywhere(selector.input(reg)) }
}

/// The condition that bit 0 of `value` is set.
fn test_bit(selector: &mut Selector, value: Reg, may_fold: bool) -> Condition {
    if let Some([_, set, index]) =
        selector.foldable(value, Lshr).map(|shift| selector.func.regs(shift))
        && selector.func.ty(set).bits() >= 32
        && selector.func.constant(index).is_none()
    {
        return test_member(selector, set, index);
    }
    let value = source(selector, value, may_fold);
    effect(selector, Op::test_immediate(Size::Byte, 1), value);
    Condition::NotEqual
}

/// The condition that bit `index` of `set`, which has 32 or 64, is set.
fn test_member(selector: &mut Selector, set: Reg, index: Reg) -> Condition {
    let size = Size::of(selector.func.ty(set));
    let set = selector.input(set);
    let index = selector.input(bits::shift_count(selector.func, index, size));
    effect_with(selector, Op::sized(&family::BT, size), set, index);
    Condition::Below
}

fn compare(selector: &mut Selector, inst: mir::Inst, may_fold: bool) -> Flags {
    let [_, left, right] = selector.func.regs(inst);
    let imm = selector.func[inst].imm;
    match selector.func[inst].opcode {
        Icmp => {
            Flags::Single(compare_integers(selector, imm.int_predicate(), [left, right], may_fold))
        }
        _ => compare_floats(selector, imm.float_predicate(), [left, right], may_fold),
    }
}

fn compare_integers(
    selector: &mut Selector,
    mut predicate: IntPredicate,
    [mut left, mut right]: [Reg; 2],
    may_fold: bool,
) -> Condition {
    use IntPredicate::*;
    if selector.func.constant(left).is_some() || may_fold && loaded_from(selector, right).is_some()
    {
        (predicate, left, right) = (predicate.swapped(), right, left);
    }
    let size = Size::of(selector.func.ty(left));
    match (predicate, immediate(selector.func, right)) {
        (Ne, Some(0)) => test_nonzero(selector, left, may_fold),
        (Eq, Some(0)) => test_nonzero(selector, left, may_fold).inverse(),
        (Slt, Some(0)) | (Sle, Some(-1)) => test_value(selector, left, may_fold, Condition::Sign),
        (Sge, Some(0)) | (Sgt, Some(-1)) => test_value(selector, left, may_fold, Condition::NoSign),
        (Slt, Some(1)) => compare_constant(selector, Sle, left, 0, may_fold),
        (_, Some(value)) => compare_constant(selector, predicate, left, value, may_fold),
        (_, None) => {
            let left = source(selector, left, may_fold);
            let right = selector.input(right);
            effect_with(selector, Op::alu_in_place(Alu::Cmp, size), left, right);
            Condition::of(predicate)
        }
    }
}

fn compare_constant(
    selector: &mut Selector,
    predicate: IntPredicate,
    left: Reg,
    right: i32,
    may_fold: bool,
) -> Condition {
    let size = Size::of(selector.func.ty(left));
    match source(selector, left, may_fold) {
        value if right == 0 => selector.emit(Inst::Test { size, value, is_recent: false }),
        left => effect(selector, Op::alu_immediate(Alu::Cmp, size, right), left),
    }
    Condition::of(predicate)
}

/// Sets the zero and sign flags by `value`, for the sake of `condition`.
fn test_value(
    selector: &mut Selector,
    value: Reg,
    may_fold: bool,
    condition: Condition,
) -> Condition {
    // A mask may turn out to take no instruction, and the one before may then be another block's.
    let is_computed = |def: mir::Inst| match selector.func[def].opcode {
        Add | Sub | Or | Xor | PtrAdd => true,
        And => selector.func.uses(def).iter().all(|&reg| {
            !matches!(selector.func.unsigned_constant(reg), Some(0xff | 0xffff | 0xffff_ffff))
        }),
        _ => false,
    };
    if selector.local_def(value).is_some_and(is_computed) {
        let size = Size::of(selector.func.ty(value));
        let value = selector.input(value).into();
        selector.emit(Inst::Test { size, value, is_recent: true });
    } else {
        compare_constant(selector, IntPredicate::Eq, value, 0, may_fold);
    }
    condition
}

/// The condition that `value` is not zero.
fn test_nonzero(selector: &mut Selector, value: Reg, may_fold: bool) -> Condition {
    let func = selector.func;
    if let Some(operation) = selector.foldable(value, TargetOp).filter(|_| may_fold)
        && let Some(condition) = target_op::set_flags(selector, operation)
    {
        return condition;
    }
    let Some(and) = func.def_if(value, And).filter(|_| func.use_count(value) == 1) else {
        return test_value(selector, value, may_fold, Condition::NotEqual);
    };
    let may_fold = may_fold && selector.foldable(value, And).is_some();
    let [_, left, right] = func.regs(and);
    let size = Size::of(func.ty(value));
    let [left, right] = commute(selector, [left, right]);
    let op = match func.unsigned_constant(right) {
        Some(1) => return test_bit(selector, left, may_fold),
        Some(mask @ ..=0xff) => Op::test_immediate(Size::Byte, (mask as i8).into()),
        Some(mask @ ..=0xffff_ffff) if size != Size::Word => {
            Op::test_immediate(Size::Dword, mask as i32)
        }
        Some(mask) if size == Size::Qword && mask.is_power_of_two() => {
            let left = selector.input(left);
            effect(
                selector,
                Op::sized(&family::BT_IMMEDIATE, size).with_byte(mask.ilog2() as u8),
                left,
            );
            return Condition::Below;
        }
        _ if let Some(mask) = immediate(func, right) => Op::test_immediate(size, mask),
        _ => return test_overlap(selector, [left, right], may_fold),
    };
    let left = source(selector, left, may_fold);
    effect(selector, op, left);
    Condition::NotEqual
}

/// The condition that two values have a bit in common.
fn test_overlap(selector: &mut Selector, [left, right]: [Reg; 2], may_fold: bool) -> Condition {
    let size = Size::of(selector.func.ty(left));
    for (set, bit) in [(left, right), (right, left)] {
        if let Some([_, one, index]) =
            selector.foldable(bit, Shl).map(|shift| selector.func.regs(shift))
            && selector.func.constant(one) == Some(1)
            && size >= Size::Dword
        {
            return test_member(selector, set, index);
        }
    }
    let left = selector.input(left);
    let right = source(selector, right, may_fold);
    effect_with(selector, Op::test(size), right, left);
    Condition::NotEqual
}

/// Unordered operands set the flags for both "below" and "equal".
fn compare_floats(
    selector: &mut Selector,
    predicate: FloatPredicate,
    [left, right]: [Reg; 2],
    may_fold: bool,
) -> Flags {
    use FloatPredicate::*;
    let flags = match predicate {
        Olt | Ole | Ugt | Uge => {
            return compare_floats(selector, predicate.swapped(), [right, left], may_fold);
        }
        False | True => {
            zero(selector);
            let condition = if predicate == True { Condition::Equal } else { Condition::NotEqual };
            return Flags::Single(condition);
        }
        Oeq | Une => Flags::Equality { if_equal: predicate == Oeq },
        Ogt => Flags::Single(Condition::Above),
        Oge => Flags::Single(Condition::AboveOrEqual),
        One => Flags::Single(Condition::NotEqual),
        Ord => Flags::Single(Condition::NoParity),
        Uno => Flags::Single(Condition::Parity),
        Ueq => Flags::Single(Condition::Equal),
        Ult => Flags::Single(Condition::Below),
        Ule => Flags::Single(Condition::BelowOrEqual),
    };
    let mnemonic = match selector.func.ty(left) {
        Type::F32 => Vucomiss,
        Type::F64 => Vucomisd,
        _ => {
            x87::compare(selector, [left, right]);
            return flags;
        }
    };
    let right = if may_fold { Source::Value(right) } else { selector.input(right).into() };
    Simd::xmm(selector).effect(mnemonic, &[left.into(), right]);
    flags
}
