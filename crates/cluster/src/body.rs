//! A whole object in the index. Bodies are much of the memory, and are seldom read, so they are compressed.

use lz4_flex::block::{compress_prepend_size_with_dict, decompress_size_prepended_with_dict};
use tiphys_manifest::Object;

/// What most objects say, with keys sorted as in ours. Nothing that was compressed outlives the
/// process, so this may change freely.
const PHRASES: &str = concat!(
    r#""f:env":{".":{},"k:{\"name\":\""f:value":{}},"f:valueFrom":"f:limits":{"f:cpu":{},"f:memory":{}},"f:requests":"f:volumeMounts":{"k:{\"mountPath\":\"/"f:volumes":"k:{\"containerPort\":"#,
    r#""livenessProbe":{"failureThreshold":3,"httpGet":{"path":"/","scheme":"HTTP"},"initialDelaySeconds":"periodSeconds":10,"successThreshold":1,"timeoutSeconds":1},"readinessProbe":"#,
    r#""app.kubernetes.io/component":"app.kubernetes.io/instance":"app.kubernetes.io/managed-by":"Helm","app.kubernetes.io/name":"app.kubernetes.io/version":"helm.sh/chart":"serviceAccountName":"#,
    r#"{"apiVersion":"v1","data":{""kind":"ConfigMap","kind":"Secret","kind":"Service","fieldsV1":{"f:data":{"f:"f:spec":{"f:clusterIP":{},"f:ports":{"k:{\"port\":,\"protocol\":\"TCP\"}":{".":{},"f:port":{},"f:targetPort":{}}},"f:selector":{}}},"#,
    r#""spec":{"clusterIP":"","clusterIPs":[""],"internalTrafficPolicy":"Cluster","ipFamilies":["IPv4"],"ipFamilyPolicy":"SingleStack","ports":[{"port":,"protocol":"TCP","targetPort":"sessionAffinity":"None","type":"ClusterIP"},"status":{"loadBalancer":{}}}"#,
    r#"{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"annotations":{"argocd.argoproj.io/tracking-id":"","deployment.kubernetes.io/revision":"1"},"creationTimestamp":"20","generation":1,"labels":{"app":""},"#,
    r#""managedFields":[{"apiVersion":"apps/v1","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{"f:argocd.argoproj.io/tracking-id":{}},"f:labels":{"f:app":{}}},"f:spec":{"f:replicas":{},"f:selector":{},"f:template":"#,
    r#"{"f:metadata":{"f:labels":{"f:spec":{"f:containers":{"k:{\"name\":\"\"}":{".":{},"f:image":{},"f:name":{}}}}}}},"manager":"argocd-controller","operation":"Apply","time":"20"#,
    r#"{".":{},"f:deployment.kubernetes.io/revision":{}}},"f:status":{"f:availableReplicas":{},"f:conditions":{".":{},"k:{\"type\":\"Available\"}":{".":{},"f:lastTransitionTime":{},"f:lastUpdateTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}},"#,
    r#""k:{\"type\":\"Progressing\"}":"f:observedGeneration":{},"f:readyReplicas":{},"f:updatedReplicas":{}}},"manager":"kube-controller-manager","operation":"Update","subresource":"status","time":"20Z"}],"name":"","namespace":"","resourceVersion":"","uid":""#,
    r#""},"spec":{"progressDeadlineSeconds":600,"replicas":1,"revisionHistoryLimit":10,"selector":{"matchLabels":{""strategy":{"rollingUpdate":{"maxSurge":"25%","maxUnavailable":"25%"},"type":"RollingUpdate"},"template":{"metadata":{"labels":{""#,
    r#""spec":{"containers":[{"image":"","imagePullPolicy":"IfNotPresent","name":"","resources":{},"terminationMessagePath":"/dev/termination-log","terminationMessagePolicy":"File"}],"dnsPolicy":"ClusterFirst","#,
    r#""restartPolicy":"Always","schedulerName":"default-scheduler","securityContext":{},"terminationGracePeriodSeconds":30}}},"status":{"conditions":[{"lastTransitionTime":"20Z","lastUpdateTime":"20"#,
    r#"Z","message":"Deployment has minimum availability.","reason":"MinimumReplicasAvailable","status":"True","type":"Available"},"message":"ReplicaSet \"\" has successfully progressed.","#,
    r#""reason":"NewReplicaSetAvailable","status":"True","type":"Progressing"}],"observedGeneration":"#,
);

#[derive(Clone, PartialEq)]
pub(crate) struct Body(Box<[u8]>);

impl Body {
    pub fn of(object: &Object) -> Self {
        let compressed = compress_prepend_size_with_dict(&object.to_json(), PHRASES.as_bytes());
        // A copy, since the allocator may leave a vector that has shrunk in its larger block.
        Self(compressed.as_slice().into())
    }

    pub fn object(&self) -> Option<Object> {
        let json = decompress_size_prepended_with_dict(&self.0, PHRASES.as_bytes()).ok()?;
        serde_json::from_slice(&json).ok().map(Object::new)
    }
}

/// It may be a Secret.
impl std::fmt::Debug for Body {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Body({} bytes)", self.0.len())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_object_of_any_size_comes_back_whole_and_takes_less_room() {
        for count in [0, 1, 40, 20_000] {
            let container = |number: u64| {
                let name = format!("é{:x}", number.wrapping_mul(0x9e37_79b9_7f4a_7c15));
                json!({"name": name, "imagePullPolicy": "IfNotPresent", "terminationMessagePolicy": "File"})
            };
            let spec = json!({"containers": Vec::from_iter((0..count).map(container))});
            let object = json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": spec});
            let object = Object::new(object);
            let body = Body::of(&object);
            assert!(body.0.len() < object.to_json().len() * 2 / 3, "{body:?}");
            assert_eq!(body.object(), Some(object));
        }
    }
}
