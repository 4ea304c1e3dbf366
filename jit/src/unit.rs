//! What is kept of a module once it is loaded. There may be a million of these, so it is little.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use legato_emit::{Code, StackMap, TrapSite};

use crate::debugger::Registration;
use crate::graph::{Graph, Node};
use crate::image::Image;
use crate::memory::{Allocation, Segment};
use crate::plan::{Destination, Kind};
use crate::runtime::{Handle, Variable};

pub(crate) struct Unit {
    /// Units are numbered in the order in which they are added.
    pub number: u64,
    /// In the order of their addresses.
    pub functions: Box<[Function]>,
    /// Only the holder of the linker's lock takes this one.
    pub state: Mutex<UnitState>,
    pub runtime: Option<Box<Runtime>>,
    unwind_table: Range<u32>,
    // Fields are dropped in this order, so the memory outlives what refers to it.
    memory: Allocation,
}

pub(crate) struct UnitState {
    pub graph: Graph,
    /// The root of the graph that stays for as long as the unit does.
    pub module_node: Node,
    /// How many names, and bodies that wait to be freed, keep the unit loaded.
    pub holders: u32,
    pub debugger: Option<Box<Registration>>,
}

/// What only some modules have.
pub(crate) struct Runtime {
    pub handle: Option<Arc<Handle>>,
    /// Those that the module defines or takes from the process, by their addresses.
    pub thread_locals: HashMap<usize, Arc<Variable>>,
}

pub(crate) struct Function {
    pub name: Arc<str>,
    start: usize,
    size: u32,
    sites: Option<Box<Sites>>,
}

struct Sites {
    traps: Box<[TrapSite]>,
    stack_maps: Box<[StackMap]>,
}

impl Function {
    /// Those of `image`, in the order of their addresses.
    pub fn all_of(image: &Image) -> Box<[Function]> {
        let plan = image.plan;
        let mut functions = Vec::with_capacity(plan.functions.len());
        for (definition, code) in plan.module.functions.iter().zip(plan.functions) {
            let place = plan.places[definition.symbol].expect("each function has been placed");
            functions.push(Function {
                name: plan.module.symbols[definition.symbol].name.as_str().into(),
                start: image.address(place),
                size: code.bytes.len() as u32,
                sites: Sites::of(code),
            });
        }
        let code = image.memory.block(Segment::Code);
        for export in plan.exports.iter().filter(|it| it.symbol.is_none() && it.size > 0) {
            if let (Kind::Function, Destination::Inside(place)) = (export.kind, export.body)
                && code.contains(&image.address(place))
            {
                let start = image.address(place);
                let size = (export.size as usize).min(code.end - start) as u32;
                functions.push(Function { name: export.name.into(), start, size, sites: None });
            }
        }
        functions.sort_by_key(|function| function.start);
        // What assembly names within a function would hide that function's tables.
        functions.dedup_by(|later, earlier| later.start < earlier.range().end);
        functions.into()
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.size as usize
    }
}

impl Sites {
    fn of(code: &Code) -> Option<Box<Sites>> {
        if code.traps.is_empty() && code.stack_maps.is_empty() {
            return None;
        }
        Some(Box::new(Sites {
            traps: code.traps[..].into(),
            stack_maps: code.stack_maps[..].into(),
        }))
    }
}

impl Unit {
    /// `imported` are the thread-local variables of the process that `image` refers to.
    pub fn new(
        number: u64,
        image: Image,
        functions: Box<[Function]>,
        imported: Vec<Arc<Variable>>,
        state: UnitState,
    ) -> Unit {
        let table = image.unwind_range();
        let Image { memory, handle, thread_locals, .. } = image;
        let has_runtime = handle.is_some() || !thread_locals.is_empty() || !imported.is_empty();
        let runtime = has_runtime.then(|| {
            let variables = thread_locals.into_iter().chain(imported);
            let thread_locals = variables.map(|it| (Arc::as_ptr(&it).addr(), it)).collect();
            Box::new(Runtime { handle, thread_locals })
        });
        let unwind_table = table.start as u32..table.end as u32;
        Unit { number, functions, state: Mutex::new(state), runtime, unwind_table, memory }
    }

    /// Where its code starts. No two units have the same.
    pub fn address(&self) -> usize {
        self.memory.block(Segment::Code).start
    }

    pub fn is_variable(&self, address: usize) -> bool {
        self.memory.block(Segment::Variables).contains(&address)
    }

    /// The offset of the unwind table, which follows all code, and its bytes.
    pub fn unwind_table(&self) -> (usize, &[u8]) {
        let start = self.unwind_table.start as usize;
        (start, &self.memory.code()[start..self.unwind_table.end as usize])
    }

    pub fn function_at(self: &Arc<Self>, address: usize) -> Option<LoadedFunction> {
        let index = self.functions.partition_point(|it| it.start <= address).checked_sub(1)?;
        let is_within = self.functions[index].range().contains(&address);
        is_within.then(|| LoadedFunction { unit: self.clone(), index })
    }

    pub fn loaded_functions(self: &Arc<Self>) -> impl Iterator<Item = LoadedFunction> {
        (0..self.functions.len()).map(|index| LoadedFunction { unit: self.clone(), index })
    }
}

/// One body of a function. It keeps its module's memory from being reused.
#[derive(Clone)]
pub struct LoadedFunction {
    unit: Arc<Unit>,
    index: usize,
}

impl LoadedFunction {
    fn function(&self) -> &Function {
        &self.unit.functions[self.index]
    }

    pub fn name(&self) -> &str {
        &self.function().name
    }

    pub fn range(&self) -> Range<usize> {
        self.function().range()
    }

    fn offset_of(&self, address: usize) -> Option<u32> {
        address.checked_sub(self.function().start)?.try_into().ok()
    }

    pub fn trap_at(&self, address: usize) -> Option<u16> {
        let traps = &self.function().sites.as_ref()?.traps;
        let offset = self.offset_of(address)?;
        let trap = traps[..traps.partition_point(|trap| trap.start <= offset)].last()?;
        (offset < trap.end).then_some(trap.code)
    }

    pub fn stack_map_at(&self, return_address: usize) -> Option<&[i32]> {
        let maps = &self.function().sites.as_ref()?.stack_maps;
        let offset = self.offset_of(return_address)?;
        let index = maps.binary_search_by_key(&offset, |map| map.return_address).ok()?;
        Some(&maps[index].offsets)
    }
}
