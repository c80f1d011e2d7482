//! Values that the owner set for the skill.

use super::bindings::wit::toolkeep::plugin::settings;
use crate::state::State;

impl settings::Host for State {
    fn get(&mut self, key: String) -> Option<String> {
        self.call.grants.settings.get(&key).cloned()
    }
}
