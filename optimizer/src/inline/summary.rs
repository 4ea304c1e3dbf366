//! What the inliner notes of a body once, for all its calls.

use legato_mir::cfg::Analyses;
use legato_mir::{Block, Callee, FrameStyle, Function, IdVec, Inst, Module, Opcode, RESUME, Reg};

use super::cost::{block_size, instruction_size};
use super::unwinding::is_resume;

#[derive(Default)]
pub(crate) struct Summary {
    /// About how many machine instructions it has.
    pub size: u32,
    /// Whether it is one block that returns.
    pub is_straight: bool,
    /// The bytes in its slots.
    pub frame: u64,
    /// See [`super::Inliner::depth`].
    pub depth: u32,
    /// The blocks in reverse postorder.
    pub order: Vec<Block>,
    /// Why it can never be inlined.
    pub obstacle: Option<&'static str>,
    /// Why it is inlined only if it asks for that.
    pub doubt: Option<&'static str>,
    /// With that, it can look at the frame of its caller too.
    pub takes_frame_address: bool,
    /// Whether it has a `G_STACK_LIMIT`.
    pub limits_stack: bool,
    /// Whether one of its calls has a vector whose place depends on the features.
    pub passes_wide_vectors: bool,
    /// Whether it depends on the numbers that its types of exceptions have.
    pub reads_selectors: bool,
    /// Whether it lets an exception go on without saying what its selector is.
    pub resumes_blindly: bool,
}

impl Summary {
    pub fn of(module: &Module, func: &Function, analyses: &mut Analyses, depth: u32) -> Summary {
        let order = analyses.cfg(func).reverse_postorder().to_vec();
        let frame = func.slots.iter().map(|slot| u64::from(slot.size)).sum();
        let is_straight =
            func.block_count() == 1 && func.terminator_if(func.entry(), Opcode::Ret).is_some();
        let mut summary = Summary { is_straight, frame, depth, ..Summary::default() };
        for &block in &order {
            let mut size = 0;
            for inst in func.insts(block) {
                size += instruction_size(func, inst);
                summary.inspect(module, func, inst);
            }
            summary.size += block_size(func, block, size);
        }
        if func.frame == Some(FrameStyle::Naked) {
            summary.obstacle = Some("stays: the callee is naked");
        } else if func.returns_twice {
            summary.obstacle = Some("stays: the callee calls a function that returns twice");
        } else if !func.labels.is_empty() {
            summary.obstacle = Some("stays: data holds the address of a block of the callee");
        }
        summary.reads_selectors = func.exceptions.personality.is_some() && reads_selectors(func);
        Summary { order, ..summary }
    }

    fn inspect(&mut self, module: &Module, func: &Function, inst: Inst) {
        use Opcode::*;
        match func[inst].opcode {
            VaStart => self.obstacle = Some("stays: the callee reads unnamed arguments"),
            BlockAddr | BrIndirect => self.obstacle = Some("stays: the callee has computed jumps"),
            DynStackAlloc | StackRestore => {
                self.obstacle = Some("stays: the callee moves the stack pointer");
            }
            StackLimit => self.limits_stack = true,
            FrameAddress => {
                self.takes_frame_address = true;
                self.doubt = Some("stays: the callee looks at its frame");
            }
            InlineAsm
                if may_define_symbols(&func.assemblies[func[inst].imm.assembly()].template) =>
            {
                self.doubt = Some("stays: the callee's assembly may define a symbol");
            }
            Call | Invoke => {
                let call = func.call(inst);
                if call.must_jump() {
                    self.obstacle = Some("stays: a call in the callee has to be a jump");
                }
                let is_wide = |&reg: &Reg| func.ty(reg).wide_vector_bits().is_some();
                self.passes_wide_vectors |= func.operands(inst).iter().any(is_wide);
                let name = match &call.callee {
                    Callee::Symbol(symbol) => module.symbols[*symbol].name.as_str(),
                    Callee::Library(name) => name.as_str(),
                    Callee::Indirect => "",
                };
                self.resumes_blindly |= name == RESUME && !is_resume(func, inst);
            }
            _ => {}
        }
    }
}

/// Whether a second copy of this assembly could clash with the first: it has a label that is no
/// number, or a directive that does more than to align or to give bytes.
fn may_define_symbols(template: &str) -> bool {
    const HARMLESS: [&str; 7] =
        [".p2align", ".align", ".balign", ".byte", ".word", ".long", ".inst"];
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_.$\"".contains(c);
    // A comment could hide the start of a statement.
    template.contains("/*")
        || template.split(['\n', ';']).any(|statement| {
            let is_number = |c: char| c.is_ascii_digit() || c.is_whitespace() || c == ':';
            let statement = statement.trim_start_matches(is_number);
            let rest = statement.trim_start_matches(is_in_name);
            let word = &statement[..statement.len() - rest.len()];
            rest.trim_start().starts_with([':', '='])
                || word.starts_with('.') && !HARMLESS.contains(&word)
        })
}

/// Whether the selector of a landing pad reaches anything but phis and the call that resumes.
fn reads_selectors(func: &Function) -> bool {
    let mut pending: Vec<Reg> = Vec::new();
    for inst in func.layout().flat_map(|block| func.insts(block)) {
        if func[inst].opcode != Opcode::Phi && !is_resume(func, inst) {
            pending.extend(func.uses(inst));
        }
    }
    let mut is_seen = IdVec::filled(func.reg_count(), false);
    while let Some(reg) = pending.pop() {
        let Some(def) = func.def(reg).filter(|_| !is_seen[reg]) else { continue };
        is_seen[reg] = true;
        match func[def].opcode {
            Opcode::Phi => pending.extend(func.uses(def)),
            Opcode::LandingPad if func.defs(def)[1] == reg => return true,
            _ => {}
        }
    }
    false
}
