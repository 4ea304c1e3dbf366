//! Puts the values of variables in terms of what selection has made: virtual registers and the frame.

use foldhash::HashMap;
use legato_abi::Location;
use legato_emit::Operation;
use legato_mir::debug::{Operator, Value, ValueId, Values};
use legato_mir::{Function, IdVec, List, Passing, Reg};
use legato_regalloc::{Class, Holding, Place};

use super::Allocated;
use crate::machine::{Kind, MachineFunction};
use crate::{Address, Bank, Base, Frame, Register, Target};

const WORD: u32 = Values::WORD;
/// Debuggers have no number for a register of more bytes.
const MAX_REGISTER_BYTES: u32 = 32;

/// How to get some bytes of a value. All registers in it are virtual.
#[derive(Clone, Copy)]
pub(super) enum Formula {
    /// The bytes of a register from `offset` on.
    Register {
        value: Register,
        offset: u8,
    },
    Constant(u64),
    /// They are in memory, at the address that these give.
    Memory(List<Operation>),
    /// They are what these give.
    Computed(List<Operation>),
}

/// The bytes of a value from `start` up to `end`.
#[derive(Clone, Copy)]
pub(super) struct Segment {
    pub start: u32,
    pub end: u32,
    pub formula: Formula,
}

/// What stands for a register of MIR.
#[derive(Clone, Copy)]
enum Leaf {
    /// With the number of its bytes that moves keep.
    Register(Register, u32),
    /// An argument that nothing has loaded.
    Incoming(u32),
    /// The address of an argument that is passed by value.
    IncomingAddress(u32),
}

pub(super) struct Formulas<'a, T: Target> {
    func: &'a Function,
    machine: &'a MachineFunction<T>,
    allocated: &'a Allocated<'a>,
    values: Values,
    /// The parameters that the code does not read.
    unread: HashMap<Reg, Leaf>,
    /// Those of them that come in registers.
    pub arguments: Vec<Holding>,
    /// For each value, a size and its segments at that size. Other sizes are in the map.
    known: IdVec<ValueId, Option<(u32, List<Segment>)>>,
    other_sizes: HashMap<(ValueId, u32), List<Segment>>,
    pub segments: Vec<Segment>,
    pub operations: Vec<Operation>,
    /// The virtual registers that any formula reads.
    pub wanted: Vec<Register>,
    /// How many more entries of the current value may be visited.
    steps: u32,
}

impl<'a, T: Target> Formulas<'a, T> {
    /// `values` are those of `func`, and have been salvaged.
    pub fn new(
        func: &'a Function,
        values: Values,
        machine: &'a MachineFunction<T>,
        allocated: &'a Allocated<'a>,
    ) -> Self {
        let mut formulas = Formulas {
            func,
            machine,
            allocated,
            known: IdVec::filled(values.len(), None),
            values,
            unread: HashMap::default(),
            arguments: Vec::new(),
            other_sizes: HashMap::default(),
            segments: Vec::with_capacity(func.debug.pieces.len()),
            operations: Vec::new(),
            wanted: Vec::with_capacity(func.debug.pieces.len()),
            steps: 0,
        };
        formulas.find_unread_parameters();
        formulas
    }

    /// How many virtual registers there are, with those of the `arguments`.
    pub fn value_count(&self) -> usize {
        self.machine.graph.value_count() + self.arguments.len()
    }

    fn find_unread_parameters(&mut self) {
        let Formulas { func, machine, allocated, .. } = *self;
        // A tail call puts its own arguments there.
        let is_tail_call = |block| matches!(machine.terminator(block), Kind::Return(exit) if exit.callee.is_some());
        let keeps_stack = !machine.blocks.ids().any(is_tail_call);
        let params = func.params.iter().zip(&func.signature.params);
        for ((&reg, param), &location) in params.zip(&allocated.parameters.locations) {
            let leaf = match location {
                _ if allocated.selection.register_of(reg).is_some() => continue,
                Location::Register(register) | Location::Mirrored { register, .. }
                    if allocated.allocatable.contains(register) =>
                {
                    let index = machine.graph.value_count() + self.arguments.len();
                    let value = Register::virtual_(register.bank(), index);
                    self.arguments.push(Holding { place: Place::Register(register), value });
                    Leaf::Register(value, Class::of(param.ty).bytes.into())
                }
                Location::Stack(offset) if keeps_stack => match param.abi.passing {
                    Passing::ByValue(_) => Leaf::IncomingAddress(offset),
                    _ => Leaf::Incoming(offset),
                },
                _ => continue,
            };
            self.unread.insert(reg, leaf);
        }
    }

    /// The segments of the first `size` bytes of `value` that are known, in order.
    #[inline]
    pub fn of(&mut self, value: ValueId, size: u32) -> List<Segment> {
        match self.known[value] {
            Some((known_size, segments)) if known_size == size => segments,
            _ => self.work_out(value, size),
        }
    }

    fn work_out(&mut self, value: ValueId, size: u32) -> List<Segment> {
        if self.known[value].is_some()
            && let Some(&segments) = self.other_sizes.get(&(value, size))
        {
            return segments;
        }
        let first = self.segments.len();
        self.steps = 2 * Values::MAX_STEPS;
        self.add_segments(value, 0, 0, size);
        let segments = List::since(&self.segments, first);
        match self.known[value] {
            None => self.known[value] = Some((size, segments)),
            Some(_) => _ = self.other_sizes.insert((value, size), segments),
        }
        segments
    }

    /// Describes the bytes from `start` up to `end`, which are those of `value` from `offset` on. `None` if
    /// it has no formula.
    fn add_segments(&mut self, value: ValueId, offset: u32, start: u32, end: u32) -> Option<()> {
        let first = self.operations.len();
        let (formula, size) = match self.look_through(value)? {
            (Value::Concat { low, bytes, high }, _) => {
                let middle = start.saturating_add(bytes.saturating_sub(offset)).min(end);
                if start < middle {
                    self.add_segments(low, offset, start, middle);
                }
                if middle < end {
                    self.add_segments(high, offset.saturating_sub(bytes), middle, end);
                }
                return Some(());
            }
            (Value::Part { whole, offset: skipped }, _) => {
                return self.add_segments(whole, offset.checked_add(skipped)?, start, end);
            }
            (Value::Load(address), _) => {
                self.push_word(address, 0)?;
                self.push_sum(offset.into());
                (Formula::Memory(List::since(&self.operations, first)), u32::MAX)
            }
            (_, Some(Leaf::Register(value, bytes))) => {
                let size = bytes.min(MAX_REGISTER_BYTES).checked_sub(offset)?;
                self.wanted.push(value);
                (Formula::Register { value, offset: offset as u8 }, size)
            }
            (Value::Register(reg), Some(Leaf::Incoming(place))) => {
                let size = self.func.ty(reg).bytes().checked_sub(offset)?;
                self.push_address(Base::Incoming, place + offset);
                (Formula::Memory(List::since(&self.operations, first)), size)
            }
            _ => {
                self.push_word(value, offset)?;
                let formula = match self.operations[first..] {
                    [Operation::Constant(number)] => Formula::Constant(number),
                    _ => Formula::Computed(List::since(&self.operations, first)),
                };
                (formula, WORD - offset)
            }
        };
        let end = end.min(start.saturating_add(size));
        if start < end {
            self.segments.push(Segment { start, end, formula });
        }
        Some(())
    }

    /// What `value` is in the end. A register comes with what stands for it.
    fn look_through(&mut self, mut value: ValueId) -> Option<(Value, Option<Leaf>)> {
        loop {
            self.steps = self.steps.checked_sub(1)?;
            value = match self.values[value] {
                Value::Same(other) => other,
                Value::Register(reg) => match self.leaf(reg) {
                    Some(leaf) => return Some((Value::Register(reg), Some(leaf))),
                    None => {
                        let described =
                            self.values.describe(self.func, self.func.def(reg)?, reg)?;
                        self.values.salvage(self.func);
                        described
                    }
                },
                other => return Some((other, None)),
            };
        }
    }

    fn leaf(&self, reg: Reg) -> Option<Leaf> {
        match self.allocated.selection.register_of(reg) {
            Some(value) => Some(Leaf::Register(value, self.machine.graph.size(value).into())),
            None if self.func.def(reg).is_none() => self.unread.get(&reg).copied(),
            None => None,
        }
    }

    /// Adds the operations that give the word of `value` at `offset`.
    fn push_word(&mut self, value: ValueId, offset: u32) -> Option<()> {
        match self.look_through(value)? {
            (Value::Part { whole, offset: skipped }, _) => {
                return self.push_word(whole, offset.checked_add(skipped)?);
            }
            (Value::Concat { low, bytes, high }, _) => {
                return self.push_joined(low, bytes, high, offset);
            }
            _ if offset >= WORD => return None,
            (_, Some(Leaf::Register(value, _))) if value.bank() == Bank::Integer => {
                self.wanted.push(value);
                self.operations.push(Operation::Register(value));
            }
            (_, Some(Leaf::Incoming(place))) => {
                self.push_address(Base::Incoming, place);
                self.operations.push(Operation::Load);
            }
            (_, Some(Leaf::IncomingAddress(place))) => self.push_address(Base::Incoming, place),
            (Value::Constant(number), _) => self.operations.push(Operation::Constant(number)),
            (Value::Slot(slot), _) if self.func.slots[slot].size > 0 => {
                self.push_address(Base::Slot(slot), 0);
            }
            (Value::Symbol(symbol), _) => self.operations.push(Operation::Symbol(symbol)),
            (Value::Load(address), _) => {
                self.push_word(address, 0)?;
                self.operations.push(Operation::Load);
            }
            (Value::Extend { value, bits, is_signed }, _) => {
                self.push_word(value, 0)?;
                self.push_extension(bits, is_signed);
            }
            (Value::Binary(operator, left, right), _) => {
                self.push_word(left, 0)?;
                self.push_word(right, 0)?;
                self.push_operator(operator);
            }
            _ => return None,
        }
        self.push_shift(Operator::Lshr, offset);
        Some(())
    }

    fn push_joined(&mut self, low: ValueId, bytes: u32, high: ValueId, offset: u32) -> Option<()> {
        if offset >= bytes {
            return self.push_word(high, offset - bytes);
        }
        self.push_word(low, offset)?;
        let taken = bytes - offset;
        if taken < WORD {
            self.push_extension((u8::BITS * taken) as u8, false);
            self.push_word(high, 0)?;
            self.push_shift(Operator::Shl, taken);
            self.push_operator(Operator::Or);
        }
        Some(())
    }

    fn push_address(&mut self, base: Base, offset: u32) {
        let address = Address { base, offset: offset as i32 };
        self.operations.push(frame_address::<T>(&self.machine.frame, address));
    }

    fn push_sum(&mut self, offset: u64) {
        if offset != 0 {
            self.operations.push(Operation::Constant(offset));
            self.push_operator(Operator::Add);
        }
    }

    fn push_shift(&mut self, operator: Operator, bytes: u32) {
        if bytes != 0 {
            self.operations.push(Operation::Constant((u8::BITS * bytes).into()));
            self.push_operator(operator);
        }
    }

    fn push_extension(&mut self, bits: u8, is_signed: bool) {
        let spare = u64::BITS - u32::from(bits);
        match self.operations.last_mut() {
            Some(Operation::Constant(number)) if is_signed => {
                *number = ((*number << spare).cast_signed() >> spare).cast_unsigned();
            }
            Some(Operation::Constant(number)) => *number &= u64::MAX >> spare,
            _ => self.operations.push(Operation::Extend { bits, is_signed }),
        }
    }

    /// A constant that is added to an address becomes a part of it.
    fn push_operator(&mut self, operator: Operator) {
        if operator == Operator::Add
            && let [.., Operation::Frame(offset), Operation::Constant(step)] =
                &mut self.operations[..]
        {
            *offset = offset.wrapping_add_unsigned(*step);
            self.operations.pop();
        } else {
            self.operations.push(Operation::Binary(operator));
        }
    }
}

/// How a debugger gets an address in the frame.
pub(super) fn frame_address<T: Target>(frame: &Frame, address: Address) -> Operation {
    match frame.offset_from_top(address) {
        Some(offset) => Operation::Frame(offset.into()),
        None => {
            let (base, offset) = frame.locate::<T>(address);
            Operation::Based(base, offset)
        }
    }
}
