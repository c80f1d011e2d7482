//! The parameters of `health_probe`, and the probe that they describe.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use toolkeep_config::{Probe, ProbeType, Schedule};
use toolkeep_core::PLACEHOLDER;
use toolkeep_core::text::one_line;
use toolkeep_gate::{Summary, labelled_lines, urls};
use toolkeep_schedule::{Job, Timing, Work};

use super::operation::Operation;
use super::visible_jobs::VisibleJobs;

/// The options that only some types of probe use.
const OPTIONS_BY_TYPE: [(ProbeType, &[&str]); 4] = [
    (ProbeType::Http, &["method", "headers", "expected_status", "expected_body", "min_cert_days"]),
    (ProbeType::Port, &[]),
    (ProbeType::Command, &["expected_body"]),
    (ProbeType::File, &["max_age_secs"]),
];

/// A count is offered as any integer, since its minimum would be sent with every request.
type Count = Option<i64>;

/// Beside `action`, these are the keys of a [`Probe`].
#[derive(Deserialize, Serialize, JsonSchema)]
pub(crate) struct Args {
    pub(super) action: Operation,
    pub(super) name: Option<String>,
    probe_type: Option<ProbeType>,
    /// A URL, host:port, command or path
    target: Option<String>,
    schedule: Option<String>,
    #[schemars(with = "Count")]
    consecutive_failures_alert: Option<u32>,
    #[schemars(with = "Count")]
    timeout_secs: Option<u32>,
    method: Option<String>,
    headers: Option<BTreeMap<String, String>>,
    #[schemars(with = "Count")]
    expected_status: Option<u32>,
    expected_body: Option<String>,
    #[schemars(with = "Count")]
    latency_threshold_ms: Option<u32>,
    #[schemars(with = "Count")]
    min_cert_days: Option<u32>,
    #[schemars(with = "Count")]
    max_age_secs: Option<u32>,
    alert_session_ids: Option<Vec<String>>,
}

impl Args {
    /// The probe that these arguments describe. For an update, they are laid over the `old` one.
    pub(super) fn probe(&self, visible: &VisibleJobs<'_>, old: Option<&Job>) -> Result<(Probe, Timing)> {
        let old_probe = match old.map(|job| &job.work) {
            Some(Work::Probe(probe)) => Some(probe),
            _ => None,
        };
        let mut given = old_probe.map(|old| self.kept_of(old)).unwrap_or_default();
        for (key, value) in json!(self).as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            let value: Value = value.as_str().map_or_else(|| value.clone(), |text| text.trim().into());
            // Models fill in the parameters that they mean to leave out, with an empty value or a zero.
            if ![json!(""), json!(0), json!([]), json!({})].contains(&value) {
                given.insert(key.clone(), value);
            } else if visible.principal.is_owner_typing() {
                given.remove(key);
            }
        }
        // The name only says which probe is meant, in any letter case.
        if let Some(old) = old {
            given.insert("name".into(), old.name().into());
        }

        let mut probe = Probe::deserialize(Value::Object(given))?;
        if let Some(old) = old_probe {
            restore_hidden_values(&mut probe, old)?;
        }
        if probe.probe_type == ProbeType::Http && !probe.target.is_empty() {
            probe.target = urls::parse(&probe.target)?.into();
        }
        if probe.name.is_empty() {
            probe.name = one_line(&probe.target, 60);
        }
        probe.check()?;
        check_options(&probe)?;
        if let Some(old) = old_probe {
            self.check_no_key_moves(&probe, old)?;
        }
        ensure!(
            old.is_some() || visible.named(&probe.name)?.is_empty(),
            "a probe is named {} already; delete it, or choose another name",
            probe.name
        );
        let timing = match old {
            Some(old) if self.schedule.is_none() => old.timing.clone(),
            _ => Timing::new(&probe.schedule, "", &visible.jobs.config)?,
        };
        ensure!(!matches!(timing.schedule, Schedule::Once(_)), "a probe's schedule repeats, as in \"every 5m\"");
        Ok((probe, timing))
    }

    /// A key that was typed into a header is never shown again, so nobody would see that it goes to a new server.
    fn check_no_key_moves(&self, probe: &Probe, old: &Probe) -> Result<()> {
        let origin = |probe: &Probe| probe.address().ok().flatten().map(|url| url.origin());
        let is_given = |key: &str| self.headers.iter().flatten().any(|(_, value)| value.contains(key));
        ensure!(
            origin(probe) == origin(old) || probe.literal_credentials().all(is_given),
            "the key in its headers was for another server, so nothing was changed. Give that header's value again"
        );
        Ok(())
    }

    /// The settings of `old`, without the options of its type if these arguments give it another.
    fn kept_of(&self, old: &Probe) -> Map<String, Value> {
        let Value::Object(mut kept) = json!(old) else { return Map::new() };
        if self.probe_type.is_some_and(|new| new != old.probe_type) {
            kept.retain(|key, _| OPTIONS_BY_TYPE.iter().all(|(_, options)| !options.contains(&key.as_str())));
        }
        kept
    }
}

/// A form shows a placeholder for what may be a credential, and sends that back.
fn restore_hidden_values(probe: &mut Probe, old: &Probe) -> Result<()> {
    ensure!(!probe.target.contains(PLACEHOLDER), "a part of the address was hidden, so type the whole of it again");
    for (name, value) in probe.headers.iter_mut().filter(|(_, value)| *value == PLACEHOLDER) {
        value.clone_from(old.headers.get(name).with_context(|| format!("type the value of the header {name} again"))?);
    }
    Ok(())
}

/// Refuses an option that this type of probe would never check.
fn check_options(probe: &Probe) -> Result<()> {
    let given = json!(Probe { method: probe.method.to_uppercase(), ..probe.clone() });
    let defaults = json!(Probe::default());
    let own = OPTIONS_BY_TYPE.iter().filter(|(kind, _)| *kind == probe.probe_type);
    let own: Vec<&str> = own.flat_map(|(_, options)| *options).copied().collect();
    for option in OPTIONS_BY_TYPE.iter().flat_map(|(_, options)| *options) {
        ensure!(
            own.contains(option) || given[option] == defaults[option],
            "with the `probe_type` {}, `{option}` is not used, so nothing was done. Leave it out; this type's options are {}",
            given["probe_type"],
            [&own[..], &["timeout_secs", "latency_threshold_ms", "consecutive_failures_alert"]].concat().join(", ")
        );
    }
    Ok(())
}

/// What the owner is shown of a new or changed probe: every setting that is not its default.
pub(super) fn summary(probe: &Probe, timing: &Timing, is_new: bool) -> Summary {
    let mut settings = json!(Probe { schedule: timing.in_words(), ..probe.clone() });
    let defaults = json!(Probe::default());
    if let Some(settings) = settings.as_object_mut() {
        settings.retain(|key, value| defaults[key] != *value);
    }
    let verb = if is_new { "create" } else { "change" };
    let title = format!("{verb} a probe, which keeps checking by itself");
    Summary::new(title, labelled_lines(&settings)).with_button(if is_new {
        "Allow and create"
    } else {
        "Allow and save"
    })
}
