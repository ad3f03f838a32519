//! A local control plane and Git server for tests, the demo and benchmarks.
