//! Calling conventions other than C's agree with llc's: random callers and callees are compiled by
//! one compiler each, and must print what they print when llc compiles both.
//!
//! A caller keeps more values across its call than there are registers, and a callee overwrites
//! every register. So a register that the two disagree about shows in the output.

use std::fmt::Write;
use std::fs;
use std::process::{Command, ExitCode};

use legato::{Emit, Language, Module, Options, Target};
use legato_testing::suite::{LLC, MACHINES, Machine, Suite, output};
use legato_testing::{Rng, seed};

const LEGATO: &str = env!("CARGO_BIN_EXE_legato");
const CASES: usize = 60;
/// The bytes of `@in` and `@out` that each value has to itself.
const STRIDE: usize = 32;
const BUFFER_BYTES: usize = 128 * STRIDE;
// Where values lie in `@in` and `@out`. The arguments come first.
const UNNAMED_PLACE: usize = 56;
const RESULT_PLACE: usize = 60;
const FIRST_LIVE_PLACE: usize = 64;
/// Enough values of each bank to fill the registers of any target.
const LIVE_VALUES: usize = 32;

const DRIVER: &str = r#"
#include <stdio.h>
#include <string.h>
_Alignas(32) unsigned char in[4096], out[4096];
void fill(void) {
    // Each byte has its top bit set and the next one clear, so that every float is a number.
    for (int i = 0; i < sizeof in; i++) in[i] = 128 | (i * 37 + i / 32 * 11) % 61;
}
void report(int number) {
    unsigned long hash = 0;
    for (int i = 0; i < sizeof out; i++) hash = hash * 31 + out[i];
    printf("%d %lx\n", number, hash);
    memset(out, 0, sizeof out);
}
"#;
const DECLARATIONS: &str = "!llvm.module.flags = !{!0}
!0 = !{i32 8, !\"PIC Level\", i32 2}
@in = external global [4096 x i8]
@out = external global [4096 x i8]
declare void @fill()
declare void @report(i32)
declare i32 @getpid()
";

/// Types, each with the attribute that it has as a parameter.
const TYPES: [(&str, &str); 19] = [
    ("i8", ""),
    ("i8", "signext"),
    ("i16", "zeroext"),
    ("i32", ""),
    ("i32", ""),
    ("i64", ""),
    ("i64", ""),
    ("i64", ""),
    ("ptr", ""),
    ("i128", ""),
    ("half", ""),
    ("float", ""),
    ("double", ""),
    ("fp128", ""),
    ("<4 x i32>", ""),
    ("<2 x float>", ""),
    ("<8 x i32>", ""),
    ("[2 x double]", ""),
    ("{ i64, i64 }", ""),
];
/// llc does not get this attribute, as it checks signatures at the wrong place in tail calls.
const SIGNED: &str = "\"sign-return-address\"=\"all\"";
const RECORD: &str = "[3 x i64]";

fn main() -> ExitCode {
    let mut suite = Suite::default();
    for machine in MACHINES {
        let tools = [machine.tools(), vec![LLC]].concat();
        for convention in conventions(machine) {
            suite.add(format!("{}/{convention}", machine.name), &tools, move || {
                agree(machine, convention, &random_calls(machine, convention));
            });
        }
        if conventions(machine).contains(&"tailcc") {
            suite.add(format!("{}/tail_chains", machine.name), &tools, move || {
                agree(machine, "tailcc", &tail_chains());
            });
        }
    }
    suite.add("saved_vectors", &[], saved_vectors);
    suite.add("eager_binding", &[], eager_binding);
    suite.run()
}

fn listing(ir: &str) -> String {
    let module = Module::from_text("input", ir, Language::LlvmIr);
    let mut options = Options::default();
    options.target = Some(Target::X86_64);
    options.emit = Emit::Assembly;
    String::from_utf8(module.compile(&options).unwrap().bytes).unwrap()
}

fn saved_vectors() {
    let saves = |convention: &str, features: &str, callee: &str, register: &str| {
        let ir = format!(
            "declare void @{callee}()
            define {convention} void @f() \"target-features\"=\"{features}\" {{
                call void @{callee}()
                ret void
            }}"
        );
        listing(&ir).lines().filter(|line| line.contains(&format!("], {register}"))).count()
    };
    assert_eq!(saves("win64cc", "+sse2", "g", "xmm"), 10);
    assert_eq!(saves("win64cc", "-sse,-sse2", "g", "xmm"), 0);
    assert_eq!(saves("preserve_allcc", "+sse2", "g", "xmm"), 16);
    assert_eq!(saves("preserve_allcc", "+avx", "g", "ymm"), 16);
    assert_eq!(saves("preserve_allcc", "+avx", "llvm.x86.avx.vzeroupper", "ymm"), 16);
}

/// The dynamic linker destroys `r10` when it binds lazily, and `dso_local` does not rule that out.
fn eager_binding() {
    let text = listing(
        "declare dso_local preserve_mostcc void @g()
        define void @f() { call preserve_mostcc void @g() ret void }",
    );
    assert!(text.contains("call r11") && text.to_lowercase().contains("got"), "{text}");
}

/// Those that llc has too.
fn conventions(machine: Machine) -> Vec<&'static str> {
    if machine.is_riscv64() {
        return vec!["ccc", "preserve_mostcc"];
    }
    let mut all = vec!["preserve_mostcc", "preserve_allcc", "preserve_nonecc", "tailcc"];
    if machine.is_x86_64() {
        all.push("win64cc");
    }
    all
}

/// On AArch64, llc saves registers at offsets that its instructions cannot reach.
fn llc_can_define(machine: Machine, convention: &str) -> bool {
    machine.is_x86_64() || convention != "preserve_allcc"
}

/// Two modules that call each other. The first has `main`.
struct Program {
    modules: [String; 2],
}

impl Program {
    fn new(cases: usize) -> Program {
        let mut main = format!("{DECLARATIONS}define i32 @main() {{\ncall void @fill()\n");
        for case in 0..cases {
            writeln!(main, "call void @case{case}()\ncall void @report(i32 {case})").unwrap();
        }
        main += "ret i32 0\n}\n";
        Program { modules: [main, DECLARATIONS.into()] }
    }
}

/// The operand for the address of value `index` in `@in` or `@out`.
fn place(buffer: &str, index: usize) -> String {
    assert!(index * STRIDE < BUFFER_BYTES);
    format!("ptr getelementptr (i8, ptr @{buffer}, i64 {})", index * STRIDE)
}

/// Assembly that overwrites every register that a compiler allocates.
fn overwrite_registers(machine: Machine) -> String {
    let mut lines = Vec::new();
    let mut clobbers = Vec::new();
    if machine.is_x86_64() {
        let named = ["ax", "bx", "cx", "dx", "si", "di"].map(String::from);
        for name in named.into_iter().chain((8..16).map(|number| number.to_string())) {
            lines.push(format!("mov $$-1, %r{name}"));
            clobbers.push(format!("~{{r{name}}}"));
        }
        lines.extend((0..16).map(|number| format!("pcmpeqb %xmm{number}, %xmm{number}")));
        clobbers.extend((0..16).map(|number| format!("~{{xmm{number}}}")));
    } else if machine.is_riscv64() {
        for number in (5..8).chain(9..32) {
            lines.push(format!("li x{number}, -1"));
            clobbers.push(format!("~{{x{number}}}"));
        }
        lines.extend((0..32).map(|number| format!("fmv.d.x f{number}, x5")));
        clobbers.extend((0..32).map(|number| format!("~{{f{number}}}")));
    } else {
        for number in (0..16).chain(19..29) {
            lines.push(format!("mov x{number}, -1"));
            clobbers.push(format!("~{{x{number}}}"));
        }
        lines.extend((0..32).map(|number| format!("movi v{number}.16b, 255")));
        clobbers.extend((0..32).map(|number| format!("~{{v{number}}}")));
    }
    format!("call void asm sideeffect \"{}\", \"{}\"()\n", lines.join("\\0A"), clobbers.join(","))
}

struct Signature {
    convention: &'static str,
    params: Vec<(&'static str, &'static str)>,
    /// How many words follow the parameters, unnamed.
    unnamed: usize,
    result: &'static str,
}

impl Signature {
    fn random(rng: &mut Rng, machine: Machine, convention: &'static str) -> Signature {
        let mut types = TYPES.to_vec();
        if machine.is_x86_64() {
            types.push(("x86_fp80", ""));
        }
        if convention == "tailcc" && machine.is_x86_64() {
            // llc's callers and callees disagree about the size of arguments that are aligned to 16.
            types.retain(|(ty, _)| {
                !ty.starts_with('<') && !ty.ends_with("128") && *ty != "x86_fp80"
            });
        }
        // llc's callee restores the registers of its results.
        let has_no_result = machine.is_riscv64() && convention == "preserve_mostcc";
        let result = if rng.u8(..4) == 0 || has_no_result {
            "void"
        } else {
            types[rng.usize(..types.len())].0
        };
        // Under this convention llc makes no copy.
        if convention != "preserve_nonecc" {
            types.push(("ptr", "byval([3 x i64]) align 8"));
        }
        let count = if rng.bool() { rng.usize(..6) } else { rng.usize(6..48) };
        let mut params: Vec<_> = (0..count).map(|_| types[rng.usize(..types.len())]).collect();
        if convention == "preserve_nonecc" {
            // llc cannot select an `i128` of which only a half finds a register.
            for param in params.iter_mut().skip(5).filter(|param| param.0 == "i128") {
                param.0 = "i64";
            }
        }
        if result == "void" && rng.bool() {
            params.insert(0, ("ptr", "sret([3 x i64])"));
        }
        let is_variadic = convention == "win64cc" && rng.u8(..3) == 0;
        Signature { convention, params, unnamed: if is_variadic { 6 } else { 0 }, result }
    }

    /// The parameters, each as `param` writes it from its index, its type and its attribute.
    fn list(&self, param: impl Fn(usize, &str, &str) -> String) -> String {
        let params = self.params.iter().enumerate();
        let mut items: Vec<_> =
            params.map(|(index, (ty, attribute))| param(index, ty, attribute)).collect();
        if self.unnamed > 0 {
            items.push("...".into());
        }
        items.join(", ")
    }

    fn head(&self, name: &str) -> String {
        let params = self.list(|index, ty, attribute| format!("{ty} {attribute} %a{index}"));
        format!("{} {} @{name}({params})", self.convention, self.result)
    }
}

/// Callers in the first module, and their callees of this convention in the second.
fn random_calls(machine: Machine, convention: &'static str) -> Program {
    let mut rng = Rng::with_seed(seed());
    let mut program = Program::new(CASES);
    let [callers, callees] = &mut program.modules;
    for case in 0..CASES {
        let signature = Signature::random(&mut rng, machine, convention);
        let head = signature.head(&format!("callee{case}"));
        let body = callee_body(&mut rng, machine, &signature);
        let attributes = rng.choice(["", "", "sspreq", "\"frame-pointer\"=\"all\""]).unwrap();
        writeln!(callees, "define {head} {attributes} {{\n{body}}}").unwrap();

        let mut choices = [conventions(machine), vec!["ccc"; 3]].concat();
        choices.retain(|own| llc_can_define(machine, own));
        let own = rng.choice(choices).unwrap();
        let body = caller_body(&mut rng, &signature, case);
        writeln!(callers, "declare {head}\ndefine {own} void @caller{case}() {{\n{body}}}")
            .unwrap();
        writeln!(callers, "define void @case{case}() {{").unwrap();
        writeln!(callers, "call {own} void @caller{case}()\nret void\n}}").unwrap();
    }
    program
}

/// Stores each argument to `@out`, and returns a value from `@in`.
fn callee_body(rng: &mut Rng, machine: Machine, signature: &Signature) -> String {
    let mut body = String::new();
    if rng.u8(..4) == 0 {
        body += "%large = alloca [9000 x i8]\nstore volatile i8 0, ptr %large\n";
    }
    if rng.bool() {
        body += "call i32 @getpid()\n";
    }
    for (index, &(ty, attribute)) in signature.params.iter().enumerate() {
        let out = place("out", index);
        if attribute.starts_with("byval") {
            writeln!(body, "%r{index} = load {RECORD}, ptr %a{index}").unwrap();
            writeln!(body, "store {RECORD} %r{index}, {out}").unwrap();
            writeln!(body, "store volatile i64 0, ptr %a{index}").unwrap();
        } else if attribute.starts_with("sret") {
            writeln!(body, "store {RECORD} [i64 1, i64 2, i64 3], ptr %a{index}").unwrap();
        } else {
            writeln!(body, "store {ty} %a{index}, {out}").unwrap();
        }
    }
    if signature.unnamed > 0 {
        // Only Windows' convention gets here, whose `va_list` points at a row of words.
        body += "%list = alloca ptr\ncall void @llvm.va_start(ptr %list)\n";
        let words = format!("[{} x i64]", signature.unnamed);
        writeln!(body, "%first = load ptr, ptr %list\n%words = load {words}, ptr %first").unwrap();
        writeln!(body, "store {words} %words, {}", place("out", UNNAMED_PLACE)).unwrap();
    }
    if rng.bool() {
        body += &overwrite_registers(machine);
    }
    match signature.result {
        "void" => body + "ret void\n",
        ty => {
            body + &format!(
                "%result = load {ty}, {}\nret {ty} %result\n",
                place("in", RESULT_PLACE)
            )
        }
    }
}

/// Passes values from `@in`, and copies the result and the values that it kept to `@out`.
fn caller_body(rng: &mut Rng, signature: &Signature, case: usize) -> String {
    let mut body = String::new();
    let kept_types = ["i64", rng.choice(["double", "<2 x i64>"]).unwrap()];
    let kept: Vec<_> = (FIRST_LIVE_PLACE..).zip(kept_types.repeat(LIVE_VALUES)).collect();
    for &(index, ty) in &kept {
        writeln!(body, "%k{index} = load volatile {ty}, {}", place("in", index)).unwrap();
    }
    let mut arguments = Vec::new();
    for (index, &(ty, attribute)) in signature.params.iter().enumerate() {
        let bare = |place: String| place.trim_start_matches("ptr ").to_owned();
        let value = if attribute.starts_with("byval") {
            bare(place("in", index))
        } else if attribute.starts_with("sret") {
            bare(place("out", index))
        } else {
            writeln!(body, "%a{index} = load {ty}, {}", place("in", index)).unwrap();
            format!("%a{index}")
        };
        arguments.push(format!("{ty} {attribute} {value}"));
    }
    for index in 0..signature.unnamed {
        arguments.push(if rng.bool() {
            format!("i64 {index}")
        } else {
            format!("double {index}.5")
        });
    }
    let mut callee = format!("@callee{case}");
    if rng.bool() {
        writeln!(body, "%cell = alloca ptr\nstore volatile ptr {callee}, ptr %cell").unwrap();
        body += "%callee = load volatile ptr, ptr %cell\n";
        callee = "%callee".into();
    }
    let Signature { convention, result, .. } = *signature;
    let types = signature.list(|_, ty, _| ty.into());
    let call = format!("call {convention} {result} ({types}) {callee}({})", arguments.join(", "));
    if result == "void" {
        writeln!(body, "{call}").unwrap();
    } else {
        writeln!(body, "%result = {call}\nstore {result} %result, {}", place("out", RESULT_PLACE))
            .unwrap();
    }
    for &(index, ty) in &kept {
        writeln!(body, "store volatile {ty} %k{index}, {}", place("out", index)).unwrap();
    }
    body + "ret void\n"
}

/// Rings of `tailcc` functions with any numbers of arguments, in alternate modules. Each goes round
/// far more often than the stack has room for, so it ends only if every call is a jump.
fn tail_chains() -> Program {
    const RINGS: usize = 12;
    const LINKS: usize = 4;
    const CALLS: usize = 1_000_003;
    let mut rng = Rng::with_seed(seed());
    let mut program = Program::new(RINGS);
    for ring in 0..RINGS {
        let counts: [usize; LINKS] = std::array::from_fn(|_| rng.usize(1..20));
        let callee = |link: usize, value: &mut dyn FnMut(usize) -> String| {
            let values: Vec<_> = (0..counts[link]).map(|it| format!("i64 {}", value(it))).collect();
            format!("tailcc i64 @link{ring}.{link}(i64 %left, {})", values.join(", "))
        };
        for (link, &count) in counts.iter().enumerate() {
            let head = callee(link, &mut |index| format!("%a{index}"));
            let attributes = rng.choice(["", "sspreq", SIGNED]).unwrap();
            let mut text = format!("define {head} {attributes} {{\n%s0 = add i64 %left, 0\n");
            for index in 0..count {
                writeln!(text, "%m{index} = mul i64 %s{index}, 31").unwrap();
                writeln!(text, "%s{} = add i64 %m{index}, %a{index}", index + 1).unwrap();
            }
            if rng.u8(..3) == 0 {
                text += "%local = alloca [40 x i8]\nstore volatile i8 0, ptr %local\n";
            }
            let mut pick = |index| match index {
                0 => format!("%s{count}"),
                _ => format!("%a{}", rng.usize(..count)),
            };
            let next = callee((link + 1) % LINKS, &mut pick).replace("%left", "%rest");
            text += "%rest = sub i64 %left, 1\n%is_last = icmp eq i64 %rest, 0\n";
            writeln!(text, "br i1 %is_last, label %done, label %more\ndone: ret i64 %s{count}")
                .unwrap();
            writeln!(text, "more: %result = tail call {next}\nret i64 %result\n}}").unwrap();
            program.modules[link % 2] += &text;
            writeln!(program.modules[1 - link % 2], "declare {head}").unwrap();
        }
        let first = callee(1, &mut |index| index.to_string()).replace("%left", &CALLS.to_string());
        let start = &mut program.modules[0];
        writeln!(start, "define void @case{ring}() {{\n%result = call {first}").unwrap();
        writeln!(start, "store i64 %result, ptr @out\nret void\n}}").unwrap();
    }
    program
}

/// Checks that `program` prints the same whichever compiler makes which of its modules. A failure
/// leaves its files behind.
fn agree(machine: Machine, convention: &str, program: &Program) {
    let mut folder = tempfile::tempdir().unwrap();
    folder.disable_cleanup(true);
    let path = folder.path().to_owned();
    let run = |tool: &str, arguments: &[&str]| {
        output(Command::new(tool).args(arguments).current_dir(&path));
    };
    let compile = |name: &str, text: &str, tool: &str, flags: &[&str]| {
        let source = format!("{name}.ll");
        fs::write(path.join(&source), text).unwrap();
        run(tool, &[flags, &[&source, "-o", &format!("{name}.o")]].concat());
    };
    fs::write(path.join("driver.c"), DRIVER).unwrap();
    run(machine.gcc, &["-c", "driver.c"]);

    let has_peer_callees = llc_can_define(machine, convention);
    for (index, text) in program.modules.iter().enumerate() {
        for level in ["-O0", "-O1", "-O2"] {
            let flags = ["compile", "--verify", level, "--target", machine.triple];
            compile(&format!("{index}.legato{level}"), text, LEGATO, &flags);
        }
        let flags = machine.llc_flags();
        let text = text.replace(SIGNED, "");
        compile(&format!("{index}.llc"), &text, LLC, &flags);
        if !has_peer_callees {
            compile(&format!("{index}.plain"), &text.replace(convention, ""), LLC, &flags);
        }
    }

    let printed = |first: &str, second: &str| {
        run(machine.gcc, &[&format!("0.{first}.o"), &format!("1.{second}.o"), "driver.o"]);
        output(&mut machine.command(path.join("a.out")))
    };
    let expected = if has_peer_callees { printed("llc", "llc") } else { printed("plain", "plain") };
    for own in ["legato-O0", "legato-O1", "legato-O2"] {
        let mut pairs = vec![["llc", own], [own, own]];
        if has_peer_callees {
            pairs.push([own, "llc"]);
        }
        for [first, second] in pairs {
            let found = printed(first, second);
            let wrong = found.lines().zip(expected.lines()).find(|(found, right)| found != right);
            assert!(found == expected, "{first} and {second} in {path:?}: {wrong:?}");
        }
    }
    folder.disable_cleanup(false);
}
