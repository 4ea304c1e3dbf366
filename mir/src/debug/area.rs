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

/// A place in an area.
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    pub area: Area,
    /// `None` unless it is a constant, and not negative.
    pub offset: Option<u32>,
}

impl Spot {
    /// Where `address` points.
    pub fn of(func: &Function, mut address: Reg) -> Spot {
        let mut offset = Some(0i64);
        for _ in 0..Values::MAX_STEPS {
            let Some(def) = func.def(address) else { break };
            match (func[def].opcode, func.uses(def)) {
                (Opcode::FrameIndex, _) => {
                    return Spot::new(Area::Slot(func[def].imm.slot()), offset);
                }
                (Opcode::Copy, &[source]) => address = source,
                (Opcode::PtrAdd, &[base, step]) => {
                    offset = add(offset, func.constant(step));
                    address = base;
                }
                _ => break,
            }
        }
        Spot::new(Area::Pointee(address), offset)
    }

    fn new(area: Area, offset: Option<i64>) -> Spot {
        Spot { area, offset: offset.and_then(|offset| offset.try_into().ok()) }
    }

    /// The place so many bytes on, if that is known.
    pub fn plus(self, step: Option<i64>) -> Spot {
        Spot::new(self.area, add(self.offset.map(i64::from), step))
    }
}

fn add(offset: Option<i64>, step: Option<i64>) -> Option<i64> {
    Some(offset?.wrapping_add(step?))
}

impl Values {
    /// The address at which `area` starts.
    pub fn start_of(&mut self, area: Area) -> ValueId {
        match area {
            Area::Slot(slot) => self.add(Value::Slot(slot)),
            Area::Pointee(reg) => self.register(reg),
        }
    }

    /// As [`Spot::of`], for an expression.
    pub(super) fn spot_of(&self, func: &Function, mut address: ValueId) -> Option<Spot> {
        let mut offset = Some(0i64);
        for _ in 0..Self::MAX_STEPS {
            match self[address] {
                Value::Slot(slot) => return Some(Spot::new(Area::Slot(slot), offset)),
                Value::Register(reg) => return Some(Spot::of(func, reg).plus(offset)),
                Value::Same(other) => address = other,
                Value::Binary(Operator::Add, base, step) => {
                    offset = add(offset, self.as_constant(func, step));
                    address = base;
                }
                _ => break,
            }
        }
        None
    }

    fn as_constant(&self, func: &Function, mut value: ValueId) -> Option<i64> {
        for _ in 0..Self::MAX_STEPS {
            match self[value] {
                Value::Same(other) => value = other,
                Value::Constant(number) => return Some(number.cast_signed()),
                Value::Register(reg) => return func.constant(reg),
                _ => break,
            }
        }
        None
    }
}
