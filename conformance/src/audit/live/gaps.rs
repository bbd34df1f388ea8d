//! Says what a live audit did not get to read, and whether that leaves its verdict open.

use std::collections::BTreeMap;

use super::pages::ReadState;
use super::visit::Visit;
use crate::outcome::Stop;
use crate::report::text::count;

const IDS_SHOWN: usize = 3;
const RAN_OUT: &str = "for want of requests: raise --requests";

pub fn of(visits: &[Visit]) -> Vec<String> {
    let mut agents: BTreeMap<(String, &str), Vec<&str>> = BTreeMap::new();
    for visit in visits {
        for gap in of_agent(visit) {
            agents.entry(gap).or_default().push(visit.agent.id());
        }
    }
    let line = |((what, why), ids): ((String, &str), Vec<&str>)| {
        let more = if ids.len() > IDS_SHOWN { ", …" } else { "" };
        let shown = ids[..ids.len().min(IDS_SHOWN)].join(", ");
        format!("{what} {}, {why} ({shown}{more})", count(ids.len(), "agent"))
    };
    let unsent = visits.iter().filter(|visit| !visit.is_gone).map(|visit| visit.probes.len()).sum();
    let probes = (unsent > 0)
        .then(|| format!("{} of filters and single records, {RAN_OUT}", count(unsent, "probe")));
    agents.into_iter().map(line).chain(probes).collect()
}

/// The words before "3 agents", and those after.
fn of_agent(visit: &Visit) -> Vec<(String, &'static str)> {
    let all = |why| vec![("the history of".to_owned(), why)];
    match visit.board.state {
        _ if visit.is_gone => return all("deleted meanwhile"),
        ReadState::Unread => return all(RAN_OUT),
        ReadState::Refused(_) => return all("which the key may not read"),
        ReadState::Whole if visit.tasks.is_empty() => return Vec::new(),
        _ => {}
    }
    let unread = visit.parts().into_iter().filter_map(|(name, pages)| {
        Some(match pages.state {
            ReadState::Whole => return None,
            ReadState::Unread => (format!("the {name} of"), RAN_OUT),
            ReadState::Begun if pages.has_more() => (format!("the rest of the {name} of"), RAN_OUT),
            ReadState::Begun => {
                (format!("the rest of the {name} of"), "past the most that is read of one")
            }
            ReadState::Refused(_) | ReadState::Failed(_) => {
                (format!("the {name} of"), "which could not be read")
            }
        })
    });
    unread.collect()
}

/// Why finding nothing would establish nothing.
pub fn stop(visits: &[Visit]) -> Option<Stop> {
    let mut parts = visits.iter().flat_map(Visit::parts);
    let trouble = parts.find_map(|(_, pages)| match &pages.state {
        ReadState::Failed(trouble) => Some(Stop::error(trouble)),
        _ => None,
    });
    let was_read = |visit: &Visit| matches!(visit.board.state, ReadState::Begun | ReadState::Whole);
    let nothing = match visits {
        [] => "there is no agent to audit",
        _ => "no agent's board could be read",
    };
    trouble.or_else(|| (!visits.iter().any(was_read)).then(|| Stop::inconclusive(nothing)))
}
