//! A function's own arguments and results, and how any value crosses a call.

use legato_abi::Transfer;
use legato_mir::{self as mir, Align, Imm, Mem, Opcode, Reg, Regs, StackSlot};

use super::layout::is_narrower_than_int;
use super::pieces::reinterpret;
use super::signature::count_places;
use super::{Convention, FunctionBuilder, Outcome, Type, Value};

impl FunctionBuilder<'_> {
    /// The function's argument `index`.
    pub fn argument(&mut self, index: usize) -> Value {
        self.make("argument", |f| {
            f.arguments.get(index).copied().ok_or_else(|| format!("there is no argument {index}"))
        })
    }

    /// C's `va_arg`, in a variadic function. The type is no struct, array or reference.
    pub fn next_argument(&mut self, ty: Type) -> Value {
        self.make("next_argument", |f| {
            let list = f.va_list.ok_or("the function is not variadic")?;
            if ty == Type::REF {
                return Err("no stack map lists an unnamed argument, so it is no reference".into());
            }
            let passed = promoted(ty);
            let scalar = passed
                .in_register()
                .ok_or("an unnamed argument cannot be read as a struct or an array")?;
            let follows_c = f.signature.convention != Convention::Win64;
            if follows_c && f.module.platform.is_on_stack(scalar) {
                return f.next_on_stack(list, ty);
            }
            let carrier = if follows_c { f.module.platform.carrier_of(scalar) } else { scalar };
            let reg = f.emit().value(Opcode::VaArg, carrier, &[list], Imm::None);
            let value = f.uncarried(passed, reg);
            f.converted(value, ty)
        })
    }

    /// A new C `va_list`, as the pointer that a function such as `vprintf` takes for one. It holds the
    /// unnamed arguments that [`next_argument`](Self::next_argument) has not taken yet.
    pub fn remaining_arguments(&mut self) -> Value {
        self.make("remaining_arguments", |f| {
            let list = f.va_list.ok_or("the function is not variadic")?;
            // C passes a list that is just a pointer as itself, and any other by its address.
            if f.module.platform.c.va_list.bytes == mir::Type::P0.bytes() {
                let next =
                    f.emit().load(list, Mem::new(mir::Type::P0, Align::natural(mir::Type::P0)));
                return Ok(f.value(Type::PTR, next));
            }
            let copy = f.new_va_list();
            f.emit().inst(Opcode::VaCopy, &[], &[copy, list], Imm::None);
            Ok(f.value(Type::PTR, copy))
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

    /// Ends the block by returning.
    pub fn ret(&mut self, value: Option<Value>) {
        self.attempt("ret", (), |f| f.return_values(value.as_slice()));
    }

    /// Ends the block by returning any number of results.
    pub fn ret_values(&mut self, values: &[Value]) {
        self.attempt("ret_values", (), |f| f.return_values(values));
    }

    fn return_values(&mut self, values: &[Value]) -> Outcome<()> {
        if values.len() != self.results.len() {
            return Err(match self.results.len() {
                0 => "the function returns nothing".into(),
                1 if values.is_empty() => "the function returns a value".into(),
                count => {
                    format!(
                        "the result count is {}, but the function returns {count}",
                        values.len()
                    )
                }
            });
        }
        let mut regs = Regs::new();
        let mut places = 0;
        for (index, &value) in values.iter().enumerate() {
            self.typed(value, self.signature.results[index])?;
            match self.results[index].clone() {
                Transfer::Address => {
                    self.write(self.func.params[places], value)?;
                    places += 1;
                }
                transfer => regs.extend(self.send(value, &transfer)?),
            }
        }
        self.emit().ret(&regs);
        Ok(())
    }

    pub(super) fn receive_arguments(&mut self) -> Outcome<()> {
        self.signature = self.module.signature(self.symbol)?;
        let lowered = self.module.lower(&self.signature, &[])?;
        let regs: Regs =
            lowered.signature.params.iter().map(|&param| self.func.add_param(param)).collect();
        let mut regs = &regs[count_places(&lowered.results)..];
        self.func.signature = lowered.signature;
        self.results = lowered.results;
        for (index, transfer) in lowered.params.iter().enumerate() {
            let argument = self.receive(self.signature.params[index], transfer, &mut regs)?;
            self.arguments.push(argument);
        }
        if self.signature.is_variadic {
            let list = self.new_va_list();
            self.emit().inst(Opcode::VaStart, &[], &[list], Imm::None);
            self.va_list = Some(list);
        }
        Ok(())
    }

    fn new_va_list(&mut self) -> Reg {
        let size = self.module.platform.c.va_list.bytes;
        let slot = self.func.slots.push(StackSlot::new(size, Align::STACK));
        self.emit().frame_index(slot)
    }

    /// Takes the registers that a value arrives in off `regs`.
    pub(super) fn receive(
        &mut self,
        ty: Type,
        transfer: &Transfer,
        regs: &mut &[Reg],
    ) -> Outcome<Value> {
        if let Transfer::Pieces(pieces) = transfer {
            let own = regs.split_off(..pieces.len()).expect("each piece has a register");
            return self.join_pieces(ty, pieces, own);
        }
        let reg = *regs.split_off_first().expect("each value has a register");
        match transfer {
            Transfer::Scalar => Ok(self.value(ty, reg)),
            Transfer::Carried(_) => Ok(self.uncarried(ty, reg)),
            _ => self.read_final(ty, reg),
        }
    }

    /// The `ty` whose bits have arrived in `carrier`.
    fn uncarried(&mut self, ty: Type, carrier: Reg) -> Value {
        let scalar = ty.in_register().expect("only what a register holds has a carrier");
        let reg = reinterpret(&mut self.emit(), carrier, scalar);
        self.value(ty, reg)
    }

    /// The registers that a value leaves in.
    pub(super) fn send(&mut self, value: Value, transfer: &Transfer) -> Outcome<Regs> {
        let is_in_memory = value.ty.in_register().is_none() && value.leaves.is_none();
        let reg = match transfer {
            Transfer::Pieces(pieces) => return self.cut_into_pieces(value, pieces),
            Transfer::Scalar => value.reg,
            &Transfer::Carried(carrier) => reinterpret(&mut self.emit(), value.reg, carrier),
            Transfer::Stack if is_in_memory => value.reg,
            // The callee may change what it gets the address of.
            Transfer::Stack | Transfer::Address => self.copy_to_temporary(value)?,
        };
        Ok(Regs::from_elem(reg, 1))
    }
}

/// C's default argument promotion.
pub(super) fn promoted(ty: Type) -> Type {
    match ty.in_register() {
        Some(mir::Type::F32) => Type::F64,
        Some(scalar) if is_narrower_than_int(scalar) => Type::I32,
        _ => ty,
    }
}
