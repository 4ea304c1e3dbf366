//! How the modules of an engine find each other's symbols and the host's.

use std::sync::{Arc, Weak};

use legato::{
    Cpu, Engine, ErrorKind, Level, LoadedFunction, ModuleBuilder, Options, Signature, Target, Type,
};
use legato_testing::suite::Suite;

use crate::heap::ALLOCATIONS;
use crate::{
    add_tests, assert_misuse, call, constant, function, ir, new_engine, permissions, remove,
    successor,
};

pub fn add_tests(suite: &mut Suite) {
    add_tests!(
        suite,
        modules_share_functions_and_globals,
        local_symbols_never_clash,
        a_name_has_one_kind_and_one_signature,
        builders_share_types,
        a_failed_add_changes_nothing,
        imports_are_searched_in_order,
        the_process_can_be_left_out,
        a_resolver_can_add_what_is_missing,
        a_resolver_can_add_several_names_and_thread_locals,
        weak_functions_give_way,
        weak_and_common_variables_are_merged,
        a_function_has_one_address,
        a_variable_that_stays_must_serve_for_the_new_one,
        equivalent_definitions_stay_at_every_level,
        a_comdat_is_used_and_constructed_once,
        addresses_lead_to_functions,
        no_page_is_writable_and_executable,
        modules_reach_each_other_across_regions,
        a_forked_child_has_its_own_code,
        only_the_host_is_a_target,
    );
    suite.add("engine/weak_symbols_of_assembly_are_merged", &["as"], weak_assembly_is_merged);
}

extern "C" fn host<const VALUE: i32>() -> i32 {
    VALUE
}

fn modules_share_functions_and_globals() {
    let engine = new_engine();
    engine.add(&ir("@count = dso_local global i32 5\n define i32 @get() {\n %x = load i32, ptr @count\n ret i32 %x\n}")).unwrap();
    let user = "@count = external dso_local global i32
        declare hidden i32 @get()
        define i32 @set() {
            store i32 9, ptr @count
            %x = call i32 @get()
            ret i32 %x
        }";
    engine.add(&ir(user)).unwrap();
    assert_eq!([call(&engine, "get"), call(&engine, "set")], [5, 9]);
    // SAFETY: the global is an `i32`.
    assert_eq!(unsafe { *engine.address("count").unwrap().cast::<i32>() }, 9);
}

fn local_symbols_never_clash() {
    let engine = new_engine();
    engine.add(&constant("helper", 0)).unwrap();
    for (name, value) in [("first", 10), ("second", 20)] {
        let helper = format!("define internal i32 @helper() noinline {{ ret i32 {value} }}\n");
        engine.add(&ir(&(helper + &successor(name, "helper")))).unwrap();
    }
    assert_eq!(["helper", "first", "second"].map(|name| call(&engine, name)), [0, 11, 21]);
}

fn a_name_has_one_kind_and_one_signature() {
    let engine = new_engine().with_redefinition();
    engine
        .add(&ir(
            "@g = global i32 0\n @t = thread_local global i32 0\n define i32 @f() { ret i32 1 }",
        ))
        .unwrap();
    for (text, reason) in [
        ("declare i64 @f()", "\"f\" has another signature"),
        ("declare i32 @f(i32)", "\"f\" has another signature"),
        ("declare preserve_mostcc i32 @f()", "\"f\" has another signature"),
        ("define i32 @f(ptr %p) { ret i32 2 }", "\"f\" has another signature"),
        ("@f = external global i32", "\"f\" is a global here, but a function in the engine"),
        ("declare void @g()", "\"g\" is a function here, but a global"),
        ("@g = external thread_local global i32", "\"g\" is a thread-local variable here"),
        ("@t = external global i32", "\"t\" is a global here, but a thread-local variable"),
        ("@g = global i32 1", "\"g\" is defined already"),
    ] {
        assert_misuse(engine.add(&ir(text)), reason);
        assert_misuse(engine.redefine(&ir(text)), reason);
    }
    assert_misuse(engine.add(&constant("f", 2)), "\"f\" is defined already");
    assert_eq!(call(&engine, "f"), 1);
    // An ifunc tells no signature, but the callers still have theirs.
    let ifunc = "@f = ifunc i32 (), ptr @choose\n define internal ptr @choose() { ret ptr null }";
    engine.redefine(&ir(ifunc)).unwrap();
    assert_misuse(engine.redefine(&ir("define void @f() { ret void }")), "another signature");
}

fn builders_share_types() {
    let engine = new_engine();
    let mut module = engine.builder();
    let pair = module.struct_type("Pair", &[("x", Type::I32), ("y", Type::I32)]);
    let signature = Signature::new(&[pair], Some(Type::I32));
    let second = module.declare("second", &signature);
    let mut f = module.define(second);
    let argument = f.argument(0);
    let y = f.member(argument, 1);
    f.ret(Some(y));
    f.finish().unwrap();
    engine.add(&module.finish().unwrap()).unwrap();

    let declaring = |mut module: ModuleBuilder, param, result| {
        module.declare("second", &Signature::new(&[param], Some(result)));
        engine.add(&module.finish().unwrap())
    };
    declaring(engine.builder(), pair, Type::I32).unwrap();
    // These two are passed just as the right one is.
    assert_misuse(declaring(engine.builder(), pair, Type::U32), "\"second\" has another signature");
    assert_misuse(declaring(engine.builder(), Type::I64, Type::I32), "has another signature");
    let mut stranger = ModuleBuilder::new(Target::host().unwrap());
    let twin = stranger.struct_type("Pair", &[("x", Type::I32), ("y", Type::I32)]);
    declaring(stranger, twin, Type::I32).unwrap();
}

fn a_failed_add_changes_nothing() {
    let engine = new_engine().with_redefinition();
    engine.add(&constant("old", 1)).unwrap();
    let text = "declare i32 @zeta()\n declare i32 @alpha()\n".to_owned()
        + &successor("old", "zeta")
        + &successor("new", "alpha")
        + &successor("user", "old");
    let error = engine.redefine(&ir(&text)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unresolved);
    assert_eq!(error.missing_symbols(), ["alpha", "zeta"]);
    assert_eq!((call(&engine, "old"), engine.address("new")), (1, None));
    remove(&engine, &["old"]).unwrap();
}

fn imports_are_searched_in_order() {
    let names = ["held", "imported", "resolved", "getpid"];
    let engine = new_engine().with_resolver(|name| (name != "getpid").then_some(host::<30> as _));
    engine.add(&constant("held", 10)).unwrap();
    engine.import("held", host::<20> as _);
    engine.import("imported", host::<20> as _);
    let values = names.map(|name| {
        let user = format!("use_{name}");
        engine.add(&ir(&format!("declare i32 @{name}()\n{}", successor(&user, name)))).unwrap();
        call(&engine, &user)
    });
    assert_eq!(values, [11, 21, 31, std::process::id() as i32 + 1]);
}

fn the_process_can_be_left_out() {
    let engine = new_engine().without_process_symbols();
    let text = "declare i32 @getpid()\n declare i32 @atexit(ptr)\n @both = global [2 x ptr] [ptr @getpid, ptr @atexit]";
    assert_eq!(engine.add(&ir(text)).unwrap_err().missing_symbols(), ["atexit", "getpid"]);
    let operations = "@seven = global double 7.0
        declare double @fmod(double, double)
        declare i32 @__gxx_personality_v0(...)
        declare void @work()
        define i32 @f() personality ptr @__gxx_personality_v0 {
            invoke void @work() to label %done unwind label %clean
        clean:
            %exception = landingpad { ptr, i32 } cleanup
            store double 0.0, ptr @seven
            resume { ptr, i32 } %exception
        done:
            %x = load double, ptr @seven
            %rest = frem double %x, 4.0
            %y = fptosi double %rest to i32
            ret i32 %y
        }";
    engine.import("work", host::<0> as _);
    engine.add(&ir(operations)).unwrap();
    assert_eq!(call(&engine, "f"), 3);
}

fn a_resolver_can_add_what_is_missing() {
    let engine = Arc::new_cyclic(|engine: &Weak<Engine>| {
        let engine = engine.clone();
        new_engine().with_resolver(move |name| {
            let engine = engine.upgrade()?;
            assert!(engine.function_at(0).is_none());
            engine.add(&constant(name, 41)).unwrap();
            engine.address(name)
        })
    });
    engine.add(&ir(&format!("declare i32 @lazy()\n{}", successor("f", "lazy")))).unwrap();
    assert_eq!(call(&engine, "f"), 42);
    assert_misuse(remove(&engine, &["lazy"]), "while \"f\" refers to it");
}

fn a_resolver_can_add_several_names_and_thread_locals() {
    let engine = Arc::new_cyclic(|engine: &Weak<Engine>| {
        let engine = engine.clone();
        new_engine().with_resolver(move |name| {
            let engine = engine.upgrade()?;
            let text = match name {
                "t" => "@t = thread_local global i32 40",
                _ => "@a = global i32 1\n @b = global i32 1",
            };
            engine.add(&ir(text)).unwrap();
            engine.address(name)
        })
    });
    let text = "@a = external global i32
        @b = external global i32
        @t = external thread_local global i32
        define i32 @f() {
            %a = load i32, ptr @a
            %b = load i32, ptr @b
            %t = load i32, ptr @t
            %x = add i32 %a, %b
            %y = add i32 %x, %t
            ret i32 %y
        }";
    engine.add(&ir(text)).unwrap();
    assert_eq!(call(&engine, "f"), 42);
}

fn weak_functions_give_way() {
    let engine = new_engine();
    let weak = |user, value| {
        ir(&format!(
            "define weak dso_local i32 @hook() {{ ret i32 {value} }}\n{}",
            successor(user, "hook")
        ))
    };
    engine.add(&weak("first", 10)).unwrap();
    engine.add(&weak("second", 20)).unwrap();
    let hook = function(&engine, "hook");
    assert_eq!([hook(), call(&engine, "first"), call(&engine, "second")], [10, 11, 11]);
    engine.add(&ir("@own = global ptr @hook\n define i32 @hook() { ret i32 30 }")).unwrap();
    // SAFETY: the global is a pointer.
    assert_eq!(unsafe { *engine.address("own").unwrap().cast::<*const ()>() }, hook as *const ());
    engine.add(&weak("third", 40)).unwrap();
    assert_eq!([hook(), call(&engine, "first"), call(&engine, "third")], [30, 31, 31]);
    assert_misuse(engine.add(&constant("hook", 50)), "\"hook\" is defined already");
}

fn weak_and_common_variables_are_merged() {
    let engine = new_engine();
    let module = |definition: &str, user: &str| {
        let body = "%x = load i32, ptr @v\n %y = add i32 %x, 1\n store i32 %y, ptr @v\n ret i32 %y";
        ir(&format!("@v = {definition}\n define i32 @{user}() {{ {body} }}"))
    };
    engine.add(&module("common dso_local global i32 0", "a")).unwrap();
    engine.add(&module("weak dso_local global i32 70", "b")).unwrap();
    assert_misuse(engine.add(&module("common global i64 0", "c")), "\"v\" is larger here");
    assert_misuse(engine.add(&module("global i64 0", "c")), "add the strong one first");
    engine.add(&module("dso_local global i32 5", "c")).unwrap();
    assert_eq!(["a", "b", "c"].map(|name| call(&engine, name)), [6, 7, 8]);
    assert_misuse(engine.add(&module("global i32 5", "d")), "\"v\" is defined already");
    remove(&engine, &["a", "b", "c", "v"]).unwrap();
}

fn a_function_has_one_address() {
    for linkage in ["weak", "weak_odr"] {
        let engine = new_engine();
        engine.add(&ir(&format!("define {linkage} i32 @hook() {{ ret i32 1 }}"))).unwrap();
        let strong = "@stored = global ptr @hook
            define dso_local i32 @hook() { ret i32 1 }
            define i32 @taken() { ret i32 ptrtoint (ptr @hook to i32) }";
        engine.add(&ir(strong)).unwrap();
        let hook = engine.address("hook").unwrap().addr();
        // SAFETY: the global is a pointer.
        assert_eq!(unsafe { *engine.address("stored").unwrap().cast::<usize>() }, hook);
        assert_eq!(call(&engine, "taken"), hook as i32);
    }
    let engine = new_engine();
    engine.add(&ir("define weak i32 @hook() { ret i32 1 }")).unwrap();
    let prefixed = "define i32 @hook() !func_sanitize !0 { ret i32 2 }\n !0 = !{i32 7, i32 42}";
    assert_misuse(engine.add(&ir(prefixed)), "add the strong one first");
}

fn a_variable_that_stays_must_serve_for_the_new_one() {
    // Each first one puts `v` at an odd address, or makes it too small.
    let odd = |linkage| {
        format!(
            "@before = global i8 1, align 2\n @v = {linkage} global [16 x i8] c\"0123456789abcdef\", align 1"
        )
    };
    let small = |kind| format!("@v = {kind} global i32 0");
    for (first, second, reason) in [
        (odd("weak"), "@v = common global [16 x i8] zeroinitializer, align 16", "more aligned"),
        (odd("weak_odr"), "@v = global [16 x i8] zeroinitializer, align 16", "cannot give way"),
        (small("weak_odr"), "@v = global i64 0, align 4", "cannot give way"),
        (small("weak thread_local"), "@v = weak thread_local global i64 0, align 4", "larger"),
        (
            small("weak thread_local"),
            "@v = weak thread_local global i32 0, align 64",
            "more aligned",
        ),
        (small("weak"), "@v = global i32 5\n @other = alias i32, ptr @v", "cannot give way"),
        (small("weak"), "@v = global i32 5, section \"set\"", "cannot give way"),
    ] {
        let engine = new_engine();
        engine.add(&ir(&first)).unwrap();
        assert_misuse(engine.add(&ir(second)), reason);
    }
}

fn equivalent_definitions_stay_at_every_level() {
    for level in [Level::O0, Level::O1, Level::O2] {
        let mut options = Options::default();
        options.level = Some(level);
        let engine = Engine::new(&options).unwrap();
        let text = |linkage| {
            ir(&format!(
                "@c = {linkage} constant i32 1
                @v = {linkage} global i32 1
                define {linkage} i32 @f() {{
                    %x = atomicrmw add ptr @v, i32 1 monotonic
                    ret i32 %x
                }}"
            ))
        };
        engine.add(&text("weak_odr")).unwrap();
        assert_eq!(call(&engine, "f"), 1);
        assert_misuse(engine.redefine(&constant("f", 0)), "\"f\" cannot be redefined");
        engine.add(&text("")).unwrap();
        assert_eq!(call(&engine, "f"), 2);
    }
}

fn weak_assembly_is_merged() {
    let engine = new_engine();
    for user in ["a", "b"] {
        let text = format!(
            r#"module asm ".comm v, 4, 4; .data; .balign 8; pointer: .quad v"
            @v = external global i32
            @pointer = external global ptr
            define i32 @{user}() {{
                %p = load ptr, ptr @pointer
                %x = atomicrmw add ptr %p, i32 1 monotonic
                %y = atomicrmw add ptr @v, i32 10 monotonic
                ret i32 %y
            }}"#
        );
        engine.add(&ir(&text)).unwrap();
    }
    assert_eq!([call(&engine, "a"), call(&engine, "b")], [1, 12]);
    assert_misuse(remove(&engine, &["a", "v"]), "\"v\" cannot be removed");
}

fn a_comdat_is_used_and_constructed_once() {
    let engine = new_engine();
    for user in ["a", "b"] {
        let text = format!(
            "$v = comdat any
            @v = linkonce_odr dso_local global i32 0, comdat
            @llvm.global_ctors = appending global [1 x {{ i32, ptr, ptr }}] [{{ i32, ptr, ptr }} {{ i32 65535, ptr @init, ptr @v }}]
            define internal void @init() comdat($v) {{
                %x = atomicrmw add ptr @v, i32 1 monotonic
                ret void
            }}
            define i32 @{user}() {{
                %x = atomicrmw add ptr @v, i32 10 monotonic
                ret i32 %x
            }}"
        );
        engine.add(&ir(&text)).unwrap();
    }
    // SAFETY: the constructor only counts.
    unsafe { engine.run_constructors() };
    assert_eq!([call(&engine, "a"), call(&engine, "b")], [1, 11]);
}

fn addresses_lead_to_functions() {
    fn is_shared<T: Send + Sync + std::panic::RefUnwindSafe>() {}
    is_shared::<(Engine, LoadedFunction)>();

    let engine = new_engine();
    engine.add(&ir("@p = global ptr @hidden\n define private i32 @hidden() { ret i32 1 }\n define i32 @f() { ret i32 2 }")).unwrap();
    let code = engine.loaded_function("f").unwrap().range();
    assert_eq!(code.start, engine.address("f").unwrap().addr());
    let name_at = |address| engine.function_at(address).map(|it| it.name().to_owned());
    assert_eq!([code.start, code.end - 1].map(|it| name_at(it).unwrap()), ["f", "f"]);
    assert_eq!([code.end, 0, usize::MAX].map(name_at), [None, None, None]);
    // SAFETY: the global is a pointer.
    let hidden = unsafe { *engine.address("p").unwrap().cast::<usize>() };
    assert_eq!(name_at(hidden).unwrap(), "hidden");
    assert!(engine.loaded_function("p").is_none());
    let allocations = ALLOCATIONS.get();
    assert_eq!(engine.function_at(code.start).unwrap().trap_at(code.start), None);
    assert_eq!(ALLOCATIONS.get(), allocations);
    assert!(new_engine().function_at(code.start).is_none());
}

fn no_page_is_writable_and_executable() {
    let engine = new_engine().with_redefinition();
    engine.add(&ir("@c = constant i32 1\n @table = constant ptr @f\n @v = global i32 1\n define i32 @f() { ret i32 1 }")).unwrap();
    let of = |name| permissions(engine.address(name).unwrap().addr());
    assert_eq!(["f", "c", "table", "v"].map(of), ["r-xp", "r--p", "r--p", "rw-p"]);
    assert_eq!(permissions(engine.loaded_function("f").unwrap().range().start), "r-xp");
}

/// Each module is larger than the first region, and together they are wider than any field.
fn modules_reach_each_other_across_regions() {
    let engine = new_engine();
    engine.add(&constant("f0", 0)).unwrap();
    for number in 1..=12 {
        let callee = format!("f{}", number - 1);
        let large = format!("@large{number} = global [200000000 x i8] zeroinitializer");
        let caller = successor(&format!("f{number}"), &callee);
        engine.add(&ir(&format!("{large}\n declare i32 @{callee}()\n{caller}"))).unwrap();
    }
    engine.add(&ir(&format!("declare i32 @f12()\n{}", successor("last", "f12")))).unwrap();
    assert_eq!(call(&engine, "last"), 13);
}

/// Other tests' threads may hold a lock of the JIT at the fork, so a child that hangs is tried again.
fn a_forked_child_has_its_own_code() {
    let engine = new_engine().with_redefinition();
    engine.add(&constant("f", 1)).unwrap();
    let is_settled = |_| {
        // SAFETY: the child only uses the engine and the allocator, and then exits at once.
        let child = unsafe { libc::fork() };
        if child == 0 {
            // SAFETY: the signal ends a child that waits for a lock. No old code is running.
            unsafe {
                libc::alarm(2);
                for value in 2..10 {
                    engine.redefine(&constant("f", value)).unwrap();
                    engine.free_superseded();
                }
                libc::_exit(call(&engine, "f"));
            }
        }
        let mut status = 0;
        // SAFETY: the process is our child.
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert_eq!(call(&engine, "f"), 1);
        let has_hung = libc::WIFSIGNALED(status) && libc::WTERMSIG(status) == libc::SIGALRM;
        assert!(has_hung || libc::WEXITSTATUS(status) == 9, "{status:#x}");
        !has_hung
    };
    assert!((0..20).any(is_settled));
    engine.redefine(&constant("f", 2)).unwrap();
    assert_eq!(call(&engine, "f"), 2);
}

fn only_the_host_is_a_target() {
    let is_x86_64 = Target::host().unwrap() == Target::X86_64;
    let other = if is_x86_64 { Target::Aarch64 } else { Target::X86_64 };
    let mut options = Options::default();
    options.cpu = Cpu::X86_64V2;
    assert_eq!(Engine::new(&options).is_ok(), is_x86_64);
    options.target = Some(other);
    assert_eq!(Engine::new(&options).unwrap_err().kind(), ErrorKind::Unsupported);
}
