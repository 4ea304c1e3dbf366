//! Leads the exceptions of a body that is inlined at a `G_INVOKE` to that one's landing pad.
//!
//! - Each call that may unwind becomes a `G_INVOKE` with that pad.
//! - Each pad of the callee gets the clauses of the outer one too, since the unwinder visits a frame
//!   only once.
//! - Where the callee resumes, it jumps to the code of the outer pad instead.

use legato_mir::{
    Block, Builder, Callee, Clause, Cursor, Function, Imm, Inst, List, Opcode, RESUME, Reg, Regs,
    Type,
};

/// Each change to the edges of a pad rewrites its phis, so their size is bounded.
const MAX_PHI_ENTRIES: usize = 256;

pub(super) fn has_small_pad(func: &Function, invoke: Inst) -> bool {
    let phi = func.phis(func.blocks_of(invoke)[1]).next();
    phi.is_none_or(|phi| func.uses(phi).len() <= MAX_PHI_ENTRIES)
}

/// Whether `inst` lets an exception go on, and says what its selector is.
pub(super) fn is_resume(func: &Function, inst: Inst) -> bool {
    func[inst].opcode == Opcode::Call
        && matches!(func.call(inst).callee, Callee::Library(name) if name.as_str() == RESUME)
        && func.uses(inst).iter().map(|&reg| func.ty(reg)).eq([Type::P0, Type::I32])
        && func.next_inst(inst).is_some_and(|next| func[next].opcode == Opcode::Unreachable)
}

/// Replaces `invoke` by a call, which it gives, and a jump.
pub(super) fn drop_unwind_edge(func: &mut Function, invoke: Inst) -> Inst {
    let block = func.block_of(invoke).expect("it is not erased");
    let normal = func.blocks_of(invoke)[0];
    let pad = func.blocks_of(invoke)[1];
    func.edit_phis(pad, |func, phi| func.retain_phi_entries(phi, |source| source != block));
    let defs = Regs::from_slice(func.defs(invoke));
    let uses = Regs::from_slice(func.uses(invoke));
    let site = Imm::Call(func[invoke].imm.call());
    let mut builder = Builder::before(func, invoke);
    let call = builder.inst(Opcode::Call, &defs, &uses, site);
    builder.br(normal);
    func.erase(invoke);
    call
}

/// Where a `G_INVOKE` unwinds to.
pub(super) struct Handler {
    pad: Block,
    /// What it gives each phi there.
    values: Regs,
}

impl Handler {
    pub fn of(func: &Function, invoke: Inst) -> Handler {
        let block = func.block_of(invoke);
        let pad = func.blocks_of(invoke)[1];
        let value = |phi| {
            let entry = func.phi_entries(phi).find(|&(source, _)| Some(source) == block);
            entry.expect("a phi has an entry for each predecessor").1
        };
        Handler { pad, values: func.phis(pad).map(value).collect() }
    }

    /// Takes the exceptions that come out of these instructions, which are in order within each block.
    pub fn catch(&self, func: &mut Function, inlined: &[Inst]) {
        let landing = func.landing_pad(self.pad).expect("an invoke unwinds to a landing pad");
        let mut calls = Vec::new();
        let mut resumes = Vec::new();
        for &inst in inlined {
            match func[inst].opcode {
                Opcode::LandingPad => add_clauses(func, inst, landing),
                Opcode::Call if is_resume(func, inst) => resumes.push(inst),
                Opcode::Call if func.call(inst).effects.may_unwind() => calls.push(inst),
                _ => {}
            }
        }
        // The last call of a block goes first, so that no split moves an instruction a second time.
        let invokes: Vec<Inst> = calls.iter().rev().map(|&call| self.invoke(func, call)).collect();
        let sources: Vec<Block> = invokes.iter().filter_map(|&it| func.block_of(it)).collect();
        let phis: Vec<Inst> = func.phis(self.pad).collect();
        for (&phi, &value) in phis.iter().zip(&self.values) {
            let added = sources.iter().map(|&source| (source, value));
            let entries: Vec<_> = func.phi_entries(phi).chain(added).collect();
            func.set_phi_entries(phi, &entries);
        }
        if !resumes.is_empty() {
            self.continue_after_landing(func, &phis, landing, &resumes);
        }
    }

    fn invoke(&self, func: &mut Function, call: Inst) -> Inst {
        let normal = func.split_block(func.next_inst(call).expect("a call ends no block"));
        let site = func[call].imm.call();
        func.calls[site].tail = None;
        let imm = Imm::Invoke(site, func.add_blocks([normal, self.pad]).blocks());
        let defs = Regs::from_slice(func.defs(call));
        let uses = Regs::from_slice(func.uses(call));
        let invoke = Builder::before(func, call).inst(Opcode::Invoke, &defs, &uses, imm);
        func.erase(call);
        invoke
    }

    /// Splits the pad after its `G_LANDINGPAD`, and has each of `resumes` jump to the second half.
    fn continue_after_landing(
        &self,
        func: &mut Function,
        phis: &[Inst],
        landing: Inst,
        resumes: &[Inst],
    ) {
        let first = func.next_inst(landing).expect("a block has a terminator");
        let rest = func.split_block(first);
        let location = func[landing].location;
        Builder { func, cursor: Cursor::End(self.pad), location }.br(rest);

        let mut sources = vec![self.pad];
        sources.extend(resumes.iter().filter_map(|&resume| func.block_of(resume)));
        let merge = |func: &mut Function, reg: Reg, resumed: &dyn Fn(&Function, Inst) -> Reg| {
            let landed = func.add_reg(func.ty(reg));
            func.rename_def(reg, landed);
            let mut values = Regs::from_elem(landed, 1);
            values.extend(resumes.iter().map(|&resume| resumed(func, resume)));
            Builder::before(func, first).with_blocks(Opcode::Phi, &[reg], &values, &sources);
        };
        for (&phi, &value) in phis.iter().zip(&self.values) {
            let result = func.defs(phi)[0];
            merge(func, result, &|_, _| value);
        }
        for (index, result) in func.regs::<2>(landing).into_iter().enumerate() {
            merge(func, result, &|func, resume| func.uses(resume)[index]);
        }
        for &resume in resumes {
            func.erase(func.next_inst(resume).expect("a `G_UNREACHABLE` follows"));
            Builder::before(func, resume).br(rest);
            func.erase(resume);
        }
    }
}

/// Gives the landing pad `inner` the clauses of `outer` that it lacks.
fn add_clauses(func: &mut Function, inner: Inst, outer: Inst) {
    let exceptions = &func.exceptions;
    let mut clauses: Vec<Clause> = exceptions.of(func[inner].imm.clauses()).to_vec();
    for clause in exceptions.of(func[outer].imm.clauses()) {
        if !clauses.contains(clause) {
            clauses.push(clause.clone());
        }
    }
    let list = List::new(&mut func.exceptions.clauses, clauses);
    func.set_imm(inner, Imm::Clauses(list));
}
