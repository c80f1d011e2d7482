//! Edits that the permissions which are lists have in common.

use anyhow::anyhow;

pub(super) fn add<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

/// Removes what only `old` requested, and adds what only `new` requests.
pub(super) fn follow_update<T: Clone + PartialEq>(granted: &mut Vec<T>, old: &[T], new: &[T]) {
    granted.retain(|item| new.contains(item) || !old.contains(item));
    for item in new {
        if !old.contains(item) {
            add(granted, item.clone());
        }
    }
}

/// Removes the items that match, and returns whether there were any.
pub(super) fn remove<T>(list: &mut Vec<T>, matches: impl Fn(&T) -> bool) -> bool {
    let length_before = list.len();
    list.retain(|item| !matches(item));
    list.len() < length_before
}

/// The error for revoking what the skill does not hold.
pub(super) fn not_held(name: &str) -> anyhow::Error {
    anyhow!("it holds no grant for {name}; `toolkeep skill show` lists what it holds")
}
