//! legato beside llc, clang and gcc, on random functions. `legato_testing::differential` has the
//! method, and the environment variables that make a run longer.

mod builder;
mod intrinsics;
mod modules;

use std::path::PathBuf;
use std::process::ExitCode;

use legato::Pass;
use legato_testing::differential::calls::{Calls, Route};
use legato_testing::differential::intrinsics::{Grouping, Intrinsics};
use legato_testing::differential::ir::RandomIr;
use legato_testing::differential::loops::Loops;
use legato_testing::differential::programs::Programs;
use legato_testing::differential::test;
use legato_testing::suite::{AVX512, MACHINES, Machine, Suite};

fn main() -> ExitCode {
    let mut suite = Suite::default();
    for machine in MACHINES.into_iter().chain([AVX512]) {
        let name = format!("ir/{}", machine.label());
        suite.add(name.clone(), &RandomIr::tools(machine), move || {
            test(&name, &RandomIr::new(legato(), machine), 1000);
        });
        for &cpu in machine.cpus().iter().filter(|&&cpu| cpu != "x86-64-v2") {
            let name = format!("loops/{}/{cpu}", machine.label());
            suite.add(name.clone(), &Loops::tools(machine), move || {
                test(&name, &Loops::new(legato(), machine, cpu), 500);
            });
        }
        // `tests/clang` has its few intrinsics.
        if machine.is_riscv64() {
            continue;
        }
        let name = format!("intrinsics/each/{}", machine.label());
        suite.add(name.clone(), &Intrinsics::tools(machine), move || {
            let signatures = intrinsics::of(machine);
            let count = signatures.len() as u64;
            test(&name, &Intrinsics::new(legato(), machine, signatures, Grouping::Alone), count);
        });
        let name = format!("intrinsics/chains/{}", machine.label());
        suite.add(name.clone(), &Intrinsics::tools(machine), move || {
            chains(&name, machine, Grouping::Chains);
        });
    }
    for machine in MACHINES.into_iter().filter(|machine| !machine.is_riscv64()) {
        // With AVX-512, llc shifts bytes by an instruction that Bochs gets wrong.
        let name = format!("idioms/{}", machine.name);
        suite.add(name.clone(), &Intrinsics::tools(machine), move || {
            chains(&name, machine, Grouping::Idioms);
        });
    }
    for machine in MACHINES {
        let name = format!("programs/clang/{}", machine.name);
        suite.add(name.clone(), &Programs::tools(machine), move || {
            test(&name, &Programs::new(legato(), mir_passes(), machine), 100);
        });
        suite.add(format!("programs/builder/{}", machine.name), &[], move || {
            modules::test(machine.triple.parse().unwrap(), &mir_passes(), 200);
        });
        let name = format!("programs/native-builder/{}", machine.name);
        suite.add(name.clone(), &Programs::tools(machine), move || {
            test(&name, &Programs::built(modules::build_object, machine), 100);
        });
        let routes =
            [("clang", Route::Clang(legato())), ("builder", Route::Builder(builder::build))];
        for (front_end, route) in routes {
            let name = format!("calls/{front_end}/{}", machine.name);
            suite.add(name.clone(), &Calls::tools(machine), move || {
                test(&name, &Calls::new(route, machine), 1000);
            });
        }
    }
    suite.run()
}

fn chains(name: &str, machine: Machine, grouping: Grouping) {
    test(name, &Intrinsics::new(legato(), machine, intrinsics::of(machine), grouping), 300);
}

/// The passes that leave MIR, from the last one that only reads it.
fn mir_passes() -> Vec<&'static str> {
    let phases = Pass::ALL.iter().filter(|phase| (Pass::Verify..=Pass::Tidy).contains(phase));
    phases.flat_map(|phase| phase.parts()).collect()
}

/// The command under test.
fn legato() -> PathBuf {
    match std::env::var_os("LEGATO_BINARY") {
        Some(path) => std::path::absolute(path).unwrap(),
        None => env!("CARGO_BIN_EXE_legato").into(),
    }
}
