//! Throwing, catching and cleaning up, alone and among C++ and Rust.

use std::cell::RefCell;
use std::os::unix::process::ExitStatusExt;

use legato::{
    BinaryOp, Block, Call, Clause, Comparison, Engine, FunctionBuilder, Inlining, Level, Module,
    ModuleBuilder, Pass, Signature, Type, Value,
};
use legato_testing::suite::Machine;

use crate::harness::{builder, define, host_builder, jits, mir, options, run, run_with};
use crate::{LinkedTest, Test};

pub const TESTS: &[Test] = &[
    ("exceptions_in_memory", in_memory),
    ("exceptions_in_an_engine", in_an_engine),
    ("exceptions_are_inlined", are_inlined),
];
pub const LINKED: &[LinkedTest] =
    &[("exceptions_with_c", with_c), ("exceptions_with_cpp", with_cpp)];

/// That of `note`, and of the function that all others take: `fn(i64)`.
fn action() -> Signature {
    Signature::new(&[Type::I64], None)
}

/// `fn(action, i64) -> i64`
fn runner() -> Signature {
    Signature::new(&[Type::PTR, Type::I64], Some(Type::I64))
}

fn note(f: &mut FunctionBuilder, number: Value) {
    let note = f.module().declare("note", &action());
    f.call(note, &[number]);
}

/// Makes `block` a clean-up that notes `number`, and resumes to `outer`.
fn clean_up(f: &mut FunctionBuilder, block: Block, number: Value, outer: Option<Block>) {
    f.enter(block);
    let exception = f.landing_pad();
    note(f, number);
    f.resume(exception, outer);
}

/// A module whose `fail(x)` throws `x` unless it is zero. Its own `abort` is not the library's.
fn thrower(mut module: ModuleBuilder) -> Module {
    let namesake = define(&mut module, "abort", &action(), |f, _| f.ret(None));
    module.make_local(namesake);
    define(&mut module, "fail", &action(), |f, arguments| {
        let [throws, returns] = [f.block(), f.block()];
        let is_zero = f.compare_imm(Comparison::Eq, arguments[0], 0);
        f.branch(is_zero, returns, throws);
        f.enter(throws);
        f.throw(arguments[0], None);
        f.enter(returns);
        f.call(namesake, arguments);
        f.ret(None);
    });
    module.finish().unwrap()
}

/// `guarded` calls its action, and notes 1 and 2 if that unwinds. `handled` calls `guarded`, gives
/// the payload of what it catches, and notes 3 for what it cannot. `rethrown` adds one to a payload,
/// throws that, notes 4, and catches it again.
fn catcher(mut module: ModuleBuilder) -> ModuleBuilder {
    let guarded = define(&mut module, "guarded", &runner(), |f, arguments| {
        let [inner, outer] = [f.block(), f.block()];
        let step = f.variable("step", Type::I64);
        let [one, two] = [1, 2].map(|number| f.int(Type::I64, number));
        f.set(step, one);
        f.call_with(Call::indirect(arguments[0], &action()).unwinding_to(inner), &arguments[1..]);
        f.set(step, two);
        let result = f.int(Type::I64, -1);
        f.ret(Some(result));
        f.enter(inner);
        let exception = f.landing_pad();
        let number = f.get(step);
        note(f, number);
        f.resume(exception, Some(outer));
        clean_up(f, outer, two, None);
    });
    let call = Call::direct(guarded).inlining(Inlining::Always);
    define(&mut module, "handled", &runner(), |f, arguments| {
        let [handler, cleanup] = [f.block(), f.block()];
        let three = f.int(Type::I64, 3);
        let results = f.call_with(call.unwinding_to(handler), arguments);
        f.ret_values(&results);
        f.enter(handler);
        let exception = f.landing_pad();
        let payload = f.catch(Type::I64, exception, Some(cleanup));
        f.ret(Some(payload));
        clean_up(f, cleanup, three, None);
    });
    define(&mut module, "rethrown", &runner(), |f, arguments| {
        let [first, cleanup, second] = [f.block(), f.block(), f.block()];
        let four = f.int(Type::I64, 4);
        let results = f.call_with(call.unwinding_to(first), arguments);
        f.ret_values(&results);
        f.enter(first);
        let exception = f.landing_pad();
        let payload = f.catch(Type::PTR, exception, None);
        let next = f.offset(payload, 1);
        f.throw(next, Some(cleanup));
        clean_up(f, cleanup, four, Some(second));
        f.enter(second);
        let exception = f.landing_pad();
        let payload = f.catch(Type::I64, exception, None);
        f.ret(Some(payload));
    });
    module
}

thread_local! {
    static NOTES: RefCell<Vec<i64>> = const { RefCell::new(Vec::new()) };
}

extern "C" fn take_note(number: i64) {
    NOTES.with_borrow_mut(|notes| notes.push(number));
}

extern "C-unwind" fn panic(payload: i64) {
    std::panic::resume_unwind(Box::new(payload))
}

type Action = extern "C-unwind" fn(i64);
type Runner = extern "C-unwind" fn(Action, i64) -> i64;

fn in_memory() {
    let throwers = jits(&thrower(host_builder()), &[]);
    let catcher = catcher(host_builder()).finish().unwrap();
    let catchers = jits(&catcher, &[("note", take_note as *const ())]);
    std::thread::scope(|scope| {
        for (thrower, catcher) in throwers.iter().zip(&catchers) {
            scope.spawn(|| {
                // SAFETY: these are the functions' signatures, and the code outlives the calls.
                let fail: Action = unsafe { thrower.function("fail") }.unwrap();
                let [handled, rethrown]: [Runner; 2] =
                    ["handled", "rethrown"].map(|name| unsafe { catcher.function(name) }.unwrap());
                assert_eq!((handled(fail, 0), NOTES.take()), (-1, vec![]));
                for payload in [1, -5, i64::MIN] {
                    assert_eq!((handled(fail, payload), NOTES.take()), (payload, vec![1, 2]));
                    assert_eq!(
                        (rethrown(fail, payload), NOTES.take()),
                        (payload + 1, vec![1, 2, 4])
                    );
                }
                let caught = std::panic::catch_unwind(|| handled(panic, 7)).unwrap_err();
                assert_eq!((caught.downcast_ref(), NOTES.take()), (Some(&7i64), vec![1, 2, 3]));
            });
        }
    });
}

/// The routines find the C library even where the module's own imports may not.
fn in_an_engine() {
    let engine = Engine::new(&options(Level::O1)).unwrap().without_process_symbols();
    engine.import("note", take_note as *const ());
    engine.add(&thrower(engine.builder())).unwrap();
    engine.add(&catcher(engine.builder()).finish().unwrap()).unwrap();
    // SAFETY: these are the functions' signatures, and `engine` outlives the calls.
    let fail: Action = unsafe { engine.function("fail") }.unwrap();
    let rethrown: Runner = unsafe { engine.function("rethrown") }.unwrap();
    assert_eq!((rethrown(fail, 41), NOTES.take()), (42, vec![1, 2, 4]));
}

fn are_inlined() {
    let text = mir(&catcher(host_builder()).finish().unwrap(), Level::O2, Pass::Combine);
    assert_eq!(text.matches("@guarded").count(), 1, "{text}");
}

fn with_c(machine: Machine) {
    let modules = [&thrower(builder(machine)), &catcher(builder(machine)).finish().unwrap()];
    run_with(machine, "exceptions.c", &modules, |result, level| {
        let errors = String::from_utf8_lossy(&result.stderr);
        assert_eq!(String::from_utf8_lossy(&result.stdout), "uncaught\n", "{level:?}: {errors}");
        assert_eq!(result.status.signal(), Some(6), "{level:?}");
    });
}

/// `typed` catches a C++ `long` and gives it, or 100 for a `char`. All else goes on after it notes 5.
fn typed_catcher(module: &mut ModuleBuilder) {
    let personality = module.declare("__gxx_personality_v0", &Signature::new(&[], Some(Type::I32)));
    let begin = module.declare("__cxa_begin_catch", &Signature::new(&[Type::PTR], Some(Type::PTR)));
    let end = module.declare("__cxa_end_catch", &Signature::new(&[], None));
    let [long, char] = ["_ZTIl", "_ZTIc"].map(|name| module.declare_data(name));
    let inner = define(module, "typed.inner", &runner(), |f, arguments| {
        let pad = f.block();
        f.call_with(Call::indirect(arguments[0], &action()).unwinding_to(pad), &arguments[1..]);
        f.ret(Some(arguments[1]));
        f.enter(pad);
        let (exception, _) = f.landing_pad_with(personality, &[Clause::Cleanup]);
        let five = f.int(Type::I64, 5);
        note(f, five);
        f.resume(exception, None);
    });
    define(module, "typed", &runner(), |f, arguments| {
        let pad = f.block();
        let call = Call::direct(inner).inlining(Inlining::Always).unwinding_to(pad);
        let results = f.call_with(call, arguments);
        f.ret_values(&results);
        f.enter(pad);
        let clauses = [Clause::Catch(Some(char)), Clause::Catch(Some(long))];
        let (exception, selector) = f.landing_pad_with(personality, &clauses);
        let [of_long, of_char] = [long, char].map(|ty| f.type_selector(Some(ty)));
        let is_long = f.compare(Comparison::Eq, selector, of_long);
        let is_char = f.compare(Comparison::Eq, selector, of_char);
        let is_caught = f.binary(BinaryOp::Or, is_long, is_char);
        let [caught, other] = [f.block(), f.block()];
        f.branch(is_caught, caught, other);
        f.enter(other);
        f.resume(exception, None);
        f.enter(caught);
        let object = f.call(begin, &[exception]).unwrap();
        let byte = f.load(Type::I8, object);
        f.call(end, &[]);
        let number = f.convert(byte, Type::I64);
        let hundred = f.int(Type::I64, 100);
        let result = f.select(is_long, number, hundred);
        f.ret(Some(result));
    });
    define(module, "filtered", &runner(), |f, arguments| {
        let pad = f.block();
        f.call_with(Call::indirect(arguments[0], &action()).unwinding_to(pad), &arguments[1..]);
        f.ret(Some(arguments[1]));
        f.enter(pad);
        let (exception, selector) = f.landing_pad_with(personality, &[Clause::Filter(vec![long])]);
        f.call(begin, &[exception]);
        f.call(end, &[]);
        let selector = f.convert(selector, Type::I64);
        f.ret(Some(selector));
    });
}

fn with_cpp(machine: Machine) {
    let mut module = catcher(builder(machine));
    typed_catcher(&mut module);
    run(machine, "exceptions.cpp", &[&thrower(builder(machine)), &module.finish().unwrap()]);
}
