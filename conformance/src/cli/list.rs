//! `list`: one line for each check, clause or defect, with its id first.

use super::destinations::print;
use super::{Failure, usage};
use crate::outcome::ExitStatus;
use crate::report::style::{BOLD, DIM, paint};
use crate::runner::Selection;

#[derive(clap::Args)]
pub struct ListArgs {
    /// What to list
    #[arg(default_value = "checks", ignore_case = true)]
    what: ListSubject,
    /// List only the checks whose id, clause, defect or tag:NAME matches. Repeatable
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Leave out the checks that match. Repeatable
    #[arg(long, value_name = "GLOB")]
    skip: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum ListSubject {
    Checks,
    Clauses,
    Defects,
}

pub fn run(args: &ListArgs) -> Result<ExitStatus, Failure> {
    if args.what != ListSubject::Checks && !(args.only.is_empty() && args.skip.is_empty()) {
        return Err(usage(anyhow::anyhow!("--only and --skip apply to checks alone")));
    }
    let rows: Vec<(&str, &str, String)> = match args.what {
        ListSubject::Checks => {
            let checks = Selection::new(&args.only, &args.skip).map_err(usage)?.checks.into_iter();
            let rows = checks.map(|check| {
                let tags = check.tags().into_iter().map(|tag| format!(" tag:{tag}"));
                (&*check.id, &*check.title, check.clauses.join(" ") + &tags.collect::<String>())
            });
            rows.collect()
        }
        ListSubject::Clauses => {
            let rows = agents_fixtures::clauses().map(|clause| {
                let mark = if clause.is_documented() { "documented" } else { "our choice" };
                (&*clause.id, &*clause.title, mark.to_owned())
            });
            rows.collect()
        }
        ListSubject::Defects => {
            let rows = agents_fixtures::defects().iter().map(|defect| {
                let state = if defect.staging { "staging" } else { "fixed" };
                (&*defect.id, &*defect.title, format!("{} {state}", defect.breaks.join(" ")))
            });
            rows.collect()
        }
    };
    let width = rows.iter().map(|(id, ..)| id.len()).max().unwrap_or_default();
    let lines = rows.iter().map(|(id, title, notes)| {
        format!(
            "{}  {title}  {}\n",
            paint(BOLD, format!("{id:width$}")),
            paint(DIM, format!("[{notes}]"))
        )
    });
    print(&lines.collect::<String>())?;
    Ok(ExitStatus::Conforms)
}
