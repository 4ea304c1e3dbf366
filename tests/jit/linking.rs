//! What linking in memory has to get right beyond plain code: data, aliases, and users' assembly.
//!
//! Each case is a module whose function `f` gives 42. The assembly in them is the same on all targets.

use legato::{Jit, Language, Module, Options};
use legato_testing::suite::Suite;

const PLAIN: &[(&str, &str)] = &[
    (
        "relative_data",
        "@value = internal global i32 42
        @table = constant i32 trunc (i64 sub (i64 ptrtoint (ptr @value to i64), i64 ptrtoint (ptr @table to i64)) to i32)
        define i32 @f() {
            %p = call ptr @llvm.load.relative.i32(ptr @table, i32 0)
            %x = load i32, ptr %p
            ret i32 %x
        }",
    ),
    (
        "alias_and_common",
        "@pair = global [2 x i32] [i32 1, i32 42]
        @second = alias i32, getelementptr (i8, ptr @pair, i64 4)
        @zero = common global i32 0, align 8192
        define i32 @f() {
            %x = load i32, ptr @second
            %zero = load volatile i32, ptr @zero
            %address = ptrtoint ptr @zero to i32
            %misalignment = and i32 %address, 8191
            %y = add i32 %x, %zero
            %z = add i32 %y, %misalignment
            ret i32 %z
        }",
    ),
    (
        "named_section_is_contiguous",
        r#"@first = global i32 1, section "set"
        @between = global i32 2
        @second = global i32 42, section "set"
        define i32 @f() {
            %x = load volatile i32, ptr getelementptr (i8, ptr @first, i64 4)
            ret i32 %x
        }"#,
    ),
    (
        "bounds_hold_constants_and_variables",
        r#"@first = internal constant i32 1, section "set"
        @second = internal global i32 2, section "set"
        @__start_set = external hidden global i8
        @__stop_set = external hidden global i8
        define i32 @f() {
            %start = ptrtoint ptr @__start_set to i32
            %stop = ptrtoint ptr @__stop_set to i32
            %size = sub i32 %stop, %start
            %x = add i32 %size, 34
            ret i32 %x
        }"#,
    ),
    (
        "thread_local_alias_and_absence",
        "@pair = thread_local(localexec) global [2 x i32] [i32 1, i32 42]
        @second = thread_local alias i32, getelementptr (i8, ptr @pair, i64 4)
        @absent = extern_weak thread_local global i32
        define i32 @f() {
            %x = load i32, ptr @second
            %null = ptrtoint ptr @absent to i32
            %y = add i32 %x, %null
            ret i32 %y
        }",
    ),
    (
        "ifunc",
        "@chosen = internal ifunc i32 (), ptr @choose
        define internal i32 @answer() { ret i32 42 }
        define internal ptr @choose() { ret ptr @answer }
        define i32 @f() {
            %x = call i32 @chosen()
            ret i32 %x
        }",
    ),
    (
        "prefix",
        "define i32 @f() !func_sanitize !0 {
            %x = load volatile i32, ptr getelementptr (i8, ptr @f, i64 -4)
            ret i32 %x
        }
        !0 = !{i32 7, i32 42}",
    ),
];

const WITH_ASSEMBLY: &[(&str, &str)] = &[
    (
        "assembly_defines_data",
        r#"module asm ".data; .balign 4; .globl made; made: .long 40; .comm blank, 4, 4"
        @made = external global i32
        @blank = external global i32
        define i32 @f() {
            store volatile i32 2, ptr @blank
            %x = load i32, ptr @made
            %y = load volatile i32, ptr @blank
            %z = add i32 %x, %y
            ret i32 %z
        }"#,
    ),
    (
        "assembly_points_at_module_and_import",
        r#"module asm ".data; .balign 8; .weak absent; pointers: .quad pair + 4, abs, absent"
        @pair = internal global [2 x i32] [i32 1, i32 -42]
        @pointers = external global [3 x ptr]
        define i32 @f() {
            %p = load ptr, ptr @pointers
            %abs = load ptr, ptr getelementptr (i8, ptr @pointers, i64 8)
            %null = load i32, ptr getelementptr (i8, ptr @pointers, i64 16)
            %x = load i32, ptr %p
            %y = call i32 %abs(i32 %x)
            %z = add i32 %y, %null
            ret i32 %z
        }"#,
    ),
    (
        "assembly_renames",
        r#"module asm ".set other, own; .weakref magnitude, abs; .set fmod, own_fmod"
        declare i32 @other()
        declare i32 @magnitude(i32)
        define internal i32 @own() { ret i32 -40 }
        define internal double @own_fmod(double %a, double %b) { ret double 2.0 }
        @seven = global double 7.0
        define i32 @f() {
            %x = call i32 @other()
            %y = call i32 @magnitude(i32 %x)
            %seven = load volatile double, ptr @seven
            %rest = frem double %seven, %seven
            %two = fptosi double %rest to i32
            %z = add i32 %y, %two
            ret i32 %z
        }"#,
    ),
    (
        "assembly_has_section_bounds",
        r#"module asm ".section set,\22a\22; .skip 42; .data; .balign 8; ends: .quad __start_set, __stop_set"
        @ends = external global [2 x i64]
        define i32 @f() {
            %start = load i32, ptr @ends
            %stop = load i32, ptr getelementptr (i8, ptr @ends, i64 8)
            %size = sub i32 %stop, %start
            ret i32 %size
        }"#,
    ),
    (
        "statement_adds_to_a_section",
        r#"@listed = external global i32
        define i32 @f() {
            call void asm sideeffect "nop; .pushsection .rodata; .balign 4; listed: .long 42; .popsection", ""()
            %x = load i32, ptr @listed
            ret i32 %x
        }"#,
    ),
];

const REFUSED: &[(&str, &str)] = &[
    (
        r#"module asm ".section .tdata,\22awT\22; .long 1""#,
        "assembly cannot define or refer to thread-local",
    ),
    (
        r#"module asm ".text; .type g, @gnu_indirect_function; g: nop""#,
        "assembly cannot define ifuncs",
    ),
    (
        "@x = external thread_local global i32\n define ptr @f() { ret ptr @x }",
        "\"x\" is not defined",
    ),
    (
        "@__start_none = external global i32\n @p = global ptr @__start_none",
        "\"__start_none\" is not defined",
    ),
    (r#"module asm ".data; .quad nowhere_at_all""#, "\"nowhere_at_all\" is not defined"),
    (r#"module asm ".data; here: .short here""#, "a relocation that code in memory cannot have"),
    (r#"module asm ".comm huge, 0x7fffffffffffff, 8""#, "too large for memory"),
];

pub fn add_tests(suite: &mut Suite) {
    for (cases, tools) in [(PLAIN, &[][..]), (WITH_ASSEMBLY, &["as"])] {
        for &(name, ir) in cases {
            suite.add(name, tools, move || gives_42(ir));
        }
    }
    suite.add("refused", &["as"], || {
        for &(ir, reason) in REFUSED {
            let error = load(ir, &[]).unwrap_err();
            assert!(error.message().contains(reason), "{ir}: {error}");
        }
    });
    suite.add(
        "unwinds_through_both_kinds_of_frames",
        &["as"],
        unwinds_through_both_kinds_of_frames,
    );
}

fn load(ir: &str, imports: &[(&str, *const ())]) -> Result<Jit, legato::Error> {
    Module::from_text("test.ll", ir, Language::LlvmIr).jit(&Options::default(), imports)
}

fn call_f(jit: &Jit) -> i32 {
    // SAFETY: the cases are sound, this is the signature of each `f`, and `jit` outlives the call.
    let f: extern "C-unwind" fn() -> i32 = unsafe {
        jit.run_constructors();
        jit.function("f").unwrap()
    };
    f()
}

fn gives_42(ir: &str) {
    assert_eq!(call_f(&load(ir, &[]).unwrap()), 42);
}

/// The assembler writes the unwind rules of `inner`, and legato those of `f`.
fn unwinds_through_both_kinds_of_frames() {
    extern "C-unwind" fn fail() -> i32 {
        std::panic::resume_unwind(Box::new(42))
    }
    let ir = r#"declare i32 @fail()
        define i32 @inner() {
            call void asm sideeffect ".cfi_remember_state; nop; .cfi_restore_state", ""()
            %x = call i32 @fail()
            %y = add i32 %x, 1
            ret i32 %y
        }
        define i32 @f() {
            %x = call i32 @inner()
            %y = add i32 %x, 1
            ret i32 %y
        }"#;
    let jit = load(ir, &[("fail", fail as *const ())]).unwrap();
    let panic = std::panic::catch_unwind(|| call_f(&jit)).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&42));
}
