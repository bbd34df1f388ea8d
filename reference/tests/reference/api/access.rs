use reqwest::Method;

use crate::support::*;

#[apply(on_both_databases)]
async fn auth_1_a_missing_or_unknown_key_is_401(server: TestServer) {
    for path in ["/v1/agents", "/v1/users", "/v1/account-kits", "/v1/webhooks", "/_control"] {
        let url = format!("{}{path}", server.url);
        let requests = [
            http().get(&url),
            http().get(&url).basic_auth(&server.key, None::<&str>),
            Client::new(&server.url, "nv_sk_unknown").request(Method::GET, path),
        ];
        for request in requests {
            Answer::to(request).await.refused(401, "unauthorized");
        }
    }
}

#[apply(on_both_databases)]
async fn auth_11_the_default_kit_enables_everything(server: TestServer) {
    let kit_id = server.project().await.get("").await.ok()["account_kit_id"].take();

    let kit = server.get(&format!("/v1/account-kits/{}", kit_id.text())).await.ok();
    assert_snapshot("default_kit", &kit);
}

#[apply(on_both_databases)]
async fn auth_11_a_company_key_sees_each_agent_that_its_own_kit_allows(server: TestServer) {
    let (kept, gated) = (server.project().await, server.project().await);
    let (visible, hidden) = (kept.agent(json!({})).await, gated.agent(json!({})).await);
    let agents = server.at("/v1/agents");
    assert_eq!(column(&agents.items("").await, "/id"), json!([hidden.id, visible.id]));

    let kit = json!({"name": "No agents", "primitives_config": {"agents": {"enabled": false}}});
    let kit = server.post("/v1/account-kits", kit).await.ok();
    gated.patch("", json!({"account_kit_id": kit["id"]})).await.ok();

    assert_eq!(column(&agents.items("").await, "/id"), json!([visible.id]));
    agents.get(&format!("/{}", visible.id)).await.ok();
    let refusal = agents.get(&format!("/{}", hidden.id)).await.refused(403, "forbidden");
    assert_eq!(refusal["details"]["reason"], "primitive_disabled_by_kit");
}

#[apply(on_both_databases)]
async fn the_control_routes_refuse_a_sealed_key_and_another_company(server: TestServer) {
    let control = server.project().await.control();
    let sealed = control.post("/keys", json!({})).await.ok()["key"].text().to_owned();
    let change = json!({"balance_micro_usd": 0});

    let with_key = |key: &str| Client { key: key.to_owned(), ..control.clone() };
    with_key(&sealed).patch("", change.clone()).await.refused(403, "forbidden");
    with_key(server.other_key()).patch("", change).await.refused(404, "resource_not_found");
    assert_snapshot("conditions", &control.get("").await.ok());
}
