//! Tail calls, several results and conventions.

use legato::{
    BinaryOp, Call, Comparison, Convention, ErrorKind, FunctionBuilder, Inlining, ModuleBuilder,
    Signature, Symbol, Target, Type, Value,
};
use legato_testing::suite::Machine;
use legato_testing::{Rng, seed};

use crate::harness::{LEVELS, builder, define, host_builder, jits, options, run};
use crate::{LinkedTest, Test};

pub const TESTS: &[Test] =
    &[("tail_calls_in_memory", in_memory), ("impossible_tail_calls", impossible_tail_calls)];
pub const LINKED: &[LinkedTest] = &[("calls", calls)];

/// A type, with how it is made of smaller ones.
#[derive(Clone)]
enum Shape {
    Scalar(Type),
    /// A struct or an array.
    Members(Type, Vec<Shape>),
    /// A union, with the index and the shape of its active member.
    Union(Type, usize, Box<Shape>),
}

impl Shape {
    fn ty(&self) -> Type {
        let (Shape::Scalar(ty) | Shape::Members(ty, _) | Shape::Union(ty, ..)) = self;
        *ty
    }

    fn random(module: &mut ModuleBuilder, rng: &mut Rng, depth: u32) -> Shape {
        use Type as T;
        let wide = [T::uint(24), T::I128, T::uint(200), T::F80, T::F128];
        let vectors = [T::I16.vector(4), T::F32.vector(3), T::I32.vector(8)];
        let usual = [T::I8, T::U16, T::I32, T::I64, T::U64, T::PTR, T::F32, T::F64];
        let name = format!("record{}", rng.u64(..));
        let mut members = |rng: &mut Rng, count| -> Vec<Shape> {
            (0..count).map(|_| Shape::random(module, rng, depth - 1)).collect()
        };
        let fields = |shapes: &[Shape]| shapes.iter().map(|it| ("", it.ty())).collect::<Vec<_>>();
        match rng.u32(..if depth == 0 { 6 } else { 10 }) {
            0 => Shape::Scalar(rng.choice(wide).unwrap()),
            1 => Shape::Scalar(rng.choice(vectors).unwrap()),
            2..6 => Shape::Scalar(rng.choice(usual).unwrap()),
            6 => {
                let shapes = members(rng, 3);
                Shape::Members(module.struct_type(&name, &fields(&shapes)), shapes)
            }
            7 => {
                let shapes = members(rng, 2);
                Shape::Members(module.packed_struct_type(&name, &fields(&shapes)), shapes)
            }
            8 => {
                let shapes = members(rng, 2);
                let ty = module.union_type(&name, &fields(&shapes));
                Shape::Union(ty, 1, Box::new(shapes[1].clone()))
            }
            _ => {
                let element = rng.choice(usual).unwrap();
                let length = rng.usize(..20);
                let ty = module.array_type(element, length as u64);
                Shape::Members(ty, vec![Shape::Scalar(element); length])
            }
        }
    }

    /// A value whose scalars count up from `number`, a `u64`, which is moved past them.
    fn make(&self, f: &mut FunctionBuilder, number: &mut Value) -> Value {
        match self {
            Shape::Scalar(ty) => {
                *number = f.binary_imm(BinaryOp::Add, *number, 1);
                let small = f.binary_imm(BinaryOp::And, *number, 127);
                let lanes = ty.lanes().map_or(small, |lanes| f.splat(small, lanes));
                f.convert(lanes, *ty)
            }
            Shape::Members(ty, shapes) => {
                let members: Vec<Value> = shapes.iter().map(|it| it.make(f, number)).collect();
                f.compose(*ty, &members)
            }
            Shape::Union(ty, _, shape) => {
                let member = shape.make(f, number);
                f.compose(*ty, &[member])
            }
        }
    }

    /// Traps unless `value` is what [`Shape::make`] gives for `number`.
    fn check(&self, f: &mut FunctionBuilder, value: Value, number: &mut Value) {
        match self {
            Shape::Scalar(ty) => {
                let expected = self.make(f, number);
                let mut is_equal = f.compare(Comparison::Eq, value, expected);
                if ty.lanes().is_some() {
                    is_equal = f.reduce(BinaryOp::And, is_equal);
                }
                let [right, wrong] = [f.block(), f.block()];
                f.branch(is_equal, right, wrong);
                f.enter(wrong);
                f.trap();
                f.enter(right);
            }
            Shape::Members(_, shapes) => {
                for (index, shape) in shapes.iter().enumerate() {
                    let member = f.member(value, index);
                    shape.check(f, member, number);
                }
            }
            Shape::Union(_, index, shape) => {
                let member = f.member(value, *index);
                shape.check(f, member, number);
            }
        }
    }
}

fn make_all(f: &mut FunctionBuilder, shapes: &[Shape], mut number: Value) -> Vec<Value> {
    shapes.iter().map(|shape| shape.make(f, &mut number)).collect()
}

fn check_all(f: &mut FunctionBuilder, shapes: &[Shape], values: &[Value], mut number: Value) {
    assert_eq!(shapes.len(), values.len());
    for (shape, &value) in shapes.iter().zip(values) {
        shape.check(f, value, &mut number);
    }
}

fn types(shapes: &[Shape]) -> Vec<Type> {
    shapes.iter().map(Shape::ty).collect()
}

/// Functions that call each other in a ring, and count their first argument down to zero. Each checks
/// its other arguments. `name(count)` starts the ring, and checks the results.
fn ring(
    module: &mut ModuleBuilder,
    name: &str,
    convention: Convention,
    params: &[Vec<Shape>],
    results: &[Shape],
) {
    let signature = |index: usize| {
        let params = [vec![Type::U64], types(&params[index])].concat();
        Signature::new(&params, None).with_results(&types(results)).with_convention(convention)
    };
    let member = |index: usize| format!("{name}.{index}");
    let functions: Vec<Symbol> =
        (0..params.len()).map(|index| module.declare(&member(index), &signature(index))).collect();
    for index in 0..params.len() {
        let next = (index + 1) % params.len();
        define(module, &member(index), &signature(index), |f, arguments| {
            let count = arguments[0];
            check_all(f, &params[index], &arguments[1..], count);
            let [more, done] = [f.block(), f.block()];
            let is_done = f.compare_imm(Comparison::Eq, count, 0);
            f.branch(is_done, done, more);
            f.enter(done);
            let values = make_all(f, results, count);
            f.ret_values(&values);

            f.enter(more);
            let left = f.binary_imm(BinaryOp::Sub, count, 1);
            let arguments = [vec![left], make_all(f, &params[next], left)].concat();
            let address = f.address(functions[next]);
            let signature = signature(next);
            let direct = Call::direct(functions[next]);
            let call = if index == 1 { Call::indirect(address, &signature) } else { direct };
            match convention {
                Convention::Tail => f.tail_call(call, &arguments),
                _ => {
                    let values = f.call_with(call, &arguments);
                    f.ret_values(&values);
                }
            }
        });
    }
    define(module, name, &Signature::new(&[Type::U64], None), |f, arguments| {
        let arguments = [arguments.to_vec(), make_all(f, &params[0], arguments[0])].concat();
        let values = f.call_with(Call::direct(functions[0]), &arguments);
        let zero = f.int(Type::U64, 0);
        check_all(f, results, &values, zero);
        f.ret(None);
    });
}

/// `long_ring` has few arguments and many, a struct in memory, and results that overflow the registers.
fn long_ring(module: &mut ModuleBuilder) {
    let word = Shape::Scalar(Type::U64);
    let large = Shape::Members(module.array_type(Type::U64, 9), vec![word.clone(); 9]);
    let params = [vec![], vec![word.clone(); 11], vec![Shape::Scalar(Type::F64), large.clone()]];
    let results = [vec![large], vec![word; 9]].concat();
    ring(module, "long_ring", Convention::Tail, &params, &results);
}

/// `random_rings()` runs rings of random signatures. Those of tail calls go too deep for the stack.
fn random_rings(module: &mut ModuleBuilder) {
    use Convention::*;
    let rng = &mut Rng::with_seed(seed());
    let conventions = [Tail, Tail, Tail, Tail, C, C, PreserveMost, PreserveAll, PreserveNone];
    let mut starts = Vec::new();
    for (index, convention) in conventions.into_iter().enumerate() {
        let mut shapes = |most: usize| -> Vec<Shape> {
            (0..rng.usize(..most)).map(|_| Shape::random(module, rng, 2)).collect()
        };
        let params = [shapes(3), shapes(12), shapes(6)];
        let results = shapes(5);
        let name = format!("ring{index}");
        ring(module, &name, convention, &params, &results);
        let start = module.declare(&name, &Signature::new(&[Type::U64], None));
        starts.push((start, if convention == Tail { 5000 } else { 3 }));
    }
    define(module, "random_rings", &Signature::new(&[], None), |f, _| {
        for (start, count) in starts {
            let count = f.int(Type::U64, count);
            f.call(start, &[count]);
        }
        f.ret(None);
    });
}

/// `name(count, a, b)` hands its own two arrays to itself in the other order, so that each is copied
/// over the other. It gives the last word of the first.
fn swapping(module: &mut ModuleBuilder, name: &str, convention: Convention, words: u64) {
    let array = module.array_type(Type::U64, words);
    let signature = Signature::new(&[Type::U64, array, array], Some(Type::U64));
    let signature = signature.with_convention(convention);
    let inner = module.declare(&format!("{name}.inner"), &signature);
    define(module, &format!("{name}.inner"), &signature, |f, arguments| {
        let [more, done] = [f.block(), f.block()];
        let is_done = f.compare_imm(Comparison::Eq, arguments[0], 0);
        f.branch(is_done, done, more);
        f.enter(done);
        let last = f.member(arguments[1], words as usize - 1);
        f.ret(Some(last));
        f.enter(more);
        let left = f.binary_imm(BinaryOp::Sub, arguments[0], 1);
        f.tail_call(Call::direct(inner), &[left, arguments[2], arguments[1]]);
    });
    let outer = Signature::new(&[Type::U64, Type::PTR, Type::PTR], Some(Type::U64));
    define(module, name, &outer, |f, arguments| {
        let arrays = [f.load(array, arguments[1]), f.load(array, arguments[2])];
        let last = f.call(inner, &[arguments[0], arrays[0], arrays[1]]);
        f.ret(last);
    });
}

/// Functions of C's convention: a tail call of C, a second return, and a `va_list`.
fn with_c(module: &mut ModuleBuilder) {
    let signature = Signature::new(&[Type::U64], Some(Type::I8));
    let in_c = module.declare("count_in_c", &signature);
    define(module, "count_in_legato", &signature, |f, arguments| {
        f.tail_call(Call::direct(in_c).inlining(Inlining::Never), arguments);
    });

    let save = Signature::new(&[Type::PTR], Some(Type::I32));
    let leave = module.declare("longjmp", &Signature::new(&[Type::PTR, Type::I32], None));
    define(
        module,
        "jump_back",
        &Signature::new(&[Type::PTR; 2], Some(Type::I32)),
        |f, arguments| {
            let rounds = f.variable("rounds", Type::I32);
            let zero = f.int(Type::I32, 0);
            f.set(rounds, zero);
            f.call_with(Call::indirect(arguments[0], &save).returns_twice(), &arguments[1..]);
            let before = f.get(rounds);
            let now = f.binary_imm(BinaryOp::Add, before, 1);
            f.set(rounds, now);
            let [again, done] = [f.block(), f.block()];
            let is_done = f.compare_imm(Comparison::Eq, now, 5);
            f.branch(is_done, done, again);
            f.enter(again);
            f.call_with(Call::direct(leave).cold(), &[arguments[1], now]);
            f.unreachable();
            f.enter(done);
            f.ret(Some(now));
        },
    );

    let vsprintf = module.declare("vsprintf", &Signature::new(&[Type::PTR; 3], Some(Type::I32)));
    define(module, "format", &Signature::new(&[Type::PTR], None).variadic(), |f, arguments| {
        let pattern = f.next_argument(Type::PTR);
        let list = f.remaining_arguments();
        f.call(vsprintf, &[arguments[0], pattern, list]);
        f.ret(None);
    });
}

/// `windows(a, x, b, c, d)` has the convention `ms_abi`, and gives what `windows_in_c` does.
fn windows(module: &mut ModuleBuilder) {
    let params = [Type::I32, Type::F64, Type::I64, Type::I8, Type::F32];
    let signature = Signature::new(&params, Some(Type::F64)).with_convention(Convention::Win64);
    let in_c = module.declare("windows_in_c", &signature);
    define(module, "windows", &signature, |f, arguments| {
        let result = f.call(in_c, arguments).unwrap();
        let doubled = f.binary_imm(BinaryOp::Mul, result, 2);
        f.ret(Some(doubled));
    });
}

fn calls(machine: Machine) {
    let mut module = builder(machine);
    long_ring(&mut module);
    random_rings(&mut module);
    swapping(&mut module, "swap_small", Convention::Tail, 12);
    swapping(&mut module, "swap_large", Convention::Tail, 10_000);
    with_c(&mut module);
    if machine.is_x86_64() {
        swapping(&mut module, "swap_as_c", Convention::C, 12);
        windows(&mut module);
    }
    run(machine, "calls.c", &[&module.finish().unwrap()]);
}

fn in_memory() {
    let mut module = host_builder();
    long_ring(&mut module);
    for jit in jits(&module.finish().unwrap(), &[]) {
        // SAFETY: this is the function's signature, and `jit` outlives the thread.
        let start: extern "C" fn(u64) = unsafe { jit.function("long_ring") }.unwrap();
        // It traps if a value is wrong.
        let small = std::thread::Builder::new().stack_size(64 << 10);
        small.spawn(move || start(10_000_000)).unwrap().join().unwrap();
    }
}

fn impossible_tail_calls() {
    let refusal = |target, own: Signature, callee: &dyn Fn(&mut ModuleBuilder) -> Signature| {
        let mut module = ModuleBuilder::new(target);
        let signature = callee(&mut module);
        let callee = module.declare("callee", &signature);
        let function = module.declare("f", &own);
        let mut f = module.define(function);
        let null = f.int(Type::PTR, 0);
        let arguments: Vec<Value> = signature.params().iter().map(|&ty| f.load(ty, null)).collect();
        f.tail_call(Call::direct(callee), &arguments);
        let errors = match f.finish() {
            Ok(()) => {
                let module = module.finish().unwrap();
                LEVELS.map(|level| module.compile(&options(level)).unwrap_err()).to_vec()
            }
            Err(error) => vec![error],
        };
        assert!(errors.iter().all(|error| error.kind() == ErrorKind::Unsupported), "{errors:?}");
        errors[0].message().split("cannot be a jump: ").nth(1).unwrap().to_owned()
    };
    let plain = || Signature::new(&[], None);
    assert_eq!(
        refusal(Target::X86_64, plain(), &|_| plain().with_convention(Convention::Tail)),
        "the callee's convention is Tail, and this function's C"
    );
    assert_eq!(
        refusal(Target::X86_64, plain().variadic(), &|_| plain()),
        "this function is variadic"
    );
    assert_eq!(
        refusal(Target::X86_64, plain(), &|_| Signature::new(&[Type::I64; 7], None)),
        "its arguments need more of the stack than the caller's"
    );
    assert_eq!(
        refusal(Target::Aarch64, plain(), &|it| Signature::new(
            &[it.array_type(Type::I64, 3)],
            None
        )),
        "argument 0 travels as the address of a copy in this function's frame"
    );
}
