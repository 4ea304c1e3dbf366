//! Prints functions and instructions.

use std::fmt::{self, Display, Formatter, from_fn};

use super::number::write_constant;
use super::print_module::{Commas, attributes, header, name, quoted, signature, symbol_name};
use super::{CallAttributes, hints};
use crate::opcode::Immediate;
use crate::{
    Abi, Align, Attribute, Attributes, Block, Callee, Clause, Definition, Dialect, Function, Id,
    IdVec, Imm, Inst, Mem, Module, Opcode, Reg, Symbol,
};

/// The definition of `symbol` with the body and the signature of `func`. Registers and blocks are
/// numbered from zero, in the order of their definitions.
pub fn print_function(module: &Module, symbol: Symbol, func: &Function) -> String {
    // Definitions are nearly always in the order of their symbols, which spares the scan.
    let functions = &module.functions;
    let index = functions.binary_search_by_key(&symbol, |definition| definition.symbol).ok();
    let index = index.or_else(|| functions.iter().position(|other| other.symbol == symbol));
    print_definition(module, symbol, index.map(|index| &functions[index]), func)
}

/// An instruction, even an erased one, with the numbers that its registers have in memory.
/// A `G_BRCOND` takes two lines.
pub fn display_inst<'a>(module: &'a Module, func: &'a Function, inst: Inst) -> impl Display {
    let printer = Printer { module, func, regs: IdVec::default(), blocks: IdVec::default() };
    from_fn(move |f| printer.write_inst(f, inst, ""))
}

pub(super) fn print_definition(
    module: &Module,
    symbol: Symbol,
    definition: Option<&Definition>,
    func: &Function,
) -> String {
    let insts = func.layout().flat_map(|block| func.insts(block));
    let defs = func.params.iter().chain(insts.flat_map(|inst| func.defs(inst)));
    let regs = renumber(func.reg_count(), defs.copied());
    let blocks = renumber(func.block_count(), func.layout());
    let printer = Printer { module, func, regs, blocks };
    format!(
        "func {}{} {{\n{}}}\n",
        from_fn(|f| write_header(f, module, symbol, definition)),
        signature(&func.signature, true),
        from_fn(|f| printer.write_body(f))
    )
}

fn write_header(
    f: &mut Formatter,
    module: &Module,
    symbol: Symbol,
    definition: Option<&Definition>,
) -> fmt::Result {
    let Some(definition) = definition else { return header(module, symbol, None, None).fmt(f) };
    hints::inlining(definition.inlining).fmt(f)?;
    if !definition.features.is_empty() {
        write!(f, "features({}) ", quoted(definition.features.as_bytes()))?;
    }
    if !definition.prefix.is_empty() {
        write!(f, "prefix({}) ", quoted(&definition.prefix))?;
    }
    let align = Some(definition.align).filter(|&align| align != Align::ONE);
    header(module, symbol, align, definition.section.as_deref()).fmt(f)
}

fn write_attributes(f: &mut Formatter, attributes: &Attributes) -> fmt::Result {
    f.write_str("  attributes")?;
    let mut list = Commas::after_word(f);
    for attribute in Attribute::ALL.iter().filter(|&&attribute| attributes.has(attribute)) {
        list.item(attribute.name())?;
    }
    if let Some(align) = attributes.realign {
        list.item(format_args!("realign({})", align.bytes()))?;
    }
    for number in attributes.reserved_numbers() {
        list.item(format_args!("reserve({number})"))?;
    }
    if let Some(limit) = attributes.frame_limit {
        list.item(format_args!("frame_limit({limit})"))?;
    }
    writeln!(f)
}

/// Numbers the ids in `order` from zero, and then the others, which only a broken function names.
fn renumber<I: Id>(count: usize, order: impl Iterator<Item = I>) -> IdVec<I, Option<I>> {
    let mut numbers = IdVec::filled(count, None);
    let mut next = 0;
    for id in order.chain((0..count).map(I::new)) {
        if numbers[id].is_none() {
            numbers[id] = Some(I::new(next));
            next += 1;
        }
    }
    numbers
}

/// An id that the tables do not cover keeps its number.
struct Printer<'a> {
    module: &'a Module,
    func: &'a Function,
    regs: IdVec<Reg, Option<Reg>>,
    blocks: IdVec<Block, Option<Block>>,
}

fn numbered<I: Id + fmt::Debug>(numbers: &[Option<I>], id: I) -> impl Display + use<I> {
    let id = numbers.get(id.index()).copied().flatten().unwrap_or(id);
    from_fn(move |f| write!(f, "{id:?}"))
}

impl Printer<'_> {
    fn reg(&self, reg: Reg) -> impl Display {
        numbered(&self.regs, reg)
    }

    fn block(&self, block: Block) -> impl Display {
        numbered(&self.blocks, block)
    }

    fn write_body(&self, f: &mut Formatter) -> fmt::Result {
        if let Some(style) = self.func.frame {
            writeln!(f, "  frame {}", style.name())?;
        }
        if self.func.attributes != Attributes::default() {
            write_attributes(f, &self.func.attributes)?;
        }
        if self.func.returns_twice {
            writeln!(f, "  returns_twice")?;
        }
        if let Some(personality) = self.func.exceptions.personality {
            write!(f, "  personality {}", symbol_name(self.module, personality))?;
            for ty in &self.func.exceptions.types {
                match *ty {
                    Some(ty) => write!(f, ", {}", symbol_name(self.module, ty))?,
                    None => f.write_str(", null")?,
                }
            }
            writeln!(f)?;
        }
        if !self.func.no_alias.is_empty() {
            f.write_str("  no_alias")?;
            let mut list = Commas::after_word(f);
            self.func.no_alias.iter().try_for_each(|&param| list.item(self.reg(param)))?;
            writeln!(f)?;
        }
        for (id, slot) in self.func.slots.enumerate() {
            let root = if slot.is_root { " root" } else { "" };
            writeln!(f, "  {id:?}: size({}) align({}){root}", slot.size, slot.align.bytes())?;
        }
        let mut labels = self.func.labels.clone();
        labels.sort_by_key(|&(_, block)| block);
        for block in self.func.layout() {
            self.block(block).fmt(f)?;
            let labels = &labels[labels.partition_point(|&(_, other)| other < block)..];
            for &(label, _) in labels.iter().take_while(|&&(_, other)| other == block) {
                write!(f, " label({})", symbol_name(self.module, label))?;
            }
            writeln!(f, ":")?;
            for inst in self.func.insts(block) {
                self.write_inst(f, inst, "  ")?;
                writeln!(f)?;
            }
        }
        Ok(())
    }

    fn write_inst(&self, f: &mut Formatter, inst: Inst, indent: &str) -> fmt::Result {
        let func = self.func;
        let data = &func[inst];
        f.write_str(indent)?;
        let call = matches!(data.imm, Imm::Call(_) | Imm::Invoke(..))
            .then(|| self.stated_attributes(inst));
        let results = call.as_ref().map_or(&[][..], |(stated, _)| &stated.results);
        let mut list = Commas::new(f);
        for (index, &reg) in func.defs(inst).iter().enumerate() {
            let abi = attributes(results.get(index).copied().unwrap_or_default());
            list.item(format_args!("{}:_({}){abi}", self.reg(reg), func.ty(reg)))?;
        }
        if !func.defs(inst).is_empty() {
            f.write_str(" = ")?;
        }
        f.write_str(data.opcode.name())?;
        match (call, data.opcode, func.blocks_of(inst)) {
            (Some((stated, is_exact)), _, blocks) => {
                self.write_call(f, inst, &stated, is_exact)?;
                blocks.iter().try_for_each(|&block| write!(f, ", {}", self.block(block)))
            }
            (_, Opcode::BrCond, &[yes, no]) => {
                self.write_operands(f, inst, &[yes])?;
                let [first, second] = [0, 1].map(|index| {
                    if self.func[inst].unlikely == Some(index) { " unlikely" } else { "" }
                });
                write!(f, "{first}\n{indent}{} {}{second}", Opcode::Br.name(), self.block(no))
            }
            (.., blocks) => self.write_operands(f, inst, blocks),
        }
    }

    fn write_operands(&self, f: &mut Formatter, inst: Inst, blocks: &[Block]) -> fmt::Result {
        let func = self.func;
        let data = &func[inst];
        let mut list = Commas::after_word(f);
        match data.imm {
            Imm::IntPredicate(test) => list.item(format_args!("intpred({})", test.name()))?,
            Imm::FloatPredicate(test) => list.item(format_args!("floatpred({})", test.name()))?,
            Imm::TargetOp(site) => list.item(quoted(func.target_ops[site].name.as_bytes()))?,
            Imm::Assembly(site) => {
                let assembly = &func.assemblies[site];
                let template = quoted(assembly.template.as_bytes());
                match assembly.dialect {
                    Dialect::Native => list.item(template)?,
                    dialect => list.item(format_args!("{} {template}", dialect.name()))?,
                }
                list.item(quoted(assembly.constraints.as_bytes()))?;
            }
            _ => {}
        }
        let mut blocks = blocks.iter().map(|&block| self.block(block));
        for &reg in func.uses(inst) {
            list.item(self.reg(reg))?;
            if let Some(block) = blocks.next() {
                list.item(block)?;
            }
        }
        blocks.try_for_each(|block| list.item(block))?;
        match data.imm {
            Imm::Int(_) | Imm::Wide(_) if data.opcode.form().immediate == Immediate::Constant => {
                list.item(from_fn(|f| write_constant(f, func, inst)))
            }
            Imm::Int(value) => list.item(value),
            Imm::Align(align) => list.item(format_args!("align({})", align.bytes())),
            Imm::Ordering(ordering) => list.item(ordering.name()),
            Imm::Symbol(symbol) => list.item(symbol_name(self.module, symbol)),
            Imm::Slot(slot) => list.item(format_args!("{slot:?}")),
            Imm::Mask(_) => list.item(from_fn(|f| write_mask(f, func.mask(inst)))),
            Imm::Clauses(pad) => (func.exceptions.of(pad).iter())
                .try_for_each(|clause| list.item(from_fn(|f| write_clause(f, clause)))),
            Imm::Mem(mem) => write_access(f, data.opcode, mem),
            _ => Ok(()),
        }
    }

    /// The attributes to print on a call, and whether it must say that it has no others.
    fn stated_attributes(&self, inst: Inst) -> (CallAttributes, bool) {
        let func = self.func;
        let call = func.call(inst);
        let args = func.abis(call.args).to_vec();
        let results = func.abis(call.results).to_vec();
        let mut stated = CallAttributes { args, results, named_args: call.named_args };
        let Callee::Symbol(callee) = call.callee else { return (stated, false) };
        let implied =
            CallAttributes::implied(self.module, callee, func, func.uses(inst), func.defs(inst));
        let is_exact = stated.is_empty() && stated != implied;
        // Legalization changes a callee's attributes behind the module's back, so those are always
        // printed. It never changes whether the callee is variadic.
        if stated.has_plain_values() && stated == implied {
            stated.named_args = None;
        }
        (stated, is_exact)
    }

    fn write_call(
        &self,
        f: &mut Formatter,
        inst: Inst,
        stated: &CallAttributes,
        is_exact: bool,
    ) -> fmt::Result {
        let call = self.func.call(inst);
        if let Some(tail) = call.tail {
            write!(f, " {}", tail.name())?;
        }
        if call.conv != super::implied_convention(self.module, call.callee) {
            write!(f, " {}", call.conv.name())?;
        }
        f.write_str(if is_exact { " exact " } else { " " })?;
        write!(f, "{}{}", hints::inlining(call.inlining), hints::effects(call.effects))?;
        let mut args = self.func.uses(inst);
        match &call.callee {
            Callee::Symbol(symbol) => symbol_name(self.module, *symbol).fmt(f)?,
            Callee::Library(function) => name('&', function).fmt(f)?,
            Callee::Indirect => {
                if let Some(&address) = args.split_off_last() {
                    self.reg(address).fmt(f)?;
                }
            }
        }
        f.write_str("(")?;
        let mut list = Commas::new(f);
        for (index, &reg) in args.iter().enumerate() {
            if stated.named_args == Some(index as u32) {
                list.item("...")?;
            }
            let abi: Abi = stated.args.get(index).copied().unwrap_or_default();
            list.item(format_args!("{}{}", self.reg(reg), attributes(abi)))?;
        }
        if stated.named_args == Some(args.len() as u32) {
            list.item("...")?;
        }
        f.write_str(")")
    }
}

fn write_clause(f: &mut Formatter, clause: &Clause) -> fmt::Result {
    match clause {
        Clause::Cleanup => f.write_str("cleanup"),
        Clause::Catch(number) => write!(f, "catch({number})"),
        Clause::Filter(numbers) => {
            f.write_str("filter(")?;
            let mut list = Commas::new(f);
            numbers.iter().try_for_each(|number| list.item(number))?;
            f.write_str(")")
        }
    }
}

fn write_mask(f: &mut Formatter, mask: &[i32]) -> fmt::Result {
    f.write_str("shufflemask(")?;
    let mut list = Commas::new(f);
    for &lane in mask {
        match lane {
            -1 => list.item("undef")?,
            _ => list.item(lane)?,
        }
    }
    f.write_str(")")
}

fn write_access(f: &mut Formatter, opcode: Opcode, mem: Mem) -> fmt::Result {
    f.write_str(if mem.volatile { " :: (volatile " } else { " :: (" })?;
    write!(f, "{} ", super::access_name(opcode))?;
    if let Some(ordering) = mem.atomic {
        write!(f, "{} ", ordering.name())?;
    }
    write!(f, "({}), align {}", mem.ty, mem.align.bytes())?;
    if let Some(code) = mem.trap {
        write!(f, ", trap {code}")?;
    }
    if let Some(tag) = mem.tag {
        write!(f, ", {tag:?}")?;
    }
    f.write_str(")")
}
