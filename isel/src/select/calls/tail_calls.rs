//! Decides which calls become jumps, and marks those with [`legato_mir::Call::is_jump`].

use std::iter::successors;

use legato_abi::{Assignment, Convention, Location, Params, Platform};
use legato_mir::{
    Align, Attribute, Block, Builder, Callee, Cursor, Diagnostic, Extension, Function, Id, Imm,
    Inst, Module, Opcode, Passing, Reg, StackSlot, Tail, Type, libcall,
};

use super::{assign_params, needs_address};
use crate::Bank;
use crate::control_flow::terminator;

/// How many instructions may lie between a call and its return, in each of two blocks.
const HORIZON: usize = 8;
/// A result is not followed through a phi with more entries, each of which would search them all.
const WIDEST_PHI: usize = 1024;

#[inline]
pub(crate) fn is_jump(func: &Function, inst: Inst) -> bool {
    func[inst].opcode == Opcode::Call && func.call(inst).is_jump
}

pub(crate) fn choose_tail_calls(
    module: &Module,
    func: &mut Function,
    platform: &Platform,
    optimize: bool,
) -> Result<(), Diagnostic> {
    if func.calls.is_empty() {
        return Ok(());
    }
    let convention = platform.convention(func.signature.conv);
    let mut jumps = required_jumps(module, func, convention)?;
    // A convention whose callee removes the arguments promises jumps at every level.
    let is_wanted = optimize || convention.popped_bytes.is_some();
    // A `va_list` points into the frame, even one on the heap, for which LLVM still says `tail`.
    let needs_frame = func.returns_twice || func.signature.variadic;
    if is_wanted && !needs_frame && !func.attributes.has(Attribute::NoTailCalls) {
        add_possible_jumps(module, func, convention, &mut jumps);
    }
    for call in jumps {
        detach_copies(func, convention, call);
        let block = func.block_of(call).expect("the call is not erased");
        let site = func[call].imm.call();
        func.calls[site].is_jump = true;
        while let Some(next) = func.next_inst(call) {
            func.erase(next);
        }
        Builder::new(func, Cursor::End(block)).inst(Opcode::Unreachable, &[], &[], Imm::None);
    }
    Ok(())
}

/// Has each `byval` argument of a jump come from a slot of its own, unless it is in its place
/// already. Its old source may lie among the arguments that the new ones overwrite.
fn detach_copies(func: &mut Function, convention: &Convention, call: Inst) {
    for (index, size) in moved_copies(func, convention, call) {
        let slot = func.slots.push(StackSlot::new(size, Align::STACK));
        let source = func.uses(call)[index];
        let mut builder = Builder::before(func, call);
        let copy = builder.frame_index(slot);
        let length = builder.constant(Type::I64, size.into());
        builder.libcall(libcall("memcpy"), &[], &[copy, source, length]);
        func.set_use(call, index, copy);
    }
}

/// The index and the size of each `byval` argument that a jump would have to move.
fn moved_copies(func: &Function, convention: &Convention, call: Inst) -> Vec<(usize, u32)> {
    let mut moved = Vec::new();
    if func.call_arguments(call).all(|param| !matches!(param.abi.passing, Passing::ByValue(_))) {
        return moved;
    }
    let jump = Jump::new(func, convention, call);
    for (index, param) in jump.params.iter().enumerate() {
        if let Passing::ByValue(size) = param.abi.passing
            && (jump.is_shifted || !jump.is_own(index))
        {
            moved.push((index, size));
        }
    }
    moved
}

/// The arguments of a call, beside those of the function that it would take the place of.
struct Jump<'a> {
    func: &'a Function,
    call: Inst,
    params: Params,
    own: Assignment,
    new: Assignment,
    /// Whether those on the stack start at another address.
    is_shifted: bool,
}

impl<'a> Jump<'a> {
    fn new(func: &'a Function, convention: &Convention, call: Inst) -> Self {
        let params: Params = func.call_arguments(call).collect();
        let own = assign_params(func, convention);
        let new = convention.assign_arguments(&params, func.call(call).named_args);
        let is_shifted = convention.popped(&own) != convention.popped(&new);
        Jump { func, call, params, own, new, is_shifted }
    }

    /// Whether argument `index` is the function's own parameter, at the same location.
    fn is_own(&self, index: usize) -> bool {
        self.func.params.get(index) == Some(&self.func.uses(self.call)[index])
            && self.func.signature.params[index] == self.params[index]
            && self.own.locations[index] == self.new.locations[index]
    }
}

/// The `musttail` calls.
fn required_jumps(
    module: &Module,
    func: &Function,
    convention: &Convention,
) -> Result<Vec<Inst>, Diagnostic> {
    let mut jumps = Vec::new();
    if func.calls.iter().all(|call| call.tail != Some(Tail::Required)) {
        return Ok(jumps);
    }
    for inst in (0..func.inst_count()).map(Inst::new) {
        let is_call = func.block_of(inst).is_some() && func[inst].opcode == Opcode::Call;
        if !is_call || func.call(inst).tail != Some(Tail::Required) {
            continue;
        }
        let problem = if func.signature.variadic {
            Some("it would have to pass on unnamed arguments")
        } else {
            obstacle(module, func, convention, inst)
        };
        if let Some(problem) = problem {
            let message = format!("this `musttail` call cannot be a jump: {problem}");
            return Err(func.diagnostic(func[inst].location, message).unsupported());
        }
        jumps.push(inst);
    }
    Ok(jumps)
}

/// Adds the `tail` calls and the library calls that can be jumps.
fn add_possible_jumps(
    module: &Module,
    func: &Function,
    convention: &Convention,
    jumps: &mut Vec<Inst>,
) {
    let mut is_lending = None;
    for call in func.layout().filter_map(|block| returned_call(func, convention, block)) {
        let is_allowed = match (func.call(call).tail, func.call(call).callee) {
            (None, Callee::Library(_)) => !*is_lending.get_or_insert_with(|| lends_stack(func)),
            (tail, _) => tail == Some(Tail::Allowed),
        };
        if is_allowed && obstacle(module, func, convention, call).is_none() {
            jumps.push(call);
        }
    }
}

/// Whether a callee could be given the address of something in this function's frame.
fn lends_stack(func: &Function) -> bool {
    use Opcode::{DynStackAlloc, FrameAddress, FrameIndex, VaStart};
    let mut insts = func.layout().flat_map(|block| func.insts(block));
    func.signature.params.iter().any(|param| matches!(param.abi.passing, Passing::ByValue(_)))
        || insts.any(|inst| {
            matches!(func[inst].opcode, FrameIndex | DynStackAlloc | VaStart | FrameAddress)
        })
}

/// Why the callee cannot take the place of this function, which has `convention`.
fn obstacle(
    module: &Module,
    func: &Function,
    convention: &Convention,
    call: Inst,
) -> Option<&'static str> {
    if func.call(call).conv != func.signature.conv {
        return Some("its calling convention is not the caller's");
    }
    let jump = Jump::new(func, convention, call);
    let Jump { own, new, is_shifted, .. } = &jump;
    // Moving a `byval` argument takes two copies, which is worth it only where a jump is promised.
    let may_copy = func.call(call).must_jump();
    let own_align = if *is_shifted { Align::STACK } else { own.stack_align.max(Align::STACK) };
    if new.stack_bytes > own.stack_bytes && convention.popped_bytes.is_none() {
        Some("its arguments need more of the stack than the caller's")
    } else if new.stack_align > own_align {
        Some("its arguments need more alignment than the caller's")
    } else if !may_copy && !moved_copies(func, convention, call).is_empty() {
        Some("a `byval` argument is not the caller's own")
    } else if !keeps_preserved(module, func, convention, call, new, |index| jump.is_own(index)) {
        Some("it changes a register that the caller has to preserve")
    } else {
        None
    }
}

/// Whether the registers that `func` preserves are as its caller left them, both at the jump and
/// when the callee returns. Only some conventions preserve registers of arguments or results.
fn keeps_preserved(
    module: &Module,
    func: &Function,
    convention: &Convention,
    call: Inst,
    arguments: &Assignment,
    is_own: impl Fn(usize) -> bool,
) -> bool {
    let own_results = convention.assign_results(func.signature.results.iter().map(|it| it.ty));
    let results = convention.assign_results(func.defs(call).iter().map(|&reg| func.ty(reg)));
    let preserved = convention.preserved_beside(&own_results);
    let mut changed = results.register_set();
    for (index, &location) in arguments.locations.iter().enumerate() {
        if let Location::Register(register) | Location::Bits(register) = location
            && preserved.contains(register)
            && !is_own(index)
        {
            changed = changed.with(register);
        }
    }
    if func.call(call).named_args.is_some()
        && let Some(register) = convention.vector_count
    {
        changed = changed.with(register);
    }
    if needs_address(module, convention, func.call(call).callee) {
        changed = changed.with(convention.callee);
    }
    (changed & preserved).is_empty()
}

/// The last instruction before `last` that has side effects, or the one at the [`HORIZON`].
fn effect_before(func: &Function, last: Inst) -> Option<Inst> {
    let earlier = successors(func.prev_inst(last), |&inst| func.prev_inst(inst));
    for (count, inst) in earlier.take_while(|&inst| func[inst].opcode != Opcode::Phi).enumerate() {
        if count == HORIZON || func.has_side_effects(inst) {
            return Some(inst);
        }
    }
    None
}

/// The call in `block` after which the function does nothing but return its results.
fn returned_call(func: &Function, convention: &Convention, block: Block) -> Option<Inst> {
    let last = terminator(func, block);
    let ret = match func[last].opcode {
        Opcode::Br => terminator(func, func.blocks_of(last)[0]),
        _ => last,
    };
    if func[ret].opcode != Opcode::Ret || ret != last && effect_before(func, ret).is_some() {
        return None;
    }
    let call = effect_before(func, last).filter(|&inst| func[inst].opcode == Opcode::Call)?;
    let values = func.uses(ret);
    let results = func.defs(call);
    let returned_pointer = struct_return(func, call).filter(|_| convention.returns_struct_pointer);
    let left = if results.is_empty() { returned_pointer.as_slice() } else { results };
    let is_left = |(&value, &result)| origin(func, convention, value, call, ret) == Some(result);
    let is_returned = values.len() <= left.len() && values.iter().zip(left).all(is_left);
    let count_stacked = |regs: &[Reg]| {
        regs.iter().filter(|&&reg| convention.is_on_float_stack(func.ty(reg))).count()
    };
    (is_returned && count_stacked(values) == count_stacked(results)).then_some(call)
}

/// The `sret` argument of `call`.
fn struct_return(func: &Function, call: Inst) -> Option<Reg> {
    let abis = func.abis(func.call(call).args);
    let index = abis.iter().position(|abi| abi.passing == Passing::StructReturn)?;
    Some(func.uses(call)[index])
}

/// The value whose register already holds `value` on the way from `call` to `ret`, if one does.
fn origin(
    func: &Function,
    convention: &Convention,
    mut value: Reg,
    call: Inst,
    ret: Inst,
) -> Option<Reg> {
    use Opcode::*;
    let call_block = func.block_of(call);
    let ret_block = func.block_of(ret);
    let extended_bits = if convention.extends_words { u64::BITS } else { u32::BITS };
    // An extension that lies on the way, and that the callee must have done.
    let mut extension = None;
    for _ in 0..HORIZON {
        let Some(def) = func.def(value) else { break };
        let uses = func.uses(def);
        let [to, from] = func.types(def);
        let is_between = func.block_of(def) == ret_block && ret_block != call_block;
        let may_extend = extension.is_none() && to.is_scalar_int() && to.bits() <= extended_bits;
        value = match func[def].opcode {
            Phi if is_between && uses.len() <= WIDEST_PHI => {
                uses[func.blocks_of(def).iter().position(|&block| Some(block) == call_block)?]
            }
            Trunc | Anyext | PtrToInt | IntToPtr | Freeze | Bitcast
                if Bank::of(to) == Bank::of(from) =>
            {
                uses[0]
            }
            Zext | Sext | SextInreg | And if may_extend => {
                extension = Some(extension_of(func, def)?);
                uses[0]
            }
            _ => break,
        };
    }
    let Some(extension) = extension else { return Some(value) };
    let index = func.defs(call).iter().position(|&result| result == value)?;
    let promised = func.abis(func.call(call).results)[index].extension;
    (extension == (promised, func.ty(value).bits())).then_some(value)
}

/// How `inst` extends its first operand, and from how many bits.
fn extension_of(func: &Function, inst: Inst) -> Option<(Extension, u32)> {
    let [_, from] = func.types(inst);
    match func[inst].opcode {
        Opcode::Zext => Some((Extension::Zero, from.bits())),
        Opcode::Sext => Some((Extension::Sign, from.bits())),
        Opcode::SextInreg => Some((Extension::Sign, func[inst].imm.int() as u32)),
        _ => {
            let mask = func.constant(func.uses(inst)[1])?;
            let is_low_bits = mask & mask.wrapping_add(1) == 0;
            is_low_bits.then(|| (Extension::Zero, mask.trailing_ones()))
        }
    }
}
