//! Accesses to arrays of structures with two to four members, as vectorizers write them:
//!
//! ```text
//! %all:_(<8 x i32>) = G_LOAD %p
//! %x:_(<4 x i32>) = G_SHUFFLE_VECTOR %all, %all, shufflemask(0, 2, 4, 6)     ld2 {%x, %y}, [%p]
//! %y:_(<4 x i32>) = G_SHUFFLE_VECTOR %all, %all, shufflemask(1, 3, 5, 7)
//! ```

use legato_mir::{Editor, Function, Inst, Opcode, Reg, Regs, Type};

use super::{Rewrite, Sites, piece_of};
use crate::Features;

const MEMBER_COUNTS: [u32; 3] = [2, 3, 4];

/// The `start` with which each of `lanes` that is not arbitrary is `start + step * its index`.
fn progression(lanes: impl Iterator<Item = i32>, step: u32) -> Option<u32> {
    let indexed = (0..).zip(lanes).filter(|&(_, lane)| lane >= 0);
    let mut starts = indexed.map(|(index, lane)| lane - index * step as i32);
    let start = starts.next()?;
    u32::try_from(start).ok().filter(|_| starts.all(|other| other == start))
}

/// The load whose lanes `shuffle` picks from.
fn source_load(func: &Function, shuffle: Inst) -> Option<Inst> {
    let load = func.def_if(func.uses(shuffle)[0], Opcode::Load)?;
    let [ty, in_memory] = func.types(load);
    (ty == in_memory && func[load].imm.mem().is_plain()).then_some(load)
}

/// Replaces each load that only some of `shuffles` read, if each of those takes one member.
pub(super) fn loads(
    func: &mut Function,
    features: Features,
    sites: &mut Sites,
    shuffles: Vec<Inst>,
) {
    let live = shuffles.into_iter().filter(|&shuffle| func.block_of(shuffle).is_some());
    let mut readers: Vec<(Inst, Inst)> =
        live.filter_map(|shuffle| Some((source_load(func, shuffle)?, shuffle))).collect();
    readers.sort_unstable();
    // Erasing one may erase a shuffle of a later group, so that waits until the end.
    let mut replaced = Vec::new();
    for readers in readers.chunk_by(|first, second| first.0 == second.0) {
        let load = readers[0].0;
        let shuffles: Vec<Inst> = readers.iter().map(|&(_, shuffle)| shuffle).collect();
        let group =
            MEMBER_COUNTS.into_iter().find_map(|count| Group::of(func, load, &shuffles, count));
        let Some(group) = group else { continue };
        let members = group.load(&mut Rewrite { editor: Editor::new(func, load), features, sites });
        for (&shuffle, &member) in shuffles.iter().zip(&group.taken) {
            let mut editor = Editor::new(func, shuffle);
            let member = members[member as usize];
            let lanes = editor.ty(member).lanes() as i32;
            let result_lanes = editor.func.mask(shuffle).len() as i32;
            let mask: Vec<i32> =
                (0..result_lanes).map(|lane| if lane < lanes { lane } else { -1 }).collect();
            let value = editor.shuffle(member, member, &mask);
            editor.finish(&[value]);
            replaced.push(shuffle);
        }
    }
    for shuffle in replaced {
        if func.block_of(shuffle).is_some() {
            func.erase_recursively(shuffle, |_| true);
        }
    }
}

/// A load of structures.
struct Group {
    count: u32,
    /// That of the vector of one member.
    ty: Type,
    /// What one instruction loads of each member.
    piece: Type,
    /// How many members of the last structure the load leaves out.
    missing: u32,
    /// The member that each shuffle takes.
    taken: Vec<u32>,
}

impl Group {
    fn of(func: &Function, load: Inst, shuffles: &[Inst], count: u32) -> Option<Group> {
        let all = func.defs(load)[0];
        let lanes = func.ty(all).lanes();
        let ty = func.ty(all).vector(lanes.div_ceil(count));
        let missing = ty.lanes() * count - lanes;
        let mut piece = piece_of(ty)?;
        if missing > 0 && piece == ty {
            piece = piece_of(ty.vector(ty.lanes() / 2))?;
        }
        let reads = shuffles.iter().flat_map(|&shuffle| func.uses(shuffle));
        if reads.filter(|&&reg| reg == all).count() != func.use_count(all) as usize {
            return None;
        }
        let member = |&shuffle: &Inst| {
            let mask = func.mask(shuffle);
            let takes_all = mask.iter().filter(|&&lane| lane >= 0).count() == ty.lanes() as usize;
            let is_within = mask.iter().all(|&lane| lane < lanes as i32);
            progression(mask.iter().copied(), count)
                .filter(|&start| takes_all && is_within && start < count)
        };
        let taken = shuffles.iter().map(member).collect::<Option<_>>()?;
        Some(Group { count, ty, piece, missing, taken })
    }

    /// Gives the members that the load has in full. If it ends early, the last instruction starts as
    /// much earlier, so that it touches no other bytes.
    fn load(&self, rewrite: &mut Rewrite) -> Regs {
        let [start] = rewrite.operands();
        let name = format!("aarch64.neon.ld{}", self.count);
        let results = vec![register_type(self.piece); self.count as usize];
        let piece_count = self.ty.lanes() / self.piece.lanes();
        let mut pieces = vec![Regs::new(); (self.count - self.missing) as usize];
        for index in 0..piece_count {
            let skipped = if index + 1 == piece_count { self.missing } else { 0 };
            let offset =
                index * self.count * self.piece.bytes() - skipped * self.ty.element().bytes();
            let address = rewrite.offset(start, offset.into());
            let loaded = rewrite.operation(&name, &[address], &results);
            for (member, &piece) in pieces.iter_mut().zip(&loaded[skipped as usize..]) {
                member.push(rewrite.bitcast(piece, self.piece));
            }
        }
        pieces.iter().map(|member| rewrite.join(member)).collect()
    }
}

/// No register holds lanes of short floats.
fn register_type(piece: Type) -> Type {
    if piece.element_bits() == 16 { piece.as_int() } else { piece }
}

/// A store of a shuffle that takes each member from consecutive lanes.
pub(super) fn store(rewrite: &mut Rewrite) -> Option<Regs> {
    let [all, start] = rewrite.operands();
    let func = &*rewrite.func;
    let mem = rewrite.imm().mem();
    let shuffle = func.def_if(all, Opcode::ShuffleVector).filter(|_| func.use_count(all) == 1)?;
    if !mem.is_plain() || mem.ty != func.ty(all) {
        return None;
    }
    let [_, first, second] = func.regs(shuffle);
    let mask = func.mask(shuffle);
    let (ty, piece, starts) = MEMBER_COUNTS.into_iter().find_map(|count| {
        if !mem.ty.lanes().is_multiple_of(count) {
            return None;
        }
        let ty = mem.ty.vector(mem.ty.lanes() / count);
        let start_of = |member: u32| {
            let lanes = mask.iter().copied().skip(member as usize).step_by(count as usize);
            progression(lanes, 1).filter(|start| start + ty.lanes() <= 2 * func.ty(first).lanes())
        };
        let starts: Vec<u32> = (0..count).map(start_of).collect::<Option<_>>()?;
        // One whole register takes one permutation and a plain store.
        let piece = piece_of(ty).filter(|_| mem.ty.bits() > 128)?;
        Some((ty, piece, starts))
    })?;

    let name = format!("aarch64.neon.st{}", starts.len());
    for index in 0..ty.lanes() / piece.lanes() {
        let mut uses: Regs = starts
            .iter()
            .map(|start| {
                let from = start + index * piece.lanes();
                run_of_lanes(rewrite, [first, second], from, piece)
            })
            .collect();
        let offset = index * starts.len() as u32 * piece.bytes();
        uses.push(rewrite.offset(start, offset.into()));
        rewrite.operation(&name, &uses, &[]);
    }
    Some(Regs::new())
}

/// The `piece` that starts at lane `from` of two vectors in a row.
fn run_of_lanes(rewrite: &mut Rewrite, [first, second]: [Reg; 2], from: u32, piece: Type) -> Reg {
    let mask: Vec<i32> = (from as i32..).take(piece.lanes() as usize).collect();
    let lanes = rewrite.shuffle(first, second, &mask);
    rewrite.bitcast(lanes, register_type(piece))
}
