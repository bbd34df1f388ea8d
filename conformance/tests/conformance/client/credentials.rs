use agents_conformance::client::{Client, Connection, Method};
use axum::http::StatusCode;

use super::{KEY, Mock};

async fn obliging() -> Mock {
    Mock::start(|_| StatusCode::OK).await
}

#[tokio::test]
async fn the_key_goes_to_api_routes_alone_and_extra_headers_to_their_origin_alone() {
    let (deployment, storage) = (obliging().await, obliging().await);
    let mut connection = Connection::new(&deployment.url, KEY).unwrap();
    connection.add_header("X-Gate: let-me-in").unwrap();
    let client = Client::new(connection).unwrap();

    client.status().await.unwrap();
    client
        .deliver(&format!("{}/webhooks/hooks/a", deployment.url), "secret", "{}")
        .unwrap()
        .await
        .unwrap();
    client.follow(Method::PUT, &storage.url).unwrap().await.unwrap();

    assert_eq!(deployment.header("authorization"), [Some(format!("Bearer {KEY}")), None]);
    assert_eq!(deployment.header("x-gate"), vec![Some("let-me-in".to_owned()); 2]);
    assert_eq!([storage.header("authorization"), storage.header("x-gate")], [[None], [None]]);
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = obliging().await;
    let location = [("location", elsewhere.url.clone())];
    let deployment = Mock::start(move |_| (StatusCode::TEMPORARY_REDIRECT, location.clone())).await;
    let error = deployment.client.status().read().await.unwrap_err();
    assert!(error.to_string().contains("follows no redirect"), "{error}");
    assert_eq!(elsewhere.count(), 0);
}

#[tokio::test]
async fn an_id_cannot_reach_another_route() {
    let mock = obliging().await;
    mock.client.agent("../users/7?x=1").delete().await.unwrap();
    assert_eq!(mock.requests.lock()[0].uri, "/v1/agents/..%2Fusers%2F7%3Fx=1");
}

#[tokio::test]
async fn a_proxy_that_is_given_is_used() {
    let (deployment, proxy) = (obliging().await, obliging().await);
    let mut connection = Connection::new(&deployment.url, KEY).unwrap();
    connection.proxy = Some(proxy.url.parse().unwrap());
    Client::new(connection).unwrap().status().await.unwrap();
    assert_eq!(
        proxy.requests.lock()[0].uri.to_string(),
        format!("{}/v1/agents/status", deployment.url)
    );
    assert_eq!(deployment.count(), 0);
}
