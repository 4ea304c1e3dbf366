//! What x86-64 selects beyond the baseline, and how it fills the gaps in SSE.

use legato_abi::x86_64::{LINUX, LINUX_WITH_AVX};
use legato_legalizer::types::*;
use legato_legalizer::{Editor, Rules, Types};
use legato_mir::Opcode::*;
use legato_mir::machine::RegisterTypes;
use legato_mir::{Function, Imm, Inst, IntPredicate, Reg, Type};

use crate::{Feature, Features};

const REGISTER_TYPES: RegisterTypes = RegisterTypes::with_vectors(128, 128);

const INTEGERS: [Type; 4] = [I8, I16, I32, I64];
const FLOATS: [Type; 2] = [F32, F64];
const SSE_FLOATS: [Type; 5] = [F32, F64, V2F32, V4F32, V2F64];
const INT_VECTORS: [Type; 7] = [V8I8, V16I8, V4I16, V8I16, V2I32, V4I32, V2I64];
const LANES_8: [Type; 2] = [V8I8, V16I8];
const LANES_16: [Type; 2] = [V4I16, V8I16];
const LANES_32: [Type; 2] = [V2I32, V4I32];
/// The floats and the integers that SSE converts between.
const CONVERTED: [[Type; 2]; 3] = [[V2F32, V2I32], [V4F32, V4I32], [V2F64, V2I32]];

/// The features that [`rules`] depends on.
pub const DECIDING: [Feature; 5] =
    [Feature::Sse41, Feature::Popcnt, Feature::Cx16, Feature::Avx, Feature::Fma];

pub fn rules(features: Features) -> Rules {
    let platform = if features.has(Feature::Avx) { &LINUX_WITH_AVX } else { &LINUX };
    Rules::new(REGISTER_TYPES, platform, |rules| {
        extensions(rules, features);
        integers(rules);
        floats(rules);
        conversions(rules);
        vectors(rules);
        atomics(rules);
    })
}

fn extensions(rules: &mut Rules, features: Features) {
    if features.has(Feature::Sse41) {
        rules.of(&[Ffloor, Fceil, Ftrunc, FroundEven, Frint, Fnearbyint]).legal_for(SSE_FLOATS);
        let min_max = rules.of(&[Smin, Smax, Umin, Umax, Abs]);
        min_max.legal_for(LANES_8).legal_for(LANES_16).legal_for(LANES_32);
    }
    if features.has(Feature::Popcnt) {
        rules.of(&[Ctpop]).legal_for(WORDS);
    }
    if features.has(Feature::Cx16) {
        rules.of(&[CompareExchange]).legal_for([V2I64]);
    }
    if features.has(Feature::Fma) {
        rules.of(&[Fma]).legal_for(SSE_FLOATS);
    }
}

fn integers(rules: &mut Rules) {
    rules.of(&[And, Or, Xor]).legal_for([I1]);
    rules.of(&[Add, Sub, Mul, And, Or, Xor, Rotl, Rotr]).legal_for(INTEGERS);
    rules.of(&[Uaddo, Usubo, Saddo, Ssubo, Uadde, Usube, Sadde, Ssube]).legal_for(INTEGERS);
    rules.of(&[Shl, Lshr, Ashr]).legal_for(Types::product(INTEGERS, INTEGERS));
    rules.of(&[Srem, Urem, Umulo, Smulo, Abs, Fshl, Fshr]).legal_for(WORDS);
    rules.of(&[Ctlz, Cttz, CtlzZeroUndef, CttzZeroUndef]).legal_for(WORDS);
    rules.of(&[Bswap]).legal_for([I16, I32, I64]);
    rules.of(&[Icmp]).legal_for(Types::product([I1], INTEGERS));
    rules.of(&[Select]).legal_for(Types::product(Vec::from_iter(REGISTER_TYPES.all()), [I1]));
}

fn atomics(rules: &mut Rules) {
    rules.of(&[AtomicExchange, AtomicAdd, AtomicSub]).legal_for(INTEGERS);
    rules
        .of(&[AtomicAnd, AtomicOr, AtomicXor])
        .legal_when(INTEGERS, |func, inst| func.use_count(func.defs(inst)[0]) == 0);
}

fn floats(rules: &mut Rules) {
    rules.of(&[Fadd, Fsub, Fmul, Fdiv, Fsqrt]).legal_for(SSE_FLOATS).legal_for([F80]);
    rules.of(&[Fneg, Fabs, Fcopysign]).legal_for(SSE_FLOATS).legal_for([F16, BF16, F80, F128]);
    rules.of(&[Fminnum, Fmaxnum]).legal_for(SSE_FLOATS);
    rules.of(&[Fcmp]).legal_for([[I1, F80], [V2I32, V2F32], [V4I32, V4F32], [V2I64, V2F64]]);
    rules
        .of(&[Fma, Frem, Ffloor, Fceil, Ftrunc, Fround, FroundEven, Frint, Fnearbyint])
        .libcall_for([F80]);
    rules
        .of(&[Load, Store])
        .legal_when([[F80, F80]], |func, inst| func[inst].imm.mem().atomic.is_none());
}

fn conversions(rules: &mut Rules) {
    rules.of(&[Fpext]).legal_for(Types::product([F80], FLOATS)).legal_for([[V2F64, V2F32]]);
    rules.of(&[Fptrunc]).legal_for(Types::product(FLOATS, [F80])).legal_for([[V2F32, V2F64]]);
    rules.of(&[Sitofp]).legal_for(Types::product([F80], WORDS)).legal_for(CONVERTED);
    rules
        .of(&[Uitofp])
        .legal_for([[F64, I64]])
        .custom_for([[F80, I64]], convert_halves)
        .custom_for(CONVERTED, convert_halves);
    rules
        .of(&[Sitofp, Uitofp])
        .widen_for(Types::Where(|[to, from]| converts_short_lanes(from, to)), 1, I32)
        .fit_vectors();
    let to_integers = CONVERTED.map(|[floats, ints]| [ints, floats]);
    rules.of(&[Fptosi]).legal_for(Types::product(WORDS, [F80])).legal_for(to_integers);
    rules.of(&[Fptoui]).legal_for([[I64, F32], [I64, F64], [V2I32, V2F32], [V4I32, V4F32]]);
    rules
        .of(&[Fptosi, Fptoui])
        .widen_for(Types::Where(|[to, from]| converts_short_lanes(to, from)), 0, I32)
        .fit_vectors();
}

/// Whether a conversion is between vectors of SSE's floats and of integers that it has to widen.
fn converts_short_lanes(ints: Type, floats: Type) -> bool {
    ints.is_vector() && ints.element_bits() < I32.bits() && FLOATS.contains(&floats.element())
}

fn vectors(rules: &mut Rules) {
    rules.of(&[Add, Sub, Mul, And, Or, Xor]).legal_for(INT_VECTORS);
    rules.of(&[UaddSat, UsubSat, SaddSat, SsubSat]).legal_for(LANES_8).legal_for(LANES_16);
    rules.of(&[Smulh, Umulh, Smin, Smax, Umin, Umax]).legal_for(LANES_16);
    rules.of(&[Umin, Umax]).legal_for(LANES_8);
    rules.of(&[SignBits]).legal_for(Types::product([V16I8, V8I16, V4I32, V2I64], [I32]));
    rules.of(&[Icmp]).legal_for(Types::same(INT_VECTORS));
    rules.of(&[Sext, Zext]).legal_for([[V8I16, V8I8], [V4I32, V4I16], [V2I64, V2I32]]);
    rules.of(&[Ashr]).custom_for(Types::same([V8I8, V16I8, V2I64]), shift_in_sign);
    rules
        .of(&[Shl, Lshr, Ashr])
        .legal_for(Types::same([V2I32, V4I32, V2I64]))
        .legal_when(Types::same(LANES_16), |func, inst| uniform_amount(func, inst).is_some())
        .legal_when(Types::same(LANES_8), |func, inst| {
            uniform_amount(func, inst).is_some_and(|amount| func.constant(amount).is_some())
        })
        .custom_for(Types::same([V8I8, V16I8, V4I16, V8I16]), shift_bit_by_bit);
}

/// The amount of a shift, if it is the same in all lanes.
fn uniform_amount(func: &Function, shift: Inst) -> Option<Reg> {
    func.splat(func.uses(shift)[1])
}

/// All ones in the lanes that are negative.
fn negative_lanes(editor: &mut Editor, value: Reg) -> Reg {
    let ty = editor.ty(value);
    let zero = editor.constant(ty, 0);
    editor.value(Icmp, ty, &[value, zero], Imm::IntPredicate(IntPredicate::Slt))
}

/// An arithmetic shift is a logical one between two inversions of the negative lanes.
fn shift_in_sign(editor: &mut Editor, _: Inst) {
    let [value, amount] = editor.operands();
    let sign = negative_lanes(editor, value);
    if editor.known(amount) == Some(u64::from(editor.ty(value).element_bits()) - 1) {
        editor.finish(&[sign]);
        return;
    }
    let positive = editor.xor(value, sign);
    let shifted = editor.lshr(positive, amount);
    let result = editor.xor(shifted, sign);
    editor.finish(&[result]);
}

/// Shifts by each power of two, in the lanes whose amount has that bit.
fn shift_bit_by_bit(editor: &mut Editor, inst: Inst) {
    let [mut value, amount] = editor.operands();
    let opcode = editor.func[inst].opcode;
    let bits = editor.ty(value).element_bits();
    // The bit of the amount that is up next lies in the sign bit.
    let mut leading = editor.shift(Shl, amount, bits - bits.ilog2());
    for bit in (0..bits.ilog2()).rev() {
        let mask = negative_lanes(editor, leading);
        let shifted = editor.shift(opcode, value, 1 << bit);
        let differences = editor.xor(value, shifted);
        let changes = editor.and(differences, mask);
        value = editor.xor(value, changes);
        leading = editor.add(leading, leading);
    }
    editor.finish(&[value]);
}

/// Each half of an unsigned integer converts exactly as a signed one, so only their sum rounds.
fn convert_halves(editor: &mut Editor, inst: Inst) {
    let [value] = editor.operands();
    let [ty, from] = editor.func.types(inst);
    let half = from.element_bits() / 2;
    let low = editor.op_constant(And, value, (1 << half) - 1);
    let high = editor.shift(Lshr, value, half);
    let low = editor.cast(Sitofp, ty, low);
    let high = editor.cast(Sitofp, ty, high);
    let scale = editor.power_of_two(ty, half);
    let high = editor.op(Fmul, &[high, scale]);
    let sum = editor.op(Fadd, &[high, low]);
    editor.finish(&[sum]);
}
