//! The nodes of debug information, with their fields by the names that text has.

use std::sync::Arc;

use foldhash::HashMap;
use legato_mir::Position;
use legato_mir::debug::Constant;

use super::{Nodes, Owner};
use crate::bitcode::codes::metadata::*;
use crate::bitcode::container::{Records, bytes_of};
use crate::bitcode::types::Types;
use crate::bitcode::values::{self, Slot, wide_integer};
use crate::lower::metadata::{DebugLocation, Item, Metadata, Node, NodeId};
use crate::lower::types::{Ty, low_128_bits};

/// In the first operand of an enumerator and of a namespace.
const IS_UNSIGNED: u64 = 1 << 1;
const EXPORTS_SYMBOLS: u64 = 1 << 1;

pub struct DebugNodes<'a> {
    nodes: Arc<Nodes<'a>>,
    all: Vec<(NodeId, &'static str)>,
    /// The module's floats and wide integers, by the numbers of their values.
    literals: HashMap<u64, Constant>,
}

pub struct DebugNode<'m, 'a> {
    nodes: &'m Nodes<'a>,
    literals: &'m HashMap<u64, Constant>,
    owner: Owner,
    code: u32,
    operands: &'m [u64],
}

impl<'a> DebugNodes<'a> {
    /// `constants` has the records of the module's constants.
    pub fn index(nodes: Arc<Nodes<'a>>, constants: &Records, types: &Types) -> Self {
        let listed =
            nodes.all().filter(|&(_, code)| !matches!(code, LOCATION | TUPLE | DISTINCT_TUPLE));
        let all = listed.map(|(id, code)| (id, kind(code))).collect();
        let numbered = nodes.values.iter().zip(0..);
        let literals = numbered
            .filter_map(|(slot, number)| Some((number, literal(slot, constants, types)?)))
            .collect();
        DebugNodes { nodes, all, literals }
    }
}

/// The value in `slot`, if it is a scalar that only its record has.
fn literal(slot: &Slot, constants: &Records, types: &Types) -> Option<Constant> {
    let &Slot::Constant { ty, record } = slot else { return None };
    let ty @ Ty::Value(scalar) = types.plain(ty.into())? else { return None };
    if scalar.is_vector() || scalar == legato_mir::Type::P0 || scalar.bits() > u128::BITS {
        return None;
    }
    let value = match values::Constant::read(constants, record, ty, Position::NONE).ok()? {
        values::Constant::Null => 0,
        values::Constant::Literal(words) => low_128_bits(&words),
        _ => return None,
    };
    Constant::new(value, scalar.bits())
}

impl<'a> Metadata for DebugNodes<'a> {
    type Node<'m>
        = DebugNode<'m, 'a>
    where
        Self: 'm;

    fn all(&self) -> impl ExactSizeIterator<Item = (NodeId, &str)> {
        self.all.iter().copied()
    }

    fn units(&self) -> Vec<NodeId> {
        let mut lists = self.nodes.named_lists();
        let found = lists.find(|(name, ..)| bytes_of(name) == b"llvm.dbg.cu");
        found.map_or_else(Vec::new, |(_, units, _)| units)
    }

    #[inline]
    fn node(&self, id: NodeId) -> Option<DebugNode<'_, 'a>> {
        DebugNode::new(&self.nodes, &self.literals, id)
    }

    #[inline]
    fn location(&self, id: NodeId) -> Option<DebugLocation> {
        DebugLocation::of(&self.node(id)?)
    }
}

/// Only the kinds that the lowering tells apart have names.
fn kind(code: u32) -> &'static str {
    match code {
        TUPLE | DISTINCT_TUPLE => "",
        FILE => "DIFile",
        COMPILE_UNIT => "DICompileUnit",
        SUBPROGRAM => "DISubprogram",
        LEXICAL_BLOCK_FILE => "DILexicalBlockFile",
        BASIC_TYPE => "DIBasicType",
        DERIVED_TYPE => "DIDerivedType",
        COMPOSITE_TYPE => "DICompositeType",
        SUBROUTINE_TYPE => "DISubroutineType",
        LOCAL_VARIABLE => "DILocalVariable",
        LEXICAL_BLOCK => "DILexicalBlock",
        SUBRANGE => "DISubrange",
        ENUMERATOR => "DIEnumerator",
        NAMESPACE => "DINamespace",
        TEMPLATE_TYPE => "DITemplateTypeParameter",
        TEMPLATE_VALUE => "DITemplateValueParameter",
        GLOBAL_VARIABLE => "DIGlobalVariable",
        IMPORTED_ENTITY => "DIImportedEntity",
        _ => "DINode",
    }
}

/// The index of a field among the operands. It has only those that the lowering asks for.
#[inline(always)]
fn index_of(field: &str, code: u32) -> Option<usize> {
    Some(match (field, code) {
        ("align", BASIC_TYPE) => 4,
        ("align", DERIVED_TYPE | COMPOSITE_TYPE | LOCAL_VARIABLE) => 8,
        ("align", GLOBAL_VARIABLE) => 11,
        ("arg", LOCAL_VARIABLE) => 6,
        ("baseType", DERIVED_TYPE | COMPOSITE_TYPE) => 6,
        ("cc", SUBROUTINE_TYPE) => 3,
        ("column", LOCATION) => 2,
        ("column", LEXICAL_BLOCK) => 4,
        ("containingType", SUBPROGRAM) => 8,
        ("count", SUBRANGE) => 1,
        ("declaration", GLOBAL_VARIABLE) => 9,
        ("declaration", SUBPROGRAM) => 14,
        ("defaulted", TEMPLATE_TYPE) => 3,
        ("defaulted", TEMPLATE_VALUE) => 4,
        ("directory", FILE) => 2,
        ("discriminator", COMPOSITE_TYPE) => 16,
        ("elements", COMPOSITE_TYPE) => 11,
        ("encoding", BASIC_TYPE) => 5,
        ("entity", IMPORTED_ENTITY) => 3,
        ("enums", COMPILE_UNIT) => 9,
        ("expr", GLOBAL_VARIABLE_EXPRESSION) => 2,
        ("extraData", DERIVED_TYPE) => 11,
        ("file", COMPILE_UNIT | LEXICAL_BLOCK | LEXICAL_BLOCK_FILE) => 2,
        ("file", DERIVED_TYPE | COMPOSITE_TYPE | LOCAL_VARIABLE) => 3,
        ("file", SUBPROGRAM | GLOBAL_VARIABLE) => 4,
        ("file", IMPORTED_ENTITY) => 6,
        ("filename", FILE) => 1,
        ("flags", SUBROUTINE_TYPE) => 1,
        ("flags", COMPILE_UNIT) => 5,
        ("flags", BASIC_TYPE) => 6,
        ("flags", LOCAL_VARIABLE) => 7,
        ("flags", DERIVED_TYPE | COMPOSITE_TYPE) => 10,
        ("flags", SUBPROGRAM) => 11,
        ("globals", COMPILE_UNIT) => 12,
        ("imports", COMPILE_UNIT) => 13,
        ("inlinedAt", LOCATION) => 4,
        ("isDefinition", GLOBAL_VARIABLE) => 8,
        ("isLocal", GLOBAL_VARIABLE) => 7,
        ("isOptimized", COMPILE_UNIT) => 4,
        ("language", COMPILE_UNIT) => 1,
        ("line", LOCATION) => 1,
        ("line", LEXICAL_BLOCK) => 3,
        ("line", DERIVED_TYPE | COMPOSITE_TYPE | LOCAL_VARIABLE | IMPORTED_ENTITY) => 4,
        ("line", SUBPROGRAM | GLOBAL_VARIABLE) => 5,
        ("linkageName", SUBPROGRAM | GLOBAL_VARIABLE) => 3,
        ("lowerBound", SUBRANGE) => 2,
        ("name", TEMPLATE_TYPE) => 1,
        ("name", ENUMERATOR | BASIC_TYPE | DERIVED_TYPE | COMPOSITE_TYPE) => 2,
        ("name", SUBPROGRAM | NAMESPACE | TEMPLATE_VALUE | GLOBAL_VARIABLE) => 2,
        ("name", LOCAL_VARIABLE) => 2,
        ("name", IMPORTED_ENTITY) => 5,
        ("offset", DERIVED_TYPE) => 9,
        ("retainedNodes", SUBPROGRAM) => 15,
        ("retainedTypes", COMPILE_UNIT) => 10,
        ("scope", SUBPROGRAM | LEXICAL_BLOCK | LEXICAL_BLOCK_FILE | NAMESPACE) => 1,
        ("scope", GLOBAL_VARIABLE | LOCAL_VARIABLE) => 1,
        ("scope", IMPORTED_ENTITY) => 2,
        ("scope", LOCATION) => 3,
        ("scope", DERIVED_TYPE | COMPOSITE_TYPE) => 5,
        ("scopeLine", SUBPROGRAM) => 7,
        ("size", BASIC_TYPE) => 3,
        ("size", DERIVED_TYPE | COMPOSITE_TYPE) => 7,
        ("spFlags", SUBPROGRAM) => 9,
        ("tag", BASIC_TYPE | DERIVED_TYPE | COMPOSITE_TYPE | TEMPLATE_VALUE) => 1,
        ("tag", IMPORTED_ENTITY) => 1,
        ("templateParams", GLOBAL_VARIABLE) => 10,
        ("templateParams", SUBPROGRAM) => 13,
        ("templateParams", COMPOSITE_TYPE) => 14,
        ("type", TEMPLATE_TYPE) => 2,
        ("type", TEMPLATE_VALUE) => 3,
        ("type", LOCAL_VARIABLE) => 5,
        ("type", SUBPROGRAM | GLOBAL_VARIABLE) => 6,
        ("types", SUBROUTINE_TYPE) => 2,
        ("unit", SUBPROGRAM) => 12,
        ("upperBound", SUBRANGE) => 3,
        ("value", TEMPLATE_VALUE) => 5,
        ("var", GLOBAL_VARIABLE_EXPRESSION) => 1,
        ("virtualIndex", SUBPROGRAM) => 10,
        ("vtableHolder", COMPOSITE_TYPE) => 13,
        _ => return None,
    })
}

impl<'m, 'a> DebugNode<'m, 'a> {
    #[inline]
    fn new(nodes: &'m Nodes<'a>, literals: &'m HashMap<u64, Constant>, id: NodeId) -> Option<Self> {
        let (code, operands) = nodes.record(id)?;
        Some(DebugNode { nodes, literals, owner: Owner::of(id), code, operands })
    }

    #[inline(always)]
    fn operand(&self, field: &str) -> Option<u64> {
        self.operands.get(index_of(field, self.code)?).copied()
    }

    #[inline(always)]
    fn item(&self, field: &str) -> Option<Item<'a>> {
        Some(self.nodes.item(self.id(field)?))
    }

    /// A field that wraps a constant.
    #[inline(always)]
    fn wrapped_number(&self, field: &str) -> Option<i128> {
        match self.item(field)? {
            Item::Integer { value, .. } => Some(value.into()),
            _ => None,
        }
    }

    /// From LLVM 21 on, a size or an offset is metadata, which a bit of the first operand tells.
    #[inline(always)]
    fn measure(&self, field: &str) -> Option<i128> {
        let bit = if self.code == COMPOSITE_TYPE { 1 << 2 } else { 1 << 1 };
        if self.operands.first()? & bit == 0 {
            return self.operand(field).map(i128::from);
        }
        self.wrapped_number(field).map(|bits| (bits as u64).into())
    }

    /// The constant that a node wraps.
    fn wrapped_constant(&self, id: NodeId) -> Option<Constant> {
        match self.nodes.item(id) {
            Item::Integer { bits, value } => Constant::new(i128::from(value) as u128, bits),
            _ => self.literals.get(&self.nodes.value(id)?).copied(),
        }
    }

    fn enumerator_value(&self) -> Option<Constant> {
        let &[flags, bits, _name, ref words @ ..] = self.operands else { return None };
        let bits = bits.min(u128::BITS.into()) as u32;
        let stated = Constant::new(low_128_bits(&wide_integer(words, bits)), bits)?;
        let is_signed = flags & IS_UNSIGNED == 0;
        let value = if is_signed { stated.signed() as u128 } else { stated.unsigned() };
        Constant::new(value, u128::BITS)
    }
}

impl Node for DebugNode<'_, '_> {
    fn kind(&self) -> &str {
        kind(self.code)
    }

    #[inline(always)]
    fn keyword(&self, field: &str) -> &str {
        match (field, self.operand(field)) {
            ("tag", Some(tag)) => tag_name(tag),
            ("encoding", Some(encoding)) => encoding_name(encoding),
            ("cc", Some(0x03)) => "DW_CC_nocall",
            _ => "",
        }
    }

    #[inline(always)]
    fn number<T: TryFrom<i128>>(&self, field: &str) -> Option<T> {
        // Text leaves out most fields that are zero.
        let number = match field {
            "count" | "lowerBound" | "upperBound" => self.wrapped_number(field)?,
            "size" | "offset" => self.measure(field).filter(|&bits| bits != 0)?,
            _ => self.operand(field).filter(|&number| number != 0)?.into(),
        };
        number.try_into().ok()
    }

    #[inline(always)]
    fn string(&self, field: &str) -> String {
        match self.item(field) {
            Some(Item::String(bytes)) => str::from_utf8(bytes).unwrap_or_default().to_owned(),
            _ => String::new(),
        }
    }

    #[inline(always)]
    fn constant(&self, field: &str) -> Option<Constant> {
        if self.code == ENUMERATOR {
            return self.enumerator_value();
        }
        self.wrapped_constant(self.id(field)?)
    }

    #[inline(always)]
    fn boolean(&self, field: &str) -> Option<bool> {
        let bits = match (field, self.code) {
            ("isUnsigned", ENUMERATOR) => self.operands.first()? & IS_UNSIGNED,
            ("exportSymbols", NAMESPACE) => self.operands.first()? & EXPORTS_SYMBOLS,
            _ => self.operand(field)?,
        };
        Some(bits != 0)
    }

    #[inline(always)]
    fn flags(&self, field: &str) -> u32 {
        self.operand(field).unwrap_or(0) as u32
    }

    #[inline(always)]
    fn id(&self, field: &str) -> Option<NodeId> {
        let operand = self.operand(field)?;
        // A location's scope is never null.
        if self.code == LOCATION && field == "scope" {
            return Some(self.nodes.id(self.owner, operand));
        }
        self.nodes.optional_id(self.owner, operand)
    }

    #[inline(always)]
    fn child(&self, field: &str) -> Option<Self> {
        DebugNode::new(self.nodes, self.literals, self.id(field)?)
    }

    #[inline(always)]
    fn ids(&self, field: &str) -> Vec<Option<NodeId>> {
        let members = self.id(field).and_then(|tuple| self.nodes.members(tuple));
        members.map(Iterator::collect).unwrap_or_default()
    }

    fn operations(&self) -> impl Iterator<Item = u64> {
        // The first operand has flags. Any other kind of node is an operation that is not known.
        let items = if self.code == EXPRESSION { self.operands.get(1..) } else { None };
        items.unwrap_or(&[0]).iter().copied()
    }
}

fn tag_name(tag: u64) -> &'static str {
    match tag {
        0x01 => "DW_TAG_array_type",
        0x02 => "DW_TAG_class_type",
        0x04 => "DW_TAG_enumeration_type",
        0x08 => "DW_TAG_imported_declaration",
        0x0d => "DW_TAG_member",
        0x0f => "DW_TAG_pointer_type",
        0x10 => "DW_TAG_reference_type",
        0x13 => "DW_TAG_structure_type",
        0x16 => "DW_TAG_typedef",
        0x17 => "DW_TAG_union_type",
        0x1c => "DW_TAG_inheritance",
        0x1f => "DW_TAG_ptr_to_member_type",
        0x26 => "DW_TAG_const_type",
        0x33 => "DW_TAG_variant_part",
        0x34 => "DW_TAG_variable",
        0x35 => "DW_TAG_volatile_type",
        0x37 => "DW_TAG_restrict_type",
        0x3a => "DW_TAG_imported_module",
        0x42 => "DW_TAG_rvalue_reference_type",
        0x43 => "DW_TAG_template_alias",
        0x47 => "DW_TAG_atomic_type",
        0x4b => "DW_TAG_immutable_type",
        0x4106 => "DW_TAG_GNU_template_template_param",
        0x4107 => "DW_TAG_GNU_template_parameter_pack",
        _ => "",
    }
}

fn encoding_name(encoding: u64) -> &'static str {
    match encoding {
        0x02 => "DW_ATE_boolean",
        0x03 => "DW_ATE_complex_float",
        0x04 => "DW_ATE_float",
        0x05 => "DW_ATE_signed",
        0x06 => "DW_ATE_signed_char",
        0x08 => "DW_ATE_unsigned_char",
        0x10 => "DW_ATE_UTF",
        // The lowering takes all others that DWARF names for unsigned.
        0x01..=0x12 => "DW_ATE_unsigned",
        _ => "",
    }
}
