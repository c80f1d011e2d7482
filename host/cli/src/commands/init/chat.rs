//! Asks which chat service to connect, and for its tokens.

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use secrecy::ExposeSecret;
use toolkeep_app::{AddedChannel, Ownership, add_channel};
use toolkeep_channels::{ADAPTERS, Adapter};
use toolkeep_config::{Home, Loaded};

use crate::terminal::{print_status, prompt};

/// Parses a service's id on the command line.
pub(super) fn parser() -> impl TypedValueParser<Value = &'static dyn Adapter> {
    PossibleValuesParser::new(ADAPTERS.iter().map(|adapter| adapter.info().id.as_str())).try_map(|id| find(&id))
}

/// Returns `None` if the owner wants no chat service.
pub(super) async fn choose() -> Result<Option<&'static dyn Adapter>> {
    print_status("Where else do you want to chat?");
    for (adapter, number) in ADAPTERS.iter().zip(1..) {
        print_status(&format!("  {number}. {}", adapter.info().title));
    }
    let answer = prompt::line("Number, or Enter for nowhere: ").await.unwrap_or_default().to_lowercase();
    if ["", "n", "no", "none", "nowhere"].contains(&answer.as_str()) {
        return Ok(None);
    }
    match prompt::numbered(ADAPTERS, &answer) {
        Some(adapter) => Ok(Some(*adapter)),
        None => find(&answer).map(Some),
    }
}

pub(super) async fn connect(home: &Home, adapter: &dyn Adapter) -> Result<()> {
    let config = Loaded::from_home(home)?.config;
    print_status(adapter.info().setup_advice);
    let mut tokens = Vec::new();
    for credential in adapter.info().credentials {
        let token = prompt::hidden(&format!("{} (hidden): ", credential.label)).await?;
        ensure!(!token.expose_secret().is_empty(), "no token came, so nothing was written");
        tokens.push(token);
    }
    let AddedChannel { bot_name, ownership } = add_channel(home, config, adapter, &tokens).await?;
    print_status(&format!(
        "{bot_name} answers. Start it with `toolkeep run`, or for good with `toolkeep service install`."
    ));
    match ownership {
        Ownership::Owned(owners) => {
            print_status(&format!("Its owner is {}, as the config says.", owners.join(" and ")))
        }
        Ownership::Unowned(invitation) => print_status(&invitation),
    }
    Ok(())
}

fn find(id: &str) -> Result<&'static dyn Adapter> {
    let found = ADAPTERS.iter().copied().find(|adapter| adapter.info().id.as_str().eq_ignore_ascii_case(id));
    found.with_context(|| {
        let commands: Vec<_> =
            ADAPTERS.iter().map(|adapter| format!("`toolkeep init {}`", adapter.info().id)).collect();
        format!("\"{id}\" is not one of the choices; run {}", commands.join(" or "))
    })
}
