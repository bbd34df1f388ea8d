//! Finds the agent that a person means: by its id, its name, or the start of its id.

use super::listing::first_rows;
use super::wording::words;
use crate::client::{Client, Observed, lists_users};
use crate::report::text::count;
use crate::runner::did_you_mean;

const SHOWN_CANDIDATES: usize = 10;

/// No agent fits, or several do.
pub struct NotFound {
    pub reason: String,
    /// The id and the name of some that may be meant.
    pub candidates: Vec<String>,
}

struct Listed {
    id: String,
    name: String,
}

pub async fn find(client: &Client, given: &str) -> anyhow::Result<Result<Observed, NotFound>> {
    // Reports shorten an id with an ellipsis.
    let given = given.trim().trim_end_matches('…');
    let direct = client.agent(given).get().await?;
    let record = direct.record("agent");
    if direct.is_success() && record.id().is_ok() {
        return Ok(Ok(record));
    }
    // A name is no id, and a deployment may answer it with any status at all.
    let listed = |agent: &Observed| Listed {
        id: agent.id().unwrap_or_default().to_owned(),
        name: words(&agent.at("name")),
    };
    let roster = match first_rows(client.list_agents(), listed).await {
        Ok(roster) => roster,
        Err(error) => {
            // This names a wrong key, address or child project.
            lists_users(client, client.user_id()).await?;
            return Err(error.into());
        }
    };
    let matches = best_matches(&roster.rows, given);
    let line = |agent: &&Listed| client.redactor().line(&format!("{}  {}", agent.id, agent.name));
    let (shown, searched) = (client.redactor().line(given), count(roster.rows.len(), "agent"));
    let (reason, candidates) = match matches[..] {
        [agent] => return Ok(Ok(client.agent(&agent.id).get().read().await?)),
        [] if direct.status >= 500 && uuid::Uuid::try_parse(given).is_ok() => {
            anyhow::bail!("{direct:?}")
        }
        [] if roster.has_more => {
            let advice = "give its whole id, or its --user-id";
            (format!("{shown:?} is not among the first {searched}: {advice}"), Vec::new())
        }
        [] => {
            let hint = did_you_mean(&shown, roster.rows.iter().map(|agent| &agent.name));
            (
                format!("{shown:?} is none of the {searched} here{hint}"),
                roster.rows.iter().collect(),
            )
        }
        _ => (format!("{shown:?} fits {}: give an id", count(matches.len(), "agent")), matches),
    };
    let candidates = candidates.iter().take(SHOWN_CANDIDATES).map(line).collect();
    Ok(Err(NotFound { reason, candidates }))
}

/// Those that fit by the strictest rule that any fits.
fn best_matches<'a>(agents: &'a [Listed], given: &str) -> Vec<&'a Listed> {
    let folded = given.to_lowercase();
    let rules: [&dyn Fn(&Listed) -> bool; 3] =
        [&|agent| agent.name == given, &|agent| agent.name.to_lowercase() == folded, &|agent| {
            !folded.is_empty() && agent.id.to_lowercase().starts_with(&folded)
        }];
    let fitting = rules.map(|fits| agents.iter().filter(|agent| fits(agent)).collect::<Vec<_>>());
    fitting.into_iter().find(|agents| !agents.is_empty()).unwrap_or_default()
}
