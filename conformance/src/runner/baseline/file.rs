//! A baseline as a TOML file, which people edit and review.

use std::collections::BTreeSet;
use std::str::FromStr;

use anyhow::{Context, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Baseline, Entry};
use crate::outcome::Verdict;

const VERSION: u32 = 1;
const PREAMBLE: &str = "\
# What `agents-conformance check --baseline` accepts. Say why in each `reason`:
# `--write-baseline` keeps your reasons, but not your comments.
";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    known: Vec<Entry>,
}

/// Read first and alone, so that a newer file is refused for its version and not for a key that came with it.
#[derive(Deserialize)]
struct VersionOnly {
    version: Option<u32>,
}

impl FromStr for Baseline {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let version = read::<VersionOnly>(text)?.version.context("it has no `version`")?;
        ensure!(
            version == VERSION,
            "it has version {version}, and this release reads version {VERSION}"
        );
        let entries = read::<File>(text)?.known;
        let mut seen = BTreeSet::new();
        for Entry { check, verdict, reason, .. } in &entries {
            if matches!(verdict, Verdict::Pass | Verdict::Error) {
                bail!(
                    "the entry for {check:?} has the verdict `{verdict}`: only `fail`, `skip` and `inconclusive` can be accepted"
                );
            }
            ensure!(!reason.trim().is_empty(), "the entry for {check:?} has an empty `reason`");
            ensure!(
                seen.insert((check, verdict)),
                "{check:?} has two entries with the verdict `{verdict}`"
            );
        }
        Ok(Self { entries })
    }
}

/// The error is one line, where toml's own draws a picture.
fn read<T: DeserializeOwned>(text: &str) -> anyhow::Result<T> {
    toml::from_str(text).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        anyhow!("line {}: {}", before.filter(|byte| *byte == b'\n').count() + 1, error.message())
    })
}

impl Baseline {
    pub fn to_toml(&self) -> anyhow::Result<String> {
        let file = File { version: VERSION, known: self.entries.clone() };
        Ok(format!("{PREAMBLE}{}", toml::to_string(&file)?))
    }
}
