//! `-S`: each assembler makes of it a program that does what the direct object does.

use std::path::Path;

use legato_testing::suite::{CLANG, MACHINES, Machine, Suite};

use crate::{LEGATO, Project, source};

const DWARFDUMP: &str = "llvm-dwarfdump-22";
/// Programs of `tests/clang`, with their flags.
const PROGRAMS: [(&str, &str); 7] = [
    ("assembly.c", "-O2 -g"),
    ("assembly_directives.c", "-O2 -gdwarf-4"),
    ("assembly_riscv64.c", "-O2 -g"),
    ("builtins.c", "-O2 -fPIC -ffunction-sections -fdata-sections"),
    ("inlining.c", "-O2 -g"),
    ("specifications.cpp", "-O0 -g -std=c++14"),
    ("threads.c", "-O2 -fPIC"),
];

pub fn add_tests(suite: &mut Suite) {
    for machine in MACHINES {
        let tools = [machine.tools(), vec![CLANG, DWARFDUMP, machine.gxx]].concat();
        for (name, flags) in PROGRAMS {
            let path = Path::new("tests/clang").join(name);
            if !machine.takes(&path) {
                continue;
            }
            suite.add(format!("source/{name}/{}", machine.name), &tools, move || {
                let project = Project::new(&[(name, &source(&path))]);
                project.cc(&format!("--target={} -w {flags} -S {name} -o a.s", machine.triple));
                check_source(&project, machine, &source(path.with_extension("out")));
            });
        }
        suite.add(format!("source/symbols/{}", machine.name), &tools, move || symbols(machine));
    }
    suite.add("source/text", &[CLANG], text);
}

fn assemblers(machine: Machine) -> [(String, String); 2] {
    let llvm = (CLANG.to_owned(), format!("--target={} -Werror -c", machine.triple));
    [(format!("{}-as", machine.triple), "--fatal-warnings".to_owned()), llvm]
}

fn check_source(project: &Project, machine: Machine, expected: &str) {
    for (assembler, flags) in assemblers(machine) {
        project.tool(&assembler, &format!("{flags} a.s -o a.o"));
        project.tool(machine.gxx, "a.o -latomic");
        assert_eq!(project.run(machine, "a.out"), expected, "{assembler}");
        project.tool(DWARFDUMP, "--verify a.out");
    }
}

/// The object and the source give the same symbols and notes, and suit a shared library.
fn symbols(machine: Machine) {
    let project = Project::new(&[("a.ll", &source("tests/cc/symbols.ll"))]);
    let compile = format!("compile -O1 --target {} a.ll", machine.triple);
    let describe = || {
        let table = project.tool(format!("{}-nm", machine.triple), "--extern-only -f sysv a.o");
        let columns = table.lines().map(|line| line.split('|').map(str::trim).collect::<Vec<_>>());
        let rows = columns.filter(|row| row.len() == 7 && row[0] != "_GLOBAL_OFFSET_TABLE_");
        let symbols: Vec<String> =
            rows.map(|row| [row[0], row[2], row[3], row[6]].join(" ")).collect();
        project.tool(machine.gcc, "-shared a.o -o liba.so -lm");
        project.tool(machine.gcc, "a.o -lm");
        let notes = project.tool(format!("{}-readelf", machine.triple), "--notes a.o");
        let features = notes.lines().find(|line| line.contains("feature:")).map(String::from);
        assert_eq!(features.is_some(), !machine.is_riscv64(), "{notes}");
        (symbols, features, project.run(machine, "a.out"))
    };
    project.tool(LEGATO, &compile);
    let expected = describe();
    assert_eq!(expected.2, "1 2 3 4 5 6 7 8 9 10 a\"b\n");
    project.tool(LEGATO, &format!("{compile} --emit gas -o a.s"));
    for (assembler, flags) in assemblers(machine) {
        project.tool(&assembler, &format!("{flags} a.s -o a.o"));
        assert_eq!(describe(), expected, "{assembler}");
    }
}

/// Build systems find the offsets of members by lines that no assembler would take.
fn text() {
    let program =
        "int f(int x) { __asm__(\"\\n->SIZE %c0 # why\" : : \"i\"(sizeof x)); return x * x; }";
    let project = Project::new(&[("a.c", program)]);
    for (machine, instruction) in MACHINES.into_iter().zip(["\timul %e", "\tmul w", "\tmulw a"]) {
        project.cc(&format!("--target={} -O2 -S a.c", machine.triple));
        let text = project.read("a.s");
        assert!(text.contains("\n->SIZE 4 # why\n") && text.contains(instruction), "{text}");
    }
}
