use crate::support::*;

async fn create(server: &Client, fields: Value) -> (Client, Value) {
    let kit = server.post("/v1/account-kits", fields).await.ok();
    (server.at(format!("/v1/account-kits/{}", kit["id"].text())), kit)
}

#[apply(on_both_databases)]
async fn auth_10_a_kit_shows_every_field_that_it_was_given(server: TestServer) {
    let cards = json!({"enabled": true, "defaults": {"limit": 5}, "requiresApproval": false});
    let fields = json!({
        "name": "Pro",
        "description": "Paid",
        "primitives_config": {"cards": cards, "agents": {"enabled": false}},
        "connections_config": {
            "mode": "allowlist",
            "toolkits": ["mail", "chat"],
            "tools": {"mail": {"enable": ["SEND"]}},
            "custom_auth_configs": {"mail": "ours"},
            "requiresApproval": true,
            "approvalToolkits": ["chat"],
        },
    });

    let (kit, created) = create(&server, fields.clone()).await;
    assert_eq!(created, with(fields, json!({"id": created["id"], "is_default": false})));
    assert_eq!(kit.get("").await.ok(), created);

    let change = json!({"description": null, "connections_config": {"mode": "blocklist"}});
    kit.patch("", change.clone()).await.ok();
    assert_eq!(kit.get("").await.ok(), with(created, change));
    let unknown_mode = json!({"connections_config": {"mode": "closed"}});
    kit.patch("", unknown_mode).await.invalid("connections_config.mode");
}

#[apply(on_both_databases)]
async fn auth_10_assigning_moves_a_user_at_once_and_needs_the_companys_key(server: TestServer) {
    let project = server.project().await;
    let (kit, created) = create(&server, json!({"name": "Nothing"})).await;
    let assign = format!("/users/{}/assign", project.id);
    let sealed = project.control().post("/keys", json!({})).await.ok();
    let with_key = |key: &str| Client { key: key.to_owned(), ..kit.clone() };
    with_key(sealed["key"].text()).post(&assign, json!({})).await.refused(403, "forbidden");
    with_key(server.other_key()).post(&assign, json!({})).await.refused(404, "resource_not_found");
    project.get("/agents").await.ok();

    let user = kit.post(&assign, json!({})).await.ok();

    assert_eq!(user["account_kit_id"], created["id"]);
    assert_eq!(project.get("").await.ok(), user);
    project.get("/agents").await.refused(403, "forbidden");
}

#[apply(on_both_databases)]
async fn auth_10_a_suspended_user_holds_its_kit_until_it_is_moved(server: TestServer) {
    let project = server.project().await;
    let default_id = project.get("").await.ok()["account_kit_id"].take();
    let default_kit = server.at(format!("/v1/account-kits/{}", default_id.text()));
    let (kit, _) = create(&server, json!({"name": "Pro"})).await;
    let assign = format!("/users/{}/assign", project.id);
    kit.post(&assign, json!({})).await.ok();
    project.delete("").await.ok();

    kit.delete("").await.invalid("account_kit_id");
    assert_eq!(default_kit.post(&assign, json!({})).await.ok()["status"], "suspended");
    kit.delete("").await.ok();
    default_kit.delete("").await.invalid("account_kit_id");
}
