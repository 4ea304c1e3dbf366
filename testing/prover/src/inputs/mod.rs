//! The functions whose steps are proved, in jobs that any thread may take.

mod effects;
mod known_bits;
mod mutate;
mod operation;
mod programs;
mod ranges;

use std::collections::HashMap;

use legato_mir::cfg::{Analyses, remove_unreachable_blocks};
use legato_mir::{Function, Opcode};
use legato_optimizer::{Combiner, Mem2Reg};
use legato_testing::{Kernel, Rng, golden, load, random, seed, single};

pub use programs::read_module;

use crate::{Family, Machine, Session, in_project};

/// Files whose functions show what rules look for. Each also yields many that are nearly the same.
const EXAMPLES: [&str; 3] =
    ["testing/prover/examples", "optimizer/tests/examples", "tests/legalize"];
const MORE_EXAMPLES: &str = "optimizer/tests/passes/simplify.mir";
/// So many random functions make a job.
const BATCH: u64 = 20;

pub type Job = Box<dyn Fn(&Session) + Send + Sync>;

/// How many inputs of each kind there are.
#[derive(Clone, Copy)]
pub struct Amounts {
    /// How often immediates and constants are drawn for a pair of scalar types.
    draws: usize,
    /// Of the pairs of types that the same rule decides, one in so many is taken.
    grid_stride: usize,
    /// Of the functions of the grid, one in so many is combined too.
    combined_stride: usize,
    /// For each example.
    mutants: usize,
    random_functions: u64,
    /// The widest integers for which a transfer function is given all facts.
    exhaustive_bits: u32,
    /// How many facts it is given at each other width.
    facts: usize,
}

impl Amounts {
    pub const FULL: Amounts = Amounts {
        draws: 4,
        grid_stride: 1,
        combined_stride: 16,
        mutants: 1000,
        random_functions: 400,
        exhaustive_bits: 3,
        facts: 30,
    };
    pub const QUICK: Amounts = Amounts {
        draws: 1,
        grid_stride: 16,
        combined_stride: usize::MAX,
        mutants: 20,
        random_functions: 20,
        exhaustive_bits: 0,
        facts: 4,
    };
}

/// The names of the transfer functions.
pub fn transfer_functions() -> Vec<(String, Family)> {
    let known_bits = known_bits::names().map(|name| (name, Family::KnownBits));
    known_bits.chain(ranges::names().map(|name| (name, Family::Ranges))).collect()
}

/// The jobs that the rules of `session` need.
pub fn jobs(
    session: &Session,
    machines: &[Machine],
    amounts: Amounts,
    modules: Vec<legato::Module>,
) -> Vec<Job> {
    let has = |family| session.rules().any(|rule| rule.family == family);
    let passes = Passes {
        legalizes: has(Family::Legalizer) || has(Family::Artifacts),
        combines: has(Family::Combiner),
    };
    let mut jobs: Vec<Job> = Vec::new();
    if passes.legalizes || passes.combines {
        add_examples(&mut jobs, machines, amounts, passes);
        let is_of_any_opcode = session.rules().any(|rule| rule.opcodes.is_empty());
        let is_needed = |opcode: &Opcode| {
            is_of_any_opcode || session.rules().any(|it| it.opcodes.contains(opcode))
        };
        // Machines have many steps in common, so threads that work on one opcode would wait for each other.
        for &machine in machines {
            for opcode in single::opcodes().filter(is_needed) {
                jobs.push(Box::new(move |session| grid(session, machine, opcode, amounts, passes)));
            }
        }
        add_random(&mut jobs, machines, amounts, passes);
        programs::add(&mut jobs, machines, modules, passes);
    }
    known_bits::add(&mut jobs, amounts);
    ranges::add(&mut jobs, amounts);
    jobs
}

/// Which passes have rules that are to be proved.
#[derive(Clone, Copy)]
struct Passes {
    legalizes: bool,
    combines: bool,
}

impl Passes {
    /// Takes `func` through the passes as `-O0` does, and as `-O1` and `-O2` do.
    fn run(self, session: &Session, machine: Machine, func: &Function) {
        if self.legalizes {
            session.legalize(machine, &mut func.clone());
        }
        if !self.combines || machine.target.is_none() {
            return;
        }
        let mut func = func.clone();
        let analyses = &mut Analyses::default();
        remove_unreachable_blocks(&mut func, analyses);
        Mem2Reg::default().run(&mut func, analyses);
        session.combine(machine, &mut func.clone(), Combiner::optimize_and_lower);
        session.combine(machine, &mut func, |combiner, func, analyses, observer| {
            combiner.run(func, analyses, None, observer);
        });
        legalize_and_combine(session, machine, &mut func);
    }

    fn run_kernel(self, session: &Session, machine: Machine, kernel: &Kernel) {
        for func in &kernel.program.bodies {
            self.run(session, machine, func);
        }
    }
}

fn legalize_and_combine(session: &Session, machine: Machine, func: &mut Function) {
    if session.legalize(machine, func) {
        let is_legal = |func: &Function, inst| machine.rules.is_legal(func, inst);
        session.combine(machine, func, |combiner, func, analyses, observer| {
            combiner.run(func, analyses, Some(&is_legal), observer);
        });
    }
}

/// One instruction at each pair of types of the tests' grid: with any operands, and with some constant.
fn grid(session: &Session, machine: Machine, opcode: Opcode, amounts: Amounts, passes: Passes) {
    let mut rng = Rng::with_seed(seed());
    let mut pairs_by_rule: HashMap<_, usize> = HashMap::new();
    for types in single::type_pairs(opcode) {
        let Some(general) = single::general_kernel(&mut rng, opcode, types) else { continue };
        let rule = machine.rules.rule(opcode, types).map(|rule| (rule.name, rule.place));
        let earlier = pairs_by_rule.entry(rule).and_modify(|count| *count += 1).or_default();
        if !earlier.is_multiple_of(amounts.grid_stride) {
            continue;
        }
        Passes { combines: false, ..passes }.run_kernel(session, machine, &general);
        for _ in 0..if types[0].is_vector() { 1 } else { amounts.draws } {
            let combines = rng.usize(..amounts.combined_stride) == 0 && passes.combines;
            if let Some(kernel) = single::kernel(&mut rng, opcode, types) {
                Passes { combines, ..passes }.run_kernel(session, machine, &kernel);
            }
        }
    }
}

fn add_examples(jobs: &mut Vec<Job>, machines: &[Machine], amounts: Amounts, passes: Passes) {
    let files = EXAMPLES.iter().flat_map(|folder| golden::files(in_project(folder), "mir"));
    let more = std::fs::read_to_string(in_project(MORE_EXAMPLES)).expect("the file is there");
    for source in files.map(|(_, source)| source).chain([more]) {
        let program = load(&source).expect("examples are valid");
        for func in program.bodies {
            let machines = machines.to_vec();
            let module = program.module.clone();
            jobs.push(Box::new(move |session| {
                for &machine in &machines {
                    passes.run(session, machine, &func);
                }
                let mut rng = Rng::with_seed(seed());
                let targets = machines.iter().filter(|machine| machine.target.is_some());
                for &machine in targets.cycle().take(amounts.mutants) {
                    passes.run(session, machine, &mutate::mutant(&mut rng, &module, &func));
                }
            }));
        }
    }
    for &machine in machines {
        jobs.push(Box::new(move |session| {
            for func in effects::functions(machine, amounts) {
                passes.run(session, machine, &func);
            }
        }));
    }
}

fn add_random(jobs: &mut Vec<Job>, machines: &[Machine], amounts: Amounts, passes: Passes) {
    let first = seed() * amounts.random_functions;
    for &machine in machines {
        for start in (first..first + amounts.random_functions).step_by(BATCH as usize) {
            jobs.push(Box::new(move |session| {
                for seed in start..start + BATCH {
                    passes.run_kernel(session, machine, &random::kernel(seed));
                    let extended = random::extended_operands(&mut Rng::with_seed(seed));
                    passes.run_kernel(session, machine, &extended);
                }
            }));
        }
    }
}
