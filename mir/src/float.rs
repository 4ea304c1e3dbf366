//! The bridge from a [`crate::Float`] format to the soft-float type that computes in it.

use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, FloatConvert};

/// Evaluates `$body` with `$soft` naming the `rustc_apfloat` type of `$format`.
macro_rules! with_soft_float {
    ($format:expr, $soft:ident => $body:expr) => {
        with_soft_float!(@ $format, $soft, $body,
            F16 Half, BF16 BFloat, F32 Single, F64 Double, F80 X87DoubleExtended, F128 Quad)
    };
    (@ $format:expr, $soft:ident, $body:expr, $($variant:ident $name:ident),*) => {
        match $format {$(
            $crate::Float::$variant => {
                type $soft = rustc_apfloat::ieee::$name;
                $body
            }
        )*}
    };
}
pub(crate) use with_soft_float;

impl crate::Float {
    /// The bits of the number in this format that is nearest to `value`.
    pub fn nearest(self, value: f64) -> u128 {
        let double = Double::from_bits(value.to_bits().into());
        with_soft_float!(self, Soft => {
            FloatConvert::<Soft>::convert(double, &mut false).value.to_bits()
        })
    }
}
