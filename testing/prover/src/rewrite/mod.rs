//! What is proved: a claim that one small function may stand in for another.
//!
//! Each step of a pass is cut out of its function as such a pair. Being plain MIR, the pair can be
//! printed, run in the interpreter and turned into terms.

mod assume;
mod context;
mod writer;

use std::fmt;
use std::hash::Hash;

use legato_mir::{
    Align, Callee, Definition, Diagnostic, Function, Id, Imm, Inst, Module, Position, Program,
    Stage, Symbol, SymbolData, SymbolKind, Verifier, text,
};

use crate::memo::Digest;

pub use assume::with_known_bits;
pub use context::{Context, Rebuilding, Replacement, Site, moves_bits};

/// The function that a call in a rewrite goes to.
pub fn callee() -> Symbol {
    Symbol::new(1)
}

/// Each side is a function, and then its [`callee`] if it has one.
#[derive(Clone)]
pub struct Rewrite {
    pub before: Vec<Function>,
    pub after: Vec<Function>,
}

impl Rewrite {
    pub fn new(before: Function, after: Function) -> Rewrite {
        Rewrite { before: vec![before], after: vec![after] }
    }

    /// The same for rewrites that are the same.
    pub fn digest(&self) -> u128 {
        let mut hasher = Digest::default();
        for func in self.before.iter().chain(&self.after) {
            hash_function(func, &mut hasher);
        }
        hasher.digest()
    }

    /// How many instructions it has.
    pub fn size(&self) -> usize {
        self.before.iter().chain(&self.after).map(|func| instructions(func).count()).sum()
    }

    pub fn programs(&self) -> [Program; 2] {
        [program("before", &self.before), program("after", &self.after)]
    }

    pub fn verify(&self) -> Result<(), Diagnostic> {
        let mut verifier = Verifier::default();
        for Program { module, bodies } in self.programs() {
            for body in &bodies {
                verifier.verify(&module, body, Stage::Generic)?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Rewrite {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [before, after] = self.programs().map(|program| text::print(&program));
        write!(f, "{before}\n{after}")
    }
}

pub fn instructions(func: &Function) -> impl Iterator<Item = Inst> {
    func.layout().flat_map(|block| func.insts(block))
}

/// A program whose function `index` has the symbol `index`.
fn program(name: &str, bodies: &[Function]) -> Program {
    let mut module = Module::default();
    for (body, suffix) in bodies.iter().zip(["", ".callee"]) {
        let kind = SymbolKind::Function(body.signature.clone());
        let declared = SymbolData::external(format!("{name}{suffix}"), kind);
        let symbol = module.symbols.push(SymbolData { defined: true, ..declared });
        module.functions.push(Definition::new(symbol, Align::ONE, Position::NONE));
    }
    Program { module, bodies: bodies.to_vec() }
}

fn hash_function(func: &Function, hasher: &mut Digest) {
    func.params.len().hash(hasher);
    for &param in &func.params {
        (param.index(), func.ty(param)).hash(hasher);
    }
    for slot in func.slots.iter() {
        (slot.size, slot.align.bytes()).hash(hasher);
    }
    for inst in instructions(func) {
        let opcode = func[inst].opcode;
        (opcode as u8, func.block_of(inst).map(Id::index), func.operands(inst).len()).hash(hasher);
        for &reg in func.operands(inst) {
            (reg.index() as u32, func.ty(reg)).hash(hasher);
        }
        match func[inst].imm {
            Imm::None => {}
            Imm::Int(number) => number.hash(hasher),
            Imm::Wide(words) => {
                (0..words.len() as u32).for_each(|at| func.constant_word(inst, at).hash(hasher));
            }
            Imm::Mask(_) => func.mask(inst).hash(hasher),
            Imm::Blocks(_) => func.blocks_of(inst).iter().for_each(|it| it.index().hash(hasher)),
            Imm::Call(_) if let Callee::Library(name) = func.call(inst).callee => name.hash(hasher),
            imm => format!("{imm:?}").hash(hasher),
        }
    }
    // No opcode has this number, so it ends the function.
    u8::MAX.hash(hasher);
}
