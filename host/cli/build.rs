//! Packs the binary's relocations where the system's loader can read them. Every start otherwise reads 2.5 MB of them.

use std::env::var;
use std::process::Command;

const FIRST_GLIBC_MINOR_VERSION: u32 = 36;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_native = var("HOST") == var("TARGET");
    if is_native && glibc_minor_version().is_some_and(|minor| minor >= FIRST_GLIBC_MINOR_VERSION) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn glibc_minor_version() -> Option<u32> {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?;
    String::from_utf8(output.stdout).ok()?.trim().split('.').nth(1)?.parse().ok()
}
