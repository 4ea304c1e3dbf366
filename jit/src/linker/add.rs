//! Adds a module. All that can fail comes before the first change to the linker.

use std::sync::Arc;

use foldhash::HashSet;
use legato_emit::Code;
use legato_emit::assembler::assemble;
use legato_mir::{Diagnostic, IdVec, Module, Origin, Symbol, SymbolKind};

use super::Linker;
use super::imports::Imports;
use super::names::{Fate, Held, Mobility, Names, Rival, Strength, SymbolType};
use super::remove::Release;
use crate::debugger::{self, Registration, symbol_file};
use crate::error::{Error, Result};
use crate::graph::{Graph, Node, Target};
use crate::image::Image;
use crate::memory::Entry;
use crate::plan::{Destination, Export, Kind, Need, Plan};
use crate::unit::{Function, Unit, UnitState};
use crate::{Mode, Request, lock};

impl Request<'_> {
    fn type_of(&self, symbol: Symbol) -> SymbolType {
        SymbolType::of(self.module, symbol, (self.source_signature)(symbol))
    }
}

/// What becomes of one export.
struct Outcome {
    fate: Fate,
    ty: SymbolType,
    strength: Strength,
    body: usize,
    /// It is only used if the export is the first of its name.
    entry: Option<Entry>,
}

/// A module on its way in.
struct Addition<'a> {
    request: &'a Request<'a>,
    plan: &'a Plan<'a>,
    image: Image<'a>,
    /// One for each export.
    outcomes: Vec<Outcome>,
}

impl Linker {
    /// Loads a module, given the code of each of its functions.
    pub fn add(
        &self,
        request: &Request,
        mut code: Vec<Code>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<()> {
        let module = request.module;
        let assembled = assemble(module, self.isa, Default::default(), &mut code, warnings)
            .map_err(Error::Assembly)?;
        let plan = Plan::new(module, &code, assembled.as_ref(), self.isa, request.mode)?;
        let mut addition = Addition::new(request, &plan)?;
        let functions = Function::all_of(&addition.image);
        // The object is larger than a small function and takes longer to make, so a linker of many
        // modules only has it on demand.
        let is_debugged = debugger::is_attached();
        let is_described = is_debugged || request.debug || request.mode == Mode::Single;
        let description = is_described
            .then(|| symbol_file::of_image(&addition.image, request.debug))
            .transpose()?;

        let (imports, mut names) = Imports::gather(self, request, &addition.image);
        addition.check_declarations(&names)?;
        addition.decide(&names)?;
        imports.check(&names, &addition.image)?;
        addition.link(&names, &imports)?;
        if is_debugged {
            self.describe_earlier_units(&mut names)?;
        }

        names.has_undescribed_units |= !is_described;
        let debugger = description.map(|object| Box::new(Registration::new(object)));
        let unused = addition.publish(self, &mut names, imports, functions, debugger);
        drop(names);
        // A unit may be the last of its region, and closing that takes the dynamic loader's lock.
        drop(unused);
        Ok(())
    }

    fn describe_earlier_units(&self, names: &mut Names) -> Result<()> {
        if names.has_undescribed_units {
            for unit in self.units().values().filter(|unit| !unit.functions.is_empty()) {
                let mut state = lock(&unit.state);
                if state.debugger.is_none() {
                    let object = symbol_file::of_unit(unit, self.isa)?;
                    state.debugger = Some(Box::new(Registration::new(object)));
                }
            }
            names.has_undescribed_units = false;
        }
        Ok(())
    }
}

impl<'a> Addition<'a> {
    fn new(request: &'a Request<'a>, plan: &'a Plan<'a>) -> Result<Self> {
        let image = Image::new(plan)?;
        let mut outcomes = Vec::with_capacity(plan.exports.len());
        for export in &plan.exports {
            let is_local = export.linkage.is_local() && request.mode != Mode::Single;
            let is_odr = export.symbol.is_some_and(|symbol| plan.module.symbols[symbol].is_odr);
            outcomes.push(Outcome {
                fate: if is_local { Fate::Local } else { Fate::New },
                ty: export
                    .symbol
                    .map_or(SymbolType::of_kind(export.kind), |it| request.type_of(it)),
                strength: Strength::of(export.linkage, is_odr),
                body: image.own_address(export.body).expect("the module defines it"),
                entry: export
                    .needs_entry
                    .then(|| Entry::new(plan.isa, export.align))
                    .transpose()?,
            });
        }
        Ok(Addition { request, plan, image, outcomes })
    }

    fn check_declarations(&self, names: &Names) -> Result<()> {
        for (symbol, data) in self.plan.module.symbols.enumerate().filter(|(_, it)| !it.defined) {
            if let Some(held) = names.held.get(data.name.as_str()) {
                self.request.type_of(symbol).check(&data.name, held.ty)?;
            }
        }
        Ok(())
    }

    /// Settles the fate of each export whose name is held already.
    fn decide(&mut self, names: &Names) -> Result<()> {
        let module = self.plan.module;
        let mut mobilities = None;
        for (export, outcome) in self.plan.exports.iter().zip(&mut self.outcomes) {
            let held = names.held.get(export.name).filter(|_| outcome.fate != Fate::Local);
            let Some(held) = held else { continue };
            outcome.ty.check(export.name, held.ty)?;
            let data = export.symbol.filter(|_| export.kind == Kind::Data);
            let rival = Rival {
                export,
                strength: outcome.strength,
                is_in_comdat: comdat_of(module, export).is_some(),
                mobility: data.map_or(Mobility::Relative, |data| {
                    mobilities.get_or_insert_with(|| find_mobilities(module))[data]
                }),
            };
            outcome.fate = rival.fate(held, self.request.may_replace)?;
        }
        Ok(())
    }

    /// Completes the code and the data, and puts them in memory. Nothing refers to them yet.
    fn link(&mut self, names: &Names, imports: &Imports<'a>) -> Result<()> {
        let shared = |index: usize| {
            let outcome = &self.outcomes[index];
            match outcome.fate {
                Fate::New | Fate::Local => {
                    outcome.entry.as_ref().map_or(outcome.body, Entry::address)
                }
                _ => names.held[self.plan.exports[index].name].address(),
            }
        };
        self.image.link(|destination| match destination {
            Destination::Shared(index) => Some(shared(index)),
            Destination::Import(import) => Some(imports.address(names, import)),
            _ => None,
        })?;
        self.drop_lost_constructors();
        self.image.install()
    }

    /// The constructors and destructors of a comdat belong to the module whose copy of it is used.
    fn drop_lost_constructors(&mut self) {
        let module = self.plan.module;
        let exports = self.plan.exports.iter().zip(&self.outcomes);
        let lost = exports.filter(|(_, outcome)| outcome.fate == Fate::Loses);
        let lost: HashSet<&str> =
            lost.filter_map(|(export, _)| comdat_of(module, export)).collect();
        if lost.is_empty() {
            return;
        }
        let is_list =
            |name: &str| name.starts_with(".init_array") || name.starts_with(".fini_array");
        for data in module.data.iter().filter(|it| it.section.as_deref().is_some_and(is_list)) {
            let comdat = module.symbols[data.symbol].comdat.as_deref();
            if let Some(place) = self.plan.places[data.symbol]
                && comdat.is_some_and(|comdat| lost.contains(comdat))
            {
                self.image.bytes_at(place)[..data.size as usize].fill(0);
            }
        }
    }

    /// Makes the module part of the linker. It gives the unit back if nothing can ever use it.
    fn publish(
        mut self,
        linker: &Linker,
        names: &mut Names,
        imports: Imports<'a>,
        functions: Box<[Function]>,
        debugger: Option<Box<Registration>>,
    ) -> Option<Arc<Unit>> {
        let startup = self.image.startup();
        let keys: Vec<_> = self.keys(names, &functions).collect();
        let graph = self.graph(names, &imports, &keys);
        self.initialize_weak_variables(names);
        let holds =
            |it: &&Outcome| matches!(it.fate, Fate::New | Fate::Replaces | Fate::Initializes);
        let holders = self.outcomes.iter().filter(holds).count() as u32;
        let state = UnitState { graph, module_node: self.plan.module_node(), holders, debugger };
        let number = names.next_number;
        names.next_number += 1;
        let unit = Arc::new(Unit::new(number, self.image, functions, imports.thread_locals, state));
        if holders == 0 && startup.is_none() {
            return Some(unit);
        }
        // A collector has to find the new code before any thread can run it.
        linker.units_mut().insert(unit.address(), unit.clone());
        if let Some(startup) = startup {
            names.waiting.insert(number, (unit.clone(), startup));
        }

        let mut release = Release::default();
        for ((export, outcome), key) in self.plan.exports.iter().zip(self.outcomes).zip(keys) {
            if let Some(key) = key {
                let held = new_held(self.plan, export, &outcome, &unit);
                names.enter(key, held, outcome, &mut release);
            }
        }
        let state = lock(&unit.state);
        for name in state.graph.live_nodes().flat_map(|node| state.graph.names(node)) {
            names.held.get_mut(name).expect("an edge leads to a name that is held").users += 1;
        }
        drop(state);
        let freed = release.prepare().carry_out(names);
        debug_assert!(freed.is_empty(), "a superseded body keeps its unit");
        None
    }

    /// The name of each export that is not local, in memory that it shares with its namesakes.
    fn keys(
        &self,
        names: &Names,
        functions: &[Function],
    ) -> impl Iterator<Item = Option<Arc<str>>> {
        self.plan.exports.iter().zip(&self.outcomes).map(|(export, outcome)| match outcome.fate {
            Fate::Local => None,
            Fate::New => {
                let index = functions.partition_point(|it| it.range().start < outcome.body);
                let function = functions.get(index).filter(|it| *it.name == *export.name);
                Some(function.map_or_else(|| export.name.into(), |it| it.name.clone()))
            }
            _ => names.held.get_key_value(export.name).map(|(key, _)| key.clone()),
        })
    }

    fn graph(&self, names: &Names, imports: &Imports, keys: &[Option<Arc<str>>]) -> Graph {
        let plan = self.plan;
        let mut edges: Vec<(Node, Target)> = Vec::new();
        for &(user, need) in &plan.needs {
            let target = match need {
                Need::Node(node) => Some(Target::Node(node)),
                Need::Export(index) => keys[index].clone().map(Target::Name),
                Need::Import(import) => imports
                    .held(names, import)
                    .and_then(|_| names.held.get_key_value(import.name))
                    .map(|(key, _)| Target::Name(key.clone())),
            };
            edges.extend(target.map(|target| (user, target)));
        }
        if edges.is_empty() {
            return Graph::default();
        }
        let mut roots = vec![plan.module_node()];
        for (export, outcome) in plan.exports.iter().zip(&self.outcomes) {
            match outcome.fate {
                Fate::New | Fate::Replaces => roots.push(export.node),
                Fate::Initializes => edges.push((plan.module_node(), Target::Node(export.node))),
                // The module's own calls still go to its own body.
                Fate::Confirms if export.kind == Kind::Function => {
                    edges.push((plan.module_node(), Target::Node(export.node)));
                }
                Fate::Local | Fate::Confirms | Fate::Loses => {}
            }
        }
        Graph::new(edges, &roots)
    }

    #[expect(unsafe_code, reason = "it writes to a variable of another module")]
    fn initialize_weak_variables(&mut self, names: &Names) {
        for (export, outcome) in self.plan.exports.iter().zip(&self.outcomes) {
            if let (Fate::Initializes, Destination::Inside(place)) = (outcome.fate, export.body) {
                let value = &self.image.bytes_at(place)[..export.size as usize];
                let variable =
                    std::ptr::with_exposed_provenance_mut::<u8>(names.held[export.name].body);
                // SAFETY: it has this fate only if the held variable is writable and large enough.
                unsafe { variable.copy_from_nonoverlapping(value.as_ptr(), value.len()) };
            }
        }
    }
}

impl Names {
    /// Carries out the fate of `new`. A body that it replaces is added to `release`.
    fn enter(&mut self, name: Arc<str>, mut new: Held, outcome: Outcome, release: &mut Release) {
        if outcome.fate == Fate::New {
            new.entry = outcome.entry;
            if let Some(entry) = &new.entry {
                entry.lead_to(new.body);
            }
            self.held.insert(name, new);
            return;
        }
        let held = self.held.get_mut(&name).expect("it has a rival");
        match outcome.fate {
            Fate::Replaces => {
                let entry = held.entry.take().expect("only a function with an entry is replaced");
                entry.lead_to(new.body);
                // The callers keep the signature that they know, even if the new body tells none.
                let ty = held.ty.completed_by(new.ty);
                let new = Held { entry: Some(entry), ty, users: held.users, ..new };
                let old = std::mem::replace(held, new);
                release.add_root(&old.unit, old.node);
                self.superseded.entry(name).or_default().push(old.unit);
            }
            Fate::Initializes => {
                held.strength = Strength::Strong;
                self.initializers.insert(name, new.unit);
            }
            Fate::Confirms => held.strength = Strength::Strong,
            Fate::New | Fate::Local | Fate::Loses => {}
        }
    }
}

fn new_held(plan: &Plan, export: &Export, outcome: &Outcome, unit: &Arc<Unit>) -> Held {
    let no_builtin = export.symbol.is_some_and(|symbol| plan.module.symbols[symbol].no_builtin);
    Held {
        unit: unit.clone(),
        node: export.node,
        body: outcome.body,
        size: export.size.try_into().unwrap_or(u32::MAX),
        entry: None,
        ty: outcome.ty,
        strength: outcome.strength,
        is_redefinable: export.needs_entry,
        is_builtin: !no_builtin && matches!(export.kind, Kind::Function | Kind::Untyped),
        users: 0,
    }
}

fn comdat_of<'m>(module: &'m Module, export: &Export) -> Option<&'m str> {
    module.symbols[export.symbol?].comdat.as_deref()
}

fn find_mobilities(module: &Module) -> IdVec<Symbol, Mobility> {
    let mut mobilities = IdVec::filled(module.symbols.len(), Mobility::Pinned);
    for data in module.data.iter().filter(|data| data.section.is_none()) {
        let is_relative = data.relocs.iter().any(|reloc| matches!(reloc.origin, Origin::Itself(_)));
        mobilities[data.symbol] = if is_relative { Mobility::Relative } else { Mobility::Free };
    }
    for symbol in module.symbols.iter() {
        if let SymbolKind::Alias { target, .. } = symbol.kind {
            mobilities[target] = Mobility::Pinned;
        }
    }
    mobilities
}
