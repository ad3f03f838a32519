//! One repository of plain, Kustomize and Helm apps, which all render to the same three objects.

use anyhow::Result;
use serde_json::{Value, json};
use tiphys_sandbox::Repo;

use crate::bench::workload;

/// The Kustomize apps share this many bases among them.
const BASES: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    Plain,
    Kustomize,
    Helm,
}

/// In the mixed repository.
pub fn kind(number: usize) -> Kind {
    match number % 10 {
        0..6 => Kind::Plain,
        6..8 => Kind::Kustomize,
        _ => Kind::Helm,
    }
}

pub fn name(number: usize) -> String {
    format!("app-{number}")
}

/// The base that a Kustomize app uses.
pub fn base_of(number: usize) -> usize {
    number / 10 % BASES
}

pub fn write(repo: &Repo, apps: usize, kind_of: impl Fn(usize) -> Kind) -> Result<()> {
    repo.write(
        "chart/Chart.yaml",
        "apiVersion: v2\nname: app\nversion: 1.0.0\n",
    );
    write_objects(
        repo,
        "chart/templates",
        "{{ .Release.Name }}",
        "{{ .Values.greeting }}",
    )?;
    (0..BASES).try_for_each(|base| write_base(repo, base, "Hello"))?;
    (0..apps).try_for_each(|number| write_app(repo, number, kind_of(number), "Hello"))
}

/// The mark goes in the ConfigMap of each of its users, as `base`.
pub fn write_base(repo: &Repo, base: usize, mark: &str) -> Result<()> {
    let dir = format!("bases/{base}");
    write_objects(repo, &dir, "app", "Hello")?;
    let files = workload::RESOURCES.map(|resource| format!("{resource}.yaml"));
    let kustomization = json!({"resources": files, "patches": [set("base", mark)]});
    repo.write(
        format!("{dir}/kustomization.yaml"),
        serde_saphyr::to_string(&kustomization)?,
    );
    Ok(())
}

/// The greeting goes in the app's ConfigMap.
pub fn write_app(repo: &Repo, number: usize, kind: Kind, greeting: &str) -> Result<()> {
    let name = name(number);
    let dir = format!("apps/{name}");
    let (file, content) = match kind {
        Kind::Plain => return write_objects(repo, &dir, &name, greeting),
        Kind::Helm => ("values.yaml", json!({"greeting": greeting})),
        Kind::Kustomize => (
            "kustomization.yaml",
            json!({
                "resources": [format!("../../bases/{}", base_of(number))],
                "nameSuffix": format!("-{number}"),
                "labels": [{"pairs": {"app": name}, "includeSelectors": true}],
                "patches": [set("greeting", greeting)],
            }),
        ),
    };
    repo.write(format!("{dir}/{file}"), serde_saphyr::to_string(&content)?);
    Ok(())
}

pub fn application(number: usize, kind: Kind, repo_url: &str) -> Value {
    let name = name(number);
    let mut application = workload::application(&name, repo_url);
    let source = &mut application["spec"]["source"];
    source["path"] = format!("apps/{name}").into();
    if kind == Kind::Helm {
        source["path"] = "chart".into();
        source["helm"] = json!({"valueFiles": [format!("/apps/{name}/values.yaml")]});
    }
    application
}

fn set(key: &str, value: &str) -> Value {
    let patch = json!([{"op": "add", "path": format!("/data/{key}"), "value": value}]);
    json!({"target": {"kind": "ConfigMap"}, "patch": patch.to_string()})
}

fn write_objects(repo: &Repo, dir: &str, name: &str, greeting: &str) -> Result<()> {
    let mut objects = workload::objects(name);
    objects[0]["data"]["greeting"] = greeting.into();
    for (resource, object) in workload::RESOURCES.iter().zip(objects) {
        repo.write(
            format!("{dir}/{resource}.yaml"),
            serde_saphyr::to_string(&object)?,
        );
    }
    Ok(())
}
