//! Tokens and money, added up.

use std::fmt;

use serde_json::{Value, json};
use toolkeep_config::Price;
use toolkeep_core::model::Usage;

const TOKENS_PER_PRICE: f64 = 1e6;

/// What some requests used. Its cost is a lower bound while any of them lacks a price.
#[derive(Clone, Copy, Default)]
pub(super) struct Total {
    pub(super) requests: u64,
    pub(super) usage: Usage,
    pub(super) unpriced_requests: u64,
}

impl Total {
    /// For requests to one model. The cost that the provider reported wins over the config's `price`.
    pub(super) fn priced(requests: u64, mut usage: Usage, price: Option<Price>) -> Self {
        if usage.cost > 0.0 {
            return Self { requests, usage, unpriced_requests: 0 };
        }
        usage.cost = 0.0;
        let Some(price) = price else { return Self { requests, usage, unpriced_requests: requests } };

        let fresh_input = usage.input_tokens.saturating_sub(usage.cached_tokens) as f64 * price.input;
        let cached_input = usage.cached_tokens as f64 * price.cached_input.unwrap_or(0.0);
        let output = usage.output_tokens as f64 * price.output;
        usage.cost = (fresh_input + cached_input + output) / TOKENS_PER_PRICE;
        let lacks_cached_price = usage.cached_tokens > 0 && price.cached_input.is_none() && price.input > 0.0;
        Self { requests, usage, unpriced_requests: if lacks_cached_price { requests } else { 0 } }
    }

    pub(super) fn add(&mut self, other: Self) {
        self.requests += other.requests;
        self.usage += other.usage;
        self.unpriced_requests += other.unpriced_requests;
    }

    /// `cost` is null unless it is whole, so that a script cannot take a part for the sum.
    pub(super) fn to_json(self) -> Value {
        let Usage { input_tokens, cached_tokens, output_tokens, cost, .. } = self.usage;
        let known_cost = (cost * 1e9).round() / 1e9;
        json!({
            "requests": self.requests,
            "input_tokens": input_tokens,
            "cached_tokens": cached_tokens,
            "output_tokens": output_tokens,
            "cost": (self.unpriced_requests == 0).then_some(known_cost),
            "known_cost": known_cost,
            "unpriced_requests": self.unpriced_requests,
        })
    }
}

impl fmt::Display for Total {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Usage { input_tokens, cached_tokens, output_tokens, cost, .. } = self.usage;
        let tokens = self.usage.tokens();
        write!(f, "{tokens} tokens ({input_tokens} in, of which {cached_tokens} cached; {output_tokens} out)")?;

        let decimals = if cost > 0.0 && cost < 0.0001 { 6 } else { 4 };
        if self.requests > 0 && self.unpriced_requests == 0 {
            write!(f, ", ${cost:.decimals$}")
        } else if cost > 0.0 {
            write!(f, ", at least ${cost:.decimals$} (a price is missing)")
        } else {
            Ok(())
        }
    }
}
