//! Gives calls and branches what is known of them, if hints are read.

use legato_mir::{
    self as mir, Attribute, Call, Effects, Imm, IntPredicate, Libcall, Opcode, Reach, Reg, Symbol,
    SymbolKind, Type,
};

use super::{Argument, CallSite, Callee, Lowering, Value};
use crate::lower::builtins::Builtin;
use crate::lower::types::Ty;

/// Those of a function of libm that stands for an intrinsic, which has no `errno`.
const PURE: Effects = Effects {
    reads: Reach::Nothing,
    writes: Reach::Nothing,
    always_returns: true,
    ..Effects::UNKNOWN
};

impl Lowering<'_> {
    /// The function of the C library that `site` calls, if it is one and is called as C declares it.
    fn builtin(&self, site: &CallSite, arguments: &[Argument]) -> Option<(Symbol, Builtin)> {
        let Callee::Direct(symbol) = site.callee else { return None };
        let builtin = *self.module.builtins.get(&symbol)?;
        let SymbolKind::Function(signature) = &self.module.module.symbols[symbol].kind else {
            return None;
        };
        let passed = arguments.iter().map(|it| (self.type_of(it.value), it.abi.passing));
        let expected = signature.params.iter().map(|it| (Ty::Value(it.ty), it.abi.passing));
        let result = signature.results.first().map_or(Ty::Void, |result| Ty::Value(result.ty));
        let agrees = passed.eq(expected) && site.result == result && site.conv == signature.conv;
        let is_forbidden = site.attributes.no_builtin || self.header.limits_builtins;
        (agrees && !is_forbidden).then_some((symbol, builtin))
    }

    /// The result of a call of the C library, if that is a single operation.
    pub(super) fn expand_builtin(
        &mut self,
        site: &CallSite,
        arguments: &[Argument],
    ) -> Option<Value> {
        let (_, builtin) = self.builtin(site, arguments)?;
        let mut uses = self.argument_regs(arguments);
        match builtin {
            Builtin::Operation(opcode) => Some(Value::Reg(self.mir.op(opcode, &uses))),
            Builtin::Bytes(opcode) => {
                if opcode == Opcode::Memset {
                    uses[1] = self.mir.cast(Opcode::Trunc, Type::I8, uses[1]);
                }
                self.mir.inst(opcode, &[], &uses, Imm::None);
                Some(Value::Reg(uses[0]))
            }
            Builtin::Call(_) | Builtin::Library(_) => None,
        }
    }

    /// Adds to `call` what its site says, and what the name of its callee does.
    pub(super) fn add_hints(&self, call: &mut Call, site: &CallSite, arguments: &[Argument]) {
        call.inlining = site.attributes.hints.inlining;
        call.effects = site.attributes.hints.effects();
        match self.builtin(site, arguments) {
            Some((_, Builtin::Call(effects))) => call.effects = call.effects.and(effects),
            Some((symbol, Builtin::Library(effects))) => {
                let data = &self.module.module.symbols[symbol];
                call.effects = call.effects.and(effects).and(data.effects);
                call.callee = Libcall::from(&data.name).map_or(call.callee, mir::Callee::Library);
            }
            _ => {}
        }
    }

    /// For a `notail` call. `-O2` finds tail calls by itself, and MIR forbids them only for a whole function.
    pub fn forbid_tail_calls(&mut self) {
        if self.module.reads_hints {
            self.mir.func.attributes.insert(Attribute::NoTailCalls);
        }
    }

    /// Says that the calls from this index on compute what a mathematical intrinsic does.
    pub(super) fn mark_pure(&mut self, first_call: usize, has_pointer: bool) {
        let writes = if has_pointer { Reach::Arguments } else { Reach::Nothing };
        for call in self.mir.func.calls.iter_mut().skip(first_call) {
            call.effects = Effects { writes, ..PURE };
        }
    }

    /// The successor that `llvm.expect` says a branch on `condition` hardly ever takes.
    pub(super) fn unexpected_successor(&self, condition: Reg) -> Option<usize> {
        let (value, expected) = self.expectation?;
        let func = &*self.mir.func;
        let holds = if condition == value {
            expected != 0
        } else {
            let test = func.def_if(condition, Opcode::Icmp)?;
            let [_, left, right] = func.regs(test);
            let predicate = func[test].imm.int_predicate();
            if left != value || !predicate.is_equality() {
                return None;
            }
            (func.constant(right)? == expected) == (predicate == IntPredicate::Eq)
        };
        Some(usize::from(holds))
    }
}
