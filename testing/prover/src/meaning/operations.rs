//! Instructions whose results depend on their operands alone.
//!
//! A result that is open has the form "the choice if that is allowed, and else some value that is".
//! So every allowed result can be had by choosing it, and no other can.

use std::collections::HashMap;

use legato_mir::Opcode::{self, *};
use legato_mir::semantics::{self, BitVector};
use legato_mir::{Function, Imm, Inst, Reg, Type};

use super::{Cause, Machine, Obstacle};
use crate::smt::Term;

/// For a result of an associative and commutative opcode, all the terms that it combines.
pub(super) type Chains = HashMap<(Term, u8), Vec<Term>>;

/// An operation on one lane.
#[derive(Clone, Copy)]
pub(super) struct Scalar<'a> {
    pub opcode: Opcode,
    pub imm: Imm,
    /// The types of the result and of the first operand.
    pub ty: Type,
    pub from: Type,
    pub operands: &'a [Term],
    pub place: Option<(Reg, u32)>,
}

impl Scalar<'_> {
    pub fn cause(&self) -> Cause {
        Cause { place: self.place, operation: Some((self.opcode, self.operands.to_vec())) }
    }
}

impl Machine<'_> {
    pub(super) fn compute(
        &mut self,
        func: &Function,
        inst: Inst,
        operands: &[Term],
    ) -> Result<Vec<Term>, Obstacle> {
        let opcode = func[inst].opcode;
        let imm = func[inst].imm;
        let result = func.defs(inst)[0];
        let ty = func.ty(result);
        let lanes_of =
            |index: usize| operands[index].chunks(func.ty(func.uses(inst)[index]).element_bits());
        let mut choose = |lane: u32, width: u32| {
            self.choices.choose(Cause { place: Some((result, lane)), ..Cause::NONE }, width)
        };
        let value = match opcode {
            ImplicitDef => {
                Term::concat((0..ty.lanes()).map(|lane| choose(lane, ty.element_bits())))
            }
            Constant | Fconstant => {
                let word = |index| Term::number(func.constant_word(inst, index), u64::BITS);
                Term::concat((0..ty.bits().div_ceil(u64::BITS)).map(word)).resize(ty.bits())
            }
            // A machine that signs no return address has nothing to strip.
            Copy | Freeze | Bitcast | StripSignature => operands[0].clone(),
            Reinterpret if ty.bits() <= operands[0].width() => operands[0].resize(ty.bits()),
            Reinterpret => {
                Term::concat([operands[0].clone(), choose(0, ty.bits() - operands[0].width())])
            }
            Merge | BuildVector | ConcatVectors => Term::concat(operands.to_vec()),
            Unmerge => return Ok(operands[0].chunks(ty.bits())),
            Extract => operands[0].extract(imm.int() as u32, ty.bits()),
            Insert => operands[0].insert(&operands[1], imm.int() as u32),
            ExtractLane => {
                let lanes = (0..).zip(lanes_of(0));
                let pick = |rest, (at, lane)| is_index(&operands[1], at).select(&lane, &rest);
                lanes.fold(choose(0, ty.bits()), pick)
            }
            InsertLane => {
                let index = &operands[2];
                let is_inside = Term::any((0..ty.lanes()).map(|at| is_index(index, at)));
                Term::concat((0..).zip(lanes_of(0)).map(|(at, old)| {
                    let new = is_index(index, at).select(&operands[1], &old);
                    is_inside.select(&new, &choose(at, ty.element_bits()))
                }))
            }
            SignBits => Term::concat(lanes_of(0).iter().map(Term::is_negative)).resize(ty.bits()),
            SpreadBits => {
                let ones = Term::number(-1, ty.element_bits());
                let zero = Term::number(0, ty.element_bits());
                let bits = operands[0].resize(ty.lanes()).chunks(1);
                Term::concat(bits.iter().map(|bit| bit.select(&ones, &zero)))
            }
            ShuffleVector => {
                let sources = [lanes_of(0), lanes_of(1)].concat();
                let pick = |(lane, &source): (u32, &i32)| match usize::try_from(source) {
                    Ok(source) => sources[source].clone(),
                    Err(_) => choose(lane, ty.element_bits()),
                };
                Term::concat((0..).zip(func.mask(inst)).map(pick))
            }
            _ if let Some(opcode) = opcode.reduction_step() => {
                let lanes: Vec<Term> = (0..operands.len()).flat_map(lanes_of).collect();
                let place = Some((result, 0));
                self.reduce(Scalar { opcode, imm, ty, from: ty, operands: &lanes, place })?
            }
            _ if operands.is_empty() || opcode == Phi || opcode == TargetOp => {
                return Err(Obstacle::Opcode(opcode));
            }
            _ => return self.lane_by_lane(func, inst, operands),
        };
        Ok(vec![value])
    }

    fn lane_by_lane(
        &mut self,
        func: &Function,
        inst: Inst,
        operands: &[Term],
    ) -> Result<Vec<Term>, Obstacle> {
        let opcode = func[inst].opcode;
        let result = func.defs(inst)[0];
        let uses = func.uses(inst);
        let mut values = Vec::new();
        let mut flags = Vec::new();
        for lane in 0..func.ty(result).lanes() {
            let lane_of = |(operand, &reg): (&Term, &Reg)| {
                let ty = func.ty(reg);
                let offset = if ty.is_vector() { lane * ty.element_bits() } else { 0 };
                operand.extract(offset, ty.element_bits())
            };
            let operands: Vec<Term> = operands.iter().zip(uses).map(lane_of).collect();
            values.push(self.scalar(Scalar {
                opcode,
                imm: func[inst].imm,
                ty: func.ty(result).element(),
                from: func.ty(uses[0]).element(),
                operands: &operands,
                place: Some((result, lane)),
            })?);
            if func.defs(inst).len() == 2 {
                flags.push(semantics::overflow(opcode, &operands));
            }
        }
        Ok([values, flags].into_iter().filter(|it| !it.is_empty()).map(Term::concat).collect())
    }

    pub(super) fn scalar(&mut self, scalar: Scalar) -> Result<Term, Obstacle> {
        let Scalar { opcode, imm, ty, from, operands, .. } = scalar;
        match opcode {
            Select => return Ok(operands[0].select(&operands[1], &operands[2])),
            Anyext => {
                let high = self.choices.choose(scalar.cause(), ty.bits() - from.bits());
                return Ok(Term::concat([operands[0].clone(), high]));
            }
            _ if ty.is_float() || from.is_float() => return self.float(scalar),
            Add | Mul | And | Or | Xor | Smin | Smax | Umin | Umax if self.reduces => {
                return self.reduce(scalar);
            }
            _ => {}
        }
        for (condition, _) in semantics::undefined_if(opcode, operands) {
            self.require(condition.not());
        }
        let value = semantics::value(opcode, imm, ty.bits(), operands);
        let value = value.ok_or(Obstacle::Opcode(opcode))?;
        Ok(match semantics::arbitrary_if(opcode, operands) {
            Some(is_open) => {
                is_open.select(&self.choices.choose(scalar.cause(), ty.bits()), &value)
            }
            None => value,
        })
    }

    /// Combines any number of operands.
    fn reduce(&mut self, scalar: Scalar) -> Result<Term, Obstacle> {
        match scalar.opcode {
            Fadd | Fmul => {
                let (first, rest) = scalar.operands.split_first().expect("there is a start");
                rest.iter().try_fold(first.clone(), |total, lane| {
                    self.float(Scalar { operands: &[total, lane.clone()], place: None, ..scalar })
                })
            }
            _ if scalar.ty.is_float() => self.float(scalar),
            _ => Ok(self.reduce_integers(scalar)),
        }
    }

    /// Solvers are poor at seeing that the order does not matter. So chains of one opcode are
    /// flattened, and combined in the order of the lanes that their terms come from.
    fn reduce_integers(&mut self, Scalar { opcode, ty, operands, .. }: Scalar) -> Term {
        let key = |term: &Term| (term.clone(), opcode as u8);
        let flatten =
            |term: &Term| self.chains.get(&key(term)).cloned().unwrap_or(vec![term.clone()]);
        let mut terms: Vec<Term> = operands.iter().flat_map(flatten).collect();
        terms.sort_by_cached_key(|term| term.variables().filter_map(|it| it.as_variable()).min());
        let combine = |total: Term, next: Term| {
            semantics::value(opcode, Imm::None, ty.bits(), &[total, next]).expect("it is binary")
        };
        let total = terms.iter().cloned().reduce(combine).expect("a vector has a lane");
        self.chains.insert(key(&total), terms);
        total
    }
}

/// Whether `index`, of any width, is `lane`.
fn is_index(index: &Term, lane: u32) -> Term {
    index.resize(index.width().max(u32::BITS)).equals_constant(lane.into())
}
