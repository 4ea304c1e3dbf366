//! The call stack: frames, arguments, results and variable argument lists.
//!
//! The extra arguments of a variadic call lie in one stack object, each in a whole number of
//! words. A `va_list` holds the address of the next one.

use super::memory::Kind;
use super::value::Noise;
use super::{Interpreter, Outcome, Reason, Value, libc, runtime};
use crate::{Abi, Align, Callee, Function, Id, Inst, Passing, Reg, Type};

/// How many registers all frames may have, counting [`FRAME_COST`] more for each frame.
const STACK_CAPACITY: usize = 1 << 24;
const FRAME_COST: usize = 16;
const WORD: u32 = 8;

pub(super) type Argument = (Value, Abi);

pub(super) struct Frame<'p> {
    pub func: &'p Function,
    /// The address of the function.
    pub address: u64,
    /// The instruction that is running. In all frames but the last, it is a call.
    pub inst: Inst,
    first_register: usize,
    /// The addresses of the frame's memory, in rising order. The slots come first.
    pub objects: Vec<u64>,
    /// The memory's frontier before the first `G_DYN_STACKALLOC`.
    pub stack_base: u64,
    pub variadic_arguments: u64,
}

impl Frame<'_> {
    pub fn advance(&mut self) {
        self.inst = self.func.next_inst(self.inst).expect("a block ends with a terminator");
    }
}

/// Whether the interpreter has a function of this name.
pub(super) fn is_provided(name: &str) -> bool {
    libc::find(name).is_some() || runtime::find(name).is_some()
}

/// `argument` as a receiver sees it that expects a `ty`. As in a machine register, an integer may
/// change its width.
fn receive((value, abi): &Argument, ty: Type, noise: &mut Noise) -> Outcome<Value> {
    let is_word = |ty: Type| !ty.is_vector() && !ty.is_float() && ty.bits() <= 64;
    let passed = value.ty();
    ensure!(passed == ty || is_word(passed) && is_word(ty), "{passed} is passed where {ty} is due");
    Ok(value.resize(ty, abi.extension, noise))
}

/// `argument` as a receiver sees it that knows no types: an integer fills whole words.
fn promote((value, abi): &Argument, noise: &mut Noise) -> Value {
    let ty = value.ty();
    let ty = if ty.is_scalar_int() { Type::int(ty.bits().next_multiple_of(64)) } else { ty };
    value.resize(ty, abi.extension, noise)
}

impl<'p> Interpreter<'p> {
    pub(super) fn frame(&self) -> &Frame<'p> {
        self.frames.last().expect("a function is running")
    }

    pub(super) fn frame_mut(&mut self) -> &mut Frame<'p> {
        self.frames.last_mut().expect("a function is running")
    }

    pub(super) fn get(&self, reg: Reg) -> Value {
        let value = self.registers[self.frame().first_register + reg.index()].clone();
        value.expect("a definition dominates its uses")
    }

    pub(super) fn set(&mut self, reg: Reg, value: Value) {
        let index = self.frame().first_register + reg.index();
        self.registers[index] = Some(value);
    }

    pub(super) fn call_from(&mut self, func: &Function, inst: Inst, uses: &[Value]) -> Outcome<()> {
        let call = func.call(inst);
        let args = uses.iter().cloned().zip(func.abis(call.args).iter().copied()).collect();
        let results = match call.callee {
            Callee::Symbol(symbol) => self.start_call(self.addresses[symbol], args)?,
            Callee::Indirect => self.start_call(uses[uses.len() - 1].to_u64(), args)?,
            Callee::Library(name) => Some(self.call_provided(&name, &args)?),
        };
        let Some(mut results) = results else { return Ok(()) };
        // Legalized code takes an `i128` or an `f128` from the runtime as two words.
        if let ([wide], [_, _]) = (&results[..], func.defs(inst))
            && wide.ty().bits() == Type::I128.bits()
        {
            results = vec![wide.extract(Type::I64, 0), wide.extract(Type::I64, 64)];
        }
        self.finish_call(results.into_iter().map(|value| (value, Abi::default())).collect())
    }

    /// Enters a function of the program, or runs a provided one and returns its results.
    pub(super) fn start_call(
        &mut self,
        address: u64,
        args: Vec<Argument>,
    ) -> Outcome<Option<Vec<Value>>> {
        let Some((Kind::Code(symbol), _)) = self.memory.object_at(address) else {
            return Err(Reason::Fault("the callee is no function".into()));
        };
        match self.bodies[symbol] {
            Some(func) => {
                self.push_frame(func, address, args)?;
                Ok(None)
            }
            None => self.call_provided(&self.program.module.symbols[symbol].name, &args).map(Some),
        }
    }

    fn call_provided(&mut self, name: &str, args: &[Argument]) -> Outcome<Vec<Value>> {
        let args: Vec<_> = args.iter().map(|arg| promote(arg, &mut self.noise)).collect();
        match (libc::find(name), runtime::find(name)) {
            (Some((arity, function)), _) => {
                ensure!(args.len() >= arity, "too few arguments for `{name}`");
                Ok(function(self, &args)?.into_iter().collect())
            }
            (_, Some(routine)) => Ok(vec![routine.call(name, &args, &mut self.noise)?]),
            _ => Err(Reason::unsupported(format!("the interpreter does not provide `{name}`"))),
        }
    }

    fn push_frame(
        &mut self,
        func: &'p Function,
        address: u64,
        mut args: Vec<Argument>,
    ) -> Outcome<()> {
        let expected = func.params.len();
        let passed = args.len();
        ensure!(
            passed >= expected,
            "too few arguments: {passed} where the callee takes {expected}"
        );
        let first_register = self.registers.len();
        ensure!(first_register + FRAME_COST * self.frames.len() < STACK_CAPACITY, "stack overflow");
        self.registers.resize(first_register + func.reg_count(), None);
        self.frames.push(Frame {
            func,
            address,
            inst: func.first_inst(func.entry()).expect("a block has a terminator"),
            first_register,
            objects: Vec::new(),
            stack_base: 0,
            variadic_arguments: 0,
        });
        for slot in func.slots.iter() {
            self.allocate_on_stack(slot.size.into(), slot.align)?;
        }
        for (value, abi) in &mut args {
            if let Passing::ByValue(size) = abi.passing {
                let copy = self.allocate_on_stack(size.into(), abi.align)?;
                self.memory.copy_bytes(copy, value.to_u64(), size.into())?;
                *value = Value::pointer(copy);
            }
        }
        for (&reg, arg) in func.params.iter().zip(&args) {
            let value = receive(arg, func.ty(reg), &mut self.noise)?;
            self.set(reg, value);
        }
        if func.signature.variadic {
            self.frame_mut().variadic_arguments =
                self.lay_out_variadic_arguments(&args[expected..])?;
        }
        self.frame_mut().stack_base = self.memory.frontier();
        Ok(())
    }

    pub(super) fn pop_frame(&mut self) {
        if let Some(frame) = self.frames.pop() {
            for object in frame.objects {
                self.memory.release(object);
            }
            self.registers.truncate(frame.first_register);
        }
    }

    pub(super) fn return_with(&mut self, values: &[Value]) -> Outcome<()> {
        let abis = self.frame().func.signature.results.iter().map(|result| result.abi);
        let results = values.iter().cloned().zip(abis).collect();
        self.pop_frame();
        if self.frames.is_empty() { Ok(()) } else { self.finish_call(results) }
    }

    /// Gives the running call its results, and moves past it.
    fn finish_call(&mut self, results: Vec<Argument>) -> Outcome<()> {
        let Frame { func, inst, .. } = *self.frame();
        let expected = func.defs(inst).len();
        let passed = results.len();
        ensure!(passed >= expected, "too few results: {passed} where the call takes {expected}");
        for (&reg, result) in func.defs(inst).iter().zip(&results) {
            let value = receive(result, func.ty(reg), &mut self.noise)?;
            self.set(reg, value);
        }
        match func.blocks_of(inst).first() {
            Some(&normal) => self.enter_block(func, func.block_of(inst), normal),
            None => self.frame_mut().advance(),
        }
        Ok(())
    }

    fn lay_out_variadic_arguments(&mut self, extra: &[Argument]) -> Outcome<u64> {
        let mut bytes = Vec::new();
        for arg in extra {
            bytes.extend(promote(arg, &mut self.noise).to_bytes());
            bytes.resize(bytes.len().next_multiple_of(WORD as usize), 0);
        }
        let address = self.allocate_on_stack(bytes.len() as u64, Align::ONE)?;
        self.memory.write(address, &bytes)?;
        Ok(address)
    }

    pub(super) fn read_va_list(&self, list: u64) -> Outcome<u64> {
        Ok(Value::from_bytes(Type::P0, self.memory.read(list, WORD.into())?).to_u64())
    }

    pub(super) fn write_va_list(&mut self, list: u64, next: u64) -> Outcome<()> {
        self.memory.write(list, &next.to_le_bytes())
    }

    pub(super) fn next_variadic_argument(&mut self, list: u64, ty: Type) -> Outcome<Value> {
        let next = self.read_va_list(list)?;
        let value = Value::from_bytes(ty, self.memory.read(next, ty.bytes().into())?);
        self.write_va_list(list, next + u64::from(ty.bytes().next_multiple_of(WORD)))?;
        Ok(value)
    }
}
