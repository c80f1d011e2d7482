//! Calls to the host's tools.

use super::bindings::wit::toolkeep::plugin::host_tools;
use super::bindings::wit::toolkeep::plugin::types::Error;
use crate::host::Denial;
use crate::limits::Limit;
use crate::state::State;

impl host_tools::Host for State {
    async fn call(&mut self, name: String, args: String) -> Result<String, Error> {
        let call = &self.call;
        call.spend(Limit::Requests, 1).map_err(|error| Error::Limit(error.to_string()))?;
        if !call.grants.tools.contains(&name) {
            let refusal = Error::Denied(format!("the tool {name} is not granted"));
            call.host.denied(Denial::Tool(name));
            return Err(refusal);
        }
        Ok(call.host.call_tool(&name, &args).await?)
    }
}
