//! Renders a directory on this machine, as if it were an app's path in a repository.

use std::{path::Path, sync::Arc};

use tiphys_source::Tree;

use crate::{Cache, Error, ErrorKind, Options, Rendered, Renderer, Request};

/// Renders `dir` with no options set. See [`Renderer::render_directory`].
pub async fn render_directory(dir: &Path) -> Result<Arc<Rendered>, Error> {
    let renderer = Renderer::new(Options::default());
    renderer.render_directory(dir, &Request::default()).await
}

impl Renderer {
    /// Renders `dir` in place of the request's path. The root that paths start from, and cannot
    /// leave, is the enclosing Git work tree. Outside of one it is the nearest directory that holds
    /// everything which the source reaches by `..`.
    pub async fn render_directory(
        &self,
        dir: &Path,
        request: &Request,
    ) -> Result<Arc<Rendered>, Error> {
        let real = tokio::fs::canonicalize(dir).await;
        let real = real.map_err(|error| Error::invalid(error).at(dir.display()))?;
        if !real.is_dir() {
            return Err(Error::invalid("not a directory").at(dir.display()));
        }
        let work_tree = real.ancestors().find(|dir| dir.join(".git").exists());
        let mut root = work_tree.unwrap_or(&real);
        let mut request = request.clone();
        loop {
            let path = real.strip_prefix(root).unwrap_or(&real);
            request.source.path = path.to_string_lossy().into();
            let outcome = self.render(&Tree::local(root), &request, Cache::Use).await;
            match (&outcome, root.parent().filter(|_| work_tree.is_none())) {
                (Err(error), Some(parent)) if error.kind() == ErrorKind::Outside => root = parent,
                _ => return outcome,
            }
        }
    }
}
