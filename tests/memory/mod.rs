pub mod embedders;
mod facts;
mod forgetting;
mod import;
mod meaning;
mod review;
mod search;
mod sessions;

use serde_json::{Value, json};

use crate::support::Home;
use crate::support::model::list;

fn line(id: &str, session: &str, time: &str, speaker: &str, text: &str) -> String {
    format!("{}\n", json!({"id": id, "session": session, "time": time, "speaker": speaker, "text": text}))
}

impl Home {
    fn remember(&self, args: Value) -> String {
        self.call("remember_fact", args).ok()
    }

    fn import(&self, lines: &str) -> String {
        self.write("history.jsonl", lines);
        self.run("memory import history.jsonl").ok()
    }

    /// Imports each text as a session of its own, with the id that stands before it.
    fn import_texts(&self, texts: &[(&str, &str)]) {
        self.import(&texts.iter().map(|(id, text)| line(id, id, "2024-01-01", "user", text)).collect::<String>());
    }

    /// Saves facts that no message in these tests bears on.
    fn add_other_facts(&self, count: usize) {
        let fact =
            |number| format!("{}\n", json!({"key": format!("shelf {number}"), "value": format!("crate x{number}")}));
        self.import(&(0..count).map(fact).collect::<String>());
    }

    /// The ids of a search's results, the best first.
    #[track_caller]
    fn found(&self, query: &str) -> Vec<String> {
        let hits = self.run(&format!("memory search --json -- {}", shlex::try_quote(query).unwrap())).json();
        list(&hits).iter().map(|hit| hit["id"].as_str().map_or(hit["id"].to_string(), Into::into)).collect()
    }

    /// All that is in the database and its log.
    fn database_bytes(&self) -> String {
        let read = |name| std::fs::read(self.state.join(name)).unwrap_or_default();
        String::from_utf8_lossy(&[read("toolkeep.db"), read("toolkeep.db-wal")].concat()).into()
    }

    fn count(&self, table: &str) -> u32 {
        self.database().query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap()
    }
}
