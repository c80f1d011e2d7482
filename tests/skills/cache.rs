use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::guests::Tiny;
use crate::support::{Home, Text};

const SUM: &str = r#"--verbose tool call calculate '{"expression": "6*7"}'"#;

#[test]
fn a_second_start_with_20_plugins_compiles_nothing_and_listing_loads_none() {
    let home = Home::new();
    (0..20).for_each(|n| drop(home.write(format!("many/{n}.wasm"), Tiny::named(&format!("tiny{n}")).build())));
    home.run("--verbose skill install ./many --yes").stderr.has("compiling");
    let call = home.run("--verbose tool call tiny7");
    assert_eq!((&*call.ok(), &*call.stderr), ("{}", ""));

    fs::remove_dir_all(home.state.join("cache/components")).unwrap();
    assert_eq!(home.run("tool list").ok().matches("tiny").count(), 20);
    assert!(home.files("cache/components").is_empty());
}

#[test]
fn a_damaged_cache_or_one_from_another_engine_is_rebuilt() {
    let home = Home::new();
    home.write("tiny.wasm", Tiny::named("tiny").build());
    home.run("skill install tiny.wasm --yes").ok();
    let other_engine = |bytes: &[u8]| {
        let (place, mut bytes) = (bytes.windows(3).rposition(|part| part == b"\x0248").unwrap_or(0), bytes.to_vec());
        bytes[place + 1] = b'9';
        bytes
    };
    type Damage = fn(&[u8]) -> Vec<u8>;
    let damages: [Damage; 3] = [other_engine, |bytes| bytes[..bytes.len() / 2].to_vec(), |_| Vec::new()];
    for damage in damages {
        home.files("cache")
            .iter()
            .for_each(|file| fs::write(file, damage(&[fs::read(file).unwrap(), vec![0; 2]].concat())).unwrap());
        let run = home.run(SUM);
        assert_eq!(run.ok(), "42");
        run.stderr.has("compiling tiny.wasm");
        assert_eq!(home.run("tool call tiny").ok(), "{}");
        home.run(SUM).stderr.lacks("compiling");
    }
}

#[test]
fn a_changed_component_is_compiled_when_it_is_installed_and_refused_when_it_is_swapped_in() {
    let home = Home::new();
    for name in ["before", "after"] {
        home.write("tiny.wasm", Tiny::named(name).build());
        home.run("skill install tiny.wasm --yes").ok();
        home.call(name, json!({})).ok();
    }
    for file in home.files("installed") {
        fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
        fs::write(file, Tiny::named("swapped").build()).unwrap();
    }
    fs::remove_dir_all(home.state.join("cache")).unwrap();
    let list = home.run("tool list");
    list.ok().has("calculate").lacks("swapped");
    list.stderr.has("missing or changed");
    home.run("skill install tiny.wasm --yes").ok();
    home.call("after", json!({})).ok();
}
