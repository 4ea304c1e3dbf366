//! libm: one table of its functions, and the one way in which a call of any of them is made.
//!
//! The legalizer comes here for the opcodes that a target lacks, and front ends for the functions
//! that have no opcode.

use smallvec::smallvec;

use crate::{
    Align, Builder, Extension, Float, Imm, Libcall, Mem, Opcode, Reg, Regs, StackSlot, Type,
};

/// The C signature of a function, where `T` is the float type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prototype {
    /// `T (T, ...)`, with this many floats.
    Floats(usize),
    /// `T (T, int)`
    WithInt,
    /// `long (T)`
    ToLong,
    /// `T (T, int *)`
    SplitExponent,
    /// `T (T, T *)`
    SplitFraction,
    /// Two calls of `T (T)`, since `sincos` is no standard function.
    SineAndCosine,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MathFunction {
    /// Its name for `double`.
    pub(super) stem: &'static str,
    pub prototype: Prototype,
    /// The opcode that means the same.
    opcode: Option<Opcode>,
}

const fn operation(stem: &'static str, floats: usize, opcode: Opcode) -> MathFunction {
    MathFunction { stem, prototype: Prototype::Floats(floats), opcode: Some(opcode) }
}

const fn function(stem: &'static str, prototype: Prototype) -> MathFunction {
    MathFunction { stem, prototype, opcode: None }
}

const UNARY: Prototype = Prototype::Floats(1);
const SINE: MathFunction = function("sin", UNARY);
const COSINE: MathFunction = function("cos", UNARY);
/// The one function here that is libgcc's.
const INTEGER_POWER: MathFunction = function("powi", Prototype::WithInt);

const FUNCTIONS: &[MathFunction] = &[
    operation("fmod", 2, Opcode::Frem),
    operation("fma", 3, Opcode::Fma),
    operation("sqrt", 1, Opcode::Fsqrt),
    operation("floor", 1, Opcode::Ffloor),
    operation("ceil", 1, Opcode::Fceil),
    operation("trunc", 1, Opcode::Ftrunc),
    operation("round", 1, Opcode::Fround),
    operation("roundeven", 1, Opcode::FroundEven),
    operation("rint", 1, Opcode::Frint),
    operation("nearbyint", 1, Opcode::Fnearbyint),
    operation("fmin", 2, Opcode::Fminnum),
    operation("fmax", 2, Opcode::Fmaxnum),
    SINE,
    COSINE,
    function("tan", UNARY),
    function("asin", UNARY),
    function("acos", UNARY),
    function("atan", UNARY),
    function("sinh", UNARY),
    function("cosh", UNARY),
    function("tanh", UNARY),
    function("exp", UNARY),
    function("exp2", UNARY),
    function("exp10", UNARY),
    function("log", UNARY),
    function("log2", UNARY),
    function("log10", UNARY),
    function("pow", Prototype::Floats(2)),
    function("atan2", Prototype::Floats(2)),
    INTEGER_POWER,
    function("ldexp", Prototype::WithInt),
    function("lround", Prototype::ToLong),
    function("llround", Prototype::ToLong),
    function("lrint", Prototype::ToLong),
    function("llrint", Prototype::ToLong),
    function("frexp", Prototype::SplitExponent),
    function("modf", Prototype::SplitFraction),
    function("sincos", Prototype::SineAndCosine),
];

/// The formats that the library has functions for. Narrower ones go through the first.
const FORMATS: [Float; 4] = [Float::F32, Float::F64, Float::F80, Float::F128];

/// What libm appends to a name for one of the [`FORMATS`].
fn suffix(format: Float) -> &'static str {
    match format {
        Float::F16 | Float::BF16 | Float::F32 => "f",
        Float::F64 => "",
        Float::F80 => "l",
        Float::F128 => "f128",
    }
}

fn joined(stem: &str, suffix: &str) -> Libcall {
    let mut name = Libcall::new();
    name.push_str(stem);
    name.push_str(suffix);
    name
}

impl MathFunction {
    pub fn of_opcode(opcode: Opcode) -> Option<MathFunction> {
        FUNCTIONS.iter().find(|function| function.opcode == Some(opcode)).copied()
    }

    /// One that no opcode stands for, by its name for `double`.
    pub fn without_opcode(stem: &str) -> Option<MathFunction> {
        FUNCTIONS.iter().find(|it| it.opcode.is_none() && it.stem == stem).copied()
    }

    /// Whether an opcode means the same.
    pub(super) fn is_operation(self) -> bool {
        self.opcode.is_some()
    }

    /// The function and the format that libm calls `name`.
    pub(super) fn of_name(name: &str) -> Option<(MathFunction, Float)> {
        FUNCTIONS.iter().find_map(|&function| {
            let rest = name.strip_prefix(function.stem)?;
            Some((function, FORMATS.into_iter().find(|&format| suffix(format) == rest)?))
        })
    }

    fn name(self, format: Float) -> Libcall {
        if self != INTEGER_POWER {
            return joined(self.stem, suffix(format));
        }
        let mode = match format {
            Float::F16 | Float::BF16 | Float::F32 => "sf2",
            Float::F64 => "df2",
            Float::F80 => "xf2",
            Float::F128 => "tf2",
        };
        joined("__powi", mode)
    }

    /// The other name that ISO/IEC TS 18661-3 gives it, such as `floorf64`.
    pub(super) fn second_name(self, format: Float) -> Option<Libcall> {
        let suffix = match format {
            Float::F32 => "f32",
            Float::F64 => "f64",
            Float::F80 => "f64x",
            _ => return None,
        };
        Some(joined(self.stem, suffix))
    }
}

impl Builder<'_> {
    /// Calls `function`, once for each lane of the first argument. A scalar argument serves all
    /// lanes.
    ///
    /// A float result has the type of the first argument, and an integer the width of its entry in
    /// `results`. `None` if the function takes other arguments or gives another number of results.
    pub fn call_math(
        &mut self,
        function: MathFunction,
        args: &[Reg],
        results: &[Type],
    ) -> Option<Regs> {
        let shape = self.ty(*args.first()?);
        if !results.iter().all(|result| result.same_shape(shape)) {
            return None;
        }
        if !shape.is_vector() {
            return self.call_scalar_math(function, args, results);
        }
        let arg_lanes: Vec<Regs> =
            args.iter().map(|&arg| self.extract_lanes(arg, shape)).collect::<Option<_>>()?;
        let mut result_lanes = vec![Regs::new(); results.len()];
        for lane in 0..shape.lanes() as usize {
            let args: Regs = arg_lanes.iter().map(|lanes| lanes[lane]).collect();
            let values = self.call_scalar_math(function, &args, results)?;
            for (lanes, value) in result_lanes.iter_mut().zip(values) {
                lanes.push(value);
            }
        }
        Some(result_lanes.iter().map(|lanes| self.build_vector(lanes)).collect())
    }

    /// The same where `pow` must stand in for `powi`, and `ldexp` and `frexp` take only `double`.
    pub fn call_math_in_double(
        &mut self,
        mut function: MathFunction,
        args: &[Reg],
        results: &[Type],
    ) -> Option<Regs> {
        let ty = self.ty(*args.first()?);
        let has_exponent =
            matches!(function.prototype, Prototype::WithInt | Prototype::SplitExponent);
        if !has_exponent || !ty.is_float() || ty.element_bits() > 64 || results.first() != Some(&ty)
        {
            return self.call_math(function, args, results);
        }
        let wide =
            if ty.is_vector() { Type::F64.checked_vector(ty.lanes().into())? } else { Type::F64 };
        let mut args = Regs::from_slice(args);
        args[0] = self.convert_float(args[0], wide);
        if function == INTEGER_POWER {
            let exponent = args.get_mut(1).filter(|reg| self.ty(**reg).is_scalar_int())?;
            *exponent = self.cast(Opcode::Sitofp, Type::F64, *exponent);
            function = MathFunction::without_opcode("pow")?;
        }
        let mut values = self.call_math(function, &args, results)?;
        values[0] = self.convert_float(values[0], ty);
        Some(values)
    }

    fn call_scalar_math(
        &mut self,
        function: MathFunction,
        args: &[Reg],
        results: &[Type],
    ) -> Option<Regs> {
        let ty = self.ty(args[0]);
        let is_supported = FORMATS.contains(&ty.float_format()?);
        let wide = if is_supported { ty } else { Type::float(FORMATS[0]) };
        let values = self.call_in_format(function, args, wide)?;
        if values.len() != results.len() {
            return None;
        }
        let narrowed = values.into_iter().zip(results).map(|(value, result)| {
            if self.ty(value).is_int() {
                self.extend_or_truncate(value, Type::int(result.element_bits()), Extension::Sign)
            } else {
                self.convert_float(value, ty)
            }
        });
        Some(narrowed.collect())
    }

    /// Makes the call for the float type `wide`, and gives its results as C has them.
    fn call_in_format(&mut self, function: MathFunction, args: &[Reg], wide: Type) -> Option<Regs> {
        let ty = self.ty(args[0]);
        let format = wide.float_format()?;
        let x = self.convert_float(args[0], wide);
        let call = |builder: &mut Self, function: MathFunction, result: Type, args: &[Reg]| {
            let result = builder.func.add_reg(result);
            builder.libcall(function.name(format), &[result], args);
            result
        };
        Some(match (function.prototype, &args[1..]) {
            (Prototype::Floats(count), others)
                if args.len() == count && others.iter().all(|&other| self.ty(other) == ty) =>
            {
                let mut floats: Regs = smallvec![x];
                floats.extend(others.iter().map(|&other| self.convert_float(other, wide)));
                smallvec![call(self, function, wide, &floats)]
            }
            (Prototype::WithInt, &[n]) if self.ty(n).is_scalar_int() && self.ty(n).bits() <= 32 => {
                let n = self.extend_or_truncate(n, Type::I32, Extension::Sign);
                smallvec![call(self, function, wide, &[x, n])]
            }
            (Prototype::ToLong, []) => smallvec![call(self, function, Type::I64, &[x])],
            (prototype @ (Prototype::SplitExponent | Prototype::SplitFraction), []) => {
                let second = if prototype == Prototype::SplitExponent { Type::I32 } else { wide };
                let place = self.slot_for(second);
                let first = call(self, function, wide, &[x, place]);
                smallvec![first, self.load(place, Mem::new(second, Align::natural(second)))]
            }
            (Prototype::SineAndCosine, []) => {
                smallvec![call(self, SINE, wide, &[x]), call(self, COSINE, wide, &[x])]
            }
            _ => return None,
        })
    }

    /// A scalar for each lane of `shape`: the lanes of `value`, or else `value` itself each time.
    /// `None` if it has another number of lanes.
    pub fn extract_lanes(&mut self, value: Reg, shape: Type) -> Option<Regs> {
        let ty = self.ty(value);
        if !ty.is_vector() {
            return Some(smallvec![value; shape.lanes() as usize]);
        }
        if !ty.same_shape(shape) {
            return None;
        }
        let extract = |lane: u32| {
            let index = self.constant(Type::I64, lane.into());
            self.value(Opcode::ExtractLane, ty.element(), &[value, index], Imm::None)
        };
        Some((0..ty.lanes()).map(extract).collect())
    }

    /// The address of a new stack slot that holds a `ty`.
    pub fn slot_for(&mut self, ty: Type) -> Reg {
        let align = Align::natural(ty);
        let size = align.round_up(ty.bytes().into()) as u32;
        let slot = self.func.slots.push(StackSlot::new(size, align));
        self.frame_index(slot)
    }
}
