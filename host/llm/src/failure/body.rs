//! Reads what a provider's error means. Providers share neither codes nor sentences, so the meaning comes from the
//! kinds of words that the error holds: what it is about, and what is wrong with that.

use serde_json::Value;
use toolkeep_core::json::list;

/// Gateways wrap the errors of the servers behind them.
const MAX_WRAPPINGS: usize = 4;
/// No model's context is smaller, so a lower number is about something else.
const SMALLEST_WINDOW: u64 = 1000;

// In these lists, a final `*` stands for any ending.
const EXCESS: &[&str] = &[
    "exceed*",
    "overflow*",
    "oversize*",
    "too large",
    "too long",
    "too big",
    "too many",
    "too much",
    "longer than",
    "larger than",
    "greater than",
    "more than",
    "at most",
    "not fit",
    "t fit",
    "over the",
    "beyond",
    "reduce",
    "shorten",
];
const CONTEXT: &[&str] =
    &["context length", "context size", "context window", "context limit", "maximum context", "model length", "ctx"];
const INPUT: &[&str] =
    &["context", "token*", "prompt*", "input*", "request", "payload", "body", "message*", "conversation", "sequence"];
/// These can be in excess too, and a shorter history would not help.
const NOT_INPUT: &[&str] = &["deadline", "timeout", "concurren*", "quota", "rate", "tool*", "schema", "max tokens"];
const PICTURE: &[&str] = &["image*", "picture*", "photo*", "vision", "visual", "multimodal", "multi modal", "pixel*"];
const SIZE: &[&str] = &["size", "dimension*", "resolution", "pixel*", "bytes", "kb", "mb", "mib", "large*"];
const UNKNOWN: &[&str] = &["unknown", "unrecogni*", "unexpected", "extra", "additional", "not permitted", "available"];
const DEMAND: &[&str] =
    &["missing", "require*", "lack*", "must be passed", "must be sent", "must have", "must include"];
const NOT_TAKEN: &[&str] =
    &["support*", "unsupported", "not allowed", "not accept", "not enabled", "not a", "text only"];
const ONE_FILE: &[&str] = &["format*", "mime*", "media type", "corrupt*", "decod*", "valid", "uploaded", "animated"];
const FILTER: &[&str] = &["content filter*", "policy", "moderat*", "flagged", "safety", "guardrail*"];
const REASONING: &[&str] = &["signature*", "encrypted", "thinking", "thought", "reasoning", "rs"];
const BILLING: &[&str] =
    &["insufficient quota", "insufficient credit*", "insufficient balance", "insufficient funds", "credit balance"];
const LIMIT: &[&str] = &["limit", "limited", "maximum", "max", "allowed", "only", "available", "most", "quota"];

/// The content of an error.
#[derive(Default)]
pub(crate) struct ErrorBody {
    /// The sentences that are meant for a person.
    pub(super) message: String,
    /// Those sentences, and the error's codes and fields, in lower case.
    text: String,
    /// The letters and digits of that text, word by word.
    words: Vec<String>,
    /// A limit in tokens that the error gives as a field.
    limit: Option<u64>,
}

/// Why a request's pictures were refused.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum PictureProblem {
    TooLarge,
    TooMany,
    Unreadable,
    NoneTaken,
}

impl ErrorBody {
    pub(super) fn of(raw: &str) -> Self {
        let mut body = Self::default();
        body.read_text(raw, 0);
        if body.message.is_empty() {
            body.message = raw.into();
        }
        body.text = format!("{} {}", body.message, body.text).to_lowercase();
        let words = body.text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        body.words = words.map(Into::into).collect();
        body
    }

    fn read_text(&mut self, text: &str, depth: usize) {
        match serde_json::from_str(text) {
            Ok(json @ (Value::Object(_) | Value::Array(_))) => self.read(&json, depth + 1),
            _ if self.message.is_empty() => self.message = text.into(),
            _ => self.message = format!("{}: {text}", self.message.trim_end_matches('.')),
        }
    }

    /// Reads only the fields that describe the error. Others may quote the request, whose words would mislead.
    fn read(&mut self, error: &Value, depth: usize) {
        match error {
            _ if depth > 3 * MAX_WRAPPINGS => {}
            Value::String(text) => self.read_text(text, depth),
            Value::Array(errors) => {
                for error in errors {
                    self.read(error, depth + 1);
                }
            }
            Value::Object(fields) => {
                let labels = ["code", "type", "param", "reason"].iter().map(|field| &error[field]);
                for label in labels.chain(list(&error["loc"])).filter_map(Value::as_str) {
                    // OpenAI puts this label on errors of every kind, so it says nothing.
                    if label != "invalid_request_error" {
                        self.text += &format!(" ; {label}");
                    }
                }
                let limits = ["n_ctx", "limit", "context_length", "context_window", "max_context_length"];
                self.limit = self.limit.or(limits.iter().find_map(|field| fields.get(*field)?.as_u64()));
                for field in ["message", "msg", "error", "errors", "detail", "details", "metadata", "raw"] {
                    self.read(&error[field], depth + 1);
                }
            }
            _ => {}
        }
    }

    /// Whether the error holds one of `phrases`. Punctuation counts as a space, so `max tokens` finds `max_tokens`.
    pub(crate) fn mentions(&self, phrases: &[&str]) -> bool {
        let is_word = |(word, wanted): (&String, &&str)| match wanted.strip_suffix('*') {
            Some(stem) => word.starts_with(stem),
            None => word == wanted,
        };
        phrases.iter().any(|phrase| {
            let wanted: Vec<&str> = phrase.split(' ').collect();
            self.words.windows(wanted.len()).any(|words| words.iter().zip(&wanted).all(is_word))
        })
    }

    /// Whether the error names exactly this field of the request.
    pub(crate) fn names(&self, field: &str) -> bool {
        self.text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|name| name == field)
    }

    /// The numbers that stand as words of their own.
    pub(crate) fn numbers(&self) -> impl Iterator<Item = u64> {
        self.text.split_whitespace().filter_map(number)
    }

    pub(super) fn is_about_billing(&self) -> bool {
        self.mentions(BILLING) || self.text.contains("billing_")
    }

    pub(super) fn is_about_access(&self) -> bool {
        self.mentions(&["key", "token", "auth*", "unauth*", "permission*", "credential*"])
    }

    pub(super) fn is_about_a_filter(&self) -> bool {
        self.mentions(FILTER)
    }

    pub(crate) fn is_about_reasoning(&self) -> bool {
        self.mentions(REASONING)
    }

    pub(super) fn is_overflow(&self) -> bool {
        self.mentions(CONTEXT) || (self.mentions(EXCESS) && self.mentions(INPUT) && !self.mentions(NOT_INPUT))
    }

    /// Whether the error says that the server does not know or accept something.
    pub(crate) fn is_refusal(&self) -> bool {
        self.mentions(NOT_TAKEN) || self.mentions(UNKNOWN)
    }

    /// Whether the error says that the request lacks something.
    pub(crate) fn is_demand(&self) -> bool {
        self.mentions(DEMAND)
    }

    /// Whether the error says that something is too large, by another measure than tokens.
    pub(crate) fn is_about_bytes(&self) -> bool {
        self.mentions(EXCESS) && self.mentions(SIZE) && !self.counts_tokens()
    }

    /// Whether a rate limit is smaller than this one request, so that no wait would help.
    pub(super) fn is_beyond_a_rate_limit(&self) -> bool {
        let asks_for_more = self.requested_tokens().zip(self.token_limit()).is_some_and(|(asked, limit)| asked > limit);
        asks_for_more || self.mentions(&["too large", "too long", "too big"]) || self.mentions(CONTEXT)
    }

    /// The size of the request in tokens, if the error gives it.
    pub(super) fn requested_tokens(&self) -> Option<u64> {
        let words: Vec<&str> = self.text.split_whitespace().collect();
        let leads_to_size = |word: &str| ["requested", "needs", "requires"].contains(&word.trim_end_matches(':'));
        words.windows(2).filter(|pair| leads_to_size(pair[0])).find_map(|pair| number(pair[1]))
    }

    /// The tokens that a rate limit allows, if the error says. The number may stand before its unit alone, as in "your
    /// 8,000 tokens a minute".
    pub(super) fn token_allowance(&self) -> Option<u64> {
        if !self.counts_tokens() {
            return None;
        }
        let words: Vec<&str> = self.text.split_whitespace().collect();
        let is_unit = |word: &str| ["token", "tpm", "input"].iter().any(|unit| word.starts_with(unit));
        let amounts = words.windows(2).filter(|pair| is_unit(pair[1])).filter_map(|pair| number(pair[0]));
        self.token_limit().or(amounts.filter(|&tokens| tokens >= SMALLEST_WINDOW).min())
    }

    /// The most tokens that a request may hold, if the error says.
    pub(super) fn token_limit(&self) -> Option<u64> {
        if self.limit.is_some() || !self.counts_tokens() {
            return self.limit;
        }
        let words: Vec<&str> = self.text.split_whitespace().collect();
        let is_limit_word = |word: &&str| LIMIT.contains(&word.trim_matches(|c: char| !c.is_alphanumeric()));
        let mut limits = Vec::new();
        for (place, word) in words.iter().enumerate() {
            let Some(tokens) = number(word).filter(|&tokens| tokens >= SMALLEST_WINDOW) else { continue };
            let lead: Vec<&str> =
                words[..place].iter().rev().take(4).take_while(|word| number(word).is_none()).copied().collect();
            if lead.first() == Some(&">") {
                return Some(tokens);
            }
            if lead.iter().any(is_limit_word) {
                limits.push(tokens);
            }
        }
        limits.into_iter().min()
    }

    /// Whether the error's sizes are in tokens, and not in bytes or characters.
    pub(crate) fn counts_tokens(&self) -> bool {
        self.mentions(&["token*", "tpm", "context"]) && !self.mentions(&["bytes", "characters", "chars"])
    }

    /// What is wrong with the pictures of a request that had some, if the error is about them.
    pub(crate) fn picture_problem(&self) -> Option<PictureProblem> {
        // A server that takes only text may just say that it expected a string instead of a list of parts.
        if self.mentions(&["must be a string", "should be a valid string", "unknown variant image url"]) {
            return Some(PictureProblem::NoneTaken);
        }
        if !self.mentions(PICTURE) || self.mentions(CONTEXT) || self.is_about_a_filter() {
            return None;
        }
        let is_size = self.mentions(SIZE);
        let is_excess = self.mentions(EXCESS) || self.mentions(&["limit", "max*", "below", "up to", "smaller"]);
        Some(if is_excess && is_size {
            PictureProblem::TooLarge
        } else if is_excess {
            PictureProblem::TooMany
        } else if self.mentions(NOT_TAKEN) && !self.mentions(ONE_FILE) {
            PictureProblem::NoneTaken
        } else {
            PictureProblem::Unreadable
        })
    }

    /// The header that the error asks for, other than the one that carries the key.
    pub(super) fn wanted_header(&self) -> Option<String> {
        if !self.mentions(&["require*", "missing", "must"]) || !self.mentions(&["header*", "key", "authenticat*"]) {
            return None;
        }
        let is_header = |name: &&str| name.starts_with("x-") || (name.ends_with("-id") && name.len() > 3);
        let is_ours = |name: &&str| name.ends_with("api-key") || name.ends_with("request-id");
        let mut names = self.text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        names.find(|name| is_header(name) && !is_ours(name)).map(Into::into)
    }
}

/// Reads a word such as `(30,000).` as a number. Digits inside a name or an id do not count.
fn number(word: &str) -> Option<u64> {
    word.trim_matches(|c: char| c.is_ascii_punctuation()).replace(',', "").parse().ok()
}
