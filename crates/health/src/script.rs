//! Users' Lua health checks.

use std::cmp::Reverse;

use serde_json::Value;
use tiphys_lua::{Input, Libraries, Script};
use tiphys_manifest::{GroupKind, Object};
use tiphys_model::{Health, HealthStatus, glob_matches};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CustomCheck {
    /// `group/Kind`, or `Kind` in the core group. It may be a glob.
    pub pattern: String,
    /// An empty one is no check.
    pub lua: String,
    pub open_libs: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{setting} in argocd-cm: {cause}{hint}")]
pub struct Error {
    pub setting: String,
    pub cause: tiphys_lua::Error,
    hint: &'static str,
}

/// In order of precedence: exact patterns, then globs from the most specific.
#[derive(Debug, Default)]
pub(crate) struct Scripts(Vec<Check>);

#[derive(Debug)]
pub(crate) struct Check {
    pattern: String,
    script: Script,
    libraries: Libraries,
}

fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?', '[', '{'])
}

impl Scripts {
    pub(crate) fn new(custom: &[CustomCheck]) -> Self {
        let mut custom: Vec<_> = custom.iter().filter(|c| !c.lua.is_empty()).collect();
        custom.sort_by_key(|CustomCheck { pattern, .. }| {
            let literal = pattern.chars().filter(|c| !matches!(c, '*' | '?'));
            (is_glob(pattern), Reverse(literal.count()), pattern)
        });
        let checks = custom.into_iter().map(|check| {
            let libraries = match check.open_libs {
                true => Libraries::Open,
                false => Libraries::Basic,
            };
            Check {
                pattern: check.pattern.clone(),
                script: Script::new(&check.lua, libraries),
                libraries,
            }
        });
        Self(checks.collect())
    }

    pub(crate) fn find(&self, group: &str, kind: &str) -> Option<&Check> {
        if self.0.is_empty() {
            return None;
        }
        let name = GroupKind::new(group, kind).to_string();
        self.0
            .iter()
            .find(|check| glob_matches(&check.pattern, &name))
    }
}

impl Check {
    pub(crate) fn assess(&self, object: &Object) -> Result<Option<Health>, Error> {
        let input = Input {
            object: object.value(),
            params: &[],
            now: jiff::Timestamp::now().as_second(),
        };
        let result = self.script.run(input);
        result.and_then(verdict).map_err(|cause| self.error(cause))
    }

    fn error(&self, cause: tiphys_lua::Error) -> Error {
        let setting = if is_glob(&self.pattern) {
            format!("health.lua of {} in resource.customizations", self.pattern)
        } else {
            let suffix = self.pattern.replace('/', "_");
            format!("resource.customizations.health.{suffix}")
        };
        let said = cause.to_string();
        let needs_libraries = ["global 'string'", "global 'math'", "(a string value)"];
        let hint = match self.libraries {
            Libraries::Basic if needs_libraries.iter().any(|sign| said.contains(sign)) => {
                "; the string and math libraries need useOpenLibs"
            }
            _ => "",
        };
        Error {
            setting,
            cause,
            hint,
        }
    }
}

fn verdict(result: Value) -> Result<Option<Health>, tiphys_lua::Error> {
    let bad = |what: &str| tiphys_lua::Error::BadResult(what.into());
    let fields = match result {
        Value::Null => return Ok(None),
        Value::Array(items) if items.is_empty() => return Ok(None),
        Value::Object(fields) => fields,
        _ => return Err(bad("something other than a table with a status")),
    };
    // Argo CD takes these names in any case, and scripts rely on it.
    let field = |name| {
        let found = fields
            .iter()
            .rfind(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map_or(&Value::Null, |(_, value)| value)
    };
    let message = match field("message") {
        Value::Null => String::new(),
        Value::String(message) => message.clone(),
        other => other.to_string(),
    };
    Ok(Some(
        match field("status").as_str().map(str::parse::<HealthStatus>) {
            Some(Ok(status)) => Health::new(status, message),
            _ => Health::new(
                HealthStatus::Unknown,
                "The Lua check gave a status that is none of Healthy, Progressing, Suspended, \
                 Degraded, Missing and Unknown",
            ),
        },
    ))
}
