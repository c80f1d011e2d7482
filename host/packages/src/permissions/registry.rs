//! The list of the kinds of permission, and the three types that hold one field for each kind.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkeep_net::SecretAddress;

use super::call::Call;
use super::flag::{Flag, GrantChange};
use super::kind::{Description, GrantContext, ManifestContext, Permission};
use super::settings::{Settings, settings_named_in};

/// Defines the three types, with methods that call the method of the same name in [`Permission`] for each kind in turn.
macro_rules! permissions {
    ($($field:ident: $kind:ty,)*) => {
        /// What a manifest asks for. It is a type of its own, so that a request cannot reach the sandbox by mistake.
        #[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
        pub(crate) struct Requested {
            $(#[serde(flatten)] pub(crate) $field: <$kind as Permission>::Requested,)*
        }

        /// What the owner gave a skill, as the lock file holds it.
        #[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
        pub struct Granted {
            $(
                #[doc = concat!("The grant of ", stringify!($field), ", as it was written.")]
                #[serde(flatten)]
                pub $field: <$kind as Permission>::Granted,
            )*
        }

        /// Everything that a skill can touch: its grants, with settings and paths filled in.
        #[derive(Clone, Debug, Default)]
        pub struct Access {
            $(
                #[doc = concat!("The grant of ", stringify!($field), ", filled in.")]
                pub $field: <$kind as Permission>::Resolved,
            )*
            /// The settings that a grant names and that are empty, so that the grant allows nothing yet.
            pub(crate) empty_settings: Vec<String>,
            /// The settings as the plugin gets them.
            pub(crate) settings: Settings,
            /// The address for which those settings have a stand-in.
            pub(crate) secret_address: Option<SecretAddress>,
            /// Whether the skill is a second copy, which is for another account and so gets no shared secret.
            pub(crate) is_copy: bool,
        }

        /// The flags of `skill grant` and `skill revoke`, which `manage_skills` takes as its `key`.
        pub fn flags() -> impl Iterator<Item = &'static Flag> {
            [$(<$kind>::FLAGS),*].into_iter().flatten()
        }

        impl Requested {
            pub(crate) fn check(&self, manifest: &ManifestContext<'_>) -> Result<()> {
                $(<$kind>::check(&self.$field, manifest)?;)*
                Ok(())
            }
        }

        impl Granted {
            pub(crate) fn nothing() -> Self {
                Self { $($field: <$kind>::nothing(),)* }
            }

            pub(crate) fn follow_update(&mut self, old: &Requested, new: &Requested) {
                $(<$kind>::follow_update(&mut self.$field, &old.$field, &new.$field);)*
            }

            pub(crate) fn grant_requested(&mut self, requested: &Requested) {
                $(<$kind>::grant_requested(&mut self.$field, &requested.$field);)*
            }

            pub(crate) fn grant(&mut self, change: &GrantChange, requested: &Requested) -> Result<()> {
                $(for (flag, value) in change.named_with(<$kind>::FLAGS) {
                    <$kind>::grant(&mut self.$field, flag, value, &requested.$field)?;
                })*
                Ok(())
            }

            pub(crate) fn revoke(&mut self, change: &GrantChange, context: &GrantContext<'_>) -> Result<()> {
                $(for (flag, value) in change.named_with(<$kind>::FLAGS) {
                    <$kind>::revoke(&mut self.$field, flag, value, context)?;
                })*
                Ok(())
            }

            pub(crate) fn confine_to_scratch(&mut self) {
                $(<$kind>::confine_to_scratch(&mut self.$field);)*
            }

            fn templates(&self) -> Vec<&str> {
                [$(<$kind>::templates(&self.$field)),*].concat()
            }

            pub(crate) fn resolve(&self, context: &GrantContext<'_>) -> Result<Access> {
                Ok(Access {
                    $($field: <$kind>::resolve(&self.$field, context)?,)*
                    empty_settings: self.empty_settings(context.settings),
                    settings: self.folders.expand_settings(context),
                    secret_address: None,
                    is_copy: false,
                }
                .without_replaced_secrets())
            }
        }

        impl Access {
            /// Whether this allows anything that `old` does not.
            pub fn exceeds(&self, old: &Self) -> bool {
                $(<$kind>::exceeds(&self.$field, &old.$field))||*
            }

            pub(super) fn describe(&self) -> Description {
                let mut description = Description::default();
                $(<$kind>::describe(&self.$field, &mut description);)*
                description
            }

            pub(crate) fn apply(&self, call: &mut Call<'_>) -> Result<()> {
                $(<$kind>::apply(&self.$field, call)?;)*
                Ok(())
            }
        }
    };
}

// The owner is shown a skill's abilities in this order.
permissions! {
    channel: super::channel::Channel,
    events: super::events::Events,
    hosts: super::hosts::Hosts,
    secrets: super::secrets::Secrets,
    mail: super::mail::Mail,
    auth: super::auth::Auth,
    keys: super::keys::Keys,
    folders: super::folders::Folders,
    env: super::env::Variables,
    packages: super::packages::Packages,
    tools: super::tools::Tools,
    store: super::store::Store,
    attachments: super::attachments::Attachments,
    limits: super::limits::Limits,
}

impl Granted {
    /// Grants all that is requested. This takes effect only once the owner's consent commits it.
    pub(crate) fn as_requested(requested: &Requested) -> Self {
        let mut granted = Self::default();
        granted.grant_requested(requested);
        granted
    }

    /// Lets each folder in these grants be the one that its path leads to now.
    pub(crate) fn renew_pins(&self, context: &GrantContext<'_>) -> Result<()> {
        self.folders.renew_pins(context)
    }

    /// Whether it holds no more than every plugin does.
    pub fn is_empty(&self) -> bool {
        *self == Self::default() || *self == Self::nothing()
    }

    /// The keys of the settings that these grants name, sorted.
    pub(crate) fn named_settings(&self) -> Vec<&str> {
        let mut keys: Vec<&str> = self.templates().into_iter().flat_map(settings_named_in).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    fn empty_settings(&self, settings: &Settings) -> Vec<String> {
        let is_empty = |key: &&str| settings.get(*key).is_none_or(String::is_empty);
        self.named_settings().into_iter().filter(is_empty).map(str::to_owned).collect()
    }
}

impl Access {
    /// Each line completes "It can …".
    pub(crate) fn abilities(&self) -> Vec<String> {
        self.describe().abilities
    }
}
