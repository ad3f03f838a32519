//! Agreement with the objects and verdicts of Argo CD's own tests, which are kept outside.

use std::{fs, path::Path};

use serde_json::Value;
use tiphys_manifest::Object;
use tiphys_model::{HealthStatus, glob_matches};

use tiphys_health::{ReadyCondition, Rules};

const BUILT_IN: [&str; 8] = [
    "",
    "apps",
    "batch",
    "policy",
    "autoscaling",
    "networking.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
];

/// The projects for which a Degraded object must never read Healthy.
const PROMISED: &str = "argoproj.io *cert*manager* external-secrets.io bitnami.com \
    gateway.networking.k8s.io *.crossplane.io *.upbound.io *cluster.x-k8s.io keda.sh karpenter.* \
    *.strimzi.io *.cnpg.io *.fluxcd.io *.coreos.com *.knative.dev *.openshift.io";

#[test]
fn agrees_with_argo_cd() {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/argocd/health.jsonl");
    let Ok(text) = fs::read_to_string(file) else {
        return eprintln!("skipped: ../shared/argocd/health.jsonl is not there");
    };
    let (mut agreed, mut broken_promises) = (0, Vec::new());
    for line in text.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let expected: HealthStatus = case["status"].as_str().unwrap().parse().unwrap();
        let mut object = Object::new(case["object"].clone());
        // A few expect their kind's own verdict, from before the rule for deletion.
        if expected != HealthStatus::Progressing {
            object.remove(&["metadata", "deletionTimestamp"]);
        }
        let health = Rules::default().assess(&object, ReadyCondition::Use);
        let status = health.unwrap().map(|health| health.status);
        if status == Some(expected) {
            agreed += 1;
            continue;
        }
        let difference = format!("{}: {status:?}, not {expected}", case["id"]);
        println!("{difference}");
        let passes = matches!(status, None | Some(HealthStatus::Healthy));
        let promised = (PROMISED.split_whitespace()).any(|glob| glob_matches(glob, object.group()));
        if BUILT_IN.contains(&object.group())
            || (promised && passes && expected == HealthStatus::Degraded)
        {
            broken_promises.push(difference);
        }
    }
    let total = text.lines().count();
    println!("agreed on {agreed} of {total}");
    assert_eq!(broken_promises, [""; 0]);
    assert!(total > 0 && agreed * 100 >= total * 85);
}
