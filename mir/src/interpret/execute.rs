//! The main loop, and the instructions that branch or touch memory.

use super::calls::{Argument, Frame};
use super::memory::Kind;
use super::{Interpreter, Outcome, Reason, Stop, Value, evaluate};
use crate::Opcode::{self, *};
use crate::{Align, Block, Function, Id, Imm, Inst, InstData, MULTIPLY_ADD, Mem, Symbol, Type};

pub(super) fn block_address(function: u64, block: Block) -> u64 {
    function + block.index() as u64
}

/// The number and the address of each lane that a masked access touches.
fn active_lanes(address: &Value, mask: &Value, lane_type: Type) -> Vec<(u32, u64)> {
    let is_active = |&lane: &u32| mask.lane(lane).bit(mask.ty().element_bits() - 1);
    let place = |lane: u32| {
        if address.ty().is_vector() {
            return address.lane(lane).to_u64();
        }
        address.to_u64().wrapping_add((lane * lane_type.bytes()).into())
    };
    (0..mask.ty().lanes()).filter(is_active).map(|lane| (lane, place(lane))).collect()
}

impl Interpreter<'_> {
    /// Runs `function` until it returns. If it stops instead, its frames remain.
    pub(super) fn run(
        &mut self,
        function: Symbol,
        args: Vec<Argument>,
    ) -> Result<Vec<Value>, Stop> {
        if let Some(results) = self.start_call(self.addresses[function], args)? {
            return Ok(results);
        }
        let mut steps = 0;
        let mut args = Vec::new();
        loop {
            let Frame { func, inst, .. } = *self.frame();
            steps += 1;
            let outcome = if steps > self.step_limit {
                Err(Reason::StepLimit)
            } else {
                args.clear();
                args.extend(func.uses(inst).iter().map(|&reg| self.get(reg)));
                self.step(func, inst, &args)
            };
            outcome.map_err(|reason| Stop {
                reason,
                location: func.location_of(inst),
                function: None,
            })?;
            if self.frames.is_empty() {
                // The last instruction was the return, so its operands are the results.
                return Ok(args);
            }
        }
    }

    /// Runs `inst`, whose uses hold `args`, and moves on to the instruction that is due next.
    fn step(&mut self, func: &Function, inst: Inst, args: &[Value]) -> Outcome<()> {
        match func[inst].opcode {
            InlineAsm
                if func.defs(inst).is_empty()
                    && func.assemblies[func[inst].imm.assembly()].template.is_empty() => {}
            TargetOp | TargetEffect
                if func.target_ops[func[inst].imm.target_op()].name == MULTIPLY_ADD
                    && let Some(ty) = func.multiply_add_type(inst) =>
            {
                let product = evaluate::plain(Fmul, ty, &args[..2], &mut self.noise)?;
                let sum = evaluate::plain(Fadd, ty, &[product, args[2].clone()], &mut self.noise)?;
                self.set(func.defs(inst)[0], sum);
            }
            opcode @ (InlineAsm | TargetOp | TargetEffect | FrameAddress | StripSignature
            | LandingPad) => {
                return Err(Reason::unsupported(format!(
                    "the interpreter cannot run {}",
                    opcode.name()
                )));
            }
            Call | Invoke => return self.call_from(func, inst, args),
            Ret => return self.return_with(args),
            Trap | CodedTrap | DebugTrap => return Err(Reason::Trap),
            opcode if opcode.is_terminator() => {
                let target = self.choose_successor(opcode, args, func.blocks_of(inst))?;
                self.enter_block(func, func.block_of(inst), target);
                return Ok(());
            }
            _ if func.defs(inst).is_empty() => self.effect(func, inst, args)?,
            _ => {
                for (index, &reg) in func.defs(inst).iter().enumerate() {
                    let value = self.result(func, inst, index, args)?;
                    self.set(reg, value);
                }
            }
        }
        self.frame_mut().advance();
        Ok(())
    }

    fn choose_successor(&self, opcode: Opcode, args: &[Value], blocks: &[Block]) -> Outcome<Block> {
        let index = match opcode {
            Br => Some(0),
            BrCond => Some(if args[0].bit(0) { 0 } else { 1 }),
            Switch => (1..args.len()).find(|&case| args[case] == args[0]).or(Some(0)),
            BrJumpTable => args[0].below(blocks.len() as u32).map(|index| index as usize),
            BrIndirect => {
                let function = self.frame().address;
                blocks.iter().position(|&block| block_address(function, block) == args[0].to_u64())
            }
            _ => return Err(Reason::Fault("reached a G_UNREACHABLE".into())),
        };
        let fault = || Reason::Fault("the branch leads to none of its blocks".into());
        index.map(|index| blocks[index]).ok_or_else(fault)
    }

    /// Runs the phis of `block`, which all read before any writes.
    pub(super) fn enter_block(&mut self, func: &Function, from: Option<Block>, block: Block) {
        let incoming = |phi| {
            let entry = func.blocks_of(phi).iter().position(|&source| Some(source) == from);
            self.get(func.uses(phi)[entry.expect("a phi names each predecessor")])
        };
        let values: Vec<_> = func.phis(block).map(incoming).collect();
        self.frame_mut().inst = func.first_inst(block).expect("a block has a terminator");
        for (phi, value) in func.phis(block).zip(values) {
            self.set(func.defs(phi)[0], value);
            self.frame_mut().advance();
        }
    }

    fn result(
        &mut self,
        func: &Function,
        inst: Inst,
        index: usize,
        args: &[Value],
    ) -> Outcome<Value> {
        let InstData { opcode, imm, .. } = func[inst];
        let ty = func.ty(func.defs(inst)[index]);
        Ok(Value::pointer(match opcode {
            FrameIndex => self.frame().objects[imm.slot().index()],
            GlobalValue | ThreadLocal => self.addresses[imm.symbol()],
            BlockAddr => block_address(self.frame().address, func.blocks_of(inst)[0]),
            DynStackAlloc => self.allocate_on_stack(args[0].to_u64(), imm.align())?,
            StackSave => self.memory.frontier(),
            ReadPinned => self.pinned,
            Load | SextLoad | ZextLoad => {
                return self.load(opcode, ty, args[0].to_u64(), imm.mem());
            }
            _ if let Imm::Mem(mem) = imm => return self.update(opcode, args, mem),
            MaskedLoad | Gather => return self.load_masked(&args[0], &args[1], &args[2]),
            VaArg => return self.next_variadic_argument(args[0].to_u64(), ty),
            _ => return evaluate::result(func, inst, index, args, &mut self.noise),
        }))
    }

    fn effect(&mut self, func: &Function, inst: Inst, args: &[Value]) -> Outcome<()> {
        let word = |index: usize| args[index].to_u64();
        match func[inst].opcode {
            Store => self.store(&args[0], word(1), func[inst].imm.mem()),
            Memcpy | MemcpyInline => self.memory.copy_bytes(word(0), word(1), word(2)),
            MaskedStore | Scatter => self.store_masked(&args[0], &args[1], &args[2]),
            Memmove => self.memory.move_bytes(word(0), word(1), word(2)),
            Memset | MemsetInline => {
                self.memory.bytes_mut(word(0), word(2))?.fill(word(1) as u8);
                Ok(())
            }
            StackRestore => self.restore_stack(word(0)),
            VaStart => self.write_va_list(word(0), self.frame().variadic_arguments),
            VaCopy => self.write_va_list(word(0), self.read_va_list(word(1))?),
            // With one thread and no cache, there is nothing to order or to fetch.
            WritePinned => {
                self.pinned = word(0);
                Ok(())
            }
            // The interpreter's frames lie on no stack, and it has a limit of its own.
            StackLimit => Ok(()),
            Fence | Prefetch | LifetimeStart | LifetimeEnd => Ok(()),
            opcode => unreachable!("{} has a result", opcode.name()),
        }
    }

    fn load(&mut self, opcode: Opcode, ty: Type, address: u64, mem: Mem) -> Outcome<Value> {
        let value = Value::from_bytes(mem.ty, self.memory.read(address, mem.ty.bytes().into())?);
        check_alignment(address, mem)?;
        let extension = match opcode {
            _ if mem.ty == ty => return Ok(value),
            _ if ty.is_float() => Fpext,
            SextLoad => Sext,
            ZextLoad => Zext,
            _ => Anyext,
        };
        evaluate::plain(extension, ty, &[value], &mut self.noise)
    }

    fn load_masked(&mut self, address: &Value, mask: &Value, others: &Value) -> Outcome<Value> {
        let lane_type = others.ty().element();
        let mut result = others.clone();
        for (lane, place) in active_lanes(address, mask, lane_type) {
            let value = self.load(Load, lane_type, place, Mem::new(lane_type, Align::ONE))?;
            result = result.insert(&value, lane * lane_type.bits());
        }
        Ok(result)
    }

    fn store_masked(&mut self, value: &Value, address: &Value, mask: &Value) -> Outcome<()> {
        let lane_type = value.ty().element();
        for (lane, place) in active_lanes(address, mask, lane_type) {
            self.store(&value.lane(lane), place, Mem::new(lane_type, Align::ONE))?;
        }
        Ok(())
    }

    /// An atomic update, which gives the old value.
    fn update(&mut self, opcode: Opcode, args: &[Value], mem: Mem) -> Outcome<Value> {
        let address = args[0].to_u64();
        let ty = mem.ty;
        let old = self.load(Load, ty, address, mem)?;
        let mut compute =
            |opcode, args: [Value; 2]| evaluate::plain(opcode, ty, &args, &mut self.noise);
        let mut new = match opcode.atomic_operation() {
            Some(operation) => compute(operation, [old.clone(), args[1].clone()])?,
            None if opcode == CompareExchange && old != args[1] => old.clone(),
            None => args[args.len() - 1].clone(),
        };
        if opcode == AtomicNand {
            new = compute(Xor, [new, Value::new(ty, -1)])?;
        }
        self.store(&new, address, mem)?;
        Ok(old)
    }

    fn store(&mut self, value: &Value, address: u64, mem: Mem) -> Outcome<()> {
        let bytes = if value.ty() == mem.ty {
            value.to_bytes()
        } else {
            let truncation = if mem.ty.is_float() { Fptrunc } else { Trunc };
            let value = std::slice::from_ref(value);
            evaluate::plain(truncation, mem.ty, value, &mut self.noise)?.to_bytes()
        };
        self.memory.write(address, &bytes)?;
        check_alignment(address, mem)
    }

    pub(super) fn allocate_on_stack(&mut self, size: u64, align: Align) -> Outcome<u64> {
        let address = self.allocate_uninitialized(Kind::Stack, size, align)?;
        self.frame_mut().objects.push(address);
        Ok(address)
    }

    /// Frees what the running function has allocated since `saved` was the memory's frontier.
    fn restore_stack(&mut self, saved: u64) -> Outcome<()> {
        let is_valid = (self.frame().stack_base..=self.memory.frontier()).contains(&saved);
        ensure!(is_valid, "the pointer comes from no G_STACKSAVE of this call");
        while let Some(object) = self.frame_mut().objects.pop_if(|object| *object >= saved) {
            self.memory.release(object);
        }
        Ok(())
    }
}

fn check_alignment(address: u64, mem: Mem) -> Outcome<()> {
    let bytes = mem.align.bytes();
    ensure!(address.is_multiple_of(bytes), "the address is not aligned to {bytes} bytes");
    Ok(())
}
