//! Gemini CLI works only in folders that it was told to trust, because it runs the hooks and servers that a folder's
//! settings name. toolkeep never tells it so: whatever could write those settings would then run with the owner's
//! rights.

use std::path::Path;

use super::agent::Agent;

/// Makes Gemini CLI trust whichever folder it is started in.
pub const TRUST_VARIABLE: &str = "GEMINI_CLI_TRUST_WORKSPACE";
const UNTRUSTED_FOLDER_STATUS: &str = "Exit status: 55";

impl Agent {
    /// Whether `ending` means that the agent does not trust its folder.
    pub fn distrusts_its_folder(&self, ending: &str) -> bool {
        let is_gemini = self.name == "gemini" || Path::new(&self.program).ends_with("gemini");
        is_gemini && ending == UNTRUSTED_FOLDER_STATUS
    }
}

/// What to do about an agent that does not trust `folder`.
pub fn trust_remedy(folder: &Path, plugins_can_write: bool) -> String {
    let folder = folder.display();
    if plugins_can_write {
        return format!(
            "gemini works only in folders that it trusts, and {folder} must not become one: plugins can write files \
             there, and gemini would run what those name. Use another agent, or set `working_dir` to a folder outside \
             the workspace that no skill may write"
        );
    }
    format!(
        "gemini does not trust the folder {folder} yet. The owner must run `gemini` there once in a terminal and choose \
         \"Trust folder\". Then try again"
    )
}
