//! `G_VAARG` and `G_VACOPY`, on the `va_list` of the function's own convention.

use legato_abi::Convention;
use legato_mir::{Align, Imm, Inst, Mem, Opcode, Param, Reg, Regs, Type};

use super::values::join_values;
use crate::Editor;

fn own_convention(editor: &Editor) -> &'static Convention {
    editor.rules.platform.convention(editor.func.signature.conv)
}

/// Reads an unnamed argument in the parts that a call would pass it in.
pub(crate) fn next_argument(editor: &mut Editor, inst: Inst) {
    let convention = own_convention(editor);
    let [list] = editor.operands();
    let param = Param::from(editor.func.types(inst)[0]);
    let shape = convention.shape(param);
    let value = if shape.is_word_pair() {
        let whole = read(editor, convention, list, Type::I128);
        editor.reinterpret(whole, param.ty)
    } else {
        let parts = (0..shape.count).map(|_| read(editor, convention, list, shape.part));
        let parts: Regs = parts.collect();
        join_values(editor, convention, &parts, &[param])[0]
    };
    editor.finish(&[value]);
}

fn read(editor: &mut Editor, convention: &Convention, list: Reg, ty: Type) -> Reg {
    let address = (convention.va_list.next)(editor, list, ty);
    editor.load(address, Mem::new(ty, Align::ONE))
}

pub(crate) fn copy_list(editor: &mut Editor, _: Inst) {
    let [to, from] = editor.operands();
    let bytes = own_convention(editor).va_list.bytes;
    let length = editor.constant(Type::I64, bytes.into());
    editor.inst(Opcode::Memcpy, &[], &[to, from, length], Imm::None);
}
