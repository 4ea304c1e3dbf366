//! The steps whose meaning a calling convention decides.
//!
//! Neither the caller's step nor the callee's means anything alone. Together they must hand over
//! each argument and each result. Whether other compilers agree on the parts is for the tests.

use legato_legalizer::Legalizer;
use legato_mir::cfg::Analyses;
use legato_mir::{
    Align, Builder, Call, CallConv, Callee, Cursor, Function, Inst, Mem, Opcode, Passing, Reg,
    Signature, Step, Type,
};

use crate::Machine;
use crate::rewrite::{Context, Replacement, Rewrite, Site, callee};

pub fn signature_of(func: &Function, call: Inst) -> Signature {
    Signature {
        params: func.call_arguments(call).collect(),
        results: func.call_results(call).collect(),
        variadic: false,
        conv: func.call(call).conv,
    }
}

/// A call of a function with this signature, before and after both are cut into parts. The callee
/// writes its parameters to memory, and reads its results from there.
///
/// `None` if the caller copies an argument's memory, as the callee then gets another address.
pub fn round_trip(machine: Machine, signature: &Signature) -> Option<Rewrite> {
    let convention = machine.rules.platform().convention(signature.conv);
    let is_copied = |&param: &legato_mir::Param| {
        matches!(param.abi.passing, Passing::ByValue(_)) && convention.is_by_reference(param)
    };
    if signature.params.iter().any(is_copied) {
        return None;
    }
    let mut signature = Signature { variadic: false, ..signature.clone() };
    signature.params.push(Type::P0.into());

    let caller = caller(&signature);
    let mut rewrite = Rewrite::new(caller.clone(), caller.clone());
    watch(machine, caller, Opcode::Call, |func, replacement| {
        let site = Site { func, replacements: &[replacement], known_bits: None, rebuilding: None };
        rewrite = site.rewrite(Context::WHOLE).expect("a call can be cut out");
    });

    let whole = mirror(&signature);
    let mut split = whole.clone();
    watch(machine, whole.clone(), Opcode::Ret, |func, replacement| {
        split = func.clone();
        split.erase(replacement.replaced);
    });
    rewrite.before.push(whole);
    rewrite.after.push(split);
    Some(rewrite)
}

/// Legalizes `func`, and shows `see` the first step that replaces an `opcode`.
fn watch(
    machine: Machine,
    mut func: Function,
    opcode: Opcode,
    see: impl FnOnce(&Function, Replacement),
) {
    let mut see = Some(see);
    let mut observer = |func: &Function, step: Step| {
        if let Some(replaced) = step.replaced.filter(|&inst| func[inst].opcode == opcode)
            && let Some(see) = see.take()
        {
            see(func, Replacement { replaced, made: step.made });
        }
    };
    let analyses = &mut Analyses::default();
    let outcome = Legalizer::default().run(&mut func, machine.rules, analyses, Some(&mut observer));
    outcome.expect("the machine has the convention");
}

fn empty_function(signature: &Signature) -> Function {
    let mut func = Function::default();
    func.add_block();
    func.signature.conv = signature.conv;
    func.signature.results = signature.results.clone();
    for &param in &signature.params {
        func.add_param(param);
    }
    func
}

fn caller(signature: &Signature) -> Function {
    let mut func = empty_function(signature);
    let arguments = func.params.clone();
    let args = func.add_abis(signature.params.iter().map(|param| param.abi));
    let results = func.add_abis(signature.results.iter().map(|result| result.abi));
    let call = Call { conv: signature.conv, ..Call::new(Callee::Symbol(callee()), args, results) };
    let cursor = Cursor::End(func.entry());
    let mut builder = Builder::new(&mut func, cursor);
    let values = builder.add_regs(signature.results.iter().map(|result| result.ty));
    builder.call(call, &values, &arguments);
    builder.ret(&values);
    func
}

/// The callee. Its last parameter is the address of the memory.
fn mirror(signature: &Signature) -> Function {
    let mut func = empty_function(signature);
    let mut params = func.params.clone();
    let memory = params.pop().expect("the last parameter is the address");
    let cursor = Cursor::End(func.entry());
    let mut builder = Builder::new(&mut func, cursor);
    let mut end = 0;
    let mut place = |builder: &mut Builder, ty: Type| {
        end += i64::from(ty.bytes());
        (builder.offset(memory, end - i64::from(ty.bytes())), Mem::new(ty, Align::ONE))
    };
    for param in params {
        let ty = builder.ty(param);
        let (address, mem) = place(&mut builder, ty);
        builder.store(param, address, mem);
    }
    let mut values: Vec<Reg> = Vec::new();
    for result in &signature.results {
        let (address, mem) = place(&mut builder, result.ty);
        values.push(builder.load(address, mem));
    }
    builder.ret(&values);
    func
}

/// What a `G_VAARG` or a `G_VACOPY` does, as the C convention's own document says.
pub fn specification(machine: Machine, func: &Function, inst: Inst) -> Option<Function> {
    let source = match machine.target.filter(|_| func.signature.conv == CallConv::C)? {
        legato::Target::X86_64 => include_str!("../specifications/x86_64.mir"),
        legato::Target::Aarch64 => include_str!("../specifications/aarch64.mir"),
        legato::Target::Riscv64 => include_str!("../specifications/riscv64.mir"),
        _ => return None,
    };
    let mut program = legato_testing::load(source).expect("the specifications are valid");
    let results: Vec<Type> = func.defs(inst).iter().map(|&reg| func.ty(reg)).collect();
    let suits = |body: &Function| body.signature.results.iter().map(|it| it.ty).eq(results.clone());
    program.bodies.drain(..).find(suits)
}
