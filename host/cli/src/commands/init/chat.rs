use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use secrecy::{ExposeSecret, SecretString};
use toolkeep_channels::Service;
use toolkeep_channels::terminal::{prompt, tell};
use toolkeep_config::edit::{Edit, literal};
use toolkeep_config::{Home, Loaded};
use toolkeep_daemon::pairing;
use toolkeep_net::Net;
use toolkeep_secrets::Secrets;
use toolkeep_store::Store;

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Choice {
    Telegram,
    Slack,
}

pub(super) async fn choose() -> Result<Option<Choice>> {
    tell("Where else do you want to chat?\n  1. Telegram\n  2. Slack");
    Ok(match &*prompt::line("Number, or Enter for nowhere: ").await.unwrap_or_default().to_lowercase() {
        "1" | "telegram" => Some(Choice::Telegram),
        "2" | "slack" => Some(Choice::Slack),
        "" | "n" | "no" | "none" | "nowhere" => None,
        other => bail!("\"{other}\" is not one of the choices; run `toolkeep init telegram` or `toolkeep init slack`"),
    })
}

pub(super) async fn connect(home: &Home, choice: Choice) -> Result<()> {
    let (mut config, secrets) = (Loaded::from_home(home)?.config, Secrets::new(home));
    let (service, advice, fields) = match choice {
        Choice::Telegram => (
            Service::Telegram,
            "In Telegram, send /newbot to @BotFather, which gives you a token.",
            vec![("bot_token", "The bot's token", &mut config.telegram.bot_token)],
        ),
        Choice::Slack => (
            Service::Slack,
            "At https://api.slack.com/apps, create an app from the manifest in the manual's chat.md, and install it.",
            vec![
                ("app_token", "Its app-level token, xapp-…", &mut config.slack.app_token),
                ("bot_token", "Its bot token, xoxb-…", &mut config.slack.bot_token),
            ],
        ),
    };
    tell(advice);
    let mut tokens = Vec::<(&str, SecretString)>::new();
    for (key, question, field) in fields {
        let token = prompt::hidden(&format!("{question} (hidden): ")).await?;
        ensure!(!token.expose_secret().is_empty(), "no token came, so nothing was written");
        *field = token.expose_secret().into();
        tokens.push((key, token));
    }
    let channel = service.connect(&config, &secrets, &Net::new(config.trusted_certs(home)))?;
    let name = async { channel.check().await.and(channel.name().await) }.await.context("nothing was written")?;

    let mut changes = Vec::from_iter((service == Service::Slack).then(|| ("slack.enabled".into(), "true".into())));
    for (key, token) in tokens {
        let secret = format!("{}_{key}", service.key());
        secrets.set(&secret, None, &token)?;
        changes.push((format!("{}.{key}", service.key()), literal(&format!("secret:{secret}"))));
    }
    Edit::Set(&changes.iter().map(|(key, value)| (&**key, &**value)).collect::<Vec<_>>()).apply(home)?;
    tell(&format!("{name} answers. Start it with `toolkeep run`, or for good with `toolkeep service install`."));
    tell(&match &service.owners(&config)[..] {
        [] => pairing::invite(&Store::open(&config.database(home))?, service, &*channel, &name)?,
        owners => format!("Its owner is {}, as the config says.", owners.join(" and ")),
    });
    Ok(())
}
