//! The types of the source. They refer to each other in any order, so all are numbered first.

use legato_mir::debug::{Encoding, Member, Modifier, ModuleInfo, Shape, TypeInfo};

use super::DebugInfo;
use crate::lower::metadata::{Metadata, Node, NodeId};

/// Types may share a long name or list, and each gets a copy. These bytes bound the copies: so many
/// in any module, and so many more for each node.
const ALLOWANCE: usize = 1 << 24;
const BYTES_PER_NODE: usize = 2048;

impl<M: Metadata> DebugInfo<M> {
    /// Says whether all types have been described. Any others stand for `void`.
    pub(super) fn add_types(&mut self, info: &mut ModuleInfo) -> bool {
        let metadata = &self.metadata;
        let is_type = |&(id, kind): &(NodeId, &str)| match kind {
            "DIBasicType" | "DICompositeType" | "DISubroutineType" => true,
            "DIDerivedType" => metadata.node(id).is_some_and(|node| !is_member(&node)),
            _ => false,
        };
        let ids: Vec<NodeId> = metadata.all().filter(is_type).map(|(id, _)| id).collect();
        let unknown = TypeInfo { name: "void".into(), size: None, shape: Shape::Alias(None) };
        self.types = ids.iter().map(|&id| (id, info.types.push(unknown.clone()))).collect();
        let mut room = ALLOWANCE + BYTES_PER_NODE * self.metadata.all().len();
        for id in ids {
            let known_count = info.types.len();
            let Some(node) = self.metadata.node(id) else { continue };
            let Some(shape) = self.shape(&node, info) else { continue };
            let size = match node.number::<u64>("size") {
                _ if node.has_flag("DIFlagFwdDecl") => None,
                Some(bits) => Some(bits.div_ceil(8)),
                None if matches!(shape, Shape::Struct(_) | Shape::Union(_)) => Some(0),
                None => None,
            };
            let ty = TypeInfo { name: node.string("name"), size, shape };
            let dimensions = (info.types.len() - known_count) * size_of::<TypeInfo>();
            let Some(left) = room.checked_sub(dimensions + footprint(&ty)) else { return false };
            room = left;
            info.types[self.types[&id]] = ty;
        }
        true
    }

    fn shape(&self, node: &impl Node, info: &mut ModuleInfo) -> Option<Shape> {
        let base = self.ty(node.id("baseType"));
        Some(match node.keyword("tag").trim_start_matches("DW_TAG_") {
            _ if node.kind() == "DIBasicType" => {
                encoding(node.keyword("encoding")).map_or(Shape::Pointer(None), Shape::Base)
            }
            _ if node.kind() == "DISubroutineType" => {
                Shape::Function(node.ids("types").into_iter().map(|id| self.ty(id)).collect())
            }
            "pointer_type" => Shape::Pointer(base),
            "typedef" | "template_alias" => Shape::Alias(base),
            "const_type" => Shape::Modified(Modifier::Const, base),
            "volatile_type" => Shape::Modified(Modifier::Volatile, base),
            "restrict_type" => Shape::Modified(Modifier::Restrict, base),
            "atomic_type" => Shape::Modified(Modifier::Atomic, base),
            "reference_type" => Shape::Modified(Modifier::Reference, base),
            "rvalue_reference_type" => Shape::Modified(Modifier::RvalueReference, base),
            "structure_type" | "class_type" => Shape::Struct(self.members(node)),
            "union_type" => Shape::Union(self.members(node)),
            "enumeration_type" => {
                Shape::Enum(node.children("elements").iter().filter_map(enumerator).collect())
            }
            "array_type" => {
                // Each dimension but the outermost becomes a type of its own.
                let dimensions = node.children("elements");
                let (outermost, inner) = dimensions.split_first()?;
                let mut element = base?;
                for dimension in inner.iter().rev() {
                    let shape = Shape::Array { element, length: dimension.number("count") };
                    element = info.types.push(TypeInfo { name: String::new(), size: None, shape });
                }
                Shape::Array { element, length: outermost.number("count") }
            }
            _ => Shape::Struct(Vec::new()),
        })
    }

    /// A base class becomes a member without a name. The variants of a Rust enum all become members.
    fn members(&self, node: &impl Node) -> Vec<Member> {
        let mut members = Vec::new();
        for element in node.children("elements") {
            if element.keyword("tag") == "DW_TAG_variant_part" {
                let discriminator = element.child("discriminator");
                let parts = discriminator.into_iter().chain(element.children("elements"));
                members.extend(parts.filter_map(|part| self.member(&part)));
            } else {
                members.extend(self.member(&element));
            }
        }
        members
    }

    /// `None` unless `node` is a member that lies at a fixed place in the object.
    fn member(&self, node: &impl Node) -> Option<Member> {
        if !is_member(node) || node.has_flag("DIFlagStaticMember") || node.has_flag("DIFlagVirtual")
        {
            return None;
        }
        Some(Member {
            name: node.string("name"),
            ty: self.ty(node.id("baseType"))?,
            bit_offset: node.number("offset").unwrap_or(0),
            bits: if node.has_flag("DIFlagBitField") { node.number("size") } else { None },
        })
    }
}

/// The bytes that the name and the lists of a type take.
fn footprint(ty: &TypeInfo) -> usize {
    let lists = match &ty.shape {
        Shape::Struct(members) | Shape::Union(members) => {
            members.iter().map(|member| size_of_val(member) + member.name.len()).sum()
        }
        Shape::Enum(values) => values.iter().map(|value| size_of_val(value) + value.0.len()).sum(),
        Shape::Function(types) => size_of_val(types.as_slice()),
        _ => 0,
    };
    ty.name.len() + lists
}

fn is_member(node: &impl Node) -> bool {
    matches!(node.keyword("tag"), "DW_TAG_member" | "DW_TAG_inheritance")
}

fn enumerator(node: &impl Node) -> Option<(String, i64)> {
    Some((node.string("name"), node.number::<i128>("value")? as i64))
}

fn encoding(name: &str) -> Option<Encoding> {
    Some(match name.strip_prefix("DW_ATE_")? {
        "boolean" => Encoding::Bool,
        "signed" => Encoding::Signed,
        "signed_char" => Encoding::SignedChar,
        "unsigned_char" => Encoding::UnsignedChar,
        "float" => Encoding::Float,
        "complex_float" => Encoding::Complex,
        "UTF" => Encoding::Unicode,
        _ => Encoding::Unsigned,
    })
}
