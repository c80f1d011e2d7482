//! Reads the list of models, which both of OpenAI's protocols share.

use toolkeep_core::json::list;

use crate::endpoint::Endpoint;
use crate::failure::Failure;

pub(crate) async fn context_window(endpoint: &Endpoint, model: &str) -> Option<u64> {
    let listing = endpoint.get(&["models"], &[]).await.ok()?;
    let entry = match list(&listing["data"]) {
        // llama.cpp serves its one model under any name.
        [only] => only,
        models => models.iter().find(|entry| entry["id"] == model)?,
    };
    let places = ["/meta/n_ctx", "/max_model_len", "/context_length", "/context_window"];
    places.iter().find_map(|place| entry.pointer(place)?.as_u64())
}

pub(crate) async fn models(endpoint: &Endpoint) -> Result<Vec<String>, Failure> {
    let listing = endpoint.get(&["models"], &[]).await?;
    Ok(list(&listing["data"]).iter().filter_map(|model| Some(model["id"].as_str()?.into())).collect())
}
