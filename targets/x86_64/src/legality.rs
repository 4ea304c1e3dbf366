//! What x86-64 selects beyond the baseline, and how it fills the gaps in SSE.

use legato_legalizer::types::*;
use legato_legalizer::{Editor, Rules, Types};
use legato_mir::Opcode::{self, *};
use legato_mir::machine::{RegisterTypes, System};
use legato_mir::{Function, Imm, Inst, IntPredicate, Reg, Type};

use crate::Feature::{self, *};
use crate::{Features, library};

const INTEGERS: [Type; 4] = [I8, I16, I32, I64];
const FLOATS: [Type; 2] = [F32, F64];
/// The lanes of 32 and of 64 bits.
const WIDE_LANES: [Type; 4] = [I32, I64, F32, F64];

/// The features that [`rules`] depends on.
pub const DECIDING: [Feature; 14] = [
    Ssse3,
    Sse41,
    Popcnt,
    Cx16,
    Avx,
    Avx2,
    Feature::Fma,
    F16c,
    Avx512f,
    Avx512vl,
    Avx512bw,
    Avx512dq,
    Avx512cd,
    Avx512vbmi2,
];

/// Lists the vectors that a processor has instructions for.
#[derive(Clone, Copy)]
struct Processor(Features);

impl Processor {
    fn has(self, feature: Feature) -> bool {
        self.0.has(feature)
    }

    fn registers(self) -> RegisterTypes {
        let widest = if self.has(Avx512f) {
            512
        } else if self.has(Avx) {
            256
        } else {
            128
        };
        // Many processors slow down for 512 bits, and AVX has only floats in 256.
        let preferred = if self.has(Avx2) { 256 } else { 128 };
        RegisterTypes::with_vectors(128, widest).preferring(preferred)
    }

    /// The vectors of these lanes that SSE has, with their wider forms under AVX2 and AVX-512.
    fn vectors(self, lanes: &[Type]) -> Vec<Type> {
        let is_offered = |ty: &Type| match ty.bits() {
            256 => ty.is_float() || self.has(Avx2),
            512 => ty.element_bits() >= 32 || self.has(Avx512bw),
            _ => true,
        };
        self.registers()
            .vectors()
            .filter(|ty| lanes.contains(&ty.element()))
            .filter(is_offered)
            .collect()
    }

    /// The vectors of these lanes for an instruction that `feature` has brought, if any.
    fn vectors_since(self, feature: Feature, lanes: &[Type]) -> Vec<Type> {
        if self.has(feature) { self.vectors(lanes) } else { Vec::new() }
    }

    /// The same for a feature of AVX-512, whose narrower forms need one more.
    fn evex_vectors(self, feature: Feature, lanes: &[Type]) -> Vec<Type> {
        let mut vectors = self.vectors_since(feature, lanes);
        vectors.retain(|ty| ty.bits() == 512 || self.has(Avx512vl));
        vectors
    }

    /// Those that a mask register can select the lanes of.
    fn masked_vectors(self) -> Vec<Type> {
        let all =
            [self.evex_vectors(Avx512f, &WIDE_LANES), self.evex_vectors(Avx512bw, &[I8, I16])];
        full(all.concat())
    }

    /// Scalars too.
    fn floats(self) -> Vec<Type> {
        [&FLOATS[..], &self.vectors(&FLOATS)].concat()
    }
}

/// Without the vectors that fill only half a register.
fn full(mut vectors: Vec<Type>) -> Vec<Type> {
    vectors.retain(|ty| ty.bits() >= 128);
    vectors
}

/// Types 0 and 1 for each of `vectors`.
fn pairs(vectors: Vec<Type>, pair: impl Fn(Type) -> [Type; 2]) -> Types {
    Types::Pairs(vectors.into_iter().map(pair).collect())
}

pub fn rules(system: System, features: Features) -> Rules {
    let cpu = Processor(features);
    let platform = legato_abi::x86_64::platform(system, cpu.registers().max_vector_bits());
    Rules::new(cpu.registers(), platform, |rules| {
        library::avoid_missing_functions(rules, system, features);
        integers(rules, cpu);
        floats(rules, cpu);
        conversions(rules, cpu);
        vectors(rules, cpu);
        vector_shifts(rules, cpu);
        masks(rules, cpu);
        atomics(rules, cpu);
    })
}

fn integers(rules: &mut Rules, cpu: Processor) {
    rules.of(&[And, Or, Xor]).legal_for([I1]);
    rules.of(&[Add, Sub, Mul, And, Or, Xor, Rotl, Rotr]).legal_for(INTEGERS);
    rules.of(&[Uaddo, Usubo, Saddo, Ssubo, Uadde, Usube, Sadde, Ssube]).legal_for(INTEGERS);
    rules.of(&[Shl, Lshr, Ashr]).legal_for(Types::product(INTEGERS, INTEGERS));
    rules.of(&[Srem, Urem, Umulo, Smulo, Abs, Fshl, Fshr]).legal_for(WORDS);
    rules.of(&[Ctlz, Cttz, CtlzZeroUndef, CttzZeroUndef]).legal_for(WORDS);
    rules.of(&[Bswap]).legal_for([I16, I32, I64]);
    rules.of(&[Icmp]).legal_for(Types::product([I1], INTEGERS));
    rules.of(&[Select]).legal_for(Types::product(Vec::from_iter(cpu.registers().all()), [I1]));
    if cpu.has(Popcnt) {
        rules.of(&[Ctpop]).legal_for(WORDS);
    }
}

fn atomics(rules: &mut Rules, cpu: Processor) {
    if cpu.has(Cx16) {
        rules.of(&[CompareExchange]).legal_for([V2I64]);
    }
    rules.of(&[AtomicExchange, AtomicAdd, AtomicSub]).legal_for(INTEGERS);
    rules
        .of(&[AtomicAnd, AtomicOr, AtomicXor])
        .legal_when(INTEGERS, |func, inst| func.use_count(func.defs(inst)[0]) == 0);
}

fn floats(rules: &mut Rules, cpu: Processor) {
    rules.of(&[Fadd, Fsub, Fmul, Fdiv, Fsqrt]).legal_for(cpu.floats()).legal_for([F80]);
    rules.of(&[Fneg, Fabs, Fcopysign]).legal_for(cpu.floats()).legal_for([F16, BF16, F80, F128]);
    rules.of(&[Fminnum, Fmaxnum]).legal_for(cpu.floats());
    rules
        .of(&[Fcmp])
        .legal_for([[I1, F80]])
        .legal_for(pairs(cpu.vectors(&FLOATS), |ty| [ty.as_int(), ty]));
    if cpu.has(Sse41) {
        rules.of(&[Ffloor, Fceil, Ftrunc, FroundEven, Frint, Fnearbyint]).legal_for(cpu.floats());
    }
    if cpu.has(Feature::Fma) {
        rules.of(&[Opcode::Fma]).legal_for(cpu.floats());
    }
    rules
        .of(&[Opcode::Fma, Frem, Ffloor, Fceil, Ftrunc, Fround, FroundEven, Frint, Fnearbyint])
        .libcall_for([F80]);
    rules
        .of(&[Load, Store])
        .legal_when([[F80, F80]], |func, inst| func[inst].imm.mem().atomic.is_none());
}

fn conversions(rules: &mut Rules, cpu: Processor) {
    let doubles = || cpu.vectors(&[F64]);
    if cpu.has(F16c) {
        rules.of(&[Fpext]).legal_for([[F32, F16]]);
        rules.of(&[Fptrunc]).legal_for([[F16, F32]]);
    }
    rules
        .of(&[Fpext])
        .legal_for(Types::product([F80], FLOATS))
        .legal_for(pairs(doubles(), |ty| [ty, ty.with_element(F32)]));
    rules
        .of(&[Fptrunc])
        .legal_for(Types::product(FLOATS, [F80]))
        .legal_for(pairs(doubles(), |ty| [ty.with_element(F32), ty]));

    // Between floats and lanes of 32 bits; and under AVX-512 those of 64, and unsigned ones.
    let with_dwords = |floats: Vec<Type>| floats.into_iter().map(|ty| [ty, ty.with_int(32)]);
    let quadwords = cpu.evex_vectors(Avx512dq, &[I64]);
    let with_qwords =
        quadwords.iter().flat_map(|&ints| FLOATS.map(|float| [ints.with_element(float), ints]));
    let signed: Vec<_> = with_dwords(cpu.vectors(&FLOATS)).chain(with_qwords.clone()).collect();
    let unsigned: Vec<_> =
        with_dwords(cpu.evex_vectors(Avx512f, &FLOATS)).chain(with_qwords).collect();
    let reversed =
        |list: &[[Type; 2]]| Types::Pairs(list.iter().map(|&[to, from]| [from, to]).collect());

    rules
        .of(&[Sitofp])
        .legal_for(Types::product([F80], WORDS))
        .legal_for(Types::Pairs(signed.clone()));
    if cpu.has(Avx512f) {
        rules.of(&[Uitofp]).legal_for([[F32, I64]]);
    }
    rules
        .of(&[Uitofp])
        .legal_for([[F64, I64]])
        .legal_for(Types::Pairs(unsigned.clone()))
        .custom_for([[F80, I64]], convert_halves)
        .custom_for(Types::Pairs(with_dwords(cpu.vectors(&FLOATS)).collect()), convert_halves);
    rules
        .of(&[Sitofp, Uitofp])
        .widen_for(Types::Where(|[to, from]| converts_short_lanes(from, to)), 1, I32)
        .fit_vectors();
    rules.of(&[Fptosi]).legal_for(Types::product(WORDS, [F80])).legal_for(reversed(&signed));
    rules
        .of(&[Fptoui])
        .legal_for([[I64, F32], [I64, F64]])
        .legal_for(reversed(&unsigned))
        .legal_for(pairs(cpu.vectors(&[I32]), |ty| [ty, ty.with_element(F32)]));
    rules
        .of(&[Fptosi, Fptoui])
        .widen_for(Types::Where(|[to, from]| converts_short_lanes(to, from)), 0, I32)
        .fit_vectors();
}

/// Whether a conversion is between vectors of SSE's floats and of integers that it has to widen.
fn converts_short_lanes(ints: Type, floats: Type) -> bool {
    ints.is_vector() && ints.element_bits() < I32.bits() && FLOATS.contains(&floats.element())
}

fn vectors(rules: &mut Rules, cpu: Processor) {
    let all_integers: Vec<Type> = cpu.registers().vectors().filter(|ty| ty.is_int()).collect();
    rules.of(&[And, Or, Xor]).legal_for(all_integers);
    rules.of(&[Add, Sub, Mul]).legal_for(cpu.vectors(&INTEGERS));
    rules.of(&[UaddSat, UsubSat, SaddSat, SsubSat]).legal_for(cpu.vectors(&[I8, I16]));
    rules.of(&[Smulh, Umulh, Smin, Smax, Umin, Umax]).legal_for(cpu.vectors(&[I16]));
    rules.of(&[Umin, Umax]).legal_for(cpu.vectors(&[I8]));
    rules.of(&[Smin, Smax, Umin, Umax]).legal_for(cpu.vectors_since(Sse41, &[I8, I32]));
    rules.of(&[Abs]).legal_for(cpu.vectors_since(Ssse3, &[I8, I16, I32]));
    rules.of(&[Smin, Smax, Umin, Umax, Abs]).legal_for(cpu.evex_vectors(Avx512f, &[I64]));
    rules.of(&[Icmp]).legal_for(Types::same(cpu.vectors(&INTEGERS)));
    rules.of(&[Bswap]).legal_for(cpu.vectors_since(Ssse3, &[I16, I32, I64]));
    let mut counted = cpu.vectors_since(Ssse3, &INTEGERS);
    counted.retain(|ty| ty.bits() < 512 || cpu.has(Avx512bw));
    rules.of(&[Ctpop]).legal_for(counted);
    rules.of(&[Ctlz, CtlzZeroUndef]).legal_for(cpu.evex_vectors(Avx512cd, &[I32, I64]));
    let doubled = full(cpu.vectors(&[I16, I32, I64]));
    rules
        .of(&[Sext, Zext])
        .legal_for(pairs(doubled, |ty| [ty, ty.with_int(ty.element_bits() / 2)]));
}

fn vector_shifts(rules: &mut Rules, cpu: Processor) {
    let same = |lanes: &[Type]| Types::same(cpu.vectors(lanes));
    rules
        .of(&[Ashr])
        .legal_for(Types::same(cpu.evex_vectors(Avx512f, &[I64])))
        .legal_when(same(&[I64]), has_constant_amount)
        .custom_for(same(&[I8, I64]), shift_in_sign);
    rules
        .of(&[Shl, Lshr, Ashr])
        .legal_for(same(&[I32, I64]))
        .legal_for(Types::same(cpu.evex_vectors(Avx512bw, &[I16])))
        .legal_when(same(&[I16]), |func, inst| uniform_amount(func, inst).is_some())
        .legal_when(same(&[I8]), has_constant_amount)
        .custom_for(same(&[I8, I16]), shift_bit_by_bit);
    rules
        .of(&[Rotl, Rotr])
        .legal_for(cpu.evex_vectors(Avx512f, &[I32, I64]))
        .legal_when(cpu.vectors_since(Ssse3, &[I16, I32, I64]), moves_whole_bytes);
    rules.of(&[Fshl, Fshr]).legal_for(cpu.evex_vectors(Avx512vbmi2, &[I16, I32, I64]));
}

fn masks(rules: &mut Rules, cpu: Processor) {
    let word_for = |ty: Type| if ty.lanes() > 32 { I64 } else { I32 };
    let with_mask = |vectors| pairs(vectors, |ty| [ty, ty.as_int()]);
    let mut signed = full(cpu.vectors(&INTEGERS));
    if cpu.has(Avx) {
        signed.extend([I32.vector(8), I64.vector(4)]);
    }
    rules.of(&[SignBits]).legal_for(pairs(signed, |ty| [ty, word_for(ty)]));
    let mut spread = cpu.masked_vectors();
    spread.retain(|ty| ty.is_int());
    rules.of(&[SpreadBits]).legal_for(pairs(spread, |ty| [ty, word_for(ty)]));

    rules.of(&[MaskedLoad, MaskedStore]).legal_for(with_mask(cpu.masked_vectors()));
    if cpu.has(Avx) {
        let vectors = cpu.registers().full_vectors().filter(|ty| ty.element_bits() >= 32);
        rules.of(&[MaskedLoad, MaskedStore]).legal_for(with_mask(vectors.collect()));
    }
    // The addresses take 64 bits each.
    let has_addresses =
        |ty: &Type| ty.lanes() <= 4 || ty.lanes() == 8 && (ty.bits() == 512 || cpu.has(Avx512vl));
    let mut gathered = full(cpu.vectors_since(Avx2, &WIDE_LANES));
    gathered.retain(has_addresses);
    rules.of(&[Gather]).legal_for(with_mask(gathered));
    let mut scattered = full(cpu.evex_vectors(Avx512f, &WIDE_LANES));
    scattered.retain(has_addresses);
    rules.of(&[Scatter]).legal_for(with_mask(scattered));
}

fn has_constant_amount(func: &Function, shift: Inst) -> bool {
    uniform_amount(func, shift).is_some_and(|amount| func.constant(amount).is_some())
}

fn moves_whole_bytes(func: &Function, rotation: Inst) -> bool {
    let amount = uniform_amount(func, rotation).and_then(|amount| func.constant(amount));
    amount.is_some_and(|amount| amount % 8 == 0)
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
