//! The macro with which each section of `config.toml` is declared.

/// Declares a section. Each key's default stands beside its type.
macro_rules! section {
    ($(#[$doc:meta])* $name:ident { $($(#[$attr:meta])* $key:ident: $type:ty = $default:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
        #[serde(default)]
        pub struct $name { $($(#[$attr])* pub $key: $type,)* }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }
    };
}
pub(crate) use section;
