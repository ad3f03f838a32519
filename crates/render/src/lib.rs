//! A tree of files to manifests.
