//! Atomic accesses in terms of `G_ATOMIC_CMPXCHG`, and those of 128 bits as calls of libatomic.

use legato_mir::{
    Align, Cursor, Function, Imm, Inst, IntPredicate, Mem, Opcode, Ordering, Reg, Type,
};

use crate::Editor;
use crate::actions::libcall;
use crate::types::*;

/// Tries to exchange the old value for the new until no other thread has come in between.
pub(super) fn update(editor: &mut Editor, inst: Inst) -> Reg {
    let ([address, operand], opcode) = (editor.operands(), editor.func[inst].opcode);
    let ty = editor.ty(operand);
    let mem = Mem { ty: ty.as_int(), ..editor.func[inst].imm.mem() };
    // The first value is only a guess, so a wide one may be torn.
    let atomic = (mem.ty != I128).then_some(Ordering::Relaxed);
    let guess = editor.load(address, Mem { atomic, ..mem });
    let [head, body, tail] = editor.open_loop();
    let expected = editor.func.add_reg(mem.ty);
    let mut new = operand;
    if let Some(operation) = opcode.atomic_operation() {
        let old = editor.bitcast(expected, ty);
        new = editor.op(operation, &[old, operand]);
    }
    let new = if opcode == Opcode::AtomicNand { editor.not(new) } else { editor.to_int(new) };
    let found = exchange_if(editor, [address, expected, new], mem);
    let has_changed = editor.icmp(IntPredicate::Ne, found, expected);
    editor.br_cond(has_changed, body, tail);
    editor.cursor = editor.func.start_of(body);
    editor.with_blocks(Opcode::Phi, &[expected], &[guess, found], &[head, body]);
    editor.cursor = Cursor::Before(inst);
    editor.bitcast(found, ty)
}

fn exchange_if(editor: &mut Editor, uses: [Reg; 3], mem: Mem) -> Reg {
    editor.value(Opcode::CompareExchange, mem.ty, &uses, Imm::Mem(mem))
}

pub(crate) fn is_atomic(func: &Function, inst: Inst) -> bool {
    func[inst].imm.mem().atomic.is_some()
}

/// An atomic load, store or `G_ATOMIC_CMPXCHG` of an `i128`. A target that has the last takes the
/// halves as two lanes, and does the other two by it.
pub(crate) fn double_word(editor: &mut Editor, inst: Inst) {
    let (opcode, mem) = (editor.func[inst].opcode, editor.func[inst].imm.mem());
    let pair = I64.vector(2);
    if !editor.is_native(Opcode::CompareExchange, pair) {
        return call_library(editor, opcode);
    }
    let result = match *editor.func.uses(inst) {
        [address] => {
            let zero = editor.constant(I128, 0);
            exchange_if(editor, [address, zero, zero], mem)
        }
        [value, address] => {
            editor.value(Opcode::AtomicExchange, I128, &[address, value], Imm::Mem(mem));
            return;
        }
        _ => {
            let [address, expected, new] = editor.operands();
            let [expected, new] = [expected, new].map(|value| editor.bitcast(value, pair));
            let old = exchange_if(editor, [address, expected, new], Mem { ty: pair, ..mem });
            editor.bitcast(old, I128)
        }
    };
    editor.finish(&[result]);
}

fn call_library(editor: &mut Editor, opcode: Opcode) {
    /// C's `memory_order_seq_cst`, which serves for every order.
    const SEQUENTIAL: i64 = 5;
    let order = editor.constant(I32, SEQUENTIAL);
    let call = |editor: &mut Editor, name: &str, ty: Type, arguments: &[Reg]| {
        libcall::call(editor, format_args!("__atomic_{name}_16"), ty, arguments)
    };
    let result = match opcode {
        Opcode::Load => {
            let [address] = editor.operands();
            call(editor, "load", I128, &[address, order])
        }
        Opcode::Store => {
            let [value, address] = editor.operands();
            call(editor, "store", I8, &[address, value, order]);
            return;
        }
        _ => {
            let ([address, expected, new], plain) =
                (editor.operands(), Mem::new(I128, Align::STACK));
            let old = editor.temporary(I128.bytes());
            editor.store(expected, old, plain);
            call(editor, "compare_exchange", I8, &[address, old, new, order, order]);
            editor.load(old, plain)
        }
    };
    editor.finish(&[result]);
}
