//! Kubernetes' conventions for `status`: conditions and `observedGeneration`.

use serde_json::Value;
use tiphys_manifest::Object;
use tiphys_model::{Health, HealthStatus};

#[derive(Clone, Copy)]
pub(crate) struct Condition<'a>(pub(crate) &'a Value);

impl<'a> Condition<'a> {
    pub(crate) fn name(self) -> &'a str {
        text(&self.0["type"])
    }

    /// Some controllers write a boolean.
    pub(crate) fn status(self) -> &'a str {
        match &self.0["status"] {
            Value::Bool(true) => "True",
            Value::Bool(false) => "False",
            other => text(other),
        }
    }

    pub(crate) fn is_true(self) -> bool {
        self.status() == "True"
    }

    pub(crate) fn is_false(self) -> bool {
        self.status() == "False"
    }

    pub(crate) fn reason(self) -> &'a str {
        text(&self.0["reason"])
    }

    pub(crate) fn message(self) -> &'a str {
        text(&self.0["message"])
    }

    /// Whether it describes an earlier spec. Its own generation counts before the status's.
    pub(crate) fn lags(self, object: &Object) -> bool {
        match observed(self.0) {
            Some(observed) => observed < generation(object),
            None => lags(object),
        }
    }

    pub(crate) fn health(self, status: HealthStatus) -> Health {
        let state = format!("{} is {}", self.name(), self.status());
        let message = match (self.reason(), self.message()) {
            ("", "") => state,
            (reason, "") => format!("{state}: {reason}"),
            (_, message) => message.into(),
        };
        Health::new(status, message)
    }
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Some controllers write their counts as strings.
pub(crate) fn integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

/// A count under `status`, where Kubernetes leaves zero out.
pub(crate) fn count(object: &Object, field: &str) -> i64 {
    integer(object.at(&["status", field])).unwrap_or_default()
}

pub(crate) fn desired_replicas(object: &Object) -> i64 {
    integer(object.at(&["spec", "replicas"])).unwrap_or(1)
}

/// The conditions of a `status`, or of anything else that has a list of them.
pub(crate) fn conditions_in(holder: &Value) -> impl Iterator<Item = Condition<'_>> + Clone {
    list(&holder["conditions"]).iter().map(Condition)
}

pub(crate) fn condition<'a>(object: &'a Object, name: &str) -> Option<Condition<'a>> {
    conditions_in(object.at(&["status"])).find(|condition| condition.name() == name)
}

pub(crate) fn true_condition<'a>(object: &'a Object, name: &str) -> Option<Condition<'a>> {
    condition(object, name).filter(|condition| condition.is_true())
}

pub(crate) fn generation(object: &Object) -> i64 {
    integer(object.at(&["metadata", "generation"])).unwrap_or_default()
}

pub(crate) fn observed(holder: &Value) -> Option<i64> {
    integer(&holder["observedGeneration"])
}

/// Whether `status` says that it describes an earlier spec.
pub(crate) fn lags(object: &Object) -> bool {
    observed(object.at(&["status"])).is_some_and(|observed| observed < generation(object))
}

/// For kinds whose controller always writes `observedGeneration`, so that none means unseen.
pub(crate) fn is_unseen(object: &Object) -> bool {
    count(object, "observedGeneration") < generation(object)
}

pub(crate) fn unobserved() -> Health {
    let message = "Its controller has not yet reported on the latest change";
    Health::new(HealthStatus::Progressing, message)
}
