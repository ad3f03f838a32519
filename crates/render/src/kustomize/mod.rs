//! Plans `kustomize build`, after the edits that the source asks for.

mod build_options;
mod edits;
mod walk;

use tiphys_model::{Kustomize, SourceType};
use tiphys_source::Entry;

use self::{build_options::BuildOptions, walk::Walk};
use crate::{
    Error, Options, Request,
    inputs::Inputs,
    settings,
    tool::{Capabilities, Content, Job, Names, Program, Step},
};

pub(crate) const FILE_NAMES: [&str; 3] =
    ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub(crate) fn plan(
    inputs: &mut Inputs,
    dir: &Entry,
    kustomize: &Kustomize,
    request: &Request,
    options: &Options,
) -> Result<Job, Error> {
    if !kustomize.version.is_empty() {
        return Err(Error::not_supported("other versions of Kustomize").at("kustomize.version"));
    }
    let build = BuildOptions::parse(&request.kustomize_build_options);
    let build = build.map_err(|error| error.at("kustomize.buildOptions"))?;
    let file = walk::kustomization(inputs, dir)?;
    let mut documents = settings::documents(&inputs.tree, &file)?;
    let mut files = Vec::new();
    if let Some(first) = documents.first_mut() {
        let edited = edits::append(first, inputs, dir, kustomize);
        if edited.map_err(|error| error.at(file.path()))? {
            let text = tiphys_manifest::write::yaml(first);
            files.push((file.path().into(), Content::Text(text)));
        }
    }
    let has_charts = Walk::new(inputs, &build).run(dir, &file, &documents)?;

    let mut flags = build.flags;
    let helper = has_charts.then(|| Program::find("helm", &options.helm));
    let helper = helper.transpose()?;
    if let Some(helm) = &helper {
        flags.push("--enable-helm".into());
        flags.push(format!("--helm-command={}", helm.path.display()));
    }
    Ok(Job {
        source_type: SourceType::Kustomize,
        program: Program::find("kustomize", &options.kustomize)?,
        helper,
        files,
        preparations: edits::commands(dir, kustomize, request)?,
        build: Step {
            dir: String::new(),
            verb: "build",
            flags,
            operands: vec![format!("./{}", dir.path())],
        },
        capabilities: has_charts.then(|| Capabilities {
            prefix: "--helm-",
            version: kustomize.kube_version.clone(),
            api_versions: kustomize.api_versions.clone(),
        }),
        names: Names {
            main: file.path().into(),
            prefixes: Vec::new(),
        },
        warnings: Vec::new(),
    })
}
