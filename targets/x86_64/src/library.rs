//! The rules that take the place of library functions which a system lacks.

use legato_legalizer::types::*;
use legato_legalizer::{Editor, Rules};
use legato_mir::Opcode::*;
use legato_mir::machine::System;
use legato_mir::{FloatPredicate, Inst};

use crate::{Feature, Features};

pub fn avoid_missing_functions(rules: &mut Rules, system: System, features: Features) {
    if system != System::Linux {
        let types = if features.has(Feature::Sse41) { vec![F80] } else { vec![F32, F64, F80] };
        rules.of(&[FroundEven]).custom_for(types, round_to_even);
    }
    if system == System::Msvc {
        rules.of(&[Sdiv, Udiv, Srem, Urem]).narrow_scalar(0);
        rules.of(&[Fptosi, Fptoui]).lower_for([[I128, F32], [I128, F64]]);
        rules.of(&[Sitofp, Uitofp]).lower_for([[F32, I128], [F64, I128]]);
    }
    if system == System::MacOs {
        // The usual way leads through `f128`.
        rules.of(&[Fptosi, Fptoui]).libcall_for([[I128, F80]]);
        rules.of(&[Sitofp, Uitofp]).libcall_for([[F80, I128]]);
    }
}

/// `roundeven` by way of `round`, which takes a tie away from zero. Half of a tie is none, and twice
/// its nearest integer is the even neighbour. Each step is exact, whatever the rounding mode.
fn round_to_even(editor: &mut Editor, _: Inst) {
    let [value] = editor.operands();
    let ty = editor.ty(value);
    let half = editor.bits(F32, 0.5f32.to_bits().into());
    let half = editor.convert_float(half, ty);
    let away = editor.op(Fround, &[value]);
    let error = editor.op(Fsub, &[away, value]);
    let distance = editor.op(Fabs, &[error]);
    let is_tie = editor.fcmp(FloatPredicate::Oeq, distance, half);
    let halved = editor.op(Fmul, &[value, half]);
    let halved = editor.op(Fround, &[halved]);
    let even = editor.op(Fadd, &[halved, halved]);
    let result = editor.select(is_tie, even, away);
    editor.finish(&[result]);
}
