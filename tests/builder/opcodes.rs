//! Every opcode of MIR can be reached from the builder: a call makes it, or compiling what the calls
//! have made does. For a new opcode, add the call that leads to it here.

use std::collections::HashSet;
use std::num::FpCategory;
use std::sync::atomic::Ordering;

use legato::{
    Access, Assembly, AtomicOp, BinaryOp, Call, Comparison, Emit, FunctionBuilder, Inlining, Level,
    ModuleBuilder, Pass, Signature, Target, Type, UnaryOp, Value,
};
use legato_mir::Opcode;

use crate::Test;
use crate::harness::options;

pub const TESTS: &[Test] = &[("every_opcode_is_reached", every_opcode_is_reached)];

/// Builds functions that take an address, and keep their results there.
struct Samples {
    module: ModuleBuilder,
    count: usize,
}

impl Samples {
    /// Adds a function whose `body` gets the address, unless that is a misuse.
    fn try_add(
        &mut self,
        body: impl FnOnce(&mut FunctionBuilder, Value),
    ) -> Result<(), legato::Error> {
        self.count += 1;
        let signature = Signature::new(&[Type::PTR], None).variadic();
        let function = self.module.declare(&format!("f{}", self.count), &signature);
        let mut f = self.module.define(function);
        let place = f.argument(0);
        body(&mut f, place);
        f.ret(None);
        f.finish_or_abandon()
    }

    fn add(&mut self, body: impl FnOnce(&mut FunctionBuilder, Value)) {
        self.try_add(body).unwrap();
    }

    /// Adds `operation` for each of `types` that it applies to. It gets the address and two operands.
    fn for_types(
        &mut self,
        types: &[Type],
        operation: impl Fn(&mut FunctionBuilder, [Value; 3]) -> Value,
    ) {
        let mut add = |&ty: &Type| {
            self.try_add(|f, place| {
                let operands =
                    [0, 64].map(|offset| f.load_with(ty, place, Access::new().offset(offset)));
                let result = operation(f, [place, operands[0], operands[1]]);
                f.store(place, result);
            })
        };
        let added = types.iter().filter(|ty| add(ty).is_ok()).count();
        assert_ne!(added, 0);
    }
}

const SCALARS: [Type; 4] = [Type::I32, Type::U32, Type::F32, Type::PTR];

fn arithmetic(samples: &mut Samples) {
    use BinaryOp::*;
    use UnaryOp::*;
    let vectors = SCALARS.map(|ty| ty.vector(4));
    let reductions = [Add, Mul, And, Or, Xor, Min, Max, Minimum, Maximum];
    let others = [Sub, Div, Rem, Shl, Shr, RotateLeft, RotateRight, MulHigh, CopySign];
    let saturating = [SaturatingAdd, SaturatingSub, SaturatingShl];
    for op in [&reductions[..], &others, &saturating].concat() {
        samples.for_types(&SCALARS, |f, [_, a, b]| f.binary(op, a, b));
    }
    for op in reductions {
        samples.for_types(&vectors, |f, [_, a, _]| f.reduce(op, a));
    }
    let floats = [Neg, Abs, Sqrt, Floor, Ceil, Trunc, Round, RoundEven, Rint, NearbyInt];
    let bits = [CountOnes, LeadingZeros, TrailingZeros, SwapBytes, ReverseBits];
    for op in [&floats[..], &bits, &[LeadingZerosOfNonzero, TrailingZerosOfNonzero]].concat() {
        samples.for_types(&SCALARS, |f, [_, a, _]| f.unary(op, a));
    }
    for op in [Add, Sub, Mul] {
        samples.for_types(&SCALARS, |f, [_, a, b]| f.overflowing(op, a, b).1);
    }
    for op in [Add, Sub] {
        samples.for_types(&SCALARS, |f, [_, a, b]| {
            let carry = f.arbitrary(Type::BOOL);
            f.carrying(op, a, b, carry).1
        });
    }
    for op in [Shl, Shr] {
        samples.for_types(&SCALARS, |f, [_, a, b]| f.funnel_shift(op, a, b, b));
    }
    samples.for_types(&SCALARS, |f, [_, a, _]| f.binary_imm(And, a, -8));
    samples.for_types(&SCALARS, |f, [_, a, _]| f.binary_imm(Add, a, 1));
    samples.for_types(&SCALARS, |f, [_, a, b]| f.mul_add(a, b, b));
    samples.for_types(&SCALARS, |f, [_, a, b]| f.compare_three_way(a, b));
    samples.for_types(&SCALARS, |f, [_, a, _]| f.is_category(a, &[FpCategory::Nan]));
    samples.for_types(&SCALARS, |f, [_, a, b]| {
        let is_less = f.compare(Comparison::Lt, a, b);
        f.select(is_less, a, b)
    });
}

fn conversions(samples: &mut Samples) {
    for ty in [Type::I8, Type::U128, Type::I64, Type::F16, Type::F64, Type::PTR] {
        samples.for_types(&SCALARS, |f, [_, a, _]| f.convert(a, ty));
    }
    for ty in [Type::I32, Type::U32] {
        samples.for_types(&SCALARS, |f, [_, a, _]| f.convert_unchecked(a, ty));
    }
    // The legalizer takes these apart.
    let odd = [Type::int(5), Type::int(200), Type::I32.vector(8), Type::F32.vector(2)];
    samples.for_types(&odd, |f, [_, a, b]| f.binary(BinaryOp::Max, a, b));
    samples.for_types(&[Type::I8.vector(16)], |f, [_, a, b]| {
        let mask = f.compare(Comparison::Eq, a, b);
        f.bitcast(mask, Type::U16)
    });
    samples.for_types(&[Type::I32.vector(4)], |f, [_, a, b]| {
        let index = f.int(Type::U32, 1);
        let lane = f.lane(a, index);
        let changed = f.with_lane(b, index, lane);
        f.shuffle(a, changed, &[5, 0, 3, 6])
    });
    samples.add(|f, place| {
        let pair = f.module().struct_type("Pair", &[("a", Type::U16), ("b", Type::I32)]);
        let argument = f.load(pair, place);
        let result = f.call_indirect(place, &Signature::new(&[pair], Some(pair)), &[argument]);
        f.store(place, result.unwrap());
    });
}

fn memory(samples: &mut Samples) {
    use AtomicOp::*;
    for op in [Exchange, Add, Sub, And, Or, Xor, Nand, Min, Max, Minimum, Maximum] {
        samples
            .for_types(&SCALARS, |f, [place, a, _]| f.atomic_update(op, place, a, Access::new()));
    }
    samples
        .for_types(&SCALARS, |f, [place, a, b]| f.compare_exchange(place, a, b, Access::new()).0);
    samples.add(|f, place| {
        let length = f.next_argument(Type::U64);
        let byte = f.int(Type::U8, 1);
        let saved = f.stack_save();
        let local = f.module().declare_thread_local("local");
        let sources = [
            f.stack_allocate(length, 16),
            f.address(local),
            f.string("text"),
            f.remaining_arguments(),
            f.return_address(),
        ];
        for source in sources {
            f.copy(place, source, length);
        }
        for access in [Access::new(), Access::new().volatile()] {
            f.copy_with(place, saved, length, access);
            f.fill_with(place, byte, length, access);
        }
        f.stack_restore(saved);
        f.prefetch(place);
        f.fence(Ordering::SeqCst);
    });
}

fn control(samples: &mut Samples) {
    let takes_address = Signature::new(&[Type::PTR], None);
    let lends = samples.module.declare("lends", &takes_address);
    let mut f = samples.module.define(lends);
    let variable = f.variable("", Type::I64);
    let arguments = [f.argument(0), f.address_of(variable)];
    f.call_indirect(arguments[0], &takes_address, &arguments[1..]);
    f.ret(None);
    f.finish().unwrap();
    samples.add(|f, place| {
        let pad = f.block();
        f.call_with(Call::direct(lends).inlining(Inlining::Always), &[place]);
        f.call_with(Call::indirect(place, &takes_address).unwinding_to(pad), &[place]);
        f.breakpoint();
        f.trap();
        f.enter(pad);
        let exception = f.landing_pad();
        f.resume(exception, None);
    });
    samples.add(|f, place| {
        let cases: Vec<_> = (0..12).map(|case| (case, f.block())).collect();
        let join = f.block();
        let chosen = f.variable("", Type::PTR);
        let byte = f.load(Type::U8, place);
        f.switch(byte, &cases[1..], cases[0].1);
        for (case, block) in cases {
            f.enter(block);
            let loaded =
                f.load_with(Type::PTR, place, Access::new().offset(case as i64).volatile());
            f.set(chosen, loaded);
            f.jump(join);
        }
        f.enter(join);
        let last = f.block();
        let own = f.block_address(last);
        f.store(place, own);
        let address = f.get(chosen);
        f.jump_indirect(address, &[last]);
        f.enter(last);
    });
    samples.add(|f, place| {
        let floats = f.load(Type::F32.vector(4), place);
        let results = f.intrinsic("x86.sse.rcp.ps", &[floats], &[floats.ty()]);
        f.assembly(Assembly::new("", "x"), &results, &[]);
    });
}

fn masks(samples: &mut Samples) {
    samples.add(|f, place| {
        let bits = f.load(Type::U8, place);
        let mask = f.bitcast(bits, Type::BOOL.vector(8));
        let numbers = f.load(Type::I32.vector(8), place);
        let flags = f.convert(mask, Type::U16.vector(8));
        f.store(place, flags);
        let places = f.element(Type::I32, place, numbers);
        for address in [place, places] {
            let loaded = f.load_masked(address, mask, numbers, Access::new());
            f.store_masked(address, mask, loaded, Access::new());
        }
    });
}

fn sandbox(samples: &mut Samples) {
    samples.add(|f, place| {
        f.limit_stack(place, 1);
        let pinned = f.pinned();
        f.set_pinned(place);
        f.store(place, pinned);
        f.trap_with(2);
    });
}

fn every_opcode_is_reached() {
    let mut samples = Samples { module: ModuleBuilder::new(Target::X86_64), count: 0 };
    for add in [arithmetic, conversions, memory, masks, control, sandbox] {
        add(&mut samples);
    }
    let module = samples.module.finish().unwrap();
    let mut texts = Vec::new();
    for level in [Level::O0, Level::O2] {
        let mut options = options(level);
        options.pinned_register = true;
        module.compile(&options).unwrap();
        // The explanation has what lasts only from one step of the legalizer to the next.
        texts.push(module.explain(&options).unwrap());
        for pass in [Pass::Read, Pass::Combine] {
            options.emit = Emit::Mir(pass);
            texts.push(String::from_utf8(module.compile(&options).unwrap().bytes).unwrap());
        }
    }
    let words: HashSet<&str> = texts.iter().flat_map(|text| text.split_whitespace()).collect();
    let names = Opcode::ALL.iter().map(|opcode| opcode.name());
    let unreached: Vec<&str> = names.filter(|name| !words.contains(name)).collect();
    assert!(unreached.is_empty(), "nothing in the builder leads to {unreached:?}");
}
