//! How much a member may use.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A key of `limits`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Limit {
    /// For one command, with every process that it starts.
    Memory,
    Time,
    Processes,
    Output,
    /// For one member in one run, with every agent that it starts.
    Disk,
    Files,
    Handles,
    Letters,
    /// For the body of one request, or of its response.
    Transfer,
}

/// An amount for each [`Limit`]: bytes, milliseconds or a count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits([u64; Limit::ALL.len()]);

impl Limit {
    pub const ALL: [Self; 9] = [
        Self::Memory,
        Self::Time,
        Self::Processes,
        Self::Output,
        Self::Disk,
        Self::Files,
        Self::Handles,
        Self::Letters,
        Self::Transfer,
    ];

    fn built_in(self) -> u64 {
        match self {
            Self::Memory => 2 << 30,
            Self::Time => 600_000,
            Self::Processes => 64,
            Self::Output | Self::Transfer => 1 << 30,
            Self::Disk => 10 << 30,
            Self::Files => 100_000,
            Self::Handles => 4096,
            Self::Letters => 2000,
        }
    }

    fn units(self) -> Option<Units> {
        match self {
            Self::Memory | Self::Output | Self::Disk | Self::Transfer => Some(SIZES),
            Self::Time => Some(TIMES),
            Self::Processes | Self::Files | Self::Handles | Self::Letters => None,
        }
    }

    pub(crate) fn parse(self, value: &toml::Value) -> Result<u64, String> {
        let count = value.as_integer().and_then(|count| u32::try_from(count).ok());
        match (self.units(), value.as_str()) {
            (Some(units), text) => parse(text.map_or(value.to_string(), String::from), units),
            (None, _) => (count.filter(|count| *count > 0).map(u64::from))
                .ok_or_else(|| format!("`limits.{self}` is a whole number above 0, not {value}")),
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self(Limit::ALL.map(Limit::built_in))
    }
}

impl Limits {
    pub(crate) const NONE: Self = Self([u64::MAX; Limit::ALL.len()]);

    pub fn get(&self, limit: Limit) -> u64 {
        self.0[limit as usize]
    }

    pub fn time(&self) -> Duration {
        Duration::from_millis(self.get(Limit::Time))
    }

    /// The amount, as a policy writes it.
    pub fn show(&self, limit: Limit) -> String {
        let amount = self.get(limit);
        limit.units().map_or_else(|| amount.to_string(), |units| show(amount, units))
    }

    pub(crate) fn set(&mut self, limit: Limit, amount: u64) {
        self.0[limit as usize] = amount;
    }

    pub(crate) fn min(self, other: Self) -> Self {
        Self(Limit::ALL.map(|limit| self.get(limit).min(other.get(limit))))
    }
}

/// A size, written as `512MiB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bytes(pub u64);

/// A length of time, written as `60s`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span(pub Duration);

type Units = [(&'static str, u64); 4];

const SIZES: Units = [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10), ("B", 1)];
const TIMES: Units = [("h", 3_600_000), ("m", 60_000), ("s", 1_000), ("ms", 1)];

fn parse(text: String, units: Units) -> Result<u64, String> {
    let read = |(unit, scale): (&str, u64)| {
        let count = text.strip_suffix(unit)?.trim().parse::<u32>().ok()?;
        Some(u64::from(count) * scale).filter(|amount| *amount > 0)
    };
    let names = units.map(|(unit, _)| unit).join(", ");
    let amount = units.into_iter().find_map(read);
    amount.ok_or_else(|| format!("`{text}` is not a whole number above 0 with a unit: {names}"))
}

fn show(amount: u64, units: Units) -> String {
    let exact = units.into_iter().find(|(_, scale)| amount.is_multiple_of(*scale));
    let (unit, scale) = exact.unwrap_or(units[3]);
    format!("{}{unit}", amount / scale)
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&show(self.0, SIZES))
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&show(self.0.as_millis().try_into().unwrap_or(u64::MAX), TIMES))
    }
}
