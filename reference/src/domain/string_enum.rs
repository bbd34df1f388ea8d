//! Enums that are written as strings.

/// Declares an enum whose members are spelled in `snake_case` in JSON, in schemas, in SQL and in messages.
macro_rules! string_enum {
    ($(#[$meta:meta])* pub enum $name:ident { $($members:tt)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        $(#[$meta])*
        pub enum $name { $($members)* }

        impl $name {
            pub fn as_str(self) -> &'static str {
                self.into()
            }
        }
    };
}

pub(super) use string_enum;
