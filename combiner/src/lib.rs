//! The optimizations that no target knows of.

mod promote;

pub use promote::Promoter;
