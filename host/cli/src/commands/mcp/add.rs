//! `toolkeep mcp add`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use toolkeep_app::{App, NewMcpServer, import_mcp_servers};
use toolkeep_config::{McpServer, check_base_url, files};

use super::grants::{Grants, whole_path};
use super::list;
use crate::terminal::{print_note, print_result, prompt};

const MAX_JSON_BYTES: usize = 16 << 20;
const USAGE: &str = "write `mcp add NAME -- COMMAND…`, `mcp add NAME URL` or `mcp add --from FILE`";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What the server is called. With --from, the one server to take
    name: Option<String>,
    /// The address of a server that runs elsewhere
    #[arg(conflicts_with_all = ["from", "command"])]
    url: Option<String>,
    /// The program and its arguments
    #[arg(last = true, conflicts_with = "from")]
    command: Vec<String>,
    /// Take the servers from a file with `mcpServers`, as READMEs show it; `-` reads stdin
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    #[command(flatten)]
    grants: Grants,
    /// A variable for the program, whose value is stored as a secret
    #[arg(long, short, value_name = "NAME=VALUE", conflicts_with_all = ["url", "from"])]
    env: Vec<String>,
    /// A header for each request, whose value is stored as a secret
    #[arg(long, short = 'H', value_name = "NAME: VALUE", requires = "url")]
    header: Vec<String>,
    /// Run the program with all your rights
    #[arg(long, conflicts_with_all = ["url", "read", "write", "net", "private"])]
    no_confine: bool,
}

pub(super) async fn run(app: &App, args: Args) -> Result<()> {
    let mut servers = match &args.from {
        Some(file) => servers_in(file, args.name.as_deref())?,
        None => vec![args.typed_server()?],
    };
    let grants = args.grants.all()?;
    if !grants.is_empty() || args.no_confine {
        ensure!(servers.len() == 1, "the file has several servers; name the one that these flags are for");
        let settings = &mut servers[0].settings;
        ensure!(
            settings.url.is_empty(),
            "a server with an address runs elsewhere, so it gets no folders or hosts here"
        );
        settings.confine = !args.no_confine;
        for (grant, value) in grants {
            settings.granted_mut(grant).push(value);
        }
    }

    let names: Vec<String> = servers.iter().map(|server| server.name.clone()).collect();
    let missing_secrets = app.add_mcp_servers(servers)?;
    print_result(&format!("Added {} to {}.", names.join(", "), app.setup().home.config().display()))?;
    for secret in missing_secrets {
        print_note(&format!("only a placeholder was given for a secret. Give its value: toolkeep secret set {secret}"));
    }
    // The servers are added even if one does not start yet, so that is no failure.
    list::print_servers(&list::check(app, &names).await?)
}

impl Args {
    fn typed_server(&self) -> Result<NewMcpServer> {
        let name = self.name.clone().context(USAGE)?;
        let mut settings = McpServer {
            env: pairs(&self.env, '=').context("write --env NAME=VALUE")?,
            headers: pairs(&self.header, ':').context("write --header 'NAME: VALUE'")?,
            ..McpServer::default()
        };
        if let Some(url) = &self.url {
            check_base_url(url).ok().context("that is no web address; a program goes after `--`")?;
            settings.url.clone_from(url);
        } else {
            let mut words = self.command.iter().map(|word| from_anywhere(word));
            settings.command = words.next().context(USAGE)??;
            settings.args = words.collect::<Result<_>>()?;
            // A name alone means the program on PATH, also beside a file of that name.
            if !self.command[0].contains('/') {
                settings.command.clone_from(&self.command[0]);
            }
        }
        Ok(NewMcpServer { name, settings, may_name_secrets: true })
    }
}

fn servers_in(file: &Path, only: Option<&str>) -> Result<Vec<NewMcpServer>> {
    let json = if file == Path::new("-") {
        prompt::read_stdin(MAX_JSON_BYTES)?
    } else {
        files::read_text(file, MAX_JSON_BYTES as u64)?
            .with_context(|| format!("there is no file {}", file.display()))?
    };
    let imported =
        import_mcp_servers(&json, only).with_context(|| format!("nothing was added from {}", file.display()))?;
    for note in &imported.notes {
        print_note(note);
    }
    Ok(imported.servers)
}

/// The server will run in a folder of its own, so a word that names a file here becomes its whole path. A plain word
/// such as `run` stays, even beside a folder of that name.
fn from_anywhere(word: &str) -> Result<String> {
    if word.starts_with('-')
        && let Some((option, value)) = word.split_once('=')
    {
        return Ok(format!("{option}={}", from_anywhere(value)?));
    }
    if word.contains(['.', '/']) && Path::new(word).exists() { whole_path(word) } else { Ok(word.into()) }
}

/// `None` if one of `typed` has no name before a `separator`.
fn pairs(typed: &[String], separator: char) -> Option<BTreeMap<String, String>> {
    let pair = |text: &String| {
        let (name, value) = text.split_once(separator).filter(|(name, _)| !name.trim().is_empty())?;
        Some((name.trim().into(), value.trim().into()))
    };
    typed.iter().map(pair).collect()
}
