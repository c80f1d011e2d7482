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
}

impl Effects {
    /// Only reads.
    pub const NONE: Self = Self { ordered: false, outside: false, approval: None, timeout: Duration::from_secs(60) };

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

    /// The same effects, once the owner has approved `action`.
    pub fn asking(self, action: String, reason: String) -> Self {
        Self { approval: Some(Approval { action, reason }), ..self }
    }
}
