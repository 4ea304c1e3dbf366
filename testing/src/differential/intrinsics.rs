//! A target's own intrinsics through legato, beside llc: each alone, or in random chains.
//!
//! The signatures come from the target's table, so a new row is tested without a change here. A
//! chain has repeated calls, unused results and loops, which the optimizer merges, removes and hoists.
//! A function has only the target features that the table asks for, or else all that the machine has.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use legato_mir::Type;

use super::batch::MODULE;
use super::chain::{Chain, MEMORY_BYTES, MEMORY_START, constant, spelling, typed};
use super::{Batch, Generator, Lines, Options, Outcome, Runtime, idioms};
use crate::suite::{CLANG, LLC, Machine};

const DRIVER: &str = include_str!("ir/driver.c");

/// How often an intrinsic that is tested alone is called.
const CALLS_ALONE: usize = 3;

/// One signature of an intrinsic.
pub struct Intrinsic {
    /// Without `llvm.`.
    pub name: String,
    pub operands: Vec<Operand>,
    pub results: Vec<Type>,
    /// The bits of a scalar result that LLVM defines, if those are not all.
    pub mask: Option<u64>,
    pub features: Vec<&'static str>,
    /// Whether the machine can run it, with the same outcome each time. Else it is only compiled.
    pub runs: bool,
}

#[derive(Clone)]
pub enum Operand {
    /// Any value. A pointer leads to memory that may be read and written.
    Value(Type),
    /// Integers of which only these bits may be set, such as indices.
    Masked(Type, u64),
    /// A pointer with the attribute `elementtype`.
    PointerTo(Type),
    /// One of these constants, which are in order.
    Immediate(Type, Vec<u64>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grouping {
    /// As many consecutive seeds as there are intrinsics test each of them. llc must agree on all.
    Alone,
    Chains,
    /// No intrinsics of the target, but patterns of generic instructions under its features.
    Idioms,
}

pub struct Intrinsics {
    legato: PathBuf,
    runtime: Runtime,
    intrinsics: Vec<Intrinsic>,
    grouping: Grouping,
    /// Those of all intrinsics that run.
    all_features: BTreeSet<&'static str>,
    /// One that changes generic instructions, and that no intrinsic needs.
    further_feature: Option<&'static str>,
}

impl Intrinsics {
    pub fn new(
        legato: PathBuf,
        machine: Machine,
        mut intrinsics: Vec<Intrinsic>,
        grouping: Grouping,
    ) -> Intrinsics {
        if grouping == Grouping::Chains {
            intrinsics.retain(|intrinsic| intrinsic.runs);
        }
        let running = intrinsics.iter().filter(|intrinsic| intrinsic.runs);
        let all_features: BTreeSet<_> =
            running.flat_map(|intrinsic| intrinsic.features.clone()).collect();
        let runtime = Runtime::new(machine, DRIVER);
        // It came with `rdm`.
        let further_feature = all_features.contains("rdm").then_some("lse");
        Intrinsics { legato, runtime, intrinsics, grouping, all_features, further_feature }
    }

    pub fn tools(machine: Machine) -> Vec<&'static str> {
        [machine.tools(), vec![LLC, CLANG]].concat()
    }

    fn llc_arguments(&self, level: &'static str) -> [&'static str; 4] {
        [level, "-filetype=obj", "-relocation-model=pic", MODULE]
    }

    fn write_case(&self, index: usize, seed: u64) -> String {
        let mut chain = Chain::new(seed);
        let (body, runs) = match self.grouping {
            Grouping::Alone => {
                let intrinsic = &self.intrinsics[seed as usize % self.intrinsics.len()];
                (chain.alone(intrinsic), intrinsic.runs)
            }
            Grouping::Chains => {
                if chain.rng.bool() {
                    chain.features.clone_from(&self.all_features);
                }
                (chain.with_loop(|chain| chain.link(&self.intrinsics)), true)
            }
            Grouping::Idioms => {
                if chain.rng.bool() {
                    chain.features.clone_from(&self.all_features);
                    chain.features.extend(self.further_feature);
                }
                (chain.with_loop(idioms::write), true)
            }
        };
        let setup = if chain.uses_memory {
            format!(
                "  %memory = getelementptr i8, ptr %out, i64 {MEMORY_START}
  call void @llvm.memcpy(ptr %memory, ptr %in, i64 {MEMORY_BYTES}, i1 false)\n"
            )
        } else {
            String::new()
        };
        // The input is never null, which no compiler knows.
        let start = if runs {
            "br label %start"
        } else {
            "%never = icmp eq ptr %in, null\n  br i1 %never, label %start, label %done"
        };
        let features: Vec<String> = chain.features.iter().map(|name| format!("+{name}")).collect();
        format!(
            "; Seed {seed}
define void @case{index}(ptr %in, ptr %out) \"target-features\"=\"{}\" {{
{setup}  {start}
start:
{body}done:
  ret void
}}
",
            features.join(",")
        )
    }
}

impl Generator for Intrinsics {
    fn options(&self) -> Vec<Options> {
        Options::for_cpus(&["generic"])
    }

    fn prepare(&self, batch: &Batch) -> Outcome<Lines> {
        let mut text = format!("target triple = \"{}\"\n", self.runtime.machine.triple);
        for (index, &seed) in batch.seeds.iter().enumerate() {
            text += &self.write_case(index, seed);
        }
        batch.write(MODULE, &text);
        let lines = self.runtime.run_peer_cached(batch, LLC, &self.llc_arguments("-O2"), &text);
        if self.grouping == Grouping::Alone {
            let lines = lines.as_ref().expect("llc takes each row of the table");
            for (seed, line) in batch.seeds.iter().zip(lines) {
                let name = &self.intrinsics[*seed as usize % self.intrinsics.len()].name;
                assert!(!line.starts_with("signal"), "llc's code for {name} gets {line}");
            }
        }
        lines
    }

    fn run_legato(&self, batch: &Batch, options: Options) -> Outcome<Lines> {
        let mut legato = Command::new(&self.legato);
        // No assembler is to be found there.
        legato.env("PATH", batch.path(""));
        legato.args(["compile", MODULE, "--verify", options.level]);
        // Each row also goes through an assembler once, which checks how legato spells it.
        if self.grouping == Grouping::Alone && options.level == "-O0" {
            batch.execute(legato.args(["--emit", "gas", "-o", "legato.s"]))?;
            let triple = self.runtime.machine.triple;
            batch.execute(Command::new(CLANG).args(["-c", "-target", triple, "legato.s"]))?;
        } else {
            batch.execute(legato.args(["-o", "legato.o"]))?;
        }
        self.runtime.run(batch, "legato.o")
    }

    fn run_peers(&self, batch: &Batch) -> Vec<Outcome<Lines>> {
        match self.grouping {
            Grouping::Alone => Vec::new(),
            _ => vec![self.runtime.run_peer(batch, LLC, &self.llc_arguments("-O0"))],
        }
    }
}

impl Chain {
    /// Calls with the least immediates, with the greatest, and with any. The first has only loaded
    /// operands.
    fn alone(&mut self, intrinsic: &Intrinsic) -> String {
        for round in 0..CALLS_ALONE {
            let mut arguments = Vec::new();
            for operand in &intrinsic.operands {
                arguments.push(match (round, operand) {
                    (0, &Operand::Value(ty)) if ty != Type::P0 => typed(ty, &self.load(ty)),
                    (0, Operand::Immediate(ty, values)) => constant(*ty, values[0]),
                    (1, Operand::Immediate(ty, values)) => constant(*ty, values[values.len() - 1]),
                    _ => self.argument(operand),
                });
            }
            for (ty, value) in self.call(intrinsic, &arguments) {
                self.store(ty, &value);
            }
        }
        format!("{}  br label %done\n", self.text)
    }

    fn with_loop(&mut self, link: impl Fn(&mut Chain)) -> String {
        link(self);
        let first = std::mem::take(&mut self.text);
        for _ in 0..self.rng.u32(..6) {
            link(self);
        }
        let trips = self.rng.u32(1..4);
        format!(
            "{first}  br label %loop
loop:
  %trip = phi i32 [ 0, %start ], [ %next, %loop ]
{}  %next = add i32 %trip, 1
  %again = icmp ult i32 %next, {trips}
  br i1 %again, label %loop, label %done
",
            self.text
        )
    }

    /// Calls one of `intrinsics` once or twice.
    fn link(&mut self, intrinsics: &[Intrinsic]) {
        let intrinsic = &intrinsics[self.rng.usize(..intrinsics.len())];
        let arguments: Vec<String> =
            intrinsic.operands.iter().map(|it| self.argument(it)).collect();
        for _ in 0..self.rng.u32(1..=2) {
            for (ty, value) in self.call(intrinsic, &arguments) {
                match self.rng.u32(..8) {
                    0 => {}
                    1..=3 if ty.is_vector() && ty.is_int() && ty.element() != Type::I1 => {
                        self.pass_on(ty, &value);
                        continue;
                    }
                    _ => self.store(ty, &value),
                }
                self.values.push((ty, value));
            }
        }
    }

    /// Has an instruction that may take in the intrinsic use its result.
    fn pass_on(&mut self, mut ty: Type, value: &str) {
        let mut value = value.to_owned();
        if ty.bits() == 64 && ty.element_bits() < 64 {
            match self.rng.u32(..3) {
                0 => return self.store_as_upper_half(ty, &value),
                1 => {
                    let wide = ty.with_int(2 * ty.element_bits());
                    value = self.cast("zext", ty, &value, wide);
                    ty = wide;
                }
                _ => {}
            }
        }
        let total = self.load(ty);
        let result = match ["add", "add", "sub", "sadd.sat", "ssub.sat"][self.rng.usize(..5)] {
            operation @ ("add" | "sub") => self.binary(operation, ty, &total, &value),
            name => self.assign(&format!("call {ty} @llvm.{name}({ty} {total}, {ty} {value})")),
        };
        self.store(ty, &result);
    }

    /// Gives the results.
    fn call(&mut self, intrinsic: &Intrinsic, arguments: &[String]) -> Vec<(Type, String)> {
        self.features.extend(&intrinsic.features);
        let callee = format!("@llvm.{}({})", intrinsic.name, arguments.join(", "));
        let types: Vec<String> = intrinsic.results.iter().map(|&ty| spelling(ty)).collect();
        let result = match &types[..] {
            [] => {
                self.write(&format!("call void {callee}"));
                return Vec::new();
            }
            [only] => only.clone(),
            _ => format!("{{ {} }}", types.join(", ")),
        };
        let whole = self.assign(&format!("call {result} {callee}"));
        let mut results = Vec::new();
        for (index, &ty) in intrinsic.results.iter().enumerate() {
            let mut value = match types.len() {
                1 => whole.clone(),
                _ => self.assign(&format!("extractvalue {result} {whole}, {index}")),
            };
            if let Some(mask) = intrinsic.mask {
                value = self.assign(&format!("and {ty} {value}, {mask}"));
            }
            results.push((ty, value));
        }
        results
    }

    fn argument(&mut self, operand: &Operand) -> String {
        match *operand {
            Operand::Immediate(ty, ref values) => {
                constant(ty, values[self.rng.usize(..values.len())])
            }
            Operand::Value(Type::P0) => format!("ptr {}", self.pointer()),
            Operand::PointerTo(ty) => format!("ptr elementtype({ty}) {}", self.pointer()),
            Operand::Value(ty) => typed(ty, &self.value(ty)),
            Operand::Masked(ty, mask) => {
                let value = self.value(ty);
                typed(ty, &self.assign(&format!("and {}, {value}", constant(ty, mask))))
            }
        }
    }
}
