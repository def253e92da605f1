//! The list languages through their public interface.

mod cells;
mod conformance;
mod syntax;
