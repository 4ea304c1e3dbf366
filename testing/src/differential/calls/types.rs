//! C's types, and their layout.

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool,
    Signed(u32),
    Unsigned(u32),
    Pointer,
    /// An IEEE format of so many bits.
    Float(u32),
    X87,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Attribute {
    None,
    Packed,
    Aligned(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CType {
    Scalar(Scalar),
    Vector(Scalar, u32),
    Array(Box<CType>, u32),
    Struct(Vec<CType>, Attribute),
}

impl Scalar {
    pub fn size(self) -> u32 {
        match self {
            Scalar::Bool => 1,
            Scalar::Signed(bits) | Scalar::Unsigned(bits) | Scalar::Float(bits) => bits / 8,
            Scalar::Pointer => 8,
            Scalar::X87 => 16,
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Scalar::Bool | Scalar::Signed(_) | Scalar::Unsigned(_))
    }

    /// Fills `bytes` with a valid value. Floats are finite, since a signalling NaN need not survive a
    /// move.
    fn randomize(self, rng: &mut Rng, bytes: &mut [u8]) {
        rng.fill(bytes);
        match self {
            Scalar::Bool => bytes[0] &= 1,
            // The exponent's highest bit is clear.
            Scalar::Float(_) => bytes[bytes.len() - 1] &= !0x40,
            Scalar::X87 => {
                // The stored leading one is set, and the exponent is near its bias.
                bytes[7] |= 0x80;
                bytes[9] = bytes[9] & 0x80 | 0x3f;
            }
            _ => {}
        }
    }
}

impl CType {
    pub const INT: CType = CType::Scalar(Scalar::Signed(32));

    /// The scalar, if this is an integer.
    pub fn integer(&self) -> Option<Scalar> {
        match *self {
            CType::Scalar(scalar) if scalar.is_integer() => Some(scalar),
            _ => None,
        }
    }

    pub fn size(&self) -> u32 {
        match self {
            CType::Scalar(scalar) => scalar.size(),
            CType::Vector(scalar, lanes) => scalar.size() * lanes,
            CType::Array(element, length) => element.size() * length,
            CType::Struct(..) => {
                let end = self.members().last().map_or(0, |(offset, last)| offset + last.size());
                end.next_multiple_of(self.align())
            }
        }
    }

    pub fn align(&self) -> u32 {
        match self {
            CType::Struct(_, Attribute::Aligned(align)) => self.natural_align().max(*align),
            _ => self.natural_align(),
        }
    }

    /// The alignment but for an `aligned` attribute of the type itself.
    pub fn natural_align(&self) -> u32 {
        match self {
            CType::Scalar(_) | CType::Vector(..) => self.size(),
            CType::Array(element, _) => element.align(),
            CType::Struct(_, Attribute::Packed) => 1,
            CType::Struct(fields, _) => fields.iter().map(CType::align).max().unwrap_or(1),
        }
    }

    /// The fields or the elements, with their offsets.
    pub fn members(&self) -> Vec<(u32, &CType)> {
        match self {
            CType::Scalar(_) | CType::Vector(..) => Vec::new(),
            CType::Array(element, length) => {
                (0..*length).map(|index| (index * element.size(), &**element)).collect()
            }
            CType::Struct(fields, attribute) => {
                let mut end = 0u32;
                let mut members = Vec::new();
                for field in fields {
                    let align = if *attribute == Attribute::Packed { 1 } else { field.align() };
                    let offset = end.next_multiple_of(align);
                    end = offset + field.size();
                    members.push((offset, field));
                }
                members
            }
        }
    }

    /// The scalars and vectors in it, with their offsets.
    pub fn leaves(&self) -> Vec<(u32, &CType)> {
        if let CType::Scalar(_) | CType::Vector(..) = self {
            return vec![(0, self)];
        }
        let mut leaves = Vec::new();
        for (start, member) in self.members() {
            leaves.extend(member.leaves().into_iter().map(|(offset, leaf)| (start + offset, leaf)));
        }
        leaves
    }

    pub fn has_empty_array(&self) -> bool {
        matches!(self, CType::Array(_, 0))
            || self.members().iter().any(|(_, member)| member.has_empty_array())
    }

    /// The ranges of bytes that are not padding.
    pub fn significant_bytes(&self) -> Vec<std::ops::Range<u32>> {
        let range = |(offset, leaf): (u32, &CType)| match leaf {
            CType::Scalar(Scalar::X87) => offset..offset + 10,
            _ => offset..offset + leaf.size(),
        };
        self.leaves().into_iter().map(range).collect()
    }

    pub fn random_bytes(&self, rng: &mut Rng) -> Vec<u8> {
        let mut bytes = vec![0; self.size() as usize];
        for (offset, leaf) in self.leaves() {
            let (CType::Scalar(scalar) | CType::Vector(scalar, _)) = *leaf else { unreachable!() };
            let own = &mut bytes[offset as usize..][..leaf.size() as usize];
            for lane in own.chunks_mut(scalar.size() as usize) {
                scalar.randomize(rng, lane);
            }
        }
        bytes
    }
}

/// A value, with the bytes that it has when the case runs.
#[derive(Clone, Debug)]
pub struct Datum {
    pub ty: CType,
    pub bytes: Vec<u8>,
}

impl Datum {
    /// The number that an integer stands for.
    pub fn number(&self) -> i128 {
        let is_signed = matches!(self.ty, CType::Scalar(Scalar::Signed(_)));
        let is_negative = is_signed && self.bytes[self.bytes.len() - 1] >= 0x80;
        let mut bytes = [if is_negative { 0xff } else { 0 }; 16];
        bytes[..self.bytes.len()].copy_from_slice(&self.bytes);
        i128::from_le_bytes(bytes)
    }

    /// The low bits of `number`, as an integer of this type.
    pub fn wrapping(ty: CType, number: i128) -> Datum {
        let number = if ty == CType::Scalar(Scalar::Bool) { number & 1 } else { number };
        Datum { bytes: number.to_le_bytes()[..ty.size() as usize].to_vec(), ty }
    }
}
