//! Tells a small model by the number of parameters that its name states.

use toolkeep_config::Toolset;

/// Models of four billion parameters and more handle the full tools.
const SMALL_BELOW_BILLIONS: f64 = 3.5;
/// A lower number before an M is the length of a context, as in `Qwen2.5-7B-Instruct-1M`.
const FEWEST_MILLIONS: f64 = 50.0;

pub(crate) fn is_small(toolset: Toolset, model: &str) -> bool {
    match toolset {
        Toolset::Full => false,
        Toolset::Small => true,
        Toolset::Auto => billions_in(model).is_some_and(|billions| billions < SMALL_BELOW_BILLIONS),
    }
}

/// A mixture of experts states two sizes, as `Qwen3-30B-A3B` does, and the larger is its own.
fn billions_in(model: &str) -> Option<f64> {
    let name = model.to_ascii_lowercase();
    let words = name.trim_end_matches(".gguf").split(|c: char| !c.is_ascii_alphanumeric() && c != '.');
    words.filter_map(billions_of).reduce(f64::max)
}

fn billions_of(word: &str) -> Option<f64> {
    // A file's quantisation may follow a dot, as in `1.1b.q4_k_m`.
    let (number, unit) = word.split_at(word.find(|c: char| c.is_ascii_alphabetic())?);
    let number: f64 = number.parse().ok()?;
    match unit.split('.').next()? {
        "b" => Some(number),
        "m" if number >= FEWEST_MILLIONS => Some(number / 1000.0),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_size_as_names_state_it() {
        for name in ["1.7B.gguf", "HuggingFaceTB/SmolLM2-135M-Instruct", "llama3.2:3b", "/m/tinyllama-1.1b.Q4_K_M.gguf"]
        {
            assert!(is_small(Toolset::Auto, name), "{name}");
        }
        for name in ["gpt-5", "Qwen3-30B-A3B", "qwen3:4b", "Qwen2.5-7B-1M", "sonnet[1m]", "mixtral-8x7b", "minimax-m2"]
        {
            assert!(!is_small(Toolset::Auto, name), "{name}");
        }
    }
}
