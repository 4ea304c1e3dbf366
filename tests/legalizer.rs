//! Legalization is total and keeps meanings, under each target's rules and under the shared ones
//! alone, and for an imaginary machine with 256-bit vector registers.
//!
//! Every opcode at every type of the grid must end in legal, well-typed MIR whose every value
//! fits a register of the machine. A share of those functions then runs in the interpreter before
//! and after, with noise in all arbitrary bits. The imaginary machines get a sample of the grid,
//! and `LEGATO_SEED=n` draws another.

use std::process::ExitCode;

use legato_aarch64::Aarch64;
use legato_abi::aarch64::LINUX;
use legato_abi::{Convention, Platform};
use legato_isel::Target;
use legato_legalizer::{Legalizer, Rules, Types};
use legato_mir::cfg::Analyses;
use legato_mir::machine::RegisterTypes;
use legato_mir::{Callee, Opcode, Program, Screen, Stage, Type, Verifier, text};
use legato_riscv64::Riscv64;
use legato_testing::suite::Suite;
use legato_testing::{Kernel, Rng, random, seed, single};
use legato_x86_64::{Feature, Features, X86_64};

/// About so many type pairs of each opcode run in the interpreter.
const INTERPRETED: usize = 400;
/// At most so many type pairs of each opcode are drawn for a machine with few rules of its own.
const DRAWN_PAIRS: usize = 150;
const FUNCTIONS: u64 = 1000;
/// One function in so many is also legalized as `-O0` does it.
const SCREENED_SHARE: u64 = 8;
const SAMPLES: usize = 6;

const WIDE_REGISTERS: RegisterTypes = RegisterTypes::with_vectors(128, 256);
const WIDE_PLATFORM: Platform = Platform {
    c: &Convention { types: WIDE_REGISTERS, ..*LINUX.c },
    other_conventions: &[],
    ..LINUX
};

/// Rules in the manner of AVX2: most operations exist in both widths, and some in only one.
fn wide_rules(rules: &mut Rules) {
    use Opcode::*;
    let full: Vec<Type> = WIDE_REGISTERS.full_vectors().collect();
    let (integers, floats): (Vec<Type>, Vec<Type>) = full.iter().partition(|ty| ty.is_int());
    let (narrow, wide): (Vec<Type>, Vec<Type>) = integers.iter().partition(|ty| ty.bits() == 128);
    rules.of(&[Add, Sub, And, Or, Xor, Smin, Umax]).legal_for(integers.clone());
    rules.of(&[Shl, Lshr, Icmp]).legal_for(Types::same(integers));
    rules.of(&[Mul, ReduceAdd]).legal_for(narrow);
    rules.of(&[Abs, UaddSat]).legal_for(wide);
    rules.of(&[Fadd, Fmul, Fsqrt]).legal_for(floats.clone());
    rules.of(&[Fcmp]).legal_for(Types::Pairs(floats.iter().map(|&ty| [ty.as_int(), ty]).collect()));
    rules.of(&[Sext, Zext]).legal_for([[Type::I32.vector(8), Type::I16.vector(8)]]);
}

fn main() -> ExitCode {
    let mut suite = Suite::default();
    let imaginary = |registers, platform, rules: fn(&mut Rules)| -> &Rules {
        Box::leak(Box::new(Rules::new(registers, platform, rules)))
    };
    for (name, rules) in [
        ("shared", imaginary(LINUX.c.types, &LINUX, |_| {})),
        ("wide_shared", imaginary(WIDE_REGISTERS, &LINUX, |_| {})),
        ("wide_vectors", imaginary(WIDE_REGISTERS, &WIDE_PLATFORM, wide_rules)),
        ("x86_64", X86_64::new(Features::default()).rules()),
        ("x86_64_v3", X86_64::new(Feature::v3()).rules()),
        ("aarch64", Aarch64::new(Default::default()).rules()),
        ("riscv64", Riscv64::new(Default::default()).rules()),
    ] {
        let has_many_rules = name.starts_with("x86_64") || name == "aarch64";
        let most = if has_many_rules { usize::MAX } else { DRAWN_PAIRS };
        for opcode in single::opcodes() {
            suite.add(format!("{name}/{}", opcode.name()), &[], move || check(opcode, rules, most));
        }
        suite.add(format!("{name}/random"), &[], move || check_functions(rules));
        if matches!(name, "x86_64" | "aarch64") {
            suite.add(format!("{name}/extended"), &[], move || check_extended_operands(rules));
        }
    }
    suite.add("longest_chain", &[], longest_chain_ends);
    suite.add("circular_rules", &[], circular_rules_are_stopped);
    suite.run()
}

/// Checks `opcode` at up to `most` pairs of types.
fn check(opcode: Opcode, rules: &Rules, most: usize) {
    let mut rng = Rng::with_seed(seed());
    let mut pairs: Vec<_> = single::type_pairs(opcode).collect();
    rng.shuffle(&mut pairs);
    let kernels = pairs.into_iter().filter_map(|types| single::kernel(&mut rng, opcode, types));
    let kernels: Vec<Kernel> = kernels.take(most).collect();
    assert!(!kernels.is_empty());
    for kernel in &kernels {
        let legal = legalize(kernel, rules);
        if rng.usize(..kernels.len()) < INTERPRETED && !sets_rounding_mode(&legal) {
            kernel.compare(&mut rng, &legal, SAMPLES);
        }
    }
}

fn check_functions(rules: &Rules) {
    let mut verifier = Verifier::default();
    for seed in (seed() * FUNCTIONS..).take(FUNCTIONS as usize) {
        let kernel = random::kernel(seed);
        assert!(!kernel.samples(&mut Rng::with_seed(seed), 1).is_empty(), "undefined:\n{kernel}");
        let legal = legalize(&kernel, rules);
        if seed.is_multiple_of(SCREENED_SHARE) {
            let screened = legalize_screened(&kernel, rules, &mut verifier);
            assert_eq!(text::print(&screened), text::print(&legal), "{kernel}");
        }
        if !sets_rounding_mode(&legal) {
            kernel.compare(&mut Rng::with_seed(seed), &legal, 2);
        }
    }
}

fn legalize_text(body: &str, rules: &Rules) -> std::thread::Result<()> {
    let source = format!("func @f(%p: p0) {{\nbb.0:\n{body}\nG_RET\n}}");
    let mut func = text::parse(&source).unwrap().bodies.remove(0);
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        Legalizer::default().run(&mut func, rules, &mut Analyses::default(), None).unwrap();
    }))
}

/// A reduction takes a step for each halving, and then those of its emulated operation.
fn longest_chain_ends() {
    let body = "%v:_(<4095 x f16>) = G_LOAD %p :: (load (<4095 x f16>), align 1)
        %r:_(f16) = G_VECREDUCE_FMAXIMUM %v
        G_STORE %r, %p :: (store (f16), align 1)";
    assert!(legalize_text(body, X86_64::new(Features::default()).rules()).is_ok());
}

fn circular_rules_are_stopped() {
    let rules = Rules::new(LINUX.c.types, &LINUX, |rules| {
        rules.of(&[Opcode::Add]).widen_for([Type::I32], 0, Type::I64).widen_for(
            [Type::I64],
            0,
            Type::I32,
        );
    });
    let body = "%v:_(i32) = G_LOAD %p :: (load (i32), align 1)
        %r:_(i32) = G_ADD %v, %v
        G_STORE %r, %p :: (store (i32), align 1)";
    let panic = legalize_text(body, &rules).unwrap_err();
    let message = panic.downcast_ref::<String>().unwrap();
    assert!(message.starts_with("the rules go round in a circle: G_ADD at i"), "{message}");
}

fn legalize(kernel: &Kernel, rules: &Rules) -> Program {
    let mut program = kernel.program.clone();
    for func in &mut program.bodies {
        let run = std::panic::AssertUnwindSafe(|| {
            Legalizer::default().run(func, rules, &mut Analyses::default(), None).unwrap();
        });
        assert!(std::panic::catch_unwind(run).is_ok(), "the legalizer gave up on\n{kernel}");
    }
    for func in &program.bodies {
        let stage = Stage::Legal(&|func, inst| rules.is_legal(func, inst));
        if let Err(error) = Verifier::default().verify(&program.module, func, stage) {
            panic!("{error}\n{kernel}became\n{}", text::print(&program));
        }
        let insts = func.layout().flat_map(|block| func.insts(block));
        for &value in insts.flat_map(|inst| func.operands(inst)).chain(&func.params) {
            let ty = func.ty(value);
            assert!(rules.registers().holds(ty), "{kernel}keeps a {ty}\n{}", text::print(&program));
        }
    }
    program
}

/// Has the legalizer look only at the instructions that `verifier` suspects.
fn legalize_screened(kernel: &Kernel, rules: &Rules, verifier: &mut Verifier) -> Program {
    let mut program = kernel.program.clone();
    let screen = Screen { id: 0, passes: &|opcode, types| rules.never_changes(opcode, types) };
    for func in &mut program.bodies {
        verifier.verify(&program.module, func, Stage::Screened(screen)).unwrap();
        let suspects = Some(verifier.suspects());
        Legalizer::default().run_on(func, suspects, rules, &mut Analyses::default(), None).unwrap();
    }
    program
}

/// The interpreter has one rounding mode, so such code is tested on the machines only.
fn sets_rounding_mode(program: &Program) -> bool {
    let mut callees =
        program.bodies.iter().flat_map(|func| func.calls.iter()).map(|call| call.callee);
    callees.any(|callee| matches!(callee, Callee::Library(name) if &name == "fesetround"))
}

fn check_extended_operands(rules: &Rules) {
    let mut rng = Rng::with_seed(seed());
    for _ in 0..FUNCTIONS {
        let kernel = random::extended_operands(&mut rng);
        kernel.compare(&mut rng, &legalize(&kernel, rules), 30);
    }
}
