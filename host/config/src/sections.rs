//! The smaller sections of `config.toml`, with their defaults. `docs/config.md` describes each key.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::section::section;

section! {
    /// What is stored.
    State {
        /// The database.
        db_path: String = "toolkeep.db".into(),
        /// How many of the newest facts a session begins with.
        max_facts: u32 = 100,
        /// Tokens for each day; 0 for no limit.
        daily_token_budget: u64 = 0,
        /// How long an audit record is kept; 0 for ever.
        audit_retention_days: u32 = 365,
        /// How long a tool's result and its attachments are kept; 0 for ever.
        result_retention_days: u32 = 90,
    }
}

section! {
    /// Outgoing connections.
    Network {
        /// The private hosts and ranges that `web_fetch` and `browser` may reach.
        allow_private: Vec<String> = Vec::new(),
        /// PEM files trusted beside the system's certificates.
        trusted_certs: Vec<String> = Vec::new(),
        /// How long a download by `web_fetch` may take.
        #[schemars(range(min = 1))]
        fetch_timeout_secs: u32 = 20,
    }
}

/// A service that searches the web.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SearchBackend {
    /// DuckDuckGo's page for browsers without JavaScript, which needs no key.
    Duckduckgo,
    /// Brave's Search API.
    Brave,
    /// A SearXNG instance.
    Searxng,
}

section! {
    /// `web_search`.
    Search {
        /// The service.
        backend: SearchBackend = SearchBackend::Duckduckgo,
        /// Brave's key, or `secret:NAME`.
        api_key: String = String::new(),
        /// The service's address; empty for its public one.
        base_url: String = String::new(),
    }
}

section! {
    /// `browser`.
    Browser {
        /// Whether the tool exists.
        enabled: bool = false,
        /// Whether the browser runs with no window.
        headless: bool = true,
        /// The width of the browser's window, in pixels.
        #[schemars(range(min = 100, max = 8000))]
        screenshot_width: u32 = 1280,
        /// The height of the browser's window, in pixels.
        #[schemars(range(min = 100, max = 8000))]
        screenshot_height: u32 = 720,
        /// How long the browser may be idle before it closes.
        #[schemars(range(min = 1))]
        idle_timeout_secs: u32 = 300,
        /// Chrome or Chromium; empty to look on PATH.
        executable: String = String::new(),
        /// Where the browser's profiles are; empty for a folder in the home.
        user_data_dir: String = String::new(),
        /// The profile to use; empty for the default one.
        profile: String = String::new(),
        /// The port of a running Chrome to attach to; 0 to start one.
        #[schemars(range(max = 65_535))]
        remote_debugging_port: u32 = 0,
    }
}

/// How long an "always" holds, and for what.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PermissionMode {
    /// An approval lasts for good. For a high or critical command, it covers that exact line.
    #[default]
    Default,
    /// An approval lasts for the session, and so does a mark.
    Cautious,
    /// An approval lasts for good, and covers a high or critical command's whole kind.
    Yolo,
}

const TOOLCHAINS: [&str; 7] =
    ["~/.cargo/bin", "~/.cargo/registry", "~/.rustup", "~/.pyenv", "~/.nvm", "~/.local/bin", "~/.local/lib"];

section! {
    /// Shell commands.
    Terminal {
        /// Commands that start with one of these run unasked.
        allowed_prefixes: Vec<String> = Vec::new(),
        /// How long an "always" holds.
        permission_mode: PermissionMode = PermissionMode::Default,
        /// How long a command runs before it goes on in the background.
        #[schemars(range(min = 1))]
        initial_timeout_secs: u32 = 30,
        /// The most of a command's output that is returned at once.
        #[schemars(range(min = 1, max = 1_000_000))]
        max_output_chars: u32 = 4000,
        /// Folders with programs, which a confined program may read beside the system's and those on `PATH`.
        toolchains: Vec<String> = TOOLCHAINS.map(String::from).into(),
    }
}

section! {
    /// What each confined program may use, with all that it starts.
    ProgramLimits {
        /// Its memory; 0 for half of the machine's, but 8192 at most.
        memory_mb: u32 = 0,
        /// How many processes it may run at once.
        #[schemars(range(min = 1))]
        processes: u32 = 512,
        /// How much it may write in one run.
        #[schemars(range(min = 1))]
        disk_mb: u32 = 10_240,
        /// How much processor time it may use in one run.
        #[schemars(range(min = 1))]
        cpu_secs: u32 = 21_600,
    }
}

section! {
    /// `spawn_agent`.
    Subagents {
        /// Whether the tool exists.
        enabled: bool = true,
        /// How many subagents may enclose one another.
        #[schemars(range(min = 1, max = 16))]
        max_depth: u32 = 3,
        /// Rounds of tool calls that a subagent starts with.
        #[schemars(range(min = 1))]
        max_iterations: u32 = 10,
        /// The most of its answer that is returned.
        #[schemars(range(min = 1))]
        max_response_chars: u32 = 8000,
        /// How long a subagent may take.
        #[schemars(range(min = 1))]
        timeout_secs: u32 = 300,
    }
}

section! {
    /// `cli_agent`.
    CliAgents {
        /// Whether the tool exists.
        enabled: bool = false,
        /// How long an agent may take.
        #[schemars(range(min = 1))]
        timeout_secs: u32 = 600,
        /// The most of its answer that is returned.
        #[schemars(range(min = 1))]
        max_output_chars: u32 = 16_000,
        /// More agents, or other settings for the usual ones.
        tools: BTreeMap<String, CliAgent> = BTreeMap::new(),
    }
}

section! {
    /// One agent's command line.
    CliAgent {
        /// The program; empty for one of the agent's name.
        command: String = String::new(),
        /// Its arguments. The prompt replaces `{prompt}`, or else follows them.
        args: Vec<String> = Vec::new(),
        /// What it is good for.
        description: String = String::new(),
        /// More variables for it. A value may be `secret:NAME`.
        env: BTreeMap<String, String> = BTreeMap::new(),
        /// How long the agent may take; 0 for the value in `[cli_agents]`.
        timeout_secs: u32 = 0,
        /// The most of its answer that is returned; 0 for the value in `[cli_agents]`.
        max_output_chars: u32 = 0,
    }
}

section! {
    /// Asking the owner.
    Approvals {
        /// How long a question waits before it expires as a denial.
        #[schemars(range(min = 1))]
        timeout_secs: u64 = 300,
        /// Whether every question is answered yes without being asked.
        auto_approve: bool = false,
    }
}

section! {
    /// Turning voice notes into text.
    Transcription {
        /// The model that transcribes: `local` for one on this machine, or a hosted one; empty for no transcription.
        model: String = String::new(),
        /// The language that a local model expects, such as `de`; empty to detect it.
        language: String = String::new(),
        /// The server's address; empty to use the provider's address and key.
        base_url: String = String::new(),
        /// The key, or `secret:NAME`.
        api_key: String = String::new(),
    }
}

impl Transcription {
    /// If a model on this machine transcribes, its repository or its folder. That is empty for the default one.
    pub fn local_model(&self) -> Option<&str> {
        let (kind, name) = self.model.split_once(':').unwrap_or((&self.model, ""));
        (kind.trim().eq_ignore_ascii_case("local") && self.base_url.is_empty()).then_some(name.trim())
    }
}

section! {
    /// Where skills come from.
    Skills {
        /// Whether the model is told of instruction skills and may use `manage_skills`.
        enabled: bool = true,
        /// The owner's own skills, which need no install.
        dir: String = "skills".into(),
        /// URLs or paths of JSON indexes, searched after the bundled one.
        registries: Vec<String> = Vec::new(),
        /// Sources that hold many skills each, searched after the indexes.
        collections: Vec<String> = vec![
            "git+https://github.com/anthropics/skills#HEAD:skills".into(),
            "git+https://github.com/github/awesome-copilot#HEAD:skills".into(),
        ],
        /// Minisign public keys that may sign any skill.
        trusted_keys: Vec<String> = Vec::new(),
    }
}

section! {
    /// What all plugins share.
    Sandbox {
        /// Memory for all running plugins together.
        #[schemars(range(min = 16, max = 1_048_576))]
        memory_budget_mb: u32 = 1024,
        /// The call stack of each plugin.
        #[schemars(range(min = 64, max = 16_384))]
        stack_kb: u32 = 1024,
        /// Time to compile one component.
        #[schemars(range(min = 1))]
        compile_timeout_secs: u32 = 300,
        /// Memory to compile one component.
        #[schemars(range(min = 16))]
        compile_memory_mb: u32 = 3072,
    }
}
