//! `call`, `invoke` and `callbr`. The site gives all types and the attributes of all values; the
//! callee's declaration gives none.

use legato_mir::{
    self as mir, Abi, Assembly, Attribute, Block, Call, CallConv, Cursor, List, Opcode, Position,
    Reg, Regs, Symbol, SymbolKind, Tail, Type,
};
use smallvec::SmallVec;

use super::{Intrinsic, Lowering, Value, regs};
use crate::lower::attributes::CallAttributes;
use crate::lower::signature::{self, Parameter};
use crate::lower::types::Ty;
use crate::{Result, unsupported};

pub enum Callee<'a> {
    /// Only [`Lowering::global_callee`] knows whether a symbol can be called so.
    Direct(Symbol),
    Indirect(Reg),
    /// The site has only the first [`Intrinsic::used_arguments`].
    Intrinsic(Intrinsic<'a>),
    /// An intrinsic that [`Intrinsic::names_register`], with that name. It is no argument.
    NamedRegister(&'a str),
    Assembly(Box<Assembly>),
}

impl Callee<'_> {
    /// Refuses operand bundles, unless they change nothing.
    pub fn check_bundles(&self, at: Position) -> Result<()> {
        match self {
            Callee::Intrinsic(intrinsic) if intrinsic.ignores_bundles() => Ok(()),
            _ => Err(unsupported(at, "an operand bundle")),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Argument {
    pub value: Value,
    pub abi: Abi,
    pub at: Position,
}

/// What the three instructions have in common, but for the arguments.
pub struct CallSite<'a> {
    pub callee: Callee<'a>,
    pub conv: CallConv,
    pub result: Ty,
    pub result_abi: Abi,
    /// If the site's function type is variadic, how many registers its named parameters take.
    pub named_args: Option<u32>,
    pub attributes: CallAttributes,
    pub at: Position,
}

/// How control leaves a call of a function.
#[derive(Clone, Copy)]
enum Exit {
    Next(Option<Tail>),
    /// Where it returns to, and where it unwinds to.
    Blocks([Block; 2]),
}

/// What a site has become.
enum Lowered {
    Call(Value),
    /// Instructions that neither unwind nor end the block.
    Inline(Value),
}

impl Lowering<'_> {
    /// How to call a global.
    #[inline]
    pub fn global_callee(&mut self, symbol: Symbol) -> Callee<'static> {
        let data = &self.module.module.symbols[symbol];
        match data.kind {
            SymbolKind::Function(_) => Callee::Direct(symbol),
            SymbolKind::Alias { .. } | SymbolKind::Ifunc { .. } if data.thread_local.is_none() => {
                Callee::Direct(symbol)
            }
            _ => Callee::Indirect(self.global_address(symbol)),
        }
    }

    #[inline]
    pub fn call(
        &mut self,
        site: &CallSite,
        arguments: &[Argument],
        tail: Option<Tail>,
    ) -> Result<Value> {
        if tail == Some(Tail::Required) {
            self.call_exit_hooks();
            self.has_left = true;
        }
        match self.lower_site(site, arguments, Exit::Next(tail))? {
            Lowered::Call(value) | Lowered::Inline(value) => Ok(value),
        }
    }

    /// MIR wants the call to return to a block of its own, so one is put on that edge.
    pub fn invoke(
        &mut self,
        site: &CallSite,
        arguments: &[Argument],
        normal: Block,
        unwind: Block,
    ) -> Result<Value> {
        let edge = self.mir.func.add_block();
        let value = match self.lower_site(site, arguments, Exit::Blocks([edge, unwind]))? {
            Lowered::Call(value) => value,
            Lowered::Inline(value) => {
                self.mir.br(edge);
                self.memory.changed_edges.insert([self.block, unwind], None);
                value
            }
        };
        self.memory.changed_edges.insert([self.block, normal], Some(edge));
        self.mir.cursor = Cursor::End(edge);
        self.mir.br(normal);
        // A placeholder for the result is defined here.
        self.mir.cursor = self.mir.func.end_of(edge);
        Ok(value)
    }

    /// Assembly whose last result says which of its labels it jumped to, and a switch on that. The
    /// first of the `targets` is where it falls through to.
    pub fn callbr(
        &mut self,
        site: &CallSite,
        arguments: &[Argument],
        targets: &[Block],
    ) -> Result<Value> {
        let refusal = || unsupported(site.at, "a `callbr` of anything but assembly with labels");
        let Callee::Assembly(assembly) = &site.callee else { return Err(refusal()) };
        let (value, taken_label) = self.call_assembly(assembly, site, arguments)?;
        let mut uses = vec![taken_label.ok_or_else(refusal)?];
        for label in 1..targets.len() {
            uses.push(self.mir.constant(Type::I32, label as i64));
        }
        self.mir.with_blocks(Opcode::Switch, &[], &uses, targets);
        // A placeholder for the result is defined here.
        self.mir.cursor = self.mir.func.end_of(self.block);
        Ok(value)
    }

    fn lower_site(
        &mut self,
        site: &CallSite,
        arguments: &[Argument],
        exit: Exit,
    ) -> Result<Lowered> {
        let mut attributes = &site.attributes;
        let value = match site.callee {
            Callee::Direct(symbol) => {
                let mut merged;
                if let Some(of_callee) = self.module.callees.get(&symbol) {
                    merged = attributes.clone();
                    merged.merge(of_callee);
                    attributes = &merged;
                }
                self.note_call(attributes);
                let may_be_builtin = !attributes.no_builtin && !self.header.no_builtins;
                if may_be_builtin
                    && site.result == Ty::Value(Type::I32)
                    && let Some(result) = self.inline_bcmp(symbol, arguments)
                {
                    return Ok(Lowered::Inline(Value::Reg(result)));
                }
                if self.module.reads_hints
                    && !matches!(exit, Exit::Next(Some(Tail::Required)))
                    && let Some(result) = self.expand_builtin(site, arguments)
                {
                    return Ok(Lowered::Inline(result));
                }
                return self.call_function(site, arguments, exit).map(Lowered::Call);
            }
            Callee::Indirect(_) => {
                self.note_call(attributes);
                if attributes.is_untracked && self.mir.func.attributes.has(Attribute::MarkBlocks) {
                    return Err(unsupported(site.at, "an indirect call with `nocf_check`"));
                }
                return self.call_function(site, arguments, exit).map(Lowered::Call);
            }
            Callee::Intrinsic(intrinsic) => self.call_intrinsic(intrinsic, site, arguments)?,
            Callee::NamedRegister(name) => self.named_register(name, site, arguments)?,
            Callee::Assembly(ref assembly) => self.call_assembly(assembly, site, arguments)?.0,
        };
        Ok(Lowered::Inline(value))
    }

    /// Takes note of what a call's attributes say of the code around it.
    #[inline]
    fn note_call(&mut self, attributes: &CallAttributes) {
        self.mir.func.returns_twice |= attributes.returns_twice;
        if attributes.is_cold {
            self.memory.cold_blocks.push(self.block);
        }
    }

    /// A direct or an indirect call.
    fn call_function(
        &mut self,
        site: &CallSite,
        arguments: &[Argument],
        exit: Exit,
    ) -> Result<Value> {
        let named_args = site.named_args.or_else(|| self.declared_named_args(&site.callee));
        let args = self.pass_arguments(arguments, named_args.is_some())?;
        let named_args = named_args.map(|named| named.min(args.len() as u32));
        let callee = match site.callee {
            Callee::Direct(symbol) => mir::Callee::Symbol(symbol),
            Callee::Indirect(address) => {
                self.memory.arguments.push(address);
                mir::Callee::Indirect
            }
            _ => unreachable!("nothing else is a function"),
        };
        let (value, results) = self.call_results(site)?;
        let mut call = Call { named_args, conv: site.conv, ..Call::new(callee, args, results) };
        if self.module.reads_hints {
            self.add_hints(&mut call, site, arguments);
        }
        let defs = regs(&self.memory.members, &value);
        let uses = &self.memory.arguments;
        match exit {
            Exit::Next(tail) => self.mir.call(Call { tail, ..call }, defs, uses),
            Exit::Blocks(blocks) => self.mir.invoke(call, defs, uses, blocks),
        };
        Ok(value)
    }

    /// Puts the registers of the arguments into [`Memory::arguments`](super::Memory), and gives how
    /// each is passed.
    #[inline]
    fn pass_arguments(&mut self, arguments: &[Argument], is_variadic: bool) -> Result<List<Abi>> {
        let memory = &mut *self.memory;
        let uses = &mut memory.arguments;
        uses.clear();
        for argument in arguments {
            match argument.value {
                Value::Reg(reg) if !self.mir.ty(reg).is_vector() => uses.push(reg),
                _ => break,
            }
        }
        let mut plain = arguments.iter().map(|argument| argument.abi);
        if uses.len() == arguments.len() {
            return Ok(self.mir.func.add_abis(plain));
        }
        let mut abis: SmallVec<[Abi; 8]> = plain.by_ref().take(uses.len()).collect();
        for &Argument { value, abi, at } in &arguments[uses.len()..] {
            uses.extend_from_slice(regs(&memory.members, &value));
            match value {
                Value::Reg(_) => abis.push(abi),
                Value::Aggregate(id, _) => {
                    let parameter = Parameter { ty: Ty::Aggregate(id), abi, at };
                    abis.extend(signature::flatten(&memory.types, &parameter)?.map(|it| it.abi));
                }
                Value::Void => {}
            }
        }
        for (abi, &reg) in abis.iter_mut().zip(&*uses) {
            let ty = self.mir.ty(reg);
            abi.like_llvm = signature::is_passed_like_llvm(self.module.target, ty, is_variadic);
        }
        Ok(self.mir.func.add_abis(abis))
    }

    /// The result of a call, which nothing defines yet, and how each of its registers is returned.
    #[inline]
    fn call_results(&mut self, site: &CallSite) -> Result<(Value, List<Abi>)> {
        let target = self.module.target;
        let abi = |ty, count| Abi {
            like_llvm: signature::is_returned_like_llvm(target, ty, count),
            ..site.result_abi
        };
        let func = &mut *self.mir.func;
        Ok(match site.result {
            Ty::Void => (Value::Void, func.add_abis([])),
            Ty::Value(ty) => (Value::Reg(func.add_reg(ty)), func.add_abis([abi(ty, 1)])),
            _ => {
                let leaves = self.memory.types.leaves(site.result, site.at)?;
                let abis = func.add_abis(leaves.iter().map(|leaf| abi(leaf.ty, leaves.len())));
                (self.placeholder(site.result, site.at)?, abis)
            }
        })
    }

    /// People often leave out the type of a variadic callee. A variadic call suits any function, so
    /// the declaration may make a call variadic too.
    #[inline]
    fn declared_named_args(&self, callee: &Callee) -> Option<u32> {
        let &Callee::Direct(symbol) = callee else { return None };
        match &self.module.module.symbols[symbol].kind {
            SymbolKind::Function(signature) if signature.variadic => {
                Some(signature.params.len() as u32)
            }
            _ => None,
        }
    }

    /// The registers of all arguments in a row.
    pub(super) fn argument_regs(&self, arguments: &[Argument]) -> Regs {
        arguments.iter().flat_map(|argument| self.regs(&argument.value)).copied().collect()
    }
}
