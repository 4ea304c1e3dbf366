//! Shuffles. Each is tried against NEON's permutations at every lane width that it keeps whole,
//! and a table look-up does any other.

use legato_isel::{Bank, Register};
use legato_legalizer::types::{V8I8, V16I8};
use legato_mir::{Inst, Opcode, Reg, Type};

use super::build::Build;
use super::{Selector, lanes, width};
use crate::encode::{Bytes, Lanes, Word, copy_lane, extract_bytes};

/// One of the two sources, and a place in it.
type Pick = (usize, u32);

/// Where each byte of the result comes from, unless any value will do.
struct Shuffle {
    sources: [Reg; 2],
    bytes: [Option<Pick>; 16],
}

impl Shuffle {
    fn new(selector: &Selector, inst: Inst) -> Shuffle {
        let [result, first, second] = selector.func.regs(inst);
        let mask = selector.func.mask(inst);
        let size = selector.func.ty(result).element().bytes();
        let sources = [first, second];
        let pick = |byte: usize| {
            let from = u32::try_from(mask[byte / size as usize]).ok()? * size + byte as u32 % size;
            let source = usize::from(from >= 16 && first != second);
            (!selector.func.is_dont_care(sources[source])).then_some((source, from % 16))
        };
        Shuffle { sources, bytes: std::array::from_fn(pick) }
    }

    /// The shuffle that gives `reg`, if it leaves none of its bytes open. Such a byte may be chosen
    /// otherwise for the shuffle's other users.
    fn defining(selector: &Selector, reg: Reg) -> Option<Shuffle> {
        let shuffle = Shuffle::new(
            selector,
            selector.func.def_if(selector.uncast(reg), Opcode::ShuffleVector)?,
        );
        let read = &shuffle.bytes[..selector.func.ty(reg).bytes() as usize];
        read.iter().all(Option::is_some).then_some(shuffle)
    }

    fn picks(&self) -> impl Iterator<Item = (u32, Pick)> {
        (0..).zip(self.bytes).filter_map(|(byte, pick)| Some((byte, pick?)))
    }

    /// The operands with which `lane` gives this shuffle. For each lane of a `ty`, it names a lane
    /// of the two operands in a row.
    fn operands(&self, ty: Type, lane: impl Fn(u32) -> u32) -> Option<(Reg, Reg)> {
        let size = ty.element().bytes();
        let mut operands = [None; 2];
        for (byte, (source, from)) in self.picks() {
            if byte >= ty.bytes() {
                return None;
            }
            let given = lane(byte / size) * size + byte % size;
            let operand = operands[(given / ty.bytes()) as usize].get_or_insert(source);
            if *operand != source || given % ty.bytes() != from {
                return None;
            }
        }
        let any = operands[0].or(operands[1]).unwrap_or(0);
        let [first, second] = operands.map(|source| self.sources[source.unwrap_or(any)]);
        Some((first, second))
    }

    fn operand(&self, ty: Type, lane: impl Fn(u32) -> u32) -> Option<Reg> {
        self.operands(ty, lane).map(|(only, _)| only)
    }

    fn permutation(&self, ty: Type) -> Option<(Word, (Reg, Reg))> {
        let count = ty.lanes();
        let forms: [(Lanes, &dyn Fn(u32) -> u32); 6] = [
            (Lanes::Zip1, &|lane| lane / 2 + lane % 2 * count),
            (Lanes::Zip2, &|lane| lane / 2 + lane % 2 * count + count / 2),
            (Lanes::Uzp1, &|lane| 2 * lane),
            (Lanes::Uzp2, &|lane| 2 * lane + 1),
            (Lanes::Trn1, &|lane| (lane & !1) + lane % 2 * count),
            (Lanes::Trn2, &|lane| (lane | 1) + lane % 2 * count),
        ];
        forms.into_iter().find_map(|(form, lane)| Some((form.on(ty), self.operands(ty, lane)?)))
    }

    fn repetition(&self, ty: Type) -> Option<(Type, Reg, u32)> {
        let (_, (_, first)) = self.picks().next()?;
        let lane = first / ty.element().bytes();
        Some((ty, self.operand(ty, |_| lane)?, lane))
    }

    /// Groups of lanes, each reversed.
    fn reversal(&self, ty: Type) -> Option<(Word, Reg)> {
        [16, 32, 64].into_iter().find_map(|bits: u32| {
            let group = Some(bits / ty.element_bits()).filter(|&group| group > 1)?;
            Some((Lanes::reversing(bits).on(ty), self.operand(ty, |lane| lane ^ (group - 1))?))
        })
    }

    /// Selects a truncation to the lanes of `ty` as part of the operation before it.
    fn truncate(&self, selector: &mut Selector, to: Register, ty: Type) -> Option<()> {
        let (lower, upper) = self.operands(ty, |lane| 2 * lane)?;
        let wide = [lower, upper].map(|source| selector.uncast(source));
        let is_wide = |reg| {
            selector.func.ty(reg).is_int()
                && selector.func.ty(reg).element_bits() == 2 * ty.element_bits()
        };
        if !wide.into_iter().all(is_wide) {
            return None;
        }
        if self.picks().all(|(byte, _)| byte < 8) {
            width::narrow(selector, to, ty.vector(ty.lanes() / 2), wide[0])
        } else {
            width::narrow_both(selector, to, ty, wide)
        }
    }

    fn extraction(&self, bytes: Type) -> Option<(Word, (Reg, Reg))> {
        let (byte, (_, from)) = self.picks().next()?;
        let start = from.wrapping_sub(byte) % bytes.lanes();
        Some((extract_bytes(bytes, start), self.operands(bytes, |lane| lane + start)?))
    }

    /// One operand, with one lane from anywhere.
    fn insertion(&self, ty: Type) -> Option<(Word, (Reg, Reg))> {
        let size = ty.element().bytes();
        self.picks().find_map(|(byte, (_, from))| {
            let to = byte / size;
            let from = from / size;
            let lane = |lane| if lane == to { ty.lanes() + from } else { lane };
            Some((copy_lane(ty, to, from), self.operands(ty, lane)?))
        })
    }

    /// The indices that look up the bytes from `source`. The others are out of range.
    fn indices(&self, selector: &mut Selector, source: usize) -> Register {
        let index = |pick: Option<Pick>| {
            pick.filter(|pick| pick.0 == source).map_or(!0, |pick| pick.1 as u8)
        };
        let indices = selector.temporary(Bank::Vector);
        lanes::vector_constant(
            selector,
            indices,
            V16I8,
            u128::from_le_bytes(self.bytes.map(index)),
        );
        indices
    }

    fn look_up(&self, selector: &mut Selector, to: Register) {
        let is_used = |source| self.picks().any(|(_, pick)| pick.0 == source);
        let first = usize::from(!is_used(0));
        let indices = self.indices(selector, first);
        if first == 1 || !is_used(1) {
            selector.op(Bytes::Tbl.on(V16I8), to, (self.sources[first], indices));
            return;
        }
        let partial = selector.vector(Bytes::Tbl.on(V16I8), (self.sources[0], indices));
        let indices = self.indices(selector, 1);
        selector.update(Bytes::Tbx.on(V16I8), to, partial, (self.sources[1], indices));
    }
}

/// The arrangements that have this many bits, from the widest lanes on.
fn arrangements(bits: u32) -> impl Iterator<Item = Type> {
    let lanes = [64, 32, 16, 8].into_iter().filter(move |&lane| lane < bits);
    lanes.map(move |lane| Type::int(lane).vector(bits / lane))
}

pub(super) fn select(selector: &mut Selector, inst: Inst, to: Register) {
    let shuffle = Shuffle::new(selector, inst);
    if let Some(source) = shuffle.operand(V16I8, |lane| lane) {
        let source = selector.input(source);
        selector.alias(to, source);
        return;
    }
    if arrangements(128).any(|ty| shuffle.truncate(selector, to, ty).is_some()) {
        return;
    }
    let in_one_step = || {
        let mut types = arrangements(128).chain(arrangements(64));
        let extraction = || [V16I8, V8I8].into_iter().find_map(|ty| shuffle.extraction(ty));
        types.find_map(|ty| shuffle.permutation(ty)).or_else(extraction)
    };
    let reversal = |ty: Type| Some((ty, shuffle.operand(ty, |lane| ty.lanes() - 1 - lane)?));
    if let Some((ty, source, lane)) = arrangements(128).find_map(|ty| shuffle.repetition(ty)) {
        lanes::repeat_lane(selector, to, ty, source, lane);
    } else if let Some((word, source)) = arrangements(128).find_map(|ty| shuffle.reversal(ty)) {
        selector.op(word, to, source);
    } else if let Some((word, sources)) = in_one_step() {
        selector.op(word, to, sources);
    } else if let Some((word, (old, source))) =
        arrangements(128).find_map(|ty| shuffle.insertion(ty))
    {
        selector.update(word, to, old, source);
    } else if let Some((ty, source)) = arrangements(128).find_map(reversal) {
        let halves = selector.vector(Lanes::Rev64.on(ty), source);
        selector.op(extract_bytes(V16I8, 8), to, (halves, halves));
    } else {
        shuffle.look_up(selector, to);
    }
}

/// The vector and the index of the lane that fills `reg`, if a shuffle repeats one.
pub(super) fn repeated_lane(selector: &Selector, reg: Reg) -> Option<(Reg, u32)> {
    let ty = selector.func.ty(reg);
    let shuffle = Shuffle::defining(selector, reg)?;
    let (_, source, lane) = shuffle.repetition(ty.vector(128 / ty.element_bits()))?;
    Some((source, lane))
}

/// The vector whose upper half is `half`, which has 64 bits.
pub(super) fn upper_half_of(selector: &Selector, half: Reg) -> Option<Reg> {
    Shuffle::defining(selector, half)?.operand(V16I8, |byte| byte + 8)
}
