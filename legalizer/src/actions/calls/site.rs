//! The arguments and the results of a call.

use legato_abi::{Params, Platform};
use legato_mir::{Call, Callee, Effects, Function, Inst, Param, Reg, Regs, Tail, Type};

use super::values::{
    ResultArea, convert_floats, cut_values, fit_in_registers, join_values, pass_by_reference,
    result_pointer,
};
use crate::Editor;

/// Whether a call is in terms of its convention's parts already.
#[inline]
pub(crate) fn is_split(func: &Function, inst: Inst, platform: &Platform) -> bool {
    let call = func.call(inst);
    let convention = platform.convention(call.conv);
    let results = func.defs(inst);
    let is_ready_result = |it: Param| convention.returns_in_register(it.ty) && !it.abi.like_llvm;
    func.call_arguments(inst).all(|it| convention.is_ready_argument(it))
        && func.call_results(inst).all(is_ready_result)
        && (results.len() < 2 || convention.results_fit(results.iter().map(|&it| func.ty(it))))
}

pub(crate) fn split_call(editor: &mut Editor, inst: Inst) {
    let mut call = *editor.func.call(inst);
    let convention = editor.rules.platform.convention(call.conv);
    let mut params: Params = editor.func.call_arguments(inst).collect();
    let mut results: Params = editor.func.call_results(inst).collect();
    let mut uses = Regs::from_slice(editor.func.uses(inst));
    let is_carried =
        editor.rules.platform.carrier.is_some() && matches!(call.callee, Callee::Library(_));
    if is_carried {
        use_carriers(editor, &mut params, &mut results, &mut uses);
    }

    let mut parts = convention.argument_parts(&params);
    let mut arguments = cut_values(editor, convention, &uses, &params);
    let mut lends_frame = false;
    for (argument, part) in arguments.iter_mut().zip(&mut parts) {
        if convention.is_by_reference(*part) {
            *argument = pass_by_reference(editor, *argument, *part);
            *part = Type::P0.into();
            lends_frame = true;
        }
    }
    // The address of an indirect callee follows the arguments.
    arguments.extend_from_slice(&uses[params.len()..]);
    if let Some(named) = &mut call.named_args {
        *named = params[..*named as usize].iter().map(|&it| convention.shape(it).count).sum();
    }

    // A lone result in a register stays as it is, and so keeps what its callee promises of it.
    let is_kept =
        matches!(results[..], [only] if convention.types.holds(only.ty) && !only.abi.like_llvm);
    let mut result_parts =
        if is_kept { results.clone() } else { convention.result_parts(&results) };
    let mut area = None;
    if !fit_in_registers(convention, &result_parts) {
        let area =
            area.insert(ResultArea::new(convention, &results, &std::mem::take(&mut result_parts)));
        arguments.insert(0, place_for_results(editor, &call, area));
        parts.insert(0, result_pointer(&params));
        call.named_args = call.named_args.map(|named| named + 1);
        lends_frame = true;
    }
    if lends_frame && call.tail == Some(Tail::Allowed) {
        call.tail = None;
    }
    // The values are numbered anew, and some may now pass through memory.
    call.effects = Effects::UNKNOWN;

    call.args = editor.func.add_abis(parts.iter().map(|part| part.abi));
    call.results = editor.func.add_abis(result_parts.iter().map(|part| part.abi));
    let mut values = editor.add_regs(result_parts.iter().map(|part| part.ty));
    if let &[normal, unwind] = editor.func.blocks_of(inst) {
        editor.invoke(call, &values, &arguments, [normal, unwind]);
        editor.cursor = editor.func.start_of(normal);
    } else {
        editor.call(call, &values, &arguments);
    }
    if let Some(area) = area {
        values = area.load(editor, arguments[0]);
    }
    if !is_kept {
        convert_floats(editor, &mut values, &convention.argument_parts(&results));
        values = join_values(editor, convention, &values, &results);
    }
    if is_carried {
        for (index, value) in values.iter_mut().enumerate() {
            let ty = editor.ty(editor.func.defs(inst)[index]);
            *value = editor.bitcast(*value, ty);
        }
    }
    editor.finish(&values);
}

/// Gives the values of a library call the types that C passes them as.
fn use_carriers(editor: &mut Editor, params: &mut Params, results: &mut Params, uses: &mut Regs) {
    let platform = editor.rules.platform;
    for param in params.iter_mut().chain(results) {
        param.ty = platform.carrier_of(param.ty);
    }
    for (value, param) in uses.iter_mut().zip(params) {
        *value = editor.bitcast(*value, param.ty);
    }
}

/// A call that must be a jump has this function's results, and so its place for them.
fn place_for_results(editor: &mut Editor, call: &Call, area: &ResultArea) -> Reg {
    match editor.func.params.first() {
        Some(&own) if call.tail == Some(Tail::Required) => own,
        _ => editor.aligned_temporary(area.size, area.align),
    }
}
