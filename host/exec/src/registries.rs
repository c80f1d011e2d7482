//! The package registries that installers and launchers reach: the public ones, or the mirrors that the owner uses.

use std::env;

use toolkeep_net::HostPattern;
use url::Url;

use crate::environment::Variables;

/// Where packages come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Registry {
    /// For `pip`, `uv` and `uvx`.
    PyPi,
    /// For `npm` and `npx`.
    Npm,
}

impl Registry {
    /// The hosts that an installer must reach.
    pub fn hosts(self) -> Vec<HostPattern> {
        let mirror = self.mirror().and_then(|address| HostPattern::origin_of(&Url::parse(&address).ok()?));
        if let Some(host) = mirror {
            return vec![host];
        }
        let public: &[&str] = match self {
            Self::PyPi => &["pypi.org", "files.pythonhosted.org"],
            Self::Npm => &["registry.npmjs.org"],
        };
        public.iter().filter_map(|host| host.parse().ok()).collect()
    }

    /// The variables that lead every installer to the owner's mirror, if there is one.
    pub fn variables(self) -> Variables {
        let Some(mirror) = self.mirror() else { return Variables::new() };
        self.variable_names().iter().map(|name| (name.into(), mirror.clone().into())).collect()
    }

    /// As [`variables`](Self::variables), without the owner's login, for a program that only uses what was downloaded.
    pub fn variables_without_login(self) -> Variables {
        let mut variables = self.variables();
        for address in variables.values_mut() {
            if let Some(public) = without_login(&address.to_string_lossy()) {
                *address = public.into();
            }
        }
        variables
    }

    fn mirror(self) -> Option<String> {
        self.variable_names().iter().find_map(|name| env::var(name).ok().filter(|address| !address.is_empty()))
    }

    fn variable_names(self) -> &'static [&'static str] {
        match self {
            Self::PyPi => &["UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"],
            Self::Npm => &["npm_config_registry", "NPM_CONFIG_REGISTRY"],
        }
    }
}

/// `address` without its user name and password, if it has any.
fn without_login(address: &str) -> Option<String> {
    let mut url = Url::parse(address).ok().filter(|url| url.authority().contains('@'))?;
    url.set_password(None).and(url.set_username("")).ok()?;
    Some(url.into())
}
