//! The built-in actions, under Argo CD's names. Each does what the kind's own command-line tool does.

mod job;
mod rollout;

use tiphys_manifest::Object;

use crate::{Available, Effect, Error, Request};

pub(crate) struct Action {
    pub(crate) name: &'static str,
    /// A Font Awesome name.
    icon: &'static str,
    params: &'static [&'static str],
    applies: fn(&Object) -> bool,
    does: Does,
}

enum Does {
    Edit(fn(&mut Object, &Request)),
    TryEdit(fn(&mut Object, &Request) -> Result<(), Error>),
    Create(fn(&Object, &Request) -> Object),
}

pub(crate) fn of(object: &Object) -> &'static [Action] {
    match (object.group(), object.kind()) {
        ("apps", "Deployment") => &[RESTART, SCALE, PAUSE, RESUME],
        ("apps", "StatefulSet") => &[RESTART, SCALE],
        ("apps", "DaemonSet") => &[RESTART],
        ("batch", "CronJob") => job::CRON_JOB,
        ("batch", "Job") => job::JOB,
        ("argoproj.io", "Rollout") => rollout::ALL,
        _ => &[],
    }
}

impl Action {
    const fn edit(
        name: &'static str,
        icon: &'static str,
        applies: fn(&Object) -> bool,
        edit: fn(&mut Object, &Request),
    ) -> Self {
        Self {
            name,
            icon,
            params: &[],
            applies,
            does: Does::Edit(edit),
        }
    }

    pub(crate) fn offer(&self, object: &Object) -> Available {
        let (initial, rest) = self.name.split_at(1);
        Available {
            name: self.name.into(),
            disabled: !(self.applies)(object),
            params: self.params.iter().map(|name| name.to_string()).collect(),
            display_name: initial.to_uppercase() + &rest.replace('-', " "),
            icon_class: format!("fa fa-fw fa-{}", self.icon),
        }
    }

    /// One that does not apply changes nothing, so that running it twice is safe.
    pub(crate) fn run(&self, object: &Object, request: &Request) -> Result<Vec<Effect>, Error> {
        if !(self.applies)(object) {
            return Ok(Vec::new());
        }
        let mut changed = object.clone();
        match self.does {
            Does::Edit(edit) => edit(&mut changed, request),
            Does::TryEdit(edit) => edit(&mut changed, request)?,
            Does::Create(create) => return Ok(vec![Effect::Create(create(object, request))]),
        }
        Ok(Effect::between(object, &changed).into_iter().collect())
    }
}

impl Request<'_> {
    /// To the second, as Kubernetes writes times.
    fn time(&self) -> String {
        format!("{:.0}", self.now)
    }
}

const PAUSED: &[&str] = &["spec", "paused"];

fn always(_: &Object) -> bool {
    true
}

const RESTART: Action = Action::edit("restart", "redo", always, |object, request| {
    let stamp = "kubectl.kubernetes.io/restartedAt";
    let path = ["spec", "template", "metadata", "annotations", stamp];
    object.set(&path, request.time());
});

const PAUSE: Action = Action::edit(
    "pause",
    "pause",
    |object| object.at(PAUSED) != true,
    |object, _| object.set(PAUSED, true),
);

const RESUME: Action = Action::edit(
    "resume",
    "play",
    |object| object.at(PAUSED) == true,
    |object, _| drop(object.remove(PAUSED)),
);

const SCALE: Action = Action {
    name: "scale",
    icon: "plus-circle",
    params: &["replicas"],
    applies: always,
    does: Does::TryEdit(scale),
};

fn scale(object: &mut Object, request: &Request) -> Result<(), Error> {
    let given = request.params.get("replicas");
    let replicas = given.and_then(|text| text.trim().parse::<i32>().ok());
    let replicas = replicas.filter(|n| *n >= 0).ok_or(Error::Parameter {
        name: "replicas",
        expected: "a whole number from 0 to 2147483647",
    })?;
    object.set(&["spec", "replicas"], replicas);
    Ok(())
}
