//! Types that C has no rule for travel as llc passes them: legato's callers meet llc's callees, and
//! llc's callers legato's callees.

use std::fmt::Write;
use std::fs;
use std::process::{Command, ExitCode};

use legato_testing::suite::{AVX512, LLC, MACHINES, Machine, Suite, output};

const LEGATO: &str = env!("CARGO_BIN_EXE_legato");

/// Each has no padding, so its bytes can be compared.
const TYPES: [(&str, u32); 31] = [
    ("i128", 16),
    ("i256", 32),
    ("{ i64, double }", 16),
    ("<1 x i8>", 1),
    ("<2 x i8>", 2),
    ("<4 x i8>", 4),
    ("<8 x i8>", 8),
    ("<2 x i16>", 4),
    ("<3 x i16>", 6),
    ("<1 x i32>", 4),
    ("<3 x i32>", 12),
    ("<8 x i32>", 32),
    ("<1 x i64>", 8),
    ("<8 x i1>", 1),
    ("<16 x i1>", 2),
    ("<1 x float>", 4),
    ("<2 x float>", 8),
    ("<1 x double>", 8),
    ("<4 x double>", 32),
    ("<1 x i128>", 16),
    ("<32 x i8>", 32),
    ("<6 x float>", 24),
    ("<7 x i64>", 56),
    ("<16 x i32>", 64),
    ("<64 x i8>", 64),
    ("<16 x double>", 128),
    ("{ <8 x float>, <8 x float> }", 64),
    ("{ double, double, double }", 24),
    ("{ float, float, float, float }", 16),
    ("{ i64, i64, i64 }", 24),
    ("[5 x double]", 40),
];
/// llc passes these lane by lane, unless a register has a byte for each.
const WIDE_MASKS: [(&str, u32); 2] = [("<32 x i1>", 4), ("<64 x i1>", 8)];
/// Enough that the last arguments lie on the stack.
const ARGUMENTS: usize = 10;

fn main() -> ExitCode {
    let mut suite = Suite::default();
    let [x86_64, aarch64, riscv64] = MACHINES;
    let processors = [
        (x86_64, ""),
        (x86_64, "+avx"),
        (x86_64, "+avx2"),
        (AVX512, "+avx512f"),
        (AVX512, "+avx512bw,+avx512dq,+avx512vl"),
        (aarch64, ""),
        (riscv64, "+m,+a,+f,+d,+c"),
    ];
    for (machine, features) in processors {
        let tools = [machine.tools(), vec![LLC]].concat();
        for level in ["-O0", "-O1", "-O2"] {
            let name = format!("{}{features}{level}", machine.name);
            suite.add(name, &tools, move || test(machine, features, level));
        }
    }
    suite.run()
}

/// `@pickT.N` returns its argument N.
fn callees(types: &[(&str, u32)]) -> String {
    let mut text = String::new();
    for (index, (ty, _)) in types.iter().enumerate() {
        let params: Vec<_> = (0..ARGUMENTS).map(|place| format!("{ty} %a{place}")).collect();
        let params = params.join(", ");
        for place in 0..ARGUMENTS {
            writeln!(
                text,
                "define {ty} @pick{index}.{place}({params}) #0 {{ ret {ty} %a{place} }}"
            )
            .unwrap();
        }
    }
    text
}

/// `@main` prints the type of each result that is not the argument it should be.
fn callers(types: &[(&str, u32)]) -> String {
    let bytes: Vec<_> = (0..256).map(|n| format!("i8 {}", (n * 37 + 11) % 61)).collect();
    let mut text = format!("@bytes = constant [256 x i8] [{}]\n", bytes.join(", "));
    text += "declare i32 @puts(ptr)\ndeclare i32 @memcmp(ptr, ptr, i64)
        define void @compare(ptr %found, ptr %expected, i64 %size, ptr %name) {
            %order = call i32 @memcmp(ptr %found, ptr %expected, i64 %size)
            %same = icmp eq i32 %order, 0
            br i1 %same, label %done, label %wrong
        wrong:
            call i32 @puts(ptr %name)
            br label %done
        done:
            ret void
        }\n";
    let mut main = "define i32 @main() #0 {\n%found = alloca [128 x i8], align 16\n".to_owned();
    for (index, (ty, size)) in types.iter().enumerate() {
        let source = |place| format!("ptr getelementptr (i8, ptr @bytes, i64 {})", 8 * place);
        let arguments: Vec<_> = (0..ARGUMENTS).map(|it| format!("{ty} %v{index}.{it}")).collect();
        let arguments = arguments.join(", ");
        let params = [*ty; ARGUMENTS].join(", ");
        writeln!(text, "@name{index} = constant [{} x i8] c\"{ty}\\00\"", ty.len() + 1).unwrap();
        for place in 0..ARGUMENTS {
            writeln!(text, "declare {ty} @pick{index}.{place}({params}) #0").unwrap();
            writeln!(main, "%v{index}.{place} = load {ty}, {}, align 1", source(place)).unwrap();
        }
        for place in 0..ARGUMENTS {
            let expected = source(place);
            writeln!(
                main,
                "%r{index}.{place} = call {ty} @pick{index}.{place}({arguments})
                store {ty} %r{index}.{place}, ptr %found, align 1
                call void @compare(ptr %found, {expected}, i64 {size}, ptr @name{index})"
            )
            .unwrap();
        }
    }
    text + &main + "ret i32 0\n}\n"
}

fn test(machine: Machine, features: &str, level: &str) {
    let folder = tempfile::tempdir().unwrap();
    let run = |program: &str, arguments: &[&str]| {
        output(Command::new(program).args(arguments).current_dir(&folder));
    };
    let mut types = TYPES.to_vec();
    if features.contains("avx512bw") {
        types.extend(WIDE_MASKS);
    }
    if machine.is_riscv64() {
        // Long vectors show nothing new without vector registers, and take llc long.
        types.retain(|&(ty, size)| size <= 32 && ty != "<32 x i8>");
        types.extend([("<2 x half>", 4), ("<3 x half>", 6), ("<2 x fp128>", 32)]);
    }
    for (name, text) in [("callers", callers(&types)), ("callees", callees(&types))] {
        let text = format!("{text}attributes #0 = {{ \"target-features\"=\"{features}\" }}\n");
        fs::write(folder.path().join(name).with_extension("ll"), text).unwrap();
        let source = format!("{name}.ll");
        let own = format!("{name}.legato.o");
        let peer = format!("{name}.llc.o");
        run(
            LEGATO,
            &["compile", "--verify", level, "--target", machine.triple, &source, "-o", &own],
        );
        run(LLC, &[machine.llc_flags(), vec![&source, "-o", &peer]].concat());
    }
    for objects in [["callers.legato.o", "callees.llc.o"], ["callers.llc.o", "callees.legato.o"]] {
        run(machine.gcc, &[&objects, machine.link_flags()].concat());
        assert_eq!(output(&mut machine.command(folder.path().join("a.out"))), "", "{objects:?}");
    }
}
