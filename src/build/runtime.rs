//! The routines behind `throw`, `catch` and `resume`. A module gets its own copy of those that it
//! uses, so a program needs only libc and libgcc.
//!
//! An exception is the Itanium ABI's header from `malloc`, with the payload after it. Its class
//! tells it from those of other languages, and is the same in every module.
//!
//! Every landing pad is a clean-up in the function's table, so libgcc's personality for C can find
//! it. For legato's own exceptions the personality here reports the nearest pad as the handler.
//! Resuming one therefore raises it anew, and each search ends at the next pad. For any other
//! exception a pad is a true clean-up. No pad needs to know what encloses it, and so inlining has
//! no clauses to merge.

use legato_mir::machine::System;
use legato_mir::{self as mir, Linkage, RESUME};

use super::{
    Access, BinaryOp, Call, Comparison, FunctionBuilder, ModuleBuilder, Outcome, Signature, Symbol,
    Type, Value, seh,
};
use crate::Error;

pub(super) const CLASS: u64 = u64::from_be_bytes(*b"LGTOword");
/// The field of an exception after its class.
const DESTRUCTOR: Access = Access::new().offset(8);

/// The unwinder owns the words between the destructor and this, of which it has more on Windows.
fn payload_offset(f: &FunctionBuilder) -> i32 {
    if f.module.target.is_windows() { 64 } else { 32 }
}

/// `_UA_SEARCH_PHASE` and `_UA_CLEANUP_PHASE`.
pub(super) const SEARCH_PHASE: i128 = 1;
const CLEANUP_PHASE: i128 = 2;
/// `_URC_HANDLER_FOUND` and `_URC_INSTALL_CONTEXT`.
pub(super) const HANDLER_FOUND: i128 = 6;
pub(super) const INSTALL_CONTEXT: i128 = 7;

const RAISE: &str = "_Unwind_RaiseException";
/// What the routines call, but for names that are reserved in any case.
const LIBRARY: [&str; 5] = ["malloc", "free", "abort", RAISE, RESUME];

#[derive(Clone, Copy)]
pub(super) enum Routine {
    Throw,
    Catch,
    Resume,
    /// Frees an exception that another language has caught.
    Destroy,
    Personality,
    /// On Windows, what the personality leaves the decisions to.
    Decide,
}

impl Routine {
    /// Each comes before those that it refers to.
    const ALL: [Routine; 6] = [
        Routine::Throw,
        Routine::Catch,
        Routine::Resume,
        Routine::Destroy,
        Routine::Personality,
        Routine::Decide,
    ];

    fn declaration(self, system: System) -> (&'static str, Signature) {
        let params = [Type::I32, Type::I32, Type::U64, Type::PTR, Type::PTR];
        let personality = Signature::new(&params, Some(Type::I32));
        match self {
            Routine::Throw => ("legato.throw", Signature::new(&[Type::U64], None)),
            Routine::Catch => ("legato.catch", Signature::new(&[Type::PTR], Some(Type::U64))),
            Routine::Resume => ("legato.resume", Signature::new(&[Type::PTR], None)),
            Routine::Destroy => ("legato.destroy", Signature::new(&[Type::I32, Type::PTR], None)),
            Routine::Personality if system.is_windows() => {
                ("legato.personality", Signature::new(&[Type::PTR; 4], Some(Type::I32)))
            }
            Routine::Personality => ("legato.personality", personality),
            Routine::Decide => ("legato.decide", personality),
        }
    }
}

/// The symbols of the routines that a module uses.
#[derive(Default)]
pub(super) struct Runtime([Option<mir::Symbol>; Routine::ALL.len()]);

impl Runtime {
    pub fn is(&self, routine: Routine, symbol: mir::Symbol) -> bool {
        self.0[routine as usize] == Some(symbol)
    }
}

impl ModuleBuilder {
    /// The symbol of a routine, which gets its body when the module is finished.
    pub(super) fn routine(&mut self, routine: Routine) -> Outcome<mir::Symbol> {
        if let Some(symbol) = self.runtime.0[routine as usize] {
            return Ok(symbol);
        }
        if self.platform.system == System::Msvc {
            let target = self.target;
            return self.unsupported(format!("exceptions need libgcc, which {target} lacks"));
        }
        let (stem, signature) = routine.declaration(self.platform.system);
        let name = self.unused_name(stem, 0);
        let symbol = self.declare_function(&name, &signature)?;
        self.program.module.symbols[symbol].linkage = Linkage::Internal;
        self.runtime.0[routine as usize] = Some(symbol);
        Ok(symbol)
    }

    pub(super) fn define_runtime(&mut self) -> Result<(), Error> {
        if self.runtime.0.iter().all(Option::is_none) {
            return Ok(());
        }
        for name in LIBRARY {
            if let Some(&namesake) = self.names.get(name) {
                let symbol = &mut self.program.module.symbols[namesake];
                symbol.no_builtin |= symbol.defined;
            }
        }
        for routine in Routine::ALL {
            let Some(symbol) = self.runtime.0[routine as usize] else { continue };
            let mut f = self.define(Symbol(self.owner, symbol));
            f.never_inline();
            match routine {
                Routine::Throw => define_throw(&mut f),
                Routine::Catch => define_catch(&mut f),
                Routine::Resume => define_resume(&mut f),
                Routine::Destroy => define_destroy(&mut f),
                Routine::Personality if f.module.target.is_windows() => seh::define_handler(&mut f),
                Routine::Personality => define_personality(&mut f),
                Routine::Decide => seh::define_decide(&mut f),
            }
            f.finish()?;
        }
        Ok(())
    }
}

fn define_throw(f: &mut FunctionBuilder) {
    let offset = payload_offset(f);
    let size = f.int(Type::U64, i128::from(offset) + size_of::<u64>() as i128);
    let exception = call_library(f, "malloc", &[size], Some(Type::PTR));
    let is_allocated = f.compare_imm(Comparison::Ne, exception, 0);
    unless(f, is_allocated, abort);
    let class = f.int(Type::U64, CLASS.into());
    f.store(exception, class);
    let destructor = f.make("throw", |f| {
        let symbol = f.module.routine(Routine::Destroy)?;
        Ok(f.symbol_address(symbol))
    });
    f.store_with(exception, destructor, DESTRUCTOR);
    let payload = f.argument(0);
    f.store_with(exception, payload, Access::new().offset(offset.into()));
    raise(f, exception);
}

fn define_catch(f: &mut FunctionBuilder) {
    let exception = own_exception(f);
    let offset = payload_offset(f);
    let payload = f.load_with(Type::U64, exception, Access::new().offset(offset.into()));
    call_library(f, "free", &[exception], None);
    f.ret(Some(payload));
}

fn define_resume(f: &mut FunctionBuilder) {
    let exception = own_exception(f);
    raise(f, exception);
}

fn define_destroy(f: &mut FunctionBuilder) {
    let exception = f.argument(1);
    call_library(f, "free", &[exception], None);
    f.ret(None);
}

/// To search, it asks libgcc what a clean-up would do. That changes a context which the unwinder
/// then drops, since a handler has been found.
fn define_personality(f: &mut FunctionBuilder) {
    let [version, actions, class, exception, context] = std::array::from_fn(|it| f.argument(it));
    let is_own = f.compare_imm(Comparison::Eq, class, CLASS.into());
    let is_searching = f.compare_imm(Comparison::Eq, actions, SEARCH_PHASE);
    let wants_handler = f.binary(BinaryOp::And, is_own, is_searching);
    let cleanup = f.int(Type::I32, CLEANUP_PHASE);
    let actions = f.select(wants_handler, cleanup, actions);
    let arguments = [version, actions, class, exception, context];
    let answer = call_library(f, "__gcc_personality_v0", &arguments, Some(Type::I32));
    let has_pad = f.compare_imm(Comparison::Eq, answer, INSTALL_CONTEXT);
    let is_handler = f.binary(BinaryOp::And, wants_handler, has_pad);
    let found = f.int(Type::I32, HANDLER_FOUND);
    let answer = f.select(is_handler, found, answer);
    f.ret(Some(answer));
}

/// The function's argument, if it is an exception of legato's. Any other goes on unwinding.
fn own_exception(f: &mut FunctionBuilder) -> Value {
    let exception = f.argument(0);
    let class = f.load(Type::U64, exception);
    let is_own = f.compare_imm(Comparison::Eq, class, CLASS.into());
    unless(f, is_own, |f| {
        call_library(f, RESUME, &[exception], None);
        f.unreachable();
    });
    exception
}

/// The unwinder returns only if nothing catches the exception.
fn raise(f: &mut FunctionBuilder, exception: Value) {
    call_library(f, RAISE, &[exception], Some(Type::I32));
    abort(f);
}

fn abort(f: &mut FunctionBuilder) {
    call_library(f, "abort", &[], None);
    f.unreachable();
}

/// Goes on if `condition` holds, and else to the code of `leave`, which ends its block.
pub(super) fn unless(
    f: &mut FunctionBuilder,
    condition: Value,
    leave: impl FnOnce(&mut FunctionBuilder),
) {
    let rest = f.block();
    let exit = f.block();
    f.branch(condition, rest, exit);
    f.enter(exit);
    leave(f);
    f.enter(rest);
}

/// Gives the result, if there is one.
pub(super) fn call_library(
    f: &mut FunctionBuilder,
    name: &'static str,
    arguments: &[Value],
    result: Option<Type>,
) -> Value {
    let params: Vec<Type> = arguments.iter().map(|argument| argument.ty).collect();
    let signature = Signature::new(&params, result);
    let results = f.call_with(Call::library(name, &signature), arguments);
    results.first().copied().unwrap_or(Value::NONE)
}
