//! Redefining and removing functions, and what runs when a module starts and ends.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Barrier;

use legato::{Module, Options};
use legato_testing::suite::Suite;

use crate::{
    add_tests, assert_misuse, call, constant, function, ir, new_engine, permissions, remove,
    successor,
};

pub fn add_tests(suite: &mut Suite) {
    add_tests!(
        suite,
        all_callers_get_the_new_code,
        nothing_is_inferred_from_a_redefinable_function,
        redefinition_has_to_be_asked_for,
        a_redefinable_function_is_aligned,
        a_running_call_finishes_in_the_old_code,
        what_is_referred_to_stays,
        locals_keep_names_in_use_until_their_last_user_goes,
        a_strong_body_that_its_module_calls_keeps_names_in_use,
        freed_memory_is_reused_and_zero,
        freed_memory_loses_the_protection_that_a_program_gave_it,
        constructors_run_by_priority_and_destructors_on_removal,
        a_jit_ends_when_it_is_dropped,
    );
}

fn all_callers_get_the_new_code() {
    let engine = new_engine().with_redefinition();
    let first = "@table = constant ptr @f
        define dso_local i32 @f() { ret i32 10 }
        define i32 @indirect() {
            %f = load ptr, ptr @table
            %x = call i32 %f()
            ret i32 %x
        }\n";
    engine.add(&ir(&(first.to_owned() + &successor("near", "f")))).unwrap();
    engine.add(&ir(&format!("declare i32 @f()\n{}", successor("far", "f")))).unwrap();
    let early = ["f", "indirect", "near", "far"].map(|name| function(&engine, name));
    let address = engine.address("f");
    let old = engine.loaded_function("f").unwrap().range();
    engine.redefine(&constant("f", 20)).unwrap();
    assert_eq!(early.map(|function| function()), [20, 20, 21, 21]);
    assert_eq!(engine.address("f"), address);
    assert_ne!(engine.loaded_function("f").unwrap().range(), old);
}

fn nothing_is_inferred_from_a_redefinable_function() {
    let engine = new_engine().with_redefinition();
    let first = "@g = global i32 0
        define linkonce_odr void @touch() memory(none) nounwind willreturn { ret void }
        define i32 @f() {
            store i32 1, ptr @g
            call void @touch()
            %x = load i32, ptr @g
            ret i32 %x
        }";
    engine.add(&ir(first)).unwrap();
    engine
        .redefine(&ir(
            "@g = external global i32\n define void @touch() {\n store i32 2, ptr @g\n ret void\n}",
        ))
        .unwrap();
    assert_eq!(call(&engine, "f"), 2);
}

fn redefinition_has_to_be_asked_for() {
    let engine = new_engine();
    engine.add(&constant("f", 1)).unwrap();
    assert_misuse(engine.redefine(&constant("f", 2)), "\"f\" cannot be redefined");
    let engine = engine.with_redefinition();
    assert_misuse(engine.redefine(&constant("f", 2)), "\"f\" cannot be redefined");
    engine.redefine(&constant("g", 3)).unwrap();
    assert_eq!([call(&engine, "f"), call(&engine, "g")], [1, 3]);
}

fn a_redefinable_function_is_aligned() {
    let engine = new_engine().with_redefinition();
    let aligned =
        |name: &str, align| ir(&format!("define i32 @{name}() align {align} {{ ret i32 1 }}"));
    for (name, align) in [("a", 64), ("b", 64), ("c", 65536)] {
        engine.add(&aligned(name, align)).unwrap();
        engine.redefine(&aligned(name, align)).unwrap();
        assert_eq!((engine.address(name).unwrap().addr() % align, call(&engine, name)), (0, 1));
    }
    let looser =
        ["a", "b"].into_iter().find(|it| !engine.address(it).unwrap().addr().is_multiple_of(128));
    assert_misuse(engine.redefine(&aligned(looser.unwrap(), 128)), "is more aligned here");
}

fn a_running_call_finishes_in_the_old_code() {
    static MEETING: Barrier = Barrier::new(2);
    extern "C" fn pause() -> i32 {
        MEETING.wait();
        MEETING.wait();
        10
    }
    let engine = new_engine().with_redefinition();
    engine.import("pause", pause as _);
    let text = format!("declare i32 @pause()\n @other = global i32 0\n{}", successor("f", "pause"));
    engine.add(&ir(&text)).unwrap();
    let old = engine.loaded_function("f").unwrap().range().start;
    std::thread::scope(|scope| {
        let running = scope.spawn(|| call(&engine, "f"));
        MEETING.wait();
        engine.redefine(&constant("f", 20)).unwrap();
        remove(&engine, &["other"]).unwrap();
        assert_eq!(call(&engine, "f"), 20);
        assert_eq!(engine.function_at(old).unwrap().name(), "f");
        MEETING.wait();
        assert_eq!(running.join().unwrap(), 11);
    });
    // SAFETY: the old call has returned.
    unsafe { engine.free_superseded() };
    assert!(engine.function_at(old).is_none());
}

fn what_is_referred_to_stays() {
    let engine = new_engine().with_redefinition();
    engine.add(&ir(&(successor("even", "odd") + &successor("odd", "even")))).unwrap();
    engine.add(&ir("declare i32 @odd()\n @table = constant ptr @odd")).unwrap();
    assert_misuse(
        remove(&engine, &["even"]),
        "\"even\" cannot be removed while \"odd\" refers to it",
    );
    assert_misuse(remove(&engine, &["even", "odd"]), "\"odd\" cannot be removed while \"table\"");
    assert_misuse(remove(&engine, &["table", "nothing"]), "no \"nothing\" to remove");
    let code = engine.loaded_function("odd").unwrap().range().start;
    remove(&engine, &["odd", "table", "even", "odd"]).unwrap();
    assert!(engine.function_at(code).is_none());
    // The names are free for anything.
    engine.add(&ir("@odd = global i8 0\n @even = global i8 0")).unwrap();
}

fn locals_keep_names_in_use_until_their_last_user_goes() {
    let engine = new_engine();
    engine.add(&constant("base", 1)).unwrap();
    let text = "declare i32 @base()
        @loop = internal global [2 x ptr] [ptr @loop, ptr @base]
        @first = global ptr @loop
        @second = global ptr @loop
        @unrelated = global i32 0";
    engine.add(&ir(text)).unwrap();
    remove(&engine, &["first"]).unwrap();
    assert_misuse(remove(&engine, &["base"]), "while \"second\" refers to it");
    remove(&engine, &["second"]).unwrap();
    remove(&engine, &["base"]).unwrap();
}

fn a_strong_body_that_its_module_calls_keeps_names_in_use() {
    let engine = new_engine();
    engine.add(&constant("base", 1)).unwrap();
    engine.add(&ir("define weak_odr i32 @f() { ret i32 2 }")).unwrap();
    let text =
        "declare i32 @base()\n".to_owned() + &successor("f", "base") + &successor("user", "f");
    engine.add(&ir(&text)).unwrap();
    assert_misuse(remove(&engine, &["base"]), "\"base\" cannot be removed");
    remove(&engine, &["base", "user"]).unwrap();
}

fn freed_memory_is_reused_and_zero() {
    let engine = new_engine();
    let module = ir("@v = global [3000 x i32] zeroinitializer
        define i32 @f() {
            %first = atomicrmw add ptr @v, i32 1 monotonic
            %middle = atomicrmw add ptr getelementptr (i8, ptr @v, i64 6000), i32 1 monotonic
            %last = atomicrmw add ptr getelementptr (i8, ptr @v, i64 11996), i32 1 monotonic
            %x = add i32 %first, %middle
            %y = add i32 %x, %last
            ret i32 %y
        }");
    let mut places = HashSet::new();
    let is_reused = |_| {
        engine.add(&module).unwrap();
        assert_eq!([call(&engine, "f"), call(&engine, "f")], [0, 3]);
        let is_new = places.insert(engine.address("v"));
        remove(&engine, &["f", "v"]).unwrap();
        !is_new
    };
    // Other tests may take what has been freed.
    assert!((0..1000).any(is_reused));
}

fn freed_memory_loses_the_protection_that_a_program_gave_it() {
    let engine = new_engine();
    // This keeps the region mapped.
    engine.add(&constant("neighbour", 0)).unwrap();
    engine.add(&ir("@stack = global [131072 x i8] zeroinitializer, align 65536")).unwrap();
    let guard = engine.address("stack").unwrap();
    // SAFETY: the pages are the variable's, which nothing uses.
    assert_eq!(unsafe { libc::mprotect(guard.cast_mut().cast(), 65536, libc::PROT_NONE) }, 0);
    remove(&engine, &["stack"]).unwrap();
    assert_eq!(permissions(guard.addr()), "rw-p");
}

thread_local! {
    static NOTES: RefCell<Vec<i32>> = const { RefCell::new(Vec::new()) };
}

extern "C" fn note(number: i32) {
    NOTES.with_borrow_mut(|notes| notes.push(number));
}

/// Its constructor notes `number`, the `atexit` handler of that one more, and its destructor two more.
fn noting(name: &str, priority: u16, number: i32) -> Module {
    let list = |name, function| {
        format!(
            "@llvm.global_{name} = appending global [1 x {{ i32, ptr, ptr }}] [{{ i32, ptr, ptr }} {{ i32 {priority}, ptr @{function}, ptr null }}]"
        )
    };
    let noter = |name, number, more| {
        format!(
            "define internal void @{name}() {{\n call void @note(i32 {number})\n {more} ret void\n}}"
        )
    };
    let parts = [
        format!("@{name} = global i32 0\n declare void @note(i32)\n declare i32 @atexit(ptr)"),
        list("ctors", "start"),
        list("dtors", "end"),
        noter("start", number, "call i32 @atexit(ptr @handler)\n"),
        noter("handler", number + 1, ""),
        noter("end", number + 2, ""),
    ];
    ir(&parts.join("\n"))
}

fn constructors_run_by_priority_and_destructors_on_removal() {
    let engine = new_engine();
    engine.import("note", note as _);
    for (name, priority, number) in [("a", 65535, 10), ("b", 200, 20), ("c", 65535, 30)] {
        engine.add(&noting(name, priority, number)).unwrap();
    }
    for _ in 0..2 {
        // SAFETY: these functions only take notes.
        unsafe { engine.run_constructors() };
    }
    assert_eq!(NOTES.take(), [20, 10, 30]);
    engine.add(&noting("never_started", 1, 40)).unwrap();
    remove(&engine, &["b", "never_started"]).unwrap();
    // SAFETY: likewise.
    unsafe { engine.run_constructors() };
    assert_eq!(NOTES.take(), [21, 22]);
    drop(engine);
    assert_eq!(NOTES.take(), [31, 32, 11, 12]);
}

fn a_jit_ends_when_it_is_dropped() {
    let jit = noting("a", 101, 10).jit(&Options::default(), &[("note", note as _)]).unwrap();
    // SAFETY: these functions only take notes.
    unsafe { jit.run_constructors() };
    assert_eq!(NOTES.take(), [10]);
    drop(jit);
    assert_eq!(NOTES.take(), [11, 12]);
}
