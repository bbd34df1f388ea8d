//! Turns steps into requests, and their answers into variables. It judges nothing.

use std::time::Duration;

use agents_fixtures::{Patience, Signing, Step};
use chrono::TimeDelta;
use futures_util::future::join_all;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::task::JoinSet;

use super::pattern::fits;
use crate::client::{Call, Client, Reply, TimedStep, sign_webhook};
use crate::outcome::Stop;
use crate::setup::{Project, cron_at};
use crate::steps::variables::{Variables, used_by};
use crate::steps::{Selector, add_page, as_record, as_text, of_frames};

/// Far enough ahead that the minute has not begun when the schedule arrives.
const NEXT_MINUTE: TimeDelta = TimeDelta::seconds(70);
/// A stream is closed after so many frames, or once it has been silent for this share of the deployment's lag.
const MAX_FRAMES: usize = 2_000;
const SILENCES_PER_LAG: u32 = 25;
/// The same for one that is judged, where a frame that is merely slow must not count as missing.
const JUDGED_SILENCES_PER_LAG: u32 = 2;
/// As in the script.
const MAX_PAGES: usize = 100;
/// For one that stays open.
const LONGEST_WATCH: Duration = Duration::from_secs(120);

pub struct Sender {
    pub project: Project,
    pub variables: Variables,
    client: Client,
    /// Each reads a stream that stays open, for the client's listener.
    watchers: Mutex<JoinSet<()>>,
}

pub struct StepAnswer {
    pub reply: Reply,
    /// What fields are read from.
    pub record: Value,
}

impl StepAnswer {
    /// Null if there is no such field or row.
    pub fn read(&self, field: &str, variables: &Variables) -> Value {
        Selector::parse(field).read(&self.record, variables).unwrap_or_default()
    }

    /// Sets the variables that the step keeps. A field that is null or absent sets nothing.
    pub fn keep(&self, step: &Step, variables: &mut Variables) {
        for (variable, field) in in_order_of_use(step) {
            let value = self.read(field, variables);
            if !value.is_null() {
                variables.set(variable, as_text(&value));
            }
        }
    }

    /// The status, and the fields that a step looks at.
    pub fn line(&self, look: &[String], variables: &Variables) -> String {
        let fields = ["error.code"].into_iter().chain(look.iter().map(String::as_str));
        let fields = fields.filter(|name| name.starts_with("error.") == (self.reply.status >= 400));
        let values: String =
            fields.map(|name| format!(" {name}={}", self.read(name, variables))).collect();
        format!("{}{values}", self.reply.status)
    }
}

impl From<Reply> for StepAnswer {
    fn from(reply: Reply) -> Self {
        Self { record: as_record(reply.value()), reply }
    }
}

/// What a step keeps. A field that names a variable comes after those that name none, since one of them may set it.
pub(super) fn in_order_of_use(step: &Step) -> Vec<(&String, &String)> {
    let mut kept: Vec<_> = step.keep.iter().collect();
    kept.sort_by_key(|(_, field)| field.contains('$'));
    kept
}

/// The steps, in the groups that leave at one moment.
pub fn batches(steps: &[Step]) -> impl Iterator<Item = &[Step]> {
    steps.chunk_by(|_, next| next.races)
}

impl Sender {
    /// `client` is the project's, or one that derives from it.
    pub fn new(project: Project, client: Client, variables: Variables) -> Self {
        Self { project, variables, client, watchers: Mutex::default() }
    }

    pub async fn close_streams(&mut self) {
        self.watchers.get_mut().shutdown().await;
    }

    /// Sends the steps at one moment.
    pub async fn send(&mut self, batch: &[Step]) -> Result<Vec<Result<StepAnswer, Stop>>, Stop> {
        if batch.iter().any(|step| step.waits_out_lag) {
            tokio::time::sleep(self.project.lag()).await;
        }
        if let Some(seconds) = batch.iter().map(|step| step.pause_seconds).find(|&it| it > 0) {
            tokio::time::sleep(Duration::from_secs(seconds.into())).await;
        }
        let _timed = self.fix_next_minute(batch).await?;
        batch.iter().for_each(|step| self.variables.generate(step, self.client.now()));
        Ok(join_all(batch.iter().map(|step| self.send_one(step))).await)
    }

    pub fn matches(&self, patterns: &[String], seen: &str) -> bool {
        patterns.iter().any(|pattern| fits(&self.variables.fill(pattern), seen))
    }

    pub fn is_awaited(&self, step: &Step, answer: &StepAnswer) -> bool {
        step.until.is_empty()
            || self.matches(&step.until, &answer.line(&step.look, &self.variables))
    }

    async fn send_one(&self, step: &Step) -> Result<StepAnswer, Stop> {
        let call = self.call(step)?;
        let mut wait = match step.patience {
            _ if step.is_streamed() => return self.follow(step, call).await,
            Patience::Task => self.project.wait(""),
            Patience::Lag | Patience::Progress => self.project.wait("").at_most(self.project.lag()),
            Patience::Burst => return self.burst(step, call.once()).await,
        };
        let must_be_json = reads_fields(step) || step.method == "PATCH";
        loop {
            let reply = call.clone().await?;
            // Every field of a gateway's page would read as null, which is what some defects look like.
            let is_json = reply.value().is_object() || reply.value().is_array();
            if must_be_json && reply.is_success() && !is_json {
                return Err(Stop::Error(format!("the answer is not the API's: {reply:?}")));
            }
            let answer = reply.into();
            if self.is_awaited(step, &answer) || wait.tick().await.is_err() {
                return match &step.paged_by {
                    Some(parameter) => with_all_pages(answer, call, parameter).await,
                    None => Ok(answer),
                };
            }
        }
    }

    async fn follow(&self, step: &Step, call: Call) -> Result<StepAnswer, Stop> {
        let silence = self.project.lag()
            / if step.judges() { JUDGED_SILENCES_PER_LAG } else { SILENCES_PER_LAG };
        let (mut stream, mut frames) =
            (call.stream_or_refusal().await?.within(silence), Vec::new());
        while frames.len() < MAX_FRAMES
            && let Ok(Some(frame)) = stream.next().await
        {
            frames.push(Value::from(frame.data));
        }
        let reply = stream.reply().clone();
        if step.stays_open {
            let watching = async move { _ = stream.during(LONGEST_WATCH, |_| false).await };
            self.watchers.lock().spawn(watching);
        }
        Ok(if reply.is_event_stream() {
            StepAnswer { record: of_frames(frames), reply }
        } else {
            reply.into()
        })
    }

    /// A step that names the next minute must arrive before that begins, so it waits for its turn first.
    async fn fix_next_minute(&mut self, batch: &[Step]) -> Result<Option<TimedStep>, Stop> {
        if !batch.iter().any(|step| used_by(step).contains("next_minute")) {
            return Ok(None);
        }
        let timed = self.project.timed_step().await?;
        self.variables.set("next_minute", cron_at(self.client.now() + NEXT_MINUTE));
        Ok(Some(timed))
    }

    async fn burst(&self, step: &Step, call: Call) -> Result<StepAnswer, Stop> {
        let mut wait = self.project.wait("a call to get past the gateway");
        for _ in 0..Patience::BURST / Patience::WAVE {
            let wave = join_all((0..Patience::WAVE).map(|_| call.clone().into_future())).await;
            let got_through = wave.iter().flatten().any(Reply::is_success);
            let mut answers = wave.into_iter().flatten().map(StepAnswer::from);
            if let Some(refusal) = answers.find(|answer| self.is_awaited(step, answer)) {
                return Ok(refusal);
            } else if !got_through {
                wait.tick().await?;
            }
        }
        Err(Stop::Inconclusive(format!(
            "none of {} calls met the API's own refusal",
            Patience::BURST
        )))
    }

    fn call(&self, step: &Step) -> Result<Call, Stop> {
        let fill = |text: &str| self.variables.fill(text);
        let client = match step.key.as_ref().map(|variable| self.variables.get(variable)) {
            _ if step.is_keyless => self.client.without_key(),
            Some("") if step.key.as_deref() == Some("other_key") => {
                return Err(Stop::skip("NAIVE_OTHER_API_KEY has no second company's key"));
            }
            Some("") => return Err(Stop::skip("there is no sealed key")),
            Some(key) => self.client.with_key(key),
            None => self.client.clone(),
        };
        let method = step.method.parse().map_err(|_| Stop::error("a step names no method"))?;
        let (path, query) = step.path.split_once('?').unwrap_or((&step.path, ""));
        let path = fill(path);
        let mut call = match path.strip_prefix('/').map(|it| it.split('/').collect::<Vec<_>>()) {
            // What a request makes is deleted through the client that sent it, so that must name the same project.
            Some(route) => match (&route[..], step.headers.get("x-naive-user-id")) {
                (["v1", "users", user_id, "agents", ..], _) => client.for_user(user_id),
                (_, Some(user_id)) => client.for_user_by_header(&fill(user_id)),
                _ => client,
            }
            .request(method, &route),
            None => client.follow(method, &path)?,
        };
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            call = call.query(&name, fill(&value));
        }
        let spelt = |body: &Value| step.spell(&self.variables.fill_json(body));
        let body = step.raw_body.as_deref().map(fill).or_else(|| step.body.as_ref().map(spelt));
        if let Some(body) = &body {
            call = call.bytes("application/json", body.clone());
        }
        for (name, value) in &step.headers {
            call = call.header(name, fill(value));
        }
        let Some(secret) = &step.secret else { return Ok(call) };
        let Signing { prefix, seconds_ahead, digits_cut, other_body } = &step.signing;
        let signed = other_body.as_ref().map(spelt).or(body).unwrap_or_default();
        let timestamp = self.client.now().timestamp() + i64::from(*seconds_ahead);
        let mut signature = sign_webhook(&fill(secret), timestamp, signed.as_bytes());
        signature.truncate(signature.len().saturating_sub((*digits_cut).into()));
        let signature = fill(prefix) + &signature;
        Ok(call.header("x-naive-timestamp", timestamp).header("x-naive-signature", signature))
    }
}

pub(super) fn reads_fields(step: &Step) -> bool {
    let judges_a_field = step.expect.as_ref().is_some_and(|it| it.field.is_some());
    judges_a_field || !step.look.is_empty() || !step.keep.is_empty()
}

/// A listing ends with an empty page, or with a cursor that is missing or stands still.
async fn with_all_pages(
    mut answer: StepAnswer,
    call: Call,
    parameter: &str,
) -> Result<StepAnswer, Stop> {
    let mut cursor = answer.reply.next_cursor();
    for _ in 0..MAX_PAGES {
        let Some(followed) = cursor else { return Ok(answer) };
        let page = call.clone().query(parameter, &followed).await?.success()?;
        let has_rows = add_page(&mut answer.record, page.value());
        cursor = page.next_cursor().filter(|next| has_rows && *next != followed);
    }
    Err(Stop::inconclusive("the pages of a listing do not end"))
}
