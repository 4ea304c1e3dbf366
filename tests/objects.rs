//! What objects tell the linker, and what is said about faulty assembly.

use legato::{Error, Language, Module, Options, Output, Target};
use legato_emit::object::read::elf::ElfFile64;
use legato_emit::object::{
    LittleEndian, Object, ObjectComdat, ObjectSection, ObjectSymbol, RelocationTarget, elf,
};

const X86_64: &str = "x86_64-linux-gnu";
const AARCH64: &str = "aarch64-linux-gnu";
const RISCV64: &str = "riscv64-linux-gnu";

fn compile(triple: &str, text: &str) -> Result<Output, Error> {
    let text = format!("target triple = \"{triple}\"\n{text}");
    let mut options = Options::default();
    options.verify = true;
    Module::from_text("test.ll", text, Language::LlvmIr).compile(&options)
}

fn parse(output: &Output) -> ElfFile64<'_, LittleEndian> {
    ElfFile64::parse(&*output.bytes).unwrap()
}

/// The names of the symbols that the relocations of a section refer to. A section's own is empty.
fn referents(output: &Output, section: &str) -> Vec<String> {
    let file = parse(output);
    let name = |(_, relocation): (_, legato_emit::object::Relocation)| {
        let RelocationTarget::Symbol(index) = relocation.target() else { panic!("no symbol") };
        file.symbol_by_index(index).unwrap().name().unwrap().to_owned()
    };
    file.section_by_name(section).unwrap().relocations().map(name).collect()
}

/// A function whose statement is on line 4 of the file.
fn with_statement(call: &str) -> String {
    format!(
        "define void @f(i64 %x) {{\n call void asm \"nop\", \"\"()\n call {call}\n ret void\n}}"
    )
}

#[test]
fn faulty_assembly_is_refused_at_its_statement() {
    for (call, expected) in [
        (r#"void asm "nop; frobnicate", ""()"#, "frobnicate"),
        (r#"void asm "nop $1", "r"(i64 %x)"#, "no such operand as `$1`"),
        (r#"void asm "nop $0", "I"(i64 32)"#, "does not suit its constraint `I`"),
        (r#"void asm "nop $0", "i"(i64 %x)"#, "does not suit its constraint `i`"),
        (r#"void asm "nop $0", "r"(<8 x i32> zeroinitializer)"#, "its constraint `r`"),
        (r#"void asm "nop $0", "{ah}"(i8 1)"#, "its constraint `{ah}`"),
        (r#"void asm "nop", "{ax},{ax}"(i64 %x, i64 1)"#, "more registers than there are"),
        (r#"void asm "nop", "0"(i64 %x)"#, "tied to no output"),
        (r#"void asm "nop", "r/9"(i64 %x)"#, "do not match its operands"),
        (r#"void asm "nop", "r"(i1024 0)"#, "of type i1024"),
        (r#"void asm inteldialect "mov eax, 20 + 15 & -16", ""()"#, "add parentheses"),
        (r#"void asm "f: nop", ""()"#, "already defined"),
    ] {
        let error = compile(X86_64, &with_statement(call)).unwrap_err().to_string();
        assert!(error.contains(expected) && error.contains("test.ll:4:"), "{call}: {error}");
    }
}

#[test]
fn warnings_point_at_their_statement() {
    for (call, expected) in [
        (r#"void asm ".warning \22take care\22", ""()"#, "take care"),
        (r#"void asm ".data", ""()"#, "does not go back to its function's section"),
    ] {
        let output = compile(X86_64, &with_statement(call)).unwrap();
        let [warning] = &output.warnings[..] else { panic!("{call}: {:?}", output.warnings) };
        assert!(warning.contains(expected) && warning.contains("test.ll:4:"), "{warning}");
    }
}

#[test]
fn directives_change_the_modules_symbols() {
    let text = r#"
        module asm ".weak strong, optional; .protected strong; .symver old, api@@@V1"
        module asm ".symver floor, floor@V2"
        declare void @optional()
        define void @strong() { ret void }
        define void @old() { ret void }
        define double @user(double %x) section ".user" {
            call void @optional()
            call void @old()
            %y = call double @llvm.floor.f64(double %x)
            ret double %y
        }"#;
    let output = compile(X86_64, text).unwrap();
    let file = parse(&output);
    let symbol = |name| file.symbol_by_name(name).unwrap();
    assert!(symbol("strong").is_weak() && symbol("optional").is_weak());
    assert_eq!(symbol("strong").elf_symbol().st_visibility(), elf::STV_PROTECTED);
    assert!(symbol("api@@V1").size() > 0 && file.symbol_by_name("old").is_none());
    assert_eq!(referents(&output, ".user"), ["optional", "api@@V1", "floor@V2"]);
}

#[test]
fn a_statement_can_join_its_functions_group() {
    let text = r#"
        $f = comdat any
        define weak_odr void @f() comdat {
            call void asm "1: nop; .pushsection .sites,\22a?\22; .long 1b - .; .popsection", ""()
            ret void
        }"#;
    for triple in [X86_64, AARCH64] {
        let output = compile(triple, text).unwrap();
        let file = parse(&output);
        let [group] = &file.comdats().collect::<Vec<_>>()[..] else { panic!("not one group") };
        let name = |index| file.section_by_index(index).unwrap().name().unwrap().to_owned();
        assert_eq!(group.name(), Ok("f"));
        assert_eq!(group.sections().map(name).collect::<Vec<_>>(), [".text.f", ".sites"]);
    }
}

#[test]
fn operands_and_functions_may_have_any_name() {
    let text = r#"
        $"größe 1" = comdat any
        @"a\22b" = hidden global i32 0
        define weak_odr void @"größe 1"() comdat {
            call void asm ".quad ${0:c}, ${1:c}", "i,i"(ptr @"a\22b", ptr @"größe 1")
            ret void
        }"#;
    let output = compile(X86_64, text).unwrap();
    assert_eq!(parse(&output).comdats().next().unwrap().name(), Ok("größe 1"));
    assert_eq!(referents(&output, ".text.größe 1"), ["a\"b", "größe 1"]);
}

#[test]
fn mapping_symbols_tell_code_from_tables() {
    let cases: String = (0..8).map(|case| format!("i32 {case}, label %b{case} ")).collect();
    let blocks: String =
        (0..8).map(|case| format!("b{case}: call void @g(i32 {case})\n br label %end\n")).collect();
    for statement in ["", r#"call void asm "nop", ""()"#] {
        let text = format!(
            "define void @f(i32 %x) {{\n{statement}\n switch i32 %x, label %end [{cases}]\n{blocks}
             end: ret void\n}}\ndefine weak void @g(i32 %x) {{ ret void }}"
        );
        let output = compile(AARCH64, &text).unwrap();
        let file = parse(&output);
        let mut marks: Vec<_> =
            file.symbols().map(|symbol| (symbol.address(), symbol.name().unwrap())).collect();
        marks.retain(|(_, name)| name.starts_with('$'));
        marks.sort_unstable();
        let end = file.symbol_by_name("f").unwrap().size();
        assert_eq!(marks, [(0, "$x"), (end - 8 * 4, "$d"), (end, "$x")], "{statement}");
    }
}

#[test]
fn a_shared_library_reaches_what_is_dso_local_without_its_symbol() {
    let text = r#"
        @counter = dso_local global i32 0
        @replaceable = global i32 0
        define dso_local ptr @f() {
            store i32 1, ptr @counter
            call void asm "// $0", "*m"(ptr elementtype(i32) @counter)
            ret ptr @replaceable
        }"#;
    let executable =
        format!("{text}\n!llvm.module.flags = !{{!0}}\n!0 = !{{i32 7, !\"PIE Level\", i32 2}}");
    for triple in [X86_64, AARCH64] {
        let names = |text| referents(&compile(triple, text).unwrap(), ".text");
        let has = |text, name: &str| names(text).iter().any(|other| other == name);
        assert!(!has(text, "counter") && has(text, "replaceable"));
        assert!(has(&executable, "counter"));
    }
}

/// GNU ld loses a table that lies where the field that points to it lay before linking.
#[test]
fn no_exception_table_can_meet_its_pointer() {
    let function = |name: &str| {
        format!(
            "define void @{name}(ptr %g) personality ptr @routine {{
                invoke void %g() to label %done unwind label %pad
            pad:
                landingpad {{ ptr, i32 }} cleanup
                br label %done
            done:
                ret void
            }}\n"
        )
    };
    let text = ["a", "b", "c"].map(function).concat() + "declare i32 @routine(...)";
    let output = compile(X86_64, &text).unwrap();
    let file = parse(&output);
    let tables = file.section_by_name(".gcc_except_table").unwrap();
    let mut starts = Vec::new();
    for (offset, relocation) in file.section_by_name(".eh_frame").unwrap().relocations() {
        let RelocationTarget::Symbol(index) = relocation.target() else { panic!("no symbol") };
        if file.symbol_by_index(index).unwrap().section_index() == Some(tables.index()) {
            assert_eq!(offset % 2, 1);
            starts.push(relocation.addend() % 4);
        }
    }
    assert_eq!(starts, [0; 3]);
    assert_eq!(tables.align(), 4);
}

#[test]
fn an_alias_of_an_ifunc_is_an_ifunc() {
    let text = "@second = alias void (), ptr @first
        @first = ifunc void (), ptr @chooser
        @chooser = alias ptr (), ptr @resolver
        define ptr @resolver() { ret ptr null }";
    let output = compile(X86_64, text).unwrap();
    let file = parse(&output);
    for name in ["first", "second"] {
        assert_eq!(file.symbol_by_name(name).unwrap().elf_symbol().st_type(), elf::STT_GNU_IFUNC);
    }
}

#[test]
fn data_is_placed_as_c_expects() {
    let text = "@small = global i8 1
        @array = global [4 x i32] [i32 1, i32 2, i32 3, i32 4]
        @zeros = constant [100000 x i8] zeroinitializer";
    let output = compile(X86_64, text).unwrap();
    let file = parse(&output);
    assert_eq!(file.symbol_by_name("array").unwrap().address(), 16);
    let section = file.symbol_by_name("zeros").unwrap().section_index().unwrap();
    assert_eq!(file.section_by_index(section).unwrap().name(), Ok(".rodata"));
}

#[test]
fn libm_is_called_by_names_that_musl_has() {
    let text = "define fp128 @f(fp128 %x) {
        %y = call fp128 @llvm.sin.f128(fp128 %x)
        %z = frem fp128 %y, %x
        ret fp128 %z
    }";
    assert_eq!(
        referents(&compile("aarch64-linux-musl", text).unwrap(), ".text"),
        ["sinl", "fmodl"]
    );
}

#[test]
fn the_instruction_cache_is_flushed_by_a_function_that_does_so() {
    let text = "define void @f(ptr %start, ptr %end) {
        call void @llvm.clear_cache(ptr %start, ptr %end)
        ret void
    }";
    assert_eq!(referents(&compile(AARCH64, text).unwrap(), ".text"), ["__clear_cache"]);
    assert_eq!(referents(&compile(RISCV64, text).unwrap(), ".text"), ["__riscv_flush_icache"]);
}

#[test]
fn only_x86_64_puts_large_data_far_away_in_the_medium_code_model() {
    let text = r#"@large = global [100000 x i8] zeroinitializer
        !llvm.module.flags = !{!0}
        !0 = !{i32 1, !"Code Model", i32 3}"#;
    assert!(compile(X86_64, text).is_err());
    assert!(compile(RISCV64, text).is_ok());
}

#[test]
fn triples_may_have_any_vendor_and_versions() {
    for triple in [
        "x86_64-unknown-linux5.10.0-gnu2.31.0",
        "x86_64-alpine-linux-musl",
        "x86_64--linux-gnu",
        "amd64-redhat-linux",
    ] {
        assert_eq!(triple.parse::<Target>().unwrap(), Target::X86_64);
    }
    assert_eq!("aarch64-none-linux-gnu".parse::<Target>().unwrap(), Target::Aarch64);
    for triple in [
        "x86_64-linux-gnux32",
        "x86_64-linux-muslx32",
        "aarch64-linux-gnu_ilp32",
        "aarch64_be-linux-gnu",
        "x86_64-unknown-linux-gnu-coff",
        "x86_64-unknown-freebsd14.0",
    ] {
        assert!(triple.parse::<Target>().unwrap_err().message().contains(triple));
    }
}
