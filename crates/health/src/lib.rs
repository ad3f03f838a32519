//! The health of one object: by a user's Lua check, a rule for its kind, or its `Ready` condition.

mod builtin;
mod custom;
mod freshness;
mod script;
mod status;

use tiphys_manifest::{GroupKind, Object};
use tiphys_model::{
    Health,
    HealthStatus::{Healthy, Progressing},
    names::HOOK_FINALIZER,
};

pub use self::{
    freshness::reports_freshness,
    script::{CustomCheck, Error},
};

/// Health messages end up in an Application's status, which has a size limit.
const MAX_MESSAGE_BYTES: usize = 2048;

/// Whether a custom resource with no rule for its kind is judged by its `Ready` condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadyCondition {
    Use,
    Ignore,
}

/// Keep one for as long as the settings last: it remembers which scripts ran out of budget.
#[derive(Debug, Default)]
pub struct Rules {
    scripts: script::Scripts,
}

impl Rules {
    pub fn new(custom: &[CustomCheck]) -> Self {
        Self {
            scripts: script::Scripts::new(custom),
        }
    }

    /// `None` when the object has no health. An error is always a user's script's.
    pub fn assess(&self, object: &Object, ready: ReadyCondition) -> Result<Option<Health>, Error> {
        // A hook that is held by its finalizer has a result that a sync has yet to record.
        if object.is_being_deleted() && !object.finalizers().any(|name| name == HOOK_FINALIZER) {
            return Ok(Some(Health::new(Progressing, "Being deleted")));
        }
        let (group, kind) = (object.group(), object.kind());
        let health = if let Some(script) = self.scripts.find(group, kind) {
            // Waves follow a workload with no pause, so its last rollout must not pass for this one.
            let stale = freshness::is_workload(group, kind) && status::is_unseen(object);
            match script.assess(object)? {
                Some(health) if stale && health.status == Healthy => Some(status::unobserved()),
                health => health,
            }
        } else if let Some(rule) = builtin::find(group, kind) {
            Some(rule(object))
        } else if let Some(rule) = custom::find(group, kind) {
            Some(rule.assess(object))
        } else if ready == ReadyCondition::Use {
            custom::ready::assess(object)
        } else {
            None
        };
        Ok(health.map(|mut health| {
            let end = health.message.floor_char_boundary(MAX_MESSAGE_BYTES);
            health.message.truncate(end);
            health
        }))
    }

    /// Whether a script or rule exists for the kind. The `Ready` condition does not count, since
    /// any kind may have one.
    pub fn assesses(&self, GroupKind { group, kind }: &GroupKind) -> bool {
        self.scripts.find(group, kind).is_some()
            || builtin::find(group, kind).is_some()
            || custom::find(group, kind).is_some()
    }
}
