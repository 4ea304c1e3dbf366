//! Checks an instruction's immediate, and what else its form leaves open.

use super::{Check, Subject, abi, fault};
use crate::opcode::Immediate;
use crate::{Clause, Diagnostic, Function, Id, Imm, Inst, InstData, Mem, Opcode, Ordering, Type};

/// The classes that `G_IS_FPCLASS` tells apart.
const FLOAT_CLASSES: u32 = 10;

/// Whether `data` has one of the commonest immediates, of which [`check`] has nothing to say.
#[inline(always)]
pub(super) fn is_trivial(data: &InstData) -> bool {
    match data.imm {
        Imm::Mem(mem) => {
            matches!(data.opcode, Opcode::Load | Opcode::Store)
                && mem.atomic.is_none()
                && mem.trap.is_none()
        }
        Imm::None => {
            data.opcode.form().immediate == Immediate::None
                && !matches!(data.opcode, Opcode::Bswap | Opcode::VaStart | Opcode::Ret)
        }
        Imm::IntPredicate(_) => data.opcode == Opcode::Icmp,
        _ => false,
    }
}

pub(super) fn check(subject: &Subject, inst: Inst, types: [Type; 2]) -> Check {
    let Subject { module, func, .. } = *subject;
    let opcode = func[inst].opcode;
    match (opcode.form().immediate, func[inst].imm) {
        (Immediate::None, Imm::None) => check_plain(func, inst, types[0])?,
        (Immediate::IntPredicate, Imm::IntPredicate(_))
        | (Immediate::FloatPredicate, Imm::FloatPredicate(_))
        | (Immediate::Align, Imm::Align(_)) => {}
        (Immediate::Constant, imm @ Imm::Int(value)) => {
            ensure!(imm == Imm::constant(types[0], value), "{value} is not sign-extended");
        }
        (Immediate::Constant, Imm::Wide(words)) => {
            let most = types[0].bits().div_ceil(64) as usize;
            ensure!((2..=most).contains(&words.len()), "the constant is no {}", types[0]);
        }
        (Immediate::Int, Imm::Int(value)) => {
            let is_misplaced = opcode == Opcode::StackLimit && func.stack_limit() != Some(inst);
            ensure!(!is_misplaced, "a stack limit comes before all other effects of its function");
            check_int(opcode, value, types)?;
        }
        (Immediate::Mem, Imm::Mem(mem)) => check_access(subject, opcode, mem, types[0])?,
        (Immediate::Ordering, Imm::Ordering(ordering)) => {
            ensure!(ordering != Ordering::Relaxed, "a fence cannot be monotonic");
        }
        (Immediate::Symbol, Imm::Symbol(symbol)) => {
            ensure!(symbol.index() < module.symbols.len(), "{symbol:?} does not exist");
            ensure!(
                module.symbols[symbol].thread_local.is_some() == (opcode == Opcode::ThreadLocal),
                "G_THREAD_LOCAL, and nothing else, gives the address of a thread-local variable"
            );
        }
        (Immediate::Slot, Imm::Slot(slot)) => {
            ensure!(slot.index() < func.slots.len(), "{slot:?} does not exist");
        }
        (Immediate::Blocks, Imm::Blocks(blocks)) => {
            check_block_count(opcode, blocks.len(), func.uses(inst).len())?;
        }
        (Immediate::Mask, Imm::Mask(_)) => check_mask(func.mask(inst), types)?,
        (Immediate::Call, Imm::Call(site)) | (Immediate::Invoke, Imm::Invoke(site, _)) => {
            ensure!(site.index() < func.calls.len(), "{site:?} does not exist");
            abi::check_call(subject, inst)?;
        }
        (Immediate::Clauses, Imm::Clauses(_)) => check_landing_pad(func, inst)?,
        (Immediate::Assembly, Imm::Assembly(site)) => {
            ensure!(site.index() < func.assemblies.len(), "{site:?} does not exist");
        }
        (Immediate::TargetOp, Imm::TargetOp(site)) => {
            ensure!(site.index() < func.target_ops.len(), "{site:?} does not exist");
        }
        (expected, _) => return Err(fault(format_args!("the immediate must be {expected:?}"))),
    }
    Ok(())
}

/// [`is_trivial`] knows these opcodes too.
#[inline]
fn check_plain(func: &Function, inst: Inst, ty: Type) -> Check {
    match func[inst].opcode {
        Opcode::Bswap => {
            ensure!(ty.element_bits().is_multiple_of(8), "{ty} is no whole number of bytes");
        }
        Opcode::VaStart => ensure!(func.signature.variadic, "the function is not variadic"),
        Opcode::Ret => {
            let values = func.uses(inst);
            let results = &func.signature.results;
            let found = values.len();
            let expected = results.len();
            ensure!(found == expected, "the signature's result count is {expected}, not {found}");
            for (&value, result) in values.iter().zip(results) {
                let ty = func.ty(value);
                ensure!(ty == result.ty, "the function returns {}, not {ty}", result.ty);
            }
        }
        _ => {}
    }
    Ok(())
}

#[inline(never)]
fn check_int(opcode: Opcode, value: i64, [first, second]: [Type; 2]) -> Check {
    let (least, most) = match opcode {
        Opcode::SextInreg => (1, first.element_bits() - 1),
        Opcode::Prefetch => (0, 3),
        Opcode::CodedTrap | Opcode::StackLimit => (0, u16::MAX.into()),
        Opcode::IsFpclass => (0, (1 << FLOAT_CLASSES) - 1),
        Opcode::Extract => (0, last_offset(first, second)?),
        _ => (0, last_offset(second, first)?),
    };
    ensure!((least..=most.into()).contains(&value), "{value} is not between {least} and {most}");
    Ok(())
}

/// The highest bit of a `whole` at which a `part` can start.
fn last_offset(part: Type, whole: Type) -> Result<u32, Diagnostic> {
    ensure!(part.bits() < whole.bits(), "{part} is not smaller than {whole}");
    Ok(whole.bits() - part.bits())
}

#[inline(never)]
fn check_access(subject: &Subject, opcode: Opcode, mem: Mem, ty: Type) -> Check {
    if subject.is_input && matches!(opcode, Opcode::SextLoad | Opcode::ZextLoad) {
        ensure!(mem.ty != ty, "the type in memory must be narrower than {ty}");
    }
    ensure!(mem.trap.is_none() || mem.volatile, "an access with a trap code must be volatile");
    let is_update = !opcode.is_load() && opcode != Opcode::Store;
    let Some(ordering) = mem.atomic else {
        ensure!(!is_update, "the access needs a memory order");
        return Ok(());
    };
    // Legalization gives an `i128` this form, and its output can be input again.
    let is_word_pair = opcode == Opcode::CompareExchange && mem.ty == Type::I64.vector(2);
    let is_scalar = !mem.ty.is_vector() || is_word_pair;
    let is_native = is_scalar && matches!(mem.ty.bits(), 8 | 16 | 32 | 64 | 128);
    ensure!(
        is_native,
        "an atomic access needs a scalar of 8, 16, 32, 64 or 128 bits, not {}",
        mem.ty
    );
    ensure!(mem.align.bytes() >= mem.ty.bytes().into(), "an atomic access must be aligned");
    ensure!(!is_update || mem.ty == ty, "the type in memory must be {ty}");
    let one_way = if opcode.is_load() { Ordering::Acquire } else { Ordering::Release };
    let is_allowed = [Ordering::Relaxed, one_way, Ordering::Sequential].contains(&ordering);
    ensure!(is_allowed || is_update, "the access cannot be {}", ordering.name());
    Ok(())
}

#[inline(never)]
fn check_landing_pad(func: &Function, inst: Inst) -> Check {
    let exceptions = &func.exceptions;
    let list = func[inst].imm.clauses();
    ensure!(exceptions.personality.is_some(), "the function has no personality");
    let is_first = func.prev_inst(inst).is_none_or(|prev| func[prev].opcode == Opcode::Phi);
    ensure!(is_first, "only phis may come before it in its block");
    let clauses = exceptions.clauses.get(list.range()).unwrap_or_default();
    ensure!(!clauses.is_empty(), "it needs a clause");
    for clause in clauses {
        let numbers = match clause {
            Clause::Cleanup => &[][..],
            Clause::Catch(number) => std::slice::from_ref(number),
            Clause::Filter(numbers) => numbers,
        };
        for &number in numbers {
            let exists = (1..=exceptions.types.len()).contains(&(number as usize));
            ensure!(exists, "the function has no exception type {number}");
        }
    }
    Ok(())
}

#[inline]
fn check_block_count(opcode: Opcode, blocks: usize, uses: usize) -> Check {
    let expected = match opcode {
        Opcode::Phi | Opcode::Switch => uses,
        Opcode::BrCond => 2,
        Opcode::BrJumpTable => blocks.max(1),
        Opcode::BrIndirect => blocks,
        _ => 1,
    };
    ensure!(blocks == expected, "the number of blocks must be {expected}, not {blocks}");
    Ok(())
}

#[inline(never)]
fn check_mask(mask: &[i32], [result, source]: [Type; 2]) -> Check {
    ensure!(mask.len() == result.lanes() as usize, "the mask needs an entry for each of {result}");
    for lane in mask {
        ensure!((-1..2 * source.lanes() as i32).contains(lane), "two {source} have no lane {lane}");
    }
    Ok(())
}
