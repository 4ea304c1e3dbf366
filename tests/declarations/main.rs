//! What gdb shows of the declarations of C, C++ and Rust, and of the builder's.

mod malformed;
mod transcript;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use legato::{BinaryOp, Data, Level, ModuleBuilder, Options, Signature, Target, Type};
use legato_testing::build::Build;
use legato_testing::suite::{CLANG, MACHINES, Machine, Suite, output};

const LEGATO: &str = env!("CARGO_BIN_EXE_legato");
const FOLDER: &str = "tests/declarations";
const DWARFDUMP: &str = "llvm-dwarfdump-22";
const LLVM_AS: &str = "llvm-as-22";

fn main() -> ExitCode {
    let mut suite = Suite::default();
    let host = Machine::host();
    suite.add("classes", &["gdb", CLANG, DWARFDUMP, LLVM_AS, host.gxx], classes);
    suite.add("enums", &["gdb", "rust-gdb", "rustc", DWARFDUMP, LLVM_AS, host.gxx], enums);
    for machine in MACHINES {
        let tools = ["gdb", CLANG, DWARFDUMP, LLVM_AS, machine.gxx];
        suite.add(format!("globals/{}", machine.name), &tools, move || globals(machine));
    }
    suite.add("nodes", &[DWARFDUMP, LLVM_AS], nodes);
    suite.add("jit", &["gdb", CLANG], jit);
    suite.add("builder", &["gdb", host.gxx], builder);
    malformed::add_tests(&mut suite);
    suite.run()
}

fn source(name: &str) -> PathBuf {
    Path::new(FOLDER).join(name)
}

/// Compiles `input` to a file beside it, with this extension.
fn compile(build: &Build, input: &Path, extension: &str) -> PathBuf {
    let result = input.with_extension(extension);
    let kind = if extension == "s" { "gas" } else { "obj" };
    let arguments = ["compile", "-g", build.level, "--emit", kind];
    output(Command::new(LEGATO).args(arguments).arg(input).arg("-o").arg(&result));
    result
}

fn verify(object: &Path) {
    output(Command::new(DWARFDUMP).arg("--verify").arg(object));
}

/// Compiles `ir` and verifies its DWARF. Its bitcode must give the same object.
fn checked_object(build: &Build, ir: &Path) -> PathBuf {
    let object = compile(build, ir, "o");
    verify(&object);
    output(Command::new(LLVM_AS).arg("--disable-verify").arg(ir));
    let from_bitcode = compile(build, &ir.with_extension("bc"), "bc.o");
    assert!(fs::read(&object).unwrap() == fs::read(from_bitcode).unwrap());
    object
}

fn classes() {
    let build = Build::new(LEGATO, Machine::host(), "-O0");
    // Without this flag, the members of `std::string` are only in the library's debug information.
    let ir = build.ir(source("classes.cpp"), &["-gdwarf-5", "-fstandalone-debug"]);
    let latest = checked_object(&build, &ir);
    transcript::check("gdb", "classes.gdb", &[build.link("program", &[latest], &[])]);

    let text = fs::read_to_string(&ir).unwrap();
    let flag = |version: u32| format!("\"Dwarf Version\", i32 {version}");
    assert!(text.contains(&flag(5)));
    for version in [4, 3, 2] {
        fs::write(&ir, text.replace(&flag(5), &flag(version))).unwrap();
        verify(&compile(&build, &ir, "o"));
    }
    let oldest = ir.with_extension("o");
    transcript::check("gdb", "classes.gdb", &[build.link("program", &[oldest], &[])]);
}

fn enums() {
    let build = Build::new(LEGATO, Machine::host(), "-O0");
    let flags = ["--edition=2024", "-g", "-Awarnings", "-Ccodegen-units=1", "-Cprefer-dynamic"];
    let mut rustc = Command::new("rustc");
    rustc.arg(source("enums.rs")).args(flags).args(["--emit=llvm-ir", "--out-dir"]);
    output(rustc.arg(build.folder.path()));
    let object = checked_object(&build, &build.folder.path().join("enums.ll"));

    // gdb 13 cannot show an enum whose discriminant has 128 bits.
    let wide =
        output(Command::new(DWARFDUMP).args(["--name=Wide", "--show-children"]).arg(&object));
    assert!(wide.contains("(<0x10> 00 00 00 00 00 00 00 00 00 00 00 00 10 00 00 00 )"), "{wide}");

    let libraries = output(Command::new("rustc").args(["--print", "target-libdir"]));
    let libraries = libraries.trim();
    let is_std = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("libstd-") && name.ends_with(".so")
    };
    let mut paths = fs::read_dir(libraries).unwrap().map(|entry| entry.unwrap().path());
    let inputs = [object, paths.find(is_std).unwrap()];
    let program = build.link("program", &inputs, &[&format!("-Wl,-rpath,{libraries}")]);
    transcript::check("rust-gdb", "enums.gdb", &[program]);
}

/// As an object, and as source for an assembler.
fn globals(machine: Machine) {
    let build = Build::new(LEGATO, machine, "-O0");
    let ir = build.ir(source("globals.c"), &["-g", "-O2"]);
    for input in [checked_object(&build, &ir), compile(&build, &ir, "s")] {
        let program = build.link("program", &[input], &[]);
        verify(&program);
        // On AArch64, no relocation can tell where a static thread-local variable is.
        if machine.is_host() && machine.is_x86_64() {
            transcript::check("gdb", "globals.gdb", &[program]);
        }
    }
}

/// The rarer forms of metadata.
fn nodes() {
    let build = Build::new(LEGATO, Machine::host(), "-O0");
    let ir = build.folder.path().join("nodes.ll");
    fs::copy(source("nodes.ll"), &ir).unwrap();
    let dump = output(Command::new(DWARFDUMP).arg(checked_object(&build, &ir)));
    for expected in ["DW_LANG_C_plus_plus_14", "DW_CC_nocall", "DW_AT_const_value\t(-4)"] {
        assert!(dump.contains(expected), "no {expected} in {dump}");
    }
}

fn jit() {
    let build = Build::new(LEGATO, Machine::host(), "-O1");
    let ir = build.ir(source("globals.c"), &["-g"]);
    transcript::check("gdb", "jit.gdb", &[LEGATO, "run", "-g", "-O1", ir.to_str().unwrap()]);
}

fn builder() {
    let mut module = ModuleBuilder::new(Target::host().unwrap());
    let file = module.file("points.src");
    let point = module.struct_type("Point", &[("x", Type::I16), ("y", Type::I16)]);
    let origin = module.declare_data("origin");
    module
        .define_data(origin, Data::new([3i16, -4].map(i16::to_le_bytes).concat()).with_type(point));
    let per_thread = module.declare_thread_local("per_thread");
    module.define_data(per_thread, Data::new(9u32.to_le_bytes()).mutable().with_type(Type::U32));
    let untyped = module.declare_data("untyped");
    module.define_data(untyped, Data::new(5u32.to_le_bytes()));

    // Its parameters have no names.
    let signature = Signature::new(&[Type::I32, Type::F64], Some(Type::I32));
    let scale = module.declare("scale", &signature);
    let mut f = module.define(scale);
    f.set_location(file, 1, 1);
    let number = f.argument(0);
    let doubled = f.binary(BinaryOp::Add, number, number);
    f.ret(Some(doubled));
    f.finish().unwrap();

    let main = module.declare("main", &Signature::new(&[], Some(Type::I32)));
    let mut f = module.define(main);
    f.set_location(file, 2, 1);
    f.breakpoint();
    f.trap();
    f.finish().unwrap();

    let build = Build::new(LEGATO, Machine::host(), "-O0");
    let object = build.folder.path().join("points.o");
    fs::write(&object, module.finish().unwrap().compile(&debug_options()).unwrap().bytes).unwrap();
    transcript::check("gdb", "builder.gdb", &[build.link("program", &[object], &[])]);
}

fn debug_options() -> Options {
    let mut options = Options::default();
    options.level = Some(Level::O0);
    options.debug = true;
    options
}
