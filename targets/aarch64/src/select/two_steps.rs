//! Shuffles of four words that take two instructions, which a search finds.

use legato_isel::{Bank, Register};
use legato_legalizer::types::{V2I64, V4I32, V16I8};
use legato_mir::Reg;

use super::Selector;
use super::build::Build;
use crate::encode::{Element, Lanes, Word, copy_lane, extract_bytes};

/// For each word of a result, its place in two operands in a row.
type Picks = [u8; 4];

/// One instruction.
#[derive(Clone, Copy)]
enum Step {
    Binary(Word),
    /// It reads only the first operand.
    Unary(Word),
    /// It changes the first operand.
    Insertion(Word),
}

impl Step {
    /// All of them, with those that need no copy of an operand first.
    fn all() -> impl Iterator<Item = (Step, Picks)> {
        let binary = [
            (Lanes::Zip1.on(V4I32), [0, 4, 1, 5]),
            (Lanes::Zip2.on(V4I32), [2, 6, 3, 7]),
            (Lanes::Uzp1.on(V4I32), [0, 2, 4, 6]),
            (Lanes::Uzp2.on(V4I32), [1, 3, 5, 7]),
            (Lanes::Trn1.on(V4I32), [0, 4, 2, 6]),
            (Lanes::Trn2.on(V4I32), [1, 5, 3, 7]),
            (Lanes::Zip1.on(V2I64), [0, 1, 4, 5]),
            (Lanes::Zip2.on(V2I64), [2, 3, 6, 7]),
            (extract_bytes(V16I8, 4), [1, 2, 3, 4]),
            (extract_bytes(V16I8, 8), [2, 3, 4, 5]),
            (extract_bytes(V16I8, 12), [3, 4, 5, 6]),
        ];
        let reversal = (Step::Unary(Lanes::Rev64.on(V4I32)), [1, 0, 3, 2]);
        let repetitions = (0..4)
            .map(|lane| (Step::Unary(Element::DupLane.on(V4I32, V4I32, lane.into())), [lane; 4]));
        let insertions = (0..16u8).map(|index| {
            let (to, from) = (index / 4, index % 4);
            let picks = [0, 1, 2, 3].map(|lane| if lane == to { 4 + from } else { lane });
            (Step::Insertion(copy_lane(V4I32, to.into(), from.into())), picks)
        });
        let binary = binary.into_iter().map(|(word, picks)| (Step::Binary(word), picks));
        binary.chain([reversal]).chain(repetitions).chain(insertions)
    }

    fn emit(
        self,
        selector: &mut Selector,
        to: Register,
        [first, second]: [Value; 2],
        values: &Values,
    ) {
        let mut register = |value| values.register(selector, value);
        let first = register(first);
        match self {
            Step::Unary(word) => selector.op(word, to, first),
            Step::Binary(word) => {
                let second = register(second);
                selector.op(word, to, (first, second));
            }
            Step::Insertion(word) => {
                let second = register(second);
                selector.update(word, to, first, second);
            }
        }
    }
}

/// One of the two sources, or [`BETWEEN`].
type Value = usize;
/// What the first step gives.
const BETWEEN: Value = 2;

struct Values {
    sources: [Reg; 2],
    between: Register,
}

impl Values {
    fn register(&self, selector: &mut Selector, value: Value) -> Register {
        self.sources.get(value).map_or(self.between, |&source| selector.input(source))
    }
}

/// The two steps, each with its operands.
pub(super) struct TwoSteps([(Step, [Value; 2]); 2]);

impl TwoSteps {
    pub fn emit(&self, selector: &mut Selector, to: Register, sources: [Reg; 2]) {
        let values = Values { sources, between: selector.temporary(Bank::Vector) };
        for (&(step, operands), to) in self.0.iter().zip([values.between, to]) {
            step.emit(selector, to, operands, &values);
        }
    }
}

fn apply(picks: Picks, operands: [Picks; 2]) -> Picks {
    picks.map(|pick| operands[usize::from(pick / 4)][usize::from(pick % 4)])
}

/// The steps that give each word of `wanted`, which may leave some open.
pub(super) fn find(wanted: [Option<u8>; 4]) -> Option<TwoSteps> {
    const SOURCES: [Picks; 2] = [[0, 1, 2, 3], [4, 5, 6, 7]];
    const FIRST_OPERANDS: [[Value; 2]; 4] = [[0, 0], [1, 1], [0, 1], [1, 0]];
    const SECOND_OPERANDS: [[Value; 2]; 5] =
        [[BETWEEN; 2], [BETWEEN, 0], [BETWEEN, 1], [0, BETWEEN], [1, BETWEEN]];
    let is_used =
        |&source: &Value| wanted.iter().flatten().any(|&pick| Value::from(pick / 4) == source);
    let may_read = |operands: &[Value; 2]| operands.iter().all(|it| *it == BETWEEN || is_used(it));
    let suits =
        |made: Picks| wanted.iter().zip(made).all(|(want, has)| want.is_none_or(|it| it == has));

    let steps: Vec<(Step, Picks)> = Step::all().collect();
    for &(first, picks) in &steps {
        for first_operands in FIRST_OPERANDS.into_iter().filter(may_read) {
            let between = apply(picks, first_operands.map(|source| SOURCES[source]));
            let values = [SOURCES[0], SOURCES[1], between];
            for operands in SECOND_OPERANDS.into_iter().filter(may_read) {
                let inputs = operands.map(|value| values[value]);
                if let Some(&(second, _)) = steps.iter().find(|it| suits(apply(it.1, inputs))) {
                    return Some(TwoSteps([(first, first_operands), (second, operands)]));
                }
            }
        }
    }
    None
}
