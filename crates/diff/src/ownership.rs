//! Who owns which fields of a live object, and how to rewrite that so that the next apply removes
//! what has to go. Handing fields to our own manager first makes the removal part of that one
//! apply, so a workload rolls out once and a crash in between loses nothing.

use serde_json::Value;
use tiphys_manifest::{FieldSet, Manager, Object, Path, Step};
use tiphys_model::names::{APPLY_MANAGER, LAST_APPLIED, STATUS_MANAGER};

use crate::normalize;

pub(crate) const KUBECTL_APPLY: &str = "kubectl-client-side-apply";

/// Whose client-side applies are taken over, besides Argo CD's.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Migration {
    #[default]
    Kubectl,
    /// Everything that this manager owns.
    Manager(String),
    Off,
}

pub(crate) struct Ownership {
    api_version: String,
    /// What our own server-side applies own.
    pub applied: FieldSet,
    /// What client-side applies declared, and is therefore ours to remove.
    pub inherited: FieldSet,
    /// Everyone's fields. Its keys tell which lists merge, and by what.
    pub shape: FieldSet,
    /// What `kubectl apply` last sent, or `null`.
    pub last_applied: Value,
    /// With migration off, what `kubectl apply` wrote is another writer's, like a controller's.
    pub spares_kubectl_apply: bool,
    predecessors: Vec<Manager>,
    pub others: Vec<Manager>,
}

impl Ownership {
    pub fn of(live: &Object, migration: &Migration) -> Self {
        let managers = Manager::all_of(live);
        let mut this = Self {
            api_version: live.api_version().to_owned(),
            applied: FieldSet::default(),
            inherited: FieldSet::default(),
            shape: FieldSet::default(),
            last_applied: last_applied(live),
            spares_kubectl_apply: *migration == Migration::Off,
            predecessors: Vec::new(),
            others: Vec::new(),
        };
        let is_ours = |manager: &Manager| manager.applied && manager.name == APPLY_MANAGER;
        // Once we apply an object, a `kubectl apply` to it is somebody's edit and not its origin.
        let first_contact = !managers.iter().any(is_ours);
        for manager in managers {
            this.shape.merge(&manager.fields);
            let named = matches!(migration, Migration::Manager(name) if *name == manager.name);
            let client_side = match manager.name.as_str() {
                APPLY_MANAGER | "before-first-apply" => true,
                STATUS_MANAGER => !live.key().is_application(),
                KUBECTL_APPLY => first_contact && *migration == Migration::Kubectl,
                _ => named,
            };
            if !manager.subresource.is_empty() {
                this.others.push(manager);
            } else if is_ours(&manager) {
                this.applied.merge(&manager.fields);
            } else if client_side && !manager.applied {
                // An update also owns the defaults that it caused. Taking those would remove and
                // default them again, and a default that comes out differently restarts Pods.
                let declared = within(&manager.fields, &this.last_applied);
                this.inherited
                    .merge(if named { &manager.fields } else { &declared });
                this.predecessors.push(manager);
            } else {
                this.others.push(manager);
            }
        }
        if let Some(keys) = this.applied.take(&[Step::field("stringData")]) {
            this.inherited.merge_at(&Path::of_fields(&["data"]), &keys);
        }
        this
    }

    /// Everything that is ours to remove.
    pub fn held(&self) -> FieldSet {
        let mut held = self.applied.clone();
        held.merge(&self.inherited);
        held
    }

    /// The topmost places that we hold and that are live, but that `desired` does not have.
    pub fn dropped(&self, desired: &Value, live: &Value) -> Vec<Path> {
        fn walk(
            held: &FieldSet,
            desired: &Value,
            live: &Value,
            path: &Path,
            found: &mut Vec<Path>,
        ) {
            for (step, child) in &held.children {
                let Some(live) = step.get(live) else { continue };
                let name = if let Step::Field(name) = step {
                    name.as_str()
                } else {
                    ""
                };
                let path = path.child(step.clone());
                match step.get(desired) {
                    Some(desired) => walk(child, desired, live, &path, found),
                    None if name == LAST_APPLIED => {}
                    // Others write into these too, so each key stands alone.
                    None if matches!(name, "metadata" | "labels" | "annotations" | "data") => {
                        walk(child, &Value::Null, live, &path, found);
                        if child.is_leaf() && !live.is_object() {
                            found.push(path);
                        }
                    }
                    // An explicit null is still declared, and so still owned after an apply.
                    None if child.is_leaf() && desired.get(name).is_some() => {}
                    None => found.push(path),
                }
            }
        }
        let mut found = Vec::new();
        walk(&self.held(), desired, live, &Path::default(), &mut found);
        found
    }

    /// An object with no `managedFields` at all gets them from its first apply, as the manager
    /// `before-first-apply`. Until then only the last client-side apply tells what was dropped.
    pub fn dropped_unowned(&self, desired: &Value, live: &Value) -> Vec<Path> {
        fn walk(before: &Value, desired: &Value, live: &Value, path: &Path, found: &mut Vec<Path>) {
            let steps: Vec<Step> = match before {
                Value::Object(map) => map.keys().map(|name| Step::field(name)).collect(),
                Value::Array(list) => (0..list.len()).map(Step::Index).collect(),
                _ => Vec::new(),
            };
            for step in steps {
                match (step.get(before), step.get(desired), step.get(live)) {
                    (Some(before), Some(desired), Some(live)) => {
                        walk(before, desired, live, &path.child(step), found);
                    }
                    (Some(_), None, Some(_)) => found.push(path.child(step)),
                    _ => {}
                }
            }
        }
        let mut found = Vec::new();
        if self.shape.is_empty() {
            walk(
                &self.last_applied,
                desired,
                live,
                &Path::default(),
                &mut found,
            );
        }
        found
    }

    /// Whether a plain apply would leave this dropped place, though it has to go.
    pub fn is_stuck(&self, path: &Path, tools: &[String]) -> bool {
        self.inherited.at(path).is_some()
            || self
                .predecessors
                .iter()
                .any(|manager| manager.fields.at(path).is_some())
            || self
                .others
                .iter()
                .any(|manager| self.is_tool_sharing(manager, path, tools))
    }

    /// Whoever installed an object still co-owns the values that we applied unchanged. A controller
    /// that co-owns a value keeps it: that is how a field is handed over on purpose.
    fn is_tool_sharing(&self, manager: &Manager, path: &Path, tools: &[String]) -> bool {
        let is_tool = manager.name.starts_with("kubectl")
            || manager.name == "helm"
            || tools.contains(&manager.name);
        let (Some(theirs), Some(ours)) = (manager.fields.at(path), self.applied.at(path)) else {
            return false;
        };
        let shares = |leaf: &Path| theirs.at(leaf).is_some_and(|set| set.member);
        is_tool
            && !(self.spares_kubectl_apply && manager.name == KUBECTL_APPLY)
            && manager.subresource.is_empty()
            && (is_installer(manager) || ours.leaves().iter().any(shares))
    }

    /// The `managedFields` to write before applying `desired`, so that the apply also removes what
    /// was dropped and the places in `remove`. `None` if a plain apply does that already.
    pub fn handover(
        &self,
        desired: &Value,
        live: &Value,
        remove: &[Path],
        tools: &[String],
    ) -> Option<Value> {
        let mut ours = self.held();
        let mut others = self.others.clone();
        for manager in &self.predecessors {
            ours.merge(&within(&manager.fields, desired));
        }
        for path in self.dropped(desired, live) {
            for (manager, before) in others.iter_mut().zip(&self.others) {
                if self.is_tool_sharing(before, &path, tools) {
                    manager.fields.take(&path.0);
                }
            }
        }
        let mut remove = remove.to_vec();
        let stale_copy = Path::of_fields(&["metadata", "annotations", LAST_APPLIED]);
        if !self.predecessors.is_empty() && stale_copy.get(live).is_some() {
            remove.push(stale_copy);
        }
        for path in &remove {
            ours.insert(path);
            for manager in others
                .iter_mut()
                .filter(|manager| manager.subresource.is_empty())
            {
                ours.merge_at(path, &manager.fields.take(&path.0).unwrap_or_default());
            }
        }
        let unchanged =
            self.predecessors.is_empty() && ours == self.applied && others == self.others;
        if unchanged || ours.is_empty() {
            return None;
        }
        let ours = Manager {
            name: APPLY_MANAGER.into(),
            applied: true,
            api_version: self.api_version.clone(),
            fields: ours,
            ..Manager::default()
        };
        others.retain(|manager| !manager.fields.is_empty());
        Some(
            std::iter::once(&ours)
                .chain(&others)
                .map(Manager::to_json)
                .collect(),
        )
    }
}

/// Creates objects without a record of the manifest, and so owns their defaults too.
pub(crate) fn is_installer(manager: &Manager) -> bool {
    matches!(manager.name.as_str(), "helm" | "kubectl-create")
}

fn last_applied(live: &Object) -> Value {
    let parsed = live
        .annotation(LAST_APPLIED)
        .and_then(|json| serde_json::from_str(json).ok());
    let Some(mut declared) = parsed.map(Object::new) else {
        return Value::Null;
    };
    normalize(&mut declared);
    declared.into_value()
}

/// The part of `set` that `value` has.
pub(crate) fn within(set: &FieldSet, value: &Value) -> FieldSet {
    let mut kept = FieldSet::default();
    for (step, child) in &set.children {
        let Some(value) = step.get(value) else {
            continue;
        };
        let mut part = within(child, value);
        // Unlike an update, an apply owns no map or list for just holding its fields.
        part.member = child.is_leaf() || (child.member && !matches!(step, Step::Field(_)));
        if !part.is_empty() {
            kept.children.insert(step.clone(), part);
        }
    }
    kept
}
