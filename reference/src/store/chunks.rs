//! The event log's rows: chunks, the journal, and the notices that tell other nodes of an append.

use sqlx::postgres::PgListener;
use uuid::Uuid;

use super::columns::{Row, compress, decompress, row};
use super::sql::{Connections, sql};
use super::{Store, Transaction};
use crate::domain::refusal::Result;

const CHANNEL: &str = "agents_reference_logs";

/// What a chunk holds, in enough detail for a filter to skip it.
#[derive(Clone, Copy, Debug, Default)]
pub struct ChunkSummary {
    pub first_seq: u64,
    pub last_seq: u64,
    pub kinds: u64,
    pub tasks: u64,
    /// About the length of its text.
    pub bytes: u64,
}

impl Store {
    /// The chunks after `seq`, in order; none at all if the agent has been deleted.
    pub async fn chunks_after(
        &self,
        agent_id: Uuid,
        seq: u64,
    ) -> Result<Option<Vec<ChunkSummary>>> {
        let select = sql!(
            "SELECT c.first_seq, c.last_seq, c.kinds, c.tasks, c.bytes
             FROM agents a LEFT JOIN chunks c ON c.agent_id = a.id AND c.last_seq > ?
             WHERE a.id = ? AND a.status <> 'stopped' ORDER BY c.last_seq",
            seq,
            agent_id,
        );
        let read = |row: &mut Row| {
            let Some(first_seq) = row.get::<Option<i64>>()?.map(i64::cast_unsigned) else {
                return Ok(None);
            };
            let (last_seq, kinds, tasks) = (row.unsigned()?, row.unsigned()?, row.unsigned()?);
            Ok(Some(ChunkSummary { first_seq, last_seq, kinds, tasks, bytes: row.unsigned()? }))
        };
        let rows = self.readers.all(select, read).await?;
        Ok((!rows.is_empty()).then(|| rows.into_iter().flatten().collect()))
    }

    /// The text of those chunks, named by their last `seq`, that have not been trimmed.
    pub async fn chunk_texts(&self, agent_id: Uuid, last_seqs: &[u64]) -> Result<Vec<Vec<u8>>> {
        let select =
            sql!("SELECT events FROM chunks WHERE agent_id = ? AND last_seq IN (…)", agent_id);
        let statements = select.for_rows(last_seqs.iter().map(|&seq| row![seq]));
        self.readers.all_of(statements, |row| decompress(row.get()?)).await
    }

    /// Every row, oldest first, with its position.
    pub async fn journal(&self) -> Result<Vec<(u64, Vec<u8>)>> {
        let select = sql!("SELECT position, entries FROM journal ORDER BY position");
        self.readers.all(select, |row| Ok((row.unsigned()?, decompress(row.get()?)?))).await
    }

    /// None on SQLite, where no other node can append.
    pub async fn listen_for_appends(&self) -> Result<Option<LogListener>> {
        let Connections::Postgres(pool) = &self.readers.connections else { return Ok(None) };
        let mut listener = PgListener::connect_with(pool).await?;
        listener.listen(CHANNEL).await?;
        Ok(Some(LogListener(listener)))
    }
}

impl Transaction {
    pub async fn insert_chunks(
        &mut self,
        chunks: impl Iterator<Item = (Uuid, ChunkSummary, Vec<u8>)>,
    ) -> Result<()> {
        let insert = sql!(
            "INSERT INTO chunks (agent_id, first_seq, last_seq, kinds, tasks, bytes, events) VALUES …"
        );
        let rows = chunks.map(|(agent_id, summary, text)| {
            let ChunkSummary { first_seq, last_seq, kinds, tasks, bytes } = summary;
            row![agent_id, first_seq, last_seq, kinds, tasks, bytes, compress(&text)]
        });
        self.execute_all(insert.for_rows(rows)).await.map(drop)
    }

    pub async fn delete_chunks_below(&mut self, agent_id: Uuid, seq: u64) -> Result<()> {
        let delete = sql!("DELETE FROM chunks WHERE agent_id = ? AND last_seq < ?", agent_id, seq);
        self.execute(delete).await.map(drop)
    }

    pub async fn append_to_journal(&mut self, position: u64, entries: &[u8]) -> Result<()> {
        let insert = "INSERT INTO journal (position, entries) VALUES (?, ?)";
        self.execute(sql!(insert, position, compress(entries))).await.map(drop)
    }

    pub async fn delete_journal_below(&mut self, position: u64) -> Result<()> {
        self.execute(sql!("DELETE FROM journal WHERE position < ?", position)).await.map(drop)
    }

    /// PostgreSQL alone. The notices go out with the commit.
    pub async fn announce_appends(&mut self, agent_ids: &[Uuid]) -> Result<()> {
        let notify = sql!("SELECT pg_notify(?, id::text) FROM unnest(ARRAY[…]) AS id", CHANNEL);
        self.execute_all(notify.for_ids(agent_ids)).await.map(drop)
    }
}

pub struct LogListener(PgListener);

impl LogListener {
    /// Waits for a notice, and returns the logs of all that have arrived. Some may have been lost.
    pub async fn next(&mut self) -> Result<Vec<Uuid>> {
        let first = self.0.recv().await?;
        let notices = std::iter::once(first).chain(std::iter::from_fn(|| self.0.next_buffered()));
        Ok(notices.filter_map(|notice| notice.payload().parse().ok()).collect())
    }
}
