//! Sums and differences that report overflow. Along a chain, the carry stays in the flags.

use legato_mir::Opcode::{self, *};
use legato_mir::{Inst, Reg, Type};
use smallvec::{SmallVec, smallvec};

use super::build::{Build, OrZero};
use super::{Selector, control, operand};
use crate::encode::{Arithmetic, Condition, Logical};
use crate::inst::ZR;

/// The operation of an opcode with a flag, and the condition that then gives the flag.
pub(super) fn meaning(opcode: Opcode) -> Option<(Arithmetic, Condition)> {
    match opcode {
        Uaddo | Uadde => Some((Arithmetic::Adds, Condition::Hs)),
        Usubo | Usube => Some((Arithmetic::Subs, Condition::Lo)),
        Saddo | Sadde => Some((Arithmetic::Adds, Condition::Vs)),
        Ssubo | Ssube => Some((Arithmetic::Subs, Condition::Vs)),
        _ => None,
    }
}

pub(super) fn select(selector: &mut Selector, inst: Inst) {
    let condition = chain(selector, inst);
    let flag = selector.func.defs(inst)[1];
    if selector.is_needed(flag) {
        let to = selector.output(flag);
        control::set_if(selector, to, condition);
    }
}

/// The word whose top bit is flipped in `reg`, as it is for a wide signed comparison.
fn unbiased(selector: &Selector, reg: Reg) -> Option<Reg> {
    let [word, top] = selector.parts(reg, Xor)?;
    (selector.func.constant(top)? == i64::MIN).then_some(word)
}

/// Puts the `i1` in `carry` into the flags, for `operation` to take.
fn set_carry(selector: &mut Selector, operation: Arithmetic, carry: Reg) {
    let one = Logical::And.immediate(Type::I32, 1).expect("one is a mask");
    let bit = selector.integer(one, carry);
    // The machine's carry is set when a subtraction does not borrow.
    if operation == Arithmetic::Adds {
        selector.op(Arithmetic::Subs.immediate(Type::I32, 1).expect("one fits"), ZR, bit);
    } else {
        selector.op(Arithmetic::Subs.on(Type::I32), ZR, (ZR, bit));
    }
}

/// Emits `last` and the instructions that feed it carries. Gives the condition for its flag.
pub(super) fn chain(selector: &mut Selector, last: Inst) -> Condition {
    let func = selector.func;
    let (operation, mut condition) = meaning(func[last].opcode).expect("the opcode has a flag");
    let feeders = if operation == Arithmetic::Adds { [Uaddo, Uadde] } else { [Usubo, Usube] };
    let mut links: SmallVec<[Inst; 4]> = smallvec![last];
    while let Some(&carry) = func.uses(links[links.len() - 1]).get(2) {
        let feeds = func.def(carry).is_some_and(|def| feeders.contains(&func[def].opcode));
        if feeds && let Some(link) = selector.absorb_previous(carry) {
            links.push(link);
        } else {
            set_carry(selector, operation, carry);
            break;
        }
    }
    for &link in links.iter().rev() {
        selector.settle();
        let result = func.defs(link)[0];
        let uses = func.uses(link);
        let ty = func.ty(result);
        let to = if func.use_count(result) > 0 { selector.output(result) } else { ZR };
        if uses.len() == 2 {
            let commutes = func[link].opcode.commutes();
            operand::arithmetic(selector, operation, ty, to, [uses[0], uses[1]], commutes);
        } else if link == last
            && to == ZR
            && condition == Condition::Lo
            && let Some(words) = unbiased(selector, uses[0]).zip(unbiased(selector, uses[1]))
        {
            selector.op(operation.with_carry(ty), to, words);
            condition = Condition::Lt;
        } else {
            selector.op(operation.with_carry(ty), to, (OrZero(uses[0]), OrZero(uses[1])));
        }
    }
    condition
}
