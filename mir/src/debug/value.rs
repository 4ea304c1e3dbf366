//! Expressions that give the value of a variable.

use foldhash::HashMap;

use crate::{IdVec, Inst, Reg, Slot, Symbol, Type, id};

id!(pub ValueId, "value.");

/// A string of bytes, of which its user knows how many matter. Arithmetic is on the first eight, and
/// as in a register, the bits above those of a narrower type are arbitrary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Unknown,
    Register(Reg),
    /// What a register or a slot has turned out to be.
    Same(ValueId),
    Constant(u64),
    /// The address of a slot.
    Slot(Slot),
    /// The address of a symbol.
    Symbol(Symbol),
    /// What memory holds from this address on.
    Load(ValueId),
    /// The low `bits` of a value, extended to eight bytes.
    Extend {
        value: ValueId,
        bits: u8,
        is_signed: bool,
    },
    Binary(Operator, ValueId, ValueId),
    /// So many `bytes` of `low`, and then `high`.
    Concat {
        low: ValueId,
        bytes: u32,
        high: ValueId,
    },
    /// The bytes of `whole` from `offset` on.
    Part {
        whole: ValueId,
        offset: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Shl,
    Lshr,
    Ashr,
    Equal,
    NotEqual,
    /// As signed numbers.
    Less,
}

/// The expressions of one function. Equal ones share an entry.
///
/// The entry of a register or a slot is overwritten when that goes away, which updates all its users at
/// once. Expressions can so become deep, or in unreachable code circular, and every walk has a limit.
#[derive(Clone, Debug, Default)]
pub struct Values {
    entries: IdVec<ValueId, Value>,
    known: HashMap<Value, ValueId>,
    pub(super) registers: IdVec<Reg, RegisterEntry>,
    /// The registers that have an entry, and may have lost their definition.
    pub(super) orphans: Vec<Reg>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct RegisterEntry {
    pub value: Option<ValueId>,
    /// The latest of its definitions that has been erased.
    pub erased: Option<Inst>,
}

impl Values {
    /// How many entries a walk over one expression may visit.
    pub const MAX_STEPS: u32 = 96;
    /// The bytes that arithmetic works on.
    pub const WORD: u32 = 8;

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        // Clearing takes time by capacity, which one large function must not raise for all.
        self.known = HashMap::default();
        self.registers.clear();
        self.orphans.clear();
    }

    pub fn add(&mut self, value: Value) -> ValueId {
        let Value::Register(reg) = value else {
            return *self.known.entry(value).or_insert_with(|| self.entries.push(value));
        };
        if let Some(known) = self.entry_of(reg).value {
            return known;
        }
        if self.registers[reg].erased.is_some() {
            self.orphans.push(reg);
        }
        *self.registers[reg].value.insert(self.entries.push(value))
    }

    pub fn register(&mut self, reg: Reg) -> ValueId {
        self.add(Value::Register(reg))
    }

    /// A `value` of the type `ty` with zeros for its padding, and its size.
    pub fn padded(&mut self, value: ValueId, ty: Type) -> (ValueId, u32) {
        if ty == Type::F80 {
            let high = self.add(Value::Constant(0));
            let padded = self.add(Value::Concat { low: value, bytes: ty.bytes(), high });
            return (padded, ty.bytes().next_power_of_two());
        }
        let bytes = ty.bits() / u8::BITS;
        let bits = (ty.bits() % u8::BITS) as u8;
        if bits == 0 {
            return (value, bytes);
        }
        let last = self.part(value, bytes);
        let high = self.add(Value::Extend { value: last, bits, is_signed: false });
        if bytes == 0 {
            return (high, 1);
        }
        (self.add(Value::Concat { low: value, bytes, high }), bytes + 1)
    }

    /// A constant of any size, from its lowest word on.
    pub fn constant(&mut self, words: impl DoubleEndedIterator<Item = u64>) -> Option<ValueId> {
        let mut whole = None;
        for word in words.rev() {
            let low = self.add(Value::Constant(word));
            let join = |high| self.add(Value::Concat { low, bytes: Self::WORD, high });
            whole = Some(whole.map_or(low, join));
        }
        whole
    }

    pub fn offset(&mut self, address: ValueId, offset: u64) -> ValueId {
        if offset == 0 {
            return address;
        }
        let offset = self.add(Value::Constant(offset));
        self.add(Value::Binary(Operator::Add, address, offset))
    }

    pub fn part(&mut self, whole: ValueId, offset: u32) -> ValueId {
        match self[whole] {
            _ if offset == 0 => whole,
            Value::Load(address) => {
                let address = self.offset(address, offset.into());
                self.add(Value::Load(address))
            }
            _ => self.add(Value::Part { whole, offset }),
        }
    }

    /// Says that what was in `slot` now lies at the `address` that this gives, for the whole function.
    pub fn move_slot(&mut self, slot: Slot, address: impl FnOnce(&mut Self) -> Value) {
        if let Some(entry) = self.known.remove(&Value::Slot(slot)) {
            self.entries[entry] = address(self);
        }
    }

    /// Builds `value` anew, with what `replace` gives for any of its parts. `None` if it is too large.
    pub(crate) fn rewrite(
        &mut self,
        value: ValueId,
        replace: &mut impl FnMut(&mut Self, ValueId) -> Option<ValueId>,
    ) -> Option<ValueId> {
        self.rewrite_within(value, &mut { Self::MAX_STEPS }, replace)
    }

    fn rewrite_within(
        &mut self,
        value: ValueId,
        steps: &mut u32,
        replace: &mut impl FnMut(&mut Self, ValueId) -> Option<ValueId>,
    ) -> Option<ValueId> {
        *steps = steps.checked_sub(1)?;
        if let Some(replacement) = replace(self, value) {
            return Some(replacement);
        }
        let old = self[value];
        let new = old.map_operands(|operand| self.rewrite_within(operand, steps, replace))?;
        Some(match new {
            _ if new == old => value,
            Value::Same(other) => other,
            _ => self.add(new),
        })
    }

    pub(super) fn overwrite(&mut self, entry: ValueId, value: Value) {
        self.entries[entry] = value;
    }

    /// Notes that `reg` has lost its definition, which stays readable.
    #[cold]
    pub(crate) fn note_erased(&mut self, reg: Reg, definition: Inst) {
        let entry = self.entry_of(reg);
        entry.erased = Some(definition);
        if entry.value.is_some() {
            self.orphans.push(reg);
        }
    }

    fn entry_of(&mut self, reg: Reg) -> &mut RegisterEntry {
        self.registers.grow(crate::Id::index(reg) + 1, RegisterEntry::default());
        &mut self.registers[reg]
    }
}

impl std::ops::Index<ValueId> for Values {
    type Output = Value;

    #[inline]
    fn index(&self, id: ValueId) -> &Value {
        &self.entries[id]
    }
}

impl Value {
    /// The same operation on other operands; `None` if `map` has none for one of them.
    #[inline]
    pub(crate) fn map_operands(
        self,
        mut map: impl FnMut(ValueId) -> Option<ValueId>,
    ) -> Option<Value> {
        use Value::*;
        Some(match self {
            Unknown | Register(_) | Constant(_) | Slot(_) | Symbol(_) => self,
            Same(value) => Same(map(value)?),
            Load(address) => Load(map(address)?),
            Extend { value, bits, is_signed } => Extend { value: map(value)?, bits, is_signed },
            Binary(operator, left, right) => Binary(operator, map(left)?, map(right)?),
            Concat { low, bytes, high } => Concat { low: map(low)?, bytes, high: map(high)? },
            Part { whole, offset } => Part { whole: map(whole)?, offset },
        })
    }
}
