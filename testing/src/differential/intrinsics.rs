//! Random chains of a target's own intrinsics through legato, beside llc.
//!
//! The signatures come from the target's table, so a new row is tested without a change here. A
//! chain has repeated calls, unused results and loops, which the optimizer merges, removes and hoists.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::Command;

use fastrand::Rng;
use legato_mir::Type;

use super::batch::MODULE;
use super::{Batch, Generator, Lines, Options, Outcome, Runtime};
use crate::suite::{LLC, Machine};

const DRIVER: &str = include_str!("ir/driver.c");

/// One signature of an intrinsic whose results depend only on its operands.
pub struct Intrinsic {
    /// Without `llvm.`.
    pub name: String,
    pub operands: Vec<Operand>,
    pub results: Vec<Type>,
    /// The bits of a scalar result that LLVM defines, if those are not all.
    pub mask: Option<u64>,
}

#[derive(Clone, Copy)]
pub enum Operand {
    Value(Type),
    /// A constant up to this one.
    Immediate(Type, u64),
}

pub struct Intrinsics {
    legato: PathBuf,
    runtime: Runtime,
    intrinsics: Vec<Intrinsic>,
    /// A value of `target-features` that has all that they need.
    features: &'static str,
}

impl Intrinsics {
    pub fn new(
        legato: PathBuf,
        machine: Machine,
        intrinsics: Vec<Intrinsic>,
        features: &'static str,
    ) -> Intrinsics {
        Intrinsics { legato, runtime: Runtime::new(machine, DRIVER), intrinsics, features }
    }

    pub fn tools(machine: Machine) -> Vec<&'static str> {
        [machine.tools(), vec![LLC]].concat()
    }

    fn llc_arguments(&self, level: &'static str) -> [&'static str; 4] {
        [level, "-filetype=obj", "-relocation-model=pic", MODULE]
    }

    /// Consecutive seeds start with each intrinsic in turn.
    fn write_case(&self, index: usize, seed: u64) -> String {
        let mut chain = Chain { rng: Rng::with_seed(seed), ..Chain::default() };
        chain.call(&self.intrinsics[seed as usize % self.intrinsics.len()]);
        let entry = std::mem::take(&mut chain.text);
        for _ in 0..chain.rng.u32(..6) {
            let intrinsic = &self.intrinsics[chain.rng.usize(..self.intrinsics.len())];
            chain.call(intrinsic);
        }
        let trips = chain.rng.u32(1..4);
        format!(
            "; Seed {seed}
define void @case{index}(ptr %in, ptr %out) #0 {{
entry:
{entry}  br label %loop
loop:
  %trip = phi i32 [ 0, %entry ], [ %next, %loop ]
{}  %next = add i32 %trip, 1
  %again = icmp ult i32 %next, {trips}
  br i1 %again, label %loop, label %done
done:
  ret void
}}
",
            chain.text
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
        text += &format!("attributes #0 = {{ \"target-features\"=\"{}\" }}\n", self.features);
        batch.write(MODULE, &text);
        self.runtime.run_peer_cached(batch, LLC, &self.llc_arguments("-O2"), &text)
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
        vec![self.runtime.run_peer(batch, LLC, &self.llc_arguments("-O0"))]
    }
}

/// The text of a run of calls, each of which may use the results of earlier ones.
#[derive(Default)]
struct Chain {
    rng: Rng,
    text: String,
    values: Vec<(Type, String)>,
    name_count: u32,
    output_bytes: u32,
}

impl Chain {
    fn call(&mut self, intrinsic: &Intrinsic) {
        let arguments: Vec<String> =
            intrinsic.operands.iter().map(|&it| self.argument(it)).collect();
        let types: Vec<String> = intrinsic.results.iter().map(|&ty| spelling(ty)).collect();
        let result = match &types[..] {
            [only] => only.clone(),
            _ => format!("{{ {} }}", types.join(", ")),
        };
        let call = format!("call {result} @llvm.{}({})", intrinsic.name, arguments.join(", "));
        for _ in 0..self.rng.u32(1..=2) {
            let whole = self.assign(&call);
            for (index, &ty) in intrinsic.results.iter().enumerate() {
                let mut value = match types.len() {
                    1 => whole.clone(),
                    _ => self.assign(&format!("extractvalue {result} {whole}, {index}")),
                };
                if let Some(mask) = intrinsic.mask {
                    value = self.assign(&format!("and {ty} {value}, {mask}"));
                }
                if self.rng.u32(..5) > 0 {
                    self.store(ty, &value);
                }
                self.values.push((ty, value));
            }
        }
    }

    fn argument(&mut self, operand: Operand) -> String {
        let (ty, value) = match operand {
            Operand::Immediate(ty, max) => (ty, self.rng.u64(..=max).to_string()),
            Operand::Value(ty) => (ty, self.value(ty)),
        };
        format!("{} {value}", spelling(ty))
    }

    /// An earlier value, a small constant, or a new load.
    fn value(&mut self, ty: Type) -> String {
        let earlier: Vec<&String> =
            self.values.iter().filter(|it| it.0 == ty).map(|it| &it.1).collect();
        match (self.rng.u32(..6), self.rng.choice(earlier)) {
            (0..=2, Some(earlier)) => earlier.clone(),
            (3, _) if ty.is_int() && ty.is_vector() => {
                format!("splat ({} {})", spelling(ty.element()), self.rng.i32(-3..40))
            }
            (3 | 4, _) if ty.is_scalar_int() => self.rng.i32(-3..70).to_string(),
            _ => self.load(ty),
        }
    }

    fn load(&mut self, ty: Type) -> String {
        // The driver's input has 128 bytes for each size of integer, then 256 for each of float.
        let part = match ty.element() {
            Type::F32 => 512,
            Type::F64 => 768,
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

    fn store(&mut self, ty: Type, value: &str) {
        let address =
            self.assign(&format!("getelementptr i8, ptr %out, i64 {}", self.output_bytes));
        self.output_bytes += ty.bytes();
        writeln!(self.text, "  store {} {value}, ptr {address}, align 1", spelling(ty)).unwrap();
    }

    fn assign(&mut self, instruction: &str) -> String {
        self.name_count += 1;
        writeln!(self.text, "  %v{} = {instruction}", self.name_count).unwrap();
        format!("%v{}", self.name_count)
    }
}

/// `ty` as LLVM IR writes it.
fn spelling(ty: Type) -> String {
    match ty {
        _ if ty.is_vector() => format!("<{} x {}>", ty.lanes(), spelling(ty.element())),
        Type::F32 => "float".into(),
        Type::F64 => "double".into(),
        _ => ty.to_string(),
    }
}
