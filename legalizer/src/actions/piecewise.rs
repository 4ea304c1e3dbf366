//! Does the same operation on other types: converts the uses, repeats the instruction for each
//! piece, and converts the results back. Widening, padding, splitting and bitcasting are all this.

use legato_mir::opcode::Operand;
use legato_mir::{Cursor, Extension, Imm, Inst, Opcode, Reg, Regs, Type};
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
    ToInt,
    Words,
    Pad(u32),
    Split(u32),
    Lanes,
}

impl Conversion {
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

    pub(super) fn pieces(self, editor: &mut Editor, value: Reg) -> Regs {
        let types = self.types(editor.ty(value));
        match self {
            Conversion::Resize(_, extension) => {
                smallvec![editor.resize(value, types[0], extension)]
            }
            Conversion::Format(_) => smallvec![editor.convert_float(value, types[0])],
            Conversion::Words => editor.words(value),
            _ => match editor
                .func
                .splat(value)
                .filter(|&scalar| editor.ty(scalar) == types[0].element())
            {
                Some(scalar) => types.iter().map(|&ty| editor.splat(ty, scalar)).collect(),
                None if types.len() == 1 => smallvec![editor.reinterpret(value, types[0])],
                None => editor.cut(value, &types),
            },
        }
    }

    fn whole(self, editor: &mut Editor, ty: Type, pieces: &[Reg]) -> Reg {
        match self {
            Conversion::Resize(..) => editor.sext(pieces[0], ty),
            Conversion::Format(_) => editor.convert_float(pieces[0], ty),
            _ => editor.join(ty, pieces),
        }
    }
}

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
    let (form, is_phi) = (opcode.form(), opcode == Opcode::Phi);
    let mut uses: SmallVec<[Regs; 3]> = SmallVec::new();
    for index in 0..editor.func.uses(inst).len() {
        let value = editor.func.uses(inst)[index];
        if is_phi {
            editor.cursor = editor.func.end_of(editor.func.blocks_of(inst)[index]);
        }
        let conversion = convert(form.use_(index), editor.ty(value));
        uses.push(
            conversion
                .map_or_else(|| smallvec![value], |conversion| conversion.pieces(editor, value)),
        );
    }
    let ty = editor.ty(editor.func.defs(inst)[0]);
    debug_assert_eq!(editor.func.defs(inst).len(), 1);
    let conversion = convert(form.def(0), ty);
    let types = conversion.map_or_else(|| smallvec![ty], |conversion| conversion.types(ty));
    if is_phi {
        // New phis go first, so that the walk to the end of the phis never passes them.
        let block = editor.func.block_of(inst).expect("the phi stands");
        editor.cursor =
            Cursor::Before(editor.func.first_inst(block).expect("the block has the phi"));
    }
    let piece = |(index, &ty): (usize, &Type)| {
        let uses: Regs = uses.iter().map(|pieces| pieces[index.min(pieces.len() - 1)]).collect();
        repeat(editor, inst, opcode, ty, &uses)
    };
    let pieces: Regs = types.iter().enumerate().map(piece).collect();
    if is_phi {
        let func = &*editor.func;
        let mut rest = std::iter::successors(Some(inst), |&inst| func.next_inst(inst));
        editor.cursor = Cursor::Before(
            rest.find(|&inst| func[inst].opcode != Opcode::Phi).expect("a block has a terminator"),
        );
    }
    let result = conversion.map_or(pieces[0], |conversion| conversion.whole(editor, ty, &pieces));
    editor.finish(&[result]);
}

/// An instruction with the immediate of `inst`.
fn repeat(editor: &mut Editor, inst: Inst, opcode: Opcode, ty: Type, uses: &[Reg]) -> Reg {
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
