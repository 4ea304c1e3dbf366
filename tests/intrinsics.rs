//! A target's intrinsics are instructions: they are checked, optimized, and need no assembler.
//! `differential` compares their results with llc's.

use std::process::Command;

use legato::{Emit, Language, Module, Options, Target};

fn compile(
    text: &str,
    language: Language,
    target: Target,
    emit: Emit,
) -> Result<(String, Vec<String>), String> {
    let mut options = Options::default();
    options.target = Some(target);
    options.emit = emit;
    options.verify = true;
    let output = Module::from_text("input", text, language).compile(&options);
    let output = output.map_err(|error| error.message().to_owned())?;
    Ok((String::from_utf8(output.bytes).unwrap(), output.warnings))
}

fn listing_of(mir: &str, target: Target) -> String {
    compile(mir, Language::Mir, target, Emit::Assembly).unwrap().0
}

/// The listing of x86-64 code, whose functions may have the attributes `#0` for SSSE3.
fn listing(ir: &str) -> String {
    let text = format!(
        "target triple = \"x86_64-linux-gnu\"\n{ir}\nattributes #0 = {{ \"target-features\"=\"+ssse3\" }}"
    );
    compile(&text, Language::LlvmIr, Target::X86_64, Emit::Assembly).unwrap().0
}

#[test]
fn a_constant_count_is_an_immediate() {
    let code = listing(
        "define <8 x i16> @f(<8 x i16> %x) {
            %y = call <8 x i16> @llvm.x86.sse2.psrai.w(<8 x i16> %x, i32 3)
            ret <8 x i16> %y
        }",
    );
    assert_eq!(code, "f:\n    psraw xmm0, 3\n    ret\n");
}

#[test]
fn equal_operations_are_merged_and_unused_ones_removed() {
    let code = listing(
        "define void @f(<16 x i8> %a, <16 x i8> %b, ptr %p) {
            %first = call <16 x i8> @llvm.x86.sse2.pavg.b(<16 x i8> %a, <16 x i8> %b)
            store volatile <16 x i8> %first, ptr %p
            %other = call <2 x i64> @llvm.x86.sse2.psad.bw(<16 x i8> %a, <16 x i8> %b)
            store volatile <2 x i64> %other, ptr %p
            %second = call <16 x i8> @llvm.x86.sse2.pavg.b(<16 x i8> %a, <16 x i8> %b)
            store volatile <16 x i8> %second, ptr %p
            %unused = call i32 @llvm.x86.sse2.pmovmskb.128(<16 x i8> %a)
            ret void
        }",
    );
    let counts = ["pavgb", "psadbw", "pmovmskb"].map(|name| code.matches(name).count());
    assert_eq!(counts, [1, 1, 0], "{code}");
}

#[test]
fn operations_with_effects_stay() {
    let code = listing(
        "define void @f() {
            %first = call i64 @llvm.x86.rdtsc()
            %second = call i64 @llvm.x86.rdtsc()
            ret void
        }",
    );
    assert_eq!(code.matches("rdtsc").count(), 2, "{code}");
}

/// Whether the `pshufb` of a loop comes before the loop's label.
fn is_hoisted(attributes: &str) -> bool {
    let code = listing(&format!(
        "define void @f(<16 x i8> %a, <16 x i8> %b, ptr %p) {attributes} {{
        entry:
            br label %loop
        loop:
            %x = call <16 x i8> @llvm.x86.ssse3.pshuf.b.128(<16 x i8> %a, <16 x i8> %b)
            store volatile <16 x i8> %x, ptr %p
            %again = load volatile i1, ptr %p
            br i1 %again, label %loop, label %done
        done:
            ret void
        }}"
    ));
    code.find("pshufb").unwrap() < code.find("\n.L").unwrap()
}

#[test]
fn an_operation_leaves_a_loop_only_if_the_function_has_its_feature() {
    assert!(is_hoisted("#0"));
    assert!(!is_hoisted(""));
}

fn function(body: &str) -> String {
    format!("func @f(%v: <8 x i16>, %n: i32) {{\nbb.0:\n {body}\n G_RET\n}}")
}

#[test]
fn a_missing_feature_gets_a_warning() {
    let mir = function("%r:_(i32) = G_TARGET_OP \"aarch64.crc32w\", %n, %n");
    let (_, warnings) = compile(&mir, Language::Mir, Target::Aarch64, Emit::Assembly).unwrap();
    assert!(
        warnings.len() == 1 && warnings[0].contains("needs the target feature `crc`"),
        "{warnings:?}"
    );
}

#[test]
fn a_predicate_may_need_a_feature() {
    let warnings = |predicate: u8| {
        let mir = function(&format!(
            "%x:_(<4 x f32>) = G_BITCAST %v
            %p:_(i8) = G_CONSTANT {predicate}
            %r:_(<4 x f32>) = G_TARGET_OP \"x86.sse.cmp.ps\", %x, %x, %p"
        ));
        compile(&mir, Language::Mir, Target::X86_64, Emit::Assembly).unwrap().1
    };
    assert!(warnings(7).is_empty());
    assert!(warnings(8)[0].contains("needs the target feature `avx`"));
}

#[test]
fn dead_code_may_name_an_unknown_intrinsic() {
    let code = listing(
        "define i32 @f() {
            br i1 false, label %dead, label %live
        dead:
            %x = call i32 @llvm.x86.nothing()
            ret i32 %x
        live:
            ret i32 7
        }",
    );
    assert!(code.contains("mov eax, 7"), "{code}");
}

#[test]
fn an_unknown_intrinsic_may_have_any_types() {
    let function = |is_live: bool| {
        format!(
            "target triple = \"x86_64-linux-gnu\"
            define void @f(ptr %p) {{
                br i1 {is_live}, label %call, label %done
            call:
                %wide = load <99 x i64>, ptr %p
                %mask = call <99 x i1> @llvm.x86.nothing(<99 x i64> %wide)
                store <99 x i1> %mask, ptr %p
                ret void
            done:
                ret void
            }}"
        )
    };
    let outcome =
        |is_live| compile(&function(is_live), Language::LlvmIr, Target::X86_64, Emit::Assembly);
    assert_eq!(outcome(false).unwrap().0, "f:\n    ret\n");
    assert!(outcome(true).unwrap_err().contains("`@llvm.x86.nothing` is not supported"));
}

#[test]
fn a_multiply_add_is_fused_where_the_processor_can() {
    let code = |target: Target, features: &str, ty: &str| {
        let ir = format!(
            "target triple = \"{target}\"
            define {ty} @f({ty} %a, {ty} %b, {ty} %c) \"target-features\"=\"{features}\" {{
                %sum = call {ty} @llvm.fmuladd({ty} %a, {ty} %b, {ty} %c)
                ret {ty} %sum
            }}"
        );
        compile(&ir, Language::LlvmIr, target, Emit::Assembly).unwrap().0
    };
    let cases = [
        (Target::Aarch64, "", "double", "fmadd d0, d0, d1, d2"),
        (Target::Aarch64, "", "<4 x float>", "fmla v2.4s, v0.4s, v1.4s"),
        (Target::Aarch64, "", "fp128", "__multf3"),
        (Target::X86_64, "+fma", "float", "vfmadd"),
        (Target::X86_64, "+fma", "<3 x double>", "vfmadd"),
        (Target::X86_64, "+fma", "x86_fp80", "fmulp"),
        (Target::X86_64, "", "float", "mulss xmm0, xmm1\n    addss xmm0, xmm2"),
    ];
    for (target, features, ty, expected) in cases {
        let code = code(target, features, ty);
        assert!(code.contains(expected), "{code}");
    }
}

/// The listing of AArch64 code.
fn neon_listing(ir: &str) -> Result<String, String> {
    let text = format!("target triple = \"aarch64-linux-gnu\"\n{ir}");
    compile(&text, Language::LlvmIr, Target::Aarch64, Emit::Assembly).map(|(code, _)| code)
}

#[test]
fn an_intrinsic_with_a_generic_meaning_is_combined() {
    let code = neon_listing(
        "define <4 x i32> @f(<4 x i32> %x) {
            %own = call <4 x i32> @llvm.aarch64.neon.smax(<4 x i32> %x, <4 x i32> splat (i32 9))
            %generic = call <4 x i32> @llvm.smax(<4 x i32> %x, <4 x i32> splat (i32 9))
            %zero = xor <4 x i32> %own, %generic
            ret <4 x i32> %zero
        }",
    );
    assert!(!code.unwrap().contains("smax"));
}

#[test]
fn an_instruction_that_the_disassembler_lacks_is_listed_as_its_number() {
    let code = neon_listing(
        "define <4 x i32> @f(<4 x i32> %sum, <16 x i8> %a, <16 x i8> %b) \"target-features\"=\"+i8mm\" {
            %next = call <4 x i32> @llvm.aarch64.neon.smmla(<4 x i32> %sum, <16 x i8> %a, <16 x i8> %b)
            ret <4 x i32> %next
        }",
    );
    assert!(code.unwrap().contains(".inst 0x4e82a420"));
}

#[test]
fn an_unknown_system_register_is_refused_by_name() {
    for name in ["3:8:4:4:0", "s1_3_c4_c4_0", "3:3:4:4", "nzcv"] {
        let error = neon_listing(&format!(
            "define i64 @f() {{
                %value = call i64 @llvm.read_volatile_register.i64(metadata !0)
                ret i64 %value
            }}
            !0 = !{{!\"{name}\"}}"
        ));
        assert!(error.unwrap_err().contains(name));
    }
}

#[test]
fn a_naked_function_may_hold_a_pure_operation() {
    let code = listing("define void @f() naked { call ptr @llvm.thread.pointer.p0() unreachable }");
    assert!(code.contains("ud2"), "{code}");
}

#[test]
fn misuse_is_an_error() {
    use Target::{Aarch64, X86_64};
    let cases = [
        (
            X86_64,
            "G_TARGET_OP \"x86.nothing\"",
            "the intrinsic `@llvm.x86.nothing` is not supported",
        ),
        (X86_64, "G_TARGET_OP \"aarch64.isb\", %n", "`@llvm.aarch64.isb` is not supported"),
        (
            X86_64,
            "%r:_(i32) = G_TARGET_OP \"x86.sse2.pavg.w\", %v, %v",
            "is (<8 x i16>, <8 x i16>) -> (<8 x i16>), not (<8 x i16>, <8 x i16>) -> (i32)",
        ),
        (X86_64, "G_TARGET_OP \"x86.sse2.pause\", %n", "is () -> (), not (i32) -> ()"),
        (X86_64, "%r:_(i999) = G_TARGET_OP \"x86.rdtsc\"", "is () -> (i64), not () -> (i999)"),
        (
            Aarch64,
            "%r:_(<8 x i16>) = G_TARGET_OP \"aarch64.neon.pmul\", %v, %v",
            "(<8 x i8>) or (<16 x i8>",
        ),
        (
            Aarch64,
            "%c:_(i32) = G_CONSTANT 0\n %r:_(<8 x i16>) = G_TARGET_OP \"aarch64.neon.vsri\", %v, %v, %c",
            "operand 3 of `@llvm.aarch64.neon.vsri` must be a constant from 1 to 16",
        ),
        (Aarch64, "G_TARGET_OP \"aarch64.dmb\", %n", "must be a constant from 0 to 15"),
        (Aarch64, "%c:_(i32) = G_CONSTANT 16\n G_TARGET_OP \"aarch64.dmb\", %c", "from 0 to 15"),
    ];
    for (target, body, reason) in cases {
        let error = compile(&function(body), Language::Mir, target, Emit::Assembly).unwrap_err();
        assert!(error.contains(reason), "{body}: {error}");
    }
}

#[test]
fn the_table_decides_the_effects_whatever_the_text_says() {
    let mir = function(
        "G_TARGET_OP \"x86.sse2.pause\"\n %r:_(<8 x i16>) = G_TARGET_EFFECT \"x86.sse2.pavg.w\", %v, %v",
    );
    assert_eq!(listing_of(&mir, Target::X86_64), "f:\n    pause\n    ret\n");
}

#[test]
fn the_former_spelling_as_assembly_is_read() {
    let mir = "func @f(%a: <4 x i32>, %b: <4 x i32>) -> <4 x i32> {\nbb.0:
        %r:_(<4 x i32>) = G_INLINE_ASM intrinsic \"aarch64.neon.uhadd.v4i32\", \"\", %a, %b\n G_RET %r\n}";
    assert_eq!(listing_of(mir, Target::Aarch64), "f:\n    uhadd v0.4s, v0.4s, v1.4s\n    ret\n");
}

#[test]
fn every_hint_and_barrier_is_listed() {
    for (name, count) in [("hint", 128), ("isb", 16), ("dmb", 16), ("dsb", 16)] {
        let steps = (0..count).map(|it| {
            format!("%c{it}:_(i32) = G_CONSTANT {it}\n G_TARGET_OP \"aarch64.{name}\", %c{it}\n")
        });
        let code = listing_of(&function(&steps.collect::<String>()), Target::Aarch64);
        assert_eq!(code.lines().count(), count + 2, "{code}");
    }
}

#[test]
fn code_in_memory_needs_no_assembler() {
    let call = if Target::host().unwrap() == Target::X86_64 {
        "x86.sse2.pavg.b"
    } else {
        "aarch64.neon.urhadd.v16i8"
    };
    let folder = tempfile::tempdir().unwrap();
    let ir = format!(
        "target triple = \"{}\"
        define i32 @main() {{
            %mean = call <16 x i8> @llvm.{call}(<16 x i8> splat (i8 3), <16 x i8> splat (i8 80))
            %byte = extractelement <16 x i8> %mean, i32 5
            %status = zext i8 %byte to i32
            ret i32 %status
        }}",
        Target::host().unwrap()
    );
    let path = folder.path().join("mean.ll");
    std::fs::write(&path, ir).unwrap();
    let status = Command::new(env!("CARGO_BIN_EXE_legato"))
        .env("PATH", folder.path())
        .arg("run")
        .arg(path)
        .status()
        .unwrap();
    assert_eq!(status.code(), Some(42));
}
