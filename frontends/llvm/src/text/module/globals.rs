//! Variables, aliases and the headers of functions.

use legato_mir::{Position, Symbol, TlsModel, Type};

use super::ModuleReader;
use crate::lower::module::{
    FunctionType, Header, Image, RoutineList, SpecialGlobal, check_code_model,
};
use crate::lower::object_name;
use crate::lower::types::Ty;
use crate::text::Extent;
use crate::text::attributes::{self, Site};
use crate::text::lexer::{Lexer, Name, unescape};
use crate::text::metadata::Attachments;
use crate::{Result, unsupported};

impl ModuleReader<'_> {
    /// `@name = ...`
    pub(super) fn global(&mut self) -> Result<()> {
        let at = self.lexer.position();
        let name = self.lexer.name(b'@')?;
        self.lexer.expect(b'=')?;
        let mut header = Header::new(at);
        self.prefix(&mut header)?;
        if let Name::Text(special) = name
            && special.starts_with("llvm.")
        {
            self.special_global(special, at)?;
            return self.global_suffix(&mut header);
        }
        let symbol = self.declare(name, at)?;
        let before = self.lexer;
        match self.lexer.word() {
            "global" | "constant" if header.is_external => {
                self.parser().ty()?;
                self.global_suffix(&mut header)?;
                self.lower.declare_variable(symbol, header);
                Ok(())
            }
            "global" => self.variable(symbol, true, header),
            "constant" => self.variable(symbol, false, header),
            "alias" => self.alias(symbol, header),
            "ifunc" => self.ifunc(symbol, header),
            _ => Err(before.expected("`global`, `constant` or `alias`")),
        }
    }

    fn variable(&mut self, symbol: Symbol, mutable: bool, mut header: Header) -> Result<()> {
        let ty = self.parser().sized_type()?;
        let mut image = Image::new(symbol);
        self.initializer(&mut image, ty, 0, 0)?;
        self.global_suffix(&mut header)?;
        self.lower.define_variable(image, ty, mutable, header);
        Ok(())
    }

    fn alias(&mut self, symbol: Symbol, mut header: Header) -> Result<()> {
        self.skip_pointee_type()?;
        let at = self.lexer.position();
        // LLVM writes no type before an expression here.
        if !matches!(self.lexer.peek_word(), "getelementptr" | "bitcast" | "inttoptr") {
            self.parser().value_type()?;
        }
        let address = self.expression(Type::P0, 0)?;
        self.global_suffix(&mut header)?;
        self.lower.define_alias(symbol, address, at, header)
    }

    fn ifunc(&mut self, symbol: Symbol, mut header: Header) -> Result<()> {
        self.skip_pointee_type()?;
        self.parser().expect_type(Ty::Value(Type::P0))?;
        let resolver = self.reference()?;
        self.global_suffix(&mut header)?;
        self.lower.define_ifunc(symbol, resolver, header);
        Ok(())
    }

    /// The type of what an alias or an ifunc names, which may be a function's, and a comma.
    fn skip_pointee_type(&mut self) -> Result<()> {
        self.parser().ty()?;
        self.lexer.skip_parentheses()?;
        self.lexer.expect(b',')
    }

    /// Reads a global whose name starts with `llvm.`, up to the end of its initializer.
    fn special_global(&mut self, name: &str, at: Position) -> Result<()> {
        self.lexer.word();
        let ty = self.parser().sized_type()?;
        if self.lower.types.measures(ty).size == 0 {
            return self.lexer.skip_item();
        }
        match SpecialGlobal::from_name(name, at)? {
            SpecialGlobal::Ignored => self.lexer.skip_item(),
            SpecialGlobal::Routines(list) => self.routines(ty, &list),
            SpecialGlobal::CompilerUsed => self.symbol_list(ty).map(|list| self.lower.keep(&list)),
            SpecialGlobal::Used => self.symbol_list(ty).map(|list| self.lower.retain(&list)),
        }
    }

    fn symbol_list(&mut self, ty: Ty) -> Result<Image> {
        let mut image = Image::new(Symbol::FIRST);
        self.initializer(&mut image, ty, 0, 0)?;
        Ok(image)
    }

    /// An array of structures, each of an `i32` and then pointers.
    fn routines(&mut self, ty: Ty, list: &RoutineList) -> Result<()> {
        let mut entries = self.parser().open_aggregate(ty)?;
        while let Some(entry) = self.parser().next_member(&mut entries)? {
            let at = self.lexer.position();
            let mut fields = self.parser().open_aggregate(entry.ty)?;
            let mut values = Vec::new();
            while self.parser().next_member(&mut fields)?.is_some() {
                let ty = if values.is_empty() { Type::I32 } else { Type::P0 };
                values.push(self.expression(ty, 0)?);
            }
            self.lower.add_routine(list, &values, at)?;
        }
        Ok(())
    }

    /// What follows `define` or `declare`.
    pub(super) fn function(&mut self, has_body: bool) -> Result<()> {
        while self.lexer.peek() == b'!' {
            Attachments::default().read_one(&mut self.lexer, &mut self.lower.module.warnings)?;
        }
        let mut header = Header::new(Position::NONE);
        self.prefix(&mut header)?;
        let conv = attributes::convention(&mut self.lexer)?;
        let before_result = self.lexer;
        let result_abi = self.parser().value_attributes(Site::Result)?;
        let result_start = self.lexer.offset();
        let result = self.parser().ty()?;
        header.at = self.lexer.position();
        let name = self.lexer.name(b'@')?;
        let parameters_start = self.lexer.offset();
        let mut parameters = std::mem::take(&mut self.parameters);
        self.parser().parameters(&mut parameters)?;
        self.parameters = parameters;
        let attachments = self.function_suffix(&mut header, has_body)?;
        if !has_body
            && let Name::Text(text) = name
            && let Some(intrinsic) = text.strip_prefix("llvm.")
        {
            self.lower.declare_intrinsic(intrinsic, header.at);
            return Ok(());
        }

        let symbol = self.declare(name, header.at)?;
        let ty = FunctionType {
            conv,
            result,
            result_abi,
            parameters: &self.parameters.list,
            variadic: self.parameters.variadic,
        };
        let is_defined = self.lower.add_function(symbol, &ty, has_body, header)?;
        if self.lower.reads_hints {
            let hints =
                attributes::parameter_hints(Lexer::new(self.lexer.text(), parameters_start))?;
            let allocates = attributes::has_no_alias(before_result, result_start);
            self.lower.add_value_hints(symbol, &self.parameters.list, &hints, allocates);
        }
        if !has_body {
            return Ok(());
        }
        let mut inside = self.lexer;
        inside.expect(b'{')?;
        let body = inside.offset()..self.lexer.skip_body()?;
        if is_defined {
            if let Some(offset) = attachments.sanitizer_type {
                self.sanitizer_types.push((self.extents.len(), offset));
            }
            self.extents.push(Extent { parameters: parameters_start, body });
        }
        Ok(())
    }

    /// The keywords before the type.
    fn prefix(&mut self, header: &mut Header) -> Result<()> {
        loop {
            attributes::address_space(&mut self.lexer)?;
            let word = self.lexer.peek_word();
            if word == "thread_local" {
                self.lexer.advance(word.len());
                header.thread_local = Some(self.thread_local_model()?);
            } else if header.add_keyword(word) {
                self.lexer.advance(word.len());
            } else {
                return Ok(());
            }
        }
    }

    fn thread_local_model(&mut self) -> Result<TlsModel> {
        if !self.lexer.eat(b'(') {
            return Ok(TlsModel::Dynamic);
        }
        let model = self.lexer.keyword(|word| match word {
            "localdynamic" => Some(TlsModel::Dynamic),
            "initialexec" => Some(TlsModel::InitialExec),
            "localexec" => Some(TlsModel::LocalExec),
            _ => None,
        });
        let model = model.ok_or_else(|| self.lexer.expected("a model of thread-local storage"))?;
        self.lexer.expect(b')')?;
        Ok(model)
    }

    /// What follows an initializer.
    fn global_suffix(&mut self, header: &mut Header) -> Result<()> {
        while self.lexer.eat_operand_comma() {
            if !self.placement(header)? {
                return Err(self.lexer.expected("`align`, `section` or `comdat`"));
            }
        }
        while self.lexer.eat(b',') {
            let mut attachment = Attachments::default();
            attachment.read_one(&mut self.lexer, &mut self.lower.module.warnings)?;
            header.debug.extend(attachment.debug);
        }
        self.attributes(header)
    }

    /// What follows a list of parameters.
    fn function_suffix(&mut self, header: &mut Header, has_body: bool) -> Result<Attachments> {
        let mut attachments = Attachments::default();
        loop {
            self.attributes(header)?;
            let at = self.lexer.position();
            let word = self.lexer.peek_word();
            match word {
                "" if has_body && self.lexer.peek() == b'!' => {
                    attachments.read_one(&mut self.lexer, &mut self.lower.module.warnings)?;
                    header.debug.extend(attachments.debug);
                }
                "unnamed_addr" | "local_unnamed_addr" => self.lexer.advance(word.len()),
                "personality" => {
                    self.lexer.advance(word.len());
                    self.parser().value_type()?;
                    header.personality = self.expression(Type::P0, 0)?.plus;
                }
                "gc" | "prefix" | "prologue" => {
                    return Err(unsupported(at, format_args!("`{word}` on a function")));
                }
                _ if attributes::address_space(&mut self.lexer)? => {}
                _ if self.placement(header)? => {}
                // Only the body can end the attributes of a definition, so this is an unknown one.
                _ if has_body && !word.is_empty() => {
                    let own = header.attributes.own.get_or_insert_default();
                    let warnings = &mut self.lower.module.warnings;
                    attributes::function_attribute(&mut self.lexer, own, warnings)?;
                }
                _ => return Ok(attachments),
            }
        }
    }

    fn attributes(&mut self, header: &mut Header) -> Result<()> {
        let stated = &mut header.attributes;
        let warnings = &mut self.lower.module.warnings;
        let on_group = |group| stated.groups.push(group);
        attributes::function_attributes(&mut self.lexer, &mut stated.own, warnings, on_group)
    }

    /// Reads an alignment, a section or the like, if one comes next.
    fn placement(&mut self, header: &mut Header) -> Result<bool> {
        let before = self.lexer;
        let at = self.lexer.position();
        match self.lexer.word() {
            "align" => header.align = Some(self.lexer.alignment()?),
            "section" => header.section = Some(object_name(&unescape(self.lexer.string()?), at)?),
            "comdat" if self.lexer.eat(b'(') => {
                header.comdat = Some(self.comdat_name()?);
                self.lexer.expect(b')')?;
            }
            "comdat" => header.comdat = Some(String::new()),
            "code_model" => check_code_model(self.lexer.string()?, at)?,
            word @ ("partition" | "sanitize_memtag") => {
                return Err(unsupported(at, format_args!("`{word}`")));
            }
            "no_sanitize_address" | "no_sanitize_hwaddress" | "sanitize_address_dyninit" => {}
            _ => {
                self.lexer = before;
                return Ok(false);
            }
        }
        Ok(true)
    }
}
