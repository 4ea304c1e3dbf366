//! Attributes. A *group* has those of a function, of its result or of one parameter, and a *list*
//! joins the groups of one function, call or variable.

use std::borrow::Cow;

use foldhash::HashMap;
use legato_mir::{Abi, Align, Diagnostic, Extension, Passing, Position, Type};

use super::codes::{ATTRIBUTES, block};
use super::container::{Operands, bytes_of};
use super::outline::Outline;
use super::types::Types;
use super::{damaged, moved, unknown_record};
use crate::lower::attributes::{
    AttributeGroup, CallAttributes, FunctionAttributes, ValueAttributes,
};
use crate::lower::hints::ParameterHints;
use crate::lower::module::{LoweredModule, ModuleLowering};
use crate::lower::types::{Ty, alignment};
use crate::treatment::Kind;
use crate::{Result, unsupported};

const LIST_RECORD: u32 = 2;
const GROUP_RECORD: u32 = 3;
/// What a group is for. Parameters count from one.
const FOR_RESULT: u64 = 0;
const FOR_FUNCTION: u64 = u32::MAX as u64;

/// What the attributes of a result or a parameter come to.
#[derive(Clone, Copy, Default)]
pub struct ValueGroup {
    pub abi: Abi,
    pub hints: ParameterHints,
    /// The width of the integer or the pointer that `elementtype` names.
    pub element_bits: Option<u32>,
}

#[derive(Default)]
pub struct AttributeList {
    pub function: Option<AttributeGroup>,
    /// What that group asks of a call, once the module is complete.
    pub call: CallAttributes,
    pub result: ValueGroup,
    /// Each with its index.
    pub parameters: Vec<(usize, ValueGroup)>,
    /// The same for only those that are not passed plainly.
    pub abis: Vec<(usize, Abi)>,
    /// The error for whatever has this list.
    refusal: Option<Diagnostic>,
}

/// The first is empty.
pub struct AttributeLists(Vec<AttributeList>);

enum Group {
    Function,
    Value { index: u64, meaning: Result<ValueGroup> },
}

struct Attribute {
    name: Cow<'static, str>,
    argument: Argument,
}

enum Argument {
    None,
    Number(u64),
    Type(u64),
    /// That of an attribute whose name is a string too.
    Text(Option<Vec<u8>>),
}

impl AttributeLists {
    /// Gives `lower` the groups of functions. `users` are the lists that globals have, each with the
    /// position that its errors get.
    pub fn read(
        outline: &Outline,
        types: &Types,
        users: impl Iterator<Item = (u64, Position)>,
        lower: &mut ModuleLowering,
    ) -> Result<AttributeLists> {
        let lists = outline.records(block::ATTRIBUTE_LISTS)?;
        let mut first_of_list = HashMap::default();
        for (list, at) in users {
            first_of_list.entry(list).or_insert(at);
        }
        let mut first_of_group = HashMap::default();
        for ((_, record), list) in lists.iter().zip(1..) {
            let Some(&at) = first_of_list.get(&list) else { continue };
            for &group in record.rest {
                first_of_group.entry(group).or_insert(at);
            }
        }

        let mut groups = HashMap::default();
        for (code, mut record) in outline.records(block::ATTRIBUTE_GROUPS)?.iter() {
            if code != GROUP_RECORD {
                return Err(unknown_record("a group of attributes", code, record.at));
            }
            let [id, index] = record.take_array()?;
            record.at = first_of_group.get(&id).copied().unwrap_or(record.at);
            let group = if index == FOR_FUNCTION {
                let meaning = function_group(record, &mut lower.module.warnings)?;
                lower.attribute_groups.insert(AttributeGroup(id), meaning);
                Group::Function
            } else {
                Group::Value { index, meaning: value_group(record, types, lower) }
            };
            groups.insert(id, group);
        }

        let mut all = vec![AttributeList::default()];
        for (code, record) in lists.iter() {
            if code != LIST_RECORD {
                return Err(unknown_record("a list of attributes", code, record.at));
            }
            all.push(AttributeList::join(record, &groups)?);
        }
        Ok(AttributeLists(all))
    }

    pub fn settle_calls(&mut self, module: &LoweredModule) {
        for list in &mut self.0 {
            if let Some(call) = list.function.and_then(|group| module.call_group(group)) {
                list.call = call.clone();
            }
        }
    }

    #[inline]
    pub fn get(&self, id: u64, at: Position) -> Result<&AttributeList> {
        let list = self.0.get(id as usize);
        let list = list.ok_or_else(|| damaged(at, "a list of attributes is not defined"))?;
        match &list.refusal {
            None => Ok(list),
            Some(refusal) => Err(moved(refusal, at)),
        }
    }
}

impl AttributeList {
    fn join(record: Operands, groups: &HashMap<u64, Group>) -> Result<AttributeList> {
        let mut list = AttributeList::default();
        for id in record.rest {
            let undefined = || damaged(record.at, "a group of attributes is not defined");
            match *groups.get(id).ok_or_else(undefined)? {
                Group::Function if list.function.is_some() => {
                    return Err(damaged(record.at, "a function has two groups of attributes"));
                }
                Group::Function => list.function = Some(AttributeGroup(*id)),
                Group::Value { meaning: Err(ref refusal), .. } => {
                    list.refusal.get_or_insert_with(|| refusal.clone());
                }
                Group::Value { index: FOR_RESULT, meaning: Ok(group) } => list.result = group,
                Group::Value { index, meaning: Ok(group) } => {
                    let index = index as usize - 1;
                    list.parameters.push((index, group));
                    if group.abi != Abi::default() {
                        list.abis.push((index, group.abi));
                    }
                }
            }
        }
        // A user looks at no more of them than it has parameters.
        list.parameters.sort_by_key(|&(index, _)| index);
        list.abis.sort_by_key(|&(index, _)| index);
        if !list.parameters.is_sorted_by(|left, right| left.0 < right.0) {
            return Err(damaged(record.at, "a parameter has two groups of attributes"));
        }
        Ok(list)
    }
}

fn function_group(
    mut record: Operands,
    warnings: &mut Vec<Diagnostic>,
) -> Result<FunctionAttributes> {
    let mut group = FunctionAttributes::default();
    while !record.is_empty() {
        let Attribute { name, argument } = Attribute::take(&mut record)?;
        let value = match argument {
            Argument::Number(effects) if name == "memory" => Some(spell_memory(effects).into()),
            Argument::Number(number) => Some(number.to_string().into()),
            Argument::Text(text) => text,
            Argument::None | Argument::Type(_) => None,
        };
        group.add(&name, value.as_deref(), record.at, warnings)?;
    }
    Ok(group)
}

/// Each kind of memory has a bit for reading and one for writing, and that of arguments comes first.
fn spell_memory(effects: u64) -> String {
    const ACCESSES: [&str; 4] = ["none", "read", "write", "readwrite"];
    let access = |kind: u32| (effects >> (2 * kind) & 3) as usize;
    // The highest byte has the version of the encoding.
    let others = (1..28).fold(0, |all, kind| all | access(kind));
    format!("{}, argmem: {}", ACCESSES[others], ACCESSES[access(0)])
}

fn value_group(
    mut record: Operands,
    types: &Types,
    lower: &mut ModuleLowering,
) -> Result<ValueGroup> {
    let at = record.at;
    let warnings = &mut lower.module.warnings;
    let mut group = ValueGroup::default();
    let mut passing = ValueAttributes::default();
    while !record.is_empty() {
        let Attribute { name, argument } = Attribute::take(&mut record)?;
        match (&*name, argument) {
            (_, Argument::Text(_)) => warnings.push(Kind::ValueAttribute.warning(&name, at)),
            ("signext", _) => passing.extension = Extension::Sign,
            ("zeroext", _) => passing.extension = Extension::Zero,
            ("sret", _) => passing.passing = Passing::StructReturn,
            // Only that of a `byval` copy matters, and LLVM allows more than legato does.
            ("align", Argument::Number(bytes)) => {
                passing.pointee_align = Some(alignment(bytes.min(Align::MAX.bytes()), at)?);
            }
            ("alignstack", Argument::Number(bytes)) => passing.stack_align = alignment(bytes, at)?,
            ("byval", Argument::Type(ty)) => {
                passing.pass_by_value(lower.types.measures(types.sized(ty, at)?), at)?;
            }
            ("noalias", _) => group.hints.no_alias = true,
            ("nocapture", _) | ("captures", Argument::Number(0)) => {
                group.hints.is_uncaptured = true
            }
            ("elementtype", Argument::Type(ty)) => {
                group.element_bits = match types.plain(ty) {
                    Some(Ty::Value(ty)) if ty.is_scalar_int() || ty == Type::P0 => Some(ty.bits()),
                    _ => None,
                };
            }
            _ => {
                if Kind::ValueAttribute.is_honoured(&name, None, at, warnings)? {
                    return Err(damaged(at, format_args!("`{name}` lacks its argument")));
                }
            }
        }
    }
    Ok(ValueGroup { abi: passing.abi(), ..group })
}

impl Attribute {
    fn take(record: &mut Operands) -> Result<Attribute> {
        const PLAIN: u64 = 0;
        const WITH_NUMBER: u64 = 1;
        const STRING: u64 = 3;
        const STRING_WITH_VALUE: u64 = 4;
        const WITHOUT_TYPE: u64 = 5;
        const WITH_TYPE: u64 = 6;
        const WITH_RANGE: u64 = 7;
        const WITH_RANGES: u64 = 8;

        let form = record.take()?;
        if matches!(form, STRING | STRING_WITH_VALUE) {
            let name = String::from_utf8_lossy(&bytes_of(record.take_terminated()?)).into_owned();
            let value =
                if form == STRING { None } else { Some(bytes_of(record.take_terminated()?)) };
            return Ok(Attribute { name: name.into(), argument: Argument::Text(value) });
        }
        let number = record.take()?;
        let name = match ATTRIBUTES.get((number as usize).wrapping_sub(1)) {
            Some(&name) => name.into(),
            None => format!("#{number}").into(),
        };
        let argument = match form {
            PLAIN | WITHOUT_TYPE => Argument::None,
            WITH_NUMBER => Argument::Number(record.take()?),
            WITH_TYPE => Argument::Type(record.take()?),
            WITH_RANGE | WITH_RANGES => {
                let count = if form == WITH_RANGE { 1 } else { record.take()? };
                let bits = record.take()?;
                for _ in 0..count {
                    record.skip_range(bits)?;
                }
                Argument::None
            }
            _ => return Err(unsupported(record.at, format_args!("this form of `{name}`"))),
        };
        Ok(Attribute { name, argument })
    }
}
