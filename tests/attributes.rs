//! The table of attributes, features, flags, metadata and intrinsics has all that LLVM knows, the
//! reader does what the table says, and `docs/attributes.md` is that table.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use legato::{Error, Language, Module, Options};
use legato_llvm::treatment::{Kind, Treatment};
use legato_testing::golden;
use legato_testing::suite::{LLC, MACHINES, Suite};

/// The package `llvm-22-dev` has these.
const HEADERS: &str = "/usr/include/llvm-22/llvm/IR";

const INTRODUCTION: &str = "# Attributes, features, flags, metadata and intrinsics

What legato does with each name in [LLVM IR](llvm-ir.md). `LEGATO_BLESS=1 cargo test --test attributes`
writes this page from the table in `frontends/llvm/src/treatment.rs`.

- **Honoured**: the code does what the name asks. A value that it cannot honour is an error.
- **Hint**: code that ignores the name is still right.
- **Refused**: an error that names it, unless its value turns it off.

A name that is not here gets a warning, or an error if it is an intrinsic's. A name that ends in `*`
stands for all other names with that prefix. The `x86.*` and `aarch64.*` intrinsics that
`targets/*/src/intrinsics` lists become [target operations](mir.md#target-operations): those of SSE, AVX,
AVX-512 and NEON, and others such as barriers, `xgetbv`, carries and CRC.
";

fn main() -> ExitCode {
    let mut suite = Suite::default();
    suite.add("page", &[], page);
    suite.add("llvm/attributes", &[HEADERS], llvm_attributes);
    suite.add("llvm/metadata", &[HEADERS], llvm_metadata);
    suite.add("llvm/intrinsics", &[HEADERS], llvm_intrinsics);
    suite.add("llvm/features", &[LLC], llvm_features);
    suite.add("refusals", &[], refusals);
    suite.add("hints", &[], hints);
    suite.add("intrinsics", &[], intrinsics);
    suite.add("unknown_names", &[], unknown_names);
    suite.add("diagnostics", &[], diagnostics);
    suite.run()
}

fn page() {
    let mut page = INTRODUCTION.to_owned();
    for &kind in Kind::ALL {
        let noun = kind.noun();
        let title = noun[..1].to_uppercase() + &noun[1..];
        write!(page, "\n## {title}s\n\n| Treatment | Meaning | Names |\n| --- | --- | --- |\n")
            .unwrap();
        for row in kind.rows() {
            let names = row.names.join("`, `");
            writeln!(page, "| {:?} | {} | `{names}` |", row.treatment, row.meaning).unwrap();
        }
    }
    golden::check(Path::new("docs/attributes"), "md", &page);
}

fn header(name: &str) -> String {
    fs::read_to_string(Path::new(HEADERS).join(name)).unwrap()
}

fn first_string(text: &str) -> Option<&str> {
    text.split('"').nth(1)
}

#[track_caller]
fn assert_all_known(names: &[&str], is_known: impl Fn(&str) -> bool) {
    assert!(names.len() > 30, "only {} names were found", names.len());
    let missing: Vec<_> = names.iter().filter(|name| !is_known(name)).collect();
    assert!(missing.is_empty(), "the table lacks {missing:?}");
}

fn llvm_attributes() {
    let text = header("Attributes.td");
    let definitions = text.split("\ndef ").skip(1).filter_map(|rest| rest.split(';').next());
    let mut of_functions = Vec::new();
    let mut of_values = Vec::new();
    for definition in definitions.filter(|definition| !definition.starts_with(':')) {
        let Some(name) = first_string(definition) else { continue };
        let is_of_value = definition.contains("ParamAttr") || definition.contains("RetAttr");
        if is_of_value {
            of_values.push(name);
        }
        if !is_of_value || definition.contains("FnAttr") {
            of_functions.push(name);
        }
    }
    assert_all_known(&of_functions, |name| Kind::FunctionAttribute.treatment(name).is_some());
    assert_all_known(&of_values, |name| Kind::ValueAttribute.treatment(name).is_some());
}

fn llvm_metadata() {
    let text = header("FixedMetadataKinds.def");
    let names: Vec<_> =
        text.split("LLVM_FIXED_MD_KIND(MD_").skip(1).flat_map(first_string).collect();
    assert_all_known(&names, |name| Kind::Metadata.treatment(name).is_some());
}

fn llvm_intrinsics() {
    let text = header("IntrinsicEnums.inc");
    let comments = text.split("// llvm.").skip(1);
    let names: Vec<_> = comments.filter_map(|rest| rest.split_whitespace().next()).collect();
    assert_all_known(&names, |name| Kind::Intrinsic.treatment(name).is_some());
}

fn llvm_features() {
    for machine in MACHINES {
        let mut llc = Command::new(LLC);
        let help = llc.args(["-mtriple", machine.triple, "-mattr=help"]).output().unwrap();
        let help = String::from_utf8(help.stderr).unwrap();
        let (_, list) = help.split_once("Available features for this target:\n\n").unwrap();
        let lines = list.lines().take_while(|line| !line.is_empty());
        let names: Vec<_> = lines.filter_map(|line| line.split_whitespace().next()).collect();
        assert_all_known(&names, |name| {
            let spellings = [name.to_owned(), format!("+{name}")];
            spellings.iter().any(|it| Kind::Feature.treatment(it).is_some())
        });
    }
}

/// The warnings about a module for AArch64, unless it names another target.
fn compile(text: &str) -> Result<Vec<String>, Error> {
    let text = format!("target triple = \"aarch64-linux-gnu\"\n{text}");
    let module = Module::from_text("test.ll", text, Language::LlvmIr);
    Ok(module.compile(&Options::default())?.warnings)
}

/// A module that uses `name` as a name of this kind.
fn module_with(kind: Kind, name: &str) -> String {
    let function = |attributes: &str| format!("define void @f() {attributes} {{ ret void }}");
    match kind {
        Kind::FunctionAttribute => function(&format!("\"{name}\"=\"1\"")),
        Kind::ValueAttribute => format!("define void @f(ptr {name} %p) {{ ret void }}"),
        Kind::Feature => {
            let sign = if name.starts_with(['+', '-']) { "" } else { "+" };
            function(&format!("\"target-features\"=\"{sign}{name}\""))
        }
        Kind::ModuleFlag => {
            format!("!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"{name}\", i32 1}}")
        }
        Kind::Metadata => format!("define void @f() {{ ret void, !{name} !0 }}\n!0 = !{{}}"),
        Kind::Intrinsic => format!("define void @f() {{\n call void @llvm.{name}()\n ret void\n}}"),
    }
}

/// A family is stood for by one of its members.
fn names_with(kind: Kind, treatment: Treatment) -> impl Iterator<Item = String> {
    let rows = kind.rows().iter().filter(move |row| row.treatment == treatment);
    let names = rows.flat_map(|row| row.names);
    names.map(|name| name.replace("constrained.*", "constrained.fadd").replace('*', "x"))
}

fn refusals() {
    for &kind in Kind::ALL {
        for name in names_with(kind, Treatment::Refused) {
            let error = compile(&module_with(kind, &name)).expect_err(&name);
            let message = error.message();
            assert!(message.contains(&name) && message.contains("not supported"), "{message}");
        }
    }
}

fn hints() {
    for &kind in Kind::ALL.iter().filter(|&&kind| kind != Kind::Intrinsic) {
        for name in names_with(kind, Treatment::Hint) {
            let warnings = compile(&module_with(kind, &name)).expect(&name);
            assert!(warnings.is_empty(), "{warnings:?}");
        }
    }
}

/// The calls have no arguments, so most are errors, but not of the kind that refusals are.
fn intrinsics() {
    for treatment in [Treatment::Honoured, Treatment::Hint] {
        for name in names_with(Kind::Intrinsic, treatment) {
            let text = module_with(Kind::Intrinsic, &name);
            if let Err(error) = compile(&format!("target triple = \"x86_64-linux-gnu\"\n{text}")) {
                assert!(!error.message().contains("not supported"), "{error}");
            }
        }
    }
}

fn unknown_names() {
    for &kind in Kind::ALL {
        let report = match compile(&module_with(kind, "shiny")) {
            Ok(warnings) => warnings.concat(),
            Err(error) => error.to_string(),
        };
        let level = if kind == Kind::Intrinsic { "error" } else { "warning" };
        assert!(report.starts_with(level) && report.contains("shiny"), "{kind:?}: {report}");
    }
}

/// Each line of the file is a module of its own.
fn diagnostics() {
    let path = Path::new("tests/attributes/diagnostics.ll");
    let mut report = String::new();
    for line in fs::read_to_string(path).unwrap().lines() {
        if line.is_empty() || line.starts_with(';') {
            continue;
        }
        writeln!(report, "{line}").unwrap();
        let texts = compile(line).unwrap_or_else(|error| vec![error.to_string()]);
        for text in &texts {
            writeln!(report, "    {}", text.lines().next().unwrap()).unwrap();
        }
    }
    golden::check(path, "out", &report);
}
