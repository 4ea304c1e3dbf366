//! The terminators that call nothing, phis and landing pads.

use legato_mir::{Block, Regs, Symbol, Type};
use smallvec::{SmallVec, smallvec};

use super::BodyReader;
use super::operand::Operand;
use crate::Result;
use crate::bitcode::container::{Operands, signed};
use crate::bitcode::damaged;
use crate::bitcode::values::{Constant, Slot};
use crate::lower::function::{LandingClause, Value, conflicting_entries, unlikely_successor};
use crate::lower::metadata::Item;
use crate::lower::types::Ty;

pub(super) type Blocks = SmallVec<[Block; 8]>;

impl BodyReader<'_, '_> {
    pub(super) fn blocks(&mut self, numbers: &[u64]) -> Result<Blocks> {
        numbers.iter().map(|&number| self.block(number)).collect()
    }

    /// The type with this number, which must be of integers.
    pub(super) fn integer_type(&self, id: u64) -> Result<Type> {
        let ty = self.source.types.value(id, self.at)?;
        if ty.is_int() { Ok(ty) } else { Err(self.wrong_type("an integer", Ty::Value(ty))) }
    }

    #[inline]
    pub(super) fn branch(&mut self, mut record: Operands) -> Result<()> {
        let yes = record.take()?;
        if record.is_empty() {
            let target = self.block(yes)?;
            self.lower.br(target);
            return Ok(());
        }
        let no = record.take()?;
        let condition = self.take_untyped(&mut record)?;
        let condition = self.reg_as(condition, Type::I1)?;
        let yes = self.block(yes)?;
        let no = self.block(no)?;
        let unlikely = match self.attached().and_then(|attached| attached.weights) {
            Some(node) => self.branch_weights(node)?.and_then(unlikely_successor),
            None => None,
        };
        self.lower.br_cond(condition, yes, no, unlikely);
        Ok(())
    }

    /// The weights in a node, if it is that of a branch with two ways.
    #[inline(never)]
    fn branch_weights(&self, node: u32) -> Result<Option<[u32; 2]>> {
        let nodes = &self.source.nodes;
        nodes.check(self.owner)?;
        let items = nodes.tuple_start(nodes.id(self.owner, node.into()), 5).unwrap_or_default();
        let [Item::String(b"branch_weights"), rest @ ..] = &items[..] else { return Ok(None) };
        // A string may say where the weights come from.
        Ok(match *rest.strip_prefix(&[Item::String(b"expected")]).unwrap_or(rest) {
            [Item::Integer { bits: 32, value: yes }, Item::Integer { bits: 32, value: no }] => {
                Some([yes as u32, no as u32])
            }
            _ => None,
        })
    }

    pub(super) fn ret(&mut self, mut record: Operands) -> Result<()> {
        let ty = self.lower.result_type();
        let value = if record.is_empty() {
            self.lower.types().expect(ty, Ty::Void, self.at)?;
            Value::Void
        } else {
            let operand = self.take_typed(&mut record)?;
            let value = self.value(operand)?;
            self.lower.types().expect(ty, self.lower.type_of(value), self.at)?;
            value
        };
        self.lower.ret(value);
        Ok(())
    }

    pub(super) fn switch(&mut self, mut record: Operands) -> Result<()> {
        let ty = self.integer_type(record.take()?)?;
        let condition = self.take_untyped(&mut record)?;
        let mut values: Regs = smallvec![self.reg_as(condition, ty)?];
        let mut targets: Blocks = smallvec![self.block(record.take()?)?];
        while !record.is_empty() {
            let [case, target] = record.take_array()?;
            values.push(self.reg_as(Operand::absolute(case), ty)?);
            targets.push(self.block(target)?);
        }
        self.lower.switch(&values, &targets);
        Ok(())
    }

    pub(super) fn indirect_branch(&mut self, mut record: Operands) -> Result<()> {
        let _type = record.take()?;
        let address = self.take_untyped(&mut record)?;
        let address = self.reg_as(address, Type::P0)?;
        let targets = self.blocks(record.rest)?;
        self.lower.indirect_br(address, &targets);
        Ok(())
    }

    pub(super) fn unreachable(&mut self, _: Operands) -> Result<()> {
        self.lower.unreachable();
        Ok(())
    }

    pub(super) fn resume(&mut self, mut record: Operands) -> Result<()> {
        let operand = self.take_typed(&mut record)?;
        let value = self.value(operand)?;
        self.lower.resume(value, self.at)
    }

    /// Its values are only noted, and lowered once all blocks stand.
    #[inline(never)]
    pub(super) fn phi(&mut self, mut record: Operands) -> Result<Value> {
        let ty = self.source.types.sized(record.take()?, self.at)?;
        let own_number = self.tables.values.len() as i64;
        // An odd operand at the end has flags.
        for &[distance, block] in record.rest.as_chunks().0 {
            let id = own_number.wrapping_sub(signed(distance)) as u32;
            let block = self.block(block)?;
            if self.tables.phis.add_entry(block, id).is_some_and(|&earlier| earlier != id) {
                return Err(conflicting_entries(self.at));
            }
        }
        let (value, phi) = self.lower.phi(ty, self.at)?;
        self.tables.phis.add(phi, ty, self.at);
        Ok(value)
    }

    pub(super) fn complete_phis(&mut self) -> Result<()> {
        while let Some(pending) = self.tables.phis.pop() {
            self.at = pending.at;
            for index in pending.entries {
                let (block, &id) = self.tables.phis.entry(index);
                if self.lower.enter_edge(pending.phi, block) {
                    let value = self.value_as(Operand::absolute(id.into()), pending.ty)?;
                    self.lower.add_incoming(value);
                }
            }
            self.lower.complete_phi(pending.phi);
        }
        Ok(())
    }

    pub(super) fn landing_pad(&mut self, mut record: Operands) -> Result<Value> {
        const CATCH: u64 = 0;
        let [ty, is_cleanup, count] = record.take_array()?;
        let ty = self.source.types.sized(ty, self.at)?;
        let mut clauses = Vec::new();
        if is_cleanup != 0 {
            clauses.push(LandingClause::Cleanup);
        }
        for _ in 0..count {
            let kind = record.take()?;
            let operand = self.take_typed(&mut record)?;
            clauses.push(match kind {
                CATCH => LandingClause::Catch(self.exception_type(operand)?),
                _ => LandingClause::Filter(self.filter(operand)?),
            });
        }
        self.lower.landing_pad(ty, &clauses, self.at)
    }

    /// A constant array of types of exceptions.
    fn filter(&mut self, operand: Operand) -> Result<Vec<Option<Symbol>>> {
        match (self.slot(operand), self.record_of(operand)?) {
            (Some(Slot::Constant { ty, .. }), Some(Constant::Null | Constant::Undefined)) => {
                let ty = self.source.types.sized(ty.into(), self.at)?;
                let is_empty = self.lower.types().measures(ty).size == 0;
                Ok(if is_empty { Vec::new() } else { vec![None] })
            }
            (_, Some(Constant::Aggregate(members))) => {
                self.budget.spend(members.len(), self.at)?;
                members.iter().map(|&id| self.exception_type(Operand::absolute(id))).collect()
            }
            _ => Err(damaged(self.at, "a filter is no array")),
        }
    }

    fn exception_type(&self, operand: Operand) -> Result<Option<Symbol>> {
        match self.slot(operand) {
            Some(Slot::Integer(Type::P0, _)) => Ok(None),
            _ => self.symbol(operand).map(Some),
        }
    }
}
