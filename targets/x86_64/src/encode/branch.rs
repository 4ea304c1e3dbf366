//! The instructions that refer to labels, whose distances are known only after relaxation.

use legato_isel::Register;

use crate::op::Condition;

#[derive(Clone, Copy, Debug)]
pub enum Branch {
    Always,
    If(Condition),
    /// Loads the label's address.
    Address(Register),
}

/// The size of a jump whose distance fits in a byte.
const SHORT: u32 = 2;

/// The instruction that does nothing, as Intel recommends it for each size.
const NOPS: [&[u8]; 9] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

impl legato_emit::Branch for Branch {
    #[inline]
    fn size(self, distance: i32) -> u32 {
        match self {
            Branch::Address(_) => 7,
            _ if i8::try_from(distance - SHORT as i32).is_ok() => SHORT,
            Branch::Always => 5,
            Branch::If(_) => 6,
        }
    }

    #[inline]
    fn encode(self, size: u32, distance: i32, out: &mut Vec<u8>) {
        let field = (distance - size as i32).to_le_bytes();
        match (self, size) {
            (Branch::Always, SHORT) => out.push(0xeb),
            (Branch::Always, _) => out.push(0xe9),
            (Branch::If(condition), SHORT) => out.push(0x70 | condition as u8),
            (Branch::If(condition), _) => out.extend([0x0f, 0x80 | condition as u8]),
            // lea r64, [rip + field]
            (Branch::Address(to), _) => {
                let high_bit = to.number() / 8;
                let low_bits = to.number() % 8;
                out.extend([0x48 | high_bit << 2, 0x8d, low_bits << 3 | 5]);
            }
        }
        if size == SHORT {
            out.push(field[0]);
        } else {
            out.extend(field);
        }
    }

    fn pad(size: u32, out: &mut Vec<u8>) {
        for start in (0..size as usize).step_by(NOPS.len()) {
            out.extend(NOPS[(size as usize - start).min(NOPS.len()) - 1]);
        }
    }
}
