//! Any shuffle of two vectors, by the cheapest instructions that the processor has for it.
//!
//! A shuffle is a [`Mask`] of bytes. [`single`] matches it against each instruction, and [`compound`]
//! splits it into simpler ones in several ways. Both only add to a [`Plan`], which knows what each
//! candidate costs and whether the processor has it. Only the cheapest is then emitted.
//!
//! Truncating `<16 x i32>` in two `ymm` registers to `<16 x i16>` finds these, and takes the first:
//!
//! ```text
//! by packing     vpand, vpand, vpackusdw, vpermq
//! blocks last    vpshufb, vpshufb, vpblendd, vpermq
//! by halves      vextracti128, vpand, vpand, vpackusdw for each half, and vinserti128
//! ```

mod compound;
mod mask;
mod plan;
mod single;
mod sse2;

use iced_x86::Mnemonic::{self, *};
use legato_isel::Register;
use legato_mir::{Inst, Opcode, Reg, Type};

pub use mask::Mask;

use super::constant::Bytes;
use super::simd::{Simd, Source};
use super::widening::{self, Narrow};
use crate::Selector;
use crate::op::Size;
use crate::op::form::Class;
use mask::{BLOCK, Pick};
use plan::{Extensions, Plan};

pub const UNPACK_LOW: [Mnemonic; 4] = [Vpunpcklbw, Vpunpcklwd, Vpunpckldq, Vpunpcklqdq];
pub const UNPACK_HIGH: [Mnemonic; 4] = [Vpunpckhbw, Vpunpckhwd, Vpunpckhdq, Vpunpckhqdq];

/// A `G_SHUFFLE_VECTOR`, with what is known of its sources.
#[derive(Clone, Copy)]
pub struct Shuffle {
    sources: [Reg; 2],
    mask: Mask,
    ty: Type,
}

pub fn select(selector: &mut Selector, inst: Inst) -> Register {
    Shuffle::of(selector, inst).emit(selector)
}

impl Shuffle {
    pub fn of(selector: &Selector, inst: Inst) -> Shuffle {
        let func = selector.func;
        let [result, first, second] = func.regs(inst);
        let ty = func.ty(result);
        let sources = [first, second];
        let constants = sources.map(|reg| Bytes::of(selector, reg));
        let mask = Mask::of_shuffle(func, inst).map(|_, source, from| match constants[source] {
            _ if func.is_dont_care(sources[source]) => Pick::Any,
            Some(bytes) if bytes.is_all(0, ty) => Pick::Zero,
            _ if is_same(selector, sources) => Pick::from(0, from),
            _ => Pick::from(source, from),
        });
        Shuffle { sources, mask, ty }
    }

    /// If the upper half of each quadword is zero, a shuffle that leaves those halves open.
    pub fn of_low_dwords(mut self, selector: &Selector) -> Option<Shuffle> {
        let is_low = |at: usize| at % Size::Qword.bytes() < Size::Dword.bytes();
        for (index, source) in self.sources.into_iter().enumerate() {
            let Some(and) = selector.foldable(source, Opcode::And) else { continue };
            let [_, value, kept] = selector.func.regs(and);
            let Some(Bytes(kept)) = Bytes::of(selector, kept) else { continue };
            let wanted = |at| if is_low(at) { u8::MAX } else { 0 };
            if self.mask.entries().all(|(at, read, from)| read != index || kept[from] == wanted(at))
            {
                self.sources[index] = value;
                self.mask = self.mask.map(|at, read, from| {
                    if read == index && !is_low(at) { Pick::Zero } else { Pick::from(read, from) }
                });
            }
        }
        for at in (0..self.mask.width.bytes()).filter(|&at| !is_low(at)) {
            if self.mask.bytes()[at] != Pick::Zero {
                return None;
            }
            self.mask.set(at, Pick::Any);
        }
        Some(self)
    }

    /// Whether it puts zeros after a load of 4 or 8 bytes, as that load does by itself.
    fn only_pads_a_load(&self, selector: &Selector) -> bool {
        let func = selector.func;
        let Some([narrow]) = func.operands_of(self.sources[0], Opcode::Reinterpret) else {
            return false;
        };
        let Some(load) = func.def_if(narrow, Opcode::Load) else { return false };
        let loaded = func[load].imm.mem().ty;
        let wanted = |at| if at < loaded.bytes() as usize { Pick::from(0, at) } else { Pick::Zero };
        let picks = &self.mask.bytes()[..self.mask.width.bytes()];
        loaded.is_vector()
            && matches!(loaded.bits(), 32 | 64)
            && picks.contains(&Pick::Zero)
            && picks.iter().enumerate().all(|(at, &pick)| pick == Pick::Any || pick == wanted(at))
    }

    pub fn emit(self, selector: &mut Selector) -> Register {
        let Shuffle { sources, mask, ty } = self;
        if self.only_pads_a_load(selector) {
            return selector.input(sources[0]);
        }
        let simd = &mut Simd::new(selector, mask.width);
        if let Some(result) = of_narrow_operations(simd, sources, mask)
            .or_else(|| broadcast_from_memory(simd, sources[0], mask))
        {
            return result;
        }
        let extensions = sources.map(|reg| {
            [Size::Byte, Size::Word].map(|size| widening::known_extension(simd, reg, size))
        });
        // A value that is both sources has two uses, and so is not folded.
        run(simd, sources.map(Source::Value), extensions, mask, ty)
    }
}

/// Whether two values of one type are in the same register.
fn is_same(selector: &Selector, [first, second]: [Reg; 2]) -> bool {
    let is_whole = |reg| {
        selector.func.ty(widening::uncast(selector, reg)).bits() >= selector.func.ty(reg).bits()
    };
    first == second
        || is_whole(first)
            && widening::uncast(selector, first) == widening::uncast(selector, second)
}

/// The shuffle of two registers, whose lanes are like those of `ty`.
pub fn of_registers(
    selector: &mut Selector,
    sources: [Register; 2],
    mask: Mask,
    ty: Type,
) -> Register {
    let is_one = sources[0] == sources[1];
    let mask = mask.map(|_, source, from| Pick::from(if is_one { 0 } else { source }, from));
    run(&mut Simd::new(selector, mask.width), sources.map(Source::Vector), [[None; 2]; 2], mask, ty)
}

fn run(
    simd: &mut Simd,
    sources: [Source; 2],
    extensions: [Extensions; 2],
    mask: Mask,
    ty: Type,
) -> Register {
    let mut plan = Plan::new(simd.target.features, ty.is_float());
    let nodes = [0, 1].map(|index| {
        let node = plan.source(index, mask.width);
        plan.set_extensions(node, extensions[index]);
        node
    });
    let result = plan.shuffle(nodes, mask);
    plan.emit(simd, result, sources)
}

/// A load that fills all lanes takes no shuffle.
fn broadcast_from_memory(simd: &mut Simd, source: Reg, mask: Mask) -> Option<Register> {
    let candidates = [(4, Vbroadcastss), (8, Vbroadcastsd), (BLOCK, Vbroadcastf128)];
    let (bytes, mnemonic) = candidates.into_iter().find(|&(bytes, mnemonic)| {
        let is_first = |&pick: &Pick| pick == Pick::Any || pick == Pick::from(0, 0);
        mask.lanes(bytes).is_some_and(|lanes| lanes.iter().all(is_first))
            && simd.offers_for(mnemonic, &[Class::Vector, Class::Memory])
    })?;
    let place = simd.loaded_place(source, bytes, false)?;
    Some(simd.unary(mnemonic, place))
}

/// A shuffle that reads only the low halves of lanes which one instruction computes without the rest.
fn of_narrow_operations(simd: &mut Simd, sources: [Reg; 2], mask: Mask) -> Option<Register> {
    let sources = if mask.reads(1) { sources } else { [sources[0]; 2] };
    let wide = sources.map(|reg| widening::uncast(simd, reg));
    let [low, high] = [Narrow::of(simd, wide[0])?, Narrow::of(simd, wide[1])?];
    let ty = simd.func.ty(wide[0]);
    let bytes = Size::of(ty).bytes() / 2;
    let size = ty.bytes() as usize;
    let is_narrow_read = |(_, _, from): (_, _, usize)| from & bytes == 0 && from < size;
    if simd.func.ty(wide[1]) != ty || !mask.entries().all(is_narrow_read) {
        return None;
    }
    let narrowed = |from: usize| from / (2 * bytes) * bytes + from % bytes;
    if mask.reads(1)
        && size == mask.width.bytes()
        && let Some(both) = low.compute_beside(simd, high)
    {
        let rest = mask.map(|_, source, from| Pick::from(0, source * size / 2 + narrowed(from)));
        return Some(of_registers(simd, [both; 2], rest, ty));
    }
    let low = low.compute(simd);
    let high = if mask.reads(1) { high.compute(simd) } else { low };
    Some(of_registers(
        simd,
        [low, high],
        mask.map(|_, source, from| Pick::from(source, narrowed(from))),
        ty,
    ))
}

/// The immediate that picks these four lanes.
fn lane_byte(lanes: [u8; 4]) -> u8 {
    lanes.iter().rev().fold(0, |above, lane| above << 2 | lane & 3)
}

/// Picks four dwords in each block.
pub fn pick_dwords(simd: &mut Simd, value: Register, lanes: [u8; 4]) -> Register {
    simd.unary((Vpshufd, lane_byte(lanes)), value)
}

/// Two dwords of the first source, and then two of the second.
pub fn pick_pairs(simd: &mut Simd, [low, high]: [Register; 2], lanes: [u8; 4]) -> Register {
    simd.binary((Vshufps, lane_byte(lanes)), low, high)
}
