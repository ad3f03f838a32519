//! Users' actions: a script that lists them, and a script for each.

use serde::Deserialize;
use serde_json::Value;
use tiphys_lua::{Input, Libraries, Script};
use tiphys_manifest::{Object, read};

use crate::{Available, CustomActions, Effect, Error, Request};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Written {
    #[serde(rename = "discovery.lua")]
    discovery: Option<String>,
    definitions: Option<Vec<Definition>>,
    merge_builtin_actions: Option<bool>,
}

#[derive(Deserialize)]
struct Definition {
    name: String,
    #[serde(rename = "action.lua")]
    lua: String,
}

#[derive(Debug)]
pub(crate) struct Scripts {
    setting: String,
    discovery: Option<Script>,
    definitions: Vec<(String, Script)>,
    merges_builtin: bool,
}

impl Scripts {
    pub(crate) fn parse(custom: &CustomActions) -> Result<Self, Error> {
        let suffix = custom.pattern.replace('/', "_");
        let setting = format!("resource.customizations.actions.{suffix}");
        let written = read::value(&custom.yaml)
            .map_err(|error| error.to_string())
            .and_then(|value| Option::<Written>::deserialize(value).map_err(|e| e.to_string()));
        let written = match written {
            Ok(written) => written.unwrap_or_default(),
            Err(cause) => return Err(Error::Setting { setting, cause }),
        };
        let script = |lua| Script::new(lua, Libraries::Open);
        let definitions = written.definitions.into_iter().flatten();
        Ok(Self {
            setting,
            discovery: written.discovery.filter(|lua| !lua.is_empty()).map(script),
            definitions: definitions.map(|d| (d.name, script(d.lua))).collect(),
            merges_builtin: written.merge_builtin_actions == Some(true),
        })
    }

    pub(crate) fn merges_builtin(&self) -> bool {
        self.merges_builtin
    }

    pub(crate) fn discover(&self, object: &Object) -> Result<Vec<Available>, Error> {
        let Some(script) = &self.discovery else {
            return Ok(Vec::new());
        };
        let input = Input {
            object: object.value(),
            params: &[],
            now: jiff::Timestamp::now().as_second(),
        };
        let result = script.run(input).map_err(|error| error.to_string());
        result
            .and_then(offers)
            .map_err(|cause| self.error("discovery.lua", &cause))
    }

    /// `None` if there is no script of that name.
    pub(crate) fn run(
        &self,
        name: &str,
        object: &Object,
        request: &Request,
    ) -> Result<Option<Vec<Effect>>, Error> {
        let Some((_, script)) = self.definitions.iter().find(|(own, _)| own == name) else {
            return Ok(None);
        };
        let params: Vec<_> = request.params.iter().map(|(k, v)| (&**k, &**v)).collect();
        let input = Input {
            object: object.value(),
            params: &params,
            now: request.now.as_second(),
        };
        let result = script.run(input).map_err(|error| error.to_string());
        result
            .and_then(|result| effects(object, result))
            .map(Some)
            .map_err(|cause| self.error(&format!("action.lua of `{name}`"), &cause))
    }

    fn error(&self, script: &str, cause: &str) -> Error {
        Error::Setting {
            setting: self.setting.clone(),
            cause: format!("{script}: {cause}"),
        }
    }
}

fn offers(result: Value) -> Result<Vec<Available>, String> {
    let actions = match result {
        Value::Object(actions) => actions,
        Value::Array(items) if items.is_empty() => return Ok(Vec::new()),
        _ => return Err("the script must return a table of actions by name".into()),
    };
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let offers = actions.into_iter().map(|(name, offer)| Available {
        name,
        disabled: offer["disabled"] == true,
        params: (offer["params"].as_array().into_iter().flatten())
            .map(|param| text(&param["name"]))
            .collect(),
        display_name: text(&offer["displayName"]),
        icon_class: text(&offer["iconClass"]),
    });
    Ok(offers.collect())
}

fn effects(source: &Object, result: Value) -> Result<Vec<Effect>, String> {
    let steps = match result {
        Value::Object(_) => return Ok(patch(source, result)?.into_iter().collect()),
        Value::Array(steps) => steps,
        _ => return Err("the script must return the object or a list of operations".into()),
    };
    let mut effects = Vec::new();
    for (mut step, number) in steps.into_iter().zip(1..) {
        let resource = step.get_mut("resource").map_or(Value::Null, Value::take);
        let effect = match step["operation"].as_str() {
            _ if !resource.is_object() => Err("it has no `resource`".into()),
            Some("patch") => patch(source, resource),
            Some("create") => create(resource).map(Some),
            _ => Err("only `create` and `patch` are supported as its `operation`".into()),
        };
        effects.extend(effect.map_err(|cause| format!("operation {number}: {cause}"))?);
    }
    Ok(effects)
}

fn patch(source: &Object, changed: Value) -> Result<Option<Effect>, String> {
    let changed = Object::new(changed);
    if changed.key() != source.key() || changed.api_version() != source.api_version() {
        return Err(format!("only {} itself can be patched", source.key()));
    }
    Ok(Effect::between(source, &changed))
}

fn create(resource: Value) -> Result<Effect, String> {
    let object = Object::new(resource);
    let named = !object.name().is_empty() || !object.generate_name().is_empty();
    if object.api_version().is_empty() || object.kind().is_empty() || !named {
        return Err("a new resource needs an apiVersion, a kind and a name".into());
    }
    Ok(Effect::Create(object))
}
