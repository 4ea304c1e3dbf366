//! SIMD as people and vectorizers write it, through legato beside llc.
//!
//! Random instructions hardly ever form the patterns that selection looks for, such as an interleaved
//! load or a product of extended lanes. Each function here is a few of those, with random types, and
//! with random flaws that must keep a pattern from matching.

use legato_mir::Type;

use super::chain::{Chain, constant, spelling, typed};

/// Writes one idiom, and stores what it gives.
pub(super) fn write(chain: &mut Chain) {
    let idioms = [
        interleaved_load,
        interleaved_store,
        product,
        partial_sum,
        neighbours,
        narrowing,
        blend,
        shifts,
        shuffle,
        lane_loads,
        mask_test,
        halves,
        atomic,
    ];
    idioms[chain.rng.usize(..idioms.len())](chain);
}

fn pick<T: Copy, const N: usize>(chain: &mut Chain, choices: [T; N]) -> T {
    choices[chain.rng.usize(..N)]
}

/// A vector of one of these integers that fills half a register, one or two.
fn integers<const N: usize>(chain: &mut Chain, widths: [u32; N]) -> Type {
    let bits = pick(chain, widths);
    let lanes = pick(chain, [64, 128, 128, 256]) / bits;
    Type::int(bits).vector(lanes.max(2))
}

fn any_lanes(chain: &mut Chain) -> Type {
    let ty = integers(chain, [8, 16, 32, 64]);
    match ty.element_bits() {
        16 if chain.rng.u32(..4) == 0 => ty.with_element(Type::F16),
        32 if chain.rng.bool() => ty.with_element(Type::F32),
        64 if chain.rng.bool() => ty.with_element(Type::F64),
        _ => ty,
    }
}

fn extend(chain: &mut Chain, from: Type, value: &str, to: Type) -> String {
    let operation = pick(chain, ["zext", "sext"]);
    chain.cast(operation, from, value, to)
}

fn with_constant(chain: &mut Chain, operation: &str, ty: Type, value: &str, number: u64) -> String {
    let number = number & u64::MAX >> (64 - ty.element_bits());
    chain.assign(&format!("{operation} {}, splat ({} {number})", typed(ty, value), ty.element()))
}

fn interleaved_load(chain: &mut Chain) {
    let member = any_lanes(chain);
    let count = chain.rng.u32(2..=4);
    let present = if chain.rng.bool() { count } else { chain.rng.u32(1..=count) };
    let all = member.vector((member.lanes() - 1) * count + present);
    let address = chain.pointer();
    let loaded = chain.assign(&format!("load {}, ptr {address}, align 1", spelling(all)));
    // The load must not move past this.
    if chain.rng.bool() {
        chain.write(&format!("store i64 -1, ptr {address}"));
    }
    for first in 0..present {
        let mut mask: Vec<u32> = (0..member.lanes()).map(|lane| first + count * lane).collect();
        if chain.rng.u32(..12) == 0 {
            mask.swap(0, 1);
        }
        let value = chain.shuffle(all, [&loaded, "poison"], &mask);
        chain.store(member, &value);
    }
}

fn interleaved_store(chain: &mut Chain) {
    let member = any_lanes(chain);
    let lanes = member.lanes();
    let count = chain.rng.u32(2..=4);
    let in_a_row: Vec<u32> = (0..2 * lanes).collect();
    let [first, second] = [(); 2].map(|()| {
        let [low, high] = [(); 2].map(|()| chain.value(member));
        chain.shuffle(member, [&low, &high], &in_a_row)
    });
    let start = |_| {
        if chain.rng.u32(..6) == 0 {
            chain.rng.u32(..=3 * lanes)
        } else {
            lanes * chain.rng.u32(..4)
        }
    };
    let starts: Vec<u32> = (0..count).map(start).collect();
    let mask: Vec<u32> =
        (0..lanes).flat_map(|lane| starts.iter().map(move |it| it + lane)).collect();
    let all = chain.shuffle(member.vector(2 * lanes), [&first, &second], &mask);
    chain.store(member.vector(count * lanes), &all);
}

/// A `ty` whose lanes have about so many `bits`.
fn short_factor(chain: &mut Chain, ty: Type, bits: u32) -> String {
    let about = (bits + pick(chain, [0, 1, 1, 1, 2]) - 1).min(ty.element_bits() - 1);
    match chain.rng.u32(..8) {
        0 => {
            let value = chain.load(ty);
            with_constant(chain, "and", ty, &value, (1 << about) - 1)
        }
        1 => {
            let value = chain.load(ty);
            let shift = pick(chain, ["lshr", "ashr"]);
            with_constant(chain, shift, ty, &value, (ty.element_bits() - about).into())
        }
        2 => {
            let limit = 1i64 << (about - 1);
            let number =
                pick(chain, [limit - 1, limit + 1, -limit + 1, -limit - 1, 2 * limit - 1, 7]);
            format!("splat ({} {number})", ty.element())
        }
        3 => {
            let short = chain.load(Type::int(bits));
            let scalar = extend(chain, Type::int(bits), &short, ty.element());
            chain.splat(ty, &scalar)
        }
        _ => {
            let short = chain.load(ty.with_int(bits));
            extend(chain, ty.with_int(bits), &short, ty)
        }
    }
}

fn short_product(chain: &mut Chain, ty: Type, bits: u32) -> String {
    let [left, right] = [(); 2].map(|()| short_factor(chain, ty, bits));
    chain.binary("mul", ty, &left, &right)
}

/// A vector of short lanes, and the same with lanes two or four times as wide.
fn short_and_wide(chain: &mut Chain) -> (Type, Type) {
    let short = integers(chain, [8, 8, 16, 32]);
    let short = short.vector(short.lanes().min(16));
    let wide = (short.element_bits() * pick(chain, [2, 4])).min(64);
    (short, short.with_int(wide))
}

fn product(chain: &mut Chain) {
    let (short, ty) = short_and_wide(chain);
    let mut value = short_product(chain, ty, short.element_bits());
    if chain.rng.bool() {
        let total = chain.load(ty);
        let operation = pick(chain, ["add", "sub"]);
        value = chain.binary(operation, ty, &total, &value);
    }
    chain.store(ty, &value);
}

fn short_terms(chain: &mut Chain, ty: Type, bits: u32) -> String {
    if chain.rng.bool() { short_product(chain, ty, bits) } else { short_factor(chain, ty, bits) }
}

/// Only the sum of all its lanes is defined.
fn partial_sum(chain: &mut Chain) {
    let lane = pick(chain, [Type::I16, Type::I32, Type::I32, Type::I64]);
    let ty = lane.vector(128 / lane.bits());
    let terms_type = ty.vector((ty.lanes() * pick(chain, [1, 2, 4, 4, 8])).min(128 / lane.bytes()));
    let terms = short_terms(chain, terms_type, 8);
    let total = chain.load(ty);
    let arguments = [typed(ty, &total), typed(terms_type, &terms)].join(", ");
    let sums = chain.assign(&format!("call {ty} @llvm.vector.partial.reduce.add({arguments})"));
    let sum = chain.assign(&format!("call {lane} @llvm.vector.reduce.add({ty} {sums})"));
    chain.store(lane, &sum);
}

fn neighbours(chain: &mut Chain) {
    let (short, mut ty) = short_and_wide(chain);
    let mut value = short_terms(chain, ty, short.element_bits());
    for _ in 0..chain.rng.u32(1..=3).min(ty.lanes().ilog2()) {
        let [even, odd] = [0, u32::from(chain.rng.u32(..12) > 0)].map(|first| {
            let mask: Vec<u32> = (first..ty.lanes()).step_by(2).collect();
            chain.shuffle(ty, [&value, "poison"], &mask)
        });
        ty = ty.vector(ty.lanes() / 2);
        value = chain.binary("add", ty, &even, &odd);
    }
    if chain.rng.bool() {
        let total = chain.load(ty);
        value = chain.binary("add", ty, &total, &value);
    }
    chain.store(ty, &value);
}

/// A truncation that goes to the upper half of a vector, or to an integer.
fn narrowing(chain: &mut Chain) {
    let bits = pick(chain, [8, 16, 32]);
    let half = Type::int(bits).vector(64 / bits);
    let wide = half.with_int(2 * bits);
    let mut value = chain.load(wide);
    if chain.rng.bool() {
        let term = chain.value(wide);
        let operation = pick(chain, ["add", "sub"]);
        value = chain.binary(operation, wide, &value, &term);
    }
    let amount = pick(chain, [0, 1, bits / 2, bits, bits + 1]);
    value = with_constant(chain, "lshr", wide, &value, amount.into());
    let narrow = chain.cast("trunc", wide, &value, half);
    if chain.rng.u32(..3) == 0 {
        let word = chain.cast("bitcast", half, &narrow, Type::I64);
        let next = chain.assign(&format!("add i64 {word}, 1"));
        let back = chain.cast("bitcast", Type::I64, &next, half);
        let sum = chain.binary("add", half, &back, &narrow);
        chain.store(half, &sum);
    } else {
        chain.store_as_upper_half(half, &narrow);
    }
}

fn blend(chain: &mut Chain) {
    let ty = integers(chain, [8, 32, 64]);
    let [yes, no, mask] = [(); 3].map(|()| chain.value(ty));
    let flipped = pick(chain, [!0, !0, !0, !1]);
    let inverse = with_constant(chain, "xor", ty, &mask, flipped);
    let taken = chain.binary("and", ty, &yes, &mask);
    let left = chain.binary("and", ty, &inverse, &no);
    let operation = pick(chain, ["or", "or", "xor"]);
    let first = if chain.rng.u32(..4) == 0 { &yes } else { &taken };
    let value = chain.binary(operation, ty, first, &left);
    chain.store(ty, &value);
}

/// Rotations, and fields that are put together.
fn shifts(chain: &mut Chain) {
    let ty = integers(chain, [8, 16, 32, 64]);
    let bits = ty.element_bits();
    let amount = if chain.rng.bool() { bits / 2 } else { chain.rng.u32(1..bits) };
    let other_amount = pick(chain, [amount, amount, amount, 1]);
    let [mut first, second, third] = [(); 3].map(|()| chain.load(ty));
    for term in [&second, &third].into_iter().take(chain.rng.usize(..3)) {
        first = chain.binary("xor", ty, &first, term);
    }
    let other = if chain.rng.bool() { &first } else { &second };
    let all = u64::MAX >> (64 - bits);
    let (shift, rest) = match chain.rng.u32(..3) {
        0 => ("shl", with_constant(chain, "lshr", ty, other, (bits - other_amount).into())),
        1 => ("shl", with_constant(chain, "and", ty, other, !(all << other_amount))),
        _ => ("lshr", with_constant(chain, "and", ty, other, !(all >> other_amount))),
    };
    let shifted = with_constant(chain, shift, ty, &first, amount.into());
    let value = chain.binary("or", ty, &shifted, &rest);
    chain.store(ty, &value);
}

/// Any shuffle, of which one operand may be constant.
fn shuffle(chain: &mut Chain) {
    let ty = integers(chain, [8, 16, 32, 32, 32]);
    let first = chain.load(ty);
    let second = if chain.rng.u32(..4) == 0 { "zeroinitializer".into() } else { chain.value(ty) };
    let result = ty.vector(ty.lanes() * pick(chain, [1, 1, 2]));
    let reach = ty.lanes() * pick(chain, [1, 2, 2]);
    let is_in_order = chain.rng.u32(..4) == 0;
    let lane = |lane| if is_in_order { lane } else { chain.rng.u32(..reach) };
    let mask: Vec<u32> = (0..result.lanes()).map(lane).collect();
    let value = chain.shuffle(ty, [&first, &second], &mask);
    chain.store(result, &value);
}

/// A scalar that is loaded into one lane, or into all.
fn lane_loads(chain: &mut Chain) {
    let ty = any_lanes(chain);
    let lane = spelling(ty.element());
    let old = chain.load(ty);
    let address = if chain.rng.bool() { "%out".into() } else { chain.pointer() };
    let scalar = chain.assign(&format!("load {lane}, ptr {address}, align 1"));
    if chain.rng.u32(..3) == 0 {
        chain.write(&format!("store i8 5, ptr {address}"));
    }
    let index = chain.rng.u32(..ty.lanes());
    let value = match chain.rng.bool() {
        true => chain.splat(ty, &scalar),
        false => chain
            .assign(&format!("insertelement {}, {lane} {scalar}, i32 {index}", typed(ty, &old))),
    };
    chain.store(ty, &value);
    let picked = chain.assign(&format!("extractelement {}, i32 {index}", typed(ty, &old)));
    chain.store(ty.element(), &picked);
}

/// Whether a comparison holds for any lane, or for all.
fn mask_test(chain: &mut Chain) {
    let ty = integers(chain, [8, 16, 32, 64]);
    let left = chain.load(ty);
    // It differs in one lane at most, so that both answers come up.
    let scalar = chain.load(ty.element());
    let index = chain.rng.u32(..=ty.lanes());
    let right = match index < ty.lanes() {
        true => chain
            .assign(&format!("insertelement {ty} {left}, {} {scalar}, i32 {index}", ty.element())),
        false => chain.value(ty),
    };
    let comparison = pick(chain, ["icmp eq", "icmp ne", "icmp sge", "icmp ult"]);
    let mask = chain.binary(comparison, ty, &left, &right);
    let flags = ty.with_int(1);
    let answer = if chain.rng.bool() {
        let name = pick(chain, ["or", "and"]);
        chain.assign(&format!("call i1 @llvm.vector.reduce.{name}({flags} {mask})"))
    } else {
        let word = Type::int(ty.lanes());
        let bits = chain.cast("bitcast", flags, &mask, word);
        let test = pick(chain, ["icmp eq", "icmp ne"]);
        let expected = pick(chain, ["0", "-1", "0", "-1", "1"]);
        chain.binary(test, word, &bits, expected)
    };
    chain.store(Type::I1, &answer);
}

/// Arithmetic on `half`, with no result that is a NaN.
fn halves(chain: &mut Chain) {
    let ty = match pick(chain, [1, 1, 4, 8, 16]) {
        1 => Type::F16,
        lanes => Type::F16.vector(lanes),
    };
    let [first, second, third] = [(); 3].map(|()| chain.load(ty));
    let call = |chain: &mut Chain, name: &str, arguments: &[&String]| {
        let arguments: Vec<String> = arguments.iter().map(|it| typed(ty, it)).collect();
        chain.assign(&format!("call {} @llvm.{name}({})", spelling(ty), arguments.join(", ")))
    };
    let value = match chain.rng.u32(..8) {
        0 => {
            let operation = pick(chain, ["fadd", "fsub", "fmul"]);
            chain.binary(operation, ty, &first, &second)
        }
        1 => {
            let name =
                pick(chain, ["floor", "ceil", "trunc", "round", "roundeven", "rint", "fabs"]);
            call(chain, name, &[&first])
        }
        2 => {
            let name = pick(chain, ["minimum", "maximum", "copysign"]);
            call(chain, name, &[&first, &second])
        }
        3 => {
            let magnitude = call(chain, "fabs", &[&first]);
            call(chain, "sqrt", &[&magnitude])
        }
        4 => {
            let predicate =
                pick(chain, ["oeq", "one", "ogt", "ole", "olt", "ord", "ueq", "uge", "ult", "une"]);
            let other = pick(chain, [&second, &second, &first]).clone();
            let holds = chain.binary(&format!("fcmp {predicate}"), ty, &first, &other);
            let arms = [typed(ty.with_int(1), &holds), typed(ty, &second), typed(ty, &third)];
            chain.assign(&format!("select {}", arms.join(", ")))
        }
        5 => {
            let wide = ty.with_element(pick(chain, [Type::F32, Type::F32, Type::F64]));
            let extended = chain.cast("fpext", ty, &first, wide);
            let square = chain.binary("fmul", wide, &extended, &extended);
            chain.cast("fptrunc", wide, &square, ty)
        }
        6 => {
            let integers = ty.with_int(pick(chain, [16, 16, 32, 64]));
            let name = pick(chain, ["fptosi.sat", "fptoui.sat"]);
            let whole =
                chain.assign(&format!("call {integers} @llvm.{name}({})", typed(ty, &first)));
            chain.store(integers, &whole);
            let source = chain.load(integers);
            let operation = pick(chain, ["sitofp", "uitofp"]);
            chain.cast(operation, integers, &source, ty)
        }
        // llc rounds twice where the processor has no such instruction.
        _ if !chain.features.contains("fullfp16") => first,
        _ => {
            let negated = chain.assign(&format!("fneg {}", typed(ty, &first)));
            let factor = pick(chain, [&first, &negated]);
            let name = pick(chain, ["fma", "fmuladd"]);
            call(chain, name, &[factor, &second, &third])
        }
    };
    chain.store(ty, &value);
}

fn atomic(chain: &mut Chain) {
    let ty = Type::int(pick(chain, [8, 16, 32, 64]));
    let address = chain.pointer();
    let operand = chain.value(ty);
    let ordering = pick(chain, ["monotonic", "acquire", "release", "acq_rel", "seq_cst"]);
    let operation =
        pick(chain, ["xchg", "add", "sub", "and", "or", "xor", "max", "min", "umax", "umin"]);
    let old =
        chain.assign(&format!("atomicrmw {operation} ptr {address}, {ty} {operand} {ordering}"));
    chain.store(ty, &old);
    // Whether this succeeds depends on what that has done.
    let new = constant(ty, 77);
    let pair =
        chain.assign(&format!("cmpxchg ptr {address}, {ty} {old}, {new} {ordering} monotonic"));
    for (index, part) in [ty, Type::I1].into_iter().enumerate() {
        let value = chain.assign(&format!("extractvalue {{ {ty}, i1 }} {pair}, {index}"));
        chain.store(part, &value);
    }
}
