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

pub(super) fn select(s: &mut Selector, inst: Inst) {
    let (condition, flag) = (chain(s, inst), s.func.defs(inst)[1]);
    if s.is_needed(flag) {
        let to = s.output(flag);
        control::set_if(s, to, condition);
    }
}

/// The word whose top bit is flipped in `reg`, as it is for a wide signed comparison.
fn unbiased(s: &Selector, reg: Reg) -> Option<Reg> {
    let [word, top] = s.parts(reg, Xor)?;
    (s.func.constant(top)? == i64::MIN).then_some(word)
}

/// Emits `last` and the instructions that feed it carries. Gives the condition for its flag.
pub(super) fn chain(s: &mut Selector, last: Inst) -> Condition {
    let func = s.func;
    let (operation, mut condition) = meaning(func[last].opcode).expect("the opcode has a flag");
    let feeders = if operation == Arithmetic::Adds { [Uaddo, Uadde] } else { [Usubo, Usube] };
    let mut links: SmallVec<[Inst; 4]> = smallvec![last];
    while let Some(&carry) = func.uses(links[links.len() - 1]).get(2) {
        let feeds = func.def(carry).is_some_and(|def| feeders.contains(&func[def].opcode));
        match feeds.then(|| s.absorb_previous(carry)).flatten() {
            Some(link) => links.push(link),
            None => {
                let one = Logical::And.immediate(Type::I32, 1).expect("one is a mask");
                let bit = s.integer(one, carry);
                // The machine's carry is set when a subtraction does not borrow.
                match Arithmetic::Subs.immediate(Type::I32, 1) {
                    Some(word) if operation == Arithmetic::Adds => s.op(word, ZR, bit),
                    _ => s.op(Arithmetic::Subs.on(Type::I32), ZR, (ZR, bit)),
                }
                break;
            }
        }
    }
    for &link in links.iter().rev() {
        s.settle();
        let (result, uses) = (func.defs(link)[0], func.uses(link));
        let (ty, to) =
            (func.ty(result), if func.use_count(result) > 0 { s.output(result) } else { ZR });
        if uses.len() == 2 {
            operand::arithmetic(
                s,
                operation,
                ty,
                to,
                [uses[0], uses[1]],
                func[link].opcode.commutes(),
            );
        } else if link == last
            && to == ZR
            && condition == Condition::Lo
            && let Some(words) = unbiased(s, uses[0]).zip(unbiased(s, uses[1]))
        {
            s.op(operation.with_carry(ty), to, words);
            condition = Condition::Lt;
        } else {
            s.op(operation.with_carry(ty), to, (OrZero(uses[0]), OrZero(uses[1])));
        }
    }
    condition
}
