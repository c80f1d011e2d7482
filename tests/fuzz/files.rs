//! Files that the host reads itself: recordings, histories, backups, and OpenClaw's folder.

use std::io::Read;
use std::path::Path;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use toolkeep_backup::Unpacked;
use toolkeep_exec::Supervisor;
use toolkeep_gate::OWNER;
use toolkeep_llm::Embedder;
use toolkeep_memory::{Memory, import};

use super::{byte_mutations, fuzz, mutations, parts, run, runtime, setup};
use crate::support::{Home, Text};

/// Makes the checksum of each Ogg page right again, since a page with a wrong one never reaches the decoder.
fn with_ogg_checksums(mut bytes: Vec<u8>) -> Vec<u8> {
    let starts: Vec<usize> =
        (0..bytes.len().saturating_sub(26)).filter(|at| bytes[*at..].starts_with(b"OggS")).collect();
    for (index, start) in starts.iter().enumerate() {
        let end = starts.get(index + 1).copied().unwrap_or(bytes.len());
        bytes[start + 22..start + 26].fill(0);
        let shift = |sum: u32, _: u8| (sum << 1) ^ ((sum >> 31) * 0x04c1_1db7);
        let sum =
            bytes[*start..end].iter().fold(0, |sum: u32, byte| (0..8).fold(sum ^ (u32::from(*byte) << 24), shift));
        bytes[start + 22..start + 26].copy_from_slice(&sum.to_le_bytes());
    }
    bytes
}

#[test]
fn recordings() {
    let ogg = include_bytes!("../speech/note.ogg");
    let fourth_page = (0..ogg.len()).filter(|at| ogg[*at..].starts_with(b"OggS")).nth(3).unwrap();
    let recordings: [(&str, &[u8], u64); 4] = [
        ("Ogg", &ogg[..fourth_page], 20),
        ("WAV", &include_bytes!("../speech/call.wav")[..1000], 100),
        ("MP3", &include_bytes!("../speech/call.mp3")[..2000], 20),
        ("M4A", include_bytes!("../speech/call.m4a"), 5),
    ];
    // A recording is decoded before the model is looked for.
    let no_model = Home::cold();
    let error_for = |bytes: Vec<u8>| toolkeep_inference::transcribe(&no_model.user, bytes, "").unwrap_err().to_string();
    let mut too_many_channels = recordings[1].1.to_vec();
    too_many_channels[23] = 0x80;
    error_for(too_many_channels).has("damaged");
    for (name, seed, rounds) in recordings {
        let inputs = byte_mutations(seed, rounds).map(with_ogg_checksums);
        run(name, inputs, |bytes| error_for(bytes.clone()).starts_with("the model"));
    }
}

#[test]
fn histories_and_searches_of_them() {
    let home = Home::cold();
    let setup = setup(&home);
    let lines = r#"{"id": 1, "session": "a", "time": "2030/03/04 09:30 UTC", "speaker": "user", "text": "é", "title": "t"}
        {"key": "k", "value": 2, "time": 1900000000, "pinned": true, "history": [{"key": "k", "value": "v"}]}"#;
    let chatgpt = r#"[{"id": "a", "create_time": 1900000000.5, "current_node": "b", "mapping": {"a": {"parent": null},
        "b": {"parent": "a", "message": {"author": {"role": "user"}, "content": {"parts": ["é", {"text": "c"}]}}}}}]"#;
    let notes = "# Memory\n\n## Tools\n- **Editor:** Helix/é\n  more\n1. a\n\n---\n```\n# code\n```\n";
    for (file, seed) in [("history.jsonl", lines), ("conversations.json", chatgpt), ("MEMORY.md", notes)] {
        fuzz(file, &[seed], &[], 100, |text| import(&setup, &home.write(file, text)).is_ok());
    }

    let memory = Memory::new(&setup, &Embedder::new(&setup.home, &Supervisor::new(&setup.home)));
    let runtime = runtime();
    let queries =
        ["what did I say \"of tools\" on 4th of May 2030", "editor 2 weeks ago, last Monday", "é* 日本 in 2030-03-04"];
    fuzz("searches of memory", &queries, &[], 100, |query| runtime.block_on(memory.search(OWNER, query, 5)).is_ok());
}

/// The entries of the backup `file`, with their names.
fn entries_of(file: &Path) -> Vec<(String, tar::Header, Vec<u8>)> {
    let mut archive = tar::Archive::new(GzDecoder::new(std::fs::File::open(file).unwrap()));
    let mut entries = Vec::new();
    for entry in archive.entries().unwrap() {
        let mut entry = entry.unwrap();
        let mut content = Vec::new();
        entry.read_to_end(&mut content).unwrap();
        entries.push((entry.path().unwrap().display().to_string(), entry.header().clone(), content));
    }
    entries
}

#[test]
fn backups() {
    let source = Home::cold();
    source.feed("secret set key", "a-secret-to-be-kept").ok();
    source.run("backup good.tar.gz").ok();
    let entries = entries_of(&source.user.join("good.tar.gz"));
    let content_of = |name: &str| &entries.iter().find(|(own, ..)| own == name).unwrap().2;

    let target = Home::cold();
    let home = toolkeep_config::Home::open(Some(&target.state)).unwrap();
    // The backup is unpacked and checked, and never put in place.
    let unpacks_with = |changed: &str, new: &[u8]| {
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
        for (name, header, content) in &entries {
            let content = if name == changed { new } else { content };
            let mut header = header.clone();
            header.set_size(content.len() as u64);
            archive.append_data(&mut header, name, content).unwrap();
        }
        let file = target.write("changed.tar.gz", archive.into_inner().unwrap().finish().unwrap());
        Unpacked::new(&home, &file, None).is_ok()
    };
    assert!(unpacks_with("", b""));
    for name in ["toolkeep-backup.toml", "secrets-list.json"] {
        fuzz(name, &[String::from_utf8_lossy(content_of(name))], &[], 40, |text| unpacks_with(name, text.as_bytes()));
    }
    run("a backup's database", byte_mutations(content_of("database"), 20), |bytes| unpacks_with("database", bytes));
}

#[test]
fn openclaws_folder() {
    let config = r#"// A comment
        {$include: "more.json5", agents: {defaults: {model: {primary: "openai/${MODEL}"}, userTimezone: 'Asia/Tokyo',
          heartbeat: {every: "30m"}}}, channels: {telegram: {botToken: "$TOKEN", allowFrom: ["tg:1", 2,]}},
          mcp: {servers: {a: {command: "a", args: ["$${B}"], env: {API_KEY: "${OPENAI_API_KEY}"}}}}}"#;
    let variables = "export MODEL='é' # so\nTOKEN=\"1:abcdefgh\"\nOPENAI_API_KEY = sk-0123456789\n";
    let instructions = "# Rules\n<!-- a -->\n- Be brief.\n\n## Heartbeats\nReply HEARTBEAT_OK.\n";
    let jobs = [
        json!({"kind": "cron", "expr": "0 */5 7 * * 1-5", "tz": "Europe/Berlin"}),
        json!({"kind": "every", "everyMs": 60_000, "anchorMs": 1_900_000_000_000_i64}),
        json!({"kind": "at", "at": "2090-03-04T09:30:00Z", "atMs": 1}),
    ];
    let jobs = jobs.map(|schedule| {
        let delivery = json!({"mode": "announce", "channel": "telegram", "to": "tg:1"});
        let payload = json!({"kind": "agentTurn", "message": "é", "model": "openai/a"});
        json!({"name": "a", "schedule": schedule, "payload": payload, "delivery": delivery}).to_string()
    });
    // A round costs a process, so each also takes many jobs.
    let jobs: Vec<Value> = mutations(&jobs, 600).filter_map(|job| serde_json::from_str(&job).ok()).collect();
    let seeds = [format!("{config}\u{1e}{variables}\u{1e}{instructions}")];
    let rounds = mutations(&seeds, 15).zip(jobs.chunks(15).cycle());

    let home = Home::new();
    home.write(".openclaw/more.json5", "{cron: {enabled: true}}");
    run("OpenClaw's folder", rounds, |(files, jobs)| {
        for (name, text) in ["openclaw.json", ".env", "workspace/AGENTS.md"].into_iter().zip(parts::<3>(files)) {
            home.write(format!(".openclaw/{name}"), text);
        }
        home.write(".openclaw/cron/jobs.json", json!({"jobs": jobs}).to_string());
        // With nobody to accept the plan, nothing is imported.
        let run = home.run("import openclaw .openclaw");
        assert!(matches!(run.code, Some(0 | 1)), "{}", run.stderr);
        run.stderr.lacks("panicked");
        run.stdout.contains("To import from")
    });
}
