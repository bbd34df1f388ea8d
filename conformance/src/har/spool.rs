//! Holds entries outside memory, and gives them back in the order in which they started.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use super::Entry;
use super::format::HarEntry;

/// Its file has no name, so nothing is left of it however the process ends.
pub struct Spool {
    file: File,
    /// The offset and the length of each entry, by its number.
    places: BTreeMap<u64, (u64, usize)>,
}

impl Spool {
    pub fn new() -> io::Result<Self> {
        Ok(Self { file: tempfile::tempfile()?, places: BTreeMap::new() })
    }

    /// In place of any earlier entry with that number.
    pub fn put(&mut self, number: u64, entry: Entry) -> io::Result<()> {
        let text = serde_json::to_vec(&HarEntry::from(entry))?;
        let offset = self.file.seek(SeekFrom::End(0))?;
        self.file.write_all(&text)?;
        self.places.insert(number, (offset, text.len()));
        Ok(())
    }

    pub fn entries(&mut self) -> impl Iterator<Item = io::Result<Entry>> {
        self.places.values().map(|&(offset, length)| {
            let mut text = vec![0; length];
            self.file.seek(SeekFrom::Start(offset))?;
            self.file.read_exact(&mut text)?;
            Ok(serde_json::from_slice::<HarEntry>(&text)?.into())
        })
    }
}
