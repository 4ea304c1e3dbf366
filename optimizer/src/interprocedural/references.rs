//! Finds the symbols that a body refers to, and what it does with each.

use legato_mir::cfg::Analyses;
use legato_mir::{Callee, Function, IdVec, Imm, Inst, Opcode, Passing, Reg, Symbol};

/// What is done with a symbol. Each kind allows what those before it do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Use {
    /// A call names it.
    Call,
    /// Its address leads only to plain reads.
    Read,
    /// Its address leads only to plain reads and writes.
    Write,
    Escape,
}

#[derive(Default)]
pub struct References {
    /// In order of the symbols. There is an entry for each call, and one for all else.
    pub(crate) symbols: Vec<(Symbol, Use)>,
    /// Text that may name further symbols: assembly, and the names of library functions.
    pub(crate) text: String,
}

impl References {
    pub fn of(func: &Function, analyses: &mut Analyses) -> References {
        let mut references = References::default();
        let order = analyses.cfg(func).reverse_postorder();
        let insts = || order.iter().flat_map(|&block| func.insts(block));
        // The symbol that each pointer is an offset from.
        let mut bases: IdVec<Reg, Option<Symbol>> = IdVec::filled(func.reg_count(), None);
        let mut has_addresses = false;
        for inst in insts() {
            match func[inst].imm {
                Imm::Symbol(symbol) => {
                    has_addresses = true;
                    bases[func.defs(inst)[0]] = Some(symbol);
                    references.symbols.push((symbol, Use::Read));
                }
                Imm::Call(site) | Imm::Invoke(site, _) => match func.calls[site].callee {
                    Callee::Symbol(symbol) => references.symbols.push((symbol, Use::Call)),
                    Callee::Library(name) => references.add_text(&name),
                    Callee::Indirect => {}
                },
                Imm::Assembly(site) => {
                    references.add_text(&func.assemblies[site].template.replace("$$", "$"))
                }
                _ if func[inst].opcode == Opcode::PtrAdd => {
                    let [sum, base, _] = func.regs(inst);
                    bases[sum] = bases[base];
                }
                _ => {}
            }
        }
        for inst in insts().take_while(|_| has_addresses) {
            for (index, &reg) in func.uses(inst).iter().enumerate() {
                if let Some(symbol) = bases[reg] {
                    references.symbols.push((symbol, use_of_address(func, inst, index)));
                }
            }
        }
        let exceptions = &func.exceptions;
        let for_unwinder = exceptions.types.iter().chain([&exceptions.personality]).flatten();
        let labels = func.labels.iter().map(|(label, _)| label);
        references.symbols.extend(for_unwinder.chain(labels).map(|&symbol| (symbol, Use::Escape)));
        references.merge_repetitions();
        references
    }

    fn add_text(&mut self, text: &str) {
        self.text += text;
        self.text.push('\n');
    }

    /// Keeps the calls, and the strongest other use of each symbol.
    fn merge_repetitions(&mut self) {
        self.symbols.sort_unstable();
        self.symbols.dedup_by(|later, earlier| {
            let is_repeated = later.0 == earlier.0 && earlier.1 != Use::Call;
            if is_repeated {
                *earlier = *later;
            }
            is_repeated
        });
        self.symbols.shrink_to_fit();
    }
}

/// What `inst` does with the address that is its use `index`.
fn use_of_address(func: &Function, inst: Inst, index: usize) -> Use {
    use Opcode::*;
    match (func[inst].opcode, index) {
        (PtrAdd, _) | (Memcpy | Memmove, 1) => Use::Read,
        (Load | SextLoad | ZextLoad, _) if func[inst].imm.mem().is_plain() => Use::Read,
        (Store, 1) if func[inst].imm.mem().is_plain() => Use::Write,
        (Memcpy | Memmove | Memset, 0) => Use::Write,
        (Call | Invoke, _) => match func.abis(func.call(inst).args).get(index) {
            Some(abi) if matches!(abi.passing, Passing::ByValue(_)) => Use::Read,
            _ => Use::Escape,
        },
        _ => Use::Escape,
    }
}
