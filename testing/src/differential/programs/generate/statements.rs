//! Statements, but for loops and calls.

use Operator::*;

use super::*;

fn is_scalar(ty: &Type) -> bool {
    matches!(ty, Type::Scalar(_))
}

impl Generator {
    /// At most `most` statements, and none past the budget.
    pub(super) fn statements(&mut self, most: u32) {
        let first_root = self.roots.len();
        for _ in 0..self.rng.u32(1..=most) {
            self.statement();
            if self.cost >= self.budget {
                break;
            }
        }
        self.mix_some(first_root);
    }

    fn statement(&mut self) {
        let nests = self.context.depth > 0 && self.cost < self.budget;
        match self.rng.u32(..if nests { 36 } else { 20 }) {
            0..=4 => self.assignment(),
            5 => self.checked_access(),
            6..=10 => self.declaration(),
            11 => self.copy_struct(),
            12 => self.bytes(),
            13 => self.aim_pointer(),
            14..=16 => self.call(),
            17 => self.call_with_escape(),
            18 => self.early_exit(),
            19 => self.effect(),
            20..=23 => self.conditional(),
            24 | 25 => self.guard(),
            26 => self.switch(),
            27 if self.has_exceptions => self.catch(),
            _ => self.any_loop(),
        }
    }

    pub(super) fn assignment(&mut self) {
        let place = self.scalar_place(&is_scalar, true).expect("a global holds one");
        let depth = self.rng.u32(..3);
        let mut value = self.value(&place.ty, depth);
        if place.ty.as_integer().is_some() && self.one_in(3) {
            value = place.clone().binary(self.pick(&[Add, Add, Sub, Xor, Or]), value);
        }
        self.emit(Statement::Assign(place, value));
    }

    /// Stores to an element of an array after a bounds check, which fails now and then.
    pub(super) fn checked_access(&mut self) {
        let is_array =
            |ty: &Type| ty.elements().is_some_and(|(it, length)| is_scalar(it) && length > 1);
        let array = self.place(&is_array, true, usize::MAX).expect("a global is one");
        let (_, length) = array.ty.elements().expect("it is an array");
        let index = self.index(length);
        let hidden = self.zero.clone().convert(&index.ty);
        let index = self.declare_hidden(index.binary(Add, hidden).convert(&Type::U64));
        let limit = i128::from(length) - i128::from(self.one_in(20));
        let mut limit = Expr::constant(&Type::U64, limit);
        if self.one_in(3) {
            limit = limit.binary(Add, self.zero.clone().convert(&Type::U64));
        }
        let stop = self.nested(|this| {
            this.mix_leaf(array.clone());
            this.emit(Statement::Observe(this.checksum.clone()));
            this.emit(Statement::Stop);
        });
        self.emit(Statement::If(index.clone().compare(Predicate::Ge, limit), stop, Block::new()));
        let element = array.element(index);
        let value = self.value(&element.ty, 1);
        self.emit(Statement::Assign(element, value));
    }

    fn declaration(&mut self) {
        let value = match self.rng.u32(..10) {
            0 | 1 => {
                let element = if self.one_in(4) { self.struct_type() } else { self.scalar_type() };
                let longest = if is_scalar(&element) { LONGEST } else { 3 };
                let length = self.pick(&[2, 3, 4, 8, 24, LONGEST]).min(longest);
                let array = self.declare_array(&element, length);
                return self.reveal(&array, true, None);
            }
            2 | 3 => {
                let ty = self.pointer_type();
                self.address(&ty, usize::MAX)
            }
            4 | 5 => {
                let ty = self.struct_type();
                self.value(&ty, 1)
            }
            6 => {
                let most = self.rng.i128(1..40);
                self.declare_small(most);
                return;
            }
            _ => {
                let ty = if self.one_in(4) { self.scalar_type() } else { self.integer_type() };
                self.value(&ty, 2)
            }
        };
        let local = self.declare_hidden(value);
        self.reveal(&local, true, None);
    }

    /// Declares an integer from zero to `most` that does not change.
    pub(super) fn declare_small(&mut self, most: i128) -> Expr {
        let value = self.value(&Type::U8, 1).with_number(Rem, most + 1);
        let ty = self.integer_type();
        let local = self.declare_hidden(value.convert(&ty));
        self.reveal(&local, false, Some((0, most)));
        local
    }

    /// Declares an array that other statements do not see, and fills it.
    pub(super) fn declare_array(&mut self, element: &Type, length: u32) -> Expr {
        let ty = Type::Array(Rc::new(element.clone()), length);
        if length <= 4 && self.rng.bool() {
            let value = self.value(&ty, 0);
            return self.declare_hidden(value);
        }
        let (variable, array) = self.add_variable(ty);
        self.emit(Statement::Declare(variable, None));
        let bytes = element.as_integer().map(|integer| integer.bits() / 8 * length);
        if let Some(bytes) = bytes.filter(|_| self.rng.bool())
            && let Some(from) = self.punned(&Type::U8, bytes, false)
        {
            let length = Expr::constant(&Type::U64, bytes.into());
            self.emit(Statement::Copy { to: array.clone(), from, length, may_overlap: false });
        } else if self.one_in(3) && self.cost + self.context.weight * length < self.budget {
            self.for_each_element(array.clone(), |this, place| {
                let value = this.value(element, 1);
                this.emit(Statement::Assign(place, value));
            });
        } else {
            self.emit(Statement::Clear(array.clone()));
        }
        array
    }

    fn copy_struct(&mut self) {
        let ty = self.struct_type();
        let place =
            self.place(&|found| *found == ty, true, usize::MAX).expect("a global holds one");
        let value = self.value(&ty, 1);
        if self.one_in(8) {
            self.emit(Statement::Clear(place));
        } else {
            self.emit(Statement::Assign(place, value));
        }
    }

    /// A `memmove` or a `memset` within arrays of integers.
    fn bytes(&mut self) {
        let most = self.pick(&[1, 2, 3, 4, 6, 8, 12, 16, 24, 40]);
        let length = if self.one_in(4) {
            self.index(most + 1).convert(&Type::U64)
        } else {
            Expr::constant(&Type::U64, most.into())
        };
        let to = self.punned(&Type::U8, most, true).expect("a global is long enough");
        let statement = if self.one_in(3) {
            Statement::Fill { to, byte: self.value(&Type::U8, 0), length }
        } else {
            let from = self.punned(&Type::U8, most, false).expect("a global is long enough");
            Statement::Copy { to, from, length, may_overlap: true }
        };
        self.emit(statement);
    }

    fn aim_pointer(&mut self) {
        let is_fit = |root: &&Root| root.is_writable && matches!(root.expr.ty, Type::Pointer(..));
        let Some(Root { expr, age, .. }) = self.roots.iter().rfind(is_fit).cloned() else { return };
        let address = self.address(&expr.ty, age);
        self.emit(Statement::Assign(expr, address));
    }

    pub(super) fn early_exit(&mut self) {
        let is_entry = self.function + 1 == self.program.functions.len();
        let condition = self.condition(1);
        let exit = self.nested(|this| match this.rng.u32(..4) {
            0 | 1 if this.context.is_in_loop => this.emit(Statement::Break),
            2 if this.context.is_in_loop => this.emit(Statement::Continue),
            _ if this.context.may_throw && this.rng.bool() => this.emit(Statement::Throw),
            _ if !is_entry => this.return_value(),
            _ => {}
        });
        self.emit(Statement::If(condition, exit, Block::new()));
    }

    fn effect(&mut self) {
        if self.context.may_throw && self.rng.bool() {
            let condition = self.condition(0);
            self.emit(Statement::If(condition, vec![Statement::Throw], Block::new()));
        } else if self.has_exceptions && self.one_in(3) {
            let number = self.rng.u32(..100);
            self.emit(Statement::Cleanup(number));
        } else {
            let value = self.value(&Type::U64, 1);
            self.emit(Statement::Observe(value));
        }
    }

    fn conditional(&mut self) {
        let condition = self.condition(2);
        let yes = self.nested(|this| this.statements(2));
        let no =
            if self.rng.bool() { self.nested(|this| this.statements(2)) } else { Block::new() };
        self.emit(Statement::If(condition, yes, no));
    }

    /// Tests in one of several ways that an integer is in a range, and relies on that.
    fn guard(&mut self) {
        let value = self.near_range();
        let ty = value.ty.clone();
        let integer = ty.as_integer().expect("it is an integer");
        let span = self.pick(&[0, 1, 3, 7, 23, 40]);
        let low = if self.one_in(3) { self.number(integer) } else { 0 };
        let low = if integer.wrap(low + span) < low { low - span } else { low };
        let high = low + span;
        let local = self.declare_hidden(value);
        let inside = self.nested(|this| {
            this.reveal(&local, false, Some((low, high)));
            this.statements(2);
        });
        let test = |predicate, limit| local.clone().compare_number(predicate, limit);
        let statement = match self.rng.u32(..3) {
            0 => {
                let both = Kind::Both(test(Predicate::Ge, low), test(Predicate::Le, high));
                Statement::If(Expr::new(Type::I32, both), inside, Block::new())
            }
            1 => {
                let either = Kind::Either(test(Predicate::Gt, high), test(Predicate::Lt, low));
                Statement::If(Expr::new(Type::I32, either), self.nested(Self::assignment), inside)
            }
            _ => {
                let unsigned = Type::Scalar(Scalar::Unsigned(integer.bits()));
                let distance = local.convert(&unsigned).with_number(Sub, low);
                Statement::If(
                    distance.compare_number(Predicate::Lt, span + 1),
                    inside,
                    Block::new(),
                )
            }
        };
        self.emit(statement);
    }

    fn switch(&mut self) {
        let value = self.near_range();
        let value = if self.rng.bool() { value.with_number(And, 7) } else { value };
        let integer = value.ty.as_integer().expect("it is an integer");
        let mut cases = Vec::new();
        let mut next = self.rng.i128(-1..=1);
        for _ in 0..self.rng.u32(2..=6) {
            let body =
                if self.one_in(4) { Block::new() } else { self.nested(|this| this.statements(1)) };
            cases.push(Case { value: integer.wrap(next), body, falls_through: self.one_in(4) });
            next += self.pick(&[1, 1, 1, 2, 30]);
        }
        self.emit(Statement::Switch(value, cases));
    }

    fn catch(&mut self) {
        let body = self.nested(|this| {
            this.context.may_throw = true;
            this.statements(2);
            this.call();
            this.assignment();
        });
        let handler = self.nested(|this| this.statements(2));
        self.emit(Statement::Try(body, handler));
    }

    /// Mixes parts of the roots from index `first` on into the checksum.
    pub(super) fn mix_some(&mut self, first: usize) {
        let first = first.max(self.global_count);
        for index in first..self.roots.len() {
            if self.rng.bool() {
                self.mix_leaf(self.roots[index].expr.clone());
            }
        }
    }

    pub(super) fn mix_leaf(&mut self, place: Expr) {
        let mut value = self.descend(place, &is_scalar);
        if value.ty.as_integer().is_none() {
            value = value.with_number(Mul, 4096).convert(&Type::Scalar(Scalar::Signed(64)));
        }
        let mixed =
            self.checksum.clone().with_number(Mul, 33).binary(Add, value.convert(&Type::U64));
        self.emit(Statement::Assign(self.checksum.clone(), mixed));
    }

    pub(super) fn mix_all(&mut self, place: Expr) {
        match place.ty {
            Type::Scalar(_) => self.mix_leaf(place),
            Type::Array(..) => self.for_each_element(place, Self::mix_all),
            Type::Struct(index) => {
                for (field, ty) in self.program.structs[index].clone().into_iter().enumerate() {
                    self.mix_all(Expr::new(ty, Kind::Field(place.clone(), field)));
                }
            }
            Type::Pointer(..) => {}
        }
    }
}
