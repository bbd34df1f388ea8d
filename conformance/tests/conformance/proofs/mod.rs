//! Every check has been seen to fail, for its own reason: under a documented defect, or under a wire mutant.
//!
//! `PROOF='events/after' cargo test --test conformance proofs::events` tries only the proofs of the matching checks.

mod proof;
mod routes;
mod scripts;

use std::collections::BTreeSet;

use agents_conformance::checks::catalogue;

/// Registers `proofs/<area>.rs`, which has `pub fn proofs() -> Vec<Proof>`, and gives it a test.
macro_rules! areas {
    ($($area:ident,)*) => {
        /// But for the sandbox's, which needs a server of its own kind.
        const AREAS: &[fn() -> Vec<proof::Proof>] = &[$($area::proofs,)*];

        fn all_proofs() -> Vec<proof::Proof> {
            AREAS.iter().flat_map(|proofs| proofs()).chain(sandbox::proofs()).collect()
        }

        mod each_check_fails_under_its_proof {
            $(
                #[tokio::test(flavor = "multi_thread")]
                async fn $area() {
                    super::proof::verify(super::$area::proofs()).await;
                }
            )*
        }
    };
}

mod access;
mod agent_state;
mod agents;
mod budget;
mod deliverables;
mod errors;
mod events;
mod hooks;
mod notifications;
mod requests;
mod sandbox;
mod schedules;
mod spend;
mod tasks;
mod tools;
mod traffic;
mod windows;

areas! {
    access,
    agent_state,
    agents,
    budget,
    deliverables,
    errors,
    events,
    hooks,
    notifications,
    requests,
    schedules,
    spend,
    tasks,
    tools,
    windows,
    traffic,
}

/// What every file of proofs starts from.
mod prelude {
    pub use serde_json::json;

    pub use super::proof::{Proof, defect, mutant};
    pub use crate::support::mutant::{on, refusal};
}

#[test]
fn every_check_has_a_proof() {
    let proved: BTreeSet<_> =
        all_proofs().iter().flat_map(|proof| proof.checks()).map(|check| &check.id).collect();
    let unproved: Vec<_> =
        catalogue().iter().map(|check| &check.id).filter(|id| !proved.contains(id)).collect();
    assert!(unproved.is_empty(), "no proof shows that these checks can fail: {unproved:#?}");
}
