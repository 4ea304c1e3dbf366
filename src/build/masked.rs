//! Masked loads and stores, gathers and scatters.

use legato_mir::{Align, Mem, Regs};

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
            let (places, mem) = f.lane_places(address, mask, otherwise, access)?;
            let mut builder = f.emit();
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
            let (places, mem) = f.lane_places(address, mask, value, access)?;
            let mut builder = f.emit();
            let lanes = builder.extract_lanes(value.reg, builder.ty(value.reg));
            for (lane, place) in lanes.expect("it has its own shape").into_iter().zip(places) {
                builder.store(lane, place, mem);
            }
            Ok(())
        });
    }

    /// Where each lane of a vector like `model` is accessed, and how.
    fn lane_places(
        &mut self,
        address: Value,
        mask: Value,
        model: Value,
        access: Access,
    ) -> Outcome<(Regs, Mem)> {
        access.check_not_atomic()?;
        let (_, ty) = self.vector(model)?;
        let mask = self.typed(mask, Type::BOOL.vector(ty.lanes()))?;
        let base = match address.ty.lanes() {
            Some(_) => self.typed(address, Type::PTR.vector(ty.lanes()))?,
            None => self.pointer(address)?,
        };
        let mut builder = self.emit();
        let start = builder.offset(base, access.offset);
        let places = builder.masked_places(start, mask, ty);
        let places = places.ok_or("the bytes of a lane must be a power of two")?;
        let lane = ty.element();
        let mem = access.mem(lane, 0);
        // Neither later lanes nor the place of those that are masked off are aligned to more.
        Ok((places, Mem { align: mem.align.min(Align::natural(lane)), ..mem }))
    }
}
