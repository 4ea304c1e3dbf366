//! Any shuffle of the bytes of one register, for a processor without `pshufb`.

use std::array::from_fn;
use std::convert::Into;

use iced_x86::Mnemonic::{self, *};

use super::lane_byte;
use super::mask::{BLOCK, Mask, Pick};
use super::plan::{Node, Plan, cost};
use crate::op::form::Width;
use crate::op::vector::VectorOp;

const HALF: usize = BLOCK / 2;

/// `mask` has one source and no zeros.
pub fn permute(plan: &mut Plan, value: Node, mask: Mask) -> Node {
    let Some(words) = mask.lanes(2) else { return permute_bytes(plan, value, mask) };
    let words = from_fn(|at| words[at].place().map(|(_, word)| word as u8));
    if let Some(result) = permute_words(plan, value, words) {
        return result;
    }
    // The words of one half of the source lie in two dwords, which `permute_words` can place.
    let parts = [0, 1].map(|half| {
        let own = mask
            .map(|_, _, from| if from / HALF == half { Pick::from(0, from) } else { Pick::Any });
        plan.shuffle([value; 2], own)
    });
    plan.shuffle(parts, mask.map(|at, _, from| Pick::from(from / HALF, at)))
}

fn op(plan: &mut Plan, op: impl Into<VectorOp>, inputs: &[Node]) -> Node {
    plan.op(op, Width::Xmm, cost::WITHIN_BLOCKS, inputs).expect("SSE2 has it")
}

/// Picks four lanes. Those that do not matter stay where they are.
fn pick(plan: &mut Plan, mnemonic: Mnemonic, value: Node, lanes: &[Option<u8>]) -> Node {
    match from_fn(|at| lanes[at].map_or(at as u8, |lane| lane & 3)) {
        [0, 1, 2, 3] => value,
        lanes => op(plan, (mnemonic, lane_byte(lanes)), &[value]),
    }
}

/// Brings the dwords that each half of the result reads into that half, if they are at most two,
/// and then orders the words within the halves.
fn permute_words(plan: &mut Plan, value: Node, words: [Option<u8>; 8]) -> Option<Node> {
    if let [Some(word @ ..4), ..] = words
        && words.iter().all(|other| other.is_none_or(|other| other == word))
        && words[4..].iter().any(Option::is_some)
    {
        let pair = pick(plan, Vpshuflw, value, &[Some(word); 4]);
        return Some(pick(plan, Vpshufd, pair, &[Some(0); 4]));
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
    let gathered = pick(plan, Vpshufd, value, &dwords);
    let low = pick(plan, Vpshuflw, gathered, &within[..4]);
    Some(pick(plan, Vpshufhw, low, &within[4..]))
}

/// Widens each byte to a word, so that shuffles of words can place it.
fn permute_bytes(plan: &mut Plan, value: Node, mask: Mask) -> Node {
    let widen = |plan: &mut Plan, above| {
        [Vpunpcklbw, Vpunpckhbw].map(|unpack| op(plan, unpack, &[value, above]))
    };
    let doubled = mask.map(|at, _, from| Pick::from(from / HALF, 2 * (from % HALF) + at % 2));
    if doubled.lanes(2).is_some() {
        let words = widen(plan, value);
        return plan.shuffle(words, doubled);
    }
    let zero = plan.zero(Width::Xmm);
    let words = widen(plan, zero);
    let halves = [0, HALF].map(|start| {
        let word = |lane: usize| match mask.bytes()[start + lane].place() {
            Some((_, from)) => Pick::from(from / HALF, from % HALF),
            None => Pick::Any,
        };
        plan.shuffle(words, Mask::of_lanes(Width::Xmm, 2, word))
    });
    op(plan, Vpackuswb, &halves)
}
