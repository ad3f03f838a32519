//! The loop itself: commits, edits, pruning, manual syncs and what status says of them.

use crate::support::*;

#[tokio::test]
async fn a_commit_is_applied_an_edit_undone_and_a_removed_file_pruned() -> Result<()> {
    let world = World::new("loop").await?;
    let (settings, web) = (
        config_map("settings", json!({"colour": "red"})),
        deployment("web"),
    );
    let first = world.push(&[settings.clone(), web.clone()]);
    let app = world.app(automated(true, true)).await?;
    app.settled(&world, &first).await?;
    let tracking =
        &world.get(&web).await?["metadata"]["annotations"]["argocd.argoproj.io/tracking-id"];
    assert_eq!(tracking, "loop:apps/Deployment:loop/web");

    let second = world.push(&[
        config_map("settings", json!({"colour": "blue"})),
        web.clone(),
    ]);
    app.settled(&world, &second).await?;
    assert_eq!(world.get(&settings).await?["data"]["colour"], "blue");

    world
        .kubectl(&[
            "patch",
            "configmap",
            "settings",
            "--patch",
            r#"{"data":{"colour":"green"}}"#,
        ])
        .await?;
    world
        .until(&settings, "the edit is undone", |live| {
            live["data"]["colour"] == "blue"
        })
        .await?;
    let healed = app.settled(&world, &second).await?;
    assert_eq!(
        operation(&healed)["operation"]["sync"]["resources"],
        json!([{"kind": "ConfigMap", "namespace": "loop", "name": "settings"}])
    );

    let third = world.push(std::slice::from_ref(&web));
    let pruned = app.settled(&world, &third).await?;
    assert_eq!(world.live(&settings).await?, None);
    assert_eq!(result(&pruned, "settings")["status"], "Pruned");
    // A self-heal writes no history.
    let history: Vec<_> = list(&pruned["status"]["history"])
        .iter()
        .map(|entry| (entry["id"].clone(), text(&entry["revision"])))
        .collect();
    assert_eq!(
        history,
        [
            (json!(0), &*first),
            (json!(1), &*second),
            (json!(2), &*third)
        ]
    );
    Ok(())
}
