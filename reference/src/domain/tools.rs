//! Tools: what the deployment and the kit allow, and what the model is offered.

use strum::VariantArray;

use super::config::AgentConfig;
use super::defect::{Defect, Defects};
use super::string_enum::string_enum;
use super::task::Mode;
use super::tenant::User;
use super::toggles::{Toggle, ToolToggles};
use super::window::WindowStrategy;

string_enum! {
    #[schemars(rename = "Unavailable")]
    pub enum UnavailableReason { NoSubstrate, NotConfigured }
}

string_enum! {
    pub enum Tool {
        MessageUser, Deliver, Delegate, Bash, Read, Edit, WebSearch, WebRead, Browser,
        ConnectionSearch, ConnectionCall,
    }
}

impl Tool {
    /// Whether mode `ask` may have it.
    fn is_read_only(self) -> bool {
        use Tool::*;
        matches!(self, MessageUser | Read | WebSearch | WebRead | ConnectionSearch)
    }

    /// Whether another call of the same turn could see its effects, so that it must run alone.
    pub fn runs_alone(self) -> bool {
        !self.is_read_only() && self != Self::Deliver
    }
}

/// What this deployment can do for one child project.
#[derive(Clone, Copy, Debug)]
pub struct ToolGrants {
    pub has_sandbox: bool,
    pub has_sink: bool,
    kit_allows_search: bool,
    kit_allows_sandbox: bool,
}

impl ToolGrants {
    pub fn new(user: &User, has_sandbox: bool, has_sink: bool) -> Self {
        Self {
            has_sandbox,
            has_sink: has_sink && user.conditions.sink,
            kit_allows_search: user.primitives.allows("search"),
            kit_allows_sandbox: user.primitives.allows("sandbox"),
        }
    }

    pub fn unavailable(&self, toggle: Toggle) -> Option<UnavailableReason> {
        match toggle {
            Toggle::WebSearch | Toggle::Browser | Toggle::Connections => {
                Some(UnavailableReason::NoSubstrate)
            }
            Toggle::Sandbox if !self.has_sandbox => Some(UnavailableReason::NotConfigured),
            Toggle::Storage if !self.has_sink => Some(UnavailableReason::NotConfigured),
            Toggle::Sandbox | Toggle::Storage | Toggle::Delegation => None,
        }
    }

    pub fn is_effective(&self, toggles: &ToolToggles, toggle: Toggle) -> bool {
        let kit_allows = match toggle {
            Toggle::WebSearch => self.kit_allows_search,
            Toggle::Sandbox => self.kit_allows_sandbox,
            _ => true,
        };
        toggles.is_requested(toggle) && kit_allows && self.unavailable(toggle).is_none()
    }

    /// The tools of a run that lies `depth` delegations below its task.
    pub fn offered(
        &self,
        config: &AgentConfig,
        mode: Mode,
        strategy: WindowStrategy,
        depth: usize,
        defects: Defects,
    ) -> Vec<Tool> {
        let effective = |toggle| self.is_effective(&config.tools, toggle);
        let phantom_search = defects.has(Defect::PhantomToolsOffered) && config.tools.web_search;
        let is_granted = |tool| match tool {
            Tool::MessageUser => depth == 0,
            Tool::Deliver => true,
            Tool::Delegate => {
                !config.delegate_models.is_empty()
                    && strategy.subagent_width > 0
                    && depth < config.limits.max_depth
            }
            Tool::Bash | Tool::Read | Tool::Edit => effective(Toggle::Sandbox),
            Tool::WebSearch | Tool::WebRead => effective(Toggle::WebSearch) || phantom_search,
            Tool::Browser => effective(Toggle::Browser),
            Tool::ConnectionSearch | Tool::ConnectionCall => effective(Toggle::Connections),
        };
        let suits_mode = |tool: Tool| mode == Mode::Act || tool.is_read_only();
        let all = Tool::VARIANTS.iter().copied();
        all.filter(|&tool| is_granted(tool) && suits_mode(tool)).collect()
    }
}
