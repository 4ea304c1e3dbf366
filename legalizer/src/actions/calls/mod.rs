//! Cuts parameters, arguments and results into the parts that their convention passes.
//!
//! Results that the registers cannot hold go through memory whose address the caller passes first.

mod signature;
mod site;
mod values;
mod variadic;

use legato_abi::{Params, Platform};
use legato_mir::{CallConv, Diagnostic, Function, Inst, Opcode, Position, Tail};

pub(crate) use signature::split_signature;
pub(crate) use site::{is_split, split_call};
pub(crate) use variadic::{copy_list, next_argument};

/// Refuses the conventions that the platform lacks, and what those that it has cannot do.
#[inline]
pub(crate) fn check_conventions(func: &Function, platform: &Platform) -> Result<(), Diagnostic> {
    if let Err(problem) = platform.find(func.signature.conv, func.signature.variadic) {
        return Err(Diagnostic::new(Position::NONE, problem).unsupported());
    }
    if func.calls.iter().all(|call| call.conv == CallConv::C && call.tail != Some(Tail::Required)) {
        return Ok(());
    }
    for inst in func.layout().flat_map(|block| func.insts(block)) {
        if matches!(func[inst].opcode, Opcode::Call | Opcode::Invoke)
            && let Err(problem) = check_call(func, inst, platform)
        {
            return Err(func.diagnostic(func[inst].location, problem).unsupported());
        }
    }
    Ok(())
}

fn check_call(func: &Function, inst: Inst, platform: &Platform) -> Result<(), String> {
    let call = func.call(inst);
    let convention = platform.find(call.conv, call.named_args.is_some())?;
    if call.tail == Some(Tail::Required) {
        let params: Params = func.call_arguments(inst).collect();
        let parts = convention.argument_parts(&params);
        if parts.iter().any(|&part| convention.is_by_reference(part)) {
            return Err("this `musttail` call cannot be a jump: \
                an argument travels as the address of a copy"
                .into());
        }
    }
    Ok(())
}
