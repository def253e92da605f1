//! The list languages through their public interface.

mod conformance;
mod syntax;
