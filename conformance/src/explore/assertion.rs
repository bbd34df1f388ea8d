//! What the last step of a finding expects, so that it judges a deployment without the oracle.

use agents_fixtures::{Assertion, Comparison};
use serde_json::{Value, json};

use super::sequence::Sighting;
use crate::oracle::Place;
use crate::steps::is_exact_in_jq;
use crate::steps::variables::named_in;

/// What a script can pass to jq, and jq can compare.
const MAX_COMPARED_BYTES: usize = 20_000;

/// The most telling one that does not differ from one play to the next.
pub fn of_both(first: &Sighting, second: Option<&Sighting>) -> Option<Assertion> {
    let again = second.map(assertions).unwrap_or_default();
    assertions(first).into_iter().find(|it| expects_a_variable(it) || again.contains(it))
}

/// That holds on every play, though in a race it may be another step's turn to show it.
fn expects_a_variable(assertion: &Assertion) -> bool {
    matches!(&assertion.comparison, Comparison::Is(Value::String(text)) if named_in(text).next().is_some())
}

/// The field that shows the fault, as a step looks at it.
pub fn field(sighting: &Sighting) -> Option<String> {
    match &sighting.found.finding.place {
        Place::Field(path) => Some(path.clone()),
        Place::Row { list, key, value, field } => {
            Some(match sighting.variables.spell_json(value) {
                Value::String(id) if *key == "id" && !id.starts_with('$') => {
                    // No step has named the row, so it is judged only where all the rows show the fault.
                    format!("{list}[].{field}")
                }
                Value::String(text) => format!("{list}[{key}={text}].{field}"),
                value => format!("{list}[{key}={value}].{field}"),
            })
        }
        Place::Status | Place::Elsewhere => None,
    }
}

/// What a conforming deployment would have satisfied, the most telling first.
fn assertions(sighting: &Sighting) -> Vec<Assertion> {
    let (Some(answer), finding) = (&sighting.answer, &sighting.found.finding) else {
        return Vec::new();
    };
    let Some(field) = field(sighting) else {
        let comparison = Comparison::IsNot(answer.reply.status.into());
        let of_status = Assertion::new(None, comparison);
        return Vec::from_iter((finding.place == Place::Status).then_some(of_status));
    };
    let seen = answer.read(&field, &sighting.variables);
    let in_a_row = matches!(finding.place, Place::Row { .. });
    let as_read = |value: &Value| if in_a_row { json!([value]) } else { value.clone() };
    // A path cannot be read back if one of its keys has a dot in it.
    let actual = finding.actual.clone().unwrap_or_default();
    if seen != as_read(&actual) && !(in_a_row && actual.is_null() && seen == json!([])) {
        return Vec::new();
    }
    let redactor = answer.reply.evidence().redactor();
    let spelt = |value: Value| {
        let json = value.to_string();
        let is_fit = json.len() <= MAX_COMPARED_BYTES && redactor.redact(&json) == json;
        (is_fit && is_exact_in_jq(&value)).then(|| sighting.variables.spell_json(&value))
    };
    let right = finding.expected_value.as_ref().and_then(|value| spelt(as_read(value)));
    let comparisons = [spelt(seen).map(Comparison::IsNot), right.map(Comparison::Is)];
    let assertion = |comparison| Assertion::new(Some(field.clone()), comparison);
    comparisons.into_iter().flatten().map(assertion).collect()
}
