//! Opens a page in headless Chromium, which `ci/install-tools` provides.

use std::process::Command;

use serde_json::Value;

/// Stands before the page's own head, so that it hears everything and the page's policy does not bind it.
const PROBE: &str = "<script>{
    const troubles = [];
    addEventListener('error', (event) => troubles.push(event.message ?? `${event.target.outerHTML} failed`), true);
    addEventListener('securitypolicyviolation', (event) => troubles.push(`the policy blocked ${event.blockedURI}`));
    window.alert = window.confirm = window.prompt = (text) => troubles.push(`a dialog said ${text}`);
    addEventListener('load', async () => {
        const $ = (selector) => document.querySelector(selector);
        const $$ = (selector) => [...document.querySelectorAll(selector)];
        const settle = () => new Promise((done) => setTimeout(done, 50));
        const value = await (async () => { SCRIPT })().catch((error) => void troubles.push(error.stack));
        await settle();
        troubles.push(...performance.getEntriesByType('resource').map((entry) => `it asked for ${entry.name}`));
        document.documentElement.dataset.probed = encodeURIComponent(JSON.stringify({ value, troubles }));
    });
}</script>";

/// What `script`, the body of an async function, returns once the page has loaded. It may use `$`, `$$` and
/// `await settle()`. Fails if the page throws, opens a dialog, asks for anything or breaks its own policy.
pub fn evaluate(page: &str, script: &str) -> Value {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let path = folder.path().join("page.html");
    let probe = format!("<head><meta charset=utf-8>{}", PROBE.replace("SCRIPT", script));
    std::fs::write(&path, page.replacen("<head>", &probe, 1)).expect("the page is written");
    // Chromium's sandbox does not start as root, which CI often is. No name resolves, so it calls nobody.
    let output = Command::new("chromium")
        .args(["--headless", "--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND"])
        .args(["--window-size=1280,900", "--virtual-time-budget=10000", "--dump-dom"])
        .arg(path)
        .env("HOME", folder.path())
        .output()
        .expect("Chromium is installed");
    let dom = String::from_utf8_lossy(&output.stdout);
    let probed = dom.split("data-probed=\"").nth(1).and_then(|rest| rest.split('"').next());
    let probed = probed.unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    let (json, _) = url::form_urlencoded::parse(probed.as_bytes()).next().expect("a result");
    let mut result: Value = serde_json::from_str(&json).expect("JSON");
    assert_eq!(result["troubles"], Value::Array(Vec::new()));
    result["value"].take()
}
