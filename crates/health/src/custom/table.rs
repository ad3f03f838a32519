//! A kind's rule as a list of verdicts, of which the first that applies is taken.
//!
//! A verdict applies when all the [terms](super::term) of one alternative hold: ` & ` joins terms,
//! and `; ` alternatives. With none, the object is Progressing. So is one that would be Healthy or
//! Degraded by a status that describes an earlier generation.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use tiphys_manifest::{Object, read};
use tiphys_model::{
    Health,
    HealthStatus::{self, Degraded, Healthy, Progressing},
    glob_matches,
};

use super::term::{Evidence, Path, Term};
use crate::status::{self, Condition};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    groups: Vec<String>,
    kinds: Vec<String>,
    /// Where the conditions are, if not in the usual place.
    conditions: Option<String>,
    /// Where the controller explains itself, if not in `.status.message`.
    message: Option<String>,
    verdicts: Vec<BTreeMap<String, String>>,
}

pub(crate) struct Table {
    conditions: Path,
    message: Path,
    verdicts: Vec<(HealthStatus, Vec<Term>)>,
}

#[derive(Default)]
pub(super) struct Tables {
    tables: Vec<Table>,
    /// Indexes of `tables` by group and kind.
    exact: HashMap<String, HashMap<String, usize>>,
    /// The same for names with a `*`, in the order written.
    globs: Vec<(String, String, usize)>,
}

impl Tables {
    pub(super) fn parse(files: &[&str]) -> Result<Self, String> {
        let mut all = Self::default();
        for file in files {
            let value = read::value(file).map_err(|error| error.to_string())?;
            for written in Vec::<Written>::deserialize(value).map_err(|error| error.to_string())? {
                all.add(&written)?;
            }
        }
        Ok(all)
    }

    fn add(&mut self, written: &Written) -> Result<(), String> {
        let index = self.tables.len();
        self.tables.push(Table::parse(written)?);
        for group in &written.groups {
            for kind in &written.kinds {
                if group.contains('*') || kind.contains('*') {
                    self.globs.push((group.clone(), kind.clone(), index));
                    continue;
                }
                let kinds = self.exact.entry(group.clone()).or_default();
                if kinds.insert(kind.clone(), index).is_some() {
                    return Err(format!("{group}/{kind} has two tables"));
                }
            }
        }
        Ok(())
    }

    pub(super) fn find(&self, group: &str, kind: &str) -> Option<&Table> {
        let exact = self.exact.get(group).and_then(|kinds| kinds.get(kind));
        let index = exact.or_else(|| {
            let mut globs = self.globs.iter();
            let found = globs.find(|(g, k, _)| glob_matches(g, group) && glob_matches(k, kind));
            found.map(|(_, _, index)| index)
        })?;
        self.tables.get(*index)
    }
}

impl Table {
    fn parse(written: &Written) -> Result<Self, String> {
        let mut verdicts = Vec::new();
        for (status, alternatives) in written.verdicts.iter().flatten() {
            let status = status
                .parse()
                .map_err(|_| format!("`{status}` is no health"))?;
            for terms in alternatives.split("; ") {
                let terms = terms.split(" & ").map(Term::parse);
                verdicts.push((status, terms.collect::<Result<_, _>>()?));
            }
        }
        let path = |given: &Option<String>, usual| Path::parse(given.as_deref().unwrap_or(usual));
        Ok(Self {
            conditions: path(&written.conditions, ".status.conditions.*")?,
            message: path(&written.message, ".status.message")?,
            verdicts,
        })
    }

    pub(super) fn assess(&self, object: &Object) -> Health {
        let conditions = self.conditions.values(object).into_iter().map(Condition);
        let conditions: Vec<_> = conditions.collect();
        let applying = self.verdicts.iter().find_map(|(status, terms)| {
            let evidence = terms.iter().map(|term| term.holds(object, &conditions));
            Some((*status, evidence.collect::<Option<Vec<_>>>()?))
        });
        let (status, evidence) = applying.unwrap_or((Progressing, Vec::new()));
        let deciding = evidence.iter().find_map(|evidence| match evidence {
            Evidence::Condition(condition) => Some(*condition),
            _ => None,
        });
        let ready = conditions.iter().find(|c| c.name() == "Ready").copied();
        let lags = match deciding.or(ready.filter(|_| !status::lags(object))) {
            Some(condition) => condition.lags(object),
            None => status::lags(object),
        };
        if lags && matches!(status, Healthy | Degraded) {
            return status::unobserved();
        }
        let mut said = self.message.values(object).into_iter().map(status::text);
        let said = said.find(|message| !message.is_empty());
        let fact = evidence.into_iter().find_map(|evidence| match evidence {
            Evidence::Fact(fact) => Some(fact),
            _ => None,
        });
        match (deciding, fact, said) {
            (Some(condition), ..) => condition.health(status),
            (_, Some(fact), Some(said)) if !fact.ends_with(said) => {
                Health::new(status, format!("{fact}: {said}"))
            }
            (_, _, Some(said)) => Health::new(status, said),
            (_, Some(fact), None) => Health::new(status, fact),
            _ if status == Healthy => Health::new(status, ""),
            _ => match ready.filter(|ready| !ready.is_true()) {
                Some(unready) => unready.health(status),
                None => Health::new(status, "Its controller has not reported it ready"),
            },
        }
    }
}
