//! What proves without a solver must keep values: the simplifier, and multiplying out.

use legato_mir::semantics::{BitVector, Word};
use legato_testing::{Rng, seed};

use super::cases::substitute;
use super::{Term, Variable, ring};

const WIDTH: u32 = 8;
const VARIABLES: usize = 3;

/// Applies random operations to `values`, and gives the last result. The same seed picks the same
/// operations for any kind of bit vector.
fn expression<B: BitVector>(seed: u64, mut values: Vec<B>) -> B {
    let mut rng = Rng::with_seed(seed);
    for _ in 0..rng.u32(1..8) {
        let a = values[values.len() - 1].clone();
        let b = match rng.u32(..4) {
            0 => a.constant(rng.i64(-2..9)),
            1 => a.constant(rng.i64(..)),
            _ => values[rng.usize(..values.len())].clone(),
        };
        let [a, b] = if rng.bool() { [a, b] } else { [b, a] };
        let part = rng.u32(1..=WIDTH);
        let is_signed = rng.bool();
        let wide = |value: &B| value.extend(2 * WIDTH, is_signed);
        let divisor = b.equals_constant(0).select(&b.constant(1), &b);
        values.push(match rng.u32(..24) {
            0 => a.add(&b),
            1 => a.sub(&b),
            2 => a.mul(&b),
            3 => a.div(&divisor),
            4 => a.rem(&divisor),
            5 => a.and(&b),
            6 => a.or(&b),
            7 => a.xor(&b),
            8 => a.shl(&b),
            9 => a.lshr(&b),
            10 => a.ashr(&b),
            11 => a.not(),
            12 => a.magnitude(),
            13 => a.resize(part).extend(WIDTH, is_signed),
            14 => a.bits_from(rng.u32(..WIDTH), part).resize(WIDTH),
            15 => wide(&a).add(&wide(&b)).bits_from(part, WIDTH),
            16 => wide(&a).sub(&wide(&b)).bits_from(WIDTH, WIDTH).equals_constant(0).resize(WIDTH),
            17 => wide(&a).mul(&wide(&b)).bits_from(part, WIDTH),
            18 => a.equals(&b).extend(WIDTH, is_signed),
            19 => a.is_less(&b).select(&a, &b),
            20 => a.count_ones(),
            21 => a.leading_zeros(),
            22 => a.is_negative().sign_extend(WIDTH).and(&b),
            _ => wide(&a.reverse_bits()).swap_bytes().bits_from(part, WIDTH),
        });
    }
    values.pop().unwrap()
}

/// Calls `check` with random terms, and with a way to evaluate any term for random variables.
fn for_random_terms(check: impl Fn(&Term, u64, &dyn Fn(&Term) -> u64)) {
    let mut rng = Rng::with_seed(seed());
    let variables: Vec<Term> =
        (0..VARIABLES).map(|it| Term::variable(Variable::Given(it), WIDTH)).collect();
    for _ in 0..30_000 {
        let seed = rng.u64(..);
        let values: Vec<Word> =
            (0..VARIABLES).map(|_| Word::new((rng.i8(..) >> rng.u32(..8)) as u64, WIDTH)).collect();
        let evaluate = |term: &Term| {
            let bind = |term: Term, (variable, value): (&Term, &Word)| {
                substitute(&term.post_order(), variable, Term::number(value.to_u64(), WIDTH))
            };
            let constant = variables.iter().zip(&values).fold(term.clone(), bind);
            u64::try_from(constant.as_constant().expect("constants are folded")).unwrap()
        };
        check(
            &expression(seed, variables.clone()),
            expression(seed, values.clone()).to_u64(),
            &evaluate,
        );
    }
}

#[test]
fn simplifying_keeps_values() {
    for_random_terms(|term, expected, evaluate| assert_eq!(evaluate(term), expected));
}

#[test]
fn multiplying_out_keeps_values() {
    for_random_terms(|term, expected, evaluate| {
        assert_eq!(ring::evaluate(term, evaluate), expected.into());
    });
}
