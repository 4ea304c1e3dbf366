//! Loops of many shapes.

use Operator::*;

use super::expressions::PREDICATES;
use super::*;

/// No loop goes round more often.
const MOST_TRIPS: u32 = 44;

/// `for (counter = start; counter PREDICATE limit; counter += step)`, or its `do` form.
#[derive(Clone, Copy)]
struct Counting {
    integer: Scalar,
    predicate: Predicate,
    step: i128,
    tests_first: bool,
}

impl Counting {
    /// The values that the body sees, unless they are too many.
    fn values(self, start: i128, limit: i128) -> Option<Vec<i128>> {
        let limit = self.integer.wrap(limit);
        let holds = |counter: i128| match self.predicate {
            Predicate::Eq => counter == limit,
            Predicate::Ne => counter != limit,
            Predicate::Lt => counter < limit,
            Predicate::Le => counter <= limit,
            Predicate::Gt => counter > limit,
            Predicate::Ge => counter >= limit,
        };
        let mut values = Vec::new();
        let mut counter = self.integer.wrap(start);
        while holds(counter) || values.is_empty() && !self.tests_first {
            if values.len() == MOST_TRIPS as usize {
                return None;
            }
            values.push(counter);
            counter = self.integer.wrap(counter + self.step);
        }
        Some(values)
    }
}

impl Generator {
    pub(super) fn any_loop(&mut self) {
        let affordable = 2 * self.budget.saturating_sub(self.cost) / self.context.weight / 3;
        let trips = self.pick(&[2, 3, 4, 7, 16, 22, 23, 35, 39]).min(affordable.max(2));
        let first_root = self.roots.len();
        match self.rng.u32(..10) {
            0 => self.wild_loop(trips),
            1 => self.wrapping_loop(trips),
            2 => self.pointer_loop(trips),
            _ => while !self.counted_loop(trips.into()) {},
        }
        // What the loop has left behind, such as its counter or a total.
        for index in first_root..self.roots.len() {
            if self.roots[index].is_writable {
                self.mix_leaf(self.roots[index].expr.clone());
            }
        }
    }

    /// Tries a loop whose start or limit is constant, and whose other end varies by at most `span`.
    /// Simulation shows whether it ends soon, and the range of its counter.
    fn counted_loop(&mut self, span: i128) -> bool {
        let ty = self.integer_type();
        let integer = ty.as_integer().expect("it is an integer");
        let step = self.pick(&[1, 1, 1, 1, 1, 1, -1, -1, 2, -2, 3, 5]);
        let predicate =
            if step == 1 && self.rng.bool() { Predicate::Lt } else { self.pick(&PREDICATES) };
        let counting = Counting { integer, predicate, step, tests_first: !self.one_in(5) };
        let low = if self.one_in(3) { self.number(integer) - self.pick(&[0, span]) } else { 0 };
        let (start, limit) = if step > 0 { (low, low + span) } else { (low + span, low) };
        // The end that varies is less, by up to `span`.
        let varies = self.pick(&[[0, 0], [0, 0], [0, 1], [0, 1], [0, 1], [1, 0]]);
        let mut values = Vec::new();
        let mut trips = 1;
        for less in 0..=span {
            let Some(run) = counting.values(start - varies[0] * less, limit - varies[1] * less)
            else {
                return false;
            };
            trips = trips.max(run.len() as u32);
            values.extend(run);
        }
        if values.is_empty() && !self.one_in(8) {
            return false;
        }
        let [start, limit] = [(start, varies[0]), (limit, varies[1])].map(|(most, varies)| {
            if varies == 0 {
                return Expr::constant(&ty, most);
            }
            self.declare_small(span).convert(&ty).with_number(Add, most - span)
        });
        let range = values.iter().copied().min().zip(values.iter().copied().max());
        let counter = self.declare_hidden(start);
        let condition = if self.one_in(6) {
            limit.compare(mirrored(predicate), counter.clone())
        } else {
            counter.clone().compare(predicate, limit)
        };
        let body = self.loop_body(trips, |this| this.reveal(&counter, false, range));
        let step = vec![advance(&counter, step)];
        self.emit(Statement::Loop { condition, tests_first: counting.tests_first, body, step });
        self.maybe_reveal(&counter);
        true
    }

    /// A loop from any number to a little further, which may be past the end of the type.
    fn wrapping_loop(&mut self, trips: u32) {
        let ty = self.integer_type();
        let start = self.value(&ty, 1);
        let start = self.declare_hidden(start);
        let limit = start.clone().binary(Add, self.declare_small(trips.into()).convert(&ty));
        let counter = self.declare_hidden(start.clone());
        let condition = counter.clone().compare(self.pick(&[Predicate::Ne, Predicate::Lt]), limit);
        let body = self.loop_body(trips, |this| {
            this.reveal(&counter, false, None);
            let distance = this.declare_hidden(counter.clone().binary(Sub, start));
            this.reveal(&distance, false, Some((0, i128::from(trips) - 1)));
        });
        let step = vec![advance(&counter, 1)];
        self.emit(Statement::Loop { condition, tests_first: true, body, step });
        self.maybe_reveal(&counter);
    }

    /// A loop with any step and any condition. A second counter ends it.
    fn wild_loop(&mut self, trips: u32) {
        let ty = self.integer_type();
        let start = self.value(&ty, 1);
        let counter = self.declare_hidden(start);
        let rounds = self.declare_hidden(Expr::constant(&Type::I32, 0));
        let own = counter.clone().compare(self.pick(&PREDICATES), self.value(&ty, 0));
        let safe = rounds.clone().compare_number(Predicate::Lt, trips.into());
        let both = if self.rng.bool() { Kind::Both(own, safe) } else { Kind::Both(safe, own) };
        let operator = self.pick(&[Add, Add, Add, Sub, Mul]);
        let next = counter.clone().binary(operator, self.value(&ty, 0));
        let is_writable = self.one_in(4);
        let body = self.loop_body(trips, |this| {
            this.reveal(&counter, is_writable, None);
            this.reveal(&rounds, false, Some((0, i128::from(trips) - 1)));
        });
        let step = vec![Statement::Assign(counter.clone(), next), advance(&rounds, 1)];
        let condition = Expr::new(Type::I32, both);
        self.emit(Statement::Loop { condition, tests_first: true, body, step });
        self.maybe_reveal(&counter);
    }

    /// A pointer walks through an array, up to another.
    fn pointer_loop(&mut self, trips: u32) {
        let ty = Type::Pointer(Rc::new(self.scalar_type()), trips + 2);
        let start = self.address(&ty, usize::MAX);
        let start = self.declare_hidden(start);
        let count = self.declare_small(trips.into());
        let end = self.declare_hidden(start.clone().element(count).address(2));
        let walker = self.declare_hidden(start.element(Expr::constant(&Type::I32, 0)).address(2));
        let condition = walker.clone().compare(self.pick(&[Predicate::Ne, Predicate::Lt]), end);
        let body = self.loop_body(trips, |this| {
            this.reveal(&walker, false, None);
            let place = walker.clone().element(Expr::constant(&Type::I32, 0));
            let value = this.value(&place.ty, 1);
            this.emit(Statement::Assign(place, value));
        });
        let next = walker.clone().element(Expr::constant(&Type::I32, 1)).address(2);
        let step = vec![Statement::Assign(walker, next)];
        self.emit(Statement::Loop { condition, tests_first: true, body, step });
    }

    fn maybe_reveal(&mut self, counter: &Expr) {
        if self.one_in(3) {
            self.reveal(counter, true, None);
        }
    }

    /// `start` reveals the counter last. Half of all bodies are of the kind that a vectorizer takes.
    fn loop_body(&mut self, trips: u32, start: impl FnOnce(&mut Self)) -> Block {
        let is_dense = self.rng.bool();
        let total = (is_dense && self.rng.bool()).then(|| {
            let ty = self.integer_type();
            let value = self.value(&ty, 0);
            self.declare_hidden(value)
        });
        let body = self.nested(|this| {
            this.context.weight *= trips;
            this.context.is_in_loop = true;
            start(this);
            if is_dense {
                this.context.counter = Some(this.roots.len() - 1);
                this.dense_body(total.clone());
            } else {
                this.statements(3);
            }
        });
        if let Some(total) = total {
            self.reveal(&total, true, None);
        }
        body
    }

    fn dense_body(&mut self, total: Option<Expr>) {
        if self.one_in(8) {
            self.early_exit();
        }
        let least = u32::from(total.is_none());
        for _ in 0..self.rng.u32(least..=least + 1) {
            if self.one_in(5) {
                let condition = self.condition(0);
                let assignment = self.nested(Self::assignment);
                self.emit(Statement::If(condition, assignment, Block::new()));
            } else if self.one_in(4) {
                self.checked_access();
            } else {
                self.assignment();
            }
        }
        let Some(total) = total else { return };
        let term = self.value(&total.ty, 1);
        let next = match self.rng.u32(..8) {
            0 | 1 => total
                .clone()
                .compare(self.pick(&PREDICATES), term.clone())
                .choose(term, total.clone()),
            2 => self.condition(0).choose(total.clone().binary(Add, term), total.clone()),
            3 => term.binary(Sub, total.clone()),
            _ => total.clone().binary(self.pick(&[Add, Add, Add, Sub, Mul, And, Or, Xor]), term),
        };
        self.emit(Statement::Assign(total, next));
    }

    pub(super) fn for_each_element(&mut self, array: Expr, work: impl FnOnce(&mut Self, Expr)) {
        let (_, length) = array.ty.elements().expect("it is an array");
        let ty = self.integer_type();
        let counter = self.declare_hidden(Expr::constant(&ty, 0));
        let body = self.nested(|this| {
            this.context.weight *= length;
            this.reveal(&counter, false, Some((0, i128::from(length) - 1)));
            work(this, array.element(counter.clone()));
        });
        let condition = counter.clone().compare_number(Predicate::Lt, length.into());
        let step = vec![advance(&counter, 1)];
        self.emit(Statement::Loop { condition, tests_first: true, body, step });
    }
}

fn advance(counter: &Expr, step: i128) -> Statement {
    Statement::Assign(counter.clone(), counter.clone().with_number(Add, step))
}

/// The predicate for the operands in the other order.
fn mirrored(predicate: Predicate) -> Predicate {
    match predicate {
        Predicate::Lt => Predicate::Gt,
        Predicate::Le => Predicate::Ge,
        Predicate::Gt => Predicate::Lt,
        Predicate::Ge => Predicate::Le,
        symmetric => symmetric,
    }
}
