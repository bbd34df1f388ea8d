//! The spend view of the vendor's pricing page: every component, the total and the billed figure, in credits.

use chrono::{DateTime, Utc};

use super::wording::{dollars, whole, words};
use crate::client::{Error, Observed};
use crate::report::text::count;

const COMPONENTS: [&str; 6] = ["inference", "sandbox", "web_search", "browser", "storage", "wakes"];
const MAX_OTHER_COMPONENTS: usize = 10;

pub struct Spend {
    pub lines: Vec<SpendLine>,
    /// By the meter.
    pub micro_usd: Option<u64>,
    pub period_start: Option<DateTime<Utc>>,
    pub remarks: Vec<String>,
}

pub struct SpendLine {
    pub label: String,
    /// As the deployment gave it. What it left out is not shown as zero.
    pub credits: String,
    pub remark: String,
}

impl Spend {
    pub fn of(spend: &Observed) -> Result<Self, Error> {
        let groups = spend.at("groups").list()?;
        let key = |group: &Observed| words(&group.at("key"));
        let documented = COMPONENTS.map(|name| match groups.iter().find(|it| key(it) == name) {
            Some(group) => SpendLine::of_group(name, group),
            None => SpendLine::new(name, &spend.derive(name, ()), String::new()),
        });
        let others = groups.iter().filter(|group| !COMPONENTS.contains(&&*key(group)));
        let others = others.take(MAX_OTHER_COMPONENTS).map(|it| SpendLine::of_group(&key(it), it));
        let micro_usd = whole(&spend.at("spent_micro_usd"));
        // They are two records of one sum, and are never added.
        let totals = [
            ("total", "spent_credits", micro_usd.map(dollars).unwrap_or_default()),
            ("billed", "billed_credits", "credit ledger".to_owned()),
        ];
        let totals =
            totals.map(|(label, path, remark)| SpendLine::new(label, &spend.at(path), remark));
        Ok(Self {
            lines: documented.into_iter().chain(others).chain(totals).collect(),
            micro_usd,
            period_start: spend.at("period_start").instant().ok(),
            remarks: remarks(&spend.at("metered")),
        })
    }
}

impl SpendLine {
    fn new(label: &str, credits: &Observed, remark: String) -> Self {
        let credits = match words(credits) {
            amount if amount.is_empty() => "not reported".to_owned(),
            amount => amount + " cr",
        };
        let remark = if remark.is_empty() { remark } else { format!("({remark})") };
        Self { label: label.to_owned(), credits, remark }
    }

    fn of_group(name: &str, group: &Observed) -> Self {
        let calls = whole(&group.at("calls")).map(|calls| count(calls as usize, "call"));
        let remark = match group.at("rate_configured").is(false) {
            true => "rate not configured".to_owned(),
            false => calls.unwrap_or_default(),
        };
        Self::new(name, &group.at("credits"), remark)
    }
}

fn remarks(metered: &Observed) -> Vec<String> {
    let no_meter = "The deployment has no meter, so these are the ledger's figures alone.";
    let no_meter = metered.at("available").is(false).then(|| no_meter.to_owned());
    let unpriced = whole(&metered.at("unpriced_calls")).filter(|calls| *calls > 0).map(|calls| {
        format!("The total leaves out {} with no known price.", count(calls as usize, "call"))
    });
    no_meter.into_iter().chain(unpriced).collect()
}
