//! The commands with which toolkeep and its build start this program. They stay out of the parser of the command line,
//! which would name even hidden commands in its errors and suggestions.

use std::path::Path;

use anyhow::Result;

use crate::reference;

/// Runs the internal command that the arguments name, if they name one.
pub(crate) fn run() -> Option<Result<()>> {
    let mut args = std::env::args_os().skip(1);
    match args.next()?.to_str()? {
        "__compile" => run_sealed(toolkeep_sandbox::run_compiler),
        "__confine" => Some(toolkeep_exec::confine::run_warden()),
        "__embed" => Some(toolkeep_llm::run_embedder()),
        "__read" => run_sealed(toolkeep_web::run_reader),
        "__scale" => run_sealed(toolkeep_picture::run_scaler),
        "__sql" => run_sealed(toolkeep_plugins::run_sql),
        "__transcribe" => Some(toolkeep_llm::run_transcriber()),
        "__man" => Some(reference::write_man_pages(Path::new(&args.next()?))),
        _ => None,
    }
}

/// Runs a child that gets all it needs on stdin, so that a fault in its parser gives a stranger nothing.
fn run_sealed(child: fn() -> !) -> ! {
    toolkeep_exec::confine::seal();
    child()
}
