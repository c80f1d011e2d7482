//! Lists, searches and starts sessions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkeep_agent::SessionId;
use toolkeep_app::{FoundSession, is_writable, origins_in_words};
use toolkeep_core::names::OWNER;
use toolkeep_memory::sessions::{Filter, SessionInfo};

use crate::frame::{Access, Context, Error, Nothing, Page, Paging, Result, Route};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::list("/api/sessions", Access::Token, "List or search the sessions", list),
        Route::post("/api/sessions", Access::Token, "Name a new session", start),
        Route::get("/api/sessions/{session}", Access::Token, "Show one session", show),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct InSession {
    /// The session's name.
    pub(super) session: String,
}

/// One conversation.
#[derive(Default, Serialize, JsonSchema)]
struct Session {
    id: String,
    title: String,
    /// The time of its last message, or 0.
    updated_at: i64,
    messages: u32,
    /// Whose it is: `owner`, or the chat of a guest user or a group.
    user: String,
    /// The chat that is in it now.
    chat: Option<String>,
    /// Where the untrusted content that it has read came from.
    origins: Vec<String>,
    /// Whether messages can be sent to it.
    can_write: bool,
    /// The passage that a search has found.
    excerpt: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SessionSearch {
    /// Words to find in the owner's own sessions. The best come first, in place of the latest.
    search: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PreviousSession {
    /// The session that is being left. It passes on its model, and is reviewed for lasting facts.
    previous: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct NewSession {
    /// Its name. Nothing is stored until a message is sent.
    id: String,
}

impl From<SessionInfo> for Session {
    fn from(SessionInfo { id, user, title, updated_at, messages, chat, labels }: SessionInfo) -> Self {
        let can_write = is_writable(&id, Some(&user));
        Self {
            id,
            title,
            updated_at,
            messages,
            user,
            chat,
            origins: origins_in_words(&labels),
            can_write,
            excerpt: None,
        }
    }
}

pub(super) fn session_named(name: &str) -> Result<SessionId> {
    name.parse().map_err(|error| Error::invalid(format!("{error:#}")))
}

async fn list(cx: Context, SessionSearch { search }: SessionSearch, paging: Paging) -> Result<Page<Session>> {
    if let Some(words) = search.filter(|words| !words.trim().is_empty()) {
        return find(&cx, &words, &paging).await;
    }
    let skip = paging.offset()?;
    let limit = paging.limit as u32;
    let sessions = cx.blocking(move |app| app.list_sessions(Filter { skip, ..Filter::default() }, limit + 1)).await?;
    Ok(Page::by_place(sessions, &paging)?.map(Session::from))
}

async fn find(cx: &Context, words: &str, paging: &Paging) -> Result<Page<Session>> {
    let Page { items: found, next } = Page::of(cx.app.search_sessions(words).await?, paging)?;
    let items = cx.blocking(move |app| {
        let mut sessions = Vec::new();
        for FoundSession { id, excerpt } in found {
            sessions.extend(app.session_info(&id)?.map(|info| Session { excerpt: Some(excerpt), ..info.into() }));
        }
        Ok(sessions)
    });
    Ok(Page { items: items.await?, next })
}

async fn start(cx: Context, _: Nothing, PreviousSession { previous }: PreviousSession) -> Result<NewSession> {
    let session = match previous {
        Some(previous) => cx.app.new_page_session(cx.key(), &session_named(&previous)?)?,
        None => SessionId::fresh(),
    };
    Ok(NewSession { id: session.to_string() })
}

async fn show(cx: Context, InSession { session }: InSession) -> Result<Session> {
    let name = session_named(&session)?;
    Ok(match cx.blocking(move |app| app.session_info(name.name())).await? {
        Some(info) => info.into(),
        None => {
            Session { can_write: is_writable(&session, None), id: session, user: OWNER.into(), ..Session::default() }
        }
    })
}
