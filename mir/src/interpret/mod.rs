//! Runs MIR directly: the reference meaning of every opcode, at any width and shape.
//!
//! The program must verify, at any stage. What is arbitrary comes from a seeded generator, so
//! code that relies on it gives different results under different seeds. What is undefined stops
//! the program with a [`Stop`]. Nothing touches the memory or the stack of the host.

/// Stops the program with this message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::interpret::Reason::Fault(format!($($message)*)));
        }
    };
}

mod calls;
mod evaluate;
mod execute;
mod float;
mod integer;
mod libc;
mod memory;
mod printf;
mod runtime;
mod value;

use std::fmt;
use std::io::Write;

pub use num_bigint::BigInt;
pub use value::Value;

use crate::{
    Abi, Align, Diagnostic, DiagnosticKind, Function, IdVec, InputLocation, Linkage, Origin,
    Position, Program, Symbol, SymbolKind, Type,
};
use calls::Frame;
use memory::{Kind, Memory};
use value::Noise;

/// Why a program did not return.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// It called `exit`.
    Exit(i32),
    /// It ran a `G_TRAP` or called `abort`.
    Trap,
    StepLimit,
    /// It did something undefined.
    Fault(String),
    /// The interpreter cannot go on, as when it does not provide what the program needs.
    Failure(DiagnosticKind, String),
}

impl Reason {
    fn unsupported(message: String) -> Reason {
        Reason::Failure(DiagnosticKind::Unsupported, message)
    }
}

type Outcome<T> = Result<T, Reason>;

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Reason::Exit(status) => write!(f, "the program exited with status {status}"),
            Reason::Trap => f.write_str("the program trapped"),
            Reason::StepLimit => f.write_str("the program reached the step limit"),
            Reason::Fault(message) | Reason::Failure(_, message) => f.write_str(message),
        }
    }
}

/// Why a program stopped, and at which instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stop {
    pub reason: Reason,
    pub location: InputLocation,
    /// The name of the function that was running.
    pub function: Option<String>,
}

impl From<Reason> for Stop {
    fn from(reason: Reason) -> Self {
        Stop { reason, location: InputLocation::default(), function: None }
    }
}

impl From<Stop> for Diagnostic {
    fn from(stop: Stop) -> Self {
        let kind = match stop.reason {
            Reason::Failure(kind, _) => kind,
            _ => DiagnosticKind::Fault,
        };
        let diagnostic = Diagnostic::new(stop.location, stop.to_string()).of_kind(kind);
        match &stop.function {
            Some(name) => diagnostic.in_function(name, Position::NONE),
            None => diagnostic,
        }
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.reason.fmt(f)
    }
}

impl std::error::Error for Stop {}

/// A running program. Its globals and its heap last from one call to the next.
pub struct Interpreter<'p> {
    program: &'p Program,
    bodies: IdVec<Symbol, Option<&'p Function>>,
    addresses: IdVec<Symbol, u64>,
    memory: Memory,
    noise: Noise,
    /// The functions that have not returned, the running one last.
    frames: Vec<Frame<'p>>,
    /// The registers of all frames. One is `None` until its definition has run.
    registers: Vec<Option<Value>>,
    /// What the pinned register holds.
    pinned: u64,
    step_limit: u64,
    /// Where output goes. Without a writer, it collects in `buffer`.
    writer: Option<Box<dyn Write + 'p>>,
    buffer: Vec<u8>,
}

impl<'p> Interpreter<'p> {
    pub fn new(program: &'p Program, seed: u64) -> Self {
        let module = &program.module;
        let mut bodies = IdVec::filled(module.symbols.len(), None);
        for (definition, body) in module.functions.iter().zip(&program.bodies) {
            bodies[definition.symbol] = Some(body);
        }
        let mut interpreter = Interpreter {
            program,
            bodies,
            addresses: IdVec::filled(module.symbols.len(), 0),
            memory: Memory::default(),
            noise: Noise::new(seed),
            frames: Vec::new(),
            registers: Vec::new(),
            pinned: 0,
            step_limit: u64::MAX,
            writer: None,
            buffer: Vec::new(),
        };
        interpreter.place_symbols();
        interpreter.initialize_data();
        interpreter
    }

    /// Limits how many instructions each call from the host may run. There is no limit at first.
    pub fn set_step_limit(&mut self, steps: u64) {
        self.step_limit = steps;
    }

    /// Sends what the program prints to `writer`, and no longer to the buffer.
    pub fn set_output(&mut self, writer: impl Write + 'p) {
        self.writer = Some(Box::new(writer));
    }

    /// Empties the buffer of what the program has printed.
    pub fn take_output(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.buffer)
    }

    /// Calls a function, with arguments that suit the signature of its body.
    pub fn call(&mut self, function: Symbol, args: &[Value]) -> Result<Vec<Value>, Stop> {
        let params = self.bodies[function].map_or(&[][..], |body| &body.signature.params);
        let abis = params.iter().map(|param| param.abi).chain(std::iter::repeat(Abi::default()));
        let results = self.run(function, args.iter().cloned().zip(abis).collect());
        let results = results.map_err(|stop| Stop { function: self.running_function(), ..stop });
        while !self.frames.is_empty() {
            self.pop_frame();
        }
        let flushed = self.writer.as_mut().map_or(Ok(()), Write::flush);
        if let Ok(_) | Err(Stop { reason: Reason::Exit(_), .. }) = results {
            flushed.map_err(libc::output_error)?;
        }
        results
    }

    fn running_function(&self) -> Option<String> {
        let module = &self.program.module;
        let address = self.frames.last()?.address;
        let running = module.functions.iter().find(|it| self.addresses[it.symbol] == address)?;
        Some(module.symbols[running.symbol].name.clone())
    }

    /// Runs `main` and returns the exit status. `args` starts with the program's name.
    pub fn run_main(&mut self, args: &[impl AsRef<[u8]>]) -> Result<i32, Stop> {
        let main = self.program.module.find("main");
        let main = main.ok_or_else(|| {
            Reason::Failure(DiagnosticKind::Invalid, "the program has no @main".into())
        })?;
        let mut table = Vec::new();
        for arg in args {
            table.extend(self.allocate(&[arg.as_ref(), &[0]].concat())?.to_le_bytes());
        }
        // The null that ends the arguments is also the empty environment.
        let environment = table.len() as u64;
        table.extend([0; 8]);
        let table = self.allocate(&table)?;
        let count = Value::new(Type::I32, args.len());
        let args = [count, Value::pointer(table), Value::pointer(table + environment)];
        match self.call(main, &args) {
            Ok(results) => Ok(results.first().map_or(0, |status| status.to_u64() as i32)),
            Err(Stop { reason: Reason::Exit(status), .. }) => Ok(status),
            Err(stop) => Err(stop),
        }
    }

    pub fn address_of(&self, symbol: Symbol) -> u64 {
        self.addresses[symbol]
    }

    /// Puts `bytes` on the heap, as if by `malloc`, and returns their address.
    pub fn allocate(&mut self, bytes: &[u8]) -> Result<u64, Stop> {
        let (address, room) = self.memory.allocate(Kind::Heap, bytes.len() as u64, Align::ONE)?;
        room.copy_from_slice(bytes);
        Ok(address)
    }

    pub fn read(&self, address: u64, length: u64) -> Result<&[u8], Stop> {
        Ok(self.memory.read(address, length)?)
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Stop> {
        Ok(self.memory.write(address, bytes)?)
    }

    /// Gives each symbol an address. A block's is its function's plus its index.
    fn place_symbols(&mut self) {
        let module = &self.program.module;
        for (id, symbol) in module.symbols.enumerate().filter(|(_, symbol)| !symbol.defined) {
            if symbol.linkage != Linkage::Weak || calls::is_provided(&symbol.name) {
                self.addresses[id] = self.memory.reserve(Kind::Code(id), 1, Align::ONE);
            }
        }
        for (function, body) in module.functions.iter().zip(&self.program.bodies) {
            let size = body.block_count() as u64;
            let address = self.memory.reserve(Kind::Code(function.symbol), size, function.align);
            self.addresses[function.symbol] = address;
            for &(label, block) in &body.labels {
                self.addresses[label] = execute::block_address(address, block);
            }
        }
        for data in &module.data {
            let kind = if data.mutable { Kind::Global } else { Kind::Constant };
            self.addresses[data.symbol] = match self.memory.allocate(kind, data.size, data.align) {
                Ok((address, _)) => address,
                Err(_) => self.memory.reserve(Kind::TooLarge, data.size, data.align),
            };
        }
        for (id, symbol) in module.symbols.enumerate() {
            self.addresses[id] = match symbol.kind {
                SymbolKind::Alias { target, offset } => {
                    self.addresses[target].wrapping_add_signed(offset)
                }
                SymbolKind::Ifunc { .. } => self.memory.reserve(Kind::Code(id), 1, Align::ONE),
                _ => continue,
            };
        }
    }

    fn initialize_data(&mut self) {
        for data in &self.program.module.data {
            let Some(bytes) = self.memory.contents(self.addresses[data.symbol]) else { continue };
            bytes[..data.bytes.len()].copy_from_slice(&data.bytes);
            for reloc in &data.relocs {
                let address = self.addresses[reloc.symbol].wrapping_add_signed(reloc.addend);
                let place = self.addresses[data.symbol] + reloc.offset;
                let value = address.wrapping_sub(match reloc.origin {
                    Origin::Zero => 0,
                    Origin::Itself(_) => place,
                    Origin::Label(base, _) => self.addresses[base],
                });
                let size = reloc.ty().bytes() as usize;
                bytes[reloc.offset as usize..][..size]
                    .copy_from_slice(&value.to_le_bytes()[..size]);
            }
        }
    }

    /// An object whose bytes are arbitrary.
    fn allocate_uninitialized(&mut self, kind: Kind, size: u64, align: Align) -> Outcome<u64> {
        let (address, bytes) = self.memory.allocate(kind, size, align)?;
        self.noise.fill(bytes);
        Ok(address)
    }
}
