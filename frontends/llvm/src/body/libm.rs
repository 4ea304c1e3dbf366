//! The intrinsics that become calls of the C library, one for each lane.

use legato_mir::{Float, Imm, Libcall, Opcode, Reg, Regs, Type};
use smallvec::smallvec;

use super::Body;

/// The C signature of a function, where `T` is the float type.
#[derive(Clone, Copy)]
pub enum Kind {
    /// `T (T)`
    Unary,
    /// `T (T, T)`
    Binary,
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

#[rustfmt::skip]
const FUNCTIONS: &[(Kind, &[&str])] = &[
    (Kind::Unary, &["sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"]),
    (Kind::Unary, &["exp", "exp2", "exp10", "log", "log2", "log10"]),
    (Kind::Binary, &["pow", "atan2"]),
    (Kind::WithInt, &["powi", "ldexp"]),
    (Kind::ToLong, &["lround", "llround", "lrint", "llrint"]),
    (Kind::SplitExponent, &["frexp"]),
    (Kind::SplitFraction, &["modf"]),
    (Kind::SineAndCosine, &["sincos"]),
];

#[derive(Clone, Copy)]
pub struct Libm {
    pub kind: Kind,
    pub stem: &'static str,
}

impl Libm {
    pub fn from_name(name: &str) -> Option<Libm> {
        FUNCTIONS.iter().find_map(|&(kind, stems)| {
            stems.iter().find(|&&stem| stem == name).map(|&stem| Libm { kind, stem })
        })
    }
}

/// The name of the variant of `stem` for a format of at least 32 bits.
pub fn spell(stem: &str, format: Float) -> Libcall {
    let (suffix, mode) = match format {
        Float::F64 => ("", "df2"),
        Float::F80 => ("l", "xf2"),
        Float::F128 => ("f128", "tf2"),
        _ => ("f", "sf2"),
    };
    let parts = if stem == "powi" { ["__powi", mode] } else { [stem, suffix] };
    let mut name = Libcall::new();
    parts.iter().for_each(|part| name.push_str(part));
    name
}

impl Body<'_, '_> {
    /// The results; `None` if the function takes other arguments or gives other results.
    pub(super) fn libm(&mut self, function: Libm, args: &[Reg], results: &[Type]) -> Option<Regs> {
        let shape = self.mir.ty(*args.first()?);
        if !shape.is_vector() {
            return self.scalar_libm(function, args, results);
        }
        let columns: Vec<Regs> =
            args.iter().map(|&arg| self.lanes(arg, shape)).collect::<Option<_>>()?;
        let mut outputs = vec![Regs::new(); results.len()];
        for lane in 0..shape.lanes() as usize {
            let args: Regs = columns.iter().map(|column| column[lane]).collect();
            let values = self.scalar_libm(function, &args, results)?;
            outputs.iter_mut().zip(values).for_each(|(output, value)| output.push(value));
        }
        Some(outputs.iter().map(|lanes| self.mir.build_vector(lanes)).collect())
    }

    /// One scalar for each lane of `shape`. A scalar argument serves all lanes.
    pub(super) fn lanes(&mut self, value: Reg, shape: Type) -> Option<Regs> {
        let ty = self.mir.ty(value);
        if !ty.is_vector() {
            return Some(smallvec![value; shape.lanes() as usize]);
        }
        let lane = |index: u32| {
            let index = self.mir.constant(Type::I64, index.into());
            self.mir.value(Opcode::ExtractLane, ty.element(), &[value, index], Imm::None)
        };
        ty.same_shape(shape).then(|| (0..ty.lanes()).map(lane).collect())
    }

    fn scalar_libm(&mut self, function: Libm, args: &[Reg], results: &[Type]) -> Option<Regs> {
        let (Libm { kind, stem }, ty) = (function, self.mir.ty(args[0]));
        let wide = if ty.float_format()?.bits() < 32 { Type::F32 } else { ty };
        let format = wide.float_format()?;
        let x = self.convert(args[0], wide);
        let call = |body: &mut Self, stem: &str, result: Type, args: &[Reg]| {
            let result = body.mir.func.add_reg(result);
            body.mir.libcall(spell(stem, format), &[result], args);
            result
        };
        let values: Regs = match (kind, &args[1..]) {
            (Kind::Unary, []) => smallvec![call(self, stem, wide, &[x])],
            (Kind::Binary, &[y]) if self.mir.ty(y) == ty => {
                let y = self.convert(y, wide);
                smallvec![call(self, stem, wide, &[x, y])]
            }
            (Kind::WithInt, &[n])
                if self.mir.ty(n).is_scalar_int() && self.mir.ty(n).bits() <= 32 =>
            {
                let n = self.resize(n, 32, Opcode::Sext);
                smallvec![call(self, stem, wide, &[x, n])]
            }
            (Kind::ToLong, []) => smallvec![call(self, stem, Type::I64, &[x])],
            (Kind::SplitExponent | Kind::SplitFraction, []) => {
                let second = if matches!(kind, Kind::SplitExponent) { Type::I32 } else { wide };
                let (place, mem) = self.temporary(second);
                smallvec![call(self, stem, wide, &[x, place]), self.mir.load(place, mem)]
            }
            (Kind::SineAndCosine, []) => {
                smallvec![call(self, "sin", wide, &[x]), call(self, "cos", wide, &[x])]
            }
            _ => return None,
        };
        let narrow = |(&value, result): (&Reg, &Type)| match self.mir.ty(value).is_int() {
            true => self.resize(value, result.element_bits(), Opcode::Sext),
            false => self.convert(value, ty),
        };
        (values.len() == results.len()).then(|| values.iter().zip(results).map(narrow).collect())
    }

    fn convert(&mut self, float: Reg, to: Type) -> Reg {
        match self.mir.ty(float) {
            from if from == to => float,
            from if from.bits() < to.bits() => self.mir.cast(Opcode::Fpext, to, float),
            _ => self.mir.cast(Opcode::Fptrunc, to, float),
        }
    }
}
