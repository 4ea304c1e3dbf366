//! Writes straight-line LLVM IR that loads its operands from `%in` and stores its results to `%out`.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;
use legato_mir::Type;

const INPUT_BYTES: u32 = 1024;
/// The driver's output holds results up to here, and then the memory that pointers lead to.
pub(super) const MEMORY_START: u32 = 3584;
pub(super) const MEMORY_BYTES: u32 = 512;
/// A pointer is aligned to this, and has at least half of that memory after it.
const POINTER_ALIGN: u32 = 64;

/// The text of a run of instructions, each of which may use the results of earlier ones.
#[derive(Default)]
pub(super) struct Chain {
    pub rng: Rng,
    pub text: String,
    pub values: Vec<(Type, String)>,
    pub features: BTreeSet<&'static str>,
    pub uses_memory: bool,
    name_count: u32,
    output_bytes: u32,
}

impl Chain {
    pub fn new(seed: u64) -> Chain {
        Chain { rng: Rng::with_seed(seed), ..Chain::default() }
    }

    pub fn pointer(&mut self) -> String {
        self.uses_memory = true;
        let offset = POINTER_ALIGN * self.rng.u32(..=MEMORY_BYTES / 2 / POINTER_ALIGN);
        self.assign(&format!("getelementptr i8, ptr %memory, i64 {offset}"))
    }

    /// An earlier value, a small constant, lanes of another, or a new load.
    pub fn value(&mut self, ty: Type) -> String {
        let earlier: Vec<&String> =
            self.values.iter().filter(|it| it.0 == ty).map(|it| &it.1).collect();
        match (self.rng.u32(..6), self.rng.choice(earlier)) {
            (0..=2, Some(earlier)) => earlier.clone(),
            (3, _) if ty.element() == Type::I1 && ty.is_vector() => {
                format!("splat (i1 {})", self.rng.bool())
            }
            (3, _) if ty.is_int() && ty.is_vector() => {
                format!("splat ({} {})", spelling(ty.element()), self.rng.i32(-20..40))
            }
            (4, _) if ty.is_vector() && ty.element() != Type::I1 && ty.bits() <= 256 => {
                self.part_of_wider(ty)
            }
            (3 | 4, _) if ty.is_scalar_int() => self.rng.i32(-3..70).to_string(),
            _ => self.load(ty),
        }
    }

    /// The upper half of a vector of twice the lanes, or one of those in all places.
    fn part_of_wider(&mut self, ty: Type) -> String {
        let lanes = ty.lanes();
        let wider = ty.vector(2 * lanes);
        let source = self.load(wider);
        let mask = match self.rng.bool() {
            true => Vec::from_iter(lanes..2 * lanes),
            false => vec![self.rng.u32(..2 * lanes); lanes as usize],
        };
        self.shuffle(wider, [&source, "poison"], &mask)
    }

    pub fn load(&mut self, ty: Type) -> String {
        if ty.element() == Type::I1 {
            let bytes = ty.with_int(8);
            let loaded = typed(bytes, &self.load(bytes));
            return self.assign(&format!("trunc {loaded} to {}", spelling(ty)));
        }
        // The driver's input has 128 bytes for each size of integer, then 256 for each of float.
        let part = match ty.element() {
            Type::F32 => 512,
            Type::F64 => 768,
            // Random bits would make NaNs, which depend on the order of operands.
            Type::F16 | Type::BF16 => return self.load_short_floats(ty),
            integer => 128 * integer.bytes().ilog2(),
        };
        let align = if self.rng.bool() { 16 } else { ty.element().bytes() };
        let offset =
            (part + align * self.rng.u32(..7)).min(INPUT_BYTES - ty.bytes().next_multiple_of(16));
        let address = self.assign(&format!("getelementptr i8, ptr %in, i64 {offset}"));
        let value = self.assign(&format!("load {}, ptr {address}, align {align}", spelling(ty)));
        if self.rng.bool() {
            self.values.push((ty, value.clone()));
        }
        value
    }

    fn load_short_floats(&mut self, ty: Type) -> String {
        /// It clears a bit of the exponent in either format.
        const FINITE: u64 = 0xDFFF;
        let integers = ty.as_int();
        let bits = self.load(integers);
        let finite = self.assign(&format!("and {}, {bits}", constant(integers, FINITE)));
        self.assign(&format!("bitcast {} to {}", typed(integers, &finite), spelling(ty)))
    }

    pub fn store(&mut self, ty: Type, value: &str) {
        if ty.element() == Type::I1 {
            let bytes = ty.with_int(8);
            let wide = self.assign(&format!("sext {} to {}", typed(ty, value), spelling(bytes)));
            self.store(bytes, &wide);
        } else if self.output_bytes + ty.bytes() <= MEMORY_START {
            let offset = self.output_bytes;
            let address = self.assign(&format!("getelementptr i8, ptr %out, i64 {offset}"));
            self.output_bytes += ty.bytes();
            writeln!(self.text, "  store {}, ptr {address}, align 1", typed(ty, value)).unwrap();
        }
    }

    /// Stores a vector of twice the lanes, which ends with `value`.
    pub fn store_as_upper_half(&mut self, ty: Type, value: &str) {
        let lower = self.value(ty);
        let whole = self.shuffle(ty, [&lower, value], &Vec::from_iter(0..2 * ty.lanes()));
        self.store(ty.vector(2 * ty.lanes()), &whole);
    }

    pub fn binary(&mut self, operation: &str, ty: Type, left: &str, right: &str) -> String {
        self.assign(&format!("{operation} {}, {right}", typed(ty, left)))
    }

    pub fn cast(&mut self, operation: &str, from: Type, value: &str, to: Type) -> String {
        self.assign(&format!("{operation} {} to {}", typed(from, value), spelling(to)))
    }

    /// `ty` is that of the operands.
    pub fn shuffle(&mut self, ty: Type, operands: [&str; 2], mask: &[u32]) -> String {
        let operands = operands.map(|operand| typed(ty, operand)).join(", ");
        let lanes: Vec<String> = mask.iter().map(|lane| format!("i32 {lane}")).collect();
        self.assign(&format!(
            "shufflevector {operands}, <{} x i32> <{}>",
            mask.len(),
            lanes.join(", ")
        ))
    }

    pub fn splat(&mut self, ty: Type, scalar: &str) -> String {
        let lane = typed(ty.element(), scalar);
        let first = self.assign(&format!("insertelement {}, {lane}, i32 0", typed(ty, "poison")));
        self.shuffle(ty, [&first, "poison"], &vec![0; ty.lanes() as usize])
    }

    /// An instruction that has no result.
    pub fn write(&mut self, instruction: &str) {
        writeln!(self.text, "  {instruction}").unwrap();
    }

    pub fn assign(&mut self, instruction: &str) -> String {
        self.name_count += 1;
        writeln!(self.text, "  %v{} = {instruction}", self.name_count).unwrap();
        format!("%v{}", self.name_count)
    }
}

pub(super) fn typed(ty: Type, value: &str) -> String {
    format!("{} {value}", spelling(ty))
}

/// `value` in each lane of a `ty`, after that type.
pub(super) fn constant(ty: Type, value: u64) -> String {
    let lane = format!("{} {value}", ty.element());
    if ty.is_vector() { format!("{ty} splat ({lane})") } else { lane }
}

/// `ty` as LLVM IR writes it.
pub(super) fn spelling(ty: Type) -> String {
    match ty {
        _ if ty.is_vector() => format!("<{} x {}>", ty.lanes(), spelling(ty.element())),
        Type::F16 => "half".into(),
        Type::BF16 => "bfloat".into(),
        Type::F32 => "float".into(),
        Type::F64 => "double".into(),
        Type::P0 => "ptr".into(),
        _ => ty.to_string(),
    }
}
