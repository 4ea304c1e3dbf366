//! The function in legato.

use anyhow::Result;
use legato::{
    BinaryOp, Comparison, Engine, Level, Module, ModuleBuilder, Options, Signature, Type,
};

use crate::Hash;

pub fn options(level: Level) -> Options {
    let mut options = Options::default();
    options.level = Some(level);
    options
}

/// The result may be called for as long as `engine` has the function.
pub fn add(engine: &Engine, name: &str, loops: i64) -> Result<Hash> {
    engine.add(&build(engine.builder(), name, loops)?)?;
    // SAFETY: this is the function's signature.
    Ok(unsafe { engine.function(name)? })
}

pub fn build(mut module: ModuleBuilder, name: &str, loops: i64) -> Result<Module> {
    let symbol = module.declare(name, &Signature::new(&[Type::PTR, Type::I64], Some(Type::I64)));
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
    Ok(module.finish()?)
}
