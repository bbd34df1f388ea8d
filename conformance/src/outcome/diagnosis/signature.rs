//! What is left of a flaw without the ids and values of its exchange. Flaws with one signature are one fault.

use serde_json::Value;

use crate::outcome::{Exchange, Flaw};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Signature {
    /// The log gives the event at a position again, to a reader that asks for those after it.
    RepeatedPosition,
    /// The log leaves out what follows a position.
    SkippedPosition,
    /// The log starts before a position. The query and the header are read apart, so either may be ignored alone.
    IgnoredPosition {
        is_in_the_query: bool,
    },
    /// Requests that should be refused are, with another status. That is decided in one place for all routes.
    OtherRefusal {
        expected: u16,
        actual: u16,
    },
    /// A route gives a status that no request should get, or a valid request should not.
    Status {
        route: String,
        status: u16,
        blamed_field: String,
    },
    /// A refusal says something wrong about itself, whatever was refused.
    ErrorField(String),
    /// One kind of record lacks a field, under whichever clause it is missed.
    Absent {
        collection: String,
        subject: String,
    },
    Subject {
        clause: String,
        subject: String,
    },
}

impl Signature {
    pub fn of(flaw: &Flaw, exchange: &Exchange) -> Self {
        let Flaw { clause, subject, .. } = flaw;
        let by_subject = |subject: &str| Self::Subject {
            clause: clause.clone(),
            subject: subject.replace(|c: char| c.is_ascii_digit(), ""),
        };
        if is_of_the_status(flaw) {
            let expected = flaw.expected.get(..3).and_then(|digits| digits.parse().ok());
            let refusal = expected.filter(|status| *status >= 400);
            return match (status(exchange), refusal) {
                (actual @ 400..500, Some(expected)) if actual != expected => {
                    Self::OtherRefusal { expected, actual }
                }
                (400..500, Some(_)) => by_subject(subject),
                // Unknown keys are let through by one parser, at whatever depth.
                (..400, _) if refusal.is_some() || flaw.expected.starts_with("a 4xx") => {
                    by_subject(subject.split(" key in ").next().unwrap_or_default())
                }
                _ => Self::of_status(exchange),
            };
        }
        match position(exchange) {
            Some((position, _)) if subject == "seq" && flaw.actual == position => {
                Self::RepeatedPosition
            }
            Some((_, is_in_the_query)) if subject == "seq" => {
                Self::IgnoredPosition { is_in_the_query }
            }
            Some(_) if subject == "the event left out" => Self::SkippedPosition,
            _ if status(exchange) >= 400 && subject.starts_with("error.") => {
                Self::ErrorField(subject.clone())
            }
            // A row that a list lacks is told as its `id`.
            _ if is_absent(flaw) && subject != "id" => {
                Self::Absent { collection: collection(exchange), subject: subject.clone() }
            }
            _ => by_subject(subject),
        }
    }

    pub fn is_of_a_position(&self) -> bool {
        use Signature::{IgnoredPosition, RepeatedPosition, SkippedPosition};
        matches!(
            self,
            RepeatedPosition | SkippedPosition | IgnoredPosition { is_in_the_query: true }
        )
    }

    /// That of this answer's status, if it is the status that is wrong.
    pub fn of_status(exchange: &Exchange) -> Self {
        let body = exchange.response.as_ref().map_or("", |response| &response.body);
        let body: Value = serde_json::from_str(body).unwrap_or_default();
        Self::Status {
            route: route(exchange),
            status: status(exchange),
            blamed_field: body["error"]["details"]["field"].as_str().unwrap_or_default().to_owned(),
        }
    }
}

pub fn is_of_the_status(flaw: &Flaw) -> bool {
    flaw.subject.starts_with("the status")
}

pub fn is_absent(flaw: &Flaw) -> bool {
    flaw.actual == "nothing"
}

pub fn status(exchange: &Exchange) -> u16 {
    exchange.response.as_ref().map_or(0, |response| response.status)
}

/// Such as `GET agents/*/tasks`, on either mount.
pub fn route(exchange: &Exchange) -> String {
    let path = exchange.request.url.split('?').next().unwrap_or_default();
    let path = path.rsplit_once("/v1/").map_or(path, |(_, route)| route);
    let segments: Vec<_> = path.split('/').collect();
    let segments = match &segments[..] {
        ["users", _, below @ ..] if !below.is_empty() => below,
        all => all,
    };
    let is_an_id =
        |index: usize, segment| index % 2 == 1 && !matches!(segment, "status" | "upload");
    let masked =
        segments.iter().enumerate().map(|(at, &it)| if is_an_id(at, it) { "*" } else { it });
    format!("{} {}", exchange.request.method, masked.collect::<Vec<_>>().join("/"))
}

/// Such as `agents`, or the `tasks` of `agents/*/tasks/*/cancel`.
fn collection(exchange: &Exchange) -> String {
    let route = route(exchange);
    let names: Vec<_> = route.split([' ', '/']).collect();
    names.get(3).unwrap_or(&names[1]).to_string()
}

/// What a read of the log asked to start after, and whether its query said so.
pub fn position(Exchange { request, .. }: &Exchange) -> Option<(&str, bool)> {
    let in_query = request.url.split(['?', '&']).find_map(|pair| pair.strip_prefix("after="));
    let in_header = request.headers.iter().find(|header| header.name == "last-event-id");
    in_query.map(|after| (after, true)).or(in_header.map(|header| (&*header.value, false)))
}
