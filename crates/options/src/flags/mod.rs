//! The `-XX` flags. `table` declares each one once; everything that lists, reads or sets flags
//! works from that declaration.

mod table;
mod value;

use std::fmt::Write as _;
use std::ops::RangeInclusive;

pub use table::{Flag, Flags};
pub(crate) use value::respell_size;
pub use value::{Value, format_size, parse_size};

/// Who gave a flag its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Default,
    CommandLine,
    Environment,
    /// Derived from the machine or from other flags.
    Ergonomic,
    Management,
    /// Set by a tool such as `jinfo`.
    Attach,
}

impl Origin {
    pub fn label(self) -> &'static str {
        match self {
            Origin::Default => "default",
            Origin::CommandLine => "command line",
            Origin::Environment => "environment",
            Origin::Ergonomic => "ergonomic",
            Origin::Management => "management",
            Origin::Attach => "attach",
        }
    }
}

/// What the table says about one flag.
#[derive(Debug)]
pub struct FlagInfo {
    pub name: &'static str,
    pub group: &'static str,
    pub help: &'static str,
    /// May be changed while the program runs.
    pub manageable: bool,
    pub range: Option<RangeInclusive<u64>>,
}

impl Flag {
    pub fn name(self) -> &'static str {
        self.info().name
    }

    pub fn by_name(name: &str) -> Option<Flag> {
        Flag::ALL.iter().copied().find(|flag| flag.name() == name)
    }
}

impl Flags {
    pub fn origin(&self, flag: Flag) -> Origin {
        self.origins[flag as usize]
    }

    /// Whether the user chose this flag's value.
    pub fn is_explicit(&self, flag: Flag) -> bool {
        !matches!(self.origin(flag), Origin::Default | Origin::Ergonomic)
    }

    /// Sets a flag from its text. The error says what a valid value looks like.
    pub fn set(&mut self, flag: Flag, text: &str, origin: Origin) -> Result<(), String> {
        self.assign(flag, text)?;
        self.origins[flag as usize] = origin;
        Ok(())
    }

    pub(crate) fn mark_derived(&mut self, flag: Flag) {
        if !self.is_explicit(flag) {
            self.origins[flag as usize] = Origin::Ergonomic;
        }
    }

    /// The text of `-XX:+PrintFlagsFinal`, in HotSpot's columns.
    pub fn listing(&self) -> String {
        let mut sorted = Flag::ALL.to_vec();
        sorted.sort_by_key(|flag| flag.name());
        let mut text = String::from("[Global flags]\n");
        for flag in sorted {
            let value = self.get(flag);
            let kind = if flag.info().manageable { "{manageable}" } else { "{product}" };
            let (type_name, name, origin) = (value.type_name(), flag.name(), self.origin(flag).label());
            let _ = writeln!(text, "{type_name:>9} {name:<40} = {value:<30} {kind:>20} {{{origin}}}");
        }
        text
    }

    /// The option that would give `flag` its present value.
    pub fn as_option(&self, flag: Flag) -> String {
        match self.get(flag) {
            Value::Bool(on) => format!("-XX:{}{}", if on { '+' } else { '-' }, flag.name()),
            value => format!("-XX:{}={value}", flag.name()),
        }
    }
}

fn checked<T: value::FlagType>(flag: Flag, text: &str) -> Result<T, String> {
    let parsed = T::parse(text).ok_or(T::EXPECTED)?;
    match (&flag.info().range, parsed.to_value().as_number()) {
        (Some(range), Some(number)) if number < *range.start() as f64 || number > *range.end() as f64 => {
            Err(format!("a value from {} to {}", range.start(), range.end()))
        }
        _ => Ok(parsed),
    }
}

/// Declares the flags: `/// help`, then `Name field: type = default [, in range] [, manageable];`.
macro_rules! declare_flags {
    ($($group:literal { $(
        #[doc = $help:literal]
        $name:ident $field:ident: $type:ty = $default:expr $(, in $range:expr)? $(=> $manageable:ident)?;
    )* })*) => {
        /// Names one flag.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Flag { $($(#[doc = $help] $name,)*)* }

        /// The value of every flag. In a `Launch`, sizes and counts left to the machine are resolved.
        #[derive(Clone, Debug)]
        pub struct Flags {
            $($(#[doc = $help] pub $field: $type,)*)*
            pub(super) origins: [Origin; Flag::ALL.len()],
        }

        impl Flag {
            pub const ALL: &[Flag] = &[$($(Flag::$name,)*)*];

            pub fn info(self) -> &'static FlagInfo {
                static INFO: &[FlagInfo] = &[$($(FlagInfo {
                    name: stringify!($name),
                    group: $group,
                    help: $help.trim_ascii(),
                    manageable: !stringify!($($manageable)?).is_empty(),
                    range: declare_flags!(@option $($range)?),
                },)*)*];
                &INFO[self as usize]
            }
        }

        impl Default for Flags {
            fn default() -> Self {
                Flags { $($($field: $default,)*)* origins: [Origin::Default; Flag::ALL.len()] }
            }
        }

        impl Flags {
            pub fn get(&self, flag: Flag) -> Value {
                match flag { $($(Flag::$name => self.$field.to_value(),)*)* }
            }

            pub(super) fn assign(&mut self, flag: Flag, text: &str) -> Result<(), String> {
                match flag { $($(Flag::$name => self.$field = checked(flag, text)?,)*)* }
                Ok(())
            }
        }
    };
    (@option) => { None };
    (@option $value:expr) => { Some($value) };
}
use declare_flags;
