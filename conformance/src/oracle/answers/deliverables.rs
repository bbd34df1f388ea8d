//! Recording, listing and reading manifests.

use serde_json::Value;

use super::case::Case;
use super::{access, delivered, listing};
use crate::oracle::Place;
use crate::oracle::demand::{Demand, Form};
use crate::oracle::history::{Attempts, Effect, History};
use crate::oracle::json::{compact, id_of, instant, unwrapped};
use crate::oracle::judge::{Judge, Shape};
use crate::oracle::route::Route;
use crate::oracle::state::{
    Content, DeliverableTraits, HandedOut, Holder, KnownDeliverable, MANIFEST_FIELDS, MAX_RECORDS,
};
use crate::oracle::vocabulary::DELIVERABLE_KINDS;

const PER_TASK: usize = 20;
/// No page says how short a text has to be to come inline.
const SURELY_SHORT: usize = 1_000;
const SHAPES: &[(&str, Shape, &str)] = &[
    ("kind", Shape::OneOf(&DELIVERABLE_KINDS), "DELIV-1"),
    ("final", Shape::Flag, "DELIV-2"),
    ("bytes", Shape::OrNull(&Shape::Count), "DELIV-6"),
    ("sha256", Shape::OrNull(&Shape::Text), "DELIV-6"),
];

fn task_id<'a>(case: &Case<'a>) -> &'a str {
    case.exchange.request.body["agent_task_id"].as_str().unwrap_or_default()
}

/// For the task in the body.
fn creations<'a>(case: &'a mut Case) -> &'a mut Attempts {
    case.agent.manifests.creations.entry(task_id(case).to_owned()).or_default()
}

pub fn begin_creation(case: &mut Case) {
    case.agent.manifests.open_creations += 1;
    creations(case).begin();
}

pub fn review_creation(case: &mut Case, demand: &mut Demand) {
    let (exchange, task) = (case.exchange, task_id(case));
    let (accepted, unrefused) = (creations(case).applied(), creations(case).count());
    let holder = case.holder(task);
    if accepted >= PER_TASK && holder == Holder::ThisAgent {
        demand.refuse("DELIV-4", Form::Any, "the task has 20 deliverables");
    }
    // The model may have delivered some too.
    demand.open_if(unrefused > PER_TASK || case.activity().may_have_run && exchange.status != 404);
    if let Some(key) = exchange.body["storage_key"].as_str() {
        let uploaded = case.agent.manifests.uploaded(key, exchange.span.from);
        demand.open_if(!uploaded.is_some_and(|content| exchange.body["bytes"] == content.length));
    }
    access::review_task_id(case, demand, task);
    if holder == Holder::OtherTenant {
        demand.refuse("AUTH-4", Form::Any, "the task is another tenant's");
    }
}

pub fn end_creation(case: &mut Case, demand: &Demand) {
    let (exchange, body) = (case.exchange, &case.exchange.request.body);
    creations(case).end(exchange.effect(), exchange.span.to);
    let record = unwrapped(exchange.json, "deliverable");
    let id = id_of(record).filter(|_| access::is_readable(case));
    if id.is_some() || exchange.effect() == Effect::Refused {
        case.agent.manifests.open_creations = case.agent.manifests.open_creations.saturating_sub(1);
    }
    if access::is_readable(case) {
        let is_new = id.is_some_and(|id| {
            case.agent.manifests.known.get(id).is_none_or(|known| known.task.is_none())
        });
        case.judge.field("DELIV-2", (record, "id"), is_new, "the id of a new deliverable");
    }
    let Some(id) = id else { return };

    let key = body["storage_key"].as_str();
    let file = key
        .and_then(|key| case.agent.manifests.uploaded(key, exchange.span.from))
        .filter(|_| body["text"].is_null());
    let text = body["text"]
        .as_str()
        .filter(|text| key.is_none() && !text.is_empty())
        .map(|text| Content::of(text.as_bytes()));
    let sent = |key: &str, default: Option<Value>| match body.get(key) {
        _ if demand.faults(key) => None,
        Some(Value::Null) | None => default,
        Some(value) => Some(compact(value)),
    };
    // Where the request and its content disagree on the size, either may be kept.
    let length = text.as_ref().or(file).map(|content| Value::from(content.length));
    let sizes = length
        .map(|length| [length].into_iter().chain(sent("bytes", None)).collect())
        .unwrap_or(Vec::new());
    let deliverable = KnownDeliverable {
        traits: DeliverableTraits::default(),
        made: exchange.span.to,
        created_at: None,
        task: Some(task_id(case).to_owned()),
        fields: [
            History::starting_as(sent("title", None).filter(Value::is_string)),
            History::starting_as(sent("kind", Some("other".into()))),
            History::starting_as(sent("final", None).filter(Value::is_boolean)),
            History::starting_as(sizes),
            History::default(),
        ],
        storage_key: key.filter(|_| file.is_some()).map(str::to_owned),
        earlier_file: None,
        text,
    };
    case.agent.manifests.known.insert(id.to_owned(), deliverable);
    read_manifest(case, id, record);
}

fn read_manifest(case: &mut Case, id: &str, record: &Value) {
    let may_have_run = case.activity().may_have_run;
    let Case { world, agent, exchange, judge } = case;
    judge.shapes(record, SHAPES);
    if !agent.manifests.known.contains_key(id) {
        let holds = may_have_run || agent.manifests.open_creations > 0;
        judge.field(
            "DELIV-3",
            (record, "id"),
            holds,
            "no deliverable but those that were accepted",
        );
        if agent.manifests.known.len() >= MAX_RECORDS {
            return;
        }
    }
    world.note_holder(id, agent);
    if let Some(content) = agent.manifests.content_of(id) {
        digest_of(judge, record, content);
    }
    let shown_first = || KnownDeliverable { made: exchange.span.to, ..KnownDeliverable::default() };
    let known = agent.manifests.known.entry(id.to_owned()).or_insert_with(shown_first);
    known.traits = DeliverableTraits::of(record, record["agent_task_id"].as_str());
    known.created_at = known.created_at.or(instant(&record["created_at"]));
    for ((name, clause), history) in MANIFEST_FIELDS.into_iter().zip(&mut known.fields) {
        // The digest of a file may be worked out later.
        if name != "sha256" || known.text.is_some() {
            judge.agrees(
                clause,
                (record, name),
                record.get(name).map(compact),
                (history, exchange.span),
                "as it was recorded",
            );
        }
    }
}

/// Its encoding is not documented, so only hex is compared.
fn digest_of(judge: &mut Judge, record: &Value, content: &Content) {
    let Some(shown) = record["sha256"].as_str() else { return };
    let digits = shown.rsplit([':', '-', '=']).next().unwrap_or_default();
    let is_base64 = (43..=44)
        .contains(&shown.trim_start_matches("sha256").trim_start_matches([':', '-', '=']).len());
    let holds = is_base64 || digits.eq_ignore_ascii_case(&content.sha256);
    judge.field(
        "DELIV-6",
        (record, "sha256"),
        holds,
        format_args!("{}, that of its content", content.sha256),
    );
}

pub fn read(case: &mut Case) {
    let (answer, id) = (case.exchange.json, &case.exchange.request.target.item);
    let record = unwrapped(answer, "deliverable");
    if !access::is_readable(case)
        || !case.judge.is("DELIV-6", (record, "id"), id.as_str(), "as in the path").held()
    {
        return;
    }
    read_manifest(case, id, record);
    let Case { world, agent, exchange, judge } = case;
    let (inline, url) = (&answer["content"], &answer["download_url"]);
    for name in ["content", "download_url"] {
        let holds = answer.get(name).is_some_and(|value| value.is_null() || value.is_string());
        judge.field("DELIV-6", (answer, name), holds, "null or a string").placed(Place::Elsewhere);
    }
    if let Some(content) = agent.manifests.content_of(id).filter(|content| content.is_text) {
        let is_inline = agent.manifests.known.get(id).is_some_and(|known| known.text.is_some());
        let is_owed = is_inline && (content.length <= SURELY_SHORT || url.is_null());
        let holds =
            inline.as_str().map_or(!is_owed, |text| Content::of(text.as_bytes()) == *content);
        judge
            .field(
                "DELIV-6",
                (answer, "content"),
                holds,
                format_args!("what was recorded: {content}"),
            )
            .placed(Place::Elsewhere);
    } else if let Some(text) =
        inline.as_str().filter(|text| world.is_shared && record["bytes"] == text.len())
    {
        // Of another length, it may be a part or an encoding of the artifact.
        digest_of(judge, record, &Content::of(text.as_bytes()));
    }
    if let Some(url) = url.as_str() {
        let holds = url::Url::parse(url).is_ok();
        judge.field("DELIV-6", (answer, "download_url"), holds, "a URL").placed(Place::Elsewhere);
        world.note_url(
            Route::Download,
            url,
            HandedOut { agent: agent.id.clone(), item: id.clone(), at: exchange.span.from },
        );
    }
}

pub fn read_list(case: &mut Case) {
    let exchange = case.exchange;
    if !access::is_readable(case) {
        return;
    }
    let task = exchange.request.query("task").filter(|_| exchange.has_plain_query());
    let page = listing::read(case);
    for &(id, row) in &page.rows {
        case.in_row("items", id, |case| {
            if access::is_own_row(case, id, row) {
                read_manifest(case, id, row);
                let of = case.agent.manifests.known.get(id).and_then(|known| known.task.as_deref());
                let holds = task
                    .zip(of.or(row["agent_task_id"].as_str()))
                    .is_none_or(|(wanted, of)| wanted == of);
                case.judge.field(
                    "AGENT-18",
                    (row, "id"),
                    holds,
                    "only deliverables of the task that the filter names",
                );
            }
        });
    }
    let is_understood =
        listing::has_only(&exchange, &[("task", true)]) && !case.agent.deletion.may_have_happened();
    let Some(whole) = page.whole.filter(|_| {
        is_understood && task.is_none_or(|task| case.holder(task) == Holder::ThisAgent)
    }) else {
        return;
    };
    let passes = |known: &KnownDeliverable| {
        known.made <= whole.began
            && whole.owes(known.created_at)
            && (task.is_none() || known.task.as_deref() == task)
    };
    let missing =
        case.agent.manifests.known.iter().find(|(id, known)| passes(known) && whole.lacks(id));
    if let Some(id) = missing.map(|(id, _)| id.clone()) {
        listing::report_missing(case, "AGENT-18", &id, None);
    } else if task.is_some() {
        let shown = ("the deliverables of a task", whole.count());
        case.judge.whole("DELIV-4", shown, whole.count() <= PER_TASK, "at most 20");
    } else {
        case.agent.manifests.listed_whole = Some(whole.began);
        delivered::expect_manifests(case);
    }
}
