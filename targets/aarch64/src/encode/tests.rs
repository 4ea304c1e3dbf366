//! Every instruction form against yaxpeax-arm's decoder, which shares nothing with the encoder.

use std::fmt::{Debug, Write};
use std::path::Path;

use legato_emit::Branch as _;
use legato_legalizer::types::*;
use legato_testing::{Rng, golden};
use yaxpeax_arm::armv8::a64::{Instruction, Opcode, Operand};

use super::integer::Move;
use super::*;
use crate::disassemble::{self, text};
use crate::inst::x;

fn decode(bytes: &[u8]) -> Instruction {
    disassemble::decode(bytes).unwrap_or_else(|| panic!("{bytes:02x?} is no instruction"))
}

/// Each line names what was asked for, and then what the decoder saw.
#[derive(Default)]
struct Forms(String);

impl Forms {
    /// The form gets register 1 as Rd, and from 2 on as its `sources`.
    fn add(&mut self, name: impl Debug, sources: usize, word: Word) {
        let from = [2, 3, 4]
            .map(|number| if usize::from(number) < sources + 2 { x(number) } else { ABSENT });
        self.add_complete(name, word.registers(x(1), from));
    }

    fn add_complete(&mut self, name: impl Debug, word: Word) {
        let name = format!("{name:?}").replace(['(', ')', '"'], "");
        writeln!(self.0, "{name:44} {}", text(&decode(&word.bytes()))).unwrap();
    }

    /// As [`Forms::add`], for a family whose members are named as their mnemonics are.
    fn add_named(&mut self, member: impl Debug, ty: Type, sources: usize, word: Word) {
        let decoded = decode(&word.registers(x(1), []).bytes()).opcode.to_string();
        let name = format!("{member:?}").to_lowercase();
        assert!(name.starts_with(decoded.trim_end_matches('2')), "{name} decodes as {decoded}");
        self.add((member, ty), sources, word);
    }
}

const GUARD: Guard = Guard { compare_if: Condition::Lt, otherwise: Condition::Eq };

fn integers(forms: &mut Forms, ty: Type) {
    for &form in Arithmetic::ALL {
        forms.add_named(form, ty, 2, form.on(ty));
        for value in [0xABC, -0xAB_C000] {
            forms.add((form, ty, value), 1, form.immediate(ty, value).unwrap());
        }
        forms.add((form, ty, "asr 7"), 2, form.shifted(ty, Shift::Asr, 7));
        forms.add((form, ty, "sxth 3"), 2, form.extended(ty, Extend::Sxth, 3));
        forms.add((form, ty, "with carry"), 2, form.with_carry(ty));
    }
    for &form in Logical::ALL {
        forms.add_named(form, ty, 2, form.on(ty));
        forms.add((form, ty, "0xff0"), 1, form.immediate(ty, 0xFF0).unwrap());
        forms.add((form, ty, "inverted, ror 7"), 2, form.shifted(ty, true, Shift::Ror, 7));
    }
    for shift in [Shift::Lsl, Shift::Lsr, Shift::Asr, Shift::Ror] {
        forms.add((shift, ty), 2, shift.variable(ty));
    }
    for &form in Plain::ALL {
        let sources = match form {
            Plain::Rbit | Plain::Clz => 1,
            Plain::Udiv | Plain::Sdiv | Plain::Smulh | Plain::Umulh => 2,
            _ => 3,
        };
        forms.add_named(form, ty, sources, form.on(ty));
    }
    for &form in Bitfield::ALL {
        forms.add((form, ty, "extract 5 from 3"), 1, form.extract(ty, 3, 5));
        forms.add((form, ty, "insert 5 at 3"), 1, form.insert(ty, 3, 5));
    }
    for &form in Choice::ALL {
        forms.add_named(form, ty, 2, form.when(ty, Condition::Hi));
    }
    for &form in Move::ALL {
        forms.add((form, ty, "0x1234_0000"), 0, form.quarter(ty, 0x1234_0000, 1));
    }
    forms.add(("reverse bytes", ty), 1, reverse_bytes(ty));
    forms.add(("extract from 9", ty), 2, extract_from_pair(ty, 9));
    forms.add_complete(("guarded", ty), GUARD.compare(ty).registers(ABSENT, [x(2), x(3)]));
    for value in [31, -31] {
        let word = GUARD.compare_with(ty, value).unwrap();
        forms.add_complete(("guarded", ty, value), word.registers(ABSENT, [x(2)]));
    }
}

fn floats(forms: &mut Forms, ty: Type) {
    use Scalar::*;
    for &form in Scalar::ALL {
        match form {
            Fcmp => forms.add_complete((form, ty), form.on(ty).registers(ABSENT, [x(2), x(3)])),
            FcmpZero => forms.add_complete((form, ty), form.on(ty).registers(ABSENT, [x(2)])),
            Fmadd | Fmsub | Fnmadd | Fnmsub => forms.add_named(form, ty, 3, form.on(ty)),
            Fmul | Fnmul | Fdiv | Fadd | Fsub | Fmax | Fmin | Fmaxnm | Fminnm => {
                forms.add_named(form, ty, 2, form.on(ty))
            }
            _ => forms.add_named(form, ty, 1, form.on(ty)),
        }
    }
    for &form in Crossing::ALL {
        forms.add_named(form, ty, 1, form.between(ty.as_int(), ty));
    }
    for from in [F16, F32, F64].into_iter().filter(|&from| from != ty) {
        forms.add((ty, "from", from), 1, convert_float(ty, from));
    }
    forms.add((F16, "from", ty), 1, convert_float(F16, ty));
    forms.add(("choose", ty), 2, choose_float(ty, Condition::Mi));
    forms.add_complete(("guarded", ty), GUARD.compare_floats(ty).registers(ABSENT, [x(2), x(3)]));
    let bits = if ty == F32 { (-2.5f32).to_bits().into() } else { (-2.5f64).to_bits() };
    forms.add((ty, -2.5), 0, float_immediate(ty, bits).unwrap());
}

/// NEON's forms with one source have bit 11 set and bit 10 clear; the permutations lack bit 21.
fn vector_sources(word: Word) -> usize {
    if word.0 & 0x20_0C00 == 0x20_0800 { 1 } else { 2 }
}

fn vectors(forms: &mut Forms) {
    for &form in Packed::ALL.iter().filter(|form| !matches!(form, Packed::Fcvtl | Packed::Fcvtn)) {
        let ty = F16.vector(8);
        forms.add_named(form, ty, vector_sources(form.word()), form.on(ty));
    }
    for ty in [V2F32, V2F64] {
        for &form in Packed::ALL {
            forms.add_named(form, ty, vector_sources(form.word()), form.on(ty));
        }
        for &form in ByLane::ALL {
            forms.add_named(form, ty, 2, form.on(ty, 1));
        }
    }
    for &form in Across::ALL {
        forms.add_named(form, V4F32, 1, form.word());
    }
    for &form in Lanes::ALL {
        use Lanes::*;
        let types = match form {
            Cnt | Rev16 | Pmul | Pmull => [V8I8, V16I8],
            Urecpe | Ursqrte | Sdot | Udot => [V2I32, V4I32],
            Sqdmulh | Sqrdmulh | Sqrdmlah | Sqrdmlsh | Sqdmull | Sqdmlal | Sqdmlsl => {
                [V2I32, V8I16]
            }
            _ => [V8I8, V8I16],
        };
        for ty in types {
            forms.add_named(form, ty, vector_sources(form.word()), form.on(ty));
        }
        if form.has_lane_form() {
            forms.add_named(form, V4I32, 2, form.by_lane(V4I32, 3));
        }
    }
    for &form in Ternary::ALL {
        forms.add_named(form, V16I8, 3, form.word());
    }
    for &form in Exclusive::ALL {
        forms.add_named(form, I64, 1, form.of(8, false));
    }
    for ty in [V8I8, V16I8] {
        for &form in Bytes::ALL {
            forms.add((form, ty), vector_sources(form.word()), form.on(ty));
        }
        forms.add(("extract from 5", ty), 2, extract_bytes(ty, 5));
    }
    for ty in [V8I8, V4I32] {
        for &form in ShiftLeft::ALL {
            forms.add_named(form, ty, 1, form.by(ty, 3));
        }
        for &form in ShiftRight::ALL {
            use ShiftRight::*;
            let is_for_floats = matches!(form, Scvtf | Ucvtf | Fcvtzs | Fcvtzu);
            if !is_for_floats || ty != V8I8 {
                forms.add_named(form, ty, 1, form.by(ty, 3));
            }
        }
        for &form in Element::ALL {
            let to = match form {
                Element::Smov => I64,
                Element::Umov | Element::DupScalar => ty.element(),
                _ => ty,
            };
            forms.add((form, ty, 3), 1, form.on(to, ty, 3));
        }
        forms.add(("lane 2 from 3", ty), 1, copy_lane(ty, 2, 3));
    }
    for half in
        [0xFF00_00FF_FFFF_0000, 0x2121_2121_2121_2121, 0x2100_2100_2100_2100, 1.5f64.to_bits()]
    {
        forms.add(format_args!("fill {half:#x}"), 0, vector_immediate(half).unwrap());
    }
    for lane in [0x21, 0x21_0000, 0x21_FFFF, !0x2100, 1.5f32.to_bits()] {
        let word = vector_immediate(u64::from(lane) * 0x1_0000_0001).unwrap();
        forms.add(format_args!("fill {lane:#x}"), 0, word);
    }
}

fn accesses(forms: &mut Forms, direction: Direction, ty: Type) {
    let access = Access::new(direction, ty);
    for (indexing, offset) in [(Indexing::None, 32), (Indexing::Before, -32), (Indexing::After, 32)]
    {
        forms.add(
            (direction, ty, indexing, offset),
            1,
            access.immediate(indexing, offset).unwrap(),
        );
        if let Some(pair) = access.pair(indexing, offset, x(4)) {
            forms.add((direction, ty, indexing, offset, "pair"), 1, pair);
        }
    }
    forms.add((direction, ty, -1), 1, access.immediate(Indexing::None, -1).unwrap());
    forms.add((direction, ty, "indexed"), 2, access.indexed(Extend::Uxtx, false));
    forms.add((direction, ty, "scaled"), 2, access.indexed(Extend::Sxtw, true));
    if ty.is_scalar_int() && matches!(direction, Direction::Load | Direction::Store) {
        forms.add((direction, ty, "ordered"), 1, access.ordered());
        match direction {
            Direction::Load => forms.add((direction, ty, "all lanes"), 1, access.all_lanes()),
            _ => forms.add((direction, ty, "lane 1"), 1, access.lane(1)),
        }
    }
}

fn branches(forms: &mut Forms) {
    for &form in System::ALL {
        forms.add_complete(form, form.word());
    }
    for &form in Jump::ALL {
        forms.add_complete(form, form.word());
    }
    for condition in Condition::ALL {
        forms.add_complete(condition, condition.branch());
    }
    let testing = |word: Word| Branch::If(word.registers(x(1), []));
    for (name, branch, reach) in [
        ("always", Branch::Always, 1 << 27),
        ("if less", Branch::If(Condition::Lt.branch()), 1 << 20),
        ("if zero", testing(branch_on_zero(I64, true)), 1 << 20),
        ("if bit 37", testing(branch_on_bit(37, false)), 1 << 15),
        ("address", Branch::Address(x(1)), 1 << 20),
    ] {
        for distance in [reach - 4, reach, -reach, -reach - 4, -1 << 30] {
            let mut bytes = Vec::new();
            branch.encode(branch.size(distance), distance, &mut bytes);
            assert_eq!(bytes.len() as u32, branch.size(distance));
            for &word in bytes.as_chunks().0 {
                forms.add_complete((name, distance), Word(u32::from_le_bytes(word)));
            }
        }
    }
}

#[test]
fn every_form_decodes_as_listed() {
    let mut forms = Forms::default();
    for ty in WORDS {
        integers(&mut forms, ty);
    }
    for ty in [F32, F64] {
        floats(&mut forms, ty);
    }
    vectors(&mut forms);
    for ty in [I8, I16, I32, I64, F16, F32, F64, F128] {
        accesses(&mut forms, Direction::Load, ty);
        accesses(&mut forms, Direction::Store, ty);
    }
    for ty in [I8, I16] {
        accesses(&mut forms, Direction::LoadSigned32, ty);
    }
    for ty in [I8, I16, I32] {
        accesses(&mut forms, Direction::LoadSigned64, ty);
    }
    branches(&mut forms);
    golden::check(Path::new("tests/forms"), "txt", &forms.0);
}

/// What a register holds after these instructions, as the decoder understands them.
fn run(words: &[Word]) -> u64 {
    words.iter().fold(0, |old, word| {
        let instruction = decode(&word.bytes());
        let new = match (instruction.opcode, instruction.operands[1], instruction.operands[2]) {
            (Opcode::MOVZ, Operand::ImmShift(bits, at), _) => u64::from(bits) << at,
            (Opcode::MOVN, Operand::ImmShift(bits, at), _) => !(u64::from(bits) << at),
            (Opcode::MOVK, Operand::ImmShift(bits, at), _) => {
                old & !(0xFFFF << at) | u64::from(bits) << at
            }
            (Opcode::ORR, _, Operand::Immediate(bits)) => bits.into(),
            (Opcode::ORR, _, Operand::Imm64(bits)) => bits,
            _ => panic!("{instruction} makes no constant"),
        };
        if word.0 >> 31 == 1 { new } else { new & u64::from(u32::MAX) }
    })
}

#[test]
fn every_bit_mask_takes_one_instruction() {
    for period in [2, 4, 8, 16, 32, 64] {
        for (ones, rotation) in (1..period).flat_map(|ones| (0..period).map(move |by| (ones, by))) {
            let repeat = u64::MAX / (u64::MAX >> (64 - period));
            let mask = (((1 << ones) - 1) * repeat).rotate_right(rotation);
            assert_eq!(run(&[Logical::Orr.immediate(I64, mask).unwrap()]), mask);
            assert_eq!((moves(mask).len(), run(&moves(mask))), (1, mask));
        }
    }
}

#[test]
fn moves_make_their_constant() {
    let mut rng = Rng::with_seed(0);
    for _ in 0..10_000 {
        let quarter = |value, _| {
            value << 16 | [0, 0xFFFF, 0xFF00, 0x5555, rng.u64(..0x1_0000)][rng.usize(..5)]
        };
        let value = (0..4).fold(0, quarter);
        assert_eq!(run(&moves(value)), value);
    }
}
