//! The list of passes as users see it: each pass can be timed and stopped after.

use legato::{Emit, Error, Language, Level, Module, Options, Output, Pass};

/// A variable, and a product that its loop does not change.
const SOURCE: &str = "
define i32 @f(i32 %n, i32 %step) {
entry:
  %sum = alloca i32
  store i32 0, ptr %sum
  br label %loop
loop:
  %old = load i32, ptr %sum
  %square = mul i32 %step, %step
  %new = add i32 %old, %square
  store i32 %new, ptr %sum
  %again = icmp ult i32 %new, %n
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %new
}";

fn compile(emit: Emit, optimize: bool) -> Result<Output, Error> {
    compile_source(SOURCE, emit, optimize)
}

fn compile_source(source: &str, emit: Emit, optimize: bool) -> Result<Output, Error> {
    let mut options = Options::default();
    options.emit = emit;
    options.optimize = optimize;
    options.verify = true;
    options.time_passes = true;
    Module::from_text("f.ll", source, Language::LlvmIr).compile(&options)
}

fn text(emit: Emit) -> String {
    String::from_utf8(compile(emit, true).unwrap().bytes).unwrap()
}

fn text_after(pass: &'static str, source: &str) -> String {
    String::from_utf8(compile_source(source, Emit::After(pass), true).unwrap().bytes).unwrap()
}

fn all_passes() -> Vec<&'static str> {
    Pass::ALL.iter().flat_map(|phase| phase.parts()).collect()
}

#[test]
fn the_text_after_a_pass_shows_its_work_and_no_later_work() {
    assert!(text(Emit::After("verify")).contains("G_LOAD"));
    let promoted = text(Emit::After("mem2reg"));
    assert!(promoted.contains("G_PHI") && !promoted.contains("G_LOAD"));
    let is_hoisted = |text: String| text.find("G_MUL").unwrap() < text.find("G_PHI").unwrap();
    assert!(!is_hoisted(text(Emit::After("rotate-loops"))));
    assert!(is_hoisted(text(Emit::After("hoist-from-loops"))));
}

#[test]
fn mir_after_any_pass_compiles_again() {
    for phase in Pass::ALL.iter().filter(|&&phase| phase <= Pass::Tidy) {
        for name in phase.parts() {
            let module = Module::from_text(name, text(Emit::After(name)), Language::Mir);
            module.compile(&Options::default()).unwrap();
        }
        assert_eq!(text(Emit::After(phase.name())), text(Emit::Mir(*phase)));
    }
}

/// `merge-tests` makes new constants for the cases, which the combiner merges with older ones.
#[test]
fn a_switch_outside_loops_keeps_constant_cases() {
    let source = "
        declare void @use(i32)
        define void @f(i32 %n, i32 %x) {
        entry:
          br label %loop
        loop:
          %i = phi i32 [0, %entry], [%next, %loop]
          call void @use(i32 %i)
          %next = add i32 %i, 1
          %again = icmp ult i32 %next, %n
          br i1 %again, label %loop, label %first
        first:
          %is_zero = icmp eq i32 %x, 0
          br i1 %is_zero, label %hit, label %second
        second:
          %is_one = icmp eq i32 %x, 1
          br i1 %is_one, label %hit, label %third
        third:
          %is_seven = icmp eq i32 %x, 7
          br i1 %is_seven, label %hit, label %fourth
        fourth:
          %is_hundred = icmp eq i32 %x, 100
          br i1 %is_hundred, label %hit, label %exit
        hit:
          call void @use(i32 %x)
          br label %exit
        exit:
          ret void
        }";
    let text = text_after("simplify.2", source);
    assert!(text.contains("G_SWITCH") && !text.contains("COPY"), "{text}");
}

/// Rotation puts a guard before the inner loop, which follows from that of the outer one.
#[test]
fn a_large_function_with_checks_in_loops_gets_a_second_run_of_ranges() {
    let padding = "call void @use(i64 %n)\n".repeat(2000);
    let source = format!(
        "declare void @use(i64)
        declare void @abort() noreturn
        define void @f(i64 %n, i64 %length) {{
        entry:
          {padding}
          br label %outer
        outer:
          %i = phi i64 [0, %entry], [%next_i, %step]
          %has_row = icmp ult i64 %i, %n
          br i1 %has_row, label %inner, label %exit
        inner:
          %j = phi i64 [0, %outer], [%next_j, %body]
          %has_column = icmp ult i64 %j, %n
          br i1 %has_column, label %check, label %step
        check:
          %index = xor i64 %i, %j
          %is_inside = icmp ult i64 %index, %length
          br i1 %is_inside, label %body, label %fail
        body:
          call void @use(i64 %index)
          %next_j = add i64 %j, 1
          br label %inner
        step:
          %next_i = add i64 %i, 1
          br label %outer
        fail:
          call void @abort()
          unreachable
        exit:
          ret void
        }}"
    );
    let branches = |pass| text_after(pass, &source).matches("G_BRCOND").count();
    assert_eq!(branches("ranges"), branches("gvn") - 1);
}

#[test]
fn a_division_by_zero_is_left_to_trap() {
    for operation in ["udiv", "sdiv", "urem", "srem"] {
        for dividend in ["0", "7", "%x"] {
            let source = format!(
                "define i32 @f(i32 %x) {{\n%y = {operation} i32 {dividend}, 0\nret i32 %y\n}}"
            );
            let text = text_after("prelegalize-combine", &source);
            assert!(text.contains("DIV") || text.contains("REM"), "{text}");
        }
    }
}

#[test]
fn after_the_last_pass_comes_the_listing() {
    assert_eq!(text(Emit::After(all_passes().last().unwrap())), text(Emit::Assembly));
    assert_eq!(text(Emit::After(Pass::Write.name())), text(Emit::Assembly));
}

#[test]
fn an_unknown_pass_is_refused_by_name() {
    let error = compile(Emit::After("gvn2"), true).unwrap_err();
    assert!(error.message().contains("no pass \"gvn2\""), "{error}");
}

#[test]
fn verify_refuses_an_operand_of_assembly_that_fits_no_register() {
    let compile = |ty: &str| {
        let text =
            format!("func @f(%x: {ty}) {{\nbb.0:\n G_INLINE_ASM \"\", \"X\", %x\n G_RET\n}}");
        let mut options = Options::default();
        options.emit = Emit::After("verify");
        Module::from_text("f.mir", text, Language::Mir).compile(&options)
    };
    compile("<4 x i32>").unwrap();
    for ty in ["i37", "i128", "<3 x i32>", "<64 x i32>"] {
        let error = compile(ty).unwrap_err();
        assert_eq!(error.message(), format!("G_INLINE_ASM: no register holds {ty}"));
    }
}

#[test]
fn the_manual_lists_each_pass_in_order() {
    let manual = include_str!("../docs/command.md");
    let section = manual.split("\n## ").find(|section| section.starts_with("Passes")).unwrap();
    let cells = section.lines().filter_map(|row| row.split('|').nth(2));
    let listed: Vec<&str> = cells.filter_map(|cell| cell.split('`').nth(1)).collect();
    let is_last_run = |name: &&str| !name.contains('.');
    assert_eq!(listed, all_passes().into_iter().filter(is_last_run).collect::<Vec<_>>());
}

#[test]
fn the_passes_that_run_are_timed() {
    let timed = |optimize| -> Vec<&str> {
        let output = compile(Emit::Object, optimize).unwrap();
        assert!(output.times.iter().map(|(phase, _)| phase).eq(Pass::ALL));
        output.pass_times.iter().map(|&(name, _)| name).collect()
    };
    let mut expected = all_passes();
    // These two follow full unrolling.
    expected.retain(|name| !["simplify", "sroa"].contains(name));
    assert_eq!(timed(true), expected);
    let unoptimized = timed(false);
    assert!(unoptimized.contains(&"legalize") && !unoptimized.contains(&"licm"));
}

#[test]
fn what_the_legalizer_makes_is_combined() {
    let source = r#"
        target triple = "x86_64-unknown-linux-gnu"
        define void @fill(ptr %p, i32 %x) {
          %one = insertelement <16 x i32> poison, i32 %x, i64 0
          %all = shufflevector <16 x i32> %one, <16 x i32> poison, <16 x i32> zeroinitializer
          store <16 x i32> %all, ptr %p
          ret void
        }"#;
    let splats = |pass| text_after(pass, source).matches("G_BUILD_VECTOR").count();
    assert_eq!(splats("legalize"), 4);
    assert_eq!(splats("postlegalize-combine"), 1);
}

#[test]
fn a_phi_that_becomes_a_constant_late_is_folded_into_its_users() {
    let source = r#"
        @text = private constant [4 x i8] c"abc\00"
        declare i64 @strlen(ptr)
        declare void @g()
        define i64 @f(i64 %y) {
        entry:
          %length = call i64 @strlen(ptr @text)
          %is_three = icmp eq i64 %length, 3
          br i1 %is_three, label %join, label %other
        other:
          call void @g()
          br label %join
        join:
          %side = phi i64 [8, %entry], [%y, %other]
          %area = mul i64 %side, %side
          ret i64 %area
        }"#;
    let text = text_after("dce", source);
    assert!(text.contains("G_CONSTANT 64") && !text.contains("G_MUL"), "{text}");
}

/// A thread keeps the memory of its passes, and must keep nothing else.
#[test]
fn an_object_does_not_depend_on_what_its_thread_compiled_before() {
    let calling = |value: i32| {
        let text = format!(
            "define internal i32 @callee() {{ ret i32 {value} }}
            define i32 @caller() {{ %x = call i32 @callee()\n ret i32 %x }}"
        );
        Module::from_text("calling.ll", text, Language::LlvmIr)
    };
    let mut modules = vec![calling(1), calling(2)];
    for entry in std::fs::read_dir("tests/programs").unwrap() {
        let path = entry.unwrap().path();
        if let Some(language) = Language::of_path(&path) {
            modules.push(Module::from_text(
                "program",
                std::fs::read_to_string(path).unwrap(),
                language,
            ));
        }
    }
    for level in [Level::O0, Level::O1, Level::O2] {
        let mut options = Options::default();
        options.level = Some(level);
        options.debug = true;
        for module in &modules {
            let compile = || module.compile(&options).unwrap().bytes;
            let on_new_thread = std::thread::scope(|scope| scope.spawn(compile).join().unwrap());
            assert!(compile() == on_new_thread, "{level:?}");
        }
    }
}
