//! Decides which calls become jumps.
//!
//! Afterwards exactly those are marked [`Tail::Required`], and a `G_UNREACHABLE` follows each.

use std::iter::successors;

use legato_mir::{
    Align, Attribute, Block, Builder, Callee, Cursor, Diagnostic, Extension, Function, Id, Imm,
    Inst, Opcode, Passing, Reg, Tail,
};

use super::calls::{arguments, is_on_coprocessor};
use crate::control_flow::terminator;
use crate::{Bank, Target};

/// How many instructions may lie between a call and its return, in each of two blocks.
const HORIZON: usize = 8;
/// A result is not followed through a phi with more entries, each of which would search them all.
const WIDEST_PHI: usize = 1024;

#[inline]
pub(super) fn is_jump(func: &Function, inst: Inst) -> bool {
    func[inst].opcode == Opcode::Call && func.call(inst).tail == Some(Tail::Required)
}

pub(crate) fn choose_tail_calls<T: Target>(
    func: &mut Function,
    optimize: bool,
) -> Result<(), Diagnostic> {
    let standing = |func: &Function, inst| func.block_of(inst).is_some();
    let mut jumps = Vec::new();
    if func.calls.iter().any(|call| call.tail == Some(Tail::Required)) {
        let all = (0..func.inst_count()).map(Inst::new);
        for call in all.filter(|&inst| standing(func, inst) && is_jump(func, inst)) {
            let problem = match func.signature.variadic {
                true => Some("it would have to pass on unnamed arguments"),
                false => stack_problem::<T>(func, call),
            };
            if let Some(problem) = problem {
                let message = format!("this `musttail` call cannot be a jump: {problem}");
                return Err(func.diagnostic(func[call].location, message));
            }
            jumps.push(call);
        }
    }
    let may_jump = !func.returns_twice && !func.attributes.has(Attribute::NoTailCalls);
    if optimize && may_jump && !func.calls.is_empty() {
        let mut is_frameless = None;
        jumps.extend(func.layout().filter_map(|block| returned_call::<T>(func, block)).filter(
            |&call| {
                let is_allowed = match (func.call(call).tail, func.call(call).callee) {
                    (None, Callee::Library(_)) => {
                        *is_frameless.get_or_insert_with(|| !lends_stack(func))
                    }
                    (tail, _) => tail == Some(Tail::Allowed),
                };
                is_allowed && stack_problem::<T>(func, call).is_none()
            },
        ));
    }
    for call in jumps {
        let (block, site) = (func.block_of(call).expect("the call stands"), func[call].imm.call());
        func.calls[site].tail = Some(Tail::Required);
        while let Some(next) = func.next_inst(call) {
            func.erase(next);
        }
        Builder::new(func, Cursor::End(block)).inst(Opcode::Unreachable, &[], &[], Imm::None);
    }
    Ok(())
}

/// Whether a callee could be given the address of something in this function's frame.
fn lends_stack(func: &Function) -> bool {
    let mut insts = func.layout().flat_map(|block| func.insts(block));
    func.signature.params.iter().any(|param| matches!(param.abi.passing, Passing::ByValue(_)))
        || insts.any(|inst| {
            use Opcode::*;
            matches!(func[inst].opcode, FrameIndex | DynStackAlloc | VaStart | FrameAddress)
        })
}

/// Why the callee's arguments cannot take the place of this function's.
fn stack_problem<T: Target>(func: &Function, call: Inst) -> Option<&'static str> {
    let params = arguments(func, call);
    let [own, new] =
        [&func.signature.params[..], &params].map(|it| T::CONVENTION.assign_arguments(it));
    let is_in_place = |index: usize| {
        func.params.get(index) == Some(&func.uses(call)[index])
            && func.signature.params[index] == params[index]
            && own.locations[index] == new.locations[index]
    };
    let is_copied = |&index: &usize| matches!(params[index].abi.passing, Passing::ByValue(_));
    if new.stack_bytes > own.stack_bytes {
        Some("its arguments need more of the stack than the caller's")
    } else if new.stack_align > own.stack_align.max(Align::STACK) {
        Some("its arguments need more alignment than the caller's")
    } else if !(0..params.len()).filter(is_copied).all(is_in_place) {
        Some("a `byval` argument is not the caller's own")
    } else {
        None
    }
}

/// The call in `block` after which the function does nothing but return its results.
fn returned_call<T: Target>(func: &Function, block: Block) -> Option<Inst> {
    let effect_before = |last: Inst| {
        let earlier = successors(func.prev_inst(last), |&inst| func.prev_inst(inst));
        let mut earlier = earlier.take_while(|&inst| func[inst].opcode != Opcode::Phi).enumerate();
        earlier
            .find(|&(count, inst)| count == HORIZON || func.has_side_effects(inst))
            .map(|it| it.1)
    };
    let last = terminator(func, block);
    let ret = match func[last].opcode {
        Opcode::Br => terminator(func, func.blocks_of(last)[0]),
        _ => last,
    };
    if func[ret].opcode != Opcode::Ret || ret != last && effect_before(ret).is_some() {
        return None;
    }
    let call = effect_before(last).filter(|&inst| func[inst].opcode == Opcode::Call)?;
    let (values, results) = (func.uses(ret), func.defs(call));
    let stacked =
        |regs: &[Reg]| regs.iter().filter(|&&reg| is_on_coprocessor::<T>(func, reg)).count();
    let mut passed = func.uses(call).iter().zip(func.abis(func.call(call).args));
    let struct_return =
        passed.find(|(_, abi)| abi.passing == Passing::StructReturn).map(|it| *it.0);
    let left = if results.is_empty() { struct_return.as_slice() } else { results };
    let is_left = |(&value, &result)| origin(func, value, call, ret) == Some(result);
    let is_returned = values.len() <= left.len() && values.iter().zip(left).all(is_left);
    let has_pointer = results.is_empty() && !values.is_empty();
    let is_promised = !has_pointer || T::CONVENTION.struct_return.is_none();
    (is_returned && is_promised && stacked(values) == stacked(results)).then_some(call)
}

/// The value whose register already holds `value` on the way from `call` to `ret`, if one does.
fn origin(func: &Function, mut value: Reg, call: Inst, ret: Inst) -> Option<Reg> {
    use Opcode::*;
    let (source, last) = (func.block_of(call), func.block_of(ret));
    // An extension of so many bits, which the callee must have done.
    let mut due = None;
    for _ in 0..HORIZON {
        let Some(def) = func.def(value) else { break };
        let (opcode, uses, [to, from]) = (func[def].opcode, func.uses(def), func.types(def));
        let may_extend = due.is_none() && to.is_scalar_int() && to.bits() <= 32;
        value = match opcode {
            Phi if func.block_of(def) == last && last != source && uses.len() <= WIDEST_PHI => {
                uses[func.blocks_of(def).iter().position(|&block| Some(block) == source)?]
            }
            Trunc | Anyext | PtrToInt | IntToPtr | Freeze | Bitcast
                if Bank::of(to) == Bank::of(from) =>
            {
                uses[0]
            }
            Zext | Sext | SextInreg | And if may_extend => {
                due = Some(match opcode {
                    Zext => (Extension::Zero, from.bits()),
                    Sext => (Extension::Sign, from.bits()),
                    SextInreg => (Extension::Sign, func[def].imm.int() as u32),
                    _ => (
                        Extension::Zero,
                        func.constant(uses[1])
                            .filter(|mask| mask & (mask + 1) == 0)?
                            .trailing_ones(),
                    ),
                });
                uses[0]
            }
            _ => break,
        };
    }
    let mut results = func.defs(call).iter().zip(func.abis(func.call(call).results));
    let is_done = |due| {
        results.any(|(&reg, abi)| reg == value && (abi.extension, func.ty(reg).bits()) == due)
    };
    due.is_none_or(is_done).then_some(value)
}
