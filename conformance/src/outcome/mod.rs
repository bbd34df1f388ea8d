//! The one result model. Every report renders a [`Run`], and the JSON report is its serialisation.
//!
//! Nothing in it holds a key, a secret or a signed URL. Its text is otherwise what the deployment sent, so each
//! report escapes it for its own format.

mod audit;
mod baseline;
mod capability;
mod check;
mod diagnosis;
mod earlier_run;
mod exchange;
mod exit_status;
mod exploration;
mod kept;
mod matrix;
mod run;
mod stop;

pub use audit::{Audit, AuditSource, HarmKind, HarmTotal, RecordCounts};
pub use baseline::{Accepted, BaselineReview, Change, ChangeKind, Difference, DifferenceKind};
pub use capability::Capability;
pub use check::{CheckResult, Figure, Mismatch, Verdict};
pub use diagnosis::{Diagnosis, RunFinding};
pub use earlier_run::EarlierRun;
pub use exchange::{Exchange, Flaw, Header, RecordedRequest, RecordedResponse};
pub use exit_status::ExitStatus;
pub use exploration::{Exploration, RouteCoverage};
pub use kept::Kept;
pub use matrix::{WINDOWS, WindowCell, WindowMatrix};
pub use run::{CallCounts, Options, Retry, Run, SCHEMA_VERSION, TargetInfo};
pub use stop::Stop;
