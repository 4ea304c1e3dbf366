//! Puts a callee's body in the place of a call.
//!
//! ```text
//! bb.0:                              bb.0:
//!   %r = G_CALL @abs(%x)               %negative = G_ICMP intpred(slt), %x, %zero
//!   G_STORE %r, %p                     G_BRCOND %negative, bb.1 ...
//!                                    bb.1:
//!                                      %n = G_SUB %zero, %x
//!                                      G_BR bb.3
//!                                    ...
//!                                    bb.3:
//!                                      %r = G_PHI %n, bb.1, %x, bb.2
//!                                      G_STORE %r, %p
//! ```

use legato_mir::{
    Align, Builder, Copier, Cursor, Function, Id, Imm, Inst, Opcode, Param, Passing, Regs, Slot,
    StackSlot, Type,
};

use super::{Summary, obstacles, unwinding};

/// `copies` gains those that define the call's results.
pub(super) fn inline_call(
    func: &mut Function,
    site: Inst,
    inner: &Function,
    summary: &Summary,
    copier: &mut Copier,
    copies: &mut Vec<Inst>,
) {
    let handler = (func[site].opcode == Opcode::Invoke).then(|| unwinding::Handler::of(func, site));
    let call = if handler.is_some() { unwinding::drop_unwind_edge(func, site) } else { site };
    obstacles::inherit_attributes(&mut func.attributes, inner.attributes);
    if summary.reads_selectors {
        let types = &mut func.exceptions.types;
        types.extend(inner.exceptions.types.iter().skip(types.len()));
    }

    let first_slot = func.slots.len();
    let first_inst = func.inst_count();
    let start = func.prev_inst(call);
    let head = func.block_of(call).expect("the call is not erased");
    let arguments = pass_arguments(func, call, &inner.signature.params);
    let may_leave_frame = func.call(call).tail.is_some() && func.slots.len() == first_slot;
    let is_straight = summary.is_straight;
    let cursor = if is_straight {
        Cursor::Before(call)
    } else {
        func.split_block(call);
        Cursor::End(head)
    };
    copier.splice(inner, func, cursor, &arguments, func[call].location);

    let mut made: Vec<Inst> = (first_inst..func.inst_count()).map(Inst::new).collect();
    if summary.limits_stack {
        // The callee's frame is now a part of the caller's, which has a limit of its own.
        made.retain(|&inst| {
            let is_limit = func[inst].opcode == Opcode::StackLimit;
            if is_limit {
                func.erase(inst);
            }
            !is_limit
        });
    }
    for &inst in &made {
        // A call that may have been lent some of the caller's frame is no tail call.
        if let Imm::Call(site) = func[inst].imm
            && !may_leave_frame
        {
            func.calls[site].tail = None;
        }
    }
    let returns: Vec<Inst> =
        made.iter().copied().filter(|&it| func[it].opcode == Opcode::Ret).collect();
    let first = start.map_or(func.first_inst(head), |start| func.next_inst(start));
    mark_lifetimes(func, first_slot, &made, [first.expect("a body is not empty"), call]);
    connect_returns(func, call, &returns, is_straight, copies);
    if let Some(handler) = handler {
        handler.catch(func, &made);
    }
}

/// The value of each parameter. What is passed by value is copied to a new slot.
fn pass_arguments(func: &mut Function, call: Inst, params: &[Param]) -> Regs {
    let mut arguments = Regs::from_slice(&func.uses(call)[..params.len()]);
    for (index, param) in params.iter().enumerate() {
        let Passing::ByValue(size) = param.abi.passing else { continue };
        // The stack gives each argument at least the alignment of a word.
        let align = param.abi.align.max(Align::natural(Type::P0));
        let slot = func.slots.push(StackSlot::new(size, align));
        let mut builder = Builder::before(func, call);
        let copy = builder.frame_index(slot);
        let length = builder.constant(Type::I64, size.into());
        builder.inst(Opcode::Memcpy, &[], &[copy, arguments[index], length], Imm::None);
        arguments[index] = copy;
    }
    arguments
}

/// Gives the new slots that have no markers a life from before `first` up to `last`. They can then
/// share their memory, and carry no value round a loop of the caller.
fn mark_lifetimes(func: &mut Function, first_slot: usize, made: &[Inst], [first, last]: [Inst; 2]) {
    let mut is_marked = vec![false; func.slots.len() - first_slot];
    for &inst in made {
        if matches!(func[inst].opcode, Opcode::LifetimeStart | Opcode::LifetimeEnd) {
            is_marked[func[inst].imm.slot().index() - first_slot] = true;
        }
    }
    let location = func[last].location;
    for (index, is_marked) in (first_slot..).zip(is_marked) {
        let slot = Slot::new(index);
        // A collector may look at a root outside its lifetime, so it has to keep its contents.
        if !is_marked && func.slots[slot].size > 0 && !func.slots[slot].is_root {
            let imm = Imm::Slot(slot);
            func.insert(Cursor::Before(first), location, Opcode::LifetimeStart, &[], &[], imm);
            func.insert(Cursor::Before(last), location, Opcode::LifetimeEnd, &[], &[], imm);
        }
    }
}

/// Has the callee's returns lead to where `call` is, and removes that.
fn connect_returns(
    func: &mut Function,
    call: Inst,
    returns: &[Inst],
    is_straight: bool,
    copies: &mut Vec<Inst>,
) {
    let tail = func.block_of(call).expect("the call is not erased");
    let sources: Vec<_> = returns.iter().filter_map(|&ret| func.block_of(ret)).collect();
    for (index, result) in Regs::from_slice(func.defs(call)).into_iter().enumerate() {
        let values: Regs = returns.iter().map(|&ret| func.uses(ret)[index]).collect();
        let first = func.first_inst(tail).expect("the call is there");
        let mut builder = Builder::before(func, call);
        match values[..] {
            [] => _ = builder.inst(Opcode::ImplicitDef, &[result], &[], Imm::None),
            [only] => copies.push(builder.copy(result, only)),
            _ => {
                builder.cursor = Cursor::Before(first);
                builder.with_blocks(Opcode::Phi, &[result], &values, &sources);
            }
        }
    }
    for &ret in returns {
        if !is_straight {
            Builder::before(func, ret).br(tail);
        }
        func.erase(ret);
    }
    func.erase(call);
}
