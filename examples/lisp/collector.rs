//! Cheney's copying collector, written with the builder so that it runs on any target.
//!
//! It moves every object at every allocation, and overwrites the old ones. A real one would wait until
//! its space is full, but this one shows a missed root at once.
//!
//! An object is a header and its fields, a word each. The header is odd until the object has been
//! copied, and is then the new address. Any even word that points into the old space is a reference.

use legato::{
    Access, BinaryOp, Comparison, Data, FunctionBuilder, ModuleBuilder, Signature, Symbol, Type,
    Value,
};

use super::program::Result;

pub const WORD: i64 = 8;
/// The bits of a header below the number of fields: the kind, and a one.
const HEADER_BITS: i128 = 2;
const POISON: i128 = 0xda;

/// That of an object with so many fields. The `kind` is zero or one.
pub fn header(kind: i64, fields: usize) -> i64 {
    (fields as i64) << HEADER_BITS | kind << 1 | 1
}

#[derive(Clone, Copy)]
pub struct Collector {
    /// Takes a header, and gives an object whose fields must be set before the next call.
    pub allocate: Symbol,
    /// Takes a return address, the frame pointer that goes with it, and a function to call with the
    /// address of each root. The stack maps lie elsewhere in memory than in an object.
    pub visit_roots: Symbol,
    forward: Symbol,
    /// These are variables. The first is the frame at which the stack's walk ends.
    entry_frame: Symbol,
    old_start: Symbol,
    old_end: Symbol,
    start: Symbol,
    end: Symbol,
}

impl Collector {
    pub fn define(module: &mut ModuleBuilder) -> Result<Collector> {
        let mut variable = |name| {
            let symbol = module.declare_data(name);
            module.define_data(symbol, Data::zeros(WORD as u64).mutable());
            module.make_local(symbol);
            symbol
        };
        let collector = Collector {
            entry_frame: variable("entry_frame"),
            old_start: variable("old_start"),
            old_end: variable("old_end"),
            start: variable("start"),
            end: variable("end"),
            allocate: module.declare("allocate", &Signature::new(&[Type::I64], Some(Type::REF))),
            visit_roots: module.declare("visit_roots", &Signature::new(&[Type::PTR; 3], None)),
            forward: module.declare("forward", &Signature::new(&[Type::PTR], None)),
        };
        collector.define_allocate(module.define(collector.allocate))?;
        collector.define_forward(module.define(collector.forward))?;
        Ok(collector)
    }

    /// Makes the function that `f` builds the outermost one with roots.
    pub fn start(self, f: &mut FunctionBuilder) {
        f.never_inline();
        let frame = f.frame_address();
        write(f, self.entry_frame, frame);
    }

    fn define_allocate(self, mut f: FunctionBuilder) -> Result<()> {
        // The walk starts at this function's frame, so it has to have one of its own.
        f.never_inline();
        let malloc = f.module().declare("malloc", &Signature::new(&[Type::I64], Some(Type::PTR)));
        let free = f.module().declare("free", &Signature::new(&[Type::PTR], None));
        let header = f.argument(0);
        let old_start = read(&mut f, self.start);
        let old_end = read(&mut f, self.end);
        write(&mut f, self.old_start, old_start);
        write(&mut f, self.old_end, old_end);
        let old_size = distance(&mut f, old_start, old_end);
        let object_size = size_of_object(&mut f, header);
        let size = f.binary(BinaryOp::Add, old_size, object_size);
        let start = f.call(malloc, &[size]).expect("it has a result");
        write(&mut f, self.start, start);
        write(&mut f, self.end, start);

        self.forward_roots(&mut f);
        // The end moves on as long as copies lead to further objects.
        repeat(
            &mut f,
            start,
            |f| read(f, self.end),
            |f, word| {
                f.call(self.forward, &[word]);
                f.offset(word, WORD)
            },
        );
        let poison = f.int(Type::U8, POISON);
        f.fill_with(old_start, poison, old_size, Access::new().volatile());
        f.call(free, &[old_start]);

        let object = self.take(&mut f, object_size);
        f.store(object, header);
        let object = f.convert(object, Type::REF);
        f.ret(Some(object));
        Ok(f.finish()?)
    }

    /// Follows the chain of frame pointers.
    fn forward_roots(self, f: &mut FunctionBuilder) {
        let innermost = f.frame_address();
        repeat(
            f,
            innermost,
            |f| read(f, self.entry_frame),
            |f, frame| {
                let record_offset = f.module().target().frame_record_offset();
                let record = f.offset(frame, record_offset);
                let caller = f.load(Type::PTR, record);
                let place = f.offset(record, WORD);
                let return_address = f.load(Type::PTR, place);
                let forward = f.address(self.forward);
                f.call(self.visit_roots, &[return_address, caller, forward]);
                caller
            },
        );
    }

    /// If the word at its argument refers to an old object, has it refer to the copy.
    fn define_forward(self, mut f: FunctionBuilder) -> Result<()> {
        let [is_reference, is_uncopied, is_copied, done] = [(); 4].map(|()| f.block());
        let place = f.argument(0);
        let object = f.load(Type::PTR, place);
        let old_start = read(&mut f, self.old_start);
        let old_end = read(&mut f, self.old_end);
        let above = f.compare(Comparison::Ge, object, old_start);
        let below = f.compare(Comparison::Lt, object, old_end);
        let is_old = f.binary(BinaryOp::And, above, below);
        let is_number = f.convert(object, Type::BOOL);
        let is_pointer = f.compare_imm(Comparison::Eq, is_number, 0);
        let moves = f.binary(BinaryOp::And, is_old, is_pointer);
        f.branch(moves, is_reference, done);

        f.enter(is_reference);
        let header = f.load(Type::I64, object);
        let is_odd = f.convert(header, Type::BOOL);
        f.branch(is_odd, is_uncopied, is_copied);

        f.enter(is_uncopied);
        let size = size_of_object(&mut f, header);
        let copy = self.take(&mut f, size);
        f.copy(copy, object, size);
        f.store(object, copy);
        f.jump(is_copied);

        f.enter(is_copied);
        let moved = f.load(Type::PTR, object);
        f.store(place, moved);
        f.jump(done);
        f.enter(done);
        f.ret(None);
        Ok(f.finish()?)
    }

    /// The next `size` bytes of the new space.
    fn take(self, f: &mut FunctionBuilder, size: Value) -> Value {
        let taken = read(f, self.end);
        let end = f.element(Type::U8, taken, size);
        write(f, self.end, end);
        taken
    }
}

/// A loop over pointers from `first` on, until one equals `end`. The `step` gives the next.
pub fn repeat(
    f: &mut FunctionBuilder,
    first: Value,
    end: impl FnOnce(&mut FunctionBuilder) -> Value,
    step: impl FnOnce(&mut FunctionBuilder, Value) -> Value,
) {
    let [test, body, done] = [(); 3].map(|()| f.block());
    let cursor = f.variable("", Type::PTR);
    f.set(cursor, first);
    f.jump(test);
    f.enter(test);
    let current = f.get(cursor);
    let end = end(f);
    let is_done = f.compare(Comparison::Eq, current, end);
    f.branch(is_done, done, body);
    f.enter(body);
    let next = step(f, current);
    f.set(cursor, next);
    f.jump(test);
    f.enter(done);
}

fn size_of_object(f: &mut FunctionBuilder, header: Value) -> Value {
    let fields = f.binary_imm(BinaryOp::Shr, header, HEADER_BITS);
    let words = f.binary_imm(BinaryOp::Add, fields, 1);
    f.binary_imm(BinaryOp::Mul, words, WORD.into())
}

fn distance(f: &mut FunctionBuilder, from: Value, to: Value) -> Value {
    let from = f.convert(from, Type::I64);
    let to = f.convert(to, Type::I64);
    f.binary(BinaryOp::Sub, to, from)
}

fn read(f: &mut FunctionBuilder, variable: Symbol) -> Value {
    let address = f.address(variable);
    f.load(Type::PTR, address)
}

fn write(f: &mut FunctionBuilder, variable: Symbol, pointer: Value) {
    let address = f.address(variable);
    f.store(address, pointer);
}
