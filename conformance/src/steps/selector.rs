//! A field that a step names. It is read here and by jq, so the two readings stand side by side.

use std::collections::BTreeMap;

use serde_json::Value;

use super::variables::{Variables, substitute};

/// [`Assertion`](agents_fixtures::Assertion) has the grammar. Any other text is a path that leads nowhere.
pub struct Selector<'a> {
    path: &'a str,
    /// Which rows of the array there, and the path in each.
    rows: Option<(Vec<Filter<'a>>, &'a str)>,
    stages: Vec<Stage>,
}

struct Filter<'a> {
    path: &'a str,
    operator: &'static str,
    value: &'a str,
}

#[derive(Clone, Copy)]
enum Stage {
    All,
    Nth(usize),
    Last,
    Count,
    Sum,
    Exists,
    Json,
}

impl<'a> Selector<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut parts = text.split(" | ");
        let head = parts.next().unwrap_or_default();
        let Some(stages) = parts.map(Stage::parse).collect() else {
            return Self { path: text, rows: None, stages: Vec::new() };
        };
        let selection = head.split_once('[').and_then(|(path, rest)| {
            let (filters, each) = rest.split_once("].").or(rest.strip_suffix(']').zip(Some("")))?;
            Some((path, Some((filters.split("][").filter_map(Filter::parse).collect(), each))))
        });
        let (path, rows) = selection.unwrap_or((head, None));
        Self { path, rows, stages }
    }

    /// Null for a field that is absent. None if it picks a row that is not there.
    pub fn read(&self, answer: &Value, variables: &Variables) -> Option<Value> {
        let found = at(answer, self.path);
        let Some((filters, each)) = &self.rows else {
            return self.stages.iter().try_fold(found.clone(), Stage::apply);
        };
        let rows = found.as_array().into_iter().flatten();
        let rows = rows.filter(|row| filters.iter().all(|filter| filter.passes(row, variables)));
        let values = rows.map(|row| at(row, each));
        if self.stages.is_empty() {
            let distinct: BTreeMap<_, _> = values.map(|it| (it.to_string(), it)).collect();
            return Some(distinct.into_values().cloned().collect());
        }
        self.stages.iter().try_fold(values.cloned().collect(), Stage::apply)
    }

    /// In terms of the script's `selectors`. It gives nothing where [`read`](Self::read) gives None.
    pub fn jq(&self) -> String {
        let mut parts = vec![jq_at(self.path)];
        if let Some((filters, each)) = &self.rows {
            let filters: String = filters.iter().map(|it| format!("{} | ", it.jq())).collect();
            parts.push(format!("[arrays[] | {filters}{}]", jq_at(each)));
            parts.extend(self.stages.is_empty().then(|| "unique_by(tojson)".to_owned()));
        }
        parts.extend(self.stages.iter().filter_map(|stage| stage.jq()));
        parts.join(" | ")
    }
}

impl<'a> Filter<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let place = text.find(['!', '=', '>'])?;
        let (path, rest) = text.split_at(place);
        let operator = ["!=", "=", ">"].into_iter().find(|operator| rest.starts_with(operator))?;
        Some(Self { path, operator, value: &rest[operator.len()..] })
    }

    fn passes(&self, row: &Value, variables: &Variables) -> bool {
        let (found, value) = (at(row, self.path), variables.fill(self.value));
        match self.operator {
            ">" => {
                number(found).zip(value.parse().ok()).is_some_and(|(found, least)| found > least)
            }
            operator => (as_text(found) == value) == (operator == "="),
        }
    }

    /// A variable is read from the environment, where it stays data.
    fn jq(&self) -> String {
        let value = substitute(&Value::from(self.value).to_string(), |it| format!("\\(env.{it})"));
        let test = match self.operator {
            ">" => format!("number > ({value} | number)"),
            "=" => format!("tostring == {value}"),
            _ => format!("tostring != {value}"),
        };
        format!("select({} | {test})", jq_at(self.path))
    }
}

impl Stage {
    fn parse(text: &str) -> Option<Self> {
        Some(match text {
            "all" => Self::All,
            "first" => Self::Nth(0),
            "last" => Self::Last,
            "count" => Self::Count,
            "sum" => Self::Sum,
            "exists" => Self::Exists,
            "json" => Self::Json,
            _ => Self::Nth(text.strip_prefix("nth ")?.parse::<u16>().ok()?.into()),
        })
    }

    fn apply(value: Value, stage: &Self) -> Option<Value> {
        let items = match &value {
            Value::Array(items) => items,
            Value::Null => &[][..],
            alone => std::slice::from_ref(alone),
        };
        Some(match stage {
            Self::All => value,
            Self::Nth(index) => items.get(*index)?.clone(),
            Self::Last => items.last()?.clone(),
            Self::Count => items.len().into(),
            Self::Sum => (items.iter().filter_map(number).sum::<f64>() as i64).into(),
            Self::Exists => (!items.is_empty()).into(),
            Self::Json => value.to_string().into(),
        })
    }

    fn jq(self) -> Option<String> {
        Some(match self {
            Self::All => return None,
            Self::Nth(index) => format!("items[{index}:{}][]", index + 1),
            Self::Last => "items[-1:][]".to_owned(),
            Self::Count => "items | length".to_owned(),
            Self::Sum => "[0, (items[] | number)] | add | floor".to_owned(),
            Self::Exists => "items != []".to_owned(),
            Self::Json => "tojson".to_owned(),
        })
    }
}

/// A string without its quotes, and anything else as JSON.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

pub(super) fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

/// One schedule entry may come alone or in an array, so a name reads through an array of one.
fn at<'a>(value: &'a Value, path: &str) -> &'a Value {
    path.split_terminator('.').fold(value, |value, name| match (value, name.parse::<usize>()) {
        (Value::Array(_), Ok(index)) => &value[index],
        (Value::Array(items), _) if items.len() == 1 => &items[0][name],
        _ => &value[name],
    })
}

fn jq_at(path: &str) -> String {
    format!("at({})", Value::from(path))
}
