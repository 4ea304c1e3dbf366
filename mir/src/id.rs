//! Typed 32-bit indices, and the flat tables that they point into.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut, Range};

/// A dense index. `Option` of one is no larger than the index itself.
pub trait Id: Copy + Eq + 'static {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Declares an [`Id`] type that prints as `prefix` and its index.
#[macro_export]
macro_rules! id {
    ($(#[$doc:meta])* $visibility:vis $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(std::num::NonZeroU32);

        impl $name {
            pub const FIRST: Self = Self(std::num::NonZeroU32::MIN);
        }

        impl $crate::Id for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(std::num::NonZeroU32::MIN.saturating_add(index as u32))
            }

            #[inline]
            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                write!(f, concat!($prefix, "{}"), $crate::Id::index(*self))
            }
        }
    };
}

id!(
    /// A virtual register: an SSA value.
    pub Reg, "%"
);
id!(
    /// An instruction. Indices only grow, so the instructions that a step made form a range.
    pub Inst, "inst."
);
id!(
    /// A basic block.
    pub Block, "bb."
);
id!(
    /// A piece of a function's stack frame.
    pub Slot, "slot."
);
id!(
    /// What a `G_CALL` calls, and how.
    pub CallSite, "call."
);
id!(
    /// The text of a `G_INLINE_ASM`.
    pub AssemblySite, "assembly."
);
id!(
    /// A function, a global or a label of a module.
    pub Symbol, "symbol."
);

/// A vector indexed by one kind of [`Id`].
#[derive(Debug, PartialEq)]
pub struct IdVec<I, T> {
    items: Vec<T>,
    id: PhantomData<I>,
}

impl<I: Id, T> IdVec<I, T> {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { items: Vec::with_capacity(capacity), id: PhantomData }
    }

    pub fn reserve(&mut self, additional: usize) {
        self.items.reserve(additional);
    }

    #[inline]
    pub fn push(&mut self, item: T) -> I {
        self.items.push(item);
        I::new(self.items.len() - 1)
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + ExactSizeIterator + use<I, T> {
        (0..self.items.len()).map(I::new)
    }

    pub fn enumerate(&self) -> impl DoubleEndedIterator<Item = (I, &T)> {
        self.ids().zip(&self.items)
    }

    pub fn truncate(&mut self, len: usize) {
        self.items.truncate(len);
    }

    pub fn clear(&mut self) {
        self.items.clear();
    }
}

impl<I, T: Clone> IdVec<I, T> {
    pub fn filled(len: usize, value: T) -> Self {
        Self { items: vec![value; len], id: PhantomData }
    }

    /// Makes this a table of `len` copies of `value`, in the memory that it already has.
    pub fn reset(&mut self, len: usize, value: T) {
        self.items.clear();
        self.items.resize(len, value);
    }

    /// Extends the table to `len` items, if it is shorter.
    pub fn grow(&mut self, len: usize, value: T) {
        if self.items.len() < len {
            self.items.resize(len, value);
        }
    }
}

impl<I, T> Default for IdVec<I, T> {
    fn default() -> Self {
        Self { items: Vec::new(), id: PhantomData }
    }
}

impl<I, T: Clone> Clone for IdVec<I, T> {
    fn clone(&self) -> Self {
        Self { items: self.items.clone(), id: PhantomData }
    }

    fn clone_from(&mut self, source: &Self) {
        self.items.clone_from(&source.items);
    }
}

impl<I, T> Extend<T> for IdVec<I, T> {
    fn extend<Items: IntoIterator<Item = T>>(&mut self, items: Items) {
        self.items.extend(items);
    }
}

impl<I, T> Deref for IdVec<I, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<I, T> DerefMut for IdVec<I, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

impl<I: Id, T> Index<I> for IdVec<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.items[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for IdVec<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.items[id.index()]
    }
}

/// A run of items in a pool: a slice that borrows nothing.
#[derive(Debug, PartialEq, Eq)]
pub struct List<T> {
    start: u32,
    len: u32,
    item: PhantomData<T>,
}

impl<T> List<T> {
    pub const EMPTY: Self = Self { start: 0, len: 0, item: PhantomData };

    /// Appends `items` to `pool`.
    #[inline]
    pub fn new(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = pool.len();
        pool.extend(items);
        Self::since(pool, start)
    }

    /// All that `pool` has gained since it held `start` items.
    #[inline]
    pub fn since(pool: &[T], start: usize) -> Self {
        Self { start: start as u32, len: (pool.len() - start) as u32, item: PhantomData }
    }

    /// At most the first `len` items.
    #[inline]
    pub fn truncated(self, len: usize) -> Self {
        Self { len: self.len.min(len as u32), ..self }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }

    #[inline]
    pub fn len(self) -> usize {
        self.len as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }
}

impl<T> Clone for List<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for List<T> {}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self::EMPTY
    }
}
