//! The commands that work with other programs: `reduce` and the page of `explain --html`.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use legato_testing::suite::{Suite, output};

const LEGATO: &str = env!("CARGO_BIN_EXE_legato");

fn main() -> ExitCode {
    let mut suite = Suite::default();
    suite.add("reduce", &["grep"], reduce);
    suite.add("html", &["chromium"], page);
    suite.run()
}

/// A command that runs in `folder`.
fn command(folder: &Path, program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder);
    command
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

fn page() {
    let folder = tempfile::tempdir().unwrap();
    let name = "</summary><script>document.body.remove()</script>";
    let source = format!(
        "define i37 @\"{name}\"(i37 %a) {{\n  %b = udiv i37 %a, 10 ; {name}\n  %c = xor i37 %b, 5\n  ret i37 %c\n}}\n"
    );
    fs::write(folder.path().join("a.ll"), source).unwrap();
    output(command(folder.path(), LEGATO).args([
        "explain",
        "a.ll",
        "--target",
        "x86_64-linux-gnu",
        "--html",
        "page.html",
    ]));
    // Clicks the quotient where the second instruction reads it, and reports the marked rows.
    let probe = "<script>[...document.querySelectorAll('div[data-line=\"3\"]')].find(row => row.textContent.includes('G_XOR')).children[1].click();
        document.title = document.querySelector('summary').textContent + [...document.querySelectorAll('div.related')].map(row => row.textContent);</script>";
    let page = folder.path().join("page.html");
    fs::write(&page, fs::read_to_string(&page).unwrap() + probe).unwrap();
    let mut chromium = command(folder.path(), "chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--user-data-dir=profile",
    ]);
    let is_root = std::os::unix::fs::MetadataExt::uid(&page.metadata().unwrap()) == 0;
    let dom = output(chromium.args(is_root.then_some("--no-sandbox")).arg("--dump-dom").arg(&page));
    let title = dom.split_once("<title>").unwrap().1.split_once("</title>").unwrap().0;
    assert!(title.starts_with("&lt;/summary&gt;&lt;script&gt;"), "{title}");
    assert!(
        ["udiv i37", "G_UDIV", "G_UMULH", "mul "].iter().all(|part| title.contains(part))
            && !title.contains("G_XOR"),
        "{title}"
    );
}
