//! Sync and compare options, from an application's list or an object's annotation.

use serde::{Deserialize, Serialize};
use tiphys_manifest::Object;

/// Options such as `Prune=false`. Matching is exact and case-sensitive.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(transparent)]
pub struct SyncOptions(pub Vec<String>);

/// The value of a `Prune=` or `Delete=` option.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Consent {
    #[default]
    Given,
    Refused,
    AfterConfirmation,
}

/// What happens to the dependents of a deleted object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum Propagation {
    #[default]
    Foreground,
    Background,
    Orphan,
}

impl SyncOptions {
    /// The comma-separated options in one of an object's annotations.
    pub fn of(object: &Object, annotation: &str) -> Self {
        let options = object
            .annotation(annotation)
            .unwrap_or_default()
            .split(',')
            .map(str::trim);
        Self(
            options
                .filter(|option| !option.is_empty())
                .map(Into::into)
                .collect(),
        )
    }

    pub fn has(&self, option: &str) -> bool {
        self.0.iter().any(|given| given == option)
    }

    fn value(&self, name: &str) -> Option<&str> {
        self.0
            .iter()
            .find_map(|option| option.strip_prefix(name)?.strip_prefix('='))
    }

    /// An object's own `Prune=` or `Delete=`, or else its application's.
    pub fn consent(&self, name: &str, application: &Self) -> Consent {
        match self.value(name).or_else(|| application.value(name)) {
            Some("false") => Consent::Refused,
            Some("confirm") => Consent::AfterConfirmation,
            _ => Consent::Given,
        }
    }

    pub fn prune_propagation(&self) -> Propagation {
        match self.value("PrunePropagationPolicy") {
            Some("background") => Propagation::Background,
            Some("orphan") => Propagation::Orphan,
            _ => Propagation::Foreground,
        }
    }
}
