//! Random programs that hold references in every way, under a collector that moves all it can.
//!
//! Each is built twice from one seed: with references, and with plain pointers and no collector.
//! `collector.c` compares the results.

use legato::{
    Access, BinaryOp, Block, Call, Comparison, Convention, Data, FunctionBuilder, Level,
    ModuleBuilder, Signature, Symbol, Target, Type, Value, Variable,
};
use legato_testing::suite::Machine;
use legato_testing::{Rng, number_from_environment};

const PROGRAMS: u64 = 40;
const FUNCTIONS: usize = 5;
const LINKS: i64 = 2;
/// After the links.
const VALUE_OFFSET: i64 = 16;
const CONVENTIONS: [Convention; 5] = [
    Convention::C,
    Convention::Tail,
    Convention::Tail,
    Convention::PreserveMost,
    Convention::PreserveNone,
];

pub fn run(machine: Machine, level: Level) {
    let count = number_from_environment("LEGATO_CASES").unwrap_or(PROGRAMS);
    let mut module = ModuleBuilder::new(machine.triple.parse().unwrap());
    module.file("random.src");
    let mut programs = Vec::new();
    for index in 0..count {
        let seed = legato_testing::seed() * count + index;
        programs.extend([Type::REF, Type::PTR].map(|ty| define_program(&mut module, ty, seed)));
    }
    super::define_table(&mut module, "programs", &programs);
    let mut options = super::options(level);
    options.frame_pointers = true;
    options.function_sections = level == Level::O1;
    // Variables then stay in memory.
    options.debug = level == Level::O0 && machine.is_host();
    let object = super::object(module, &options);
    let printed = super::link_and_run(machine, &object, &["tests/runtime/collector.c"]);
    let numbers: Vec<u64> = printed.split_whitespace().map(|it| it.parse().unwrap()).collect();
    assert_eq!(numbers[0], count);
    assert!(numbers[1] > 100 * count, "only {} roots have moved", numbers[1]);
}

#[derive(Clone)]
struct Function {
    symbol: Symbol,
    signature: Signature,
    convention: Convention,
}

/// What the functions of one program share.
struct Program {
    rng: Rng,
    /// `Type::REF`, or what stands in for it.
    ty: Type,
    /// A struct of a number and a reference.
    pair: Type,
    array: Type,
    allocate: Symbol,
    checksum: Symbol,
    /// Each calls only those before it.
    functions: Vec<Function>,
}

fn define_program(module: &mut ModuleBuilder, ty: Type, seed: u64) -> Symbol {
    let name = format!("{ty:?}.{seed}");
    let checksum = module.declare_data(&format!("{name}.checksum"));
    module.define_data(checksum, Data::zeros(8).mutable());
    let mut program = Program {
        rng: Rng::with_seed(seed),
        ty,
        pair: module.struct_type(&name, &[("number", Type::U8), ("object", ty)]),
        array: module.array_type(ty, 20),
        allocate: module.declare("allocate", &Signature::new(&[Type::U64], Some(Type::REF))),
        checksum,
        functions: Vec::new(),
    };
    for index in 0..FUNCTIONS {
        let kinds = [ty, ty, ty, Type::U64, program.pair];
        let count = program.rng.usize(0..12);
        let params: Vec<Type> = (0..count).map(|_| program.rng.choice(kinds).unwrap()).collect();
        let convention = program.rng.choice(CONVENTIONS).unwrap();
        let results = [ty, program.pair];
        let signature =
            Signature::new(&params, None).with_results(&results).with_convention(convention);
        let symbol = module.declare(&format!("{name}.{index}"), &signature);
        module.make_local(symbol);
        let function = Function { symbol, signature, convention };
        Body::new(module.define(symbol), &mut program, Some(function.clone())).function();
        program.functions.push(function);
    }
    let entry = module.declare(&name, &Signature::new(&[], Some(Type::U64)));
    Body::new(module.define(entry), &mut program, None).entry();
    entry
}

struct Body<'a> {
    f: FunctionBuilder<'a>,
    program: &'a mut Program,
    /// `None` in a program's entry, which does not return early.
    own: Option<Function>,
    /// The references that are sure to have been made by now.
    values: Vec<Value>,
    /// Each of these is null until it is set.
    variables: Vec<Variable>,
    pair: Variable,
    array: Variable,
    pad: Option<Block>,
    /// How many more nodes may have operands.
    fuel: u32,
    loop_depth: u32,
}

impl<'a> Body<'a> {
    fn new(mut f: FunctionBuilder<'a>, program: &'a mut Program, own: Option<Function>) -> Self {
        let file = f.module().file("random.src");
        f.set_location(file, 1, 1);
        let variables: Vec<_> = (0..4).map(|_| f.variable("variable", program.ty)).collect();
        let pair = f.variable("pair", program.pair);
        let array = f.variable("array", program.array);
        if program.ty == Type::PTR {
            let null = f.int(Type::PTR, 0);
            variables.iter().for_each(|&variable| f.set(variable, null));
            let zero = f.int(Type::U8, 0);
            let empty = f.compose(program.pair, &[zero, null]);
            f.set(pair, empty);
            let address = f.address_of(array);
            let size = f.module().size_of(program.array);
            let size = f.int(Type::U64, size.into());
            f.fill(address, zero, size);
        }
        let fuel = program.rng.choice([2, 10, 40]).unwrap();
        let values = Vec::new();
        Body { f, program, own, values, variables, pair, array, pad: None, fuel, loop_depth: 0 }
    }

    fn function(mut self) {
        match self.below(3) {
            0 => self.f.always_inline(),
            1 => self.f.never_inline(),
            _ => {}
        }
        for index in 0..self.own.as_ref().unwrap().signature.params().len() {
            let argument = self.f.argument(index);
            self.keep(argument);
        }
        self.statements();
        self.leave();
        self.f.finish().unwrap();
    }

    fn entry(mut self) {
        let [last_resort, done] = [self.f.block(), self.f.block()];
        self.pad = Some(last_resort);
        self.fuel = 60;
        for _ in 0..4 {
            self.catching(|body| {
                let result = body.call();
                body.observe(result);
                body.statements();
            });
        }
        self.f.jump(done);
        self.f.enter(last_resort);
        let exception = self.f.landing_pad();
        self.f.catch(Type::U64, exception, None);
        self.f.jump(done);
        self.f.enter(done);
        let checksum = self.f.address(self.program.checksum);
        let result = self.f.load(Type::U64, checksum);
        self.f.ret(Some(result));
        self.f.finish().unwrap();
    }

    fn below(&mut self, limit: usize) -> usize {
        self.program.rng.usize(..limit)
    }

    fn burn(&mut self) -> bool {
        self.fuel = self.fuel.saturating_sub(1);
        self.fuel > 0
    }

    fn keep(&mut self, value: Value) {
        if value.ty() == self.program.ty {
            self.values.push(value);
        } else if value.ty() == self.program.pair {
            let object = self.f.member(value, 1);
            self.values.push(object);
        }
    }

    /// Forgets the values that `work` makes, since it may not run.
    fn scoped(&mut self, work: impl FnOnce(&mut Self)) {
        let count = self.values.len();
        work(self);
        self.values.truncate(count);
    }

    fn statements(&mut self) {
        for _ in 0..1 + self.below(5) {
            self.statement();
        }
    }

    fn statement(&mut self) {
        let choice = if self.burn() { self.below(12) } else { self.below(6) };
        match choice {
            0 => {
                let object = self.object();
                self.observe(object);
            }
            1 => {
                let variable = self.variable();
                let object = self.object();
                self.f.set(variable, object);
            }
            2 => {
                // The address is made first, and has to move with its object.
                let link = self.link();
                let object = self.object();
                self.f.store(link, object);
            }
            3 => {
                let pair = self.pair();
                self.f.set(self.pair, pair);
            }
            4 => {
                let element = self.element();
                let object = self.object();
                self.f.store(element, object);
            }
            5 => {
                let object = self.object();
                self.values.push(object);
            }
            6 | 7 => self.maybe(Self::statements),
            8 if self.loop_depth < 2 => self.repeat(),
            9 => self.catching(Self::statements),
            10 if self.own.is_some() && self.pad.is_none() => self.maybe(Self::leave),
            _ => self.maybe(|body| {
                let payload = body.object();
                body.f.throw(payload, body.pad);
            }),
        }
    }

    fn maybe(&mut self, work: impl FnOnce(&mut Self)) {
        let [then, done] = [self.f.block(), self.f.block()];
        let condition = self.condition();
        self.f.branch(condition, then, done);
        self.f.enter(then);
        self.scoped(work);
        self.f.jump(done);
        self.f.enter(done);
    }

    fn repeat(&mut self) {
        let [head, done] = [self.f.block(), self.f.block()];
        let counter = self.f.variable("", Type::U64);
        let trips = 1 + self.below(3) as i128;
        let trips = self.f.int(Type::U64, trips);
        self.f.set(counter, trips);
        self.f.jump(head);
        self.f.enter(head);
        self.loop_depth += 1;
        self.statements();
        self.loop_depth -= 1;
        let count = self.f.get(counter);
        let left = self.f.binary_imm(BinaryOp::Sub, count, 1);
        self.f.set(counter, left);
        let again = self.f.compare_imm(Comparison::Ne, left, 0);
        self.f.branch(again, head, done);
        self.f.enter(done);
    }

    fn catching(&mut self, work: impl FnOnce(&mut Self)) {
        let [pad, done] = [self.f.block(), self.f.block()];
        let outer = self.pad.replace(pad);
        self.scoped(work);
        self.pad = outer;
        self.f.jump(done);
        self.f.enter(pad);
        let exception = self.f.landing_pad();
        let payload = self.f.catch(self.program.ty, exception, outer);
        self.scoped(|body| {
            let other = body.object();
            body.observe(other);
            body.observe(payload);
        });
        self.f.jump(done);
        self.f.enter(done);
    }

    fn leave(&mut self) {
        let is_tail = |function: &Function| function.convention == Convention::Tail;
        let callee = self.program.functions.iter().rfind(|it| is_tail(it)).cloned();
        match callee.filter(|_| self.own.as_ref().is_some_and(is_tail) && self.below(2) == 0) {
            Some(callee) => {
                let arguments = self.arguments(&callee);
                self.f.tail_call(Call::direct(callee.symbol), &arguments);
            }
            None => {
                let results = [self.object(), self.pair()];
                self.f.ret_values(&results);
            }
        }
    }

    fn observe(&mut self, object: Value) {
        let value = self.f.load_with(Type::U64, object, Access::new().offset(VALUE_OFFSET));
        let address = self.f.address(self.program.checksum);
        let old = self.f.load(Type::U64, address);
        let mixed = self.f.binary_imm(BinaryOp::Mul, old, 1_000_003);
        let new = self.f.binary(BinaryOp::Add, mixed, value);
        self.f.store(address, new);
    }

    /// One that no optimizer knows.
    fn number(&mut self) -> Value {
        let address = self.f.address(self.program.checksum);
        let checksum = self.f.load(Type::U64, address);
        let salt = self.below(1000) as i128;
        self.f.binary_imm(BinaryOp::Add, checksum, salt)
    }

    fn condition(&mut self) -> Value {
        if self.below(4) == 0 {
            let [left, right] = [self.object(), self.object()];
            return self.f.compare(Comparison::Eq, left, right);
        }
        let number = self.number();
        self.f.convert(number, Type::BOOL)
    }

    fn variable(&mut self) -> Variable {
        let index = self.below(self.variables.len());
        self.variables[index]
    }

    fn element(&mut self) -> Value {
        let array = self.f.address_of(self.array);
        let number = if self.below(2) == 0 { self.number() } else { self.f.int(Type::U64, 1) };
        let index = self.f.binary_imm(BinaryOp::And, number, 3);
        self.f.element(self.program.ty, array, index)
    }

    /// The address of a link of some object.
    fn link(&mut self) -> Value {
        let object = self.object();
        let past = self.f.offset(object, 100);
        let number = self.number();
        let index = self.f.binary_imm(BinaryOp::Rem, number, LINKS.into());
        let moved = self.f.element(self.program.ty, past, index);
        self.f.offset(moved, -100)
    }

    fn pair(&mut self) -> Value {
        let number = self.f.int(Type::U8, 7);
        let object = self.object();
        self.f.compose(self.program.pair, &[number, object])
    }

    /// A reference that is not null.
    fn object(&mut self) -> Value {
        let ty = self.program.ty;
        let choice = if self.burn() { self.below(12) } else { self.below(3) };
        let maybe_null = match choice {
            0 | 1 if !self.values.is_empty() => {
                let index = self.below(self.values.len());
                return self.values[index];
            }
            3 | 4 => {
                let variable = self.variable();
                self.f.get(variable)
            }
            5 => {
                let pair = self.f.get(self.pair);
                self.statement();
                self.f.member(pair, 1)
            }
            6 => {
                let element = self.element();
                self.f.load(ty, element)
            }
            7 => {
                if self.below(3) == 0 {
                    return self.gathered();
                }
                let link = self.link();
                self.statement();
                return self.f.load(ty, link);
            }
            8 => return self.tagged(),
            9 | 10 if !self.program.functions.is_empty() && self.loop_depth < 2 => {
                return self.call();
            }
            _ => {
                let value = self.number();
                let object = self.f.call(self.program.allocate, &[value]).unwrap();
                return self.f.convert(object, ty);
            }
        };
        let other = self.object();
        let is_null = self.f.compare_imm(Comparison::Eq, maybe_null, 0);
        self.f.select(is_null, other, maybe_null)
    }

    /// Follows a link, through a vector with the addresses of both.
    fn gathered(&mut self) -> Value {
        let object = self.object();
        let indices = [self.f.int(Type::U8, 1), self.f.int(Type::U8, 2)];
        let indices = self.f.compose(Type::U8.vector(2), &indices);
        let past = self.f.element(self.program.ty, object, indices);
        self.statement();
        let links = self.f.offset(past, -8);
        self.statement();
        let number = self.number();
        let index = self.f.binary_imm(BinaryOp::Rem, number, LINKS.into());
        let link = self.f.lane(links, index);
        self.f.load(self.program.ty, link)
    }

    /// Holds an object by a reference with a tag in its low bits.
    fn tagged(&mut self) -> Value {
        let object = self.object();
        let bits = self.f.convert(object, Type::U64);
        let bits = self.f.binary_imm(BinaryOp::Or, bits, 5);
        let tagged = self.f.bitcast(bits, self.program.ty);
        let untagged = if self.below(2) == 0 {
            self.f.offset(tagged, -5)
        } else {
            let past = self.f.offset(tagged, 8);
            let mask = self.f.int(Type::U64, -8);
            let masked = self.f.binary(BinaryOp::And, past, mask);
            self.f.offset(masked, -8)
        };
        self.statement();
        self.f.convert(untagged, self.program.ty)
    }

    fn call(&mut self) -> Value {
        let index = self.below(self.program.functions.len());
        let callee = self.program.functions[index].clone();
        let arguments = self.arguments(&callee);
        let call = match self.below(4) {
            0 => Call::indirect(self.f.address(callee.symbol), &callee.signature),
            _ => Call::direct(callee.symbol),
        };
        let results = self.f.call_with(call.unwinding_to(self.pad), &arguments);
        self.keep(results[1]);
        results[0]
    }

    fn arguments(&mut self, callee: &Function) -> Vec<Value> {
        let argument = |&ty: &Type| match ty {
            Type::U64 => self.number(),
            _ if ty == self.program.ty => self.object(),
            _ => self.pair(),
        };
        callee.signature.params().iter().map(argument).collect()
    }
}

/// Whatever would hide a reference from the collector is refused.
pub fn misuse() {
    type Misuse = fn(&mut FunctionBuilder, Value);
    fn mixed(f: &mut FunctionBuilder, length: u64) -> Type {
        let numbers = f.module().array_type(Type::U64, length);
        f.module().struct_type("Mixed", &[("object", Type::REF), ("numbers", numbers)])
    }
    let cases: [(&str, Misuse); 9] = [
        ("set: expected ptr, found ref", |f, object| {
            let variable = f.variable("", Type::PTR);
            f.set(variable, object);
        }),
        ("set: expected ref, found ptr", |f, object| {
            let variable = f.variable("", Type::REF);
            let inside = f.offset(object, 8);
            f.set(variable, inside);
        }),
        ("splat: a type is invalid", |f, object| _ = f.splat(object, 2)),
        ("struct Mixed holds a reference", |f, object| {
            let ty = mixed(f, 8);
            f.load(ty, object);
        }),
        ("variable: struct Mixed holds a reference", |f, _| {
            let ty = mixed(f, 8);
            f.variable("", ty);
        }),
        ("both references and other data has no address", |f, _| {
            let ty = mixed(f, 1);
            let variable = f.variable("", ty);
            f.address_of(variable);
        }),
        ("union Either holds a reference", |f, object| {
            let ty = f.module().union_type("Either", &[("a", Type::REF), ("b", Type::U64)]);
            f.compose(ty, &[object]);
        }),
        ("limit_stack: expected ptr, found ref", |f, object| f.limit_stack(object, 1)),
        ("no stack map lists an unnamed argument", |f, _| _ = f.next_argument(Type::REF)),
    ];
    for (expected, misuse) in cases {
        let mut module = ModuleBuilder::new(Target::X86_64);
        let function = module.declare("f", &Signature::new(&[Type::REF], None).variadic());
        let mut f = module.define(function);
        let object = f.argument(0);
        misuse(&mut f, object);
        f.ret(None);
        let error = f.finish().unwrap_err();
        assert!(error.message().contains(expected), "{error}");
    }
}
