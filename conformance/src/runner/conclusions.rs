//! What a run shows beyond any one check: that a defect is not there, or that a capability is.

use crate::checks::{self, Check, catalogue};
use crate::client::Priority;
use crate::outcome::{Capability, CheckResult, Run, Verdict};
use crate::setup::Need;

/// Whether all the checks that decide on this defect (`tag:defects`) were judged, and none named it. Another check
/// that looks for it may pass where it is present.
pub fn rules_out(run: &Run, defect: &str) -> bool {
    let decides = |check: &&Check| {
        check.requirements.rank <= Priority::Defects && check.recognises.contains(&defect)
    };
    let results: Vec<_> = catalogue().iter().filter(decides).map(|it| run.check(&it.id)).collect();
    !run.defects.iter().any(|named| named == defect)
        && results.iter().all(|result| result.is_some_and(CheckResult::is_judged))
        && results.iter().flatten().any(|result| result.verdict == Verdict::Pass)
}

/// Whether no check lacked the capability, and one that would have was judged.
pub fn offers(run: &Run, capability: Capability) -> bool {
    let needs = |check: &Check| match capability {
        Capability::CallbackUrl => check.has_need(Need::Callback),
        Capability::CompanyKey => check.has_need(Need::CompanyKey),
        Capability::ControlRoutes => check.has_need(Need::Control),
        Capability::Extended => check.is_extended() && run.options.extended,
        Capability::OtherKey => check.has_need(Need::OtherKey),
        Capability::Sandbox => check.has_need(Need::Sandbox),
        Capability::SealedKey => check.has_need(Need::SealedKey),
        Capability::SimulatedModel => check.has_need(Need::SimulatedModel),
        Capability::Spending => check.all_requirements().any(|it| it.tasks() > 0),
        Capability::WindowModel => check.has_need(Need::WindowModel),
        // No check declares these: each finds out as it goes.
        Capability::StorageSink | Capability::WebhookIngress => false,
    };
    let judged = run.checks.iter().filter(|result| result.is_judged());
    // The checks of all traffic are also the results of `explore` and `audit`, which need none of this.
    let mut judged = judged.filter_map(|it| checks::check(&it.id)).filter(|check| !check.runs_last);
    !run.checks.iter().any(|result| result.lacks == Some(capability)) && judged.any(needs)
}
