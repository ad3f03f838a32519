//! Which hand-added fields a sync may remove.
//!
//! Automation spares those that were there before Tiphys first synced the application. They are
//! recorded by hash, because `managedFields` has one time for all that a tool has ever changed.

use std::collections::BTreeSet;

use tiphys_diff::HandAdded;
use tiphys_manifest::{Digest, Key};
use tiphys_model::{Application, names::INHERITED_FIELDS};

/// With more than this, the record says that all are inherited.
const MAX_RECORDED: usize = 2000;
const ALL: &str = "*";

pub(crate) enum Removal {
    /// A person asked for the sync.
    Any,
    None,
    AllBut(BTreeSet<String>),
}

impl Removal {
    pub fn by_automation(app: &Application) -> Self {
        match app.metadata.annotation(INHERITED_FIELDS) {
            None | Some(ALL) => Self::None,
            Some(hashes) => Self::AllBut(hashes.split_whitespace().map(Into::into).collect()),
        }
    }

    /// What was added to a Secret may exist nowhere else.
    pub fn permits(&self, key: &Key, field: &HandAdded) -> bool {
        match self {
            Self::Any => true,
            Self::None => false,
            Self::AllBut(inherited) => {
                let is_secret_value = key.is_secret() && field.path.is_under(&["data"]);
                !is_secret_value && !inherited.contains(&hash(key, field))
            }
        }
    }
}

/// The hand-added fields that one complete comparison found.
#[derive(Default)]
pub(crate) struct Census {
    all: BTreeSet<String>,
    /// On objects that the application has yet to adopt.
    unadopted: BTreeSet<String>,
}

impl Census {
    pub fn count(&mut self, key: &Key, field: &HandAdded, is_adopted: bool) {
        self.all.insert(hash(key, field));
        if !is_adopted {
            self.unadopted.insert(hash(key, field));
        }
    }

    /// Brings the record up to date, as a sync begins.
    pub fn record(&self, app: &mut Application) {
        let inherited: Vec<&str> = match Removal::by_automation(app) {
            Removal::AllBut(before) => self
                .all
                .iter()
                .filter(|hash| before.contains(*hash) || self.unadopted.contains(*hash))
                .map(String::as_str)
                .collect(),
            _ => self.all.iter().map(String::as_str).collect(),
        };
        let record = if inherited.len() > MAX_RECORDED {
            ALL.into()
        } else {
            inherited.join(" ")
        };
        app.metadata
            .annotations
            .insert(INHERITED_FIELDS.into(), record);
    }

    /// Forgets the fields that have gone, so that adding one again counts as new.
    pub fn forget_removed(&self, app: &mut Application) {
        if matches!(Removal::by_automation(app), Removal::AllBut(before) if !before.is_subset(&self.all))
        {
            self.record(app);
        }
    }
}

fn hash(key: &Key, field: &HandAdded) -> String {
    Digest::of(format!("{key} {}", field.path).as_bytes())
        .to_string()
        .chars()
        .take(10)
        .collect()
}
