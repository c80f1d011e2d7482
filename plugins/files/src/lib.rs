//! `files`: the workspace, and any folder that the owner grants.

mod browse;
mod place;
mod text;

use browse::{list_files, search_files};
use text::{edit_file, read_file, write_file};

toolkeep_sdk::export!(read_file, write_file, edit_file, list_files, search_files);
