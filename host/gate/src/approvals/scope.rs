//! How far one approval reaches. The serialised form is part of the database's format.

use std::fmt;

use serde::{Deserialize, Serialize};
use toolkeep_exec::risk::Level;

/// The calls of one tool that an approval covers. It is displayed as the end of the sentence "From now on, allow …".
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Scope {
    /// Any command of one kind, at one level of risk.
    CommandKind {
        /// The program and its subcommand, as in `cargo test`.
        command: String,
        /// The level.
        level: Level,
    },
    /// One command line in one folder.
    ExactCommand {
        /// The folder.
        dir: String,
        /// The line.
        line: String,
    },
    /// The commands that one entry of `terminal.allowed_prefixes` covers.
    Prefix {
        /// The entry.
        prefix: String,
    },
    /// Whatever the browser does on one site.
    Site {
        /// The site's origin.
        origin: String,
    },
    /// Requests to one private host.
    PrivateHost {
        /// The host and its port.
        server: String,
    },
    /// A tool of an MCP server, in a turn that has read nothing untrusted but that server's results.
    ServerTool {
        /// The server's name.
        server: String,
        /// Stands for its program or address.
        fingerprint: String,
    },
    /// A tool of an MCP server, after untrusted content from anywhere.
    ServerToolAfterUntrusted {
        /// The server's name.
        server: String,
        /// Stands for its program or address.
        fingerprint: String,
    },
    /// A plugin's requests with its secrets, after untrusted content.
    SecretsAfterUntrusted {
        /// The digest of its skill.
        version: String,
    },
    /// An approval whose stored words could not be understood. It is listed, but covers nothing.
    Unreadable {
        /// Those words.
        text: String,
    },
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CommandKind { command, level: Level::Safe } => {
                write!(f, "any `{command}` that only reads, outside confinement")
            }
            Self::CommandKind { command, level } => write!(f, "any `{command}` of {} risk", level.as_str()),
            Self::ExactCommand { dir, line } => write!(f, "in {dir:?} exactly: {line}"),
            Self::Prefix { prefix } => write!(f, "the prefix {prefix}"),
            Self::Site { origin } => write!(f, "clicks, typing and scripts on {origin}"),
            Self::PrivateHost { server } => write!(f, "{server}, as network.allow_private would"),
            Self::ServerTool { server, fingerprint } => {
                write!(f, "this tool of the MCP server {server} ({fingerprint}), also after that server's own results")
            }
            Self::ServerToolAfterUntrusted { server, fingerprint } => {
                write!(f, "this tool of the MCP server {server} ({fingerprint}) after untrusted content from elsewhere")
            }
            Self::SecretsAfterUntrusted { version } => {
                write!(f, "it to send with its secrets after untrusted content, in version {version}")
            }
            Self::Unreadable { text } => write!(f, "{text} (not understood, so it covers nothing)"),
        }
    }
}
