//! Merges instructions into earlier loads and stores, once registers and offsets are known.
//!
//! ```text
//! ldr x0, [x2]; ldr x1, [x2, #8]    becomes a pair:          ldp x0, x1, [x2]
//! ldr x0, [x2]; add x2, x2, #8      becomes post-indexed:    ldr x0, [x2], #8
//! ```
//!
//! The later instruction then takes effect earlier, so nothing in between may use a register that it
//! writes or change one that it reads, and no access in between may conflict with it. One pass decides
//! that from time stamps: for each register its last use, and the last store and barrier. Time only
//! grows, so nothing is ever cleared.

use std::ops::Range;

use legato_isel::{Address, OpId, OpView, Operands, Register, Role};

use crate::Aarch64;
use crate::encode::{Access, Direction, Indexing};
use crate::inst::{Inst, Place, SP, v};
use crate::registers::LISTS;

type BlockCode<'a> = legato_isel::BlockCode<'a, Aarch64>;

/// A load or a store at an offset from a register.
#[derive(Clone, Copy)]
struct Transfer {
    access: Access,
    value: Register,
    /// The upper value, if it is a pair.
    second: Option<Register>,
    base: Register,
    offset: i32,
}

impl Transfer {
    fn has_value(&self, register: Register) -> bool {
        self.value == register || self.second == Some(register)
    }

    /// The instruction for it with this indexing and offset, if there is one.
    fn to_inst(self, indexing: Indexing, offset: i32) -> Option<Inst> {
        let Transfer { access, value, second, base, .. } = self;
        if let Some(second) = second {
            access.pair(indexing, offset, second)?;
            Some(Inst::Pair { access, values: [value, second], base, indexing, offset })
        } else {
            access.immediate(indexing, offset)?;
            Some(Inst::Transfer {
                access,
                value,
                place: Place::WriteBack { base, indexing, offset },
            })
        }
    }
}

/// A transfer that later instructions may be merged into.
#[derive(Clone, Copy)]
struct Candidate {
    transfer: Transfer,
    op: OpId,
    time: u64,
}

pub struct Peephole {
    /// Counts loads and stores. What happens between two has the time of the later one.
    now: u64,
    /// The latest access through each base register, by its number.
    candidates: [Option<Candidate>; 32],
    /// The latest access to structures through each base register, and its time.
    structures: [Option<(OpId, u64)>; 32],
    /// When each register was last read or written, by its ordinal.
    last_use: [u64; Register::PHYSICAL_COUNT],
    /// The time of the latest access that no load may move across.
    last_store: u64,
    /// The time of the latest instruction that nothing may move across.
    last_barrier: u64,
}

impl Default for Peephole {
    fn default() -> Self {
        Peephole {
            now: 0,
            candidates: [None; _],
            structures: [None; _],
            last_use: [0; _],
            last_store: 0,
            last_barrier: 0,
        }
    }
}

impl Peephole {
    #[inline]
    pub(crate) fn run(&mut self, code: &mut BlockCode) {
        self.note_barrier();
        while let Some(op) = code.next() {
            let inst = match code.get(op) {
                OpView::Inst(inst) => inst,
                OpView::Nothing => continue,
                OpView::Call => {
                    self.note_barrier();
                    continue;
                }
            };
            match *inst {
                Inst::Transfer { access, value, place: Place::Offset(address) } => {
                    let (base, offset) = code.locate(address);
                    self.transfer(code, op, Transfer { access, value, second: None, base, offset });
                }
                Inst::Transfer { place: Place::Ordered(_), .. } => self.note_barrier(),
                Inst::Transfer { access, .. } => {
                    inst.visit(self);
                    self.note_access(access);
                }
                Inst::Structure { first, count, base, .. } => {
                    self.structure(op, first, count, base)
                }
                Inst::Opaque { .. } => {
                    inst.visit(self);
                    self.note_unseen(LISTS);
                }
                Inst::Address { to, address } => {
                    let (base, offset) = code.locate(address);
                    self.add(code, op, to, base, offset);
                }
                Inst::Step { to, step, .. } => self.add(code, op, to, to, step),
                Inst::Compute { .. }
                | Inst::Update { .. }
                | Inst::Constant { .. }
                | Inst::Pooled { .. }
                | Inst::Symbol { .. }
                | Inst::BlockAddress { .. } => inst.visit(self),
                _ => self.note_barrier(),
            }
        }
    }

    #[inline]
    fn transfer(&mut self, code: &mut BlockCode, op: OpId, transfer: Transfer) {
        let Transfer { access, value, base, .. } = transfer;
        if let Some(pair) = self.try_pair(code, transfer) {
            code.advance(op, pair);
            code.remove(op);
            self.note_use(value);
            return;
        }
        let candidate = Candidate { transfer, op, time: self.now };
        self.candidates[usize::from(base.number())] = access.is_plain.then_some(candidate);
        self.note_use(value);
        self.note_use(base);
        self.note_access(access);
    }

    fn structure(&mut self, op: OpId, first: Register, count: u8, base: Register) {
        self.structures[usize::from(base.number())] = Some((op, self.now));
        self.note_use(base);
        self.note_unseen(first.number()..first.number() + count);
    }

    /// An instruction may use these vector registers, and memory in any way.
    fn note_unseen(&mut self, numbers: Range<u8>) {
        for number in numbers {
            self.note_use(v(number));
        }
        self.last_store = self.now;
        self.now += 1;
    }

    /// Has an earlier access to structures move `base` past them, if that is what `step` does. Gives that access.
    fn try_step_structure(&self, code: &mut BlockCode, base: Register, step: i32) -> Option<OpId> {
        let (op, time) = self.structures[usize::from(base.number())]?;
        if base == SP || self.last_barrier > time || self.is_used_since(base, time) {
            return None;
        }
        match code.get(op) {
            OpView::Inst(Inst::Structure { word, bytes, .. }) if i32::from(*bytes) == step => {
                *word = word.stepping();
                Some(op)
            }
            _ => None,
        }
    }

    /// Handles `to = base + offset`.
    fn add(&mut self, code: &mut BlockCode, op: OpId, to: Register, base: Register, offset: i32) {
        if to == base && offset == 0 {
            code.remove(op);
        } else if to == base
            && let Some(access) = self
                .try_write_back(code, base, offset)
                .or_else(|| self.try_step_structure(code, base, offset))
        {
            code.advance(op, access);
            code.remove(op);
        } else if to == SP {
            self.note_barrier();
        }
        self.note_use(to);
        self.note_use(base);
    }

    /// The latest access through `base`, if that still holds the same address and has no use since.
    #[inline]
    fn candidate(&self, base: Register) -> Option<&Candidate> {
        let candidate = self.candidates[usize::from(base.number())].as_ref()?;
        let transfer = &candidate.transfer;
        let loads_base = transfer.access.direction != Direction::Store && transfer.has_value(base);
        let is_valid = self.last_barrier <= candidate.time
            && !self.is_used_since(base, candidate.time)
            && !loads_base;
        is_valid.then_some(candidate)
    }

    /// Makes `next` half of a pair with an earlier access, if that is possible, and gives that access.
    #[inline]
    fn try_pair(&mut self, code: &mut BlockCode, next: Transfer) -> Option<OpId> {
        let &Candidate { transfer: first, op, time } = self.candidate(next.base)?;
        let is_neighbour = first.access == next.access
            && first.second.is_none()
            && first.offset.abs_diff(next.offset) == next.access.bytes() as u32;
        let can_move_up = match next.access.direction {
            Direction::Store => self.now == time + 1,
            _ => self.last_store <= time && first.value != next.value,
        };
        if !is_neighbour || !can_move_up || self.is_used_since(next.value, time) {
            return None;
        }
        let (lower, upper) = if first.offset < next.offset { (first, next) } else { (next, first) };
        let pair = Transfer { second: Some(upper.value), ..lower };
        let inst = pair.to_inst(Indexing::None, pair.offset)?;
        code.replace(op, inst);
        self.candidates[usize::from(next.base.number())] =
            Some(Candidate { transfer: pair, op, time });
        Some(op)
    }

    /// Has an earlier access through `base` add `step` to it, if that is possible, and gives that access.
    fn try_write_back(&self, code: &mut BlockCode, base: Register, step: i32) -> Option<OpId> {
        let &Candidate { transfer, op, .. } = self.candidate(base)?;
        if base == SP || transfer.has_value(base) {
            return None;
        }
        let indexing = match transfer.offset {
            0 => Indexing::After,
            offset if offset == step => Indexing::Before,
            _ => return None,
        };
        let inst = transfer.to_inst(indexing, step)?;
        code.replace(op, inst);
        Some(op)
    }

    #[inline]
    fn note_use(&mut self, register: Register) {
        self.last_use[register.ordinal()] = self.now;
    }

    /// Neither the zero register nor the stack pointer counts, since a move of the latter is a barrier.
    #[inline]
    fn is_used_since(&self, register: Register, time: u64) -> bool {
        register != SP && self.last_use[register.ordinal()] > time
    }

    #[inline]
    fn note_access(&mut self, access: Access) {
        if access.direction == Direction::Store || !access.is_plain {
            self.last_store = self.now;
        }
        self.now += 1;
    }

    #[inline]
    fn note_barrier(&mut self) {
        self.last_barrier = self.now;
    }
}

impl Operands for Peephole {
    #[inline]
    fn operand(&mut self, register: &mut Register, _: Role) {
        self.note_use(*register);
    }

    fn read_anywhere(&mut self, register: &mut Register) -> Option<Address> {
        self.note_use(*register);
        None
    }

    fn clobber(&mut self, register: Register) {
        self.note_use(register);
    }
}
