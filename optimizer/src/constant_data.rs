//! Reads the module's constants at compile time.

use legato_mir::{Builder, Data, Opcode, Origin, Reg, SymbolKind, Type};

use crate::alias::Address;
use crate::{Globals, bytes};

/// A larger value is better loaded than made.
const MAX_BYTES: u32 = 16;

/// Builds the `ty` at `address`, if that is a fixed place in data that never changes.
pub(crate) fn read(
    globals: &Globals,
    builder: &mut Builder,
    address: &Address,
    ty: Type,
) -> Option<Reg> {
    let global = builder.func.def_if(address.base, Opcode::GlobalValue)?;
    let data = globals.constant(builder.func[global].imm.symbol())?;
    let start = u64::try_from(address.offset).ok()?;
    let end = start.checked_add(ty.bytes().into())?;
    let has_plain_lanes = bytes::has_whole_bytes(ty.element());
    if !address.terms.is_empty() || end > data.size || ty.bytes() > MAX_BYTES || !has_plain_lanes {
        return None;
    }
    let first = data.relocs.partition_point(|it| it.offset + u64::from(it.ty().bytes()) <= start);
    let Some(reloc) = data.relocs.get(first).filter(|reloc| reloc.offset < end) else {
        return Some(number(builder, data, start, ty));
    };
    let target = &globals.module.symbols[reloc.symbol];
    let is_plain = target.kind != SymbolKind::Label && target.thread_local.is_none();
    if reloc.offset != start || reloc.origin != Origin::Zero || ty != Type::P0 || !is_plain {
        return None;
    }
    let base = builder.global_value(reloc.symbol);
    Some(builder.offset(base, reloc.addend))
}

fn number(builder: &mut Builder, data: &Data, start: u64, ty: Type) -> Reg {
    let size = u64::from(ty.element().bytes());
    let mut lanes = Vec::new();
    for lane in 0..u64::from(ty.lanes()) {
        let first = start + lane * size;
        let byte = |index: u64| data.bytes.get(index as usize).copied().unwrap_or(0);
        let bits = (first..first + size).rev().fold(0, |bits, at| bits << 8 | u128::from(byte(at)));
        lanes.push(builder.bits(ty.element(), bits));
    }
    if ty.is_vector() { builder.build_vector(&lanes) } else { lanes[0] }
}
