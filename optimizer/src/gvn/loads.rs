//! Removes the loads whose value is known, and the stores of what memory holds already.
//!
//! The [`search`](super::search) goes back from a load to the first block where paths meet, and from
//! there along each edge by itself, with the address as that edge's phis make it. If one source is found
//! for all, the load takes its value. Otherwise it becomes a phi. If just one edge lacks the value, a
//! load is put there, which is partial redundancy elimination: a loop that stores a counter need not
//! load it again.

use legato_mir::cfg::Cfg;
use legato_mir::{Align, Block, Builder, Cursor, Function, Inst, Mem, Opcode, Reg, Regs, Type};

use super::search::{Outcome, Query, Search, Source, defines_address};
use crate::accesses::{Accesses, Census, watches_for_change, written};
use crate::alias::{Address, Aliases, Location, always_continues};
use crate::edges::phi_value;
use crate::ssa::Variable;
use crate::{Globals, bytes, constant_data};

/// How many accesses and edges the search for one load may look at.
const BUDGET: usize = 160;
const MAX_PREDECESSORS: usize = 8;

/// How an edge into a join gets the value.
enum Supply {
    Sources(Vec<(Block, Source)>),
    Load(Address),
}

pub(super) struct Loads<'a> {
    globals: &'a Globals<'a>,
    search: Search<'a>,
    census: Census,
    /// The index of the access that the walk comes to next.
    next: usize,
    /// Whether mem2reg has to run.
    pub has_variables: bool,
}

impl<'a> Loads<'a> {
    pub fn new(
        func: &Function,
        globals: &'a Globals,
        aliases: &'a Aliases,
        cfg: &'a Cfg,
        blocks: &[Block],
    ) -> Self {
        let accesses = Accesses::find(func, aliases, blocks);
        let mut census = Census::new(&accesses);
        // In a loop, a later store can be a source too.
        for location in accesses.all.iter().filter_map(|access| access.location.as_ref()) {
            census.add(location);
        }
        let search = Search::new(func, aliases, cfg, accesses);
        Loads { globals, search, census, next: 0, has_variables: false }
    }

    pub fn enter(&mut self, block: Block) {
        self.next = self.search.accesses.of(block).start;
    }

    /// The values that take the place of the results of the access `inst`, if it is not needed.
    pub fn visit(&mut self, func: &mut Function, block: Block, inst: Inst) -> Option<Regs> {
        let index = self.next;
        let is_known = self.search.accesses.of(block).contains(&index)
            && self.search.accesses.all[index].inst == inst;
        // One that this pass has made is in no list.
        if !is_known {
            return None;
        }
        self.next += 1;
        let aliases = self.search.aliases;
        let is_load = func[inst].opcode.is_load() && func[inst].imm.mem().is_plain();
        let location =
            if is_load { aliases.accessed(func, inst) } else { written(func, aliases, inst)? };
        self.search.budget = BUDGET;
        let mut values = None;
        if is_load {
            values =
                self.load(func, block, index, &location).map(|value| Regs::from_elem(value, 1));
        } else if self.is_redundant_store(func, block, index, &location) {
            values = Some(Regs::new());
        }
        self.census.add(&location);
        self.search.accesses.all[index].location = Some(location);
        values
    }

    fn query(&self, func: &Function, access: Inst, location: &Location) -> Query {
        Query {
            location: location.clone(),
            ty: func[access].imm.mem().ty,
            may_be_polled: self.search.aliases.may_be_polled(location),
        }
    }

    /// Whether it stores what was loaded from there, or stored there, earlier in its block.
    fn is_redundant_store(
        &mut self,
        func: &Function,
        block: Block,
        index: usize,
        location: &Location,
    ) -> bool {
        let store = self.search.accesses.all[index].inst;
        if func[store].opcode != Opcode::Store || self.census.count(location) < 2 {
            return false;
        }
        let query = self.query(func, store, location);
        let earlier = self.search.accesses.of(block).start..index;
        let Outcome::Found(source) = self.search.scan(func, &query, earlier) else { return false };
        let value = |inst| func.through_copies(func.operands(inst)[0]);
        !query.may_be_polled
            && !is_block_operation(func, source.inst)
            && func.types(source.inst) == func.types(store)
            && func[source.inst].imm.mem().tag == func[store].imm.mem().tag
            && bytes::has_whole_bytes(query.ty)
            && value(source.inst) == value(store)
    }

    fn load(
        &mut self,
        func: &mut Function,
        block: Block,
        index: usize,
        location: &Location,
    ) -> Option<Reg> {
        let load = self.search.accesses.all[index].inst;
        if !bytes::moves_bits(func, load) || func.is_dead(load) {
            return None;
        }
        let is_phi = |reg| func.def_if(reg, Opcode::Phi).is_some();
        let may_have_source =
            self.census.count(location) > 0 || location.address.registers().any(is_phi);
        let query = self.query(func, load, location);
        let loaded = match constant_data::read(
            self.globals,
            &mut Builder::before(func, load),
            &location.address,
            query.ty,
        ) {
            Some(constant) => constant,
            None if may_have_source => self.find(func, block, index, &query)?,
            None => return None,
        };
        if query.may_be_polled && watches_for_change(func, load, loaded) {
            return None;
        }
        Some(bytes::extend_as(&mut Builder::before(func, load), load, loaded))
    }

    fn find(
        &mut self,
        func: &mut Function,
        block: Block,
        index: usize,
        query: &Query,
    ) -> Option<Reg> {
        let load = self.search.accesses.all[index].inst;
        let earlier = self.search.accesses.of(block).start..index;
        let mut join = block;
        let mut indices = earlier.clone();
        loop {
            match self.search.scan(func, query, indices) {
                Outcome::Found(source) => {
                    return Some(value_of(func, source, query.ty, Cursor::Before(load)));
                }
                Outcome::Unknown => return None,
                Outcome::Untouched if !self.search.may_leave(func, query, join) => return None,
                Outcome::Untouched => {}
            }
            let &[only] = self.search.cfg.predecessors(join) else { break };
            if defines_address(func, query, join) {
                return None;
            }
            join = only;
            indices = self.search.accesses.of(join);
        }
        let accesses = &self.search.accesses.all[earlier];
        let is_anticipated =
            join == block && accesses.iter().all(|it| always_continues(func, it.inst));
        let supplies = self.find_supplies(func, query, join, is_anticipated)?;
        Some(self.join(func, load, query.ty, join, &supplies))
    }

    /// One for each predecessor of `join`. A load may be added only if it `is_anticipated`: all paths
    /// from the start of `join` make it anyway.
    fn find_supplies(
        &mut self,
        func: &Function,
        query: &Query,
        join: Block,
        is_anticipated: bool,
    ) -> Option<Vec<Supply>> {
        let cfg = self.search.cfg;
        if cfg.predecessors(join).len() > MAX_PREDECESSORS {
            return None;
        }
        let mut may_add_load = is_anticipated;
        let mut supplies = Vec::new();
        for &source in cfg.predecessors(join) {
            let address = translate(func, &query.location.address, source, join)?;
            let mut query = query.clone();
            query.location.object = self.search.aliases.object(func, address.base);
            if query.location.address != address {
                query.location.spread = None;
            }
            query.location.address = address;
            if let Some(sources) = self.search.sources_at_end(func, &query, source) {
                supplies.push(Supply::Sources(sources));
                continue;
            }
            let is_own_edge = func.terminator_if(source, Opcode::Br).is_some();
            if !may_add_load || !is_own_edge || cfg.is_retreating(source, join) {
                return None;
            }
            may_add_load = false;
            supplies.push(Supply::Load(query.location.address));
        }
        Some(supplies)
    }

    /// The value at the start of `join`, for use at `load`.
    fn join(
        &mut self,
        func: &mut Function,
        load: Inst,
        ty: Type,
        join: Block,
        supplies: &[Supply],
    ) -> Reg {
        let only_source = |supply: &Supply| match supply {
            Supply::Sources(sources) if sources.len() == 1 => Some(sources[0].1),
            _ => None,
        };
        if let Some(source) = only_source(&supplies[0])
            && supplies.iter().all(|supply| only_source(supply) == Some(source))
        {
            return value_of(func, source, ty, Cursor::Before(load));
        }
        let predecessors = self.search.cfg.predecessors(join);
        let mut values = Regs::new();
        for (supply, &predecessor) in supplies.iter().zip(predecessors) {
            values.push(self.supply(func, load, supply, predecessor));
        }
        let result = func.add_reg(ty);
        let first = func.first_inst(join).expect("a block has a terminator");
        Builder::before(func, first).with_blocks(Opcode::Phi, &[result], &values, predecessors);
        result
    }

    fn supply(&mut self, func: &mut Function, load: Inst, supply: &Supply, block: Block) -> Reg {
        let end = func.last_inst(block).expect("a block has a terminator");
        let at = Cursor::Before(end);
        let mem = func[load].imm.mem();
        match supply {
            Supply::Load(address) => {
                let mut builder = Builder::before(func, end);
                let pointer = address.build(&mut builder);
                builder.load(pointer, mem)
            }
            Supply::Sources(sources) if sources.len() == 1 => {
                value_of(func, sources[0].1, mem.ty, at)
            }
            Supply::Sources(sources) => {
                self.has_variables = true;
                let variable = Variable::new(func, mem.ty);
                for &(block, source) in sources {
                    let end = func.end_of(block);
                    let value = value_of(func, source, mem.ty, end);
                    variable.set(&mut Builder::new(func, end), value);
                }
                variable.get(&mut Builder::new(func, at))
            }
        }
    }
}

fn is_block_operation(func: &Function, inst: Inst) -> bool {
    matches!(func[inst].opcode, Opcode::Memset | Opcode::Memcpy | Opcode::Memmove)
}

/// The `ty` that `source` supplies, for use at a `cursor` that it dominates.
fn value_of(func: &mut Function, source: Source, ty: Type, cursor: Cursor) -> Reg {
    let Source { inst, offset } = source;
    match func[inst].opcode {
        Opcode::Memset => {
            let byte = func.constant(func.uses(inst)[1]).expect("the search has checked it");
            bytes::repeat(&mut Builder::new(func, cursor), byte as u8, ty)
        }
        Opcode::Memcpy | Opcode::Memmove => {
            let original = func.uses(inst)[1];
            let mut builder = Builder::before(func, inst);
            let address = builder.offset(original, offset as i64);
            builder.load(address, Mem::new(ty, Align::ONE))
        }
        _ => {
            let value = func.operands(inst)[0];
            bytes::extract(&mut Builder::new(func, cursor), value, offset, ty)
        }
    }
}

/// The address at the end of `source` that is `address` at the start of `join`.
fn translate(func: &Function, address: &Address, source: Block, join: Block) -> Option<Address> {
    let incoming = |reg: Reg| match func.def(reg).filter(|&def| func.block_of(def) == Some(join)) {
        None => Some(reg),
        Some(def) if func[def].opcode == Opcode::Phi => Some(phi_value(func, def, source)),
        Some(_) => None,
    };
    let mut translated = Address::of(func, incoming(address.base)?);
    translated.offset = translated.offset.wrapping_add(address.offset);
    for term in &address.terms {
        translated.add(func, incoming(term.index)?, term.scale)?;
    }
    Some(translated)
}
