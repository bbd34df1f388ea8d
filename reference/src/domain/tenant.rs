//! Who is calling: companies, their child projects (users), and the kits that gate them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use uuid::Uuid;

use super::conditions::Conditions;
use super::time::Timestamp;

/// What an API key stands for.
#[derive(Clone, Copy, Debug)]
pub struct Caller {
    pub company_id: Uuid,
    pub default_user_id: Uuid,
    /// The child project that the key is sealed to.
    pub sealed_to: Option<Uuid>,
}

/// A child project.
#[derive(Clone, Debug)]
pub struct User {
    pub id: Uuid,
    pub company_id: Uuid,
    pub kit_id: Uuid,
    pub is_default: bool,
    pub created_at: Timestamp,
    pub profile: UserProfile,
    pub conditions: Conditions,
    /// Those of its kit.
    pub primitives: Primitives,
}

impl User {
    pub fn new(id: Uuid, company_id: Uuid, kit: &Kit, created_at: Timestamp) -> Self {
        let (kit_id, primitives) = (kit.id, kit.config.primitives_config.clone());
        let (is_default, profile, conditions) = Default::default();
        Self { id, company_id, kit_id, is_default, created_at, profile, conditions, primitives }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct UserProfile {
    #[schemars(length(min = 1, max = 255))]
    pub external_id: Option<String>,
    #[schemars(length(max = 320))]
    pub email: Option<String>,
    #[schemars(length(max = 255))]
    pub label: Option<String>,
    pub metadata: Map<String, Value>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Kit {
    pub id: Uuid,
    pub is_default: bool,
    #[serde(flatten)]
    pub config: KitConfig,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KitConfig {
    #[schemars(length(min = 1, max = 255))]
    pub name: String,
    #[serde(default)]
    pub primitives_config: Primitives,
}

impl KitConfig {
    pub fn default_kit() -> Self {
        let enabled = |name: &str| (name.to_owned(), Primitive { enabled: true });
        let primitives = ["agents", "search", "sandbox"].map(enabled).into();
        Self { name: "Default".to_owned(), primitives_config: Primitives(primitives) }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Primitives(BTreeMap<String, Primitive>);

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
struct Primitive {
    enabled: bool,
}

impl Primitives {
    /// An absent entry denies.
    pub fn allows(&self, primitive: &str) -> bool {
        self.0.get(primitive).is_some_and(|entry| entry.enabled)
    }
}
