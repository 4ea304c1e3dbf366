//! Single instructions on the interpreter, against the host's arithmetic and a table of results.

use legato_mir::interpret::{BigInt, Interpreter, Stop, Value};
use legato_mir::opcode::{Immediate, Operand};
use legato_mir::{Diagnostic, Float, Opcode, Program, Stage, Type, Verifier, text};

/// A function of `%0`, `%1` and so on that returns the results of one instruction.
fn try_wrap(inst: &str, params: &[Type], results: &[Type]) -> Result<Program, Diagnostic> {
    let list = |types: &[Type], each: fn(usize, Type) -> String| {
        types.iter().enumerate().map(|(index, &ty)| each(index, ty)).collect::<Vec<_>>().join(", ")
    };
    let source = format!(
        "func @f({}) -> ({}) {{\nbb.0:\n{} = {inst}\nG_RET {}\n}}",
        list(params, |index, ty| format!("%{index}: {ty}")),
        list(results, |_, ty| ty.to_string()),
        list(results, |index, ty| format!("%r{index}:_({ty})")),
        list(results, |index, _| format!("%r{index}")),
    );
    let program = text::parse(&source)?;
    Verifier::default().verify(&program.module, &program.bodies[0], Stage::Generic)?;
    Ok(program)
}

fn wrap(inst: &str, params: &[Type], results: &[Type]) -> Program {
    try_wrap(inst, params, results).expect(inst)
}

fn run(program: &Program, seed: u64, args: &[Value]) -> Result<Vec<Value>, Stop> {
    Interpreter::new(program, seed).call(program.module.functions[0].symbol, args)
}

/// Values such as `i8 -1; <2 x f32> 1.5 nan`. A type alone stands for arbitrary bits.
fn values(list: &str) -> Vec<(Type, Option<Value>)> {
    let value = |item: &str| {
        let item = item.trim();
        let end = item.find('>').map(|at| at + 1).or(item.find(' ')).unwrap_or(item.len());
        let (ty, lanes) = item.split_at(end);
        let header = text::parse(&format!("func @f(%0: {ty}) {{\nbb.0:\nG_RET\n}}")).unwrap();
        let ty = header.bodies[0].signature.params[0].ty;
        let element = ty.element();
        let opcode = if ty.is_float() { "G_FCONSTANT" } else { "G_CONSTANT" };
        let lane = |lane| run(&wrap(&format!("{opcode} {lane}"), &[], &[element]), 0, &[]).unwrap();
        (ty, (!lanes.is_empty()).then(|| Value::join(ty, lanes.split_whitespace().flat_map(lane))))
    };
    list.split(';').filter(|item| !item.trim().is_empty()).map(value).collect()
}

#[test]
fn the_table_of_results_holds() {
    let lines = include_str!("operations.txt").lines();
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let [inst, args, expected] = line.split('|').collect::<Vec<_>>().try_into().unwrap();
        let (params, args): (Vec<_>, Vec<_>) = values(args).into_iter().unzip();
        let (results, expected): (Vec<_>, Vec<_>) = values(expected).into_iter().unzip();
        let program = wrap(inst, &params, &results);
        let args: Vec<_> = args.into_iter().flatten().collect();
        let [first, second] = [1, 2].map(|seed| run(&program, seed, &args).expect(line));
        let stable = first.into_iter().zip(second).map(|(a, b)| (a == b).then_some(a));
        assert_eq!(stable.collect::<Vec<_>>(), expected, "{line}");
    }
}

/// Bit patterns that favour the edges: runs of zeros and ones, at either end.
fn patterns() -> impl FnMut() -> u64 {
    let mut state = 7u64;
    move || {
        let mut next = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            state ^ state >> 32
        };
        let bits = next();
        let shape = next();
        let run = shape % 65;
        let shifted = match (shape >> 8) % 3 {
            0 => bits,
            1 => bits.unbounded_shr(run as u32),
            _ => bits.unbounded_shl(run as u32),
        };
        let flipped_bits = match (shape >> 16) % 4 {
            0 => 0,
            1 => u64::MAX,
            2 => 1 << 63,
            _ => 1 << 62,
        };
        shifted ^ flipped_bits
    }
}

/// Compares an instruction with the host on many operands. `None` skips an undefined case.
fn agree<T: Into<BigInt>>(
    inst: &str,
    (from, to): (Type, Type),
    host: impl Fn(u64, u64, u64) -> Option<T>,
) {
    let program = wrap(inst, &[from; 3], &[to]);
    let mut next = patterns();
    for round in 0..1500 {
        let words = [(); 3].map(|()| next() >> ((64 - from.bits()) * (round % 2)));
        let args = words.map(|word| Value::new(from, word));
        let [a, b, c] = args.each_ref().map(Value::to_u64);
        if let Some(expected) = host(a, b, c) {
            let results = run(&program, 0, &args).unwrap();
            assert_eq!(results, [Value::new(to, expected)], "{inst} on {args:?}");
        }
    }
}

#[test]
fn integers_agree_with_the_host() {
    type Host = fn(i64, i64) -> Option<i64>;
    let cases: &[(&str, Host)] = &[
        ("G_ADD %0, %1", |a, b| Some(a.wrapping_add(b))),
        ("G_SUB %0, %1", |a, b| Some(a.wrapping_sub(b))),
        ("G_MUL %0, %1", |a, b| Some(a.wrapping_mul(b))),
        ("G_SDIV %0, %1", i64::checked_div),
        ("G_SREM %0, %1", i64::checked_rem),
        ("G_UDIV %0, %1", |a, b| Some((a as u64).checked_div(b as u64)? as i64)),
        ("G_UREM %0, %1", |a, b| Some((a as u64).checked_rem(b as u64)? as i64)),
        ("G_SMULH %0, %1", |a, b| Some(((i128::from(a) * i128::from(b)) >> 64) as i64)),
        ("G_UMULH %0, %1", |a, b| Some((a as u64).carrying_mul(b as u64, 0).1 as i64)),
        ("G_SADDSAT %0, %1", |a, b| Some(a.saturating_add(b))),
        ("G_SSUBSAT %0, %1", |a, b| Some(a.saturating_sub(b))),
        ("G_UADDSAT %0, %1", |a, b| Some((a as u64).saturating_add(b as u64) as i64)),
        ("G_USUBSAT %0, %1", |a, b| Some((a as u64).saturating_sub(b as u64) as i64)),
        ("G_ASHR %0, %1", |a, b| a.checked_shr(b.try_into().ok()?)),
        ("G_SHL %0, %1", |a, b| a.checked_shl(b.try_into().ok()?)),
        ("G_ROTL %0, %1", |a, b| Some(a.rotate_left(b as u32))),
        ("G_ROTR %0, %1", |a, b| Some(a.rotate_right(b as u32))),
        ("G_ABS %0", |a, _| Some(a.wrapping_abs())),
        ("G_CTLZ %0", |a, _| Some(a.leading_zeros().into())),
        ("G_CTTZ %0", |a, _| Some(a.trailing_zeros().into())),
        ("G_CTPOP %0", |a, _| Some(a.count_ones().into())),
        ("G_BSWAP %0", |a, _| Some(a.swap_bytes())),
        ("G_BITREVERSE %0", |a, _| Some(a.reverse_bits())),
        ("G_SCMP %0, %1", |a, b| Some(a.cmp(&b) as i64)),
    ];
    for (inst, host) in cases {
        agree(inst, (Type::I64, Type::I64), |a, b, _| host(a as i64, b as i64));
    }
}

macro_rules! floats_agree {
    ($test:ident, $float:ident, $ty:expr) => {
        #[test]
        fn $test() {
            let float = |bits: u64| $float::from_bits(bits as _);
            let bits = |it: $float| Some(if it.is_nan() { $float::NAN } else { it }.to_bits());
            type Host = fn($float, $float, $float) -> $float;
            let cases: &[(&str, Host)] = &[
                ("G_FADD %0, %1", |a, b, _| a + b),
                ("G_FSUB %0, %1", |a, b, _| a - b),
                ("G_FMUL %0, %1", |a, b, _| a * b),
                ("G_FDIV %0, %1", |a, b, _| a / b),
                ("G_FREM %0, %1", |a, b, _| a % b),
                ("G_FMA %0, %1, %2", $float::mul_add),
                ("G_FSQRT %0", |a, _, _| a.sqrt()),
                ("G_FFLOOR %0", |a, _, _| a.floor()),
                ("G_FCEIL %0", |a, _, _| a.ceil()),
                ("G_INTRINSIC_TRUNC %0", |a, _, _| a.trunc()),
                ("G_INTRINSIC_ROUND %0", |a, _, _| a.round()),
                ("G_FRINT %0", |a, _, _| a.round_ties_even()),
            ];
            for (inst, host) in cases {
                agree(inst, ($ty, $ty), |a, b, c| bits(host(float(a), float(b), float(c))));
            }
            agree("G_SITOFP %0", (Type::I64, $ty), |a, _, _| bits(a as i64 as $float));
            agree("G_UITOFP %0", (Type::I64, $ty), |a, _, _| bits(a as $float));
            agree("G_FPTOSI_SAT %0", ($ty, Type::I128), |a, _, _| Some(float(a) as i128));
            agree("G_FPTOUI_SAT %0", ($ty, Type::I8), |a, _, _| Some(float(a) as u8));
            let less = |a, b, _| Some(float(a) < float(b));
            agree("G_FCMP floatpred(olt), %0, %1", ($ty, Type::I1), less);
        }
    };
}

floats_agree!(singles_agree_with_the_host, f32, Type::F32);
floats_agree!(doubles_agree_with_the_host, f64, Type::F64);

#[test]
fn narrowing_agrees_with_the_host() {
    agree("G_FPTRUNC %0", (Type::F64, Type::F32), |a, _, _| {
        Some(f64::from_bits(a) as f32).filter(|it| !it.is_nan()).map(f32::to_bits)
    });
}

/// Every verified shape of a register-only instruction must give its results without a panic.
#[test]
fn every_computation_runs_at_every_type() {
    let floats = Float::ALL.map(Type::float);
    let scalars = [1, 7, 64, 200].map(Type::int).into_iter().chain(floats).chain([Type::P0]);
    let types: Vec<_> = scalars.flat_map(|ty| [ty, ty.vector(3)]).collect();
    let mut next = patterns();
    for &opcode in Opcode::ALL {
        let form = opcode.form();
        let is_variable = form.repeats_def || form.repeats_use;
        if form.immediate != Immediate::None || opcode.has_side_effects() || is_variable {
            continue;
        }
        let seconds = if form.has_second_type() { &types[..] } else { &types[..1] };
        let mut completed = 0;
        for (&first, &second) in types.iter().flat_map(|a| seconds.iter().map(move |b| (a, b))) {
            let ty = |operand: &Operand| match operand {
                Operand::T1 => second,
                Operand::Element0 => first.element(),
                Operand::Flag => first.with_int(1),
                _ => first,
            };
            let [params, results] =
                [form.uses, form.defs].map(|it| Vec::from_iter(it.iter().map(ty)));
            let uses: Vec<_> = (0..params.len()).map(|index| format!("%{index}")).collect();
            let inst = format!("{} {}", opcode.name(), uses.join(", "));
            let Ok(program) = try_wrap(&inst, &params, &results) else { continue };
            for _ in 0..40 {
                let mut random =
                    |ty| Value::join(ty, [(); 10].map(|()| Value::new(Type::I64, next())));
                let args: Vec<_> = params.iter().map(|&ty| random(ty)).collect();
                if let Ok(values) = run(&program, 0, &args) {
                    assert!(values.iter().map(Value::ty).eq(results.clone()), "{inst} on {args:?}");
                    completed += 1;
                }
            }
        }
        assert!(completed > 0, "{} never ran", opcode.name());
    }
}
