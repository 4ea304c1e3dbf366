//! Functions with random C signatures, between a caller and a callee that clang has compiled.

#[path = "../differential/builder.rs"]
#[expect(dead_code, reason = "the rest is for the targets that run on Linux")]
mod through_builder;

use std::path::PathBuf;

use legato::{Level, Options, Type};
use legato_testing::differential::calls::{CType, Case, FrontEnd, Scalar, partner};
use legato_testing::number_from_environment;
use legato_testing::suite::Suite;

use crate::toolchain::{System, Workshop};

const CASES: u64 = 60;
const C_FLAGS: [&str; 3] = ["-O1", "-fno-strict-aliasing", "-fno-unroll-loops"];

pub fn add_tests(suite: &mut Suite, system: System) {
    for (name, front_end) in [("clang", FrontEnd::Clang), ("builder", FrontEnd::Builder)] {
        let name = format!("{}/calls/{name}", system.name);
        suite.add(name, &system.tools(), move || check(&Workshop::new(system), front_end));
    }
}

/// Whether the system's C has all types of `case`.
fn is_expressible(system: System, front_end: FrontEnd, case: &Case) -> bool {
    // clang returns a `__float128` in a register, where GCC and the builder use memory.
    let has_quad = system.target.is_mingw() && front_end == FrontEnd::Clang;
    let is_known = |(_, leaf): &(u32, &CType)| match leaf {
        CType::Scalar(Scalar::Float(128)) => has_quad,
        CType::Scalar(Scalar::X87) => system.target.long_double() == Type::F80,
        _ => true,
    };
    case.values.iter().all(|value| value.ty.leaves().iter().all(is_known))
}

fn check(shop: &Workshop, front_end: FrontEnd) {
    let system = shop.system;
    let count = number_from_environment("LEGATO_CASES").unwrap_or(CASES) as usize;
    let random = |seed| (seed, Case::random(seed, front_end, system.is_x86_64()));
    let all = (legato_testing::seed() << 20..).map(random);
    let (seeds, cases): (Vec<u64>, Vec<Case>) =
        all.filter(|(_, case)| is_expressible(system, front_end, case)).take(count).unzip();
    let source = shop.write("cases.c", partner::cases_in_c(&cases));
    let partner = shop.by_clang(&shop.write("partner.c", partner::program(&cases)), &C_FLAGS);
    let outcomes = |object: PathBuf| -> Vec<String> {
        let program = shop.link(&[partner.clone(), object], &[]);
        let printed = system.command(&program).output().unwrap().stdout;
        String::from_utf8_lossy(&printed).lines().map(str::to_owned).collect()
    };
    // clang's callers and callees disagree about a few types. Those cases prove nothing.
    let peer = outcomes(shop.by_clang(&source, &C_FLAGS));
    let is_sound = |index: &usize| peer.get(*index).is_some_and(|line| line == "ok");
    assert!((0..count).filter(is_sound).count() > count * 9 / 10, "{peer:?}");
    let ir = (front_end == FrontEnd::Clang).then(|| shop.ir(&source, &C_FLAGS));
    for (level, flag) in [(Level::O0, "-O0"), (Level::O2, "-O2")] {
        let object = match &ir {
            Some(ir) => shop.by_legato(ir, &[flag]),
            None => {
                let mut options = Options::default();
                options.level = Some(level);
                options.verify = true;
                shop.write(
                    "built.o",
                    through_builder::compile(&cases, system.triple, &options).unwrap(),
                )
            }
        };
        let found = outcomes(object);
        for index in (0..count).filter(is_sound) {
            let text = partner::cases_in_c(&cases[index..=index]);
            let line = found.get(index).map_or("no end", String::as_str);
            assert_eq!(line, "ok", "seed {} at {flag}:\n{text}", seeds[index]);
        }
    }
}
