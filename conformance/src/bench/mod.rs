//! A black-box benchmark of the event log, which verifies every event that it counts.
//!
//! Each workload is an operation that the driver repeats and times. What a run makes and spends is tracked, as in a
//! check. The repeated requests are unrecorded calls, which keep no evidence.

mod collector;
mod compare;
mod driver;
mod enqueue;
mod follower;
mod histogram;
mod listing;
mod pages;
mod plan;
mod prepare;
mod produce;
mod recorder;
mod replay;
mod results;
mod run;
mod schedule;
mod verify;

pub use compare::EarlierReport;
pub use histogram::{Latency, LatencyHistogram};
pub use plan::{BenchPlan, Load, Workload};
pub use results::{
    BenchReport, Bottleneck, Comparison, Fault, FaultKind, Measurement, Metric, MetricChange,
    MetricVerdict, WorkloadResult, WorkloadStatus,
};
pub use run::run;
pub use schedule::Schedule;
