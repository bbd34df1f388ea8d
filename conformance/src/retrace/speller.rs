//! Writes a run's values as variables, and notes which step has to keep each.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, LazyLock};

use agents_fixtures::Generated;
use chrono::TimeDelta;
use serde_json::{Value, json};

use super::cut::Cut;
use super::history::{Entry, answer, creates_an_agent};
use crate::client::Redactor;
use crate::setup::Settings;
use crate::steps::variables::{Variables, escape};

/// A shorter text is equal to an id by chance.
const SHORTEST_ID: usize = 8;
/// A longer one is written as a repetition, if it is one of so many characters at most.
const LONG_TEXT: usize = 200;
const LONGEST_PIECE: usize = 32;

/// A field of one step's answer.
pub(super) struct Selection {
    pub entry: Entry,
    pub field: String,
    pub is_paged: bool,
}

#[derive(Clone)]
pub(super) struct Speller<'a> {
    pub cut: &'a Cut<'a>,
    /// The request that is being written. A variable must be set before it.
    pub at: Entry,
    /// With the values that the variables had in the run.
    pub recorded: Variables,
    /// By the number of the entry.
    pub keeps: BTreeMap<u64, BTreeMap<String, String>>,
    pub paged: BTreeSet<u64>,
    pub needed: BTreeSet<u64>,
    /// For the request that is being written.
    pub generated: BTreeMap<String, Generated>,
    /// How far the steps so far move the clock.
    pub advanced: TimeDelta,
    /// False once a step differs from its request in a way that could change the outcome.
    pub is_exact: bool,
    /// The ids of records that lie on the bound of a filter.
    pub borderline: Vec<Value>,
    /// How each text and number so far was written, by its JSON.
    spellings: HashMap<String, Value>,
    counts: HashMap<&'static str, usize>,
}

impl<'a> Speller<'a> {
    pub fn new(cut: &'a Cut<'a>, user_id: &str) -> Self {
        let (project, mut spellings) = (cut.history.project, HashMap::new());
        let mut recorded = Variables::given(project, user_id);
        recorded.set("name", project.deployment().run_id.name_prefix());
        // Another model than the usual one stays as it is, so that a script needs no setting.
        let usual =
            [("model", Settings::DEFAULT_MODEL), ("window_model", Settings::DEFAULT_WINDOW_MODEL)];
        let models = usual.into_iter().filter(|(name, usual)| recorded.get(name) == *usual);
        for name in ["user", "kit"].into_iter().chain(models.map(|(name, _)| name)) {
            let value = Some(recorded.get(name)).filter(|value| !value.is_empty());
            spellings
                .extend(value.map(|value| (json!(value).to_string(), json!(format!("${name}")))));
        }
        Self {
            cut,
            at: Arc::clone(&cut.last),
            recorded,
            keeps: BTreeMap::new(),
            paged: BTreeSet::new(),
            needed: BTreeSet::new(),
            generated: BTreeMap::new(),
            advanced: TimeDelta::zero(),
            is_exact: true,
            borderline: Vec::new(),
            spellings,
            counts: HashMap::new(),
        }
    }

    /// A request's body, or a part of it that is under the key `name`.
    pub fn json(&mut self, name: &str, value: &Value) -> Value {
        let spelt = match value {
            Value::Array(items) => return items.iter().map(|item| self.json(name, item)).collect(),
            Value::Object(fields) => {
                let spell = |(key, field): (&String, _)| (escape(key), self.json(key, field));
                return fields.iter().map(spell).collect();
            }
            _ if let Some(spelt) = self.as_sent(value) => return spelt,
            Value::String(cron) if name == "cron" => self.cron(cron).into(),
            Value::String(text) => self.text(text).into(),
            _ if name.ends_with("micro_usd")
                && let Some(amount) = self.amount(value) =>
            {
                amount
            }
            _ => value.clone(),
        };
        self.spellings.insert(value.to_string(), spelt.clone());
        spelt
    }

    /// How it was written in a request, if one held it.
    pub fn as_sent(&self, value: &Value) -> Option<Value> {
        self.spellings.get(&value.to_string()).cloned()
    }

    pub fn text(&mut self, text: &str) -> String {
        let variable = (text.len() >= SHORTEST_ID).then(|| self.handed_out(text)).flatten();
        let variable = variable.or_else(|| self.repetition(text)).or_else(|| self.instant(text));
        variable.unwrap_or_else(|| self.literal(text))
    }

    /// A part of a path, which is an id however short it is.
    pub fn id(&mut self, text: &str) -> String {
        self.handed_out(text).unwrap_or_else(|| self.literal(text))
    }

    /// The variable for an id, a secret or a URL that the steps are given, or that an earlier answer gave.
    pub fn handed_out(&mut self, text: &str) -> Option<String> {
        if let Some(Value::String(spelt)) = self.as_sent(&text.into()).filter(|spelt| spelt != text)
        {
            return Some(spelt);
        }
        let (number, path) = self.cut.history.journal.origin(text)?;
        if number >= self.at.number {
            return None;
        }
        self.needed.extend(self.cut.history.journal.entry(number).is_none().then_some(number));
        let giver = self.cut.history.journal.entry(number)?;
        let selection =
            self.lost_creation(&giver, &path).unwrap_or_else(|| self.select(&giver, &path));
        Some(format!("${}", self.keep(selection, noun(&giver, &path), text)))
    }

    /// An agent whose creation got no answer was then found in the listing, by its name.
    fn lost_creation(&self, listing: &Entry, path: &str) -> Option<Selection> {
        let row: usize = path.strip_prefix("items.")?.strip_suffix(".id")?.parse().ok()?;
        let name = answer(listing)["items"][row]["name"].as_str()?.to_owned();
        let made_it =
            |it: &&Entry| it.status.is_none() && creates_an_agent(it) && it.request_holds(&name);
        let entry = Arc::clone(self.cut.history.before(listing).iter().rfind(made_it)?);
        Some(Selection { entry, field: "id".to_owned(), is_paged: false })
    }

    /// Has a step keep a field, and returns the variable's name.
    pub fn keep(&mut self, selection: Selection, noun: &'static str, recorded: &str) -> String {
        let Selection { entry, field, is_paged } = selection;
        self.needed.insert(entry.number);
        self.paged.extend(is_paged.then_some(entry.number));
        let mut kept = self.keeps.get(&entry.number).into_iter().flatten();
        if let Some((name, _)) = kept.find(|(_, other)| **other == field) {
            return name.clone();
        }
        let name = self.new_variable(noun, recorded);
        self.keeps.entry(entry.number).or_default().insert(name.clone(), field);
        name
    }

    /// Has the request that is being written make a value up, and returns the variable with its dollar.
    pub fn generate(&mut self, noun: &'static str, generated: Generated, recorded: &str) -> String {
        let name = self.new_variable(noun, recorded);
        self.generated.insert(name.clone(), generated);
        format!("${name}")
    }

    fn new_variable(&mut self, noun: &'static str, recorded: &str) -> String {
        let count = self.counts.entry(noun).or_default();
        *count += 1;
        let name = format!("{noun}{count}");
        self.recorded.set(&name, recorded.to_owned());
        name
    }

    fn repetition(&mut self, text: &str) -> Option<String> {
        let lengths = (1..=LONGEST_PIECE)
            .filter(|length| text.len() > LONG_TEXT && text.len().is_multiple_of(*length));
        let mut pieces = lengths.filter_map(|length| text.get(..length));
        let piece = pieces
            .find(|piece| text.as_bytes().chunks(piece.len()).all(|it| it == piece.as_bytes()))?;
        // A script puts it into JSON as it is.
        let needs_no_escape =
            json!(piece).to_string().len() == piece.len() + 2 && !piece.contains('$');
        let repeat =
            Generated::Repeat { text: piece.to_owned(), times: (text.len() / piece.len()) as u32 };
        needs_no_escape.then(|| self.generate("text", repeat, text))
    }

    /// With the run's id and names as variables. A name that an earlier write held makes that write needed.
    pub fn literal(&mut self, text: &str) -> String {
        let (prefix, run) = (self.recorded.get("name"), self.recorded.get("run"));
        let name = text.find(prefix).and_then(|start| text.get(start..start + prefix.len() + 9));
        let sender = name.and_then(|name| self.cut.history.first_sender(name));
        self.needed.extend(sender.map(|it| it.number).filter(|&number| number < self.at.number));
        let shown = match name {
            // Nobody listens at the run's address for notifications any more.
            Some(name) if text.starts_with("http") => {
                return format!("$base/{}", name.replace(prefix, "$name"));
            }
            _ if is_a_row_of_the_tables(text) => text.to_owned(),
            _ => self.redactor().redact(text),
        };
        let spelt = escape(&shown).replace(prefix, "$name").replace(run, "$run");
        self.is_exact &= shown == text;
        spelt
    }

    pub fn redactor(&self) -> &'a Redactor {
        self.cut.history.project.client().redactor()
    }
}

/// Some of those look like secrets on purpose.
fn is_a_row_of_the_tables(text: &str) -> bool {
    static TEXTS: LazyLock<Vec<Value>> = LazyLock::new(|| {
        let rules = agents_fixtures::request_tables().iter().flat_map(|table| &table.rules);
        let values = rules.flat_map(|rule| &rule.refused).filter_map(|row| row.value());
        values
            .filter_map(|value| value.as_array().cloned())
            .flatten()
            .filter(Value::is_string)
            .collect()
    });
    TEXTS.iter().any(|row| row == text)
}

fn noun(giver: &Entry, path: &str) -> &'static str {
    let resource = giver.request.resource().unwrap_or_default();
    match (path.rsplit('.').next().unwrap_or_default(), &resource[..]) {
        ("secret", _) => "secret",
        ("key", _) => "key",
        ("storage_key", _) => "file",
        ("url" | "upload_url" | "download_url", _) => "url",
        ("subscription_id", _) | (_, ["webhooks", ..]) => "subscription",
        (_, ["agents", _, "tasks", ..]) => "task",
        (_, ["agents", _, "deliverables", ..]) => "deliverable",
        (_, ["agents", _, "webhooks", ..]) => "hook",
        (_, ["agents", ..]) => "agent",
        (_, ["account-kits", ..]) => "kit",
        _ => "project",
    }
}
