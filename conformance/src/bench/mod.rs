//! A black-box benchmark of the event log, which verifies every event that it counts.
//!
//! Each workload is an operation that is repeated and timed, in rounds that take turns with those of the others. What a
//! run makes and spends is tracked, as in a check. The repeated requests are unrecorded calls, which keep no evidence.

mod budget;
mod collector;
mod comparison;
mod driver;
mod earlier;
mod enqueue;
mod estimate;
mod follower;
mod histogram;
mod interval;
mod listing;
mod machine;
mod measurement;
mod pages;
mod pair;
mod plan;
mod prepare;
mod produce;
mod recorder;
mod replay;
mod results;
mod rounds;
mod run;
mod schedule;
mod series;
mod verify;

pub use comparison::{Comparison, Metric, MetricChange, MetricVerdict};
pub use earlier::EarlierReport;
pub use estimate::{Estimate, EstimatedCount};
pub use histogram::{Latency, LatencyHistogram};
pub use measurement::{Bottleneck, Measurement, Round, Shortfall};
pub use plan::{BenchPlan, Load, Workload};
pub use results::{BenchReport, Fault, FaultKind, WorkloadResult, WorkloadStatus};
pub use run::run;
pub use schedule::Schedule;
