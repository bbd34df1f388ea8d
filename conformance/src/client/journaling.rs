//! What a client's users add to its journal, and ask of it.

use std::sync::Arc;

use super::{Awaited, Client, Evidence, Journal, Observed, Pause};

impl Client {
    /// From now on, of this client and its clones.
    pub fn keep_a_journal(&self) {
        self.transport.journal.get_or_init(Journal::default);
    }

    pub fn journal(&self) -> Option<&Journal> {
        self.transport.journal.get()
    }

    /// Notes that a wait ended with this reading.
    pub fn note_awaited(&self, seen: &Observed, awaited: Awaited) {
        if let Some(entry) = self.journal().and_then(|journal| journal.entry_of(seen.evidence())) {
            _ = entry.awaited.set(awaited);
        }
    }

    pub fn note_pause(&self, pause: Pause) {
        if let Some(journal) = self.journal() {
            journal.note_pause(self.lane.id, pause);
        }
    }

    /// What this client's lane has sent so far, with only the last of each series of looks at one thing.
    pub fn exchanges(&self) -> Vec<Arc<Evidence>> {
        let mut own = self.journal().map(Journal::entries).unwrap_or_default();
        own.retain(|entry| entry.lane == self.lane.id);
        let series = own.chunk_by(|a, b| a.is_a_read() && b.is_a_read() && a.url() == b.url());
        series.filter_map(|looks| Some(Arc::clone(&looks.last()?.evidence))).collect()
    }
}
