//! A chart's dependencies: vendored in `charts/`, or elsewhere in the repository by `file://`.

use tiphys_source::{Entry, Kind};

use crate::{
    Error,
    inputs::{Inputs, Need},
    path, settings,
    tool::{Job, Step},
};

const DECLARATIONS: [&str; 2] = ["Chart.yaml", "requirements.yaml"];
const LOCKS: [&str; 2] = ["Chart.lock", "requirements.lock"];

struct Dependency {
    name: String,
    repository: String,
    /// The file that lists it.
    listed_in: String,
}

/// If one is missing from `charts/`, Helm rebuilds that directory, and needs the source of each.
pub(super) fn plan(inputs: &mut Inputs, chart: &Entry, job: &mut Job) -> Result<(), Error> {
    let mut missing = missing(inputs, chart)?;
    if missing.is_empty() {
        return Ok(());
    }
    missing.extend(listed(inputs, chart, DECLARATIONS)?);
    missing.extend(listed(inputs, chart, LOCKS)?);
    for dependency in missing.iter().filter(|d| !d.repository.is_empty()) {
        let place = format!("{}: dependency {}", dependency.listed_in, dependency.name);
        add_source(inputs, chart, dependency, job).map_err(|error| error.at(place))?;
    }
    job.warnings.sort();
    job.warnings.dedup();
    job.preparations.push(Step {
        dir: String::new(),
        verb: "dependency build",
        flags: vec!["--skip-refresh".into()],
        operands: vec![format!("./{}", chart.path())],
    });
    Ok(())
}

fn add_source(
    inputs: &mut Inputs,
    chart: &Entry,
    dependency: &Dependency,
    job: &mut Job,
) -> Result<(), Error> {
    let Some(relative) = dependency.repository.strip_prefix("file://") else {
        let error =
            Error::not_supported("remote dependencies that are not all vendored in charts/");
        return Err(error.at(path::redacted(&dependency.repository)));
    };
    let wanted = path::join(chart.path(), relative)?;
    let dir = inputs
        .find(&wanted)?
        .filter(|e| e.kind() == Kind::Directory);
    let dir = dir.ok_or_else(|| Error::invalid("the directory does not exist").at(&wanted))?;
    inputs.add_all(&dir, Need::Certain)?;
    for inner in missing(inputs, &dir)? {
        job.warnings.push(format!(
            "{}: dependency {} is left out: Helm builds only the top chart's dependencies",
            inner.listed_in, inner.name
        ));
    }
    let chart_name = name_of(inputs, chart)?;
    let packed = format!("{chart_name}/charts/{}/", dependency.name);
    job.names.prefixes.insert(0, (packed, dir.join("")));
    Ok(())
}

fn listed(inputs: &mut Inputs, chart: &Entry, files: [&str; 2]) -> Result<Vec<Dependency>, Error> {
    let mut all = Vec::new();
    for name in files {
        let Some(file) = inputs.find_file(&chart.join(name))? else {
            continue;
        };
        for document in settings::documents(&inputs.tree, &file)? {
            for item in settings::select(&document, "dependencies") {
                let mut repositories = settings::texts(item, "repository");
                if repositories.is_empty() && item.is_object() {
                    repositories.push(String::new());
                }
                all.extend(repositories.into_iter().map(|repository| Dependency {
                    name: settings::text(item, "name"),
                    repository,
                    listed_in: file.path().into(),
                }));
            }
        }
    }
    Ok(all)
}

fn missing(inputs: &mut Inputs, chart: &Entry) -> Result<Vec<Dependency>, Error> {
    let mut dependencies = listed(inputs, chart, DECLARATIONS)?;
    let vendor = inputs.find(&chart.join("charts"))?;
    let Some(vendor) = vendor.filter(|entry| entry.kind() == Kind::Directory) else {
        return Ok(dependencies);
    };
    for entry in inputs.list(&vendor)? {
        match entry.name().strip_suffix(".tgz") {
            Some(archive) => dependencies.retain(|d| !is_archive_of(archive, &d.name)),
            None => {
                let name = name_of(inputs, &entry)?;
                dependencies.retain(|dependency| dependency.name != name);
            }
        }
    }
    Ok(dependencies)
}

/// Archives are called `NAME-VERSION`.
fn is_archive_of(archive: &str, name: &str) -> bool {
    archive.strip_prefix(name).is_some_and(|rest| {
        let version = rest.strip_prefix("-v").or(rest.strip_prefix('-'));
        rest.is_empty() || version.is_some_and(|v| v.starts_with(|c: char| c.is_ascii_digit()))
    })
}

/// Empty if it is not a chart.
fn name_of(inputs: &mut Inputs, chart: &Entry) -> Result<String, Error> {
    let Some(file) = inputs.find_file(&chart.join("Chart.yaml"))? else {
        return Ok(String::new());
    };
    let first = settings::documents(&inputs.tree, &file)?.into_iter().next();
    Ok(settings::text(&first.unwrap_or_default(), "name"))
}
