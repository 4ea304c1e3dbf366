//! Coverage, profiles and sanitizers.

use legato_testing::suite::{CLANG, MACHINES, Machine, Suite};

use crate::Project;

const PROFDATA: &str = "llvm-profdata-22";
const COV: &str = "llvm-cov-22";
/// The package `libclang-rt-22-dev` has the runtime of profiles, for the host alone.
const RUNTIMES: &str = "/usr/lib/llvm-22/lib/clang/22/lib/linux";

const COUNTED: &str = "int printf(const char *, ...);
static int odd(int n) { return n * 3 + 1; }
static int even(int n) { return n / 2; }
int unused(int n) { return n; }
int main(void) {
  int (*volatile steps[])(int) = {even, odd}, count = 0;
  for (int n = 27; n != 1; n = steps[n & 1](n)) count++;
  printf(\"%d\\n\", count);
}
";

/// It prints each call of a hook, with the functions that the addresses lie in.
const HOOKED: &str = "int printf(const char *, ...), main(void);
#define PLAIN __attribute__((no_instrument_function))
__attribute__((noinline)) int leaf(int n) { return n + 1; }
__attribute__((noinline)) int jumps(int n) { __attribute__((musttail)) return leaf(n); }
PLAIN int main(void) { volatile int n = jumps(1); printf(\"%d\\n\", n); }
PLAIN static void show(const char *what, void *function, char *caller) {
  int is_main = caller > (char *)main && caller < (char *)main + 100;
  printf(\"%s %s %d\\n\", what, function == leaf ? \"leaf\" : function == jumps ? \"jumps\" : \"?\", is_main);
}
PLAIN void __cyg_profile_func_enter(void *function, void *caller) { show(\"enter\", function, caller); }
PLAIN void __cyg_profile_func_exit(void *function, void *caller) { show(\"exit\", function, caller); }
";

pub fn add_tests(suite: &mut Suite) {
    for machine in MACHINES {
        let tools = [machine.tools(), vec![CLANG]].concat();
        suite.add(format!("hooks/{}", machine.name), &tools, move || hooks(machine));
        suite.add(format!("counters/{}", machine.name), &tools, move || counters(machine));
        let gprof = format!("{}-gprof", machine.triple);
        let tools = [&tools[..], &[&gprof]].concat();
        suite.add(format!("gprof/{}", machine.name), &tools, move || call_graph(machine));
    }
    suite.add("coverage", &[CLANG, COV, PROFDATA, RUNTIMES, "ld.lld-22"], coverage);
    suite.add("address_sanitizer", &[CLANG, RUNTIMES], address_sanitizer);
    suite.add("profiles", &[CLANG, PROFDATA, RUNTIMES], profiles);
}

fn hooks(machine: Machine) {
    let project = Project::new(&[("a.c", HOOKED)]);
    let ways = [
        "-O2 -finstrument-functions-after-inlining",
        "-O2 -finstrument-functions -Xclang -disable-llvm-passes",
    ];
    for way in ways {
        project.cc(&format!("--target={} {way} a.c", machine.triple));
        let expected = "enter jumps 1\nexit jumps 1\nenter leaf 1\nexit leaf 1\n2\n";
        assert_eq!(project.run(machine, "a.out"), expected, "{way}");
    }
}

fn call_graph(machine: Machine) {
    let project = Project::new(&[("a.c", COUNTED)]);
    project.cc(&format!("--target={} -O2 -pg a.c", machine.triple));
    assert_eq!(project.run(machine, "a.out"), "111\n");
    let graph = project.tool(format!("{}-gprof", machine.triple), "--brief --graph a.out gmon.out");
    let words = graph.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in ["41/41 main", "41 odd", "70/70 main", "70 even"] {
        assert!(words.contains(part), "{graph}");
    }
}

/// What `report` makes of a run of clang's build, and of one of legato's.
fn reports(flags: &str, report: impl Fn(&Project) -> String) -> [String; 2] {
    [true, false].map(|is_reference| {
        let project = Project::new(&[("a.c", COUNTED)]);
        let arguments = format!("{flags} a.c -o a");
        if is_reference {
            project.tool(CLANG, &arguments);
        } else {
            project.cc(&arguments);
        }
        assert_eq!(project.run(Machine::host(), "a"), "111\n");
        report(&project)
    })
}

fn coverage() {
    let flags = "-O2 -fprofile-instr-generate -fcoverage-mapping -fuse-ld=lld -Wl,--gc-sections";
    let [expected, lines] = reports(flags, |project| {
        project.tool(PROFDATA, "merge default.profraw -o a.profdata");
        project.tool(COV, "show a -instr-profile=a.profdata")
    });
    assert!(lines == expected && lines.contains(" 41|static int odd"), "{lines}");
    let [expected, lines] = reports("--coverage", |project| project.tool(COV, "gcov -t a-a.gcda"));
    assert!(lines == expected && lines.contains(" 41:    2:"), "{lines}");
}

fn profiles() {
    let [expected, counts] = reports("-O2 -fprofile-generate=runs", |project| {
        project.tool(PROFDATA, "merge runs -o a.profdata");
        project.cc("-O2 -fprofile-use=a.profdata a.c -o a");
        assert_eq!(project.run(Machine::host(), "a"), "111\n");
        project.tool(PROFDATA, "show --all-functions --counts --ic-targets a.profdata")
    });
    assert!(counts == expected && counts.contains("odd,"), "{counts}");
}

/// Without clang's runtime, which Debian has only for the host: a record leads to its counters.
fn counters(machine: Machine) {
    let reader = "int printf(const char *, ...);
        extern struct { long name, hash, counters, rest[5]; } __start___llvm_prf_data[];
        int __llvm_profile_runtime;
        __attribute__((destructor)) static void show(void) {
          long *counters = (long *)((char *)__start___llvm_prf_data + __start___llvm_prf_data->counters);
          printf(\"%ld %ld\\n\", counters[0], counters[1]);
        }";
    let counted = "int main(void) { for (volatile int i = 0; i < 37; i++); }";
    let project = Project::new(&[("a.c", counted), ("reader.c", reader)]);
    let target = format!("--target={}", machine.triple);
    for way in ["-fintegrated-as", "-fno-integrated-as"] {
        project
            .cc(&format!("{target} {way} -O2 -fprofile-instr-generate -fcoverage-mapping -c a.c"));
        project.cc(&format!("{target} a.o reader.c"));
        assert_eq!(project.run(machine, "a.out"), "1 37\n");
    }
}

/// The sanitizer must free all of an array's red zones, which lie above the arguments of calls.
fn address_sanitizer() {
    let program = "int printf(const char *, ...);
        __attribute__((noinline)) void fill(volatile char *bytes, int count, ...) { while (count--) bytes[count] = 1; }
        int main(int count, char **words) {
          for (int size = 1; size < 200; size++) {
            char bytes[size];
            fill(bytes, size + count - 1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18);
          }
        }";
    let project = Project::new(&[("a.c", program)]);
    project.cc("-O1 -fsanitize=address a.c");
    let run = |arguments| {
        let mut program = project.command(project.path("a.out"), arguments);
        let result = program.env("ASAN_OPTIONS", "detect_leaks=0:symbolize=0").output().unwrap();
        String::from_utf8(result.stderr).unwrap()
    };
    assert_eq!(run(""), "");
    assert!(run("too_far").contains("dynamic-stack-buffer-overflow"));
}
