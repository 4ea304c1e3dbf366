//! A function from bytes to bytes, and the judge of whether other code does the same.

use std::fmt::{self, Write};

use fastrand::Rng;
use legato_mir::interpret::{Interpreter, Stop, Value};
use legato_mir::{
    Align, Builder, Call, Callee, Cursor, Definition, Function, Id, Mem, Module, Param, Position,
    Program, Reg, Stage, Symbol, SymbolData, SymbolKind, Type, Verifier, text,
};

use crate::freedom::Freedom;
use crate::values;

/// An input of at most so many bits takes every value.
const EXHAUSTIVE_BITS: u32 = 8;

/// The function `@kernel(p0, p0)`. It reads its inputs, packed without padding, from the first
/// pointer and writes its outputs to the second.
#[derive(Clone)]
pub struct Kernel {
    pub program: Program,
    inputs: Vec<Type>,
    outputs: Vec<Type>,
    /// Whether a NaN among the outputs stands for any NaN.
    pub(crate) computes_floats: bool,
    freedom: Freedom,
}

/// An input for which a kernel's behaviour is defined, and one right output.
pub struct Sample {
    pub input: Vec<u8>,
    pub output: Vec<u8>,
}

/// Builds a kernel.
pub(crate) struct Draft {
    pub func: Function,
    pub cursor: Cursor,
    /// The functions that it calls. The first has symbol 1.
    pub callees: Vec<Function>,
    inputs: Vec<Type>,
    outputs: Vec<Type>,
}

fn size(types: &[Type]) -> u32 {
    types.iter().map(|ty| ty.bytes()).sum()
}

impl Draft {
    pub fn new() -> Draft {
        let mut func = Function::default();
        for _ in 0..2 {
            func.add_param(Type::P0.into());
        }
        Draft {
            cursor: Cursor::End(func.add_block()),
            func,
            callees: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
        }
    }

    pub fn builder(&mut self) -> Builder<'_> {
        Builder::new(&mut self.func, self.cursor)
    }

    /// The address of a new input.
    pub fn add_input(&mut self, ty: Type) -> Reg {
        let base = self.func.params[0];
        let offset = size(&self.inputs);
        self.inputs.push(ty);
        self.builder().offset(base, offset.into())
    }

    /// The address of a new output.
    pub fn add_output(&mut self, ty: Type) -> Reg {
        let base = self.func.params[1];
        let offset = size(&self.outputs);
        self.outputs.push(ty);
        self.builder().offset(base, offset.into())
    }

    /// Loads a new input.
    pub fn read(&mut self, ty: Type) -> Reg {
        let address = self.add_input(ty);
        self.builder().load(address, Mem::new(ty, Align::ONE))
    }

    /// Stores `value` as a new output.
    pub fn write(&mut self, value: Reg) {
        let ty = self.func.ty(value);
        let address = self.add_output(ty);
        self.builder().store(value, address, Mem::new(ty, Align::ONE));
    }

    pub fn constant(&mut self, value: &Value) -> Reg {
        let mut builder = self.builder();
        let lane = |lane: Value| {
            builder.wide_constant(lane.ty(), |_, word| lane.extract(Type::I64, 64 * word).to_u64())
        };
        let lanes: Vec<Reg> = value.lanes().map(lane).collect();
        if value.ty().is_vector() { builder.build_vector(&lanes) } else { lanes[0] }
    }

    /// The kernel, if it verifies.
    pub fn finish(mut self, freedom: Freedom) -> Result<Kernel, legato_mir::Diagnostic> {
        self.builder().ret(&[]);
        let mut module = Module::default();
        let bodies: Vec<Function> = [self.func].into_iter().chain(self.callees).collect();
        for (index, body) in bodies.iter().enumerate() {
            let name = if index == 0 { "kernel".into() } else { format!("callee{index}") };
            let declared = SymbolData::external(name, SymbolKind::Function(body.signature.clone()));
            let symbol =
                module.symbols.push(SymbolData { defined: true, dso_local: true, ..declared });
            module.functions.push(Definition::new(symbol, Align::ONE, Position::NONE));
        }
        let mut verifier = Verifier::default();
        for body in &bodies {
            verifier.verify(&module, body, Stage::Generic)?;
        }
        let program = Program { module, bodies };
        Ok(Kernel {
            program,
            inputs: self.inputs,
            outputs: self.outputs,
            computes_floats: false,
            freedom,
        })
    }
}

impl Kernel {
    /// The kernel that calls `callee`. A pointer that it takes leads to sixteen bytes of input.
    pub fn calling(callee: Function) -> Kernel {
        let mut draft = Draft::new();
        let signature = callee.signature.clone();
        let argument = |param: &Param| {
            if param.ty == Type::P0 { draft.add_input(Type::I128) } else { draft.read(param.ty) }
        };
        let uses: Vec<Reg> = signature.params.iter().map(argument).collect();
        let defs: Vec<Reg> =
            signature.results.iter().map(|result| draft.func.add_reg(result.ty)).collect();
        let args = draft.func.add_abis(signature.params.iter().map(|param| param.abi));
        let results = draft.func.add_abis(signature.results.iter().map(|result| result.abi));
        let call = Call::new(Callee::Symbol(Symbol::new(1)), args, results);
        draft.builder().call(call, &defs, &uses);
        for &result in &defs {
            draft.write(result);
        }
        draft.callees.push(callee);
        Kernel { computes_floats: true, ..draft.finish(Freedom::RelatedBits).unwrap() }
    }

    /// Every input if there are few, else `count` random ones, less those for which the kernel is
    /// undefined. A random function must be defined for all.
    pub fn samples(&self, rng: &mut Rng, count: usize) -> Vec<Sample> {
        let bits: u32 = self.inputs.iter().map(|ty| ty.bits()).sum();
        let inputs: Vec<Vec<u8>> = if bits <= EXHAUSTIVE_BITS {
            (0..1 << bits).map(|index| self.nth_input(index)).collect()
        } else {
            (0..count).map(|_| self.random_input(rng)).collect()
        };
        let mut samples = Vec::new();
        for input in inputs {
            match self.run(&self.program, &input, 0) {
                Ok(output) => samples.push(Sample { input, output }),
                Err(stop) if self.freedom == Freedom::None => panic!("{self}is undefined: {stop}"),
                Err(_) => {}
            }
        }
        samples
    }

    /// The input whose values, side by side, have the bits of `index`.
    fn nth_input(&self, mut index: u64) -> Vec<u8> {
        let mut bytes = Vec::new();
        for &ty in &self.inputs {
            bytes.extend(Value::new(ty, index).to_bytes());
            index >>= ty.bits();
        }
        bytes
    }

    fn random_input(&self, rng: &mut Rng) -> Vec<u8> {
        let small = self.inputs.first().map_or(1, |ty| ty.element_bits().max(ty.lanes()));
        self.inputs.iter().flat_map(|&ty| values::random(rng, ty, small).to_bytes()).collect()
    }

    /// Interprets `program`, which is this kernel's or was made from it.
    pub fn run(&self, program: &Program, input: &[u8], seed: u64) -> Result<Vec<u8>, Stop> {
        let mut interpreter = Interpreter::new(program, seed);
        let length = size(&self.outputs) as usize;
        let input = interpreter.allocate(input)?;
        let output = interpreter.allocate(&vec![0; length])?;
        let kernel = program.module.functions[0].symbol;
        interpreter.call(kernel, &[Value::pointer(input), Value::pointer(output)])?;
        Ok(interpreter.read(output, length as u64)?.to_vec())
    }

    /// Interprets `program`, which a pass made from this kernel's, and panics where they differ.
    pub fn compare(&self, rng: &mut Rng, program: &Program, count: usize) {
        let samples = self.samples(rng, count);
        // One instruction may be a division by the constant zero.
        let may_be_undefined = self.freedom == Freedom::IndependentBits;
        assert!(may_be_undefined || !samples.is_empty(), "{self}is undefined for each input");
        for sample in samples {
            let verdict = match self.run(program, &sample.input, rng.u64(..)) {
                Ok(output) => self.judge(&sample, &output),
                Err(stop) => Err(format!("{self}{stop}\n")),
            };
            if let Err(report) = verdict {
                panic!("{report}after it became\n{}", text::print(program));
            }
        }
    }

    /// Says how `output` differs from what the kernel may give for the sample, if it does.
    pub fn judge(&self, sample: &Sample, output: &[u8]) -> Result<(), String> {
        let expected = self.with_canonical_nans(&sample.output);
        let found = self.with_canonical_nans(output);
        let under_seed =
            |seed| Ok(self.with_canonical_nans(&self.run(&self.program, &sample.input, seed)?));
        match self.freedom.allows(&expected, &found, under_seed) {
            Ok(true) => return Ok(()),
            Ok(false) => {}
            Err(stop) => {
                return Err(format!("{self}is undefined for some arbitrary bits: {stop}\n"));
            }
        }
        let mut report = format!("{self}  inputs: {:?}\n", decode(&self.inputs, &sample.input));
        let pairs = decode(&self.outputs, &expected).into_iter().zip(decode(&self.outputs, &found));
        for (index, (expected, found)) in pairs.enumerate() {
            if expected != found {
                _ = writeln!(report, "  output {index} is {found:?}, not {expected:?}");
            }
        }
        Err(report)
    }

    /// `output` with all ones in place of each NaN that stands for any.
    fn with_canonical_nans(&self, output: &[u8]) -> Vec<u8> {
        let mut rest = output;
        let canonical = |&ty: &Type| {
            let bytes = rest.split_off(..ty.bytes() as usize).unwrap();
            if !self.computes_floats || !ty.is_float() {
                return bytes.to_vec();
            }
            let lane =
                |lane: Value| if values::is_nan(&lane) { Value::new(lane.ty(), -1) } else { lane };
            Value::join(ty, Value::from_bytes(ty, bytes).lanes().map(lane)).to_bytes()
        };
        self.outputs.iter().flat_map(canonical).collect()
    }
}

/// The values of `types` that are packed in `bytes`.
fn decode(types: &[Type], mut bytes: &[u8]) -> Vec<Value> {
    let value = |&ty: &Type| Value::from_bytes(ty, bytes.split_off(..ty.bytes() as usize).unwrap());
    types.iter().map(value).collect()
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&text::print(&self.program))
    }
}
