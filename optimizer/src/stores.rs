//! Joins neighbouring stores of constants, or of the bytes of one value.

use legato_mir::{Align, Block, Builder, Function, Imm, Inst, Mem, Opcode, Reg, Type};

/// A run is cut after so many stores, which keeps the work linear.
const LONGEST_RUN: usize = 32;

#[derive(Clone, Copy, PartialEq)]
enum Contents {
    Constant(u64),
    /// The bits of a value from this one on.
    Slice(Reg, u32),
}

#[derive(Clone, Copy)]
struct Store {
    inst: Inst,
    /// Its place in its run.
    index: usize,
    base: Reg,
    offset: i64,
    bytes: u32,
    contents: Contents,
}

impl Store {
    fn of(func: &Function, inst: Inst, index: usize) -> Option<Store> {
        let (Opcode::Store, Imm::Mem(mem)) = (func[inst].opcode, func[inst].imm) else {
            return None;
        };
        let [mut value, address] = func.regs(inst);
        let (base, offset) = func.with_constant(address, Opcode::PtrAdd).unwrap_or((address, 0));
        value = func.def_if(value, Opcode::Trunc).map_or(value, |def| func.uses(def)[0]);
        let is_within = |&(whole, start): &(Reg, i64)| {
            (0..=i64::from(func.ty(whole).bits()) - i64::from(mem.ty.bits())).contains(&start)
        };
        let (whole, start) =
            func.with_constant(value, Opcode::Lshr).filter(is_within).unwrap_or((value, 0));
        let contents = func
            .unsigned_constant(value)
            .map_or(Contents::Slice(whole, start as u32), Contents::Constant);
        (mem.is_plain() && matches!(mem.ty, Type::I8 | Type::I16 | Type::I32)).then_some(Store {
            inst,
            index,
            base,
            offset,
            bytes: mem.ty.bytes(),
            contents,
        })
    }

    fn overlaps(&self, other: &Store) -> bool {
        self.offset.abs_diff(other.offset)
            < if self.offset < other.offset { self.bytes } else { other.bytes }.into()
    }
}

pub(crate) fn join(func: &mut Function, blocks: &[Block]) {
    let mut run: Vec<Store> = Vec::new();
    for &block in blocks {
        let mut next = func.first_inst(block);
        while let Some(inst) = next {
            next = func.next_inst(inst);
            if !func[inst].opcode.is_load() && !func[inst].opcode.has_side_effects() {
                continue;
            }
            let store = Store::of(func, inst, run.len());
            let goes_on = |store: Store| {
                run.len() < LONGEST_RUN
                    && run.iter().all(|other| other.base == store.base && !other.overlaps(&store))
            };
            if !store.is_some_and(goes_on) {
                join_run(func, &mut run);
            }
            run.extend(store.map(|store| Store { index: run.len(), ..store }));
        }
    }
}

/// The stores of a run touch different bytes, and nothing between them reads memory.
fn join_run(func: &mut Function, run: &mut Vec<Store>) {
    run.sort_unstable_by_key(|store| store.offset);
    let mut rest = &run[..];
    while rest.len() > 1 {
        let joined =
            (2..=rest.len().min(8)).rev().find(|&count| replace(func, &rest[..count]).is_some());
        rest = &rest[joined.unwrap_or(1)..];
    }
    run.clear();
}

fn replace(func: &mut Function, group: &[Store]) -> Option<()> {
    let (first, last) = (group[0], group[group.len() - 1]);
    let bytes: u32 = group.iter().map(|store| store.bytes).sum();
    if !matches!(bytes, 2 | 4 | 8)
        || last.offset.abs_diff(first.offset) != (bytes - last.bytes).into()
    {
        return None;
    }
    let (ty, place) =
        (Type::int(8 * bytes), |store: &Store| 8 * (store.offset - first.offset) as u32);
    let mut builder = Builder::before(func, group.iter().max_by_key(|store| store.index)?.inst);
    let value = match (first.contents, last.contents) {
        (Contents::Slice(whole, start), Contents::Slice(_, end)) => {
            let expected = |store: &Store| {
                if start < end {
                    Some(start + place(store))
                } else {
                    start.checked_sub(place(store)).filter(|_| store.bytes == 1)
                }
            };
            group
                .iter()
                .all(|store| {
                    expected(store).is_some_and(|bit| store.contents == Contents::Slice(whole, bit))
                })
                .then_some(())?;
            let mut value = if start.min(end) == 0 {
                whole
            } else {
                builder.op_constant(Opcode::Lshr, whole, start.min(end).into())
            };
            if builder.ty(value) != ty {
                value = builder.cast(Opcode::Trunc, ty, value);
            }
            if start < end { value } else { builder.op(Opcode::Bswap, &[value]) }
        }
        _ => {
            let bits = group.iter().try_fold(0, |all, store| match store.contents {
                Contents::Constant(bits) => {
                    Some(all | (bits & crate::facts::mask(8 * store.bytes)) << place(store))
                }
                Contents::Slice(..) => None,
            })?;
            builder.constant(ty, bits as i64)
        }
    };
    let address = builder.func.uses(first.inst)[1];
    builder.store(value, address, Mem::new(ty, Align::ONE));
    group.iter().for_each(|store| func.erase(store.inst));
    Some(())
}
