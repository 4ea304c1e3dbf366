//! Ways to define functions, and to run a module at every level.

use std::process::{Command, Output};

use legato::{
    Emit, FunctionBuilder, Jit, Level, Module, ModuleBuilder, Options, Pass, Signature, Symbol,
    Target, Value,
};
use legato_testing::suite::{Machine, output};

pub const LEVELS: [Level; 3] = [Level::O0, Level::O1, Level::O2];

pub fn options(level: Level) -> Options {
    let mut options = Options::default();
    options.level = Some(level);
    options.verify = true;
    options
}

pub fn builder(machine: Machine) -> ModuleBuilder {
    ModuleBuilder::new(machine.triple.parse().unwrap())
}

pub fn host_builder() -> ModuleBuilder {
    ModuleBuilder::new(Target::host().unwrap())
}

/// Declares a function, and has `body` build it from its arguments.
#[track_caller]
pub fn define(
    module: &mut ModuleBuilder,
    name: &str,
    signature: &Signature,
    body: impl FnOnce(&mut FunctionBuilder, &[Value]),
) -> Symbol {
    let function = module.declare(name, signature);
    let mut f = module.define(function);
    let arguments: Vec<Value> = (0..signature.params().len()).map(|it| f.argument(it)).collect();
    body(&mut f, &arguments);
    f.finish().unwrap();
    function
}

/// The module in memory, once for each level.
pub fn jits(module: &Module, imports: &[(&str, *const ())]) -> [Jit; 3] {
    LEVELS.map(|level| module.jit(&options(level), imports).unwrap())
}

/// Links `modules` with `source`, a file of tests/builder, and runs the program at each level.
pub fn run_with(
    machine: Machine,
    source: &str,
    modules: &[&Module],
    check: impl Fn(Output, Level),
) {
    let folder = tempfile::tempdir().unwrap();
    let driver = if source.ends_with(".cpp") { machine.gxx } else { machine.gcc };
    let main = folder.path().join("main.o");
    let program = folder.path().join("program");
    let source = format!("tests/builder/{source}");
    let flags = ["-c", "-O1", "-Wall", "-Werror", "-funwind-tables"];
    output(Command::new(driver).args(flags).args([&source, "-o"]).arg(&main));
    for level in LEVELS {
        let mut link = Command::new(driver);
        link.arg(&main).arg("-Wl,--fatal-warnings").arg("-o").arg(&program);
        for (index, module) in modules.iter().enumerate() {
            let object = folder.path().join(format!("{index}.o"));
            std::fs::write(&object, module.compile(&options(level)).unwrap().bytes).unwrap();
            link.arg(object);
        }
        output(link.args(["-Wl,--as-needed", "-lm", "-latomic"]));
        check(machine.command(&program).current_dir(&folder).output().unwrap(), level);
    }
}

/// The same for a program that checks its results by itself, and then prints `done`.
pub fn run(machine: Machine, source: &str, modules: &[&Module]) {
    run_with(machine, source, modules, |result, level| {
        let errors = String::from_utf8_lossy(&result.stderr);
        assert!(result.status.success(), "{level:?}: {}: {errors}", result.status);
        assert_eq!(String::from_utf8_lossy(&result.stdout), "done\n", "{level:?}");
    });
}

/// Repeats `body` for each number from zero up to `count`, which it is given.
pub fn repeat(
    f: &mut FunctionBuilder,
    count: Value,
    body: impl FnOnce(&mut FunctionBuilder, Value),
) {
    let counter = f.variable("", count.ty());
    let zero = f.int(count.ty(), 0);
    f.set(counter, zero);
    let [test, round, done] = [f.block(), f.block(), f.block()];
    f.jump(test);
    f.enter(test);
    let number = f.get(counter);
    let goes_on = f.compare(legato::Comparison::Lt, number, count);
    f.branch(goes_on, round, done);
    f.enter(round);
    body(f, number);
    let next = f.binary_imm(legato::BinaryOp::Add, number, 1);
    f.set(counter, next);
    f.jump(test);
    f.enter(done);
}

/// The module's MIR after `pass`.
pub fn mir(module: &Module, level: Level, pass: Pass) -> String {
    let mut options = options(level);
    options.emit = Emit::Mir(pass);
    String::from_utf8(module.compile(&options).unwrap().bytes).unwrap()
}
