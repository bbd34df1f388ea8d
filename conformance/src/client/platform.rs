//! The routes around the agents: child projects, Account Kits, outbound subscriptions and the control routes.

use reqwest::Method;
use serde_json::{Value, json};

use super::{Call, Client};

impl Client {
    pub fn create_user(&self, body: Value) -> Call {
        self.request(Method::POST, &["v1", "users"]).json(body).wrapped_in("user")
    }

    pub fn users(&self) -> Call {
        self.request(Method::GET, &["v1", "users"]).wrapped_in("users")
    }

    pub fn user(&self, id: &str) -> Call {
        self.request(Method::GET, &["v1", "users", id]).wrapped_in("user")
    }

    pub fn update_user(&self, id: &str, body: Value) -> Call {
        self.request(Method::PATCH, &["v1", "users", id]).json(body).wrapped_in("user")
    }

    pub fn delete_user(&self, id: &str) -> Call {
        self.request(Method::DELETE, &["v1", "users", id])
    }

    pub fn create_kit(&self, body: Value) -> Call {
        self.request(Method::POST, &["v1", "account-kits"]).json(body).wrapped_in("account_kit")
    }

    pub fn kits(&self) -> Call {
        self.request(Method::GET, &["v1", "account-kits"]).wrapped_in("account_kits")
    }

    pub fn kit(&self, id: &str) -> Call {
        self.request(Method::GET, &["v1", "account-kits", id]).wrapped_in("account_kit")
    }

    pub fn update_kit(&self, id: &str, body: Value) -> Call {
        self.request(Method::PATCH, &["v1", "account-kits", id])
            .json(body)
            .wrapped_in("account_kit")
    }

    pub fn assign_kit(&self, kit_id: &str, user_id: &str) -> Call {
        self.request(Method::POST, &["v1", "account-kits", kit_id, "users", user_id, "assign"])
            .repeatable()
    }

    pub fn delete_kit(&self, id: &str) -> Call {
        self.request(Method::DELETE, &["v1", "account-kits", id])
    }

    /// Subscribes to outbound notifications, on this client's mount.
    pub fn subscribe(&self, url: &str, event_types: &[&str]) -> Call {
        let body = json!({"url": url, "eventTypes": event_types});
        self.mounted(Method::POST, &["webhooks"]).json(body).wrapped_in("webhook")
    }

    pub fn subscriptions(&self) -> Call {
        self.mounted(Method::GET, &["webhooks"]).wrapped_in("webhooks")
    }

    pub fn unsubscribe(&self, id: &str) -> Call {
        self.mounted(Method::DELETE, &["webhooks", id])
    }

    pub fn test_subscription(&self, id: &str) -> Call {
        self.mounted(Method::POST, &["webhooks", id, "test"])
    }

    pub fn event_types(&self) -> Call {
        self.mounted(Method::GET, &["webhooks", "event-types"])
    }

    /// Answers 2xx only where the control routes are on.
    pub fn control(&self) -> Call {
        self.request(Method::GET, &["_control"])
    }

    pub fn conditions(&self, user_id: &str) -> Call {
        self.request(Method::GET, &["_control", "users", user_id])
    }

    pub fn set_conditions(&self, user_id: &str, conditions: Value) -> Call {
        self.request(Method::PATCH, &["_control", "users", user_id]).json(conditions)
    }

    pub fn advance_clock(&self, user_id: &str, milliseconds: i64) -> Call {
        let call = self.request(Method::POST, &["_control", "users", user_id, "clock"]);
        call.json(json!({"advance_ms": milliseconds}))
    }

    pub fn mint_sealed_key(&self, user_id: &str) -> Call {
        self.request(Method::POST, &["_control", "users", user_id, "keys"])
    }

    pub fn lose_configuration(&self, user_id: &str, agent_id: &str) -> Call {
        let route = ["_control", "users", user_id, "agents", agent_id, "lose-configuration"];
        self.request(Method::POST, &route)
    }
}
