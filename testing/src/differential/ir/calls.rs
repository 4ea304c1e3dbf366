//! Calls, tail calls and invokes of random helper functions, and calls of the hostile callee.

use super::types::{Type, Value};
use super::writer::Writer;

/// Helpers call each other at most so deep.
const MOST_CALL_DEPTH: u32 = 3;

/// None of them changes a result.
pub(super) const CONVENTIONS: [&str; 5] =
    ["win64cc", "preserve_mostcc", "preserve_allcc", "preserve_nonecc", "tailcc"];

/// The type of a parameter or a result, and its attribute of extension.
#[derive(Clone, Copy)]
struct Param {
    ty: Type,
    extension: &'static str,
}

#[derive(Clone)]
struct Signature {
    convention: &'static str,
    params: Vec<Param>,
    result: Param,
    /// If so, the first parameter is an `i32` that says whether to throw.
    may_throw: bool,
}

impl Writer<'_, '_> {
    /// Destroys the registers that a callee may. A constant may be needed on both sides.
    pub fn hostile_call(&mut self) {
        let ty = if self.rng().bool() { self.any_type() } else { Type::I32.with_lanes(4) };
        let has_constant = self.call_depth == 0 && self.rng().bool();
        let constant = if has_constant { Some(self.constant(ty)) } else { None };
        if let Some(constant) = &constant {
            self.observe(constant);
        }
        self.line("call void @hostile_callee()");
        if let Some(constant) = &constant {
            self.observe(constant);
        }
    }

    pub fn call(&mut self) {
        let signature = self.signature(false);
        let call = self.call_of_helper(&signature, None);
        let result = self.assign(signature.result.ty, format!("call {call}"));
        self.values.push(result);
    }

    pub fn invoke(&mut self) {
        let condition = self.variable(Type::I1);
        let throws = self.cast("zext", &condition, Type::I32);
        let signature = self.signature(true);
        let ty = signature.result.ty;
        let call = self.call_of_helper(&signature, Some(throws));
        let normal = self.new_name("normal");
        let pad = self.new_name("pad");
        let join = self.new_name("join");
        let result =
            self.assign(ty, format!("invoke {call} to label %{normal} unwind label %{pad}"));
        self.enter(&normal);
        self.line(format!("br label %{join}"));

        self.enter(&pad);
        self.has_landing_pad = true;
        self.line("landingpad { ptr, i32 } cleanup");
        let scope = self.scope();
        let length = self.rng().u32(..3);
        self.statements(length, 2);
        let fallback = self.value(ty);
        self.leave_scope(scope);
        self.line(format!("br label %{join}"));

        let entries =
            format!("[ {}, %{normal} ], [ {}, %{} ]", result.name, fallback.name, self.block);
        self.enter(&join);
        let phi = self.assign(ty, format!("phi {ty} {entries}"));
        self.values.push(phi);
    }

    fn param(&mut self) -> Param {
        let ty =
            if self.one_in(3) { Type::int(self.pick(&[1, 8, 16, 32])) } else { self.any_type() };
        let is_narrow = !ty.is_vector() && ty.bits < 32;
        Param { ty, extension: if is_narrow { self.pick(&["", "zeroext", "signext"]) } else { "" } }
    }

    fn signature(&mut self, may_throw: bool) -> Signature {
        let count = if self.one_in(6) { self.rng().u32(7..13) } else { self.rng().u32(1..4) };
        let mut params: Vec<Param> = (0..count).map(|_| self.param()).collect();
        if may_throw {
            params[0] = Param { ty: Type::I32, extension: "" };
        }
        let convention = if self.one_in(3) { "" } else { self.case.convention };
        Signature { convention, params, result: self.param(), may_throw }
    }

    /// Defines a helper, and gives the text that follows `call` or `invoke`.
    fn call_of_helper(&mut self, signature: &Signature, mut throws: Option<Value>) -> String {
        let name = self.helper(signature);
        let argument = |param: &Param| {
            let value = throws.take().unwrap_or_else(|| self.value(param.ty));
            format!("{} {} {}", param.ty, param.extension, value.name)
        };
        let arguments: Vec<String> = signature.params.iter().map(argument).collect();
        let Param { ty, extension } = signature.result;
        format!("{} {extension} {ty} {name}({})", signature.convention, arguments.join(", "))
    }

    /// Defines a random function of this signature, and gives its name.
    fn helper(&mut self, signature: &Signature) -> String {
        self.case.helper_count += 1;
        let name = format!("@{}.{}", self.case.name, self.case.helper_count);
        let mut writer = Writer::new(self.case, self.call_depth + 1);
        let mut params = Vec::new();
        for param in &signature.params {
            let value = Value::new(param.ty, writer.new_name("%a"));
            params.push(format!("{} {} {}", param.ty, param.extension, value.name));
            writer.values.push(value);
        }
        writer.helper_body(signature);
        let linkage = writer.pick(&["", "internal"]);
        let Param { ty, extension } = signature.result;
        let head = format!("{} {extension} {ty} {name}", signature.convention);
        writer.finish(&format!("{linkage} {head}({})", params.join(", ")));
        name
    }

    fn helper_body(&mut self, signature: &Signature) {
        let ty = signature.result.ty;
        let throws = signature.may_throw.then(|| self.values[0].clone());
        let length = self.rng().u32(..3);
        self.statements(length, 1);
        if self.call_depth < MOST_CALL_DEPTH && self.one_in(3) {
            self.tail_call(signature, throws);
            return;
        }
        if let Some(throws) = throws {
            self.line(format!("call void @throw_if({throws})"));
        }
        // The result depends on some of the values, whatever their types.
        let mut result = self.value(ty);
        for _ in 0..2 {
            let index = self.case.rng.usize(..self.values.len());
            let mut term = self.values[index].clone();
            if term.ty.lanes != ty.lanes && term.ty.is_vector() {
                let lane = self.rng().u32(..term.ty.lanes);
                term = self.assign(term.ty.element(), format!("extractelement {term}, i32 {lane}"));
            }
            term = self.convert(&term, ty.with_lanes(term.ty.lanes));
            if term.ty != ty {
                term = self.assign(ty, format!("insertelement {result}, {term}, i32 1"));
            }
            result = self.binary(if ty.is_float { "fadd" } else { "add" }, &result, &term);
        }
        self.line(format!("ret {result}"));
    }

    /// Ends a helper with a call of another. An integer result may change its width on the way.
    fn tail_call(&mut self, own: &Signature, throws: Option<Value>) {
        let ty = own.result.ty;
        let is_small = |param: &Param| param.ty.bytes() <= 16 && param.ty.lanes.is_power_of_two();
        // The others pass copies, or preserve the registers of arguments.
        let can_jump = matches!(own.convention, "" | "preserve_nonecc" | "tailcc");
        if can_jump
            && own.params.len() < 4
            && own.params.iter().all(is_small)
            && is_small(&own.result)
            && self.one_in(4)
        {
            let call = self.call_of_helper(own, throws);
            let result = self.assign(ty, format!("musttail call {call}"));
            self.line(format!("ret {result}"));
            return;
        }
        let mut signature = self.signature(own.may_throw);
        let is_scalar_integer = |ty: Type| !ty.is_float && !ty.is_vector();
        if !is_scalar_integer(ty) || !is_scalar_integer(signature.result.ty) {
            signature.result = own.result;
        }
        let call = self.call_of_helper(&signature, throws);
        let result = self.assign(signature.result.ty, format!("tail call {call}"));
        let result = self.convert(&result, ty);
        self.line(format!("ret {result}"));
    }
}
