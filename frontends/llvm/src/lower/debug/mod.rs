//! Debug information, from LLVM's metadata. What functions share is read first and at once: files,
//! entities, routines and local variables. All compile units become one.

pub mod assignments;
mod declarations;
mod entities;
pub mod expression;
pub mod flags;
mod globals;
mod language;
mod limits;
mod locals;
mod merge;
pub mod scopes;
mod types;

use foldhash::{HashMap, HashSet};
use legato_mir::debug::{Entity, File, Kind, Length, ModuleInfo, Routine, RoutineInfo, SourceType};
use legato_mir::{Diagnostic, Id, Position};

use super::metadata::{Metadata, Node, NodeId};
use super::module::LoweredModule;
use entities::EntityReader;
use limits::Allowance;

/// What each node of the metadata has become in the module's [`ModuleInfo`].
pub struct DebugInfo<M> {
    metadata: M,
    files: HashMap<NodeId, File>,
    entities: HashMap<NodeId, Option<Entity>>,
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
        let units = units(&metadata);
        let files = add_files(&metadata, units.first()?, &mut info)?;
        info.command_line = units[0].string("flags");
        info.language = language::of_units(&units);

        let mut reader = EntityReader::new(&metadata, &files);
        let roots = reader.find_roots(&units, &lowered.described_globals);
        drop(units);
        let allowance = Allowance::for_nodes(metadata.all().len());
        let are_all_read = reader.read_all(allowance);
        info.roots = reader.attach_roots(roots);
        let routines = add_routines(&reader, &mut info);
        let EntityReader { entities, by_node, lengths, .. } = reader;
        info.entities = entities;
        limits::limit_nesting(&mut info.entities);
        let have_all_parts = limits::limit_parts(&mut info.entities, allowance);
        if !are_all_read || !have_all_parts {
            let message = "the types of the debug information are too large, so some are left out";
            lowered.module.warnings.push(Diagnostic::new(Position::NONE, message));
        }

        let mut debug = DebugInfo {
            metadata,
            files,
            entities: by_node,
            routines,
            locals: Default::default(),
            keeps_addresses,
        };
        debug.merge_entities(&mut info);
        debug.add_locals(&mut info);
        debug.resolve_lengths(&lengths, &mut info);
        lowered.module.debug = info;
        Some(debug)
    }

    fn file(&self, node: &impl Node) -> File {
        node.id("file").and_then(|id| self.files.get(&id)).map_or(File::FIRST, |&file| file)
    }

    fn ty(&self, id: Option<NodeId>) -> Option<SourceType> {
        *self.entities.get(&id?)?
    }

    fn merge_entities(&mut self, info: &mut ModuleInfo) {
        let leaders = merge::merge_equal(&mut info.entities);
        let of_routines = info.routines.iter_mut().map(|routine| &mut routine.entity);
        let of_nodes = self.entities.values_mut().flatten();
        for entity in of_nodes.chain(of_routines).chain(&mut info.roots) {
            *entity = leaders[*entity];
        }
    }

    /// Gives each array of a variable length its variable, in place of an index into `lengths`.
    fn resolve_lengths(&self, lengths: &[NodeId], info: &mut ModuleInfo) {
        if lengths.is_empty() {
            return;
        }
        for entity in info.entities.iter_mut() {
            if let Kind::Dimension { length, .. } = &mut entity.kind
                && let Length::Variable(index) = *length
            {
                let found = self.locals.by_node.get(&lengths[index.index()]);
                *length = found.map_or(Length::Unknown, |&(local, _)| Length::Variable(local));
            }
        }
    }
}

/// Those of `!llvm.dbg.cu`, or else any.
fn units<M: Metadata>(metadata: &M) -> Vec<M::Node<'_>> {
    let mut ids = metadata.units();
    if ids.is_empty() {
        ids = of_kind(metadata, "DICompileUnit");
    }
    let mut seen = HashSet::default();
    ids.into_iter().filter(|&id| seen.insert(id)).filter_map(|id| metadata.node(id)).collect()
}

/// Adds a routine for each definition of a function.
fn add_routines(
    reader: &EntityReader<impl Metadata>,
    info: &mut ModuleInfo,
) -> HashMap<NodeId, Routine> {
    let mut routines = HashMap::default();
    for (entity, function) in reader.entities.enumerate() {
        if function.defines_function() {
            let (file, line) = function.declared_at.unwrap_or((File::FIRST, 0));
            let routine = info.routines.push(RoutineInfo { file, line, entity });
            routines.insert(reader.nodes[entity], routine);
        }
    }
    routines
}

fn of_kind(metadata: &impl Metadata, wanted: &str) -> Vec<NodeId> {
    metadata.all().filter(|&(_, kind)| kind == wanted).map(|(id, _)| id).collect()
}

/// The first unit's file comes first, and its directory is the one that other paths start from. The
/// other files follow in the order of their paths.
fn add_files(
    metadata: &impl Metadata,
    unit: &impl Node,
    info: &mut ModuleInfo,
) -> Option<HashMap<NodeId, File>> {
    info.directory = unit.child("file")?.string("directory");
    // A map of prefixes may have emptied it, and the current directory must then not show.
    if info.directory.is_empty() {
        info.directory = ".".into();
    }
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
