//! MIR as text. `docs/mir.md` describes the format.
//!
//! Printing what was parsed from printed text gives that text again. The parser checks syntax and
//! names; whether a function makes sense is for the [`crate::Verifier`] to say.

mod body;
mod hints;
mod instruction;
mod items;
mod lexer;
mod lines;
mod number;
mod print_function;
mod print_module;
mod properties;
mod syntax;

pub use items::parse;
pub use lines::describe_lines;
pub use print_function::{display_inst, print_function};
pub use print_module::{print, print_globals};

use crate::{
    Abi, CallConv, Callee, Diagnostic, Function, Module, Opcode, Param, Reg, Signature, Symbol,
    SymbolKind,
};

type Parsed<T> = Result<T, Diagnostic>;

/// What an access is said to do.
fn access_name(opcode: Opcode) -> &'static str {
    match opcode {
        Opcode::Store => "store",
        _ if opcode.is_load() => "load",
        _ => "load store",
    }
}

/// The attributes of a call.
#[derive(PartialEq)]
struct CallAttributes {
    args: Vec<Abi>,
    results: Vec<Abi>,
    named_args: Option<u32>,
}

impl CallAttributes {
    fn is_empty(&self) -> bool {
        self.named_args.is_none() && self.has_plain_values()
    }

    fn has_plain_values(&self) -> bool {
        self.args.iter().chain(&self.results).all(|&abi| abi == Abi::default())
    }

    /// What a direct call that states no attributes gets from its callee. A signature whose types
    /// differ from the call's describes other values, and so lends them nothing.
    fn implied(
        module: &Module,
        callee: Symbol,
        func: &Function,
        args: &[Reg],
        results: &[Reg],
    ) -> CallAttributes {
        let inherit = |regs: &[Reg], params: &[Param]| {
            let agrees = params.len() <= regs.len()
                && regs.iter().zip(params).all(|(&reg, param)| func.ty(reg) == param.ty);
            let mut abis = Vec::new();
            if agrees {
                abis.extend(params.iter().map(|param| param.abi));
            }
            abis.resize(regs.len(), Abi::default());
            abis
        };
        let signature = match &module.symbols[callee].kind {
            SymbolKind::Function(signature) => signature,
            _ => &Signature::default(),
        };
        CallAttributes {
            args: inherit(args, &signature.params),
            results: inherit(results, &signature.results),
            named_args: signature.variadic.then_some(signature.params.len().min(args.len()) as u32),
        }
    }
}

/// The convention of a call that states none: that of the function that it names, or else C's.
fn implied_convention(module: &Module, callee: Callee) -> CallConv {
    if let Callee::Symbol(symbol) = callee
        && let SymbolKind::Function(signature) = &module.symbols[symbol].kind
    {
        return signature.conv;
    }
    CallConv::C
}
