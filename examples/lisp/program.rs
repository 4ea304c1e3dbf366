//! Runs a program in this process, or makes an object of it. The two differ in where the stack maps are.

#![allow(unsafe_code, reason = "it calls compiled code, and is called by that")]

use std::cell::RefCell;

use legato::{
    Access, Attribute, Comparison, FunctionBuilder, Jit, ModuleBuilder, Options, Signature, Symbol,
    Target, Type,
};

use super::collector::{Collector, repeat};
use super::{compiler, reader};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

thread_local! {
    static RUNNING: RefCell<Option<Jit>> = const { RefCell::new(None) };
}

/// The number that the program comes to.
pub fn run(source: &str, mut options: Options) -> Result<i64> {
    let mut module = ModuleBuilder::new(Target::host()?);
    let collector = Collector::define(&mut module)?;
    compiler::compile(&mut module, collector, &reader::read(source)?)?;
    options.frame_pointers = true;
    let jit = module.finish()?.jit(&options, &[("visit_roots", visit_roots as *const ())])?;
    // SAFETY: this is the function's signature, and the code lives until the next run.
    let run: extern "C" fn() -> i64 = unsafe { jit.function("run")? };
    RUNNING.set(Some(jit));
    Ok(run())
}

extern "C" fn visit_roots(return_address: usize, frame: *mut u8, visit: extern "C" fn(*mut u8)) {
    let function = RUNNING.with_borrow(|jit| jit.as_ref()?.function_at(return_address));
    let function = function.expect("only compiled code is on the stack");
    for &offset in function.stack_map_at(return_address).unwrap_or_default() {
        visit(frame.wrapping_offset(offset as isize));
    }
}

/// An object whose `main` prints the number that the program comes to.
pub fn object(source: &str, target: Target, mut options: Options) -> Result<Vec<u8>> {
    let mut module = ModuleBuilder::new(target);
    let collector = Collector::define(&mut module)?;
    let run = compiler::compile(&mut module, collector, &reader::read(source)?)?;
    define_visit_roots(module.define(collector.visit_roots))?;
    define_main(&mut module, run)?;
    options.frame_pointers = true;
    Ok(module.finish()?.compile(&options)?.bytes)
}

/// Searches the section of stack maps. An entry has the distance to its return address, a count, and
/// so many offsets.
fn define_visit_roots(mut f: FunctionBuilder) -> Result<()> {
    let [start, stop] = ["__start_legato_stack_maps", "__stop_legato_stack_maps"].map(|name| {
        // The linker defines them only if there is a map.
        let bound = f.module().declare_data(name);
        f.module().set_attribute(bound, Attribute::Weak);
        f.address(bound)
    });
    let [return_address, frame, visit] = [0, 1, 2].map(|index| f.argument(index));
    repeat(
        &mut f,
        start,
        |_| stop,
        |f, entry| {
            let distance = f.load(Type::I32, entry);
            let count = f.load_with(Type::I32, entry, Access::new().offset(4));
            let offsets = f.offset(entry, 8);
            let next = f.element(Type::I32, offsets, count);
            let described = f.element(Type::U8, entry, distance);
            let is_found = f.compare(Comparison::Eq, described, return_address);
            let first = f.select(is_found, offsets, next);
            repeat(
                f,
                first,
                |_| next,
                |f, place| {
                    let offset = f.load(Type::I32, place);
                    let root = f.element(Type::U8, frame, offset);
                    f.call_indirect(visit, &Signature::new(&[Type::PTR], None), &[root]);
                    f.offset(place, 4)
                },
            );
            next
        },
    );
    f.ret(None);
    Ok(f.finish()?)
}

fn define_main(module: &mut ModuleBuilder, run: Symbol) -> Result<()> {
    let printf = Signature::new(&[Type::PTR], Some(Type::I32)).variadic();
    let printf = module.declare("printf", &printf);
    let main = module.declare("main", &Signature::new(&[], Some(Type::I32)));
    let mut f = module.define(main);
    let format = f.string("%ld\n");
    let number = f.call(run, &[]).expect("it has a result");
    f.call(printf, &[format, number]);
    let success = f.int(Type::I32, 0);
    f.ret(Some(success));
    Ok(f.finish()?)
}
