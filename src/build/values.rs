//! Constants, conversions, and values that have parts.

use legato_mir::{self as mir, Extension, Imm, Opcode, Reg};

use super::table::{Parts, Record};
use super::{FunctionBuilder, Outcome, Type, Value};

impl FunctionBuilder<'_> {
    /// An integer or a pointer, in every lane of a vector. The number wraps to the type.
    pub fn int(&mut self, ty: Type, value: i128) -> Value {
        self.make("int", |f| f.int_constant(ty, value))
    }

    /// A float, in every lane of a vector. The number is rounded to the type.
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.make("float", |f| {
            let format =
                f.register_type(ty)?.float_format().ok_or_else(|| format!("{ty:?} is no float"))?;
            f.constant(ty, &format.nearest(value).to_le_bytes(), 0)
        })
    }

    /// A number of any width from its bits, lowest byte first, in every lane of a vector. Missing
    /// bytes are zero, and bits beyond the type's are dropped.
    pub fn bits(&mut self, ty: Type, bytes: &[u8]) -> Value {
        self.make("bits", |f| f.constant(ty, bytes, 0))
    }

    /// A number, a pointer or a vector whose bits may be any. Every use sees the same ones.
    pub fn arbitrary(&mut self, ty: Type) -> Value {
        self.make("arbitrary", |f| {
            if ty == Type::REF {
                return Err("a collector cannot follow an arbitrary reference".into());
            }
            let plain = f.register_type(ty)?;
            let mut builder = f.emit();
            let undefined = builder.undef(plain);
            let frozen = builder.op(Opcode::Freeze, &[undefined]);
            Ok(f.value(ty, frozen))
        })
    }

    /// The same number in another type, lane by lane, as Rust's `as` gives it.
    ///
    /// An integer is truncated, or extended by its own signedness. A float is rounded; toward zero
    /// and with saturation if it becomes an integer. Pointers and integers convert to each other.
    pub fn convert(&mut self, value: Value, ty: Type) -> Value {
        self.make("convert", |f| f.converted(value, ty))
    }

    /// [`convert`](Self::convert) from a float to an integer without saturation, which is faster. A
    /// number out of range and a NaN give arbitrary bits.
    pub fn convert_unchecked(&mut self, value: Value, ty: Type) -> Value {
        self.make("convert_unchecked", |f| {
            let (source, from) = f.such_that(value, "a float", mir::Type::is_float)?;
            let to = f.register_type(ty)?;
            if !to.is_int() || !from.same_shape(to) {
                return Err(format!("{:?} cannot become {ty:?}", value.ty));
            }
            let opcode = if ty.is_signed() { Opcode::Fptosi } else { Opcode::Fptoui };
            let result = f.emit().cast(opcode, to, source);
            Ok(f.value(ty, result))
        })
    }

    /// The same bits in another type that has as many. Neither is a struct or an array.
    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        self.make("bitcast", |f| {
            let (source, from) = f.in_register(value)?;
            let to = f.register_type(ty)?;
            if from.bits() != to.bits() {
                return Err(format!("{:?} and {ty:?} differ in size", value.ty));
            }
            let result = f.emit().cast(Opcode::Bitcast, to, source);
            Ok(f.value(ty, result))
        })
    }

    /// One of two values of any type. A vector of [`Type::BOOL`] chooses lane by lane.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.make("select", |f| {
            let flags = match condition.ty.lanes().and(if_true.ty.lanes()) {
                Some(lanes) => Type::BOOL.vector(lanes),
                None => Type::BOOL,
            };
            // A signed integer of one bit serves too.
            let signed = condition.ty.reshaped(f.register_type(flags)?);
            let condition = f.typed(condition, signed).or_else(|_| f.typed(condition, flags))?;
            let yes = f.typed(if_true, if_true.ty)?;
            let no = f.typed(if_false, if_true.ty)?;
            if let Some((yes, no)) = f.leaves(if_true).zip(f.leaves(if_false)) {
                let mut builder = f.emit();
                let chosen =
                    yes.iter().zip(&no).map(|(&yes, &no)| builder.select(condition, yes, no));
                let chosen = chosen.collect();
                return Ok(f.small_aggregate(if_true.ty, chosen));
            }
            let result = f.emit().select(condition, yes, no);
            Ok(f.value(if_true.ty, result))
        })
    }

    /// A struct, an array or a vector from all its members, or a union from one.
    pub fn compose(&mut self, ty: Type, members: &[Value]) -> Value {
        self.make("compose", |f| {
            let vector = ty.in_register().filter(|ty| ty.is_vector());
            let count = match vector {
                Some(vector) => vector.lanes() as usize,
                None => match f.module.types.composite(ty)?.parts {
                    Parts::Fields(Record::Union, ref fields) => {
                        let fields: Vec<Type> = fields.iter().map(|field| field.ty).collect();
                        return f.union(ty, &fields, members);
                    }
                    Parts::Fields(_, ref fields) => fields.len(),
                    Parts::Elements(_, length) => length as usize,
                    _ => return Err(format!("{} has no members", f.module.types.name(ty))),
                },
            };
            if count != members.len() {
                return Err(format!(
                    "the member count is {}, but {} has {count}",
                    members.len(),
                    f.module.types.name(ty)
                ));
            }
            let Some(vector) = vector else { return f.aggregate(ty, members) };
            let lanes = members
                .iter()
                .map(|&lane| f.typed(lane, ty.reshaped(vector.element())))
                .collect::<Outcome<Vec<Reg>>>()?;
            let result = f.emit().build_vector(&lanes);
            Ok(f.value(ty, result))
        })
    }

    /// Field or element `index` of a struct, a union or an array.
    pub fn member(&mut self, value: Value, index: usize) -> Value {
        self.make("member", |f| {
            f.typed(value, value.ty)?;
            f.member_of(value, index)
        })
    }

    /// A vector with `value` in each of its lanes.
    pub fn splat(&mut self, value: Value, lanes: u32) -> Value {
        self.make("splat", |f| {
            let (scalar, _) = f.such_that(value, "a scalar", |ty| !ty.is_vector())?;
            let ty = value.ty.vector(lanes);
            let vector = f.register_type(ty)?;
            let result = f.emit().splat(vector, scalar);
            Ok(f.value(ty, result))
        })
    }

    /// One lane of a vector. An index out of range gives an arbitrary value.
    pub fn lane(&mut self, vector: Value, index: Value) -> Value {
        self.make("lane", |f| {
            let (source, ty) = f.vector(vector)?;
            let index = f.integer(index)?;
            let result =
                f.emit().value(Opcode::ExtractLane, ty.element(), &[source, index], Imm::None);
            Ok(f.value(vector.ty.reshaped(ty.element()), result))
        })
    }

    /// A vector with one lane replaced. An index out of range gives an arbitrary vector.
    pub fn with_lane(&mut self, vector: Value, index: Value, lane: Value) -> Value {
        self.make("with_lane", |f| {
            let (source, ty) = f.vector(vector)?;
            let uses =
                [source, f.typed(lane, vector.ty.reshaped(ty.element()))?, f.integer(index)?];
            let result = f.emit().op(Opcode::InsertLane, &uses);
            Ok(f.value(vector.ty, result))
        })
    }

    /// A vector of these `lanes`, which count through `first` and on through `second`.
    pub fn shuffle(&mut self, first: Value, second: Value, lanes: &[u32]) -> Value {
        self.make("shuffle", |f| {
            let (source, from) = f.vector(first)?;
            let other = f.typed(second, first.ty)?;
            let ty = first.ty.reshaped(from.element()).vector(lanes.len().try_into().unwrap_or(0));
            f.register_type(ty)?;
            if let Some(lane) = lanes.iter().find(|&&lane| lane >= 2 * from.lanes()) {
                return Err(format!("two {:?} have no lane {lane}", first.ty));
            }
            let mask: Vec<i32> = lanes.iter().map(|&lane| lane as i32).collect();
            let result = f.emit().shuffle(source, other, &mask);
            Ok(f.value(ty, result))
        })
    }

    pub(super) fn vector(&self, value: Value) -> Outcome<(Reg, mir::Type)> {
        self.such_that(value, "a vector", mir::Type::is_vector)
    }

    pub(super) fn register_type(&self, ty: Type) -> Outcome<mir::Type> {
        self.module.types.layout(ty)?;
        ty.in_register().ok_or_else(|| {
            format!("{} is no number, pointer or vector", self.module.types.name(ty))
        })
    }

    pub(super) fn int_constant(&mut self, ty: Type, value: i128) -> Outcome<Value> {
        if self.register_type(ty)?.is_float() {
            return Err(format!("{ty:?} is no integer"));
        }
        self.constant(ty, &value.to_le_bytes(), if value < 0 { u8::MAX } else { 0 })
    }

    /// The number whose lowest bytes are these, and whose others are `fill`.
    fn constant(&mut self, ty: Type, bytes: &[u8], fill: u8) -> Outcome<Value> {
        let scalar = self.register_type(ty)?;
        let byte = |index: usize| bytes.get(index).copied().unwrap_or(fill);
        let word = |_: &_, word: u32| {
            u64::from_le_bytes(std::array::from_fn(|index| byte(8 * word as usize + index)))
        };
        let result = self.emit().wide_constant(scalar, word);
        Ok(self.value(ty, result))
    }

    pub(super) fn converted(&mut self, value: Value, ty: Type) -> Outcome<Value> {
        if self.typed(value, ty).is_ok() {
            return Ok(value);
        }
        let (source, from) = self.in_register(value)?;
        let to = self.register_type(ty)?;
        let has_float = from.is_float() || to.is_float();
        let has_pointer = from.is_pointer() || to.is_pointer();
        if has_float && has_pointer || !from.same_shape(to) {
            return Err(format!("{:?} cannot become {ty:?}", value.ty));
        }
        let extension = if value.ty.is_signed() { Extension::Sign } else { Extension::Zero };
        let mut builder = self.emit();
        let result = match (from.is_float(), to.is_float()) {
            // Two formats of one size: both fit in `F32`.
            (true, true) if from.bits() == to.bits() => {
                let wide = builder.cast(Opcode::Fpext, from.with_element(mir::Type::F32), source);
                builder.cast(Opcode::Fptrunc, to, wide)
            }
            (true, true) => builder.convert_float(source, to),
            (true, false) if ty.is_signed() => builder.cast(Opcode::FptosiSat, to, source),
            (true, false) => builder.cast(Opcode::FptouiSat, to, source),
            (false, true) if value.ty.is_signed() => builder.cast(Opcode::Sitofp, to, source),
            (false, true) => builder.cast(Opcode::Uitofp, to, source),
            // The pointer itself stays as it is when the new reference moves.
            (false, false) if from == to && ty == Type::REF => {
                builder.op(Opcode::Freeze, &[source])
            }
            (false, false) if from == to => source,
            (false, false) if from.is_pointer() => builder.cast(Opcode::PtrToInt, to, source),
            (false, false) if to.is_pointer() => {
                let address = builder.extend_or_truncate(source, to.as_int(), extension);
                builder.cast(Opcode::IntToPtr, to, address)
            }
            (false, false) => builder.extend_or_truncate(source, to, extension),
        };
        Ok(self.value(ty, result))
    }
}
