//! Values and conditions.

use Operator::*;

use super::*;

pub(super) const PREDICATES: [Predicate; 6] =
    [Predicate::Eq, Predicate::Ne, Predicate::Lt, Predicate::Le, Predicate::Gt, Predicate::Ge];

impl Generator {
    /// A number that leans toward zero and toward the ends of types.
    pub(super) fn number(&mut self, integer: Scalar) -> i128 {
        let number = match self.rng.u32(..8) {
            0..=2 => self.rng.i128(-2..=4),
            3 => self.rng.i128(-20..70),
            4 => (1 << (integer.bits() - 1)) + self.rng.i128(-3..=2),
            5 => (1 << self.pick(&[7, 8, 15, 16, 31, 32])) + self.rng.i128(-2..=1),
            _ => self.rng.i128(..),
        };
        integer.wrap(number)
    }

    /// A value of any type but a pointer, with operators nested at most `depth` deep.
    pub(super) fn value(&mut self, ty: &Type, depth: u32) -> Expr {
        if depth > 0 && !matches!(ty, Type::Array(..)) && self.one_in(8) {
            let condition = self.condition(depth - 1);
            return condition.choose(self.value(ty, depth - 1), self.value(ty, depth - 1));
        }
        let members: Vec<Type> = match *ty {
            Type::Scalar(Scalar::Float(_)) => return self.float(ty, depth),
            Type::Scalar(_) if depth == 0 => return self.integer_leaf(ty),
            Type::Scalar(integer) => return self.integer_operation(integer, depth),
            Type::Struct(index) => match self.place(&|found| found == ty, false, usize::MAX) {
                Some(place) if !self.one_in(3) => return place,
                _ => self.program.structs[index].clone(),
            },
            Type::Array(ref element, length) => vec![(**element).clone(); length as usize],
            Type::Pointer(..) => unreachable!("an address needs an age"),
        };
        let members = members.iter().map(|member| self.value(member, 0)).collect();
        Expr::new(ty.clone(), Kind::Compose(members))
    }

    fn integer_leaf(&mut self, ty: &Type) -> Expr {
        let place = match self.rng.u32(..8) {
            0 | 1 => None,
            2..=4 => self.scalar_place(&|found| found == ty, false),
            _ => self.scalar_place(&|found| found.as_integer().is_some(), false),
        };
        let integer = ty.as_integer().expect("it is an integer");
        place.map_or_else(|| Expr::constant(ty, self.number(integer)), |place| place.convert(ty))
    }

    fn integer_operation(&mut self, integer: Scalar, depth: u32) -> Expr {
        let ty = &Type::Scalar(integer);
        let inner = self.rng.u32(..depth);
        let left = self.value(ty, inner);
        let right = self.value(ty, 0);
        let bits = i128::from(integer.bits());
        let shift = self.pick(&[Shl, Shr]);
        let division = self.pick(&[Div, Rem]);
        match self.rng.u32(..20) {
            0 => left.with_number(shift, self.rng.i128(0..bits)),
            1 => left.binary(shift, right.with_number(And, bits - 1)),
            2 => left.with_number(division, self.pick(&[2, 3, 8, 10, 100])),
            // This must not be done ahead of its test.
            3 => {
                let quotient = left.clone().binary(division, right.clone());
                right.compare_number(Predicate::Gt, 0).choose(quotient, left)
            }
            4 | 5 => {
                left.clone().compare(self.pick(&PREDICATES), right.clone()).choose(left, right)
            }
            6 => self.condition(inner).convert(ty),
            7 | 8 => {
                let other = self.integer_type();
                self.value(&other, inner).convert(ty)
            }
            9 | 10 => left.with_number(self.pick(&[Add, Add, Sub, Mul, And]), self.number(integer)),
            _ => left.binary(self.pick(&[Add, Add, Sub, Mul, And, Or, Xor]), right),
        }
    }

    /// No float is more than a small step larger than the largest one so far.
    fn float(&mut self, ty: &Type, depth: u32) -> Expr {
        let small = self.value(&Type::Scalar(Scalar::Signed(8)), 0).convert(ty);
        let stored = self.scalar_place(&|found| found == ty, false).expect("a global holds one");
        match self.rng.u32(..if depth == 0 { 4 } else { 8 }) {
            0 => Expr::constant(ty, self.rng.i128(-9..=9)),
            1 => small,
            2 | 3 => stored,
            4 | 5 => stored.binary(self.pick(&[Add, Sub]), small.with_number(Div, 12)),
            _ => {
                stored.binary(Add, self.float(ty, depth - 1)).with_number(Mul, self.pick(&[1, -2]))
            }
        }
    }

    /// An integer that is near a known range, if one is in sight.
    pub(super) fn near_range(&mut self) -> Expr {
        let known: Vec<&Root> = self.roots.iter().filter(|root| root.range.is_some()).collect();
        let Some(root) = self.rng.choice(known) else {
            let ty = self.integer_type();
            return self.value(&ty, 0);
        };
        let value = root.expr.clone();
        let value = if self.one_in(4) { value.convert(&self.integer_type()) } else { value };
        match self.rng.u32(..4) {
            0 => value.with_number(Add, self.rng.i128(-2..=2)),
            1 => value.with_number(self.pick(&[Mul, Shl, Shr, Sub]), self.rng.i128(1..=3)),
            _ => value,
        }
    }

    pub(super) fn condition(&mut self, depth: u32) -> Expr {
        if depth > 0 && self.one_in(3) {
            let first = self.condition(depth - 1);
            let second = self.condition(0);
            return match self.rng.u32(..5) {
                0 => first.binary(self.pick(&[And, Or, Xor]), second),
                1 | 2 => Expr::new(Type::I32, Kind::Both(first, second)),
                _ => Expr::new(Type::I32, Kind::Either(first, second)),
            };
        }
        let comparison = self.comparison(depth);
        self.comparisons.push(comparison.clone());
        comparison
    }

    fn comparison(&mut self, depth: u32) -> Expr {
        let predicate = self.pick(&PREDICATES);
        let earlier = self.comparisons.iter().rev().take(4).cloned();
        let earlier = self.rng.choice(earlier);
        let ranges: Vec<_> = self.roots.iter().filter_map(|root| root.range).collect();
        match (self.rng.u32(..10), earlier, self.rng.choice(ranges)) {
            (0, Some(earlier), _) => earlier,
            (1..=3, Some(earlier), _) => self.vary(&earlier, predicate),
            (4..=6, _, Some((low, high))) => {
                let limit = self.pick(&[low, high]) + self.rng.i128(-1..=1);
                self.near_range().compare_number(predicate, limit)
            }
            (7, ..) => {
                let ty = self.scalar_type();
                self.value(&ty, 0).compare(predicate, self.value(&ty, 0))
            }
            _ => {
                let ty = self.integer_type();
                self.value(&ty, depth).compare(predicate, self.value(&ty, 0))
            }
        }
    }

    /// A comparison of nearly the same operands as an earlier one has.
    fn vary(&mut self, earlier: &Expr, predicate: Predicate) -> Expr {
        let Kind::Compare(_, left, right) = &*earlier.kind else { unreachable!("it compares") };
        let [left, right] = [left.clone(), right.clone()];
        if left.ty.as_integer().is_none() {
            return left.compare(predicate, right);
        }
        let step = self.rng.i128(-1..=1);
        let other = self.integer_type();
        match self.rng.u32(..6) {
            0 => right.compare(predicate, left),
            1 => left.with_number(Add, step).compare(predicate, right),
            2 => left.compare(predicate, right.with_number(Add, step)),
            3 => left.convert(&other).compare(predicate, right.convert(&other)),
            _ => left.compare(predicate, right),
        }
    }
}
