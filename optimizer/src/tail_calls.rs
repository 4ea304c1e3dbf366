//! Calls whose results are returned at once: turns a function's calls of itself into a loop, and lets
//! the others become jumps.
//!
//! A sum or a product may stand between the call and the return, as in `n * factorial(n - 1)`. The loop
//! then gathers the other operands in an accumulator, which each remaining return applies.

use legato_mir::{
    Attribute, Block, Builder, Call, Callee, Cursor, Function, Inst, Opcode, Passing, Reg, Regs,
    Tail,
};

use crate::alias::Aliases;
use crate::clean_cfg::clean_cfg;
use crate::edges::{has_small_phis, phi_value};
use crate::{Context, is_final};

/// How many instructions may follow a tail call in its block, and lead a return in its own.
const HORIZON: usize = 12;

#[derive(Clone, Copy)]
struct TailCall {
    block: Block,
    call: Inst,
    /// The operation between the call and the return, and its other operand.
    accumulation: Option<(Opcode, Reg)>,
}

pub fn eliminate_tail_recursion(func: &mut Function, cx: &mut Context) {
    let callee = Callee::Symbol(cx.symbol);
    if !func.calls.iter().any(|call| call.callee == callee)
        || !is_final(cx.globals.module, cx.symbol)
        || func.signature.variadic
        // The immediates of assembly are safe from other passes only in the entry block.
        || !func.assemblies.is_empty()
        || func.signature.params.iter().any(|it| matches!(it.abi.passing, Passing::ByValue(_)))
    {
        return;
    }
    let mut calls = tail_calls(func, cx);
    calls.retain(|tail| {
        func.call(tail.call).callee == callee
            && func.call(tail.call).conv == func.signature.conv
            && func.call_arguments(tail.call).eq(func.signature.params.iter().copied())
    });
    // Nothing may come between a call that must be a jump and its return.
    let may_accumulate = !func.calls.iter().any(Call::must_jump);
    let operation =
        calls.iter().find_map(|tail| tail.accumulation).map(|it| it.0).filter(|_| may_accumulate);
    calls.retain(|tail| tail.accumulation.is_none_or(|(opcode, _)| Some(opcode) == operation));
    if !calls.is_empty() {
        for tail in &calls {
            cx.steps.note(func, tail.call, "tail recursion (it becomes a loop)");
        }
        make_loop(func, &calls, operation);
        clean_cfg(func, cx);
    }
}

/// Marks the calls that selection may turn into jumps.
pub fn mark_tail_calls(func: &mut Function, cx: &mut Context) {
    for tail in tail_calls(func, cx) {
        let site = func[tail.call].imm.call();
        if tail.accumulation.is_none() && func.calls[site].tail.is_none() {
            func.calls[site].tail = Some(Tail::Allowed);
            cx.steps.note(func, tail.call, "tail call");
        }
    }
}

/// Those that need nothing of the caller's frame.
fn tail_calls(func: &Function, cx: &mut Context) -> Vec<TailCall> {
    // A callee that returns in this function's place would not clear the registers.
    let forbids = [Attribute::NoTailCalls, Attribute::ZeroIntegers, Attribute::ZeroVectors];
    let is_forbidden = forbids.into_iter().any(|attribute| func.attributes.has(attribute));
    if func.calls.is_empty() || func.returns_twice || is_forbidden {
        return Vec::new();
    }
    // Endless recursion is meant to reach the limit.
    if func.stack_limit().is_some() {
        return Vec::new();
    }
    let mut calls: Vec<TailCall> =
        func.layout().filter_map(|block| tail_call(func, block)).collect();
    if !calls.is_empty() {
        let aliases = Aliases::compute(func, cx.globals, cx.analyses);
        let is_frame_hidden = aliases.is_frame_hidden(func);
        calls.retain(|tail| is_frame_hidden && !aliases.lends_frame(func, tail.call));
    }
    calls
}

fn tail_call(func: &Function, block: Block) -> Option<TailCall> {
    let returned = returned_values(func, block)?;
    let mut before_end = func.insts_reversed(block).skip(1).take(HORIZON);
    let call = before_end.find(|&inst| !is_transparent(func, inst))?;
    if func[call].opcode != Opcode::Call {
        return None;
    }
    let results = func.defs(call);
    if returned[..] == *results && results.iter().all(|&result| func.use_count(result) == 1)
        || returned.is_empty() && results.iter().all(|&result| func.use_count(result) == 0)
    {
        return Some(TailCall { block, call, accumulation: None });
    }
    let (&[result], &[value]) = (results, &returned[..]) else { return None };
    let operation = func.def(value)?;
    let opcode = func[operation].opcode;
    identity(opcode)?;
    let [_, left, right] = func.regs(operation);
    let other = if left == result { right } else { left };
    let is_only_user = func.use_count(result) == 1 && (left == result || right == result);
    (is_only_user && func.use_count(value) == 1).then_some(TailCall {
        block,
        call,
        accumulation: Some((opcode, other)),
    })
}

/// Whether `inst` could as well come before a call as after it.
fn is_transparent(func: &Function, inst: Inst) -> bool {
    use Opcode::*;
    match func[inst].opcode {
        LifetimeEnd => true,
        Sdiv | Udiv | Srem | Urem => false,
        opcode => !opcode.is_load() && !opcode.has_side_effects(),
    }
}

/// What the function returns, if it does so at the end of `block` or right after.
fn returned_values(func: &Function, block: Block) -> Option<Regs> {
    if let Some(ret) = func.terminator_if(block, Opcode::Ret) {
        return Some(func.uses(ret).into());
    }
    let exit = func.blocks_of(func.terminator_if(block, Opcode::Br)?)[0];
    let ret = func.terminator_if(exit, Opcode::Ret).filter(|_| has_small_phis(func, exit))?;
    let is_idle = |inst: Inst| matches!(func[inst].opcode, Opcode::Phi | Opcode::LifetimeEnd);
    if func.insts(exit).take(HORIZON).find(|&inst| !is_idle(inst)) != Some(ret) {
        return None;
    }
    let incoming = |&value: &Reg| match func.def(value) {
        Some(phi) if func.block_of(phi) == Some(exit) => phi_value(func, phi, block),
        _ => value,
    };
    Some(func.uses(ret).iter().map(incoming).collect())
}

/// The neutral element of an operation that is associative and commutative.
fn identity(opcode: Opcode) -> Option<i64> {
    match opcode {
        Opcode::Add | Opcode::Or | Opcode::Xor => Some(0),
        Opcode::Mul => Some(1),
        Opcode::And => Some(-1),
        _ => None,
    }
}

fn make_loop(func: &mut Function, calls: &[TailCall], operation: Option<Opcode>) {
    let entry = func.entry();
    let header = func.split_block(func.first_inst(entry).expect("a block has a terminator"));
    let mut builder = Builder::new(func, Cursor::End(entry));
    // The registers of the parameters become the phis, so their users need no change.
    let mut variables = builder.func.params.clone();
    let mut initial =
        builder.add_regs(variables.iter().map(|&reg| builder.ty(reg)).collect::<Vec<_>>());
    builder.func.params = initial.to_vec();
    builder.func.no_alias.clear();
    let accumulator = operation.map(|opcode| {
        let ty = builder.func.signature.results[0].ty;
        initial.push(builder.constant(ty, identity(opcode).expect("it can accumulate")));
        (opcode, builder.func.add_reg(ty))
    });
    variables.extend(accumulator.map(|(_, reg)| reg));
    builder.br(header);

    let mut sources = vec![entry];
    let mut rows = vec![initial];
    for tail in calls {
        let block = if tail.block == entry { header } else { tail.block };
        sources.push(block);
        rows.push(jump_back(func, TailCall { block, ..*tail }, header, accumulator));
    }
    for (index, &variable) in variables.iter().enumerate() {
        let values: Regs = rows.iter().map(|row| row[index]).collect();
        Builder::new(func, func.start_of(header)).with_blocks(
            Opcode::Phi,
            &[variable],
            &values,
            &sources,
        );
    }
    let Some((opcode, gathered)) = accumulator else { return };
    for block in func.layout().collect::<Vec<_>>() {
        if let Some(ret) = func.terminator_if(block, Opcode::Ret) {
            let value = func.uses(ret)[0];
            let total = Builder::before(func, ret).op(opcode, &[value, gathered]);
            func.set_use(ret, 0, total);
        }
    }
}

/// Gives the values that the parameters and the accumulator have in the next round.
fn jump_back(
    func: &mut Function,
    tail: TailCall,
    header: Block,
    accumulator: Option<(Opcode, Reg)>,
) -> Regs {
    let end = func.last_inst(tail.block).expect("a block has a terminator");
    if let &[exit] = func.successors(tail.block) {
        func.edit_phis(exit, |func, phi| func.retain_phi_entries(phi, |it| it != tail.block));
    }
    let mut values = Regs::from_slice(func.uses(tail.call));
    let results = Regs::from_slice(func.defs(tail.call));
    // What is left of their users is dead.
    for result in results {
        Builder::before(func, tail.call).inst(
            Opcode::ImplicitDef,
            &[result],
            &[],
            legato_mir::Imm::None,
        );
    }
    let mut builder = Builder::before(func, end);
    values.extend(accumulator.map(|(_, gathered)| match tail.accumulation {
        Some((opcode, operand)) => builder.op(opcode, &[gathered, operand]),
        None => gathered,
    }));
    builder.br(header);
    func.erase(end);
    func.erase(tail.call);
    values
}
