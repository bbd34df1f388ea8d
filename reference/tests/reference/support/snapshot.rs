//! Whole answers, kept in `snapshots/`. Both databases must give the same one.

use super::Value;

/// What differs from run to run, or from release to release.
const MASKS: [(&str, &str); 6] = [
    (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "[id]"),
    (r"\b[0-9a-f]{64}\b", "[digest]"),
    (r"\b[0-9a-f]{32,}\b", "[hex]"),
    (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "[time]"),
    (r"127\.0\.0\.1:\d+", "[address]"),
    (r"\b\d+\.\d+\.\d+\b", "[version]"),
];

pub fn assert_snapshot(name: &str, answer: &Value) {
    insta::with_settings!({
        filters => MASKS,
        snapshot_path => "../snapshots",
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, {
        insta::assert_json_snapshot!(name, answer);
    });
}
