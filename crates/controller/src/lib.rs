//! The Application loop.
