//! Masked loads and stores, gathers and scatters: in the pieces that the machine has, or else lane by lane.

use legato_mir::Opcode::{self, *};
use legato_mir::{Align, Imm, Inst, IntPredicate, Mem, Reg, Regs, Type};

use crate::Editor;

/// The operands of any of the four.
struct Access {
    opcode: Opcode,
    /// A pointer, or a vector of addresses.
    address: Reg,
    mask: Reg,
    /// What is stored, or what the lanes that are not loaded get.
    data: Reg,
}

impl Access {
    fn of(editor: &Editor, inst: Inst) -> Access {
        let opcode = editor.func[inst].opcode;
        match (opcode, editor.operands()) {
            (MaskedLoad | Gather, [address, mask, data]) | (_, [data, address, mask]) => {
                Access { opcode, address, mask, data }
            }
        }
    }

    fn is_load(&self) -> bool {
        matches!(self.opcode, MaskedLoad | Gather)
    }

    /// Gives the result of a load.
    fn build(&self, editor: &mut Editor) -> Option<Reg> {
        if self.is_load() {
            let ty = editor.ty(self.data);
            return Some(editor.value(
                self.opcode,
                ty,
                &[self.address, self.mask, self.data],
                Imm::None,
            ));
        }
        editor.inst(self.opcode, &[], &[self.data, self.address, self.mask], Imm::None);
        None
    }
}

pub(super) fn access(editor: &mut Editor, inst: Inst) {
    let access = Access::of(editor, inst);
    let ty = editor.ty(access.data);
    let lane = if editor.registers().has_lanes_of(ty) { ty } else { ty.as_int() };
    let is_native = |&piece: &Type| editor.is_native_for(access.opcode, [piece, piece.as_int()]);
    let widths = editor.registers().vector_widths().filter(|&bits| bits > lane.element_bits());
    let mut native = widths.map(|bits| lane.vector(bits / lane.element_bits())).filter(is_native);
    let piece =
        native.clone().find(|piece| piece.lanes() >= ty.lanes()).or_else(|| native.next_back());
    let result = match piece {
        Some(piece) if ty.lanes() > 1 => in_pieces(editor, &access, piece),
        _ => lane_by_lane(editor, &access),
    };
    if let Some(result) = result {
        editor.finish(&[result]);
    }
}

/// An `i1` for the top bit of each lane.
fn signs(editor: &mut Editor, mask: Reg) -> Reg {
    if editor.ty(mask).element() == Type::I1 {
        mask
    } else {
        editor.icmp_constant(IntPredicate::Slt, mask, 0)
    }
}

/// The lanes that fill up the last piece are masked off.
fn in_pieces(editor: &mut Editor, access: &Access, piece: Type) -> Option<Reg> {
    let ty = editor.ty(access.data);
    let count = ty.lanes().div_ceil(piece.lanes());
    let cut = |editor: &mut Editor, value: Reg, piece: Type| {
        let padded = editor.reinterpret(value, piece.vector(count * piece.lanes()));
        editor.cut(padded, &vec![piece; count as usize])
    };
    let mut mask = access.mask;
    if editor.ty(mask) != ty.as_int() {
        let is_set = signs(editor, mask);
        mask = editor.sext(is_set, ty.as_int());
    }
    let zeros = editor.constant(piece.as_int().vector(count * piece.lanes()), 0);
    let mask = editor.insert(zeros, mask, 0);
    let masks = cut(editor, mask, piece.as_int());
    let data = cut(editor, access.data, piece);
    let addresses: Regs = if editor.ty(access.address).is_vector() {
        cut(editor, access.address, piece.with_int(Type::I64.bits()))
    } else {
        (0..count)
            .map(|index| editor.offset(access.address, (index * piece.bytes()).into()))
            .collect()
    };

    let mut results = Regs::new();
    for ((address, mask), data) in addresses.into_iter().zip(masks).zip(data) {
        results.extend(Access { opcode: access.opcode, address, mask, data }.build(editor));
    }
    access.is_load().then(|| editor.join(ty, &results))
}

fn lane_by_lane(editor: &mut Editor, access: &Access) -> Option<Reg> {
    let ty = editor.ty(access.data);
    let mask = signs(editor, access.mask);
    let mut address = access.address;
    if editor.ty(address).is_vector() {
        address = editor.cast(IntToPtr, ty.with_element(Type::P0), address);
    }
    let places =
        editor.masked_places(address, mask, ty).expect("the verifier has checked the types");
    let mem = Mem::new(ty.element(), Align::ONE);
    if access.is_load() {
        let lanes: Regs = places.iter().map(|&place| editor.load(place, mem)).collect();
        let loaded = editor.build_vector(&lanes);
        return Some(editor.select(mask, loaded, access.data));
    }
    for (lane, place) in editor.lanes(access.data).into_iter().zip(places) {
        editor.store(lane, place, mem);
    }
    None
}
