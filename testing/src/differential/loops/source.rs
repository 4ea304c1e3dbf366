//! A random loop in C, of the kinds that a vectorizer takes.
//!
//! For each type `T` it may read the arrays `a_T` and `b_T`, and read and write `c_T`. Under
//! `-fwrapv` nothing in it is undefined, and it means the same on every target.

use fastrand::Rng;

const INTEGERS: [&str; 8] = ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"];
const FLOATS: [&str; 2] = ["f32", "f64"];
/// No loop goes round more often.
const MOST_TRIPS: u32 = 71;
/// Where the results of reductions go in an output array, past all that a loop stores to.
const RESULTS: usize = 150;

/// What each file starts with.
pub(super) fn prelude() -> String {
    let mut text = String::from(
        "typedef signed char i8; typedef short i16; typedef int i32; typedef long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32;
typedef unsigned long u64; typedef float f32; typedef double f64;\n",
    );
    for ty in INTEGERS.iter().chain(&FLOATS) {
        text += &format!("extern {ty} a_{ty}[320], b_{ty}[320], c_{ty}[160];\n");
    }
    text
}

/// The function `caseN(n, k)`, where `n` is a trip count and `k` any number.
pub(super) fn function(index: usize, seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let pick = |_| match rng.u32(..6) {
        0 => FLOATS[rng.usize(..FLOATS.len())],
        _ => INTEGERS[rng.usize(..INTEGERS.len())],
    };
    let mut palette: Vec<&str> = (0..2).map(pick).collect();
    palette.truncate(rng.usize(1..=2));
    let mut writer = Writer { rng, palette, before: String::new(), after: String::new() };
    let pragma = writer.pragma();
    let header = writer.header();
    let count = if writer.rng.u32(..4) == 0 { 2 } else { 1 };
    let body: String = (0..count).map(|number| writer.statement(number)).collect();
    let Writer { before, after, .. } = writer;
    format!(
        "// Seed {seed}\nvoid case{index}(i64 n, u64 k) {{\n{before}{pragma}  {header} {{\n{body}  }}\n{after}}}\n"
    )
}

fn is_float(ty: &str) -> bool {
    ty.starts_with('f')
}

fn bits(ty: &str) -> u32 {
    ty[1..].parse().unwrap()
}

struct Writer {
    rng: Rng,
    /// The types of the arrays that the loop touches.
    palette: Vec<&'static str>,
    /// The statements before the loop, and those after it.
    before: String,
    after: String,
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn any_type(&mut self) -> &'static str {
        self.palette[self.rng.usize(..self.palette.len())]
    }

    fn integer_type(&mut self) -> &'static str {
        match self.any_type() {
            ty if is_float(ty) => "i32",
            ty => ty,
        }
    }

    /// Without a pragma, the cost model leaves many loops scalar.
    fn pragma(&mut self) -> String {
        let width = self.pick(&[2, 4, 4, 4, 8, 8, 16]);
        let hint = match self.rng.u32(..16) {
            0..=5 => return String::new(),
            6 => "vectorize_width(4) interleave_count(2)".into(),
            7 => "vectorize_width(4) vectorize_predicate(enable)".into(),
            _ => format!("vectorize_width({width})"),
        };
        format!("#pragma clang loop {hint}\n")
    }

    fn header(&mut self) -> String {
        match self.rng.u32(..12) {
            0 => "for (i32 i = 0; i < (i32)n; i++)".into(),
            1 => "for (i64 i = 0; i < n; i++)".into(),
            2 => "for (i64 i = 63; i >= 0; i--)".into(),
            3 => format!("for (i64 i = 0; i < {}; i++)", self.rng.u32(17..=MOST_TRIPS)),
            _ => "for (i64 i = 0; i < 64; i++)".into(),
        }
    }

    fn statement(&mut self, number: usize) -> String {
        let ty = self.any_type();
        let target = format!("c_{ty}[i]");
        let text = match self.rng.u32(..16) {
            0..=3 => format!("{target} = {};", self.value(ty, 2)),
            4..=6 => format!("if ({}) {target} = {};", self.condition(0), self.value(ty, 1)),
            7 => {
                let condition = self.condition(0);
                let other = self.any_type();
                let first = self.value(ty, 1);
                format!(
                    "if ({condition}) {target} = {first}; else c_{other}[i] = {};",
                    self.leaf(other)
                )
            }
            8 => format!("{target} {}= {};", self.pick(&["+", "-", "*"]), self.value(ty, 1)),
            9 => {
                let even = self.value(ty, 1);
                format!("c_{ty}[2 * i] = {even}; c_{ty}[2 * i + 1] = {};", self.leaf(ty))
            }
            10 => self.recurrence(ty, number),
            _ => self.reduction(ty, number),
        };
        format!("    {text}\n")
    }

    /// Declares a variable that the loop carries, and stores it afterwards.
    fn carried(&mut self, ty: &str, number: usize) -> String {
        self.before += &format!("  {ty} r{number} = b_{ty}[{number}];\n");
        self.after += &format!("  c_{ty}[{}] = r{number};\n", RESULTS + number);
        format!("r{number}")
    }

    /// Uses a value of the iteration before.
    fn recurrence(&mut self, ty: &'static str, number: usize) -> String {
        let previous = self.carried(ty, number);
        let value = self.value(ty, 1);
        format!("{{ {ty} next = {value}; c_{ty}[i] = next - {previous}; {previous} = next; }}")
    }

    fn reduction(&mut self, ty: &'static str, number: usize) -> String {
        let result = self.carried(ty, number);
        if is_float(ty) {
            // A pragma lets clang add in any order, so the terms are those whose sums are exact.
            return format!("if ({}) {result} += {};", self.condition(0), self.load(ty));
        }
        let source = self.integer_type();
        let value = self.value(source, 1);
        match self.rng.u32(..13) {
            10 => format!("{result} += {} * {};", self.load("i16"), self.load("i16")),
            11 => format!("{result} += __builtin_abs({} - {});", self.load("u8"), self.load("u8")),
            12 => {
                let [x, y] = [self.load("u8"), self.load("u8")];
                format!("{result} += {x} > {y} ? {x} - {y} : {y} - {x};")
            }
            0..=3 => format!("{result} {}= {value};", self.pick(&["+", "+", "-", "^", "|", "&"])),
            4 => format!("{result} *= {value} | 1;"),
            5 | 6 => {
                let order = self.pick(&["<", ">"]);
                format!("{{ {ty} x = {value}; {result} = x {order} {result} ? x : {result}; }}")
            }
            7 => format!("if ({}) {result} += {value};", self.condition(0)),
            8 => format!("{result} += {};", self.condition(1)),
            _ => format!("if ({}) {result} = {};", self.condition(0), self.pick(&["i", "3"])),
        }
    }

    fn load(&mut self, ty: &str) -> String {
        let index = match self.rng.u32(..24) {
            0 | 1 => format!("i + {}", self.rng.u32(1..9)),
            2 => format!("{} * i + {}", self.rng.u32(2..=4), self.rng.u32(..2)),
            3 => format!("{MOST_TRIPS} - i"),
            4 => "b_u8[i]".into(),
            _ => "i".into(),
        };
        format!("{}_{ty}[{index}]", self.pick(&["a", "b"]))
    }

    fn constant(&mut self, ty: &str) -> String {
        if is_float(ty) {
            return format!("({ty}){:?}", f64::from(self.rng.i32(-40..40)) / 8.0);
        }
        let number = match self.rng.u32(..4) {
            0 => self.rng.i64(-3..=3),
            1 => (1i64 << self.rng.u32(..bits(ty).min(63))) - self.rng.i64(0..=1),
            2 => self.rng.i64(-130..260),
            _ => self.rng.i64(-i64::MAX..),
        };
        format!("({ty}){number}L")
    }

    /// An element of an array, converted to `ty`.
    fn element(&mut self, ty: &str) -> String {
        let source = self.any_type();
        let load = self.load(source);
        if source == ty {
            load
        } else if is_float(source) && ty.starts_with('u') {
            format!("({ty})__builtin_fabs({load})")
        } else {
            format!("({ty}){load}")
        }
    }

    fn leaf(&mut self, ty: &str) -> String {
        match self.rng.u32(..12) {
            0 | 1 => self.constant(ty),
            2 => format!("({ty})i"),
            3 if !is_float(ty) => format!("({ty})k"),
            _ => self.element(ty),
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        if depth > 0 && self.rng.u32(..3) == 0 {
            let operator = self.pick(&["&", "|", "^", "&&", "||"]);
            return format!("({} {operator} {})", self.condition(0), self.condition(0));
        }
        let ty = self.any_type();
        let left = self.element(ty);
        if !is_float(ty) && self.rng.u32(..6) == 0 {
            return format!("(({left} & {}) != 0)", 1 << self.rng.u32(..7));
        }
        let right = match self.rng.u32(..3) {
            0 if ty.starts_with('u') => format!("{}UL", 1u64 << (bits(ty) - 2)),
            0 => "0".into(),
            _ => self.leaf(ty),
        };
        format!("({left} {} {right})", self.pick(&["<", "<=", ">", ">=", "==", "!="]))
    }

    /// An expression of type `ty`, with operators nested at most `depth` deep.
    fn value(&mut self, ty: &'static str, depth: u32) -> String {
        if depth == 0 {
            return self.element(ty);
        }
        let inner = self.rng.u32(..depth);
        let left = self.value(ty, inner);
        let right = self.leaf(ty);
        let text = match self.rng.u32(..8) {
            0 => format!("{} ? {left} : {right}", self.condition(depth - 1)),
            1 => format!("{left} {} {right} ? {left} : {right}", self.pick(&["<", ">"])),
            _ if is_float(ty) => self.float_operation(ty, &left, &right),
            _ => self.integer_operation(ty, &left, &right),
        };
        format!("({ty})({text})")
    }

    /// The result is finite.
    fn float_operation(&mut self, ty: &str, left: &str, right: &str) -> String {
        let suffix = if ty == "f32" { "f" } else { "" };
        match self.rng.u32(..10) {
            0 => format!("{left} / (__builtin_fabs{suffix}({right}) + 1)"),
            1 => format!("__builtin_sqrt{suffix}(__builtin_fabs{suffix}({left}))"),
            2 => format!("__builtin_copysign{suffix}({left}, {right})"),
            3 => format!("__builtin_{}{suffix}({left})", self.pick(&["floor", "ceil", "trunc"])),
            _ => format!("{left} {} {right}", self.pick(&["+", "-", "*"])),
        }
    }

    fn integer_operation(&mut self, ty: &str, left: &str, right: &str) -> String {
        let width = bits(ty);
        let is_signed = ty.starts_with('i');
        let wide = match width {
            64 if is_signed => "__int128",
            64 => "unsigned __int128",
            32 => "i64",
            _ => "i32",
        };
        let shift = self.pick(&["<<", ">>"]);
        let division = self.pick(&["/", "%"]);
        match self.rng.u32(..22) {
            0 | 1 => format!("{left} {shift} {}", self.rng.u32(..width)),
            2 => format!("{left} {shift} ({right} & {})", width - 1),
            3 => format!("{left} {division} {}", self.pick(&[2, 3, 7, 10, 16, 100, 255])),
            4 => format!("{left} {division} (({right} & 63) + 1)"),
            5 => format!("{right} > 0 ? {left} {division} {right} : {left}"),
            // The high half of a product, an average, and a distance.
            6 => format!("({wide}){left} * {right} >> {width}"),
            7 => format!("(({wide}){left} + {right} + {}) >> 1", self.rng.u32(..2)),
            8 => format!("{left} > {right} ? {left} - {right} : {right} - {left}"),
            9 | 10 if is_signed && width < 64 => {
                let sum = format!("({wide}){left} {} {right}", self.pick(&["+", "-"]));
                let most = (1i64 << (width - 1)) - 1;
                format!("{sum} > {most} ? {most} : {sum} < ~{most} ? ~{most} : {sum}")
            }
            9 => format!("{left} > {right} ? {left} - {right} : 0"),
            10 => format!("({ty})({left} + {right}) < {left} ? ({ty})-1 : {left} + {right}"),
            11 => {
                let amount = self.rng.u32(1..width);
                format!("(u{width}){left} << {amount} | (u{width}){left} >> {}", width - amount)
            }
            12 => {
                let count = self.pick(&["popcount", "clz", "ctz"]);
                let suffix = if width == 64 { "l" } else { "" };
                format!("{left} ? __builtin_{count}{suffix}({left}) : {width}")
            }
            13 if width > 8 => format!("__builtin_bswap{width}({left})"),
            14 => format!("{left} < 0 ? -{left} : {}{left}", self.pick(&["", "~"])),
            _ => format!("{left} {} {right}", self.pick(&["+", "+", "-", "*", "*", "&", "|", "^"])),
        }
    }
}
