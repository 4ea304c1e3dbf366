//! The table that tells a personality routine where each call of a function unwinds to.
//!
//! It has the layout of GCC's `.gcc_except_table`, which the routines of C, C++ and Rust all read:
//! a header, the call sites, the actions, the types from last to first, and the filters.

use foldhash::HashMap;
use gimli::write::{EndianVec, Result, Writer};
use gimli::{
    DW_EH_PE_indirect, DW_EH_PE_omit, DW_EH_PE_pcrel, DW_EH_PE_sdata4, DW_EH_PE_uleb128, DwEhPe,
    LittleEndian,
};
use legato_mir::{Clause, Symbol};

use crate::Code;

/// The 32-bit distance to a place that holds an address.
pub(crate) const INDIRECT: DwEhPe =
    DwEhPe(DW_EH_PE_indirect.0 | DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);
const TYPE_BYTES: usize = 4;

type Bytes = EndianVec<LittleEndian>;

/// A function's language-specific data area (LSDA).
pub struct ExceptionTable {
    pub personality: Symbol,
    pub bytes: Vec<u8>,
    /// The offset of each field that is to hold the 32-bit distance to a pointer to this symbol.
    pub types: Vec<(u64, Symbol)>,
}

impl ExceptionTable {
    /// GNU ld works out the distance to a table before it compacts `.eh_frame`, and takes zero for
    /// no table. The field is at an odd address, so it never meets a table that is aligned to this.
    pub const ALIGN: u64 = 4;

    /// `None` for a function without landing pads.
    pub fn of(code: &Code) -> Option<ExceptionTable> {
        if code.landings.is_empty() {
            return None;
        }
        let personality = code.exceptions.personality?;
        let (bytes, end_of_types) = write_table(code).expect("a vector takes any bytes");
        let mut types = Vec::new();
        for (number, &ty) in (1..).zip(&code.exceptions.types) {
            // A null entry catches everything.
            if let Some(ty) = ty {
                types.push(((end_of_types - number * TYPE_BYTES) as u64, ty));
            }
        }
        Some(ExceptionTable { personality, bytes, types })
    }
}

/// What a personality routine is to do at each landing pad of a function.
pub(crate) struct Actions {
    /// For each of [`Code::landings`], one more than the offset of its chain, or zero.
    pub of_landings: Vec<u32>,
    pub chains: Vec<u8>,
    pub filters: Vec<u8>,
}

impl Actions {
    pub fn of(code: &Code) -> Actions {
        let mut chains = Bytes::new(LittleEndian);
        let mut filters = Bytes::new(LittleEndian);
        let mut action_of_clauses = HashMap::default();
        let mut of_landings = Vec::new();
        for landing in &code.landings {
            let action = action_of_clauses.entry(landing.clauses.range()).or_insert_with(|| {
                let clauses = code.exceptions.of(landing.clauses);
                add_actions(clauses, &mut chains, &mut filters).expect("a vector takes any bytes")
            });
            of_landings.push(*action);
        }
        Actions { of_landings, chains: chains.into_vec(), filters: filters.into_vec() }
    }
}

/// The table, and where in it the types end. Their entries are left zero.
fn write_table(code: &Code) -> Result<(Vec<u8>, usize)> {
    let actions = Actions::of(code);
    let mut sites = Bytes::new(LittleEndian);
    let mut covered = 0;
    for (landing, &action) in code.landings.iter().zip(&actions.of_landings) {
        // The routine looks up the call's last byte, and stops the program if no site has it.
        let last_byte = landing.return_address - 1;
        add_site(&mut sites, covered..last_byte, 0, 0)?;
        add_site(&mut sites, last_byte..landing.return_address, landing.pad, action)?;
        covered = landing.return_address;
    }
    add_site(&mut sites, covered..code.bytes.len() as u32, 0, 0)?;

    let mut body = Bytes::new(LittleEndian);
    body.write_u8(DW_EH_PE_uleb128.0)?;
    body.write_uleb128(sites.len() as u64)?;
    body.write(sites.slice())?;
    body.write(&actions.chains)?;
    body.write(&vec![0; TYPE_BYTES * code.exceptions.types.len()])?;
    let mut table = Bytes::new(LittleEndian);
    table.write(&[DW_EH_PE_omit.0, INDIRECT.0])?;
    table.write_uleb128(body.len() as u64)?;
    table.write(body.slice())?;
    let end_of_types = table.len();
    table.write(&actions.filters)?;
    Ok((table.into_vec(), end_of_types))
}

/// Says that the calls in `range` unwind to `pad`, or past the function if that is zero.
fn add_site(sites: &mut Bytes, range: std::ops::Range<u32>, pad: u32, action: u32) -> Result<()> {
    for field in [range.start, range.end - range.start, pad, action] {
        sites.write_uleb128(field.into())?;
    }
    Ok(())
}

/// Appends a chain of actions, and gives one more than its offset. A lone cleanup needs none.
fn add_actions(clauses: &[Clause], actions: &mut Bytes, filters: &mut Bytes) -> Result<u32> {
    let mut selectors = Vec::new();
    for clause in clauses {
        match clause {
            Clause::Cleanup => {}
            &Clause::Catch(number) => selectors.push(i64::from(number)),
            Clause::Filter(numbers) => {
                selectors.push(-1 - filters.len() as i64);
                for &number in numbers.iter().chain(&[0]) {
                    filters.write_uleb128(number.into())?;
                }
            }
        }
    }
    if selectors.is_empty() {
        return Ok(0);
    }
    if clauses.contains(&Clause::Cleanup) {
        selectors.push(0);
    }
    let first = actions.len() as u32 + 1;
    for (index, &selector) in selectors.iter().enumerate() {
        let has_next = index + 1 < selectors.len();
        actions.write_sleb128(selector)?;
        actions.write_u8(has_next.into())?;
    }
    Ok(first)
}
