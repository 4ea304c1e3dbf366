//! The function in Cranelift, as that is best deployed: without its verifier, in one long-lived
//! module, and with contexts that are reused.

use anyhow::Result;
use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, types::I64};
use cranelift_codegen::isa::TargetFrontendConfig;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Linkage, Module, default_libcall_names};

use crate::Hash;

pub struct Cranelift {
    module: JITModule,
    context: Context,
    scratch: FunctionBuilderContext,
}

impl Cranelift {
    pub fn new(level: &str) -> Result<Cranelift> {
        let mut flags = settings::builder();
        flags.set("opt_level", level)?;
        flags.set("enable_verifier", "false")?;
        let isa = cranelift_native::builder().map_err(anyhow::Error::msg)?;
        let isa = isa.finish(settings::Flags::new(flags))?;
        let module = JITModule::new(JITBuilder::with_isa(isa, default_libcall_names()));
        let context = module.make_context();
        Ok(Cranelift { module, context, scratch: FunctionBuilderContext::new() })
    }

    pub fn add(&mut self, name: &str, loops: i64) -> Result<Hash> {
        let Cranelift { module, context, scratch } = self;
        module.clear_context(context);
        context.func.signature.params.extend([AbiParam::new(I64); 2]);
        context.func.signature.returns.push(AbiParam::new(I64));
        let id = module.declare_function(name, Linkage::Export, &context.func.signature)?;
        build(FunctionBuilder::new(&mut context.func, scratch), module.target_config(), loops);
        module.define_function(id, context)?;
        module.finalize_definitions()?;
        // SAFETY: this is the function's signature, and its memory is never freed.
        Ok(unsafe { std::mem::transmute::<*const u8, Hash>(module.get_finalized_function(id)) })
    }
}

fn build(mut f: FunctionBuilder, config: TargetFrontendConfig, loops: i64) {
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
