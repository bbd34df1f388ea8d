//! What the tests share: the reference server, and a proxy that rewrites its traffic.

pub mod binary;
pub mod browser;
pub mod faults;
pub mod gateway;
pub mod json_path;
pub mod mutant;
pub mod proxy;
pub mod reference;
pub mod stand_ins;
pub mod wire;

use agents_conformance::outcome::{CheckResult, Run, Verdict};
use tokio_util::task::AbortOnDropHandle;

/// Serves on a free loopback port until the handle is dropped, and returns the URL.
pub async fn serve(router: axum::Router) -> (String, AbortOnDropHandle<()>) {
    use axum::serve::ListenerExt;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.expect("a free port");
    let url = format!("http://{}", listener.local_addr().expect("an address"));
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    let server = tokio::spawn(async { axum::serve(listener, router).await.expect("it serves") });
    (url, AbortOnDropHandle::new(server))
}

/// All that went wrong in a run and that no documented defect explains. Empty if there is nothing.
pub fn troubles(run: &Run) -> String {
    let is_troubled = |check: &&CheckResult| {
        check.has_new_deviation() || matches!(check.verdict, Verdict::Error | Verdict::Inconclusive)
    };
    let lines = run.checks.iter().filter(is_troubled).map(describe).chain(run.leftovers.clone());
    lines.collect::<Vec<_>>().join("\n")
}

/// A result on a few lines, for the message of a failed assertion.
pub fn describe(result: &CheckResult) -> String {
    let mut lines = vec![format!(
        "{} {} {}",
        result.verdict,
        result.id,
        result.reason.as_deref().unwrap_or_default()
    )];
    lines.extend(result.mismatches.iter().take(3).map(|mismatch| {
        let defect = mismatch.defect.as_deref().unwrap_or("unnamed");
        let (subject, expected, actual) = (&mismatch.subject, &mismatch.expected, &mismatch.actual);
        format!("    {} [{defect}] {subject}: expected {expected}, found {actual}", mismatch.clause)
    }));
    lines.extend(result.warnings.iter().map(|warning| format!("    warning: {warning}")));
    lines.join("\n")
}

/// The number in an environment variable, for a longer trial than CI makes.
pub fn setting(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().expect("a number"))
}
