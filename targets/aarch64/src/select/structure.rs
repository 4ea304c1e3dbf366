//! The instructions that take a list of consecutive registers.
//!
//! The allocator knows no lists, so selection fixes their registers.

use legato_isel::{Register, Role};
use legato_mir::{self as mir, Reg, Regs, Type};
use smallvec::SmallVec;

use super::build::Build;
use super::{Selector, pointer};
use crate::encode::{Bytes, Structure};
use crate::inst::{ABSENT, Inst, v};
use crate::registers::LISTS;

type Pins = SmallVec<[(Register, Role); 8]>;

/// The number of the first register for `lists`, which all take the same ones.
fn place(selector: &mut Selector, lists: &[&[Reg]]) -> u8 {
    let uncast = |list: &&[Reg]| list.iter().map(|&reg| selector.uncast(reg)).collect();
    let lists: SmallVec<[Regs; 2]> = lists.iter().map(uncast).collect();
    selector.place_lists(&lists, LISTS)
}

fn read_from(selector: &mut Selector, list: &[Reg], first: u8) -> Pins {
    let pin = |(&reg, number)| (selector.input(reg), Role::ReadFrom(v(number)));
    list.iter().zip(first..).map(pin).collect()
}

pub(super) fn access(
    selector: &mut Selector,
    inst: mir::Inst,
    form: Structure,
    count: u32,
    ty: Type,
) {
    let func = selector.func;
    let results = func.defs(inst);
    let (&address, others) = func.uses(inst).split_last().expect("the address comes last");
    let (list, lane) = others.split_at(others.len().min(count as usize));
    let lane = lane.first().map_or(0, |&lane| selector.immediate(lane));
    let step = pointer::deferred_step(selector, inst);

    let first = place(selector, &[results, list]);
    let mut pins = read_from(selector, list, first);
    for (&result, number) in results.iter().zip(first..) {
        pins.push((selector.output(result), Role::WriteTo(v(number))));
    }
    let inst = Inst::Structure {
        word: form.of(count, ty, lane),
        first: v(first),
        count: count as u8,
        bytes: form.bytes(count, ty) as u8,
        base: selector.input(address),
    };
    selector.emit_pinned(inst, &pins);
    if let Some(step) = step {
        selector.emit(step);
    }
}

/// Looks `indices` up in the bytes of `table`. One past its end gives the byte of `old`, or zero.
pub(super) fn look_up(
    selector: &mut Selector,
    to: Register,
    ty: Type,
    old: Option<Reg>,
    table: &[Reg],
    indices: Register,
) {
    let word = if old.is_some() { Bytes::Tbx } else { Bytes::Tbl }.on(ty);
    let old = old.map(|old| selector.input(old));
    if let &[only] = table {
        selector.op_or_update(word, to, old, (only, indices));
        return;
    }
    let first = place(selector, &[table]);
    let pins = read_from(selector, table, first);
    let word = word.with(table.len() as u32 - 1, 13).registers(ABSENT, [v(first)]);
    selector.emit_pinned(Inst::Opaque { word, to, old, from: [ABSENT, indices] }, &pins);
}
