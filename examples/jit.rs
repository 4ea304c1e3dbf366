//! Compiles a function into this process and calls it. `docs/tutorial.md` goes through it.
//!
//! `cargo run --example jit`

#![allow(unsafe_code, reason = "compiled code is called")]

use legato::{
    BinaryOp, Comparison, Error, Module, ModuleBuilder, Options, Signature, Target, Type,
};

#[repr(C)]
struct Range {
    start: i64,
    end: i64,
}

/// What a front end would make of `examples/sum.txt`.
fn build() -> Result<Module, Error> {
    let mut module = ModuleBuilder::new(Target::host()?);
    let file = module.file("examples/sum.txt");
    let range_type = module.struct_type("Range", &[("start", Type::I64), ("end", Type::I64)]);
    let sum = module.declare("sum", &Signature::new(&[range_type], Some(Type::I64)));

    let mut f = module.define(sum);
    f.set_location(file, 1, 1);
    let range = f.parameter(0, "range");

    f.set_location(file, 2, 5);
    let total = f.variable("total", Type::I64);
    let next = f.variable("next", Type::I64);
    let zero = f.int(Type::I64, 0);
    let bounds = f.get(range);
    let start = f.member(bounds, 0);
    let end = f.member(bounds, 1);
    f.set(total, zero);
    f.set(next, start);
    let test = f.block();
    let body = f.block();
    let done = f.block();
    f.jump(test);

    f.enter(test);
    f.set_location(file, 3, 5);
    let current = f.get(next);
    let so_far = f.get(total);
    let goes_on = f.compare(Comparison::Lt, current, end);
    f.branch(goes_on, body, done);

    f.enter(body);
    f.set_location(file, 4, 9);
    let one = f.int(Type::I64, 1);
    let added = f.binary(BinaryOp::Add, so_far, current);
    let following = f.binary(BinaryOp::Add, current, one);
    f.set(total, added);
    f.set(next, following);
    f.jump(test);

    f.enter(done);
    f.set_location(file, 5, 5);
    f.ret(Some(so_far));
    f.finish()?;
    module.finish()
}

fn main() -> Result<(), Error> {
    let mut options = Options::default();
    options.debug = true;
    options.optimize = false;
    let jit = build()?.jit(&options, &[])?;
    // SAFETY: this is the function's signature, and `jit` outlives the call.
    let sum: extern "C" fn(Range) -> i64 = unsafe { jit.function("sum")? };
    println!("{}", sum(Range { start: 1, end: 101 }));
    Ok(())
}
