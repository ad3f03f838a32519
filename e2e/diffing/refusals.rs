//! What the server refuses: the cause is named, Secrets stay secret, and others are not disturbed.

use tiphys_sandbox::{Port, Webhook};

use super::*;

#[tokio::test]
async fn a_refusal_names_file_field_and_remedy_but_no_secret_value() -> Result<()> {
    let world = World::new("refused").await?;
    let webhook = Webhook::start(|object| match name(object) {
        "echoed" => Err(format!("not allowed: {}", object["data"])),
        "policed" if object["data"]["a"] == "2" => Err("not allowed".into()),
        _ => Ok(()),
    })?;
    world
        .create(&webhook.configuration("refused", &["secrets", "configmaps"]))
        .await?;
    eventually("the webhook is called", || async {
        let answer = run(&world, "create configmap echoed --dry-run=server").await;
        ensure!(answer.is_err(), "not yet");
        Ok(())
    })
    .await?;
    let web = workload("web", json!({}));
    let policed = |value: &str| {
        config_map("policed", json!({"a": value}))
            .annotated(SYNC_OPTIONS, "Force=true,Replace=true")
    };
    let commit = world.push(&[
        web.clone(),
        secret("number", json!({"pin": "0"})),
        policed("1"),
    ]);
    let app = world.app(json!({})).await?;
    deliver(&world, &app, &commit).await?;

    let tier = json!({"tier": "front"});
    let moved = web.with(json!({"spec": {"selector": {"matchLabels": tier}, "template": {"metadata": {"labels": tier}}}}));
    world.repo.write(
        "app/flag.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: flag}\ndata:\n  mode: off\n",
    );
    let commit = world.push(&[
        moved,
        policed("2"),
        secret("number", json!({"pin": 73914682, "other": "swordfish"})),
        secret("nested", json!({"config": {"password": "swordfish"}})),
        secret("bad-key", json!({"not a key": "swordfish"})),
        secret("echoed", json!({"password": "swordfish"})),
        object(
            "v1",
            "Secret",
            "not-base64",
            json!({"data": {"password": "swordfish!"}}),
        ),
    ]);
    let failed = attempt(&world, &app, &commit).await?;
    for (name, parts) in [
        ("web", ["spec.selector", "Force=true,Replace=true"]),
        ("flag", ["flag.yaml", "data.mode"]),
        ("number", ["manifests.yaml", "stringData.pin"]),
        ("nested", ["manifests.yaml", "stringData.config"]),
        ("bad-key", ["manifests.yaml", "not a key"]),
        ("echoed", ["manifests.yaml", "not allowed"]),
        ("policed", ["manifests.yaml", "not allowed"]),
        ("not-base64", ["manifests.yaml", "base64"]),
    ] {
        let result = result(&failed, name);
        assert_eq!(result["status"], "SyncFailed", "{name}");
        assert!(
            parts
                .iter()
                .all(|part| text(&result["message"]).contains(part)),
            "{result}"
        );
    }
    assert_eq!(world.get(&policed("")).await?["data"]["a"], "1");
    let events = eventually("the failure is an Event", || async {
        let events = run(
            &world,
            "get events --namespace=refused-control --output=json",
        )
        .await?;
        ensure!(events.contains("Warning"), "{events}");
        Ok(events)
    })
    .await?;
    for output in [failed.to_string(), events, world.log()] {
        // The server prints the number as 7.3914682e+07.
        for value in ["swordfish", "c3dvcmRmaXNo", "3914682"] {
            assert!(!output.contains(value), "{value} is in {output}");
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_conversion_webhook_that_is_down_troubles_only_the_users_of_its_kind() -> Result<()> {
    let mut world = World::alone("convert", Crds::Ours).await?;
    let group = "convert.example.test";
    let mut crd = widget_crd(group, json!({"type": "object"}));
    world.create(&crd).await?;
    let stored = widget(group, "stored", json!({}));
    eventually("the kind is served", || world.create(&stored)).await?;
    let v1 = crd["spec"]["versions"][0].take();
    let v2 = v1.clone().with(json!({"name": "v2", "storage": false}));
    let closed = Port::reserve()?;
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": {"url": format!("https://{closed}/")}});
    let broken = json!({"spec": {"versions": [v1, v2], "conversion": {"strategy": "Webhook", "webhook": webhook}}});
    world
        .kubectl(&[
            "patch",
            "crd",
            name(&crd),
            "--type=merge",
            "-p",
            &broken.to_string(),
        ])
        .await?;
    world.start().await?;

    world.stage(
        "app-user",
        &[stored.with(json!({"apiVersion": format!("{group}/v2")}))],
    );
    let commit = world.push(&[config_map("bystander", json!({"a": "1"}))]);
    let user = world
        .add(world.application("-user", automated(true, true)))
        .await?;
    let bystander = world.app(automated(true, true)).await?;
    let settled = bystander.settled(&world, &commit).await?;
    assert_eq!(settled["status"]["conditions"], Value::Null);
    user.condition(&world, "ComparisonError", "conversion webhook")
        .await?;

    let mended = r#"{"spec":{"conversion":{"strategy":"None","webhook":null}}}"#;
    world
        .kubectl(&["patch", "crd", name(&crd), "--type=merge", "-p", mended])
        .await?;
    let recovered = user.settled(&world, &commit).await?;
    assert_eq!(recovered["status"]["conditions"], Value::Null);
    Ok(())
}
