//! Reads JSON lines, in which each object is a message or, in our own export, a fact. An array of them is read too.

use anyhow::{Context, Result, anyhow, bail, ensure};

use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_json::{Deserializer, Map, Value};
use toolkeep_config::exact_time;
use toolkeep_core::text::one_line;
use toolkeep_core::{Labels, Origin};

use super::{History, time_from_count};
use crate::facts::Fact;
use crate::sessions::Said;

const MAX_NAME_CHARS: usize = 120;
const MAX_TEXT_BYTES: usize = 1 << 20;

/// One object, with its keys in lower case.
struct Line<'a> {
    fields: Map<String, Value>,
    zone: &'a TimeZone,
}

pub(super) fn read(text: &str, zone: &TimeZone) -> Result<History> {
    let mut history = History::default();
    let mut values = Deserializer::from_str(text).into_iter::<Value>();
    while let Some(value) = values.next() {
        match value.map_err(|error| anyhow!("it is not JSON: {error}"))? {
            Value::Array(items) => {
                for (place, item) in items.into_iter().enumerate() {
                    add(&mut history, item, zone).with_context(|| format!("item {}", place + 1))?;
                }
            }
            item => {
                let line_number = || text[..values.byte_offset()].lines().count();
                add(&mut history, item, zone).with_context(|| format!("line {}", line_number()))?;
            }
        }
    }
    Ok(history)
}

fn add(history: &mut History, value: Value, zone: &TimeZone) -> Result<()> {
    let line = Line::new(value, zone)?;
    if line.fields.contains_key("key") && !line.fields.contains_key("text") {
        let earlier = line.fields.get("history").and_then(Value::as_array).cloned().unwrap_or_default();
        let earlier = earlier.into_iter().map(|value| Line::new(value, zone)?.fact()).collect::<Result<_>>()?;
        history.facts.push((line.fact()?, earlier));
        return Ok(());
    }
    let said = line.message()?;
    if let Some(title) = line.fields.get("title").and_then(Value::as_str) {
        history.titles.push((said.session.clone(), title.into()));
    }
    if !said.text.trim().is_empty() {
        history.messages.push(said);
    }
    Ok(())
}

impl<'a> Line<'a> {
    fn new(value: Value, zone: &'a TimeZone) -> Result<Self> {
        let Value::Object(fields) = value else { bail!("it is no JSON object") };
        Ok(Self { fields: fields.into_iter().map(|(key, value)| (key.trim().to_lowercase(), value)).collect(), zone })
    }

    fn message(&self) -> Result<Said> {
        let id = match self.field("id")? {
            number if number.is_i64() => number.clone(),
            _ => self.name("id")?.into(),
        };
        let text = self.text("text")?;
        ensure!(text.len() <= MAX_TEXT_BYTES, "a text holds at most {} KiB", MAX_TEXT_BYTES >> 10);
        let session = self.name("session")?;
        let at = self.time()?;
        let speaker = self.name("speaker")?;
        let mut labels = self.labels()?;
        // Others' words, and an answer whose sources are unknown, could hold planted instructions.
        if !speaker.eq_ignore_ascii_case("user") && !self.fields.contains_key("labels") {
            labels.add(Origin::Described("an imported conversation".into()).carried());
        }
        Ok(Said { id, session, at, speaker, text, labels })
    }

    fn fact(&self) -> Result<Fact> {
        let fact = Fact::new(&self.text("category").unwrap_or_default(), &self.text("key")?, &self.text("value")?)?;
        let is_pinned = self.fields.get("pinned").is_some_and(|pinned| pinned == true);
        let saved_at = if self.fields.contains_key("time") { self.time()? } else { fact.saved_at };
        Ok(Fact { labels: self.labels()?, is_pinned, saved_at, ..fact })
    }

    fn field(&self, key: &str) -> Result<&Value> {
        let value = self.fields.get(key).filter(|value| !value.is_null());
        value.with_context(|| format!("it has no `{key}`; a message needs id, session, time, speaker and text"))
    }

    fn text(&self, key: &str) -> Result<String> {
        match self.field(key)? {
            Value::String(text) => Ok(text.clone()),
            Value::Number(number) => Ok(number.to_string()),
            _ => bail!("its `{key}` is neither a text nor a number"),
        }
    }

    fn name(&self, key: &str) -> Result<String> {
        let name = self.text(key)?.trim().to_owned();
        let fits = (1..=MAX_NAME_CHARS).contains(&name.chars().count()) && !name.contains(char::is_control);
        ensure!(fits, "its `{key}` must be 1 to {MAX_NAME_CHARS} printable characters");
        Ok(name)
    }

    fn labels(&self) -> Result<Labels> {
        let labels = self.fields.get("labels").cloned().unwrap_or_default();
        serde_json::from_value(labels).ok().context("its `labels` are not as toolkeep writes them")
    }

    fn time(&self) -> Result<i64> {
        let text = self.text("time")?.trim().to_uppercase().replace('/', "-").replace(" UTC", "Z");
        let of_day = || self.zone.to_timestamp(text.parse::<Date>().ok()?.at(12, 0, 0, 0)).ok();
        let of_count = || time_from_count(text.parse().ok()?);
        let time = exact_time(&text, self.zone).or_else(of_day).or_else(of_count).with_context(|| {
            let written = one_line(&self.text("time").unwrap_or_default(), 40);
            format!("its `time`, {written}, is not as in 2030-03-04T09:30:00Z, 2030-03-04, or seconds since 1970")
        })?;
        Ok(time.as_millisecond())
    }
}
