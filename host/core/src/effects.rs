use std::time::Duration;

/// What one call would do, worked out before it runs.
#[derive(Clone, Debug)]
pub struct Effects {
    /// It changes something that a later call may read, so it runs alone and in order.
    pub ordered: bool,
    /// It may act outside toolkeep, so its audit record is on disk before it runs.
    pub outside: bool,
    /// It needs the owner's approval.
    pub approval: Option<Approval>,
    /// The owner's standing approval that lets it run unasked, in the audit log's words.
    pub covered_by: Option<&'static str>,
    /// A guest user may make it unasked, since it touches only what is their own or public.
    pub for_guests: bool,
    /// How long it may run. Time spent waiting for the owner does not count.
    pub timeout: Duration,
}

/// What the owner is shown for a call that needs approval.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Approval {
    /// Exactly what will happen.
    pub action: String,
    /// The rule that makes it ask.
    pub reason: String,
    /// The rules that together would cover this call from now on. With none, "always" is not offered.
    pub rules: Vec<String>,
    /// The change to the config that would allow this call and little else, as in "add … to KEY".
    pub setting: Option<String>,
}

impl Approval {
    /// An approval that can only be given once.
    pub fn once(action: String, reason: String) -> Self {
        Self { action, reason, rules: Vec::new(), setting: None }
    }
}

impl Effects {
    /// Only reads.
    pub const NONE: Self = Self {
        ordered: false,
        outside: false,
        approval: None,
        covered_by: None,
        for_guests: false,
        timeout: Duration::from_secs(60),
    };

    /// Changes toolkeep's own state.
    pub const INTERNAL: Self = {
        let mut effects = Self::NONE;
        effects.ordered = true;
        effects
    };

    /// Changes something outside toolkeep.
    pub const OUTSIDE: Self = {
        let mut effects = Self::INTERNAL;
        effects.outside = true;
        effects
    };

    /// The same effects, for a tool that keeps its own time and names the setting when that is up.
    pub fn with_own_deadline(self) -> Self {
        Self { timeout: Duration::from_secs(u32::MAX.into()), ..self }
    }

    /// The same effects, for a call that a guest user may make.
    pub fn open_to_guests(self) -> Self {
        Self { for_guests: true, ..self }
    }

    /// The same effects, once the owner has approved `action`.
    pub fn asking(self, action: String, reason: String) -> Self {
        Self { approval: Some(Approval::once(action, reason)), ..self }
    }
}
