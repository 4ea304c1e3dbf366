//! A loop from the builder may poll memory with a plain load. Each loop here ends only if it sees what
//! another thread stores while it runs.

#![allow(unsafe_code, reason = "compiled code is called")]

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use legato::{
    BinaryOp, Comparison, FunctionBuilder, ModuleBuilder, Options, Signature, Target, Type, Value,
};

/// Long enough for a loop to have started, and to have done any load that was hoisted out of it.
const HEAD_START: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Default)]
#[repr(C)]
struct Shared {
    flag: AtomicU64,
    progress: AtomicU64,
    pointer: AtomicPtr<AtomicU64>,
}

const FLAG: i128 = 0;
const PROGRESS: i128 = 1;
const POINTER: i128 = 2;

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Endless,
    /// It counts to a limit that it would take years to reach.
    Counted,
}

fn field(f: &mut FunctionBuilder, index: i128) -> Value {
    let shared = f.argument(0);
    let index = f.int(Type::I64, index);
    f.element(Type::U64, shared, index)
}

fn load_flag(f: &mut FunctionBuilder) -> Value {
    let address = field(f, FLAG);
    f.load(Type::U64, address)
}

/// Runs a loop until what `poll` gives for the iteration is not zero. `release` is to see to that.
fn check(
    shape: Shape,
    poll: fn(&mut FunctionBuilder, Value) -> Value,
    release: fn(&'static Shared),
) {
    let mut module = ModuleBuilder::new(Target::host().unwrap());
    let function =
        module.declare("wait", &Signature::new(&[Type::PTR, Type::U64], Some(Type::U64)));
    let mut f = module.define(function);
    let [test, body, next, done] = [(); 4].map(|()| f.block());
    let counter = f.variable("i", Type::U64);
    let zero = f.int(Type::U64, 0);
    f.set(counter, zero);
    f.jump(test);

    f.enter(test);
    let i = f.get(counter);
    if shape == Shape::Counted {
        let limit = f.argument(1);
        let goes_on = f.compare(Comparison::Lt, i, limit);
        f.branch(goes_on, body, done);
    } else {
        f.jump(body);
    }
    f.enter(body);
    let polled = poll(&mut f, i);
    let waits = f.compare(Comparison::Eq, polled, zero);
    f.branch(waits, next, done);
    f.enter(next);
    let one = f.int(Type::U64, 1);
    let following = f.binary(BinaryOp::Add, i, one);
    f.set(counter, following);
    f.jump(test);
    f.enter(done);
    f.ret(Some(i));
    f.finish().unwrap();

    // A loop that fails to end keeps its code and its memory.
    let jit = Box::leak(Box::new(module.finish().unwrap().jit(&Options::default(), &[]).unwrap()));
    let shared: &Shared = Box::leak(Box::default());
    shared.pointer.store(Box::leak(Box::default()), Relaxed);
    // SAFETY: this is the function's signature.
    let wait: extern "C" fn(&Shared, u64) -> u64 = unsafe { jit.function("wait") }.unwrap();
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(wait(shared, u64::MAX)));
    assert!(receiver.recv_timeout(HEAD_START).is_err(), "the loop has not waited");
    release(shared);
    let iterations = receiver.recv_timeout(PATIENCE).expect("the loop has not seen the store");
    assert!(iterations < u64::MAX, "the loop has been skipped");
}

fn set_flag(shared: &Shared) {
    shared.flag.store(1, Relaxed);
}

#[test]
fn a_flag_ends_a_loop() {
    for shape in [Shape::Endless, Shape::Counted] {
        check(shape, |f, _| load_flag(f), set_flag);
    }
}

#[test]
fn a_flag_may_lie_behind_a_pointer_that_changes() {
    let poll = |f: &mut FunctionBuilder, _| {
        let address = field(f, POINTER);
        let pointer = f.load(Type::PTR, address);
        f.load(Type::U64, pointer)
    };
    for shape in [Shape::Endless, Shape::Counted] {
        check(shape, poll, |shared| shared.pointer.store(Box::leak(Box::new(1.into())), Relaxed));
    }
}

#[test]
fn a_flag_may_reach_its_branch_through_memory() {
    let poll = |f: &mut FunctionBuilder, i| {
        let pair = f.module().array_type(Type::U64, 2);
        let copies = f.variable("copies", pair);
        let copies = f.address_of(copies);
        let one = f.int(Type::U64, 1);
        let flag = load_flag(f);
        for index in [f.int(Type::U64, 0), one] {
            let place = f.element(Type::U64, copies, index);
            f.store(place, flag);
        }
        let index = f.binary(BinaryOp::And, i, one);
        let place = f.element(Type::U64, copies, index);
        f.load(Type::U64, place)
    };
    check(Shape::Counted, poll, set_flag);
}

#[test]
fn a_loop_that_polls_shows_its_progress() {
    let poll = |f: &mut FunctionBuilder, i| {
        let progress = field(f, PROGRESS);
        f.store(progress, i);
        load_flag(f)
    };
    let release = |shared: &Shared| {
        let start = Instant::now();
        while shared.progress.load(Relaxed) == 0 {
            assert!(start.elapsed() < PATIENCE, "the store has left the loop");
            thread::yield_now();
        }
        set_flag(shared);
    };
    for shape in [Shape::Endless, Shape::Counted] {
        check(shape, poll, release);
    }
}
