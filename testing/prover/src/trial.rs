//! Runs both sides of a rewrite in the interpreter: to test what is not proved, and to confirm what
//! a solver has refuted.

use std::fmt::Write;

use legato_mir::interpret::{BigInt, Interpreter, Reason, Stop, Value};
use legato_mir::opcode::Class;
use legato_mir::semantics::BitVector;
use legato_mir::{Function, Imm, Opcode, Program, Type};
use legato_testing::freedom::Freedom;
use legato_testing::{Rng, values};

use crate::refinement::Counterexample;
use crate::rewrite::{Rewrite, instructions};
use crate::smt::Variable;

/// Inputs of at most so many bits take every value.
const EXHAUSTIVE_BITS: u32 = 16;
const STEP_LIMIT: u64 = 1_000_000;
/// What a pointer leads to in a random input.
const BUFFER_BYTES: usize = 4096;
/// Bytes that lie closer than this belong to one object.
const OBJECT_GAP: u64 = 256;
/// The interpreter aligns an object to so many bytes.
const OBJECT_ALIGN: u64 = 16;
/// So many seeds are tried to find the arbitrary bits that a counterexample needs.
const SEEDS: u64 = 64;

#[derive(Default)]
pub struct Inputs {
    arguments: Vec<Value>,
    /// The address and the contents of each object.
    objects: Vec<(u64, Vec<u8>)>,
}

/// What a side has left behind.
struct Outputs {
    results: Vec<Value>,
    objects: Vec<Vec<u8>>,
}

pub enum Outcome {
    /// The sides agree on all inputs, or on all that were tried.
    Passed { is_exhaustive: bool },
    /// With a description of the inputs and of what each side does.
    Failed(String),
    /// The interpreter lacks a function, or no input was defined.
    NotRun,
}

pub struct Trial {
    before: Program,
    after: Program,
    /// Whether a NaN among the results stands for any NaN.
    computes_floats: bool,
}

impl Trial {
    pub fn new(rewrite: &Rewrite) -> Trial {
        let [before, after] = rewrite.programs();
        Trial { computes_floats: computes_floats(&before.bodies[0]), before, after }
    }

    fn types(&self) -> impl Iterator<Item = Type> {
        self.before.bodies[0].signature.params.iter().map(|param| param.ty)
    }

    /// Tries all inputs if there are few, and else `count` random ones.
    pub fn test(&self, count: usize) -> Outcome {
        let bits: u32 = self.types().map(Type::bits).sum();
        if bits > EXHAUSTIVE_BITS {
            return self.sample(count);
        }
        match self.compare_all((0..1 << bits).map(|index| self.nth_inputs(index))) {
            Outcome::Passed { .. } => Outcome::Passed { is_exhaustive: true },
            other => other,
        }
    }

    /// Tries `count` random inputs.
    pub fn sample(&self, count: usize) -> Outcome {
        let mut rng = Rng::with_seed(legato_testing::seed());
        self.compare_all((0..count).map(|_| self.random_inputs(&mut rng)))
    }

    /// Describes the inputs of a counterexample and what the sides do with them, and says whether
    /// that shows the fault.
    pub fn confirm(&self, counterexample: &Counterexample) -> (String, bool) {
        let inputs = self.inputs_of(counterexample);
        for seed in 1..=SEEDS {
            if let Outcome::Failed(report) = self.compare(&inputs, seed, Freedom::RelatedBits) {
                return (report, true);
            }
        }
        (describe_inputs(&inputs), false)
    }

    fn compare_all(&self, all: impl Iterator<Item = Inputs>) -> Outcome {
        let mut outcome = Outcome::NotRun;
        for (seed, inputs) in (1..).zip(all) {
            match self.compare(&inputs, seed, Freedom::IndependentBits) {
                Outcome::NotRun => {}
                failed @ Outcome::Failed(_) => return failed,
                passed => outcome = passed,
            }
        }
        outcome
    }

    fn compare(&self, inputs: &Inputs, seed: u64, freedom: Freedom) -> Outcome {
        let Ok(expected) = run(&self.before, inputs, 0) else { return Outcome::NotRun };
        let found = run(&self.after, inputs, seed);
        let under_seed = |seed| Ok(self.bytes(&run(&self.before, inputs, seed)?));
        let verdict = match &found {
            Ok(found) => freedom.allows(&self.bytes(&expected), &self.bytes(found), under_seed),
            Err(Stop { reason: Reason::Failure(_, why), .. })
                if why.contains("does not provide") =>
            {
                return Outcome::NotRun;
            }
            Err(_) => (1..SEEDS).try_for_each(|seed| under_seed(seed).map(drop)).map(|()| false),
        };
        match verdict {
            Ok(true) => Outcome::Passed { is_exhaustive: false },
            // The first side is undefined for some of its arbitrary bits, and so allows anything.
            Err(_) => Outcome::NotRun,
            Ok(false) => {
                let found = found.map_or_else(|stop| format!("stops: {stop}"), |it| describe(&it));
                let inputs = describe_inputs(inputs);
                Outcome::Failed(format!(
                    "{inputs}@before {}\n@after  {found}\n",
                    describe(&expected)
                ))
            }
        }
    }

    fn bytes(&self, outputs: &Outputs) -> Vec<u8> {
        let lanes = outputs.results.iter().flat_map(Value::lanes);
        let is_any_nan = |lane: &Value| self.computes_floats && values::is_nan(lane);
        let canonical = lanes.map(|it| if is_any_nan(&it) { Value::new(it.ty(), -1) } else { it });
        canonical.flat_map(|lane| lane.to_bytes()).chain(outputs.objects.concat()).collect()
    }

    /// The inputs whose values, side by side, have the bits of `index`.
    fn nth_inputs(&self, mut index: u64) -> Inputs {
        let mut inputs = Inputs::default();
        for ty in self.types() {
            inputs.arguments.push(Value::new(ty, index));
            index >>= ty.bits();
        }
        inputs
    }

    fn random_inputs(&self, rng: &mut Rng) -> Inputs {
        let func = &self.before.bodies[0];
        let touches_memory = instructions(func).any(|inst| {
            let opcode = func[inst].opcode;
            opcode.is_load() || opcode.has_side_effects() && !opcode.is_terminator()
        });
        let small = self.types().next().map_or(1, |ty| ty.element_bits().max(ty.lanes()));
        let mut inputs = Inputs::default();
        for ty in self.types() {
            if ty == Type::P0 && touches_memory {
                let address = (inputs.objects.len() as u64 + 1) << 32;
                let mut contents = vec![0; BUFFER_BYTES];
                rng.fill(&mut contents);
                inputs.objects.push((address, contents));
                inputs.arguments.push(Value::pointer(address));
            } else {
                inputs.arguments.push(values::random(rng, ty, small));
            }
        }
        inputs
    }

    fn inputs_of(&self, Counterexample { model, bytes, .. }: &Counterexample) -> Inputs {
        let mut arguments: Vec<Value> = self.types().map(|ty| Value::new(ty, 0)).collect();
        for (term, value) in model {
            if let Some(Variable::Parameter { index, offset }) = term.as_variable() {
                let part = Value::new(Type::int(term.width()), BigInt::from(value.clone()));
                arguments[index] = arguments[index].insert(&part, offset);
            }
        }
        let number = |term| u64::try_from(&model[term]).expect("it is an address or a byte");
        let mut bytes: Vec<[u64; 2]> =
            bytes.iter().map(|pair| pair.each_ref().map(number)).collect();
        bytes.sort_unstable();
        let mut objects: Vec<(u64, Vec<u8>)> = Vec::new();
        for [address, byte] in bytes {
            let is_far = |(start, contents): &(u64, Vec<u8>)| {
                address - start > contents.len() as u64 + OBJECT_GAP
            };
            if objects.last().is_none_or(is_far) {
                objects.push((address, Vec::new()));
            }
            let (start, contents) = objects.last_mut().expect("there is one by now");
            contents.resize((address - *start) as usize, 0);
            contents.push(byte as u8);
        }
        Inputs { arguments, objects }
    }
}

/// The interpreter chooses the objects' addresses, so each pointer moves with the nearest object.
fn run(program: &Program, inputs: &Inputs, seed: u64) -> Result<Outputs, Stop> {
    let mut interpreter = Interpreter::new(program, seed);
    interpreter.set_step_limit(STEP_LIMIT);
    let mut places = Vec::new();
    for (address, contents) in &inputs.objects {
        let padding = vec![0; (address % OBJECT_ALIGN) as usize];
        places.push(
            interpreter.allocate(&[&padding, &contents[..]].concat())? + padding.len() as u64,
        );
    }
    let relocate = |argument: &Value| {
        let distance = |&((start, _), _): &(&(u64, _), &u64)| start.abs_diff(argument.to_u64());
        match inputs.objects.iter().zip(&places).min_by_key(distance) {
            Some(((start, _), place)) if argument.ty() == Type::P0 => {
                Value::pointer(argument.to_u64().wrapping_sub(*start).wrapping_add(*place))
            }
            _ => argument.clone(),
        }
    };
    let arguments: Vec<Value> = inputs.arguments.iter().map(relocate).collect();
    let results = interpreter.call(program.module.functions[0].symbol, &arguments)?;
    let mut objects = Vec::new();
    for ((_, contents), &place) in inputs.objects.iter().zip(&places) {
        objects.push(interpreter.read(place, contents.len() as u64)?.to_vec());
    }
    Ok(Outputs { results, objects })
}

fn computes_floats(func: &Function) -> bool {
    instructions(func).any(|inst| {
        let opcode = func[inst].opcode;
        let [ty, other] = func.types(inst);
        let converts = matches!(func[inst].imm, Imm::Mem(_)) && ty.is_float() && ty != other;
        let changes_sign = matches!(opcode, Opcode::Fneg | Opcode::Fabs | Opcode::Fcopysign);
        converts
            || matches!(opcode.form().classes[0], Class::Float | Class::FloatVector)
                && !changes_sign
    })
}

fn describe_inputs(inputs: &Inputs) -> String {
    let mut text = String::new();
    for (index, argument) in inputs.arguments.iter().enumerate() {
        _ = writeln!(text, "%{index} = {argument:?}");
    }
    for (address, contents) in &inputs.objects {
        _ = writeln!(text, "memory at {address:#X} = {contents:02X?}");
    }
    text
}

fn describe(Outputs { results, objects }: &Outputs) -> String {
    match objects[..] {
        [] => format!("gives {results:?}"),
        _ => format!("gives {results:?} and leaves {objects:02X?}"),
    }
}
