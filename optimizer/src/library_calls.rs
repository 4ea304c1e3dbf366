//! Does the work of some functions of the C library in place.
//!
//! | Call | Becomes |
//! | --- | --- |
//! | `strlen` of a constant string | Its length |
//! | `memcmp` or `bcmp` of a few bytes, tested for equality | Loads and a comparison |
//! | `sqrt` | `G_FSQRT`, and the call only for a negative operand, which has to set `errno` |

use legato_mir::{
    Align, Builder, Call, Callee, Cursor, FloatPredicate, Function, Imm, Inlining, Inst,
    IntPredicate, Mem, Opcode, Reach, Reg, Type,
};

use crate::Context;
use crate::alias::Address;

/// A longer string is left to the library.
const MAX_STRING: usize = 4096;
/// How many operations a sign is followed through.
const MAX_SIGN_DEPTH: u32 = 4;

pub fn expand_library_calls(func: &mut Function, cx: &mut Context) {
    if !func.calls.iter().any(|call| matches!(call.callee, Callee::Library(_))) {
        return;
    }
    let mut copies = Vec::new();
    // The last call of a block goes first, so that no split moves an instruction a second time.
    let insts: Vec<Inst> = func.layout().flat_map(|block| func.insts(block)).collect();
    for &inst in insts.iter().rev() {
        if func.block_of(inst).is_none() {
            continue;
        }
        let first_made = func.inst_count();
        let (call, reason) = if let Some(call) = fold_length(func, cx, inst, &mut copies) {
            (call, "the length of a constant string")
        } else if let Some(call) = compare_in_place(func, inst, &mut copies) {
            (call, "a test of a few bytes for equality")
        } else if let Some(call) = take_root(func, inst) {
            (call, "a square root, which needs the library only to set `errno`")
        } else {
            continue;
        };
        func.erase(call);
        cx.steps.replaced(func, call, reason, first_made);
    }
    func.forward_copies(&copies);
}

/// The result and the arguments of `inst`, if it calls one of `names` with such values.
fn operands<const N: usize>(
    func: &Function,
    inst: Inst,
    names: &[&str],
    types: [Type; N],
) -> Option<[Reg; N]> {
    if func[inst].opcode != Opcode::Call {
        return None;
    }
    let call = func.call(inst);
    let Callee::Library(name) = call.callee else { return None };
    let operands: [Reg; N] = func.operands(inst).try_into().ok()?;
    let is_free = call.inlining != Inlining::Never && !call.must_jump();
    let agrees = func.defs(inst).len() == 1 && operands.map(|reg| func.ty(reg)) == types;
    (names.contains(&name.as_str()) && is_free && agrees).then_some(operands)
}

fn fold_length(
    func: &mut Function,
    cx: &Context,
    call: Inst,
    copies: &mut Vec<Inst>,
) -> Option<Inst> {
    let [result, string] = operands(func, call, &["strlen"], [Type::I64, Type::P0])?;
    let Address { base, terms, offset } = Address::of(func, string);
    let global = func.def_if(base, Opcode::GlobalValue).filter(|_| terms.is_empty())?;
    let data = cx.globals.constant(func[global].imm.symbol()).filter(|it| it.relocs.is_empty())?;
    let start = usize::try_from(offset).ok()?;
    let rest = (start..data.size as usize).take(MAX_STRING);
    let length =
        rest.map(|index| data.bytes.get(index)).position(|byte| matches!(byte, None | Some(0)))?;
    let mut builder = Builder::before(func, call);
    let length = builder.constant(Type::I64, length as i64);
    copies.push(builder.copy(result, length));
    Some(call)
}

/// `test` may compare the result of a `memcmp` with zero. The bytes are read as one integer, or as two
/// that may overlap.
fn compare_in_place(func: &mut Function, test: Inst, copies: &mut Vec<Inst>) -> Option<Inst> {
    if func[test].opcode != Opcode::Icmp || !func[test].imm.int_predicate().is_equality() {
        return None;
    }
    let [_, order, zero] = func.regs(test);
    let call =
        func.def(order).filter(|_| func.use_count(order) == 1 && func.constant(zero) == Some(0))?;
    let types = [Type::I32, Type::P0, Type::P0, Type::I64];
    let [_, left, right, length] = operands(func, call, &["memcmp", "bcmp"], types)?;
    let word = i64::from(Type::I64.bytes());
    let length = func.constant(length).filter(|length| (1..=2 * word).contains(length))?;
    let size = word.min(1 << length.ilog2());
    let mem = Mem::new(Type::int(8 * size as u32), Align::ONE);
    let mut builder = Builder::before(func, call);
    let mut differs_at = |offset| {
        let [left, right] = [left, right].map(|base| {
            let address = builder.offset(base, offset);
            builder.load(address, mem)
        });
        builder.op(Opcode::Xor, &[left, right])
    };
    let mut difference = differs_at(0);
    if length != size {
        let high = differs_at(length - size);
        difference = builder.op(Opcode::Or, &[difference, high]);
    }
    let differs = builder.icmp_constant(IntPredicate::Ne, difference, 0);
    let differs = builder.cast(Opcode::Zext, Type::I32, differs);
    copies.push(builder.copy(order, differs));
    Some(call)
}

fn take_root(func: &mut Function, call: Inst) -> Option<Inst> {
    let [result, operand] = operands(func, call, &["sqrt"], [Type::F64; 2])
        .or_else(|| operands(func, call, &["sqrtf"], [Type::F32; 2]))?;
    let site = *func.call(call);
    if site.effects.writes == Reach::Nothing || is_never_negative(func, operand, MAX_SIGN_DEPTH) {
        Builder::before(func, call).inst(Opcode::Fsqrt, &[result], &[operand], Imm::None);
        return Some(call);
    }
    let head = func.block_of(call)?;
    let tail = func.split_block(call);
    let slow = func.add_block_after(head);
    let ty = func.ty(result);
    let mut builder = Builder { cursor: Cursor::End(head), ..Builder::before(func, call) };
    let root = builder.op(Opcode::Fsqrt, &[operand]);
    let has_failed = builder.fcmp(FloatPredicate::Uno, root, root);
    let branch = builder.br_cond(has_failed, slow, tail);
    builder.func.mark_unlikely(branch, 0);

    builder.cursor = Cursor::End(slow);
    let failure = builder.func.add_reg(ty);
    builder.call(Call { inlining: Inlining::Never, ..site }, &[failure], &[operand]);
    builder.br(tail);
    builder.cursor = Cursor::Before(call);
    builder.with_blocks(Opcode::Phi, &[result], &[root, failure], &[head, slow]);
    Some(call)
}

/// Whether `value` is zero, positive or a NaN.
fn is_never_negative(func: &Function, value: Reg, depth: u32) -> bool {
    let Some(def) = func.def(value).filter(|_| depth > 0) else { return false };
    let uses = func.uses(def);
    let all_are = || uses.iter().all(|&operand| is_never_negative(func, operand, depth - 1));
    match func[def].opcode {
        Opcode::Fabs | Opcode::Uitofp => true,
        Opcode::Fconstant => func.constant_bits(def, func.ty(value).bits() - 1) & 1 == 0,
        Opcode::Fmul => uses[0] == uses[1] || all_are(),
        Opcode::Fadd | Opcode::Fpext | Opcode::Fptrunc => all_are(),
        _ => false,
    }
}
