//! Asks the machine that the tests run on about its programs and processes.

use std::sync::LazyLock;

/// The interpreter itself. What is on PATH may be a wrapper that needs the tester's variables.
pub static PYTHON: LazyLock<String> = LazyLock::new(|| {
    let asked = std::process::Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output();
    String::from_utf8(asked.expect("these tests need python3").stdout).unwrap().trim().into()
});

/// The size of a long run, which `make` raises through the variable `name`.
pub fn number_from(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// A line of `/proc/PID/status`, in MiB.
pub fn memory(pid: u32, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let kib = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse::<f64>().ok());
    kib.unwrap() / 1024.0
}

pub fn is_alive(pid: u32) -> bool {
    let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap();
    state.stdout.trim_ascii().first().is_some_and(|state| *state != b'Z')
}
