//! What a front end asks of a symbol: how it is linked, where it lies, and how its code is made.
//!
//! An attribute may be set before or after the definition, so all take effect when the module is
//! finished.

use legato_abi::Transfer;
use legato_mir::{
    self as mir, Align, Callee, Definition, DllStorage, FrameStyle, Function, IdVec, Imm, Linkage,
    Protection, Reach, SymbolData, SymbolKind, TlsModel, Visibility,
};

use super::access::alignment;
use super::blocks::mark_unlikely_branches;
use super::{Convention, Data, Inlining, ModuleBuilder, Outcome, Symbol};

/// A property of a function or a global, for [`ModuleBuilder::set_attribute`].
///
/// By default a definition is exported, and a symbol without one is imported.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Attribute {
    /// It is meant to come from elsewhere. A [strict](ModuleBuilder::set_strict) module has to say so.
    Imported,
    /// Other objects do not see it, as with C's `static`. Of this and the next two, the last counts.
    Local,
    /// Another object's definition wins over this one. An import that nothing defines is null.
    Weak,
    /// The linker merges it with its namesakes. It is mutable data, and all zero.
    Common,
    /// The definition is not seen outside its executable or shared library.
    Hidden,
    /// The definition is seen outside, but nothing replaces it for its own library.
    Protected,
    /// The linker keeps one object's copy of all definitions in the group of this name.
    Comdat(String),
    /// The definition stays, even if nothing refers to it.
    Retained,
    /// The section that the definition goes to.
    Section(String),
    /// The least alignment of the definition, a power of two.
    Aligned(u64),

    /// Promises that a thread-local is in the executable, or in a library that is loaded with it.
    InitialExec,
    /// Promises that a thread-local and this module are both in the executable.
    LocalExec,

    /// The function runs before `main`. Lower priorities run first; C's default is 65,535.
    Constructor(u16),
    /// The function runs at exit. Lower priorities run last.
    Destructor(u16),

    /// A hint for calls of the function.
    Inlining(Inlining),
    /// Hints that the function is hardly ever called, and so that branches to its calls are unlikely.
    Cold,
    /// Promises that the function does not return, though it may throw.
    NeverReturns,
    /// Promises that no exception comes out of the function.
    NeverUnwinds,
    /// Promises that the function returns, and writes no memory that its caller can see.
    ReadOnly,
    /// Promises that the function returns, and that its results depend on its arguments alone.
    Pure,

    /// The function may use the instructions of this target feature, by LLVM's name, such as `bmi2`.
    Feature(String),
    /// These bytes lie right before the function's entry.
    Prefix(Vec<u8>),
    /// The function has no prologue, and its body is [assembly](crate::FunctionBuilder::assembly).
    Naked,
    /// The function keeps a frame pointer.
    FramePointer,
    /// Callers may leave the stack misaligned, so the function aligns it to this power of two.
    RealignStack(u64),
    /// The function keeps nothing below the stack pointer.
    NoRedZone,
    /// The function uses no float or vector register. A value that needs one is an error.
    GeneralRegistersOnly,
    /// The function's switches use no tables of addresses.
    NoJumpTables,
    /// Only the function's [tail calls](crate::FunctionBuilder::tail_call) become jumps.
    NoImplicitTailCalls,
    /// A canary guards the frame if an address in it is used, as by `-fstack-protector-strong`.
    StackProtector,
    /// The targets of indirect branches are marked, for IBT or BTI.
    BranchTargets,
    /// The return address is signed while it is on the stack, if the target can do that.
    SignReturnAddress,
    /// A return clears the volatile registers that hold no result.
    ZeroRegisters,

    /// On Windows, the import comes from a DLL. Data needs this with Microsoft's linker, and calls get
    /// faster. It implies [`Imported`](Self::Imported).
    DllImport,
    /// On Windows, the DLL that has the definition exports it.
    DllExport,
}

/// What an attribute can be given to.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Any,
    Definition,
    Data,
    ThreadLocal,
    /// A function, which may be an import.
    Callee,
    Body,
}

impl Attribute {
    fn subject(&self) -> Subject {
        use Attribute::*;
        match self {
            Imported | DllImport | Weak => Subject::Any,
            Local | Hidden | Protected | Comdat(_) | Retained | Section(_) | Aligned(_)
            | DllExport => Subject::Definition,
            Common => Subject::Data,
            InitialExec | LocalExec => Subject::ThreadLocal,
            Constructor(_) | Destructor(_) | Inlining(_) | Cold | NeverReturns | NeverUnwinds
            | ReadOnly | Pure => Subject::Callee,
            Feature(_) | Prefix(_) | Naked | FramePointer | RealignStack(_) | NoRedZone
            | GeneralRegistersOnly | NoJumpTables | NoImplicitTailCalls | StackProtector
            | BranchTargets | SignReturnAddress | ZeroRegisters => Subject::Body,
        }
    }

    /// The alignment in it, which has been checked.
    fn align(bytes: u64) -> Align {
        Align::new(bytes).expect("it is a power of two")
    }

    fn apply_to_symbol(&self, symbol: &mut SymbolData) {
        let effects = &mut symbol.effects;
        match self {
            Attribute::Local => symbol.linkage = Linkage::Internal,
            Attribute::Weak => symbol.linkage = Linkage::Weak,
            Attribute::Common => symbol.linkage = Linkage::Common,
            Attribute::Hidden => symbol.visibility = Visibility::Hidden,
            Attribute::Protected => symbol.visibility = Visibility::Protected,
            Attribute::DllImport => symbol.dll_storage = Some(DllStorage::Import),
            Attribute::DllExport => symbol.dll_storage = Some(DllStorage::Export),
            Attribute::Comdat(group) => symbol.comdat = Some(group.clone()),
            Attribute::Retained => {
                symbol.retained = true;
                symbol.is_used = true;
            }
            Attribute::InitialExec => symbol.thread_local = Some(TlsModel::InitialExec),
            Attribute::LocalExec => symbol.thread_local = Some(TlsModel::LocalExec),
            Attribute::NeverReturns => effects.never_returns = true,
            Attribute::NeverUnwinds => effects.never_unwinds = true,
            Attribute::ReadOnly | Attribute::Pure => {
                effects.always_returns = true;
                effects.writes = Reach::Nothing;
                if *self == Attribute::Pure {
                    effects.reads = Reach::Nothing;
                }
            }
            _ => {}
        }
    }

    fn apply_to_data(&self, data: &mut mir::Data) {
        match self {
            Attribute::Section(name) => data.section = Some(name.clone()),
            Attribute::Aligned(bytes) => data.align = data.align.max(Attribute::align(*bytes)),
            _ => {}
        }
    }

    fn apply_to_function(&self, definition: &mut Definition, func: &mut Function) {
        use mir::Attribute as Demand;
        match self {
            Attribute::Section(name) => definition.section = Some(name.clone()),
            Attribute::Aligned(bytes) => {
                definition.align = definition.align.max(Attribute::align(*bytes));
            }
            Attribute::Inlining(hint) => definition.inlining = hint.in_mir(false),
            Attribute::Cold if definition.inlining == mir::Inlining::Auto => {
                definition.inlining = mir::Inlining::Avoided;
            }
            Attribute::Feature(name) => {
                let separator = if definition.features.is_empty() { "" } else { "," };
                definition.features += &format!("{separator}+{name}");
            }
            Attribute::Prefix(bytes) => definition.prefix = bytes.clone(),
            Attribute::Naked => func.frame = Some(FrameStyle::Naked),
            Attribute::FramePointer => func.frame = func.frame.or(Some(FrameStyle::Linked)),
            Attribute::RealignStack(bytes) => {
                func.attributes.realign = Some(Attribute::align(*bytes));
            }
            _ => {}
        }
        let demands: &[Demand] = match self {
            Attribute::NoRedZone => &[Demand::NoRedZone],
            Attribute::GeneralRegistersOnly => {
                &[Demand::NoImplicitFloat, Demand::NoVectorRegisters, Demand::NoX87]
            }
            Attribute::NoJumpTables => &[Demand::NoJumpTables],
            Attribute::NoImplicitTailCalls => &[Demand::NoTailCalls],
            Attribute::StackProtector => &[Demand::ProtectSlots],
            Attribute::BranchTargets => &[Demand::MarkEntry, Demand::MarkBlocks],
            Attribute::SignReturnAddress => &[Demand::SignReturn],
            Attribute::ZeroRegisters => &[Demand::ZeroIntegers, Demand::ZeroVectors],
            _ => &[],
        };
        for &demand in demands {
            func.attributes.insert(demand);
        }
    }
}

/// Where a symbol's definition is in its module.
#[derive(Clone, Copy)]
enum Place {
    Data(usize),
    Function(usize),
}

impl ModuleBuilder {
    /// Gives a symbol an attribute, before or after it is defined.
    ///
    /// ```
    /// # use legato::{Attribute, Data, ModuleBuilder, Signature, Target};
    /// let mut module = ModuleBuilder::new(Target::X86_64);
    /// let hook = module.declare("hook", &Signature::new(&[], None));
    /// module.set_attribute(hook, Attribute::Weak);
    /// let entry = module.declare_data("entry");
    /// module.define_data(entry, Data::zeros(8).with_address(0, hook));
    /// module.set_attribute(entry, Attribute::Section("hooks".into()));
    /// module.set_attribute(entry, Attribute::Retained);
    /// module.finish()?;
    /// # Ok::<(), legato::Error>(())
    /// ```
    pub fn set_attribute(&mut self, symbol: Symbol, attribute: Attribute) {
        self.attempt((), |module| {
            let symbol = module.symbol(symbol)?;
            module.check_value(&attribute)?;
            module.check_subject(symbol, &attribute)?;
            attribute.apply_to_symbol(&mut module.program.module.symbols[symbol]);
            match attribute {
                Attribute::Constructor(priority) => module.list(".init_array", priority, symbol)?,
                Attribute::Destructor(priority) => module.list(".fini_array", priority, symbol)?,
                Attribute::ReadOnly | Attribute::Pure => module.allow_copies(symbol)?,
                _ => module.attributes.push((symbol, attribute)),
            }
            Ok(())
        });
    }

    /// Gives an attribute of code, from [`Attribute::Feature`] on, to every function of the module.
    /// That includes the routines that the builder adds for exceptions.
    ///
    /// Only so does the object say that all its code has [`Attribute::BranchTargets`] or
    /// [`Attribute::SignReturnAddress`], which the loader needs to turn that protection on.
    pub fn set_attribute_for_all(&mut self, attribute: Attribute) {
        self.attempt((), |module| {
            module.check_value(&attribute)?;
            if attribute.subject() != Subject::Body {
                return Err(format!("{attribute:?} cannot be given to all functions"));
            }
            module.common_attributes.push(attribute);
            Ok(())
        });
    }

    fn check_value(&mut self, attribute: &Attribute) -> Outcome<()> {
        match attribute {
            Attribute::Aligned(bytes) | Attribute::RealignStack(bytes) => {
                alignment(*bytes).map(drop)
            }
            Attribute::Feature(name) if !self.target.has_feature(name) => {
                self.unsupported(format!("legato knows no feature {name:?} of {}", self.target))
            }
            _ => Ok(()),
        }
    }

    fn check_subject(&self, symbol: mir::Symbol, attribute: &Attribute) -> Outcome<()> {
        let data = &self.program.module.symbols[symbol];
        let signature = self.signatures[symbol].as_ref();
        let is_listed = matches!(attribute, Attribute::Constructor(_) | Attribute::Destructor(_));
        let (is_suited, noun) = match attribute.subject() {
            _ if data.kind == SymbolKind::Label => (false, "a function or a global"),
            _ if is_listed => {
                let is_c = signature.is_some_and(|signature| {
                    signature.convention == Convention::C && signature.results.is_empty()
                });
                (is_c, "a function of C's convention with no results")
            }
            Subject::Any | Subject::Definition => (true, ""),
            Subject::Data => (signature.is_none(), "a global"),
            Subject::ThreadLocal => (data.thread_local.is_some(), "a thread-local"),
            Subject::Callee | Subject::Body => (signature.is_some(), "a function"),
        };
        if is_suited {
            Ok(())
        } else {
            Err(format!("{:?}: {attribute:?} is for {noun}", data.name))
        }
    }

    /// Lets a function that touches no memory still reach the structs that it gets and gives there.
    fn allow_copies(&mut self, function: mir::Symbol) -> Outcome<()> {
        let signature = self.signature(function)?;
        let lowered = self.lower(&signature, &[])?;
        let mut transfers = lowered.params.iter().chain(&lowered.results);
        let has_copies = transfers.any(|it| matches!(it, Transfer::Stack | Transfer::Address));
        if has_copies || signature.is_variadic {
            let effects = &mut self.program.module.symbols[function].effects;
            effects.reads = effects.reads.max(Reach::Arguments);
            effects.writes = Reach::Arguments;
        }
        Ok(())
    }

    /// Adds a function to the list of those that the loader runs.
    fn list(&mut self, section: &str, priority: u16, function: mir::Symbol) -> Outcome<()> {
        let name = self.unused_name(&format!(".L{section}"), self.names.len());
        let entry = self.declare_symbol(&name, SymbolKind::Data, None)?;
        let pointer = Data::zeros(8).aligned(8).mutable();
        self.add_data(entry, pointer.with_address(0, Symbol(self.owner, function)))?;
        let symbol = &mut self.program.module.symbols[entry];
        symbol.linkage = Linkage::Private;
        symbol.is_used = true;
        let section = match priority {
            u16::MAX => section.into(),
            _ => format!("{section}.{priority:05}"),
        };
        self.attributes.push((entry, Attribute::Section(section)));
        Ok(())
    }

    /// Applies the attributes that concern definitions, which are all there by now.
    pub(super) fn apply_attributes(&mut self) -> Outcome<()> {
        if self.attributes.is_empty() && self.common_attributes.is_empty() {
            return Ok(());
        }
        self.apply_common_attributes();
        let mir::Program { module, bodies } = &mut self.program;
        let mut places = IdVec::filled(module.symbols.len(), None);
        for (index, data) in module.data.iter().enumerate() {
            places[data.symbol] = Some(Place::Data(index));
        }
        for (index, definition) in module.functions.iter().enumerate() {
            places[definition.symbol] = Some(Place::Function(index));
        }
        let mut is_cold = IdVec::filled(module.symbols.len(), false);
        for (symbol, attribute) in &self.attributes {
            check_definition(&module.symbols[*symbol], attribute, places[*symbol].is_some())?;
            is_cold[*symbol] |= *attribute == Attribute::Cold;
            match places[*symbol] {
                Some(Place::Data(index)) => attribute.apply_to_data(&mut module.data[index]),
                Some(Place::Function(index)) => {
                    attribute.apply_to_function(&mut module.functions[index], &mut bodies[index]);
                }
                None => {}
            }
        }
        if is_cold.contains(&true) {
            for body in bodies {
                mark_unlikely_branches(body, |func, block| calls_any(func, block, &is_cold));
            }
        }
        self.check_naked_functions()
    }

    fn apply_common_attributes(&mut self) {
        let mir::Program { module, bodies } = &mut self.program;
        for attribute in &self.common_attributes {
            for (definition, body) in module.functions.iter_mut().zip(bodies.iter_mut()) {
                attribute.apply_to_function(definition, body);
            }
            let protection = match attribute {
                Attribute::BranchTargets => Protection::BranchTargets,
                Attribute::SignReturnAddress => Protection::SignedReturns,
                _ => continue,
            };
            if !module.protections.contains(&protection) {
                module.protections.push(protection);
            }
        }
    }

    fn check_naked_functions(&mut self) -> Outcome<()> {
        let mir::Program { module, bodies } = &self.program;
        for (definition, body) in module.functions.iter().zip(bodies) {
            if body.frame == Some(FrameStyle::Naked) {
                let verified = self.buffers.verifier.verify(module, body, mir::Stage::Generic);
                verified.map_err(|error| format!("{:?}: {error}", self.name(definition.symbol)))?;
            }
        }
        Ok(())
    }
}

/// Checks that a symbol is defined if its attribute needs that. An alias has no contents.
fn check_definition(symbol: &SymbolData, attribute: &Attribute, has_contents: bool) -> Outcome<()> {
    let needs_contents = attribute.subject() == Subject::Body
        || matches!(attribute, Attribute::Section(_) | Attribute::Aligned(_));
    let needs_definition = matches!(attribute.subject(), Subject::Definition | Subject::Data);
    let problem = if *attribute == Attribute::Imported && symbol.defined {
        "is defined"
    } else if (needs_definition || needs_contents) && !symbol.defined {
        "is not defined"
    } else if needs_contents && !has_contents {
        "has no contents of its own"
    } else {
        return Ok(());
    };
    Err(format!("{:?} has the attribute {attribute:?}, but {problem}", symbol.name))
}

/// Whether `block` calls a function that is marked in `callees`.
fn calls_any(func: &Function, block: mir::Block, callees: &IdVec<mir::Symbol, bool>) -> bool {
    func.insts(block).any(|inst| {
        matches!(func[inst].imm, Imm::Call(_) | Imm::Invoke(..))
            && matches!(func.call(inst).callee, Callee::Symbol(callee) if callees[callee])
    })
}
