use agents_conformance::outcome::Verdict::{Error, Fail, Inconclusive, Pass, Skip};
use agents_conformance::runner::baseline::Baseline;
use rstest::rstest;

use super::{ID, ending, run_of, written_from};
use crate::reports::sample::{check, failure, hostile, mixed};

#[test]
fn a_written_baseline_gives_a_reason_for_each_entry() {
    insta::assert_snapshot!(
        "written",
        Baseline::default().updated(&mixed(), |_| true).to_toml().unwrap()
    );
}

#[test]
fn it_reads_back_the_same_with_crlf_a_bom_or_hostile_reasons() {
    let baseline = Baseline::default().updated(&mixed(), |_| true);
    let text = baseline.to_toml().unwrap();
    for saved in
        [text.replace('\n', "\r\n"), format!("\u{feff}{text}"), text.replace('\n', "\n\n"), text]
    {
        assert_eq!(saved.parse::<Baseline>().unwrap(), baseline);
    }
    let baseline = Baseline::default().updated(&hostile(), |_| true);
    assert_eq!(baseline.to_toml().unwrap().parse::<Baseline>().unwrap(), baseline);
}

#[rstest]
#[case("", "no `version`")]
#[case("version = 3\nfuture = true", "version 3, and this release reads versions 1 to 2")]
#[case("version = 2\ndefects.mode-coerce.reason = 'a'", "did you mean mode-coerced?")]
#[case("version = 2\ndefects.mode-coerced.reason = ''", "empty `reason`")]
#[case("version = 2\nmissing.control.reason = 'a'", "`control-routes`")]
#[case("version = 2\nmissing.sandbox = {reason = 'a', expires = '01/02/2027'}", "YYYY-MM-DD")]
#[case("version = 1\n[[knwon]]", "line 2: unknown field `knwon`")]
#[case("version = 1\nknown = [{check = 'a', verdict = 'skip'}]", "missing field `reason`")]
#[case("version = 1\nknown = [{check = 'a', verdict = 'skip', reason = ' '}]", "empty `reason`")]
#[case("version = 1\nknown = [{check = 'a', verdict = 'error', reason = 'b'}]", "verdict `error`")]
#[case(
    "version = 1\nknown = [{check = 'a', verdict = 'skip', reason = 'b'}, {check = 'a', verdict = 'skip', reason = 'c'}]",
    "two entries"
)]
fn a_bad_file_is_refused_with_the_cause(#[case] text: &str, #[case] cause: &str) {
    let error = text.parse::<Baseline>().unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}

fn rewritten(text: &str, now: agents_conformance::outcome::CheckResult) -> String {
    text.parse::<Baseline>().unwrap().updated(&run_of(now), |_| true).to_toml().unwrap()
}

#[test]
fn rewriting_keeps_a_written_reason_until_the_check_passes() {
    let edited = written_from(ending(Fail))
        .to_toml()
        .unwrap()
        .replace("The event log ignores `kind`.", "Ticket 12");
    let unselected = check("tasks/mode", "TASK-2", Pass);
    for now in [
        ending(Fail),
        failure(ID, "EVENT-3", None),
        ending(Skip),
        ending(Inconclusive),
        ending(Error),
        unselected,
    ] {
        assert!(rewritten(&edited, now).contains("Ticket 12"));
    }
    assert!(!rewritten(&edited, ending(Pass)).contains("Ticket 12"));
}

#[test]
fn rewriting_renews_a_reason_that_nobody_wrote() {
    let mut both = ending(Fail);
    both.mismatches.extend(failure(ID, "EVENT-3", None).mismatches);
    let text = rewritten(&written_from(both).to_toml().unwrap(), failure(ID, "EVENT-3", None));
    let entry = text.split_once("[[known]]").unwrap().1;
    assert!(entry.contains("No documented defect") && !entry.contains("ignores"), "{text}");
}

#[test]
fn rewriting_drops_an_entry_for_no_check_and_keeps_an_inconclusive_that_passed() {
    assert_eq!(
        written_from(ending(Skip)).updated(&run_of(check("a/b", "TASK-2", Pass)), |id| id != ID),
        Baseline::default()
    );
    let baseline = written_from(ending(Inconclusive));
    assert_eq!(baseline.updated(&run_of(ending(Pass)), |_| true), baseline);
}
