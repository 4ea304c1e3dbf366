//! Atomic updates: one instruction with LSE, and else a loop of an exclusive load and store, which no
//! other access may come between.

use std::fmt;

use legato_isel::{Bank, Register, RegisterSet};
use legato_mir::{Mem, Opcode, Ordering, Type};

use super::word::family;
use super::{
    Arithmetic, Branch, Choice, Condition, Element, Emitter, Extend, Guard, Logical, Shift, Word,
    branch_on_zero, copy, put,
};
use crate::inst::{ABSENT, SCRATCH, SECOND_SCRATCH, ZR, x};

family! {
    /// A store leaves zero in Rm if it took place. Ra is the second of a pair.
    Exclusive { Ldxr = 0x085F_7C00, Stxr = 0x0800_7C00, Ldxp = 0x087F_0000, Stxp = 0x0820_0000, }
}

impl Exclusive {
    /// For registers of so many bytes. An ordered load acquires, and an ordered store releases.
    pub(crate) fn of(self, bytes: u32, is_ordered: bool) -> Word {
        self.word().with(bytes.ilog2(), 30).with(is_ordered.into(), 15)
    }
}

/// Rm holds the expected value and gets the old one, and Rd has the new one.
const CAS: Word = Word(0x08A0_7C00);
/// The same for pairs of registers, the first of which is even.
const CASP: Word = Word(0x4820_7C00);
/// Rd gets the old value, which is combined with Rm by the operation at bit 12.
const UPDATE: Word = Word(0x3820_0000);

#[derive(Clone, Copy, PartialEq)]
pub struct Atomic {
    opcode: Opcode,
    ordering: Option<Ordering>,
    /// The logarithm of the size in bytes.
    scale: u8,
    has_lse: bool,
}

/// The operation and its size in bits, as in `atomicrmw_add.32`.
impl fmt::Display for Atomic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = self.opcode.name().trim_start_matches("G_").to_lowercase();
        write!(f, "{name}.{}", 8 << self.scale)
    }
}

impl Atomic {
    pub(crate) fn new(opcode: Opcode, mem: Mem, has_lse: bool) -> Atomic {
        Atomic { opcode, ordering: mem.atomic, scale: mem.ty.bytes().ilog2() as u8, has_lse }
    }

    /// Whether it is one instruction, which reads all its operands before it writes.
    pub(crate) fn is_single(self) -> bool {
        self.has_lse && !self.is_pair()
    }

    pub(crate) fn compares(self) -> bool {
        self.opcode == Opcode::CompareExchange
    }

    fn is_pair(self) -> bool {
        self.scale == 4
    }

    pub(crate) fn clobbers(self) -> RegisterSet {
        if self.is_pair() { RegisterSet::range(Bank::Integer, 8, 15) } else { RegisterSet::EMPTY }
    }

    fn acquires(self) -> bool {
        !matches!(self.ordering, Some(Ordering::Relaxed | Ordering::Release))
    }

    fn releases(self) -> bool {
        !matches!(self.ordering, Some(Ordering::Relaxed | Ordering::Acquire))
    }

    /// The exclusive load and store.
    fn accesses(self) -> [Word; 2] {
        let (load, store, bytes) = if self.is_pair() {
            (Exclusive::Ldxp, Exclusive::Stxp, 8)
        } else {
            (Exclusive::Ldxr, Exclusive::Stxr, 1 << self.scale)
        };
        [load.of(bytes, self.acquires()), store.of(bytes, self.releases())]
    }

    fn ordered_exchange(self, word: Word) -> Word {
        word.with(self.acquires().into(), 22).with(self.releases().into(), 15)
    }

    pub(super) fn encode(self, emitter: &mut Emitter, registers: [Register; 4]) {
        if self.is_pair() {
            self.exchange_pair(emitter, registers);
        } else if self.has_lse {
            self.update_at_once(emitter, registers);
        } else {
            self.update(emitter, registers);
        }
    }

    fn update_at_once(self, emitter: &mut Emitter, [old, address, mut value, _]: [Register; 4]) {
        let size = self.scale.into();
        let operation = match self.opcode {
            Opcode::CompareExchange => {
                let word = self.ordered_exchange(CAS).with(size, 30);
                put(emitter, word.registers(value, [address, old]));
                return;
            }
            Opcode::AtomicAdd | Opcode::AtomicSub => 0,
            Opcode::AtomicAnd => 1,
            Opcode::AtomicXor => 2,
            Opcode::AtomicOr => 3,
            Opcode::AtomicSmax => 4,
            Opcode::AtomicSmin => 5,
            Opcode::AtomicUmax => 6,
            Opcode::AtomicUmin => 7,
            _ => 8,
        };
        // The instructions add the negation, and clear the bits of the complement.
        let preparation = match self.opcode {
            Opcode::AtomicSub => Some(Arithmetic::Sub.on(Type::I64)),
            Opcode::AtomicAnd => Some(Logical::Orr.shifted(Type::I64, true, Shift::Lsl, 0)),
            _ => None,
        };
        if let Some(word) = preparation {
            put(emitter, word.registers(SCRATCH, [ZR, value]));
            value = SCRATCH;
        }
        let word = UPDATE.with(size, 30).with(operation, 12);
        let word = word.with(self.acquires().into(), 23).with(self.releases().into(), 22);
        put(emitter, word.registers(old, [address, value]));
    }

    fn update(self, emitter: &mut Emitter, [old, address, value, expected]: [Register; 4]) {
        let [load, store] = self.accesses();
        let again = emitter.buffer.label();
        let end = emitter.buffer.label();
        emitter.buffer.bind(again);
        put(emitter, load.registers(old, [address]));
        let operation = self.opcode.atomic_operation().map(|operation| match operation {
            Opcode::Add => Arithmetic::Add.on(Type::I64),
            Opcode::Sub => Arithmetic::Sub.on(Type::I64),
            Opcode::And => Logical::And.on(Type::I64),
            Opcode::Or => Logical::Orr.on(Type::I64),
            _ => Logical::Eor.on(Type::I64),
        });
        let mut stored = value;
        if let Some(word) = operation {
            put(emitter, word.registers(SCRATCH, [old, value]));
            stored = SCRATCH;
        }
        if self.compares() {
            let extend = Extend::new(8 << self.scale, false).unwrap_or(Extend::Uxtx);
            put(
                emitter,
                Arithmetic::Subs.extended(Type::I64, extend, 0).registers(ZR, [old, expected]),
            );
            emitter.buffer.branch(Branch::If(Condition::Ne.branch()), end);
        }
        put(emitter, store.registers(stored, [address, SECOND_SCRATCH]));
        emitter.buffer.branch(retry(), again);
        emitter.buffer.bind(end);
    }

    /// The values are vectors of two halves.
    fn exchange_pair(self, emitter: &mut Emitter, [old, address, value, expected]: [Register; 4]) {
        // Pairs of the registers that `clobbers` names.
        let pairs = [8, 10, 12, 14].map(|first| [x(first), x(first + 1)]);
        let [found, wanted, new, _] = pairs;
        let word = Type::I64;
        copy(emitter, SCRATCH, address);
        let compared = if self.has_lse { found } else { wanted };
        for (halves, vector) in [(compared, expected), (new, value)] {
            for (lane, half) in (0..).zip(halves) {
                put(emitter, Element::Umov.on(word, word, lane).registers(half, [vector]));
            }
        }
        if self.has_lse {
            put(emitter, self.ordered_exchange(CASP).registers(new[0], [SCRATCH, found[0]]));
        } else {
            self.exchange_pair_exclusively(emitter, pairs);
        }
        for (lane, half) in (0..).zip(found) {
            put(emitter, Element::InsInteger.on(word.vector(2), word, lane).registers(old, [half]));
        }
    }

    /// Only a store that takes place shows that the load was not torn, so the old value is stored
    /// again if it is not the expected one.
    fn exchange_pair_exclusively(self, emitter: &mut Emitter, pairs: [[Register; 2]; 4]) {
        let [found, wanted, new, stored] = pairs;
        let [load, store] = self.accesses();
        let word = Type::I64;
        let again = emitter.buffer.label();
        emitter.buffer.bind(again);
        put(emitter, load.registers(found[0], [SCRATCH, ABSENT, found[1]]));
        put(emitter, Arithmetic::Subs.on(word).registers(ZR, [found[0], wanted[0]]));
        let guard = Guard { compare_if: Condition::Eq, otherwise: Condition::Ne };
        put(emitter, guard.compare(word).registers(ABSENT, [found[1], wanted[1]]));
        for half in 0..2 {
            let choose = Choice::Csel.when(word, Condition::Eq);
            put(emitter, choose.registers(stored[half], [new[half], found[half]]));
        }
        put(emitter, store.registers(stored[0], [SCRATCH, SECOND_SCRATCH, stored[1]]));
        emitter.buffer.branch(retry(), again);
    }
}

fn retry() -> Branch {
    Branch::If(branch_on_zero(Type::I32, false).registers(SECOND_SCRATCH, []))
}
