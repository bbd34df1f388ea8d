//! What the faults that were found have cost, with each task, agent or delivery counted once.

use std::collections::{BTreeMap, HashMap};

use crate::outcome::{HarmKind, HarmTotal};

/// Of one kind. A deployment can make up ids for ever.
const MAX_SUFFERERS: usize = 1_000_000;

pub struct Harm {
    pub kind: HarmKind,
    /// A hash of what suffered it.
    pub sufferer: u64,
    pub micro_usd: i64,
}

#[derive(Default)]
pub struct HarmTally(BTreeMap<HarmKind, HashMap<u64, u64>>);

impl HarmTally {
    /// A later answer may show more of the same harm.
    pub fn add(&mut self, harm: Harm) {
        let sufferers = self.0.entry(harm.kind).or_default();
        if sufferers.len() < MAX_SUFFERERS {
            let most = sufferers.entry(harm.sufferer).or_default();
            *most = harm.micro_usd.max(0).unsigned_abs().max(*most);
        }
    }

    pub fn totals(&self) -> Vec<HarmTotal> {
        let total = |(&kind, sufferers): (_, &HashMap<_, u64>)| HarmTotal {
            kind,
            count: sufferers.len(),
            micro_usd: sufferers.values().copied().fold(0, u64::saturating_add),
        };
        self.0.iter().map(total).collect()
    }
}
