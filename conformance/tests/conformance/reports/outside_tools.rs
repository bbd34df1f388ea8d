//! The reports, read by programs that we did not write. `ci/test-second-tier` provides what these need.

use std::path::Path;
use std::process::Command;

use agents_conformance::outcome::Run;
use agents_conformance::report::Format;

use super::render;
use super::sample::{hostile, mixed};

/// Runs `command` on a file that holds `text`, and returns what it prints.
fn run_on(command: &mut Command, name: &str, text: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, text).unwrap();
    let output =
        command.env("HOME", folder.path()).arg(path).output().expect("the program is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "second tier: needs xmllint, and the schema that JUNIT_SCHEMA names"]
fn junit_is_valid_under_the_common_schema() {
    let schema = std::env::var_os("JUNIT_SCHEMA").expect("JUNIT_SCHEMA names junit-10.xsd");
    for run in [mixed(), hostile(), Run::of(Vec::new())] {
        let mut xmllint = Command::new("xmllint");
        run_on(
            xmllint.args(["--nonet", "--noout", "--schema"]).arg(Path::new(&schema)),
            "report.xml",
            &render(Format::Junit, &run),
        );
    }
}
