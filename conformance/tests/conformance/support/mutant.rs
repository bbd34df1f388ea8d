//! Mutants: ways of breaking a conforming server from outside, by rewriting what crosses the wire.
//!
//! ```ignore
//! on("GET /agents/*/events").drop_query("after")
//! on("POST /agents/*/tasks").when_status(400).set("error.details.field", "text")
//! ```

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use agents_fixtures::Route;
use serde_json::{Value, json};

use super::json_path;
use super::wire::{Frame, Request, Response};

type Shared<F> = Vec<Arc<F>>;
type RequestTest = dyn Fn(&Request) -> bool + Send + Sync;
type RequestEdit = dyn Fn(&mut Request) + Send + Sync;
type ResponseEdit = dyn Fn(&Request, &mut Response) + Send + Sync;
type FrameEdit = dyn Fn(Frame) -> Vec<Frame> + Send + Sync;

/// What an event stream opens with, and how each frame is written.
pub(super) type Framing = (&'static str, fn(&Frame) -> String);

/// One or more rules. Each method adds to the last rule.
#[derive(Clone, Default)]
pub struct Mutant {
    pub(super) rules: Vec<Rule>,
}

#[derive(Clone, Default)]
pub(super) struct Rule {
    tests: Shared<RequestTest>,
    pub status: Option<u16>,
    pub on_request: Shared<RequestEdit>,
    /// How long the request is held before it goes on.
    pub delay: Duration,
    /// Answers in place of the server.
    pub instead: Option<Response>,
    pub on_response: Shared<ResponseEdit>,
    pub on_frame: Shared<FrameEdit>,
    /// A content type, and the piece of which an endless body is made.
    pub flood: Option<(&'static str, &'static str)>,
    pub framing: Option<Framing>,
}

impl Rule {
    pub fn applies_to(&self, request: &Request) -> bool {
        self.tests.iter().all(|test| test(request))
    }
}

/// Begins a rule for a method and a [route](Request::route). Either may list alternatives with `|`.
///
/// `*` is any method, or one segment; a final `**` is any number of them: `"POST|PATCH /agents/**"`.
pub fn on(pattern: &str) -> Mutant {
    let (methods, routes) = pattern.split_once(' ').expect("a method, a space and a route");
    let (methods, routes) = (methods.to_owned(), routes.to_owned());
    Mutant { rules: vec![Rule::default()] }.when(move |request| {
        let route: Vec<_> = request.route.split('/').collect();
        methods.split('|').any(|method| method == "*" || method == request.method)
            && routes
                .split('|')
                .any(|pattern| fits(&pattern.split('/').collect::<Vec<_>>(), &route))
    })
}

/// Begins a rule for one of the contract's 20 routes, and no other.
pub fn on_route(route: &'static Route) -> Mutant {
    let steps = route.path.split('/').map(|step| if step.starts_with(':') { "*" } else { step });
    let pattern = format!("{} /agents{}", route.method, steps.collect::<Vec<_>>().join("/"));
    on(pattern.trim_end_matches('/'))
        .when(move |request| route.path != "/:id" || request.route != "/agents/status")
}

fn fits(pattern: &[&str], route: &[&str]) -> bool {
    match (pattern, route) {
        (["**"], _) | ([], []) => true,
        ([step, pattern @ ..], [segment, route @ ..]) => {
            (*step == "*" || step == segment) && fits(pattern, route)
        }
        _ => false,
    }
}

/// The error envelope.
pub fn refusal(code: &str) -> Value {
    json!({"error": {"code": code, "message": "Refused by a mutant.", "request_id": "req_mutant"}})
}

/// Which exchanges the rule applies to.
impl Mutant {
    fn with(mut self, change: impl FnOnce(&mut Rule)) -> Self {
        change(self.rules.last_mut().expect("a rule begun with `on`"));
        self
    }

    pub fn and(mut self, other: Self) -> Self {
        self.rules.extend(other.rules);
        self
    }

    /// Tests the request as the harness sent it.
    pub fn when(self, test: impl Fn(&Request) -> bool + Send + Sync + 'static) -> Self {
        self.with(|rule| rule.tests.push(Arc::new(test)))
    }

    pub fn when_query(self, name: &'static str) -> Self {
        self.when(move |request| request.query(name).is_some())
    }

    /// The request's body has this value at a plain dotted path.
    pub fn when_sent(self, path: &str, value: impl Into<Value>) -> Self {
        let (pointer, value) = (format!("/{}", path.replace('.', "/")), value.into());
        self.when(move |request| request.json.pointer(&pointer) == Some(&value))
    }

    /// Passes over the first `count` requests that fit so far.
    pub fn after(self, count: usize) -> Self {
        let seen = AtomicUsize::new(0);
        self.when(move |_| seen.fetch_add(1, Ordering::Relaxed) >= count)
    }

    /// Applies to the first `count` requests that fit so far.
    pub fn first(self, count: usize) -> Self {
        let seen = AtomicUsize::new(0);
        self.when(move |_| seen.fetch_add(1, Ordering::Relaxed) < count)
    }

    /// Applies to the one request that follows `passed` others.
    pub fn nth(self, passed: usize) -> Self {
        self.after(passed).first(1)
    }

    /// Changes the response only if it has this status.
    pub fn when_status(self, status: u16) -> Self {
        self.with(|rule| rule.status = Some(status))
    }
}

/// Changes to the request.
impl Mutant {
    pub fn request(self, edit: impl Fn(&mut Request) + Send + Sync + 'static) -> Self {
        self.with(|rule| rule.on_request.push(Arc::new(edit)))
    }

    pub fn delay(self, delay: Duration) -> Self {
        self.with(|rule| rule.delay = delay)
    }

    pub fn drop_query(self, name: &'static str) -> Self {
        self.request(move |request| request.queries.retain(|(other, _)| other != name))
    }

    pub fn set_query(self, name: &'static str, value: impl ToString) -> Self {
        let value = value.to_string();
        self.drop_query(name)
            .request(move |request| request.queries.push((name.to_owned(), value.clone())))
    }

    pub fn drop_header(self, name: &'static str) -> Self {
        self.request(move |request| drop(request.headers.remove(name)))
    }

    pub fn set_sent(self, path: &str, value: impl Into<Value>) -> Self {
        let (path, value) = (path.to_owned(), value.into());
        self.request(move |request| json_path::set(&mut request.json, &path, &value))
    }

    pub fn drop_sent(self, path: &str) -> Self {
        let path = path.to_owned();
        self.request(move |request| json_path::remove(&mut request.json, &path))
    }

    /// Answers without asking the server.
    pub fn answer(self, status: u16, body: Value) -> Self {
        self.with(|rule| rule.instead = Some(Response::new(status, body)))
    }

    /// Answers with a gigabyte of `piece`, and then holds the connection open.
    pub fn flood(self, content_type: &'static str, piece: &'static str) -> Self {
        self.with(|rule| rule.flood = Some((content_type, piece)))
    }

    /// Refuses without asking the server.
    pub fn refuse(self, status: u16, code: &str) -> Self {
        self.answer(status, refusal(code))
    }
}

/// Changes to the response. Paths are those of [`json_path`].
impl Mutant {
    /// The request is the one that the harness sent.
    pub fn response(self, edit: impl Fn(&Request, &mut Response) + Send + Sync + 'static) -> Self {
        self.with(|rule| rule.on_response.push(Arc::new(edit)))
    }

    pub fn status(self, status: u16) -> Self {
        self.response(move |_, response| response.status = status)
    }

    pub fn edit(self, path: &str, change: impl Fn(&mut Value) + Send + Sync + 'static) -> Self {
        let path = path.to_owned();
        self.response(move |_, response| json_path::edit(&mut response.json, &path, &change))
    }

    pub fn set(self, path: &str, value: impl Into<Value>) -> Self {
        let (path, value) = (path.to_owned(), value.into());
        self.response(move |_, response| json_path::set(&mut response.json, &path, &value))
    }

    pub fn remove(self, path: &str) -> Self {
        let path = path.to_owned();
        self.response(move |_, response| json_path::remove(&mut response.json, &path))
    }

    /// Changes one value into another, and leaves any other as it is.
    pub fn replace(self, path: &str, from: impl Into<Value>, to: impl Into<Value>) -> Self {
        let (from, to) = (from.into(), to.into());
        self.edit(path, move |value| {
            if *value == from {
                *value = to.clone();
            }
        })
    }

    /// Changes the array at `path`.
    pub fn rows(
        self,
        path: &str,
        change: impl Fn(&mut Vec<Value>) + Send + Sync + 'static,
    ) -> Self {
        self.edit(path, move |value| value.as_array_mut().into_iter().for_each(&change))
    }

    /// Turns each frame of an event stream into any number of frames.
    pub fn frames(self, edit: impl Fn(Frame) -> Vec<Frame> + Send + Sync + 'static) -> Self {
        self.with(|rule| rule.on_frame.push(Arc::new(edit)))
    }

    /// Writes an event stream in another way.
    pub fn framing(self, opening: &'static str, encode: fn(&Frame) -> String) -> Self {
        self.with(|rule| rule.framing = Some((opening, encode)))
    }

    /// Changes each event of a kind, or of any if that is `*`, in pages and streams alike. Null drops the event.
    pub fn events(
        self,
        kind: &'static str,
        change: impl Fn(&mut Value) + Send + Sync + 'static,
    ) -> Self {
        let on_page = Arc::new(move |event: &mut Value| {
            if event.get("seq").is_some() && (kind == "*" || event["kind"] == kind) {
                change(event);
            }
            !event.is_null()
        });
        let on_stream = Arc::clone(&on_page);
        self.rows("items", move |events| events.retain_mut(|event| on_page(event))).frames(
            move |mut frame| if on_stream(&mut frame.data) { vec![frame] } else { Vec::new() },
        )
    }

    pub fn drop_events(self, kind: &'static str) -> Self {
        self.events(kind, |event| *event = Value::Null)
    }

    /// Sets a path, such as `data.status`, in each event of a kind.
    pub fn set_in_events(
        self,
        kind: &'static str,
        path: &'static str,
        value: impl Into<Value>,
    ) -> Self {
        let value = value.into();
        self.events(kind, move |event| json_path::set(event, path, &value))
    }
}
