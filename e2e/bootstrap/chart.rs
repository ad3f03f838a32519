//! The chart, as `tiphys manifests` and Helm render it and as a real API server takes it.

use std::{collections::BTreeMap, ffi::OsStr, path::Path};

use futures::future::try_join_all;
use tiphys_manifest::{Object, read};
use tiphys_sandbox::{Cluster, ScratchDir, Tools, workspace_root};
use tokio::process::Command;

use crate::support::*;

const CHART: &str = "deploy/chart";
const EVERYTHING: &str = "--values=e2e/bootstrap/values/everything.yaml";
const PARTS: &str = "--values=e2e/bootstrap/values/parts.yaml";
const OPERATOR: &str = "--set=operator.enabled=true";
const NO_CRDS: &str = "--set=crds=false";

/// Each one's namespace, and flags that both programs take.
#[rustfmt::skip]
const VARIANTS: [(&str, &[&str]); 8] = [
    ("plain", &[]),
    ("ha", &[NO_CRDS, "--set=ha=true"]),
    ("everything", &[NO_CRDS, EVERYTHING]),
    ("apart", &[NO_CRDS, EVERYTHING, "--set=roles.apart=true,roles.renderer.replicas=3,ingress.backend=https,store.sentinel.enabled=true"]),
    ("limited", &["--set=namespaceOnly.enabled=true,namespaceOnly.namespaces={default},podDisruptionBudget.enabled=true"]),
    ("parts", &[NO_CRDS, PARTS]),
    ("operator", &[OPERATOR, "--set=operator.clusterConfigNamespaces={a,b},operator.monitoring.enabled=false,operator.instances.rbac.clusterRole=admin"]),
    ("666", &[
        NO_CRDS,
        "--set=ipFamilies={IPv6},replicas=2,store.external.address=[::1]:1,store.external.passwordSecret=own",
        r"--set-string=podLabels.a\.b=1",
    ]),
];

async fn output(mut command: Command) -> Result<String> {
    let output = command.current_dir(workspace_root()).output().await?;
    let [out, error] = [output.stdout, output.stderr].map(String::from_utf8);
    ensure!(output.status.success(), "{}{}", out?, error?);
    Ok(out?)
}

async fn manifests(namespace: &str, flags: &[&str]) -> Result<String> {
    let mut command = Command::from(tiphys());
    command.args(["manifests", "-n", namespace]).args(flags);
    output(command).await
}

async fn helm(kubeconfig: &Path, arguments: &[&str]) -> Result<String> {
    let home = ScratchDir::new("helm")?;
    let mut command = Command::new(Tools::ensure()?.path("helm"));
    command.env_clear().envs([
        ("HOME", OsStr::new(home.path())),
        ("KUBECONFIG", kubeconfig.as_ref()),
    ]);
    command.args(arguments);
    output(command).await
}

fn by_key(text: &str) -> BTreeMap<String, Object> {
    let objects = read::objects(text.as_bytes()).unwrap().into_iter();
    let keyed = objects.map(|it| (it.object.key().to_string(), it.object));
    keyed.collect()
}

#[tokio::test]
async fn manifests_are_what_helm_renders() -> Result<()> {
    let nowhere = Path::new("/dev/null");
    for (namespace, flags) in VARIANTS {
        let common = [CHART, "-n", namespace, "--set=createNamespace=true"];
        let arguments = [&["template", "tiphys"], &common[..], flags].concat();
        let (theirs, ours) =
            tokio::try_join!(helm(nowhere, &arguments), manifests(namespace, flags))?;
        let (theirs, ours) = (by_key(&theirs), by_key(&ours));
        assert_eq!(Vec::from_iter(ours.keys()), Vec::from_iter(theirs.keys()));
        for (ours, theirs) in ours.values().zip(theirs.values()) {
            assert_eq!(ours.value(), theirs.value(), "in {namespace}");
        }
    }
    helm(nowhere, &["lint", "--strict", CHART, EVERYTHING]).await?;
    let ha = manifests("ha", &[NO_CRDS, "--ha"]).await?;
    assert_eq!(ha, manifests("ha", VARIANTS[1].1).await?);

    for (set, key) in [("ingress.hots=a", "hots"), ("replicas=two", "replicas")] {
        let theirs = helm(nowhere, &["template", CHART, "--set", set]).await;
        for refusal in [theirs, manifests("a", &["--set", set]).await] {
            assert_has(&refusal.unwrap_err().to_string(), &[key]);
        }
    }
    Ok(())
}

#[tokio::test]
async fn the_operators_flags_stand_for_its_values() -> Result<()> {
    let printed = async |flags: &[&str]| {
        let mut command = Command::from(tiphys());
        command.arg("manifests").args(flags);
        output(command).await
    };
    let image = "--image=registry.test/tiphys:1";
    let by_flags = printed(&["--operator", "--cluster-config-namespaces=a,b", image]).await?;
    let wide = "--set=operator.clusterConfigNamespaces={a,b}";
    let by_values = manifests("tiphys-operator", &[OPERATOR, wide, image]).await?;
    assert_eq!(by_flags, by_values);
    let objects = by_key(&by_flags);
    let of_kind = |kind| objects.values().filter(move |it| it.kind() == kind);
    let deployments = Vec::from_iter(of_kind("Deployment"));
    let [deployment] = deployments[..] else {
        panic!("{deployments:?}");
    };
    let container = &deployment.at(&["spec", "template", "spec", "containers"])[0];
    assert_eq!(container["image"], "registry.test/tiphys:1");
    let variable = json!({"name": "ARGOCD_CLUSTER_CONFIG_NAMESPACES", "value": "a,b"});
    assert!(list(&container["env"]).contains(&variable));

    let crds = by_key(&printed(&["--operator", "--crds"]).await?);
    let names = Vec::from_iter(crds.values().map(Object::name));
    let whole = of_kind("CustomResourceDefinition").map(Object::name);
    assert_eq!(names, Vec::from_iter(whole));
    assert!(names.contains(&"argocds.argoproj.io"));
    let refusal = printed(&["--operator", "--ha"]).await.unwrap_err();
    assert_has(&refusal.to_string(), &["ha is for an instance"]);
    Ok(())
}

#[tokio::test]
async fn serve_takes_each_flag_and_variable_that_the_chart_gives_it() -> Result<()> {
    let mut command = Command::from(tiphys());
    command.args(["serve", "--help"]);
    let (help, text) = tokio::try_join!(output(command), manifests("a", &[NO_CRDS, PARTS]))?;
    let mut names = Vec::new();
    for object in by_key(&text).values() {
        let container = &object.at(&["spec", "template", "spec", "containers"])[0];
        if container["name"] == "tiphys" {
            let flags = list(&container["args"]).iter().skip(1);
            let variables = list(&container["env"]).iter().map(|it| &it["name"]);
            let words = flags.chain(variables).filter_map(Value::as_str);
            names.extend(words.filter_map(|it| it.split('=').next().map(String::from)));
        }
    }
    assert!(names.contains(&"TIPHYS_IMAGE_UPDATES".into()));
    for name in names.iter().filter(|it| !it.starts_with("POD_")) {
        let mut words = help.split([' ', '=', '[', ']', ',', '\n']);
        assert!(words.any(|it| it == name), "{name}");
    }
    Ok(())
}

#[tokio::test]
async fn the_chart_has_the_crds_of_the_types() -> Result<()> {
    let path = format!("{CHART}/definitions/crds.yaml");
    let stored = std::fs::read_to_string(workspace_root().join(&path))?;
    ensure!(
        stored == manifests("any", &["--crds"]).await?,
        "run: tiphys manifests --crds > {path}"
    );
    Ok(())
}

fn any_crd(kind: &str, group: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [version]},
    })
}

async fn kubectl(cluster: &Cluster, line: &str, stdin: &str) -> Result<String> {
    let arguments = Vec::from_iter(line.split(' '));
    cluster.kubectl(&arguments, stdin).await
}

/// One cluster serves all of these, in turn, since they share the CRDs.
#[tokio::test]
async fn a_cluster_takes_each_variant_and_loses_nothing() -> Result<()> {
    let api_server_flags = vec!["--service-cluster-ip-range=10.96.0.0/16,fd00:96::/112".into()];
    let options = tiphys_sandbox::ClusterOptions {
        api_server_flags,
        ..Default::default()
    };
    let cluster = Cluster::start_with(options).await?;
    let crds = [
        any_crd("ServiceMonitor", "monitoring.coreos.com"),
        any_crd("PrometheusRule", "monitoring.coreos.com"),
        any_crd("VerticalPodAutoscaler", "autoscaling.k8s.io"),
        any_crd("Route", "route.openshift.io"),
    ];
    let crds = json!({"apiVersion": "v1", "kind": "List", "items": crds});
    kubectl(&cluster, "create -f-", &crds.to_string()).await?;
    // The plainest apply, which limits an object's size, to a cluster that has nothing yet.
    kubectl(&cluster, "apply -f-", &manifests("first", &[]).await?).await?;
    // The server keeps the CRDs as they are written, or another tool could not apply the same ones.
    let crds = manifests("first", &["--crds"]).await?;
    kubectl(
        &cluster,
        "apply --server-side --field-manager=other -f-",
        &crds,
    )
    .await?;

    let variants = VARIANTS.map(|(namespace, flags)| is_accepted(&cluster, namespace, flags));
    try_join_all(variants).await?;
    let as_anyone = is_accepted(&cluster, "lax", &[NO_CRDS, "--set=podSecurityContext=null"]).await;
    assert_has(&as_anyone.unwrap_err().to_string(), &["PodSecurity"]);
    let address = "get -n 666 service argocd-server -o jsonpath={.spec.clusterIP}";
    assert!(kubectl(&cluster, address, "").await?.starts_with("fd00:"));
    helm_takes_over_and_leaves(&cluster).await
}

async fn is_accepted(cluster: &Cluster, name: &str, flags: &[&str]) -> Result<()> {
    let labels = json!({"pod-security.kubernetes.io/warn": "restricted"});
    let strict = namespace(name).with(json!({"metadata": {"labels": labels}}));
    kubectl(cluster, "create -f-", &strict.to_string()).await?;
    let objects = manifests(name, flags).await?;
    let apply = "apply --server-side --force-conflicts --validate=strict --warnings-as-errors -f-";
    kubectl(cluster, apply, &objects).await.map(drop)
}

async fn helm_takes_over_and_leaves(cluster: &Cluster) -> Result<()> {
    let selector =
        json!({"app.kubernetes.io/name": "argocd-server", "app.kubernetes.io/instance": "argocd"});
    let ports = json!([{"name": "https", "port": 443, "targetPort": 8080}]);
    let object = |kind, name, rest| {
        json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}}).with(rest)
    };
    let kept = [
        config_map("argocd-cm", json!({"url": "https://cd.example.test"})),
        config_map("argocd-rbac-cm", json!({"policy.default": "role:readonly"})),
        object(
            "Secret",
            "argocd-secret",
            json!({"data": {"server.secretkey": "a2V5"}}),
        ),
        json!({
            "apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": "shop"},
            "spec": {"project": "default", "destination": {}},
        }),
    ];
    let spec = json!({"spec": {"selector": selector, "ports": ports}});
    let service = object("Service", "argocd-server", spec);
    let list = |items: &[Value]| json!({"apiVersion": "v1", "kind": "List", "items": items});
    let (kept, service) = (list(&kept).to_string(), service.to_string());

    for name in ["by-kubectl", "by-helm"] {
        let run = async |line: &str, stdin: &str| {
            kubectl(cluster, &format!("-n {name} {line}"), stdin).await
        };
        kubectl(cluster, &format!("create namespace {name}"), "").await?;
        run("apply -f-", &format!("{kept}\n{service}")).await?;
        let patch = r#"patch service argocd-server -p {"spec":{"type":"NodePort"}}"#;
        run(patch, "").await?;
        let before = run("get -o json -f-", &kept).await?;
        let install = ["install", "tiphys", CHART, "-n", name];
        let install = [&install[..], &["--take-ownership", "--force-conflicts"]].concat();
        if name == "by-helm" {
            helm(cluster.kubeconfig(), &install).await?;
        } else {
            let objects = manifests(name, &[NO_CRDS]).await?;
            run("apply --server-side --force-conflicts -f-", &objects).await?;
        }
        let live: Value =
            serde_json::from_str(&run("get -o json service argocd-server", "").await?)?;
        assert_eq!(live["spec"]["type"], "NodePort");
        let ours = json!({"app.kubernetes.io/name": "tiphys", "tiphys.dev/serves-api": "true"});
        assert_eq!(live["spec"]["selector"], ours, "{name}");
        if name == "by-helm" {
            helm(cluster.kubeconfig(), &["uninstall", "tiphys", "-n", name]).await?;
            assert_eq!(run("get deployments -o name", "").await?, "");
            let going = "get crds -o jsonpath={.items[*].metadata.deletionTimestamp}";
            assert_eq!(run(going, "").await?, "");
        }
        assert_eq!(run("get -o json -f-", &kept).await?, before);
    }
    Ok(())
}
