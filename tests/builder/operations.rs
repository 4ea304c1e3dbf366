//! The rarer operations on numbers, beside what Rust computes.

use std::num::FpCategory;

use legato::{BinaryOp, FunctionBuilder, Signature, Type, UnaryOp, Value};
use legato_testing::{Rng, seed};

use crate::Test;
use crate::harness::{define, host_builder, jits};

pub const TESTS: &[Test] = &[("float_operations", floats), ("integer_operations", integers)];

/// Builds an operation on three operands. Its result is converted to their type.
type Build = Box<dyn Fn(&mut FunctionBuilder, [Value; 3]) -> Value>;

/// An operation, and what Rust makes of the same operands, if the result is defined.
struct Case<T> {
    name: String,
    build: Build,
    judge: fn([T; 3]) -> Option<T>,
}

fn case<T>(
    name: impl std::fmt::Debug,
    build: impl Fn(&mut FunctionBuilder, [Value; 3]) -> Value + 'static,
    judge: fn([T; 3]) -> Option<T>,
) -> Case<T> {
    Case { name: format!("{name:?}"), build: Box::new(build), judge }
}

/// Runs each case on scalars of `ty`, which is `T`, and on the last lane of vectors of them.
fn check<T: Copy + std::fmt::Debug>(ty: Type, cases: &[Case<T>], mut random: impl FnMut() -> T) {
    let mut module = host_builder();
    for case in cases {
        for lanes in [1, 3] {
            let name = format!("{}.{lanes}", case.name);
            define(&mut module, &name, &Signature::new(&[ty; 3], Some(ty)), |f, arguments| {
                let spread = |index| match lanes {
                    1 => arguments[index],
                    _ => f.splat(arguments[index], lanes),
                };
                let operands = std::array::from_fn(spread);
                let mut result = (case.build)(f, operands);
                if result.ty().lanes().is_some() {
                    let last = f.int(Type::U32, 2);
                    result = f.lane(result, last);
                }
                let result = f.convert(result, ty);
                f.ret(Some(result));
            });
        }
    }
    for jit in jits(&module.finish().unwrap(), &[]) {
        for (case, lanes) in cases.iter().flat_map(|case| [(case, 1), (case, 3)]) {
            let name = format!("{}.{lanes}", case.name);
            // SAFETY: this is the function's signature, and `jit` outlives the calls.
            let function: extern "C" fn(T, T, T) -> T = unsafe { jit.function(&name) }.unwrap();
            let mut judged = 0;
            for _ in 0..300 {
                let operands @ [a, b, c] = [random(), random(), random()];
                let Some(expected) = (case.judge)(operands) else { continue };
                // As text, all NaNs are alike, and the two zeros differ.
                let found = function(a, b, c);
                assert_eq!(format!("{found:?}"), format!("{expected:?}"), "{name}{operands:?}");
                judged += 1;
            }
            assert!(judged > 10, "{name}");
        }
    }
}

/// `ty` in as many lanes as `model` has.
fn like(ty: Type, model: Value) -> Type {
    model.ty().lanes().map_or(ty, |lanes| ty.vector(lanes))
}

fn minimum(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { std::cmp::min_by(a, b, f64::total_cmp) }
}

unsafe extern "C" {
    safe fn exp10(x: f64) -> f64;
    safe fn ldexp(x: f64, exponent: i32) -> f64;
    safe fn frexp(x: f64, exponent: &mut i32) -> f64;
}

fn floats() {
    let unary = |op, judge| case(op, move |f, [a, ..]| f.unary(op, a), judge);
    let binary = |op, judge| case(op, move |f, [a, b, _]| f.binary(op, a, b), judge);
    let category = |it, judge| case(it, move |f, [a, ..]| f.is_category(a, &[it]), judge);
    let reduction = |op, judge| {
        let build = move |f: &mut FunctionBuilder, operands: [Value; 3]| {
            let first = f.int(Type::U32, 0);
            let lanes = operands.map(|it| it.ty().lanes().map_or(it, |_| f.lane(it, first)));
            let vector = f.compose(Type::F64.vector(3), &lanes);
            f.reduce(op, vector)
        };
        case(("reduce", op), build, judge)
    };
    let cases: Vec<Case<f64>> = vec![
        unary(UnaryOp::RoundEven, |[a, ..]| Some(f64::round_ties_even(a))),
        unary(UnaryOp::Rint, |[a, ..]| Some(a.round_ties_even())),
        unary(UnaryOp::NearbyInt, |[a, ..]| Some(a.round_ties_even())),
        unary(UnaryOp::Sin, |[a, ..]| Some(a.sin())),
        unary(UnaryOp::Cos, |[a, ..]| Some(a.cos())),
        unary(UnaryOp::Tan, |[a, ..]| Some(a.tan())),
        unary(UnaryOp::Asin, |[a, ..]| Some(a.asin())),
        unary(UnaryOp::Acos, |[a, ..]| Some(a.acos())),
        unary(UnaryOp::Atan, |[a, ..]| Some(a.atan())),
        unary(UnaryOp::Sinh, |[a, ..]| Some(a.sinh())),
        unary(UnaryOp::Cosh, |[a, ..]| Some(a.cosh())),
        unary(UnaryOp::Tanh, |[a, ..]| Some(a.tanh())),
        unary(UnaryOp::Exp, |[a, ..]| Some(a.exp())),
        unary(UnaryOp::Exp2, |[a, ..]| Some(a.exp2())),
        unary(UnaryOp::Exp10, |[a, ..]| Some(exp10(a))),
        unary(UnaryOp::Log, |[a, ..]| Some(a.ln())),
        unary(UnaryOp::Log2, |[a, ..]| Some(a.log2())),
        unary(UnaryOp::Log10, |[a, ..]| Some(a.log10())),
        binary(BinaryOp::Pow, |[a, b, _]| Some(f64::powf(a, b))),
        binary(BinaryOp::Atan2, |[a, b, _]| Some(a.atan2(b))),
        binary(BinaryOp::Minimum, |[a, b, _]| Some(minimum(a, b))),
        binary(BinaryOp::Maximum, |[a, b, _]| Some(-minimum(-a, -b))),
        reduction(BinaryOp::Minimum, |[a, b, c]| Some(minimum(minimum(a, b), c))),
        reduction(BinaryOp::Maximum, |[a, b, c]| Some(-minimum(minimum(-a, -b), -c))),
        category(FpCategory::Nan, |[a, ..]| Some(f64::is_nan(a).into())),
        category(FpCategory::Infinite, |[a, ..]| Some(a.is_infinite().into())),
        category(FpCategory::Zero, |[a, ..]| Some((a == 0.0).into())),
        category(FpCategory::Subnormal, |[a, ..]| Some(a.is_subnormal().into())),
        category(FpCategory::Normal, |[a, ..]| Some(a.is_normal().into())),
        case("powi", |f, [a, ..]| f.binary_imm(BinaryOp::PowInt, a, 2), |[a, ..]| Some(a * a)),
        case(
            "ldexp",
            |f, [a, ..]| f.binary_imm(BinaryOp::Ldexp, a, -7),
            |[a, ..]| Some(ldexp(a, -7)),
        ),
        case("fraction", |f, [a, ..]| f.frexp(a).0, |[a, ..]| Some(frexp(a, &mut 0))),
        case(
            "exponent",
            |f, [a, ..]| f.frexp(a).1,
            |[a, ..]| {
                let mut exponent = 0;
                frexp(a, &mut exponent);
                a.is_finite().then_some(exponent.into())
            },
        ),
        case(
            "signed",
            |f, [a, ..]| f.convert_unchecked(a, like(Type::I16, a)),
            |[a, ..]| (a.abs() < 30000.0).then_some((a as i16).into()),
        ),
        case(
            "unsigned",
            |f, [a, ..]| f.convert_unchecked(a, like(Type::U64, a)),
            |[a, ..]| (0.0..1.8e19).contains(&a).then_some(a as u64 as f64),
        ),
    ];
    let special = [0.0, 0.5, 1.0, 2.5, 1e19, 5e-324, f64::INFINITY, f64::NAN];
    let mut rng = Rng::with_seed(seed());
    check(Type::F64, &cases, || {
        let magnitude = if rng.bool() { rng.choice(special).unwrap() } else { 8.0 * rng.f64() };
        if rng.bool() { magnitude } else { -magnitude }
    });
}

/// The cases for the Rust type `$int`, which has 32 bits.
macro_rules! integer_cases {
    ($int:ty) => {{
        let carrying = |op, part: usize, judge| {
            let build = move |f: &mut FunctionBuilder, [a, b, c]: [Value; 3]| {
                let carry = f.convert(c, like(Type::BOOL, c));
                <[Value; 2]>::from(f.carrying(op, a, b, carry))[part]
            };
            case((op, part), build, judge)
        };
        let funnel = |op, judge| case(op, move |f, [a, b, c]| f.funnel_shift(op, a, b, c), judge);
        let unary = |op, judge| case(op, move |f, [a, ..]| f.unary(op, a), judge);
        fn sum([a, b, c]: [$int; 3]) -> i64 {
            i64::from(a) + i64::from(b) + i64::from(c & 1)
        }
        fn difference([a, b, c]: [$int; 3]) -> i64 {
            i64::from(a) - i64::from(b) - i64::from(c & 1)
        }
        fn joined(high: $int, low: $int) -> u64 {
            u64::from(high as u32) << 32 | u64::from(low as u32)
        }
        let saturating_shift = |f: &mut FunctionBuilder, [a, b, _]: [Value; 3]| {
            let amount = f.binary_imm(BinaryOp::And, b, 31);
            f.binary(BinaryOp::SaturatingShl, a, amount)
        };
        let masked_address = |f: &mut FunctionBuilder, [a, ..]: [Value; 3]| {
            let address = f.convert(a, like(Type::PTR, a));
            f.binary_imm(BinaryOp::And, address, -16)
        };
        let cases: Vec<Case<$int>> = vec![
            carrying(BinaryOp::Add, 0, |it| Some(sum(it) as $int)),
            carrying(BinaryOp::Add, 1, |it| Some(<$int>::try_from(sum(it)).is_err().into())),
            carrying(BinaryOp::Sub, 0, |it| Some(difference(it) as $int)),
            carrying(BinaryOp::Sub, 1, |it| Some(<$int>::try_from(difference(it)).is_err().into())),
            funnel(BinaryOp::Shl, |[a, b, c]| Some((joined(a, b) << (c & 31) >> 32) as $int)),
            funnel(BinaryOp::Shr, |[a, b, c]| Some((joined(a, b) >> (c & 31)) as $int)),
            unary(UnaryOp::LeadingZerosOfNonzero, |[a, ..]: [$int; 3]| {
                (a != 0).then_some(a.leading_zeros() as $int)
            }),
            unary(UnaryOp::TrailingZerosOfNonzero, |[a, ..]| {
                (a != 0).then_some(a.trailing_zeros() as $int)
            }),
            case(
                "order",
                |f, [a, b, _]| f.compare_three_way(a, b),
                |[a, b, _]| Some(a.cmp(&b) as i8 as $int),
            ),
            case("saturating", saturating_shift, |[a, b, _]| {
                let exact = i64::from(a) << (b & 31);
                Some(exact.clamp(<$int>::MIN.into(), <$int>::MAX.into()) as $int)
            }),
            case("address", masked_address, |[a, ..]| Some(a & !15)),
        ];
        cases
    }};
}

fn integers() {
    let mut rng = Rng::with_seed(seed());
    let special = [0, 1, u32::MAX, 1 << 31, (1 << 31) - 1];
    let mut random = || if rng.bool() { rng.choice(special).unwrap() } else { rng.u32(..) };
    check(Type::U32, &integer_cases!(u32), &mut random);
    check(Type::I32, &integer_cases!(i32), || random() as i32);
}
