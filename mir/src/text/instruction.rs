//! Parses one instruction, as its opcode's form directs.

use super::body::Body;
use super::lexer::{Kind, Lexer};
use super::number::parse_constant;
use super::{CallAttributes, Parsed};
use crate::opcode::{Form, Immediate};
use crate::{
    Abi, Align, Assembly, Block, Call, CallConv, Callee, Clause, Cursor, Dialect, Effects,
    FloatPredicate, Imm, Inlining, IntPredicate, Libcall, List, Mem, Module, Opcode, Ordering,
    Regs, Tail, Type,
};

impl<'a> Body<'a, '_> {
    pub fn instruction(&mut self, lexer: &mut Lexer<'a>, block: Block) -> Parsed<()> {
        let start = lexer.token;
        if start.text.starts_with("slot.") {
            return Err(start.error("stack slots come before the first block"));
        }
        let (defs, results) = self.results(lexer)?;
        let name = lexer.take(Kind::Word, "an opcode")?;
        let mut opcode = Opcode::from_name(name.text)
            .ok_or_else(|| name.error(format!("`{}` is no opcode", name.text)))?;
        let form = opcode.form();
        if !form.repeats_def && defs.len() != form.defs.len() {
            let count = match form.defs.len() {
                0 => "no result",
                1 => "one result",
                _ => "two results",
            };
            return Err(name.error(format!("{} has {count}", name.text)));
        }
        if !matches!(opcode, Opcode::Call | Opcode::Invoke)
            && results.iter().any(|&abi| abi != Abi::default())
        {
            return Err(start.error("only the results of a G_CALL have attributes"));
        }

        let mut uses = Regs::new();
        let mut is_bare_call = false;
        let imm = match form.immediate {
            Immediate::Call => self.call(lexer, results, &mut uses, &mut is_bare_call)?,
            Immediate::Invoke => {
                let site = self.call(lexer, results, &mut uses, &mut is_bare_call)?.call();
                let mut next = || lexer.expect(",").and_then(|()| self.block(lexer));
                let blocks = [next()?, next()?];
                Imm::Invoke(site, self.func.add_blocks(blocks).blocks())
            }
            Immediate::Clauses => self.clauses(lexer)?,
            // An earlier spelling of a target operation, with empty constraints after its name.
            Immediate::Assembly if lexer.eat("intrinsic")? => {
                opcode = Opcode::TargetEffect;
                let site = self.func.add_target_op(lexer.text()?);
                lexer.expect(",")?;
                lexer.text()?;
                self.further_uses(lexer, &mut uses)?;
                Imm::TargetOp(site)
            }
            Immediate::TargetOp => {
                let site = self.func.add_target_op(lexer.text()?);
                self.further_uses(lexer, &mut uses)?;
                Imm::TargetOp(site)
            }
            Immediate::Assembly => self.assembly(lexer, &mut uses)?,
            Immediate::Blocks => self.branch(lexer, opcode, &mut uses)?,
            _ => self.operands(lexer, opcode, &defs, &mut uses)?,
        };
        let location = Some(self.func.locations.push(start.position.into()));
        let inst = self.func.insert(Cursor::End(block), location, opcode, &defs, &uses, imm);
        if let Some(successor) = self.unlikely.take() {
            self.func.mark_unlikely(inst, successor);
        }
        if is_bare_call {
            self.bare_calls.push(inst);
        }
        lexer.end_line()
    }

    /// `%a:_(i32), %b:_(i1) =`, or nothing.
    fn results(&mut self, lexer: &mut Lexer<'a>) -> Parsed<(Regs, Vec<Abi>)> {
        let mut defs = Regs::new();
        let mut abis = Vec::new();
        if lexer.token.kind == Kind::Register {
            lexer.commas(|lexer| {
                let name = lexer.take(Kind::Register, "a register such as `%name`")?;
                if !lexer.eat(":")? {
                    return Err(lexer.token.unexpected("a type, as in `%name:_(i32)`"));
                }
                defs.push(self.define_reg(name, lexer.applied("_", Lexer::ty)?)?);
                abis.push(lexer.abi()?);
                Ok(())
            })?;
            lexer.expect("=")?;
        }
        Ok((defs, abis))
    }

    fn uses(&mut self, lexer: &mut Lexer<'a>, form: &Form, uses: &mut Regs) -> Parsed<()> {
        if form.repeats_use && !lexer.at_line_end() {
            uses.extend(lexer.list(|lexer| self.reg(lexer))?);
            return Ok(());
        }
        for index in 0..form.uses.len() - usize::from(form.repeats_use) {
            if index > 0 {
                lexer.expect(",")?;
            }
            uses.push(self.reg(lexer)?);
        }
        Ok(())
    }

    /// The uses, with a predicate before them or any other immediate after them.
    fn operands(
        &mut self,
        lexer: &mut Lexer<'a>,
        opcode: Opcode,
        defs: &Regs,
        uses: &mut Regs,
    ) -> Parsed<Imm> {
        let form = opcode.form();
        let predicate = match form.immediate {
            Immediate::IntPredicate => {
                Imm::IntPredicate(predicate(lexer, "intpred", IntPredicate::from_name)?)
            }
            Immediate::FloatPredicate => {
                Imm::FloatPredicate(predicate(lexer, "floatpred", FloatPredicate::from_name)?)
            }
            _ => Imm::None,
        };
        self.uses(lexer, form, uses)?;
        let has_immediate_last =
            matches!(form.immediate, Immediate::Int | Immediate::Align | Immediate::Mask);
        if has_immediate_last && !form.uses.is_empty() {
            lexer.expect(",")?;
        }
        Ok(match form.immediate {
            Immediate::Int => Imm::Int(lexer.integer()?),
            Immediate::Constant => self.constant(lexer, self.func.ty(defs[0]))?,
            Immediate::Mem => Imm::Mem(access(lexer, &self.scope.module, opcode)?),
            Immediate::Align => Imm::Align(lexer.applied("align", Lexer::alignment)?),
            Immediate::Ordering => {
                let ordering = lexer.keyword(Ordering::from_name)?;
                Imm::Ordering(ordering.ok_or_else(|| lexer.token.unexpected("a memory order"))?)
            }
            Immediate::Symbol => Imm::Symbol(self.scope.symbol(lexer)?),
            Immediate::Slot => Imm::Slot(self.slot(lexer)?),
            Immediate::Mask => self.func.add_mask(lexer.applied("shufflemask", mask)?),
            _ => predicate,
        })
    }

    /// `5`, or `i32 5`.
    fn constant(&mut self, lexer: &mut Lexer<'a>, ty: Type) -> Parsed<Imm> {
        let token = lexer.token;
        if token.kind == Kind::Word && !matches!(token.text, "inf" | "nan") {
            let stated = lexer.scalar().map_err(|_| token.unexpected("a number"))?;
            if stated != ty && !(ty == Type::P0 && stated == Type::I64) {
                return Err(token.error(format!("the result is {ty}, not {stated}")));
            }
        }
        let words = parse_constant(lexer.advance()?, ty)?;
        Ok(self.func.add_constant(ty, |_, index| words[index as usize]))
    }

    /// Registers and blocks in turn, and then any further blocks.
    fn branch(&mut self, lexer: &mut Lexer<'a>, opcode: Opcode, uses: &mut Regs) -> Parsed<Imm> {
        let form = opcode.form();
        let mut blocks = Vec::new();
        if !(opcode == Opcode::Phi && lexer.at_line_end()) {
            lexer.commas(|lexer| {
                let has_room = form.repeats_use || uses.len() < form.uses.len();
                if has_room && uses.len() == blocks.len() {
                    uses.push(self.reg(lexer)?);
                } else {
                    blocks.push(self.block(lexer)?);
                }
                Ok(())
            })?;
        }
        if blocks.len() < uses.len() && opcode != Opcode::BrIndirect {
            return Err(lexer.token.unexpected("`,` and a block"));
        }
        if opcode == Opcode::BrCond {
            self.unlikely = lexer.eat("unlikely")?.then_some(0);
            lexer.end_line()?;
            if !lexer.eat(Opcode::Br.name())? {
                return Err(lexer.token.unexpected("a G_BR after the G_BRCOND"));
            }
            blocks.push(self.block(lexer)?);
            if self.unlikely.is_none() && lexer.eat("unlikely")? {
                self.unlikely = Some(1);
            }
        }
        Ok(self.func.add_blocks(blocks))
    }

    /// `tail tailcc exact @callee(%a signext, ..., %b)`. A bare call has yet to get its callee's attributes.
    fn call(
        &mut self,
        lexer: &mut Lexer<'a>,
        results: Vec<Abi>,
        uses: &mut Regs,
        is_bare: &mut bool,
    ) -> Parsed<Imm> {
        let tail = lexer.keyword(Tail::from_name)?;
        let stated_conv = lexer.keyword(CallConv::from_name)?;
        let is_exact = lexer.eat("exact")?;
        let inlining = if lexer.at("inline") { lexer.inlining()? } else { Inlining::Auto };
        let effects = if lexer.at("effects") { lexer.effects()? } else { Effects::UNKNOWN };
        let token = lexer.token;
        let (callee, address) = match token.kind {
            Kind::Symbol => (Callee::Symbol(self.scope.symbol(lexer)?), None),
            Kind::Register => (Callee::Indirect, Some(self.reg(lexer)?)),
            Kind::Library => match Libcall::from(&lexer.advance()?.name()?) {
                Ok(name) => (Callee::Library(name), None),
                Err(_) => return Err(token.error("the name is too long for a library function")),
            },
            _ => return Err(token.unexpected("`@function`, `%pointer` or `&library_function`")),
        };
        let mut args = Vec::new();
        let named_args = lexer.arguments(|lexer| {
            uses.push(self.reg(lexer)?);
            args.push(lexer.abi()?);
            Ok(())
        })?;
        uses.extend(address);
        let stated = CallAttributes { args, results, named_args };
        *is_bare = !is_exact && stated.is_empty();
        let args = self.func.add_abis(stated.args);
        let results = self.func.add_abis(stated.results);
        let conv = stated_conv.unwrap_or_default();
        let site = self.func.calls.push(Call {
            effects,
            inlining,
            named_args,
            conv,
            tail,
            ..Call::new(callee, args, results)
        });
        if stated_conv.is_none() {
            self.calls_without_convention.push(site);
        }
        Ok(Imm::Call(site))
    }

    /// `catch(1), filter(1, 2), cleanup`.
    fn clauses(&mut self, lexer: &mut Lexer<'a>) -> Parsed<Imm> {
        let clauses = &mut self.func.exceptions.clauses;
        let start = clauses.len();
        lexer.commas(|lexer| {
            clauses.push(if lexer.eat("cleanup")? {
                Clause::Cleanup
            } else if lexer.eat("filter")? {
                let mut numbers = Vec::new();
                lexer.arguments(|lexer| {
                    numbers.push(lexer.integer()?);
                    Ok(())
                })?;
                Clause::Filter(numbers)
            } else {
                Clause::Catch(lexer.applied("catch", Lexer::integer)?)
            });
            Ok(())
        })?;
        Ok(Imm::Clauses(List::since(clauses, start)))
    }

    /// `intel "template", "constraints", %a, %b`.
    fn assembly(&mut self, lexer: &mut Lexer<'a>, uses: &mut Regs) -> Parsed<Imm> {
        let dialect = lexer.keyword(Dialect::from_name)?.unwrap_or(Dialect::Native);
        let template = lexer.text()?;
        lexer.expect(",")?;
        let constraints = lexer.text()?;
        self.further_uses(lexer, uses)?;
        Ok(Imm::Assembly(self.func.assemblies.push(Assembly { dialect, template, constraints })))
    }

    /// `, %a, %b`, or nothing.
    fn further_uses(&mut self, lexer: &mut Lexer<'a>, uses: &mut Regs) -> Parsed<()> {
        while lexer.eat(",")? {
            uses.push(self.reg(lexer)?);
        }
        Ok(())
    }
}

/// `intpred(eq),`.
fn predicate<T>(lexer: &mut Lexer, name: &str, from_name: fn(&str) -> Option<T>) -> Parsed<T> {
    let predicate = lexer.applied(name, |lexer| {
        lexer.keyword(from_name)?.ok_or_else(|| lexer.token.unexpected("a predicate"))
    })?;
    lexer.expect(",")?;
    Ok(predicate)
}

fn mask(lexer: &mut Lexer) -> Parsed<Vec<i32>> {
    lexer.list(|lexer| if lexer.eat("undef")? { Ok(-1) } else { lexer.integer() })
}

/// `:: (volatile load acquire (i32), align 4, trap 7, alias_tag.0)`.
fn access(lexer: &mut Lexer, module: &Module, opcode: Opcode) -> Parsed<Mem> {
    lexer.applied("::", |lexer| {
        let volatile = lexer.eat("volatile")?;
        super::access_name(opcode).split(' ').try_for_each(|word| lexer.expect(word))?;
        let atomic = lexer.keyword(Ordering::from_name)?;
        lexer.expect("(")?;
        let ty = lexer.ty()?;
        lexer.expect(")")?;
        let mut align = Align::natural(ty);
        let mut has_more = lexer.eat(",")?;
        if has_more && lexer.eat("align")? {
            align = lexer.alignment()?;
            has_more = lexer.eat(",")?;
        }
        let mut trap = None;
        if has_more && lexer.eat("trap")? {
            trap = Some(lexer.integer()?);
            has_more = lexer.eat(",")?;
        }
        if has_more && !lexer.token.text.starts_with("alias_tag") {
            return Err(lexer.token.unexpected("`align`, `trap` or an alias tag"));
        }
        let tag = if has_more { Some(lexer.alias_tag(module)?) } else { None };
        Ok(Mem { ty, align, volatile, atomic, trap, tag })
    })
}
