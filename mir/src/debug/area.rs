//! Finds the memory that an address points into.

use super::{Operator, Value, ValueId, Values};
use crate::{Function, Id, Opcode, Reg, Slot};

/// Memory that a variable may lie in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Area {
    Slot(Slot),
    /// What a register points to, such as a `byval` parameter or an array of variable length.
    Pointee(Reg),
}

/// Slots have the even numbers.
impl Id for Area {
    #[inline]
    fn new(index: usize) -> Area {
        if index.is_multiple_of(2) {
            Area::Slot(Slot::new(index / 2))
        } else {
            Area::Pointee(Reg::new(index / 2))
        }
    }

    #[inline]
    fn index(self) -> usize {
        match self {
            Area::Slot(slot) => 2 * slot.index(),
            Area::Pointee(reg) => 2 * reg.index() + 1,
        }
    }
}

impl Area {
    /// The area that `address` lies a constant offset into, and that offset.
    pub fn of(func: &Function, mut address: Reg) -> Option<(Area, u32)> {
        let mut offset = 0i64;
        for _ in 0..Values::MAX_STEPS {
            let Some(def) = func.def(address) else { break };
            match (func[def].opcode, func.uses(def)) {
                (Opcode::FrameIndex, _) => {
                    return Some((Area::Slot(func[def].imm.slot()), offset.try_into().ok()?));
                }
                (Opcode::Copy, &[source]) => address = source,
                (Opcode::PtrAdd, &[base, step]) => {
                    let Some(step) = func.constant(step) else { break };
                    offset = offset.wrapping_add(step);
                    address = base;
                }
                _ => break,
            }
        }
        Some((Area::Pointee(address), offset.try_into().ok()?))
    }
}

impl Values {
    /// The address at which `area` starts.
    pub fn start_of(&mut self, area: Area) -> ValueId {
        match area {
            Area::Slot(slot) => self.add(Value::Slot(slot)),
            Area::Pointee(reg) => self.register(reg),
        }
    }

    /// As [`Area::of`], for an expression.
    pub(super) fn area_of(&self, func: &Function, mut address: ValueId) -> Option<(Area, u32)> {
        let mut offset = 0u64;
        for _ in 0..Self::MAX_STEPS {
            let (area, start) = match self[address] {
                Value::Slot(slot) => (Area::Slot(slot), 0),
                Value::Register(reg) => Area::of(func, reg)?,
                Value::Same(other) => {
                    address = other;
                    continue;
                }
                Value::Binary(Operator::Add, base, step) => {
                    offset = offset.wrapping_add(self.as_constant(func, step)?);
                    address = base;
                    continue;
                }
                _ => return None,
            };
            return Some((area, offset.wrapping_add(start.into()).try_into().ok()?));
        }
        None
    }

    fn as_constant(&self, func: &Function, mut value: ValueId) -> Option<u64> {
        for _ in 0..Self::MAX_STEPS {
            match self[value] {
                Value::Same(other) => value = other,
                Value::Constant(number) => return Some(number),
                Value::Register(reg) => return func.constant(reg).map(i64::cast_unsigned),
                _ => break,
            }
        }
        None
    }
}
