use agents_conformance::outcome::Run;
use rstest::rstest;
use tempfile::TempDir;

use super::{QUICK, harness_in, refusal};
use crate::support::binary::finish;

fn folder_with(config: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("ci")).unwrap();
    std::fs::write(folder.path().join("ci/gate.toml"), config).unwrap();
    folder
}

#[tokio::test]
async fn the_command_line_wins_over_the_commands_table_and_that_over_the_rest() {
    let folder = folder_with(&format!(
        "\u{feff}url = 'http://127.0.0.1:1'\r\njobs = 5\r\nmax-spend-usd = 0.5\r\nseed = 7\r\nonly = ['events/*']\r\n\
         [check]\r\njobs = 3\r\nextended = true\r\nkeep = false\r\njson = 'out.json'\r\nskip = ['tag:slow', 'tag:model']\r\n\
         [explore]\r\njson = '{QUICK}'"
    ));
    let words = format!("check --profile spec --config ci/gate.toml --only {QUICK}");

    let ended = finish(harness_in(folder.path(), &words)).await;

    assert_eq!(ended.status, Some(0), "{ended:#?}");
    let beside_the_file = std::fs::read(folder.path().join("ci/out.json")).unwrap();
    let Run { target, options, .. } = serde_json::from_slice(&beside_the_file).unwrap();
    assert!(target.embedded && options.extended && !options.keep);
    assert_eq!((options.jobs, options.max_spend_micro_usd), (3, Some(500_000)));
    assert_eq!(options.only, [QUICK]);
    assert_eq!(options.skip, ["tag:slow", "tag:model"]);
}

#[tokio::test]
async fn the_file_can_hold_what_a_command_requires() {
    let folder = folder_with("url = 'http://127.0.0.1:1'\ncleanup.older-than = '1h'");
    for words in ["cleanup --config ci/gate.toml", "cleanup --config ci/gate.toml --report -"] {
        let said = refusal(harness_in(folder.path(), words)).await;
        assert!(said.contains("set NAIVE_API_KEY"), "{said}");
    }
}

#[rstest]
#[case("max_spend_usd = 1", "no option `max_spend_usd`; did you mean max-spend-usd?")]
#[case("[chekc]\njobs = 1", "did you mean check?")]
#[case("[explore]\njobs = 1", "in [explore]: there is no option `jobs`")]
#[case("config = 'other.toml'", "no option `config`")]
#[case("# url = '…'", "it has none")]
#[case("jobs = 0", "invalid value '0' for '--jobs <N>'")]
#[case("wait = 30", "write a whole number and a unit")]
#[case("extended = 'no'", "`extended` must be true or false")]
#[case("json = true", "`json` cannot be a value of the type boolean")]
#[case("jobs = 1\njobs = 2", "line 2")]
#[case("api-key = 'hunter2'", "NAIVE_API_KEY")]
#[case("\nheader = ['X-Key: nv_sk_hunter2']", "line 2 holds a secret")]
#[case("NAIVE_API_KEY=nv_sk_hunter2", "only from the environment: NAIVE_API_KEY")]
#[tokio::test]
async fn a_bad_file_is_refused_with_the_cause_and_no_secret(
    #[case] config: &str,
    #[case] cause: &str,
) {
    let folder = folder_with(config);
    let said = refusal(harness_in(folder.path(), "check --config ci/gate.toml")).await;
    assert!(
        said.contains(cause) && said.contains("gate.toml") && !said.contains("hunter2"),
        "{said}"
    );
}
