//! The table of values, and the records of constants.
//!
//! Values are numbered in one row: the module's globals, its constants, and then a function's
//! parameters, constants and results. A constant stays a record until something uses it.

use legato_mir::{Assembly, Dialect, Float, List, Position, Reg, Scalar, Symbol, Type};
use smallvec::smallvec;

use super::codes::constant as code;
use super::container::{Operands, Records, signed, text_of};
use super::types::Types;
use super::{damaged, unknown_record};
use crate::lower::types::{AggregateId, Ty, Words, small_value};
use crate::{Result, unsupported};

/// What the number of a value stands for.
#[derive(Clone, Copy)]
pub enum Slot {
    Reg(Reg),
    Aggregate(AggregateId, List<Reg>),
    /// A scalar integer that fits, or a null pointer.
    Integer(Type, i64),
    Global(Symbol),
    /// A function whose name starts with `llvm.`, by its index among those.
    Intrinsic(u32),
    /// A variable with such a name. Nothing can refer to it.
    Special,
    /// Any other constant: the number of its type, and the index of its record.
    Constant {
        ty: u32,
        record: u32,
    },
}

/// A record of a constant, taken apart. Its operands are the numbers of values.
pub enum Constant<'r> {
    /// `zeroinitializer`, or the zero of a float.
    Null,
    Undefined,
    /// The bits of a scalar, or of each lane of a vector.
    Literal(Words),
    Aggregate(&'r [u64]),
    /// The bits of each element. A C string has one more, a zero.
    Data {
        elements: &'r [u64],
        is_terminated: bool,
    },
    Binary {
        opcode: u64,
        left: u64,
        right: u64,
        flags: u64,
    },
    Unary(u64),
    Cast {
        opcode: u64,
        value: u64,
    },
    Compare {
        left: u64,
        right: u64,
        predicate: u64,
    },
    /// The base and the indices each come after the number of their type.
    ElementAddress {
        ty: u64,
        base: u64,
        indices: &'r [[u64; 2]],
    },
    Select([u64; 3]),
    ExtractElement([u64; 2]),
    InsertElement([u64; 3]),
    Shuffle([u64; 3]),
    BlockAddress {
        function: u64,
        block: u64,
    },
    /// `dso_local_equivalent` or `no_cfi`
    Same(u64),
}

/// Adds the values of a block of constants.
pub fn add_constants(records: &Records, types: &Types, values: &mut Vec<Slot>) -> Result<()> {
    let mut type_id = u32::MAX;
    let mut scalar = None;
    for (index, &record) in records.list.iter().enumerate() {
        let mut operands = records.operands(record);
        let slot = match (record.code, scalar) {
            (code::SET_TYPE, _) => {
                type_id = operands.take()?.try_into().unwrap_or(u32::MAX);
                scalar = match types.plain(type_id.into()) {
                    Some(Ty::Value(ty)) if ty.is_scalar_int() || ty == Type::P0 => Some(ty),
                    _ => None,
                };
                continue;
            }
            (code::NULL, Some(ty)) => Slot::Integer(ty, 0),
            (code::INTEGER, Some(ty)) if ty.is_int() => Slot::Integer(ty, signed(operands.take()?)),
            (code::WIDE_INTEGER, Some(ty))
                if let Some(value) = small_value(ty, &wide_integer(operands.rest, ty.bits())) =>
            {
                Slot::Integer(ty, value)
            }
            _ => Slot::Constant { ty: type_id, record: index as u32 },
        };
        values.push(slot);
    }
    Ok(())
}

/// The words of an integer of this many bits. The highest are left out if they are zero.
pub fn wide_integer(operands: &[u64], bits: u32) -> Words {
    let stated = operands.iter().map(|&word| signed(word) as u64);
    stated.chain(std::iter::repeat(0)).take(bits.div_ceil(64) as usize).collect()
}

/// The words of `value`, extended with its sign to this many bits.
pub fn extended(value: i64, bits: u32) -> Words {
    let mut words: Words = smallvec![(value >> 63) as u64; bits.div_ceil(64) as usize];
    words[0] = value as u64;
    words
}

impl<'r> Constant<'r> {
    /// The constant of type `ty` in the record with this index. Errors point at its user, `at`.
    pub fn read(records: &'r Records, index: u32, ty: Ty, at: Position) -> Result<Constant<'r>> {
        let record = records.list[index as usize];
        let mut operands = Operands { at, ..records.operands(record) };
        let elements = operands.rest;
        Ok(match record.code {
            code::NULL => Self::Null,
            code::UNDEF | code::POISON => Self::Undefined,
            code::INTEGER | code::WIDE_INTEGER | code::FLOAT => {
                Self::Literal(literal(record.code, operands, ty)?)
            }
            code::AGGREGATE => Self::Aggregate(elements),
            code::STRING | code::DATA => Self::Data { elements, is_terminated: false },
            code::C_STRING => Self::Data { elements, is_terminated: true },
            code::BINARY => {
                let [opcode, left, right] = operands.take_array()?;
                Self::Binary { opcode, left, right, flags: operands.get(0) }
            }
            code::UNARY => Self::Unary(operands.take_array::<2>()?[1]),
            code::CAST => {
                let [opcode, _, value] = operands.take_array()?;
                Self::Cast { opcode, value }
            }
            code::COMPARE => {
                let [_, left, right, predicate] = operands.take_array()?;
                Self::Compare { left, right, predicate }
            }
            code::PLAIN_GEP
            | code::INBOUNDS_GEP
            | code::GEP_WITH_RANGE_INDEX
            | code::GEP_WITH_RANGE
            | code::GEP => Self::element_address(record.code, operands)?,
            code::SELECT => Self::Select(operands.take_array()?),
            code::EXTRACT_ELEMENT => {
                let [_, vector, _, index] = operands.take_array()?;
                Self::ExtractElement([vector, index])
            }
            code::INSERT_ELEMENT => {
                let [vector, element, _, index] = operands.take_array()?;
                Self::InsertElement([vector, element, index])
            }
            code::SHUFFLE => Self::Shuffle(operands.take_array()?),
            code::RESIZING_SHUFFLE => {
                let [_, first, second, mask] = operands.take_array()?;
                Self::Shuffle([first, second, mask])
            }
            code::BLOCK_ADDRESS => {
                let [_, function, block] = operands.take_array()?;
                Self::BlockAddress { function, block }
            }
            code::DSO_LOCAL_EQUIVALENT | code::NO_CFI => Self::Same(operands.take_array::<2>()?[1]),
            code::ASSEMBLY => return Err(damaged(at, "assembly is used as a value")),
            code::PTRAUTH | code::PTRAUTH_WITH_DEACTIVATION => {
                return Err(unsupported(at, "`ptrauth`"));
            }
            other => return Err(unknown_record("a constant", other, at)),
        })
    }

    fn element_address(code: u32, mut operands: Operands<'r>) -> Result<Constant<'r>> {
        let ty = operands.take()?;
        if !matches!(code, code::PLAIN_GEP | code::INBOUNDS_GEP) {
            let _flags = operands.take()?;
        }
        if code == code::GEP_WITH_RANGE {
            let bits = operands.take()?;
            operands.skip_range(bits)?;
        }
        let [_, base] = operands.take_array()?;
        let (indices, []) = operands.rest.as_chunks() else {
            return Err(damaged(operands.at, "an index has no type"));
        };
        Ok(Self::ElementAddress { ty, base, indices })
    }
}

fn literal(code: u32, mut operands: Operands, ty: Ty) -> Result<Words> {
    let scalar = if let Ty::Value(ty) = ty { Some(ty.scalar()) } else { None };
    Ok(match (code, scalar) {
        (code::INTEGER, Some(Scalar::Int(bits))) => extended(signed(operands.take()?), bits),
        (code::WIDE_INTEGER, Some(Scalar::Int(bits))) => wide_integer(operands.rest, bits),
        // The first word has the highest 64 bits.
        (code::FLOAT, Some(Scalar::Float(Float::F80))) => {
            let [high, low] = operands.take_array()?;
            smallvec![high << 16 | low & 0xffff, high >> 48]
        }
        (code::FLOAT, Some(Scalar::Float(_))) => smallvec![operands.take()?, operands.get(0)],
        _ => return Err(damaged(operands.at, "a literal does not suit its type")),
    })
}

/// The inline assembly in the record with this index, if it holds such.
pub fn assembly(records: &Records, index: u32, at: Position) -> Result<Option<Assembly>> {
    const INTEL_DIALECT: u64 = 1 << 2;
    const MAY_UNWIND: u64 = 1 << 3;
    let record = records.list[index as usize];
    if record.code != code::ASSEMBLY {
        return Ok(None);
    }
    let mut operands = Operands { at, ..records.operands(record) };
    let [_, flags] = operands.take_array()?;
    if flags & MAY_UNWIND != 0 {
        return Err(unsupported(at, "assembly that may unwind"));
    }
    Ok(Some(Assembly {
        dialect: if flags & INTEL_DIALECT != 0 { Dialect::Intel } else { Dialect::Native },
        template: text_of(operands.take_counted()?, at)?,
        constraints: text_of(operands.take_counted()?, at)?,
    }))
}
