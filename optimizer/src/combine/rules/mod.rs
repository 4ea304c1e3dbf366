//! The rewrites. Each gives the value that replaces its instruction's result, or declines. A rule
//! builds nothing unless it applies.
//!
//! The name of a rule's function is its name in `legato explain`.

mod aggregates;
mod algebra;
mod bits;
mod conditions;
mod division;
mod floats;
mod idioms;
mod lanes;
mod loads;

use legato_mir::Opcode::*;
use legato_mir::Reg;

use super::Rewrite;
use aggregates::*;
use algebra::*;
pub(super) use bits::store_demanded_bits;
use bits::*;
use conditions::*;
use division::*;
use floats::*;
use idioms::*;
use lanes::*;
use loads::*;

pub(crate) struct Replacement {
    pub rule: &'static str,
    pub value: Reg,
}

/// Which run of the combiner this is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    /// Among the passes of `-O2`.
    Optimize,
    /// Right before legalization.
    Prelegalize,
    /// Both at once, at the end of `-O2`.
    OptimizeAndLower,
    Postlegalize,
}

macro_rules! rules {
    ($(
        $($opcode:ident)|+ => [$($rule:ident),*]
        $(generic [$($generic:ident),+])?
        $(optimize [$($optimize:ident),+])?
        $(lower [$($lower:ident),+])?;
    )*) => {
        /// Tries the rules of the instruction's opcode in order.
        #[inline]
        pub(crate) fn apply(mir: &mut Rewrite, stage: Stage) -> Option<Replacement> {
            match mir.opcode {
                $($($opcode)|+ => {
                    $(try_rule!(mir, $rule, true);)*
                    $($(try_rule!(mir, $generic, stage != Stage::Postlegalize);)+)?
                    $($(try_rule!(mir, $optimize, matches!(stage, Stage::Optimize | Stage::OptimizeAndLower));)+)?
                    $($(try_rule!(mir, $lower, matches!(stage, Stage::Prelegalize | Stage::OptimizeAndLower));)+)?
                })*
                _ => {}
            }
            None
        }

        /// The names in the table, some more than once.
        pub(super) const RULES: &[&str] = &[$(
            $(stringify!($rule),)*
            $($(stringify!($generic),)+)?
            $($(stringify!($optimize),)+)?
            $($(stringify!($lower),)+)?
        )*];
    };
}

macro_rules! try_rule {
    ($mir:ident, $rule:ident, $is_enabled:expr) => {
        if $is_enabled && let Some(value) = $rule($mir) {
            return Some(Replacement { rule: stringify!($rule), value });
        }
    };
}

// The first list of an opcode is for every run. The others may make any type, so they run only before
// legalization: `generic` rules always, `optimize` rules among the passes of `-O2`, and `lower` rules
// after those, from which they would hide what an operation is.
rules! {
    Add => [known_result, constant_to_the_right, identity, join_constants, add_negation]
        optimize [join_steps, cancel_in_sum, constant_outward];
    Sub => [known_result, identity, same_operands, add_negation]
        optimize [subtract_as_add, cancel_in_difference, constant_outward];
    Mul => [known_result, constant_to_the_right, identity, join_constants, multiply_by_shifting]
        optimize [multiply_by_negating]
        lower [multiply_lanes_by_adding];
    And => [known_result, constant_to_the_right, redundant_mask, same_operands, join_constants, demanded_bits]
        generic [narrow_load]
        optimize [logic_on_flags, join_bounds];
    Or => [known_result, constant_to_the_right, identity, same_operands, join_constants]
        generic [join_loads, rotate]
        optimize [logic_on_flags, join_bounds, rotate_by_variable];
    Xor => [known_result, constant_to_the_right, identity, same_operands, join_constants, invert_comparison]
        optimize [logic_on_flags];
    Shl => [known_result, identity, join_shifts, shift_back, demanded_bits]
        lower [shift_an_extension];
    Lshr => [known_result, identity, join_shifts, shift_pair, shift_before_truncating]
        generic [narrow_load];
    Ashr => [known_result, identity, join_shifts, shift_pair, without_sign]
        generic [narrow_load];
    Udiv | Urem => [known_result]
        optimize [divide_by_shifting]
        lower [divisibility, remainder_from_quotient, divide_unsigned, narrow_division];
    Sdiv | Srem => [known_result]
        generic [without_sign]
        lower [divisibility, remainder_from_quotient, divide_signed];
    Umin | Umax | Smin | Smax | Ctpop | Ctlz | Cttz | Bswap => [known_result];
    SextInreg => [known_result, redundant_sign_extension, demanded_bits];
    Zext => [known_result, join_casts, restore_truncated] generic [extending_load];
    Sext => [known_result, join_casts, restore_truncated] generic [without_sign, extending_load];
    Anyext => [join_casts];
    Trunc => [known_result, join_casts, demanded_bits] generic [narrow_load, narrow_saturation] optimize [follow_piece];
    Bitcast => [round_trip] optimize [plain_bitcast];
    PtrToInt | IntToPtr => [round_trip];
    Extract => [] optimize [follow_piece, plain_piece];
    Insert => [] optimize [insert_constant, idle_insert, restore_piece];
    PtrAdd => [identity, join_constants] optimize [join_steps, displacement_outward];
    Icmp => [known_result, swap_comparison, test_of_flag]
        generic [compare_unextended, single_bit]
        optimize [compare_choice, compare_operands];
    Select => [known_choice, select_of_inverse]
        generic [select_as_logic, select_as_sum, select_as_distance]
        optimize [select_as_extreme, select_as_abs, select_of_flags];
    Phi | Freeze => [single_value];
    Fneg => [negate_constant] optimize [operate_unpromoted];
    Sitofp | Uitofp => [] generic [convert_constant];
    Fadd | Fsub => [] optimize [fold_floats, add_negated_float];
    Fmul => [] optimize [fold_floats, multiply_by_one] lower [double_by_adding];
    Fdiv => [] generic [multiply_by_reciprocal] optimize [fold_floats];
    Fsqrt | Fpext | Fabs => [] optimize [fold_floats];
    Fptrunc => [] optimize [fold_floats, truncate_promoted];
    Fcmp => [] optimize [compare_floats, operate_unpromoted];
    InsertLane => [] generic [inserts_as_build];
    ExtractLane => [] generic [follow_lane];
    ShuffleVector => [] generic [shuffle_as_splat];
}
