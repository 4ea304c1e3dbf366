//! The random programs of `legato_testing::differential::programs`, through the builder. The
//! interpreter runs each before and after the passes, so no other tool is needed.

use std::collections::HashMap;
use std::fs;

use legato::{
    BinaryOp, Block as Label, Comparison, Data, Emit, Error, FunctionBuilder, Level, Module,
    ModuleBuilder, Options, Signature, Symbol, Target, Type, Value,
};
use legato_mir::interpret::Interpreter;
use legato_testing::differential::programs::syntax::{self, *};
use legato_testing::differential::programs::{describe, generate};
use legato_testing::{load, number_from_environment, seed};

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
    let module = build(&program, target).map_err(|error| format!("seed {seed}: {error}"))?;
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

/// What all functions of a module share.
struct Items<'a> {
    program: &'a Program,
    structs: Vec<Type>,
    globals: HashMap<Variable, Symbol>,
    functions: Vec<(Symbol, Signature)>,
}

fn build(program: &Program, target: Target) -> Result<Module, Error> {
    let mut module = ModuleBuilder::new(target);
    let mut items =
        Items { program, structs: Vec::new(), globals: HashMap::new(), functions: Vec::new() };
    items.declare(&mut module);
    for (function, &(symbol, _)) in program.functions.iter().zip(&items.functions) {
        let f = module.define(symbol);
        Body { f, items: &items, locals: HashMap::new(), loops: Vec::new() }.define(function)?;
    }
    let main = module.declare("main", &Signature::new(&[], Some(Type::I32)));
    let mut f = module.define(main);
    for input in [3, 0x8000_fffe_7fff_0081] {
        let input = f.int(Type::U64, input);
        f.call(items.functions[items.functions.len() - 1].0, &[input]);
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

    fn declare(&mut self, module: &mut ModuleBuilder) {
        let program = self.program;
        for (index, fields) in program.structs.iter().enumerate() {
            let fields: Vec<_> = fields.iter().map(|ty| ("", self.lower(module, ty))).collect();
            self.structs.push(module.struct_type(&format!("S{index}"), &fields));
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
            let symbol = module.declare_data(&format!("v{}", global.variable));
            module.define_data(symbol, if global.is_constant { data } else { data.mutable() });
            if global.is_internal {
                module.make_local(symbol);
            }
            self.globals.insert(global.variable, symbol);
        }
        for (index, function) in program.functions.iter().enumerate() {
            let param = |param: &Param| self.lower(module, &program.variables[param.variable]);
            let params: Vec<Type> = function.params.iter().map(param).collect();
            let result = function.result.as_ref().map(|ty| self.lower(module, ty));
            let signature = Signature::new(&params, result);
            let symbol = module.declare(&format!("f{index}"), &signature);
            if function.linkage == Linkage::Internal {
                module.make_local(symbol);
            }
            self.functions.push((symbol, signature));
        }
    }
}

struct Body<'a> {
    f: FunctionBuilder<'a>,
    items: &'a Items<'a>,
    locals: HashMap<Variable, legato::Variable>,
    /// Where `continue` and `break` go in each open loop.
    loops: Vec<[Label; 2]>,
}

impl Body<'_> {
    fn define(mut self, function: &Function) -> Result<(), Error> {
        match function.inlining {
            Inlining::Auto => {}
            Inlining::Always => self.f.always_inline(),
            Inlining::Never => self.f.never_inline(),
        }
        for (index, param) in function.params.iter().enumerate() {
            self.locals.insert(param.variable, self.f.parameter(index, ""));
        }
        self.block(&function.body);
        self.f.finish()
    }

    fn lower(&mut self, ty: &syntax::Type) -> Type {
        self.items.lower(self.f.module(), ty)
    }

    fn declare(&mut self, variable: Variable, value: Option<Value>) {
        let ty = self.lower(&self.items.program.variables[variable]);
        let local = self.f.variable("", ty);
        self.locals.insert(variable, local);
        if let Some(value) = value {
            self.f.set(local, value);
        }
    }

    fn block(&mut self, block: &Block) {
        for statement in block {
            self.statement(statement);
        }
    }

    fn block_between(&mut self, label: Label, block: &Block, next: Label) {
        self.f.enter(label);
        self.block(block);
        self.f.jump(next);
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Declare(variable, value) => {
                let value = value.as_ref().map(|value| self.value(value));
                self.declare(*variable, value);
            }
            Statement::Assign(place, value) => {
                let value = self.value(value);
                let address = self.address(place);
                self.f.store(address, value);
            }
            Statement::Clear(place) => {
                let ty = self.lower(&place.ty);
                let size = self.f.module().size_of(ty);
                let length = self.f.int(Type::U64, size.into());
                let zero = self.f.int(Type::U8, 0);
                let address = self.address(place);
                self.f.fill(address, zero, length);
            }
            Statement::Copy { to, from, length, .. } => {
                let [to, from] = [to, from].map(|place| self.address(place));
                let length = self.value(length);
                self.f.copy(to, from, length);
            }
            Statement::Fill { to, byte, length } => {
                let to = self.address(to);
                let [byte, length] = [byte, length].map(|expr| self.value(expr));
                self.f.fill(to, byte, length);
            }
            Statement::If(condition, yes, no) => {
                let [then, otherwise, done] = self.labels();
                self.branch(condition, then, otherwise);
                self.block_between(then, yes, done);
                self.block_between(otherwise, no, done);
                self.f.enter(done);
            }
            Statement::Switch(value, cases) => self.switch(value, cases),
            Statement::Loop { condition, tests_first, body, step } => {
                let [test, inside, next, done] = self.labels();
                self.f.jump(if *tests_first { test } else { inside });
                self.f.enter(test);
                self.branch(condition, inside, done);
                self.loops.push([next, done]);
                self.block_between(inside, body, next);
                self.loops.pop();
                self.block_between(next, step, test);
                self.f.enter(done);
            }
            Statement::Continue => self.f.jump(self.loops.last().unwrap()[0]),
            Statement::Break => self.f.jump(self.loops.last().unwrap()[1]),
            Statement::Return(value) => {
                let value = value.as_ref().map(|value| self.value(value));
                self.f.ret(value);
            }
            Statement::Call { result, callee, arguments } => {
                let value = self.call(callee, arguments);
                if let Some(result) = *result {
                    self.declare(result, value);
                }
            }
            Statement::Observe(value) => {
                let printf = Signature::new(&[Type::PTR], Some(Type::I32)).variadic();
                let printf = self.f.module().declare("printf", &printf);
                let arguments = [self.f.string("%lx\n"), self.value(value)];
                self.f.call(printf, &arguments);
            }
            Statement::Stop => {
                let exit = self.f.module().declare("exit", &Signature::new(&[Type::I32], None));
                let status = self.f.int(Type::I32, 1);
                self.f.call(exit, &[status]);
                self.f.unreachable();
            }
            Statement::Throw | Statement::Try(..) | Statement::Cleanup(_) => {
                unreachable!("the program has no exceptions")
            }
        }
    }

    fn labels<const N: usize>(&mut self) -> [Label; N] {
        std::array::from_fn(|_| self.f.block())
    }

    fn switch(&mut self, value: &Expr, cases: &[Case]) {
        let value = self.value(value);
        let mut labels: Vec<_> = cases.iter().map(|case| (case.value, self.f.block())).collect();
        let (&(_, default), others) = labels.split_last().unwrap();
        self.f.switch(value, others, default);
        let done = self.f.block();
        labels.push((0, done));
        for (case, [(_, label), (_, next)]) in cases.iter().zip(labels.array_windows()) {
            self.block_between(*label, &case.body, if case.falls_through { *next } else { done });
        }
        self.f.enter(done);
    }

    fn call(&mut self, callee: &Callee, arguments: &[Expr]) -> Option<Value> {
        let functions = &self.items.functions;
        let arguments: Vec<Value> = arguments.iter().map(|argument| self.value(argument)).collect();
        match *callee {
            Callee::Direct(function) => self.f.call(functions[function].0, &arguments),
            Callee::Chosen(ref condition, first, second) => {
                let address = self.choice(condition, Type::PTR, |body, holds| {
                    body.f.address(functions[if holds { first } else { second }].0)
                });
                self.f.call_indirect(address, &functions[first].1, &arguments)
            }
        }
    }

    fn branch(&mut self, condition: &Expr, yes: Label, no: Label) {
        let holds = match &*condition.kind {
            Kind::Both(first, second) | Kind::Either(first, second) => {
                let undecided = self.f.block();
                match *condition.kind {
                    Kind::Both(..) => self.branch(first, undecided, no),
                    _ => self.branch(first, yes, undecided),
                }
                self.f.enter(undecided);
                return self.branch(second, yes, no);
            }
            Kind::Compare(predicate, left, right) => self.compare(*predicate, left, right),
            _ => {
                let value = self.value(condition);
                self.f.convert(value, Type::BOOL)
            }
        };
        self.f.branch(holds, yes, no);
    }

    fn compare(&mut self, predicate: Predicate, left: &Expr, right: &Expr) -> Value {
        use Comparison::*;
        let [left, right] = [left, right].map(|operand| self.value(operand));
        self.f.compare([Eq, Ne, Lt, Le, Gt, Ge][predicate as usize], left, right)
    }

    /// The value that `make` gives for the outcome of `condition`.
    fn choice(
        &mut self,
        condition: &Expr,
        ty: Type,
        make: impl Fn(&mut Self, bool) -> Value,
    ) -> Value {
        let [yes, no, done] = self.labels();
        let result = self.f.variable("", ty);
        self.branch(condition, yes, no);
        for (label, holds) in [(yes, true), (no, false)] {
            self.f.enter(label);
            let value = make(self, holds);
            self.f.set(result, value);
            self.f.jump(done);
        }
        self.f.enter(done);
        self.f.get(result)
    }

    fn address(&mut self, place: &Expr) -> Value {
        match &*place.kind {
            Kind::Variable(variable) => match self.items.globals.get(variable) {
                Some(&global) => self.f.address(global),
                None => self.f.address_of(self.locals[variable]),
            },
            Kind::Field(whole, index) => {
                let ty = self.lower(&whole.ty);
                let base = self.address(whole);
                self.f.field(ty, base, *index)
            }
            Kind::Element(array, index) | Kind::Punned(array, index) => {
                let is_punned = matches!(*place.kind, Kind::Punned(..));
                let ty = if is_punned { Type::U8 } else { self.lower(&place.ty) };
                let is_pointer = matches!(array.ty, syntax::Type::Pointer(..));
                let base = if is_pointer { self.value(array) } else { self.address(array) };
                let index = self.value(index);
                self.f.element(ty, base, index)
            }
            _ => unreachable!("it is no place"),
        }
    }

    fn value(&mut self, expr: &Expr) -> Value {
        let ty = self.lower(&expr.ty);
        match &*expr.kind {
            &Kind::Constant(number) if matches!(ty, Type::F32 | Type::F64) => {
                self.f.float(ty, number as f64 / 4.0)
            }
            &Kind::Constant(number) => self.f.int(ty, number),
            Kind::Address(place) => self.address(place),
            Kind::Compose(members) => {
                let members: Vec<Value> = members.iter().map(|member| self.value(member)).collect();
                self.f.compose(ty, &members)
            }
            Kind::Convert(value) => {
                let value = self.value(value);
                self.f.convert(value, ty)
            }
            Kind::Binary(operator, left, right) => {
                use BinaryOp::*;
                let op = [Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr][*operator as usize];
                let [left, right] = [left, right].map(|operand| self.value(operand));
                self.f.binary(op, left, right)
            }
            Kind::Compare(predicate, left, right) => {
                let holds = self.compare(*predicate, left, right);
                self.f.convert(holds, ty)
            }
            Kind::Both(..) | Kind::Either(..) => {
                self.choice(expr, ty, |body, holds| body.f.int(ty, holds.into()))
            }
            Kind::Choice(condition, yes, no) => {
                self.choice(condition, ty, |body, holds| body.value(if holds { yes } else { no }))
            }
            // Every other member is taken from the value of its whole struct.
            Kind::Field(whole, index) if index % 2 == 1 => {
                let whole = self.value(whole);
                self.f.member(whole, *index)
            }
            Kind::Variable(_) | Kind::Field(..) | Kind::Element(..) | Kind::Punned(..) => {
                let address = self.address(expr);
                self.f.load(ty, address)
            }
        }
    }
}
