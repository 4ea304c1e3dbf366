//! Differential tests: legato beside other compilers, its peers, on random functions.
//!
//! A [`Generator`] makes one function from each seed. Functions are compiled in batches, and the
//! program of a batch prints one line for each. Where legato's line is not the expected one,
//! further peers compile that function alone. If one of them disagrees too, the function is
//! *disputed* and legato is not blamed, since peers have faults of their own.
//!
//! | Variable | Meaning |
//! | --- | --- |
//! | `LEGATO_SEED` | The seed of the first function |
//! | `LEGATO_FUNCTIONS` | How many functions each test makes |
//! | `LEGATO_BINARY` | The command under test |
//! | `LEGATO_CACHE` | A folder that keeps the peers' work, by its content |
//! | `LEGATO_PEERS_ONLY` | If set, only fill that folder |

mod batch;
mod cache;
pub mod calls;
mod chain;
mod idioms;
pub mod intrinsics;
pub mod ir;
pub mod loops;
pub mod programs;
mod runtime;

use std::fmt;

pub use batch::{Batch, Lines, Outcome};
pub use runtime::Runtime;

use crate::suite::Machine;

/// The most functions in a batch. The runtime has a symbol for each.
const BATCH_SIZE: usize = 500;
/// A test stops after so many faults.
const FAULT_LIMIT: usize = 8;
/// If more than one function in so many is disputed, the generator is at fault.
const DISPUTE_RATIO: usize = 50;

/// The options with which legato compiles a batch.
#[derive(Clone, Copy)]
pub struct Options {
    pub level: &'static str,
    pub cpu: &'static str,
}

impl Options {
    /// Each level for each of `cpus`.
    pub fn for_cpus(cpus: &[&'static str]) -> Vec<Options> {
        cpus.iter().flat_map(|&cpu| ["-O0", "-O2"].map(|level| Options { level, cpu })).collect()
    }

    /// Each level for each processor of the machine.
    pub fn all(machine: Machine) -> Vec<Options> {
        Options::for_cpus(machine.cpus())
    }
}

impl fmt::Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} --cpu={}", self.level, self.cpu)
    }
}

/// Makes random functions for one machine, and says what they should do.
pub trait Generator {
    fn options(&self) -> Vec<Options>;

    /// Writes legato's input into the batch's folder, and gives the expected lines.
    fn prepare(&self, batch: &Batch) -> Outcome<Lines>;

    /// What a prepared batch prints when legato compiles it.
    fn run_legato(&self, batch: &Batch, options: Options) -> Outcome<Lines>;

    /// What a prepared batch prints when each of the further peers compiles it.
    fn run_peers(&self, batch: &Batch) -> Vec<Outcome<Lines>>;

    /// The pass that makes a prepared batch of one function go wrong, if that can be told.
    fn blame(&self, _batch: &Batch, _options: Options, _expected: &str) -> Option<&'static str> {
        None
    }
}

/// Tests `LEGATO_FUNCTIONS` functions, or else `default_count`, and panics if legato is wrong.
pub fn test(name: &str, generator: &dyn Generator, default_count: u64) {
    let count = crate::number_from_environment("LEGATO_FUNCTIONS").unwrap_or(default_count);
    let seeds: Vec<u64> = (crate::seed()..).take(count as usize).collect();
    if std::env::var_os("LEGATO_PEERS_ONLY").is_some() {
        let batches = seeds.chunks(BATCH_SIZE);
        let prepared = batches.filter(|seeds| generator.prepare(&Batch::new(seeds)).is_ok());
        println!("{name}: {} batches are prepared", prepared.count());
        return;
    }
    let mut campaign = Campaign::new(generator);
    for seeds in seeds.chunks(BATCH_SIZE) {
        campaign.check(seeds);
    }
    let Campaign { tested, differing, disputed, faults, .. } = campaign;
    let summary = format!(
        "{name}: {tested} functions, {differing} differ, {} faults, disputed seeds {disputed:?}",
        faults.len()
    );
    assert!(faults.is_empty(), "{summary}\n{}", faults.join("\n"));
    assert!(disputed.len() <= 1 + tested / DISPUTE_RATIO, "{summary}\nthe peers dispute too many");
    println!("{summary}");
}

struct Campaign<'a> {
    generator: &'a dyn Generator,
    tested: usize,
    /// How many functions did not give the expected line, whether they were examined or not.
    differing: usize,
    disputed: Vec<u64>,
    faults: Vec<String>,
}

/// What legato made of a function, in place of what was expected.
struct Difference {
    options: Options,
    found: String,
}

impl Campaign<'_> {
    fn new(generator: &dyn Generator) -> Campaign<'_> {
        Campaign { generator, tested: 0, differing: 0, disputed: Vec::new(), faults: Vec::new() }
    }

    /// Tests the functions of `seeds` as one batch, or in smaller ones if the batch fails as a whole.
    fn check(&mut self, seeds: &[u64]) {
        if self.faults.len() >= FAULT_LIMIT {
            return;
        }
        let batch = Batch::new(seeds);
        let expected = match self.generator.prepare(&batch) {
            Ok(expected) => expected,
            Err(error) if seeds.len() == 1 => {
                println!("seed {}: a peer failed: {error}", seeds[0]);
                self.tested += 1;
                self.disputed.push(seeds[0]);
                return;
            }
            Err(_) => {
                self.bisect(seeds);
                return;
            }
        };
        let mut differences: Vec<Option<Difference>> = seeds.iter().map(|_| None).collect();
        for options in self.generator.options() {
            let lines = match self.generator.run_legato(&batch, options) {
                Ok(lines) => lines,
                Err(error) if seeds.len() == 1 => vec![error],
                Err(error) => {
                    self.bisect_failure(seeds, options, &error);
                    return;
                }
            };
            for (index, found) in lines.into_iter().enumerate() {
                if found != expected[index] {
                    differences[index].get_or_insert(Difference { options, found });
                }
            }
        }
        self.tested += seeds.len();
        for (index, difference) in differences.into_iter().enumerate() {
            if let Some(difference) = difference {
                self.differing += 1;
                self.examine(seeds[index], &expected[index], difference);
            }
        }
    }

    fn bisect(&mut self, seeds: &[u64]) {
        let (first, second) = seeds.split_at(seeds.len() / 2);
        self.check(first);
        self.check(second);
    }

    /// Looks for the function that made legato fail on a whole batch.
    fn bisect_failure(&mut self, seeds: &[u64], options: Options, error: &str) {
        let differing = self.differing;
        self.bisect(seeds);
        if self.differing == differing && self.faults.len() < FAULT_LIMIT {
            let count = seeds.len();
            let first = seeds[0];
            self.faults
                .push(format!("{count} seeds from {first} fail together, {options}: {error}"));
        }
    }

    /// Asks the further peers about one function, and keeps its files if legato is to blame.
    fn examine(&mut self, seed: u64, expected: &str, Difference { options, found }: Difference) {
        if self.faults.len() >= FAULT_LIMIT {
            return;
        }
        let batch = Batch::new(&[seed]);
        let agrees = |outcome: &Outcome<Lines>| outcome.as_ref().is_ok_and(|it| it == &[expected]);
        let is_settled = agrees(&self.generator.prepare(&batch))
            && self.generator.run_peers(&batch).iter().all(agrees);
        if !is_settled {
            self.disputed.push(seed);
            return;
        }
        let is_right_alone = agrees(&self.generator.run_legato(&batch, options));
        let note = if is_right_alone { " (only among the others of its batch)" } else { "" };
        let blamed = self.generator.blame(&batch, options, expected);
        let pass = blamed.map_or(String::new(), |pass| format!(", after {pass}"));
        let folder = batch.keep();
        self.faults.push(format!(
            "seed {seed}, {options}{pass}, in {}{note}: expected {expected:?}, found {found:?}",
            folder.display()
        ));
    }
}
