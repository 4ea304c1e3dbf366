//! What no program shows: triples, the headers of objects, and what is refused.

use std::fs;
use std::path::Path;
use std::process::Command;

use legato::{ErrorKind, Language, Module, Options, Target};
use legato_testing::golden;
use legato_testing::suite::{Suite, output};

use crate::toolchain::{FOLDER, SYSTEMS, System, Workshop};

const READOBJ: &str = "llvm-readobj-22";
const NM: &str = "llvm-nm-22";
const AS: &str = "llvm-as-22";

pub fn add_tests(suite: &mut Suite) {
    suite.add("triples", &[], triples);
    suite.add("no-jit", &[], no_jit);
    suite.add("refusals", &["as", "aarch64-linux-gnu-as"], refusals);
    for system in SYSTEMS {
        suite.add(format!("{}/headers", system.name), &[READOBJ, NM, AS], move || headers(system));
    }
}

fn triples() {
    let meanings: [(_, &[&str]); 4] = [
        (
            Target::X86_64WindowsGnu,
            &["x86_64-w64-mingw32", "x86_64-w64-windows-gnu", "x86_64-pc-windows-gnullvm"],
        ),
        (
            Target::X86_64WindowsMsvc,
            &["x86_64-pc-windows-msvc19.33.0", "x86_64-windows", "x86_64-pc-win32"],
        ),
        (Target::X86_64MacOs, &["x86_64-apple-macosx10.12.0", "x86_64h-apple-darwin20.1.0"]),
        (
            Target::Aarch64MacOs,
            &["arm64-apple-macosx14.0.0", "arm64-apple-darwin", "aarch64-apple-macos"],
        ),
    ];
    for (target, triples) in meanings {
        for triple in triples.iter().copied().chain([&*target.to_string()]) {
            assert_eq!(triple.parse::<Target>().ok(), Some(target), "{triple}");
        }
    }
    let others = [
        "aarch64-pc-windows-msvc",
        "i686-pc-windows-gnu",
        "x86_64-pc-windows-cygnus",
        "x86_64-pc-windows-msvc-elf",
        "arm64-apple-ios17.0.0",
        "arm64e-apple-macosx14.0.0",
        "x86_64-apple-ios-macabi",
    ];
    for triple in others {
        assert_eq!(
            triple.parse::<Target>().unwrap_err().kind(),
            ErrorKind::Unsupported,
            "{triple}"
        );
    }
}

fn options_for(target: Target) -> Options {
    let mut options = Options::default();
    options.target = Some(target);
    options
}

fn no_jit() {
    let module = Module::from_text("empty.ll", "", Language::LlvmIr);
    for System { target, .. } in SYSTEMS {
        let error = module.jit(&options_for(target), &[]).unwrap_err();
        assert_eq!(
            error.message(),
            format!("empty.ll: code for {target} cannot run on this machine")
        );
    }
}

/// Each paragraph of the file is a module. The expected text says what becomes of it on each system.
fn refusals() {
    let path = Path::new(FOLDER).join("refusals.txt");
    let mut report = String::new();
    for text in fs::read_to_string(&path).unwrap().split("\n\n") {
        report += &format!("{}\n", text.lines().next().unwrap());
        for system in SYSTEMS {
            let module = Module::from_text("input", text, Language::LlvmIr);
            let outcome = match module.compile(&options_for(system.target)) {
                Ok(_) => "compiles".to_owned(),
                Err(error) => {
                    assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
                    error.message().to_owned()
                }
            };
            report += &format!("    {}: {outcome}\n", system.name);
        }
    }
    golden::check(&path, "out", &report);
}

/// LLVM's tools find in the object what `headers.ll` asks for, whether that is text or bitcode.
fn headers(system: System) {
    let shop = Workshop::new(system);
    let text = fs::read_to_string(Path::new(FOLDER).join("headers.ll")).unwrap();
    let triple = system.triple.replace("macos11", "macosx13.2.0");
    let source = shop.write("headers.ll", format!("target triple = \"{triple}\"\n{text}"));
    let bitcode = output_of_llvm_as(&shop, &source);
    let [built, from_bitcode] = [fs::read(source).unwrap(), bitcode].map(|bytes| {
        let module = Module::from_bytes("headers", bytes, Language::LlvmIr).unwrap();
        module.compile(&Options::default()).unwrap()
    });
    assert!(built.bytes == from_bitcode.bytes);
    let object = shop.write("headers.o", &built.bytes);
    let mut printed = output(
        Command::new(READOBJ)
            .args(["--file-headers", "--symbols", "--coff-directives", "--macho-version-min"])
            .arg(&object),
    );
    printed += &output(Command::new(NM).arg("-m").arg(&object));
    printed += &built.warnings.concat();
    let printed = printed.split_whitespace().collect::<Vec<_>>().join(" ");
    let expected: &[&str] = if system.target.is_macos() {
        &[
            "MH_SUBSECTIONS_VIA_SYMBOLS",
            "Platform: macos Version: 13.2",
            "(__DATA,__data) external _exported",
            "(__DATA,__data) private external _hidden",
            "external [no dead strip] _kept",
            "(__TEXT,__const) weak external [alt entry] _table",
            "(__DATA,__data) external verbatim",
            "(common) (alignment 2^4) external _common",
            "(undefined) weak external _absent",
            "(undefined) external _imported",
            "the object does not hold `/DEFAULTLIB:first -framework Second`",
        ]
    } else if system.is_msvc() {
        &[
            "Directive(s): /DEFAULTLIB:first -framework Second /EXPORT:\"exported\",DATA /INCLUDE:\"kept\"",
            "Selection: Largest (0x6)",
            "Selection: Associative (0x5) AssocSection: .text$inline",
            "U __imp_imported",
        ]
    } else {
        &[
            "Directive(s): -aligncomm:\"common\",4 /DEFAULTLIB:first -framework Second",
            "-export:\"exported\",data -exclude-symbols:\"hidden\"",
            "Selection: Largest (0x6)",
            "U __imp_imported",
            "R .refptr.absent",
        ]
    };
    for wanted in expected {
        assert!(printed.contains(wanted), "{wanted} is not in {printed}");
    }
}

fn output_of_llvm_as(shop: &Workshop, source: &Path) -> Vec<u8> {
    output(Command::new(AS).arg(source).arg("-o").arg(shop.path("headers.bc")));
    fs::read(shop.path("headers.bc")).unwrap()
}
