//! Debug information, from LLVM's metadata. What functions share is read first and at once: files,
//! routines, types and globals. All compile units become one.

pub mod assignments;
pub mod expression;
mod locals;
mod order;
pub mod scopes;
mod types;

use foldhash::HashMap;
use legato_mir::debug::{File, GlobalInfo, ModuleInfo, Routine, RoutineInfo, SourceType};
use legato_mir::{Diagnostic, Position, Symbol};

use super::metadata::{Metadata, Node, NodeId};
use super::module::LoweredModule;

const DW_LANG_RUST: u16 = 0x1c;
const DW_LANG_C_PLUS_PLUS_14: u16 = 0x21;

/// What each node of the metadata has become in the module's [`ModuleInfo`].
pub struct DebugInfo<M> {
    metadata: M,
    files: HashMap<NodeId, File>,
    types: HashMap<NodeId, SourceType>,
    routines: HashMap<NodeId, Routine>,
    locals: locals::Locals,
    /// Whether code is added to keep the addresses of variables that lie outside stack slots.
    keeps_addresses: bool,
}

impl<M: Metadata> DebugInfo<M> {
    /// Fills in the module's [`ModuleInfo`]. `None` if there is no compile unit.
    pub fn lower(metadata: M, lowered: &mut LoweredModule, keeps_addresses: bool) -> Option<Self> {
        let mut info =
            ModuleInfo { version: lowered.module.debug.version, ..ModuleInfo::default() };
        let mut debug = DebugInfo {
            files: add_files(&metadata, &mut info)?,
            metadata,
            types: HashMap::default(),
            routines: HashMap::default(),
            locals: Default::default(),
            keeps_addresses,
        };
        if !debug.add_types(&mut info) {
            let message = "the types of the debug information are too large, so some are left out";
            lowered.module.warnings.push(Diagnostic::new(Position::NONE, message));
        }
        let renamed = order::sort_types(&mut info.types);
        for ty in debug.types.values_mut() {
            *ty = renamed[*ty];
        }
        for id in of_kind(&debug.metadata, "DISubprogram") {
            if let Some(routine) = debug.routine(id) {
                debug.routines.insert(id, info.routines.push(routine));
            }
        }
        debug.add_locals(&mut info);
        for &(symbol, id) in &lowered.described_globals {
            if lowered.module.symbols[symbol].thread_local.is_none() {
                info.globals.extend(debug.global(symbol, id));
            }
        }
        lowered.module.debug = info;
        Some(debug)
    }

    fn file(&self, node: &impl Node) -> File {
        node.id("file").and_then(|id| self.files.get(&id)).map_or(File::FIRST, |&file| file)
    }

    fn ty(&self, id: Option<NodeId>) -> Option<SourceType> {
        self.types.get(&id?).copied()
    }

    /// `None` for a mere declaration, which belongs to no unit.
    fn routine(&self, id: NodeId) -> Option<RoutineInfo> {
        let node = self.metadata.node(id)?;
        node.id("unit")?;
        let result = node.child("type").and_then(|ty| *ty.ids("types").first()?);
        Some(RoutineInfo {
            name: node.string("name"),
            linkage_name: Some(node.string("linkageName")).filter(|name| !name.is_empty()),
            file: self.file(&node),
            line: node.number("line").unwrap_or(0),
            result: self.ty(result),
        })
    }

    /// `None` unless the symbol is the whole of a variable that has a name.
    fn global(&self, symbol: Symbol, id: NodeId) -> Option<GlobalInfo> {
        let node = self.metadata.node(id)?;
        let is_whole = node.child("expr")?.operations().next().is_none();
        let variable = node.child("var")?;
        let name = variable.string("name");
        if !is_whole || name.is_empty() {
            return None;
        }
        Some(GlobalInfo { name, symbol, ty: self.ty(variable.id("type"))? })
    }
}

fn of_kind(metadata: &impl Metadata, wanted: &str) -> Vec<NodeId> {
    metadata.all().filter(|&(_, kind)| kind == wanted).map(|(id, _)| id).collect()
}

/// The first unit's file comes first, and its directory is the one that other paths start from. The
/// other files follow in the order of their paths.
fn add_files(metadata: &impl Metadata, info: &mut ModuleInfo) -> Option<HashMap<NodeId, File>> {
    let any_unit = || of_kind(metadata, "DICompileUnit").first().copied();
    let unit = metadata.node(metadata.first_unit().or_else(any_unit)?)?;
    info.directory = unit.child("file")?.string("directory");
    // A map of prefixes may have emptied it, and the current directory must then not show.
    if info.directory.is_empty() {
        info.directory = ".".into();
    }
    info.command_line = unit.string("flags");
    info.language = match unit.keyword("language").strip_prefix("DW_LANG_") {
        Some("Rust") => Some(DW_LANG_RUST),
        Some(name) if name.starts_with("C_plus_plus") => Some(DW_LANG_C_PLUS_PLUS_14),
        _ => None,
    };
    let path_of = |id: NodeId| {
        let node = metadata.node(id)?;
        let directory = node.string("directory");
        let name = node.string("filename");
        let is_complete =
            directory.is_empty() || directory == info.directory || name.starts_with('/');
        Some((if is_complete { name } else { format!("{directory}/{name}") }, id))
    };
    let own = unit.id("file").and_then(path_of);
    let mut others: Vec<_> = of_kind(metadata, "DIFile").into_iter().filter_map(path_of).collect();
    others.sort_by(|left, right| left.0.cmp(&right.0));
    let mut by_path: HashMap<String, File> = HashMap::default();
    let mut by_node = HashMap::default();
    for (path, id) in own.into_iter().chain(others) {
        let file = by_path.entry(path).or_insert_with_key(|path| info.files.push(path.clone()));
        by_node.insert(id, *file);
    }
    Some(by_node)
}
