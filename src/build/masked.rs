//! Masked loads and stores, gathers and scatters.

use legato_mir::{Align, Builder, Mem, Reg, Regs};

use super::{Access, FunctionBuilder, Outcome, Type, Value};

impl FunctionBuilder<'_> {
    /// Reads the lanes that are set in `mask`, a vector of [`Type::BOOL`], and takes the rest from
    /// `otherwise`. The memory of those is not touched, so it need not exist.
    ///
    /// The address is that of the first lane. For a gather, it is a vector with that of each.
    ///
    /// ```
    /// # use legato::{Access, BinaryOp, ModuleBuilder, Options, Signature, Target, Type};
    /// let mut module = ModuleBuilder::new(Target::host()?);
    /// let sum = module.declare("sum", &Signature::new(&[Type::PTR, Type::U8], Some(Type::I32)));
    /// let mut f = module.define(sum);
    /// let [numbers, bits] = [f.argument(0), f.argument(1)];
    /// let mask = f.bitcast(bits, Type::BOOL.vector(8));
    /// let zeros = f.int(Type::I32.vector(8), 0);
    /// let lanes = f.load_masked(numbers, mask, zeros, Access::new());
    /// let total = f.reduce(BinaryOp::Add, lanes);
    /// f.ret(Some(total));
    /// f.finish()?;
    ///
    /// let jit = module.finish()?.jit(&Options::default(), &[])?;
    /// // SAFETY: this is the function's signature, and `jit` outlives the call.
    /// let sum: extern "C" fn(&[i32; 3], u8) -> i32 = unsafe { jit.function("sum")? };
    /// assert_eq!(sum(&[1, 20, 300], 0b101), 301);
    /// # Ok::<(), legato::Error>(())
    /// ```
    pub fn load_masked(
        &mut self,
        address: Value,
        mask: Value,
        otherwise: Value,
        access: Access,
    ) -> Value {
        self.make("load_masked", |f| {
            let (start, mem) = f.masked_access(address, mask, otherwise, access)?;
            let mut builder = f.emit();
            if mem.is_plain() {
                let result = builder.masked_load(start, mask.reg, otherwise.reg);
                return Ok(f.value(otherwise.ty, result));
            }
            let places = lane_places(&mut builder, start, mask, otherwise);
            let lanes: Regs = places.iter().map(|&place| builder.load(place, mem)).collect();
            let loaded = builder.build_vector(&lanes);
            let result = builder.select(mask.reg, loaded, otherwise.reg);
            Ok(f.value(otherwise.ty, result))
        })
    }

    /// Writes the lanes of `value` that are set in `mask`, from the lowest on. The address is as for
    /// [`load_masked`](Self::load_masked), so a vector of them makes a scatter.
    pub fn store_masked(&mut self, address: Value, mask: Value, value: Value, access: Access) {
        self.attempt("store_masked", (), |f| {
            let (start, mem) = f.masked_access(address, mask, value, access)?;
            let mut builder = f.emit();
            if mem.is_plain() {
                builder.masked_store(value.reg, start, mask.reg);
                return Ok(());
            }
            let places = lane_places(&mut builder, start, mask, value);
            let lanes = builder.extract_lanes(value.reg, builder.ty(value.reg));
            for (lane, place) in lanes.expect("it has its own shape").into_iter().zip(places) {
                builder.store(lane, place, mem);
            }
            Ok(())
        });
    }

    /// Where a vector like `model` is accessed, and how each of its lanes is.
    fn masked_access(
        &mut self,
        address: Value,
        mask: Value,
        model: Value,
        access: Access,
    ) -> Outcome<(Reg, Mem)> {
        access.check_not_atomic()?;
        let (_, ty) = self.vector(model)?;
        self.typed(mask, Type::BOOL.vector(ty.lanes()))?;
        let base = match address.ty.lanes() {
            Some(_) => self.typed(address, Type::PTR.vector(ty.lanes()))?,
            None => self.pointer(address)?,
        };
        let lane = ty.element();
        if lane.bits() < u8::BITS || !lane.bits().is_power_of_two() {
            return Err("the bytes of a lane must be a power of two".into());
        }
        let start = self.emit().offset(base, access.offset);
        let mem = access.mem(lane, 0);
        // Neither later lanes nor the place of those that are masked off are aligned to more.
        Ok((start, Mem { align: mem.align.min(Align::natural(lane)), ..mem }))
    }
}

/// An access that is volatile or has a trap code goes lane by lane, through these addresses.
fn lane_places(builder: &mut Builder, start: Reg, mask: Value, model: Value) -> Regs {
    let ty = builder.ty(model.reg);
    builder.masked_places(start, mask.reg, ty).expect("the types have been checked")
}
