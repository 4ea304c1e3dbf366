//! Remembers the shapes that have passed: an opcode with the types of its operands. Programs
//! repeat a few hundred of them, so most instructions cost one look-up.

use super::{Subject, immediate, types};
use crate::{Diagnostic, Function, Imm, Inst, Opcode, Type};

const INDEX_BITS: u32 = 9;
/// How many instructions are checked before any shape is remembered.
const WARM_UP: u32 = 100;

/// A question about an opcode and its types, which the verifier asks once for each shape. The next pass
/// then need look only at the [instructions that fail it](super::Verifier::suspects).
#[derive(Clone, Copy)]
pub struct Screen<'a> {
    /// The same for all screens that give the same answers.
    pub id: usize,
    pub passes: &'a dyn Fn(Opcode, [Type; 2]) -> bool,
}

#[derive(Debug, Default)]
pub(super) struct Shapes {
    /// Empty at first, since filling it takes longer than checking a small module.
    known: Vec<Entry>,
    checked: u32,
    /// The screen that the entries are for.
    screen: Option<usize>,
    /// The part of each shape that says what is asked of the current function.
    stage_bits: u8,
}

/// All that [`types::check`] looks at: a header, and the codes of three types.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Shape([u64; 2]);

#[derive(Clone, Copy, Debug)]
#[repr(align(32))]
struct Entry {
    shape: Shape,
    types: [Type; 2],
    passes_screen: bool,
}

impl Shapes {
    /// Starts on a function, and forgets the answers of any other screen than its.
    pub fn begin(&mut self, subject: &Subject) {
        let id = subject.screen.map(|screen| screen.id);
        self.stage_bits = u8::from(subject.is_input) << 1 | u8::from(id.is_some());
        if id.is_some() && self.screen != id {
            self.screen = id;
            self.known.fill(Entry::EMPTY);
        }
    }

    /// Checks the operands and the immediate, and says whether `inst` is known to pass the screen.
    #[inline(always)]
    pub fn check(
        &mut self,
        subject: &Subject,
        func: &Function,
        inst: Inst,
    ) -> Result<bool, Diagnostic> {
        let shape = Shape::of(func, inst, self.stage_bits);
        if let Some(shape) = shape
            && let Some(entry) = self.known.get(shape.index())
            && entry.shape == shape
        {
            if !immediate::is_trivial(&func[inst]) {
                immediate::check(subject, inst, entry.types)?;
            }
            return Ok(entry.passes_screen);
        }
        self.learn(subject, inst, shape)
    }

    #[inline(never)]
    fn learn(
        &mut self,
        subject: &Subject,
        inst: Inst,
        shape: Option<Shape>,
    ) -> Result<bool, Diagnostic> {
        let types = types::check(subject, inst)?;
        immediate::check(subject, inst, types)?;
        let data = &subject.func[inst];
        let passes_screen = subject.screen.is_some_and(|it| (it.passes)(data.opcode, types));
        let Some(shape) = shape else { return Ok(passes_screen) };
        if let Some(entry) = self.known.get_mut(shape.index()) {
            *entry = Entry { shape, types, passes_screen };
        } else {
            self.checked += 1;
            if self.checked == WARM_UP {
                self.known = vec![Entry::EMPTY; 1 << INDEX_BITS];
            }
        }
        Ok(passes_screen)
    }
}

impl Entry {
    /// No instruction has this shape.
    const EMPTY: Entry =
        Entry { shape: Shape([u64::MAX; 2]), types: [Type::P0; 2], passes_screen: false };
}

impl Shape {
    /// `None` for an instruction with more than three operands. The type in memory counts as one.
    #[inline(always)]
    fn of(func: &Function, inst: Inst, stage_bits: u8) -> Option<Shape> {
        let data = &func[inst];
        let operands = func.operands(inst);
        let code = |index: usize| operands.get(index).map_or(0, |&reg| func.ty(reg).code() as u64);
        let (is_access, third) = match data.imm {
            Imm::Mem(mem) if operands.len() == 2 => (true, mem.ty.code() as u64),
            Imm::Mem(_) => return None,
            _ if operands.len() > 3 => return None,
            _ => (false, code(2)),
        };
        let flags = u8::from(is_access) << 2 | stage_bits;
        let header = [data.opcode as u8, func.defs(inst).len() as u8, operands.len() as u8, flags];
        Some(Shape([code(0) << 32 | u64::from(u32::from_le_bytes(header)), third << 32 | code(1)]))
    }

    /// A multiplicative hash, by the golden ratio.
    #[inline(always)]
    fn index(self) -> usize {
        let folded = self.0[0] ^ self.0[1].rotate_left(17);
        (folded.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - INDEX_BITS)) as usize
    }
}
