//! Moves between values and their parts, in registers and in memory.

use legato_abi::{Convention, part_align};
use legato_mir::{Abi, Align, Imm, Mem, Opcode, Param, Passing, Reg, Regs, Type};
use smallvec::SmallVec;

use crate::Editor;
use crate::types::WORD_BITS;

/// The parts of each of `values`, in a row.
pub(super) fn cut_values(
    editor: &mut Editor,
    convention: &Convention,
    values: &[Reg],
    params: &[Param],
) -> Regs {
    let mut parts = Regs::new();
    for (&value, &param) in values.iter().zip(params) {
        let shape = convention.shape(param);
        let mut whole = value;
        if shape.whole != param.ty {
            whole = editor.resize(value, shape.whole, convention.extension(param));
        }
        let padded = editor.reinterpret(whole, shape.padded());
        parts.extend(editor.cut(padded, &vec![shape.part; shape.count as usize]));
    }
    parts
}

/// The inverse of [`cut_values`].
pub(super) fn join_values(
    editor: &mut Editor,
    convention: &Convention,
    mut parts: &[Reg],
    params: &[Param],
) -> Regs {
    let mut values = Regs::new();
    for &param in params {
        let shape = convention.shape(param);
        let own = parts.split_off(..shape.count as usize).expect("each value has its parts");
        let mut value = editor.join(shape.whole, own);
        if shape.whole != param.ty {
            value = editor.low_bits(value, param.ty);
        }
        values.push(value);
    }
    values
}

/// Converts each of `values` that is a float of another format than its part.
pub(super) fn convert_floats(editor: &mut Editor, values: &mut [Reg], parts: &[Param]) {
    for (value, part) in values.iter_mut().zip(parts) {
        if editor.ty(*value) != part.ty {
            *value = editor.convert_float(*value, part.ty);
        }
    }
}

/// Copies a part that travels by reference, and gives the address of the copy.
pub(super) fn pass_by_reference(editor: &mut Editor, mut value: Reg, part: Param) -> Reg {
    if let Passing::ByValue(size) = part.abi.passing {
        let copy = editor.aligned_temporary(size, part.abi.align);
        let length = editor.constant(Type::I64, size.into());
        editor.inst(Opcode::Memcpy, &[], &[copy, value, length], Imm::None);
        return copy;
    }
    let ty = type_of_copy(part);
    // The callee may read a whole register of a half vector.
    let size = Align::STACK.round_up(ty.bytes().into()) as u32;
    let copy = editor.aligned_temporary(size, part_align(part.ty).max(Align::natural(ty)));
    if ty != part.ty {
        let lanes = editor.bitcast(value, part.ty.as_int());
        value = editor.low_bits(lanes, ty);
    }
    editor.store(value, copy, Mem::new(ty, Align::natural(ty)));
    copy
}

/// In LLVM's copy of a vector that no register holds, each lane takes whole words.
fn type_of_copy(part: Param) -> Type {
    let lane_bits = part.ty.element_bits();
    if !part.abi.like_llvm || !part.ty.is_vector() || lane_bits.is_multiple_of(WORD_BITS) {
        return part.ty;
    }
    part.ty.with_int(lane_bits.next_multiple_of(WORD_BITS))
}

/// The inverse of [`pass_by_reference`].
pub(super) fn receive_by_reference(editor: &mut Editor, address: Reg, part: Param) -> Reg {
    if let Passing::ByValue(_) = part.abi.passing {
        return address;
    }
    let ty = type_of_copy(part);
    let copy = editor.load(address, Mem::new(ty, Align::ONE));
    if ty == part.ty {
        return copy;
    }
    let lanes = editor.low_bits(copy, part.ty.as_int());
    editor.bitcast(lanes, part.ty)
}

/// The parameter that points to the results in memory, which goes before `others`.
pub(super) fn result_pointer(others: &[Param]) -> Param {
    let is_taken = others.iter().any(|param| param.abi.passing == Passing::StructReturn);
    let passing = if is_taken { Passing::Direct } else { Passing::StructReturn };
    Param { ty: Type::P0, abi: Abi { passing, ..Abi::default() } }
}

/// Results in memory, each aligned as its type is.
pub(super) struct ResultArea {
    parts: SmallVec<[(Type, u32); 8]>,
    pub size: u32,
    pub align: Align,
}

impl ResultArea {
    /// `parts` are those of `results`.
    pub fn new(convention: &Convention, results: &[Param], mut parts: &[Param]) -> ResultArea {
        let mut area = ResultArea { parts: SmallVec::new(), size: 0, align: Align::ONE };
        for &result in results {
            let count = convention.shape(result).count as usize;
            // As in LLVM, a vector is aligned and padded to its size, whatever its parts are.
            let align = Align::new(result.ty.bytes().next_power_of_two().into())
                .filter(|_| result.ty.is_vector())
                .unwrap_or(Align::ONE);
            area.pad_to(align);
            for part in parts.split_off(..count).expect("each result has its parts") {
                area.pad_to(part_align(part.ty));
                area.parts.push((part.ty, area.size));
                // A C function may write the padding of an `f80` too.
                area.size += part.ty.bytes().next_power_of_two();
            }
            area.pad_to(align);
        }
        area
    }

    fn pad_to(&mut self, align: Align) {
        self.align = self.align.max(align);
        self.size = align.round_up(self.size.into()) as u32;
    }

    pub fn store(&self, editor: &mut Editor, base: Reg, values: &[Reg]) {
        for (&value, &(ty, offset)) in values.iter().zip(&self.parts) {
            let address = editor.offset(base, offset.into());
            editor.store(value, address, Mem::new(ty, Align::ONE));
        }
    }

    pub fn load(&self, editor: &mut Editor, base: Reg) -> Regs {
        let mut values = Regs::new();
        for &(ty, offset) in &self.parts {
            let address = editor.offset(base, offset.into());
            values.push(editor.load(address, Mem::new(ty, Align::ONE)));
        }
        values
    }
}

#[inline]
pub(super) fn fit_in_registers(convention: &Convention, results: &[Param]) -> bool {
    convention.results_fit(results.iter().map(|result| result.ty))
}
