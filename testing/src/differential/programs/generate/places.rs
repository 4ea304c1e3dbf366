//! Places, addresses and indices.

use super::*;

type Wanted<'a> = &'a dyn Fn(&Type) -> bool;

impl Generator {
    /// Whether `ty` is wanted, or holds or leads to what is.
    fn offers(&self, ty: &Type, wanted: Wanted) -> bool {
        wanted(ty)
            || match ty {
                Type::Scalar(_) => false,
                Type::Array(element, _) | Type::Pointer(element, _) => self.offers(element, wanted),
                &Type::Struct(index) => {
                    self.program.structs[index].iter().any(|field| self.offers(field, wanted))
                }
            }
    }

    /// A place of a wanted type and of at most this age. Those of late roots are likelier.
    pub(super) fn place(&mut self, wanted: Wanted, is_written: bool, age: usize) -> Option<Expr> {
        let is_fit = |root: &&Root| {
            let is_writable = root.is_writable || matches!(root.expr.ty, Type::Pointer(..));
            root.age <= age && (is_writable || !is_written) && self.offers(&root.expr.ty, wanted)
        };
        let roots: Vec<Expr> = self.roots.iter().filter(is_fit).map(|it| it.expr.clone()).collect();
        let reach = if self.one_in(4) { roots.len() } else { roots.len().min(5) };
        let root = self.rng.choice(&roots[roots.len() - reach..])?;
        Some(self.descend(root.clone(), wanted))
    }

    pub(super) fn descend(&mut self, mut place: Expr, wanted: Wanted) -> Expr {
        while !wanted(&place.ty) {
            if let Some((_, length)) = place.ty.elements() {
                place = place.element(self.index(length));
            } else if let Type::Struct(index) = place.ty {
                let fields = self.program.structs[index].iter().cloned().enumerate();
                let fields: Vec<_> = fields.filter(|(_, ty)| self.offers(ty, wanted)).collect();
                let (field, ty) = self.pick(&fields);
                place = Expr::new(ty, Kind::Field(place, field));
            }
        }
        place
    }

    /// A place that holds a scalar of a wanted type.
    pub(super) fn scalar_place(&mut self, wanted: Wanted, is_written: bool) -> Option<Expr> {
        if let Some(counter) = self.context.counter
            && let Some((low, high)) = self.roots[counter].range
            && !self.one_in(8)
        {
            let is_long = |ty: &Type| {
                ty.elements().is_some_and(|(it, length)| wanted(it) && high - low < length.into())
            };
            if let Some(array) = self.place(&is_long, is_written, usize::MAX) {
                let length = array.ty.elements()?.1;
                return Some(array.element(self.following(counter, length)));
            }
        }
        let ty = Type::Scalar(self.pick(&INTEGERS));
        if wanted(&ty) && self.one_in(8) {
            let bytes = ty.as_integer()?.bits() / 8;
            if let Some(place) = self.punned(&ty, bytes, is_written) {
                return Some(place);
            }
        }
        self.place(wanted, is_written, usize::MAX)
    }

    /// A `ty` at any byte of an array of integers, with at least `bytes` from there on.
    pub(super) fn punned(&mut self, ty: &Type, bytes: u32, is_written: bool) -> Option<Expr> {
        let size = |ty: &Type| {
            let (element, length) = ty.elements()?;
            Some(element.as_integer()?.bits() / 8 * length)
        };
        let array = self.place(&|ty| size(ty) >= Some(bytes), is_written, usize::MAX)?;
        let offset = self.index(size(&array.ty)? - bytes + 1);
        Some(Expr::new(ty.clone(), Kind::Punned(array, offset)))
    }

    /// A pointer of type `ty` to what has at most this age.
    pub(super) fn address(&mut self, ty: &Type, age: usize) -> Expr {
        let (target, length) = ty.elements().expect("it is a pointer");
        if self.one_in(8) {
            let condition = self.condition(0);
            return condition.choose(self.address(ty, age), self.address(ty, age));
        }
        if length == 1 {
            let place = self.place(&|ty| ty == target, true, age);
            return place.expect("a global holds one").address(1);
        }
        let is_long = |ty: &Type| ty.elements().is_some_and(|it| it.0 == target && it.1 >= length);
        let array = self.place(&is_long, true, age).expect("a global is long enough");
        let starts = array.ty.elements().map_or(1, |(_, whole)| whole - length + 1);
        array.element(self.index(starts)).address(length)
    }

    /// An integer below `length`.
    pub(super) fn index(&mut self, length: u32) -> Expr {
        let fits = |root: &Root| root.range.is_some_and(|(low, high)| high - low < length.into());
        let known = self.roots.iter().rposition(fits);
        let few = length.min(self.pick(&[2, length]));
        let constant = Expr::constant(&Type::I32, self.rng.u32(..few).into());
        match (self.rng.u32(..10), known) {
            (0..5, Some(root)) => self.following(root, length),
            (5, _) if length > 1 => {
                let unsigned = Type::Scalar(Scalar::Unsigned(self.pick(&[32, 64])));
                self.value(&unsigned, 0).with_number(Operator::Rem, length.into())
            }
            (6, _) if length > 1 => {
                let ty = self.integer_type();
                self.value(&ty, 0).with_number(Operator::And, (1 << length.ilog2().min(7)) - 1)
            }
            // A bounds check, which may be one that can never fail.
            (7, _) if length > 1 => {
                let value = self.near_range();
                let is_inside = value.clone().convert(&Type::U64);
                let is_inside = is_inside.compare_number(Predicate::Lt, length.into());
                is_inside.choose(value.convert(&Type::I32), constant)
            }
            _ => constant,
        }
    }

    /// An index below `length` that moves with a root whose range is narrower than that. The sum may
    /// wrap on the way, in a type of any width.
    fn following(&mut self, root: usize, length: u32) -> Expr {
        let (low, high) = self.roots[root].range.expect("the caller has seen it");
        let value = self.roots[root].expr.clone();
        let ty = match self.rng.u32(..4) {
            0 => Type::Scalar(self.pick(&INTEGERS)),
            _ => value.ty.clone(),
        };
        let ty = if length > 128 && ty.as_integer().is_some_and(|it| it.bits() == 8) {
            Type::I32
        } else {
            ty
        };
        let mut stride = self.pick(&[1, 1, 1, 1, 1, 1, 1, -1, 2, 3]);
        if stride * (high - low) >= length.into() {
            stride = 1;
        }
        let spare = i128::from(length) - 1 - stride.abs() * (high - low);
        let start = match self.rng.u32(..6) {
            0 => spare,
            1 => spare.min(1),
            2 => self.rng.i128(0..=spare),
            _ => 0,
        };
        let mut index = value.convert(&ty);
        if stride != 1 {
            index = index.with_number(Operator::Mul, stride);
        }
        match start - (stride * low).min(stride * high) {
            0 => index,
            offset => index.with_number(Operator::Add, offset),
        }
    }
}
