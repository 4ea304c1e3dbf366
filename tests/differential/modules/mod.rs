//! The random programs of `legato_testing::differential::programs`, through the builder.
//!
//! Each is spelled in a random one of the ways that the builder has for the same thing: with any
//! convention, with a struct's members as several results, with tail calls, with volatile or atomic
//! accesses, with variables in dynamic stack space, and with hints.

mod expressions;
mod statements;

use std::collections::HashMap;
use std::fs;

use legato::{
    Attribute, Convention, Data, Emit, Error, Level, Module, ModuleBuilder, Options, Signature,
    Symbol, Target, Type,
};
use legato_mir::interpret::Interpreter;
use legato_testing::differential::programs::syntax::{self, *};
use legato_testing::differential::programs::{describe, generate};
use legato_testing::differential::{self, Outcome};
use legato_testing::suite::Machine;
use legato_testing::{Rng, load, number_from_environment, seed};

use statements::Body;

/// Far more instructions than any of the programs runs.
const STEP_LIMIT: u64 = 20_000_000;
/// A test stops after so many faults.
const FAULT_LIMIT: usize = 4;

/// Tests `LEGATO_FUNCTIONS` programs, or else `default_count`. MIR is left after each of `passes`.
pub fn test(target: Target, passes: &[&'static str], default_count: u64) {
    let count = number_from_environment("LEGATO_FUNCTIONS").unwrap_or(default_count);
    let faults = (seed()..seed() + count).filter_map(|seed| check(seed, target, passes).err());
    let faults: Vec<String> = faults.take(FAULT_LIMIT).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Finds the first pass that changes what the program of `seed` prints, and keeps its files.
fn check(seed: u64, target: Target, passes: &[&'static str]) -> Result<(), String> {
    let program = generate(seed, false);
    let module = build(&program, seed, target).map_err(|error| format!("seed {seed}: {error}"))?;
    let mut expected = Vec::new();
    let status = module.interpret(&["program"], &mut expected);
    status.map_err(|error| format!("seed {seed} is undefined: {error}"))?;

    let mut options = Options::default();
    options.level = Some(if seed % 8 == 7 { Level::O1 } else { Level::O2 });
    options.verify = true;
    let after = |pass| {
        let mut options = options.clone();
        options.emit = Emit::After(pass);
        let output = module.compile(&options).map_err(|error| error.to_string())?;
        Ok(String::from_utf8(output.bytes).unwrap())
    };
    let judge = |pass| match run(&after(pass)?, seed)? {
        printed if printed == expected => Ok(()),
        _ => Err("it prints something else".to_string()),
    };
    if judge(passes[passes.len() - 1]).is_ok() {
        return Ok(());
    }
    let blamed = passes.partition_point(|pass| judge(pass).is_ok());
    let folder = tempfile::TempDir::with_prefix("legato-").unwrap().keep();
    fs::write(folder.join("program.cpp"), describe(&program)).unwrap();
    for (name, index) in [("before.mir", blamed.saturating_sub(1)), ("after.mir", blamed)] {
        fs::write(folder.join(name), after(passes[index]).unwrap_or_else(|error| error)).unwrap();
    }
    let pass = passes[blamed];
    Err(format!("seed {seed}, after {pass}, in {}: {}", folder.display(), judge(pass).unwrap_err()))
}

/// What the program in this MIR prints.
fn run(mir: &str, seed: u64) -> Result<Vec<u8>, String> {
    let program = load(mir).map_err(|error| error.to_string())?;
    let mut printed = Vec::new();
    let mut interpreter = Interpreter::new(&program, seed);
    interpreter.set_step_limit(STEP_LIMIT);
    interpreter.set_output(&mut printed);
    interpreter.run_main(&["program"]).map_err(|stop| stop.to_string())?;
    drop(interpreter);
    Ok(printed)
}

/// Who runs a program, and so what it can call.
#[derive(Clone, Copy, PartialEq)]
enum Judge {
    Interpreter,
    /// The driver that also runs g++'s build.
    Native,
}

/// What all functions of a program share.
struct Items<'a> {
    program: &'a Program,
    judge: Judge,
    convention: Convention,
    /// Whether a function returns the members of a struct as several results.
    spreads_results: bool,
    structs: Vec<Type>,
    globals: HashMap<Variable, Symbol>,
    functions: Vec<(Symbol, Signature)>,
}

/// Adds a program whose names start with `prefix`, and gives its entry.
fn add_program(
    module: &mut ModuleBuilder,
    program: &Program,
    seed: u64,
    judge: Judge,
    prefix: &str,
) -> Result<Symbol, Error> {
    use Convention::*;
    let mut rng = Rng::with_seed(seed);
    let mut items = Items {
        program,
        judge,
        convention: rng.choice([C, C, C, Tail, Tail, PreserveMost, PreserveNone]).unwrap(),
        spreads_results: rng.u32(..3) == 0,
        structs: Vec::new(),
        globals: HashMap::new(),
        functions: Vec::new(),
    };
    items.declare(module, prefix);
    for (function, &(symbol, _)) in program.functions.iter().zip(&items.functions) {
        Body::new(module.define(symbol), &items, rng.fork()).define(function)?;
    }
    Ok(items.functions[items.functions.len() - 1].0)
}

/// The object of the functions `caseN`, for the native driver.
pub fn build_object(
    seeds: &[u64],
    machine: Machine,
    chosen: differential::Options,
) -> Outcome<Vec<u8>> {
    let compile = || {
        let mut module = ModuleBuilder::new(machine.triple.parse()?);
        for (index, &seed) in seeds.iter().enumerate() {
            let program = generate(seed, true);
            let entry =
                add_program(&mut module, &program, seed, Judge::Native, &format!("p{index}."))?;
            let case = module.declare(&format!("case{index}"), &Signature::new(&[Type::U64], None));
            let mut f = module.define(case);
            let input = f.argument(0);
            f.call_with(legato::Call::direct(entry), &[input]);
            f.ret(None);
            f.finish()?;
        }
        module.finish()?.compile(&crate::builder::options(chosen))
    };
    compile().map(|output| output.bytes).map_err(|error| error.to_string())
}

/// A module whose `main` runs the program, for the interpreter.
fn build(program: &Program, seed: u64, target: Target) -> Result<Module, Error> {
    let mut module = ModuleBuilder::new(target);
    let entry = add_program(&mut module, program, seed, Judge::Interpreter, "")?;
    let main = module.declare("main", &Signature::new(&[], Some(Type::I32)));
    let mut f = module.define(main);
    for input in [3, 0x8000_fffe_7fff_0081] {
        let input = f.int(Type::U64, input);
        f.call_with(legato::Call::direct(entry), &[input]);
    }
    let status = f.int(Type::I32, 0);
    f.ret(Some(status));
    f.finish()?;
    module.finish()
}

impl Items<'_> {
    fn lower(&self, module: &mut ModuleBuilder, ty: &syntax::Type) -> Type {
        match *ty {
            syntax::Type::Scalar(Scalar::Signed(bits)) => Type::int(bits),
            syntax::Type::Scalar(Scalar::Unsigned(bits)) => Type::uint(bits),
            syntax::Type::Scalar(Scalar::Float(32)) => Type::F32,
            syntax::Type::Scalar(Scalar::Float(_)) => Type::F64,
            syntax::Type::Pointer(..) => Type::PTR,
            syntax::Type::Struct(index) => self.structs[index],
            syntax::Type::Array(ref element, length) => {
                let element = self.lower(module, element);
                module.array_type(element, length.into())
            }
        }
    }

    /// The fields of `result`, if a function returns them one by one.
    fn spread(&self, result: &syntax::Type) -> Option<&[syntax::Type]> {
        match *result {
            syntax::Type::Struct(index) if self.spreads_results => {
                Some(&self.program.structs[index])
            }
            _ => None,
        }
    }

    fn holds_pointer(&self, ty: &syntax::Type) -> bool {
        match ty {
            syntax::Type::Scalar(_) => false,
            syntax::Type::Pointer(..) => true,
            syntax::Type::Array(element, _) => self.holds_pointer(element),
            syntax::Type::Struct(index) => {
                self.program.structs[*index].iter().any(|it| self.holds_pointer(it))
            }
        }
    }

    fn declare(&mut self, module: &mut ModuleBuilder, prefix: &str) {
        let program = self.program;
        for (index, fields) in program.structs.iter().enumerate() {
            let fields: Vec<_> = fields.iter().map(|ty| ("", self.lower(module, ty))).collect();
            self.structs.push(module.struct_type(&format!("{prefix}S{index}"), &fields));
        }
        for global in &program.globals {
            let ty = self.lower(module, &program.variables[global.variable]);
            let size = module.size_of(ty) as usize;
            let stride = size / global.numbers.len().max(1);
            let numbers = global.numbers.iter();
            let mut bytes: Vec<u8> =
                numbers.flat_map(|number| number.to_le_bytes().into_iter().take(stride)).collect();
            bytes.resize(size, 0);
            let data = Data::new(bytes);
            let symbol = module.declare_data(&format!("{prefix}v{}", global.variable));
            module.define_data(symbol, if global.is_constant { data } else { data.mutable() });
            if global.is_internal {
                module.make_local(symbol);
            }
            self.globals.insert(global.variable, symbol);
        }
        for (index, function) in program.functions.iter().enumerate() {
            let param = |param: &Param| self.lower(module, &program.variables[param.variable]);
            let params: Vec<Type> = function.params.iter().map(param).collect();
            let spread = function.result.as_ref().and_then(|result| self.spread(result));
            let results = spread.unwrap_or(function.result.as_slice());
            let results: Vec<Type> = results.iter().map(|ty| self.lower(module, ty)).collect();
            let signature = Signature::new(&params, None)
                .with_results(&results)
                .with_convention(self.convention);
            let symbol = module.declare(&format!("{prefix}f{index}"), &signature);
            match function.linkage {
                Linkage::External => {}
                Linkage::Internal => module.make_local(symbol),
                Linkage::Weak => module.set_attribute(symbol, Attribute::Weak),
                Linkage::LinkOnce => module.set_attribute(symbol, Attribute::Hidden),
            }
            self.functions.push((symbol, signature));
        }
    }
}
