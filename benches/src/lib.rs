//! Benchmarks of the reference's event log.
