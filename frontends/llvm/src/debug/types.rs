//! The types of the source. They refer to each other in any order, so all are numbered first.

use legato_mir::debug::{Encoding, Member, Modifier, ModuleInfo, Shape, TypeInfo};

use super::DebugIndex;
use super::node::Node;

impl DebugIndex<'_> {
    pub(super) fn add_types(&mut self, info: &mut ModuleInfo) {
        let metadata = &self.metadata;
        let is_type = |&id: &_| match metadata.kind(id) {
            "DIBasicType" | "DICompositeType" | "DISubroutineType" => true,
            "DIDerivedType" => metadata.node(id).is_some_and(|node| !is_member(&node)),
            _ => false,
        };
        let nodes: Vec<_> = metadata.all.iter().copied().filter(is_type).collect();
        let unknown = TypeInfo { name: "void".into(), size: None, shape: Shape::Alias(None) };
        self.types = nodes.iter().map(|&id| (id, info.types.push(unknown.clone()))).collect();
        for id in nodes {
            let Some(node) = self.metadata.node(id) else { continue };
            let Some(shape) = self.shape(&node, info) else { continue };
            let size = match shape {
                Shape::Struct(_) | Shape::Union(_) if !node.has_flag("DIFlagFwdDecl") => Some(0),
                _ => None,
            };
            let stated = node.number::<u64>("size").filter(|_| !node.has_flag("DIFlagFwdDecl"));
            let size = stated.map(|bits| bits.div_ceil(8)).or(size);
            info.types[self.types[&id]] = TypeInfo { name: node.text("name"), size, shape };
        }
    }

    fn shape(&self, node: &Node, info: &mut ModuleInfo) -> Option<Shape> {
        let base = self.ty(node.id("baseType"));
        Some(match node.word("tag").trim_start_matches("DW_TAG_") {
            _ if node.kind == "DIBasicType" => {
                encoding(node.word("encoding")).map_or(Shape::Pointer(None), Shape::Base)
            }
            _ if node.kind == "DISubroutineType" => {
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
                let value =
                    |item: Node| Some((item.text("name"), item.number::<i128>("value")? as i64));
                Shape::Enum(node.children("elements").filter_map(value).collect())
            }
            "array_type" => {
                let mut lengths = node.children("elements").map(|range| range.number("count"));
                let (length, inner): (_, Vec<_>) = (lengths.next()?, lengths.collect());
                let element = inner.into_iter().rfold(base?, |element, length| {
                    let shape = Shape::Array { element, length };
                    info.types.push(TypeInfo { name: String::new(), size: None, shape })
                });
                Shape::Array { element, length }
            }
            _ => Shape::Struct(Vec::new()),
        })
    }

    /// A base class becomes a member without a name. The variants of a Rust enum all become members.
    fn members(&self, node: &Node) -> Vec<Member> {
        let parts = node.children("elements").flat_map(|part| match part.word("tag") {
            "DW_TAG_variant_part" => {
                part.child("discriminator").into_iter().chain(part.children("elements")).collect()
            }
            _ => vec![part],
        });
        let is_placed = |part: &Node| {
            is_member(part)
                && !part.has_flag("DIFlagStaticMember")
                && !part.has_flag("DIFlagVirtual")
        };
        let member = |part: Node| {
            Some(Member {
                name: part.text("name"),
                ty: self.ty(part.id("baseType"))?,
                bit_offset: part.number("offset").unwrap_or(0),
                bits: part.number("size").filter(|_| part.has_flag("DIFlagBitField")),
            })
        };
        parts.filter(is_placed).filter_map(member).collect()
    }
}

fn is_member(node: &Node) -> bool {
    matches!(node.word("tag"), "DW_TAG_member" | "DW_TAG_inheritance")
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
