//! Store merging: joins neighbouring stores of constants, or of the bytes of one value.
//!
//! A *run* is stores to different bytes from one base address, with no other access to memory
//! between them. Any of them may thus be put off until the last.

use legato_mir::cfg::Analyses;
use legato_mir::{Align, Builder, Extension, Function, Imm, Inst, Mem, Opcode, Reg, Type};

use crate::combine::low_mask;
use crate::stale_memory::StaleMemory;

/// A run is cut after so many stores, which keeps the work linear.
const LONGEST_RUN: usize = 32;
/// The widest store that is made is that of an `i64`.
const MAX_BYTES: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Contents {
    Constant(u64),
    /// The bits of a value from this one on.
    Slice(Reg, u32),
}

impl Contents {
    /// What a store of the low `bits` bits of `value` writes.
    fn of(func: &Function, value: Reg, bits: u32) -> Contents {
        let value = func.operands_of(value, Opcode::Trunc).map_or(value, |[wide]| wide);
        if let Some(constant) = func.unsigned_constant(value) {
            return Contents::Constant(constant);
        }
        if let Some((whole, start)) = func.with_constant(value, Opcode::Lshr)
            && (0..=i64::from(func.ty(whole).bits()) - i64::from(bits)).contains(&start)
        {
            return Contents::Slice(whole, start as u32);
        }
        Contents::Slice(value, 0)
    }
}

#[derive(Clone, Copy)]
struct Store {
    inst: Inst,
    /// How many stores of its run come before it.
    order: usize,
    base: Reg,
    offset: i64,
    bytes: u32,
    contents: Contents,
}

impl Store {
    /// `inst`, if it is a store that could be merged.
    fn of(func: &Function, inst: Inst) -> Option<Store> {
        let (Opcode::Store, Imm::Mem(mem)) = (func[inst].opcode, func[inst].imm) else {
            return None;
        };
        if !mem.is_plain() || !matches!(mem.ty, Type::I8 | Type::I16 | Type::I32) {
            return None;
        }
        let [value, address] = func.regs(inst);
        let (base, offset) = func.with_constant(address, Opcode::PtrAdd).unwrap_or((address, 0));
        let contents = Contents::of(func, value, mem.ty.bits());
        Some(Store { inst, order: 0, base, offset, bytes: mem.ty.bytes(), contents })
    }

    fn overlaps(&self, other: &Store) -> bool {
        let lower = if self.offset < other.offset { self } else { other };
        self.offset.abs_diff(other.offset) < lower.bytes.into()
    }

    fn continues(&self, run: &[Store]) -> bool {
        run.len() < LONGEST_RUN
            && run.iter().all(|other| other.base == self.base && !other.overlaps(self))
    }

    /// How many bits past `first` it starts.
    fn bit_offset(&self, first: &Store) -> u32 {
        8 * (self.offset - first.offset) as u32
    }
}

pub fn merge_stores(func: &mut Function, analyses: &mut Analyses) {
    let mut run: Vec<Store> = Vec::new();
    let mut stale = StaleMemory::default();
    for &block in analyses.cfg(func).reverse_postorder() {
        let mut next = func.first_inst(block);
        // The terminator has a side effect, and so ends the last run.
        while let Some(inst) = next {
            next = func.next_inst(inst);
            if !func[inst].opcode.is_load() && !func[inst].opcode.has_side_effects() {
                continue;
            }
            let store = Store::of(func, inst);
            if !run.is_empty() && !store.is_some_and(|store| store.continues(&run)) {
                merge_run(func, &mut run, &mut stale);
                run.clear();
            }
            if let Some(store) = store {
                run.push(Store { order: run.len(), ..store });
            }
        }
    }
    stale.apply_with_writes(func, analyses);
}

/// From the lowest address on, merges as many stores at a time as it can.
fn merge_run(func: &mut Function, run: &mut [Store], stale: &mut StaleMemory) {
    run.sort_unstable_by_key(|store| store.offset);
    let mut rest = &run[..];
    while !rest.is_empty() {
        let mut count = rest.len().min(MAX_BYTES);
        while count > 1 && merge_group(func, &rest[..count], stale).is_none() {
            count -= 1;
        }
        rest = &rest[count..];
    }
}

/// Replaces `group`, which is in order of address, by one store. `None` if none does the same.
fn merge_group(func: &mut Function, group: &[Store], stale: &mut StaleMemory) -> Option<()> {
    let first = group[0];
    let last = group[group.len() - 1];
    let bytes: u32 = group.iter().map(|store| store.bytes).sum();
    let is_contiguous = last.offset.abs_diff(first.offset) == (bytes - last.bytes).into();
    if !matches!(bytes, 2 | 4 | 8) || !is_contiguous {
        return None;
    }
    let ty = Type::int(8 * bytes);
    let address = func.uses(first.inst)[1];
    let latest = group.iter().max_by_key(|store| store.order)?;
    let mut builder = Builder::before(func, latest.inst);
    let value = match first.contents {
        Contents::Constant(_) => builder.constant(ty, joined_constant(group)? as i64),
        Contents::Slice(..) => join_slices(&mut builder, group, ty)?,
    };
    builder.store(value, address, Mem::new(ty, Align::ONE));
    for store in group {
        if store.inst != latest.inst {
            stale.lose_write(func, store.inst);
        }
        func.erase(store.inst);
    }
    Some(())
}

fn joined_constant(group: &[Store]) -> Option<u64> {
    let mut joined = 0;
    for store in group {
        let Contents::Constant(bits) = store.contents else { return None };
        joined |= (bits & low_mask(8 * store.bytes)) << store.bit_offset(&group[0]);
    }
    Some(joined)
}

/// The value that `group` writes, if that is neighbouring bytes of one value, in either order.
fn join_slices(builder: &mut Builder, group: &[Store], ty: Type) -> Option<Reg> {
    let Contents::Slice(whole, first_bit) = group[0].contents else { return None };
    let Contents::Slice(_, last_bit) = group[group.len() - 1].contents else { return None };
    let is_reversed = first_bit >= last_bit;
    for store in group {
        let offset = store.bit_offset(&group[0]);
        let bit = if is_reversed { first_bit.checked_sub(offset)? } else { first_bit + offset };
        if store.contents != Contents::Slice(whole, bit) || is_reversed && store.bytes != 1 {
            return None;
        }
    }
    let mut value = whole;
    let lowest_bit = first_bit.min(last_bit);
    if lowest_bit != 0 {
        value = builder.op_constant(Opcode::Lshr, value, lowest_bit.into());
    }
    value = builder.extend_or_truncate(value, ty, Extension::Any);
    Some(if is_reversed { builder.op(Opcode::Bswap, &[value]) } else { value })
}
