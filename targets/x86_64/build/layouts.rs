//! The table of `src/encode/direct.rs`: the bytes of each instruction that needs no VEX or EVEX prefix.

use iced_x86::{
    Code, EncodingKind, MandatoryPrefix, OpCodeInfo, OpCodeOperandKind, OpCodeTableKind,
};

/// Where an operand is encoded.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// In a field of ModRM.
    Reg,
    Rm,
    Opcode,
    Implied,
    /// With so many bytes.
    Immediate(u8),
}

pub fn table() -> String {
    let mut rows: Vec<Option<String>> = Code::values().map(layout).collect();
    while rows.pop_if(|row| row.is_none()).is_some() {}
    let mut table = format!("static LAYOUTS: [Option<Layout>; {}] = [\n", rows.len());
    for row in rows {
        table += &row.map_or("None,\n".into(), |layout| format!("Some({layout}),\n"));
    }
    table + "];\n"
}

/// The `Layout` of `code` as Rust, unless it is of a rare shape.
fn layout(code: Code) -> Option<String> {
    let info = code.op_code();
    let is_plain = code.encoding() == EncodingKind::Legacy
        && info.is_instruction()
        && info.mode64()
        && info.op_code_len() == 1
        && info.address_size() == 0
        && !info.is_rm_group()
        && !info.fwait();
    if !is_plain {
        return None;
    }
    let kinds = info.op_kinds();
    let mut places = kinds.iter().map(|&kind| place(kind)).collect::<Option<Vec<_>>>()?;
    let mut immediate_len = 0;
    if let Some(&Place::Immediate(len)) = places.last() {
        immediate_len = len;
        places.pop();
    }
    while places.pop_if(|place| *place == Place::Implied).is_some() {}
    let from = |index: usize| if is_byte(kinds[index]) { 4 } else { 8 };
    let (shape, needs_rex_from) = match places[..] {
        [Place::Rm] => (format!("Group({})", info.group_index().max(0)), [8, from(0)]),
        _ if info.is_group() => return None,
        [Place::Reg, Place::Rm] => ("Pair { is_register_first: true }".into(), [from(0), from(1)]),
        [Place::Rm, Place::Reg] => ("Pair { is_register_first: false }".into(), [from(1), from(0)]),
        [Place::Opcode] => ("InOpcode { has_register: true }".into(), [from(0), 8]),
        [] => ("InOpcode { has_register: false }".into(), [8, 8]),
        _ => return None,
    };
    let mut bytes = match info.table() {
        OpCodeTableKind::Normal => vec![],
        OpCodeTableKind::T0F => vec![0x0f],
        OpCodeTableKind::T0F38 => vec![0x0f, 0x38],
        OpCodeTableKind::T0F3A => vec![0x0f, 0x3a],
        _ => return None,
    };
    bytes.push(info.op_code());
    let opcode = bytes.iter().rev().fold(0, |later, byte| later << 8 | byte);
    let is_wide_anyway =
        info.default_op_size64() || info.force_op_size64() || info.intel_force_op_size64();
    let rex = if info.operand_size() == 64 && !is_wide_anyway { 0x48 } else { 0 };
    Some(format!(
        "Layout {{ opcode: {opcode:#x}, opcode_len: {}, prefix: {:#x}, rex: {rex:#x}, \
         shape: Shape::{shape}, needs_rex_from: {needs_rex_from:?}, \
         immediate_len: {immediate_len} }}",
        bytes.len(),
        prefix(info)?,
    ))
}

/// The one prefix before REX, or zero. `None` if there are two.
fn prefix(info: &OpCodeInfo) -> Option<u8> {
    let mandatory = match info.mandatory_prefix() {
        MandatoryPrefix::P66 => 0x66,
        MandatoryPrefix::PF2 => 0xf2,
        MandatoryPrefix::PF3 => 0xf3,
        _ => 0,
    };
    if info.operand_size() == 16 { (mandatory == 0).then_some(0x66) } else { Some(mandatory) }
}

fn place(kind: OpCodeOperandKind) -> Option<Place> {
    use OpCodeOperandKind::*;
    Some(match kind {
        r8_reg | r16_reg | r32_reg | r64_reg | xmm_reg => Place::Reg,
        r8_or_mem | r16_or_mem | r32_or_mem | r64_or_mem | xmm_or_mem => Place::Rm,
        r16_rm | r32_rm | r64_rm | xmm_rm | mem => Place::Rm,
        r8_opcode | r16_opcode | r32_opcode | r64_opcode => Place::Opcode,
        al | ax | eax | rax | cl | imm8_const_1 => Place::Implied,
        imm8 | imm8sex16 | imm8sex32 | imm8sex64 => Place::Immediate(1),
        imm16 => Place::Immediate(2),
        imm32 | imm32sex64 => Place::Immediate(4),
        imm64 => Place::Immediate(8),
        _ => return Option::None,
    })
}

fn is_byte(kind: OpCodeOperandKind) -> bool {
    use OpCodeOperandKind::*;
    matches!(kind, r8_reg | r8_or_mem | r8_opcode)
}
