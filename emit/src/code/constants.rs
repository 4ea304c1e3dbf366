//! Read-only bytes that code loads.

/// An entry of a [`ConstantPool`]. Its size is a power of two, and it is aligned to that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constant {
    start: u32,
    size: u32,
}

impl Constant {
    pub fn size(self) -> u32 {
        self.size
    }
}

/// The constants of one function. Equal ones are merged later, with those of all other functions.
#[derive(Clone, Debug, Default)]
pub struct ConstantPool(Vec<u8>);

impl ConstantPool {
    pub fn add(&mut self, bytes: &[u8]) -> Constant {
        debug_assert!(bytes.len().is_power_of_two());
        let start = self.0.len() as u32;
        self.0.extend_from_slice(bytes);
        Constant { start, size: bytes.len() as u32 }
    }

    pub fn bytes(&self, constant: Constant) -> &[u8] {
        &self.0[constant.start as usize..][..constant.size as usize]
    }

    /// The digits of a constant as one number.
    pub fn hexadecimal(&self, constant: Constant) -> String {
        self.bytes(constant).iter().rev().map(|byte| format!("{byte:02x}")).collect()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
