//! Shuffles. Each is tried against NEON's permutations at every lane width that it keeps whole. One of
//! four words may also take two such steps, and a table look-up does any other.

use legato_isel::Register;
use legato_legalizer::types::{V2I64, V8I8, V16I8};
use legato_mir::{Inst, Opcode, Reg, Regs, Type};
use smallvec::{SmallVec, smallvec};

use super::build::{Build, constant_bits};
use super::{Selector, lanes, structure, two_steps, width};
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

    fn uses(&self, source: usize) -> bool {
        self.picks().any(|(_, pick)| pick.0 == source)
    }

    /// The lower halves of two operands, the second of which is narrowed into its place.
    fn join_narrowed(&self, selector: &mut Selector, to: Register) -> Option<()> {
        let (lower, upper) = self.operands(V2I64, |lane| 2 * lane)?;
        self.bytes[8..].iter().find_map(|&pick| pick)?;
        width::join_narrowed(selector, to, lower, upper)
    }

    /// The lower half of one operand, and then the even lanes of another.
    fn upper_truncation(&self, ty: Type) -> Option<(Type, (Reg, Reg))> {
        let is_lower = |lane| lane < ty.lanes() / 2;
        Some((ty, self.operands(ty, |lane| if is_lower(lane) { lane } else { 2 * lane })?))
    }

    /// Whether `source` is the constant zero.
    fn is_zero(&self, selector: &Selector, source: usize) -> bool {
        constant_bits(selector, selector.uncast(self.sources[source])) == Some(0)
    }

    /// The vector whose lower half this is, if it has zeros above that.
    fn zero_extension(&self, selector: &Selector) -> Option<Reg> {
        let kept = (0..2).find(|&source| self.is_zero(selector, 1 - source))?;
        let fits = |(byte, pick): (u32, Pick)| {
            if byte < 8 { pick == (kept, byte) } else { pick.0 != kept }
        };
        self.picks().all(fits).then_some(self.sources[kept])
    }

    /// The same as a shuffle of four words, of the two sources in a row.
    fn words(&self) -> Option<[Option<u8>; 4]> {
        let mut words = [None; 4];
        for (byte, (source, from)) in self.picks() {
            let word = 4 * source as u8 + from as u8 / 4;
            if from % 4 != byte % 4 || *words[byte as usize / 4].get_or_insert(word) != word {
                return None;
            }
        }
        Some(words)
    }

    /// The sources that a look-up needs. An index past their end gives zero.
    fn table(&self, selector: &Selector) -> SmallVec<[usize; 2]> {
        let is_needed = |&source: &usize| self.uses(source) && !self.is_zero(selector, source);
        let needed: SmallVec<_> = (0..2).filter(is_needed).collect();
        if needed.is_empty() { smallvec![usize::from(!self.uses(0))] } else { needed }
    }

    fn look_up(&self, selector: &mut Selector, to: Register) {
        let table = self.table(selector);
        let index = |pick: Option<Pick>| {
            let (source, from) = pick?;
            Some(16 * table.iter().position(|&it| it == source)? as u8 + from as u8)
        };
        let indices = selector.input_bytes(&self.bytes.map(|pick| index(pick).unwrap_or(u8::MAX)));
        let table: Regs = table.iter().map(|&source| self.sources[source]).collect();
        structure::look_up(selector, to, V16I8, None, &table, indices);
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
    if let Some(source) = shuffle.zero_extension(selector) {
        selector.op(Bytes::Orr.on(V8I8), to, (source, source));
        return;
    }
    if shuffle.join_narrowed(selector, to).is_some() {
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
    } else if let Some((ty, (lower, wide))) =
        arrangements(128).find_map(|ty| shuffle.upper_truncation(ty))
    {
        width::narrow_above(selector, to, ty, lower, wide);
    } else if let Some((ty, source)) = arrangements(128).find_map(reversal) {
        let halves = selector.vector(Lanes::Rev64.on(ty), source);
        selector.op(extract_bytes(V16I8, 8), to, (halves, halves));
    } else if selector.settings.optimize
        // In a loop, a look-up in one register is one step.
        && (!selector.hoists_constants() || shuffle.table(selector).len() > 1)
        && let Some(words) = shuffle.words()
        && let Some(steps) = two_steps::find(words)
    {
        steps.emit(selector, to, shuffle.sources);
    } else {
        shuffle.look_up(selector, to);
    }
}

/// The vector and the index of the lane like those of `ty` that fills `reg`, if a shuffle repeats one.
pub(super) fn repeated_lane(selector: &Selector, reg: Reg, ty: Type) -> Option<(Reg, u32)> {
    let shuffle = Shuffle::defining(selector, reg)?;
    let (_, source, lane) = shuffle.repetition(ty.vector(128 / ty.element_bits()))?;
    Some((source, lane))
}

/// The vector whose upper half is `half`, which has 64 bits.
pub(super) fn upper_half_of(selector: &Selector, half: Reg) -> Option<Reg> {
    Shuffle::defining(selector, half)?.operand(V16I8, |byte| byte + 8)
}
