//! Inserts instructions at a cursor.
//!
//! The builder checks nothing and folds nothing: the verifier does the one, the passes the other.

use std::cmp::Ordering;

use crate::{
    Abi, Block, Call, Callee, Extension, FloatPredicate, Function, Imm, Inst, IntPredicate,
    Libcall, LocationId, Mem, Opcode, Reg, Regs, Slot, Symbol, Type,
};

/// Where the next instruction goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cursor {
    End(Block),
    Before(Inst),
}

pub struct Builder<'a> {
    pub func: &'a mut Function,
    pub cursor: Cursor,
    /// Given to each new instruction.
    pub location: Option<LocationId>,
}

macro_rules! binary_shorthands {
    ($($name:ident $opcode:ident),*) => {$(
        #[inline]
        pub fn $name(&mut self, left: Reg, right: Reg) -> Reg {
            self.op(Opcode::$opcode, &[left, right])
        }
    )*};
}

impl<'a> Builder<'a> {
    pub fn new(func: &'a mut Function, cursor: Cursor) -> Self {
        Builder { func, cursor, location: None }
    }

    /// A builder for what takes the place of `inst`.
    pub fn before(func: &'a mut Function, inst: Inst) -> Self {
        Builder { location: func[inst].location, func, cursor: Cursor::Before(inst) }
    }

    #[inline]
    pub fn ty(&self, reg: Reg) -> Type {
        self.func.ty(reg)
    }

    /// Makes registers that nothing defines yet.
    pub fn add_regs(&mut self, types: impl IntoIterator<Item = Type>) -> Regs {
        types.into_iter().map(|ty| self.func.add_reg(ty)).collect()
    }

    /// Any instruction, into registers that exist already.
    #[inline]
    pub fn inst(&mut self, opcode: Opcode, defs: &[Reg], uses: &[Reg], imm: Imm) -> Inst {
        self.func.insert(self.cursor, self.location, opcode, defs, uses, imm)
    }

    /// An instruction with one new result.
    #[inline]
    pub fn value(&mut self, opcode: Opcode, ty: Type, uses: &[Reg], imm: Imm) -> Reg {
        let result = self.func.add_reg(ty);
        self.inst(opcode, &[result], uses, imm);
        result
    }

    /// An instruction whose result has the type of its first use.
    #[inline]
    pub fn op(&mut self, opcode: Opcode, uses: &[Reg]) -> Reg {
        self.value(opcode, self.ty(uses[0]), uses, Imm::None)
    }

    /// A conversion of `source` to `ty`.
    #[inline]
    pub fn cast(&mut self, opcode: Opcode, ty: Type, source: Reg) -> Reg {
        self.value(opcode, ty, &[source], Imm::None)
    }

    /// An integer or a vector of them in the type `ty`, which may be the one that it has.
    #[inline]
    pub fn extend_or_truncate(&mut self, value: Reg, ty: Type, extension: Extension) -> Reg {
        match ty.element_bits().cmp(&self.ty(value).element_bits()) {
            Ordering::Less => self.cast(Opcode::Trunc, ty, value),
            Ordering::Equal => value,
            Ordering::Greater => self.cast(extension.opcode(), ty, value),
        }
    }

    /// The same bits as a `ty`.
    pub fn bitcast(&mut self, value: Reg, ty: Type) -> Reg {
        if self.ty(value) == ty { value } else { self.cast(Opcode::Bitcast, ty, value) }
    }

    /// The same bits as integers of the elements' width.
    pub fn to_int(&mut self, value: Reg) -> Reg {
        self.bitcast(value, self.ty(value).as_int())
    }

    /// A float or a vector of them in the format of `ty`.
    pub fn convert_float(&mut self, value: Reg, ty: Type) -> Reg {
        match ty.bits().cmp(&self.ty(value).bits()) {
            Ordering::Equal => value,
            Ordering::Greater => self.cast(Opcode::Fpext, ty, value),
            Ordering::Less => self.cast(Opcode::Fptrunc, ty, value),
        }
    }

    binary_shorthands! {
        add Add, sub Sub, mul Mul, and And, or Or, xor Xor, shl Shl, lshr Lshr, ashr Ashr,
        ptr_add PtrAdd
    }

    /// An operation whose second operand is a constant of the first one's type.
    pub fn op_constant(&mut self, opcode: Opcode, left: Reg, right: i64) -> Reg {
        let right = self.constant(self.ty(left), right);
        self.op(opcode, &[left, right])
    }

    pub fn not(&mut self, value: Reg) -> Reg {
        self.op_constant(Opcode::Xor, value, -1)
    }

    pub fn neg(&mut self, value: Reg) -> Reg {
        let zero = self.constant(self.ty(value), 0);
        self.sub(zero, value)
    }

    /// An operation that gives a value and an overflow or carry flag.
    pub fn with_flag(&mut self, opcode: Opcode, uses: &[Reg]) -> [Reg; 2] {
        let ty = self.ty(uses[0]);
        let results = [ty, ty.with_int(1)].map(|ty| self.func.add_reg(ty));
        self.inst(opcode, &results, uses, Imm::None);
        results
    }

    /// The bits of `value`, truncated or sign-extended, in every lane of any type.
    #[inline]
    pub fn constant(&mut self, ty: Type, value: i64) -> Reg {
        self.constant_from(ty, Imm::constant(ty, value))
    }

    /// A constant in every lane, whose 64-bit words `word` gives by index.
    pub fn wide_constant(&mut self, ty: Type, word: impl Fn(&Function, u32) -> u64) -> Reg {
        let imm = self.func.add_constant(ty, word);
        self.constant_from(ty, imm)
    }

    /// The constant whose bits, in every lane, are `bits`.
    pub fn bits(&mut self, ty: Type, bits: u128) -> Reg {
        self.wide_constant(ty, |_, word| bits.unbounded_shr(64 * word) as u64)
    }

    /// The constant whose bits from `start` up to `end` are set, in every lane.
    pub fn ones(&mut self, ty: Type, start: u32, end: u32) -> Reg {
        let from = |bit: u32, word: u32| u64::MAX.unbounded_shl(bit.saturating_sub(64 * word));
        self.wide_constant(ty, |_, word| from(start, word) & !from(end, word))
    }

    #[inline]
    fn constant_from(&mut self, ty: Type, imm: Imm) -> Reg {
        let opcode = if ty.is_float() { Opcode::Fconstant } else { Opcode::Constant };
        let scalar = self.value(opcode, ty.element(), &[], imm);
        self.splat(ty, scalar)
    }

    /// `scalar` in every lane of `ty`, which may be a scalar itself.
    #[inline]
    pub fn splat(&mut self, ty: Type, scalar: Reg) -> Reg {
        if !ty.is_vector() {
            return scalar;
        }
        self.build_vector(&Regs::from_elem(scalar, ty.lanes() as usize))
    }

    pub fn build_vector(&mut self, lanes: &[Reg]) -> Reg {
        let ty = self.ty(lanes[0]).vector(lanes.len() as u32);
        self.value(Opcode::BuildVector, ty, lanes, Imm::None)
    }

    pub fn shuffle(&mut self, first: Reg, second: Reg, mask: &[i32]) -> Reg {
        let ty = self.ty(first).vector(mask.len() as u32);
        let mask = self.func.add_mask(mask.iter().copied());
        self.value(Opcode::ShuffleVector, ty, &[first, second], mask)
    }

    pub fn undef(&mut self, ty: Type) -> Reg {
        self.value(Opcode::ImplicitDef, ty, &[], Imm::None)
    }

    /// Defines `to`, in place of whatever defined it before.
    pub fn copy(&mut self, to: Reg, from: Reg) -> Inst {
        self.inst(Opcode::Copy, &[to], &[from], Imm::None)
    }

    #[inline]
    pub fn icmp(&mut self, predicate: IntPredicate, left: Reg, right: Reg) -> Reg {
        let ty = self.ty(left).with_int(1);
        self.value(Opcode::Icmp, ty, &[left, right], Imm::IntPredicate(predicate))
    }

    pub fn icmp_constant(&mut self, predicate: IntPredicate, left: Reg, right: i64) -> Reg {
        let right = self.constant(self.ty(left), right);
        self.icmp(predicate, left, right)
    }

    pub fn fcmp(&mut self, predicate: FloatPredicate, left: Reg, right: Reg) -> Reg {
        let ty = self.ty(left).with_int(1);
        self.value(Opcode::Fcmp, ty, &[left, right], Imm::FloatPredicate(predicate))
    }

    pub fn select(&mut self, condition: Reg, yes: Reg, no: Reg) -> Reg {
        self.value(Opcode::Select, self.ty(yes), &[condition, yes, no], Imm::None)
    }

    #[inline]
    pub fn global_value(&mut self, symbol: Symbol) -> Reg {
        self.value(Opcode::GlobalValue, Type::P0, &[], Imm::Symbol(symbol))
    }

    #[inline]
    pub fn frame_index(&mut self, slot: Slot) -> Reg {
        self.value(Opcode::FrameIndex, Type::P0, &[], Imm::Slot(slot))
    }

    /// The address `offset` bytes past `base`.
    #[inline]
    pub fn offset(&mut self, base: Reg, offset: i64) -> Reg {
        if offset == 0 {
            return base;
        }
        let offset = self.constant(self.ty(base).as_int(), offset);
        self.ptr_add(base, offset)
    }

    #[inline]
    pub fn load(&mut self, address: Reg, mem: Mem) -> Reg {
        self.value(Opcode::Load, mem.ty, &[address], Imm::Mem(mem))
    }

    #[inline]
    pub fn store(&mut self, value: Reg, address: Reg, mem: Mem) -> Inst {
        self.inst(Opcode::Store, &[], &[value, address], Imm::Mem(mem))
    }

    /// A `G_MASKED_LOAD`, or a `G_GATHER` if `address` is a vector of pointers.
    pub fn masked_load(&mut self, address: Reg, mask: Reg, others: Reg) -> Reg {
        let (opcode, address) = self.masked_address([Opcode::MaskedLoad, Opcode::Gather], address);
        self.value(opcode, self.ty(others), &[address, mask, others], Imm::None)
    }

    /// The same for a store.
    pub fn masked_store(&mut self, value: Reg, address: Reg, mask: Reg) -> Inst {
        let (opcode, address) =
            self.masked_address([Opcode::MaskedStore, Opcode::Scatter], address);
        self.inst(opcode, &[], &[value, address, mask], Imm::None)
    }

    fn masked_address(
        &mut self,
        [contiguous, scattered]: [Opcode; 2],
        address: Reg,
    ) -> (Opcode, Reg) {
        let ty = self.ty(address);
        if !ty.is_vector() {
            return (contiguous, address);
        }
        (scattered, self.cast(Opcode::PtrToInt, ty.with_element(Type::I64), address))
    }

    /// The address of each lane of a masked access to a `ty`, through one pointer or a vector of them.
    /// A lane that is masked off has that of a spare slot, so no branch is needed.
    ///
    /// `None` if the shapes differ, or the bytes of a lane are no power of two.
    pub fn masked_places(&mut self, address: Reg, mask: Reg, ty: Type) -> Option<Regs> {
        let element = ty.element();
        let is_contiguous = !self.ty(address).is_vector();
        if !ty.is_vector() || element.bits() < 8 || !element.bits().is_power_of_two() {
            return None;
        }
        let spare = self.slot_for(element);
        let mut places = self.extract_lanes(address, ty)?;
        let mask = self.extract_lanes(mask, ty)?;
        for ((lane, place), is_active) in (0..).zip(&mut places).zip(mask) {
            let offset = if is_contiguous { lane * i64::from(element.bytes()) } else { 0 };
            let wanted = self.offset(*place, offset);
            *place = self.select(is_active, wanted, spare);
        }
        Some(places)
    }

    pub fn call(&mut self, call: Call, results: &[Reg], uses: &[Reg]) -> Inst {
        let site = self.func.calls.push(call);
        self.inst(Opcode::Call, results, uses, Imm::Call(site))
    }

    /// A call that ends its block, and goes on to the first of `blocks` or unwinds to the second.
    pub fn invoke(
        &mut self,
        call: Call,
        results: &[Reg],
        uses: &[Reg],
        blocks: [Block; 2],
    ) -> Inst {
        let imm = Imm::Invoke(self.func.calls.push(call), self.func.add_blocks(blocks).blocks());
        self.inst(Opcode::Invoke, results, uses, imm)
    }

    /// Calls a function of the C or compiler runtime, with no attributes on any value.
    pub fn libcall(&mut self, name: Libcall, results: &[Reg], args: &[Reg]) -> Inst {
        let mut plain = |regs: &[Reg]| self.func.add_abis(regs.iter().map(|_| Abi::default()));
        let callee = Callee::Library(name);
        let call = Call::new(callee, plain(args), plain(results));
        self.call(call, results, args)
    }

    /// A terminator, a phi or any other instruction that names blocks.
    #[inline]
    pub fn with_blocks(
        &mut self,
        op: Opcode,
        defs: &[Reg],
        uses: &[Reg],
        blocks: &[Block],
    ) -> Inst {
        let blocks = self.func.add_blocks(blocks.iter().copied());
        self.inst(op, defs, uses, blocks)
    }

    #[inline]
    pub fn br(&mut self, target: Block) -> Inst {
        self.with_blocks(Opcode::Br, &[], &[], &[target])
    }

    #[inline]
    pub fn br_cond(&mut self, condition: Reg, yes: Block, no: Block) -> Inst {
        self.with_blocks(Opcode::BrCond, &[], &[condition], &[yes, no])
    }

    pub fn ret(&mut self, values: &[Reg]) -> Inst {
        self.inst(Opcode::Ret, &[], values, Imm::None)
    }
}
