//! The steps from an empty database to the present format.

use rusqlite_migration::M;

use crate::approval_scopes;

/// A released migration is never edited: a change is a new file at the end.
pub(crate) fn all() -> Vec<M<'static>> {
    vec![
        M::up(include_str!("../migrations/1.sql")),
        M::up(include_str!("../migrations/2.sql")),
        M::up(include_str!("../migrations/3.sql")),
        M::up(include_str!("../migrations/4.sql")),
        M::up_with_hook(include_str!("../migrations/5.sql"), approval_scopes::migrate),
        M::up(include_str!("../migrations/6.sql")),
        M::up(include_str!("../migrations/7.sql")),
        M::up(include_str!("../migrations/8.sql")),
        M::up(include_str!("../migrations/9.sql")),
        M::up(include_str!("../migrations/10.sql")),
        M::up(include_str!("../migrations/11.sql")),
        M::up(include_str!("../migrations/12.sql")),
        M::up(include_str!("../migrations/13.sql")),
        M::up(include_str!("../migrations/14.sql")),
        M::up(include_str!("../migrations/15.sql")),
        M::up(include_str!("../migrations/16.sql")),
        M::up(include_str!("../migrations/17.sql")),
    ]
}
