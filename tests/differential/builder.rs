//! The cases of `legato_testing::differential::calls`, through the builder.

use std::collections::HashMap;

use legato::{
    BinaryOp, Comparison, Cpu, FunctionBuilder, Level, ModuleBuilder, Options, Signature, Symbol,
    Type, Value,
};
use legato_testing::differential::calls::{self, CType, Call, Case, Scalar, Statement, ValueIndex};
use legato_testing::differential::{self, Outcome};
use legato_testing::suite::Machine;

/// The object of the functions `caseN`.
pub fn build(cases: &[Case], machine: Machine, chosen: differential::Options) -> Outcome<Vec<u8>> {
    compile(cases, machine.triple, &options(chosen)).map_err(|error| error.to_string())
}

pub fn options(chosen: differential::Options) -> Options {
    let mut options = Options::default();
    options.level = Some(match chosen.level {
        "-O0" => Level::O0,
        "-O1" => Level::O1,
        _ => Level::O2,
    });
    options.cpu = *Cpu::ALL.iter().find(|cpu| cpu.name() == chosen.cpu).unwrap();
    options.threads = Some(std::num::NonZeroUsize::MIN);
    options.verify = true;
    options
}

/// The same for any target.
pub fn compile(cases: &[Case], triple: &str, options: &Options) -> Result<Vec<u8>, legato::Error> {
    let mut module = ModuleBuilder::new(triple.parse()?);
    let memory = module.declare_data("memory");
    let callee_address = module.declare_data("callee_address");
    let mut types = Types::default();
    for (index, case) in cases.iter().enumerate() {
        let signature = types.signature(&mut module, &case.signature);
        let symbol = module.declare(&format!("case{index}"), &signature);
        let f = module.define(symbol);
        let values = HashMap::new();
        Function { f, case, index, types: &mut types, values, memory, callee_address }.define()?;
    }
    Ok(module.finish()?.compile(options)?.bytes)
}

#[derive(Default)]
struct Types {
    structs: HashMap<CType, Type>,
}

fn scalar_type(scalar: Scalar) -> Type {
    match scalar {
        Scalar::Bool => Type::BOOL,
        Scalar::Signed(bits) => Type::int(bits),
        Scalar::Unsigned(bits) => Type::uint(bits),
        Scalar::Pointer => Type::PTR,
        Scalar::Float(16) => Type::F16,
        Scalar::Float(32) => Type::F32,
        Scalar::Float(64) => Type::F64,
        Scalar::Float(_) => Type::F128,
        Scalar::X87 => Type::F80,
    }
}

impl Types {
    fn get(&mut self, module: &mut ModuleBuilder, ty: &CType) -> Type {
        match ty {
            CType::Scalar(scalar) => scalar_type(*scalar),
            CType::Vector(scalar, lanes) => scalar_type(*scalar).vector(*lanes),
            CType::Array(element, length) => {
                let element = self.get(module, element);
                module.array_type(element, (*length).into())
            }
            CType::Struct(..) if self.structs.contains_key(ty) => self.structs[ty],
            CType::Struct(fields, attribute) => {
                let fields: Vec<_> = fields.iter().map(|it| ("", self.get(module, it))).collect();
                let name = format!("s{}", self.structs.len());
                let made = match attribute {
                    calls::Attribute::Packed => module.packed_struct_type(&name, &fields),
                    _ => module.struct_type(&name, &fields),
                };
                self.structs.insert(ty.clone(), made);
                made
            }
        }
    }

    fn signature(&mut self, module: &mut ModuleBuilder, signature: &calls::Signature) -> Signature {
        let params: Vec<Type> =
            signature.named_params().iter().map(|ty| self.get(module, ty)).collect();
        let result = signature.result.as_ref().map(|ty| self.get(module, ty));
        let made = Signature::new(&params, result);
        if signature.named.is_some() { made.variadic() } else { made }
    }
}

struct Function<'a> {
    f: FunctionBuilder<'a>,
    case: &'a Case,
    index: usize,
    types: &'a mut Types,
    values: HashMap<ValueIndex, Value>,
    memory: Symbol,
    callee_address: Symbol,
}

impl Function<'_> {
    fn define(mut self) -> Result<(), legato::Error> {
        let case = self.case;
        for index in 0..case.signature.params.len() {
            let ty = self.type_of(index);
            let is_named = index < case.signature.named_params().len();
            let value = if is_named { self.f.argument(index) } else { self.f.next_argument(ty) };
            self.values.insert(index, value);
        }
        for statement in &case.body {
            self.statement(statement);
        }
        self.f.ret(case.result.map(|result| self.values[&result]));
        self.f.finish()
    }

    fn type_of(&mut self, value: ValueIndex) -> Type {
        self.types.get(self.f.module(), &self.case.values[value].ty)
    }

    fn address(&mut self, offset: u32) -> Value {
        let base = self.f.address(self.memory);
        self.f.offset(base, offset.into())
    }

    fn statement(&mut self, statement: &Statement) {
        match *statement {
            Statement::Load { result, offset } => {
                let ty = self.type_of(result);
                let address = self.address(offset);
                self.values.insert(result, self.f.load(ty, address));
            }
            Statement::Store { value, offset } => {
                let address = self.address(offset);
                self.f.store(address, self.values[&value]);
            }
            Statement::Constant { result } => {
                let ty = self.type_of(result);
                let bytes = self.case.values[result].bytes.chunks(4);
                let lanes: Vec<Value> = bytes.map(|lane| self.f.bits(Type::I32, lane)).collect();
                self.values.insert(result, self.f.compose(ty, &lanes));
            }
            Statement::Convert { result, value } => {
                let ty = self.type_of(result);
                self.values.insert(result, self.f.convert(self.values[&value], ty));
            }
            Statement::Not { result, value } => {
                let one = self.f.int(Type::BOOL, 1);
                self.values.insert(result, self.f.binary(BinaryOp::Xor, self.values[&value], one));
            }
            Statement::Call(ref call) => self.call(call),
            Statement::Repeat { count, ref body } => self.repeat(self.values[&count], body),
        }
    }

    fn call(&mut self, call: &Call) {
        let signature = self.types.signature(self.f.module(), &call.signature);
        let arguments: Vec<Value> = call.arguments.iter().map(|it| self.values[it]).collect();
        let result = if call.is_indirect {
            let global = self.f.address(self.callee_address);
            let address = self.f.load(Type::PTR, global);
            self.f.call_indirect(address, &signature, &arguments)
        } else {
            let callee = self.f.module().declare(&format!("callee{}", self.index), &signature);
            self.f.call(callee, &arguments)
        };
        self.values.extend(call.result.zip(result));
    }

    /// `count` is at least one.
    fn repeat(&mut self, count: Value, body: &[Statement]) {
        let left = self.f.variable("", Type::I32);
        self.f.set(left, count);
        let head = self.f.block();
        let exit = self.f.block();
        self.f.jump(head);
        self.f.enter(head);
        for statement in body {
            self.statement(statement);
        }
        let before = self.f.get(left);
        let one = self.f.int(Type::I32, 1);
        let after = self.f.binary(BinaryOp::Sub, before, one);
        self.f.set(left, after);
        let goes_on = self.f.compare(Comparison::Ge, after, one);
        self.f.branch(goes_on, head, exit);
        self.f.enter(exit);
    }
}
