//! Random whole functions: any opcode at any type, branches, loops, phis, calls and memory.
//!
//! Branches and loops nest, so the values that dominate a place form a stack. A function computes
//! with arbitrary bits, but no output depends on them, and no behaviour is undefined.

mod arbitrary;
mod control;
mod extended;
mod operations;
mod simd;

pub use extended::extended_operands;
use fastrand::Rng;
use legato_mir::{Align, Builder, Imm, Mem, Opcode, Reg, StackSlot, Type};
pub use simd::simd_kernel;

use crate::freedom::Freedom;
use crate::kernel::{Draft, Kernel};
use crate::{single, values};

/// The size of the memory that a function may read and write.
const MEMORY: u32 = 256;
/// No value is wider.
const MOST_BITS: u32 = 320;
/// The types of real programs. The most frequent are listed twice.
const COMMON: [Type; 12] = [
    Type::I1,
    Type::I8,
    Type::I16,
    Type::I32,
    Type::I32,
    Type::I64,
    Type::I64,
    Type::I128,
    Type::F32,
    Type::F64,
    Type::I32.vector(4),
    Type::I16.vector(8),
];

struct Generator<'a> {
    rng: &'a mut Rng,
    draft: Draft,
    /// The types that most values have, so that operations meet each other's results.
    palette: Vec<Type>,
    /// The values that dominate the cursor.
    values: Vec<Reg>,
    /// The address of the function's memory, once it has been needed.
    memory: Option<Reg>,
    /// A callee has no inputs to read, and calls nothing itself.
    is_callee: bool,
    /// Whether most statements are those of [`simd`].
    writes_simd: bool,
    /// No operation gives a wider value.
    most_bits: u32,
}

/// The types that most of a function's values will have. Some functions get only common ones, and
/// some only odd ones from the grid.
fn palette(rng: &mut Rng, count: u64) -> Vec<Type> {
    let odd_thirds = rng.u32(..4);
    let grid: Vec<Type> = single::types().filter(|ty| ty.bits() <= MOST_BITS).collect();
    let scalar_count = grid.iter().filter(|ty| !ty.is_vector()).count();
    let pick = |_| match rng.u32(..6) {
        sixth if sixth >= 2 * odd_thirds => rng.choice(COMMON).unwrap(),
        sixth if sixth % 2 == 0 => grid[rng.usize(..scalar_count)],
        _ => *rng.choice(&grid).unwrap(),
    };
    (0..count).map(pick).collect()
}

/// The random function of this seed.
pub fn kernel(seed: u64) -> Kernel {
    let rng = &mut Rng::with_seed(seed);
    let palette = palette(rng, 2 + seed % 5);
    Generator::new(rng, palette).finish(seed)
}

impl<'a> Generator<'a> {
    fn new(rng: &'a mut Rng, palette: Vec<Type>) -> Self {
        Generator {
            rng,
            draft: Draft::new(),
            palette,
            values: Vec::new(),
            memory: None,
            is_callee: false,
            writes_simd: false,
            most_bits: MOST_BITS,
        }
    }

    /// Writes the body of the kernel.
    fn finish(mut self, seed: u64) -> Kernel {
        let length = 1 << self.rng.u32(1..7);
        self.statements(length, 0);
        // All that is written here is live until here.
        for value in std::mem::take(&mut self.values) {
            if self.draft.func.use_count(value) == 0 || self.rng.u32(..4) == 0 {
                self.write(value);
            }
        }
        if let Some(memory) = self.memory {
            let contents =
                self.builder().load(memory, Mem::new(Type::I64.vector(MEMORY / 8), Align::ONE));
            self.write(contents);
        }
        self.draft.finish(Freedom::None).unwrap_or_else(|error| panic!("seed {seed}: {error}"))
    }

    fn builder(&mut self) -> Builder<'_> {
        self.draft.builder()
    }

    fn ty(&self, value: Reg) -> Type {
        self.draft.func.ty(value)
    }

    fn any_type(&mut self) -> Type {
        match self.values.last() {
            Some(&last) if self.rng.bool() => self.ty(last),
            _ => *self.rng.choice(&self.palette).unwrap(),
        }
    }

    fn constant(&mut self, ty: Type) -> Reg {
        let shape = if self.rng.bool() { ty.element() } else { ty };
        let constant = self.draft.constant(&values::random(self.rng, shape, ty.element_bits()));
        if shape == ty { constant } else { self.builder().splat(ty, constant) }
    }

    /// A value of this type: most often a recent one.
    fn value(&mut self, ty: Type) -> Reg {
        let found: Vec<Reg> =
            self.values.iter().copied().filter(|&value| self.ty(value) == ty).collect();
        match (self.rng.u32(..8), found.last()) {
            (0 | 1, _) => self.constant(ty),
            (2..=4, Some(&last)) => last,
            (5 | 6, Some(_)) => *self.rng.choice(&found).unwrap(),
            _ if self.is_callee => self.constant(ty),
            _ => {
                let value = self.draft.read(ty);
                self.values.push(value);
                value
            }
        }
    }

    /// `value` with bits that the interpreter and every machine agree on: a NaN becomes zero.
    fn without_nan(&mut self, value: Reg) -> Reg {
        let ty = self.ty(value);
        let mut builder = self.builder();
        if !ty.is_float() {
            return value;
        }
        let is_nan = builder.fcmp(legato_mir::FloatPredicate::Uno, value, value);
        let zero = builder.constant(ty, 0);
        builder.select(is_nan, zero, value)
    }

    fn write(&mut self, value: Reg) {
        let value = self.without_nan(value);
        self.draft.write(value);
    }

    /// Appends `count` statements. `depth` is the number of branches and loops around them.
    fn statements(&mut self, count: u32, depth: u32) {
        for _ in 0..count {
            if self.writes_simd && self.rng.u32(..5) < 3 {
                self.simd_statement();
                continue;
            }
            match self.rng.u32(..40) {
                0 | 1 if depth < 3 => self.branches(depth),
                2 if depth < 2 => self.counted_loop(depth),
                3 if !self.is_callee => self.call(),
                4..=7 => self.load_or_store(),
                8 => self.copy(),
                9 if depth < 2 => self.irreducible_loop(depth),
                10 | 11 if depth < 3 => self.same_twice(depth),
                12 => self.partly_arbitrary(),
                _ => self.operation(),
            }
        }
    }

    /// The address of the function's memory. The first call makes it, and fills it in the entry.
    fn memory(&mut self) -> Reg {
        const FILL: i64 = 0x35;
        if let Some(memory) = self.memory {
            return memory;
        }
        let func = &mut self.draft.func;
        let align = Align::new(1 << self.rng.u32(..8)).unwrap();
        let slot = func.slots.push(StackSlot::new(MEMORY, align));
        let mut builder = Builder::new(func, func.start_of(func.entry()));
        let memory = builder.frame_index(slot);
        let byte = builder.constant(Type::I8, FILL);
        let length = builder.constant(Type::I64, MEMORY.into());
        builder.inst(Opcode::Memset, &[], &[memory, byte, length], Imm::None);
        self.memory = Some(memory);
        memory
    }

    /// An address with `size` bytes of the function's memory behind it.
    fn address(&mut self, size: u32) -> Reg {
        /// More than the scaled index below can add.
        const INDEX_ROOM: u32 = 32;
        let memory = self.memory();
        let offset = self.rng.u32(..=MEMORY - size - INDEX_ROOM) >> self.rng.u32(..8);
        let address = self.builder().offset(memory, offset.into());
        if self.rng.u32(..3) > 0 {
            return address;
        }
        let index = self.value(Type::I64);
        let scale = self.rng.i64(0..4);
        let mut builder = self.builder();
        let index = builder.op_constant(Opcode::And, index, 3);
        let offset = builder.op_constant(Opcode::Shl, index, scale);
        builder.ptr_add(address, offset)
    }

    fn load_or_store(&mut self) {
        let ty = self.any_type();
        // Not every pattern of bits is an f80.
        if ty.element() == Type::F80 || ty.bytes() > MEMORY / 2 {
            return;
        }
        let is_narrower = ty.is_int() && ty.element_bits() > 8 && self.rng.u32(..3) == 0;
        let stored = if is_narrower {
            ty.with_int(self.rng.u32(1..ty.element_bits().div_ceil(8)) * 8)
        } else {
            ty
        };
        let address = self.address(stored.bytes());
        let mem = Mem::new(stored, Align::ONE);
        if self.rng.bool() {
            let value = self.value(ty);
            let value = self.without_nan(value);
            self.builder().store(value, address, mem);
        } else {
            let extending = self.rng.choice([Opcode::SextLoad, Opcode::ZextLoad]).unwrap();
            let opcode = if is_narrower { extending } else { Opcode::Load };
            let value = self.builder().value(opcode, ty, &[address], Imm::Mem(mem));
            self.values.push(value);
        }
    }

    /// A `G_MEMMOVE` or a `G_MEMSET` within the function's memory.
    fn copy(&mut self) {
        let size = self.rng.u32(..160) >> self.rng.u32(..4);
        let (opcode, source) = if self.rng.bool() {
            (Opcode::Memmove, self.address(size))
        } else {
            (Opcode::Memset, self.value(Type::I8))
        };
        let uses = [self.address(size), source, self.builder().constant(Type::I64, size.into())];
        self.builder().inst(opcode, &[], &uses, Imm::None);
    }
}
