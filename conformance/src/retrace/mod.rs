//! Turns the requests that led to a mismatch into steps, without sending anything.
//!
//! It starts from the offending request, and adds what that depends on until nothing more is wanted. The last step has
//! an expectation only if the recorded answer breaks it, and if it names nothing that differs from run to run.

mod claim;
mod cut;
mod draft;
mod expectation;
mod history;
mod listings;
mod operands;
mod request;
mod rows;
mod signature;
mod speller;
mod times;
mod waits;
mod wording;

use std::sync::Arc;

use agents_fixtures::Step;
pub use claim::{Claim, Test};
use cut::Cut;
use draft::Draft;
pub use history::History;

use crate::client::Evidence;

/// Enough to fill a child project with agents.
const MAX_STEPS: usize = 150;

pub struct Retraced {
    pub steps: Vec<Step>,
    /// The exchanges that the steps were made from.
    pub evidence: Vec<Arc<Evidence>>,
}

/// None if the journal has forgotten the request, or it takes too many others.
pub fn retrace(history: &History, claim: &Claim) -> Option<Retraced> {
    let claim = &claim.about_the_later(history);
    let mut cut = Cut::ending_in(history, claim)?;
    while cut.len() <= MAX_STEPS {
        let draft = Draft::of(&cut, claim);
        let (needed, user_id) = (draft.needed(), draft.user_id().to_owned());
        let mut steps = draft.into_steps();
        // A player waits out a throttled write and sends it again, so it never has that refusal to judge.
        let sets_a_rate =
            |step: &Step| step.body.as_ref().is_some_and(|it| it["call_rate"].is_object());
        if !cut.last.is_a_read() && cut.last.status == Some(429) && steps.iter().any(sets_a_rate) {
            steps.iter_mut().for_each(|step| step.expect = None);
        }
        if !cut.grow(needed, &user_id)? {
            let evidence = cut.entries().map(|entry| Arc::clone(&entry.evidence)).collect();
            return Some(Retraced { steps, evidence });
        }
    }
    None
}
