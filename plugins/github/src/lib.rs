//! `github`: issues and pull requests, through the REST API. The host adds the token.

mod api;
mod read;
mod write;

use read::{github_list, github_view};
use write::{github_comment, github_create, github_update};

toolkeep_sdk::export!(github_list, github_view, github_create, github_comment, github_update);
