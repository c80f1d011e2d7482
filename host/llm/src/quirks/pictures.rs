//! Works around a server's refusal of pictures. Only the request changes, so another model still sees them.

use std::borrow::Cow;

use toolkeep_core::model::Request;
use toolkeep_core::{Image, Message};
use toolkeep_picture::{MAX_EDGE, longest_edge, to_jpeg};

use super::known::Quirks;
use crate::failure::{Failure, Kind, PictureProblem};

/// A smaller picture would show too little.
const SMALLEST_EDGE: u32 = 250;

impl Quirks {
    /// The model may have been upgraded to take pictures, so each new picture is offered to it once.
    pub(crate) fn reconsider_pictures(&mut self, request: Request<'_>) {
        let has_new_picture = request.messages.last().is_some_and(|message| !message.images.is_empty());
        if has_new_picture && self.takes_no_pictures() {
            self.picture_count = None;
        }
    }

    pub(crate) fn takes_no_pictures(&self) -> bool {
        self.picture_count == Some(0)
    }

    /// The quirks that answer `failure`, if that is about the pictures that were sent.
    pub(super) fn for_pictures(&self, failure: &Failure, sent: Request<'_>) -> Option<Self> {
        let pictures: Vec<&Image> = sent.messages.iter().flat_map(|message| &message.images).collect();
        if pictures.is_empty() || !matches!(failure.kind, Kind::Rejected | Kind::Internal | Kind::Overflow(_)) {
            return None;
        }
        let problem = match failure.body.picture_problem() {
            Some(problem) => problem,
            None if is_too_heavy_with(&pictures, failure, sent) => PictureProblem::TooLarge,
            None => return None,
        };
        let mut new = self.clone();
        match problem {
            PictureProblem::NoneTaken => new.picture_count = Some(0),
            PictureProblem::TooMany if pictures.len() > 1 => {
                let stated = failure.body.numbers().map(|count| count as usize);
                let stated = stated.filter(|count| (1..pictures.len()).contains(count)).max();
                new.picture_count = Some(stated.unwrap_or(pictures.len() / 2));
            }
            PictureProblem::Unreadable => new.picture_edge = self.picture_edge.or(Some(MAX_EDGE)),
            PictureProblem::TooLarge | PictureProblem::TooMany => {
                // An unreadable picture may be the cause, so it is dropped before the others are made smaller.
                let edges = pictures.iter().map(|picture| longest_edge(picture).unwrap_or(u32::MAX));
                let smaller = edges.max()? / 3 * 2;
                new.picture_edge = Some(smaller.clamp(SMALLEST_EDGE, MAX_EDGE));
            }
        }
        Some(new)
    }

    /// The forms of the pictures to try after an error that gives no cause: encoded anew, and then much smaller.
    pub(super) fn guesses_for_pictures(&self, sent: Request<'_>) -> Vec<Self> {
        let pictures = sent.messages.iter().flat_map(|message| &message.images);
        let Some(longest) = pictures.map(|picture| longest_edge(picture).unwrap_or(0)).max() else {
            return Vec::new();
        };
        let mut edges = vec![self.picture_edge.unwrap_or(MAX_EDGE)];
        if longest > SMALLEST_EDGE {
            edges.push((longest / 3).clamp(SMALLEST_EDGE, MAX_EDGE));
        }
        edges.into_iter().map(|edge| Self { picture_edge: Some(edge), ..self.clone() }).collect()
    }
}

/// Whether the request had too many bytes, and most of them were pictures.
fn is_too_heavy_with(pictures: &[&Image], failure: &Failure, sent: Request<'_>) -> bool {
    let picture_bytes: usize = pictures.iter().map(|picture| picture.base64.len()).sum();
    let text_bytes: usize = sent.messages.iter().map(|message| message.text.len()).sum();
    let is_overflow_in_bytes = matches!(failure.kind, Kind::Overflow(_)) && !failure.body.counts_tokens();
    (is_overflow_in_bytes || failure.body.is_about_bytes()) && picture_bytes > text_bytes
}

/// `messages` with their pictures as the model takes them. The newest are kept, and a note stands for each other one.
pub(super) async fn with_fitting_pictures<'a>(messages: &'a [Message], quirks: &Quirks) -> Cow<'a, [Message]> {
    let has_limits = quirks.picture_edge.is_some() || quirks.picture_count.is_some();
    if !has_limits || messages.iter().all(|message| message.images.is_empty()) {
        return messages.into();
    }
    let mut messages = messages.to_vec();
    let mut room = quirks.picture_count.unwrap_or(usize::MAX);
    for message in messages.iter_mut().rev() {
        for picture in std::mem::take(&mut message.images).into_iter().rev() {
            let fitted = if room == 0 { Err("this model cannot see it") } else { scaled(picture, quirks).await };
            match fitted {
                Ok(picture) => {
                    message.images.insert(0, picture);
                    room -= 1;
                }
                Err(why) => message.text.insert_str(0, &format!("[An image was sent here, but {why}.]\n")),
            }
        }
    }
    messages.into()
}

async fn scaled(picture: Image, quirks: &Quirks) -> Result<Image, &'static str> {
    let Some(edge) = quirks.picture_edge else { return Ok(picture) };
    match tokio::task::spawn_blocking(move || to_jpeg(&picture, edge)).await {
        Ok(Ok(picture)) => Ok(picture),
        _ => Err("its file cannot be read"),
    }
}
