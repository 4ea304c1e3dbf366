//! The rewrites. Each gives the value that replaces its instruction's result, or declines. A rule
//! builds nothing unless it applies.
//!
//! The name of a rule's function is its name in `legato explain`.

mod algebra;
mod bits;
mod conditions;
mod division;
mod floats;
mod lanes;
mod loads;

use legato_mir::Opcode::*;
use legato_mir::Reg;

use super::Rewrite;
use algebra::*;
use bits::*;
use conditions::*;
use division::*;
use floats::*;
use lanes::*;
use loads::*;

pub(crate) struct Replacement {
    pub rule: &'static str,
    pub value: Reg,
}

macro_rules! rules {
    ($($($opcode:ident)|+ => [$($rule:ident),*] $(prelegalize [$($early:ident),+])?;)*) => {
        /// Tries the rules of the instruction's opcode in order.
        #[inline]
        pub(crate) fn apply(mir: &mut Rewrite, is_prelegalize: bool) -> Option<Replacement> {
            match mir.opcode {
                $($($opcode)|+ => {
                    $(if let Some(value) = $rule(mir) {
                        return Some(Replacement { rule: stringify!($rule), value });
                    })*
                    $($(if is_prelegalize && let Some(value) = $early(mir) {
                        return Some(Replacement { rule: stringify!($early), value });
                    })+)?
                })*
                _ => {}
            }
            None
        }

        /// The names of all rules, some more than once.
        pub const RULES: &[&str] = &[$($(stringify!($rule),)* $($(stringify!($early),)+)?)*];
    };
}

// The rules after `prelegalize` may make any type, and run only before legalization.
rules! {
    Add => [known_result, constant_to_the_right, identity, join_constants, add_negation];
    Sub => [known_result, identity, same_operands, add_negation];
    Mul => [known_result, constant_to_the_right, identity, join_constants, multiply_by_shifting]
        prelegalize [multiply_lanes_by_adding];
    And => [known_result, constant_to_the_right, redundant_mask, same_operands, join_constants, demanded_bits]
        prelegalize [narrow_load];
    Or => [known_result, constant_to_the_right, identity, same_operands, join_constants]
        prelegalize [join_loads, rotate];
    Xor => [known_result, constant_to_the_right, identity, same_operands, join_constants, invert_comparison];
    Shl => [known_result, identity, join_shifts, shift_back, demanded_bits]
        prelegalize [shift_an_extension];
    Lshr => [known_result, identity, join_shifts, shift_pair, shift_before_truncating]
        prelegalize [narrow_load];
    Ashr => [known_result, identity, join_shifts, shift_pair, without_sign]
        prelegalize [narrow_load];
    Udiv | Urem => [known_result]
        prelegalize [divisibility, remainder_from_quotient, divide_unsigned, narrow_division];
    Sdiv | Srem => [known_result]
        prelegalize [without_sign, divisibility, remainder_from_quotient, divide_signed];
    Umin | Umax | Smin | Smax | Ctpop | Ctlz | Cttz | Bswap => [known_result];
    SextInreg => [known_result, redundant_sign_extension, demanded_bits];
    Zext => [known_result, join_casts, restore_truncated] prelegalize [extending_load];
    Sext => [known_result, join_casts, restore_truncated] prelegalize [without_sign, extending_load];
    Anyext => [join_casts];
    Trunc => [known_result, join_casts, demanded_bits] prelegalize [narrow_load];
    Bitcast | PtrToInt | IntToPtr => [round_trip];
    PtrAdd => [identity, join_constants];
    Icmp => [known_result, swap_comparison, test_of_flag] prelegalize [compare_unextended, single_bit];
    Select => [known_choice, select_of_inverse] prelegalize [select_as_logic, select_as_sum];
    Phi | Freeze => [single_value];
    Fneg => [negate_constant];
    Sitofp | Uitofp => [] prelegalize [convert_constant];
    Fmul => [] prelegalize [double_by_adding];
    Fdiv => [] prelegalize [multiply_by_reciprocal];
    InsertLane => [] prelegalize [inserts_as_build];
    ExtractLane => [] prelegalize [follow_lane];
    ShuffleVector => [] prelegalize [shuffle_as_splat];
}
