//! Writes an object file with a `main` that calls `printf`.
//!
//! `cargo run --example object -- hello.o && cc hello.o -o hello && ./hello`

use legato::{ModuleBuilder, Options, Signature, Target, Type, UnaryOp};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("name the object file to write")?;
    let mut module = ModuleBuilder::new(Target::host()?);
    let printf =
        module.declare("printf", &Signature::new(&[Type::PTR], Some(Type::I32)).variadic());
    let main = module.declare("main", &Signature::new(&[], Some(Type::I32)));

    let mut f = module.define(main);
    let format = f.string("The root of two is %.4f.\n");
    let two = f.float(Type::F64, 2.0);
    let root = f.unary(UnaryOp::Sqrt, two);
    f.call(printf, &[format, root]);
    let success = f.int(Type::I32, 0);
    f.ret(Some(success));
    f.finish()?;

    let object = module.finish()?.compile(&Options::default())?;
    Ok(std::fs::write(path, object.bytes)?)
}
