//! Expresses an operation by simpler ones, at its own type: scalar or vector, of any width.

mod atomic;
mod bits;
mod convert;
mod copy;
mod float;
mod formats;
mod integer;
mod memory;
mod overflow;
mod signs;
mod switch;
mod vector;

use legato_mir::{Imm, Inst, Opcode};

pub(crate) use atomic::{double_word, is_atomic};
pub(crate) use copy::{copy_in_a_loop, inline_copy, is_short_copy};
pub(crate) use signs::{compared_lanes, gather_mask};
pub(crate) use vector::extends_a_mask;

use crate::Editor;

pub(super) fn lower(editor: &mut Editor, inst: Inst) {
    use Opcode::*;
    let (opcode, imm, [ty, _]) =
        (editor.func[inst].opcode, editor.func[inst].imm, editor.func.types(inst));
    let result = match opcode {
        Sext | Zext => integer::extend(editor, opcode, ty),
        SextInreg => integer::extend_sign(editor, imm.int() as u32),
        PtrToInt | IntToPtr | PtrAdd | PtrMask => integer::pointer(editor, opcode, ty),
        Srem | Urem => integer::remainder(editor, opcode),
        Smulh | Umulh => integer::multiply_high(editor, opcode),
        Smin | Smax | Umin | Umax => integer::extreme(editor, opcode),
        Abs => integer::absolute(editor),
        Scmp | Ucmp => integer::three_way(editor, opcode, ty),

        Uaddo | Usubo | Saddo | Ssubo | Uadde | Usube | Sadde | Ssube => {
            return overflow::sum(editor, inst);
        }
        Umulo | Smulo => return overflow::product(editor, opcode),
        UaddSat | UsubSat | SaddSat | SsubSat => overflow::saturating_sum(editor, opcode),
        SshlSat | UshlSat => overflow::saturating_shift(editor, opcode),

        Rotl | Rotr => bits::rotate(editor, opcode),
        Fshl | Fshr => bits::funnel_shift(editor, opcode),
        Ctlz | CtlzZeroUndef | Cttz | CttzZeroUndef => bits::count_zeros(editor, opcode),
        Ctpop => bits::count_ones(editor),
        Bswap => bits::reverse_bytes(editor),
        Bitreverse => bits::reverse_bits(editor),

        Fneg | Fabs | Fcopysign => float::change_sign(editor, opcode),
        Fminnum | Fmaxnum => float::extreme_number(editor, opcode),
        Fminimum | Fmaximum => float::extreme(editor, opcode),
        IsFpclass => float::classify(editor, imm.int() as u32),
        Fma if ty.element_bits() == 16 => float::half_fma(editor),
        Fadd | Fsub | Fmul | Fdiv | Fsqrt | Fma => float::emulate_f80(editor, inst),
        Fpext => formats::extend(editor, ty),
        Fptrunc => formats::truncate(editor, ty),
        Fptosi | Fptoui => convert::to_integer(editor, opcode, ty),
        FptosiSat | FptouiSat => convert::saturate(editor, opcode, ty),
        Sitofp | Uitofp => convert::to_float(editor, opcode, ty),

        Reinterpret => {
            let [value] = editor.operands();
            editor.reinterpret(value, ty)
        }
        Select => vector::select(editor),
        ExtractLane | InsertLane => vector::lane(editor, inst),
        ShuffleVector => vector::shuffle(editor, inst),
        SignBits => signs::sign_bits(editor, editor.func.types(inst)),
        ReduceSeqFadd | ReduceSeqFmul => vector::fold(editor, opcode),

        Load | SextLoad | ZextLoad => memory::load(editor, opcode, ty, imm.mem()),
        Store => return memory::store(editor, imm.mem()),
        _ if matches!(imm, Imm::Mem(_)) => atomic::update(editor, inst),
        DynStackAlloc => memory::allocate_aligned(editor, imm.align()),
        Switch => return switch::switch(editor, inst),
        _ => vector::reduce(editor, opcode),
    };
    editor.finish(&[result]);
}

/// Replaces an instruction that changes nothing by its operand.
pub(crate) fn keep_operand(editor: &mut Editor, _: Inst) {
    let operand: [_; 1] = editor.operands();
    editor.finish(&operand);
}
