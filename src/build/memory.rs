//! Addresses, loads and stores.

use legato_mir::{self as mir, Align, Imm, Mem, Opcode, Reg, Regs};

use super::layout::container;
use super::pieces::Piece;
use super::{FunctionBuilder, Outcome, Symbol, Type, Value};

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

    pub(super) fn read(&mut self, ty: Type, address: Reg) -> Outcome<Value> {
        if let Some(scalar) = ty.in_register() {
            let stored = self.emit().load(address, unaligned(container(scalar)));
            return self.converted(self.value(ty.reshaped(container(scalar)), stored), ty);
        }
        if let Some(leaves) = self.leaves_of(ty)? {
            let values = self.load_pieces(address, &leaves);
            return Ok(self.small_aggregate(ty, values));
        }
        let copy = self.copy_to_temporary(self.value(ty, address))?;
        Ok(self.value(ty, copy))
    }

    pub(super) fn write(&mut self, address: Reg, value: Value) -> Outcome<()> {
        self.owner.check(value.owner, "value")?;
        if let Some(scalar) = value.ty.in_register() {
            let stored = self.as_stored(value)?;
            self.emit().store(stored, address, unaligned(container(scalar)));
        } else if let Some((leaves, values)) = self.leaves_of(value.ty)?.zip(self.leaves(value)) {
            self.store_pieces(address, &leaves, &values);
        } else {
            let size = self.module.types.layout(value.ty)?.size;
            let mut builder = self.emit();
            let uses = [address, value.reg, builder.constant(mir::Type::I64, size.into())];
            builder.inst(Opcode::Memcpy, &[], &uses, Imm::None);
        }
        Ok(())
    }

    /// A scalar or a vector as memory holds it.
    pub(super) fn as_stored(&mut self, value: Value) -> Outcome<Reg> {
        let stored = value.ty.reshaped(container(self.func.ty(value.reg)));
        Ok(self.converted(value, stored)?.reg)
    }

    pub(super) fn load_pieces(&mut self, base: Reg, pieces: &[Piece]) -> Regs {
        let mut builder = self.emit();
        let load = |&(offset, ty): &Piece| {
            let address = builder.offset(base, offset.into());
            builder.load(address, unaligned(ty))
        };
        pieces.iter().map(load).collect()
    }

    pub(super) fn store_pieces(&mut self, base: Reg, pieces: &[Piece], values: &[Reg]) {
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
