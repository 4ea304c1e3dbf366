//! Addresses, loads and stores.

use legato_mir::{self as mir, Align, Imm, Mem, Opcode, Reg, Regs, Slot, StackSlot};

use super::layout::container;
use super::{FunctionBuilder, Outcome, Symbol, Type, Value};

/// An aggregate of up to so many scalars is copied one by one, so that it can live in registers.
const FEW_LEAVES: usize = 8;

impl FunctionBuilder<'_> {
    /// The address of a function or a global.
    pub fn address(&mut self, symbol: Symbol) -> Value {
        self.make("address", |f| f.module.symbol(symbol).map(|symbol| f.symbol_address(symbol)))
    }

    /// The address of constant bytes with a zero after them, as a C string has.
    pub fn string(&mut self, bytes: impl AsRef<[u8]>) -> Value {
        self.make("string", |f| {
            f.module.string(bytes.as_ref()).map(|symbol| f.symbol_address(symbol))
        })
    }

    /// The address of field `index` in the struct `ty` at `address`.
    pub fn field(&mut self, ty: Type, address: Value, index: usize) -> Value {
        self.make("field", |f| {
            let address = f.typed(address, Type::PTR)?;
            let (offset, _) = f.module.types.member(ty, index)?;
            let field = f.emit().offset(address, offset.into());
            Ok(f.value(Type::PTR, field))
        })
    }

    /// The address `index` times the size of `ty` past `address`. The index is any integer.
    pub fn element(&mut self, ty: Type, address: Value, index: Value) -> Value {
        self.make("element", |f| {
            let address = f.typed(address, Type::PTR)?;
            let size = f.module.types.layout(ty)?.size;
            f.integer(index)?;
            let index = f.converted(index, Type::I64)?.reg;
            let mut builder = f.emit();
            let offset = match size {
                1 => index,
                _ if size.is_power_of_two() => {
                    builder.op_constant(Opcode::Shl, index, size.ilog2().into())
                }
                _ => builder.op_constant(Opcode::Mul, index, size.into()),
            };
            let element = builder.ptr_add(address, offset);
            Ok(f.value(Type::PTR, element))
        })
    }

    /// Reads a value of any type. The address need not be aligned.
    pub fn load(&mut self, ty: Type, address: Value) -> Value {
        self.make("load", |f| f.read(ty, f.typed(address, Type::PTR)?))
    }

    /// Hints that the memory at `address` is soon read. The address need not be valid.
    pub fn prefetch(&mut self, address: Value) {
        const IN_ALL_CACHES: Imm = Imm::Int(3);
        self.attempt("prefetch", (), |f| {
            let address = f.typed(address, Type::PTR)?;
            f.emit().inst(Opcode::Prefetch, &[], &[address], IN_ALL_CACHES);
            Ok(())
        });
    }

    /// Writes a value of any type. The address need not be aligned.
    pub fn store(&mut self, address: Value, value: Value) {
        self.attempt("store", (), |f| f.write(f.typed(address, Type::PTR)?, value));
    }

    /// C's `memmove`. The length is any integer.
    pub fn copy(&mut self, to: Value, from: Value, length: Value) {
        self.attempt("copy", (), |f| {
            f.bulk_operation(Opcode::Memmove, to, f.typed(from, Type::PTR)?, length)
        });
    }

    /// C's `memset`, with a [`Type::U8`]. The length is any integer.
    pub fn fill(&mut self, to: Value, byte: Value, length: Value) {
        self.attempt("fill", (), |f| {
            f.bulk_operation(Opcode::Memset, to, f.typed(byte, Type::U8)?, length)
        });
    }

    /// A copy or a fill, whose `source` is an address or a byte.
    fn bulk_operation(
        &mut self,
        opcode: Opcode,
        to: Value,
        source: Reg,
        length: Value,
    ) -> Outcome<()> {
        self.integer(length)?;
        let uses = [self.typed(to, Type::PTR)?, source, self.converted(length, Type::U64)?.reg];
        self.emit().inst(opcode, &[], &uses, Imm::None);
        Ok(())
    }

    fn symbol_address(&mut self, symbol: mir::Symbol) -> Value {
        self.note_returns_twice(symbol);
        let address = self.emit().global_value(symbol);
        self.value(Type::PTR, address)
    }

    /// An aggregate's slot has whole words, as its pieces in registers do.
    pub(super) fn add_slot(&mut self, ty: Type) -> Outcome<Slot> {
        let layout = self.module.types.layout(ty)?;
        let size = if ty.in_register().is_some() {
            layout.size
        } else {
            layout.size.max(1).next_multiple_of(mir::Type::P0.bytes())
        };
        Ok(self.func.slots.push(StackSlot { size, align: layout.align }))
    }

    /// An aggregate that is yet to be filled in.
    pub(super) fn temporary(&mut self, ty: Type) -> Outcome<Value> {
        let slot = self.add_slot(ty)?;
        let address = self.emit().frame_index(slot);
        Ok(self.value(ty, address))
    }

    pub(super) fn read(&mut self, ty: Type, address: Reg) -> Outcome<Value> {
        let Some(scalar) = ty.in_register() else {
            let copy = self.temporary(ty)?;
            self.write(copy.reg, self.value(ty, address))?;
            return Ok(copy);
        };
        let stored = self.emit().load(address, unaligned(container(scalar)));
        self.converted(self.value(ty.reshaped(container(scalar)), stored), ty)
    }

    pub(super) fn write(&mut self, address: Reg, value: Value) -> Outcome<()> {
        self.owner.check(value.owner, "value")?;
        if let Some(scalar) = value.ty.in_register() {
            let stored = self.converted(value, value.ty.reshaped(container(scalar)))?.reg;
            self.emit().store(stored, address, unaligned(container(scalar)));
            return Ok(());
        }
        let layout = self.module.types.layout(value.ty)?;
        if (1..=FEW_LEAVES).contains(&layout.leaves.len()) {
            let leaves = layout.leaves.to_vec();
            let pieces = self.load_pieces(value.reg, &leaves);
            self.store_pieces(address, &leaves, &pieces);
        } else {
            let size = layout.size;
            let mut builder = self.emit();
            let uses = [address, value.reg, builder.constant(mir::Type::I64, size.into())];
            builder.inst(Opcode::Memcpy, &[], &uses, Imm::None);
        }
        Ok(())
    }

    pub(super) fn load_pieces(&mut self, base: Reg, pieces: &[(u32, mir::Type)]) -> Regs {
        let mut builder = self.emit();
        let load = |&(offset, ty): &(u32, mir::Type)| {
            let address = builder.offset(base, offset.into());
            builder.load(address, unaligned(ty))
        };
        pieces.iter().map(load).collect()
    }

    pub(super) fn store_pieces(&mut self, base: Reg, pieces: &[(u32, mir::Type)], values: &[Reg]) {
        let mut builder = self.emit();
        for (&(offset, ty), &value) in pieces.iter().zip(values) {
            let address = builder.offset(base, offset.into());
            builder.store(value, address, unaligned(ty));
        }
    }
}

fn unaligned(ty: mir::Type) -> Mem {
    Mem::new(ty, Align::ONE)
}
