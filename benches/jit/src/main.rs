//! The time from an empty builder to callable code, in legato and in Cranelift.
//!
//! Both build the same function from mutable variables: a row of loops, each of which mixes an array
//! into a hash. What can be made once for a process, such as Cranelift's ISA, is not timed.

use std::time::Instant;

use anyhow::{Result, ensure};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, types::I64};
use cranelift_codegen::isa::{OwnedTargetIsa, TargetFrontendConfig};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Linkage, Module, default_libcall_names};
use legato::{BinaryOp, Comparison, Level, ModuleBuilder, Options, Signature, Target, Type};
use legato_benches::{Table, median};

type Hash = extern "C" fn(*const i64, i64) -> i64;

struct Sample {
    /// How long compilation took.
    microseconds: f64,
    /// What the function then returned.
    hash: i64,
}

const WORDS: [i64; 4] = [3, 1, 4, 1];

fn main() -> Result<()> {
    let mut table = Table::new("Microseconds", ["legato", "Cranelift"]);
    let levels = [(Level::O0, "none"), (Level::O1, "speed"), (Level::O2, "speed")];
    for (name, loops, runs) in [("One loop", 1, 501), ("500 loops", 500, 21)] {
        for (level, peer_level) in levels {
            let isa = cranelift_isa(peer_level)?;
            let mut options = Options::default();
            options.level = Some(level);
            let mut ours = Vec::new();
            let mut theirs = Vec::new();
            for _ in 0..runs {
                let first = with_legato(loops, &options)?;
                let second = with_cranelift(loops, &isa)?;
                ensure!(first.hash == second.hash, "the two functions disagree");
                ours.push(first.microseconds);
                theirs.push(second.microseconds);
            }
            let title = format!("{name}, -{level:?} beside `{peer_level}`");
            table.row(&title, [ours, theirs].map(|times| median(times).round()));
        }
    }
    table.record("jit")
}

fn sample(start: Instant, function: Hash) -> Sample {
    let microseconds = start.elapsed().as_secs_f64() * 1e6;
    Sample { microseconds, hash: function(WORDS.as_ptr(), WORDS.len() as i64) }
}

fn with_legato(loops: i64, options: &Options) -> Result<Sample> {
    let start = Instant::now();
    let mut module = ModuleBuilder::new(Target::host()?);
    let symbol = module.declare("hash", &Signature::new(&[Type::PTR, Type::I64], Some(Type::I64)));
    let mut f = module.define(symbol);
    let words = f.argument(0);
    let count = f.argument(1);
    let hash = f.variable("hash", Type::I64);
    let index = f.variable("index", Type::I64);
    f.set(hash, count);
    for round in 0..loops {
        let body = f.block();
        let done = f.block();
        let zero = f.int(Type::I64, 0);
        f.set(index, zero);
        f.jump(body);
        f.enter(body);
        let old = f.get(hash);
        let at = f.get(index);
        let address = f.element(Type::I64, words, at);
        let word = f.load(Type::I64, address);
        let factor = f.int(Type::I64, (1001 + 2 * round).into());
        let shift = f.int(Type::I64, 29);
        let one = f.int(Type::I64, 1);
        let sum = f.binary(BinaryOp::Add, old, word);
        let product = f.binary(BinaryOp::Mul, sum, factor);
        let high = f.binary(BinaryOp::Shr, product, shift);
        let mixed = f.binary(BinaryOp::Xor, product, high);
        let next = f.binary(BinaryOp::Add, at, one);
        f.set(hash, mixed);
        f.set(index, next);
        let again = f.compare(Comparison::Ne, next, count);
        f.branch(again, body, done);
        f.enter(done);
    }
    let result = f.get(hash);
    f.ret(Some(result));
    f.finish()?;
    let jit = module.finish()?.jit(options, &[])?;
    // SAFETY: this is the function's signature, and `jit` outlives the call.
    Ok(sample(start, unsafe { jit.function("hash")? }))
}

/// Cranelift as it is deployed: without its verifier.
fn cranelift_isa(level: &str) -> Result<OwnedTargetIsa> {
    let mut flags = settings::builder();
    flags.set("opt_level", level)?;
    flags.set("enable_verifier", "false")?;
    let isa = cranelift_native::builder().map_err(anyhow::Error::msg)?;
    Ok(isa.finish(settings::Flags::new(flags))?)
}

fn with_cranelift(loops: i64, isa: &OwnedTargetIsa) -> Result<Sample> {
    let start = Instant::now();
    let mut module = JITModule::new(JITBuilder::with_isa(isa.clone(), default_libcall_names()));
    let mut context = module.make_context();
    let mut scratch = FunctionBuilderContext::new();
    context.func.signature.params.extend([AbiParam::new(I64); 2]);
    context.func.signature.returns.push(AbiParam::new(I64));
    let id = module.declare_function("hash", Linkage::Export, &context.func.signature)?;
    build_in_cranelift(
        FunctionBuilder::new(&mut context.func, &mut scratch),
        isa.frontend_config(),
        loops,
    );
    module.define_function(id, &mut context)?;
    module.finalize_definitions()?;
    // SAFETY: this is the function's signature, and its memory is freed only after the call.
    unsafe {
        let function = std::mem::transmute::<*const u8, Hash>(module.get_finalized_function(id));
        let sample = sample(start, function);
        module.free_memory();
        Ok(sample)
    }
}

fn build_in_cranelift(mut f: FunctionBuilder, config: TargetFrontendConfig, loops: i64) {
    let entry = f.create_block();
    f.append_block_params_for_function_params(entry);
    f.switch_to_block(entry);
    f.seal_block(entry);
    let words = f.block_params(entry)[0];
    let count = f.block_params(entry)[1];
    let hash = f.declare_var(I64);
    let index = f.declare_var(I64);
    f.def_var(hash, count);
    for round in 0..loops {
        let body = f.create_block();
        let done = f.create_block();
        let zero = f.ins().iconst(I64, 0);
        f.def_var(index, zero);
        f.ins().jump(body, &[]);
        f.switch_to_block(body);
        let old = f.use_var(hash);
        let at = f.use_var(index);
        let offset = f.ins().ishl_imm_s(at, 3);
        let address = f.ins().iadd(words, offset);
        let word = f.ins().load(I64, MemFlagsData::trusted(), address, 0);
        let sum = f.ins().iadd(old, word);
        let product = f.ins().imul_imm_s(sum, 1001 + 2 * round);
        let high = f.ins().sshr_imm_s(product, 29);
        let mixed = f.ins().bxor(product, high);
        let next = f.ins().iadd_imm_s(at, 1);
        f.def_var(hash, mixed);
        f.def_var(index, next);
        let again = f.ins().icmp(IntCC::NotEqual, next, count);
        f.ins().brif(again, body, &[], done, &[]);
        f.seal_block(body);
        f.seal_block(done);
        f.switch_to_block(done);
    }
    let result = f.use_var(hash);
    f.ins().return_(&[result]);
    f.finalize(config);
}
