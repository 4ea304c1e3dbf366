//! Arithmetic under changing rounding modes gives the values and the flags of clang's own build.

use std::fmt::Write;

use fastrand::Rng;
use legato_testing::suite::{CLANG, MACHINES, Machine, Suite};

use crate::{Project, source};

/// Each with the suffix of its functions.
const TYPES: [(&str, &str); 3] = [("float", "f"), ("double", ""), ("long double", "l")];
const NUMBERS: [&str; 10] =
    ["0", "-0.0", "1", "-3", "0.1", "2.5", "1e30", "-1e-30", "0x1p63", "__builtin_inf()"];
const MODES: [&str; 4] = ["FE_TONEAREST", "FE_UPWARD", "FE_DOWNWARD", "FE_TOWARDZERO"];
const VARIABLES: usize = 4;
const STATEMENTS: usize = 20;
const FUNCTIONS: u64 = 20;

const PRELUDE: &str = r#"#include <fenv.h>
#include <math.h>
#include <stdio.h>
#pragma STDC FENV_ACCESS ON
__attribute__((noinline)) static void show(int seed, long double value) {
  int flags = fetestexcept(FE_ALL_EXCEPT);
  printf("%d: %La %d\n", seed, isnan(value) ? NAN : value, flags);
  feclearexcept(FE_ALL_EXCEPT);
}
"#;

pub fn add_tests(suite: &mut Suite) {
    for machine in MACHINES {
        let tools = [machine.tools(), vec![CLANG]].concat();
        suite.add(format!("environment/{}", machine.name), &tools, move || {
            compare(machine, &source("tests/cc/environment.c"));
        });
        suite.add(format!("environment/random/{}", machine.name), &tools, move || {
            compare(machine, &random_program());
        });
    }
}

fn compare(machine: Machine, program: &str) {
    let project = Project::new(&[("a.c", program)]);
    let flags = format!("--target={} -w -ffp-contract=off a.c -lm", machine.triple);
    // clang's middle end loses some flags, so the reference is built in the same way.
    for level in ["-O0", "-O2", "-O2 -Xclang -disable-llvm-passes"] {
        let reference = if level.contains("-disable") { "-O0" } else { level };
        project.tool(CLANG, &format!("{flags} {reference}"));
        let expected = project.run(machine, "a.out");
        project.cc(&format!("{flags} {level}"));
        let printed = project.run(machine, "a.out");
        for (line, expected) in printed.split('\n').zip(expected.split('\n')) {
            assert_eq!(line, expected, "{level}");
        }
    }
}

fn random_program() -> String {
    let count = legato_testing::number_from_environment("LEGATO_FUNCTIONS").unwrap_or(FUNCTIONS);
    let mut text = PRELUDE.to_owned();
    let mut calls = String::new();
    for seed in (legato_testing::seed()..).take(count as usize) {
        text += &random_function(seed);
        writeln!(calls, "  fesetround(FE_TONEAREST);\n  case{seed}();").unwrap();
    }
    format!("{text}int main(void) {{\n{calls}}}\n")
}

/// It repeats expressions across changes of the mode, in loops and under conditions.
fn random_function(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let (ty, suffix) = rng.choice(TYPES).unwrap();
    let mut text = format!("__attribute__((noinline)) static void case{seed}(void) {{\n");
    for index in 0..VARIABLES {
        writeln!(text, "  {ty} v{index} = {};", rng.choice(NUMBERS).unwrap()).unwrap();
    }
    let mut expression = random_expression(&mut rng, suffix);
    for _ in 0..STATEMENTS {
        if rng.bool() {
            expression = random_expression(&mut rng, suffix);
        }
        let mode = rng.choice(MODES).unwrap();
        let [to, other] = [(); 2].map(|()| rng.usize(..VARIABLES));
        let statement = match rng.u32(..6) {
            0 => format!("fesetround({mode});"),
            1 => format!("v{to} = {expression};"),
            2 => format!("(void)({expression});"),
            3 => format!("if (v{to} == v{other}) v{to} = {expression};"),
            4 => format!(
                "for (int i = 0; i < 2; i++) {{ show({seed}, {expression}); fesetround({mode}); }}"
            ),
            _ => format!("show({seed}, {expression});"),
        };
        writeln!(text, "  {statement}").unwrap();
    }
    format!("{text}  show({seed}, v0);\n}}\n")
}

fn random_expression(rng: &mut Rng, suffix: &str) -> String {
    let [a, b] = [(); 2].map(|()| format!("v{}", rng.usize(..VARIABLES)));
    match rng.u32(..8) {
        0..=2 => format!("{a} {} {b}", rng.choice(["+", "-", "*", "/", "<", ">=", "!="]).unwrap()),
        3 => {
            format!("{a} {} {}", rng.choice(["+", "*", "/"]).unwrap(), rng.choice(NUMBERS).unwrap())
        }
        4 => format!("({}){a}", rng.choice(TYPES).unwrap().0),
        5 => format!("{}{suffix}({a})", rng.choice(["rint", "nearbyint", "sqrt"]).unwrap()),
        6 => format!("fma{suffix}({a}, {b}, {a})"),
        _ => {
            let integer = rng.choice(["long", "unsigned long"]).unwrap();
            format!("{a} >= 0 && {a} < 1e9 ? (__typeof__({a}))(({integer}){a} * 0x123456789) : {b}")
        }
    }
}
