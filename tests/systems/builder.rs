//! What only the builder makes, called from `builder.cpp`.

use std::path::Path;

use legato::{
    Attribute, BinaryOp, Call, Comparison, Convention, Data, Error, ErrorKind, FunctionBuilder,
    Level, ModuleBuilder, Options, Signature, Symbol, Target, Type, UnaryOp, Value,
};
use legato_testing::suite::Suite;

use crate::toolchain::{FOLDER, System, Workshop};

const EXPECTED: &str = "\
constructor 100
constructor 65535
tail calls: 5000050008
symbols: 30 prefix 20 1 2
traps: 7 9, stack maps: 1 with 1
list: 1 2.50 three
quotient: 2aaaaaaaaaaaaaaa aaaaaaaaaaaaaaaa
rounded: 2 4 0 -2 3
converted: -1e+25
";
const EXCEPTIONS: &str = "\
cleaned 1
caught 41
cleaned 2
C++ caught 42
";
const QUADS: &str = "quad: 0.25\n";
const DESTRUCTORS: &str = "destructor 65535\ndestructor 100\n";

pub fn add_tests(suite: &mut Suite, system: System) {
    suite.add(format!("{}/builder", system.name), &system.tools(), move || run(system));
    if system.is_msvc() {
        suite.add("msvc/no-exceptions", &[], move || {
            let mut module = ModuleBuilder::new(system.target);
            let error = add_exceptions(&mut module).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Unsupported);
            assert!(error.message().contains("exceptions need libgcc"), "{error}");
        });
    }
}

fn run(system: System) {
    let shop = Workshop::new(system);
    let caller = shop.by_clang(&Path::new(FOLDER).join("builder.cpp"), &["-O1"]);
    let exceptions = if system.is_msvc() { "" } else { EXCEPTIONS };
    let quads = if system.target.is_mingw() { QUADS } else { "" };
    let expected = [EXPECTED, exceptions, quads, DESTRUCTORS].concat();
    // On macOS, the loader finds the C++ library's symbols.
    let flags: &[&str] =
        if system.target.is_macos() { &["-Wl,-undefined,dynamic_lookup"] } else { &[] };
    for level in [Level::O0, Level::O2] {
        let mut options = Options::default();
        options.level = Some(level);
        options.verify = true;
        options.function_sections = level == Level::O2;
        let object = shop.write("built.o", build(system.target, &options).unwrap());
        let printed = shop.run(&[caller.clone(), object], flags);
        // The C library of Windows gives exponents three digits.
        assert_eq!(printed.replace("e+025", "e+25"), expected, "{level:?}");
    }
}

fn build(target: Target, options: &Options) -> Result<Vec<u8>, Error> {
    let mut module = ModuleBuilder::new(target);
    add_routines(&mut module)?;
    add_tail_calls(&mut module)?;
    add_symbols(&mut module)?;
    add_tables(&mut module)?;
    add_arithmetic(&mut module)?;
    if target.is_mingw() || target.is_macos() {
        add_exceptions(&mut module)?;
    }
    Ok(module.finish()?.compile(options)?.bytes)
}

/// Defines a function that returns what `body` gives.
fn define(
    module: &mut ModuleBuilder,
    name: &str,
    signature: &Signature,
    body: impl FnOnce(&mut FunctionBuilder) -> Option<Value>,
) -> Result<Symbol, Error> {
    let symbol = module.declare(name, signature);
    let mut f = module.define(symbol);
    let result = body(&mut f);
    f.ret(result);
    f.finish().map(|()| symbol)
}

fn print(f: &mut FunctionBuilder, format: &str, values: &[Value]) {
    let printf =
        f.module().declare("printf", &Signature::new(&[Type::PTR], Some(Type::I32)).variadic());
    let format = f.string(format);
    f.call(printf, &[&[format], values].concat());
}

fn add_routines(module: &mut ModuleBuilder) -> Result<(), Error> {
    for priority in [u16::MAX, 100] {
        let kinds = [
            ("constructor", Attribute::Constructor(priority)),
            ("destructor", Attribute::Destructor(priority)),
        ];
        for (kind, attribute) in kinds {
            let routine =
                define(module, &format!("{kind}{priority}"), &Signature::new(&[], None), |f| {
                    print(f, &format!("{kind} {priority}\n"), &[]);
                    None
                })?;
            module.set_attribute(routine, attribute);
        }
    }
    Ok(())
}

/// `few` and `many` jump to each other 100,000 times, with arguments on the stack and without.
fn add_tail_calls(module: &mut ModuleBuilder) -> Result<(), Error> {
    let large = module.array_type(Type::I64, 40);
    let signature =
        |params: &[Type]| Signature::new(params, Some(Type::I64)).with_convention(Convention::Tail);
    let few = module.declare("few", &signature(&[Type::I64; 2]));
    let many =
        module.declare("many", &signature(&[&[Type::I64; 11][..], &[Type::I8, large]].concat()));

    let mut f = module.define(few);
    let [count, sum] = [0, 1].map(|index| f.argument(index));
    let [end, more] = [f.block(), f.block()];
    let is_end = f.compare_imm(Comparison::Eq, count, 0);
    f.branch(is_end, end, more);
    f.enter(end);
    f.ret(Some(sum));
    f.enter(more);
    let step = f.int(Type::I8, -1);
    let array = f.compose(large, &[sum; 40]);
    f.tail_call(Call::direct(many), &[&[count; 11][..], &[step, array]].concat());
    f.finish()?;

    let mut f = module.define(many);
    let [count, step, array] = [10, 11, 12].map(|index| f.argument(index));
    let sum = f.member(array, 39);
    let sum = f.binary(BinaryOp::Add, sum, count);
    let step = f.convert(step, Type::I64);
    let count = f.binary(BinaryOp::Add, count, step);
    f.tail_call(Call::direct(few), &[count, sum]);
    f.finish()?;

    let plain = Signature::new(&[Type::I64; 2], Some(Type::I64));
    define(module, "sum_by_jumps", &plain, |f| {
        let arguments = [0, 1].map(|index| f.argument(index));
        f.call(few, &arguments)
    })
    .map(drop)
}

fn add_symbols(module: &mut ModuleBuilder) -> Result<(), Error> {
    let numbers = module.declare_data("numbers");
    module
        .define_data(numbers, Data::new([10i32, 20, 30].map(i32::to_le_bytes).concat()).aligned(4));
    module.make_local(numbers);
    let third = module.declare_data("third_number");
    module.define_alias(third, numbers, 8);
    let distance = module.declare_data("distance_to_second");
    module.define_data(distance, Data::zeros(4).aligned(4).with_relative_address(0, numbers, 4));

    let counter = module.declare_thread_local("counter");
    module.define_data(counter, Data::zeros(4).aligned(4).mutable());
    let count = define(module, "count", &Signature::new(&[], Some(Type::I32)), |f| {
        let address = f.address(counter);
        let old = f.load(Type::I32, address);
        let new = f.binary_imm(BinaryOp::Add, old, 1);
        f.store(address, new);
        Some(new)
    })?;
    module.set_attribute(count, Attribute::Prefix(b"prefix\0".into()));
    module.set_attribute(count, Attribute::Comdat("counting".into()));

    let vprintf = module.declare("print_list", &Signature::new(&[Type::PTR; 2], None));
    define(module, "say", &Signature::new(&[Type::PTR], None).variadic(), |f| {
        let arguments = [f.argument(0), f.remaining_arguments()];
        f.call(vprintf, &arguments)
    })
    .map(drop)
}

fn add_tables(module: &mut ModuleBuilder) -> Result<(), Error> {
    let collect = module.declare("collect", &Signature::new(&[], None));
    define(module, "guarded", &Signature::new(&[Type::REF, Type::I32], Some(Type::REF)), |f| {
        let number = f.argument(1);
        for code in [7, 9] {
            let is_code = f.compare_imm(Comparison::Eq, number, code.into());
            f.trap_if(is_code, code);
        }
        f.call(collect, &[]);
        Some(f.argument(0))
    })
    .map(drop)
}

/// What calls a library on Linux, where another system has another function or none.
fn add_arithmetic(module: &mut ModuleBuilder) -> Result<(), Error> {
    let wide = Type::int(128);
    define(module, "divide", &Signature::new(&[wide; 2], Some(wide)), |f| {
        let [dividend, divisor] = [0, 1].map(|index| f.argument(index));
        Some(f.binary(BinaryOp::Div, dividend, divisor))
    })?;
    let real = Signature::new(&[Type::F64], Some(Type::F64));
    define(module, "round_to_even", &real, |f| {
        let value = f.argument(0);
        Some(f.unary(UnaryOp::RoundEven, value))
    })?;
    define(module, "widen", &Signature::new(&[Type::F64], Some(wide)), |f| {
        let value = f.argument(0);
        Some(f.convert(value, wide))
    })?;
    define(module, "approximate", &Signature::new(&[wide], Some(Type::F64)), |f| {
        let value = f.argument(0);
        Some(f.convert(value, Type::F64))
    })?;
    if module.target().is_mingw() {
        // In `double`, the sum would lose the argument.
        define(module, "through_quad", &real, |f| {
            let value = f.argument(0);
            let quad = f.convert(value, Type::F128);
            let large = f.float(Type::F128, 1e20);
            let sum = f.binary(BinaryOp::Add, quad, large);
            let difference = f.binary(BinaryOp::Sub, sum, large);
            Some(f.convert(difference, Type::F64))
        })?;
    }
    Ok(())
}

/// `attempt` calls its argument by way of `clean_up`, and catches what the builder's code has thrown.
fn add_exceptions(module: &mut ModuleBuilder) -> Result<(), Error> {
    let thrower = Signature::new(&[Type::I64], None);
    let fail = module.declare("fail", &thrower);
    let mut f = module.define(fail);
    let payload = f.argument(0);
    f.throw(payload, None);
    f.finish()?;

    let signature = Signature::new(&[Type::PTR, Type::I64], None);
    let clean_up = module.declare("clean_up", &signature);
    let mut f = module.define(clean_up);
    f.never_inline();
    let pad = f.block();
    let [function, number] = [0, 1].map(|index| f.argument(index));
    let payload = f.binary_imm(BinaryOp::Add, number, 40);
    f.call_with(Call::indirect(function, &thrower).unwinding_to(pad), &[payload]);
    f.ret(None);
    f.enter(pad);
    let exception = f.landing_pad();
    print(&mut f, "cleaned %lld\n", &[number]);
    f.resume(exception, None);
    f.finish()?;

    let attempt = module.declare("attempt", &signature);
    let mut f = module.define(attempt);
    let pad = f.block();
    let arguments = [0, 1].map(|index| f.argument(index));
    f.call_with(Call::direct(clean_up).unwinding_to(pad), &arguments);
    f.ret(None);
    f.enter(pad);
    let exception = f.landing_pad();
    let payload = f.catch(Type::I64, exception, None);
    print(&mut f, "caught %lld\n", &[payload]);
    f.ret(None);
    f.finish()
}
