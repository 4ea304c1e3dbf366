//! A target's own intrinsics through legato, beside llc: each alone, or in random chains.
//!
//! The signatures come from the target's table, so a new row is tested without a change here. A
//! chain has repeated calls, unused results and loops, which the optimizer merges, removes and hoists.
//! A function has only the target features that the table asks for, or else all that the machine has.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::PathBuf;
use std::process::Command;

use fastrand::Rng;
use legato_mir::Type;

use super::batch::MODULE;
use super::{Batch, Generator, Lines, Options, Outcome, Runtime};
use crate::suite::{LLC, Machine};

const DRIVER: &str = include_str!("ir/driver.c");

/// The driver's output holds results up to here, and then the memory that pointers lead to.
const MEMORY_START: u32 = 3584;
const MEMORY_BYTES: u32 = 512;
/// A pointer is aligned to this, and has at least half of that memory after it.
const POINTER_ALIGN: u32 = 64;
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
}

pub struct Intrinsics {
    legato: PathBuf,
    runtime: Runtime,
    intrinsics: Vec<Intrinsic>,
    grouping: Grouping,
    /// Those of all intrinsics that run.
    all_features: BTreeSet<&'static str>,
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
        let all_features = running.flat_map(|intrinsic| intrinsic.features.clone()).collect();
        let runtime = Runtime::new(machine, DRIVER);
        Intrinsics { legato, runtime, intrinsics, grouping, all_features }
    }

    pub fn tools(machine: Machine) -> Vec<&'static str> {
        [machine.tools(), vec![LLC]].concat()
    }

    fn llc_arguments(&self, level: &'static str) -> [&'static str; 4] {
        [level, "-filetype=obj", "-relocation-model=pic", MODULE]
    }

    fn write_case(&self, index: usize, seed: u64) -> String {
        let mut chain = Chain { rng: Rng::with_seed(seed), ..Chain::default() };
        let (body, runs) = match self.grouping {
            Grouping::Alone => {
                let intrinsic = &self.intrinsics[seed as usize % self.intrinsics.len()];
                (chain.alone(intrinsic), intrinsic.runs)
            }
            Grouping::Chains => {
                if chain.rng.bool() {
                    chain.features.clone_from(&self.all_features);
                }
                (chain.with_loop(&self.intrinsics), true)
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
        legato.args(["compile", MODULE, "-o", "legato.o", "--verify", options.level]);
        batch.execute(&mut legato)?;
        self.runtime.run(batch, "legato.o")
    }

    fn run_peers(&self, batch: &Batch) -> Vec<Outcome<Lines>> {
        match self.grouping {
            Grouping::Alone => Vec::new(),
            Grouping::Chains => vec![self.runtime.run_peer(batch, LLC, &self.llc_arguments("-O0"))],
        }
    }
}

/// The text of a run of calls, each of which may use the results of earlier ones.
#[derive(Default)]
struct Chain {
    rng: Rng,
    text: String,
    values: Vec<(Type, String)>,
    features: BTreeSet<&'static str>,
    uses_memory: bool,
    name_count: u32,
    output_bytes: u32,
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

    fn with_loop(&mut self, intrinsics: &[Intrinsic]) -> String {
        self.link(intrinsics);
        let first = std::mem::take(&mut self.text);
        for _ in 0..self.rng.u32(..6) {
            self.link(intrinsics);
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
                if self.rng.u32(..5) > 0 {
                    self.store(ty, &value);
                }
                self.values.push((ty, value));
            }
        }
    }

    /// Gives the results.
    fn call(&mut self, intrinsic: &Intrinsic, arguments: &[String]) -> Vec<(Type, String)> {
        self.features.extend(&intrinsic.features);
        let callee = format!("@llvm.{}({})", intrinsic.name, arguments.join(", "));
        let types: Vec<String> = intrinsic.results.iter().map(|&ty| spelling(ty)).collect();
        let result = match &types[..] {
            [] => {
                writeln!(self.text, "  call void {callee}").unwrap();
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

    fn pointer(&mut self) -> String {
        self.uses_memory = true;
        let offset = POINTER_ALIGN * self.rng.u32(..=MEMORY_BYTES / 2 / POINTER_ALIGN);
        self.assign(&format!("getelementptr i8, ptr %memory, i64 {offset}"))
    }

    /// An earlier value, a small constant, or a new load.
    fn value(&mut self, ty: Type) -> String {
        let earlier: Vec<&String> =
            self.values.iter().filter(|it| it.0 == ty).map(|it| &it.1).collect();
        match (self.rng.u32(..6), self.rng.choice(earlier)) {
            (0..=2, Some(earlier)) => earlier.clone(),
            (3, _) if ty.element() == Type::I1 && ty.is_vector() => {
                format!("splat (i1 {})", self.rng.bool())
            }
            (3, _) if ty.is_int() && ty.is_vector() => {
                format!("splat ({} {})", spelling(ty.element()), self.rng.i32(-3..40))
            }
            (3 | 4, _) if ty.is_scalar_int() => self.rng.i32(-3..70).to_string(),
            _ => self.load(ty),
        }
    }

    fn load(&mut self, ty: Type) -> String {
        if ty.element() == Type::I1 {
            let bytes = ty.with_int(8);
            let loaded = typed(bytes, &self.load(bytes));
            return self.assign(&format!("trunc {loaded} to {}", spelling(ty)));
        }
        // The driver's input has 128 bytes for each size of integer, then 256 for each of float.
        let part = match ty.element() {
            Type::F32 => 512,
            Type::F64 => 768,
            // Random bits would make NaNs, which depend on the order of operands.
            Type::F16 | Type::BF16 => return self.load_short_floats(ty),
            integer => 128 * integer.bytes().ilog2(),
        };
        let align = if self.rng.bool() { 16 } else { ty.element().bytes() };
        let offset = part + align * self.rng.u32(..7);
        let address = self.assign(&format!("getelementptr i8, ptr %in, i64 {offset}"));
        let value = self.assign(&format!("load {}, ptr {address}, align {align}", spelling(ty)));
        if self.rng.bool() {
            self.values.push((ty, value.clone()));
        }
        value
    }

    fn load_short_floats(&mut self, ty: Type) -> String {
        /// It clears a bit of the exponent in either format.
        const FINITE: u64 = 0xDFFF;
        let integers = ty.as_int();
        let bits = self.load(integers);
        let finite = self.assign(&format!("and {}, {bits}", constant(integers, FINITE)));
        self.assign(&format!("bitcast {} to {}", typed(integers, &finite), spelling(ty)))
    }

    fn store(&mut self, ty: Type, value: &str) {
        if ty.element() == Type::I1 {
            let bytes = ty.with_int(8);
            let wide = self.assign(&format!("sext {} to {}", typed(ty, value), spelling(bytes)));
            self.store(bytes, &wide);
        } else if self.output_bytes + ty.bytes() <= MEMORY_START {
            let offset = self.output_bytes;
            let address = self.assign(&format!("getelementptr i8, ptr %out, i64 {offset}"));
            self.output_bytes += ty.bytes();
            writeln!(self.text, "  store {}, ptr {address}, align 1", typed(ty, value)).unwrap();
        }
    }

    fn assign(&mut self, instruction: &str) -> String {
        self.name_count += 1;
        writeln!(self.text, "  %v{} = {instruction}", self.name_count).unwrap();
        format!("%v{}", self.name_count)
    }
}

fn typed(ty: Type, value: &str) -> String {
    format!("{} {value}", spelling(ty))
}

/// `value` in each lane of a `ty`, after that type.
fn constant(ty: Type, value: u64) -> String {
    let lane = format!("{} {value}", ty.element());
    if ty.is_vector() { format!("{ty} splat ({lane})") } else { lane }
}

/// `ty` as LLVM IR writes it.
fn spelling(ty: Type) -> String {
    match ty {
        _ if ty.is_vector() => format!("<{} x {}>", ty.lanes(), spelling(ty.element())),
        Type::F16 => "half".into(),
        Type::BF16 => "bfloat".into(),
        Type::F32 => "float".into(),
        Type::F64 => "double".into(),
        Type::P0 => "ptr".into(),
        _ => ty.to_string(),
    }
}
