//! Random calls of the builder with random operands, most of which are misuses.
//!
//! None may panic. An error must be in the builder's words, and a module without one must compile.

use std::num::FpCategory;
use std::sync::atomic::Ordering;

use legato::{
    Access, AtomicOp, BinaryOp, Block, Call, Clause, Comparison, Convention, Error, ErrorKind,
    FunctionBuilder, ModuleBuilder, Signature, Symbol, Target, Type, UnaryOp, Value, Variable,
};
use legato_testing::{Rng, number_from_environment, seed};

use crate::Test;
use crate::harness::{LEVELS, options};

pub const TESTS: &[Test] = &[("random_calls", random_calls)];

/// A function under construction, and all the handles that it has given.
struct Caller<'a> {
    f: FunctionBuilder<'a>,
    rng: Rng,
    types: Vec<Type>,
    symbols: Vec<Symbol>,
    values: Vec<Value>,
    blocks: Vec<Block>,
    variables: Vec<Variable>,
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn types(module: &mut ModuleBuilder) -> Vec<Type> {
    use Type as T;
    let mut types = vec![T::PTR, T::BOOL, T::U8, T::I32, T::U64, T::int(13), T::U128, T::F16];
    types.extend([T::F64, T::F80, T::REF, T::uint(256), T::int(1)]);
    types.extend([T::PTR, T::BOOL, T::I32, T::F32, T::U64].map(|lane| lane.vector(4)));
    let pair = module.packed_struct_type("Pair", &[("a", T::U8), ("b", T::F64)]);
    types.push(module.union_type("Either", &[("a", T::I32), ("b", pair)]));
    types.extend([pair, module.array_type(T::U64, 12), module.array_type(T::U8, 0)]);
    types
}

fn signature(rng: &mut Rng, types: &[Type]) -> Signature {
    let mut some =
        |most| -> Vec<Type> { (0..rng.usize(..=most)).map(|_| pick(rng, types)).collect() };
    let signature = Signature::new(&some(4), None).with_results(&some(2));
    match rng.u32(..8) {
        0 => signature.variadic(),
        1..4 => signature.with_convention(Convention::Tail),
        4 => signature.with_convention(Convention::PreserveAll),
        _ => signature,
    }
}

impl Caller<'_> {
    /// Mostly a value of type `ty`.
    fn value(&mut self, ty: Type) -> Value {
        let suitable: Vec<Value> = self.values.iter().copied().filter(|it| it.ty() == ty).collect();
        if self.rng.u32(..12) == 0 {
            pick(&mut self.rng, &self.values)
        } else if suitable.is_empty() {
            self.f.load(ty, self.values[0])
        } else {
            pick(&mut self.rng, &suitable)
        }
    }

    fn access(&mut self) -> Access {
        use Ordering::*;
        let plain = Access::new().offset(self.rng.i64(-9..9) << self.rng.u32(..60));
        match self.rng.u32(..8) {
            0 => plain.volatile(),
            1 => plain.aligned(pick(&mut self.rng, &[0, 1, 4, 16, 64])),
            2 | 3 => {
                plain.atomic(pick(&mut self.rng, &[Relaxed, Acquire, Release, AcqRel, SeqCst]))
            }
            _ => plain,
        }
    }

    fn compute(&mut self) {
        use BinaryOp::*;
        use UnaryOp::*;
        let [ty, other] = [(); 2].map(|()| pick(&mut self.rng, &self.types));
        let flags = ty.lanes().map_or(Type::BOOL, |lanes| Type::BOOL.vector(lanes));
        let [a, b, flag, c] = [ty, ty, flags, other].map(|ty| self.value(ty));
        let op = pick(&mut self.rng, &[Add, Sub, And, Shl, Minimum, SaturatingShl, Pow, Ldexp]);
        let number = self.rng.i128(..) >> self.rng.u32(100..128);
        let f = &mut self.f;
        let result = match self.rng.u32(..19) {
            0 => f.binary(op, a, b),
            1 => f.binary(op, a, c),
            2 => f.binary_imm(op, a, number),
            3 => f.unary(pick(&mut self.rng, &[Neg, SwapBytes, Rint, Exp, Abs]), a),
            4 => f.compare_imm(Comparison::Lt, a, number),
            5 => f.carrying(op, a, b, flag).1,
            6 => f.funnel_shift(op, a, b, b),
            7 => f.compare_three_way(a, b),
            8 => f.is_category(a, &[FpCategory::Normal][..self.rng.usize(..2)]),
            9 => f.frexp(a).1,
            10 => f.convert(a, other),
            11 => f.convert_unchecked(a, other),
            12 => f.bitcast(a, other),
            13 => f.select(flag, a, b),
            14 => f.compose(other, &[a, c][..self.rng.usize(..3)]),
            15 => f.member(a, self.rng.usize(..3)),
            16 => f.shuffle(a, b, &[self.rng.u32(..10), 1]),
            17 => f.reduce(op, a),
            _ => f.arbitrary(ty),
        };
        self.values.push(result);
    }

    fn touch_memory(&mut self) {
        use AtomicOp::*;
        let ty = pick(&mut self.rng, &self.types);
        let pointers = pick(&mut self.rng, &[Type::PTR, Type::PTR, Type::REF, Type::PTR.vector(4)]);
        let [address, a, mask, length] =
            [pointers, ty, Type::BOOL.vector(4), Type::U8].map(|ty| self.value(ty));
        let variable = pick(&mut self.rng, &self.variables);
        let access = self.access();
        let op = pick(&mut self.rng, &[Exchange, Add, Or, Max, Minimum]);
        let f = &mut self.f;
        let result = match self.rng.u32(..14) {
            0 => f.load_with(ty, address, access),
            1 => return f.store_with(address, a, access),
            2 => f.atomic_update(op, address, a, access),
            3 => f.compare_exchange(address, a, a, access).0,
            4 => f.load_masked(address, mask, a, access),
            5 => return f.store_masked(address, mask, a, access),
            6 => return f.copy_with(address, address, length, access),
            7 => return f.fill_with(address, length, a, access),
            8 => f.element(ty, address, a),
            9 => f.stack_allocate(length, 1 << self.rng.u32(..8)),
            10 => f.get(variable),
            11 => return f.set(variable, a),
            12 => f.next_argument(ty),
            _ => f.address(pick(&mut self.rng, &self.symbols)),
        };
        self.values.push(result);
    }

    fn call(&mut self, own: &Signature) {
        let is_tail = self.rng.u32(..3) == 0;
        let mut signature = signature(&mut self.rng, &self.types);
        if is_tail {
            signature = signature.with_results(own.results());
        }
        let arguments: Vec<Value> = signature.params().iter().map(|&ty| self.value(ty)).collect();
        let call = Call::indirect(self.value(Type::PTR), &signature);
        if is_tail {
            return self.f.tail_call(call, &arguments);
        }
        let pad = self.rng.bool().then(|| self.f.block());
        self.values.extend(self.f.call_with(call.unwinding_to(pad), &arguments));
        let Some(pad) = pad else { return };
        let rest = self.f.block();
        self.f.jump(rest);
        self.f.enter(pad);
        let [personality, ty] = [(); 2].map(|()| pick(&mut self.rng, &self.symbols));
        let exception = match self.rng.u32(..4) {
            0 => self.f.landing_pad_with(personality, &[Clause::Catch(Some(ty))]).0,
            _ => self.f.landing_pad(),
        };
        if self.rng.bool() {
            self.f.catch(Type::PTR, exception, None);
            self.f.jump(rest);
        } else {
            self.f.resume(exception, None);
        }
        self.f.enter(rest);
    }

    /// Ends the block, and goes on in a new one.
    fn branch(&mut self) {
        let next = self.f.block();
        self.blocks.push(next);
        let other = pick(&mut self.rng, &self.blocks);
        let [condition, number, address] =
            [Type::BOOL, Type::U8, Type::PTR].map(|ty| self.value(ty));
        match self.rng.u32(..5) {
            0 => self.f.branch(condition, next, other),
            1 => self.f.switch(number, &[(1, other), (self.rng.i128(..4), next)], next),
            2 => self.f.jump_indirect(address, &[next, other]),
            3 => self.f.throw(address, self.rng.bool().then_some(other)),
            _ => self.f.jump(next),
        }
        self.f.enter(next);
    }
}

fn build(seed: u64) -> Result<(), Error> {
    let mut rng = Rng::with_seed(seed);
    let mut module =
        ModuleBuilder::new(pick(&mut rng, &[Target::X86_64, Target::Aarch64, Target::Riscv64]));
    let types = types(&mut module);
    let own = signature(&mut rng, &types);
    let function = module.declare("f", &own);
    let symbols = vec![function, module.declare_data("g"), module.declare_thread_local("t")];
    let level = pick(&mut rng, &LEVELS);
    define(module.define(function), &own, rng, types, symbols)?;
    module.finish()?.compile(&options(level)).map(drop)
}

/// The second of `symbols` is a global.
fn define(
    mut f: FunctionBuilder,
    own: &Signature,
    mut rng: Rng,
    types: Vec<Type>,
    symbols: Vec<Symbol>,
) -> Result<(), Error> {
    let mut values = vec![f.address(symbols[1])];
    values.extend((0..own.params().len()).map(|index| f.argument(index)));
    let variables = (0..2).map(|_| f.variable("", pick(&mut rng, &types))).collect();
    let mut caller = Caller { f, rng, types, symbols, values, blocks: Vec::new(), variables };
    for _ in 0..caller.rng.u32(1..5) {
        match caller.rng.u32(..8) {
            0..3 => caller.compute(),
            3..5 => caller.touch_memory(),
            5 | 6 => caller.call(own),
            _ => caller.branch(),
        }
    }
    let last = *caller.values.last().unwrap();
    caller.f.store(caller.values[0], last);
    let results: Vec<Value> = own.results().iter().map(|&ty| caller.value(ty)).collect();
    caller.f.ret_values(&results);
    caller.f.finish()
}

fn random_calls() {
    let count = number_from_environment("LEGATO_FUNCTIONS").unwrap_or(20_000);
    let mut compiled = 0;
    for seed in seed()..seed() + count {
        let outcome = std::panic::catch_unwind(|| build(seed));
        let Err(error) = outcome.unwrap_or_else(|_| panic!("seed {seed} panics")) else {
            compiled += 1;
            continue;
        };
        let is_of_mir = ["G_", "%", "bb.", "slot.", "p0", " x ", "cc`", "musttail"];
        assert!(!is_of_mir.iter().any(|it| error.message().contains(it)), "seed {seed}: {error}");
        let is_expected = matches!(error.kind(), ErrorKind::Misuse | ErrorKind::Unsupported);
        assert!(is_expected && error.function() == Some("f"), "seed {seed}: {error}");
    }
    assert!(compiled > count / 10 && compiled < count / 2, "{compiled} of {count} are right");
}
