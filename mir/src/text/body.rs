//! Parses a function's body: its slots and blocks, and the names that they and registers have.

use std::collections::HashMap;

use super::items::Scope;
use super::lexer::{Kind, Lexer, Token};
use super::{CallAttributes, Parsed};
use crate::verify::check_slots;
use crate::{
    Attribute, Attributes, Block, CallSite, Callee, FrameStyle, Function, Id, Imm, Inst, Opcode,
    Reg, Slot, StackSlot, Symbol, SymbolKind, Tail, Type,
};

/// Names that may be used before they are defined.
struct Names<'a, I> {
    /// With each name, its first use for as long as nothing defines it.
    entries: HashMap<&'a str, (I, Option<Token<'a>>)>,
}

impl<'a, I: Id> Names<'a, I> {
    fn new() -> Self {
        Names { entries: HashMap::new() }
    }

    fn mention(&mut self, name: Token<'a>, make: impl FnOnce() -> I) -> I {
        self.entries.entry(name.text).or_insert_with(|| (make(), Some(name))).0
    }

    fn define(&mut self, name: Token<'a>, make: impl FnOnce() -> I) -> Parsed<I> {
        let (id, pending) = self.entries.entry(name.text).or_insert_with(|| (make(), Some(name)));
        match pending.take() {
            Some(_) => Ok(*id),
            None => Err(name.error(format!("{} is defined twice", name.text))),
        }
    }

    fn check_all_defined(&self) -> Parsed<()> {
        let pending = self.entries.values().filter_map(|&(_, pending)| pending);
        match pending.min_by_key(|name| name.position) {
            Some(name) => Err(name.error(format!("{} is never defined", name.text))),
            None => Ok(()),
        }
    }
}

/// A function while it is being read.
pub(super) struct Body<'a, 's> {
    pub scope: &'s Scope<'s>,
    pub func: Function,
    /// The direct calls that state no attributes. The types of their arguments may not be known yet.
    pub bare_calls: Vec<Inst>,
    /// The calls that have yet to get their callee's convention.
    pub calls_without_convention: Vec<CallSite>,
    /// The successor that the branch being read marks as unlikely.
    pub unlikely: Option<usize>,
    regs: Names<'a, Reg>,
    blocks: Names<'a, Block>,
    slots: Names<'a, Slot>,
}

/// Reads from after the opening brace to after the closing one. `is_placed` tells for each symbol
/// whether it labels a block already.
pub(super) fn parse<'a>(
    scope: &Scope,
    lexer: &mut Lexer<'a>,
    symbol: Symbol,
    params: &[Token<'a>],
    is_placed: &mut [bool],
) -> Parsed<Function> {
    let mut body = Body {
        scope,
        func: Function::default(),
        bare_calls: Vec::new(),
        calls_without_convention: Vec::new(),
        unlikely: None,
        regs: Names::new(),
        blocks: Names::new(),
        slots: Names::new(),
    };
    if let SymbolKind::Function(signature) = &scope.module.symbols[symbol].kind {
        for (&name, param) in params.iter().zip(&signature.params) {
            let reg = body.define_reg(name, param.ty)?;
            body.func.params.push(reg);
        }
        body.func.signature.clone_from(signature);
    }
    lexer.end_line()?;
    body.preamble(lexer)?;
    let first_slot = lexer.token;
    while lexer.token.text.starts_with("slot.") {
        body.slot_definition(lexer)?;
    }
    check_slots(&body.func.slots).map_err(|fault| first_slot.error(fault.message()))?;
    body.block_definition(lexer, is_placed)?;
    while !lexer.eat("}")? {
        body.block_definition(lexer, is_placed)?;
    }
    body.finish()
}

fn is_block(token: Token) -> bool {
    token.text.starts_with("bb.")
}

fn block_name<'a>(lexer: &mut Lexer<'a>) -> Parsed<Token<'a>> {
    if !is_block(lexer.token) {
        return Err(lexer.token.unexpected("a block such as `bb.0`"));
    }
    lexer.advance()
}

impl<'a> Body<'a, '_> {
    pub fn define_reg(&mut self, name: Token<'a>, ty: Type) -> Parsed<Reg> {
        let reg = self.regs.define(name, || self.func.add_reg(ty))?;
        self.func.set_type(reg, ty);
        Ok(reg)
    }

    pub fn reg(&mut self, lexer: &mut Lexer<'a>) -> Parsed<Reg> {
        let name = lexer.take(Kind::Register, "a register such as `%name`")?;
        // If the definition is still to come, it will set the type.
        Ok(self.regs.mention(name, || self.func.add_reg(Type::I1)))
    }

    pub fn block(&mut self, lexer: &mut Lexer<'a>) -> Parsed<Block> {
        Ok(self.blocks.mention(block_name(lexer)?, || self.func.reserve_block()))
    }

    pub fn slot(&mut self, lexer: &mut Lexer<'a>) -> Parsed<Slot> {
        let name = lexer.take(Kind::Word, "a stack slot such as `slot.0`")?;
        Ok(self.slots.mention(name, || self.func.slots.push(StackSlot::EMPTY)))
    }

    /// The lines `frame linked`, `attributes ...`, `returns_twice`,
    /// `personality @routine, @type, null` and `no_alias %a, %b`.
    fn preamble(&mut self, lexer: &mut Lexer<'a>) -> Parsed<()> {
        if lexer.eat("frame")? {
            let Some(style) = lexer.keyword(FrameStyle::from_name)? else {
                return Err(lexer.token.unexpected("`linked`, `non_leaf` or `naked`"));
            };
            self.func.frame = Some(style);
            lexer.end_line()?;
        }
        if lexer.eat("attributes")? {
            lexer.commas(|lexer| attribute(lexer, &mut self.func.attributes))?;
            lexer.end_line()?;
        }
        if lexer.eat("returns_twice")? {
            self.func.returns_twice = true;
            lexer.end_line()?;
        }
        if lexer.eat("personality")? {
            self.func.exceptions.personality = Some(self.scope.symbol(lexer)?);
            while lexer.eat(",")? {
                let ty = if lexer.eat("null")? { None } else { Some(self.scope.symbol(lexer)?) };
                self.func.exceptions.types.push(ty);
            }
            lexer.end_line()?;
        }
        if lexer.eat("no_alias")? {
            self.func.no_alias = lexer.list(|lexer| self.reg(lexer))?;
            lexer.end_line()?;
        }
        Ok(())
    }

    /// `slot.0: size(16) align(8) root`.
    fn slot_definition(&mut self, lexer: &mut Lexer<'a>) -> Parsed<()> {
        let name = lexer.advance()?;
        lexer.expect(":")?;
        let size = lexer.applied("size", Lexer::integer)?;
        let align = lexer.applied("align", Lexer::alignment)?;
        let is_root = lexer.eat("root")?;
        self.slots.define(name, || self.func.slots.push(StackSlot { size, align, is_root }))?;
        lexer.end_line()
    }

    /// `bb.1 label(@name):` and its instructions.
    fn block_definition(&mut self, lexer: &mut Lexer<'a>, is_placed: &mut [bool]) -> Parsed<()> {
        let name = block_name(lexer)?;
        let block = self.blocks.define(name, || self.func.reserve_block())?;
        self.func.place_block(block);
        while lexer.at("label") {
            let token = lexer.token;
            let label = lexer.applied("label", |lexer| self.scope.symbol(lexer))?;
            if self.scope.module.symbols[label].kind != SymbolKind::Label {
                return Err(token.error("the symbol is not declared as a `label`"));
            }
            if std::mem::replace(&mut is_placed[label.index()], true) {
                return Err(token.error("another block has this label"));
            }
            if block == self.func.entry() {
                return Err(token.error("the entry block can have no label"));
            }
            self.func.labels.push((label, block));
        }
        lexer.expect(":")?;
        lexer.end_line()?;
        while !is_block(lexer.token) && !lexer.at("}") {
            self.instruction(lexer, block)?;
        }
        match self.func.first_inst(block) {
            Some(_) => Ok(()),
            None => Err(name.error(format!("{} is empty", name.text))),
        }
    }

    fn finish(self) -> Parsed<Function> {
        self.regs.check_all_defined()?;
        self.blocks.check_all_defined()?;
        self.slots.check_all_defined()?;
        let mut func = self.func;
        for site in self.calls_without_convention {
            let call = &mut func.calls[site];
            call.conv = super::implied_convention(&self.scope.module, call.callee);
        }
        for inst in self.bare_calls {
            let mut call = *func.call(inst);
            let Callee::Symbol(callee) = call.callee else { continue };
            let args = func.uses(inst);
            let results = func.defs(inst);
            let implied = CallAttributes::implied(&self.scope.module, callee, &func, args, results);
            call.args = func.add_abis(implied.args);
            call.results = func.add_abis(implied.results);
            call.named_args = implied.named_args;
            let site = func[inst].imm.call();
            func.calls[site] = call;
        }
        relax_legalized_tail_calls(&mut func);
        Ok(func)
    }
}

/// Legalization may leave code between a `musttail` call and its return, such as an extension that
/// the callee has done already. Text does not say that such code changes nothing, so it has to run.
fn relax_legalized_tail_calls(func: &mut Function) {
    if func.calls.iter().all(|call| call.tail != Some(Tail::Required)) {
        return;
    }
    for inst in (0..func.inst_count()).map(Inst::new) {
        let Imm::Call(site) = func[inst].imm else { continue };
        let last = func.block_of(inst).and_then(|block| func.last_inst(block));
        let Some(ret) = last.filter(|&last| func[last].opcode == Opcode::Ret) else { continue };
        let is_returned = func.next_inst(inst) == Some(ret) && func.uses(ret) == func.defs(inst);
        if func.calls[site].tail == Some(Tail::Required) && !is_returned {
            func.calls[site].tail = Some(Tail::Allowed);
            let message =
                "no return of its results follows this `musttail` call, so it is read as `tail`";
            func.warnings.push(func.diagnostic(func[inst].location, message));
        }
    }
}

/// `no_red_zone`, `realign(16)`, `reserve(20)` or `frame_limit(4096)`.
fn attribute(lexer: &mut Lexer, attributes: &mut Attributes) -> Parsed<()> {
    let token = lexer.token;
    match token.text {
        "realign" => attributes.realign = Some(lexer.applied("realign", Lexer::alignment)?),
        "frame_limit" => {
            attributes.frame_limit = Some(lexer.applied("frame_limit", Lexer::integer)?)
        }
        "reserve" => {
            let bit = 1u32.checked_shl(lexer.applied("reserve", Lexer::integer)?);
            attributes.reserved |= bit.ok_or_else(|| token.error("no register has this number"))?;
        }
        _ => match lexer.keyword(Attribute::from_name)? {
            Some(attribute) => attributes.insert(attribute),
            None => return Err(token.unexpected("an attribute such as `no_red_zone`")),
        },
    }
    Ok(())
}
