//! The extensions of the instruction set that selection knows of.

/// What a processor has beyond SSE2. The default is nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features {
    /// SSE3, SSSE3, SSE4.1 and SSE4.2.
    pub sse4: bool,
    pub popcnt: bool,
    pub lzcnt: bool,
    /// BMI1 and BMI2.
    pub bmi: bool,
    pub fma: bool,
}
