//! How the lowering sees metadata. Kinds, fields and keywords have the names that LLVM's language
//! reference gives them.
//!
//! Debug information never changes what a program does, so what is malformed in it counts as absent.

use legato_mir::debug::Constant;
use smallvec::SmallVec;

use super::debug::flags;

/// The identity of a node. Only the reader knows what the number means.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct NodeId(pub u64);

/// A member of a tuple.
#[derive(Clone, Copy, PartialEq)]
pub enum Item<'m> {
    Node(NodeId),
    String(&'m [u8]),
    Integer { bits: u32, value: i64 },
    Other,
}

pub type Items<'m> = SmallVec<[Item<'m>; 5]>;

/// What a `DILocation` says.
#[derive(Clone, Copy)]
pub struct DebugLocation {
    pub scope: NodeId,
    pub inlined_at: Option<NodeId>,
    pub line: u32,
    pub column: u32,
}

impl DebugLocation {
    #[inline]
    pub fn of(node: &impl Node) -> Option<DebugLocation> {
        Some(DebugLocation {
            scope: node.id("scope")?,
            inlined_at: node.id("inlinedAt"),
            line: node.number("line").unwrap_or(0),
            column: node.number("column").unwrap_or(0),
        })
    }
}

/// All metadata of a module.
pub trait Metadata {
    type Node<'m>: Node
    where
        Self: 'm;

    /// The nodes that stand at the top level, in any order, each with its kind. Locations and
    /// tuples, which are most nodes, are left out.
    fn all(&self) -> impl ExactSizeIterator<Item = (NodeId, &str)>;

    /// The members of `!llvm.dbg.cu`.
    fn units(&self) -> Vec<NodeId>;

    fn node(&self, id: NodeId) -> Option<Self::Node<'_>>;

    /// What a `DILocation` says. Most nodes are such.
    fn location(&self, id: NodeId) -> Option<DebugLocation>;
}

/// One node, such as a `DILocation`. A field that it lacks is `None` or empty.
pub trait Node: Sized {
    /// Empty for a tuple.
    fn kind(&self) -> &str;

    /// A constant such as `DW_TAG_member`.
    fn keyword(&self, field: &str) -> &str;

    fn number<T: TryFrom<i128>>(&self, field: &str) -> Option<T>;

    fn string(&self, field: &str) -> String;

    /// A constant with its type, such as `i32 7`, or the value of an enumerator, which counts as
    /// one of 128 bits.
    fn constant(&self, field: &str) -> Option<Constant>;

    fn boolean(&self, field: &str) -> Option<bool>;

    #[inline(always)]
    fn is_true(&self, field: &str) -> bool {
        self.boolean(field) == Some(true)
    }

    /// The bits of `flags` or `spFlags`. Of those that [`flags::named`] lacks, any may be missing.
    fn flags(&self, field: &str) -> u32;

    /// Whether the field `flags` has one such as `DIFlagArtificial`.
    #[inline(always)]
    fn has_flag(&self, flag: &str) -> bool {
        self.flags("flags") & flags::named(flag) != 0
    }

    /// The node that a field refers to.
    fn id(&self, field: &str) -> Option<NodeId>;

    fn child(&self, field: &str) -> Option<Self>;

    /// The members of the tuple that a field refers to; `None` for each that is null.
    fn ids(&self, field: &str) -> Vec<Option<NodeId>>;

    /// The items of a `DIExpression`, as bitcode numbers them.
    fn operations(&self) -> impl Iterator<Item = u64>;
}
