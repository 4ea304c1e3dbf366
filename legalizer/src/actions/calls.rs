//! Cuts parameters, arguments and results into register types.
//!
//! Results that the registers cannot hold go through memory whose address the caller passes first.

use legato_mir::{
    Abi, Align, Call, Cursor, Extension, Function, Group, Id, Imm, Inst, Mem, Opcode, Param,
    Passing, Reg, Regs, Tail, Type,
};
use smallvec::SmallVec;

use super::shape::{Shape, extension, is_ready};
use crate::types::*;
use crate::{Editor, Pass, Platform, Reason};

type Params = SmallVec<[Param; 8]>;

/// The parameters that `params` travel as.
pub fn register_parts(platform: &Platform, params: &[Param]) -> Params {
    let mut parts = Params::new();
    for (index, &param) in params.iter().enumerate() {
        let shape = Shape::of(platform, param);
        let mut abi = Abi { extension: Extension::Any, like_llvm: false, ..param.abi };
        let total = |members: u16| {
            let count: u32 = params[index..]
                .iter()
                .take(members.into())
                .map(|&member| Shape::of(platform, member).count)
                .sum();
            u16::try_from(count).ok()
        };
        abi.group = match abi.group {
            Group::Array(members) => total(members).map_or(Group::None, Group::Array),
            Group::Split(members) => total(members).map_or(Group::None, Group::Split),
            Group::None => Group::None,
        };
        if shape.whole == I128 {
            abi.align = abi.align.max(Align::STACK);
            if abi.group == Group::None && !is_in_group(&parts) {
                abi.group = Group::Split(2);
            }
        }
        parts.push(Param { ty: shape.part, abi });
        parts.extend((1..shape.count).map(|_| Param::from(shape.part)));
    }
    parts
}

/// The results that `results` travel as. LLVM has two vector registers for scalar floats on x86-64,
/// and returns further ones as `f80`.
fn result_parts(platform: &Platform, results: &[Param]) -> Params {
    let mut parts = register_parts(platform, results);
    if platform.x87_results.is_some() && results.iter().any(|result| result.abi.like_llvm) {
        let mut converted = parts.clone();
        let is_in_xmm = |part: &&mut Param| is_in_vector_bank(part.ty) && part.ty != F80;
        for part in converted.iter_mut().filter(is_in_xmm).skip(2) {
            if matches!(part.ty, F32 | F64) {
                part.ty = F80;
            }
        }
        if fits_in_registers(platform, &converted) {
            parts = converted;
        }
    }
    parts
}

/// Converts each of `values` that is a float of another format than its part.
fn convert_floats(editor: &mut Editor, values: &mut [Reg], parts: &[Param]) {
    for (value, part) in values.iter_mut().zip(parts) {
        if editor.ty(*value) != part.ty {
            *value = editor.convert_float(*value, part.ty);
        }
    }
}

/// Whether the parameter after `parts` belongs to a group that has begun.
fn is_in_group(parts: &[Param]) -> bool {
    let reach = |(distance, part): (usize, &Param)| match part.abi.group {
        Group::Array(members) | Group::Split(members) => Some(distance + 1 < members.into()),
        Group::None => None,
    };
    parts.iter().rev().enumerate().find_map(reach).unwrap_or(false)
}

fn cut_values(editor: &mut Editor, values: &[Reg], params: &[Param]) -> Regs {
    let platform = editor.rules.platform;
    let mut parts = Regs::new();
    for (&value, &param) in values.iter().zip(params) {
        let Shape { whole, part, count } = Shape::of(&platform, param);
        let value = if whole == param.ty {
            value
        } else {
            editor.resize(value, whole, extension(&platform, param))
        };
        let padded = if part.is_vector() { part.vector(part.lanes() * count) } else { whole };
        let padded = editor.reinterpret(value, padded);
        parts.extend(editor.cut(padded, &vec![part; count as usize]));
    }
    parts
}

fn join_values(editor: &mut Editor, mut parts: &[Reg], params: &[Param]) -> Regs {
    let join = |&param: &Param| {
        let shape = Shape::of(&editor.rules.platform, param);
        let own = parts.split_off(..shape.count as usize).expect("each value has its parts");
        let value = editor.join(shape.whole, own);
        if shape.whole == param.ty { value } else { editor.low_bits(value, param.ty) }
    };
    params.iter().map(join).collect()
}

fn fits_in_registers(platform: &Platform, results: &[Param]) -> bool {
    let count = |test: &dyn Fn(Type) -> bool| {
        results.iter().filter(|result| test(result.ty)).count() as u32
    };
    let on_x87 = if platform.x87_results.is_some() { count(&|ty| ty == F80) } else { 0 };
    let vectors = count(&is_in_vector_bank);
    results.len() as u32 - vectors <= platform.integer_results
        && vectors - on_x87 <= platform.vector_results
        && on_x87 <= platform.x87_results.unwrap_or(0)
}

/// The parameter that points to the results in memory, which goes before `others`.
fn result_pointer(others: &[Param]) -> Param {
    let is_taken = others.iter().any(|param| param.abi.passing == Passing::StructReturn);
    let passing = if is_taken { Passing::Direct } else { Passing::StructReturn };
    Param { ty: P0, abi: Abi { passing, ..Abi::default() } }
}

/// The offset of each result in memory, each aligned as its type is, and the size of them all.
fn lay_out(results: &[Param]) -> (SmallVec<[u32; 8]>, u32) {
    let mut end = 0;
    let place = |result: &Param| {
        let start = Align::natural(result.ty).round_up(end.into()) as u32;
        end = start + result.ty.bytes();
        start
    };
    (results.iter().map(place).collect(), end)
}

/// Rewrites the function's own parameters and returns.
pub(crate) fn split_signature(pass: &mut Pass) {
    let platform = pass.rules.platform;
    settle_tail_extensions(pass.func, &platform);
    let signature = &pass.func.signature;
    let struct_return = |params: &[Param]| {
        params.iter().position(|param| param.abi.passing == Passing::StructReturn)
    };
    let returns_pointer = |params: &[Param], results: &[Param]| {
        struct_return(params).filter(|_| platform.returns_struct_pointer && results.is_empty())
    };
    if signature.params.iter().chain(&signature.results).all(|&param| is_ready(&platform, param))
        && fits_in_registers(&platform, &signature.results)
        && returns_pointer(&signature.params, &signature.results).is_none()
    {
        return;
    }
    let results = Params::from_slice(&signature.results);
    let result_parts = result_parts(&platform, &results);
    let is_in_memory = !fits_in_registers(&platform, &result_parts);
    split_params(pass, is_in_memory);
    let signature = &mut pass.func.signature;
    signature.results = if is_in_memory { Vec::new() } else { result_parts.to_vec() };
    let pointer =
        returns_pointer(&signature.params, &signature.results).map(|index| pass.func.params[index]);
    pass.func.signature.results.extend(pointer.map(|_| Param::from(P0)));

    let func = &*pass.func;
    let terminators = func.layout().filter_map(|block| func.last_inst(block));
    for inst in terminators.filter(|&inst| func[inst].opcode == Opcode::Ret).collect::<Vec<_>>() {
        pass.step(inst, Reason::Signature, |editor| {
            let mut values =
                cut_values(editor, &Regs::from_slice(editor.func.uses(inst)), &results);
            convert_floats(editor, &mut values, &result_parts);
            if is_in_memory {
                let base = editor.func.params[0];
                for (value, offset) in values.drain(..).zip(lay_out(&result_parts).0) {
                    let (address, mem) = (
                        editor.offset(base, offset.into()),
                        Mem::new(editor.ty(value), Align::ONE),
                    );
                    editor.store(value, address, mem);
                }
            }
            values.extend(pointer);
            editor.ret(&values);
        });
    }
}

/// The attribute on the result of a `tail` call lets selection drop this function's extension of
/// it. Not every compiler's callee extends, so that is right only if the function promises its own
/// caller the same and no more. Once results are cut into registers, that cannot be seen.
fn settle_tail_extensions(func: &mut Function, platform: &Platform) {
    let returns_boolean = func.signature.results.iter().any(|result| result.ty == I1);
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
        let is_passed_on = func.signature.results == [result];
        let extension = if is_passed_on { extension(platform, result) } else { Extension::Any };
        if tail == Some(Tail::Allowed) && extension != result.abi.extension {
            func.calls[site].results = func.add_abis([Abi { extension, ..result.abi }]);
        }
    }
}

fn split_params(pass: &mut Pass, takes_result_pointer: bool) {
    let func = &mut *pass.func;
    let (old, params) =
        (std::mem::take(&mut func.params), std::mem::take(&mut func.signature.params));
    if takes_result_pointer {
        func.add_param(result_pointer(&params));
    }
    let parts: Regs = register_parts(&pass.rules.platform, &params)
        .into_iter()
        .map(|part| func.add_param(part))
        .collect();
    let (start, Cursor::Before(first)) = (func.inst_count(), func.start_of(func.entry())) else {
        unreachable!("the entry has a terminator")
    };
    let mut editor = Editor::new(func, pass.rules, first);
    let values = join_values(&mut editor, &parts, &params);
    old.into_iter().zip(values).for_each(|(param, value)| editor.redefine(param, value));
    pass.report(None, Reason::Signature, start..pass.func.inst_count());
}

/// Whether all values of a call have register types, and its results fit in registers.
#[inline]
pub(crate) fn is_in_registers(func: &Function, inst: Inst, platform: &Platform) -> bool {
    let mut arguments = func.uses(inst).iter().zip(func.abis(func.call(inst).args));
    let mut results = func.defs(inst).iter().map(|&value| func.ty(value));
    arguments.all(|(&value, &abi)| is_ready(platform, Param { ty: func.ty(value), abi }))
        && (results.len() < 2
            || fits_in_registers(platform, &results.clone().map(Param::from).collect::<Params>()))
        && !func.abis(func.call(inst).results).iter().any(|abi| abi.like_llvm)
        && results.all(is_register)
}

pub(crate) fn split_call(editor: &mut Editor, inst: Inst) {
    let func = &*editor.func;
    let call = *func.call(inst);
    let describe = |values: &[Reg], abis| -> Params {
        values
            .iter()
            .zip(func.abis(abis))
            .map(|(&value, &abi)| Param { ty: func.ty(value), abi })
            .collect()
    };
    let (params, results) =
        (describe(func.uses(inst), call.args), describe(func.defs(inst), call.results));
    let uses = Regs::from_slice(func.uses(inst));
    // A lone result in a register stays as it is, and so keeps what its callee promises of it.
    let is_kept = matches!(results[..], [only] if is_register(only.ty) && !only.abi.like_llvm);
    let platform = editor.rules.platform;
    let mut param_parts = register_parts(&platform, &params);
    let mut result_parts =
        if is_kept { results.clone() } else { result_parts(&platform, &results) };
    let mut arguments = cut_values(editor, &uses, &params);
    arguments.extend_from_slice(&uses[params.len()..]);
    let count_parts = |named: u32| register_parts(&platform, &params[..named as usize]).len();
    let mut named_args = call.named_args.map(|named| count_parts(named) as u32);
    let mut in_memory = None;
    if !fits_in_registers(&platform, &result_parts) {
        let (offsets, size) = lay_out(&result_parts);
        // A call that must be a jump has this function's results, and so its place for them.
        let inherited = editor.func.params.first().filter(|_| call.tail == Some(Tail::Required));
        arguments.insert(0, inherited.copied().unwrap_or_else(|| editor.temporary(size)));
        param_parts.insert(0, result_pointer(&params));
        named_args = named_args.map(|named| named + 1);
        in_memory = Some(std::mem::take(&mut result_parts).into_iter().zip(offsets));
    }
    let mut abis = |parts: &[Param]| editor.func.add_abis(parts.iter().map(|part| part.abi));
    // The callee of a sibling call cannot write to this frame.
    let tail = call.tail.filter(|&tail| in_memory.is_none() || tail == Tail::Required);
    let call =
        Call { args: abis(&param_parts), results: abis(&result_parts), named_args, tail, ..call };
    let mut values = editor.add_regs(result_parts.iter().map(|part| part.ty));
    if let &[normal, unwind] = editor.func.blocks_of(inst) {
        editor.invoke(call, &values, &arguments, [normal, unwind]);
        editor.cursor = editor.func.start_of(normal);
    } else {
        editor.call(call, &values, &arguments);
    }
    for (part, offset) in in_memory.into_iter().flatten() {
        let address = editor.offset(arguments[0], offset.into());
        values.push(editor.load(address, Mem::new(part.ty, Align::ONE)));
    }
    if !is_kept {
        convert_floats(editor, &mut values, &register_parts(&platform, &results));
        values = join_values(editor, &values, &results);
    }
    editor.finish(&values);
}

/// Reads an unnamed argument in the parts that a call would pass it in.
pub(crate) fn split_variadic_argument(editor: &mut Editor, inst: Inst) {
    let ([list], param) = (editor.operands(), Param::from(editor.func.types(inst)[0]));
    let shape = Shape::of(&editor.rules.platform, param);
    assert!(
        shape.part != param.ty && param.ty != I128,
        "the target has no rule for G_VAARG of {}",
        param.ty
    );
    let value = if shape.whole == I128 {
        let whole = editor.value(Opcode::VaArg, I128, &[list], Imm::None);
        editor.low_bits(whole, param.ty)
    } else {
        let parts: Regs = (0..shape.count)
            .map(|_| editor.value(Opcode::VaArg, shape.part, &[list], Imm::None))
            .collect();
        join_values(editor, &parts, &[param])[0]
    };
    editor.finish(&[value]);
}
