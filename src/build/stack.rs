//! Stack space of any size, and the frame itself.

use legato_mir::{self as mir, Align, Imm, Mem, Opcode, Reg};

use super::access::alignment;
use super::{FunctionBuilder, Type, Value};

impl FunctionBuilder<'_> {
    /// C's `alloca`: the address of `size` new bytes, aligned to a power of two. The size is any
    /// integer. They last until the function returns, or until the stack is restored.
    pub fn stack_allocate(&mut self, size: Value, align: u64) -> Value {
        self.make("stack_allocate", |f| {
            f.integer(size)?;
            let align = Imm::Align(alignment(align)?);
            let size = f.converted(size, Type::U64)?.reg;
            let address = f.emit().value(Opcode::DynStackAlloc, mir::Type::P0, &[size], align);
            Ok(f.value(Type::PTR, address))
        })
    }

    /// The state of the stack, for [`stack_restore`](Self::stack_restore).
    pub fn stack_save(&mut self) -> Value {
        self.make("stack_save", |f| {
            let saved = f.read_pointer(Opcode::StackSave);
            Ok(f.value(Type::PTR, saved))
        })
    }

    /// Frees what [`stack_allocate`](Self::stack_allocate) has given since this state was saved.
    pub fn stack_restore(&mut self, saved: Value) {
        self.attempt("stack_restore", (), |f| {
            let saved = f.typed(saved, Type::PTR)?;
            f.emit().inst(Opcode::StackRestore, &[], &[saved], Imm::None);
            Ok(())
        });
    }

    /// The function's frame pointer, which it then keeps. Its caller's frame pointer and the return
    /// address lie at [`Target::frame_record_offset`](crate::Target::frame_record_offset) from there.
    /// If the function is inlined, the frame is its caller's.
    pub fn frame_address(&mut self) -> Value {
        self.make("frame_address", |f| {
            let frame = f.read_pointer(Opcode::FrameAddress);
            Ok(f.value(Type::PTR, frame))
        })
    }

    /// The return address in that frame, without the signature that hardening may have given it.
    pub fn return_address(&mut self) -> Value {
        self.make("return_address", |f| {
            let offset = f.module.target.llvm().return_address_offset;
            let frame = f.read_pointer(Opcode::FrameAddress);
            let mut builder = f.emit();
            let place = builder.offset(frame, offset);
            let signed =
                builder.load(place, Mem::new(mir::Type::P0, Align::natural(mir::Type::P0)));
            let address = builder.op(Opcode::StripSignature, &[signed]);
            Ok(f.value(Type::PTR, address))
        })
    }

    fn read_pointer(&mut self, opcode: Opcode) -> Reg {
        self.emit().value(opcode, mir::Type::P0, &[], Imm::None)
    }
}
