//! Where a command's reports go: to files, or one of them to standard output, which is spelled `-`.

use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::atomic_file;
use crate::report::text::visible;

/// The paths that are in use. Reserve them before the work, so that a bad one costs nothing.
#[derive(Default)]
pub struct Destinations {
    files: BTreeSet<PathBuf>,
    standard_output: bool,
}

impl Destinations {
    /// Keeps a file that the command reads from being reserved.
    pub fn protect(&mut self, input: &Path) {
        self.files.extend(input.canonicalize().ok().filter(|_| !is_standard(input)));
    }

    /// Proves that the path can be written and has no other use. It changes no file.
    pub fn reserve(&mut self, path: &Path) -> anyhow::Result<()> {
        if is_standard(path) {
            ensure!(!self.standard_output, "only one report can go to standard output (-)");
            self.standard_output = true;
            return Ok(());
        }
        ensure!(
            self.files.insert(writable(path)?),
            "{} is named twice, so one use would overwrite the other",
            path.display()
        );
        Ok(())
    }

    /// Prints what is meant for people: to standard error, if a report has standard output.
    pub fn print(&self, text: &str) -> anyhow::Result<()> {
        match self.standard_output {
            true => send(anstream::stderr(), |it| it.write_all(text.as_bytes()))
                .context("cannot write to standard error"),
            false => print(text),
        }
    }
}

pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Whether a later write takes the place of an earlier one. What has gone into a pipe stays there.
pub fn is_rewritable(path: &Path) -> bool {
    !is_standard(path) && atomic_file::is_replaceable(path)
}

pub fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    write_with(path, |file| file.write_all(text.as_bytes()))
}

/// For what is too long to hold in memory.
pub fn write_with(
    path: &Path,
    fill: impl Fn(&mut dyn Write) -> io::Result<()>,
) -> anyhow::Result<()> {
    match is_standard(path) {
        true => send(io::stdout(), fill).context("cannot write to standard output"),
        false => atomic_file::write(path, fill)
            .with_context(|| format!("cannot write {}", path.display())),
    }
}

/// Prints to standard output, with styles only where they are wanted.
pub fn print(text: &str) -> anyhow::Result<()> {
    send(anstream::stdout(), |it| it.write_all(text.as_bytes()))
        .context("cannot write to standard output")
}

/// Writes a line to standard error. A closed log must not end a run that still has to clean up.
pub fn note(line: &str) {
    _ = writeln!(anstream::stderr(), "{}", visible(line));
}

/// A reader that has had enough is no error.
fn send(mut stream: impl Write, fill: impl Fn(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    match fill(&mut stream).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        sent => sent,
    }
}

/// Gives the one name that all of the file's spellings share.
fn writable(path: &Path) -> anyhow::Result<PathBuf> {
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
