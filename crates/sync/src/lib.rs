//! The sync step function.
