//! A function's body.
//!
//! What is attached to instructions comes after the last of them, and an instruction's debug records
//! come after it though they stand before it. So all records are decoded first, and then lowered.

mod call;
mod constant;
mod control;
mod debug;
mod memory;
mod operand;
mod operation;

use foldhash::HashMap;
use legato_mir::{Block, Function, Position};

use super::codes::{block, instruction as code, metadata};
use super::container::{Operands, Records};
use super::metadata::{Attached, DebugNodes, Owner};
use super::values::{Slot, add_constants};
use super::{Bitcode, Budget, damaged, unknown_record};
use crate::lower::debug::scopes::Scopes;
use crate::lower::function::{Argument, Intrinsic, Lowering, Memory, PendingPhis, Value};
use crate::lower::metadata::DebugLocation;
use crate::{Result, unsupported};

/// What the constants of any body may expand to, however small that is.
const ALLOWANCE: u64 = 1 << 16;

/// The memory that one thread reuses from body to body.
#[derive(Default)]
pub struct Scratch<'a> {
    lowering: Memory,
    instructions: Records,
    constants: Records,
    attachments: Records,
    tables: Tables<'a>,
}

/// What changes as instructions are lowered.
#[derive(Default)]
struct Tables<'a> {
    /// The module's, and then the function's so far.
    values: Vec<Slot>,
    /// The placeholder of each value that has been used and not yet defined.
    placeholders: HashMap<u32, Value>,
    /// `None` for each that nothing has named yet.
    blocks: Vec<Option<Block>>,
    /// By the index of an instruction. Those past the end have nothing attached.
    attached: Vec<Attached>,
    phis: PendingPhis<u32>,
    /// Those of the latest call.
    arguments: Vec<Argument>,
    /// The module's intrinsics, as far as they have been called.
    intrinsics: Vec<Option<Intrinsic<'a>>>,
}

struct BodyReader<'a, 's> {
    source: &'s Bitcode<'a>,
    owner: Owner,
    instructions: &'s Records,
    /// The function's own.
    constants: &'s Records,
    tables: &'s mut Tables<'a>,
    lower: Lowering<'s>,
    /// `None` unless debug information is wanted, and the function has some.
    scopes: Option<Scopes<'s, DebugNodes<'a>>>,
    /// The latest that a record has stated.
    location: Option<DebugLocation>,
    /// The current instruction's.
    at: Position,
    /// How many instructions come before it.
    index: usize,
    /// The index of the record after it, if there are scopes.
    next_record: usize,
    /// Whether an operand bundle has come before it.
    has_bundle: bool,
    /// Whether the current block has had its terminator.
    has_ended_block: bool,
    started_blocks: usize,
    is_variadic: bool,
    /// How many constants enclose the one that is being lowered.
    depth: u32,
    budget: Budget,
}

pub fn read<'a>(
    source: &Bitcode<'a>,
    index: usize,
    function: &mut Function,
    scratch: &mut Scratch<'a>,
) -> Result<()> {
    let Scratch { lowering, instructions, constants, attachments, tables } = scratch;
    if lowering.attach(&source.lowered) {
        tables.values = source.values.to_vec();
        tables.intrinsics = vec![None; source.intrinsics.len()];
    }
    tables.values.truncate(source.values.len());
    tables.placeholders.clear();
    tables.attached.clear();
    tables.phis.clear();

    let body = &source.bodies[index];
    let at = body.block.position();
    let stream = &source.nodes.stream;
    stream.read(Some(body.block), instructions)?;
    stream.read(instructions.block(block::CONSTANTS)?, constants)?;
    stream.read(instructions.block(block::ATTACHMENTS)?, attachments)?;

    let ty = source.types.function(body.ty, at)?;
    let mut lower = Lowering::new(&source.lowered, index, function, lowering);
    let own = source.kinds.of_function(attachments, lower.warnings())?;
    if own.sanitizer_type.is_some() && source.lowered.module.functions[index].prefix.is_empty() {
        return Err(unsupported(at, "a `!func_sanitize` node of another form than clang's"));
    }
    let mut scopes = None;
    if let (Some(debug), Some(subprogram)) = (&source.debug, own.debug) {
        source.nodes.check(body.owner)?;
        scopes = lower.scopes_of(debug, source.nodes.id(body.owner, subprogram.into()));
    }
    let mut reader = BodyReader {
        source,
        owner: body.owner,
        instructions,
        constants,
        tables,
        lower,
        scopes,
        location: None,
        at,
        index: 0,
        next_record: 0,
        has_bundle: false,
        has_ended_block: true,
        started_blocks: 0,
        is_variadic: ty.variadic,
        depth: 0,
        budget: Budget::new(body.block.size(), ALLOWANCE),
    };
    for &parameter in &ty.parameters {
        let value = reader.lower.parameter(parameter);
        reader.define(value)?;
    }
    add_constants(constants, &source.types, &mut reader.tables.values)?;
    reader.read_attachments(attachments)?;
    reader.read_instructions()?;
    reader.finish()
}

impl BodyReader<'_, '_> {
    fn read_attachments(&mut self, records: &Records) -> Result<()> {
        let kinds = &self.source.kinds;
        // The position of each instruction, if any needs one.
        let mut positions = Vec::new();
        for (code, mut record) in records.iter() {
            if code != metadata::ATTACHMENT {
                return Err(unknown_record("an attachment", code, record.at));
            }
            if record.rest.len().is_multiple_of(2) {
                continue;
            }
            let index = record.take()? as usize;
            if kinds.ignore_all(record.rest) {
                continue;
            }
            if positions.is_empty() {
                let records = self.instructions.list.iter();
                positions
                    .extend(records.filter(|it| code::name(it.code).is_some()).map(|it| it.at));
                self.tables.attached.resize(positions.len(), Attached::default());
            }
            let at = positions.get(index);
            record.at =
                *at.ok_or_else(|| damaged(record.at, "an attachment has no instruction"))?;
            self.tables.attached[index] = kinds.attached(record, self.lower.warnings())?;
        }
        Ok(())
    }

    /// What is attached to the current instruction.
    #[inline]
    fn attached(&self) -> Option<&Attached> {
        self.tables.attached.get(self.index)
    }

    fn read_instructions(&mut self) -> Result<()> {
        let records = self.instructions;
        let count = match records.iter().next() {
            Some((code::BLOCK_COUNT, record)) => record.get(0),
            _ => 0,
        };
        if !(1..records.list.len() as u64).contains(&count) {
            return Err(damaged(self.at, "a body has a wrong number of blocks"));
        }
        self.tables.blocks.clear();
        self.tables.blocks.resize(count as usize, None);
        self.tables.blocks[0] = Some(self.lower.entry());

        for (index, &record) in records.list.iter().enumerate().skip(1) {
            let operands = records.operands(record);
            if code::is_aside(record.code) {
                self.has_bundle |= record.code == code::OPERAND_BUNDLE;
                if self.scopes.is_some() {
                    self.location_record(record.code, operands)?;
                }
                continue;
            }
            self.at = record.at;
            if self.has_ended_block {
                self.start_block()?;
            }
            if self.scopes.is_some() {
                self.debug_records(index);
            }
            self.lower.start_instruction(record.at);
            self.instruction(record.code, operands)?;
            if self.scopes.is_some() {
                self.identify_store();
            }
            self.index += 1;
        }
        if !self.has_ended_block || self.started_blocks < self.tables.blocks.len() {
            return Err(damaged(self.at, "a body ends before its last block does"));
        }
        Ok(())
    }

    #[inline]
    fn start_block(&mut self) -> Result<()> {
        if self.started_blocks == 0 {
            self.lower.start_entry();
        } else {
            let block = self.block(self.started_blocks as u64)?;
            self.lower.start_block(block);
        }
        self.started_blocks += 1;
        self.has_ended_block = false;
        Ok(())
    }

    /// Lowers an instruction, and defines its result.
    #[inline(always)]
    fn instruction(&mut self, code: u32, record: Operands) -> Result<()> {
        let reg = match code {
            code::LOAD => match self.load(record, false)? {
                Value::Reg(reg) => reg,
                aggregate => return self.define(aggregate),
            },
            code::STORE => return self.store(record, false).map(drop),
            code::GEP => self.element_address_record(record)?,
            code::BR => return self.terminator(record, Self::branch).map(drop),
            code::COMPARE => self.compare_record(record)?,
            code::BINARY => self.binary_record(record)?,
            code::CAST => self.cast_record(record)?,
            code::ALLOCA => self.alloca(record)?,
            _ => {
                let value = match code {
                    code::CALL => self.call(record)?,
                    code::PHI => self.phi(record)?,
                    _ => self.rare_instruction(code, record)?,
                };
                return self.define(value);
            }
        };
        self.define(Value::Reg(reg))
    }

    #[inline(never)]
    fn rare_instruction(&mut self, code: u32, record: Operands) -> Result<Value> {
        match code {
            code::ATOMIC_LOAD => self.load(record, true),
            code::ATOMIC_STORE => self.store(record, true),
            code::ATOMIC_RMW => self.atomic_rmw(record).map(Value::Reg),
            code::CMPXCHG => self.cmpxchg(record),
            code::FENCE => self.fence(record),
            code::VA_ARG => self.va_arg(record).map(Value::Reg),
            code::INVOKE => self.invoke(record),
            code::CALLBR => self.callbr(record),
            code::LANDING_PAD => self.landing_pad(record),
            code::RET => self.terminator(record, Self::ret),
            code::SWITCH => self.terminator(record, Self::switch),
            code::INDIRECT_BR => self.terminator(record, Self::indirect_branch),
            code::RESUME => self.terminator(record, Self::resume),
            code::UNREACHABLE => self.terminator(record, Self::unreachable),
            code::CLEANUP_RET..=code::CATCH_SWITCH => {
                let name = code::name(code).expect("these are instructions");
                Err(Lowering::funclet_refusal(name, self.at))
            }
            _ => self.rare_operation(code, record),
        }
    }

    /// Reads a terminator that has no result.
    #[inline(always)]
    fn terminator(
        &mut self,
        record: Operands,
        read: impl FnOnce(&mut Self, Operands) -> Result<()>,
    ) -> Result<Value> {
        self.has_ended_block = true;
        read(self, record)?;
        Ok(Value::Void)
    }

    fn finish(mut self) -> Result<()> {
        self.complete_phis()?;
        for label in self.source.labels.get(&self.lower.symbol()).into_iter().flatten() {
            let block = self.block(label.block)?;
            self.lower.label_block(label.symbol, block);
        }
        if !self.tables.placeholders.is_empty() {
            return Err(damaged(self.at, "a value is used, and never defined"));
        }
        if let Some(scopes) = self.scopes {
            self.lower.finish_variables(scopes);
        }
        self.lower.finish();
        Ok(())
    }
}
