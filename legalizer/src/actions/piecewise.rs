//! Does the same operation on other types: converts the uses, repeats the instruction for each
//! piece, and converts the results back. Widening, padding, splitting and bitcasting are all this.

use legato_mir::opcode::Operand;
use legato_mir::{Cursor, Extension, Function, Imm, Inst, Opcode, Reg, Regs, Type};
use smallvec::{SmallVec, smallvec};

use crate::Editor;
use crate::types::{I1, I64, WORD_BITS};

/// What becomes of one operand.
#[derive(Clone, Copy)]
pub(super) enum Conversion {
    /// Its elements become this integer. A result is truncated back, or sign-extended.
    Resize(Type, Extension),
    /// Its elements become this float.
    Format(Type),
    /// It is bitcast to integers as wide as its elements.
    ToInt,
    /// A multiword integer is cut into its words.
    Words,
    /// A vector is padded to so many lanes.
    Pad(u32),
    /// A vector is cut into vectors of so many lanes, and one for the rest.
    Split(u32),
    /// A vector is cut into its lanes.
    Lanes,
}

impl Conversion {
    /// The types of the pieces that a `ty` becomes.
    pub(super) fn types(self, ty: Type) -> SmallVec<[Type; 8]> {
        match self {
            Conversion::Resize(element, _) | Conversion::Format(element) => {
                smallvec![ty.with_element(element)]
            }
            Conversion::ToInt => smallvec![ty.as_int()],
            Conversion::Words => smallvec![I64; (ty.bits() / WORD_BITS) as usize],
            Conversion::Pad(lanes) => smallvec![ty.vector(lanes)],
            Conversion::Split(lanes) => {
                let starts = (0..ty.lanes()).step_by(lanes as usize);
                starts.map(|start| ty.vector(lanes.min(ty.lanes() - start))).collect()
            }
            Conversion::Lanes => smallvec![ty.element(); ty.lanes() as usize],
        }
    }

    /// Converts `value` to its pieces.
    pub(super) fn pieces(self, editor: &mut Editor, value: Reg) -> Regs {
        let types = self.types(editor.ty(value));
        match self {
            Conversion::Resize(_, extension) => {
                smallvec![editor.resize(value, types[0], extension)]
            }
            Conversion::Format(_) => smallvec![editor.convert_float(value, types[0])],
            Conversion::Words => editor.words(value),
            Conversion::ToInt | Conversion::Pad(_) | Conversion::Split(_) | Conversion::Lanes => {
                regroup(editor, value, &types)
            }
        }
    }

    /// Converts `pieces` back to the `ty` that they stand for.
    fn reassemble(self, editor: &mut Editor, ty: Type, pieces: &[Reg]) -> Reg {
        match self {
            Conversion::Resize(..) => editor.sext(pieces[0], ty),
            Conversion::Format(_) => editor.convert_float(pieces[0], ty),
            _ => editor.join(ty, pieces),
        }
    }
}

/// The bits of `value` in pieces of `types`. The pieces of a splat are splats.
fn regroup(editor: &mut Editor, value: Reg, types: &[Type]) -> Regs {
    if let Some(scalar) = editor.func.splat(value)
        && editor.ty(scalar) == types[0].element()
    {
        types.iter().map(|&ty| editor.splat(ty, scalar)).collect()
    } else if let &[ty] = types {
        smallvec![editor.reinterpret(value, ty)]
    } else {
        editor.cut(value, types)
    }
}

/// Replaces `inst`, which has one result, by a copy of it for each piece.
///
/// `convert` says what becomes of each operand. One that it leaves alone is given to every piece.
pub(super) fn piecewise(
    editor: &mut Editor,
    inst: Inst,
    convert: impl Fn(Operand, Type) -> Option<Conversion>,
) {
    piecewise_as(editor, inst, editor.func[inst].opcode, convert);
}

/// As [`piecewise`], with another `opcode` of the same form.
pub(super) fn piecewise_as(
    editor: &mut Editor,
    inst: Inst,
    opcode: Opcode,
    convert: impl Fn(Operand, Type) -> Option<Conversion>,
) {
    debug_assert_eq!(editor.func.defs(inst).len(), 1);
    let form = opcode.form();
    let is_phi = opcode == Opcode::Phi;

    let mut pieces_of_uses: SmallVec<[Regs; 3]> = SmallVec::new();
    for index in 0..editor.func.uses(inst).len() {
        let value = editor.func.uses(inst)[index];
        if is_phi {
            // An incoming value is converted in its predecessor.
            editor.cursor = editor.func.end_of(editor.func.blocks_of(inst)[index]);
        }
        pieces_of_uses.push(match convert(form.use_(index), editor.ty(value)) {
            Some(conversion) => conversion.pieces(editor, value),
            None => smallvec![value],
        });
    }

    let ty = editor.ty(editor.func.defs(inst)[0]);
    let conversion = convert(form.def(0), ty);
    let types = conversion.map_or_else(|| smallvec![ty], |conversion| conversion.types(ty));
    if is_phi {
        // New phis go first, so that `after_phis` never has to walk past them.
        editor.cursor = before_phis(editor.func, inst);
    }
    let mut results = Regs::new();
    for (index, &ty) in types.iter().enumerate() {
        let piece = |pieces: &Regs| pieces[index.min(pieces.len() - 1)];
        let uses: Regs = pieces_of_uses.iter().map(piece).collect();
        results.push(build_like(editor, inst, opcode, ty, &uses));
    }

    if is_phi {
        editor.cursor = after_phis(editor.func, inst);
    }
    let result = match conversion {
        Some(conversion) => conversion.reassemble(editor, ty, &results),
        None => results[0],
    };
    editor.finish(&[result]);
}

/// The start of the block of `phi`.
fn before_phis(func: &Function, phi: Inst) -> Cursor {
    let block = func.block_of(phi).expect("the phi is not erased yet");
    Cursor::Before(func.first_inst(block).expect("the block has the phi"))
}

/// The place after the last phi in the block of `phi`.
fn after_phis(func: &Function, phi: Inst) -> Cursor {
    let mut inst = phi;
    while func[inst].opcode == Opcode::Phi {
        inst = func.next_inst(inst).expect("a block has a terminator");
    }
    Cursor::Before(inst)
}

/// Builds an instruction with the immediate of `inst`, and gives its result.
fn build_like(editor: &mut Editor, inst: Inst, opcode: Opcode, ty: Type, uses: &[Reg]) -> Reg {
    match editor.func[inst].imm {
        Imm::Blocks(_) => {
            let blocks: SmallVec<[_; 4]> = editor.func.blocks_of(inst).into();
            let blocks = editor.func.add_blocks(blocks);
            editor.value(opcode, ty, uses, blocks)
        }
        // A vector comparison may have wide lanes, but a scalar one gives an i1.
        imm @ (Imm::IntPredicate(_) | Imm::FloatPredicate(_)) if !ty.is_vector() => {
            let flag = editor.value(opcode, I1, uses, imm);
            editor.sext(flag, ty)
        }
        imm => editor.value(opcode, ty, uses, imm),
    }
}
