//! The sections of `config.toml`, with their defaults. `docs/config.md` describes each key.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Agent, Files, Health, McpServer, People, Price, Provider, Scheduler};

/// Declares a section. Each key's default stands beside its type.
macro_rules! section {
    ($(#[$doc:meta])* $name:ident { $($(#[$attr:meta])* $key:ident: $type:ty = $default:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
        #[serde(default)]
        pub struct $name { $($(#[$attr])* pub $key: $type,)* }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }
    };
}
pub(crate) use section;

/// Declares the section that holds the others.
macro_rules! top {
    ($(#[$doc:meta])* $name:ident { $($(#[$attr:meta])* $key:ident: $type:ty = $default:expr,)* }) => {
        section! { $(#[$doc])* $name { $($(#[$attr])* $key: $type = $default,)* } }

        pub(crate) fn schema_of_section(name: &str) -> Option<serde_json::Value> {
            match name {
                $(stringify!($key) => Some(toolkeep_core::schema_for::<$type>()),)*
                _ => None,
            }
        }
    };
}

top! {
    /// All of `config.toml`.
    Config {
        /// `[provider]`
        provider: Provider = Provider::default(),
        /// `[prices.MODEL]`
        prices: BTreeMap<String, Price> = BTreeMap::new(),
        /// `[transcription]`
        transcription: Transcription = Transcription::default(),
        /// `[agent]`
        agent: Agent = Agent::default(),
        /// `[state]`
        state: State = State::default(),
        /// `[network]`
        network: Network = Network::default(),
        /// `[terminal]`
        terminal: Terminal = Terminal::default(),
        /// `[approvals]`
        approvals: Approvals = Approvals::default(),
        /// `[telegram]`
        telegram: Telegram = Telegram::default(),
        /// `[slack]`
        slack: Slack = Slack::default(),
        /// `[search]`
        search: Search = Search::default(),
        /// `[browser]`
        browser: Browser = Browser::default(),
        /// `[files]`
        files: Files = Files::default(),
        /// `[subagents]`
        subagents: Subagents = Subagents::default(),
        /// `[cli_agents]`
        cli_agents: CliAgents = CliAgents::default(),
        /// `[scheduler]`
        scheduler: Scheduler = Scheduler::default(),
        /// `[health]`
        health: Health = Health::default(),
        /// `[people]`
        people: People = People::default(),
        /// `[skills]`
        skills: Skills = Skills::default(),
        /// `[mcp.NAME]`
        mcp: BTreeMap<String, McpServer> = BTreeMap::new(),
        /// `[sandbox]`
        sandbox: Sandbox = Sandbox::default(),
    }
}

section! {
    /// What is stored.
    State {
        /// The database.
        db_path: String = "toolkeep.db".into(),
        /// How many recent facts the model is told.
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
    /// Its page for browsers without JavaScript, which needs no key.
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
        /// Its address; empty for its public one.
        base_url: String = String::new(),
    }
}

section! {
    /// `browser`.
    Browser {
        /// Whether the tool exists.
        enabled: bool = false,
        /// Whether it runs with no window.
        headless: bool = true,
        /// Of its window, in pixels.
        #[schemars(range(min = 100, max = 8000))]
        screenshot_width: u32 = 1280,
        /// Of its window, in pixels.
        #[schemars(range(min = 100, max = 8000))]
        screenshot_height: u32 = 720,
        /// After how long unused it closes.
        #[schemars(range(min = 1))]
        idle_timeout_secs: u32 = 300,
        /// Chrome or Chromium; empty to look on PATH.
        executable: String = String::new(),
        /// Where its profiles are; empty for a folder in the home.
        user_data_dir: String = String::new(),
        /// Which of those; empty for the default one.
        profile: String = String::new(),
        /// Of a running Chrome to attach to; 0 to start one.
        #[schemars(range(max = 65_535))]
        remote_debugging_port: u32 = 0,
    }
}

/// How long an "always" holds, and for what.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PermissionMode {
    /// It lasts. For a high or critical command, it covers that exact line.
    Default,
    /// It lasts for the session, and so does a mark.
    Cautious,
    /// It lasts, and covers a high or critical command's whole kind.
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
        /// When a command goes on in the background.
        #[schemars(range(min = 1))]
        initial_timeout_secs: u32 = 30,
        /// The most of its output that is returned at once.
        #[schemars(range(min = 1, max = 1_000_000))]
        max_output_chars: u32 = 4000,
        /// Folders with programs, which a confined command may read beside the system's.
        toolchains: Vec<String> = TOOLCHAINS.map(String::from).into(),
    }
}

section! {
    /// `spawn_agent`.
    Subagents {
        /// Whether the tool exists.
        enabled: bool = true,
        /// How many may enclose one another.
        #[schemars(range(min = 1, max = 16))]
        max_depth: u32 = 3,
        /// Rounds of tool calls that each starts with.
        #[schemars(range(min = 1))]
        max_iterations: u32 = 10,
        /// The most of its answer that is returned.
        #[schemars(range(min = 1))]
        max_response_chars: u32 = 8000,
        /// How long each may take.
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
        /// 0 for the section's.
        timeout_secs: u32 = 0,
        /// 0 for the section's.
        max_output_chars: u32 = 0,
    }
}

section! {
    /// Asking the owner.
    Approvals {
        /// When a question expires as a denial.
        #[schemars(range(min = 1))]
        timeout_secs: u64 = 300,
        /// Never ask.
        auto_approve: bool = false,
    }
}

section! {
    /// Turning voice notes into text.
    Transcription {
        /// Empty for none.
        model: String = String::new(),
        /// Empty for the provider's, with its key.
        base_url: String = String::new(),
        /// The key, or `secret:NAME`.
        api_key: String = String::new(),
    }
}

/// Newer accounts have ids beyond 32 bits, which is any other number's limit.
const MAX_TELEGRAM_ID: u64 = 1 << 52;

section! {
    /// A Telegram bot.
    Telegram {
        /// Its token, or `secret:NAME`. Empty for no bot.
        bot_token: String = String::new(),
        /// Who may chat.
        #[schemars(inner(range(min = 1, max = MAX_TELEGRAM_ID)))]
        allowed_user_ids: Vec<u64> = Vec::new(),
        /// Who answers approvals; empty for the first who is allowed.
        #[schemars(inner(range(min = 1, max = MAX_TELEGRAM_ID)))]
        owner_ids: Vec<u64> = Vec::new(),
        /// The Bot API's address.
        api_url: String = "https://api.telegram.org".into(),
        /// How long a poll stays open.
        #[schemars(range(min = 1, max = 600))]
        poll_timeout_secs: u32 = 30,
    }
}

section! {
    /// A Slack app.
    Slack {
        /// Whether to connect.
        enabled: bool = false,
        /// The app-level token, or `secret:NAME`.
        app_token: String = String::new(),
        /// The bot's token, or `secret:NAME`.
        bot_token: String = String::new(),
        /// Who may chat.
        allowed_user_ids: Vec<String> = Vec::new(),
        /// Who answers approvals; empty for the first who is allowed.
        owner_ids: Vec<String> = Vec::new(),
        /// Whether a mention in a channel is answered in a thread.
        use_threads: bool = true,
        /// The Web API's address.
        api_url: String = "https://slack.com/api".into(),
        /// After how much silence the connection is checked.
        #[schemars(range(min = 1, max = 600))]
        ping_secs: u32 = 15,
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
        /// Call stack for each.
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
