//! The table that tells a personality routine where each call of a function unwinds to.
//!
//! It has the layout of GCC's `.gcc_except_table`, which the routines of C, C++ and Rust all read:
//! a header, the call sites, the actions, the types from last to first, and the filters.

use foldhash::HashMap;
use gimli::write::{EndianVec, Writer};
use gimli::{
    DW_EH_PE_indirect, DW_EH_PE_omit, DW_EH_PE_pcrel, DW_EH_PE_sdata4, DW_EH_PE_uleb128, DwEhPe,
};
use legato_mir::Clause;

use crate::Code;

/// The 32-bit distance to a place that holds an address.
pub(crate) const INDIRECT: DwEhPe =
    DwEhPe(DW_EH_PE_indirect.0 | DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);
pub(crate) const TYPE_BYTES: usize = 4;

type Bytes = EndianVec<gimli::LittleEndian>;

fn bytes() -> Bytes {
    EndianVec::new(gimli::LittleEndian)
}

/// The table, and where in it the types end. Their entries are left zero.
pub(crate) fn table(code: &Code) -> gimli::write::Result<(Vec<u8>, usize)> {
    let (mut sites, mut actions, mut filters) = (bytes(), bytes(), bytes());
    let mut site = |start: u32, end: u32, pad: u32, action: u32| {
        [start, end - start, pad, action]
            .into_iter()
            .try_for_each(|field| sites.write_uleb128(field.into()))
    };
    let (mut known, mut covered) = (HashMap::default(), 0);
    for landing in &code.landings {
        let action = match known.get(&landing.clauses.range()) {
            Some(&action) => action,
            None => add_actions(code.exceptions.of(landing.clauses), &mut actions, &mut filters)?,
        };
        known.insert(landing.clauses.range(), action);
        // The routine looks up the call's last byte, and stops the program if no site has it.
        site(covered, landing.return_address - 1, 0, 0)?;
        site(landing.return_address - 1, landing.return_address, landing.pad, action)?;
        covered = landing.return_address;
    }
    site(covered, code.bytes.len() as u32, 0, 0)?;

    let mut body = bytes();
    body.write_u8(DW_EH_PE_uleb128.0)?;
    body.write_uleb128(sites.len() as u64)?;
    body.write(sites.slice())?;
    body.write(actions.slice())?;
    body.write(&vec![0; TYPE_BYTES * code.exceptions.types.len()])?;
    let mut table = bytes();
    table.write(&[DW_EH_PE_omit.0, INDIRECT.0])?;
    table.write_uleb128(body.len() as u64)?;
    table.write(body.slice())?;
    let end_of_types = table.len();
    table.write(filters.slice())?;
    Ok((table.into_vec(), end_of_types))
}

/// Appends a chain of actions, and gives one more than its offset. A lone cleanup needs none.
fn add_actions(
    clauses: &[Clause],
    actions: &mut Bytes,
    filters: &mut Bytes,
) -> gimli::write::Result<u32> {
    let mut selectors = Vec::new();
    for clause in clauses {
        match clause {
            Clause::Cleanup => {}
            &Clause::Catch(number) => selectors.push(i64::from(number)),
            Clause::Filter(numbers) => {
                selectors.push(-1 - filters.len() as i64);
                numbers
                    .iter()
                    .chain(&[0])
                    .try_for_each(|&number| filters.write_uleb128(number.into()))?;
            }
        }
    }
    if selectors.is_empty() {
        return Ok(0);
    }
    selectors.extend(clauses.contains(&Clause::Cleanup).then_some(0));
    let first = actions.len() as u32 + 1;
    for (index, &selector) in selectors.iter().enumerate() {
        actions.write_sleb128(selector)?;
        actions.write_u8((index + 1 < selectors.len()).into())?;
    }
    Ok(first)
}
