//! Revisions and immutable trees from Git.
