//! Ids that are not UUIDs, and secrets with the other documented prefix.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use agents_conformance::client::{hmac_hex, sign_webhook};
use parking_lot::Mutex;
use regex_lite::{Captures, Regex};
use serde_json::Value;

use crate::support::json_path;
use crate::support::mutant::{Mutant, on};
use crate::support::wire::Request;

const UUID: &str = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";
static PLAIN: LazyLock<Regex> = LazyLock::new(|| Regex::new(UUID).unwrap());
static OPAQUE: LazyLock<Regex> = LazyLock::new(|| Regex::new("rec_([0-9A-F]{32})").unwrap());

#[derive(Default)]
struct Disguise {
    /// UUIDs that the harness made up. They come back as they were sent.
    foreign: Mutex<BTreeSet<String>>,
    /// As the server issued them.
    secrets: Mutex<Vec<String>>,
}

impl Disguise {
    fn outward(&self, json: &mut Value) {
        edit_texts(json, |text| {
            let opaque = |found: &Captures| match &found[0] {
                id if self.foreign.lock().contains(id) => id.to_owned(),
                id => format!("rec_{}", id.replace('-', "").to_uppercase()),
            };
            PLAIN.replace_all(text, opaque).into_owned()
        });
        json_path::edit(json, "**.secret", &|secret| {
            self.secrets.lock().extend(secret.as_str().map(str::to_owned));
            *secret = secret.as_str().map(other_prefix).into();
        });
    }

    fn inward(&self, text: &str) -> String {
        self.foreign.lock().extend(PLAIN.find_iter(text).map(|id| id.as_str().to_owned()));
        OPAQUE
            .replace_all(text, |found: &Captures| {
                uuid::Uuid::parse_str(&found[1]).unwrap().to_string()
            })
            .into_owned()
    }

    fn request_inward(&self, request: &mut Request) {
        request.path = self.inward(&request.path);
        request.queries.iter_mut().for_each(|(_, value)| *value = self.inward(value));
        if let Some(user_id) = request.header("x-naive-user-id").map(|id| self.inward(id)) {
            request.set_header("x-naive-user-id", &user_id);
        }
        edit_texts(&mut request.json, |text| self.inward(text));
    }

    /// Swaps a signature that is right on one side for the one that is right on the other. A wrong one stays wrong.
    fn sign_again(&self, request: &mut Request, swap: impl Fn(&str) -> (String, String)) {
        let Some(sent) = request.header("x-naive-signature").map(str::to_owned) else { return };
        let swaps: Vec<_> = self.secrets.lock().iter().map(|secret| swap(secret)).collect();
        let signature = swaps.iter().fold(sent, |header, (from, to)| header.replace(from, to));
        request.set_header("x-naive-signature", &signature);
    }
}

fn other_prefix(secret: &str) -> String {
    secret.replace("whsec_", "hksec_")
}

/// Long texts are test data, hold no id, and would be slow to search.
fn edit_texts(json: &mut Value, change: impl Fn(&str) -> String) {
    json_path::edit(json, "**", &|value| {
        if let Some(text) = value.as_str().filter(|text| (32..1024).contains(&text.len())) {
            *value = change(text).into();
        }
    });
}

pub fn opaque() -> Mutant {
    let disguise = Arc::new(Disguise::default());
    let [requests, responses, frames, hooks, callbacks] = [(); 5].map(|()| Arc::clone(&disguise));
    let api = on("* /**")
        .when(|request| request.route != "/callback")
        .request(move |request| requests.request_inward(request))
        .response(move |_, response| responses.outward(&mut response.json))
        .frames(move |mut frame| {
            frames.outward(&mut frame.data);
            vec![frame]
        });
    let inbound = on("POST /webhooks/hooks/*").request(move |request| {
        let timestamp =
            request.header("x-naive-timestamp").and_then(|seconds| seconds.parse().ok());
        let sign = {
            let (body, timestamp) = (request.body.clone(), timestamp.unwrap_or_default());
            move |secret: &str| sign_webhook(secret, timestamp, &body)
        };
        hooks.sign_again(request, |secret| (sign(&other_prefix(secret)), sign(secret)));
    });
    let outbound = on("POST /callback").request(move |request| {
        callbacks.outward(&mut request.json);
        let (before, after) = (request.body.clone(), bytes::Bytes::from(request.json.to_string()));
        request.body = after.clone();
        callbacks.sign_again(request, |secret| {
            (hmac_hex(secret, &before), hmac_hex(&other_prefix(secret), &after))
        });
    });
    api.and(inbound).and(outbound)
}
