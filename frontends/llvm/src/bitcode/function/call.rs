//! `call`, `invoke` and `callbr`.

use legato_mir::{Abi, Tail, Type};

use super::BodyReader;
use super::operand::Operand;
use crate::bitcode::attributes::AttributeList;
use crate::bitcode::container::Operands;
use crate::bitcode::types::FunctionType;
use crate::bitcode::values::{Slot, assembly};
use crate::bitcode::{convention, damaged};
use crate::lower::function::{Argument, CallSite, Callee, Intrinsic, Value};
use crate::lower::metadata::{Item, NodeId};
use crate::lower::types::Ty;
use crate::{Result, error, unsupported};

/// The flags of a `call`. Its convention, and that of a `callbr`, starts at the second bit.
const TAIL: u64 = 1;
const MUST_TAIL: u64 = 1 << 14;
const NO_TAIL: u64 = 1 << 16;
pub(super) const HAS_FAST_MATH_FLAGS: u64 = 1 << 17;
const CONVENTION_MASK: u64 = 0x3ff;

impl<'a> BodyReader<'a, '_> {
    #[inline(never)]
    pub(super) fn call(&mut self, mut record: Operands) -> Result<Value> {
        let [attributes, flags] = record.take_array()?;
        if flags & HAS_FAST_MATH_FLAGS != 0 {
            record.take()?;
        }
        let tail = if flags & MUST_TAIL != 0 {
            if self.is_variadic {
                return Err(unsupported(self.at, "passing on unnamed arguments"));
            }
            Some(Tail::Required)
        } else {
            (flags & TAIL != 0).then_some(Tail::Allowed)
        };
        if flags & NO_TAIL != 0 {
            self.lower.forbid_tail_calls();
        }
        let site = self.call_site(attributes, flags >> 1, record)?;
        self.lower.call(&site, &self.tables.arguments, tail)
    }

    pub(super) fn invoke(&mut self, mut record: Operands) -> Result<Value> {
        self.has_ended_block = true;
        let [attributes, flags, normal, unwind] = record.take_array()?;
        let site = self.call_site(attributes, flags, record)?;
        let normal = self.block(normal)?;
        let unwind = self.block(unwind)?;
        self.lower.invoke(&site, &self.tables.arguments, normal, unwind)
    }

    pub(super) fn callbr(&mut self, mut record: Operands) -> Result<Value> {
        self.has_ended_block = true;
        let [attributes, flags, next] = record.take_array()?;
        let labels = record.take_counted()?;
        let site = self.call_site(attributes, flags >> 1, record)?;
        let mut targets = self.blocks(&[next])?;
        targets.extend(self.blocks(labels)?);
        self.lower.callbr(&site, &self.tables.arguments, &targets)
    }

    /// What the three have in common, from the function's type on. The arguments are left in their
    /// table.
    #[inline(always)]
    fn call_site(
        &mut self,
        attributes: u64,
        conv: u64,
        mut record: Operands,
    ) -> Result<CallSite<'a>> {
        let at = self.at;
        let source = self.source;
        let list = source.attributes.get(attributes, at)?;
        let conv = convention(conv & CONVENTION_MASK, at)?;
        let ty = source.types.function(record.take()?, at)?;
        let operand = self.take_typed(&mut record)?;
        self.tables.arguments.clear();
        let callee = match self.slot(operand) {
            Some(Slot::Intrinsic(index)) => self.intrinsic(index as usize, ty, list, record)?,
            slot => {
                let callee = match slot {
                    Some(Slot::Global(symbol)) => self.lower.global_callee(symbol),
                    _ => self.rare_callee(operand)?,
                };
                self.arguments(&ty.parameters, ty.variadic, record)?;
                callee
            }
        };
        for &(index, abi) in &list.abis {
            let Some(argument) = self.tables.arguments.get_mut(index) else { break };
            argument.abi = abi;
        }
        if std::mem::take(&mut self.has_bundle) {
            callee.check_bundles(at)?;
        }
        let mut attributes = list.call.clone();
        if source.lowered.reads_hints && list.result.hints.no_alias {
            attributes.hints.allocate();
        }
        Ok(CallSite {
            callee,
            conv,
            result: ty.result,
            result_abi: list.result.abi,
            named_args: ty.named_args,
            attributes,
            at,
        })
    }

    #[inline(never)]
    fn rare_callee(&mut self, operand: Operand) -> Result<Callee<'a>> {
        if let Some(Slot::Constant { record, .. }) = self.slot(operand)
            && let Some(assembly) = assembly(self.records_of(operand), record, self.at)?
        {
            self.budget
                .spend((assembly.template.len() + assembly.constraints.len()) / 16, self.at)?;
            return Ok(Callee::Assembly(Box::new(assembly)));
        }
        self.reg_as(operand, Type::P0).map(Callee::Indirect)
    }

    /// Adds an argument for each of the `parameters`. With `takes_more`, so it does for the rest of
    /// the record.
    #[inline(always)]
    fn arguments(
        &mut self,
        parameters: &[Ty],
        takes_more: bool,
        mut record: Operands,
    ) -> Result<()> {
        for &ty in parameters {
            self.argument(ty, &mut record)?;
        }
        while takes_more && !record.is_empty() {
            let operand = self.take_typed(&mut record)?;
            let value = self.value(operand)?;
            self.tables.arguments.push(Argument { value, abi: Abi::default(), at: self.at });
        }
        Ok(())
    }

    #[inline(always)]
    fn argument(&mut self, ty: Ty, record: &mut Operands) -> Result<()> {
        if ty == Ty::Opaque {
            return self.lower.types().check_fits_registers(ty, self.at);
        }
        let operand = self.take_untyped(record)?;
        let value = self.value_as(operand, ty)?;
        self.tables.arguments.push(Argument { value, abi: Abi::default(), at: self.at });
        Ok(())
    }

    /// Takes an argument that is metadata. It is named by a distance too.
    pub(super) fn take_metadata(&self, record: &mut Operands) -> Result<NodeId> {
        self.source.nodes.check(self.owner)?;
        Ok(self.source.nodes.id(self.owner, self.take_untyped(record)?.id.into()))
    }

    fn known_intrinsic(&mut self, index: usize) -> Result<Intrinsic<'a>> {
        let known = &mut self.tables.intrinsics[index];
        match *known {
            Some(intrinsic) => Ok(intrinsic),
            None => {
                let name = self.source.intrinsics[index];
                Ok(*known.insert(self.lower.intrinsic_named(name, self.at)?))
            }
        }
    }

    /// Reads the arguments of the intrinsic with this index.
    #[inline(never)]
    fn intrinsic(
        &mut self,
        index: usize,
        ty: &FunctionType,
        list: &AttributeList,
        mut record: Operands,
    ) -> Result<Callee<'a>> {
        let at = self.at;
        let mut intrinsic = self.known_intrinsic(index)?;
        if self.scopes.is_some() {
            self.debug_intrinsic(self.source.intrinsics[index], record)?;
        }
        if let Some(settings) = intrinsic.settings() {
            for &parameter in &ty.parameters {
                if parameter == Ty::Opaque {
                    let setting = self.source.nodes.item(self.take_metadata(&mut record)?);
                    settings.add_setting(string(setting).ok_or_else(|| not_a_string(at))?, at)?;
                } else {
                    self.argument(parameter, &mut record)?;
                }
            }
            return Ok(Callee::Intrinsic(intrinsic));
        }
        if intrinsic.names_register() {
            let tuple = self.source.nodes.tuple_start(self.take_metadata(&mut record)?, 1);
            let name = tuple.and_then(|items| string(*items.first()?));
            let name = name.ok_or_else(|| error(at, "expected the name of a register"))?;
            self.arguments(ty.parameters.get(1..).unwrap_or_default(), false, record)?;
            return Ok(Callee::NamedRegister(name.trim_end_matches('\0')));
        }
        match ty.parameters.get(..intrinsic.used_arguments()) {
            Some(used) => self.arguments(used, false, record)?,
            None => self.arguments(&ty.parameters, ty.variadic, record)?,
        }
        let mut groups = list.parameters.iter().take(ty.parameters.len());
        if intrinsic.heeds_element_type()
            && let Some(bits) = groups.find_map(|(_, group)| group.element_bits)
        {
            intrinsic.set_element_bits(bits);
        }
        Ok(Callee::Intrinsic(intrinsic))
    }
}

fn string(item: Item<'_>) -> Option<&str> {
    match item {
        Item::String(bytes) => str::from_utf8(bytes).ok(),
        _ => None,
    }
}

fn not_a_string(at: legato_mir::Position) -> legato_mir::Diagnostic {
    damaged(at, "the setting of a constrained operation is no string")
}
