//! The initializers of globals, written straight into their images.

use legato_mir::{Opcode, Position, Type};

use super::ModuleReader;
use crate::bitcode::values::{Constant, Slot, extended};
use crate::bitcode::{Label, codes, damaged};
use crate::lower::module::{Image, Place, RoutineList, Sum};
use crate::lower::types::{Shape, Ty};
use crate::{Result, deeper, unsupported};

/// A value of the module, which has been found to have the type that its user expects.
enum Found<'r> {
    Sum(Sum),
    Constant(Constant<'r>),
}

/// Plain numbers take far less time than other constants do.
const ELEMENTS_PER_STEP: usize = 8;

impl<'o> ModuleReader<'_, 'o> {
    /// Fills an image with the value that has this number and type.
    pub(super) fn image(
        &mut self,
        mut image: Image,
        id: u64,
        ty: Ty,
        at: Position,
    ) -> Result<Image> {
        self.write(&mut image, id, ty, Place { offset: 0, bit: 0 }, 0, at)?;
        Ok(image)
    }

    fn type_of(&self, id: u64, at: Position) -> Result<Ty> {
        match self.values.get(id as usize) {
            Some(&Slot::Integer(ty, _)) => Ok(Ty::Value(ty)),
            Some(Slot::Global(_)) => Ok(Ty::Value(Type::P0)),
            Some(&Slot::Constant { ty, .. }) => self.types.sized(ty.into(), at),
            Some(_) => {
                Err(unsupported(at, "the address of a global whose name starts with `llvm.`"))
            }
            None => Err(damaged(at, "a constant is not defined")),
        }
    }

    fn find(&mut self, id: u64, ty: Ty, at: Position) -> Result<Found<'o>> {
        self.budget.spend(1, at)?;
        self.lower.types.expect(ty, self.type_of(id, at)?, at)?;
        Ok(match self.values[id as usize] {
            Slot::Integer(ty, value) if Sum::holds(ty) => Found::Sum(Sum::number(ty, value)),
            Slot::Integer(ty, value) => {
                Found::Constant(Constant::Literal(extended(value, ty.bits())))
            }
            Slot::Global(symbol) => Found::Sum(Sum::address(symbol)),
            Slot::Constant { record, .. } => {
                Found::Constant(Constant::read(self.constants, record, ty, at)?)
            }
            _ => unreachable!("nothing else has a type"),
        })
    }

    fn write(
        &mut self,
        image: &mut Image,
        id: u64,
        ty: Ty,
        place: Place,
        depth: u32,
        at: Position,
    ) -> Result<()> {
        let depth = deeper(depth, at)?;
        if let Ty::Value(ty) = ty
            && Sum::holds(ty)
        {
            let sum = self.expression(id, ty, 0, at)?;
            return image.write_sum(place, ty.bits(), sum, at);
        }
        let Found::Constant(constant) = self.find(id, ty, at)? else {
            unreachable!("a sum has another type");
        };
        match (constant, ty) {
            (Constant::Null | Constant::Undefined, _) => Ok(()),
            (Constant::Literal(words), Ty::Value(ty)) => {
                self.budget.spend(ty.lanes() as usize * words.len(), at)?;
                (0..ty.lanes()).try_for_each(|lane| {
                    image.write_bits(lane_place(place, ty, lane), ty.element_bits(), &words, at)
                })
            }
            (Constant::Aggregate(members), _) => {
                self.lower.types.expect_members(ty, members.len(), at)?;
                for (index, &member) in members.iter().enumerate() {
                    let (ty, place) = self.member(ty, index, place);
                    self.write(image, member, ty, place, depth, at)?;
                }
                Ok(())
            }
            (Constant::Data { elements, is_terminated }, _) => {
                self.budget.spend(elements.len() / ELEMENTS_PER_STEP, at)?;
                self.lower.types.expect_members(
                    ty,
                    elements.len() + usize::from(is_terminated),
                    at,
                )?;
                self.write_data(image, elements, ty, place, at)
            }
            _ => {
                let ty = self.lower.types.show(ty);
                Err(unsupported(at, format_args!("an expression of `{ty}` in an initializer")))
            }
        }
    }

    /// The type and the place of a member or a lane that is known to exist.
    fn member(&self, ty: Ty, index: usize, place: Place) -> (Ty, Place) {
        if let Ty::Value(vector) = ty {
            return (Ty::Value(vector.element()), lane_place(place, vector, index as u32));
        }
        let member = self.lower.types.member(ty, index as u64).expect("the members were counted");
        (member.ty, Place { offset: place.offset + member.offset, bit: 0 })
    }

    fn write_data(
        &self,
        image: &mut Image,
        elements: &[u64],
        ty: Ty,
        place: Place,
        at: Position,
    ) -> Result<()> {
        // Such an array has no gaps.
        if let Some(&Shape::Array { element: Ty::Value(element), .. }) = self.lower.types.shape(ty)
            && let bytes @ 1..=8 = self.lower.types.measures(Ty::Value(element)).size as usize
            && element.bits() as usize == 8 * bytes
        {
            let mut all = Vec::with_capacity(elements.len() * bytes + 8);
            for (index, element) in elements.iter().enumerate() {
                all.extend_from_slice(&element.to_le_bytes());
                all.truncate((index + 1) * bytes);
            }
            return image.write_bytes(place.offset, &all, at);
        }
        for (index, &bits) in elements.iter().enumerate() {
            match self.member(ty, index, place) {
                (Ty::Value(ty), place) if !ty.is_vector() && ty.bits() <= 64 => {
                    image.write_bits(place, ty.bits(), &[bits], at)?;
                }
                _ => return Err(damaged(at, "plain data does not suit its type")),
            }
        }
        Ok(())
    }

    /// A constant pointer, or an integer of at most 64 bits.
    pub(super) fn expression(
        &mut self,
        id: u64,
        ty: Type,
        depth: u32,
        at: Position,
    ) -> Result<Sum> {
        let constant = match self.find(id, Ty::Value(ty), at)? {
            Found::Sum(sum) => return Ok(sum),
            Found::Constant(constant) => constant,
        };
        let depth = deeper(depth, at)?;
        let sum = match constant {
            Constant::Null | Constant::Undefined => Some(Sum::default()),
            Constant::Same(global) => Some(self.expression(global, ty, depth, at)?),
            Constant::BlockAddress { function, block } if ty == Type::P0 => {
                Some(self.block_address(function, block, at)?)
            }
            Constant::ElementAddress { ty: pointee, base, indices } if ty == Type::P0 => {
                Some(self.element_address(pointee, base, indices, depth, at)?)
            }
            Constant::Binary { opcode, left, right, .. } => {
                let left = self.expression(left, ty, depth, at)?;
                let right = self.expression(right, ty, depth, at)?;
                codes::binary_opcode(opcode, false)
                    .and_then(|opcode| left.binary(opcode, ty, right))
            }
            Constant::Cast { opcode, value } => match codes::cast_opcode(opcode) {
                Some(Opcode::PtrToInt | Opcode::IntToPtr | Opcode::Bitcast | Opcode::Trunc) => {
                    let (from, sum) = self.typed_expression(value, depth, at)?;
                    sum.cast(from, ty)
                }
                _ => None,
            },
            _ => None,
        };
        sum.ok_or_else(|| unsupported(at, "this expression of addresses in data"))
    }

    fn typed_expression(&mut self, id: u64, depth: u32, at: Position) -> Result<(Type, Sum)> {
        match self.type_of(id, at)? {
            Ty::Value(ty) if Sum::holds(ty) => Ok((ty, self.expression(id, ty, depth, at)?)),
            other => {
                let ty = self.lower.types.show(other);
                Err(unsupported(at, format_args!("an expression of `{ty}` in an initializer")))
            }
        }
    }

    fn block_address(&mut self, function: u64, block: u64, at: Position) -> Result<Sum> {
        let Some(&Slot::Global(function)) = self.values.get(function as usize) else {
            return Err(damaged(at, "a `blockaddress` names no function"));
        };
        let symbol = self.lower.add_block_label(at);
        self.labels.entry(function).or_default().push(Label { symbol, block });
        Ok(Sum::address(symbol))
    }

    fn element_address(
        &mut self,
        pointee: u64,
        base: u64,
        indices: &[[u64; 2]],
        depth: u32,
        at: Position,
    ) -> Result<Sum> {
        let mut ty = self.types.sized(pointee, at)?;
        let mut address = self.expression(base, Type::P0, depth, at)?;
        for (count, &[_, index]) in indices.iter().enumerate() {
            let (_, index) = self.typed_expression(index, depth, at)?;
            (ty, address) = address.indexed(&self.lower.types, ty, index, count == 0, at)?;
        }
        Ok(address)
    }

    /// An array of structures, each of an `i32` and then pointers.
    pub(super) fn routines(
        &mut self,
        id: u64,
        ty: Ty,
        list: &RoutineList,
        at: Position,
    ) -> Result<()> {
        for (entry, ty) in self.members(id, ty, at)? {
            let mut values = Vec::new();
            for (field, _) in self.members(entry, ty, at)? {
                let ty = if values.is_empty() { Type::I32 } else { Type::P0 };
                values.push(self.expression(field, ty, 0, at)?);
            }
            if !values.is_empty() {
                self.lower.add_routine(list, &values, at)?;
            }
        }
        Ok(())
    }

    /// The number and the type of each member of an aggregate. One that is all zeros has none.
    fn members(&mut self, id: u64, ty: Ty, at: Position) -> Result<Vec<(u64, Ty)>> {
        let members = match self.find(id, ty, at)? {
            Found::Constant(Constant::Aggregate(members)) => members,
            Found::Constant(Constant::Null) => return Ok(Vec::new()),
            _ => return Err(damaged(at, "expected an array of priorities and functions")),
        };
        self.lower.types.expect_members(ty, members.len(), at)?;
        let start = Place { offset: 0, bit: 0 };
        let typed = |(index, &member)| (member, self.member(ty, index, start).0);
        Ok(members.iter().enumerate().map(typed).collect())
    }
}

fn lane_place(vector: Place, ty: Type, lane: u32) -> Place {
    Place { offset: vector.offset, bit: vector.bit + lane * ty.element_bits() }
}
