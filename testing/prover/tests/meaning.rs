//! The meaning that the prover gives each opcode is the interpreter's.
//!
//! A kernel of one instruction is compared with the bytes that the interpreter has computed for one
//! input. Those must be among its results. Unless it has arbitrary bits, it must have no others.

use std::process::ExitCode;
use std::sync::LazyLock;
use std::time::Duration;

use legato_mir::interpret::Value;
use legato_mir::{Align, Builder, Call, Callee, Cursor, Function, Mem, Opcode, Type};
use legato_prover::{Prover, Rewrite, callee, python};
use legato_testing::suite::Suite;
use legato_testing::{Kernel, Rng, Sample, seed, single, values};

/// So many kernels of each opcode are compared.
const KERNELS: usize = 12;
/// An output that is the same under so many seeds has no arbitrary bits.
const SEEDS: u64 = 40;
const WIDEST: u32 = 200;
const TIME_LIMIT: Duration = Duration::from_secs(5);

static PROVER: LazyLock<Prover> = LazyLock::new(Prover::default);

fn main() -> ExitCode {
    let python = python().display().to_string();
    let mut suite = Suite::default();
    for opcode in single::opcodes().filter(|&opcode| opcode != Opcode::Phi) {
        suite.add(opcode.name(), &[&python], move || check(opcode));
    }
    suite.run()
}

fn check(opcode: Opcode) {
    let mut rng = Rng::with_seed(seed());
    let is_small =
        |types: &[Type; 2]| types.iter().all(|ty| ty.bits() <= WIDEST && ty.lanes() <= 4);
    let mut pairs: Vec<_> = single::type_pairs(opcode).filter(is_small).collect();
    rng.shuffle(&mut pairs);
    let mut proved = 0;
    for &types in pairs.iter().cycle().take(100 * pairs.len()) {
        let Some(kernel) = single::kernel(&mut rng, opcode, types) else { continue };
        let Some(sample) = rng.clone().choice(kernel.samples(&mut rng, 1)) else { continue };
        proved += usize::from(compare(&mut rng, &kernel, types, &sample));
        if proved == KERNELS {
            return;
        }
    }
    panic!("only {proved} kernels are decided");
}

/// Whether the solver has finished.
fn compare(rng: &mut Rng, kernel: &Kernel, types: [Type; 2], sample: &Sample) -> bool {
    let judge = |before, after| {
        let rewrite = Rewrite { before, after };
        PROVER.judge(&rewrite, TIME_LIMIT).map_err(|refutation| format!("{rewrite}\n{refutation}"))
    };
    let computed = vec![side(&sample.input, None), kernel.program.bodies[0].clone()];
    let giving = |output: &[u8]| vec![side(&sample.input, Some(output))];
    let verdict =
        judge(computed.clone(), giving(&sample.output)).unwrap_or_else(|it| panic!("{it}"));

    let is_same =
        |seed| kernel.run(&kernel.program, &sample.input, seed).as_ref() == Ok(&sample.output);
    if (1..=SEEDS).all(is_same) && !types.iter().any(|&ty| has_nan(ty, &sample.output)) {
        judge(giving(&sample.output), computed.clone()).unwrap_or_else(|it| panic!("{it}"));
        let mut wrong = sample.output.clone();
        wrong[rng.usize(..sample.output.len())] ^= 1 << rng.u32(..8);
        assert!(judge(computed, giving(&wrong)).is_err(), "{kernel}may give {wrong:?}");
    }
    verdict.gap().is_none()
}

fn has_nan(ty: Type, output: &[u8]) -> bool {
    let lane = ty.element();
    output
        .chunks(lane.bytes() as usize)
        .any(|bytes| values::is_nan(&Value::from_bytes(lane, bytes)))
}

/// A function that writes `input` to memory. It then writes `output` after that, or has the kernel
/// compute it.
fn side(input: &[u8], output: Option<&[u8]>) -> Function {
    let mut func = Function::default();
    let cursor = Cursor::End(func.add_block());
    let memory = func.add_param(Type::P0.into());
    let unknown = func.add_param(Type::I64.into());
    let mut mir = Builder::new(&mut func, cursor);
    // A zero that the simplifier does not see through, so that the solver has the operation to do.
    let inverse = mir.not(unknown);
    let zero = mir.and(unknown, inverse);

    let mut store = |bytes: &[u8], offset: usize| {
        let ty = Type::int(8 * bytes.len() as u32);
        let value = Value::from_bytes(ty, bytes);
        let constant =
            mir.wide_constant(ty, |_, word| value.extract(Type::I64, 64 * word).to_u64());
        let zero = mir.extend_or_truncate(zero, ty, legato_mir::Extension::Sign);
        let value = mir.add(constant, zero);
        let address = mir.offset(memory, offset as i64);
        mir.store(value, address, Mem::new(ty, Align::ONE));
        // No side may read more than the other.
        if offset < input.len() {
            mir.load(address, Mem::new(ty, Align::ONE));
        }
    };
    if !input.is_empty() {
        store(input, 0);
    }
    if let Some(output) = output {
        store(output, input.len());
    } else {
        let arguments = [memory, mir.offset(memory, input.len() as i64)];
        let args = mir.func.add_abis(arguments.map(|_| Default::default()));
        let results = mir.func.add_abis([]);
        mir.call(Call::new(Callee::Symbol(callee()), args, results), &[], &arguments);
    }
    mir.ret(&[]);
    func
}
