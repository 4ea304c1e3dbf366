//! The types of the source, and their members.

use legato_mir::Id;
use legato_mir::debug::{Encoding, EntityInfo, Flags, Kind, Length, Local, Modifier};

use super::entities::EntityReader;
use super::flags;
use crate::lower::metadata::{Metadata, Node};

impl<M: Metadata> EntityReader<'_, M> {
    pub(super) fn derived_type(&mut self, node: &impl Node) -> Option<EntityInfo> {
        let flag_bits = node.flags("flags");
        let offset = || node.number("offset").unwrap_or(0);
        let kind = match node.keyword("tag").strip_prefix("DW_TAG_")? {
            "member" if flag_bits & flags::STATIC_MEMBER == 0 => field(node, flag_bits),
            "member" | "variable" => Kind::StaticMember(node.constant("extraData")),
            // This one offset counts bytes.
            "inheritance" if flag_bits & flags::VIRTUAL != 0 => Kind::VirtualBaseClass(offset()),
            "inheritance" => Kind::BaseClass(offset() / 8),
            "pointer_type" => Kind::Pointer,
            "ptr_to_member_type" => Kind::PointerToMember,
            "typedef" | "template_alias" | "immutable_type" => Kind::Alias,
            "const_type" => Kind::Modified(Modifier::Const),
            "volatile_type" => Kind::Modified(Modifier::Volatile),
            "restrict_type" => Kind::Modified(Modifier::Restrict),
            "atomic_type" => Kind::Modified(Modifier::Atomic),
            "reference_type" => Kind::Modified(Modifier::Reference),
            "rvalue_reference_type" => Kind::Modified(Modifier::RvalueReference),
            _ => return None,
        };
        let mut info = self.declared(node, flag_bits);
        info.ty = self.entity(node.id("baseType"));
        match kind {
            Kind::PointerToMember => info.related = self.entity(node.id("extraData")),
            Kind::StaticMember(_) => info.flags = info.flags | Flags::EXTERNAL | Flags::DECLARATION,
            _ => {}
        }
        info.kind = kind;
        Some(info)
    }

    pub(super) fn composite_type(&mut self, node: &impl Node) -> Option<EntityInfo> {
        let flag_bits = node.flags("flags");
        let mut info = self.declared(node, flag_bits);
        info.kind = match node.keyword("tag").strip_prefix("DW_TAG_")? {
            "structure_type" => Kind::Struct,
            "class_type" => Kind::Class,
            "union_type" => Kind::Union,
            "enumeration_type" => Kind::Enum,
            "array_type" => Kind::Array,
            "variant_part" => Kind::VariantPart,
            _ => return None,
        };
        let is_forward = flag_bits & flags::FORWARD != 0;
        info.flags = info.flags | Flags::DECLARATION.when(is_forward);
        info.size = match info.kind {
            Kind::Array if !info.flags.has(Flags::VECTOR) => None,
            Kind::VariantPart => None,
            Kind::Enum if is_forward => size(node),
            _ if is_forward => None,
            _ => size(node).or(Some(0)),
        };
        info.ty = self.entity(node.id("baseType"));
        if info.kind == Kind::VariantPart {
            info.related = self.entity(node.id("discriminator"));
            info.parts.extend(info.related);
        } else {
            info.related = self.entity(node.id("vtableHolder"));
        }
        self.add_parts(&mut info, node, "templateParams");
        self.add_parts(&mut info, node, "elements");
        Some(info)
    }

    pub(super) fn signature(&mut self, node: &impl Node) -> EntityInfo {
        let mut info = EntityInfo::new(Kind::Signature, "");
        let is_callable = node.keyword("cc") != "DW_CC_nocall";
        info.flags = flags::common(node.flags("flags")) | Flags::NOT_CALLABLE.when(!is_callable);
        let types = self.list(node, "types");
        let (&result, parameters) = types.split_first().unwrap_or((&None, &[]));
        info.ty = result;
        info.parts = parameters.iter().flatten().copied().collect();
        // A null stands for `...`. If there is nothing else, that is C's `int f()`.
        let is_variadic = info.parts.len() < parameters.len();
        let is_prototyped = !is_variadic || !info.parts.is_empty();
        info.flags =
            info.flags | Flags::VARIADIC.when(is_variadic) | Flags::PROTOTYPED.when(is_prototyped);
        info
    }

    pub(super) fn dimension(&mut self, node: &impl Node) -> EntityInfo {
        let first = node.number::<i64>("lowerBound");
        let length = if let Some(count) = node.number::<i64>("count") {
            u64::try_from(count).map_or(Length::Unknown, Length::Fixed)
        } else if let Some(variable) = node.id("count") {
            self.lengths.push(variable);
            Length::Variable(Local::new(self.lengths.len() - 1))
        } else if let Some((first, last)) = first.zip(node.number::<i64>("upperBound")) {
            let count = i128::from(last) - i128::from(first) + 1;
            u64::try_from(count).map_or(Length::Unknown, Length::Fixed)
        } else {
            Length::Unknown
        };
        EntityInfo::new(Kind::Dimension { first, length }, "")
    }
}

fn field(node: &impl Node, flag_bits: u32) -> Kind {
    let bit_offset = node.number("offset").unwrap_or(0);
    if flag_bits & flags::BIT_FIELD != 0 {
        let bits = node.number("size").filter(|&bits| bits != 0);
        Kind::Field { bit_offset, bits, discriminant: None }
    } else {
        Kind::Field { bit_offset, bits: None, discriminant: node.constant("extraData") }
    }
}

/// In bytes; `None` if it is zero.
fn size(node: &impl Node) -> Option<u64> {
    node.number::<u64>("size").filter(|&bits| bits != 0).map(|bits| bits.div_ceil(8))
}

pub fn basic_type(node: &impl Node) -> EntityInfo {
    let name = node.string("name");
    match encoding(node.keyword("encoding")) {
        Some(encoding) => {
            let size = size(node).or(Some(0));
            EntityInfo { size, ..EntityInfo::new(Kind::Base(encoding), name) }
        }
        None => EntityInfo::new(Kind::Unspecified, name),
    }
}

pub fn enumerator(node: &impl Node) -> Option<EntityInfo> {
    let kind = Kind::Enumerator(node.constant("value")?);
    let flags = Flags::UNSIGNED.when(node.is_true("isUnsigned"));
    Some(EntityInfo { flags, ..EntityInfo::new(kind, node.string("name")) })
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
