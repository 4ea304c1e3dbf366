//! The entities that are no types: namespaces, functions, globals, imports and the parameters of
//! templates.

use legato_mir::debug::{EntityInfo, Flags, Kind};

use super::entities::EntityReader;
use super::flags;
use crate::lower::metadata::{Metadata, Node};

impl<M: Metadata> EntityReader<'_, M> {
    pub(super) fn namespace(&mut self, node: &impl Node) -> EntityInfo {
        EntityInfo {
            parent: self.entity(node.id("scope")),
            flags: Flags::TRANSPARENT.when(node.is_true("exportSymbols")),
            ..EntityInfo::new(Kind::Namespace, node.string("name"))
        }
    }

    pub(super) fn function(&mut self, node: &impl Node) -> EntityInfo {
        let mut info = self.declared(node, node.flags("flags"));
        let is_definition = node.id("unit").is_some();
        let own_flags = flags::of_subprogram(node.flags("spFlags"));
        info.flags = info.flags | own_flags | Flags::DECLARATION.when(!is_definition);
        let is_virtual = own_flags.has(Flags::VIRTUAL | Flags::PURE_VIRTUAL);
        let slot = is_virtual.then(|| node.number("virtualIndex").unwrap_or(0));
        // All ones say that the slot is not known.
        info.kind = Kind::Function { slot: slot.filter(|&slot| slot != u32::MAX) };
        info.linkage_name = node.string("linkageName");
        info.ty = self.entity(node.id("type"));
        let related =
            if is_definition { node.id("declaration") } else { node.id("containingType") };
        info.related = self.entity(related);
        self.add_parts(&mut info, node, "templateParams");
        // Of what a function retains, only imports matter here, and most modules have none.
        if self.has_imports {
            self.add_parts(&mut info, node, "retainedNodes");
        }
        info
    }

    /// The variable gets its pieces later.
    pub(super) fn global(&mut self, node: &impl Node) -> EntityInfo {
        let mut info = self.declared(node, 0);
        info.kind = Kind::Global(Vec::new());
        info.linkage_name = node.string("linkageName");
        info.flags = Flags::EXTERNAL.when(node.boolean("isLocal") != Some(true))
            | Flags::DECLARATION.when(node.boolean("isDefinition") == Some(false));
        info.ty = self.entity(node.id("type"));
        info.related = self.entity(node.id("declaration"));
        self.add_parts(&mut info, node, "templateParams");
        info
    }

    pub(super) fn import(&mut self, node: &impl Node) -> Option<EntityInfo> {
        let mut info = self.declared(node, 0);
        // A module with a name is an alias of a namespace.
        let is_directive = node.keyword("tag") == "DW_TAG_imported_module" && info.name.is_empty();
        info.kind = if is_directive { Kind::ImportAll } else { Kind::Import };
        info.related = Some(self.entity(node.id("entity"))?);
        Some(info)
    }

    pub(super) fn template_parameter(&mut self, node: &impl Node) -> EntityInfo {
        let kind = match node.keyword("tag") {
            _ if node.kind() == "DITemplateTypeParameter" => Kind::TypeParameter,
            "DW_TAG_GNU_template_parameter_pack" => Kind::ParameterPack,
            "DW_TAG_GNU_template_template_param" => Kind::TemplateParameter(node.string("value")),
            _ => Kind::ValueParameter(node.constant("value")),
        };
        let mut info = EntityInfo::new(kind, node.string("name"));
        info.flags = Flags::DEFAULTED.when(node.is_true("defaulted"));
        info.ty = self.entity(node.id("type"));
        if info.kind == Kind::ParameterPack {
            self.add_parts(&mut info, node, "value");
        }
        info
    }
}
