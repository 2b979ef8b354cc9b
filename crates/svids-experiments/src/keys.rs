//! The keys under which measurements are recorded, as a file spells them.

use std::collections::BTreeMap;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use toml::Value;

/// Names and values, in order.
pub type Keys = Vec<(String, String)>;

/// For each key, the values wanted, in order.
pub type Filter = BTreeMap<String, Values>;

/// One value or a list of them, as text. Numbers have one spelling, so that `1` finds `1.0`.
#[derive(Debug, Clone, Default)]
pub struct Values(pub Vec<String>);

/// A number, string or boolean as text; a list as its items.
pub fn spell(value: &Value) -> Option<String> {
    Some(match value {
        Value::String(text) => text.clone(),
        Value::Integer(number) => number.to_string(),
        Value::Float(number) => number.to_string(),
        Value::Boolean(flag) => flag.to_string(),
        Value::Array(items) => items.iter().map(spell).collect::<Option<Vec<_>>>()?.join(", "),
        Value::Table(_) | Value::Datetime(_) => return None,
    })
}

/// Keys as an error message shows them.
pub fn describe(keys: &Keys) -> String {
    keys.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ")
}

/// The value of the key `name`.
pub fn value_of<'a>(keys: &'a Keys, name: &str) -> Option<&'a str> {
    keys.iter().find(|key| key.0 == name).map(|key| key.1.as_str())
}

impl<'de> Deserialize<'de> for Values {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items = match Value::deserialize(deserializer)? {
            Value::Array(items) => items,
            one => vec![one],
        };
        let spelt = items.iter().map(spell).collect::<Option<_>>();
        spelt.map(Self).ok_or_else(|| D::Error::custom("expected a number, a string or a list of them"))
    }
}
