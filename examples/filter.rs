//! A query engine's filter: compiles a `WHERE` clause to SIMD code over columns with nulls.
//!
//! A column is an array of numbers and a validity bitmap, as in Apache Arrow. The code takes eight
//! rows at a time, so one byte of each bitmap goes with one vector of each column. It sets a bit for
//! each row in which the condition is true, and neither false nor null.
//!
//! The program checks the compiled filters against an evaluator in plain Rust, row by row.
//!
//! ```sh
//! cargo run --example filter
//! ```

#![allow(unsafe_code, reason = "compiled code is called")]

use legato::{
    Access, BinaryOp, Comparison, Error, FunctionBuilder, Jit, Level, ModuleBuilder, Options,
    Signature, Target, Type, Value,
};

/// The rows of one step, and the bits in a byte of a bitmap.
const LANES: u32 = 8;

/// An expression that gives a number or null. Integers wrap.
enum Number {
    Column(usize),
    Integer(i32),
    Null,
    Add(Box<Number>, Box<Number>),
    Multiply(Box<Number>, Box<Number>),
    /// The first, unless that is null.
    Coalesce(Box<Number>, Box<Number>),
}

/// An expression that gives true, false or null, by SQL's three-valued logic.
enum Condition {
    Compare(Comparison, Number, Number),
    IsNull(Number),
    Not(Box<Condition>),
    And(Box<Condition>, Box<Condition>),
    Or(Box<Condition>, Box<Condition>),
}

/// The value of a null row is arbitrary. Bit `n % 8` of byte `n / 8` is set if row `n` is not null.
struct Column {
    values: Vec<i32>,
    validity: Vec<u8>,
}

/// What the compiled code sees of a column.
#[repr(C)]
struct RawColumn {
    values: *const i32,
    validity: *const u8,
}

// The evaluator in plain Rust.

impl Number {
    fn evaluate(&self, table: &[Column], row: usize) -> Option<i32> {
        let of = |number: &Number| number.evaluate(table, row);
        match self {
            Number::Column(index) => {
                let Column { values, validity } = &table[*index];
                is_set(validity, row).then_some(values[row])
            }
            Number::Integer(integer) => Some(*integer),
            Number::Null => None,
            Number::Add(left, right) => Some(of(left)?.wrapping_add(of(right)?)),
            Number::Multiply(left, right) => Some(of(left)?.wrapping_mul(of(right)?)),
            Number::Coalesce(first, second) => of(first).or(of(second)),
        }
    }
}

impl Condition {
    fn evaluate(&self, table: &[Column], row: usize) -> Option<bool> {
        let of = |condition: &Condition| condition.evaluate(table, row);
        match self {
            Condition::Compare(how, left, right) => {
                let order = left.evaluate(table, row)?.cmp(&right.evaluate(table, row)?);
                Some(match how {
                    Comparison::Eq => order.is_eq(),
                    Comparison::Ne => order.is_ne(),
                    Comparison::Lt => order.is_lt(),
                    Comparison::Le => order.is_le(),
                    Comparison::Gt => order.is_gt(),
                    _ => order.is_ge(),
                })
            }
            Condition::IsNull(number) => Some(number.evaluate(table, row).is_none()),
            Condition::Not(inner) => of(inner).map(|holds| !holds),
            Condition::And(left, right) => match (of(left), of(right)) {
                (Some(false), _) | (_, Some(false)) => Some(false),
                (Some(true), Some(true)) => Some(true),
                _ => None,
            },
            Condition::Or(left, right) => match (of(left), of(right)) {
                (Some(true), _) | (_, Some(true)) => Some(true),
                (Some(false), Some(false)) => Some(false),
                _ => None,
            },
        }
    }
}

fn is_set(bitmap: &[u8], row: usize) -> bool {
    bitmap[row / 8] >> (row % 8) & 1 == 1
}

// The compiler.

/// Eight numbers, and a byte with a bit for each that is not null.
#[derive(Clone, Copy)]
struct Numbers {
    lanes: Value,
    valid: Value,
}

/// Two bytes with a bit for each row. A row that is in neither is null.
#[derive(Clone, Copy)]
struct Truths {
    is_true: Value,
    is_false: Value,
}

/// Generates the code for one group of eight rows.
struct Step<'a, 'module> {
    f: &'a mut FunctionBuilder<'module>,
    /// The addresses of each column's values and of its bitmap.
    columns: &'a [[Value; 2]],
    /// The number of the group.
    group: Value,
    /// In the last group, a bit for each row that exists.
    tail: Option<Value>,
}

impl Step<'_, '_> {
    fn load(&mut self, column: usize) -> Numbers {
        let f = &mut *self.f;
        let [values, validity] = self.columns[column];
        let vector = Type::I32.vector(LANES);
        let place = f.element(vector, values, self.group);
        let access = Access::new().aligned(4);
        let lanes = match self.tail {
            None => f.load_with(vector, place, access),
            // A whole vector would reach past the end of the column.
            Some(rows) => {
                let mask = f.bitcast(rows, Type::BOOL.vector(LANES));
                let zeros = f.int(vector, 0);
                f.load_masked(place, mask, zeros, access)
            }
        };
        let place = f.element(Type::U8, validity, self.group);
        Numbers { lanes, valid: f.load(Type::U8, place) }
    }

    fn constant(&mut self, integer: i32, valid: u8) -> Numbers {
        let lanes = self.f.int(Type::I32.vector(LANES), integer.into());
        Numbers { lanes, valid: self.f.int(Type::U8, valid.into()) }
    }

    fn number(&mut self, number: &Number) -> Numbers {
        match number {
            Number::Column(index) => self.load(*index),
            Number::Integer(integer) => self.constant(*integer, u8::MAX),
            Number::Null => self.constant(0, 0),
            Number::Add(left, right) => self.arithmetic(BinaryOp::Add, left, right),
            Number::Multiply(left, right) => self.arithmetic(BinaryOp::Mul, left, right),
            Number::Coalesce(first, second) => {
                let [first, second] = [self.number(first), self.number(second)];
                let has_first = self.f.bitcast(first.valid, Type::BOOL.vector(LANES));
                Numbers {
                    lanes: self.f.select(has_first, first.lanes, second.lanes),
                    valid: self.f.binary(BinaryOp::Or, first.valid, second.valid),
                }
            }
        }
    }

    /// Null rows are computed too, since that cannot trap and needs no branch.
    fn arithmetic(&mut self, op: BinaryOp, left: &Number, right: &Number) -> Numbers {
        let [left, right] = [self.number(left), self.number(right)];
        Numbers {
            lanes: self.f.binary(op, left.lanes, right.lanes),
            valid: self.f.binary(BinaryOp::And, left.valid, right.valid),
        }
    }

    fn condition(&mut self, condition: &Condition) -> Truths {
        match condition {
            Condition::Compare(how, left, right) => {
                let [left, right] = [self.number(left), self.number(right)];
                let f = &mut *self.f;
                let mask = f.compare(*how, left.lanes, right.lanes);
                let holds = f.bitcast(mask, Type::U8);
                let valid = f.binary(BinaryOp::And, left.valid, right.valid);
                let is_true = f.binary(BinaryOp::And, holds, valid);
                Truths { is_true, is_false: f.binary(BinaryOp::Xor, is_true, valid) }
            }
            Condition::IsNull(number) => {
                let valid = self.number(number).valid;
                Truths { is_true: self.f.binary_imm(BinaryOp::Xor, valid, 0xff), is_false: valid }
            }
            Condition::Not(inner) => {
                let Truths { is_true, is_false } = self.condition(inner);
                Truths { is_true: is_false, is_false: is_true }
            }
            Condition::And(left, right) => self.connect([BinaryOp::And, BinaryOp::Or], left, right),
            Condition::Or(left, right) => self.connect([BinaryOp::Or, BinaryOp::And], left, right),
        }
    }

    /// Joins the true rows by one operation, and the false rows by the other.
    fn connect(&mut self, ops: [BinaryOp; 2], left: &Condition, right: &Condition) -> Truths {
        let [left, right] = [self.condition(left), self.condition(right)];
        Truths {
            is_true: self.f.binary(ops[0], left.is_true, right.is_true),
            is_false: self.f.binary(ops[1], left.is_false, right.is_false),
        }
    }

    /// Writes the group's byte of the bitmap `selected`.
    fn filter(mut self, condition: &Condition, selected: Value) {
        let mut chosen = self.condition(condition).is_true;
        if let Some(rows) = self.tail {
            chosen = self.f.binary(BinaryOp::And, chosen, rows);
        }
        let place = self.f.element(Type::U8, selected, self.group);
        self.f.store(place, chosen);
    }
}

/// The body of `filter(columns, rows, selected)`: a loop over whole groups, and then the rest.
fn generate(f: &mut FunctionBuilder, condition: &Condition, column_count: usize) {
    let [table, rows, selected] = [f.argument(0), f.argument(1), f.argument(2)];
    let mut columns = Vec::new();
    for index in 0..column_count {
        let column = f.offset(table, (index * size_of::<RawColumn>()) as i64);
        let values = f.load(Type::PTR, column);
        let validity = f.load_with(Type::PTR, column, Access::new().offset(8));
        columns.push([values, validity]);
    }
    let whole_groups = f.binary_imm(BinaryOp::Div, rows, LANES.into());
    let rest = f.binary_imm(BinaryOp::Rem, rows, LANES.into());
    let next = f.variable("next", Type::U64);
    let zero = f.int(Type::U64, 0);
    f.set(next, zero);
    let [test, body, after, tail, done] =
        ["test", "body", "after", "tail", "done"].map(|name| f.named_block(name));
    f.jump(test);

    f.enter(test);
    let group = f.get(next);
    let goes_on = f.compare(Comparison::Lt, group, whole_groups);
    f.branch(goes_on, body, after);

    f.enter(body);
    Step { f, columns: &columns, group, tail: None }.filter(condition, selected);
    let following = f.binary_imm(BinaryOp::Add, group, 1);
    f.set(next, following);
    f.jump(test);

    f.enter(after);
    let has_tail = f.compare_imm(Comparison::Ne, rest, 0);
    f.branch(has_tail, tail, done);

    f.enter(tail);
    let one = f.int(Type::U8, 1);
    let past_last = f.binary(BinaryOp::Shl, one, rest);
    let existing = f.binary_imm(BinaryOp::Sub, past_last, 1);
    Step { f, columns: &columns, group, tail: Some(existing) }.filter(condition, selected);
    f.jump(done);

    f.enter(done);
    f.ret(None);
}

/// A compiled condition on tables of so many columns.
struct Filter {
    jit: Jit,
    column_count: usize,
}

impl Filter {
    fn compile(condition: &Condition, column_count: usize, level: Level) -> Result<Filter, Error> {
        let mut module = ModuleBuilder::new(Target::host()?);
        module.set_strict(true);
        let signature = Signature::new(&[Type::PTR, Type::U64, Type::PTR], None);
        let function = module.declare("filter", &signature);
        let mut f = module.define(function);
        generate(&mut f, condition, column_count);
        f.finish()?;
        let mut options = Options::default();
        options.level = Some(level);
        Ok(Filter { jit: module.finish()?.jit(&options, &[])?, column_count })
    }

    /// A bitmap of those of the first `rows` rows that pass.
    fn run(&self, table: &[Column], rows: usize) -> Result<Vec<u8>, Error> {
        assert_eq!(table.len(), self.column_count);
        let mut selected = vec![0; rows.div_ceil(8)];
        let raw = |column: &Column| RawColumn {
            values: column.values[..rows].as_ptr(),
            validity: column.validity[..selected.len()].as_ptr(),
        };
        let columns: Vec<RawColumn> = table.iter().map(raw).collect();
        // SAFETY: this is the function's signature, and each array has room for `rows` rows.
        unsafe {
            let filter: unsafe extern "C" fn(*const RawColumn, usize, *mut u8) =
                self.jit.function("filter")?;
            filter(columns.as_ptr(), rows, selected.as_mut_ptr());
        }
        Ok(selected)
    }
}

// Random tables and conditions to check it with.

const COLUMNS: usize = 3;

/// A linear congruential generator.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    /// Few are drawn from, so that equal ones are common.
    fn integer(&mut self) -> i32 {
        [i32::MIN, -3, -1, 0, 1, 2, 3, i32::MAX][self.below(8)]
    }

    /// About a quarter of its rows are null.
    fn column(&mut self, rows: usize) -> Column {
        let values = (0..rows).map(|_| self.integer()).collect();
        let validity = (0..rows.div_ceil(8)).map(|_| (self.below(256) | self.below(256)) as u8);
        Column { values, validity: validity.collect() }
    }

    fn number(&mut self, depth: u32) -> Number {
        match self.below(if depth == 0 { 9 } else { 15 }) {
            0 => Number::Null,
            1..3 => Number::Integer(self.integer()),
            3..9 => Number::Column(self.below(COLUMNS)),
            _ => {
                let make = [Number::Add, Number::Multiply, Number::Coalesce][self.below(3)];
                make(self.number(depth - 1).into(), self.number(depth - 1).into())
            }
        }
    }

    fn condition(&mut self, depth: u32) -> Condition {
        use Comparison::*;
        match self.below(if depth == 0 { 4 } else { 12 }) {
            0 => Condition::IsNull(self.number(1)),
            1..4 => {
                let how = [Eq, Ne, Lt, Le, Gt, Ge][self.below(6)];
                Condition::Compare(how, self.number(2), self.number(1))
            }
            4..6 => Condition::Not(self.condition(depth - 1).into()),
            _ => {
                let make = [Condition::And, Condition::Or][self.below(2)];
                make(self.condition(depth - 1).into(), self.condition(depth - 1).into())
            }
        }
    }
}

fn main() -> Result<(), Error> {
    let mut random = Random(1);
    let mut checked = 0;
    let mut passed = 0;
    for level in [Level::O0, Level::O1, Level::O2].repeat(40) {
        let condition = random.condition(3);
        let filter = Filter::compile(&condition, COLUMNS, level)?;
        for rows in (0..=17).chain([1003]) {
            let table: Vec<Column> = (0..COLUMNS).map(|_| random.column(rows)).collect();
            let selected = filter.run(&table, rows)?;
            // The bits after the last row are clear.
            for row in 0..8 * selected.len() {
                let passes = row < rows && condition.evaluate(&table, row) == Some(true);
                assert_eq!(is_set(&selected, row), passes, "row {row} of {rows} at {level:?}");
                passed += usize::from(passes);
            }
            checked += rows;
        }
    }
    println!("{passed} of {checked} rows pass, as the evaluator says.");
    Ok(())
}

#[test]
fn the_filters_agree_with_the_evaluator() -> Result<(), Error> {
    main()
}
