//! Atomic updates as loops of an exclusive load and store, which no other access may come between.

use std::fmt;

use legato_isel::{Bank, Register, RegisterSet};
use legato_mir::{Mem, Opcode, Ordering, Type};

use super::{
    Arithmetic, Branch, Choice, Condition, Element, Emitter, Extend, Guard, Logical, Word,
    branch_on_zero, copy, put,
};
use crate::inst::{ABSENT, SCRATCH, SECOND_SCRATCH, ZR, x};

const LOAD: Word = Word(0x085F_7C00);
/// Rm gets zero if the store took place.
const STORE: Word = Word(0x0800_7C00);
/// Ra is the second of the pair.
const LOAD_PAIR: Word = Word(0xC87F_0000);
const STORE_PAIR: Word = Word(0xC820_0000);

#[derive(Clone, Copy)]
pub struct Atomic {
    opcode: Opcode,
    ordering: Option<Ordering>,
    /// The logarithm of the size in bytes.
    scale: u8,
}

/// The operation and its size in bits, as in `atomicrmw_add.32`.
impl fmt::Display for Atomic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = self.opcode.name().trim_start_matches("G_").to_lowercase();
        write!(f, "{name}.{}", 8 << self.scale)
    }
}

impl Atomic {
    pub(crate) fn new(opcode: Opcode, mem: Mem) -> Atomic {
        Atomic { opcode, ordering: mem.atomic, scale: mem.ty.bytes().ilog2() as u8 }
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

    /// The load, which may acquire, and the store, which may release.
    fn accesses(self) -> [Word; 2] {
        use Ordering::*;
        let acquires = !matches!(self.ordering, Some(Relaxed | Release));
        let releases = !matches!(self.ordering, Some(Relaxed | Acquire));
        let [load, store] = if self.is_pair() {
            [LOAD_PAIR, STORE_PAIR]
        } else {
            [LOAD, STORE].map(|word| word.with(self.scale.into(), 30))
        };
        [load.with(acquires.into(), 15), store.with(releases.into(), 15)]
    }

    pub(super) fn encode(self, emitter: &mut Emitter, registers: [Register; 4]) {
        if self.is_pair() {
            self.exchange_pair(emitter, registers);
        } else {
            self.update(emitter, registers);
        }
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

    /// The values are vectors of two halves. Only a store that takes place shows that the load was
    /// not torn, so the old value is stored again if it is not the expected one.
    fn exchange_pair(self, emitter: &mut Emitter, [old, address, value, expected]: [Register; 4]) {
        // Pairs of the registers that `clobbers` names.
        let [found, wanted, new, stored] = [8, 10, 12, 14].map(|first| [x(first), x(first + 1)]);
        let [load, store] = self.accesses();
        let word = Type::I64;
        copy(emitter, SCRATCH, address);
        for (halves, vector) in [(wanted, expected), (new, value)] {
            for (lane, half) in (0..).zip(halves) {
                put(emitter, Element::Umov.on(word, word, lane).registers(half, [vector]));
            }
        }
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
        for (lane, half) in (0..).zip(found) {
            put(emitter, Element::InsInteger.on(word.vector(2), word, lane).registers(old, [half]));
        }
    }
}

fn retry() -> Branch {
    Branch::If(branch_on_zero(Type::I32, false).registers(SECOND_SCRATCH, []))
}
