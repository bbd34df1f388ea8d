//! The kinds of tool that an agent's configuration asks for.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::string_enum::string_enum;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolToggles {
    pub web_search: bool,
    pub browser: bool,
    pub sandbox: SandboxMode,
    pub storage: bool,
    pub delegation: bool,
    pub connections: bool,
}

string_enum! {
    #[derive(Default)]
    pub enum SandboxMode { #[default] None, Auto }
}

string_enum! {
    pub enum Toggle { WebSearch, Browser, Sandbox, Storage, Delegation, Connections }
}

impl ToolToggles {
    pub fn is_requested(&self, toggle: Toggle) -> bool {
        match toggle {
            Toggle::WebSearch => self.web_search,
            Toggle::Browser => self.browser,
            Toggle::Sandbox => self.sandbox == SandboxMode::Auto,
            Toggle::Storage => self.storage,
            Toggle::Delegation => self.delegation,
            Toggle::Connections => self.connections,
        }
    }
}
