//! Cuts lists of parameters and results into the parts that registers hold.

use legato_mir::machine::Bank;
use legato_mir::{Abi, Align, Extension, Group, Param, Type};
use smallvec::SmallVec;

use crate::Convention;

pub type Params = SmallVec<[Param; 8]>;

/// LLVM returns so many scalar floats in vector registers, and further ones on the float stack.
const FLOATS_BEFORE_THE_STACK: usize = 2;

impl Convention {
    /// Whether `param` needs no change to be [assigned](Convention::assign_arguments).
    #[inline]
    pub fn is_ready_argument(&self, param: Param) -> bool {
        self.is_one_part(param) && !self.is_by_reference(param)
    }

    /// Whether a part of an argument travels as the address of a copy.
    #[inline]
    pub fn is_by_reference(&self, part: Param) -> bool {
        self.by_reference.is_some_and(|is_by_reference| is_by_reference(part))
    }

    /// The parts of `params`, in order. Some may then go [by reference](Convention::is_by_reference).
    pub fn argument_parts(&self, params: &[Param]) -> Params {
        let mut parts = Params::new();
        for (index, &param) in params.iter().enumerate() {
            let shape = self.shape(param);
            // How LLVM lays out the copy of a whole vector is settled when that is made.
            let like_llvm = param.abi.like_llvm && !self.types.holds(shape.part);
            let mut abi = Abi { extension: Extension::Any, like_llvm, ..param.abi };
            if param.ty == Type::I32 && shape.part == Type::I32 {
                abi.extension = param.abi.extension;
            }
            abi.group = self.group_of_parts(&params[index..]);
            if self.marks_promoted && param.ty.is_scalar_int() {
                // On a packed stack, LLVM gives four bytes to the other narrow widths.
                let is_marked = match param.ty.bits() {
                    1 | 8 | 16 => true,
                    bits => bits < u16::BITS && !self.packs_stack,
                };
                abi.promoted |= is_marked && shape.part != param.ty;
                if self.packs_stack && abi.promoted {
                    abi.align = abi.align.max(Align::natural(param.ty));
                }
            }
            if shape.is_word_pair() && !(param.ty.is_vector() && param.abi.like_llvm) {
                abi.align = abi.align.max(Align::STACK);
                if abi.group == Group::None && !is_in_group(&parts) {
                    abi.group = Group::Split(2);
                }
            }
            parts.push(Param { ty: shape.part, abi });
            parts.extend((1..shape.count).map(|_| Param::from(shape.part)));
        }
        parts
    }

    /// The group that the first of `params` starts, counted in parts.
    fn group_of_parts(&self, params: &[Param]) -> Group {
        let count_parts = |members: u16| {
            let members = params.iter().take(members.into());
            let count: u32 = members.map(|&member| self.shape(member).count).sum();
            u16::try_from(count).ok()
        };
        match params[0].abi.group {
            Group::Array(members) => count_parts(members).map_or(Group::None, Group::Array),
            Group::Split(members) => count_parts(members).map_or(Group::None, Group::Split),
            Group::None => Group::None,
        }
    }

    /// The parts of `results`, in order. A float may have become one of a wider format.
    pub fn result_parts(&self, results: &[Param]) -> Params {
        let parts = self.argument_parts(results);
        let Some(stack) = self.float_stack else { return parts };
        if !results.iter().any(|result| result.abi.like_llvm) {
            return parts;
        }
        let mut converted = parts.clone();
        let in_vector_registers = converted
            .iter_mut()
            .filter(|part| Bank::of(part.ty) == Bank::Vector && part.ty != stack.ty);
        for part in in_vector_registers.skip(FLOATS_BEFORE_THE_STACK) {
            if matches!(part.ty, Type::F32 | Type::F64) {
                part.ty = stack.ty;
            }
        }
        if self.results_fit(converted.iter().map(|part| part.ty)) { converted } else { parts }
    }
}

/// Whether the parameter after `parts` belongs to a group that has begun.
fn is_in_group(parts: &[Param]) -> bool {
    for (distance, part) in parts.iter().rev().enumerate() {
        if let Group::Array(members) | Group::Split(members) = part.abi.group {
            return distance + 1 < members.into();
        }
    }
    false
}
