//! Generic machine IR in SSA form, with GlobalISel's opcodes.
//!
//! A [`Module`] holds what functions share: symbols and data. Each [`Function`] owns flat arenas
//! that are cleared and filled again for the next one, so no instruction costs an allocation.

mod attributes;
mod call;
pub mod cfg;
mod constant;
pub mod debug;
mod diagnostic;
mod edit;
mod exceptions;
mod float;
mod function;
mod hints;
mod id;
mod immediate;
#[cfg(feature = "interpreter")]
pub mod interpret;
pub mod known_bits;
pub mod library;
pub mod llvm;
mod location;
pub mod machine;
mod module;
pub mod opcode;
pub mod roots;
pub mod semantics;
mod target_op;
pub mod text;
mod types;
mod verify;

pub use attributes::{Attribute, Attributes, CallDiagnostic, FrameStyle, Protection};
pub use call::{
    Abi, Assembly, Call, CallConv, Callee, Dialect, Extension, Group, Libcall, Param, Passing,
    Signature, Tail, libcall,
};
pub use constant::inverse;
pub use diagnostic::{Diagnostic, DiagnosticKind, Topic};
pub use edit::{AppliedRule, Builder, Cast, Cursor, Editor, Observer, Step};
pub use exceptions::{Clause, Exceptions, RESUME};
pub use function::{Copier, Function, InstData, Packed, StackSlot};
pub use hints::{AccessPath, AliasTag, AliasType, AliasTypes, Effects, Inlining, Reach};
pub use id::{AssemblySite, Block, CallSite, Id, IdVec, Inst, List, Reg, Slot, Symbol};
pub use immediate::{Align, FloatPredicate, Imm, IntPredicate, Mem, Ordering};
pub use location::{InputLocation, LocationId, Position};
pub use module::{
    Bodies, Data, DataReloc, Definition, DllStorage, Linkage, Module, Origin, Program, Selection,
    SymbolData, SymbolKind, TlsModel, Visibility,
};
pub use opcode::Opcode;
pub use target_op::{COMPRESSING_STORE, EXPANDING_LOAD, MULTIPLY_ADD, TargetOpName, TargetOpSite};
pub use types::{Float, Scalar, Type};
pub use verify::{Screen, Stage, Verifier, check_slots, verify_assembly_operands, verify_module};

/// The registers of one instruction, without an allocation in the usual case.
pub type Regs = smallvec::SmallVec<[Reg; 8]>;
