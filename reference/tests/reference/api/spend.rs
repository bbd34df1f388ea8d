use crate::support::*;

#[apply(on_both_databases)]
async fn spend_2_credits_have_four_decimals_rounded_half_up(server: TestServer) {
    // A ten-thousandth of a credit is 5 micro-USD, and these leave every remainder.
    let mut figures = Vec::new();
    for deltas in 1..=5 {
        let agent = server.agent(json!({})).await;
        agent.run(chatter(deltas)).await;
        let spend = agent.get("/spend").await.ok();
        let micro_usd = spend["spent_micro_usd"].int();

        let units = micro_usd / 5 + i64::from(micro_usd % 5 >= 3);
        assert_eq!(spend["spent_credits"], format!("{}.{:04}", units / 10_000, units % 10_000));
        figures.push(micro_usd % 5);
    }
    figures.sort_unstable();
    assert_eq!(figures, [0, 1, 2, 3, 4]);
}

#[apply(on_both_databases)]
async fn spend_4_the_split_by_task_is_keyed_by_task_id(server: TestServer) {
    let agent = server.agent(json!({})).await;
    agent.run(chatter(1)).await;
    agent.run(chatter(100)).await;

    let (board, by_task) = (agent.items("/tasks").await, agent.get("/spend?by=task").await.ok());
    assert_eq!(column(by_task["groups"].list(), "/key"), column(&board, "/id"));
    assert_eq!(column(by_task["groups"].list(), "/micro_usd"), column(&board, "/spent_micro_usd"));
    assert_snapshot("spend", &agent.get("/spend").await.ok());
}
