//! Which application an object belongs to: writing the mark, and reading it back.

use tiphys_manifest::Object;

use crate::names::{INSTALLATION_ID, TRACKING_ID};

const MAX_LABEL_LENGTH: usize = 63;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TrackingMethod {
    #[default]
    Annotation,
    Label,
    /// The label is written for other tools; only the annotation is read.
    AnnotationAndLabel,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tracking {
    pub method: TrackingMethod,
    pub label_key: String,
    /// Tells apart the objects of several installations in one cluster.
    pub installation_id: String,
}

impl Default for Tracking {
    fn default() -> Self {
        Self {
            method: TrackingMethod::default(),
            label_key: "app.kubernetes.io/instance".into(),
            installation_id: String::new(),
        }
    }
}

impl Tracking {
    /// Marks `object` as the application's. A CRD is left unmarked, so that it is never pruned.
    pub fn stamp(&self, object: &mut Object, app: &str, destination_namespace: &str) {
        let key = object.key();
        if key.is_crd() {
            return;
        }
        if self.method != TrackingMethod::Label {
            let namespace = if key.namespace.is_empty() {
                destination_namespace
            } else {
                &key.namespace
            };
            let id = format!("{app}:{}/{}:{namespace}/{}", key.group, key.kind, key.name);
            object.set(&["metadata", "annotations", TRACKING_ID], id);
            if !self.installation_id.is_empty() {
                object.set(
                    &["metadata", "annotations", INSTALLATION_ID],
                    &*self.installation_id,
                );
            }
        }
        let label = match self.method {
            TrackingMethod::Annotation => return,
            TrackingMethod::Label => app,
            TrackingMethod::AnnotationAndLabel => shortened(app),
        };
        object.set(&["metadata", "labels", &self.label_key], label);
    }

    /// The application whose mark `object` carries. A mark that was copied from another object,
    /// as controllers copy annotations and labels to what they create, is no mark.
    pub fn owner<'a>(&self, object: &'a Object) -> Option<&'a str> {
        if self.method == TrackingMethod::Label {
            return object
                .label(&self.label_key)
                .filter(|_| !self.label_was_copied(object));
        }
        if object.annotation(INSTALLATION_ID).unwrap_or_default() != self.installation_id {
            return None;
        }
        let (app, rest) = object.annotation(TRACKING_ID)?.split_once(':')?;
        // Names may hold colons, as those of ClusterRoles often do.
        let (group_kind, place) = rest.split_once(':')?;
        let (namespace, name) = place.split_once('/')?;
        let names_itself = group_kind.split_once('/') == Some((object.group(), object.kind()))
            && name == object.name()
            && (object.namespace().is_empty() || object.namespace() == namespace);
        names_itself.then_some(app)
    }

    /// Endpoints and a StatefulSet's claims inherit labels, yet have no owner reference.
    fn label_was_copied(&self, object: &Object) -> bool {
        let field = format!("f:{}", self.label_key);
        object
            .list_at(&["metadata", "managedFields"])
            .iter()
            .any(|entry| {
                matches!(
                    entry["manager"].as_str(),
                    Some("kube-controller-manager" | "k3s")
                ) && !entry["fieldsV1"]["f:metadata"]["f:labels"][&field].is_null()
            })
    }
}

fn shortened(app: &str) -> &str {
    app.get(..MAX_LABEL_LENGTH).map_or(app, |cut| {
        cut.trim_end_matches(|c: char| !c.is_alphanumeric())
    })
}
