//! Decides whether a call can be inlined without changing what the program means or is promised.

use legato_mir::{
    Attribute, Attributes, Function, Inlining, Inst, Module, Opcode, Param, Signature,
};

use super::{Candidate, unwinding};

type Check = Result<(), &'static str>;

fn require(condition: bool, otherwise: &'static str) -> Check {
    if condition { Ok(()) } else { Err(otherwise) }
}

pub(super) fn check(module: &Module, func: &Function, candidate: &Candidate) -> Check {
    let inst = candidate.site.inst;
    let call = func.call(inst);
    let summary = &candidate.body.summary;
    let inner = candidate.body.packed.header();
    let caller = &module.functions[candidate.caller];
    let callee = &module.functions[candidate.callee];

    require(candidate.hint != Inlining::Never, "stays: it is never to be inlined")?;
    summary.obstacle.map_or(Ok(()), Err)?;
    require(!call.must_jump(), "stays: it has to be a jump")?;
    require(agrees(func, inst, &inner.signature), "stays: it differs from the callee's signature")?;
    require(module.symbols[callee.symbol].on_call.is_none(), "stays: it is to be reported")?;
    require(
        includes(&caller.features, &callee.features),
        "stays: the callee needs other features",
    )?;
    require(
        !summary.passes_wide_vectors || caller.features == callee.features,
        "stays: with the caller's features, a call in the callee could pass vectors otherwise",
    )?;
    let demands_same = demands(func.attributes) == demands(inner.attributes);
    require(demands_same, "stays: the callee has other attributes")?;
    let is_limited = !summary.limits_stack || func.stack_limit().is_some();
    require(is_limited, "stays: only the callee has a stack limit")?;
    check_exceptions(func, candidate)?;
    if candidate.hint == Inlining::Always {
        return Ok(());
    }

    summary.doubt.map_or(Ok(()), Err)?;
    require(!func.returns_twice, "stays: the caller calls a function that returns twice")?;
    let is_misplaced = callee.section.is_some() && callee.section != caller.section;
    require(!is_misplaced, "stays: the callee has a section of its own")?;
    let is_protected_alike =
        func.attributes.asks_for_protector() == inner.attributes.asks_for_protector();
    require(is_protected_alike, "stays: only one of the two asks for a stack protector")
}

/// Whether `call` passes and expects what a function with this signature does.
pub(super) fn agrees(func: &Function, call: Inst, signature: &Signature) -> bool {
    let site = func.call(call);
    let named = site.named_args.map_or(site.args.len(), |named| named as usize);
    let essence = |param: Param| (param.ty, param.abi.passing);
    let params = signature.params.iter().copied().map(essence);
    let results = signature.results.iter().copied().map(essence);
    site.conv == signature.conv
        && func.call_arguments(call).take(named).map(essence).eq(params)
        && func.call_results(call).map(essence).eq(results)
}

/// Whether code for the features of `inner` can run, and be selected, where `outer` has its own.
fn includes(outer: &str, inner: &str) -> bool {
    if outer == inner {
        return true;
    }
    // Removing one feature removes others, which only the target knows.
    let removed = |list: &'_ str| -> Vec<String> {
        list.split(',').filter(|it| it.starts_with('-')).map(String::from).collect()
    };
    let has = |feature: &str| feature.is_empty() || outer.split(',').any(|it| it == feature);
    removed(outer) == removed(inner) && inner.split(',').all(has)
}

const PROTECTORS: [Attribute; 3] =
    [Attribute::ProtectBuffers, Attribute::ProtectSlots, Attribute::ProtectAlways];

/// The attributes that bear on all of a function's code, and not just on its entry or its frame.
fn demands(mut attributes: Attributes) -> Attributes {
    for attribute in PROTECTORS.into_iter().chain([Attribute::MarkEntry, Attribute::NoTailCalls]) {
        attributes.remove(attribute);
    }
    attributes.frame_limit = None;
    attributes
}

/// Has the caller keep the callee's calls from being jumps if the callee did, and, if it has a stack
/// protector, guard as much as the callee did.
pub(super) fn inherit_attributes(caller: &mut Attributes, callee: Attributes) {
    if callee.has(Attribute::NoTailCalls) {
        caller.insert(Attribute::NoTailCalls);
    }
    for protector in PROTECTORS {
        if caller.asks_for_protector() && callee.has(protector) {
            caller.insert(protector);
        }
    }
}

fn check_exceptions(func: &Function, candidate: &Candidate) -> Check {
    let inst = candidate.site.inst;
    let summary = &candidate.body.summary;
    if func[inst].opcode == Opcode::Invoke {
        require(!summary.resumes_blindly, "stays: the callee resumes without its selector")?;
        require(unwinding::has_small_pad(func, inst), "stays: its landing pad has too many edges")?;
    }
    let outer = &func.exceptions;
    let inner = &candidate.body.packed.header().exceptions;
    if let (Some(outer), Some(inner)) = (outer.personality, inner.personality) {
        require(outer == inner, "stays: the callee has another personality")?;
    }
    // The callee compares selectors with plain constants, so its types must keep their numbers.
    let numbers_agree = outer.types.iter().zip(&inner.types).all(|(outer, inner)| outer == inner);
    require(!summary.reads_selectors || numbers_agree, "stays: the callee catches other types")
}
