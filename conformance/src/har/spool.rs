//! Holds entries outside memory, and gives them back in the order of their numbers.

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

    /// The entry with the lowest number that is not below `from`, and that number.
    pub fn next_from(&mut self, from: u64) -> io::Result<Option<(u64, Entry)>> {
        let Some((&number, &(offset, length))) = self.places.range(from..).next() else {
            return Ok(None);
        };
        let mut text = vec![0; length];
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.read_exact(&mut text)?;
        Ok(Some((number, serde_json::from_slice::<HarEntry>(&text)?.into())))
    }
}
