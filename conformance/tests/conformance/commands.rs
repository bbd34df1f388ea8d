//! `list`, `explain`, `completions`, and where `check` puts its output.

use agents_conformance::checks::catalogue;
use rstest::rstest;

use crate::support::binary::{finish, harness, harness_at};

async fn stdout(args: &[&str]) -> String {
    let ended = finish(harness(args)).await;
    assert_eq!((ended.status, &*ended.stderr), (Some(0), ""));
    ended.stdout
}

async fn listed(args: &[&str]) -> Vec<String> {
    stdout(args).await.lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn list_prints_a_line_for_each_thing_with_its_id_first() {
    assert!(listed(&["list"]).await.iter().eq(catalogue().iter().map(|check| &check.id)));
    assert!(
        listed(&["list", "clauses"])
            .await
            .iter()
            .eq(agents_fixtures::clauses().map(|clause| &clause.id))
    );
    assert_eq!(listed(&["list", "defects"]).await.len(), 27);
    assert_eq!(listed(&["list", "--only", "events/kind-filter"]).await, ["events/kind-filter"]);
}

#[rstest]
#[case("EVENTS/kind-filter", &["CHECK events/kind-filter", "EVENT-3", "kind-filter-ignored", "model task"])]
#[case("event-3", &["CLAUSE EVENT-3", "https://usenaive.ai/docs/", "kind-filter-ignored", "events/kind-filter"])]
#[case("EVENT-10", &["our choice", "no deployment is failed"])]
#[case("Kind-Filter-Ignored", &["DEFECT kind-filter-ignored", "102 events", "events/kind-filter"])]
#[tokio::test]
async fn explain_ties_checks_clauses_and_defects_together(
    #[case] id: &str,
    #[case] parts: &[&str],
) {
    let text = stdout(&["explain", id]).await;
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
}

#[rstest]
#[case(&["explain", "events/kind-fliter"], "did you mean events/kind-filter?")]
#[case(&["explain", "BUGDET-6"], "did you mean BUDGET-6?")]
#[case(&["repro", "mode-coersed"], "did you mean mode-coerced?")]
#[case(&["repro", "mode-coerced", "--script", "--user-id", "u1"], "cannot be used with")]
#[case(&["list", "defects", "--only", "events/*"], "checks alone")]
#[tokio::test]
async fn a_mistake_exits_2_and_says_what_to_do(#[case] args: &[&str], #[case] hint: &str) {
    let ended = finish(harness(args)).await;
    assert!(ended.status == Some(2) && ended.stderr.contains(hint), "{ended:#?}");
}

#[tokio::test]
async fn completions_know_the_options_and_the_defects() {
    for shell in ["bash", "zsh"] {
        let script = stdout(&["completions", shell]).await;
        assert!(
            script.contains("--write-baseline") && script.contains("kind-filter-ignored"),
            "{shell}"
        );
    }
}

#[tokio::test]
async fn a_log_gets_plain_lines_and_colour_only_on_request() {
    let run = |variables: &[&str]| {
        let mut command =
            harness(&["check", "--only", "events/kind-filter", "--defect", "kind-filter-ignored"]);
        command.env_remove("NO_COLOR").envs(variables.iter().map(|name| (name, "1")));
        finish(command)
    };
    let plain = run(&[]).await;
    assert_eq!(plain.stderr, "DEFECT kind-filter-ignored  The event log ignores `kind`\n");
    assert!(plain.stdout.contains("102 events") && !plain.stdout.contains('\x1b'), "{plain:#?}");
    assert!(run(&["CLICOLOR_FORCE"]).await.stdout.contains('\x1b'));
    assert!(!run(&["CLICOLOR_FORCE", "NO_COLOR"]).await.stdout.contains('\x1b'));
}

#[tokio::test]
async fn check_writes_each_report_that_is_asked_for() {
    let folder = tempfile::tempdir().unwrap();
    let reports =
        [("json", "{"), ("junit", "<?xml"), ("html", "<!doctype html>"), ("markdown", "## ")];
    let mut command = harness(&["check", "--only", "events/kind-filter"]);
    command
        .current_dir(&folder)
        .args(reports.iter().flat_map(|(name, _)| [format!("--{name}"), (*name).to_owned()]));
    assert_eq!(finish(command).await.status, Some(0));
    for (name, start) in reports {
        assert!(
            std::fs::read_to_string(folder.path().join(name)).unwrap().starts_with(start),
            "{name}"
        );
    }
}

#[rstest]
#[case(&["--json", "new.json", "--html", "missing/report.html"], "cannot write missing/report.html")]
#[case(&["--junit", "."], "cannot write .")]
#[case(&["--json", "same", "--html", "./same"], "named twice")]
#[case(&["--baseline", "known.toml", "--json", "known.toml"], "named twice")]
#[case(&["--baseline", "missing.toml"], "cannot read the baseline missing.toml")]
#[case(&["--write-baseline", "notes.txt"], "cannot read the baseline notes.txt")]
#[tokio::test]
async fn a_bad_path_is_refused_before_any_request_and_changes_no_file(
    #[case] options: &[&str],
    #[case] cause: &str,
) {
    let folder = tempfile::tempdir().unwrap();
    let files = [("known.toml", "version = 1\n"), ("notes.txt", "Buy milk.\n")];
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command =
        harness_at(&format!("http://{}", listener.local_addr().unwrap()), "nv_sk_test", &["check"]);
    command.current_dir(&folder).args(options);

    let ended = finish(command).await;
    assert!(ended.status == Some(2) && ended.stderr.contains(cause), "{ended:#?}");
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err(), "a request was sent");
    assert_eq!(folder.path().read_dir().unwrap().count(), files.len());
    for (name, text) in files {
        assert_eq!(std::fs::read_to_string(folder.path().join(name)).unwrap(), text);
    }
}
