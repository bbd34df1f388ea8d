//! `audit`: it names what the records show, raises no false alarm, only reads, and shows nothing private.

mod alarms;
mod findings;
mod history;
mod privacy;
mod recordings;
mod safety;

use agents_conformance::audit::{self, Scope};
use agents_conformance::outcome::{Audit, ExitStatus, Run};

use crate::support::reference::client;
use crate::support::troubles;

fn everything() -> Scope {
    Scope { user_id: None, agents: Vec::new(), requests: 300 }
}

async fn audit(url: &str, key: &str, scope: Scope) -> Run {
    audit::of_deployment(&client(url, key), &scope, &Default::default()).await
}

fn summary(run: &Run) -> &Audit {
    run.audit.as_ref().expect("the report of an audit")
}

#[track_caller]
fn assert_names_nothing(run: &Run) {
    assert_eq!((troubles(run), &run.defects[..]), (String::new(), &[][..]));
    assert_eq!((run.exit_status, &summary(run).harm[..]), (ExitStatus::Conforms, &[][..]));
}
