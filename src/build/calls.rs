//! Calls, arguments and returns, by the target's C rules.

use legato_abi::Transfer;
use legato_mir::{
    self as mir, Align, Call, Callee, Effects, Imm, Mem, Opcode, Reg, Regs, StackSlot,
};

use super::layout::is_narrower_than_int;
use super::{FunctionBuilder, Outcome, Signature, Symbol, Type, Value};

impl FunctionBuilder<'_> {
    /// The function's argument `index`.
    pub fn argument(&mut self, index: usize) -> Value {
        self.make("argument", |f| {
            f.arguments.get(index).copied().ok_or_else(|| format!("there is no argument {index}"))
        })
    }

    /// C's `va_arg`, in a variadic function. The type is no struct or array.
    pub fn next_argument(&mut self, ty: Type) -> Value {
        self.make("next_argument", |f| {
            let list = f.va_list.ok_or("the function is not variadic")?;
            let passed = promoted(ty);
            let scalar = passed
                .in_register()
                .ok_or("an unnamed argument cannot be read as a struct or an array")?;
            if f.module.platform.is_on_stack(scalar) {
                return f.next_on_stack(list, ty);
            }
            let value = f.emit().value(Opcode::VaArg, scalar, &[list], Imm::None);
            f.converted(f.value(passed, value), ty)
        })
    }

    /// Takes an unnamed argument of one word that is never passed in a register.
    fn next_on_stack(&mut self, list: Reg, ty: Type) -> Outcome<Value> {
        let offset = self.module.platform.c.va_list.stack_field;
        let word = Mem::new(mir::Type::P0, Align::natural(mir::Type::P0));
        let mut builder = self.emit();
        let field = builder.offset(list, offset.into());
        let address = builder.load(field, word);
        let next = builder.offset(address, word.ty.bytes().into());
        builder.store(next, field, word);
        self.read(ty, address)
    }

    /// Calls a declared function, and gives its result if it has one.
    ///
    /// The unnamed arguments of a variadic function are promoted as in C. After a second return from
    /// `setjmp`, `sigsetjmp`, `vfork` or `getcontext`, each variable has the value that was set last.
    ///
    /// ```
    /// # use legato::{ModuleBuilder, Options, Signature, Target, Type};
    /// let mut module = ModuleBuilder::new(Target::host()?);
    /// let printf = Signature::new(&[Type::PTR], Some(Type::I32)).variadic();
    /// let printf = module.declare("printf", &printf);
    /// let main = module.declare("main", &Signature::new(&[], Some(Type::I32)));
    /// let mut f = module.define(main);
    /// let arguments = [f.string("%d %.1f"), f.int(Type::I8, -3), f.float(Type::F32, 0.5)];
    /// let length = f.call(printf, &arguments);
    /// f.ret(length);
    /// f.finish()?;
    ///
    /// let mut output = Vec::new();
    /// assert_eq!(module.finish()?.interpret(&["demo"], &mut output)?, 6);
    /// assert_eq!(output, b"-3 0.5");
    /// # Ok::<(), legato::Error>(())
    /// ```
    pub fn call(&mut self, function: Symbol, arguments: &[Value]) -> Option<Value> {
        self.attempt("call", Some(Value::NONE), |f| {
            let symbol = f.module.symbol(function)?;
            f.note_returns_twice(symbol);
            f.make_call(Callee::Symbol(symbol), None, &f.module.signature(symbol)?, arguments)
        })
    }

    /// Calls the function at `address`.
    pub fn call_indirect(
        &mut self,
        address: Value,
        signature: &Signature,
        arguments: &[Value],
    ) -> Option<Value> {
        self.attempt("call_indirect", Some(Value::NONE), |f| {
            f.make_call(Callee::Indirect, Some(f.typed(address, Type::PTR)?), signature, arguments)
        })
    }

    /// Ends the block by returning.
    pub fn ret(&mut self, value: Option<Value>) {
        self.attempt("ret", (), |f| {
            let values = match (value, f.signature.result.zip(f.result.clone())) {
                (None, None) => Regs::new(),
                (Some(value), Some((ty, transfer))) => f.results(value, ty, &transfer)?,
                (None, Some(_)) => return Err("the function returns a value".into()),
                (Some(_), None) => return Err("the function returns nothing".into()),
            };
            f.emit().ret(&values);
            Ok(())
        });
    }

    /// C compilers know by its name that a function such as `setjmp` may return twice.
    pub(super) fn note_returns_twice(&mut self, callee: mir::Symbol) {
        const NAMES: [&str; 6] =
            ["setjmp", "sigsetjmp", "savectx", "vfork", "getcontext", "swapcontext"];
        self.func.returns_twice |=
            NAMES.contains(&self.module.name(callee).trim_start_matches('_'));
    }

    /// The registers in which the function returns `value`.
    fn results(&mut self, value: Value, ty: Type, transfer: &Transfer) -> Outcome<Regs> {
        self.typed(value, ty)?;
        match transfer {
            Transfer::Address => {
                self.write(self.func.params[0], value)?;
                Ok(Regs::new())
            }
            _ => self.send(value, transfer),
        }
    }

    pub(super) fn receive_arguments(&mut self) -> Outcome<()> {
        self.signature = self.module.signature(self.symbol)?;
        let lowered = self.module.lower(&self.signature, &[])?;
        let regs: Regs =
            lowered.signature.params.iter().map(|&param| self.func.add_param(param)).collect();
        // The place for a result in memory comes first.
        let mut regs =
            if lowered.result == Some(Transfer::Address) { &regs[1..] } else { &regs[..] };
        self.func.signature = lowered.signature;
        self.result = lowered.result;
        for (index, transfer) in lowered.params.iter().enumerate() {
            let argument = self.receive(self.signature.params[index], transfer, &mut regs)?;
            self.arguments.push(argument);
        }
        if self.signature.is_variadic {
            let slot = self
                .func
                .slots
                .push(StackSlot::new(self.module.platform.c.va_list.bytes, Align::STACK));
            let mut builder = self.emit();
            let list = builder.frame_index(slot);
            builder.inst(Opcode::VaStart, &[], &[list], Imm::None);
            self.va_list = Some(list);
        }
        Ok(())
    }

    /// Takes the registers that a value arrives in off `regs`.
    fn receive(&mut self, ty: Type, transfer: &Transfer, regs: &mut &[Reg]) -> Outcome<Value> {
        if let Transfer::Pieces(pieces) = transfer {
            let own = regs.split_off(..pieces.len()).expect("each piece has a register");
            return self.join_pieces(ty, pieces, own);
        }
        let reg = *regs.split_off_first().expect("each value has a register");
        match transfer {
            Transfer::Scalar => Ok(self.value(ty, reg)),
            _ => self.read_final(ty, reg),
        }
    }

    /// The registers that a value leaves in.
    fn send(&mut self, value: Value, transfer: &Transfer) -> Outcome<Regs> {
        let is_in_memory = value.ty.in_register().is_none() && value.leaves.is_none();
        let reg = match transfer {
            Transfer::Pieces(pieces) => return self.cut_into_pieces(value, pieces),
            Transfer::Scalar => value.reg,
            Transfer::Stack if is_in_memory => value.reg,
            // The callee may change what it gets the address of.
            Transfer::Stack | Transfer::Address => self.copy_to_temporary(value)?,
        };
        Ok(Regs::from_elem(reg, 1))
    }

    fn make_call(
        &mut self,
        callee: Callee,
        address: Option<Reg>,
        signature: &Signature,
        arguments: &[Value],
    ) -> Outcome<Option<Value>> {
        let named = signature.params.len();
        let given = arguments.len();
        if given < named || given > named && !signature.is_variadic {
            return Err(format!("the argument count is {given}, but the function takes {named}"));
        }
        let unnamed: Vec<Type> =
            arguments[named..].iter().map(|value| promoted(value.ty)).collect();
        let lowered = self.module.lower(signature, &unnamed)?;
        let returns_in_memory = lowered.result == Some(Transfer::Address);
        let mut uses = Regs::new();
        // The callee's hold on the place for the result and on copies of arguments ends with the call.
        let mut uncaptured = u16::from(returns_in_memory);
        for (index, (&argument, transfer)) in arguments.iter().zip(&lowered.params).enumerate() {
            let passed = match signature.params.get(index) {
                Some(&ty) => self.typed(argument, ty).map(|_| argument),
                None => self.converted(argument, unnamed[index - named]),
            };
            let passed = passed.map_err(|problem| format!("argument {index}: {problem}"))?;
            if *transfer == Transfer::Address {
                uncaptured |= 1u16.unbounded_shl(uses.len() as u32 + u32::from(returns_in_memory));
            }
            uses.extend(self.send(passed, transfer)?);
        }
        // The place for the result is made last, so that it can reuse what was only copied.
        let in_memory = signature.result.filter(|_| returns_in_memory);
        let in_memory = in_memory.map(|ty| self.temporary(ty)).transpose()?;
        uses.insert_many(0, in_memory);
        uses.extend(address);
        let mut named_args = None;
        if signature.is_variadic {
            named_args = Some(self.module.lower(signature, &[])?.signature.params.len() as u32);
        }
        let mir::Signature { params, results, .. } = lowered.signature;
        let defs: Regs = results.iter().map(|result| self.func.add_reg(result.ty)).collect();
        let args = self.func.add_abis(params.iter().map(|param| param.abi));
        let results = self.func.add_abis(results.iter().map(|result| result.abi));
        let effects = Effects { uncaptured, ..Effects::UNKNOWN };
        let call = Call { named_args, effects, ..Call::new(callee, args, results) };
        self.emit().call(call, &defs, &uses);
        let Some((ty, transfer)) = signature.result.zip(lowered.result) else { return Ok(None) };
        match in_memory {
            Some(address) => self.read_final(ty, address).map(Some),
            None => self.receive(ty, &transfer, &mut &defs[..]).map(Some),
        }
    }
}

/// C's default argument promotion.
fn promoted(ty: Type) -> Type {
    match ty.in_register() {
        Some(mir::Type::F32) => Type::F64,
        Some(scalar) if is_narrower_than_int(scalar) => Type::I32,
        _ => ty,
    }
}
