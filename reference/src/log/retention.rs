//! How much of a log is kept. Readers compute the floor, and the rows below it are deleted later, in bulk.

use uuid::Uuid;

use super::chunk::Chunk;
use crate::domain::refusal::Result;
use crate::store::Transaction;

const RETAINED_EVENTS: u64 = 20_000;
/// Chunks below the floor are deleted once in this many events.
const TRIM_INTERVAL: u64 = 2048;

/// The oldest `seq` that a log with this head still shows.
pub(super) fn floor(head: u64) -> u64 {
    head.saturating_sub(RETAINED_EVENTS) + 1
}

/// Stores each agent's new chunk, and trims its log if it is time to.
pub(super) async fn store_and_trim(
    transaction: &mut Transaction,
    chunks: &[(Uuid, Chunk)],
) -> Result<()> {
    for (agent_id, chunk) in chunks {
        let (old_head, head) = (chunk.first_seq() - 1, chunk.last_seq());
        if old_head / TRIM_INTERVAL != head / TRIM_INTERVAL && floor(head) > 1 {
            transaction.delete_chunks_below(*agent_id, floor(head)).await?;
        }
    }
    let rows = chunks.iter().map(|(id, chunk)| (*id, chunk.summary(), chunk.text()));
    transaction.insert_chunks(rows).await
}
