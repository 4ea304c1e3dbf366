//! Copies and fills of bytes that call no library.

use legato_mir::{
    Align, Attribute, Cursor, Function, Inst, IntPredicate, Mem, Opcode, Reg, Regs, Type,
};

use super::ONE_IN_EACH_BYTE;
use crate::Editor;
use crate::types::*;

/// A longer copy or fill is left to the C library, or to a loop.
const INLINE_BYTES: u64 = 128;

/// Whether a copy or a fill has a constant length that is worth unrolling.
pub(crate) fn is_short_copy(func: &Function, inst: Inst) -> bool {
    let [_, _, length] = func.regs(inst);
    func.unsigned_constant(length).is_some_and(|length| length <= INLINE_BYTES)
}

/// A copy or a fill, in pieces of one type.
struct Pieces {
    to: Reg,
    /// The source's address, or the byte of a fill.
    from: Reg,
    /// What each piece of a fill holds.
    pattern: Option<Reg>,
    mem: Mem,
}

impl Pieces {
    /// The widest pieces that fit in `length` bytes. There are none if it is zero.
    fn new(editor: &mut Editor, inst: Inst, length: u64) -> Option<Pieces> {
        let [to, from, _] = editor.operands();
        let may_use_vectors = !editor.func.attributes.has(Attribute::NoImplicitFloat);
        let mut types = editor.registers().copy_types(may_use_vectors);
        let ty = types.find(|ty| u64::from(ty.bytes()) <= length)?;
        let opcode = editor.func[inst].opcode;
        let volatile = matches!(opcode, Opcode::MemcpyInline | Opcode::MemsetInline);
        let is_fill = matches!(opcode, Opcode::Memset | Opcode::MemsetInline);
        let pattern = if is_fill { Some(repeat_byte(editor, from, ty)) } else { None };
        Some(Pieces { to, from, pattern, mem: Mem { volatile, ..Mem::new(ty, Align::ONE) } })
    }

    fn size(&self) -> u64 {
        self.mem.ty.bytes().into()
    }

    /// The value of one piece. For a copy, `locate` makes its address from that of the source.
    fn read(&self, editor: &mut Editor, locate: impl FnOnce(&mut Editor, Reg) -> Reg) -> Reg {
        if let Some(pattern) = self.pattern {
            return pattern;
        }
        let address = locate(editor, self.from);
        editor.load(address, self.mem)
    }

    /// Copies or fills the piece at `offset`.
    fn transfer(&self, editor: &mut Editor, offset: Reg) {
        let value = self.read(editor, |editor, from| editor.ptr_add(from, offset));
        let address = editor.ptr_add(self.to, offset);
        editor.store(value, address, self.mem);
    }
}

/// Unrolls a short copy or fill. The last piece may overlap the one before it. All loads come before
/// all stores, so the source may overlap the destination.
pub(crate) fn inline_copy(editor: &mut Editor, inst: Inst) {
    let [_, _, length] = editor.operands();
    let length = editor.known(length).expect("the rule has seen the length");
    let Some(pieces) = Pieces::new(editor, inst, length) else { return };
    let last = length - pieces.size();
    let offsets = (0..length).step_by(pieces.size() as usize).map(|offset| offset.min(last) as i64);
    let read = |offset| pieces.read(editor, |editor, from| editor.offset(from, offset));
    let values: Regs = offsets.clone().map(read).collect();
    for (value, offset) in values.into_iter().zip(offsets) {
        let address = editor.offset(pieces.to, offset);
        editor.store(value, address, pieces.mem);
    }
}

/// Copies or fills from the first piece to the last. An unknown length, which may be zero, is done
/// in bytes.
pub(crate) fn copy_in_a_loop(editor: &mut Editor, inst: Inst) {
    let [_, _, length] = editor.operands();
    let known = editor.known(length);
    let Some(pieces) = Pieces::new(editor, inst, known.unwrap_or(1)) else { return };
    let size = pieces.size() as i64;
    let start = editor.constant(I64, 0);
    let whole_pieces = editor.op_constant(Opcode::And, length, -size);

    let [preheader, header, exit] = editor.open_loop();
    let body = editor.func.add_block_after(header);
    let offset = editor.func.add_reg(I64);
    let is_done = editor.icmp(IntPredicate::Eq, offset, whole_pieces);
    editor.br_cond(is_done, exit, body);
    editor.cursor = Cursor::End(body);
    pieces.transfer(editor, offset);
    let next = editor.op_constant(Opcode::Add, offset, size);
    editor.br(header);
    editor.cursor = editor.func.start_of(header);
    editor.with_blocks(Opcode::Phi, &[offset], &[start, next], &[preheader, body]);

    editor.cursor = Cursor::Before(inst);
    if known.is_some_and(|length| !length.is_multiple_of(pieces.size())) {
        // One more piece, which overlaps the one before it, covers the rest.
        let last = editor.op_constant(Opcode::Sub, length, size);
        pieces.transfer(editor, last);
    }
}

/// The `ty` that has `byte` in each of its bytes.
fn repeat_byte(editor: &mut Editor, byte: Reg, ty: Type) -> Reg {
    if ty.element() == I8 {
        return editor.splat(ty, byte);
    }
    if let Some(byte) = editor.known(byte) {
        return editor.constant(ty, (byte * ONE_IN_EACH_BYTE) as i64);
    }
    let byte = editor.zext(byte, ty);
    editor.op_constant(Opcode::Mul, byte, ONE_IN_EACH_BYTE as i64)
}
