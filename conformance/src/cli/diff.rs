//! `diff`: compares two reports.

use std::path::PathBuf;

use super::destinations::{Destinations, write};
use super::report_file::read_run;
use super::{Failure, usage};
use crate::outcome::ExitStatus;
use crate::report::diff::Diff;

pub const AFTER_HELP: &str = "\
Any one report that is read, and any one that is written, may be - for standard input or output.

Examples:
  agents-conformance diff last-week.json today.json
  agents-conformance diff staging.json production.json --html diff.html
  agents-conformance check --url URL --json - | agents-conformance diff last-week.json -

Exit status:
  0  nothing is new
  1  a defect, a broken clause or a failure is new
  2  bad usage, or a file that is no report of check, explore or audit
  3  not established: the new run was interrupted, or gave no verdict where the old one did";

#[derive(clap::Args)]
pub struct DiffArgs {
    /// The JSON report to compare with, of check, explore or audit
    old: PathBuf,
    /// The JSON report to judge
    new: PathBuf,
    /// Write the comparison as JSON
    #[arg(long, value_name = "PATH")]
    json: Option<PathBuf>,
    /// Write one self-contained HTML page
    #[arg(long, value_name = "PATH")]
    html: Option<PathBuf>,
    /// Write Markdown, for a job's page
    #[arg(long, value_name = "PATH")]
    markdown: Option<PathBuf>,
}

pub fn run(args: &DiffArgs) -> Result<ExitStatus, Failure> {
    let mut destinations = Destinations::default();
    destinations.protect(&args.old);
    destinations.protect(&args.new);
    let mut paths = [&args.json, &args.html, &args.markdown].into_iter().flatten();
    paths.try_for_each(|path| destinations.reserve(path)).map_err(usage)?;

    let diff = Diff::of(&read_run(&args.old).map_err(usage)?, &read_run(&args.new).map_err(usage)?);
    let summary = destinations.print(&diff.to_terminal());
    let json = args.json.iter().try_for_each(|path| write(path, &diff.to_json()?));
    let html = args.html.iter().try_for_each(|path| write(path, &diff.to_html()?));
    let markdown = args.markdown.iter().try_for_each(|path| write(path, &diff.to_markdown()?));
    summary.and(json).and(html).and(markdown)?;
    Ok(diff.exit_status)
}
