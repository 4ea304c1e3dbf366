//! Debug information, from LLVM's metadata. What functions share is read first and at once: files,
//! routines, types and globals. All compile units become one.

mod node;
mod scopes;
mod types;

use foldhash::HashMap;
use legato_mir::debug::{File, GlobalInfo, ModuleInfo, Routine, RoutineInfo, SourceType};
use legato_mir::{Module, Symbol};

pub use scopes::Scopes;

use node::{Metadata, Node, NodeId};

/// What each node of the metadata has become in the module's [`ModuleInfo`].
pub struct DebugIndex<'a> {
    metadata: Metadata<'a>,
    files: HashMap<NodeId, File>,
    types: HashMap<NodeId, SourceType>,
    routines: HashMap<NodeId, Routine>,
    /// Whether code is added to keep the addresses of variables that lie outside stack slots.
    pub keeps_addresses: bool,
}

impl<'a> DebugIndex<'a> {
    /// `globals` says where each one's `!dbg` node is named. `None` if there is no compile unit.
    pub fn read(
        text: &'a str,
        module: &mut Module,
        globals: &[(Symbol, usize)],
        keeps_addresses: bool,
    ) -> Option<Self> {
        let metadata = Metadata::index(text);
        let of_kind = |kind| {
            metadata.all.iter().copied().filter(|&id| metadata.kind(id) == kind).collect::<Vec<_>>()
        };
        let [units, files, routines] = ["DICompileUnit", "DIFile", "DISubprogram"].map(of_kind);
        let mut info = ModuleInfo::default();
        let files = add_files(&metadata, &metadata.node(*units.first()?)?, &files, &mut info)?;
        let mut index = DebugIndex {
            metadata,
            files,
            types: HashMap::default(),
            routines: HashMap::default(),
            keeps_addresses,
        };
        index.add_types(&mut info);
        index.routines = (routines.into_iter())
            .filter_map(|id| Some((id, info.routines.push(index.routine(id)?))))
            .collect();
        let is_shared =
            |(symbol, _): &&(Symbol, usize)| module.symbols[*symbol].thread_local.is_none();
        info.globals = globals
            .iter()
            .filter(is_shared)
            .filter_map(|&(symbol, at)| index.global(symbol, at))
            .collect();
        module.debug = info;
        Some(index)
    }

    fn file(&self, node: &Node) -> File {
        node.id("file").and_then(|id| self.files.get(&id)).map_or(File::FIRST, |&file| file)
    }

    fn ty(&self, id: Option<NodeId>) -> Option<SourceType> {
        self.types.get(&id?).copied()
    }

    /// Only a definition belongs to a unit.
    fn routine(&self, id: NodeId) -> Option<RoutineInfo> {
        let node = self.metadata.node(id).filter(|node| node.id("unit").is_some())?;
        let result = node.child("type").and_then(|ty| *ty.ids("types").first()?);
        Some(RoutineInfo {
            name: node.text("name"),
            linkage_name: Some(node.text("linkageName")).filter(|name| !name.is_empty()),
            file: self.file(&node),
            line: node.number("line").unwrap_or(0),
            result: self.ty(result),
        })
    }

    fn global(&self, symbol: Symbol, at: usize) -> Option<GlobalInfo> {
        let node = self.metadata.node(self.metadata.id_at(at)?)?;
        let is_whole = node.child("expr")?.operations().next().is_none();
        let variable = node.child("var").filter(|_| is_whole)?;
        let name = Some(variable.text("name")).filter(|name| !name.is_empty())?;
        Some(GlobalInfo { name, symbol, ty: self.ty(variable.id("type"))? })
    }
}

/// The file of `unit` comes first, and its directory is the one that other paths start from.
fn add_files(
    metadata: &Metadata,
    unit: &Node,
    files: &[NodeId],
    info: &mut ModuleInfo,
) -> Option<HashMap<NodeId, File>> {
    info.directory = unit.child("file")?.text("directory");
    info.language = match unit.word("language").strip_prefix("DW_LANG_") {
        Some("Rust") => Some(0x1c),
        Some(name) if name.starts_with("C_plus_plus") => Some(0x21),
        _ => None,
    };
    let (mut by_path, mut by_node) = (HashMap::default(), HashMap::default());
    for id in unit.id("file").into_iter().chain(files.iter().copied()) {
        let Some(node) = metadata.node(id) else { continue };
        let (directory, name) = (node.text("directory"), node.text("filename"));
        let is_complete =
            directory.is_empty() || directory == info.directory || name.starts_with('/');
        let path = if is_complete { name } else { format!("{directory}/{name}") };
        by_node.insert(
            id,
            *by_path.entry(path).or_insert_with_key(|path: &String| info.files.push(path.clone())),
        );
    }
    Some(by_node)
}
