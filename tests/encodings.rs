//! Each file in `encodings` compiles to the listing beside it, and GNU `objdump` reads the same
//! instructions in the object. It reads them again in what each assembler makes of the source.

use std::path::Path;
use std::process::{Command, ExitCode};

use legato::{Emit, Language, Level, Module, Options};
use legato_testing::golden::{check, files};
use legato_testing::suite::{CLANG, MACHINES, Machine, Suite, output};

/// What the two disassemblers spell differently.
const SYNONYMS: [(&str, &str); 13] = [
    ("*1+0x0]", "*1]"),
    ("movabs ", "mov "),
    ("*1]", "]"),
    ("*1+", "+"),
    ("*1-", "-"),
    ("st(1),st ", ""),
    (" cs ", " hs "),
    (" cc ", " lo "),
    (".cs ", ".hs "),
    (".cc ", ".lo "),
    ("sxtl", "sshll"),
    ("uxtl", "ushll"),
    ("st(0)", "st"),
];

/// The lines of RISC-V that stand for an `auipc` and another instruction.
const PAIRS: [&str; 3] = ["call ", "tail ", "lla "];
/// The mnemonics of RISC-V that `objdump` may write without their `i`.
const IMMEDIATES: [&str; 13] = [
    "addi", "addiw", "andi", "ori", "xori", "slli", "slliw", "srli", "srliw", "srai", "sraiw",
    "rori", "roriw",
];

fn main() -> ExitCode {
    let mut suite = Suite::default();
    for machine in MACHINES {
        for (path, text) in files(format!("tests/encodings/{}", machine.name), "mir") {
            let name = path.display().to_string();
            let module = Module::from_text("input", text, Language::Mir);
            let listing = String::from_utf8(compile(&module, machine, Emit::Assembly)).unwrap();
            let expected = listing.clone();
            suite.add(format!("{name}/listing"), &[], move || check(&path, "s", &expected));
            let printed = module.clone();
            suite.add(format!("{name}/machine-ir"), &[], move || {
                print_machine_ir(&printed, machine)
            });
            let assembled = module.clone();
            suite.add(format!("{name}/source"), &[machine.objdump, CLANG], move || {
                compare_source(&assembled, machine)
            });
            suite.add(format!("{name}/objdump"), &[machine.objdump], move || {
                let object = tempfile::NamedTempFile::new().unwrap();
                std::fs::write(&object, compile(&module, machine, Emit::Object)).unwrap();
                compare(&listing, machine, object.path());
            });
        }
    }
    suite.run()
}

fn compile(module: &Module, machine: Machine, emit: Emit) -> Vec<u8> {
    let mut options = Options::default();
    options.level = Some(Level::O1);
    options.target = Some(machine.triple.parse().unwrap());
    options.emit = emit;
    options.verify = true;
    module.compile(&options).unwrap().bytes
}

/// Checks each instruction of legato's listing against what `objdump` reads in the object.
fn compare(listing: &str, machine: Machine, object: &Path) {
    let mut objdump = Command::new(machine.objdump);
    objdump.args(["-d", "--no-show-raw-insn", "--no-addresses"]);
    if machine.is_x86_64() {
        objdump.arg("-Mintel");
    }
    let dump = output(objdump.arg(object));
    let mut differences = String::new();
    for function in before(listing, "\n.section").split("\n\n") {
        let name = before(function, ":");
        let Some((_, theirs)) = dump.split_once(&format!("\n<{name}>:\n")) else {
            panic!("objdump has no {name}")
        };
        let mut their_lines = theirs.lines();
        let our_lines = function.lines().filter(|line| line.starts_with(' '));
        for ours in our_lines.take_while(|line| !line.contains(".long")) {
            let commented = their_lines.next().unwrap_or("");
            if machine.is_riscv64() && PAIRS.iter().any(|it| ours.trim().starts_with(it)) {
                assert!(commented.contains("auipc") && their_lines.next().is_some(), "{ours}");
                continue;
            }
            let theirs = before(before(commented, "//"), " # ");
            if !agree(ours, theirs) {
                differences += &format!("{name}: {ours} | {theirs}\n");
            }
        }
    }
    assert!(differences.is_empty(), "{differences}");
}

/// Checks what GNU's and LLVM's assembler make of the source against the object.
fn compare_source(module: &Module, machine: Machine) {
    let folder = tempfile::tempdir().unwrap();
    let [source, object] = ["a.s", "a.o"].map(|name| folder.path().join(name));
    std::fs::write(&source, compile(module, machine, Emit::AssemblerSource)).unwrap();
    std::fs::write(&object, compile(module, machine, Emit::Object)).unwrap();
    let expected = instructions(machine, &object);
    let mut llvm = Command::new(CLANG);
    llvm.args(["-c", "-target", machine.triple]);
    let gnu = Command::new(format!("{}-as", machine.triple));
    for (mut assembler, may_commute) in [(gnu, false), (llvm, true)] {
        if machine.is_riscv64() {
            // Only then does the object tell `objdump` to expect the extensions.
            assembler.arg("-march=rv64gc_zba_zbb");
        }
        output(assembler.arg(&source).arg("-o").arg(&object));
        let found = instructions(machine, &object);
        // LLVM's assembler swaps the operands of AVX where that makes an instruction shorter.
        let differs = |&(found, expected): &(&String, &String)| {
            let is_commuted =
                may_commute && found.starts_with('v') && words(found) == words(expected);
            found != expected && !is_commuted
        };
        assert_eq!(found.iter().zip(&expected).find(differs), None, "{assembler:?}");
        assert_eq!(found.len(), expected.len(), "{assembler:?}");
    }
}

/// The mnemonic and the operands, in no order.
fn words(instruction: &str) -> Vec<&str> {
    let mut words: Vec<&str> = instruction.split([' ', ',']).collect();
    words.sort_unstable();
    words
}

/// The instructions of an object, without what depends on their sizes: padding, distances, and the
/// jump tables, which follow the last instruction that leaves a function.
fn instructions(machine: Machine, object: &Path) -> Vec<String> {
    let mut objdump = Command::new(machine.objdump);
    let dump = output(objdump.args(["-d", "--no-show-raw-insn", "--no-addresses"]).arg(object));
    // An assembler keeps the labels that relocations name.
    let dump = dump.replace("\n\n<.L", "\n<.L");
    let is_padding =
        |line: &str| ["nop", "int3", "udf", "xchg %ax,%ax"].iter().any(|it| line.contains(it));
    let mut all = Vec::new();
    for function in dump.split("\n\n") {
        let lines = function.lines().filter_map(|line| line.strip_prefix('\t'));
        let lines = lines.map(|line| {
            before(before(before(line, "<"), "//"), " # ")
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
        });
        let mut lines: Vec<String> = lines.filter(|line| !is_padding(line)).collect();
        if lines.iter().any(|line| line.contains("jmp *")) {
            lines.truncate(lines.iter().rposition(|line| line == "ret").unwrap_or(0));
        }
        if lines.iter().any(|line| line == "jr t1") {
            lines.truncate(lines.iter().rposition(|line| line == "ret").unwrap_or(0));
        }
        lines.retain(|line| !line.starts_with('.'));
        // An assembler leaves the rest of a label's distance to the linker.
        for index in 1..lines.len() {
            if lines[index - 1].starts_with("auipc") && !lines[index].contains('(') {
                lines[index].clear();
            }
        }
        for line in &mut lines {
            if let Some((start, rest)) = line.split_once("(%rip)") {
                let start = start.trim_end_matches(|it: char| !" ,*".contains(it));
                *line = format!("{start}(%rip){rest}");
            }
        }
        all.extend(lines);
    }
    all
}

/// `text` up to the first `mark`, or all of it.
fn before<'a>(text: &'a str, mark: &str) -> &'a str {
    text.split_once(mark).map_or(text, |(start, _)| start)
}

#[derive(Debug)]
enum Token {
    Word(String),
    Integer(i64),
    Float(f64),
}

impl PartialEq for Token {
    /// One may write as unsigned what the other writes as negative.
    fn eq(&self, other: &Token) -> bool {
        match (self, other) {
            (Token::Word(a), Token::Word(b)) => a == b,
            (Token::Float(a), Token::Float(b)) => a == b,
            (Token::Integer(a), Token::Integer(b)) => {
                [0, 1 << 8, 1 << 16, 1 << 32].contains(&a.abs_diff(*b)) && (a == b || (a ^ b) < 0)
            }
            _ => false,
        }
    }
}

/// Where we write a name, `objdump` has a number, so only what comes before it is compared.
fn agree(ours: &str, theirs: &str) -> bool {
    if let Some((start, rest)) = ours.split_once("%pcrel_lo(") {
        return agree(&format!("{start}0{}", rest.split_once(')').unwrap().1), theirs);
    }
    let ours = tokens(ours);
    let theirs = tokens(before(theirs, "<"));
    let same = ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count();
    let has_only_numbers = theirs[same..].iter().all(|token| matches!(token, Token::Integer(_)));
    ours == theirs || same > 0 && has_only_numbers && matches!(ours.get(same), Some(Token::Word(_)))
}

/// The words and numbers of an instruction, in a spelling that both disassemblers come to.
fn tokens(line: &str) -> Vec<Token> {
    let mut line = format!("{line} ").to_lowercase().replace('\t', " ").replace("- ", "-");
    for (other, own) in SYNONYMS {
        line = line.replace(other, own);
    }
    let line = with_register_range(line).replace("-0x", " -0x").replace("e+", "e");
    let mut words: Vec<&str> = line
        .split(|c: char| !c.is_alphanumeric() && !"._-".contains(c))
        .filter(|word| !word.is_empty())
        .collect();
    // One of the two leaves these operands out.
    match words[..] {
        ["imul", to, from, _] if to == from => _ = words.remove(1),
        [shift, _, _, "0x0"] if shift.contains("shll") => _ = words.pop(),
        ["addi", to, from, "0"] => words = vec!["mv", to, from],
        _ => {}
    }
    let token = |word: &str| token(&word.replacen('i', "", IMMEDIATES.contains(&word).into()));
    words.into_iter().map(token).collect()
}

/// `objdump` names only the ends of a list of three or four registers.
fn with_register_range(line: String) -> String {
    let list = line.split_once('{').map_or("", |(_, rest)| before(rest, "}"));
    match list.split(", ").collect::<Vec<_>>()[..] {
        [first, _, .., last] => line.replace(list, &format!("{first}-{last}")),
        _ => line,
    }
}

fn token(word: &str) -> Token {
    let (sign, digits) = word.strip_prefix('-').map_or((1, word), |digits| (-1, digits));
    let magnitude = match digits.strip_prefix("0x") {
        Some(hexadecimal) => u64::from_str_radix(hexadecimal, 16),
        None => digits.parse(),
    };
    if let Ok(magnitude) = magnitude {
        Token::Integer((magnitude as i64).wrapping_mul(sign))
    } else if let Ok(float) = word.parse() {
        Token::Float(float)
    } else {
        Token::Word(word.into())
    }
}

/// These files have every form of instruction, so each must be printable before and after allocation.
fn print_machine_ir(module: &Module, machine: Machine) {
    for (pass, is_allocated) in [("select", false), ("peephole", true)] {
        let text = String::from_utf8(compile(module, machine, Emit::After(pass))).unwrap();
        let mut code =
            text.lines().filter(|line| line.starts_with("  ") && !line.contains("asm \""));
        let has_virtual_registers = code.any(|line| line.contains('%'));
        assert_eq!(has_virtual_registers, !is_allocated, "{text}");
    }
}
