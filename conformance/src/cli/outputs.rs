//! The options of `check` that say where its results go, and which baseline they are held to.

use std::path::{Path, PathBuf};

use anyhow::Context;

use super::destinations::{Destinations, is_rewritable, is_standard, write};
use super::input::read_text;
use crate::outcome::{ExitStatus, Run};
use crate::report::{self, Format, Invocation};
use crate::runner::baseline::Baseline;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Reports and baseline")]
pub struct OutputArgs {
    /// Write every result, with its evidence, as JSON. For any report, - is standard output
    #[arg(long, value_name = "PATH")]
    json: Option<PathBuf>,
    /// Write JUnit XML, for a CI system's list of tests
    #[arg(long, value_name = "PATH")]
    junit: Option<PathBuf>,
    /// Write one self-contained HTML page
    #[arg(long, value_name = "PATH")]
    html: Option<PathBuf>,
    /// Write a Markdown summary, for a job's page
    #[arg(long, value_name = "PATH")]
    markdown: Option<PathBuf>,
    /// Accept the defects, missing capabilities and other outcomes in this file, and exit 0 only if nothing differs from it
    #[arg(long, value_name = "PATH")]
    baseline: Option<PathBuf>,
    /// Record what did not pass as a baseline, keeping the reasons already in the file
    #[arg(long, value_name = "PATH")]
    write_baseline: Option<PathBuf>,
    /// Print every finding in full, the skips, and the tables of areas and windows, however long that is
    #[arg(long, short)]
    verbose: bool,
}

/// Destinations that are known to be writable, and baselines that have been read.
pub struct Outputs {
    pub invocation: Invocation,
    pub destinations: Destinations,
    reports: Vec<(Format, PathBuf)>,
    baseline: Option<Baseline>,
    rewrite: Option<(Baseline, PathBuf)>,
}

impl OutputArgs {
    /// Call this before the run, so that a bad path or baseline costs nothing. It changes no file.
    pub fn prepare(self, invocation: Invocation) -> anyhow::Result<Outputs> {
        let stored = self.json.as_deref().filter(|path| is_rewritable(path));
        let json_report = stored.map(|path| path.display().to_string());
        let invocation = Invocation { json_report, is_verbose: self.verbose, ..invocation };
        let baseline = self.baseline.as_deref().map(read_baseline).transpose()?;
        let wanted = [
            (Format::Json, self.json),
            (Format::Junit, self.junit),
            (Format::Html, self.html),
            (Format::Markdown, self.markdown),
        ];
        let reports: Vec<_> =
            wanted.into_iter().filter_map(|(format, path)| Some((format, path?))).collect();

        let mut destinations = Destinations::default();
        self.write_baseline.iter().try_for_each(|path| destinations.reserve(path))?;
        self.baseline.iter().for_each(|path| destinations.protect(path));
        reports.iter().try_for_each(|(_, path)| destinations.reserve(path))?;

        let rewrite = match self.write_baseline {
            Some(path) if is_standard(&path) => Some((baseline.clone().unwrap_or_default(), path)),
            Some(path) if path.metadata().is_ok_and(|file| file.len() > 0) => {
                Some((read_baseline(&path)?, path))
            }
            path => path.map(|path| (Baseline::default(), path)),
        };
        Ok(Outputs { invocation, destinations, reports, baseline, rewrite })
    }

    /// Refuses to write over this JSON report, unless it is with another.
    pub fn spare(&self, report: &Path) -> anyhow::Result<()> {
        let mut destinations = Destinations::default();
        destinations.protect(report);
        let others = [&self.junit, &self.html, &self.markdown];
        others.into_iter().flatten().try_for_each(|path| destinations.reserve(path))
    }
}

impl Outputs {
    /// Holds the run to the baseline, prints it and writes the files. `exists` knows the id of every check.
    pub fn deliver(
        &self,
        mut run: Run,
        exists: impl Fn(&str) -> bool,
    ) -> anyhow::Result<ExitStatus> {
        if let Some(baseline) = &self.baseline {
            baseline.judge(&mut run, &exists);
        }
        // The run has been paid for, so one output that fails must not cost the others.
        let mut outcomes = vec![
            report::terminal(&run, &self.invocation)
                .and_then(|text| self.destinations.print(&text)),
            self.write_reports(&run),
        ];
        if let Some((earlier, path)) = &self.rewrite {
            let note = if run.interrupted {
                format!("Left {} as it was, because the run was interrupted.\n", path.display())
            } else {
                write(path, &earlier.updated(&run, &exists).to_toml()?)?;
                format!("Wrote the baseline {}.\n", path.display())
            };
            outcomes.push(self.destinations.print(&note));
        }
        outcomes.into_iter().collect::<anyhow::Result<()>>()?;
        Ok(run.exit_status)
    }

    pub fn write_reports(&self, run: &Run) -> anyhow::Result<()> {
        let written = self.reports.iter().map(|(format, path)| write(path, &format.render(run)?));
        written.collect::<Vec<_>>().into_iter().collect()
    }

    /// Writes what stands if the process is killed: the JSON report, from which `cleanup` takes the run's id, or `all`.
    pub fn write_early(&self, run: &Run, all: bool) {
        for (format, path) in self.reports.iter().filter(|(_, path)| is_rewritable(path)) {
            if all || *format == Format::Json {
                // The last write reports a failure.
                _ = format.render(run).and_then(|text| write(path, &text));
            }
        }
    }
}

fn read_baseline(path: &Path) -> anyhow::Result<Baseline> {
    let baseline = read_text(path).and_then(|text| text.parse());
    baseline.with_context(|| format!("cannot read the baseline {}", path.display()))
}
