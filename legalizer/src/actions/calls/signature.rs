//! A function's own parameters and returns.

use legato_abi::{Convention, Params};
use legato_mir::{
    Abi, Call, Cursor, Extension, Function, Id, Imm, Inst, Opcode, Param, Passing, Regs, Signature,
    Tail, Type,
};

use super::values::{
    ResultArea, convert_floats, cut_values, fit_in_registers, join_values, receive_by_reference,
    result_pointer,
};
use crate::{Editor, Pass, Reason};

pub(crate) fn split_signature(pass: &mut Pass) {
    let convention = pass.rules.platform.convention(pass.func.signature.conv);
    settle_tail_extensions(pass.func, convention);
    if is_split(&pass.func.signature, convention) {
        return;
    }
    let results = Params::from_slice(&pass.func.signature.results);
    let parts = convention.result_parts(&results);
    let area = (!fit_in_registers(convention, &parts))
        .then(|| ResultArea::new(convention, &results, &parts));
    split_params(pass, &convention.for_receiver(), area.is_some());

    let func = &mut *pass.func;
    func.signature.results = if area.is_some() { Vec::new() } else { parts.to_vec() };
    let pointer = returned_pointer(&func.signature, convention).map(|index| func.params[index]);
    if pointer.is_some() {
        func.signature.results.push(Type::P0.into());
    }

    let terminators = func.layout().filter_map(|block| func.last_inst(block));
    let returns: Vec<Inst> = terminators.filter(|&inst| func[inst].opcode == Opcode::Ret).collect();
    for inst in returns {
        pass.step(inst, Reason::Signature, |editor| {
            let returned = Regs::from_slice(editor.func.uses(inst));
            let mut values = cut_values(editor, convention, &returned, &results);
            convert_floats(editor, &mut values, &parts);
            if let Some(area) = &area {
                let base = editor.func.params[0];
                area.store(editor, base, &values);
                values.clear();
            }
            values.extend(pointer);
            editor.ret(&values);
        });
    }
}

/// Whether the signature is in terms of the convention's parts already.
fn is_split(signature: &Signature, convention: &Convention) -> bool {
    signature
        .params
        .iter()
        .all(|&param| param.ty == Type::I32 || convention.is_ready_argument(param))
        && signature.results.iter().all(|&result| convention.is_one_part(result))
        && fit_in_registers(convention, &signature.results)
        && returned_pointer(signature, convention).is_none()
}

/// The index of the `sret` parameter, if the function has to return it.
fn returned_pointer(signature: &Signature, convention: &Convention) -> Option<usize> {
    if !convention.returns_struct_pointer || !signature.results.is_empty() {
        return None;
    }
    signature.params.iter().position(|param| param.abi.passing == Passing::StructReturn)
}

/// The attribute on the result of a `tail` call lets selection drop this function's extension of
/// it. Not every compiler's callee extends, so that is right only if the function promises its own
/// caller the same and no more. Once results are cut into registers, that cannot be seen.
fn settle_tail_extensions(func: &mut Function, convention: &Convention) {
    let returns_boolean = func.signature.results.iter().any(|result| result.ty == Type::I1);
    let may_change = |call: &Call| match func.abis(call.results) {
        _ if call.tail != Some(Tail::Allowed) => false,
        [abi] => abi.extension != Extension::Any || returns_boolean,
        _ => false,
    };
    if !func.calls.iter().any(may_change) {
        return;
    }
    for inst in (0..func.inst_count()).map(Inst::new) {
        let Imm::Call(site) = func[inst].imm else { continue };
        let &[result] = func.defs(inst) else { continue };
        let Call { tail, results, .. } = func.calls[site];
        let result = Param { ty: func.ty(result), abi: func.abis(results)[0] };
        // Where the attribute of an `i32` means anything, all compilers keep to it.
        if result.ty == Type::I32 {
            continue;
        }
        let is_passed_on = func.signature.results == [result];
        let extension = if is_passed_on { convention.extension(result) } else { Extension::Any };
        if tail == Some(Tail::Allowed) && extension != result.abi.extension {
            func.calls[site].results = func.add_abis([Abi { extension, ..result.abi }]);
        }
    }
}

fn split_params(pass: &mut Pass, convention: &Convention, takes_result_pointer: bool) {
    let func = &mut *pass.func;
    let old_regs = std::mem::take(&mut func.params);
    func.no_alias.clear();
    let params = std::mem::take(&mut func.signature.params);
    if takes_result_pointer {
        func.add_param(result_pointer(&params));
    }
    let parts = convention.argument_parts(&params);
    let mut regs = Regs::new();
    for &part in &parts {
        let arriving = if convention.is_by_reference(part) { Type::P0.into() } else { part };
        regs.push(func.add_param(arriving));
    }

    let Cursor::Before(first) = func.start_of(func.entry()) else {
        unreachable!("the entry has a terminator")
    };
    let mut editor = Editor::new(func, pass.rules, first);
    for (reg, &part) in regs.iter_mut().zip(&parts) {
        if convention.is_by_reference(part) {
            *reg = receive_by_reference(&mut editor, *reg, part);
        }
    }
    let values = join_values(&mut editor, convention, &regs, &params);
    for (old, value) in old_regs.into_iter().zip(values) {
        editor.redefine(old, value);
    }
    let made = editor.made();
    pass.report(None, Reason::Signature, made, None);
}
