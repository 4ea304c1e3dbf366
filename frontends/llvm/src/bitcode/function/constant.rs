//! The constants that are records. Each use lowers one anew.

use legato_mir::{Reg, Regs, Symbol, Type};
use smallvec::SmallVec;

use super::BodyReader;
use super::operand::Operand;
use crate::bitcode::container::{Records, bytes_of};
use crate::bitcode::damaged;
use crate::bitcode::values::{Constant, Slot};
use crate::lower::function::Value;
use crate::lower::types::{Shape, Ty, vector_of};
use crate::{Result, deeper, unsupported};

impl<'s> BodyReader<'_, 's> {
    /// The block that has the record of a constant.
    pub(super) fn records_of(&self, operand: Operand) -> &'s Records {
        let is_shared = (operand.id as usize) < self.source.values.len();
        if is_shared { &self.source.constants } else { self.constants }
    }

    /// The record of an operand, if it is a constant that has one.
    pub(super) fn record_of(&self, operand: Operand) -> Result<Option<Constant<'s>>> {
        let Some(Slot::Constant { ty, record }) = self.slot(operand) else { return Ok(None) };
        let ty = self.source.types.plain(ty.into()).unwrap_or(Ty::Opaque);
        Constant::read(self.records_of(operand), record, ty, self.at).map(Some)
    }

    pub(super) fn constant(&mut self, operand: Operand, ty: u32, record: u32) -> Result<Value> {
        let at = self.at;
        if self.source.types.plain(ty.into()) == Some(Ty::Opaque) {
            self.lower.types().check_fits_registers(Ty::Opaque, at)?;
        }
        let ty = self.source.types.sized(ty.into(), at)?;
        self.lower.types().check_fits_registers(ty, at)?;
        let measures = self.lower.types().measures(ty);
        // One use may have a value for each of its lanes. Only what nests can grow beyond that.
        if self.depth == 0 {
            let most_lanes = measures.size.saturating_mul(8).min(Type::MAX_LANES.into());
            self.budget.grant(2 * (1 + most_lanes as usize));
        }
        self.budget.spend(1 + measures.leaves as usize, at)?;
        let constant = Constant::read(self.records_of(operand), record, ty, at)?;
        self.depth = deeper(self.depth, at)?;
        let value = self.lower_constant(constant, ty)?;
        self.depth -= 1;
        self.lower.types().expect(ty, self.lower.type_of(value), at)?;
        Ok(value)
    }

    fn lower_constant(&mut self, constant: Constant, ty: Ty) -> Result<Value> {
        let at = self.at;
        let operand = Operand::absolute;
        let reg = match (constant, ty) {
            (Constant::Null, Ty::Value(ty)) if !ty.is_vector() => self.lower.literal(ty, &[0, 0]),
            (Constant::Null, _) => return self.lower.zero(ty, at),
            (Constant::Undefined, _) => return self.lower.undefined(ty, at),
            (Constant::Literal(words), Ty::Value(ty)) => {
                self.budget.spend(ty.lanes() as usize + words.len(), at)?;
                let lane = self.lower.literal(ty.element(), &words);
                self.lower.splat(ty, lane)
            }
            (Constant::Aggregate(lanes), Ty::Value(ty)) => {
                let is_literal = match lanes.first() {
                    Some(&lane) => self.is_literal(operand(lane))?,
                    None => false,
                };
                let element = ty.element();
                self.vector(ty, lanes, is_literal, |reader, id| {
                    reader.reg_as(operand(id), element)
                })?
            }
            (Constant::Data { elements, is_terminated: false }, Ty::Value(ty)) => {
                self.vector(ty, elements, true, |reader, bits| reader.element(ty.element(), bits))?
            }
            (Constant::Aggregate(members), _) => {
                return self
                    .aggregate(ty, members, |reader, id, ty| reader.value_as(operand(id), ty));
            }
            (Constant::Data { elements, is_terminated }, _) => {
                return self.data(ty, elements, is_terminated);
            }
            (Constant::Binary { opcode, left, right, flags }, _) => {
                self.binary(operand(left), operand(right), opcode, flags)?
            }
            (Constant::Unary(value), _) => self.fneg(operand(value))?,
            (Constant::Cast { opcode, value }, Ty::Value(ty)) => {
                self.cast(operand(value), ty, opcode)?
            }
            (Constant::Compare { left, right, predicate }, _) => {
                self.compare(operand(left), operand(right), predicate)?
            }
            (Constant::ElementAddress { ty, base, indices }, _) => {
                self.budget.spend(indices.len(), at)?;
                let mut element = self.start_element_address(ty, operand(base))?;
                for &[_, index] in indices {
                    self.add_index(&mut element, operand(index))?;
                }
                self.lower.finish_element_address(element)
            }
            (Constant::Select(operands), _) => return self.select(operands.map(operand)),
            (Constant::ExtractElement(operands), _) => {
                self.extract_element(operands.map(operand))?
            }
            (Constant::InsertElement(operands), _) => self.insert_element(operands.map(operand))?,
            (Constant::Shuffle(operands), _) => self.shuffle(operands.map(operand))?,
            (Constant::BlockAddress { function, block }, _) => {
                let function = self.symbol(operand(function))?;
                self.lower.check_block_owner(function, at)?;
                let block = self.block(block)?;
                self.lower.block_address(block)
            }
            (Constant::Same(global), _) => self.reg(operand(global))?,
            (Constant::Literal(_) | Constant::Cast { .. }, _) => {
                return Err(self.wrong_type("a scalar or a vector", ty));
            }
        };
        Ok(Value::Reg(reg))
    }

    fn is_literal(&self, operand: Operand) -> Result<bool> {
        Ok(matches!(self.slot(operand), Some(Slot::Integer(..)))
            || matches!(self.record_of(operand)?, Some(Constant::Literal(_))))
    }

    /// An element of plain data.
    fn element(&mut self, ty: Type, bits: u64) -> Result<Reg> {
        if ty.is_vector() || ty.bits() > 64 {
            return Err(damaged(self.at, "plain data does not suit its type"));
        }
        Ok(self.lower.literal(ty, &[bits]))
    }

    /// Lanes that are all the same literal share a register, as those of text's `splat` do.
    fn vector(
        &mut self,
        ty: Type,
        lanes: &[u64],
        is_literal: bool,
        lower_lane: impl Fn(&mut Self, u64) -> Result<Reg>,
    ) -> Result<Reg> {
        self.lower.types().expect_members(Ty::Value(ty), lanes.len(), self.at)?;
        self.budget.spend(lanes.len(), self.at)?;
        if is_literal && lanes.iter().all(|&lane| lane == lanes[0]) {
            let lane = lower_lane(self, lanes[0])?;
            return Ok(self.lower.splat(ty, lane));
        }
        let regs: Regs = lanes.iter().map(|&lane| lower_lane(self, lane)).collect::<Result<_>>()?;
        Ok(self.lower.vector(&regs))
    }

    fn aggregate(
        &mut self,
        ty: Ty,
        members: &[u64],
        lower_member: impl Fn(&mut Self, u64, Ty) -> Result<Value>,
    ) -> Result<Value> {
        self.lower.types().expect_members(ty, members.len(), self.at)?;
        self.budget.spend(members.len(), self.at)?;
        let mut values = SmallVec::<[Value; 4]>::new();
        for (index, &operand) in (0..).zip(members) {
            let member = self.lower.types().member(ty, index).expect("the members were counted");
            values.push(lower_member(self, operand, member.ty)?);
        }
        Ok(self.lower.aggregate(ty, &values))
    }

    /// An array of plain data.
    fn data(&mut self, ty: Ty, elements: &[u64], is_terminated: bool) -> Result<Value> {
        match self.lower.types().shape(ty) {
            Some(Shape::Array { element: Ty::Value(Type::I8), .. }) => {
                let mut bytes = bytes_of(elements);
                bytes.extend(is_terminated.then_some(0));
                self.lower.types().expect_string(ty, bytes.len(), self.at)?;
                Ok(self.lower.string(ty, &bytes))
            }
            Some(&Shape::Array { element: Ty::Value(element), .. }) if !is_terminated => self
                .aggregate(ty, elements, |reader, bits, _| {
                    reader.element(element, bits).map(Value::Reg)
                }),
            _ => Err(damaged(self.at, "plain data does not suit its type")),
        }
    }

    /// The global that an operand is, perhaps behind the casts that typed pointers need.
    pub(super) fn symbol(&self, mut operand: Operand) -> Result<Symbol> {
        if let Some(Constant::Cast { value, .. }) = self.record_of(operand)? {
            operand = Operand::absolute(value);
        }
        match self.slot(operand) {
            Some(Slot::Global(symbol)) => Ok(symbol),
            _ => Err(unsupported(self.at, "an expression in the place of a global")),
        }
    }

    /// The lanes that a shuffle of vectors like `source` picks, with -1 for each undefined one.
    pub(super) fn mask(&mut self, mask: Operand, source: Type) -> Result<SmallVec<[i32; 32]>> {
        let at = self.at;
        let malformed = || damaged(at, "the mask of a shuffle is malformed");
        let Some(Slot::Constant { ty, record }) = self.slot(mask) else { return Err(malformed()) };
        let lanes = self.source.types.mask_lanes(ty.into(), at)?;
        vector_of(Ty::Value(source.element()), lanes, at)?;
        let lanes = lanes as usize;
        let number = |lane: u64| u16::try_from(lane).map(i32::from).map_err(|_| malformed());
        let member = |&id: &u64| match self.slot(Operand::absolute(id)) {
            Some(Slot::Integer(_, lane)) => number(lane as u64),
            _ => match self.record_of(Operand::absolute(id))? {
                Some(Constant::Undefined) => Ok(-1),
                _ => Err(malformed()),
            },
        };
        match Constant::read(self.records_of(mask), record, Ty::Value(Type::I32), at)? {
            Constant::Null => Ok(SmallVec::from_elem(0, lanes)),
            Constant::Undefined => Ok(SmallVec::from_elem(-1, lanes)),
            Constant::Literal(words) => Ok(SmallVec::from_elem(number(words[0])?, lanes)),
            Constant::Data { elements, .. } if elements.len() == lanes => {
                elements.iter().map(|&lane| number(lane)).collect()
            }
            Constant::Aggregate(members) if members.len() == lanes => {
                members.iter().map(member).collect()
            }
            _ => Err(malformed()),
        }
    }
}
