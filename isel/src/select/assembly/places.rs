//! Gives each operand of a statement its registers, or an address.
//!
//! The first attempt is roomy: no register serves two operands, and the frame is reached through
//! registers. That forgives a missing `&`, and a template that pushes. If the registers run out,
//! the second attempt is tight: inputs share with outputs, the frame is addressed directly, operands
//! that allow memory go there, and the target's spare registers are used.

use legato_emit::{assembler_name, block_label};
use legato_mir::{Align, Opcode, Reg};

use super::constraints::{Choice, Constraints};
use super::syntax::{AssemblyOperand, NamedRegister, NamedSet, RegisterClass, RegisterFile};
use super::{Outcome, Selector, allocatable};
use crate::{Address, Base, Target};

/// The offsets that the loads and stores of all targets have.
const SHORT_OFFSETS: std::ops::Range<i32> = -256..256;
const INTEGERS: RegisterClass = RegisterClass { file: RegisterFile::INTEGER, members: u32::MAX };

#[derive(Clone)]
pub(super) enum Place {
    /// One register, or the two of a pair.
    Registers(NamedRegister, Option<NamedRegister>),
    /// Memory at an offset from a register, which holds this address.
    Through(NamedRegister, Pointer, i32),
    /// Memory that needs no register of its own.
    Frame(Address),
    /// A constant or a global.
    Text(AssemblyOperand),
    /// It has its output's place, or needs none.
    Nowhere,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pointer {
    Value(Reg),
    Frame(Address),
}

pub(super) struct Places {
    /// One for each operand.
    pub operands: Vec<Place>,
    /// For each operand that was given as a value but goes in memory, that memory.
    pub cells: Vec<Option<Address>>,
    /// The bytes at the stack pointer that cells take.
    pub cell_bytes: u32,
}

impl Places {
    /// The offset from the stack pointer of a new cell.
    pub fn add_cell(&mut self, bytes: u32) -> u32 {
        let offset = self.cell_bytes;
        self.cell_bytes += Align::STACK.round_up(bytes.into()) as u32;
        offset
    }
}

/// Cells lie where the arguments of calls do, so their offsets are known before the frame is.
pub(super) fn cell_address(offset: u32) -> Address {
    Address { base: Base::Outgoing, offset: offset as i32 }
}

/// When an operand occupies its register.
#[derive(Clone, Copy)]
struct Use {
    is_read: bool,
    is_written: bool,
    is_early: bool,
}

const READ: Use = Use { is_read: true, is_written: false, is_early: false };

/// The registers that operands have taken so far.
struct Pool {
    is_tight: bool,
    allocatable: NamedSet,
    volatile: NamedSet,
    spare: NamedSet,
    clobbers: NamedSet,
    read: NamedSet,
    written: NamedSet,
    early: NamedSet,
}

impl Pool {
    /// The registers of `class` that an operand with this usage can still have.
    fn free(&self, class: RegisterClass, usage: Use) -> u32 {
        let clobbers = self.clobbers.members(class.file);
        let read = self.read.members(class.file);
        let written = self.written.members(class.file);
        let early = self.early.members(class.file);
        let only_if = |condition: bool, registers: u32| if condition { registers } else { 0 };
        let same_side = only_if(usage.is_read, read) | only_if(usage.is_written, written);
        let taken = if class.members.count_ones() == 1 {
            same_side
        } else if self.is_tight && class.file.bank().is_some() {
            clobbers | same_side | early | only_if(usage.is_early, read)
        } else {
            clobbers | read | written
        };
        class.members & !taken
    }

    /// The free registers that need no instructions around the statement, where there are such.
    fn usable(&self, class: RegisterClass, usage: Use) -> u32 {
        match class.file.bank() {
            Some(_) if class.members.count_ones() > 1 => {
                self.free(class, usage) & self.allocatable.members(class.file)
            }
            _ => self.free(class, usage),
        }
    }

    /// Prefers a register that another operand shares, then one that need not be saved.
    fn take(&mut self, class: RegisterClass, usage: Use) -> Option<NamedRegister> {
        let usable = self.usable(class, usage);
        let shared = self.read.members(class.file) | self.written.members(class.file);
        let by_cost = [usable & shared, usable & self.volatile.members(class.file), usable];
        self.claim(class.file, by_cost.into_iter().find(|&set| set != 0)?, usage)
    }

    fn take_spare(&mut self, class: RegisterClass, usage: Use) -> Option<NamedRegister> {
        self.claim(class.file, self.free(class, usage) & self.spare.members(class.file), usage)
    }

    /// An even register and the next, which some instructions need; or else any two.
    fn take_pair(&mut self, class: RegisterClass, usage: Use) -> Option<Place> {
        let usable = self.usable(class, usage);
        const EVEN: u32 = 0x5555_5555;
        let starts = usable & (usable >> 1) & EVEN;
        let pair = if starts == 0 { usable } else { 3 << starts.trailing_zeros() };
        let low = self.claim(class.file, pair, usage)?;
        let high = self.claim(class.file, pair & !(1 << low.number), usage)?;
        Some(Place::Registers(low, Some(high)))
    }

    /// Takes the lowest of `candidates`.
    fn claim(&mut self, file: RegisterFile, candidates: u32, usage: Use) -> Option<NamedRegister> {
        if candidates == 0 {
            return None;
        }
        let register = NamedRegister { file, number: candidates.trailing_zeros() as u8 };
        if usage.is_read {
            self.read.insert(register);
        }
        if usage.is_written {
            self.written.insert(register);
        }
        if usage.is_early {
            self.early.insert(register);
        }
        Some(register)
    }
}

/// One try at placing all operands.
struct Attempt<'a, 's, T: Target> {
    selector: &'a Selector<'s, T>,
    pool: Pool,
    places: Places,
    /// Whether stack slots are reached from the frame pointer.
    is_dynamic: bool,
}

impl<T: Target> Selector<'_, T> {
    pub(super) fn place_operands(
        &self,
        constraints: &Constraints,
        choices: &[Choice],
    ) -> Outcome<Places> {
        let attempt =
            |is_tight| Attempt::new(self, constraints, is_tight).run(constraints, choices);
        attempt(false)
            .or_else(|| attempt(true))
            .ok_or_else(|| "the assembly needs more registers than there are".into())
    }
}

impl<'a, 's, T: Target> Attempt<'a, 's, T> {
    fn new(selector: &'a Selector<'s, T>, constraints: &Constraints, is_tight: bool) -> Self {
        let func = selector.func;
        let moves_stack =
            |inst| matches!(func[inst].opcode, Opcode::DynStackAlloc | Opcode::StackRestore);
        let is_dynamic = is_tight && func.layout().any(|block| func.insts(block).any(moves_stack));
        let reserved = selector.machine.frame.reserved;
        let spare = T::SYNTAX.spare - reserved;
        let spare = if is_dynamic { spare.without(T::REGISTERS.frame_pointer) } else { spare };
        let spare = if is_tight { spare.into() } else { NamedSet::default() };
        let pool = Pool {
            is_tight,
            allocatable: (allocatable::<T>() - reserved).into(),
            volatile: selector.machine.frame.volatile::<T>().into(),
            spare,
            clobbers: constraints.clobbers,
            read: NamedSet::default(),
            written: NamedSet::default(),
            early: NamedSet::default(),
        };
        let count = constraints.operands.len();
        let places = Places {
            operands: vec![Place::Nowhere; count],
            cells: vec![None; count],
            cell_bytes: 0,
        };
        Attempt { selector, pool, places, is_dynamic }
    }

    fn run(mut self, constraints: &Constraints, choices: &[Choice]) -> Option<Places> {
        let operands = &constraints.operands;
        let tied_input = |output| {
            choices.iter().position(|it| matches!(*it, Choice::Tied(other) if other == output))
        };
        // Those with the least freedom go first.
        let mut order: Vec<usize> = (0..operands.len()).collect();
        order.sort_by_key(|&index| match choices[index] {
            Choice::Register { class, may_spill, .. } => (may_spill, class.members.count_ones()),
            _ => (false, INTEGERS.members.count_ones()),
        });
        for index in order {
            let operand = &operands[index];
            let tied = tied_input(index);
            let usage = Use {
                is_read: !operand.is_output || tied.is_some(),
                is_written: operand.is_output,
                is_early: operand.is_early,
            };
            let cell_bytes = operand.bytes.max(tied.map_or(0, |input| operands[input].bytes));
            self.places.operands[index] = match choices[index] {
                Choice::Register { class, bytes, .. }
                    if bytes > (T::SYNTAX.capacity)(class.file) =>
                {
                    self.pool.take_pair(class, usage)?
                }
                Choice::Register { class, may_spill, .. } => match self.pool.take(class, usage) {
                    Some(register) => Place::Registers(register, None),
                    None if may_spill && self.pool.is_tight => {
                        let pointer = operand.is_indirect.then_some(operand.values[0]);
                        self.memory(index, pointer, cell_bytes, true)?
                    }
                    None => Place::Registers(self.pool.take_spare(class, usage)?, None),
                },
                Choice::Flag(_) => Place::Registers(self.integer_register(usage)?, None),
                Choice::Memory { pointer, allows_offset } => {
                    self.memory(index, pointer, cell_bytes, allows_offset)?
                }
                Choice::Constant(ref constant) => Place::Text(constant.clone()),
                Choice::Block(_) => {
                    Place::Text(AssemblyOperand::Symbol(block_label("${:uid}", index)))
                }
                Choice::Tied(_) | Choice::Unused => Place::Nowhere,
            };
        }
        Some(self.places)
    }

    fn integer_register(&mut self, usage: Use) -> Option<NamedRegister> {
        self.pool.take(INTEGERS, usage).or_else(|| self.pool.take_spare(INTEGERS, usage))
    }

    /// The memory at `pointer`, or else a new cell of so many bytes for operand `index`.
    fn memory(
        &mut self,
        index: usize,
        pointer: Option<Reg>,
        bytes: u32,
        allows_offset: bool,
    ) -> Option<Place> {
        let is_direct = allows_offset && self.pool.is_tight;
        let Some(pointer) = pointer else {
            let cell = cell_address(self.places.add_cell(bytes));
            self.places.cells[index] = Some(cell);
            return if is_direct {
                Some(Place::Frame(cell))
            } else {
                self.through(Pointer::Frame(cell), 0)
            };
        };
        let Selector { func, module, .. } = *self.selector;
        let (base, offset) = self.selector.split_offset(pointer);
        if let Some(def) = func.def_if(base, Opcode::FrameIndex)
            && is_direct
            && !(self.is_dynamic && self.loses_frame_pointer())
        {
            return Some(Place::Frame(Address { base: Base::Slot(func[def].imm.slot()), offset }));
        }
        let folds_all = allows_offset && T::SYNTAX.folds_addresses;
        if let Some(def) = func.def_if(base, Opcode::GlobalValue)
            && let symbol = func[def].imm.symbol()
            && folds_all
            && module.symbols[symbol].is_near()
        {
            let name = assembler_name(module, symbol);
            return Some(Place::Text(AssemblyOperand::Global(name, offset)));
        }
        if is_direct && (folds_all || SHORT_OFFSETS.contains(&offset)) {
            return self.through(Pointer::Value(base), offset);
        }
        self.through(Pointer::Value(pointer), 0)
    }

    fn loses_frame_pointer(&self) -> bool {
        let Pool { clobbers, read, written, .. } = self.pool;
        [clobbers, read, written].iter().any(|set| set.contains(T::REGISTERS.frame_pointer.into()))
    }

    /// Operands with the same base share its register.
    fn through(&mut self, pointer: Pointer, offset: i32) -> Option<Place> {
        let shared = self.places.operands.iter().find_map(|place| match *place {
            Place::Through(register, other, _) if other == pointer => Some(register),
            _ => None,
        });
        let register = shared.or_else(|| self.integer_register(READ))?;
        Some(Place::Through(register, pointer, offset))
    }
}
