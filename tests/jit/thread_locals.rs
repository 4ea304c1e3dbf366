//! Thread-local variables in an engine. `programs` has those of C and C++.

use std::sync::Barrier;
use std::sync::atomic::{AtomicI32, Ordering};
use std::thread;

use legato_testing::suite::Suite;

use crate::heap::{ODD_BLOCKS, ODD_SIZE};
use crate::{add_tests, assert_misuse, call, ir, new_engine, remove};

pub fn add_tests(suite: &mut Suite) {
    add_tests!(
        suite,
        modules_share_them_and_threads_do_not,
        those_of_the_process_can_be_used,
        a_copy_goes_with_its_thread_or_its_variable,
        destructors_never_run_in_freed_code,
    );
}

/// The text of a function that counts in `@t`, and gives the old count.
fn counter(name: &str) -> String {
    format!("define i32 @{name}() {{\n %x = atomicrmw add ptr @t, i32 1 monotonic\n ret i32 %x\n}}")
}

fn modules_share_them_and_threads_do_not() {
    let engine = new_engine();
    for (model, start) in [("", 5), ("(localdynamic)", 0), ("(initialexec)", 7), ("(localexec)", 9)]
    {
        let definition =
            format!("@t = dso_local thread_local{model} global i32 {start}, align 256");
        engine.add(&ir(&format!("{definition}\n{}", counter("own")))).unwrap();
        let declaration = format!("@t = external thread_local{model} global i32");
        engine.add(&ir(&format!("{declaration}\n{}", counter("other")))).unwrap();
        let count = || {
            assert_eq!([call(&engine, "own"), call(&engine, "other")], [start, start + 1]);
            let address = engine.address("t").unwrap().cast::<i32>();
            assert_eq!(address.addr() % 256, 0);
            // SAFETY: the variable is an `i32`, and this thread's.
            assert_eq!(unsafe { *address }, start + 2);
        };
        count();
        thread::scope(|scope| {
            [scope.spawn(count), scope.spawn(count)].map(|it| it.join().unwrap())
        });
        assert_misuse(remove(&engine, &["t", "own"]), "while \"other\" refers to it");
        remove(&engine, &["t", "own", "other"]).unwrap();
    }
}

fn those_of_the_process_can_be_used() {
    let engine = new_engine();
    let text = |name| {
        let get = format!("define i32 @get() {{\n %x = load i32, ptr @{name}\n ret i32 %x\n}}");
        ir(&format!("@{name} = external thread_local(initialexec) global i32\n{get}"))
    };
    engine.import("mine", std::ptr::dangling());
    assert_misuse(engine.add(&text("mine")), "\"mine\" is thread-local");
    engine.add(&text("errno")).unwrap();
    let get = crate::function(&engine, "get");
    let check = move |value| {
        // SAFETY: it is this thread's `errno`.
        unsafe { *libc::__errno_location() = value };
        assert_eq!(get(), value);
    };
    check(11);
    thread::spawn(move || check(22)).join().unwrap();
}

fn a_copy_goes_with_its_thread_or_its_variable() {
    let engine = new_engine();
    let text = format!(
        "@t = thread_local global [{ODD_SIZE} x i8] zeroinitializer, align 4\n{}",
        counter("f")
    );
    engine.add(&ir(&text)).unwrap();
    let copies = || ODD_BLOCKS.load(Ordering::Relaxed);
    let meeting = Barrier::new(2);
    thread::scope(|scope| {
        scope.spawn(|| call(&engine, "f")).join().unwrap();
        assert_eq!(copies(), 0);
        scope.spawn(|| {
            call(&engine, "f");
            meeting.wait();
            meeting.wait();
        });
        call(&engine, "f");
        meeting.wait();
        let before = copies();
        remove(&engine, &["f", "t"]).unwrap();
        let after = copies();
        meeting.wait();
        assert_eq!((before, after), (2, 0));
    });
}

fn destructors_never_run_in_freed_code() {
    let engine = new_engine();
    engine.add(&ir("@destroyed = global i32 0")).unwrap();
    let text = "@destroyed = external global i32
        @__dso_handle = external hidden global i8
        declare i32 @__cxa_thread_atexit(ptr, ptr, ptr)
        define internal void @destroy(ptr %count) {
            %x = atomicrmw add ptr %count, i32 1 seq_cst
            ret void
        }
        define i32 @f() {
            %x = call i32 @__cxa_thread_atexit(ptr @destroy, ptr @destroyed, ptr @__dso_handle)
            ret i32 %x
        }";
    engine.add(&ir(text)).unwrap();
    // SAFETY: the global is an `i32` that is only used atomically, and it stays.
    let destroyed = unsafe { &*engine.address("destroyed").unwrap().cast::<AtomicI32>() };
    let meeting = Barrier::new(2);
    thread::scope(|scope| {
        scope.spawn(|| call(&engine, "f")).join().unwrap();
        assert_eq!(destroyed.load(Ordering::SeqCst), 1);
        let late = scope.spawn(|| {
            call(&engine, "f");
            meeting.wait();
            meeting.wait();
        });
        call(&engine, "f");
        meeting.wait();
        remove(&engine, &["f"]).unwrap();
        meeting.wait();
        late.join().unwrap();
    });
    // This thread's object was destroyed by the removal, and the late thread's never.
    assert_eq!(destroyed.load(Ordering::SeqCst), 2);
}
