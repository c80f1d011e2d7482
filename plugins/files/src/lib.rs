//! `files`: the workspace, and any folder that the owner grants. The host has already expanded each `path`, and spelled
//! it as it is on disk.

mod content;
mod edit;
mod list;
mod search;
mod spelling;
mod text;

use edit::edit_file;
use list::list_files;
use search::search_files;
use text::{read_file, write_file};

toolkeep_sdk::export!(read_file, write_file, edit_file, list_files, search_files);
