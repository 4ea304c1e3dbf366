//! The encodings of each vector instruction, and the choice among them.
//!
//! Selection names an instruction by its mnemonic under AVX, and gives it AVX's operands. The
//! *form* that suits those operands and the processor may be any of three generations:
//!
//! ```text
//! Vpaddd, 128 bits, SSE2        paddd   xmm, xmm/m          the result replaces the first source
//! Vpaddd, 256 bits, AVX2        vpaddd  ymm, ymm, ymm/m
//! Vpaddd, 512 bits, AVX-512     vpaddd  zmm {k}, zmm, zmm/m
//! ```
//!
//! `build/forms.rs` makes the table from the one of iced-x86.

use std::ops::Range;

use iced_x86::{Code, Mnemonic};
use legato_mir::Type;

use crate::{Feature, Features};

include!(concat!(env!("OUT_DIR"), "/forms.rs"));

/// The size of a vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    Xmm,
    Ymm,
    Zmm,
}

impl Width {
    /// The narrowest that holds `ty`.
    #[inline]
    pub const fn of(ty: Type) -> Width {
        match ty.bits() {
            ..=128 => Width::Xmm,
            129..=256 => Width::Ymm,
            _ => Width::Zmm,
        }
    }

    #[inline]
    pub const fn bytes(self) -> usize {
        16 << self as u32
    }

    pub fn half(self) -> Option<Width> {
        match self {
            Width::Xmm => None,
            Width::Ymm => Some(Width::Xmm),
            Width::Zmm => Some(Width::Ymm),
        }
    }

    /// A type that fills it.
    #[inline]
    pub const fn ty(self) -> Type {
        Type::I8.vector(self.bytes() as u32)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// That of SSE.
    Legacy,
    /// That of AVX.
    Vex,
    /// That of AVX-512.
    Evex,
}

/// What an operand of a form is. See also [`Form::memory_at`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Absent,
    Xmm,
    Ymm,
    Zmm,
    Mask,
    Dword,
    Qword,
    Memory,
    /// Memory whose index is a vector, for a gather or a scatter.
    IndexedByXmm,
    IndexedByYmm,
    IndexedByZmm,
}

impl Kind {
    /// That of the vector register, or of the index.
    #[inline]
    pub fn width(self) -> Option<Width> {
        match self {
            Kind::Xmm | Kind::IndexedByXmm => Some(Width::Xmm),
            Kind::Ymm | Kind::IndexedByYmm => Some(Width::Ymm),
            Kind::Zmm | Kind::IndexedByZmm => Some(Width::Zmm),
            _ => None,
        }
    }
}

/// What selection has for an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Vector,
    Mask,
    Dword,
    Qword,
    Memory,
}

#[derive(Debug)]
pub struct Form {
    pub code: Code,
    pub encoding: Encoding,
    /// That of its widest operand.
    pub width: Width,
    /// Without the immediate.
    pub operands: [Kind; 4],
    pub has_immediate: bool,
    /// The operand that may be in memory, and how much it reads or writes there.
    pub memory_at: Option<u8>,
    pub memory_bytes: u8,
    features: [Option<Feature>; 3],
}

impl Form {
    #[inline]
    pub fn operand_count(&self) -> usize {
        self.operands.iter().take_while(|&&kind| kind != Kind::Absent).count()
    }

    /// The first feature that it needs and that is not among `features`.
    #[inline]
    pub fn missing_feature(&self, features: Features) -> Option<Feature> {
        self.features.iter().flatten().copied().find(|&feature| !features.has(feature))
    }

    /// Whether SSE faults unless its operand in memory is aligned. Some moves do not.
    #[inline]
    pub fn needs_alignment(&self) -> bool {
        self.encoding == Encoding::Legacy && usize::from(self.memory_bytes) == Width::Xmm.bytes()
    }

    #[inline]
    fn takes<'a>(&self, classes: impl Iterator<Item = &'a Class>) -> bool {
        let mut count = 0;
        for (index, (&class, &kind)) in (0..).zip(classes.zip(&self.operands)) {
            let fits = match class {
                Class::Vector => matches!(kind, Kind::Xmm | Kind::Ymm | Kind::Zmm),
                Class::Mask => kind == Kind::Mask,
                Class::Dword => kind == Kind::Dword,
                Class::Qword => kind == Kind::Qword,
                Class::Memory => self.memory_at == Some(index) || kind == Kind::Memory,
            };
            if !fits {
                return false;
            }
            count += 1;
        }
        count == self.operand_count()
    }
}

/// The place of a form in the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FormId(u16);

impl FormId {
    #[inline]
    pub fn get(self) -> &'static Form {
        &FORMS[usize::from(self.0)]
    }
}

/// What selection asks for.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub mnemonic: Mnemonic,
    pub width: Width,
    /// The result comes first.
    pub operands: &'a [Class],
    pub has_immediate: bool,
    /// Whether it has a mask or a rounding mode.
    pub needs_evex: bool,
}

#[derive(Clone, Copy)]
pub struct Choice {
    pub form: FormId,
    /// Whether the form lacks the second operand, and reads that from the first.
    pub is_two_address: bool,
}

impl Request<'_> {
    /// The shortest form that a processor with `features` has. Under AVX it is one of SSE only if
    /// there is no other, since mixing the two is slow.
    #[inline]
    pub fn available(&self, features: Features) -> Option<Choice> {
        let avoids_legacy = features.has(Feature::Avx);
        let mut last_resort = None;
        for form in forms_of(self.mnemonic).map(FormId) {
            if let Some(choice) = self.fit(form)
                && form.get().missing_feature(features).is_none()
            {
                if !avoids_legacy || form.get().encoding != Encoding::Legacy {
                    return Some(choice);
                }
                last_resort = last_resort.or(Some(choice));
            }
        }
        last_resort
    }

    /// The same, or else the first form of any processor: a test of the processor may guard an
    /// intrinsic whose feature the function lacks.
    #[inline]
    pub fn choose(&self, features: Features) -> Choice {
        let any = || forms_of(self.mnemonic).find_map(|form| self.fit(FormId(form)));
        self.available(features).or_else(any).unwrap_or_else(|| panic!("no form suits {self:?}"))
    }

    #[inline]
    fn fit(&self, id: FormId) -> Option<Choice> {
        let form = id.get();
        if form.width != self.width
            || form.has_immediate != self.has_immediate
            || self.needs_evex && form.encoding != Encoding::Evex
        {
            return None;
        }
        if form.takes(self.operands.iter()) {
            return Some(Choice { form: id, is_two_address: false });
        }
        let [result @ Class::Vector, Class::Vector, others @ ..] = self.operands else {
            return None;
        };
        let fits =
            form.encoding == Encoding::Legacy && form.takes([result].into_iter().chain(others));
        fits.then_some(Choice { form: id, is_two_address: true })
    }
}
