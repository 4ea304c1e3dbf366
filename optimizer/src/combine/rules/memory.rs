//! Loads made narrower, wider or extending. Each new one stands where an old one did, and touches
//! only bytes that the old ones did.

use arrayvec::ArrayVec;
use legato_mir::Opcode::{self, *};
use legato_mir::{Align, Builder, Extension, Id, Imm, Inst, Mem, Reg, Type};

use crate::combine::editor::Editor;
use crate::combine::facts::mask;

const SIZES: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];

/// The plain load of an integer of a machine's size that defines `value`.
fn load_of(e: &Editor, value: Reg) -> Option<(Inst, Reg, Mem)> {
    let load = e
        .func
        .def(value)
        .filter(|&def| matches!(e.func[def].opcode, Load | ZextLoad | SextLoad))?;
    let mem = e.func[load].imm.mem();
    (mem.is_plain() && SIZES.contains(&mem.ty)).then(|| (load, e.func.uses(load)[0], mem))
}

fn load_before(
    e: &mut Editor,
    place: Inst,
    opcode: Opcode,
    ty: Type,
    (address, offset): (Reg, i64),
    mem: Mem,
) -> Reg {
    let mut builder = Builder::before(e.func, place);
    let address = builder.offset(address, offset);
    builder.value(if ty == mem.ty { Load } else { opcode }, ty, &[address], Imm::Mem(mem))
}

/// ext(load) -> an extending load, of which the load's other users take the low bits
pub fn extending_load(e: &mut Editor) -> Option<Reg> {
    let ([value], ty) = (e.operands(), e.ty);
    let ((load, address, mem), opcode) =
        (load_of(e, value)?, if e.opcode == Sext { SextLoad } else { ZextLoad });
    let fits = e.func[load].opcode == opcode || e.func.ty(value) == mem.ty;
    (fits && SIZES.contains(&ty)).then(|| {
        let extended = load_before(e, load, opcode, ty, (address, 0), mem);
        Builder::before(e.func, load).inst(Trunc, &[value], &[extended], Imm::None);
        e.func.erase(load);
        extended
    })
}

/// Whole bytes that a mask, a shift or a truncation takes from a load -> a load of those
pub fn narrow_load(e: &mut Editor) -> Option<Reg> {
    let (operand, ty, bits) = (e.func.uses(e.replaced())[0], e.ty, e.bits()?);
    let (value, start, kept) = match e.opcode {
        Lshr | Ashr => {
            e.own_number().map(|(_, amount)| (operand, amount as u32, bits - amount as u32))?
        }
        _ => {
            let kept = if e.opcode == And {
                e.own_number().filter(|&(_, ones)| ones == mask(ones.count_ones()))?.1.count_ones()
            } else {
                bits
            };
            let (value, start) = e
                .with_number(operand, Lshr)
                .filter(|_| e.func.use_count(operand) == 1)
                .unwrap_or((operand, 0));
            (value, start as u32, kept)
        }
    };
    let ((load, address, mem), part) =
        (load_of(e, value)?, SIZES.into_iter().find(|size| size.bits() == kept)?);
    let applies = e.func.use_count(value) == 1
        && start % 8 == 0
        && start + kept <= mem.ty.bits()
        && kept < mem.ty.bits()
        && SIZES.contains(&ty);
    let opcode = if e.opcode == Ashr { SextLoad } else { ZextLoad };
    applies.then(|| {
        load_before(e, load, opcode, ty, (address, (start / 8).into()), mem.part(part, start / 8))
    })
}

/// A byte in memory that lies in a value from bit `at` on.
#[derive(Clone, Copy)]
struct Byte {
    load: Inst,
    base: Reg,
    offset: i64,
    at: u32,
}

/// Gathers the loaded bytes that `value` consists of, where nothing else uses them.
fn gather(e: &Editor, value: Reg, bytes: &mut ArrayVec<Byte, 8>, depth: u32) -> Option<()> {
    let def = e.func.def(value).filter(|_| e.func.use_count(value) == 1 && depth < 12)?;
    let (uses, first, bits) = (e.func.uses(def), bytes.len(), e.func.ty(value).bits());
    match e.func[def].opcode {
        Or | Zext | Anyext => {
            uses.iter().try_for_each(|&part| gather(e, part, bytes, depth + 1))?
        }
        opcode @ (Shl | Bswap) => {
            let amount =
                if opcode == Shl { Some(e.with_number(value, Shl)?.1 as u32) } else { None };
            gather(e, uses[0], bytes, depth + 1)?;
            for byte in &mut bytes[first..] {
                byte.at = amount
                    .map_or((byte.at % 8 == 0).then_some(bits - 8 - byte.at), |amount| {
                        Some(byte.at + amount)
                    })?;
            }
        }
        opcode => {
            let (load, address, mem) = load_of(e, value)
                .filter(|(.., mem)| opcode == ZextLoad || mem.ty.bits() == bits)?;
            let (base, offset) = e.with_number(address, PtrAdd).unwrap_or((address, 0));
            for index in 0..mem.ty.bytes() {
                bytes
                    .try_push(Byte {
                        load,
                        base,
                        offset: (offset as i64).wrapping_add(index.into()),
                        at: 8 * index,
                    })
                    .ok()?;
            }
        }
    }
    bytes[first..].iter().all(|byte| byte.at + 8 <= bits).then_some(())
}

/// Neighbouring bytes that are shifted and joined -> one load, reversed if they are big-endian
pub fn join_loads(e: &mut Editor) -> Option<Reg> {
    let (mut bytes, ty) = (ArrayVec::new(), Some(e.ty).filter(|ty| SIZES.contains(ty))?);
    e.operands::<2>().into_iter().try_for_each(|part| gather(e, part, &mut bytes, 0))?;
    bytes.sort_unstable_by_key(|byte| byte.offset);
    let (first, last, whole) = (
        bytes[0],
        bytes[bytes.len() - 1],
        SIZES.into_iter().find(|size| size.bytes() as usize == bytes.len())?,
    );
    let epoch = |byte: &Byte| e.epochs.get(byte.load.index()).copied().filter(|&epoch| epoch > 0);
    let is_reversed = first.at > last.at;
    let follows = |[low, high]: &[Byte; 2]| {
        let is_next = if is_reversed { low.at == high.at + 8 } else { high.at == low.at + 8 };
        is_next
            && (low.base, low.offset.wrapping_add(1)) == (high.base, high.offset)
            && epoch(low).is_some()
            && epoch(low) == epoch(high)
    };
    bytes.array_windows().all(follows).then(|| {
        let mut joined = load_before(
            e,
            first.load,
            Load,
            whole,
            (first.base, first.offset),
            Mem::new(whole, Align::ONE),
        );
        if is_reversed {
            joined = e.op(Bswap, &[joined]);
        }
        let joined = e.extend_or_truncate(joined, ty, Extension::Zero);
        e.op_number(Shl, joined, first.at.min(last.at).into())
    })
}
