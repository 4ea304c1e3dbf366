//! The shuffles that one instruction does.
//!
//! Most instructions are a [`Pattern`]: for each lane of the result, the operand and the lanes of
//! that which it can take. Matching a mask against one finds the operands and the immediate.

use iced_x86::Mnemonic::{self, *};
use legato_mir::Opcode;

use super::mask::{BLOCK, Lanes, Mask, Pick};
use super::plan::{Node, Plan, cost};
use super::{UNPACK_HIGH, UNPACK_LOW};
use crate::Feature;
use crate::op::Size;
use crate::op::form::Width;
use crate::select::constant::Bytes;
use crate::select::lanes::BROADCAST;
use crate::select::widening;

/// What an instruction puts in one lane of its result.
#[derive(Clone, Copy)]
enum Takes {
    /// This lane of this operand.
    Lane(usize, usize),
    /// Of this operand, one of `1 << bits` lanes from `first` on, by a field of the immediate.
    Choice {
        operand: usize,
        first: usize,
        bits: usize,
        field: usize,
    },
    Zero,
    /// The lane lies beyond the result.
    Nothing,
}

use Takes::{Choice, Lane};

struct Pattern {
    /// For integers and for floats.
    mnemonics: [Mnemonic; 2],
    lane_bytes: usize,
    operand_count: usize,
    cost: u32,
    /// From the index of a lane, and how many there are.
    takes: fn(usize, usize) -> Takes,
}

const fn within_blocks(
    mnemonics: [Mnemonic; 2],
    lane_bytes: usize,
    operand_count: usize,
    takes: fn(usize, usize) -> Takes,
) -> Pattern {
    Pattern { mnemonics, lane_bytes, operand_count, cost: cost::WITHIN_BLOCKS, takes }
}

const fn across_blocks(
    mnemonics: [Mnemonic; 2],
    lane_bytes: usize,
    operand_count: usize,
    takes: fn(usize, usize) -> Takes,
) -> Pattern {
    Pattern { mnemonics, lane_bytes, operand_count, cost: cost::ACROSS_BLOCKS, takes }
}

/// Any of the four lanes that `lane` is among.
fn one_of_four(operand: usize, lane: usize) -> Takes {
    Choice { operand, first: lane & !3, bits: 2, field: lane % 4 }
}

/// The upper half of an operand as the lower half of the result.
fn upper_half(lane: usize, count: usize) -> Takes {
    if lane == 0 && count == 2 {
        Choice { operand: 0, first: 0, bits: 1, field: 0 }
    } else {
        Takes::Nothing
    }
}

const PATTERNS: &[Pattern] = &[
    within_blocks([Vpshufd, Vpermilps], 4, 1, |lane, _| one_of_four(0, lane)),
    within_blocks([Vpshuflw, INVALID], 2, 1, |lane, _| {
        if lane % 8 < 4 { one_of_four(0, lane) } else { Lane(0, lane) }
    }),
    within_blocks([Vpshufhw, INVALID], 2, 1, |lane, _| {
        if lane % 8 < 4 { Lane(0, lane) } else { one_of_four(0, lane) }
    }),
    within_blocks([INVALID, Vshufps], 4, 2, |lane, _| one_of_four(lane % 4 / 2, lane)),
    within_blocks([INVALID, Vshufpd], 8, 2, |lane, _| Choice {
        operand: lane % 2,
        first: lane & !1,
        bits: 1,
        field: lane,
    }),
    across_blocks([Vextracti128, Vextractf128], 16, 1, |lane, count| match lane {
        0 => Choice { operand: 0, first: 0, bits: count.ilog2() as usize, field: 0 },
        _ => Takes::Nothing,
    }),
    across_blocks([Vextracti64x4, Vextractf64x4], 32, 1, upper_half),
    across_blocks([Vpermq, Vpermpd], 8, 1, |lane, _| one_of_four(0, lane)),
    across_blocks([Vshufi64x2, Vshuff64x2], 16, 2, |lane, count| match count {
        4 => one_of_four(lane / 2, lane),
        _ => Takes::Nothing,
    }),
];

/// The instructions that keep the low part of each lane, by the sizes of the part and the lane.
const TRUNCATIONS: [(Mnemonic, usize, usize); 6] = [
    (Vpmovqd, 4, 8),
    (Vpmovqw, 2, 8),
    (Vpmovqb, 1, 8),
    (Vpmovdw, 2, 4),
    (Vpmovdb, 1, 4),
    (Vpmovwb, 1, 2),
];

/// What an operand has to be.
#[derive(Clone, Copy, PartialEq)]
enum Binding {
    Free,
    Zero,
    Source(usize),
}

/// Looks for instructions that do one shuffle, and keeps the cheapest.
struct Search<'p> {
    plan: &'p mut Plan,
    sources: [Node; 2],
    mask: Mask,
    /// The lanes of 1, 2, 4, 8, 16 and 32 bytes.
    lanes: [Option<Lanes>; 6],
    best: Option<Node>,
}

/// The cheapest instruction for `mask`, with the constants that it needs. A mask with one source
/// reads the first.
pub fn find(plan: &mut Plan, sources: [Node; 2], mask: Mask) -> Option<Node> {
    let lanes = std::array::from_fn(|power| mask.lanes(1 << power));
    let mut search = Search { plan, sources, mask, lanes, best: None };
    if mask.is_in_place() {
        search.blends();
    }
    search.patterns();
    search.unpacks();
    search.shifts();
    if !mask.reads(1) {
        search.broadcasts_and_resizes();
    }
    if mask.width > Width::Xmm {
        search.moves_of_blocks();
    }
    if search.best.is_none() {
        search.by_indices();
    }
    search.best
}

impl Search<'_> {
    fn lanes(&self, bytes: usize) -> Option<Lanes> {
        self.lanes[bytes.ilog2() as usize]
    }

    fn consider(&mut self, candidate: Option<Node>) {
        self.best = self.plan.cheapest([self.best, candidate]);
    }

    /// The operands and the immediate with which an instruction does the shuffle.
    fn fit(
        &mut self,
        lane_bytes: usize,
        takes: impl Fn(usize, usize) -> Takes,
    ) -> Option<([Node; 2], Option<u8>)> {
        let lanes = self.lanes[lane_bytes.ilog2() as usize].as_ref()?;
        let mut bindings = [Binding::Free; 2];
        let mut fields = [None; 8];
        let mut field_bits = None;
        for (lane, &pick) in lanes.iter().enumerate() {
            let takes = takes(lane, lanes.len());
            if let Choice { bits, .. } = takes {
                field_bits = Some(bits);
            }
            let (operand, binding) = match (takes, pick.place()) {
                _ if pick == Pick::Any => continue,
                (Takes::Zero, None) => continue,
                (Lane(operand, _) | Choice { operand, .. }, None) => (operand, Binding::Zero),
                (Lane(operand, index), Some((source, from))) if from == index => {
                    (operand, Binding::Source(source))
                }
                (Choice { operand, first, bits, field }, Some((source, from))) => {
                    let choice = from.checked_sub(first).filter(|choice| choice >> bits == 0)?;
                    if *fields[field].get_or_insert(choice) != choice {
                        return None;
                    }
                    (operand, Binding::Source(source))
                }
                _ => return None,
            };
            if bindings[operand] != Binding::Free && bindings[operand] != binding {
                return None;
            }
            bindings[operand] = binding;
        }

        let operands = [0, 1].map(|operand| {
            let is_free = bindings[operand] == Binding::Free;
            match bindings[if is_free { 1 - operand } else { operand }] {
                Binding::Source(source) => self.sources[source],
                Binding::Zero | Binding::Free => self.plan.zero(self.mask.width),
            }
        });
        // A field that does not matter leaves its lane in place.
        let field = |bits: usize, index: usize| {
            fields[index].unwrap_or(index % (1 << bits)) << (bits * index)
        };
        let field_count = |bits: usize| {
            if lane_bytes >= BLOCK && bits < 2 { 1 } else { (8 / bits).min(lanes.len()) }
        };
        let immediate = field_bits.map(|bits| {
            (0..field_count(bits)).map(|index| field(bits, index)).sum::<usize>() as u8
        });
        Some((operands, immediate))
    }

    /// Considers an instruction whose `immediate` does not depend on the mask's choices.
    fn try_fixed(
        &mut self,
        mnemonics: [Mnemonic; 2],
        immediate: Option<u8>,
        (lane_bytes, operand_count, cost): (usize, usize, u32),
        takes: impl Fn(usize, usize) -> Takes,
    ) {
        if let Some((operands, chosen)) = self.fit(lane_bytes, takes) {
            let inputs = &operands[..operand_count];
            let node =
                self.plan.either(mnemonics, immediate.or(chosen), self.mask.width, cost, inputs);
            self.consider(node);
        }
    }

    fn patterns(&mut self) {
        for pattern in PATTERNS {
            let shape = (pattern.lane_bytes, pattern.operand_count, pattern.cost);
            self.try_fixed(pattern.mnemonics, None, shape, pattern.takes);
        }
    }

    fn unpacks(&mut self) {
        let floats =
            [[INVALID, INVALID, Vunpcklps, Vunpcklpd], [INVALID, INVALID, Vunpckhps, Vunpckhpd]];
        for size in Size::ALL.into_iter().rev() {
            let per_block = BLOCK / size.bytes();
            for (half, integers) in [UNPACK_LOW, UNPACK_HIGH].into_iter().enumerate() {
                let takes = |lane: usize, _| {
                    let within = lane & (per_block - 1);
                    Lane(lane % 2, lane - within + half * per_block / 2 + within / 2)
                };
                let mnemonics = [size.pick(integers), size.pick(floats[half])];
                self.try_fixed(mnemonics, None, (size.bytes(), 2, cost::WITHIN_BLOCKS), takes);
            }
        }
    }

    /// Shifts of lanes or of blocks, and those of two operands side by side.
    fn shifts(&mut self) {
        let Some((at, _, from)) = self.mask.entries().next() else { return };
        let by = at.abs_diff(from);
        let shifts = [
            (8, Vpsllq, Vpsrlq),
            (4, Vpslld, Vpsrld),
            (2, Vpsllw, Vpsrlw),
            (BLOCK, Vpslldq, Vpsrldq),
        ];
        for (span, left, right) in shifts.into_iter().filter(|&(span, ..)| (1..span).contains(&by))
        {
            let takes = |byte: usize, _| match (at > from, byte & (span - 1)) {
                (true, within) if within >= by => Lane(0, byte - by),
                (false, within) if within + by < span => Lane(0, byte + by),
                _ => Takes::Zero,
            };
            let mnemonic = if at > from { left } else { right };
            let immediate = if span == BLOCK { by } else { 8 * by };
            self.try_fixed(
                [mnemonic; 2],
                Some(immediate as u8),
                (1, 1, cost::WITHIN_BLOCKS),
                takes,
            );
        }

        // The second operand is the lower one.
        let width = self.mask.width.bytes();
        for (mnemonic, lane_bytes, span, cost) in
            [(Vpalignr, 1, BLOCK, cost::WITHIN_BLOCKS), (Valignd, 4, width, cost::ACROSS_BLOCKS)]
        {
            let count = span / lane_bytes;
            let by = (from.wrapping_sub(at) % span) / lane_bytes;
            let takes = |lane: usize, _| match lane & (count - 1) {
                within if within + by < count => Lane(1, lane + by),
                _ => Lane(0, lane + by - count),
            };
            if by != 0 {
                self.try_fixed([mnemonic; 2], Some(by as u8), (lane_bytes, 2, cost), takes);
            }
        }
    }

    fn broadcasts_and_resizes(&mut self) {
        let cost =
            if self.mask.width == Width::Xmm { cost::WITHIN_BLOCKS } else { cost::ACROSS_BLOCKS };
        for size in Size::ALL {
            let mnemonics =
                [size.pick(BROADCAST), size.pick([INVALID, INVALID, Vbroadcastss, Vbroadcastsd])];
            self.try_fixed(mnemonics, None, (size.bytes(), 1, cost), |_, _| Lane(0, 0));
            for wide in Size::ALL.into_iter().filter(|&wide| wide > size) {
                let ratio = wide.bytes() / size.bytes();
                let takes = |lane: usize, _| {
                    if lane.is_multiple_of(ratio) { Lane(0, lane / ratio) } else { Takes::Zero }
                };
                let mnemonic = widening::extension(Opcode::Zext, size, wide);
                self.try_fixed([mnemonic; 2], None, (size.bytes(), 1, cost), takes);
            }
        }
        if self.plan.features.has(Feature::Avx512f) && self.mask.width > Width::Xmm {
            for (mnemonic, part, whole) in TRUNCATIONS {
                let ratio = whole / part;
                let takes = |lane, count| {
                    if lane * ratio < count { Lane(0, lane * ratio) } else { Takes::Nothing }
                };
                self.try_fixed([mnemonic; 2], None, (part, 1, cost::SLOW), takes);
            }
        }
    }

    fn moves_of_blocks(&mut self) {
        for (bytes, mnemonics) in
            [(BLOCK, [Vinserti128, Vinsertf128]), (2 * BLOCK, [Vinserti64x4, Vinsertf64x4])]
        {
            for place in 1..self.mask.width.bytes() / bytes {
                let takes = |lane, _| if lane == place { Lane(1, 0) } else { Lane(0, lane) };
                self.try_fixed(
                    mnemonics,
                    Some(place as u8),
                    (bytes, 2, cost::WITHIN_BLOCKS),
                    takes,
                );
            }
        }
        if let (Width::Ymm, Some(blocks)) = (self.mask.width, self.lanes(BLOCK)) {
            const CLEAR: u8 = 8;
            let field = |pick: Pick| {
                pick.place().map_or(CLEAR, |(source, block)| (2 * source + block) as u8)
            };
            let immediate = field(blocks[0]) | field(blocks[1]) << 4;
            let node = self.plan.either(
                [Vperm2i128, Vperm2f128],
                Some(immediate),
                Width::Ymm,
                cost::ACROSS_BLOCKS,
                &self.sources,
            );
            self.consider(node);
        }
    }

    /// For a mask under which no byte moves.
    fn blends(&mut self) {
        let width = self.mask.width;
        let mut inputs = self.sources;
        if self.mask.has_zeros() {
            if self.mask.reads(1) {
                return;
            }
            let kept = self.bytes_where(|pick| pick != Pick::Zero);
            let node =
                self.plan.either([Vpand, Vandps], None, width, cost::LOGIC, &[inputs[0], kept]);
            self.consider(node);
            inputs[1] = self.plan.zero(width);
        }
        let is_second = |pick: Pick| matches!(pick, Pick::Zero | Pick::From(1, _));
        let bits = |lanes: Lanes| {
            lanes.iter().rev().fold(0, |above, &pick| above << 1 | u64::from(is_second(pick)))
        };

        if let Some(dwords) = self.lanes(4) {
            let node = self.plan.either(
                [Vpblendd, Vblendps],
                Some(bits(dwords) as u8),
                width,
                cost::LOGIC,
                &inputs,
            );
            self.consider(node);
            if width == Width::Xmm {
                let takes = |lane, _| Lane(usize::from(lane == 0), lane);
                self.try_fixed([INVALID, Vmovss], None, (4, 2, cost::WITHIN_BLOCKS), takes);
            }
        }
        if let Some(words) = self.mask.repeated_block().and_then(|block| block.lanes(2)) {
            let node =
                self.plan.op((Vpblendw, bits(words) as u8), width, cost::WITHIN_BLOCKS, &inputs);
            self.consider(node);
        }
        if self.best.is_some() {
            return;
        }
        if self.plan.features.has(Feature::Avx) {
            let choice = self.bytes_where(is_second);
            let node = self.plan.op(
                Vpblendvb,
                width,
                cost::ACROSS_BLOCKS,
                &[inputs[0], inputs[1], choice],
            );
            self.consider(node);
        }
        let whole = |size: Size| Some((size, self.lanes(size.bytes())?));
        let (size, lanes) = Size::ALL.into_iter().rev().find_map(whole).expect("bytes are whole");
        let node = self.plan.masked_blend(width, size, bits(lanes), inputs);
        self.consider(node);
    }

    /// A constant with all ones in the bytes whose pick passes `test`.
    fn bytes_where(&mut self, test: impl Fn(Pick) -> bool) -> Node {
        let picks = self.mask.bytes();
        let is_set = |at: usize| picks.get(at).is_some_and(|&pick| test(pick));
        self.plan
            .constant(self.mask.width, Bytes::from_fn(|at| if is_set(at) { u8::MAX } else { 0 }))
    }

    /// The instructions that read the mask from a vector.
    fn by_indices(&mut self) {
        let width = self.mask.width;
        let [first, second] = self.sources;
        let has_one_source = !self.mask.reads(1);
        let stays_in_blocks = has_one_source && !self.mask.crosses_blocks();
        if stays_in_blocks {
            const CLEAR: u8 = 0x80;
            let picks = self.mask.bytes();
            let index = |at: usize| {
                picks
                    .get(at)
                    .and_then(|pick| pick.place())
                    .map_or(CLEAR, |(_, from)| (from % BLOCK) as u8)
            };
            let indices = self.plan.constant(width, Bytes::from_fn(index));
            let node = self.plan.op(Vpshufb, width, cost::WITHIN_BLOCKS, &[first, indices]);
            self.consider(node);
        }
        if self.best.is_some() || self.mask.has_zeros() {
            return;
        }
        for size in Size::ALL.into_iter().rev() {
            let Some(lanes) = self.lanes(size.bytes()) else { continue };
            let index = |lane: usize| {
                let place = lanes.get(lane).and_then(|pick| pick.place());
                place.map_or(0, |(source, from)| (source * lanes.len() + from) as u64)
            };
            let indices = self.plan.constant(width, Bytes::lanes(size, index));
            let cost = if size >= Size::Dword { cost::ACROSS_BLOCKS } else { cost::SLOW };
            if stays_in_blocks && size == Size::Dword {
                let node = self.plan.op(Vpermilps, width, cost::WITHIN_BLOCKS, &[first, indices]);
                self.consider(node);
            }
            let node = if has_one_source {
                let mnemonics =
                    size.pick([[Vpermb; 2], [Vpermw; 2], [Vpermd, Vpermps], [Vpermq, Vpermpd]]);
                self.plan.either(mnemonics, None, width, cost, &[indices, first])
            } else {
                let mnemonic = size.pick([Vpermt2b, Vpermt2w, Vpermt2d, Vpermt2q]);
                self.plan.overwriting(mnemonic, width, cost + 1, [first, indices, second])
            };
            self.consider(node);
        }
    }
}
