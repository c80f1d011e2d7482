//! `calculate`: arithmetic, exact for whole numbers.

mod number;
mod parser;

use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_sdk::Result;

/// Evaluate arithmetic: + - * / % ^ !, sqrt, ln, log, sin, round, min, max, pi and the like.
#[derive(Deserialize, JsonSchema)]
struct Args {
    expression: String,
}

fn calculate(args: Args) -> Result<String> {
    Ok(parser::evaluate(&args.expression)?.to_string())
}

toolkeep_sdk::export!(calculate);
