//! From legal MIR to machine code: all that targets have in common.
//!
//! A [`Target`] selects and encodes its own instructions, and describes its registers as data. Its
//! calling conventions are in `legato_abi`. [`CodeGenerator`] has a method for each pass:
//!
//! | Module | Job |
//! | --- | --- |
//! | `control_flow` | Splits edges and orders blocks, still in MIR |
//! | `select` | Drives the target's patterns, and lowers phis, calls and inline assembly |
//! | `machine` | Machine IR, what `legato_regalloc` is told of it, and its text |
//! | `frame` | The layout of the stack frame |
//! | `debug` | Where a debugger finds each variable |
//! | `late` | The passes after register allocation |
//! | `encode` | Drives the target's encoder |

mod control_flow;
mod debug;
mod encode;
mod features;
mod frame;
mod function_attributes;
mod late;
mod listing;
mod machine;
mod protector;
mod select;
mod target;
mod target_ops;

use legato_emit::Code;
use legato_mir::cfg::Analyses;
use legato_mir::{Align, Diagnostic, Function, Module, Position, Symbol};
use legato_regalloc::{Allocation, Allocator, CheckError, Environment, FastAllocator};

pub use encode::{Emitter, Landing, TwoWay};
pub use features::{ByFeatures, Feature, FeatureSet};
pub use frame::{Address, Base, Exit, Frame, LimitPlace};
pub use late::{BlockCode, OpView};
pub use legato_mir::machine::{Bank, Register, RegisterSet};
pub use legato_regalloc::{Class, Clobbers, Role};
pub use listing::{EditKind, ListedBlock, ListedEdit, ListedOp, OpClass, Value};
pub use machine::{Names, OpId};
pub use select::Selector;
pub use select::assembly::{
    AssemblyOperand, Glue, NamedRegister, NamedSet, RegisterClass, RegisterFile, Staged, Syntax,
};
pub use target::{Operands, Registers, Target, UpperBits};
pub use target_ops::{
    Allowed, Effect, Expansion, Offer, Several, Slot, TargetOp, TargetOpRow, TargetOpTable,
    bind_target_ops,
};

/// How a function is compiled.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// Spend time on better code.
    pub optimize: bool,
    /// Copy small `byval` arguments by words. Their fields have mostly just been stored, and a load that
    /// spans several stores must wait until those have reached the cache.
    pub copies_words: bool,
    /// Prove each register allocation with regalloc2's checker.
    pub check: bool,
}

/// The passes after legalization, to be run in order, and the memory that they reuse.
pub struct CodeGenerator<T: Target> {
    settings: Settings,
    control_flow: control_flow::ControlFlow,
    selection: select::Selection,
    machine: machine::MachineFunction<T>,
    allocator: Allocator,
    fast_allocator: FastAllocator,
    allocation: Allocation,
    rewriter: late::Rewriter,
    shrink_wrap: late::ShrinkWrap,
    placement: late::Placement,
    tail_merging: late::TailMerging,
    encoder: encode::Encoder<T>,
}

impl<T: Target> CodeGenerator<T> {
    pub fn new(settings: Settings) -> Self {
        CodeGenerator {
            settings,
            control_flow: Default::default(),
            selection: Default::default(),
            machine: Default::default(),
            allocator: Default::default(),
            fast_allocator: Default::default(),
            allocation: Default::default(),
            rewriter: Default::default(),
            shrink_wrap: Default::default(),
            placement: Default::default(),
            tail_merging: Default::default(),
            encoder: Default::default(),
        }
    }

    /// Chooses machine instructions for `func`, which is legal under [`Target::rules`].
    pub fn select(
        &mut self,
        target: &T,
        module: &Module,
        func: &mut Function,
        analyses: &mut Analyses,
    ) -> Result<(), Diagnostic> {
        let platform = target.platform();
        select::choose_tail_calls(module, func, platform, self.settings.optimize)?;
        self.control_flow.prepare(func);
        select::restore_after_calls(func, platform);
        self.machine.reset(func, &self.control_flow);
        if self.settings.optimize {
            self.machine.set_profile(func, &self.control_flow, analyses);
        }
        self.machine.frame.reset(func, platform);
        self.selection.find_safepoints(func, analyses, &mut self.machine);
        let profile = if self.settings.optimize { Some(analyses.profile(func)) } else { None };
        self.selection.run(target, module, func, self.settings, profile, &mut self.machine)?;
        function_attributes::apply(func, platform, self.settings, &mut self.machine)
    }

    /// Gives each value a register or a place on the stack.
    pub fn allocate(&mut self, target: &T, func: &mut Function) {
        if self.settings.optimize {
            self.shrink_wrap.advise(func, &mut self.machine);
        }
        self.run_allocator(func);
        if self.allocation.spill_align > Align::STACK && self.may_align_spills() {
            // The frame pointer, which this takes, may have been handed out.
            self.machine.frame.align_to(self.allocation.spill_align);
            self.machine.frame.base = Some(T::REGISTERS.stack_pointer);
            self.run_allocator(func);
        }
        if self.settings.check {
            self.check_allocation(func);
        }
        self.rewriter.run(target, &mut self.machine, &self.allocation);
    }

    fn run_allocator(&mut self, func: &Function) {
        let environment = Environment {
            allocatable: function_attributes::allocatable_registers::<T>(func, &self.machine.frame),
            callee_saved: self.machine.frame.callee_saved,
            awkward: T::REGISTERS.awkward,
            shorter_in_place: T::REGISTERS.shorter_in_place,
        };
        let graph = &self.machine.graph;
        if self.settings.optimize {
            self.allocator.run(graph, environment, &mut self.allocation);
        } else {
            self.fast_allocator.run(graph, environment, &mut self.allocation);
        }
    }

    /// Spills work at any alignment, and are only faster at their own. Stack maps count from the frame
    /// pointer, and a stack pointer that moves cannot lead to the slots.
    fn may_align_spills(&self) -> bool {
        self.settings.optimize
            && !self.machine.frame.has_allocations
            && self.machine.roots.is_empty()
    }

    fn check_allocation(&self, func: &mut Function) {
        match legato_regalloc::check(&self.machine.graph, &self.allocation) {
            Ok(()) => {}
            Err(CheckError::TooLarge) => {
                let message = "a function has too many values for its allocation to be verified";
                func.warnings.push(Diagnostic::new(Position::NONE, message));
            }
            Err(CheckError::Wrong(reason)) => panic!("the register allocation is wrong: {reason}"),
        }
    }

    /// Gives the slots their offsets, and decides which registers the prologue saves.
    pub fn lay_out_frame(&mut self, target: &T, func: &mut Function) {
        self.machine.frame.lay_out::<T>(func, target.platform(), &self.allocation);
        function_attributes::check_frame_size(func, &self.machine.frame);
    }

    /// Finds the line of each op and the places of the variables there, if a debugger is to be told.
    #[inline]
    pub fn locate_variables(&mut self, target: &T, func: &mut Function) {
        if func.debug.is_empty() {
            return;
        }
        let convention = target.platform().convention(func.signature.conv);
        let allocated = debug::Allocated {
            selection: &self.selection,
            parameters: select::assign_params(func, convention),
            allocation: &self.allocation,
            allocatable: function_attributes::allocatable_registers::<T>(func, &self.machine.frame),
            rewriter: &self.rewriter,
            is_optimized: self.settings.optimize,
        };
        let mut views = std::mem::take(&mut self.machine.views);
        debug::locate_variables(func, &self.machine, &allocated, &mut views);
        self.machine.views = views;
    }

    /// Moves the prologue past the paths that return without needing a frame.
    pub fn shrink_wrap(&mut self, func: &Function) {
        self.shrink_wrap.run(func, &mut self.machine);
    }

    /// Has calls and returns leave no wide vector register in use. See [`UpperBits`].
    pub fn clear_upper_bits(&mut self, target: &T, func: &Function) {
        let narrow = T::REGISTERS.vector_bytes;
        if let Some(upper_bits) = &T::UPPER_BITS
            && target.rules().registers().max_vector_bits() > u8::BITS * u32::from(narrow)
        {
            let convention = target.platform().convention(func.signature.conv);
            let may_clear_on_return = convention.preserved_vector_bytes <= narrow.into();
            late::clear_upper_bits(&mut self.machine, upper_bits, may_clear_on_return);
        }
    }

    /// Removes the blocks that hold only a jump.
    pub fn fold_branches(&mut self) {
        if !self.control_flow.compares_addresses {
            late::fold_branches(&mut self.machine);
        }
    }

    /// Orders the blocks so that the likely edges fall through.
    pub fn place_blocks(&mut self, func: &Function, analyses: &mut Analyses) {
        self.placement.run(analyses.profile(func), &mut self.machine);
    }

    /// Gives each jump to a short indirect branch a copy of that.
    pub fn duplicate_tails(&mut self, func: &Function) {
        late::duplicate_tails(func, &mut self.machine);
    }

    /// Runs [`Target::peephole`] on each block.
    pub fn peephole(&mut self) {
        late::run_peephole(&mut self.machine, |code| T::peephole(code, &mut self.encoder.scratch));
    }

    /// Runs [`Target::improve_flags`] on each block.
    pub fn improve_flags(&mut self) {
        late::run_peephole(&mut self.machine, T::improve_flags);
    }

    /// Keeps one copy of the code that several blocks end in.
    pub fn merge_tails(&mut self, func: &Function, analyses: &mut Analyses) {
        if !self.control_flow.compares_addresses && !func.returns_twice {
            self.tail_merging.run(func, analyses.profile(func), &mut self.machine);
        }
    }

    pub fn encode(&mut self, target: &T, module: &Module, func: &Function) -> Code {
        self.encoder.run(target, module, func, &self.control_flow, &self.machine)
    }

    /// The machine IR of `func`, which defines `symbol`, as the last pass has left it.
    pub fn print(&self, module: &Module, symbol: Symbol, func: &Function) -> String {
        let names =
            Names { module, func, control_flow: &self.control_flow, machine: &self.machine };
        names.function(symbol)
    }
}
