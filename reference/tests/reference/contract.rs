//! Holds the server and its tests to the contract's data.

use std::path::Path;

use agents_reference::{Defect, Defects, Profile};

use crate::support::files_under;

#[test]
fn each_of_our_choices_has_a_test_named_after_its_clause() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = ["src", "tests"].into_iter().flat_map(|folder| files_under(&root.join(folder)));
    let sources = files.filter(|file| file.extension().is_some_and(|extension| extension == "rs"));
    let sources: String = sources.map(|file| std::fs::read_to_string(file).unwrap()).collect();

    let untested: Vec<_> = agents_fixtures::clauses()
        .filter(|clause| !clause.is_documented() || clause.our_choice.is_some())
        .map(|clause| clause.id.to_lowercase().replace('-', "_"))
        .filter(|prefix| !sources.contains(&format!("fn {prefix}_")))
        .collect();
    assert!(untested.is_empty(), "no test's name begins with any of {untested:?}");
}

#[test]
fn the_server_has_the_documented_defects_and_no_other() {
    let documented: Vec<_> =
        agents_fixtures::defects().iter().map(|defect| defect.id.clone()).collect();

    assert_eq!(Vec::from_iter(Defect::ALL.iter().map(Defect::to_string)), documented);
}

#[test]
fn the_staging_profile_is_the_defects_reported_of_staging() {
    let staging = Defects::new(Profile::Staging, []).unwrap();

    for defect in agents_fixtures::defects() {
        assert_eq!(staging.has(defect.id.parse().unwrap()), defect.staging, "{}", defect.id);
    }
    assert_eq!(Defects::new(Profile::Spec, []).unwrap().iter().count(), 0);
}

#[test]
fn two_defects_are_refused_together_only_if_they_conflict() {
    for first in agents_fixtures::defects() {
        for second in agents_fixtures::defects() {
            let both = Defects::new(
                Profile::Spec,
                [first, second].map(|defect| defect.id.parse().unwrap()),
            );
            assert_eq!(
                both.is_err(),
                first.conflicts_with.contains(&second.id),
                "{} and {}",
                first.id,
                second.id
            );
        }
    }
}
