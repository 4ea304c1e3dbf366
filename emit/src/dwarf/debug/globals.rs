//! The entries of global, static and thread-local variables.

use gimli::write::{AttributeValue, Expression, RelocationTarget, UnitEntryId, Writer};
use legato_mir::debug::{Constant, EntityInfo, Flags, GlobalPiece, Storage};
use legato_mir::{Id, Module, Symbol};

use super::{DebugWriter, address};
use crate::dwarf::Section;

/// How a debugger finds thread-local variables.
#[derive(Clone, Copy, PartialEq)]
pub enum ThreadLocals {
    /// By their offsets in the storage of their program or library, which the linker fills in.
    ByOffset,
    /// By their names in the table of symbols, which is only sure for those that are not local.
    ByName,
    /// Not at all, so it shows them as optimized out.
    Hidden,
}

impl DebugWriter<'_> {
    pub(super) fn describe_global(
        &mut self,
        entry: UnitEntryId,
        info: &EntityInfo,
        pieces: &[GlobalPiece],
    ) {
        let is_found =
            |piece: &&GlobalPiece| piece.storage.symbol().is_none_or(|it| self.is_found(it));
        let found: Vec<GlobalPiece> = pieces.iter().filter(is_found).copied().collect();
        // For an external variable without a location, gdb takes any symbol of its name.
        let is_hidden = self.thread_locals == ThreadLocals::Hidden && found.len() < pieces.len();
        if let Some(declaration) = self.specification(info).filter(|_| !is_hidden) {
            self.set_reference(entry, gimli::DW_AT_specification, Some(declaration));
            self.set_linkage_name(entry, &info.linkage_name);
            // The declaration of an array may lack its length.
            if info.ty != self.entity(declaration).ty {
                self.set_type(entry, info.ty);
            }
        } else {
            self.set_common(entry, info, if is_hidden { Flags::NONE } else { info.flags });
            self.set_type(entry, info.ty);
        }
        match found[..] {
            [] => {}
            [GlobalPiece { fragment: None, storage: Storage::Value(value) }] => {
                let constant = Constant::new(value.into(), u64::BITS).expect("the width is valid");
                let is_signed = self.is_signed(info.ty);
                self.set_constant(entry, gimli::DW_AT_const_value, constant, is_signed);
            }
            _ => {
                let place = self.place_of(&found);
                self.set(entry, gimli::DW_AT_location, AttributeValue::Exprloc(place));
            }
        }
    }

    /// Whether an expression can give the address of `symbol`.
    fn is_found(&self, symbol: Symbol) -> bool {
        let data = &self.module.symbols[symbol];
        data.defined
            && (data.thread_local.is_none() || self.thread_locals == ThreadLocals::ByOffset)
    }

    fn place_of(&self, pieces: &[GlobalPiece]) -> Expression {
        let mut place = Expression::new();
        let mut end = 0;
        for piece in pieces {
            let Some((start, bits)) = piece.fragment else {
                self.push_storage(&mut place, piece.storage);
                break;
            };
            if start > end {
                end_piece(&mut place, start - end);
            }
            self.push_storage(&mut place, piece.storage);
            end_piece(&mut place, bits);
            end = start + bits;
        }
        place
    }

    fn push_storage(&self, place: &mut Expression, storage: Storage) {
        if let Some(symbol) = storage.symbol() {
            place.op_addr(address(symbol, 0));
            if self.module.symbols[symbol].thread_local.is_some() {
                place.op(gimli::DW_OP_GNU_push_tls_address);
            }
        }
        match storage {
            Storage::Memory { offset: 0, .. } => {}
            Storage::Memory { offset, .. } => place.op_plus_uconst(offset),
            Storage::Value(value) => {
                place.op_constu(value);
                place.op(gimli::DW_OP_stack_value);
            }
            Storage::Shrunk { factor, addend, .. } => {
                place.op_deref_size(1);
                place.op_constu(factor);
                place.op(gimli::DW_OP_mul);
                place.op_plus_uconst(addend);
                place.op(gimli::DW_OP_stack_value);
            }
        }
    }
}

fn end_piece(place: &mut Expression, bits: u64) {
    if bits.is_multiple_of(8) {
        place.op_piece(bits / 8);
    } else {
        place.op_bit_piece(bits, 0);
    }
}

/// The only operation of gimli's that takes a symbol is `DW_OP_addr`, to which a debugger adds the
/// address that the program is loaded at. This makes a constant of each that names a thread-local.
pub(super) fn mark_thread_local_offsets(section: &mut Section, module: &Module) {
    let relocations = std::mem::take(&mut section.relocations);
    for field in &relocations {
        if let RelocationTarget::Symbol(index) = field.target
            && module.symbols[Symbol::new(index)].thread_local.is_some()
        {
            let written = section.write_u8_at(field.offset - 1, gimli::DW_OP_const8u.0);
            written.expect("an operation precedes its operand");
        }
    }
    section.relocations = relocations;
}
