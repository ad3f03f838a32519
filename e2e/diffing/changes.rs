//! Changes to a manifest that must show and take effect, whoever first created the object.

use super::*;

pub struct Change {
    pub before: Value,
    pub after: Value,
    /// A JSON pointer, and what it must then lead to in the live object.
    place: String,
    expected: Value,
}

impl Change {
    pub async fn check(&self, world: &World) -> Result<()> {
        let live = world.get(&self.after).await?;
        let found = live.pointer(&self.place).unwrap_or(&Value::Null);
        assert_eq!(*found, self.expected, "{} of {}", self.place, name(&live));
        Ok(())
    }
}

fn change(before: Value, after: Value, place: &str, expected: Value) -> Change {
    Change {
        before,
        after,
        place: place.into(),
        expected,
    }
}

/// Each object's name starts with `prefix`.
pub fn all(prefix: &str) -> Vec<Change> {
    let named = |name: &str| format!("{prefix}{name}");
    let plain = |name: &str| workload(&named(name), json!({}));
    let in_container = |name: &str, before, after, place: &str, expected| {
        let place = format!("/spec/template/spec/containers/0/{place}");
        change(
            workload(&named(name), before),
            workload(&named(name), after),
            &place,
            expected,
        )
    };
    let pod = |name: &str, before, after, place: &str, expected| {
        let place = format!("/spec/template/spec/{place}");
        change(
            in_pod(plain(name), before),
            in_pod(plain(name), after),
            &place,
            expected,
        )
    };
    let service = |name: &str, kind: &str| {
        object(
            "v1",
            "Service",
            &named(name),
            json!({"spec": {"type": kind, "ports": [{"port": 80}]}}),
        )
    };
    let set = plain("on-delete").with(json!({"kind": "StatefulSet"}));
    let (ab, ba) = (
        env(&[("A", "1"), ("B", "2")]),
        env(&[("B", "2"), ("A", "1")]),
    );
    let two = json!({"a": "1", "b": "2"});
    let main = containers(&plain(""))[0].clone();
    let port = |port: u32| {
        service("port", "ClusterIP")
            .with(json!({"spec": {"ports": [{"name": "http", "port": port}]}}))
    };
    let metric = json!({"type": "Resource", "resource": {"name": "memory", "target": {"type": "Utilization", "averageUtilization": 50}}});
    vec![
        change(port(80), port(81), "/spec/ports/0/port", json!(81)),
        change(
            autoscaler(
                "v1",
                &named("version"),
                json!({"targetCPUUtilizationPercentage": 70}),
            ),
            autoscaler("v2", &named("version"), json!({"metrics": [metric]})),
            "/spec/metrics",
            json!([metric]),
        ),
        change(
            config_map(&named("key"), two.clone()),
            config_map(&named("key"), json!({"a": "1"})),
            "/data",
            json!({"a": "1"}),
        ),
        change(
            secret(&named("secret"), two.clone()),
            secret(&named("secret"), json!({"a": "1"})),
            "/data",
            json!({"a": "MQ=="}),
        ),
        change(
            plain("labels").with(json!({"metadata": {"labels": two}})),
            plain("labels"),
            "/metadata/labels",
            Value::Null,
        ),
        change(
            plain("recreate"),
            plain("recreate").with(json!({"spec": {"strategy": {"type": "Recreate"}}})),
            "/spec/strategy",
            json!({"type": "Recreate"}),
        ),
        change(
            set.clone(),
            set.with(json!({"spec": {"updateStrategy": {"type": "OnDelete"}}})),
            "/spec/updateStrategy",
            json!({"type": "OnDelete"}),
        ),
        change(
            service("type", "NodePort"),
            service("type", "ClusterIP"),
            "/spec/ports/0/nodePort",
            Value::Null,
        ),
        in_container(
            "probe",
            json!({"livenessProbe": {"httpGet": {"port": 80}}}),
            json!({"livenessProbe": {"tcpSocket": {"port": 80}}}),
            "livenessProbe/httpGet",
            Value::Null,
        ),
        in_container(
            "struct",
            json!({"readinessProbe": {"httpGet": {"port": 80}}}),
            json!({}),
            "readinessProbe",
            Value::Null,
        ),
        in_container(
            "item",
            json!({"env": ab}),
            json!({"env": [ab[0]]}),
            "env",
            json!([ab[0]]),
        ),
        in_container(
            "order",
            json!({"env": ab}),
            json!({"env": ba}),
            "env",
            ba.clone(),
        ),
        in_container(
            "nulled",
            json!({"env": ab}),
            json!({"env": null}),
            "env",
            Value::Null,
        ),
        in_container(
            "emptied",
            json!({"resources": {"limits": {"cpu": "1"}}}),
            json!({"resources": {}}),
            "resources",
            json!({}),
        ),
        in_container(
            "args",
            json!({"args": ["a", "b"]}),
            json!({"args": ["a"]}),
            "args",
            json!(["a"]),
        ),
        in_container(
            "quantity",
            json!({"resources": {"limits": {"cpu": "2000m"}}}),
            json!({"resources": {"limits": {"cpu": "2001m"}}}),
            "resources/limits/cpu",
            json!("2001m"),
        ),
        pod(
            "atomic-map",
            json!({"nodeSelector": two}),
            json!({"nodeSelector": {"a": "1"}}),
            "nodeSelector",
            json!({"a": "1"}),
        ),
        pod(
            "atomic-list",
            json!({"tolerations": [{"key": "a", "value": "b"}]}),
            json!({"tolerations": [{"key": "a"}]}),
            "tolerations",
            json!([{"key": "a"}]),
        ),
        pod(
            "sidecar",
            json!({"containers": [main, {"name": "side", "image": "example.test/side:1"}]}),
            json!({}),
            "containers/1",
            Value::Null,
        ),
        pod(
            "volume",
            json!({"volumes": [{"name": "v", "configMap": {"name": "c"}}]}),
            json!({"volumes": [{"name": "v", "emptyDir": {}}]}),
            "volumes",
            json!([{"name": "v", "emptyDir": {}}]),
        ),
    ]
}

/// Those that start from a manifest which only client-side apply accepts as it is.
pub fn of_misfits(prefix: &str) -> Vec<Change> {
    let pod = |name: &str, before: Value, after: Value, field: &str| {
        let plain = workload(&format!("{prefix}{name}"), json!({}));
        let expected = after[field].clone();
        let place = format!("/spec/template/spec/{field}");
        change(
            in_pod(plain.clone(), before),
            in_pod(plain, after),
            &place,
            expected,
        )
    };
    let aliases = |hosts: &[&str]| {
        let alias = |host| json!({"ip": "127.0.0.1", "hostnames": [host]});
        json!({"hostAliases": hosts.iter().map(alias).collect::<Value>()})
    };
    let pulls = |secrets: Value| json!({"imagePullSecrets": secrets});
    let blank = |name: &str, protocol: Value| {
        let ports = |port: u32| {
            workload(
                &format!("{prefix}{name}"),
                json!({"ports": [{"containerPort": port, "protocol": protocol}]}),
            )
        };
        change(
            ports(80),
            ports(81),
            "/spec/template/spec/containers/0/ports",
            json!([{"containerPort": 81, "protocol": "TCP"}]),
        )
    };
    vec![
        blank("null-protocol", Value::Null),
        blank("blank-protocol", json!("")),
        pod(
            "nameless",
            pulls(json!([{"name": null}])),
            pulls(json!([{"name": "a"}])),
            "imagePullSecrets",
        ),
        pod(
            "twice",
            aliases(&["a", "b"]),
            aliases(&["c", "b"]),
            "hostAliases",
        ),
        pod(
            "thrice",
            aliases(&["a", "b", "c"]),
            aliases(&["a", "c"]),
            "hostAliases",
        ),
        pod("once", aliases(&["a", "b"]), aliases(&["b"]), "hostAliases"),
        pod("never", aliases(&["a", "b"]), json!({}), "hostAliases"),
        pod(
            "null-item",
            pulls(json!([null])),
            pulls(json!([{"name": "a"}])),
            "imagePullSecrets",
        ),
    ]
}

/// Pushes the changes, which must all show, and syncs them.
pub async fn make(world: &World, app: &App, changes: &[Change]) -> Result<()> {
    let after: Vec<Value> = changes.iter().map(|change| change.after.clone()).collect();
    let commit = world.push(&after);
    let seen = compared(world, app, &commit).await?;
    let missed: Vec<&str> = (after.iter().map(name))
        .filter(|name| resource(&seen, name)["status"] != "OutOfSync")
        .collect();
    assert_eq!(missed, [""; 0], "{}", seen["status"]["conditions"]);
    deliver(world, app, &commit).await?;
    for change in changes {
        change.check(world).await?;
    }
    Ok(())
}

#[tokio::test]
async fn whatever_leaves_or_changes_in_git_shows_and_then_takes_effect() -> Result<()> {
    let mut world = World::new("changes").await?;
    let changes: Vec<Change> = all("").into_iter().chain(of_misfits("")).collect();
    let before: Vec<Value> = changes.iter().map(|change| change.before.clone()).collect();
    let commit = world.push(&before);
    let app = world.app(json!({})).await?;
    deliver(&world, &app, &commit).await?;
    make(&world, &app, &changes).await?;
    assert_synced_after_restart(&mut world, &app).await?;
    deliver(&world, &app, &world.push(&before)).await?;
    Ok(())
}
