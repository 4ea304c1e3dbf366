//! Loads made narrower, wider or extending. Each new one stands where an old one did, and touches
//! only bytes that the old ones did.

use arrayvec::ArrayVec;
use legato_mir::Opcode::{self, *};
use legato_mir::{Align, Builder, Extension, Imm, Inst, Mem, Reg, Type};

use crate::combine::{Rewrite, low_mask};

/// The integers that every target loads with one instruction.
const SIZES: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
/// How many instructions deep the bytes of a value are looked for.
const MAX_DEPTH: u32 = 12;

fn size_with_bits(bits: u32) -> Option<Type> {
    SIZES.into_iter().find(|size| size.bits() == bits)
}

/// A load, neither volatile nor atomic, of one of the [`SIZES`].
#[derive(Clone, Copy)]
struct PlainLoad {
    inst: Inst,
    address: Reg,
    mem: Mem,
}

impl PlainLoad {
    fn defining(mir: &Rewrite, value: Reg) -> Option<PlainLoad> {
        let inst = mir.func.def(value)?;
        if !matches!(mir.func[inst].opcode, Load | ZextLoad | SextLoad) {
            return None;
        }
        let mem = mir.func[inst].imm.mem();
        let address = mir.func.uses(inst)[0];
        (mem.is_plain() && SIZES.contains(&mem.ty)).then_some(PlainLoad { inst, address, mem })
    }

    /// Builds, before this load, one of `mem` at `offset` that `opcode` extends to the result's type.
    fn reload(self, mir: &mut Rewrite, opcode: Opcode, offset: u32, mem: Mem) -> Reg {
        let ty = mir.ty;
        let mut builder = Builder::before(mir.func, self.inst);
        let address = builder.offset(self.address, offset.into());
        builder.value(if ty == mem.ty { Load } else { opcode }, ty, &[address], Imm::Mem(mem))
    }
}

/// ext(load) -> an extending load, of which the load's other users take the low bits
pub fn extending_load(mir: &mut Rewrite) -> Option<Reg> {
    let [value] = mir.operands();
    let load = PlainLoad::defining(mir, value)?;
    let opcode = if mir.opcode == Sext { SextLoad } else { ZextLoad };
    let extends_alike = mir.func[load.inst].opcode == opcode || mir.ty(value) == load.mem.ty;
    if !extends_alike || !SIZES.contains(&mir.ty) {
        return None;
    }
    let extended = load.reload(mir, opcode, 0, load.mem);
    Builder::before(mir.func, load.inst).inst(Trunc, &[value], &[extended], Imm::None);
    mir.func.erase(load.inst);
    Some(extended)
}

/// The `width` bits of `source` from bit `start` on.
struct Field {
    source: Reg,
    start: u32,
    width: u32,
}

/// The field that a shift, a mask or a truncation takes, together with a shift before it.
fn extracted_field(mir: &Rewrite) -> Option<Field> {
    let operand = mir.func.uses(mir.replaced())[0];
    let bits = mir.width()?;
    let width = match mir.opcode {
        Lshr | Ashr => {
            let start = mir.operand_and_number()?.1 as u32;
            return Some(Field { source: operand, start, width: bits - start });
        }
        And => {
            let (_, mask) = mir.operand_and_number()?;
            Some(mask.count_ones()).filter(|&width| mask == low_mask(width))?
        }
        _ => bits,
    };
    Some(match mir.match_with_number(operand, Lshr) {
        Some((source, start)) if mir.has_one_use(operand) => {
            Field { source, start: start as u32, width }
        }
        _ => Field { source: operand, start: 0, width },
    })
}

/// Whole bytes that a mask, a shift or a truncation takes from a load -> a load of those
pub fn narrow_load(mir: &mut Rewrite) -> Option<Reg> {
    let Field { source, start, width } = extracted_field(mir)?;
    let load = PlainLoad::defining(mir, source)?;
    let part = size_with_bits(width)?;
    let applies = mir.has_one_use(source)
        && start % 8 == 0
        && start + width <= load.mem.ty.bits()
        && width < load.mem.ty.bits()
        && SIZES.contains(&mir.ty);
    if !applies {
        return None;
    }
    let opcode = if mir.opcode == Ashr { SextLoad } else { ZextLoad };
    Some(load.reload(mir, opcode, start / 8, load.mem.part(part, start / 8)))
}

/// The byte at `base + offset`, which lies in a value from `bit` on.
#[derive(Clone, Copy)]
struct Byte {
    load: Inst,
    base: Reg,
    offset: i64,
    bit: u32,
}

type Bytes = ArrayVec<Byte, 8>;

/// Appends the loaded bytes that `value` consists of. `None` if it has other parts, or other users.
fn gather(mir: &Rewrite, value: Reg, bytes: &mut Bytes, depth: u32) -> Option<()> {
    if !mir.has_one_use(value) || depth >= MAX_DEPTH {
        return None;
    }
    let def = mir.func.def(value)?;
    let bits = mir.ty(value).bits();
    let first = bytes.len();
    match mir.func[def].opcode {
        Or | Zext | Anyext => {
            for &part in mir.func.uses(def) {
                gather(mir, part, bytes, depth + 1)?;
            }
        }
        Shl => {
            let (source, amount) = mir.match_with_number(value, Shl)?;
            gather(mir, source, bytes, depth + 1)?;
            for byte in &mut bytes[first..] {
                byte.bit += amount as u32;
            }
        }
        Bswap => {
            gather(mir, mir.func.uses(def)[0], bytes, depth + 1)?;
            for byte in &mut bytes[first..] {
                if byte.bit % 8 != 0 {
                    return None;
                }
                byte.bit = bits - 8 - byte.bit;
            }
        }
        opcode => {
            let PlainLoad { inst, address, mem } = PlainLoad::defining(mir, value)?;
            if opcode != ZextLoad && mem.ty.bits() != bits {
                return None;
            }
            let (base, start) = mir.match_with_number(address, PtrAdd).unwrap_or((address, 0));
            for index in 0..mem.ty.bytes() {
                let offset = (start as i64).wrapping_add(index.into());
                bytes.try_push(Byte { load: inst, base, offset, bit: 8 * index }).ok()?;
            }
        }
    }
    bytes[first..].iter().all(|byte| byte.bit + 8 <= bits).then_some(())
}

/// Neighbouring bytes that are shifted and joined -> one load, reversed if they are big-endian
pub fn join_loads(mir: &mut Rewrite) -> Option<Reg> {
    let ty = mir.ty;
    if !SIZES.contains(&ty) {
        return None;
    }
    let mut bytes = Bytes::new();
    for part in mir.operands::<2>() {
        gather(mir, part, &mut bytes, 0)?;
    }
    bytes.sort_unstable_by_key(|byte| byte.offset);
    let first = bytes[0];
    let last = bytes[bytes.len() - 1];
    let whole = size_with_bits(8 * bytes.len() as u32)?;
    let epoch = mir.epochs.of(first.load)?;
    let is_reversed = first.bit > last.bit;
    let are_neighbours = |[low, high]: &[Byte; 2]| {
        let in_value = if is_reversed { low.bit == high.bit + 8 } else { high.bit == low.bit + 8 };
        let in_memory = low.base == high.base && low.offset.wrapping_add(1) == high.offset;
        in_value && in_memory && mir.epochs.of(high.load) == Some(epoch)
    };
    if !bytes.array_windows().all(are_neighbours) {
        return None;
    }
    let mut builder = Builder::before(mir.func, first.load);
    let address = builder.offset(first.base, first.offset);
    let mut joined = builder.load(address, Mem::new(whole, Align::ONE));
    if is_reversed {
        joined = mir.op(Bswap, &[joined]);
    }
    let joined = mir.extend_or_truncate(joined, ty, Extension::Zero);
    Some(mir.op_number(Shl, joined, first.bit.min(last.bit).into()))
}
