//! A baseline as a TOML file, which people edit and review.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{Acceptance, Baseline, Entry};
use crate::outcome::{Capability, Verdict};
use crate::runner::selection::did_you_mean;
use crate::runner::toml_text::from_toml;

/// Version 1 had only `known`, with no `expires`.
const VERSION: u32 = 2;
const PREAMBLE: &str = "\
# What `agents-conformance check --baseline` accepts. Say why in each `reason`, and until when with
# `expires = YYYY-MM-DD`. `--write-baseline` keeps both, but not your comments.
";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: u32,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    defects: BTreeMap<String, Acceptance>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    missing: BTreeMap<Capability, Acceptance>,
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
        let version = from_toml::<VersionOnly>(text)?.version.context("it has no `version`")?;
        ensure!(
            (1..=VERSION).contains(&version),
            "it has version {version}, and this release reads versions 1 to {VERSION}"
        );
        let File { defects, missing, known: entries, .. } = from_toml(text)?;
        if let Some(id) = defects.keys().find(|id| agents_fixtures::defect(id).is_none()) {
            let documented = agents_fixtures::defects().iter().map(|defect| &defect.id);
            bail!("there is no defect {id:?}{}", did_you_mean(id, documented));
        }
        let mut reasons = (defects.iter().map(|(id, it)| (id.clone(), &it.reason)))
            .chain(missing.iter().map(|(capability, it)| (capability.to_string(), &it.reason)))
            .chain(entries.iter().map(|entry| (entry.check.clone(), &entry.reason)));
        if let Some((subject, _)) = reasons.find(|(_, reason)| reason.trim().is_empty()) {
            bail!("the entry for {subject:?} has an empty `reason`");
        }
        let mut seen = BTreeSet::new();
        for Entry { check, verdict, .. } in &entries {
            if matches!(verdict, Verdict::Pass | Verdict::Error) {
                bail!(
                    "the entry for {check:?} has the verdict `{verdict}`: only `fail`, `skip` and `inconclusive` can be accepted"
                );
            }
            ensure!(
                seen.insert((check, verdict)),
                "{check:?} has two entries with the verdict `{verdict}`"
            );
        }
        Ok(Self { defects, missing, entries })
    }
}

impl Baseline {
    pub fn to_toml(&self) -> anyhow::Result<String> {
        let Self { defects, missing, entries: known } = self.clone();
        let file = File { version: VERSION, defects, missing, known };
        Ok(format!("{PREAMBLE}{}", toml::to_string(&file)?))
    }
}
