//! The table of types. One that legato refuses is an error only where it is used.

use foldhash::HashMap;
use legato_mir::{Diagnostic, Position, Type};

use super::codes::ty as code;
use super::container::{Operands, Records};
use super::{damaged, moved, unknown_record};
use crate::lower::types::{self, Shape, Ty, TypeTable, vector_of};
use crate::{Result, unsupported};

pub struct FunctionType {
    pub result: Ty,
    pub parameters: Box<[Ty]>,
    pub variadic: bool,
    /// If it is variadic, how many registers the parameters take.
    pub named_args: Option<u32>,
}

enum Entry {
    Plain(Ty),
    Function(Box<FunctionType>),
    Refused(Diagnostic),
}

#[derive(Default)]
pub struct Types {
    entries: Vec<Entry>,
    /// The lanes of each vector of `i32`. The mask of a shuffle may be larger than any value.
    mask_lanes: HashMap<u64, u64>,
}

impl Types {
    pub fn read(records: &Records, table: &mut TypeTable) -> Result<Types> {
        let mut types = Types::default();
        for (code, operands) in records.iter() {
            let entry = match code {
                code::COUNT | code::STRUCT_NAME => continue,
                code::FUNCTION => types.read_function(operands, table).map(Entry::Function),
                _ => types.read_plain(code, operands, table).map(Entry::Plain),
            };
            types.entries.push(entry.unwrap_or_else(Entry::Refused));
        }
        Ok(types)
    }

    fn read_plain(&mut self, code: u32, mut record: Operands, table: &mut TypeTable) -> Result<Ty> {
        let at = record.at;
        Ok(match code {
            code::VOID => Ty::Void,
            code::LABEL | code::OPAQUE | code::METADATA | code::TOKEN => Ty::Opaque,
            code::HALF => Ty::Value(Type::F16),
            code::BFLOAT => Ty::Value(Type::BF16),
            code::FLOAT => Ty::Value(Type::F32),
            code::DOUBLE => Ty::Value(Type::F64),
            code::X86_FP80 => Ty::Value(Type::F80),
            code::FP128 => Ty::Value(Type::F128),
            code::INTEGER => types::integer(record.take()?, at)?,
            code::POINTER | code::TYPED_POINTER => {
                types::check_address_space(record.get(usize::from(code != code::POINTER)), at)?;
                Ty::Value(Type::P0)
            }
            code::ARRAY => {
                let [length, element] = record.take_array()?;
                table.intern(Shape::Array { element: self.get(element, at)?, length }, at)?
            }
            code::VECTOR if record.get(2) != 0 => return Err(unsupported(at, "a scalable vector")),
            code::VECTOR => {
                let [lanes, element] = record.take_array()?;
                let element = self.get(element, at)?;
                if element == Ty::Value(Type::I32) {
                    self.mask_lanes.insert(self.entries.len() as u64, lanes);
                }
                vector_of(element, lanes, at)?
            }
            code::STRUCT | code::NAMED_STRUCT => {
                let packed = record.take()? != 0;
                let fields = record.rest.iter().map(|&field| self.get(field, at));
                table
                    .intern(Shape::Struct { fields: fields.collect::<Result<_>>()?, packed }, at)?
            }
            code::PPC_FP128 => return Err(types::refusal("ppc_fp128", at)),
            code::X86_MMX => return Err(types::refusal("x86_mmx", at)),
            code::X86_AMX => return Err(types::refusal("x86_amx", at)),
            code::TARGET => return Err(types::refusal("target", at)),
            _ => return Err(unknown_record("a type", code, at)),
        })
    }

    fn read_function(&self, mut record: Operands, table: &TypeTable) -> Result<Box<FunctionType>> {
        let [variadic, result] = record.take_array()?;
        let parameters = record.rest.iter().map(|&parameter| self.get(parameter, record.at));
        let parameters: Box<[Ty]> = parameters.collect::<Result<_>>()?;
        if parameters.contains(&Ty::Void) {
            return Err(damaged(record.at, "a parameter is `void`"));
        }
        let registers = parameters.iter().map(|&ty| table.measures(ty).leaves as u32);
        Ok(Box::new(FunctionType {
            result: self.get(result, record.at)?,
            variadic: variadic != 0,
            named_args: (variadic != 0).then(|| registers.fold(0, u32::saturating_add)),
            parameters,
        }))
    }

    /// The type with this number, unless it is a function's or is refused.
    #[inline(always)]
    pub fn plain(&self, id: u64) -> Option<Ty> {
        match self.entries.get(id as usize)? {
            &Entry::Plain(ty) => Some(ty),
            _ => None,
        }
    }

    /// Any type. That of a function has no size.
    pub fn get(&self, id: u64, at: Position) -> Result<Ty> {
        match self.entries.get(id as usize) {
            Some(Entry::Function(_)) => Ok(Ty::Opaque),
            _ => self.plain(id).ok_or_else(|| self.mismatch(id, "a type", at)),
        }
    }

    #[inline(always)]
    pub fn sized(&self, id: u64, at: Position) -> Result<Ty> {
        match self.plain(id) {
            Some(ty @ (Ty::Value(_) | Ty::Aggregate(_))) => Ok(ty),
            _ => Err(self.mismatch(id, "a type that has a size", at)),
        }
    }

    #[inline(always)]
    pub fn value(&self, id: u64, at: Position) -> Result<Type> {
        match self.plain(id) {
            Some(Ty::Value(ty)) => Ok(ty),
            _ => Err(self.mismatch(id, "the type of a scalar or a vector", at)),
        }
    }

    #[inline]
    pub fn function(&self, id: u64, at: Position) -> Result<&FunctionType> {
        match self.entries.get(id as usize) {
            Some(Entry::Function(function)) => Ok(function),
            _ => Err(self.mismatch(id, "the type of a function", at)),
        }
    }

    pub fn mask_lanes(&self, id: u64, at: Position) -> Result<u64> {
        self.mask_lanes.get(&id).copied().ok_or_else(|| self.mismatch(id, "the type of a mask", at))
    }

    #[cold]
    fn mismatch(&self, id: u64, expected: &str, at: Position) -> Diagnostic {
        match self.entries.get(id as usize) {
            Some(Entry::Refused(refusal)) => moved(refusal, at),
            _ => damaged(at, format_args!("expected {expected}")),
        }
    }
}
