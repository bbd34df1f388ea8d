//! Chooses checks by glob.

use anyhow::{bail, ensure};
use wildmatch::WildMatch;

use crate::checks::{Check, catalogue};
use crate::outcome::{Capability, Stop};
use crate::setup::Capabilities;

#[derive(Clone)]
pub struct Selection {
    /// In the catalogue's order.
    pub checks: Vec<&'static Check>,
    pub(super) only: Vec<String>,
    pub(super) skip: Vec<String>,
    pub(super) extended: bool,
}

impl Selection {
    /// The checks that match one of `only`, or all if that is empty, and none of `skip`.
    ///
    /// A glob that matches nothing is an error: a typo must not pass a run, nor run what was meant to be skipped.
    pub fn new(only: &[String], skip: &[String]) -> anyhow::Result<Self> {
        for glob in only.iter().chain(skip) {
            if !catalogue().iter().any(|check| matches(glob, check)) {
                let areas = catalogue().iter().filter_map(|check| check.id.split_once('/'));
                let areas = areas.map(|(area, _)| format!("{area}/*"));
                let hint = did_you_mean(glob, catalogue().iter().flat_map(names).chain(areas));
                bail!("{glob:?} matches no check, clause, defect or tag{hint}");
            }
        }
        let any = |globs: &[String], check| globs.iter().any(|glob| matches(glob, check));
        let chosen =
            |check: &&'static Check| (only.is_empty() || any(only, check)) && !any(skip, check);
        let checks: Vec<_> = catalogue().iter().filter(chosen).collect();
        ensure!(!checks.is_empty(), "--skip leaves no check to run");
        Ok(Self { checks, only: only.to_vec(), skip: skip.to_vec(), extended: false })
    }

    /// Opts in to the selected checks that are tagged `extended`.
    pub fn extended(self, extended: bool) -> Self {
        Self { extended, ..self }
    }

    pub(super) fn contains(&self, check: &Check) -> bool {
        self.checks.iter().any(|selected| selected.id == check.id)
    }

    /// Whether `--skip` rules it out.
    pub(super) fn forbids(&self, check: &Check) -> bool {
        self.skip.iter().any(|glob| matches(glob, check))
    }

    /// Why a check is skipped on this deployment without being tried, if it is.
    pub(super) fn obstacle(&self, check: &Check, offers: &Capabilities) -> Option<Stop> {
        let asked_for = |glob: &String| {
            ["tag:extended", "tag:defects", &check.id]
                .iter()
                .any(|name| glob.eq_ignore_ascii_case(name))
                && matches(glob, check)
        };
        let opted_in = self.extended || offers.simulated_model || self.only.iter().any(asked_for);
        check.all_requirements().find_map(|requirements| offers.obstacle(requirements)).or_else(
            || {
                (check.is_extended() && !opted_in).then(|| {
                    Stop::lacks(
                        Capability::Extended,
                        "costs more or disturbs others: pass --extended",
                    )
                })
            },
        )
    }
}

fn names(check: &Check) -> impl Iterator<Item = String> {
    let defects = check.recognises.iter().map(|&defect| defect.to_owned());
    let tags = check.tags().into_iter().map(|tag| format!("tag:{tag}"));
    [check.id.clone()].into_iter().chain(check.clauses.clone()).chain(defects).chain(tags)
}

fn matches(glob: &str, check: &Check) -> bool {
    let glob = WildMatch::new_case_insensitive(glob);
    names(check).any(|name| glob.matches(&name))
}

/// `; did you mean X?` for the nearest of `known`, or nothing if none is near.
pub fn did_you_mean(typed: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let likeness = |name: &str| {
        strsim::normalized_damerau_levenshtein(&typed.to_lowercase(), &name.to_lowercase())
    };
    let scored = known.into_iter().map(|name| (likeness(name.as_ref()), name));
    let nearest = scored.filter(|(score, _)| *score > 0.55).max_by(|a, b| a.0.total_cmp(&b.0));
    nearest.map(|(_, name)| format!("; did you mean {}?", name.as_ref())).unwrap_or_default()
}
