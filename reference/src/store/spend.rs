//! Spend, split by task. An agent's own totals are in its state.

use uuid::Uuid;

use super::Store;
use super::columns::Row;
use super::sql::sql;
use crate::domain::meter::{SpendComponent, SpendTally};
use crate::domain::money::MicroUsd;
use crate::domain::refusal::Result;
use crate::domain::time::Timestamp;

const SELECT: &str = "
    SELECT task_id, component, CAST(SUM(micro_usd) AS BIGINT), CAST(SUM(calls) AS BIGINT),
           CAST(SUM(unpriced_calls) AS BIGINT)
    FROM charges";
const GROUP: &str = "GROUP BY task_id, component ORDER BY task_id DESC, component";

impl Store {
    pub async fn spend_since(
        &self,
        agent_id: Uuid,
        since: Timestamp,
    ) -> Result<Vec<(Uuid, SpendComponent, SpendTally)>> {
        let which = sql!("WHERE agent_id = ? AND charged_at >= ?", agent_id, since);
        self.readers.all(sql!(SELECT).then(which).then(sql!(GROUP)), read).await
    }

    pub async fn spend_of_task(
        &self,
        task_id: Uuid,
    ) -> Result<Vec<(Uuid, SpendComponent, SpendTally)>> {
        let which = sql!("WHERE task_id = ?", task_id);
        self.readers.all(sql!(SELECT).then(which).then(sql!(GROUP)), read).await
    }
}

fn read(row: &mut Row) -> Result<(Uuid, SpendComponent, SpendTally)> {
    let (task_id, component) = (row.get()?, row.variant()?);
    let tally = SpendTally {
        micro_usd: MicroUsd(row.get()?),
        calls: row.get()?,
        unpriced_calls: row.get()?,
    };
    Ok((task_id, component, tally))
}
