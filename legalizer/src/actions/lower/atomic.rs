//! Atomic accesses in terms of `G_ATOMIC_CMPXCHG`, and those of 128 bits as calls of libatomic.

use legato_mir::{
    Align, Cursor, Function, Imm, Inst, IntPredicate, Mem, Opcode, Ordering, Reg, Type,
};

use crate::Editor;
use crate::actions::libcall;
use crate::types::*;

/// An atomic read-modify-write as a compare-and-swap loop. Gives the old value.
pub(super) fn read_modify_write(editor: &mut Editor, inst: Inst) -> Reg {
    let [address, operand] = editor.operands();
    let opcode = editor.func[inst].opcode;
    let ty = editor.ty(operand);
    let mem = Mem { ty: ty.as_int(), ..editor.imm().mem() };
    // The first value is only a guess, so a wide one may be torn.
    let atomic = if mem.ty == I128 { None } else { Some(Ordering::Relaxed) };
    let guess = editor.load(address, Mem { atomic, ..mem });

    let [preheader, body, exit] = editor.open_loop();
    let expected = editor.func.add_reg(mem.ty);
    let new = match opcode.atomic_operation() {
        Some(operation) => {
            let old = editor.bitcast(expected, ty);
            editor.op(operation, &[old, operand])
        }
        None => operand,
    };
    let new = if opcode == Opcode::AtomicNand { editor.not(new) } else { editor.to_int(new) };
    let found = compare_exchange(editor, [address, expected, new], mem);
    let has_changed = editor.icmp(IntPredicate::Ne, found, expected);
    editor.br_cond(has_changed, body, exit);
    editor.cursor = editor.func.start_of(body);
    editor.with_blocks(Opcode::Phi, &[expected], &[guess, found], &[preheader, body]);

    editor.cursor = Cursor::Before(inst);
    editor.bitcast(found, ty)
}

/// A `G_ATOMIC_CMPXCHG` of an address, the expected value and the new one. Gives the old value.
fn compare_exchange(editor: &mut Editor, uses: [Reg; 3], mem: Mem) -> Reg {
    editor.value(Opcode::CompareExchange, mem.ty, &uses, Imm::Mem(mem))
}

/// A `G_ATOMIC_CMPXCHG` that was legalized for a machine that has it, on one that does not.
pub(crate) fn exchange_word_pair(editor: &mut Editor, inst: Inst) {
    let [address, expected, new] = editor.operands();
    let pair = editor.ty(expected);
    let mem = Mem { ty: I128, ..editor.func[inst].imm.mem() };
    let expected = editor.bitcast(expected, I128);
    let new = editor.bitcast(new, I128);
    let old = compare_exchange(editor, [address, expected, new], mem);
    let result = editor.bitcast(old, pair);
    editor.finish(&[result]);
}

/// Whether a load or a store is atomic.
pub(crate) fn is_atomic(func: &Function, inst: Inst) -> bool {
    func[inst].imm.mem().atomic.is_some()
}

/// An atomic load, store or `G_ATOMIC_CMPXCHG` of an `i128`. A target that has the last takes the
/// halves as two lanes, and does the other two by it.
pub(crate) fn double_word(editor: &mut Editor, inst: Inst) {
    let opcode = editor.func[inst].opcode;
    let mem = editor.imm().mem();
    let pair = I64.vector(2);
    if !editor.is_native(Opcode::CompareExchange, pair) {
        if mem.trap.is_some() {
            probe(editor, inst, mem);
        }
        call_libatomic(editor, opcode);
        return;
    }
    match opcode {
        Opcode::Load => {
            // Exchanging zero for zero changes nothing, whatever is there.
            let [address] = editor.operands();
            let zero = editor.constant(I128, 0);
            let value = compare_exchange(editor, [address, zero, zero], mem);
            editor.finish(&[value]);
        }
        Opcode::Store => {
            let [value, address] = editor.operands();
            editor.value(Opcode::AtomicExchange, I128, &[address, value], Imm::Mem(mem));
        }
        _ => {
            let [address, expected, new] = editor.operands();
            let expected = editor.bitcast(expected, pair);
            let new = editor.bitcast(new, pair);
            let old = compare_exchange(editor, [address, expected, new], Mem { ty: pair, ..mem });
            let old = editor.bitcast(old, I128);
            editor.finish(&[old]);
        }
    }
}

/// Touches the first word of an atomic access, so that a fault has its trap code. One in a library
/// would have none. The access is aligned, so all of it lies in that word's page.
fn probe(editor: &mut Editor, inst: Inst, mem: Mem) {
    let opcode = editor.func[inst].opcode;
    let address = editor.func.uses(inst)[usize::from(opcode == Opcode::Store)];
    let word = Mem { ty: I64, atomic: Some(Ordering::Relaxed), ..mem };
    if opcode == Opcode::Load {
        editor.load(address, word);
    } else {
        let zero = editor.constant(I64, 0);
        compare_exchange(editor, [address, zero, zero], word);
    }
}

/// Replaces an atomic load, store or `G_ATOMIC_CMPXCHG` of an `i128` by a call.
fn call_libatomic(editor: &mut Editor, opcode: Opcode) {
    /// C's `memory_order_seq_cst`, which serves for every order.
    const SEQ_CST: i64 = 5;
    let order = editor.constant(I32, SEQ_CST);
    let call = |editor: &mut Editor, name: &str, ty: Type, arguments: &[Reg]| {
        libcall::call(editor, format_args!("__atomic_{name}_16"), ty, arguments)
    };
    match opcode {
        Opcode::Load => {
            let [address] = editor.operands();
            let value = call(editor, "load", I128, &[address, order]);
            editor.finish(&[value]);
        }
        Opcode::Store => {
            let [value, address] = editor.operands();
            call(editor, "store", I8, &[address, value, order]);
        }
        _ => {
            // The library takes the expected value in memory, and leaves the old one there.
            let [address, expected, new] = editor.operands();
            let mem = Mem::new(I128, Align::STACK);
            let slot = editor.temporary(I128.bytes());
            editor.store(expected, slot, mem);
            call(editor, "compare_exchange", I8, &[address, slot, new, order, order]);
            let old = editor.load(slot, mem);
            editor.finish(&[old]);
        }
    }
}
