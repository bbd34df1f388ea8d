//! The options of `check` that say where its results go, and which baseline they are held to.

use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::atomic_file::{self, is_replaceable};
use crate::outcome::{ExitStatus, Run};
use crate::report::text::visible;
use crate::report::{self, Format, Invocation};
use crate::runner::baseline::Baseline;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Reports and baseline")]
pub struct OutputArgs {
    /// Write every result, with its evidence, as JSON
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
    /// Accept the failures, skips and inconclusive checks in this file, and exit 0 only if nothing differs from it
    #[arg(long, value_name = "PATH")]
    baseline: Option<PathBuf>,
    /// Record this run's failures, skips and inconclusive checks as a baseline, keeping the reasons already in the file
    #[arg(long, value_name = "PATH")]
    write_baseline: Option<PathBuf>,
    /// Print every finding in full, the skips, and the tables of areas and windows, however long that is
    #[arg(long, short)]
    verbose: bool,
}

/// Destinations that are known to be writable, and baselines that have been read.
pub struct Outputs {
    pub invocation: Invocation,
    reports: Vec<(Format, PathBuf)>,
    baseline: Option<Baseline>,
    rewrite: Option<(Baseline, PathBuf)>,
}

impl OutputArgs {
    /// Call this before the run, so that a bad path or baseline costs nothing. It changes no file.
    pub fn prepare(self, invocation: Invocation) -> anyhow::Result<Outputs> {
        let stored = self.json.as_deref().filter(|path| is_replaceable(path));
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

        let mut taken: BTreeSet<_> =
            self.baseline.iter().filter_map(|path| path.canonicalize().ok()).collect();
        taken.extend(self.write_baseline.as_deref().map(writable).transpose()?);
        for (_, path) in &reports {
            ensure!(
                taken.insert(writable(path)?),
                "{} is named twice, so one use would overwrite the other",
                path.display()
            );
        }

        let rewrite = match self.write_baseline {
            Some(path) if path.metadata().is_ok_and(|file| file.len() > 0) => {
                Some((read_baseline(&path)?, path))
            }
            path => path.map(|path| (Baseline::default(), path)),
        };
        Ok(Outputs { invocation, reports, baseline, rewrite })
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
            report::terminal(&run, &self.invocation).and_then(|text| print(&text)),
            self.write_reports(&run),
        ];
        if let Some((earlier, path)) = &self.rewrite {
            let note = if run.interrupted {
                format!("Left {} as it was, because the run was interrupted.\n", path.display())
            } else {
                write(path, &earlier.updated(&run, &exists).to_toml()?)?;
                format!("Wrote the baseline {}.\n", path.display())
            };
            outcomes.push(print(&note));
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
        // What has gone into a pipe cannot be replaced later.
        for (format, path) in self.reports.iter().filter(|(_, path)| is_replaceable(path)) {
            if all || *format == Format::Json {
                // The last write reports a failure.
                _ = format.render(run).and_then(|text| write(path, &text));
            }
        }
    }
}

/// Prints to standard output, with styles only where they are wanted. A reader that has had enough is no error.
pub fn print(text: &str) -> anyhow::Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(error).context("cannot write to standard output")
        }
        _ => Ok(()),
    }
}

fn read_baseline(path: &Path) -> anyhow::Result<Baseline> {
    let text = fs::read_to_string(path).map_err(anyhow::Error::from);
    text.and_then(|text| text.parse())
        .with_context(|| format!("cannot read the baseline {}", path.display()))
}

pub(super) fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    atomic_file::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}

/// Proves that the file can be written, and gives the one name that all of its spellings share.
pub(super) fn writable(path: &Path) -> anyhow::Result<PathBuf> {
    let existed = path.symlink_metadata().is_ok();
    let probe = OpenOptions::new().append(true).create(true).open(path);
    probe.with_context(|| format!("cannot write {}", path.display()))?;
    // A pipe, such as /dev/stdout, has no canonical name.
    let name = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    if !existed {
        fs::remove_file(path)?;
    }
    Ok(name)
}

/// Writes a line to standard error. A closed log must not end a run that still has to clean up.
pub fn note(line: &str) {
    _ = writeln!(anstream::stderr(), "{}", visible(line));
}
