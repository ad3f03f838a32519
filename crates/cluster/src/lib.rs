//! Cluster connections, discovery, the live index and writes.
