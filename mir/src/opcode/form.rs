//! The shapes that instructions take: their operands, and the types that those may have.
//!
//! A form has up to two type variables. The legalizer's rules speak of them as types 0 and 1.

/// The type of one register operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    T0,
    T1,
    /// The element of type 0.
    Element0,
    /// An `i1` for each lane of type 0.
    Flag,
    /// An `i64` for each lane of type 0.
    Addresses,
    Pointer,
    Byte,
    Word,
    /// An `i32`.
    Selector,
    /// Whatever the signature or the call site says.
    Value,
}

/// What a type variable may stand for. The first five include vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Any,
    Int,
    Float,
    Pointer,
    IntOrPointer,
    ScalarInt,
    ScalarFloat,
    ScalarIntOrPointer,
    Vector,
    IntVector,
    FloatVector,
}

/// How type 0 relates to type 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Free,
    /// As many lanes.
    SameShape,
    /// As many lanes, each wider.
    Wider,
    /// As many lanes, each narrower.
    Narrower,
    /// As many lanes, and type 1 has `i64` in each.
    Offset,
    /// As many bits.
    SameSize,
    SameElement,
    /// Type 0 is `i1`, or a vector of as many integers of any width: all ones for true.
    Comparison,
    /// Type 1 is `i1`, or an `i1` for each lane.
    Condition,
    /// The repeated operands, lowest first, make up the other one exactly. Integers make up an
    /// integer; elements, or vectors of them, make up a vector.
    Pieces,
    /// The narrower type, at the immediate's bit offset, lies within the other one.
    Within,
    /// Type 1 is in memory. It is type 0, or has as many lanes of narrower integers or floats.
    Memory,
    /// As many lanes. Those of type 0 are in memory, and their bytes are a power of two.
    Masked,
}

/// Which [`crate::Imm`] an instruction holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    None,
    Int,
    Constant,
    IntPredicate,
    FloatPredicate,
    Mem,
    Align,
    Ordering,
    Symbol,
    Slot,
    Blocks,
    Mask,
    Call,
    Invoke,
    Clauses,
    Assembly,
    TargetOp,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Form {
    pub defs: &'static [Operand],
    pub uses: &'static [Operand],
    /// Whether the last definition stands for any number of them.
    pub repeats_def: bool,
    /// Whether the last use stands for any number of them.
    pub repeats_use: bool,
    pub immediate: Immediate,
    pub classes: [Class; 2],
    pub relation: Relation,
    /// For each type variable, the first operand that has it.
    pub(crate) type_operands: [Option<u8>; 2],
}

impl Form {
    const fn new(defs: &'static [Operand], uses: &'static [Operand], class: Class) -> Form {
        let mut type_operands = [None; 2];
        let mut index = defs.len() + uses.len();
        while index > 0 {
            index -= 1;
            match if index < defs.len() { defs[index] } else { uses[index - defs.len()] } {
                T0 => type_operands[0] = Some(index as u8),
                T1 => type_operands[1] = Some(index as u8),
                _ => {}
            }
        }
        Form {
            defs,
            uses,
            repeats_def: false,
            repeats_use: false,
            immediate: Immediate::None,
            classes: [class, Class::Any],
            relation: Relation::Free,
            type_operands,
        }
    }

    const fn and(self, second: Class, relation: Relation) -> Form {
        Form { classes: [self.classes[0], second], relation, ..self }
    }

    const fn with(self, immediate: Immediate) -> Form {
        Form { immediate, ..self }
    }

    const fn many_defs(self) -> Form {
        Form { repeats_def: true, ..self }
    }

    const fn many_uses(self) -> Form {
        Form { repeats_use: true, ..self }
    }

    /// The type of definition `index`.
    #[inline]
    pub fn def(&self, index: usize) -> Operand {
        self.defs[index.min(self.defs.len() - 1)]
    }

    /// The type of use `index`.
    #[inline]
    pub fn use_(&self, index: usize) -> Operand {
        self.uses[index.min(self.uses.len() - 1)]
    }

    /// Whether the form has a second type variable.
    pub const fn has_second_type(&self) -> bool {
        self.type_operands[1].is_some() || matches!(self.immediate, Immediate::Mem)
    }
}

use Class::{Any, Float, FloatVector, Int, IntOrPointer, IntVector, ScalarInt, Vector};
use Operand::*;
use Relation::*;

const fn cast(to: Class, from: Class, relation: Relation) -> Form {
    Form::new(&[T0], &[T1], to).and(from, relation)
}

const fn effect(uses: &'static [Operand]) -> Form {
    Form::new(&[], uses, Any)
}

const fn branch(uses: &'static [Operand]) -> Form {
    Form::new(&[], uses, ScalarInt).with(Immediate::Blocks)
}

const fn address(immediate: Immediate) -> Form {
    Form::new(&[Pointer], &[], Any).with(immediate)
}

const fn load(class: Class) -> Form {
    Form::new(&[T0], &[Pointer], class).and(class, Memory).with(Immediate::Mem)
}

const fn masked(defs: &'static [Operand], uses: &'static [Operand]) -> Form {
    Form::new(defs, uses, Vector).and(IntVector, Masked)
}

const fn atomic(uses: &'static [Operand], class: Class) -> Form {
    Form::new(&[T0], uses, class).and(class, Memory).with(Immediate::Mem)
}

const fn compare(class: Class, immediate: Immediate) -> Form {
    Form::new(&[T0], &[T1, T1], Int).and(class, Comparison).with(immediate)
}

pub(super) const NOTHING: Form = effect(&[]);
pub(super) const NULLARY: Form = Form::new(&[T0], &[], Any);
pub(super) const UNARY: Form = Form::new(&[T0], &[T0], Any);
pub(super) const PHI: Form = UNARY.many_uses().with(Immediate::Blocks);
pub(super) const SELECT: Form = Form::new(&[T0], &[T1, T0, T0], Any).and(Int, Condition);

pub(super) const CONSTANT: Form =
    Form::new(&[T0], &[], Class::ScalarIntOrPointer).with(Immediate::Constant);
pub(super) const FLOAT_CONSTANT: Form =
    Form::new(&[T0], &[], Class::ScalarFloat).with(Immediate::Constant);
pub(super) const SLOT_ADDRESS: Form = address(Immediate::Slot);
pub(super) const SYMBOL_ADDRESS: Form = address(Immediate::Symbol);
pub(super) const BLOCK_ADDRESS: Form = address(Immediate::Blocks);

pub(super) const EXTEND: Form = cast(Int, Int, Wider);
pub(super) const TRUNCATE: Form = cast(Int, Int, Narrower);
pub(super) const BITCAST: Form = cast(Any, Any, SameSize);
pub(super) const REINTERPRET: Form = cast(Any, Any, Free);
pub(super) const MERGE: Form = cast(ScalarInt, ScalarInt, Pieces).many_uses();
pub(super) const UNMERGE: Form = cast(Any, Any, Pieces).many_defs();
pub(super) const BUILD: Form = Form::new(&[T0], &[Element0], Vector).and(Any, Pieces).many_uses();
pub(super) const CONCAT: Form = cast(Vector, Vector, Pieces).many_uses();
pub(super) const EXTRACT: Form = cast(Any, Any, Within).with(Immediate::Int);
pub(super) const INSERT: Form =
    Form::new(&[T0], &[T0, T1], Any).and(Any, Within).with(Immediate::Int);

pub(super) const POINTER_TO_INT: Form = cast(Int, Class::Pointer, SameShape);
pub(super) const INT_TO_POINTER: Form = cast(Class::Pointer, Int, SameShape);
pub(super) const POINTER_OP: Form = Form::new(&[T0], &[T0, T1], Class::Pointer).and(Int, Offset);

pub(super) const INT_UNARY: Form = Form::new(&[T0], &[T0], Int);
pub(super) const INT_IN_REG: Form = INT_UNARY.with(Immediate::Int);
pub(super) const INT_BINARY: Form = Form::new(&[T0], &[T0, T0], Int);
pub(super) const INT_TERNARY: Form = Form::new(&[T0], &[T0, T0, T0], Int);
pub(super) const SHIFT: Form = Form::new(&[T0], &[T0, T1], Int).and(Int, SameShape);
pub(super) const OVERFLOW: Form = Form::new(&[T0, Flag], &[T0, T0], Int);
pub(super) const CARRY: Form = Form::new(&[T0, Flag], &[T0, T0, Flag], Int);
pub(super) const INT_COMPARE: Form = compare(IntOrPointer, Immediate::IntPredicate);
pub(super) const THREE_WAY: Form = Form::new(&[T0], &[T1, T1], Int).and(Int, SameShape);

pub(super) const FLOAT_UNARY: Form = Form::new(&[T0], &[T0], Float);
pub(super) const FLOAT_BINARY: Form = Form::new(&[T0], &[T0, T0], Float);
pub(super) const FLOAT_TERNARY: Form = Form::new(&[T0], &[T0, T0, T0], Float);
pub(super) const FLOAT_COMPARE: Form = compare(Float, Immediate::FloatPredicate);
pub(super) const FLOAT_CLASS: Form = Form::new(&[Flag], &[T0], Float).with(Immediate::Int);
pub(super) const FLOAT_EXTEND: Form = cast(Float, Float, Wider);
pub(super) const FLOAT_TRUNCATE: Form = cast(Float, Float, Narrower);
pub(super) const FLOAT_TO_INT: Form = cast(Int, Float, SameShape);
pub(super) const INT_TO_FLOAT: Form = cast(Float, Int, SameShape);

pub(super) const GET_LANE: Form = Form::new(&[Element0], &[T0, T1], Vector).and(ScalarInt, Free);
pub(super) const SET_LANE: Form =
    Form::new(&[T0], &[T0, Element0, T1], Vector).and(ScalarInt, Free);
pub(super) const SHUFFLE: Form =
    Form::new(&[T0], &[T1, T1], Vector).and(Vector, SameElement).with(Immediate::Mask);
pub(super) const SIGNS: Form = Form::new(&[T1], &[T0], IntVector).and(ScalarInt, Free);
pub(super) const SPREAD: Form = cast(IntVector, ScalarInt, Free);
pub(super) const INT_REDUCE: Form = Form::new(&[Element0], &[T0], IntVector);
pub(super) const FLOAT_REDUCE: Form = Form::new(&[Element0], &[T0], FloatVector);
pub(super) const FLOAT_FOLD: Form = Form::new(&[Element0], &[Element0, T0], FloatVector);

pub(super) const LOAD: Form = load(Any);
pub(super) const EXTENDING_LOAD: Form = load(Int);
pub(super) const STORE: Form = effect(&[T0, Pointer]).and(Any, Memory).with(Immediate::Mem);
pub(super) const MASKED_LOAD: Form = masked(&[T0], &[Pointer, T1, T0]);
pub(super) const MASKED_STORE: Form = masked(&[], &[T0, Pointer, T1]);
pub(super) const GATHER: Form = masked(&[T0], &[Addresses, T1, T0]);
pub(super) const SCATTER: Form = masked(&[], &[T0, Addresses, T1]);
pub(super) const EXCHANGE_IF: Form = atomic(&[Pointer, T0, T0], Int);
pub(super) const INT_UPDATE: Form = atomic(&[Pointer, T0], ScalarInt);
pub(super) const FLOAT_UPDATE: Form = atomic(&[Pointer, T0], Class::ScalarFloat);
pub(super) const COPY_BYTES: Form = effect(&[Pointer, Pointer, Word]);
pub(super) const SET_BYTES: Form = effect(&[Pointer, Byte, Word]);
pub(super) const MARK_SLOT: Form = NOTHING.with(Immediate::Slot);
pub(super) const CODE: Form = NOTHING.with(Immediate::Int);
pub(super) const FENCE: Form = NOTHING.with(Immediate::Ordering);
pub(super) const ALLOCATE: Form = Form::new(&[Pointer], &[Word], Any).with(Immediate::Align);
pub(super) const GET_POINTER: Form = Form::new(&[Pointer], &[], Any);
pub(super) const POINTER_UNARY: Form = Form::new(&[Pointer], &[Pointer], Any);
pub(super) const TAKE_POINTER: Form = effect(&[Pointer]);
pub(super) const POINTER_AND_INT: Form = TAKE_POINTER.with(Immediate::Int);
pub(super) const TAKE_POINTERS: Form = effect(&[Pointer, Pointer]);
pub(super) const NEXT_ARGUMENT: Form = Form::new(&[T0], &[Pointer], Any);

pub(super) const CALL: Form =
    Form::new(&[Value], &[Value], Any).many_defs().many_uses().with(Immediate::Call);
pub(super) const INVOKE: Form = CALL.with(Immediate::Invoke);
pub(super) const LANDING: Form = Form::new(&[Pointer, Selector], &[], Any).with(Immediate::Clauses);
pub(super) const ASSEMBLY: Form = CALL.with(Immediate::Assembly);
pub(super) const TARGET_OP: Form = CALL.with(Immediate::TargetOp);
pub(super) const RETURN: Form = effect(&[Value]).many_uses();
pub(super) const JUMP: Form = branch(&[]);
pub(super) const BRANCH: Form = branch(&[Flag]);
pub(super) const SWITCH: Form = branch(&[T0]).many_uses();
pub(super) const JUMP_TABLE: Form = branch(&[Word]);
pub(super) const JUMP_TO_ADDRESS: Form = branch(&[Pointer]);
