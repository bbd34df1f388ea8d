//! Whether a request must be accepted, must be refused, or may be either; and the ruling on its status.

use std::fmt;

use serde_json::Value;

use super::Place;
use super::exchange::Exchange;
use super::json::mentions;
use super::judge::{Clause, Judge};

/// With no reason to refuse and no doubt, the request must be accepted.
#[derive(Clone, Default)]
pub struct Demand {
    pub refusals: Vec<RequiredRefusal>,
    /// The contract leaves something about the request open, so any 4xx will do.
    pub is_open: bool,
    /// The caller may have no access, or what it names may not exist.
    pub may_be_denied: bool,
}

/// A documented reason to refuse.
#[derive(Clone)]
pub struct RequiredRefusal {
    pub clause: Clause,
    /// The request's field, or else empty.
    pub field: String,
    /// Completes "since".
    pub reason: &'static str,
    pub form: Form,
    /// What the refusal has to list.
    pub allowed: &'static [&'static str],
    /// The documented defect that accepts it.
    pub defect: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// 400 `invalid_input`, with the field in `details.field`.
    InvalidField,
    /// The same, or 400 `invalid_model`.
    InvalidModel,
    /// 400 `invalid_input`, which quotes the key.
    UnknownKey(&'static str),
    Coded(u16, &'static [&'static str]),
    Any,
}

pub const NOT_FOUND: Form = Form::Coded(404, &["resource_not_found", "not_found"]);
pub const INVALID_INPUT: Form = Form::Coded(400, &["invalid_input"]);

impl Demand {
    pub fn open_if(&mut self, is_open: bool) {
        self.is_open |= is_open;
    }

    pub fn refuse(
        &mut self,
        clause: Clause,
        form: Form,
        reason: &'static str,
    ) -> &mut RequiredRefusal {
        let (field, allowed) = (String::new(), &[]);
        self.refusals.push_mut(RequiredRefusal {
            clause,
            field,
            reason,
            form,
            allowed,
            defect: None,
        })
    }

    /// A field that breaks its rule.
    pub fn invalid(
        &mut self,
        clause: Clause,
        field: &str,
        reason: &'static str,
    ) -> &mut RequiredRefusal {
        let refusal = self.refuse(clause, Form::InvalidField, reason);
        field.clone_into(&mut refusal.field);
        refusal
    }

    /// Whether this field, or one around it or in it, breaks a rule.
    pub fn faults(&self, path: &str) -> bool {
        let is_within = |inner: &str, outer: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        self.refusals.iter().any(|it| is_within(&it.field, path) || is_within(path, &it.field))
    }

    pub fn is_plain(&self) -> bool {
        self.refusals.is_empty() && !self.is_open
    }

    /// `success` is the documented status, and `clause` the one that promises it.
    pub fn judge(
        &self,
        exchange: &Exchange,
        judge: &mut Judge,
        clause: Clause,
        success: Option<u16>,
    ) {
        let shown = format!("{} {}", exchange.status, exchange.code());
        let mut rule =
            |clause, subject: &str, holds, expected: fmt::Arguments, defect: Option<_>| {
                let ruling = judge.whole(clause, (subject, exchange.status), holds, expected);
                ruling.placed(Place::Status).defect(defect.unwrap_or_default(), defect.is_some());
            };
        if exchange.is_success() {
            for refusal in &self.refusals {
                rule(
                    refusal.clause,
                    &refusal.subject(),
                    false,
                    format_args!("{refusal}"),
                    refusal.defect,
                );
            }
            let holds = success.is_none_or(|status| status == exchange.status);
            rule(clause, "the status", holds, format_args!("{}", success.unwrap_or(200)), None);
            return;
        }
        if self.excuses(exchange) {
            return;
        }
        if let Some(first) = self.refusals.first() {
            let fitting = |fits: fn(&RequiredRefusal, &Exchange) -> bool| {
                self.refusals.iter().find(|refusal| fits(refusal, exchange))
            };
            let refusal = fitting(RequiredRefusal::is_named).or(fitting(RequiredRefusal::has_code));
            match refusal.or(fitting(RequiredRefusal::has_status)) {
                Some(refusal) => refusal.judge(exchange, judge, self.refusals.len() == 1),
                None => rule(first.clause, &first.subject(), false, format_args!("{first}"), None),
            }
        } else {
            let field = exchange.error()["details"]["field"].as_str().unwrap_or("no field");
            let expected = format_args!("success for a valid request, and not {shown} for {field}");
            rule(clause, "the status", false, expected, None);
        }
    }

    /// An empty balance, a limit, an outage or a kit can stop any request on a conforming deployment.
    fn excuses(&self, exchange: &Exchange) -> bool {
        let says = |words| mentions(exchange.error(), words);
        match exchange.status {
            ..=399 | 402 | 429 | 500.. => true,
            403 if says("primitive_disabled_by_kit") || says("key_subject_mismatch") => true,
            409 if exchange.code() == "agent_not_configured" => true,
            401 | 403 | 404 if self.may_be_denied => true,
            _ => self.is_open,
        }
    }
}

impl RequiredRefusal {
    pub fn listing(&mut self, allowed: &'static [&'static str]) -> &mut Self {
        self.allowed = allowed;
        self
    }

    pub fn in_form(&mut self, form: Form) -> &mut Self {
        self.form = form;
        self
    }

    pub fn defect(&mut self, id: &'static str, has_its_signature: bool) {
        self.defect = has_its_signature.then_some(id);
    }

    fn subject(&self) -> String {
        match self.form {
            Form::UnknownKey(place) => format!("the status for an unknown key in {place}"),
            _ if self.field.is_empty() => "the status".to_owned(),
            _ => format!("the status for a bad {}", self.field),
        }
    }

    fn status_and_codes(&self) -> Option<(u16, &'static [&'static str])> {
        match self.form {
            Form::InvalidField | Form::UnknownKey(_) => Some((400, &["invalid_input"])),
            Form::InvalidModel => Some((400, &["invalid_input", "invalid_model"])),
            Form::Coded(status, codes) => Some((status, codes)),
            Form::Any => None,
        }
    }

    fn has_status(&self, exchange: &Exchange) -> bool {
        let is_4xx = (400..500).contains(&exchange.status);
        self.status_and_codes().map_or(is_4xx, |(status, _)| status == exchange.status)
    }

    fn has_code(&self, exchange: &Exchange) -> bool {
        let codes = self.status_and_codes().map(|(_, codes)| codes).unwrap_or_default();
        self.has_status(exchange) && (codes.is_empty() || codes.contains(&exchange.code()))
    }

    fn is_named(&self, exchange: &Exchange) -> bool {
        let named = exchange.error()["details"]["field"].as_str().unwrap_or_default();
        self.has_code(exchange)
            && match self.form {
                Form::InvalidModel if exchange.code() == "invalid_model" => true,
                Form::InvalidField | Form::InvalidModel => names_field(named, &self.field),
                Form::UnknownKey(_) => mentions(exchange.error(), &self.field),
                _ => true,
            }
    }

    /// With several reasons to refuse, it is not sure which the answer is about.
    fn judge(&self, exchange: &Exchange, judge: &mut Judge, is_sole: bool) {
        let (answer, error) = (exchange.json, exchange.error());
        if !judge.field(self.clause, (answer, "error.code"), self.has_code(exchange), self).held() {
            return;
        }
        let is_named = self.is_named(exchange);
        match self.form {
            Form::UnknownKey(_) => judge.field(self.clause, (answer, "error"), is_named, self),
            Form::InvalidField | Form::InvalidModel => {
                judge.field("ERR-2", (answer, "error.details.field"), is_named, self)
            }
            _ => return,
        };
        if is_named && is_sole && !self.allowed.is_empty() {
            let clause = if self.form == Form::InvalidField { "ERR-2" } else { self.clause };
            let (path, list) = match self.field.as_str() {
                "window" => ("error.details.allowed", &error["details"]["allowed"]),
                _ => ("error", error),
            };
            let expected = format_args!("to name each of {}", self.allowed.join(", "));
            let lists_all = self.allowed.iter().all(|word| lists(list, word));
            judge.field(clause, (answer, path), lists_all, expected);
        }
    }
}

impl fmt::Display for RequiredRefusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.status_and_codes() {
            Some((status, [])) => write!(formatter, "{status}")?,
            Some((status, codes)) => write!(formatter, "{status} {}", codes.join(" or "))?,
            None => formatter.write_str("a 4xx")?,
        }
        match self.field.as_str() {
            "" => write!(formatter, ", since {}", self.reason),
            field => write!(formatter, " for `{field}`, since it {}", self.reason),
        }
    }
}

/// Whole words, or "task" would pass for "ask" and "allowed" for "low".
pub fn lists(list: &Value, word: &str) -> bool {
    let text = list.to_string().replace("\\n", " ");
    text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|listed| listed == word)
}

/// Whether one path is a stretch of the other, leaving indexes aside. Nesting is not documented.
pub fn names_field(named: &str, field: &str) -> bool {
    fn steps(path: &str) -> Vec<&str> {
        let steps = path.split(['.', '[', ']', '/']);
        steps.filter(|step| !step.bytes().all(|byte| byte.is_ascii_digit())).collect()
    }
    let within = |part: &[&str], whole: &[&str]| {
        !part.is_empty() && whole.windows(part.len()).any(|run| run == part)
    };
    let (named, field) = (steps(named), steps(field));
    within(&named, &field) || within(&field, &named)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case("budget.period", "budget.period", true)]
    #[case("period", "budget.period", true)]
    #[case("budget", "budget.period", true)]
    #[case("schedule[0].cron", "schedule.cron", true)]
    #[case("secrets.3", "secrets", true)]
    #[case("budget.cap_micro_usd", "budget.period", false)]
    #[case("completion_window", "window", false)]
    #[case("", "name", false)]
    fn a_field_may_be_named_in_any_nesting(
        #[case] named: &str,
        #[case] field: &str,
        #[case] ok: bool,
    ) {
        assert_eq!(super::names_field(named, field), ok);
    }
}
