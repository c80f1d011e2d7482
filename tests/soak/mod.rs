#[cfg(target_os = "linux")]
mod calls;
mod kills;
