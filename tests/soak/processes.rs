//! Finds what a daemon has started. Only Linux shows it.

use std::fs;
use std::path::Path;

use crate::support::Home;

/// All that descends from the process `pid`, which includes the wardens of confined commands.
pub fn descendants(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let listed: String = threads.flat_map(|thread| fs::read_to_string(thread.path().join("children"))).collect();
    let children = listed.split_whitespace().map(|child| child.parse().unwrap());
    children.flat_map(|child| descendants(child).into_iter().chain([child])).collect()
}

/// The processes that work somewhere in `home`, whoever their parent is by now.
pub fn working_in(home: &Home) -> Vec<u32> {
    let names = fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.file_name());
    let is_in_home = |pid: &u32| {
        Path::new(&format!("/proc/{pid}/cwd")).read_link().is_ok_and(|folder| folder.starts_with(&home.user))
    };
    names.filter_map(|name| name.to_str()?.parse().ok()).filter(is_in_home).collect()
}
