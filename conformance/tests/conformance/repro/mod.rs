//! `repro`: the steps of each defect, played by the harness and run as scripts.

mod agreement;
mod failures;
mod gateway;
mod played;
mod scripts;

use agents_reference::Embedded;
use serde_json::Value;

use crate::support::reference::client;

/// Every child project, kit and agent that the server's first company has.
async fn inventory(server: &Embedded) -> Vec<Value> {
    let client = client(server.url(), server.key());
    let mut ids = Vec::new();
    for listing in [client.users(), client.kits(), client.list_agents()] {
        let rows = listing.all().await.unwrap();
        // A deleted child project stays, suspended.
        ids.extend(
            rows.iter()
                .filter(|row| !row.at("status").is("suspended"))
                .map(|row| row.value()["id"].clone()),
        );
    }
    ids
}
