//! `system_info`: how this machine is doing.

use std::collections::HashSet;

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use sysinfo::{DiskRefreshKind, Disks, System};
use toolkeep_gate::{Action, Builtin, Context, Data, Principal};

const MAX_DISKS: usize = 32;

pub(crate) struct SystemInfo;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {}

#[async_trait]
impl Builtin for SystemInfo {
    const NAME: &str = "system_info";
    const DESCRIPTION: &str = "This machine's host name, OS, uptime, memory, load and disks.";
    type Args = Args;

    fn describe(&self, _: &Args, _: &Principal) -> Result<Action> {
        Ok(Action::reading(Data::Owners))
    }

    async fn run(&self, _: Args, _: &Context) -> Result<String> {
        // A network mount that hangs must not take a worker with it.
        tokio::task::spawn_blocking(report).await?
    }
}

fn report() -> Result<String> {
    let known = |fact: Result<String, _>| fact.unwrap_or_else(|_| "unknown".into());
    let mut system = System::new()?;
    system.refresh_memory();
    let minutes = System::uptime()? / 60;
    let load = System::load_average()?;
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut lines = vec![
        format!("Host name: {}", known(System::host_name())),
        format!(
            "OS: {}, kernel {}, {}",
            known(System::long_os_version()),
            known(System::kernel_version()),
            System::cpu_arch()
        ),
        format!("Uptime: {} d {} h {} min", minutes / 1440, minutes / 60 % 24, minutes % 60),
        format!("Memory: {}", free_of(system.available_memory(), system.total_memory())),
        format!("Load: {:.2}, {:.2}, {:.2} (1, 5, 15 min) on {cores} cores", load.one, load.five, load.fifteen),
    ];
    let disks = Disks::new_with_refreshed_list_specifics(DiskRefreshKind::nothing().with_storage())?;
    // A device that is mounted in several places is listed once.
    let mut seen = HashSet::new();
    let disks = disks.iter().filter(|disk| disk.total_space() > 0 && seen.insert(disk.name()));
    lines.extend(disks.take(MAX_DISKS).map(|disk| {
        format!("Disk {}: {}", disk.mount_point().display(), free_of(disk.available_space(), disk.total_space()))
    }));
    Ok(lines.join("\n"))
}

fn free_of(free: u64, total: u64) -> String {
    let gib = |bytes: u64| bytes as f64 / f64::from(1 << 30);
    format!("{:.1} GiB free of {:.1} GiB", gib(free), gib(total))
}
