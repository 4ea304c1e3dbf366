//! Any shuffle of two vectors, from the few that SSE2 has.
//!
//! A shuffle is seen as one of bytes. If no instruction does it, it is reduced to ones that have
//! fewer sources, wider lanes or a smaller stride, so the search ends after a few steps.

use std::array::from_fn;

use iced_x86::Code::{self, *};
use legato_isel::{Bank, Register};
use legato_mir::{Function, Inst, Opcode, Reg};

use super::build::*;
use super::constant::repeated;
use super::vector::shift_by;
use super::widening;
use crate::op::Op;
use crate::op::Size::{self, Byte, Dword, Word};
use crate::{Feature, Selector};

pub const UNPACK_LOW: [Code; 4] =
    [Punpcklbw_xmm_xmmm128, Punpcklwd_xmm_xmmm128, Punpckldq_xmm_xmmm128, Punpcklqdq_xmm_xmmm128];
pub const UNPACK_HIGH: [Code; 4] =
    [Punpckhbw_xmm_xmmm128, Punpckhwd_xmm_xmmm128, Punpckhdq_xmm_xmmm128, Punpckhqdq_xmm_xmmm128];

const BYTES: usize = 16;

/// For each byte of the result, a byte of the two sources in a row, or `None` for any value.
#[derive(Clone, Copy)]
pub struct Mask([Option<u8>; BYTES]);

impl Mask {
    /// The shuffle that fills each lane of this size from the one that `source` names.
    pub fn of(size: Size, source: impl Fn(usize) -> Option<usize>) -> Mask {
        let width = size.bytes();
        Mask(from_fn(|at| source(at / width).map(|lane| (lane * width + at % width) as u8)))
    }

    /// That of a `G_SHUFFLE_VECTOR`.
    pub fn of_shuffle(func: &Function, inst: Inst) -> Mask {
        let [result, first, second] = func.regs(inst);
        let lanes = func.mask(inst);
        let mask = Mask::of(Size::of(func.ty(result)), |lane| lanes[lane].try_into().ok());
        let is_known = [first, second].map(|reg| !func.is_dont_care(reg));
        mask.map(|_, from| is_known[from / BYTES].then_some(from))
    }

    /// The same shuffle with its sources exchanged.
    fn exchanged(self) -> Mask {
        self.map(|_, from| Some(from ^ BYTES))
    }

    pub fn lower_half(self) -> Mask {
        self.map(|at, from| (at < BYTES / 2).then_some(from))
    }

    /// Each byte that matters, and its source.
    fn entries(self) -> impl Iterator<Item = (usize, usize)> {
        (0..BYTES).filter_map(move |at| Some((at, self.0[at]?.into())))
    }

    fn map(self, change: impl Fn(usize, usize) -> Option<usize>) -> Mask {
        Mask::of(Byte, |at| change(at, self.0[at]?.into()))
    }

    /// Whether `other` does all that this asks for.
    pub fn allows(self, other: Mask) -> bool {
        self.entries().all(|(at, _)| self.0[at] == other.0[at])
    }

    /// The source of each of `N` lanes, if only whole ones move.
    fn lanes<const N: usize>(self) -> Option<[Option<u8>; N]> {
        let mut lanes = [None; N];
        let width = BYTES / N;
        let is_whole = |(at, from): (usize, usize)| {
            let lane = (from / width) as u8;
            at % width == from % width && *lanes[at / width].get_or_insert(lane) == lane
        };
        self.entries().all(is_whole).then_some(lanes)
    }

    /// The source, if only one is read, and the mask for that one alone.
    fn only<T: Copy + PartialEq>(self, [first, second]: [T; 2]) -> Option<(T, Mask)> {
        let reads = |source| self.entries().any(|(_, from)| from / BYTES == source);
        let source = if reads(1) { second } else { first };
        (first == second || !reads(0) || !reads(1))
            .then(|| (source, self.map(|_, from| Some(from % BYTES))))
    }

    /// Whether only odd or only even lanes of some size are read, and the mask to apply once the
    /// sources are packed to those.
    fn packed(self) -> Option<(Size, bool, Mask)> {
        let (_, sample) = self.entries().next()?;
        let size = if self.lanes::<8>().is_some() { Word } else { Byte };
        let width = size.bytes();
        // Each packing halves the distance between sources, so there has to be one.
        let is_spread = self.entries().any(|(_, from)| from / width != sample / width);
        let is_strided = self.entries().all(|(_, from)| from & width == sample & width);
        let rest = self.map(|_, from| Some(from / (2 * width) * width + from % width));
        (is_spread && is_strided).then_some((size, sample & width != 0, rest))
    }
}

pub fn select(selector: &mut Selector, inst: Inst) -> Register {
    let [_, first, second] = selector.func.regs(inst);
    let mask = Mask::of_shuffle(selector.func, inst);
    for (value, other, mask) in [(first, second, mask), (second, first, mask.exchanged())] {
        if constant_bits(selector, other) == Some(0)
            && let Some(result) = with_zeros(selector, value, mask)
        {
            return result;
        }
    }
    let (sources, mask) = match mask.only([first, second]) {
        Some((source, mask)) => ([source; 2], mask),
        None => ([first, second], mask),
    };
    if let Some((size, false, rest)) = mask.packed()
        && let Some(packed) = widening::truncate(selector, size, sources)
    {
        return permute(selector, packed, rest);
    }
    let sources = sources.map(|reg| selector.input(reg));
    shuffle(selector, sources, mask)
}

/// A shuffle whose second source is all zeros, if it only masks or shifts the first.
fn with_zeros(selector: &mut Selector, value: Reg, mask: Mask) -> Option<Register> {
    let moved = mask.map(|_, from| (from < BYTES).then_some(from));
    let op = byte_shift(moved)?;
    let (first_at, first_from) = moved.entries().next()?;
    if first_at == first_from {
        let value = selector.input(value);
        let kept = byte_mask(|at| moved.0[at].is_some());
        return Some(modify_with_constant(selector, Pand_xmm_xmmm128, value, kept));
    }
    let is_vacated = |at: usize| !(first_at..first_at + BYTES).contains(&(at + first_from));
    if !mask.entries().all(|(at, from)| from < BYTES || is_vacated(at)) {
        return None;
    }
    let value = selector.input(value);
    Some(update(selector, op, value))
}

fn byte_mask(is_set: impl Fn(usize) -> bool) -> u128 {
    u128::from_le_bytes(from_fn(|at| if is_set(at) { u8::MAX } else { 0 }))
}

/// The immediate that picks these four lanes.
fn lane_byte(lanes: [u8; 4]) -> u8 {
    lanes.iter().rev().fold(0, |above, lane| above << 2 | lane & 3)
}

/// Lanes that do not matter stay where they are.
fn or_in_place(lanes: &[Option<u8>]) -> [u8; 4] {
    from_fn(|at| lanes[at].map_or(at as u8, |lane| lane & 3))
}

pub fn pick_dwords(selector: &mut Selector, value: Register, lanes: [u8; 4]) -> Register {
    pick(selector, Pshufd_xmm_xmmm128_imm8, value, lanes)
}

fn pick(selector: &mut Selector, code: Code, value: Register, lanes: [u8; 4]) -> Register {
    match lanes {
        [0, 1, 2, 3] => value,
        _ => compute_vector(selector, Op::from(code).with_byte(lane_byte(lanes)), value),
    }
}

/// Two dwords of the first source, and then two of the second.
pub fn pick_pairs(selector: &mut Selector, [low, high]: [Register; 2], lanes: [u8; 4]) -> Register {
    modify(selector, Op::from(Shufps_xmm_xmmm128_imm8).with_byte(lane_byte(lanes)), low, high)
}

pub fn shuffle(selector: &mut Selector, [first, second]: [Register; 2], mask: Mask) -> Register {
    if let Some((source, mask)) = mask.only([first, second]) {
        return permute(selector, source, mask);
    }
    let exchanged = mask.exchanged();
    for (left, right, mask) in [(first, second, mask), (second, first, exchanged)] {
        if let Some(code) = unpack(mask, BYTES) {
            return modify(selector, code, left, right);
        }
        if mask.allows(Mask::of(Dword, |lane| Some([4, 1, 2, 3][lane]))) {
            return modify(selector, Movss_xmm_xmmm32, left, right);
        }
    }
    if let Some(lanes) = mask.lanes() {
        return shuffle_dwords(selector, [first, second], lanes);
    }
    if let Some(result) = pack(selector, [first, second], mask) {
        return result;
    }
    // Each source is permuted by itself, and masks merge the two.
    let parts = [(first, mask), (second, exchanged)].map(|(source, mask)| {
        permute(selector, source, mask.map(|_, from| (from < BYTES).then_some(from)))
    });
    merge(selector, parts, |at| mask.0[at].is_some_and(|from| usize::from(from) >= BYTES))
}

/// The instruction that interleaves as `mask` does, if its second source starts at byte `second`.
fn unpack(mask: Mask, second: usize) -> Option<Code> {
    Size::ALL.into_iter().rev().find_map(|size| {
        let half = BYTES / 2 / size.bytes();
        let second = second / size.bytes();
        let fits = |&(_, start): &([Code; 4], usize)| {
            mask.allows(Mask::of(size, |lane| Some(start + lane / 2 + lane % 2 * second)))
        };
        let (codes, _) = [(UNPACK_LOW, 0), (UNPACK_HIGH, half)].into_iter().find(fits)?;
        Some(size.pick(codes))
    })
}

/// Gathers each half of the result in one register, unless one has it already.
fn shuffle_dwords(
    selector: &mut Selector,
    sources: [Register; 2],
    lanes: [Option<u8>; 4],
) -> Register {
    let source = |lane: u8| sources[usize::from(lane / 4)];
    let [(low, [first, second]), (high, [third, fourth])] =
        [0, 2].map(|at| match [lanes[at], lanes[at + 1]] {
            [Some(left), Some(right)] if source(left) != source(right) => (
                pick_pairs(selector, [left, right].map(source), [left, left, right, right]),
                [0, 2],
            ),
            [left, right] => {
                let any = left.or(right).unwrap_or(0);
                (source(any), [left.unwrap_or(any), right.unwrap_or(any)])
            }
        });
    pick_pairs(selector, [low, high], [first, second, third, fourth])
}

/// Keeps only the even or only the odd bytes or words, if `mask` reads no others.
fn pack(selector: &mut Selector, sources: [Register; 2], mask: Mask) -> Option<Register> {
    let (size, is_odd, rest) = mask.packed()?;
    let mut narrow = |value| match (size, is_odd) {
        (Byte, false) => {
            modify_with_constant(selector, Pand_xmm_xmmm128, value, repeated(Word, 0xff))
        }
        (Byte, _) => shift_by(selector, Opcode::Lshr, Word, value, 8),
        _ => {
            let raised =
                if is_odd { value } else { shift_by(selector, Opcode::Shl, Dword, value, 16) };
            shift_by(selector, Opcode::Ashr, Dword, raised, 16)
        }
    };
    let low = narrow(sources[0]);
    let high = if sources[0] == sources[1] { low } else { narrow(sources[1]) };
    let code = if size == Byte { Packuswb_xmm_xmmm128 } else { Packssdw_xmm_xmmm128 };
    let packed = modify(selector, code, low, high);
    Some(permute(selector, packed, rest))
}

/// The bytes of the first part, but those of the second where `is_second`.
fn merge(
    selector: &mut Selector,
    parts: [Register; 2],
    is_second: impl Fn(usize) -> bool,
) -> Register {
    let mask = byte_mask(is_second);
    let first = modify_with_constant(selector, Pand_xmm_xmmm128, parts[0], !mask);
    let second = modify_with_constant(selector, Pand_xmm_xmmm128, parts[1], mask);
    modify(selector, Por_xmm_xmmm128, first, second)
}

/// A shuffle of one source.
pub fn permute(selector: &mut Selector, value: Register, mask: Mask) -> Register {
    if let Some(lanes) = mask.lanes::<4>() {
        return pick_dwords(selector, value, or_in_place(&lanes));
    }
    if let Some(op) = byte_shift(mask) {
        return update(selector, op, value);
    }
    if let Some(code) = unpack(mask, 0) {
        return modify(selector, code, value, value);
    }
    let words = mask.lanes::<8>();
    if let Some(result) = words.and_then(|words| permute_words(selector, value, words)) {
        return result;
    }
    if selector.target.features.has(Feature::Ssse3) {
        let bytes = u128::from_le_bytes(mask.0.map(|from| from.unwrap_or(0)));
        return modify_with_constant(selector, Pshufb_xmm_xmmm128, value, bytes);
    }
    if let Some(result) = pack(selector, [value; 2], mask) {
        return result;
    }
    if words.is_none() {
        return permute_bytes(selector, value, mask);
    }
    // The words of one half of the source lie in two dwords, which `permute_words` can place.
    let is_upper = |from: usize| from >= BYTES / 2;
    let parts = [false, true].map(|half| {
        permute(selector, value, mask.map(|_, from| (is_upper(from) == half).then_some(from)))
    });
    merge(selector, parts, |at| mask.0[at].is_some_and(|from| is_upper(from.into())))
}

/// The shift of the whole register that does what `mask` asks for, if there is one.
fn byte_shift(mask: Mask) -> Option<Op> {
    let (at, from) = mask.entries().next()?;
    let code = if from > at { Psrldq_xmm_imm8 } else { Pslldq_xmm_imm8 };
    let is_shift = mask.entries().all(|entry| entry.0 + from == entry.1 + at);
    is_shift.then(|| Op::from(code).with_byte(from.abs_diff(at) as u8))
}

/// Brings the dwords that each half of the result reads into that half, if they are at most two,
/// and then orders the words within the halves.
fn permute_words(
    selector: &mut Selector,
    value: Register,
    words: [Option<u8>; 8],
) -> Option<Register> {
    if let [Some(word @ ..4), ..] = words
        && words.iter().all(|other| other.is_none_or(|other| other == word))
        && words[4..].iter().any(Option::is_some)
    {
        let pair = pick(selector, Pshuflw_xmm_xmmm128_imm8, value, [word; 4]);
        return Some(pick_dwords(selector, pair, [0; 4]));
    }
    let mut dwords = [None; 4];
    let mut within = [None; 8];
    for (at, word) in words.into_iter().enumerate() {
        let Some(word) = word else { continue };
        let half = &mut dwords[at / 4 * 2..][..2];
        let dword = word / 2;
        let places = [dword % 2, 1 - dword % 2];
        let place =
            places.into_iter().find(|&at| *half[usize::from(at)].get_or_insert(dword) == dword)?;
        within[at] = Some(2 * place + word % 2);
    }
    let gathered = pick_dwords(selector, value, or_in_place(&dwords));
    let low = pick(selector, Pshuflw_xmm_xmmm128_imm8, gathered, or_in_place(&within[..4]));
    Some(pick(selector, Pshufhw_xmm_xmmm128_imm8, low, or_in_place(&within[4..])))
}

/// Widens each byte to a word, so that shuffles of words can place it.
fn permute_bytes(selector: &mut Selector, value: Register, mask: Mask) -> Register {
    let reads = |half| mask.entries().any(|(_, from)| from / (BYTES / 2) == half);
    let widen = |selector: &mut Selector, above| {
        [(0, UNPACK_LOW), (1, UNPACK_HIGH)].map(|(half, codes)| {
            if reads(half) { modify(selector, Byte.pick(codes), value, above) } else { value }
        })
    };
    let doubled = mask.map(|at, from| Some(2 * from + at % 2));
    if doubled.lanes::<8>().is_some() {
        let words = widen(selector, value);
        return shuffle(selector, words, doubled);
    }
    let empty = zero(selector, Bank::Vector);
    let words = widen(selector, empty);
    let [low, high] = [0, BYTES / 2].map(|start| {
        shuffle(selector, words, Mask::of(Word, |lane| mask.0[start + lane].map(usize::from)))
    });
    modify(selector, Packuswb_xmm_xmmm128, low, high)
}
