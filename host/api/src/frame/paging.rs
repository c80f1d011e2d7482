//! Lists, which come a page at a time.

use schemars::JsonSchema;
use serde::Serialize;

use super::context::Incoming;
use super::error::{Error, Result};

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 200;

/// Which part of a list is wanted.
#[derive(Clone, JsonSchema)]
pub(crate) struct Paging {
    /// The most items to return: 50 unless it is given, and 200 at most.
    #[schemars(with = "Option<u32>", range(min = 1, max = MAX_LIMIT))]
    pub(crate) limit: usize,
    /// The `next` of the page before.
    pub(crate) cursor: Option<String>,
}

/// One part of a list.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "PageOf{T}")]
pub(crate) struct Page<T> {
    pub(crate) items: Vec<T>,
    /// The `cursor` for the next part, unless this is the last.
    pub(crate) next: Option<String>,
}

impl Paging {
    pub(super) fn take_from(request: &mut Incoming) -> Result<Self> {
        let limit = request.take_parameter("limit").map_or(Ok(DEFAULT_LIMIT), |text| text.trim().parse());
        let limit = limit.ok().filter(|limit| (1..=MAX_LIMIT).contains(limit));
        let limit = limit.ok_or_else(|| Error::invalid(format!("`limit` is a number from 1 to {MAX_LIMIT}")))?;
        Ok(Self { limit, cursor: request.take_parameter("cursor") })
    }

    /// The cursor of a list whose cursors are numbers.
    pub(crate) fn number(&self) -> Result<Option<i64>> {
        self.cursor.as_deref().map(str::parse).transpose().map_err(|_| unknown_cursor())
    }

    /// How many items came before, in a list that is paged by place.
    pub(crate) fn offset(&self) -> Result<u32> {
        self.number()?.unwrap_or(0).try_into().map_err(|_| unknown_cursor())
    }
}

impl<T> Page<T> {
    /// The wanted part of a list that is at hand whole.
    pub(crate) fn of(all: Vec<T>, paging: &Paging) -> Result<Self> {
        let start = paging.offset()? as usize;
        let end = start + paging.limit;
        let next = (end < all.len()).then(|| end.to_string());
        Ok(Self { items: all.into_iter().skip(start).take(paging.limit).collect(), next })
    }

    /// The page for `rows` of a list that is paged by place. They were fetched with room for one more than the limit.
    pub(crate) fn by_place(rows: Vec<T>, paging: &Paging) -> Result<Self> {
        let end = paging.offset()? as usize + paging.limit;
        Ok(Self::keyed(rows, paging, |_| end.to_string()))
    }

    /// The page for `rows`, which were fetched with room for one more than the limit.
    pub(crate) fn keyed(mut rows: Vec<T>, paging: &Paging, cursor_after: impl FnOnce(&T) -> String) -> Self {
        let has_more = rows.len() > paging.limit;
        rows.truncate(paging.limit);
        let next = rows.last().filter(|_| has_more).map(cursor_after);
        Self { items: rows, next }
    }

    pub(crate) fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(convert).collect(), next: self.next }
    }
}

fn unknown_cursor() -> Error {
    Error::invalid("that is not a cursor which this list has given")
}
