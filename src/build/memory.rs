//! Addresses, loads and stores.

use std::sync::atomic::Ordering;

use legato_mir::{self as mir, Extension, Imm, Opcode, Reg, Regs};

use super::layout::container;
use super::pieces::Piece;
use super::{Access, FunctionBuilder, Outcome, Symbol, Type, Value};

impl FunctionBuilder<'_> {
    /// The address of a function or a global. That of a thread-local one is the running thread's.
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
            let address = f.pointer(address)?;
            let (offset, _) = f.module.types.member(ty, index)?;
            let field = f.emit().offset(address, offset.into());
            Ok(f.value(Type::PTR, field))
        })
    }

    /// The address so many bytes past `address`, which may be a vector of them.
    pub fn offset(&mut self, address: Value, bytes: i64) -> Value {
        self.make("offset", |f| {
            let ty = Type::PTR.shaped_like(address.ty);
            let base = if ty == Type::PTR { f.pointer(address)? } else { f.typed(address, ty)? };
            let moved = f.emit().offset(base, bytes);
            Ok(f.value(ty, moved))
        })
    }

    /// The address `index` times the size of `ty` past `address`. The index is any integer, and a
    /// vector of them gives a vector of addresses.
    pub fn element(&mut self, ty: Type, address: Value, index: Value) -> Value {
        self.make("element", |f| {
            let address = f.pointer(address)?;
            let size = f.module.types.layout(ty)?.size;
            f.such_that(index, "an integer", mir::Type::is_int)?;
            let addresses = Type::PTR.shaped_like(index.ty);
            let index = f.converted(index, Type::I64.shaped_like(index.ty))?.reg;
            let mut builder = f.emit();
            let offset = match size {
                1 => index,
                _ if size.is_power_of_two() => {
                    builder.op_constant(Opcode::Shl, index, size.ilog2().into())
                }
                _ => builder.op_constant(Opcode::Mul, index, size.into()),
            };
            let base = builder.splat(builder.ty(index).with_element(mir::Type::P0), address);
            let element = builder.ptr_add(base, offset);
            Ok(f.value(addresses, element))
        })
    }

    /// Reads a value of any type. The address need not be aligned.
    pub fn load(&mut self, ty: Type, address: Value) -> Value {
        self.make("load", |f| f.read(ty, f.pointer(address)?))
    }

    /// Reads a value in the way that `access` says.
    pub fn load_with(&mut self, ty: Type, address: Value, access: Access) -> Value {
        self.make("load_with", |f| {
            access.check(&[Ordering::Release, Ordering::AcqRel])?;
            let place = f.place_at(address, access)?;
            f.read_with(ty, place, access)
        })
    }

    /// Hints that the memory at `address` is soon read. The address need not be valid.
    pub fn prefetch(&mut self, address: Value) {
        const IN_ALL_CACHES: Imm = Imm::Int(3);
        self.attempt("prefetch", (), |f| {
            let address = f.pointer(address)?;
            f.emit().inst(Opcode::Prefetch, &[], &[address], IN_ALL_CACHES);
            Ok(())
        });
    }

    /// Writes a value of any type. The address need not be aligned.
    pub fn store(&mut self, address: Value, value: Value) {
        self.attempt("store", (), |f| f.write(f.pointer(address)?, value));
    }

    /// Writes a value in the way that `access` says.
    pub fn store_with(&mut self, address: Value, value: Value, access: Access) {
        self.attempt("store_with", (), |f| {
            access.check(&[Ordering::Acquire, Ordering::AcqRel])?;
            let place = f.place_at(address, access)?;
            f.write_with(place, value, access)
        });
    }

    /// C's `memmove`. The length is any integer.
    pub fn copy(&mut self, to: Value, from: Value, length: Value) {
        self.attempt("copy", (), |f| {
            let [to, from] = [f.pointer(to)?, f.pointer(from)?];
            f.bulk_operation(Opcode::Memmove, to, from, length)
        });
    }

    /// C's `memcpy`, for places that are the same or do not overlap. `access` describes both.
    ///
    /// A volatile copy is never removed and calls no library, but may touch a byte twice.
    pub fn copy_with(&mut self, to: Value, from: Value, length: Value, access: Access) {
        self.attempt("copy_with", (), |f| {
            access.check_not_atomic()?;
            let [to, from] = [f.place_at(to, access)?, f.place_at(from, access)?];
            f.bulk_operation(copy_opcode(access)?, to, from, length)
        });
    }

    /// C's `memset`, with a [`Type::U8`]. The length is any integer.
    pub fn fill(&mut self, to: Value, byte: Value, length: Value) {
        self.attempt("fill", (), |f| f.fill_bytes(to, byte, length, Access::new()));
    }

    /// The same in the way that `access` says. A volatile fill is as a volatile
    /// [copy](Self::copy_with), so it can erase a secret.
    pub fn fill_with(&mut self, to: Value, byte: Value, length: Value, access: Access) {
        self.attempt("fill_with", (), |f| f.fill_bytes(to, byte, length, access));
    }

    fn fill_bytes(&mut self, to: Value, byte: Value, length: Value, access: Access) -> Outcome<()> {
        access.check_not_atomic()?;
        access.check_not_trapping()?;
        let opcode = if access.is_volatile { Opcode::MemsetInline } else { Opcode::Memset };
        let to = self.place_at(to, access)?;
        self.bulk_operation(opcode, to, self.typed(byte, Type::U8)?, length)
    }

    /// A copy or a fill, whose `source` is an address or a byte.
    fn bulk_operation(
        &mut self,
        opcode: Opcode,
        to: Reg,
        source: Reg,
        length: Value,
    ) -> Outcome<()> {
        self.integer(length)?;
        let uses = [to, source, self.converted(length, Type::U64)?.reg];
        self.emit().inst(opcode, &[], &uses, Imm::None);
        Ok(())
    }

    pub(super) fn symbol_address(&mut self, symbol: mir::Symbol) -> Value {
        self.note_returns_twice(symbol);
        let is_shared = self.module.program.module.symbols[symbol].thread_local.is_none();
        let opcode = if is_shared { Opcode::GlobalValue } else { Opcode::ThreadLocal };
        let address = self.emit().value(opcode, mir::Type::P0, &[], Imm::Symbol(symbol));
        self.value(Type::PTR, address)
    }

    /// The address that an access goes to, after its offset.
    pub(super) fn place_at(&mut self, address: Value, access: Access) -> Outcome<Reg> {
        let base = self.pointer(address)?;
        Ok(self.emit().offset(base, access.offset))
    }

    pub(super) fn read(&mut self, ty: Type, place: Reg) -> Outcome<Value> {
        self.read_with(ty, place, Access::new())
    }

    pub(super) fn write(&mut self, place: Reg, value: Value) -> Outcome<()> {
        self.write_with(place, value, Access::new())
    }

    fn read_with(&mut self, ty: Type, place: Reg, access: Access) -> Outcome<Value> {
        let stored = ty.in_register().map(container);
        if access.ordering.is_some() {
            access.check_atomic(stored)?;
        }
        if let Some(stored) = stored {
            let reg = self.emit().load(place, access.mem(stored, 0));
            return Ok(self.value_of_stored(ty, reg));
        }
        if let Some(leaves) = self.leaves_of(ty)? {
            let values = self.load_pieces(place, &leaves, access);
            return Ok(self.small_aggregate(ty, values));
        }
        let copy = self.temporary(ty)?;
        self.copy_aggregate(ty, copy, place, access)?;
        Ok(self.value(ty, copy))
    }

    fn write_with(&mut self, place: Reg, value: Value, access: Access) -> Outcome<()> {
        self.owner.check(value.owner, "value")?;
        let stored = value.ty.in_register().map(container);
        if access.ordering.is_some() {
            access.check_atomic(stored)?;
        }
        if let Some(stored) = stored {
            let reg = self.as_stored(value)?;
            self.emit().store(reg, place, access.mem(stored, 0));
        } else if let Some((leaves, values)) = self.leaves_of(value.ty)?.zip(self.leaves(value)) {
            self.store_pieces(place, &leaves, &values, access);
        } else {
            self.copy_aggregate(value.ty, place, value.reg, access)?;
        }
        Ok(())
    }

    fn copy_aggregate(&mut self, ty: Type, to: Reg, from: Reg, access: Access) -> Outcome<()> {
        let size = self.module.types.layout(ty)?.size;
        let mut builder = self.emit();
        let uses = [to, from, builder.constant(mir::Type::I64, size.into())];
        builder.inst(copy_opcode(access)?, &[], &uses, Imm::None);
        Ok(())
    }

    /// A scalar or a vector as memory holds it.
    pub(super) fn as_stored(&mut self, value: Value) -> Outcome<Reg> {
        let (reg, ty) = self.in_register(value)?;
        let extension = if value.ty.is_signed() { Extension::Sign } else { Extension::Zero };
        Ok(self.emit().extend_or_truncate(reg, container(ty), extension))
    }

    /// The scalar or the vector that memory holds as `stored`.
    pub(super) fn value_of_stored(&mut self, ty: Type, stored: Reg) -> Value {
        let plain = ty.in_register().expect("it is no aggregate");
        let reg = self.emit().extend_or_truncate(stored, plain, Extension::Any);
        self.value(ty, reg)
    }

    pub(super) fn load_pieces(&mut self, base: Reg, pieces: &[Piece], access: Access) -> Regs {
        let mut builder = self.emit();
        let load = |&(offset, ty): &Piece| {
            let address = builder.offset(base, offset.into());
            builder.load(address, access.mem(ty, offset))
        };
        pieces.iter().map(load).collect()
    }

    pub(super) fn store_pieces(
        &mut self,
        base: Reg,
        pieces: &[Piece],
        values: &[Reg],
        access: Access,
    ) {
        let mut builder = self.emit();
        for (&(offset, ty), &value) in pieces.iter().zip(values) {
            let address = builder.offset(base, offset.into());
            builder.store(value, address, access.mem(ty, offset));
        }
    }
}

fn copy_opcode(access: Access) -> Outcome<Opcode> {
    access.check_not_trapping()?;
    Ok(if access.is_volatile { Opcode::MemcpyInline } else { Opcode::Memcpy })
}
