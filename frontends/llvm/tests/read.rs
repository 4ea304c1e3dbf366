//! LLVM IR in; MIR or an error out. `LEGATO_BLESS=1` rewrites the expected files.

use std::fs;
use std::path::Path;

use legato_llvm::{Source, is_bitcode};
use legato_mir::llvm::LlvmTarget;
use legato_mir::{Bodies, Diagnostic, Function, Program, Stage, Verifier, text, verify_module};
use legato_testing::golden::{check, describe, files};

static TARGETS: [&LlvmTarget; 2] = [&legato_aarch64::LLVM, &legato_x86_64::LLVM];

/// A module is for the first target, unless it names the second.
fn parse(ir: &str) -> Result<Source<'_>, Diagnostic> {
    Source::parse(ir, |triple| match triple {
        Some(triple) if triple.starts_with("x86_64") => TARGETS[1],
        _ => TARGETS[0],
    })
}

fn translate(ir: &str) -> Result<String, Diagnostic> {
    let program = Program::collect(&parse(ir)?)?;
    verify_module(&program.module)?;
    for body in &program.bodies {
        Verifier::default().verify(&program.module, body, Stage::Generic)?;
    }
    Ok(text::print(&program))
}

#[test]
fn golden_files() {
    for (path, ir) in files("tests/golden", "ll") {
        let mir = translate(&ir).unwrap_or_else(|error| panic!("{}", describe(&ir, &error)));
        check(&path, "mir", &mir);
    }
}

/// Each line of the file is a module of its own.
#[test]
fn errors() {
    let cases = fs::read_to_string("tests/errors.ll").unwrap();
    let cases = cases.lines().filter(|line| !line.is_empty() && !line.starts_with(';'));
    let report: String = cases.map(|ir| describe(ir, &translate(ir).expect_err(ir))).collect();
    check(Path::new("tests/errors.ll"), "out", &report);
}

#[test]
fn blanks_and_line_endings_change_nothing() {
    for (path, ir) in files("tests/golden", "ll") {
        let untidy = ir.trim_end().replace("\n  ", "\n\t").replace('\n', " \r\n");
        assert_eq!(translate(&format!("\u{feff}{untidy}")), translate(&ir), "{}", path.display());
    }
}

/// The reader has short cuts for the spacing that LLVM writes, and this takes the long way.
#[test]
fn spacing_changes_nothing() {
    for (path, ir) in files("tests/golden", "ll") {
        let wide = ir.replace(',', " ,").replace(' ', "\t");
        assert_eq!(translate(&wide), translate(&ir), "{}", path.display());
    }
}

#[test]
fn damaged_text_gives_a_module_or_an_error_within_it() {
    for (_, ir) in files("tests/golden", "ll") {
        for (at, character) in ir.char_indices() {
            let before = &ir[..at];
            let after = &ir[at + character.len_utf8()..];
            let stray = ["", "é", "0", "}", "\"", "%", "\0"][at % 7];
            for damaged in [before, &format!("{before}{stray}{after}")] {
                if let Err(error) = parse(damaged).and_then(|s| Program::collect(&s)) {
                    let offset = error.position().offset().unwrap();
                    assert!(damaged.is_char_boundary(offset), "{error}");
                }
            }
        }
    }
}

#[test]
fn deep_nesting_is_refused() {
    let nest = |open: &str, core: &str, close: &str| {
        [open.repeat(100_000), core.to_owned(), close.repeat(100_000)].concat()
    };
    let sum = nest("add (i64 1, i64 ", "0", ")");
    let chain: String = (0..1000).map(|n| format!("%{} = type {{ %{n} }}\n", n + 1)).collect();
    for ir in [
        format!("@g = external global {}", nest("[1 x ", "i8", "]")),
        format!("@g = global i64 {sum}"),
        format!("define i64 @f() {{ ret i64 {sum} }}"),
        format!("%0 = type i8\n{chain}"),
    ] {
        assert!(translate(&ir).unwrap_err().message().contains("levels deep"));
    }
}

#[test]
fn one_scratch_serves_several_modules() {
    let mut scratch = Default::default();
    for (ty, size) in [("{ i8 }", 1), ("{ i64, i8 }", 16)] {
        let ir = format!("%t = type {ty}\ndefine void @f() {{ alloca %t\n ret void }}").leak();
        let mut function = Function::default();
        parse(ir).unwrap().load(0, &mut function, &mut scratch).unwrap();
        assert_eq!(function.slots.first().unwrap().size, size);
    }
}

#[test]
fn bitcode_is_recognized() {
    assert!(is_bitcode(b"BC\xc0\xde\x35\x14") && is_bitcode(b"\xde\xc0\x17\x0b"));
    assert!(!is_bitcode(b"; BC") && !is_bitcode(b""));
}

#[test]
fn machine_yaml() {
    for (path, yaml) in files("tests/machine", "mir") {
        let printed = |yaml: &str| match legato_llvm::read_machine_yaml(yaml, &TARGETS) {
            Ok(program) => text::print(&legato_testing::load(&text::print(&program)).unwrap()),
            Err(error) => describe(yaml, &error),
        };
        assert_eq!(printed(&format!("\u{feff}{}", yaml.replace('\n', "\r\n"))), printed(&yaml));
        check(&path, "out", &(printed(&yaml) + &printed(&yaml.replace("nuw nsw G_ADD", "ADDWrr"))));
    }
}

/// What is wrong with each body, whose lines are apart by `|`.
#[test]
fn errors_in_machine_yaml() {
    let cases = [
        ("%0:_(s8) = G_IMPLICIT_DEF|%0:_(s8) = G_IMPLICIT_DEF", "`%0` is defined twice"),
        ("bb.0:|bb.0:", "`bb.0` is defined twice"),
        ("%0:_(s8) = COPY %1", "`%1` is never defined"),
        ("G_BR %bb.7", "`%bb.7` is never defined"),
        ("%0:_(p0) = G_FRAME_INDEX %stack.0", "`%stack.0` is never defined"),
        ("%0:_(s1) = G_IMPLICIT_DEF|G_BRCOND %0, %bb.0", "expected a G_BR after the G_BRCOND"),
        ("%0:_(s8) = COPY $z0", "the register `$z0` is not supported"),
        ("%0:_(s64) = COPY $d0|%1:_(s64) = G_FPOW %0", "this form of `G_FPOW` is not supported"),
        (
            "%0:_(s8) = COPY $w0|%1:_(s1) = G_ICMP intpred(less), %0, %0",
            "this form of `G_ICMP` is not supported",
        ),
    ];
    for (body, message) in cases {
        let yaml = format!("name: f\nbody: |\n  {}\n", body.replace('|', "\n  "));
        let error = legato_llvm::read_machine_yaml(&yaml, &TARGETS).unwrap_err();
        assert_eq!(error.message(), message, "{body}");
        let last_line = yaml.trim_end().rfind("\n  ").unwrap() + "\n  ".len();
        assert_eq!(error.position().offset(), Some(last_line), "{body}");
    }
}

#[test]
fn machine_yaml_has_only_the_c_convention() {
    let yaml = "--- |\n  declare tailcc void @f()\n...\n---\nname: f\nbody: |\n  bb.0:\n";
    let error = legato_llvm::read_machine_yaml(yaml, &TARGETS).unwrap_err();
    assert_eq!(error.message(), "the calling convention `tailcc` in LLVM's MIR is not supported");
}

#[test]
fn damaged_machine_yaml_never_panics() {
    for (_, yaml) in files("tests/machine", "mir") {
        for (at, character) in yaml.char_indices() {
            let stray = ["", "0", "%", "(", "\n", "é", ","][at % 7];
            let damaged = format!("{}{stray}{}", &yaml[..at], &yaml[at + character.len_utf8()..]);
            match legato_llvm::read_machine_yaml(&damaged, &TARGETS) {
                Ok(Program { module, bodies }) => {
                    for body in &bodies {
                        _ = Verifier::default().verify(&module, body, Stage::Generic);
                    }
                }
                Err(error) => assert!(error.position().offset().unwrap() <= damaged.len()),
            }
        }
    }
}

/// An instruction without a `!dbg` node has the place in the source of the one before it.
#[test]
fn locations_have_both_the_text_and_the_source() {
    let ir = "define i8 @f(i8 %x) !dbg !2 {
  %y = add i8 %x, %x, !dbg !3
  ret i8 %y
}
!0 = distinct !DICompileUnit(file: !1)
!1 = !DIFile(filename: \"f.c\")
!2 = distinct !DISubprogram(name: \"f\", file: !1, unit: !0)
!3 = !DILocation(line: 7, scope: !2)";
    let mut source = parse(ir).unwrap();
    source.read_debug_info(false);
    let func = &Program::collect(&source).unwrap().bodies[0];
    let locations = func.insts(func.entry()).map(|inst| func.location_of(inst));
    let found = locations.map(|it| (it.position.offset(), it.source.map(|source| source.line)));
    assert_eq!(Vec::from_iter(found), [(ir.find("%y ="), Some(7)), (ir.find("ret"), Some(7))]);
}
