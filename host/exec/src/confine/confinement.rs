//! The rules for one confined program, as plain data.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use toolkeep_config::ProgramLimits;
use toolkeep_net::Proxy;

/// How common programs say that they could not look a name up, or found no route.
const SIGNS_OF_NO_NETWORK: [&str; 8] = [
    "network is unreachable",
    "enetunreach",
    "eai_again",
    "getaddrinfo enotfound",
    "failure in name resolution",
    "could not resolve host",
    "name or service not known",
    "fetch failed",
];

/// What one confined program may touch. It also gets a temporary folder of its own, and harmless devices such as
/// `/dev/null`. A path that does not exist is ignored.
#[derive(Clone, Default)]
pub struct Confinement {
    /// The files and folders that it may read and run, even if they lie in `keep_out`.
    pub read: Vec<PathBuf>,
    /// The same, but those that lie in `keep_out` are left out.
    pub read_filtered: Vec<PathBuf>,
    /// The real paths that stay closed when a folder around them is opened.
    pub keep_out: Vec<PathBuf>,
    /// The folders in which it may see names, but no content. In namespaces it sees only what it was given from them.
    pub list: Vec<PathBuf>,
    /// The real files and folders that it may read and change.
    pub write: Vec<PathBuf>,
    /// The real folders within `write` that it may only read. This holds only where users get namespaces.
    pub read_only: Vec<PathBuf>,
    /// The real files and folders that it may not read, wherever they lie.
    pub hidden: Vec<PathBuf>,
    /// The variables that it gets beside the usual few.
    pub variables: BTreeMap<OsString, OsString>,
    /// The folders on its `PATH`.
    pub program_folders: Vec<PathBuf>,
    /// Its only way to the network. Without one it has none.
    pub proxy: Option<Arc<Proxy>>,
    /// How much memory and disk it may use, and how many processes.
    pub limits: ProgramLimits,
}

impl Confinement {
    /// Says why a connection failed, if a confined program's `output` shows that it tried one without the proxy.
    pub fn explain_network_error(output: &str) -> Option<&'static str> {
        let output = output.to_lowercase();
        SIGNS_OF_NO_NETWORK.iter().any(|sign| output.contains(sign)).then_some(
            "It runs confined, and reaches the network only through the proxy that HTTPS_PROXY names. A program that \
             ignores that variable reaches nothing, as does `fetch` in a Node.js older than 22.21.",
        )
    }
}
