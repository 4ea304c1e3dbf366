//! The commands that work with other programs: `reduce` and the page of `explain --html`.

use std::process::{Command, ExitCode};

use legato_testing::suite::{CLANG, Suite, output};

const LEGATO: &str = env!("CARGO_BIN_EXE_legato");
const PLAYWRIGHT: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/viewer/node_modules/playwright-core");

fn main() -> ExitCode {
    let mut suite = Suite::default();
    suite.add("reduce", &["grep"], reduce);
    suite.add("viewer", &["chromium", "node", PLAYWRIGHT, CLANG], viewer);
    suite.run()
}

fn reduce() {
    let reduced = output(Command::new(LEGATO).args([
        "reduce",
        "examples/modpow.toy",
        "--",
        "sh",
        "-c",
        "! grep -q 'i512) = G_UREM' $0",
    ]));
    assert!(reduced.contains("G_UREM") && reduced.lines().count() < 12, "{reduced}");
    let refusal = Command::new(LEGATO)
        .args(["reduce", "examples/modpow.toy", "--", "grep", "-q", "func", "{}"])
        .output()
        .unwrap();
    assert!(String::from_utf8(refusal.stderr).unwrap().contains("does not fail"));
}

fn viewer() {
    let chromium = which::which("chromium").unwrap();
    let mut node = Command::new("node");
    node.arg("tests/viewer/main.js").env("LEGATO", LEGATO).env("CHROMIUM", chromium);
    let output = node.output().unwrap();
    let [report, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{report}{errors}");
}
