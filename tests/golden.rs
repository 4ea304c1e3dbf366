//! MIR in, and MIR, machine IR or an explanation out, for both targets.

use legato::{Emit, Language, Level, Module, Options, Pass, Target};
use legato_testing::golden::{check, files};

/// What `make` gives for each target, but only once if that is the same.
fn for_both_targets(text: &str, make: impl Fn(&Module, Options) -> String) -> String {
    let module = Module::from_text("input", text, Language::Mir);
    let make_for = |target| {
        let mut options = Options::default();
        options.target = Some(target);
        options.verify = true;
        options.optimize = false;
        make(&module, options)
    };
    let x86_64 = make_for(Target::X86_64);
    let aarch64 = make_for(Target::Aarch64);
    if x86_64 == aarch64 { x86_64 } else { format!("; x86-64\n{x86_64}\n; AArch64\n{aarch64}") }
}

#[test]
fn legalizer() {
    for (path, text) in files("tests/legalize", "mir") {
        let legalize = |module: &Module, mut options: Options| {
            options.emit = Emit::Mir(Pass::Legalize);
            String::from_utf8(module.compile(&options).unwrap().bytes).unwrap()
        };
        check(&path, "out", &for_both_targets(&text, legalize));
    }
}

#[test]
fn explanations() {
    for (path, text) in files("tests/explain", "mir") {
        // The line of a rule changes with every edit above it.
        let without_line = |line: &str| {
            line.split_once(".rs:").map_or(format!("{line}\n"), |(rule, _)| format!("{rule}.rs)\n"))
        };
        let explain = |module: &Module, options| {
            module.explain(&options).unwrap().lines().map(without_line).collect()
        };
        check(&path, "out", &for_both_targets(&text, explain));
    }
}

/// The first line of each file names the passes to print after, with `-O1` before them if it is wanted.
#[test]
fn machine_ir() {
    for (path, text) in files("tests/machine", "mir") {
        let words: Vec<&str> = text.lines().next().unwrap().split(' ').collect();
        let print = |module: &Module, mut options: Options| {
            options.level = words.contains(&"-O1").then_some(Level::O1);
            let mut out = String::new();
            let passes = Pass::ALL.iter().flat_map(|phase| phase.parts());
            for pass in passes.filter(|pass| words.contains(pass)) {
                options.emit = Emit::After(pass);
                let text = String::from_utf8(module.compile(&options).unwrap().bytes).unwrap();
                out += &format!("; after {pass}\n{}", &text[text.find("machine @").unwrap()..]);
            }
            out
        };
        check(&path, "out", &for_both_targets(&text, print));
    }
}
