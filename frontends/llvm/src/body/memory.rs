//! Loads, stores, fences, stack space and address arithmetic.

use legato_mir::{Align, Imm, Mem, Opcode, Ordering, Reg, Regs, StackSlot, Type};

use super::{Body, Value};
use crate::types::Ty;
use crate::{Result, attributes, error, literal, unsupported};

/// The keywords between `load` or `store` and the type.
#[derive(Clone, Copy)]
struct Qualifiers {
    atomic: bool,
    volatile: bool,
}

impl Body<'_, '_> {
    pub(super) fn load(&mut self) -> Result<Value> {
        let (qualifiers, at) = (self.qualifiers(), self.lexer.at());
        let ty = self.types.parse_sized(&mut self.lexer)?;
        let (address, mem) = self.access(ty, qualifiers)?;
        if let Ty::Value(_) = ty {
            return Ok(Value::Reg(self.mir.load(address, mem)));
        }
        let mut regs = Regs::new();
        for leaf in self.types.leaves(ty, at)? {
            let (address, mem) = self.leaf_access(address, mem, leaf);
            regs.push(self.mir.load(address, mem));
        }
        Ok(self.locals.pack(ty, &regs))
    }

    pub(super) fn store(&mut self) -> Result<Value> {
        let (qualifiers, at) = (self.qualifiers(), self.lexer.at());
        let ty = self.types.parse_sized(&mut self.lexer)?;
        if let Ty::Value(scalar) = ty {
            let value = self.operand(scalar)?;
            let (address, mem) = self.access(ty, qualifiers)?;
            self.mir.store(value, address, mem);
            return Ok(Value::Void);
        }
        let mut regs = Regs::new();
        self.operands(ty, &mut regs)?;
        let (address, mem) = self.access(ty, qualifiers)?;
        for (value, leaf) in regs.into_iter().zip(self.types.leaves(ty, at)?) {
            let (address, mem) = self.leaf_access(address, mem, leaf);
            self.mir.store(value, address, mem);
        }
        Ok(Value::Void)
    }

    #[inline(always)]
    fn qualifiers(&mut self) -> Qualifiers {
        let may_have_any = matches!(self.lexer.peek(), b'a' | b'v');
        Qualifiers {
            atomic: may_have_any && self.lexer.eat_word("atomic"),
            volatile: may_have_any && self.lexer.eat_word("volatile"),
        }
    }

    /// The address, order and alignment of an access. An aggregate is described by its first byte.
    #[inline(always)]
    fn access(&mut self, ty: Ty, qualifiers: Qualifiers) -> Result<(Reg, Mem)> {
        let address = if self.lexer.window() == Some(b", ptr %") {
            self.lexer.seek(self.lexer.at() + ", ptr ".len());
            self.operand(Type::P0)?
        } else {
            self.lexer.expect(b',')?;
            self.typed_as(Type::P0)?
        };
        let atomic = match (qualifiers.atomic, ty) {
            (false, _) => None,
            (true, Ty::Value(_)) => Some(self.ordering()?),
            (true, _) => return Err(error(self.lexer.at(), "an aggregate cannot be atomic")),
        };
        let align = if let Some(align) = self.lexer.eat_small_alignment() {
            align
        } else if self.lexer.eat_operand_comma() {
            self.lexer.expect_word("align")?;
            self.lexer.alignment()?
        } else {
            self.types.measures(ty).align
        };
        let ty = if let Ty::Value(ty) = ty { ty } else { Type::I8 };
        Ok((address, Mem { ty, align, volatile: qualifiers.volatile, atomic }))
    }

    fn leaf_access(&mut self, base: Reg, whole: Mem, (ty, offset): (Type, u64)) -> (Reg, Mem) {
        let address = self.mir.offset(base, offset as i64);
        (address, Mem { ty, align: whole.align.at_offset(offset), ..whole })
    }

    /// A narrower scope and `unordered` both become the next stronger thing that MIR has.
    pub(super) fn ordering(&mut self) -> Result<Ordering> {
        if self.lexer.eat_word("syncscope") {
            self.lexer.skip_parentheses()?;
        }
        if self.lexer.eat_word("unordered") {
            return Ok(Ordering::Relaxed);
        }
        self.lexer.keyword(Ordering::from_name).ok_or_else(|| self.lexer.expected("a memory order"))
    }

    pub(super) fn fence(&mut self) -> Result<Value> {
        let ordering = self.ordering()?;
        self.mir.inst(Opcode::Fence, &[], &[], Imm::Ordering(ordering));
        Ok(Value::Void)
    }

    pub(super) fn next_argument(&mut self) -> Result<Value> {
        let list = self.typed_as(Type::P0)?;
        self.lexer.expect(b',')?;
        let ty = self.types.parse_value(&mut self.lexer)?;
        Ok(Value::Reg(self.mir.cast(Opcode::VaArg, ty, list)))
    }

    pub(super) fn alloca(&mut self) -> Result<Value> {
        let at = self.lexer.at();
        let ty = self.types.parse_sized(&mut self.lexer)?;
        let measures = self.types.measures(ty);
        let mut align = self.lexer.eat_small_alignment().unwrap_or(measures.align);
        let mut count = None;
        while self.lexer.eat_operand_comma() {
            if self.lexer.eat_word("align") {
                align = self.lexer.alignment()?;
            } else if !attributes::address_space(&mut self.lexer)? {
                count = Some(self.typed_integer()?);
            }
        }
        let fixed = count.map_or(Some(1), |count| self.mir.func.unsigned_constant(count));
        if let Some(count) = fixed.filter(|_| self.block == self.mir.func.entry()) {
            let size = i32::try_from(measures.size.saturating_mul(count))
                .map_err(|_| unsupported(at, "an `alloca` of 2 GiB or more"))?;
            let slot = self.mir.func.slots.push(StackSlot { size: size as u32, align });
            return Ok(Value::Reg(self.mir.frame_index(slot)));
        }
        let size = match count {
            Some(count) => {
                let count = self.resize(count, 64, Opcode::Zext);
                self.scale(count, measures.size)
            }
            None => self.mir.constant(Type::I64, measures.size as i64),
        };
        Ok(Value::Reg(self.mir.value(Opcode::DynStackAlloc, Type::P0, &[size], Imm::Align(align))))
    }

    /// The address of a new slot, for a library function to leave a result in.
    pub(super) fn temporary(&mut self, ty: Type) -> (Reg, Mem) {
        let align = Align::natural(ty);
        let size = align.round_up(ty.bytes().into()) as u32;
        let slot = self.mir.func.slots.push(StackSlot { size, align });
        (self.mir.frame_index(slot), Mem::new(ty, align))
    }

    /// `getelementptr`. All constant parts are added last, where an addressing mode can take them.
    pub(super) fn element_address(&mut self) -> Result<Value> {
        let mut ty = self.types.parse_sized(&mut self.lexer)?;
        self.lexer.expect(b',')?;
        let (at, mut address) = (self.lexer.at(), self.typed()?);
        if !self.mir.ty(address).is_pointer() {
            let found = Ty::Value(self.mir.ty(address));
            return Err(self.types.mismatch(Ty::Value(Type::P0), found, at));
        }
        let (mut total, mut is_first) = (0i64, true);
        while self.lexer.eat_operand_comma() {
            attributes::skip_flags(&mut self.lexer)?;
            let (at, index_type) = (self.lexer.at(), self.integer_type()?);
            let offset;
            (ty, offset) = if !index_type.is_vector()
                && let Some(index) = literal::small_integer(&mut self.lexer)
            {
                self.types.step(ty, Imm::constant(index_type, index).int(), is_first, at)?
            } else {
                let mut index = self.operand(index_type)?;
                let constant = self.mir.func.splat(index).and_then(|x| self.mir.func.constant(x));
                [address, index] = self.broadcast(address, index, at)?;
                match (constant, self.types.counted(ty, is_first)) {
                    (Some(index), _) => self.types.step(ty, index, is_first, at)?,
                    (None, Some(element)) => {
                        let index = self.resize(index, 64, Opcode::Sext);
                        let offset = self.scale(index, self.types.measures(element).size);
                        address = self.mir.ptr_add(address, offset);
                        (element, 0)
                    }
                    (None, None) => {
                        return Err(self.types.no_member(ty, "at a variable index", at));
                    }
                }
            };
            (total, is_first) = (total.wrapping_add(offset), false);
        }
        if total != 0 && !self.mir.ty(address).is_vector() {
            let offset = self.integer(Type::I64, total);
            return Ok(Value::Reg(self.mir.ptr_add(address, offset)));
        }
        Ok(Value::Reg(self.mir.offset(address, total)))
    }

    /// Gives an address and an index the same number of lanes.
    #[inline]
    fn broadcast(&mut self, address: Reg, index: Reg, at: usize) -> Result<[Reg; 2]> {
        let (addresses, indices) = (self.mir.ty(address), self.mir.ty(index));
        match (addresses.is_vector(), indices.is_vector()) {
            _ if addresses.same_shape(indices) => Ok([address, index]),
            (false, _) => Ok([self.mir.splat(indices, address), index]),
            (_, false) => Ok([address, self.mir.splat(addresses, index)]),
            _ => Err(error(at, format!("expected an index of {} lanes", addresses.lanes()))),
        }
    }

    fn scale(&mut self, count: Reg, size: u64) -> Reg {
        match size {
            1 => count,
            _ if size.is_power_of_two() => {
                self.mir.op_constant(Opcode::Shl, count, size.ilog2().into())
            }
            _ => self.mir.op_constant(Opcode::Mul, count, size as i64),
        }
    }
}
