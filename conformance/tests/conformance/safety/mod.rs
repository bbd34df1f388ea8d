//! What makes the harness safe to point at a deployment that costs money and holds other people's agents.

pub mod cleanup;
mod hostile;
mod spend;
mod unkind;

use std::collections::BTreeSet;

use agents_conformance::client::{Client, Observed};
use serde_json::json;

/// Every agent of the company.
async fn agents(company: &Client) -> Vec<Observed> {
    company.list_agents().all().await.unwrap()
}

/// The ids of all that the company has.
pub async fn inventory(company: &Client) -> BTreeSet<String> {
    let mut records = agents(company).await;
    for listing in [company.users(), company.kits(), company.subscriptions()] {
        records.extend(listing.all().await.unwrap());
    }
    // A deleted child project stays, suspended.
    records.retain(|record| !record.at("status").is("suspended"));
    records.iter().map(|record| record.id().unwrap().to_owned()).collect()
}

/// Somebody else's child project with this many agents, whose names come close to a run's.
pub async fn bystander(company: &Client, agents: usize) -> String {
    let user =
        company.create_user(json!({"external_id": "conformance-team"})).read().await.unwrap();
    let budget = json!({"cap_micro_usd": 1, "max_task_micro_usd": 1, "period": "total"});
    let body = json!({"name": "conformance-bot", "model": "vendor/model-1", "budget": budget});
    for _ in 0..agents {
        company.for_user(user.id().unwrap()).create_agent(body.clone()).read().await.unwrap();
    }
    user.id().unwrap().to_owned()
}

pub async fn sealed_key(company: &Client, user_id: &str) -> String {
    company.mint_sealed_key(user_id).read().await.unwrap().at("key").text().unwrap().to_owned()
}
