//! `call`, `invoke` and `callbr`.

use legato_mir::{Abi, Assembly, CallConv, Dialect, Position, Tail, Type};
use smallvec::smallvec;

use super::BodyReader;
use super::control::Blocks;
use crate::lower::attributes::CallAttributes;
use crate::lower::function::{Argument, CallSite, Callee, Constrained, Value};
use crate::lower::types::Ty;
use crate::text::attributes::{self, Site, has_no_value_attributes};
use crate::text::lexer::Lexer;
use crate::{Result, unsupported};

impl<'a> BodyReader<'a, '_> {
    pub(super) fn call(&mut self, tail: Option<Tail>) -> Result<Value> {
        let site = self.call_site()?;
        self.lower.call(&site, self.arguments, tail)
    }

    pub(super) fn invoke(&mut self) -> Result<Value> {
        self.has_ended_block = true;
        let site = self.call_site()?;
        self.lexer.expect_word("to")?;
        let normal = self.target()?;
        self.lexer.expect_word("unwind")?;
        let unwind = self.target()?;
        self.lower.invoke(&site, self.arguments, normal, unwind)
    }

    pub(super) fn callbr(&mut self) -> Result<Value> {
        self.has_ended_block = true;
        let site = self.call_site()?;
        self.lexer.expect_word("to")?;
        let mut targets: Blocks = smallvec![self.target()?];
        self.target_list(&mut targets)?;
        self.lower.callbr(&site, self.arguments, &targets)
    }

    /// What the three have in common. The arguments are left in `self.arguments`.
    fn call_site(&mut self) -> Result<CallSite<'a>> {
        let start = self.lexer.offset();
        let (conv, result_abi) = self.call_prefix()?;
        let result_start = self.lexer.offset();
        let mut at = self.lexer.position();
        let result =
            if self.lexer.eat_before(b"void @") { Ty::Void } else { self.parser().ty()? };
        let named_args = self.function_type()?;
        let callee = if self.lexer.window() == Some(b"@llvm.") {
            at = self.lexer.position();
            if self.scopes.is_some() {
                self.debug_intrinsic(self.lexer)?;
            }
            self.intrinsic()?
        } else {
            let callee = if self.lexer.peek() == b'@' {
                let symbol = self.global()?;
                self.lower.global_callee(symbol)
            } else if self.lexer.eat_word("asm") {
                at = self.lexer.position();
                Callee::Assembly(Box::new(self.assembly()?))
            } else {
                Callee::Indirect(self.operand(Type::P0)?)
            };
            self.lexer.expect(b'(')?;
            self.arguments(true, usize::MAX)?;
            callee
        };
        let mut attributes = self.call_attributes()?;
        if self.source.lowered.reads_hints
            && attributes::has_no_alias(Lexer::new(self.lexer.text(), start), result_start)
        {
            attributes.hints.allocate();
        }
        if self.lexer.peek() == b'[' {
            callee.check_bundles(self.lexer.position())?;
            self.lexer.skip_item()?;
        }
        Ok(CallSite { callee, conv, result, result_abi, named_args, attributes, at })
    }

    /// What stands before the result's type. Most calls have nothing there.
    #[inline(always)]
    fn call_prefix(&mut self) -> Result<(CallConv, Abi)> {
        if matches!(self.lexer.window(), Some(b"void" | b"ptr " | b"i32 " | b"i64 ")) {
            return Ok((CallConv::C, Abi::default()));
        }
        attributes::skip_flags(&mut self.lexer)?;
        let conv = attributes::convention(&mut self.lexer)?;
        let result_abi = self.value_attributes(Site::Result)?;
        attributes::address_space(&mut self.lexer)?;
        Ok((conv, result_abi))
    }

    /// Reads the callee's parameter types, if the site states them. If they end in `...`, gives how
    /// many registers the named ones take.
    fn function_type(&mut self) -> Result<Option<u32>> {
        if !self.lexer.eat(b'(') {
            return Ok(None);
        }
        let mut named = 0u32;
        let mut is_first = true;
        while self.lexer.has_item(is_first, b')')? {
            is_first = false;
            if self.lexer.eat_word("...") {
                self.lexer.expect(b')')?;
                return Ok(Some(named));
            }
            let ty = self.parser().ty()?;
            named = named.saturating_add(self.lower.types().measures(ty).leaves as u32);
        }
        Ok(None)
    }

    /// What follows `asm`, up to the arguments.
    fn assembly(&mut self) -> Result<Assembly> {
        let at = self.lexer.position();
        let mut dialect = Dialect::Native;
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
        self.lexer.comma()?;
        let constraints = self.lexer.text_string()?;
        Ok(Assembly { dialect, template, constraints })
    }

    /// Reads `@llvm.name` and the arguments.
    fn intrinsic(&mut self) -> Result<Callee<'a>> {
        let at = self.lexer.position();
        self.lexer.advance("@llvm.".len());
        let mut intrinsic = self.lower.intrinsic_named(self.lexer.word(), at)?;
        self.lexer.expect(b'(')?;
        if let Some(settings) = intrinsic.settings() {
            self.constrained_arguments(settings)?;
            return Ok(Callee::Intrinsic(intrinsic));
        }
        if !intrinsic.names_register() {
            let start = self.lexer.offset();
            self.arguments(true, intrinsic.used_arguments())?;
            if intrinsic.heeds_element_type()
                && let Some(bits) = element_bits(&self.lexer.text()[start..self.lexer.offset()])
            {
                intrinsic.set_element_bits(bits);
            }
            return Ok(Callee::Intrinsic(intrinsic));
        }
        self.lexer.expect_word("metadata")?;
        let before = self.lexer;
        let name = self.source.tuples.lone_string(&mut self.lexer, self.source.text)?;
        let name = name.ok_or_else(|| before.expected("the name of a register"))?;
        self.arguments(false, usize::MAX)?;
        Ok(Callee::NamedRegister(name.trim_end_matches("\\00")))
    }

    /// Reads operands, and strings such as `metadata !"round.dynamic"`, up to the closing parenthesis.
    fn constrained_arguments(&mut self, settings: &mut Constrained) -> Result<()> {
        self.arguments.clear();
        let mut is_first = true;
        while self.lexer.has_item(is_first, b')')? {
            is_first = false;
            let at = self.lexer.position();
            if self.lexer.eat_word("metadata") {
                self.lexer.expect(b'!')?;
                settings.add_setting(&self.lexer.text_string()?, at)?;
            } else {
                self.argument(at)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn argument(&mut self, at: Position) -> Result<()> {
        let ty = self.sized_type()?;
        let abi = self.value_attributes(Site::Argument)?;
        let value = self.value(ty)?;
        self.arguments.push(Argument { value, abi, at });
        Ok(())
    }

    /// Reads up to the closing parenthesis, and passes over all but the first `wanted` arguments.
    fn arguments(&mut self, mut is_first: bool, wanted: usize) -> Result<()> {
        self.arguments.clear();
        while self.arguments.len() < wanted {
            if !self.lexer.has_item(is_first, b')')? {
                return Ok(());
            }
            is_first = false;
            let at = self.lexer.position();
            if self.lexer.window() == Some(b"...)") {
                return Err(unsupported(at, "passing on unnamed arguments"));
            }
            self.argument(at)?;
        }
        while !self.lexer.eat(b')') {
            self.lexer.skip_item()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn value_attributes(&mut self, site: Site) -> Result<Abi> {
        if has_no_value_attributes(&mut self.lexer) {
            return Ok(Abi::default());
        }
        self.parser().value_attribute_list(site)
    }

    /// The attributes after the arguments.
    #[inline]
    fn call_attributes(&mut self) -> Result<CallAttributes> {
        let mut all = CallAttributes::default();
        let mut own = None;
        let module = &self.source.lowered;
        let on_group = |group| {
            if let Some(attributes) = module.call_group(group) {
                all.merge(attributes);
            }
        };
        attributes::function_attributes(
            &mut self.lexer,
            &mut own,
            self.lower.warnings(),
            on_group,
        )?;
        if let Some(own) = own {
            all.merge(&own.call);
            all.hints.merge(own.hints);
        }
        Ok(all)
    }
}

/// The width of the integer or the pointer that an `elementtype` among these `arguments` names.
fn element_bits(arguments: &str) -> Option<u32> {
    let (_, rest) = arguments.split_once("elementtype")?;
    let (ty, _) = rest.trim_start().strip_prefix('(')?.split_once(')')?;
    match ty.trim() {
        "ptr" => Some(Type::P0.bits()),
        integer => integer.strip_prefix('i')?.parse().ok(),
    }
}
