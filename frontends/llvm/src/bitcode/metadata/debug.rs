//! The nodes of debug information, with their fields by the names that text has.

use std::sync::Arc;

use super::{Nodes, Owner};
use crate::bitcode::codes::metadata::*;
use crate::bitcode::container::bytes_of;
use crate::bitcode::values::wide_integer;
use crate::lower::metadata::{Item, Metadata, Node, NodeId};

pub struct DebugNodes<'a> {
    nodes: Arc<Nodes<'a>>,
    all: Vec<(NodeId, &'static str)>,
}

pub struct DebugNode<'m, 'a> {
    nodes: &'m Nodes<'a>,
    owner: Owner,
    code: u32,
    operands: &'m [u64],
}

impl<'a> DebugNodes<'a> {
    pub fn index(nodes: Arc<Nodes<'a>>) -> Self {
        let all = nodes.all().map(|(id, code)| (id, kind(code))).collect();
        DebugNodes { nodes, all }
    }
}

impl<'a> Metadata for DebugNodes<'a> {
    type Node<'m>
        = DebugNode<'m, 'a>
    where
        Self: 'm;

    fn all(&self) -> impl ExactSizeIterator<Item = (NodeId, &str)> {
        self.all.iter().copied()
    }

    fn first_unit(&self) -> Option<NodeId> {
        let mut lists = self.nodes.named_lists();
        let (_, units, _) = lists.find(|(name, ..)| bytes_of(name) == b"llvm.dbg.cu")?;
        units.first().copied()
    }

    fn node(&self, id: NodeId) -> Option<DebugNode<'_, 'a>> {
        DebugNode::new(&self.nodes, id)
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
        _ => "DINode",
    }
}

/// The index of a field among the operands. It has only those that the lowering asks for.
#[inline(always)]
fn index_of(field: &str, code: u32) -> Option<usize> {
    Some(match (field, code) {
        ("arg", LOCAL_VARIABLE) => 6,
        ("baseType", DERIVED_TYPE | COMPOSITE_TYPE) => 6,
        ("column", LOCATION) => 2,
        ("count", SUBRANGE) => 1,
        ("directory", FILE) => 2,
        ("discriminator", COMPOSITE_TYPE) => 16,
        ("elements", COMPOSITE_TYPE) => 11,
        ("encoding", BASIC_TYPE) => 5,
        ("expr", GLOBAL_VARIABLE_EXPRESSION) => 2,
        ("file", COMPILE_UNIT | LEXICAL_BLOCK | LEXICAL_BLOCK_FILE) => 2,
        ("file", LOCAL_VARIABLE) => 3,
        ("file", SUBPROGRAM) => 4,
        ("filename", FILE) => 1,
        ("flags", SUBROUTINE_TYPE) => 1,
        ("flags", COMPILE_UNIT) => 5,
        ("flags", BASIC_TYPE) => 6,
        ("flags", LOCAL_VARIABLE) => 7,
        ("flags", DERIVED_TYPE | COMPOSITE_TYPE) => 10,
        ("inlinedAt", LOCATION) => 4,
        ("language", COMPILE_UNIT) => 1,
        ("line", LOCATION) => 1,
        ("line", LOCAL_VARIABLE) => 4,
        ("line", SUBPROGRAM) => 5,
        ("linkageName", SUBPROGRAM) => 3,
        ("name", BASIC_TYPE | DERIVED_TYPE | COMPOSITE_TYPE | ENUMERATOR) => 2,
        ("name", SUBPROGRAM | GLOBAL_VARIABLE | LOCAL_VARIABLE) => 2,
        ("offset", DERIVED_TYPE) => 9,
        ("scope", LEXICAL_BLOCK | LEXICAL_BLOCK_FILE | LOCAL_VARIABLE) => 1,
        ("scope", LOCATION) => 3,
        ("size", BASIC_TYPE) => 3,
        ("size", DERIVED_TYPE | COMPOSITE_TYPE) => 7,
        ("tag", BASIC_TYPE | DERIVED_TYPE | COMPOSITE_TYPE) => 1,
        ("type", LOCAL_VARIABLE) => 5,
        ("type", SUBPROGRAM | GLOBAL_VARIABLE) => 6,
        ("types", SUBROUTINE_TYPE) => 2,
        ("unit", SUBPROGRAM) => 12,
        ("var", GLOBAL_VARIABLE_EXPRESSION) => 1,
        _ => return None,
    })
}

impl<'m, 'a> DebugNode<'m, 'a> {
    #[inline]
    fn new(nodes: &'m Nodes<'a>, id: NodeId) -> Option<Self> {
        let (code, operands) = nodes.record(id)?;
        Some(DebugNode { nodes, owner: Owner::of(id), code, operands })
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
    fn wrapped_number(&self, field: &str) -> Option<i128> {
        match self.item(field)? {
            Item::Integer { value, .. } => Some(value.into()),
            _ => None,
        }
    }

    /// From LLVM 21 on, a size or an offset is metadata, which a bit of the first operand tells.
    fn measure(&self, field: &str) -> Option<i128> {
        let bit = if self.code == COMPOSITE_TYPE { 1 << 2 } else { 1 << 1 };
        if self.operands.first()? & bit == 0 {
            return self.operand(field).map(i128::from);
        }
        self.wrapped_number(field).map(|bits| (bits as u64).into())
    }

    fn enumerator_value(&self) -> Option<i128> {
        const IS_UNSIGNED: u64 = 1 << 1;
        let (ENUMERATOR, &[flags, bits @ 1..=128, _name, ref words @ ..]) =
            (self.code, self.operands)
        else {
            return None;
        };
        let words = wide_integer(words, u128::BITS);
        let spare_bits = u128::BITS - bits as u32;
        let raised = (u128::from(words[1]) << 64 | u128::from(words[0])) << spare_bits;
        if flags & IS_UNSIGNED == 0 {
            Some(raised as i128 >> spare_bits)
        } else {
            (raised >> spare_bits).try_into().ok()
        }
    }
}

impl Node for DebugNode<'_, '_> {
    fn kind(&self) -> &str {
        kind(self.code)
    }

    #[inline]
    fn keyword(&self, field: &str) -> &str {
        match (field, self.operand(field)) {
            ("tag", Some(tag)) => tag_name(tag),
            ("encoding", Some(encoding)) => encoding_name(encoding),
            ("language", Some(0x1c)) => "DW_LANG_Rust",
            ("language", Some(0x04 | 0x19 | 0x1a | 0x21 | 0x2a | 0x2b)) => "DW_LANG_C_plus_plus",
            _ => "",
        }
    }

    #[inline(always)]
    fn number<T: TryFrom<i128>>(&self, field: &str) -> Option<T> {
        // Text leaves out most fields that are zero.
        let number = match field {
            "count" => self.wrapped_number(field)?,
            "value" => self.enumerator_value()?,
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

    #[inline]
    fn has_flag(&self, flag: &str) -> bool {
        const FORWARD: u64 = 1 << 2;
        const VIRTUAL: u64 = 1 << 5;
        let flags = self.operand("flags").unwrap_or(0);
        match flag {
            // The two together are a flag of their own.
            "DIFlagFwdDecl" => flags & (FORWARD | VIRTUAL) == FORWARD,
            "DIFlagVirtual" => flags & (FORWARD | VIRTUAL) == VIRTUAL,
            "DIFlagArtificial" => flags & 1 << 6 != 0,
            "DIFlagStaticMember" => flags & 1 << 12 != 0,
            "DIFlagBitField" => flags & 1 << 19 != 0,
            _ => false,
        }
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
        DebugNode::new(self.nodes, self.id(field)?)
    }

    #[inline]
    fn ids(&self, field: &str) -> Vec<Option<NodeId>> {
        let members = self.id(field).and_then(|tuple| self.nodes.members(tuple));
        members.map(Iterator::collect).unwrap_or_default()
    }

    fn children(&self, field: &str) -> Vec<Self> {
        self.ids(field).into_iter().filter_map(|id| DebugNode::new(self.nodes, id?)).collect()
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
        0x0d => "DW_TAG_member",
        0x0f => "DW_TAG_pointer_type",
        0x10 => "DW_TAG_reference_type",
        0x13 => "DW_TAG_structure_type",
        0x16 => "DW_TAG_typedef",
        0x17 => "DW_TAG_union_type",
        0x1c => "DW_TAG_inheritance",
        0x26 => "DW_TAG_const_type",
        0x33 => "DW_TAG_variant_part",
        0x35 => "DW_TAG_volatile_type",
        0x37 => "DW_TAG_restrict_type",
        0x42 => "DW_TAG_rvalue_reference_type",
        0x43 => "DW_TAG_template_alias",
        0x47 => "DW_TAG_atomic_type",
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
