//! Expresses an operation by simpler ones, at its own type: scalar or vector, of any width.

mod atomic;
mod bits;
mod convert;
mod copy;
mod float;
mod formats;
mod integer;
mod masked;
mod memory;
mod overflow;
mod signs;
mod switch;
mod vector;

use legato_mir::{Imm, Inst, Opcode, Reg};

pub(crate) use atomic::{double_word, exchange_word_pair, is_atomic};
pub(crate) use copy::{copy_in_a_loop, inline_copy, is_short_copy};
pub(crate) use vector::extends_a_mask;
pub use vector::mask_width;

use crate::Editor;

/// Multiplying a byte by this repeats it through a word.
const ONE_IN_EACH_BYTE: u64 = 0x0101_0101_0101_0101;

/// Replaces `inst` by simpler operations.
pub(super) fn lower(editor: &mut Editor, inst: Inst) {
    use Opcode::*;
    let opcode = editor.func[inst].opcode;
    match opcode {
        Uaddo | Usubo | Saddo | Ssubo | Uadde | Usube | Sadde | Ssube => {
            overflow::sum(editor, inst)
        }
        Umulo | Smulo => overflow::product(editor, opcode),
        Store => memory::store(editor, editor.imm().mem()),
        MaskedLoad | MaskedStore | Gather | Scatter => masked::access(editor, inst),
        Switch => switch::switch(editor, inst),
        _ => {
            let result = result_of(editor, inst);
            editor.finish(&[result]);
        }
    }
}

/// Builds the result of an instruction that has exactly one.
fn result_of(editor: &mut Editor, inst: Inst) -> Reg {
    use Opcode::*;
    let opcode = editor.func[inst].opcode;
    let imm = editor.imm();
    let [ty, _] = editor.func.types(inst);
    match opcode {
        Sext | Zext => integer::extend(editor, opcode, ty),
        SextInreg => integer::sign_extend_in_register(editor, imm.int() as u32),
        PtrToInt | IntToPtr | PtrAdd | PtrMask => integer::pointer(editor, opcode, ty),
        Srem | Urem => integer::remainder(editor, opcode),
        Smulh | Umulh => integer::multiply_high(editor, opcode, ty),
        Smin | Smax | Umin | Umax => integer::min_max(editor, opcode),
        Abs => integer::absolute(editor),
        Scmp | Ucmp => integer::three_way_compare(editor, opcode, ty),

        UaddSat | UsubSat | SaddSat | SsubSat => overflow::saturating_sum(editor, opcode),
        SshlSat | UshlSat => overflow::saturating_shift(editor, opcode),

        Rotl | Rotr => bits::rotate(editor, opcode),
        Fshl | Fshr => bits::funnel_shift(editor, opcode),
        Ctlz | CtlzZeroUndef | Cttz | CttzZeroUndef => bits::count_zeros(editor, opcode),
        Ctpop => bits::count_ones(editor),
        Bswap => bits::reverse_bytes(editor),
        Bitreverse => bits::reverse_bits(editor),

        Fneg | Fabs | Fcopysign => float::change_sign(editor, opcode, ty),
        Fminnum | Fmaxnum => float::min_max_number(editor, opcode),
        Fminimum | Fmaximum => float::minimum_maximum(editor, opcode),
        IsFpclass => float::classify(editor, imm.int() as u32),
        Fma if ty.element_bits() == 16 => float::half_fma(editor),
        Fadd | Fsub | Fmul | Fdiv | Fsqrt | Fma => float::emulate_f80(editor, inst),
        Fpext => formats::extend(editor, ty),
        Fptrunc => formats::truncate(editor, ty),
        Fptosi | Fptoui => convert::to_integer(editor, opcode, ty),
        FptosiSat | FptouiSat => convert::to_integer_saturating(editor, opcode, ty),
        Sitofp | Uitofp => convert::to_float(editor, opcode, ty),

        Reinterpret => {
            let [value] = editor.operands();
            editor.reinterpret(value, ty)
        }
        Select => vector::select(editor),
        ExtractLane | InsertLane => vector::extract_or_insert_lane(editor, inst),
        ShuffleVector => vector::shuffle(editor, inst),
        SignBits => signs::sign_bits(editor, editor.func.types(inst)),
        SpreadBits => signs::spread_bits(editor, ty),
        ReduceSeqFadd | ReduceSeqFmul => vector::reduce_in_order(editor, opcode),

        Load | SextLoad | ZextLoad => memory::load(editor, opcode, ty, imm.mem()),
        _ if matches!(imm, Imm::Mem(_)) => atomic::read_modify_write(editor, inst),
        DynStackAlloc => memory::allocate_aligned(editor, imm.align()),
        _ => vector::reduce(editor, opcode),
    }
}

/// Replaces an instruction that changes nothing by its operand.
pub(crate) fn keep_operand(editor: &mut Editor, _: Inst) {
    let operand: [_; 1] = editor.operands();
    editor.finish(&operand);
}
