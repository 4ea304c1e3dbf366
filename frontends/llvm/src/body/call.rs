//! Calls. The site's own text gives all types and attributes; the callee's declaration gives none.

use std::iter::successors;

use legato_mir::{
    Abi, Align, Assembly, Attribute, Call, Callee, Dialect, IntPredicate, Mem, Opcode, Reg, Regs,
    SymbolKind, Tail, Type,
};
use smallvec::SmallVec;

use super::{Body, Value};
use crate::attributes::OfCall;
use crate::types::Ty;
use crate::{Result, attributes, signature, unsupported};

type Abis = SmallVec<[Abi; 8]>;

pub(super) enum Site {
    /// An intrinsic or assembly, whose instructions stand.
    Done(Value),
    Call {
        call: Call,
        result: Ty,
        defs: Regs,
        uses: Regs,
    },
}

impl<'a> Body<'a, '_> {
    pub(super) fn call(&mut self, tail: Option<Tail>) -> Result<Value> {
        match self.site()? {
            Site::Done(value) => Ok(value),
            Site::Call { call, result, defs, uses } => {
                self.mir.call(Call { tail, ..call }, &defs, &uses);
                Ok(self.locals.pack(result, &defs))
            }
        }
    }

    /// What a `call` and an `invoke` have in common.
    #[inline(always)]
    pub(super) fn site(&mut self) -> Result<Site> {
        attributes::skip_flags(&mut self.lexer)?;
        let conv = attributes::convention(&mut self.lexer)?;
        let result_abi = self.value_attributes(attributes::Site::Result)?;
        attributes::address_space(&mut self.lexer)?;
        let (at, result) = (self.lexer.at(), self.types.parse(&mut self.lexer)?);
        let mut named_args = self.function_type()?;
        if self.lexer.rest().starts_with(b"@llvm.") {
            return self.intrinsic(result).map(Site::Done);
        }
        if self.lexer.eat_word("asm") {
            return self.assembly(result).map(Site::Done);
        }
        let (callee, address) = self.callee(&mut named_args)?;
        let (mut uses, mut abis) = self.arguments()?;
        for (abi, &reg) in abis.iter_mut().zip(&uses) {
            abi.like_llvm = signature::is_odd_vector(self.mir.ty(reg)) && named_args.is_none();
        }
        let named_args = named_args.map(|named| named.min(uses.len() as u32));
        uses.extend(address);
        let of_call = self.call_attributes(callee)?;
        let is_tracked = self.mir.func.attributes.has(Attribute::MarkBlocks);
        if of_call.is_untracked && is_tracked && callee == Callee::Indirect {
            return Err(unsupported(at, "an indirect call with `nocf_check`"));
        }
        if !(of_call.is_no_builtin || self.spares_builtins)
            && let Some(differs) = self.short_comparison(callee, &uses, result)
        {
            return Ok(Site::Done(Value::Reg(differs)));
        }
        let defs = self.new_regs(result, at)?;
        let args = self.mir.func.add_abis(abis);
        let abi_of = |&reg: &Reg| signature::result_abi(result_abi, self.mir.ty(reg), defs.len());
        let results: Abis = defs.iter().map(abi_of).collect();
        let results = self.mir.func.add_abis(results);
        Ok(Site::Call {
            call: Call { named_args, conv, ..Call::new(callee, args, results) },
            result,
            defs,
            uses,
        })
    }

    /// LLVM turns tests of `memcmp` for equality into `bcmp`, and leaves it to the back end to
    /// compare a few bytes in place: as one word, or as two that may overlap.
    #[inline]
    fn short_comparison(&mut self, callee: Callee, uses: &[Reg], result: Ty) -> Option<Reg> {
        let (Callee::Symbol(symbol), &[left, right, length]) = (callee, uses) else { return None };
        let (symbol, types) = (
            &self.source.module.symbols[symbol],
            [left, right].map(|pointer| self.mir.ty(pointer)),
        );
        let is_library = symbol.name == "bcmp"
            && !symbol.defined
            && types == [Type::P0; 2]
            && result == Ty::Value(Type::I32);
        let length = self
            .mir
            .func
            .constant(length)
            .filter(|length| is_library && (1..=16).contains(length))?;
        let size = 1 << length.ilog2().min(3);
        let mem = Mem::new(Type::int(8 * size as u32), Align::ONE);
        let mut words_at = |offset| {
            [left, right].map(|base| {
                let address = self.mir.offset(base, offset);
                self.mir.load(address, mem)
            })
        };
        let [first, second] = match (words_at(0), (length > size).then(|| words_at(length - size)))
        {
            (only, None) => only,
            (low, Some(high)) => {
                let differences = [low, high].map(|words| self.mir.op(Opcode::Xor, &words));
                [self.mir.op(Opcode::Or, &differences), self.mir.constant(mem.ty, 0)]
            }
        };
        let differs = self.mir.icmp(IntPredicate::Ne, first, second);
        Some(self.mir.cast(Opcode::Zext, Type::I32, differs))
    }

    #[inline]
    pub(super) fn value_attributes(&mut self, site: attributes::Site) -> Result<Abi> {
        attributes::of_value(&mut self.lexer, self.types, site, &mut self.mir.func.warnings)
    }

    /// What the attributes after the arguments say.
    #[inline]
    pub(super) fn site_attributes(&mut self) -> Result<OfCall<'a>> {
        let mut of_call = OfCall::default();
        let mut own = None;
        attributes::of_function(&mut self.lexer, &mut own, &mut self.mir.func.warnings, |name| {
            if let Some(group) = self.source.call_groups.get(&name) {
                of_call.add(group);
            }
        })?;
        if let Some(own) = own {
            of_call.add(&own.call);
        }
        Ok(of_call)
    }

    fn call_attributes(&mut self, callee: Callee) -> Result<OfCall<'a>> {
        let mut of_call = self.site_attributes()?;
        if let Callee::Symbol(symbol) = callee
            && let Some(of_callee) = self.source.callees.get(&symbol)
        {
            of_call.add(of_callee);
        }
        self.mir.func.returns_twice |= of_call.returns_twice;
        match self.lexer.peek() {
            b'[' => Err(unsupported(self.lexer.at(), "an operand bundle")),
            _ => Ok(of_call),
        }
    }

    #[inline(never)]
    fn assembly(&mut self, result: Ty) -> Result<Value> {
        let (at, mut dialect) = (self.lexer.at(), Dialect::Native);
        while self.lexer.peek() != b'"' {
            match self.lexer.peek_word() {
                "sideeffect" | "alignstack" => {}
                "inteldialect" => dialect = Dialect::Intel,
                "unwind" => return Err(unsupported(at, "assembly that may unwind")),
                _ => return Err(self.lexer.expected("a string")),
            }
            self.lexer.word();
        }
        let template = self.lexer.text_string()?;
        self.lexer.expect(b',')?;
        let constraints = self.lexer.text_string()?;
        self.assembly_call(Assembly { dialect, template, constraints }, result, at)
    }

    /// Reads the arguments and the attributes of `assembly`.
    pub(super) fn assembly_call(
        &mut self,
        assembly: Assembly,
        result: Ty,
        at: usize,
    ) -> Result<Value> {
        let (uses, defs) = (self.arguments()?.0, self.new_regs(result, at)?);
        self.call_attributes(Callee::Indirect)?;
        self.emit_assembly(assembly, &defs, &uses, at)?;
        Ok(self.locals.pack(result, &defs))
    }

    /// `callbr`: assembly whose last result says which of its labels it jumped to, and a switch.
    pub(super) fn branching_assembly(&mut self) -> Result<Value> {
        let (at, site) = (self.lexer.at(), self.site()?);
        let func = &*self.mir.func;
        let mut earlier = successors(func.last_inst(self.block), |&inst| func.prev_inst(inst));
        let assembly = earlier.find(|&inst| func[inst].opcode == Opcode::InlineAsm);
        let has_labels =
            |inst: &_| func.assemblies[func[*inst].imm.assembly()].constraints.contains('!');
        let (Site::Done(value), Some(&exit)) =
            (site, assembly.filter(has_labels).and_then(|inst| func.defs(inst).last()))
        else {
            return Err(unsupported(at, "a `callbr` of anything but assembly with labels"));
        };
        self.lexer.expect_word("to")?;
        let (mut uses, mut targets) = (vec![exit], vec![self.target()?]);
        self.lexer.expect(b'[')?;
        while self.lexer.has_item(targets.len() == 1, b']')? {
            uses.push(self.mir.constant(Type::I32, targets.len() as i64));
            targets.push(self.target()?);
        }
        self.mir.with_blocks(Opcode::Switch, &[], &uses, &targets);
        self.mir.cursor = self.mir.func.end_of(self.block);
        Ok(value)
    }

    /// Reads the callee's parameter types, if the site states them. If they end in `...`, returns
    /// how many registers the named ones take.
    fn function_type(&mut self) -> Result<Option<u32>> {
        if !self.lexer.eat(b'(') {
            return Ok(None);
        }
        let mut is_first = true;
        let mut named = 0u32;
        while self.lexer.has_item(std::mem::take(&mut is_first), b')')? {
            if self.lexer.eat_word("...") {
                return self.lexer.expect(b')').map(|()| Some(named));
            }
            let ty = self.types.parse(&mut self.lexer)?;
            named = named.saturating_add(self.types.measures(ty).leaves as u32);
        }
        Ok(None)
    }

    /// The callee, and its address if the call is indirect.
    ///
    /// People often leave out the type of a variadic callee. A variadic call suits any function, so
    /// the declaration may set `named_args` too.
    fn callee(&mut self, named_args: &mut Option<u32>) -> Result<(Callee, Option<Reg>)> {
        if self.lexer.peek() != b'@' {
            return Ok((Callee::Indirect, Some(self.operand(Type::P0)?)));
        }
        let symbol = self.global()?;
        let data = &self.source.module.symbols[symbol];
        match &data.kind {
            SymbolKind::Function(signature) => {
                if signature.variadic {
                    named_args.get_or_insert(signature.params.len() as u32);
                }
            }
            SymbolKind::Alias { .. } | SymbolKind::Ifunc { .. } if data.thread_local.is_none() => {}
            _ => return Ok((Callee::Indirect, Some(self.address_of(symbol)))),
        }
        Ok((Callee::Symbol(symbol), None))
    }

    fn arguments(&mut self) -> Result<(Regs, Abis)> {
        let (mut regs, mut abis, mut is_first) = (Regs::new(), Abis::new(), true);
        self.lexer.expect(b'(')?;
        while self.lexer.has_item(std::mem::take(&mut is_first), b')')? {
            if self.lexer.window() == Some(b"...)") {
                return Err(unsupported(self.lexer.at(), "passing on unnamed arguments"));
            }
            let (at, ty) = (self.lexer.at(), self.types.parse_sized(&mut self.lexer)?);
            let abi = self.value_attributes(attributes::Site::Argument)?;
            self.operands(ty, &mut regs)?;
            match ty {
                Ty::Value(_) => abis.push(abi),
                _ => {
                    abis.extend(signature::flatten(self.types, ty, abi, at)?.map(|param| param.abi))
                }
            }
        }
        Ok((regs, abis))
    }
}
