//! Tries each part for real. An error's own text holds its remedy.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};
use toolkeep_channels::{Live, Service, Services};
use toolkeep_config::{Home, Loaded};
use toolkeep_core::{Answer, Caller, Dispatch, Status};
use toolkeep_exec::confine;
use toolkeep_net::Net;
use toolkeep_schedule::{Jobs, Kind, Work};
use toolkeep_tools::{browser_setup, ungranted_folders};

use super::init::check_model;
use crate::wiring::App;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    ok: bool,
    detail: String,
}

pub(crate) async fn run(home: &Home, args: &Args) -> Result<()> {
    let mut results = vec![("config", config(home))];
    match App::open(home, true) {
        Ok(app) => {
            let services = &*app.services();
            results.push(("provider", provider(services).await));
            let on: Vec<Service> = Service::ALL.into_iter().filter(|service| service.is_on(&services.config)).collect();
            for &service in &on {
                results.push((service.key(), channel(services, service).await));
            }
            results.extend(
                super::skill::health::check(&services.packages).await.into_iter().map(|found| ("skills", found)),
            );
            results.extend([
                ("database", services.store.check().map(|()| "whole".into())),
                ("sandbox", sandbox(services).await),
                ("confinement", confinement(services).await),
                ("daemon", daemon(home, !on.is_empty())),
            ]);
            results.extend(tasks(services).await.transpose().map(|notes| ("tasks", notes)));
            if services.config.browser.enabled {
                results.push(("browser", browser(&app, services)));
            }
            let servers = super::unless_interrupted(app.mcp.check()).await.into_iter().flatten();
            results.extend(
                servers.map(|(name, tools)| ("mcp", tools.map(|count| format!("{name} offers {count} tools")))),
            );
            app.close().await;
        }
        // With no usable config there is nothing more to try.
        Err(_) if Loaded::from_home(home).is_err() => {}
        Err(error) => results.push(("database", Err(error))),
    }
    let finding = |(check, result): (_, Result<String>)| Finding {
        check,
        ok: result.is_ok(),
        detail: result.unwrap_or_else(|error| format!("{error:#}")),
    };
    let findings: Vec<Finding> = results.into_iter().map(finding).collect();
    super::list(&findings, args.json, "", |found| {
        format!("{:<6} {}: {}", if found.ok { "ok" } else { "FAILED" }, found.check, found.detail)
    })?;
    let failed: Vec<&str> = findings.iter().filter(|found| !found.ok).map(|found| found.check).collect();
    ensure!(failed.is_empty(), "these checks failed: {}", failed.join(", "));
    Ok(())
}

fn config(home: &Home) -> Result<String> {
    let loaded = Loaded::from_home(home)?;
    if !home.config().exists() {
        let path = home.config();
        ensure!(!loaded.config.provider.is_unset(), "there is no {}; run `toolkeep init`", path.display());
        return Ok("there is none, so the key in the environment is used; run `toolkeep init` to write one".into());
    }
    let ignored: Vec<String> = loaded.unknown.into_iter().map(|unknown| unknown.key).collect();
    let ignored = (!ignored.is_empty()).then(|| format!(", ignoring {}", ignored.join(", ")));
    Ok(format!("{}{}", home.config().display(), ignored.unwrap_or_default()))
}

async fn provider(Services { agent, config, .. }: &Services) -> Result<String> {
    let model = &config.provider.models.primary;
    check_model(&**agent.provider()?, model).await.map(|()| format!("{model} answers"))
}

async fn channel(Services { config, secrets, home, .. }: &Services, service: Service) -> Result<String> {
    let channel = service.connect(config, secrets, &Net::new(config.trusted_certs(home)))?;
    let (name, owners) = (channel.name().await?, service.owners(config));
    channel.check().await?;
    ensure!(!owners.is_empty(), "{name} has no owner; `toolkeep run` shows the code that makes you one");
    Ok(format!("{name}, owned by {}", owners.join(" and ")))
}

async fn sandbox(services: &Services) -> Result<String> {
    let remedy = "`toolkeep skill enable calculate`, or build toolkeep with `make install`";
    let skills = services.packages.list("").await?;
    ensure!(
        skills.iter().any(|skill| skill.enabled && skill.name == "calculate"),
        "it has no plugin to try; run {remedy}"
    );
    let product = call(services, "calculate", json!({"expression": "17*23"})).await?;
    ensure!(product == "391", "a plugin gave a wrong result; delete {}", services.home.cache().display());
    Ok("a plugin runs".into())
}

async fn confinement(services: &Services) -> Result<String> {
    if cfg!(not(target_os = "linux")) {
        return Ok("this system has none, so commands ask instead".into());
    }
    let remedy = "Commands ask instead. Use a kernel that has `landlock` in /sys/kernel/security/lsm";
    confine::check().map_err(|why| anyhow::anyhow!("{why}. {remedy}"))?;
    let listing = call(services, "terminal", json!({"command": "echo started; ls ..", "confined": true}))
        .await
        .context(remedy)?;
    ensure!(
        listing.contains("started") && !listing.contains("workspace\n"),
        "a confined command gave: {listing}. {remedy}"
    );
    Ok("a confined command runs, and cannot read the home".into())
}

/// Names the tasks whose prompts need a folder that is not granted. A command may still reach it, so this is no failure.
async fn tasks(services: &Services) -> Result<Option<String>> {
    let jobs = Jobs { store: services.store.clone(), config: services.config.clone() };
    let mut tasks = services.config.scheduler.tasks.clone();
    for job in jobs.all(&[Kind::Turn])? {
        if let Work::Task(task) = job.work
            && job.next_at.is_some()
            && !tasks.contains(&task)
        {
            tasks.push(task);
        }
    }
    let mut lines = Vec::new();
    for task in &tasks {
        let notes = ungranted_folders(task, &services.packages).await?;
        lines.extend(notes.iter().map(|note| format!("\"{}\": {note}", task.name)));
    }
    Ok((!lines.is_empty()).then(|| lines.join("\n")))
}

fn browser(app: &App, services: &Services) -> Result<String> {
    match services.config.browser.remote_debugging_port {
        0 => Ok(browser_setup(services.packages.setup(), &app.lasting.supervisor)?.executable()?.display().to_string()),
        port => Ok(format!("attaches to your own Chrome at port {port}")),
    }
}

fn daemon(home: &Home, is_needed: bool) -> Result<String> {
    Ok(match home.has_daemon()? {
        true => "running",
        false if is_needed => "not running; `toolkeep run` or `toolkeep service install` starts it",
        false => "not running; no chat needs it, but tasks and probes would",
    }
    .into())
}

async fn call(services: &Services, tool: &str, args: Value) -> Result<String> {
    let outcome =
        services.gate.clone().dispatch(tool, &args.to_string(), &Caller::owner(Arc::new(Answer::Nobody))).await;
    ensure!(outcome.status == Status::Ok, outcome.text);
    Ok(outcome.text)
}
