//! HAR files: those that other programs save, and those that a run records.

mod chromium;
mod devtools;
mod reading;
mod recording;

use std::path::Path;

use agents_conformance::har::{self, Entry};

fn entries_in(path: &Path) -> Vec<Entry> {
    har::read(std::fs::File::open(path).unwrap()).unwrap().map(Result::unwrap).collect()
}
