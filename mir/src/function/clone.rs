//! Copies a function into the memory that another already has. A derived `Clone` would allocate
//! every arena anew.

use super::Function;
use crate::debug::FunctionInfo;
use crate::{Exceptions, Signature};

/// Implements `Clone` with a `clone_from` that goes field by field. A field that is not listed is a
/// compile error.
macro_rules! clone_by_fields {
    ($($name:ident { $($field:ident),* $(,)? })*) => {$(
        impl Clone for $name {
            fn clone(&self) -> Self {
                $name { $($field: Clone::clone(&self.$field)),* }
            }

            fn clone_from(&mut self, source: &Self) {
                $(self.$field.clone_from(&source.$field);)*
            }
        }
    )*};
}

clone_by_fields! {
    Function {
        signature, params, no_alias, slots, labels, calls, assemblies, target_ops, exceptions,
        returns_twice, frame, attributes, locations, debug, warnings, regs, replacements, insts,
        blocks, last_block, cfg_id, phi_index, operands, block_lists, masks, abis, words,
    }
    Signature { params, results, variadic, conv }
    Exceptions { personality, types, clauses }
    FunctionInfo { scopes, variables, homes, values, states, members, pieces }
}
