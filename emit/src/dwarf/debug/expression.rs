//! The bytes of a DWARF expression, in a buffer that is reused. gimli's own take an allocation each,
//! and optimized code has about as many as it has instructions.

use gimli::DwOp;
use gimli::leb128::write::Leb128;
use legato_mir::Symbol;

/// So many registers and numbers have an opcode of their own.
const SHORT_FORMS: u64 = 32;
pub(super) const ADDRESS_BYTES: u8 = 8;

#[derive(Default)]
pub(super) struct Expression {
    pub bytes: Vec<u8>,
    /// The offset of each address, which is blank, and its symbol.
    pub addresses: Vec<(usize, Symbol)>,
}

impl Expression {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.addresses.clear();
    }

    #[inline]
    pub fn op(&mut self, opcode: DwOp) {
        self.bytes.push(opcode.0);
    }

    pub fn op_reg(&mut self, register: u16) {
        self.numbered(gimli::DW_OP_reg0, gimli::DW_OP_regx, register.into());
    }

    pub fn op_breg(&mut self, register: u16, offset: i64) {
        self.numbered(gimli::DW_OP_breg0, gimli::DW_OP_bregx, register.into());
        self.signed(offset);
    }

    pub fn op_fbreg(&mut self, offset: i64) {
        self.op(gimli::DW_OP_fbreg);
        self.signed(offset);
    }

    pub fn op_constu(&mut self, number: u64) {
        self.numbered(gimli::DW_OP_lit0, gimli::DW_OP_constu, number);
    }

    pub fn op_consts(&mut self, number: i64) {
        self.op(gimli::DW_OP_consts);
        self.signed(number);
    }

    pub fn op_addr(&mut self, symbol: Symbol) {
        self.op(gimli::DW_OP_addr);
        self.addresses.push((self.bytes.len(), symbol));
        self.bytes.extend([0; ADDRESS_BYTES as usize]);
    }

    pub fn op_piece(&mut self, bytes: u64) {
        self.op(gimli::DW_OP_piece);
        self.unsigned(bytes);
    }

    pub fn op_bit_piece(&mut self, bits: u64, offset: u64) {
        self.op(gimli::DW_OP_bit_piece);
        self.unsigned(bits);
        self.unsigned(offset);
    }

    #[inline]
    fn numbered(&mut self, first_short: DwOp, long: DwOp, number: u64) {
        if number < SHORT_FORMS {
            self.bytes.push(first_short.0 + number as u8);
        } else {
            self.op(long);
            self.unsigned(number);
        }
    }

    fn unsigned(&mut self, number: u64) {
        self.bytes.extend_from_slice(Leb128::unsigned(number).bytes());
    }

    fn signed(&mut self, number: i64) {
        self.bytes.extend_from_slice(Leb128::signed(number).bytes());
    }
}
