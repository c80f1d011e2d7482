//! What a process prints, in bounded memory: its start and its end.

use std::collections::VecDeque;

use toolkeep_core::Redactor;
use toolkeep_core::text::head;

#[derive(Default)]
pub(super) struct Output {
    start: Vec<u8>,
    end: VecDeque<u8>,
    /// How many bytes lay between the start and the end.
    dropped: u64,
}

impl Output {
    pub(super) fn push(&mut self, bytes: &[u8], keep: usize) {
        let (first, rest) = bytes.split_at(bytes.len().min(keep.saturating_sub(self.start.len())));
        self.start.extend(first);
        self.end.extend(rest);
        let surplus = self.end.len().saturating_sub(keep);
        self.end.drain(..surplus);
        self.dropped += surplus as u64;
    }

    pub(super) fn len(&self) -> usize {
        self.start.len() + self.end.len()
    }

    /// The last line that has ended.
    pub(super) fn last_line(&self) -> Option<String> {
        let mut bytes = self.start.iter().chain(&self.end).rev().copied().skip_while(|&byte| byte != b'\n').skip(1);
        let mut line: Vec<u8> = bytes.by_ref().take_while(|&byte| byte != b'\n').collect();
        line.reverse();
        (!line.is_empty()).then(|| String::from_utf8_lossy(&line).into_owned())
    }

    /// The output as text of about `max_chars`. Secrets are redacted first, since one that is cut in two is no longer
    /// found.
    pub(super) fn into_text(mut self, max_chars: usize, redactor: &Redactor) -> String {
        self.start.extend(self.end);
        let text = redactor.redact(String::from_utf8_lossy(&self.start));
        let chars = text.chars().count();
        if chars <= max_chars && self.dropped == 0 {
            return text.into_owned();
        }
        let half = chars.min(max_chars) / 2;
        let first = head(&text, half);
        let last = &text[head(&text, chars - half).len()..];
        let left_out = (text.len() - first.len() - last.len()) as u64 + self.dropped;
        format!("{first}\n[… {left_out} bytes left out …]\n{last}")
    }
}
