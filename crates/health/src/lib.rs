//! The health of one object.
