//! A row that a deployment must refuse, and for the row's own reason.

use agents_fixtures::{RefusalForm, Resource, Verb};

use super::Case;
use super::patch_target::{self, PATCH_TARGET, valid_changes};
use crate::checks::prelude::*;
use crate::oracle::lists;

pub fn check(case: Case) -> Check {
    let Case { table, rule, verb, .. } = case;
    let names_a_field =
        matches!(rule.refusal, RefusalForm::InvalidInput | RefusalForm::InvalidModel);
    let clauses = [rule.clause.as_str()].into_iter().chain(names_a_field.then_some("ERR-2"));
    let (id, title) = (case.id("refuses"), case.title("refuses"));
    let mut check = Check::new(id, title, clauses, move |cx| refused(cx, case)).requests(1);
    check.recognises.extend(rule.defect.as_ref().map(|defect| defect.id.as_str()));
    check.hidden_by.extend(rule.hidden_by.as_deref());
    match (table.resource, verb) {
        (Resource::Agent, Verb::Post) => check.agents(1),
        (Resource::Agent, Verb::Patch) => check.agents(0).uses(&PATCH_TARGET),
        _ => case.on_a_board(check),
    }
}

async fn refused(cx: Cx, case: Case) -> Checked {
    let reply = send(&cx, case).await?;

    let stored = case.read(&reply.record(case.wrapper()));
    if let Some(ignored) = case.rule.or_reads.clone().filter(|_| reply.is_success()) {
        cx.expect(stored).is(ignored);
        return Ok(());
    }
    let is_unspecified = case.rule.refusal == RefusalForm::Unspecified;
    let refusal = if is_unspecified { Refusal::any() } else { Refusal::status(400) };
    let mut judged = cx.expect_reply(&reply).is_refused(refusal);
    if let Some(defect) = &case.rule.defect {
        let fits = defect.reads.is_empty()
            || defect.reads.iter().any(|reading| stored.includes(reading.clone()));
        judged = judged.defect(&defect.id, reply.is_success() && fits);
        let label = format!("`{}` {}", case.field(), case.row.describe());
        let outcome = match (reply.is_success(), stored.exists()) {
            (true, true) => format!("{}, stored as {stored}", reply.status),
            _ => reply.status.to_string(),
        };
        cx.measure(&defect.id, &label, outcome);
    }
    judged.or_stop()?;
    expect_its_reason(&cx, case, &reply);
    Ok(())
}

async fn send(cx: &Cx, case: Case) -> Result<Reply, Stop> {
    let call = match (case.table.resource, case.verb) {
        (Resource::Agent, Verb::Post) => {
            return cx.create_agent(case.body(cx.agent_body(json!({})))).await;
        }
        (Resource::Agent, Verb::Patch) => {
            let valid = merged(valid_changes(cx), case.valid_patch(cx));
            return patch_target::send(cx, case.body(valid)).await;
        }
        _ => {
            let (agent, valid) = case.board(cx).await?;
            if case.rule.refusal == RefusalForm::Unspecified {
                // Such a refusal need not say why, so the same body has to be accepted without the row's change.
                let control = async { Ok(case.post(&agent, valid.clone()).read().await?) };
                cx.once(&format!("a valid {} for {}", case.wrapper(), agent.id()), control).await?;
            }
            case.post(&agent, case.body(valid))
        }
    };
    Ok(call.await?)
}

fn expect_its_reason(cx: &Cx, case: Case, reply: &Reply) {
    let (rule, field) = (case.rule, case.field());
    let cx = match rule.refusal {
        RefusalForm::Unspecified => return,
        RefusalForm::InvalidModel if reply.code() == Some("invalid_model") => return,
        RefusalForm::UnknownKey => {
            let key = field.rsplit('.').next().unwrap_or_default();
            let refusal = Refusal::status(400).code("invalid_input").mentioning(key);
            cx.expect_reply(reply).is_refused(refusal);
            cx.clone()
        }
        RefusalForm::InvalidInput | RefusalForm::InvalidModel => {
            let blamed = rule.blames.iter().find(|other| Refusal::invalid(other).matches(reply));
            let cx = cx.under("ERR-2");
            let judged =
                cx.expect_reply(reply).is_refused(Refusal::invalid(blamed.unwrap_or(&field)));
            if rule.refusal == RefusalForm::InvalidModel || !rule.blames.is_empty() {
                judged.among_others();
            }
            cx
        }
    };
    if !rule.allowed.is_empty() {
        let list =
            reply.at(if rule.allowed_in_details { "error.details.allowed" } else { "error" });
        let missing = rule.allowed.iter().find(|word| !lists(list.value(), word));
        cx.expect(&list)
            .to_be(format!("to name each of {}", rule.allowed.join(", ")), missing.is_none())
            .in_steps(&list, Comparison::Mentions(missing.cloned().into()));
    }
}
