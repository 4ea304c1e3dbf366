//! A function under construction: its blocks, and the branches between them.

use std::collections::HashSet;

use legato_abi::Transfer;
use legato_mir::debug::Scope;
use legato_mir::{
    self as mir, Align, Builder, Cursor, Definition, Function, IdVec, Imm, Inlining, LocationId,
    Opcode, Position, Reg, Regs, Stage,
};

use super::types::Kind;
use super::{ModuleBuilder, Outcome, Owner, Signature, Symbol, Type};
use crate::Error;

/// The result of an operation. It never changes, and can be used wherever that operation is sure
/// to have run; what differs from path to path goes in a [`Variable`](crate::Variable).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub(super) owner: Owner,
    /// For a large struct or array, the address of a copy that nothing writes.
    pub(super) reg: Reg,
    /// For a small one, the index of its registers in [`FunctionBuilder::leaves`].
    pub(super) leaves: Option<u32>,
    pub(super) ty: Type,
}

impl Value {
    pub(super) const NONE: Value =
        Value { owner: Owner::NOBODY, reg: Reg::FIRST, leaves: None, ty: Type(Kind::Invalid) };

    /// Its type. That of every pointer is [`Type::PTR`].
    pub fn ty(self) -> Type {
        self.ty
    }
}

/// A basic block: straight code that ends in a branch or a return.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(Owner, mir::Block);

/// Builds the body of one function. [`ModuleBuilder::define`] makes it.
///
/// Each call appends to the current block. What follows a branch or a return is dropped, until
/// [`enter`](Self::enter) names another block. A misuse does not panic: the first one is kept, and
/// [`finish`](Self::finish) gives it as an error.
///
/// ```
/// use legato::{BinaryOp, Comparison, ModuleBuilder, Options, Signature, Target, Type};
///
/// let mut module = ModuleBuilder::new(Target::host()?);
/// let gcd = module.declare("gcd", &Signature::new(&[Type::U64, Type::U64], Some(Type::U64)));
/// let mut f = module.define(gcd);
/// let a = f.parameter(0, "a");
/// let b = f.parameter(1, "b");
/// let test = f.block();
/// let body = f.block();
/// let done = f.block();
/// f.jump(test);
///
/// f.enter(test);
/// let x = f.get(a);
/// let y = f.get(b);
/// let zero = f.int(Type::U64, 0);
/// let is_done = f.compare(Comparison::Eq, y, zero);
/// f.branch(is_done, done, body);
///
/// f.enter(body);
/// let rest = f.binary(BinaryOp::Rem, x, y);
/// f.set(a, y);
/// f.set(b, rest);
/// f.jump(test);
///
/// f.enter(done);
/// f.ret(Some(x));
/// f.finish()?;
///
/// let jit = module.finish()?.jit(&Options::default(), &[])?;
/// // SAFETY: this is the function's signature, and `jit` outlives the call.
/// let gcd: extern "C" fn(u64, u64) -> u64 = unsafe { jit.function("gcd")? };
/// assert_eq!(gcd(1071, 462), 21);
/// # Ok::<(), legato::Error>(())
/// ```
#[must_use = "a function is defined only when `finish` is called"]
pub struct FunctionBuilder<'a> {
    pub(super) module: &'a mut ModuleBuilder,
    pub(super) owner: Owner,
    pub(super) symbol: mir::Symbol,
    pub(super) signature: Signature,
    pub(super) func: Function,
    current: mir::Block,
    /// Whether each block has been entered, and so has a place in the layout.
    is_placed: IdVec<mir::Block, bool>,
    pub(super) arguments: Vec<Value>,
    /// The registers of each small struct or array.
    pub(super) leaves: Vec<Regs>,
    /// How the result leaves, if there is one.
    pub(super) result: Option<Transfer>,
    /// The `va_list` of a variadic function.
    pub(super) va_list: Option<Reg>,
    /// What new instructions get.
    pub(super) location: Option<LocationId>,
    /// The scope to go back to for each that has been entered.
    pub(super) outer_scopes: Vec<Option<Scope>>,
    pub(super) variable_names: HashSet<String>,
    inlining: Inlining,
    is_finished: bool,
}

impl<'a> FunctionBuilder<'a> {
    pub(super) fn new(module: &'a mut ModuleBuilder, function: Symbol) -> Self {
        let mut func = Function::default();
        let mut builder = FunctionBuilder {
            module,
            owner: Owner::new(),
            symbol: function.1,
            signature: Signature::new(&[], None),
            current: func.add_block(),
            func,
            is_placed: IdVec::filled(1, true),
            arguments: Vec::new(),
            leaves: Vec::new(),
            result: None,
            va_list: None,
            location: None,
            outer_scopes: Vec::new(),
            variable_names: HashSet::new(),
            inlining: Inlining::Auto,
            is_finished: false,
        };
        builder.module.attempt((), |module| module.mark_defined(module.symbol(function)?));
        builder.attempt("define", (), Self::receive_arguments);
        builder
    }

    /// The module, to declare more in it meanwhile.
    pub fn module(&mut self) -> &mut ModuleBuilder {
        self.module
    }

    /// Has `-O2` replace calls of this function by its body wherever it can, whatever that costs.
    pub fn always_inline(&mut self) {
        self.inlining = Inlining::Always;
    }

    /// Keeps each call of this function a call. Of this and [`always_inline`](Self::always_inline),
    /// the last one counts.
    pub fn never_inline(&mut self) {
        self.inlining = Inlining::Never;
    }

    /// A new block, which can be branched to before it is entered.
    pub fn block(&mut self) -> Block {
        Block(self.owner, self.reserve_block())
    }

    /// Makes `block` the current one. Unless legato optimizes, blocks are laid out in the order in
    /// which they are first entered.
    pub fn enter(&mut self, block: Block) {
        self.attempt("enter", (), |f| {
            let block = f.own_block(block)?;
            if f.is_ended(block) {
                return Err("the block has ended".into());
            }
            f.place(block);
            Ok(())
        });
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, target: Block) {
        self.attempt("jump", (), |f| f.end(Opcode::Br, &[], &[target]));
    }

    /// Ends the block with a branch on a [`Type::BOOL`].
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        self.attempt("branch", (), |f| {
            f.end(Opcode::BrCond, &[f.typed(condition, Type::BOOL)?], &[if_true, if_false])
        });
    }

    /// Ends the block with a branch to the case that equals an integer. Cases are distinct, and
    /// in the range of its type. Those of [`Type::U128`] from 2<sup>127</sup> on are given as negative.
    pub fn switch(&mut self, value: Value, cases: &[(i128, Block)], default: Block) {
        self.attempt("switch", (), |f| {
            let mut uses = vec![f.integer(value)?];
            for &(case, _) in cases {
                if !is_in_range(case, value.ty) {
                    return Err(format!("{:?} has no value {case}", value.ty));
                }
                uses.push(f.int_constant(value.ty, case)?.reg);
            }
            let blocks: Vec<Block> =
                [default].into_iter().chain(cases.iter().map(|&(_, block)| block)).collect();
            f.end(Opcode::Switch, &uses, &blocks)
        });
    }

    /// Ends the block by stopping the program with a signal.
    pub fn trap(&mut self) {
        self.emit().inst(Opcode::Trap, &[], &[], Imm::None);
        self.unreachable();
    }

    /// Ends the block with a promise that the program never gets here.
    pub fn unreachable(&mut self) {
        self.emit().inst(Opcode::Unreachable, &[], &[], Imm::None);
    }

    /// Checks the function and adds it to the module, or gives the first misuse.
    pub fn finish(mut self) -> Result<(), Error> {
        self.attempt("finish", (), Self::close_blocks);
        self.attempt("finish", (), |f| {
            let ModuleBuilder { verifier, analyses, program, .. } = &mut *f.module;
            let verified = verifier.verify_with(&program.module, &f.func, Stage::Generic, analyses);
            verified.map_err(|error| {
                f.module.location = error.location().source;
                error.to_string()
            })
        });
        self.is_finished = true;
        if let Some(error) = &self.module.error {
            return Err(error.clone());
        }
        let program = &mut self.module.program;
        let definition = Definition::new(self.symbol, Align::ONE, Position::NONE);
        program.module.functions.push(Definition { inlining: self.inlining, ..definition });
        program.bodies.push(std::mem::take(&mut self.func));
        Ok(())
    }

    /// Runs `work`, unless something has failed. The result of a failure is `fallback`.
    pub(super) fn attempt<T>(
        &mut self,
        method: &str,
        fallback: T,
        work: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> T {
        if self.module.error.is_some() {
            return fallback;
        }
        work(self).unwrap_or_else(|problem| {
            let function = self.module.name(self.symbol);
            self.module.fail(&format!("in {function:?}: {method}: {problem}"));
            fallback
        })
    }

    /// Makes a value with `work`.
    pub(super) fn make(
        &mut self,
        method: &str,
        work: impl FnOnce(&mut Self) -> Outcome<Value>,
    ) -> Value {
        self.attempt(method, Value::NONE, work)
    }

    pub(super) fn value(&self, ty: Type, reg: Reg) -> Value {
        Value { owner: self.owner, reg, leaves: None, ty: ty.erased() }
    }

    /// The register of a value that must have this type.
    pub(super) fn typed(&self, value: Value, ty: Type) -> Outcome<Reg> {
        self.owner.check(value.owner, "value")?;
        let name = |ty| self.module.types.name(ty);
        if value.ty == ty.erased() {
            Ok(value.reg)
        } else {
            Err(format!("expected {}, found {}", name(ty), name(value.ty)))
        }
    }

    /// The register of a value whose MIR type must pass `test`, and that type.
    pub(super) fn such_that(
        &self,
        value: Value,
        noun: &str,
        test: fn(mir::Type) -> bool,
    ) -> Outcome<(Reg, mir::Type)> {
        self.owner.check(value.owner, "value")?;
        match value.ty.in_register() {
            Some(ty) if test(ty) => Ok((value.reg, ty)),
            _ => Err(format!("expected {noun}, found {}", self.module.types.name(value.ty))),
        }
    }

    /// The same for any value but a struct or an array.
    pub(super) fn in_register(&self, value: Value) -> Outcome<(Reg, mir::Type)> {
        self.such_that(value, "a number, pointer or vector", |_| true)
    }

    pub(super) fn integer(&self, value: Value) -> Outcome<Reg> {
        Ok(self.such_that(value, "an integer", mir::Type::is_scalar_int)?.0)
    }

    /// Appends to the current block, or after its end to one that nothing leads to.
    pub(super) fn emit(&mut self) -> Builder<'_> {
        if self.is_ended(self.current) {
            let block = self.reserve_block();
            self.place(block);
        }
        Builder { func: &mut self.func, cursor: Cursor::End(self.current), location: self.location }
    }

    fn reserve_block(&mut self) -> mir::Block {
        self.is_placed.push(false);
        self.func.reserve_block()
    }

    fn place(&mut self, block: mir::Block) {
        if !self.is_placed[block] {
            self.is_placed[block] = true;
            self.func.place_block(block);
        }
        self.current = block;
    }

    fn own_block(&self, Block(owner, block): Block) -> Outcome<mir::Block> {
        self.owner.check(owner, "block")?;
        Ok(block)
    }

    fn is_ended(&self, block: mir::Block) -> bool {
        matches!(self.func.end_of(block), Cursor::Before(_))
    }

    fn end(&mut self, opcode: Opcode, uses: &[Reg], targets: &[Block]) -> Outcome<()> {
        let targets =
            targets.iter().map(|&target| self.own_block(target)).collect::<Outcome<Vec<_>>>()?;
        self.emit().with_blocks(opcode, &[], uses, &targets);
        Ok(())
    }

    /// A block may stay open only if nothing leads to it.
    fn close_blocks(&mut self) -> Outcome<()> {
        let open: Vec<_> = self.is_placed.ids().filter(|&block| !self.is_ended(block)).collect();
        if open.is_empty() {
            return Ok(());
        }
        for &block in &open {
            self.place(block);
        }
        let cfg = self.module.analyses.cfg(&self.func);
        if let Some(&block) = open.iter().find(|&&block| cfg.is_reachable(block)) {
            self.module.location =
                self.func.last_inst(block).and_then(|last| self.func.location_of(last).source);
            return Err("a block that can be reached ends without a branch or a return".into());
        }
        for block in open {
            self.current = block;
            self.unreachable();
        }
        Ok(())
    }
}

fn is_in_range(number: i128, ty: Type) -> bool {
    match ty.lane_bits() {
        bits if ty.is_signed() => matches!(number.unbounded_shr(bits - 1), 0 | -1),
        i128::BITS => true,
        bits => number.unbounded_shr(bits) == 0,
    }
}

impl Drop for FunctionBuilder<'_> {
    fn drop(&mut self) {
        if !self.is_finished {
            self.attempt("drop", (), |_| Err("the function was never finished".into()));
        }
        self.module.location = None;
    }
}
