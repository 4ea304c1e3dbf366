//! The ways to make a module smaller. Each numbers the places where it could cut, and cuts at a
//! range of them.

use std::ops::Range;

use legato_mir::cfg::{Analyses, remove_unreachable_blocks};
use legato_mir::{
    AliasTypes, Block, Builder, Function, Id, Imm, Inst, Mem, Opcode, Program, SymbolData, text,
};

#[derive(Clone, Copy)]
pub enum Cut {
    /// A function becomes a declaration.
    Body,
    /// A block leads nowhere.
    Terminator,
    /// A branch always takes one of its edges.
    Branch,
    /// What an instruction defined becomes arbitrary.
    Instruction,
    /// A declaration, a global or a stack slot goes.
    Item,
    /// A hint about the whole module goes.
    Hint,
}

/// Counts the places as they are met.
struct Places {
    chosen: Range<usize>,
    count: usize,
}

impl Places {
    fn is_next_chosen(&mut self) -> bool {
        self.count += 1;
        self.chosen.contains(&(self.count - 1))
    }
}

impl Cut {
    /// Those that remove the most come first.
    pub const ALL: [Cut; 6] =
        [Cut::Body, Cut::Terminator, Cut::Branch, Cut::Instruction, Cut::Item, Cut::Hint];

    pub fn count_places(self, module: &str) -> usize {
        let mut places = Places { chosen: 0..0, count: 0 };
        self.visit(module, &mut places);
        places.count
    }

    /// The text after cuts at the `chosen` places. It need not be valid.
    pub fn apply(self, module: &str, chosen: Range<usize>) -> Option<String> {
        self.visit(module, &mut Places { chosen, count: 0 })
    }

    fn visit(self, module: &str, places: &mut Places) -> Option<String> {
        let cut: fn(&mut Function, &mut Places) = match self {
            Cut::Item => return Some(drop_items(module, places)),
            Cut::Body => return drop_bodies(module, places),
            Cut::Hint => return drop_hints(module, places),
            Cut::Terminator => drop_terminators,
            Cut::Branch => straighten_branches,
            Cut::Instruction => drop_instructions,
        };
        let mut program = text::parse(module).ok()?;
        for func in &mut program.bodies {
            cut(func, places);
            remove_unreachable_blocks(func, &mut Analyses::default());
        }
        Some(text::print(&program))
    }
}

/// Each item takes a line.
fn drop_items(module: &str, places: &mut Places) -> String {
    const STARTS: [&str; 6] = ["declare", "global", "const", "alias", "label", "slot."];
    let mut kept = String::new();
    for line in module.split_inclusive('\n') {
        let is_item = STARTS.iter().any(|start| line.trim_start().starts_with(start));
        if !(is_item && places.is_next_chosen()) {
            kept += line;
        }
    }
    kept
}

fn drop_bodies(module: &str, places: &mut Places) -> Option<String> {
    let Program { mut module, bodies } = text::parse(module).ok()?;
    let mut kept = Vec::new();
    for (definition, body) in std::mem::take(&mut module.functions).into_iter().zip(bodies) {
        if places.is_next_chosen() {
            let symbol = &mut module.symbols[definition.symbol];
            *symbol = SymbolData::external(&symbol.name, symbol.kind.clone());
        } else {
            module.functions.push(definition);
            kept.push(body);
        }
    }
    Some(text::print(&Program { module, bodies: kept }))
}

fn drop_hints(module: &str, places: &mut Places) -> Option<String> {
    let mut program = text::parse(module).ok()?;
    program.module.is_race_free &= !places.is_next_chosen();
    program.module.has_no_interposition &= !places.is_next_chosen();
    if places.is_next_chosen() {
        program.module.alias_types = AliasTypes::default();
        for func in &mut program.bodies {
            for inst in (0..func.inst_count()).map(Inst::new) {
                if let Imm::Mem(mem) = func[inst].imm {
                    func.set_imm(inst, Imm::Mem(Mem { tag: None, ..mem }));
                }
            }
        }
    }
    Some(text::print(&program))
}

fn drop_terminators(func: &mut Function, places: &mut Places) {
    for block in Vec::from_iter(func.layout()) {
        if places.is_next_chosen() {
            redirect(func, block, None);
        }
    }
}

fn straighten_branches(func: &mut Function, places: &mut Places) {
    for block in Vec::from_iter(func.layout()) {
        let mut successors = func.successors(block).to_vec();
        if successors.len() > 1 {
            successors.retain(|_| places.is_next_chosen());
            if let Some(&target) = successors.first() {
                redirect(func, block, Some(target));
            }
        }
    }
}

/// Ends `block` with a jump to `target`, or with `G_UNREACHABLE`.
fn redirect(func: &mut Function, block: Block, target: Option<Block>) {
    for successor in func.successors(block).to_vec() {
        if Some(successor) != target {
            func.edit_phis(successor, |func, phi| func.retain_phi_entries(phi, |it| it != block));
        }
    }
    let terminator = func.last_inst(block).expect("a block has a terminator");
    let mut builder = Builder::before(func, terminator);
    match target {
        Some(target) => builder.br(target),
        None => builder.inst(Opcode::Unreachable, &[], &[], Imm::None),
    };
    func.erase(terminator);
}

fn drop_instructions(func: &mut Function, places: &mut Places) {
    for inst in (0..func.inst_count()).map(Inst::new) {
        if func[inst].opcode.is_terminator() || !places.is_next_chosen() {
            continue;
        }
        func.erase(inst);
        for result in func.defs(inst).to_vec() {
            if func.use_count(result) > 0 {
                let start = func.start_of(func.entry());
                Builder::new(func, start).inst(Opcode::ImplicitDef, &[result], &[], Imm::None);
            }
        }
    }
}
