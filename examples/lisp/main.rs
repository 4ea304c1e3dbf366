//! A small Lisp with closures, exceptions, tail calls and a copying collector.
//!
//! ```sh
//! cargo run --example lisp -- examples/lisp/primes.lisp
//! cargo run --example lisp -- examples/lisp/primes.lisp aarch64-linux-gnu primes.o
//! aarch64-linux-gnu-gcc primes.o -o primes
//! ```

mod collector;
mod compiler;
mod program;
mod reader;

use legato::Options;

fn main() -> program::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [path] => {
            let source = std::fs::read_to_string(path)?;
            println!("{}", program::run(&source, Options::default())?);
        }
        [path, target, output] => {
            let source = std::fs::read_to_string(path)?;
            std::fs::write(output, program::object(&source, target.parse()?, Options::default())?)?;
        }
        _ => return Err("usage: lisp PROGRAM [TARGET OBJECT]".into()),
    }
    Ok(())
}
