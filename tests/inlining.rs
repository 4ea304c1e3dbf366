//! What `-O2` promises of a module as a whole.

use std::fmt::Write;
use std::num::NonZeroUsize;

use legato::{Emit, Language, Level, Module, Options, Pass};

fn module(text: &str) -> Module {
    Module::from_text("test.ll", text, Language::LlvmIr)
}

fn options(emit: Emit) -> Options {
    let mut options = Options::default();
    options.emit = emit;
    options.verify = true;
    options
}

fn mir(text: &str) -> String {
    String::from_utf8(module(text).compile(&options(Emit::Mir(Pass::Combine))).unwrap().bytes)
        .unwrap()
}

/// Functions that call those before and after them, so that there are cycles of all lengths.
fn tangle(count: usize) -> String {
    let mut text = String::from("@sink = global i32 0\n");
    for index in 0..count {
        let linkage = if index % 5 == 0 { "" } else { "internal" };
        let [near, far] = [index / 2, (index * 7 + 3) % count];
        let stores = "store volatile i32 %x, ptr @sink\n".repeat(index % 4 * 20);
        _ = write!(
            text,
            "define {linkage} i32 @f{index}(i32 %x) {{
               %done = icmp ult i32 %x, {index}
               br i1 %done, label %exit, label %more
             more:
               {stores}
               %a = call i32 @f{near}(i32 %x)
               %b = call i32 @f{far}(i32 3)
               %sum = add i32 %a, %b
               ret i32 %sum
             exit:
               ret i32 %x
             }}\n"
        );
    }
    text
}

const SQUARE: &str = "
    define internal i32 @square(i32 %x) {
      %y = mul i32 %x, %x
      ret i32 %y
    }
    define i32 @f(i32 %x) {
      %y = call i32 @square(i32 %x)
      %z = call i32 @square(i32 %y) noinline
      ret i32 %z
    }";

#[test]
fn the_level_overrides_optimize() {
    let compile = |optimize, level| {
        let mut options = options(Emit::Object);
        options.optimize = optimize;
        options.level = level;
        module(SQUARE).compile(&options).unwrap().bytes
    };
    assert_eq!(compile(true, None), compile(false, Some(Level::O2)));
    assert_eq!(compile(false, None), compile(true, Some(Level::O0)));
    assert_ne!(compile(true, None), compile(true, Some(Level::O1)));
}

#[test]
fn the_bytes_are_the_same_on_any_number_of_threads() {
    let module = module(&tangle(200));
    let compile = |threads| {
        let mut options = Options::default();
        options.threads = NonZeroUsize::new(threads);
        module.compile(&options).unwrap().bytes
    };
    let alone = compile(1);
    assert!([2, 3, 16].into_iter().all(|threads| compile(threads) == alone));
}

#[test]
fn the_first_error_is_reported_even_in_a_dead_function() {
    let faulty = |name| format!("define internal i32 @{name}() {{\n ret i32 %{name}\n}}\n");
    let text = faulty("first") + &tangle(50) + &faulty("second");
    for threads in [1, 8] {
        let mut options = Options::default();
        options.threads = NonZeroUsize::new(threads);
        let error = module(&text).compile(&options).unwrap_err();
        assert!(error.message().contains("%first"), "{error}");
    }
}

#[test]
fn explain_gives_each_decision_and_ends_at_the_compiled_code() {
    let explanation = module(SQUARE).explain(&Options::default()).unwrap();
    assert!(explanation.contains("=> inlined: ") && explanation.contains("stays: it is never"));

    let text = tangle(20);
    let explanation = module(&text).explain(&Options::default()).unwrap();
    let compiled = module(&text).compile(&options(Emit::Mir(Pass::Tidy))).unwrap().bytes;
    let compiled = String::from_utf8(compiled).unwrap();
    let functions: Vec<&str> = compiled.split("\nfunc ").skip(1).collect();
    assert_eq!(functions.len(), explanation.matches("\nfunc ").count());
    assert!(functions.iter().all(|function| explanation.contains(function)));
}

#[test]
fn only_a_definition_that_is_sure_to_be_used_is_inlined() {
    let is_inlined = |linkage: &str, flags: &[&str]| {
        let mut text = format!(
            "define {linkage} i32 @callee() {{\n ret i32 1\n}}
             define i32 @f() {{\n %x = call i32 @callee()\n ret i32 %x\n}}\n"
        );
        for (index, flag) in flags.iter().enumerate() {
            _ = writeln!(
                text,
                "!llvm.module.flags = !{{!{index}}}\n!{index} = !{{i32 1, !\"{flag}\", i32 1}}"
            );
        }
        !mir(&text).contains("G_CALL")
    };
    for linkage in
        ["internal", "dso_local", "hidden", "linkonce_odr", "weak_odr", "available_externally"]
    {
        assert!(is_inlined(linkage, &["PIC Level"]), "{linkage}");
    }
    assert!(is_inlined("", &[]) && is_inlined("", &["PIC Level", "PIE Level"]));
    assert!(!is_inlined("", &["PIC Level"]) && !is_inlined("", &["SemanticInterposition"]));
    assert!(!is_inlined("weak hidden", &[]) && !is_inlined("linkonce", &[]));
}

#[test]
fn what_nothing_needs_is_left_out() {
    let text = mir(r#"
        @llvm.compiler.used = appending global [1 x ptr] [ptr @kept], section "llvm.metadata"
        define internal void @kept() { ret void }
        define internal void @local() { ret void }
        define linkonce_odr void @shared() { ret void }
        define weak_odr void @offered() { ret void }
        define available_externally void @copy() noinline { ret void }
        define available_externally void @unreadable() { call void @llvm.unknown() ret void }
        define void @f() { call void @copy() call void @unreadable() ret void }"#);
    let defined = text.lines().filter(|line| line.starts_with("func"));
    let names: Vec<&str> =
        defined.filter_map(|line| line.split('@').nth(1)?.split('(').next()).collect();
    assert_eq!(names, ["kept", "offered", "f"]);
    assert_eq!(text.matches("G_CALL").count(), 2);
}

const SETTING: &str = "
    @setting = internal global i32 7
    define internal i32 @get() {
      %x = load i32, ptr @setting
      ret i32 %x
    }
    define i32 @f() {
      %x = call i32 @get()
      ret i32 %x
    }";

#[test]
fn a_local_variable_that_is_never_written_is_a_constant() {
    assert!(!mir(SETTING).contains("@setting"));
    for other in [
        "define void @set() {\n store i32 1, ptr @setting\n ret void\n}",
        "define ptr @lend() {\n ret ptr @setting\n}",
        "@table = global ptr @setting",
        "module asm \"incl setting\"",
    ] {
        assert!(mir(&format!("{SETTING}\n{other}")).contains("G_LOAD"), "{other}");
    }
}

#[test]
#[expect(unsafe_code, reason = "it calls compiled code")]
fn the_jit_keeps_the_local_symbols_that_can_be_looked_up() {
    let jit = module(SETTING).jit(&Options::default(), &[]).unwrap();
    assert!(jit.address("get").is_some());
    // SAFETY: these are the types of the variable and the function.
    unsafe {
        jit.address("setting").unwrap().cast::<i32>().cast_mut().write(8);
        assert_eq!(jit.function::<extern "C" fn() -> i32>("f").unwrap()(), 8);
    }
}

#[test]
fn code_grows_in_proportion_where_each_function_calls_the_next_twice() {
    let size = |count: usize, attribute: &str| {
        let mut text = String::from("declare void @f0()\n");
        for index in 1..=count {
            let call = format!("call void @f{}()\n", index - 1);
            _ = writeln!(text, "define void @f{index}() {attribute} {{\n{call}{call}ret void\n}}");
        }
        module(&text).compile(&Options::default()).unwrap().bytes.len()
    };
    assert!(size(400, "") < 5 * size(100, ""));
    assert!(size(60, "alwaysinline") < 3 * size(30, "alwaysinline"));
}

#[test]
fn hints_are_read_only_at_o2_and_survive_as_text() {
    let text = r#"
        declare noalias ptr @make(ptr captures(none)) memory(argmem: read) nounwind willreturn
        declare i64 @strlen(ptr)
        declare ptr @memset(ptr, i32, i64)
        define i32 @f(ptr noalias %p, i64 %n) inlinehint {
          %length = call i64 @strlen(ptr %p)
          %own = call i64 @strlen(ptr %p) nobuiltin
          call ptr @memset(ptr %p, i32 0, i64 %n)
          %x = load i32, ptr %p, align 4, !tbaa !3
          %rare = call i64 @llvm.expect.i64(i64 %n, i64 0)
          %test = icmp ne i64 %rare, 0
          br i1 %test, label %yes, label %no
        yes:
          ret i32 %x
        no:
          ret i32 0
        }
        !0 = !{!"root"}
        !1 = !{!"int", !0, i64 0}
        !2 = !{!"pair", !1, i64 0, !1, i64 4}
        !3 = !{!2, !1, i64 4}"#;
    let read = |module: &Module, level| {
        let mut options = options(Emit::Mir(Pass::Verify));
        options.level = Some(level);
        String::from_utf8(module.compile(&options).unwrap().bytes).unwrap()
    };
    let hinted = read(&module(text), Level::O2);
    let plain = read(&module(text), Level::O1);
    for hint in [
        "race_free",
        "alias_type.2 = (0: alias_type.1, 4: alias_type.1)",
        "alias_tag.0 = alias_type.2, 4, alias_type.1",
        "writes(nothing), always_returns, never_unwinds, allocates, uncaptured(0)) @make",
        "inline(preferred)",
        "no_alias %0",
        "uncaptured(0)) &strlen",
        "G_MEMSET",
        "align 4, alias_tag.0)",
        "bb.1 unlikely",
    ] {
        assert!(hinted.contains(hint) && !plain.contains(hint), "{hint} in\n{hinted}");
    }
    assert!(hinted.contains("G_CALL @strlen"));
    assert_eq!(read(&Module::from_text("test.mir", &hinted, Language::Mir), Level::O2), hinted);
}

/// Neither the end of a block after a call that never returns, nor an accumulator, may get between
/// such a call and its return.
#[test]
fn a_promised_jump_stays_one() {
    let text = "
        declare tailcc void @stop(i64) noreturn
        declare tailcc i64 @other(i64)
        define tailcc void @stopping(i64 %n) {
          tail call tailcc void @stop(i64 %n)
          ret void
        }
        define internal tailcc i64 @summing(i64 %n) {
          %small = icmp ult i64 %n, 5
          br i1 %small, label %jump, label %recurse
        jump:
          %jumped = tail call tailcc i64 @other(i64 %n)
          ret i64 %jumped
        recurse:
          %half = lshr i64 %n, 1
          %rest = call tailcc i64 @summing(i64 %half)
          %sum = add i64 %rest, %n
          ret i64 %sum
        }
        @kept = global ptr @summing";
    let mir = mir(text);
    for callee in ["@stop(", "@other("] {
        let mut from_call =
            mir.lines().skip_while(|it| !it.contains("G_CALL") || !it.contains(callee));
        assert!(from_call.nth(1).is_some_and(|next| next.contains("G_RET")), "{mir}");
    }
}

#[test]
fn a_caller_without_tail_calls_still_inlines() {
    let text = r#"
        define available_externally i32 @copy() alwaysinline { ret i32 7 }
        define i32 @caller() "disable-tail-calls"="true" {
          %seven = call i32 @copy()
          ret i32 %seven
        }"#;
    assert!(!mir(text).contains("G_CALL"));
}

#[test]
fn a_name_with_a_dollar_in_assembly_is_kept() {
    let text = r#"
        @"my$variable" = internal global i32 1
        define void @f() {
          call void asm sideeffect ".long my$$variable - .", ""()
          ret void
        }"#;
    assert!(mir(text).contains("global internal align(4) @my$variable"), "{}", mir(text));
}

#[test]
fn assembly_that_may_define_a_label_is_not_copied() {
    let text = r#"
        define internal void @labelled() {
          call void asm sideeffect "/* once */ only_once: nop", ""()
          ret void
        }
        define void @twice() {
          call void @labelled()
          call void @labelled()
          ret void
        }"#;
    assert_eq!(mir(text).matches("only_once").count(), 1);
}

/// A local function of two blocks, with `stores` instructions that nothing can remove.
fn callee_of_size(stores: usize) -> String {
    let stores = "store volatile i32 %x, ptr %p\n".repeat(stores);
    format!(
        "define internal void @callee(ptr %p, i32 %x) {{
           %idle = icmp eq i32 %x, 0
           br i1 %idle, label %exit, label %work
         work:
           {stores}
           br label %exit
         exit:
           ret void
         }}\n"
    )
}

/// An exported function that makes `call`, once or in a loop.
fn caller(name: &str, call: &str, is_in_loop: bool) -> String {
    let next = if is_in_loop { "br i1 %again, label %body, label %exit" } else { "br label %exit" };
    format!(
        "define void @{name}(ptr %p, i32 %x) {{
           %slot = alloca i32
           br label %body
         body:
           call void {call}
           %again = load volatile i1, ptr %p
           {next}
         exit:
           ret void
         }}\n"
    )
}

#[test]
fn the_only_call_of_a_large_function_is_inlined_if_that_can_gain_something() {
    let is_inlined = |size, call, is_in_loop| {
        !mir(&(callee_of_size(size) + &caller("f", call, is_in_loop))).contains("G_CALL")
    };
    let plain = "@callee(ptr %p, i32 %x)";
    assert!(is_inlined(100, plain, false));
    assert!(!is_inlined(200, plain, false));
    assert!(is_inlined(200, plain, true));
    assert!(is_inlined(200, "@callee(ptr %p, i32 1)", false));
    assert!(is_inlined(200, "@callee(ptr %slot, i32 %x)", false));
    assert!(!is_inlined(2000, plain, true));
}

#[test]
fn a_function_with_many_calls_has_to_be_smaller() {
    let is_inlined = |size, calls: usize, is_in_loop| {
        let mut text = callee_of_size(size);
        for index in 0..calls {
            text += &caller(&format!("f{index}"), "@callee(ptr %p, i32 %x)", is_in_loop);
        }
        !mir(&text).contains("G_CALL")
    };
    assert!(is_inlined(30, 4, false) && !is_inlined(30, 8, false));
    assert!(is_inlined(70, 10, true) && !is_inlined(70, 20, true));
    assert!(is_inlined(10, 100, false) && is_inlined(30, 100, true));
}
