//! Starts sessions, and chooses their models.

use anyhow::{Result, ensure};
use toolkeep_agent::{SessionId, session_model, set_session_model};
use toolkeep_config::ProviderKind;

use crate::app::App;
use crate::requester::Requester;

const MAX_MODEL_CHARS: usize = 200;

impl App {
    /// Starts the session that follows `previous`, and keeps the model that was chosen there.
    pub fn new_session(&self, requester: &Requester, previous: &SessionId) -> Result<SessionId> {
        let session = SessionId::fresh();
        if let Some(model) = session_model(self.store(), previous)? {
            set_session_model(self.store(), &session, &requester.user(), Some(&model))?;
        }
        Ok(session)
    }

    /// The model that answers in `session`.
    pub fn model_of(&self, session: &SessionId) -> Result<String> {
        let chosen = session_model(self.store(), session)?;
        Ok(chosen.unwrap_or_else(|| self.config().provider.models.primary.clone()))
    }

    /// Chooses the model for `session` alone. `None` returns the session to the config's model.
    pub fn set_model(&self, requester: &Requester, session: &SessionId, model: Option<&str>) -> Result<()> {
        if let Some(name) = model {
            ensure!(name.chars().count() <= MAX_MODEL_CHARS, "a model's name has at most {MAX_MODEL_CHARS} characters");
            // Only a local model can be a file, whose path may hold spaces.
            let is_one_name = !name.contains(char::is_whitespace) || self.config().provider.kind == ProviderKind::Local;
            ensure!(is_one_name, "this command takes one model's name, or `default`, so nothing was changed");
        }
        set_session_model(self.store(), session, &requester.user(), model)
    }
}
