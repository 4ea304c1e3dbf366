//! Ties each target operation of a function to its row, or replaces it.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use legato_mir::{
    Builder, Diagnostic, Editor, Extension, Function, Id, Imm, Inst, MULTIPLY_ADD, Opcode, Reg,
    Regs, TargetOpSite, Type,
};
use smallvec::SmallVec;

use super::{Effect, Offer, Slot, TargetOp, generic};
use crate::Target;

/// Builds what replaces a target operation whose operands suit its row.
pub struct Expansion<'a> {
    editor: Editor<'a>,
    /// The place of the operation in the target's table.
    pub row: usize,
    pub uses: Regs,
    pub results: SmallVec<[Type; 4]>,
}

impl<'a> Deref for Expansion<'a> {
    type Target = Editor<'a>;

    fn deref(&self) -> &Editor<'a> {
        &self.editor
    }
}

impl DerefMut for Expansion<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.editor
    }
}

impl Expansion<'_> {
    /// The constant, as an unsigned number, that is in all lanes of operand `index`. An immediate
    /// has one.
    pub fn constant_operand(&self, index: usize) -> Option<u64> {
        constant(self.func, self.uses[index])
    }

    /// Another operation of the table. It is bound in its turn, and may be expanded then.
    pub fn target_op(&mut self, name: &str, uses: &[Reg], results: &[Type]) -> Regs {
        let site = self.func.add_target_op(name);
        let defs = self.add_regs(results.iter().copied());
        self.inst(Opcode::TargetEffect, &defs, uses, Imm::TargetOp(site));
        defs
    }
}

/// The one constant that is in all lanes of `reg` but the arbitrary ones.
fn constant(func: &Function, reg: Reg) -> Option<u64> {
    let reg = func.through_copies(reg);
    let lanes = func
        .def_if(reg, Opcode::BuildVector)
        .map_or(std::slice::from_ref(&reg), |def| func.uses(def));
    let lanes = lanes.iter().map(|&lane| func.through_copies(lane));
    let defined = lanes.filter(|&lane| func.def_if(lane, Opcode::ImplicitDef).is_none());
    let mut values = defined.map(|lane| func.unsigned_constant(lane));
    let first = values.next()??;
    values.all(|value| value == Some(first)).then_some(first)
}

/// Checks the target operations of a verified function, and ties each to its row or expands it.
///
/// One whose feature the function lacks gets a warning. It keeps its place whatever its effects,
/// since a test of the processor may guard it.
pub fn bind_target_ops<T: Target>(target: &T, func: &mut Function) -> Result<(), Diagnostic> {
    if func.target_ops.is_empty() {
        return Ok(());
    }
    let mut binder = Binder { target, func, sites: BTreeMap::new(), has_left_any: false };
    // What an expansion makes comes last, and so is visited too.
    let mut index = 0;
    while index < binder.func.inst_count() {
        let inst = Inst::new(index);
        if let Imm::TargetOp(site) = binder.func[inst].imm
            && binder.func.block_of(inst).is_some()
        {
            binder.bind(inst, site)?;
        }
        index += 1;
    }
    if !binder.has_left_any {
        func.target_ops.clear();
    }
    Ok(())
}

struct Binder<'a, T> {
    target: &'a T,
    func: &'a mut Function,
    /// The one site of each row that has been seen. Equal operations get equal immediates, so that
    /// they can be merged.
    sites: BTreeMap<usize, TargetOpSite>,
    has_left_any: bool,
}

impl<T: Target> Binder<'_, T> {
    fn bind(&mut self, inst: Inst, written: TargetOpSite) -> Result<(), Diagnostic> {
        let name = without_types(&self.func.target_ops[written].name);
        // Ordinary C has this one, and no table, which would first have to be built.
        let rows = if name == MULTIPLY_ADD { 0..0 } else { self.target.target_ops_named(name) };
        if generic::has(name) && !rows.clone().any(|row| self.is_ready(inst, row)) {
            let name = name.to_owned();
            return generic::expand(self.target.rules(), self.func, inst, &name).ok_or_else(|| {
                self.error(inst, format!("the arguments or the result do not suit `@llvm.{name}`"))
            });
        }
        if rows.is_empty() {
            self.leave_unknown(inst);
            return Ok(());
        }
        let offers = rows.filter_map(|row| Some((row, self.target.target_op(row)?)));
        let suitable = offers.clone().filter(|(_, offer)| self.suits(inst, offer.op));
        let Some((row, offer)) = suitable.min_by_key(|(_, offer)| offer.missing_features.len())
        else {
            let ops: Vec<&TargetOp> = offers.map(|(_, offer)| offer.op).collect();
            return Err(self.error(inst, self.describe_misuse(inst, &ops)));
        };
        let site = self.site_of(row, &offer, inst);
        if self.expand(inst, row) {
            return Ok(());
        }
        if !self.is_in_registers(inst) {
            return self.carry(inst, &offer, site);
        }
        let is_free = offer.op.effect == Effect::Pure && offer.missing_features.is_empty();
        self.func.set_opcode(inst, if is_free { Opcode::TargetOp } else { Opcode::TargetEffect });
        self.func.set_imm(inst, Imm::TargetOp(site));
        self.has_left_any = true;
        Ok(())
    }

    /// Warns of a missing feature at the first use of a row.
    fn site_of(&mut self, row: usize, offer: &Offer, inst: Inst) -> TargetOpSite {
        if let Some(&site) = self.sites.get(&row) {
            return site;
        }
        if let Some(message) = describe_missing_feature(offer) {
            self.func.warnings.push(self.error(inst, message));
        }
        let site = self.func.add_target_op(&offer.op.name);
        self.func.target_ops[site].row = Some(row);
        self.sites.insert(row, site);
        site
    }

    /// Gives whether the target has replaced `inst`.
    fn expand(&mut self, inst: Inst, row: usize) -> bool {
        let func = &mut *self.func;
        let uses = func.uses(inst).iter().map(|&reg| func.through_copies(reg)).collect();
        let results = func.defs(inst).iter().map(|&reg| func.ty(reg)).collect();
        let mut expansion = Expansion { editor: Editor::new(func, inst), row, uses, results };
        let Some(values) = self.target.expand_target_op(&mut expansion) else { return false };
        expansion.finish(&values);
        self.func.erase(inst);
        true
    }

    /// Whether `row` suits `inst`, and the function has its features.
    fn is_ready(&self, inst: Inst, row: usize) -> bool {
        let offer = self.target.target_op(row);
        offer.is_some_and(|offer| offer.missing_features.is_empty() && self.suits(inst, offer.op))
    }

    /// It may lie in dead code, so only selection refuses it. Until then it has no operands, which
    /// could be of any type.
    fn leave_unknown(&mut self, inst: Inst) {
        let mut editor = Editor::new(self.func, inst);
        let name = editor.imm();
        let results = Regs::from_slice(editor.func.defs(inst));
        let has_operands = !editor.func.operands(inst).is_empty();
        if has_operands {
            editor.inst(Opcode::TargetEffect, &[], &[], name);
            for result in results {
                editor.inst(Opcode::ImplicitDef, &[result], &[], Imm::None);
            }
            self.func.erase(inst);
        } else {
            self.func.set_opcode(inst, Opcode::TargetEffect);
        }
        self.has_left_any = true;
    }

    fn is_in_registers(&self, inst: Inst) -> bool {
        let registers = self.target.rules().registers();
        self.func.operands(inst).iter().all(|&reg| registers.holds(self.func.ty(reg)))
    }

    /// The type in which the instruction gets a value that its row says is a `ty`.
    fn register_type(&self, ty: Type) -> Option<Type> {
        let registers = self.target.rules().registers();
        if registers.holds(ty) {
            return Some(ty);
        }
        self.target.carrier(ty).filter(|&carrier| registers.holds(carrier))
    }

    /// Replaces `inst` by the same operation on carriers, between casts.
    fn carry(&mut self, inst: Inst, offer: &Offer, site: TargetOpSite) -> Result<(), Diagnostic> {
        let operands = Regs::from_slice(self.func.operands(inst));
        let carriers = operands.iter().map(|&reg| self.register_type(self.func.ty(reg)));
        let Some(carriers) = carriers.collect::<Option<SmallVec<[Type; 8]>>>() else {
            return Err(match describe_missing_feature(offer) {
                Some(message) => self.error(inst, message).unsupported(),
                None => unknown(self.func, inst),
            });
        };
        let result_count = self.func.defs(inst).len();
        let (results, arguments) = operands.split_at(result_count);
        let (result_carriers, argument_carriers) = carriers.split_at(result_count);

        let mut editor = Editor::new(self.func, inst);
        let mut uses = Regs::new();
        for (&argument, &carrier) in arguments.iter().zip(argument_carriers) {
            uses.push(recast(&mut editor, argument, carrier));
        }
        let defs = editor.add_regs(result_carriers.iter().copied());
        editor.inst(Opcode::TargetEffect, &defs, &uses, Imm::TargetOp(site));
        for (&result, def) in results.iter().zip(defs) {
            let ty = editor.ty(result);
            let value = recast(&mut editor, def, ty);
            editor.redefine(result, value);
        }
        self.func.erase(inst);
        Ok(())
    }

    fn suits(&self, inst: Inst, op: &TargetOp) -> bool {
        self.has_types_of(inst, op) && self.wrong_immediate(inst, op).is_none()
    }

    fn has_types_of(&self, inst: Inst, op: &TargetOp) -> bool {
        let func = &*self.func;
        let listed = op.results.iter().copied().chain(op.operands.iter().map(|slot| slot.ty()));
        let actual = func.operands(inst).iter().map(|&reg| func.ty(reg));
        func.defs(inst).len() == op.results.len()
            && (actual.clone().eq(listed.clone())
                || actual.map(Some).eq(listed.map(|ty| self.register_type(ty))))
    }

    /// The index of the first operand that is not a constant which its slot allows.
    fn wrong_immediate(&self, inst: Inst, op: &TargetOp) -> Option<usize> {
        op.operands.iter().zip(self.func.uses(inst)).position(|(&slot, &reg)| match slot {
            Slot::Value(_) => false,
            Slot::Immediate(_, allowed) => {
                !constant(self.func, reg).is_some_and(|value| allowed.contains(value))
            }
        })
    }

    /// Why `inst` suits none of `ops`, which have its name.
    fn describe_misuse(&self, inst: Inst, ops: &[&TargetOp]) -> String {
        let name = &ops[0].name;
        if let Some(op) = ops.iter().rfind(|op| self.has_types_of(inst, op))
            && let Some(index) = self.wrong_immediate(inst, op)
            && let Slot::Immediate(_, allowed) = op.operands[index]
        {
            let number = index + 1;
            return format!("operand {number} of `@llvm.{name}` must be a constant {allowed}");
        }
        let types = |regs: &[Reg]| join(regs.iter().map(|&reg| self.func.ty(reg)));
        let mut expected: Vec<String> = ops.iter().map(|op| signature(op)).collect();
        expected.dedup();
        format!(
            "`@llvm.{name}` is {}, not ({}) -> ({})",
            expected.join(" or "),
            types(self.func.uses(inst)),
            types(self.func.defs(inst)),
        )
    }

    fn error(&self, inst: Inst, message: String) -> Diagnostic {
        self.func.diagnostic(self.func[inst].location, message)
    }
}

/// The bits of `value` as a whole, truncated or filled up with zeros.
fn recast(builder: &mut Builder, value: Reg, ty: Type) -> Reg {
    let bits = builder.ty(value).bits();
    if bits == ty.bits() {
        return builder.bitcast(value, ty);
    }
    let whole = builder.bitcast(value, Type::int(bits));
    let resized = builder.extend_or_truncate(whole, Type::int(ty.bits()), Extension::Zero);
    builder.bitcast(resized, ty)
}

fn describe_missing_feature(offer: &Offer) -> Option<String> {
    let feature = offer.missing_features.first()?;
    let name = &offer.op.name;
    Some(format!("`@llvm.{name}` needs the target feature `{feature}`, which the function lacks"))
}

/// Refuses an instruction that [`bind_target_ops`] has found no row for.
pub(crate) fn check_bound(func: &Function, inst: Inst) -> Result<(), Diagnostic> {
    match func[inst].imm {
        Imm::TargetOp(site) if func.target_ops[site].row.is_none() => Err(unknown(func, inst)),
        _ => Ok(()),
    }
}

fn unknown(func: &Function, inst: Inst) -> Diagnostic {
    let name = &func.target_ops[func[inst].imm.target_op()].name;
    let message = format!("the intrinsic `@llvm.{name}` is not supported");
    func.diagnostic(func[inst].location, message).unsupported()
}

/// `name` without the types that LLVM appends to it, such as `.v4i32` or `.p0`.
fn without_types(mut name: &str) -> &str {
    while let Some((stem, last)) = name.rsplit_once('.')
        && let [b'i' | b'p' | b'f' | b'v', b'0'..=b'9', ..] | b"bf16" = last.as_bytes()
    {
        name = stem;
    }
    name
}

fn signature(op: &TargetOp) -> String {
    let operands = join(op.operands.iter().map(|slot| slot.ty()));
    format!("({operands}) -> ({})", join(op.results.iter().copied()))
}

fn join(types: impl Iterator<Item = Type>) -> String {
    let texts: Vec<String> = types.map(|ty| ty.to_string()).collect();
    texts.join(", ")
}
