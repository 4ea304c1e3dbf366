//! Drives the lowering as a reader of another format would, with no text at all.

use legato_mir::llvm::LlvmTarget;
use legato_mir::machine::RegisterTypes;
use legato_mir::{
    Abi, CallConv, Function, IntPredicate, Opcode, Position, Stage, Type, Verifier, text,
};

use super::function::{Argument, CallSite, Callee, Lowering, Memory, Value};
use super::module::{FunctionType, Header, LoweredModule, ModuleLowering};
use super::signature::Parameter;
use super::types::Ty;

const AT: Position = Position::NONE;
const I32: Ty = Ty::Value(Type::I32);

/// A machine that is none of legato's targets.
static PLAIN: LlvmTarget = LlvmTarget {
    triple: "plain",
    intrinsic_prefix: "plain.",
    registers: RegisterTypes::SCALAR,
    caller_frame_offset: -16,
    return_address_offset: -8,
    frame_base: None,
    mcount_takes_return_address: false,
    orders_quietly: true,
    cache_flusher: None,
    needs_math_in_double: false,
    has_far_data: true,
    float_constraint: "x",
    restriction: |_| None,
    cpu_features: |_| Some(""),
    named_register: |_| None,
    physical_register: |_| None,
    returns: &[],
};

/// A module with one function, `f`, from an `i32` to a `result`.
fn module(result: Ty) -> LoweredModule {
    let mut module = ModuleLowering::default();
    let symbol = module.add_symbol("f".into(), AT);
    let abi = Abi::default();
    let parameters = &[Parameter { ty: I32, abi, at: AT }];
    let ty =
        FunctionType { conv: CallConv::C, result, result_abi: abi, parameters, variadic: false };
    assert!(module.add_function(symbol, &ty, true, Header::new(AT)).unwrap());
    module.finish(&PLAIN).unwrap()
}

/// The verified MIR that `body` makes of `f`, from its entry block on.
fn lower(result: Ty, body: impl FnOnce(&mut Lowering, Value)) -> String {
    let lowered = module(result);
    let mut memory = Memory::default();
    memory.attach(&lowered);
    let mut func = Function::default();
    let mut lowering = Lowering::new(&lowered, 0, &mut func, &mut memory);
    let parameter = lowering.parameter(I32);
    lowering.start_block(lowering.entry());
    body(&mut lowering, parameter);
    lowering.finish();
    let module = &lowered.module;
    Verifier::default().verify(module, &func, Stage::Generic).unwrap();
    text::print_function(module, module.functions[0].symbol, &func)
}

#[test]
fn a_loop_with_a_phi() {
    let mir = lower(I32, |lowering, parameter| {
        let entry = lowering.entry();
        let body = lowering.reserve_block();
        let exit = lowering.reserve_block();
        lowering.br(body);

        lowering.start_block(body);
        let (Value::Reg(count), phi) = lowering.phi(I32, AT).unwrap() else { panic!() };
        let one = lowering.integer(Type::I32, 1);
        let halved = lowering.binary(Opcode::Lshr, count, one);
        let goes_on = lowering.icmp(IntPredicate::Ugt, halved, one);
        lowering.br_cond(goes_on, body, exit, None);

        lowering.start_block(exit);
        lowering.ret(Value::Reg(halved));

        for (predecessor, value) in [(entry, parameter), (body, Value::Reg(halved))] {
            assert!(lowering.enter_edge(phi, predecessor));
            lowering.add_incoming(value);
        }
        lowering.complete_phi(phi);
    });
    let expected = "\
func @f(%0: i32) -> i32 {
bb.0:
  %1:_(i32) = G_CONSTANT 1
  G_BR bb.1
bb.1:
  %2:_(i32) = G_PHI %0, bb.0, %3, bb.1
  %3:_(i32) = G_LSHR %2, %1
  %4:_(i1) = G_ICMP intpred(ugt), %3, %1
  G_BRCOND %4, bb.1
  G_BR bb.2
bb.2:
  G_RET %3
}
";
    assert_eq!(mir, expected);
}

#[test]
fn the_target_says_where_a_frame_keeps_its_addresses() {
    let pointer = Ty::Value(Type::P0);
    let mir = lower(pointer, |lowering, _| {
        let site = CallSite {
            callee: Callee::Intrinsic(lowering.intrinsic_named("returnaddress", AT).unwrap()),
            conv: CallConv::C,
            result: pointer,
            result_abi: Abi::default(),
            named_args: None,
            attributes: Default::default(),
            at: AT,
        };
        let depth = Value::Reg(lowering.integer(Type::I32, 1));
        let argument = Argument { value: depth, abi: Abi::default(), at: AT };
        let address = lowering.call(&site, &[argument], None).unwrap();
        lowering.ret(address);
    });
    let constants = mir.lines().filter_map(|line| Some(line.split_once("G_CONSTANT ")?.1));
    assert_eq!(Vec::from_iter(constants), ["1", "-16", "-8"], "{mir}");
}
