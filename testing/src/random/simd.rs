//! Random functions in the style of hand-written SIMD code: whole registers, regular shuffles, masks
//! that become bits and back, widening products, and masked accesses.

use fastrand::Rng;
use legato_mir::Opcode::{self, *};
use legato_mir::machine::RegisterTypes;
use legato_mir::{Extension, FloatPredicate, Imm, IntPredicate, Reg, Type};

use super::{Generator, MEMORY};
use crate::kernel::Kernel;

/// No vector is wider.
const MOST_BITS: u32 = 1024;

/// The random function of this seed.
pub fn simd_kernel(seed: u64) -> Kernel {
    let rng = &mut Rng::with_seed(seed);
    let bits = rng.choice([64, 128, 128, 256, 256, 256, 512, 512, 512, MOST_BITS]).unwrap();
    let mut vector = |_| {
        let lane = rng.choice(RegisterTypes::LANES).unwrap();
        lane.vector((bits / lane.bits()).max(2))
    };
    let palette = (0..1 + seed % 3).map(&mut vector).collect();
    let generator =
        Generator { writes_simd: true, most_bits: MOST_BITS, ..Generator::new(rng, palette) };
    generator.finish(seed)
}

impl Generator<'_> {
    pub(super) fn simd_statement(&mut self) {
        let ty = self.vector_type();
        let integers = ty.as_int();
        let result = match self.rng.u32(..16) {
            0..=4 => self.regular_shuffle(ty),
            5 | 6 => {
                let mask = self.mask(ty, 2);
                let yes = self.value(ty);
                let no = if self.rng.u32(..3) == 0 {
                    self.builder().constant(ty, 0)
                } else {
                    self.value(ty)
                };
                self.builder().select(mask, yes, no)
            }
            7 => {
                let mask = self.mask(ty, 2);
                let extension = self.rng.choice([Sext, Zext]).unwrap();
                self.builder().cast(extension, integers, mask)
            }
            8 => {
                let mask = self.mask(ty, 2);
                self.builder().bitcast(mask, Type::int(ty.lanes()))
            }
            9 => self.resized(integers),
            10 => self.widening_product(integers),
            11 => {
                let opcode = self.rng.choice([Shl, Lshr, Ashr, Rotl, Rotr]).unwrap();
                let amount = self.rng.u32(..ty.element_bits()) & self.rng.choice([!0, !7]).unwrap();
                let value = self.value(integers);
                self.builder().op_constant(opcode, value, amount.into())
            }
            12 => {
                let lane = self.rng.choice(RegisterTypes::LANES).unwrap().as_int();
                let value = self.value(integers);
                self.builder().bitcast(value, lane.vector(ty.bits() / lane.bits()))
            }
            13 => self.lanes_from_scalars(ty),
            _ => return self.masked_access(ty),
        };
        self.values.push(result);
    }

    /// A vector whose lanes registers have, most often a recent one.
    fn vector_type(&mut self) -> Type {
        let ty = self.any_type();
        let is_plain = RegisterTypes::LANES.contains(&ty.element()) && ty.lanes() > 1;
        if is_plain && ty.lanes().is_power_of_two() {
            ty
        } else {
            *self.rng.choice(&self.palette).unwrap()
        }
    }

    /// One of the patterns that instructions have, or one that is close to it.
    fn regular_shuffle(&mut self, ty: Type) -> Reg {
        let count = ty.lanes() as i32;
        let rng = &mut *self.rng;
        let length = match rng.u32(..6) {
            0 if count > 2 => count / 2,
            1 if ty.bits() < MOST_BITS => count * 2,
            _ => count,
        };
        // Groups of lanes move together, and a pattern repeats in each block of groups.
        let group = 1 << rng.u32(..count.ilog2()).min(rng.u32(..count.ilog2()));
        let groups = count / group;
        let per_128_bits = (128 / ty.element_bits() as i32 / group).max(2);
        let block = if rng.bool() { per_128_bits.min(groups) } else { groups };
        let step = rng.i32(0..2 * block);
        let stride = rng.choice([2, 2, 3, 4, 8]).unwrap();
        let kind = rng.u32(..9);
        let within = |at: i32| match kind {
            0 => rng.i32(0..block),
            1 => rng.i32(0..2 * block),
            2 => at + block * rng.i32(0..2),
            3 => step % 2 * block / 2 + at / 2 + at % 2 * block,
            4 => at + step,
            5 => step,
            6 => at * stride + step % stride,
            7 => at ^ step,
            _ => {
                if at % stride == 0 {
                    at / stride
                } else {
                    block
                }
            }
        };
        let pattern: Vec<i32> = (0..2 * block).map(within).map(|pick| pick % (2 * block)).collect();
        let pick = |lane: i32| {
            let at = lane / group;
            let (start, pick) = if block == groups {
                (0, pattern[at as usize])
            } else {
                (at % groups / block * block, pattern[(at % block) as usize])
            };
            (pick / block * groups + start + pick % block) * group + lane % group
        };
        let mut mask: Vec<i32> = (0..length).map(pick).collect();
        if rng.u32(..8) == 0 {
            mask[rng.usize(..length as usize)] = rng.i32(0..2 * count);
        }
        let first = self.value(ty);
        let second = match self.rng.u32(..4) {
            0 => first,
            1 => self.builder().constant(ty, 0),
            _ => self.value(ty),
        };
        self.builder().shuffle(first, second, &mask)
    }

    /// An `i1` for each lane of `ty`, from a comparison, from an integer, or from logic on such.
    fn mask(&mut self, ty: Type, depth: u32) -> Reg {
        let mask = ty.with_int(1);
        match self.rng.u32(..8) {
            0 | 1 if depth > 0 => {
                let opcode = self.rng.choice([And, Or, Xor]).unwrap();
                let left = self.mask(ty, depth - 1);
                let right = if self.rng.u32(..4) == 0 {
                    self.constant(mask)
                } else {
                    self.mask(ty, depth - 1)
                };
                let joined = self.builder().op(opcode, &[left, right]);
                self.values.push(joined);
                joined
            }
            2 | 3 => {
                let lanes = ty.lanes().max(8);
                let bits = self.value(Type::int(lanes));
                let all = self.builder().bitcast(bits, Type::I1.vector(lanes));
                self.builder().shuffle(all, all, &Vec::from_iter(0..ty.lanes() as i32))
            }
            4 => self.value(mask),
            _ => {
                let other = self.rng.choice(RegisterTypes::LANES).unwrap().vector(ty.lanes());
                let compared =
                    if self.rng.u32(..4) == 0 && other.bits() <= MOST_BITS { other } else { ty };
                let [left, right] = [(); 2].map(|()| self.value(compared));
                let predicate = if compared.is_float() {
                    Imm::FloatPredicate(*self.rng.choice(FloatPredicate::ALL).unwrap())
                } else {
                    Imm::IntPredicate(*self.rng.choice(IntPredicate::ALL).unwrap())
                };
                let opcode = if compared.is_float() { Fcmp } else { Icmp };
                self.builder().value(opcode, mask, &[left, right], predicate)
            }
        }
    }

    fn resized(&mut self, ty: Type) -> Reg {
        let bits = (8 << self.rng.u32(..4)).min(MOST_BITS / ty.lanes());
        let mut value = self.value(ty);
        if bits < ty.element_bits() && self.rng.bool() {
            // Packing can then leave out a step.
            let opcode = self.rng.choice([Lshr, Ashr]).unwrap();
            value = self.builder().op_constant(opcode, value, (ty.element_bits() / 2).into());
        }
        let extension = self.rng.choice([Extension::Sign, Extension::Zero]).unwrap();
        self.builder().extend_or_truncate(value, ty.with_int(bits), extension)
    }

    /// A product, or an average, of lanes that are extended from their low halves.
    fn widening_product(&mut self, ty: Type) -> Reg {
        let half = (ty.element_bits() / 2).max(8);
        let ty = if ty.element_bits() == half {
            ty.with_int(16).vector((ty.lanes() / 2).max(2))
        } else {
            ty
        };
        let is_signed = self.rng.bool();
        let [left, right] = [(); 2].map(|()| {
            let is_signed = is_signed != (self.rng.u32(..8) == 0);
            self.extended_half(ty, is_signed)
        });
        let kind = self.rng.u32(..3);
        let mut builder = self.builder();
        let (wide, shift) = if kind == 0 {
            let sum = builder.add(left, right);
            (builder.op_constant(Add, sum, 1), 1)
        } else {
            (builder.op(Mul, &[left, right]), half)
        };
        if kind == 1 {
            return wide;
        }
        let shifted = builder.op_constant(Lshr, wide, shift.into());
        builder.cast(Trunc, ty.with_int(half), shifted)
    }

    fn extended_half(&mut self, ty: Type, is_signed: bool) -> Reg {
        let half = ty.element_bits() / 2;
        if self.rng.bool() {
            let narrow = self.value(ty.with_int(half));
            return self.builder().cast(if is_signed { Sext } else { Zext }, ty, narrow);
        }
        let value = self.value(ty);
        let takes_upper = self.rng.u32(..3) == 0;
        let mut builder = self.builder();
        let shift: Opcode = if is_signed { Ashr } else { Lshr };
        match (takes_upper, is_signed) {
            (true, _) => builder.op_constant(shift, value, half.into()),
            (false, false) => builder.op_constant(And, value, (1 << half) - 1),
            (false, true) => {
                let raised = builder.op_constant(Shl, value, half.into());
                builder.op_constant(Ashr, raised, half.into())
            }
        }
    }

    fn lanes_from_scalars(&mut self, ty: Type) -> Reg {
        if self.rng.bool() {
            let scalar = self.value(ty.element());
            return self.builder().splat(ty, scalar);
        }
        let lanes: Vec<Reg> = (0..ty.lanes()).map(|_| self.value(ty.element())).collect();
        self.builder().build_vector(&lanes)
    }

    /// The lanes that are masked off have addresses that would fault, where they have their own.
    fn masked_access(&mut self, ty: Type) {
        let lanes = if self.rng.u32(..6) == 0 { ty.lanes() - 1 } else { ty.lanes() };
        let ty = ty.vector(lanes);
        if ty.bytes() > MEMORY / 2 {
            return;
        }
        let mask = self.mask(ty, 1);
        let mut address = self.address(MEMORY / 2);
        if self.rng.bool() && lanes <= 16 {
            let index_bits = self.rng.choice([32, 64]).unwrap();
            let indices = self.value(ty.with_int(index_bits));
            let size = i64::from(ty.element().bytes());
            let mut builder = self.builder();
            let near = builder.op_constant(And, indices, i64::from(MEMORY / 2) / size - 1);
            let far = builder.constant(ty.with_int(index_bits), i32::MIN.into());
            let indices = builder.select(mask, near, far);
            let indices = builder.extend_or_truncate(indices, ty.with_int(64), Extension::Sign);
            let offsets = builder.op_constant(Shl, indices, size.ilog2().into());
            let bases = builder.splat(Type::P0.vector(lanes), address);
            address = builder.ptr_add(bases, offsets);
        }
        let data = self.value(ty);
        if self.rng.bool() {
            let loaded = self.builder().masked_load(address, mask, data);
            self.values.push(loaded);
        } else {
            let data = self.without_nan(data);
            self.builder().masked_store(data, address, mask);
        }
    }
}
