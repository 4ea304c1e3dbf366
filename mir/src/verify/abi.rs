//! Checks the attributes of signatures and call sites.

use super::types::check_limits;
use super::{Check, STACK_LIMIT, Subject};
use crate::{
    Abi, CallConv, Callee, Extension, Function, Group, Id, Inst, List, Opcode, Param, Passing, Reg,
    Signature, Tail, Type,
};

pub(super) fn check_signature(signature: &Signature, is_input: bool) -> Check {
    if is_input {
        for param in signature.params.iter().chain(&signature.results) {
            check_limits(param.ty)?;
        }
    }
    check_values(signature.params.iter().copied(), false)?;
    check_values(signature.results.iter().copied(), true)
}

#[inline(never)]
pub(super) fn check_call(&Subject { module, func, is_input, .. }: &Subject, inst: Inst) -> Check {
    let call = func.call(inst);
    if is_input && call.tail == Some(Tail::Required) {
        let returns = |next| func[next].opcode == Opcode::Ret && func.uses(next) == func.defs(inst);
        ensure!(func.next_inst(inst).is_some_and(returns), "a return of its results must follow");
    }
    let mut args = func.uses(inst);
    match call.callee {
        Callee::Symbol(symbol) => {
            ensure!(symbol.index() < module.symbols.len(), "{symbol:?} does not exist");
            ensure!(module.symbols[symbol].thread_local.is_none(), "the callee is thread-local");
        }
        Callee::Library(name) => {
            ensure!(!name.is_empty(), "the callee has no name");
            ensure!(call.conv == CallConv::C, "a library function has the convention `ccc`");
        }
        Callee::Indirect => {
            let address = args.split_off_last().map(|&address| func.ty(address));
            ensure!(address == Some(Type::P0), "the callee must be a p0");
        }
    }
    let named = call.named_args.unwrap_or(0);
    ensure!(named as usize <= args.len(), "it has fewer than its {named} named arguments");
    check_call_values(func, args, call.args, false)?;
    check_call_values(func, func.defs(inst), call.results, true)
}

#[inline(always)]
fn check_call_values(func: &Function, regs: &[Reg], abis: List<Abi>, are_results: bool) -> Check {
    ensure!(regs.len() == abis.len(), "each argument and result needs one set of attributes");
    if func.abis(abis).iter().all(|&abi| abi == Abi::default()) {
        return Ok(());
    }
    check_values(func.as_params(regs, abis), are_results)
}

fn check_values(mut values: impl Iterator<Item = Param> + Clone, are_results: bool) -> Check {
    // The most bytes that a call copies to the stack for them, with padding.
    let mut copied = 0;
    let mut has_struct_return = false;
    // How many values of the current group are still to come.
    let mut in_group = 0;
    while let Some(value @ Param { ty, abi }) = values.next() {
        ensure!(abi.extension == Extension::Any || ty.is_int(), "{ty} cannot be extended");
        copied += abi.align.bytes() - 1;
        if abi.passing != Passing::Direct {
            ensure!(ty == Type::P0, "byval and sret need a p0, not {ty}");
            ensure!(!are_results, "a result can be neither byval nor sret");
            ensure!(in_group == 0 && abi.group == Group::None, "a group has no byval or sret");
        }
        match abi.passing {
            Passing::Direct => {}
            Passing::ByValue(size) => copied += u64::from(size),
            Passing::StructReturn => {
                ensure!(!has_struct_return, "sret is given twice");
                has_struct_return = true;
            }
        }
        if let Group::Split(count) | Group::Array(count) = abi.group {
            ensure!(in_group == 0, "a group starts inside another");
            check_group(value, count.into(), values.clone())?;
            in_group = count;
        }
        in_group = in_group.saturating_sub(1);
    }
    ensure!(copied < STACK_LIMIT, "the arguments take 1 GiB or more");
    Ok(())
}

fn check_group(first: Param, count: usize, rest: impl Iterator<Item = Param>) -> Check {
    ensure!(count > 0, "a group cannot be empty");
    let mut found = 0;
    for Param { ty, .. } in std::iter::once(first).chain(rest).take(count) {
        match first.abi.group {
            Group::Split(_) => ensure!(ty.is_scalar_int(), "split needs integers, not {ty}"),
            _ => ensure!(ty == first.ty, "an array mixes {} and {ty}", first.ty),
        }
        found += 1;
    }
    ensure!(found == count, "a group of {count} values has only {found}");
    Ok(())
}
