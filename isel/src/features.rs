//! Sets of the optional features of an instruction set.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::sync::{Mutex, PoisonError};

/// An extension that some processors of a target have. [`crate::features!`] declares a target's.
pub trait Feature: Copy + 'static {
    const ALL: &'static [Self];

    /// A mask with one bit, which no other feature has.
    fn bit(self) -> u64;
    /// What LLVM's `target-features` calls it.
    fn name(self) -> &'static str;
    /// The features that every processor with this one has, besides those that they imply in turn.
    fn implies(self) -> &'static [Self];
    /// The features that come with this one, but can be removed without it.
    fn brings(self) -> &'static [Self];
}

/// Declares the enum of a target's features, each with its name and what it implies or brings.
#[macro_export]
macro_rules! features {
    ($(#[$doc:meta])* $name:ident {
        $($(#[$about:meta])* $feature:ident $text:literal $(implies $($implied:ident),+)?
            $(brings $brought:ident)?;)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$about])* $feature,)* }

        const _: () = assert!(<$name as $crate::Feature>::ALL.len() <= u64::BITS as usize);

        impl $crate::Feature for $name {
            const ALL: &'static [Self] = &[$(Self::$feature),*];

            #[inline]
            fn bit(self) -> u64 {
                1 << self as u32
            }

            fn name(self) -> &'static str {
                match self { $(Self::$feature => $text,)* }
            }

            fn implies(self) -> &'static [Self] {
                match self { $(Self::$feature => &[$($(Self::$implied),+)?],)* }
            }

            fn brings(self) -> &'static [Self] {
                match self { $(Self::$feature => &[$(Self::$brought)?],)* }
            }
        }
    };
}

/// A set of features that has, with each of its members, all that this implies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FeatureSet<F>(u64, PhantomData<F>);

impl<F: Feature> FeatureSet<F> {
    pub const EMPTY: Self = FeatureSet(0, PhantomData);

    pub fn of(features: impl IntoIterator<Item = F>) -> Self {
        features.into_iter().fold(Self::EMPTY, Self::with)
    }

    #[inline]
    pub fn has(self, feature: F) -> bool {
        self.0 & feature.bit() != 0
    }

    /// Adds `feature`, and all that it implies or brings.
    pub fn with(self, feature: F) -> Self {
        if self.has(feature) {
            return self;
        }
        let added = FeatureSet(self.0 | feature.bit(), PhantomData);
        feature.implies().iter().chain(feature.brings()).copied().fold(added, Self::with)
    }

    /// Removes `feature`, and all that imply it.
    pub fn without(self, feature: F) -> Self {
        if !self.has(feature) {
            return self;
        }
        let removed = FeatureSet(self.0 & !feature.bit(), PhantomData);
        let implies_it = |other: &F| other.implies().iter().any(|it| it.bit() == feature.bit());
        self.iter().filter(implies_it).fold(removed, Self::without)
    }

    /// Applies a list in LLVM's form, such as `+sse4.2,-fma`, from left to right.
    ///
    /// A name that the target does not know is passed over: the target uses no such instruction
    /// either way.
    pub fn changed_by(mut self, list: &str) -> Self {
        for (sign, name) in list.split(',').filter_map(|item| item.split_at_checked(1)) {
            if let Some(&feature) = F::ALL.iter().find(|feature| feature.name() == name) {
                self = if sign == "+" { self.with(feature) } else { self.without(feature) };
            }
        }
        self
    }

    pub fn iter(self) -> impl Iterator<Item = F> {
        F::ALL.iter().copied().filter(move |&feature| self.has(feature))
    }
}

impl<F: Feature> Default for FeatureSet<F> {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl<F: Feature> fmt::Debug for FeatureSet<F> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_set().entries(self.iter().map(F::name)).finish()
    }
}

/// Values that depend on a set of features. Each is made at its first use, and lasts for the process.
pub struct ByFeatures<T: 'static>(Mutex<BTreeMap<u64, &'static T>>);

impl<T> ByFeatures<T> {
    #[expect(clippy::new_without_default, reason = "it is meant for a static")]
    pub const fn new() -> Self {
        ByFeatures(Mutex::new(BTreeMap::new()))
    }

    pub fn get<F>(&self, features: FeatureSet<F>, make: impl FnOnce() -> T) -> &'static T {
        let mut made = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        made.entry(features.0).or_insert_with(|| Box::leak(Box::new(make())))
    }
}

#[cfg(test)]
mod tests {
    use super::FeatureSet;
    use Toy::*;

    features! {
        Toy {
            Base "base";
            Wide "wide" implies Base;
            Count "count";
            Fused "fused" implies Wide, Count;
        }
    }

    #[test]
    fn a_feature_brings_what_it_implies() {
        let set = FeatureSet::<Toy>::EMPTY.changed_by("+fused");
        assert_eq!(set.iter().collect::<Vec<_>>(), [Base, Wide, Count, Fused]);
    }

    #[test]
    fn a_feature_takes_with_it_what_implies_it() {
        let all = FeatureSet::of([Fused]);
        assert_eq!(all.changed_by("-base"), FeatureSet::of([Count]));
        assert_eq!(all.changed_by("-fused"), FeatureSet::of([Wide, Count]));
        assert_eq!(all.changed_by("-base,+wide"), FeatureSet::of([Wide, Count]));
    }

    #[test]
    fn other_names_change_nothing() {
        assert_eq!(FeatureSet::<Toy>::EMPTY.changed_by("+other,,é,+"), FeatureSet::EMPTY);
    }
}
