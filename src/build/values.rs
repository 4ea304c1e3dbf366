//! Constants, conversions, and values that have parts.

use std::cmp::Ordering;

use legato_mir::{self as mir, Imm, Opcode, Reg};

use super::layout::Parts;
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
                f.scalar_type(ty)?.float_format().ok_or_else(|| format!("{ty:?} is no float"))?;
            f.constant(ty, &format.nearest(value).to_le_bytes(), 0)
        })
    }

    /// A number of any width from its bits, lowest byte first, in every lane of a vector. Missing
    /// bytes are zero, and bits beyond the type's are dropped.
    pub fn bits(&mut self, ty: Type, bytes: &[u8]) -> Value {
        self.make("bits", |f| f.constant(ty, bytes, 0))
    }

    /// The same number in another type, lane by lane, as Rust's `as` gives it.
    ///
    /// An integer is truncated, or extended by its own signedness. A float is rounded; toward zero
    /// and with saturation if it becomes an integer. Pointers and integers convert to each other.
    pub fn convert(&mut self, value: Value, ty: Type) -> Value {
        self.make("convert", |f| f.converted(value, ty))
    }

    /// The same bits in another type that has as many. Neither is a struct or an array.
    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        self.make("bitcast", |f| {
            let ((source, from), to) =
                (f.such(value, "a number, pointer or vector", |_| true)?, f.scalar_type(ty)?);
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
            let (condition, _) = f.such(condition, "a bool", |ty| ty.element() == mir::Type::I1)?;
            let (yes, no) = (f.typed(if_true, if_true.ty)?, f.typed(if_false, if_true.ty)?);
            let result = f.emit().select(condition, yes, no);
            Ok(f.value(if_true.ty, result))
        })
    }

    /// A struct, an array or a vector from all its members.
    pub fn compose(&mut self, ty: Type, members: &[Value]) -> Value {
        self.make("compose", |f| {
            let vector = ty.in_register().filter(|ty| ty.is_vector());
            let count = match vector {
                Some(vector) => vector.lanes() as usize,
                None => match f.module.types.composite(ty)?.parts {
                    Parts::Fields(ref fields) => fields.len(),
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

    /// Field or element `index` of a struct or an array.
    pub fn member(&mut self, value: Value, index: usize) -> Value {
        self.make("member", |f| {
            let (base, (offset, ty)) =
                (f.typed(value, value.ty)?, f.module.types.member(value.ty, index)?);
            let address = f.emit().offset(base, offset.into());
            f.read(ty, address)
        })
    }

    /// A vector with `value` in each of its lanes.
    pub fn splat(&mut self, value: Value, lanes: u32) -> Value {
        self.make("splat", |f| {
            let ((scalar, _), ty) =
                (f.such(value, "a scalar", |ty| !ty.is_vector())?, value.ty.vector(lanes));
            let vector = f.scalar_type(ty)?;
            let result = f.emit().splat(vector, scalar);
            Ok(f.value(ty, result))
        })
    }

    /// One lane of a vector. An index out of range gives an arbitrary value.
    pub fn lane(&mut self, vector: Value, index: Value) -> Value {
        self.make("lane", |f| {
            let ((source, ty), index) = (f.vector(vector)?, f.integer(index)?);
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
            let ((source, from), other) = (f.vector(first)?, f.typed(second, first.ty)?);
            let ty = first.ty.reshaped(from.element()).vector(lanes.len().try_into().unwrap_or(0));
            f.scalar_type(ty)?;
            let mask: Vec<i32> =
                lanes.iter().map(|&lane| lane.try_into().unwrap_or(i32::MAX)).collect();
            let result = f.emit().shuffle(source, other, &mask);
            Ok(f.value(ty, result))
        })
    }

    pub(super) fn vector(&self, value: Value) -> Outcome<(Reg, mir::Type)> {
        self.such(value, "a vector", mir::Type::is_vector)
    }

    fn scalar_type(&self, ty: Type) -> Outcome<mir::Type> {
        self.module.types.layout(ty)?;
        ty.in_register().ok_or_else(|| {
            format!("{} is no number, pointer or vector", self.module.types.name(ty))
        })
    }

    pub(super) fn int_constant(&mut self, ty: Type, value: i128) -> Outcome<Value> {
        if self.scalar_type(ty)?.is_float() {
            return Err(format!("{ty:?} is no integer"));
        }
        self.constant(ty, &value.to_le_bytes(), (value >> 127) as u8)
    }

    fn constant(&mut self, ty: Type, bytes: &[u8], fill: u8) -> Outcome<Value> {
        let scalar = self.scalar_type(ty)?;
        let byte = |index: usize| bytes.get(index).copied().unwrap_or(fill);
        let word = |_: &_, word: u32| {
            u64::from_le_bytes(std::array::from_fn(|index| byte(8 * word as usize + index)))
        };
        let result = self.emit().wide_constant(scalar, word);
        Ok(self.value(ty, result))
    }

    fn aggregate(&mut self, ty: Type, members: &[Value]) -> Outcome<Value> {
        let whole = self.temporary(ty)?;
        for (index, &member) in members.iter().enumerate() {
            let (offset, expected) = self.module.types.member(ty, index)?;
            self.typed(member, expected)?;
            let address = self.emit().offset(whole.reg, offset.into());
            self.write(address, member)?;
        }
        Ok(whole)
    }

    pub(super) fn converted(&mut self, value: Value, ty: Type) -> Outcome<Value> {
        if self.typed(value, ty).is_ok() {
            return Ok(value);
        }
        let ((mut source, from), to) =
            (self.such(value, "a number, pointer or vector", |_| true)?, self.scalar_type(ty)?);
        let order = to.element_bits().cmp(&from.element_bits());
        let opcode = match (from.is_float(), to.is_float()) {
            (true, _) | (_, true) if from.is_pointer() || to.is_pointer() => None,
            _ if !from.same_shape(to) => None,
            (true, true) if order == Ordering::Equal => {
                source = self.emit().cast(Opcode::Fpext, from.with_element(mir::Type::F32), source);
                Some(Opcode::Fptrunc)
            }
            (true, true) => {
                Some(if order == Ordering::Greater { Opcode::Fpext } else { Opcode::Fptrunc })
            }
            (true, false) => {
                Some(if ty.is_signed() { Opcode::FptosiSat } else { Opcode::FptouiSat })
            }
            (false, true) => {
                Some(if value.ty.is_signed() { Opcode::Sitofp } else { Opcode::Uitofp })
            }
            _ if from.is_pointer() => Some(Opcode::PtrToInt),
            _ if to.is_pointer() => {
                source = self.converted(value, Type::plain(to.as_int()))?.reg;
                Some(Opcode::IntToPtr)
            }
            _ if order == Ordering::Equal => return Ok(self.value(ty, source)),
            _ if order == Ordering::Less => Some(Opcode::Trunc),
            _ => Some(if value.ty.is_signed() { Opcode::Sext } else { Opcode::Zext }),
        };
        let opcode = opcode.ok_or_else(|| format!("{:?} cannot become {ty:?}", value.ty))?;
        let result = self.emit().cast(opcode, to, source);
        Ok(self.value(ty, result))
    }
}
