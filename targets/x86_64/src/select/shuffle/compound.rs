//! The shuffles that take several instructions. Each way splits one into simpler ones: with fewer
//! sources, with bytes that stay in their blocks, or of half the width. So the search ends.

use iced_x86::Mnemonic::*;
use legato_mir::Extension;

use super::mask::{BLOCK, Mask, Pick};
use super::plan::{Node, Plan, cost};
use super::{lane_byte, single, sse2};
use crate::Feature;
use crate::op::Size::{self, Byte, Dword, Word};
use crate::op::form::Width;
use crate::select::constant::Bytes;

/// No two instructions cost less, so one that costs no more ends the search.
const GOOD_ENOUGH: u32 = cost::WITHIN_BLOCKS + cost::CONSTANT + 1;

/// Plans a shuffle, if it can.
type Way = fn(&mut Plan, [Node; 2], Mask) -> Option<Node>;

impl Plan {
    /// The cheapest way that is found to do `mask`.
    pub fn shuffle(&mut self, sources: [Node; 2], mask: Mask) -> Node {
        let (sources, mask) = self.simplify(sources, mask);
        let single = self.in_one_step(sources, mask);
        if let Some(node) = single
            && self.cost(node) <= GOOD_ENOUGH + self.cost(sources[0]) + self.cost(sources[1])
        {
            return node;
        }
        let mut best = single;
        self.budget = self.budget.saturating_sub(1);
        let ways: [Way; 7] = [
            Plan::collect_then_permute,
            Plan::by_pairs_of_dwords,
            Plan::by_packing,
            Plan::blend_then_permute,
            Plan::blocks_first,
            Plan::blocks_last,
            Plan::permute_then_blend,
        ];
        for way in ways {
            if self.budget > 0 {
                let node = way(self, sources, mask);
                best = self.cheapest([best, node]);
            }
        }
        // These always work.
        let last = match mask.width.half() {
            _ if best.is_some() && self.budget == 0 => None,
            Some(half) => Some(self.by_halves(sources, mask, half)),
            None if best.is_some() => None,
            None => self
                .permute_then_blend(sources, mask)
                .or_else(|| Some(sse2::permute(self, sources[0], mask))),
        };
        self.cheapest([best, last]).expect("some way has worked")
    }

    /// The same shuffle with zeros for a source that is zero, with a lone source first, and at its
    /// least width.
    fn simplify(&self, [first, second]: [Node; 2], mask: Mask) -> ([Node; 2], Mask) {
        let mask = mask.map(|_, source, from| {
            if self.is_zero([first, second][source]) {
                Pick::Zero
            } else {
                Pick::from(source, from)
            }
        });
        let only = match (mask.reads(0), mask.reads(1)) {
            (true, true) if first != second => return ([first, second], mask.narrowed()),
            (false, true) => second,
            _ => first,
        };
        ([only; 2], mask.map(|_, _, from| Pick::from(0, from)).narrowed())
    }

    /// With at most one instruction.
    fn in_one_step(&mut self, sources: [Node; 2], mask: Mask) -> Option<Node> {
        let (sources, mask) = self.simplify(sources, mask);
        match (mask.reads(0), mask.has_zeros()) {
            (false, true) => Some(self.zero(mask.width)),
            (_, false) if !mask.reads(1) && mask.is_in_place() => Some(sources[0]),
            _ => single::find(self, sources, mask),
        }
    }

    /// Collects at most two doublewords of each source by `shufps`, and puts those in order.
    fn collect_then_permute(&mut self, sources: [Node; 2], mask: Mask) -> Option<Node> {
        let dwords =
            mask.repeated_block()?.lanes(4).filter(|_| mask.reads(1) && !mask.has_zeros())?;
        let mut collected = [None; 4];
        let mut places = [None; 4];
        for (place, pick) in places.iter_mut().zip(dwords.iter()) {
            let Some((source, lane)) = pick.place() else { continue };
            let is_free = |&at: &usize| collected[at].is_none_or(|other| other == lane);
            let at = (2 * source..2 * source + 2).find(is_free)?;
            collected[at] = Some(lane);
            *place = Some(at);
        }
        let lanes = lane_byte(collected.map(|lane| lane.unwrap_or(0) as u8));
        let both = self.op((Vshufps, lanes), mask.width, cost::WITHIN_BLOCKS, &sources)?;
        let rest = Mask::of(mask.width, Dword, |lane| Some(lane / 4 * 4 + places[lane % 4]?));
        self.in_one_step([both; 2], rest)
    }

    /// Gathers each half of a block in one register by `shufps`, unless one has it already.
    fn by_pairs_of_dwords(&mut self, sources: [Node; 2], mask: Mask) -> Option<Node> {
        let dwords = mask.repeated_block()?.lanes(4).filter(|_| !mask.has_zeros())?;
        let pick_pairs = |plan: &mut Plan, inputs: [Node; 2], lanes: [usize; 4]| {
            plan.op(
                (Vshufps, lane_byte(lanes.map(|lane| lane as u8))),
                mask.width,
                cost::WITHIN_BLOCKS,
                &inputs,
            )
        };
        let mut halves = [(sources[0], [0; 2]); 2];
        for (half, pair) in halves.iter_mut().zip(dwords.chunks(2)) {
            *half = match (pair[0].place(), pair[1].place()) {
                (Some((left_source, left)), Some((right_source, right)))
                    if left_source != right_source =>
                {
                    let inputs = [sources[left_source], sources[right_source]];
                    (pick_pairs(self, inputs, [left, left, right, right])?, [0, 2])
                }
                (left, right) => {
                    let (source, any) = left.or(right).unwrap_or((0, 0));
                    (
                        sources[source],
                        [left, right].map(|place| place.map_or(any, |(_, lane)| lane)),
                    )
                }
            };
        }
        let [(low, [first, second]), (high, [third, fourth])] = halves;
        pick_pairs(self, [low, high], [first, second, third, fourth])
    }

    /// Keeps only the even or only the odd bytes or words, if `mask` reads no others.
    pub(super) fn by_packing(&mut self, sources: [Node; 2], mask: Mask) -> Option<Node> {
        let (_, _, sample) = mask.entries().next()?;
        let size = if mask.lanes(2).is_some() { Word } else { Byte };
        let bytes = size.bytes();
        // Each packing halves the distance between sources, so there has to be one.
        let is_spread =
            mask.entries().any(|(_, _, from)| from % BLOCK / bytes != sample % BLOCK / bytes);
        let is_strided = mask.entries().all(|(_, _, from)| from & bytes == sample & bytes);
        if !is_spread || !is_strided {
            return None;
        }
        let is_odd = sample & bytes != 0;
        let known = sources.map(|source| self.extensions(source)[size as usize]);
        let can_clear = size == Byte || self.features.has(Feature::Sse41);
        let extension = match known {
            [Some(Extension::Sign), Some(Extension::Sign)] if !is_odd => Extension::Sign,
            _ if can_clear => Extension::Zero,
            _ => Extension::Sign,
        };
        let low = self.extend_halves(sources[0], mask.width, size, is_odd, extension)?;
        let high = if sources[0] == sources[1] {
            low
        } else {
            self.extend_halves(sources[1], mask.width, size, is_odd, extension)?
        };
        let mnemonic = match (size, extension) {
            (Byte, Extension::Sign) => Vpacksswb,
            (Byte, _) => Vpackuswb,
            (_, Extension::Sign) => Vpackssdw,
            _ => Vpackusdw,
        };
        let packed = self.op(mnemonic, mask.width, cost::WITHIN_BLOCKS, &[low, high])?;
        let rest = mask.map(|_, source, from| {
            let within = from % BLOCK;
            Pick::from(
                0,
                from - within + source * BLOCK / 2 + within / (2 * bytes) * bytes + within % bytes,
            )
        });
        Some(self.shuffle([packed; 2], rest))
    }

    /// Extends the even or the odd lanes of this size over their neighbours, so that packing them
    /// saturates none.
    fn extend_halves(
        &mut self,
        value: Node,
        width: Width,
        size: Size,
        is_odd: bool,
        extension: Extension,
    ) -> Option<Node> {
        let [left, logical, arithmetic] =
            if size == Byte { [Vpsllw, Vpsrlw, Vpsraw] } else { [Vpslld, Vpsrld, Vpsrad] };
        let shift = |plan: &mut Plan, mnemonic, value| {
            plan.op((mnemonic, size.bits() as u8), width, cost::WITHIN_BLOCKS, &[value])
        };
        match (is_odd, extension) {
            (false, _) if self.extensions(value)[size as usize] == Some(extension) => Some(value),
            (false, Extension::Sign) => {
                let raised = shift(self, left, value)?;
                shift(self, arithmetic, raised)
            }
            (false, _) => {
                let low_halves =
                    self.constant(width, Bytes::repeated(size.doubled(), (1 << size.bits()) - 1));
                self.op(Vpand, width, cost::LOGIC, &[value, low_halves])
            }
            (true, Extension::Sign) => shift(self, arithmetic, value),
            (true, _) => shift(self, logical, value),
        }
    }

    /// For two sources that are never read at the same place.
    fn blend_then_permute(&mut self, sources: [Node; 2], mask: Mask) -> Option<Node> {
        let mut blend = Mask::of_lanes(mask.width, 1, |_| Pick::Any);
        for (_, source, from) in mask.entries() {
            if blend.bytes()[from] == Pick::from(1 - source, from) {
                return None;
            }
            blend.set(from, Pick::from(source, from));
        }
        if !mask.reads(1) {
            return None;
        }
        let blended = self.in_one_step(sources, blend)?;
        self.in_one_step([blended; 2], mask.map(|_, _, from| Pick::from(0, from)))
    }

    /// Puts the bytes of each source in their places, and joins those with each other or with zeros.
    fn permute_then_blend(&mut self, sources: [Node; 2], mask: Mask) -> Option<Node> {
        let width = mask.width;
        let part = |own: usize, others: Pick| {
            mask.map(|_, source, from| if source == own { Pick::from(0, from) } else { others })
        };
        if !mask.reads(1) {
            if !mask.has_zeros() || mask.is_in_place() {
                return None;
            }
            let permuted = self.shuffle(sources, mask.replace_zeros(|_| Pick::Any));
            return self.in_one_step([permuted; 2], mask.map(|at, _, _| Pick::from(0, at)));
        }
        let mut blended = None;
        if !mask.has_zeros() && !mask.is_in_place() {
            let parts = [0, 1].map(|own| self.shuffle([sources[own]; 2], part(own, Pick::Any)));
            blended = self.in_one_step(parts, mask.map(|at, source, _| Pick::from(source, at)));
        }
        let parts = [0, 1].map(|own| self.shuffle([sources[own]; 2], part(own, Pick::Zero)));
        let joined = self.either([Vpor, Vorps], None, width, cost::LOGIC, &parts);
        self.cheapest([blended, joined])
    }

    /// Brings the blocks that each block of the result reads, at most two, to that place.
    fn blocks_first(&mut self, sources: [Node; 2], mask: Mask) -> Option<Node> {
        if !mask.crosses_blocks() || mask.lanes(BLOCK).is_some() {
            return None;
        }
        // For each of two new sources, the pick of each block.
        let mut blocks = [[Pick::Any; 4]; 2];
        let mut within = mask;
        // A block that is in place already stays with its source.
        let in_place = mask.entries().filter(|&(at, _, from)| at / BLOCK == from / BLOCK);
        for (at, source, from) in in_place.filter(|_| mask.reads(1)) {
            blocks[source][at / BLOCK] = Pick::from(source, from / BLOCK);
        }
        for (at, source, from) in mask.entries() {
            let wanted = Pick::from(source, from / BLOCK);
            let slot = |pick| blocks.iter().position(|blocks| blocks[at / BLOCK] == pick);
            let slot = slot(wanted).or_else(|| slot(Pick::Any))?;
            blocks[slot][at / BLOCK] = wanted;
            within.set(at, Pick::from(slot, at / BLOCK * BLOCK + from % BLOCK));
        }
        let moved = blocks.map(|blocks| {
            self.shuffle(sources, Mask::of_lanes(mask.width, BLOCK, |block| blocks[block]))
        });
        Some(self.shuffle(moved, within))
    }

    /// Makes each quadword or doubleword of the result in the block that its bytes lie in.
    fn blocks_last(&mut self, sources: [Node; 2], mask: Mask) -> Option<Node> {
        if !mask.crosses_blocks() {
            return None;
        }
        let candidates = [Size::Qword, Dword]
            .map(|size| self.by_lanes_in_their_blocks(sources, mask, size.bytes()));
        self.cheapest(candidates)
    }

    fn by_lanes_in_their_blocks(
        &mut self,
        sources: [Node; 2],
        mask: Mask,
        bytes: usize,
    ) -> Option<Node> {
        let per_block = BLOCK / bytes;
        let mut first_step = Mask::of_lanes(mask.width, 1, |_| Pick::Any);
        let mut second_step = first_step;
        // How many lanes of each block are taken.
        let mut taken = [0; 4];
        for (lane, picks) in mask.bytes().chunks(bytes).enumerate() {
            let mut blocks =
                picks.iter().filter_map(|pick| pick.place()).map(|(_, from)| from / BLOCK);
            let block = match blocks.next() {
                Some(block) => block,
                None if picks.contains(&Pick::Zero) => return None,
                None => continue,
            };
            if blocks.any(|other| other != block) || taken[block] == per_block {
                return None;
            }
            let place = block * BLOCK + taken[block] * bytes;
            taken[block] += 1;
            for (offset, &pick) in picks.iter().enumerate() {
                first_step.set(place + offset, pick);
                second_step.set(lane * bytes + offset, Pick::from(0, place + offset));
            }
        }
        let gathered = self.shuffle(sources, first_step);
        self.in_one_step([gathered; 2], second_step)
    }

    /// Makes each half of the result from the halves of the sources.
    fn by_halves(&mut self, sources: [Node; 2], mask: Mask, half: Width) -> Node {
        let bytes = half.bytes();
        let upper =
            Mask::of_lanes(
                mask.width,
                bytes,
                |lane| if lane == 0 { Pick::from(0, 1) } else { Pick::Any },
            );
        let halves = sources.map(|source| {
            let extracted = self.in_one_step([source; 2], upper).expect("each width has this");
            self.set_extensions(extracted, self.extensions(source));
            [source, extracted]
        });
        let results = [0, bytes].map(|start| {
            // Each pick is of one of four pieces: two for each source.
            let picks = &mask.bytes()[start..][..bytes];
            let piece_of = |pick: Pick| {
                pick.place().map(|(source, from)| (2 * source + from / bytes, from % bytes))
            };
            let is_read = |&piece: &usize| {
                picks.iter().any(|&pick| piece_of(pick).is_some_and(|it| it.0 == piece))
            };
            let pieces: smallvec::SmallVec<[usize; 4]> = (0..4).filter(is_read).collect();
            let mut parts = [halves[0][0]; 2];
            for (part, pair) in parts.iter_mut().zip(pieces.chunks(2)) {
                let pick = |at: usize| match piece_of(picks[at]) {
                    Some((piece, from)) => pair
                        .iter()
                        .position(|&it| it == piece)
                        .map_or(Pick::Any, |source| Pick::from(source, from)),
                    None if pieces.len() > 2 => Pick::Any,
                    None => picks[at],
                };
                let inputs =
                    [pair[0], pair[pair.len() - 1]].map(|piece| halves[piece / 2][piece % 2]);
                *part = self.shuffle(inputs, Mask::of_lanes(half, 1, pick));
            }
            if matches!(pieces.len(), 1 | 2) {
                return parts[0];
            }
            let join = |at: usize| {
                piece_of(picks[at])
                    .map_or(picks[at], |(piece, _)| Pick::from(usize::from(piece > pieces[1]), at))
            };
            self.shuffle(parts, Mask::of_lanes(half, 1, join))
        });
        if mask.bytes()[bytes..].iter().all(|&pick| pick == Pick::Any) {
            return results[0];
        }
        let insert = if half == Width::Xmm {
            [Vinserti128, Vinsertf128]
        } else {
            [Vinserti64x4, Vinsertf64x4]
        };
        self.either(insert, Some(1), mask.width, cost::WITHIN_BLOCKS, &results)
            .expect("each width has this")
    }
}
