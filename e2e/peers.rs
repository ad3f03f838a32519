//! Argo CD's own CRDs and public example apps, which are kept outside this repository.

use crate::support::*;

/// The same story under either set of CRDs must leave the same status.
async fn story(crds: Crds) -> Result<String> {
    let mut world = World::alone("story", crds).await?;
    world.start().await?;
    let hook = job("migrate").annotated("argocd.argoproj.io/hook", "PreSync");
    let first = world.push(&[
        deployment("web"),
        config_map("old", json!({})),
        hook.clone(),
    ]);
    let finalizers =
        json!({"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}});
    let app = world
        .add(
            world
                .application("", automated(true, true))
                .with(finalizers),
        )
        .await?;
    app.settled(&world, &first).await?;
    let second = world.push(&[deployment("web"), hook.clone(), hook.clone()]);
    app.settled(&world, &second).await?;
    let stored = app.refresh(&world, "normal").await?;
    app.delete(&world).await?;
    world.until_gone(&app.0).await?;
    assert_eq!(world.live(&deployment("web")).await?, None);
    let refused: Vec<_> = world
        .writes_since(Timestamp::UNIX_EPOCH)?
        .into_iter()
        .filter(|write| write.code == 422)
        .collect();
    assert!(refused.is_empty(), "{refused:?}");

    fn without_times(value: &mut Value) {
        match value {
            Value::String(text) if text.parse::<Timestamp>().is_ok() => "TIME".clone_into(text),
            Value::Array(items) => items.iter_mut().for_each(without_times),
            Value::Object(fields) => fields.values_mut().for_each(without_times),
            _ => {}
        }
    }
    let mut status = stored["status"].clone();
    without_times(&mut status);
    Ok(serde_json::to_string_pretty(&status)?
        .replace(&first, "FIRST")
        .replace(&second, "SECOND"))
}

#[tokio::test]
async fn tiphys_runs_equally_under_argo_cds_crds() -> Result<()> {
    let schemas = tiphys_sandbox::workspace_root().join("../shared/argocd/schemas");
    let read = |kind| std::fs::read_to_string(schemas.join(format!("{kind}-crd.yaml")));
    let (Ok(application), Ok(project)) = (read("application"), read("appproject")) else {
        eprintln!("skipped: Argo CD's CRDs are not in ../shared");
        return Ok(());
    };
    let theirs = story(Crds::These(format!("{application}\n---\n{project}"))).await?;
    assert!(
        theirs.contains("RepeatedResourceWarning") && theirs.contains("Pruned"),
        "{theirs}"
    );
    assert_eq!(theirs, story(Crds::Ours).await?);
    Ok(())
}

#[tokio::test]
async fn the_public_example_apps_sync_unchanged() -> Result<()> {
    let Some(examples) = std::env::var_os("ARGOCD_EXAMPLE_APPS") else {
        eprintln!(
            "skipped: ARGOCD_EXAMPLE_APPS does not name a checkout of argoproj/argocd-example-apps"
        );
        return Ok(());
    };
    let world = World::new("public").await?;
    let names = [
        "guestbook",
        "helm-guestbook",
        "kustomize-guestbook",
        "sock-shop",
    ];
    names.iter().for_each(|name| {
        world.repo.copy_dir(
            std::path::Path::new(&examples).join(name),
            format!("app-{name}"),
        )
    });
    let commit = world.repo.commit("Add the examples");
    for name in names {
        let spec = json!({"destination": {"namespace": format!("public-{name}")}, "syncPolicy": {"syncOptions": ["CreateNamespace=true"]}});
        let app = world
            .add(world.application(&format!("-{name}"), automated(true, true).with(spec)))
            .await?;
        app.until(&world, "it is Synced", |app| {
            app["status"]["sync"]["status"] == "Synced" && app["operation"].is_null()
        })
        .await?;
        // With nothing remembered, it must still be.
        let stored = app.refresh(&world, "hard").await?;
        assert_eq!(
            [
                &stored["status"]["sync"]["status"],
                &stored["status"]["sync"]["revision"]
            ],
            ["Synced", &commit],
            "{stored}"
        );
        assert_eq!(
            operation(&stored)["operation"]["sync"]["autoHealAttemptsCount"],
            Value::Null,
            "{stored}"
        );
    }
    Ok(())
}
