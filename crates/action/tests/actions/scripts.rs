//! Users' Lua actions.

use serde_json::{Value, json};
use tiphys_action::{Actions, Available, CustomActions};
use tiphys_manifest::{Object, write};

use crate::{menu, object, run};

const SETTING: &str = "resource.customizations.actions.apps_Deployment in argocd-cm";

fn from_text(yaml: &str) -> Actions {
    Actions::new(&[CustomActions {
        pattern: "apps/Deployment".into(),
        yaml: yaml.into(),
    }])
}

fn deployment() -> Object {
    let spec = "spec: {replicas: 2, big: 9007199254740993, none: null,
      volumes: [{name: a, emptyDir: {}, args: [], unset: null, id: 9007199254740993}]}";
    object("apps/v1/Deployment", spec)
}

fn run_lua(lua: &str) -> Value {
    let setting = json!({"definitions": [{"name": "go", "action.lua": lua}]});
    run(&from_text(&write::yaml(&setting)), &deployment(), "go by=3")
}

#[test]
fn discovery_replaces_or_joins_the_built_in_actions() {
    let setting = "
discovery.lua: |
  return {
    restart = {disabled = obj.spec.replicas > 1},
    grow = {params = {{name = 'by'}}, displayName = 'Grow', iconClass = 'fa fa-plus'},
    plain = {},
  }
definitions:
- {name: restart, action.lua: 'obj.spec.replicas = 0 return obj'}
";
    let alone = from_text(setting);
    assert_eq!(menu(&alone, &deployment()), "grow plain (restart)");
    assert_eq!(
        alone.available(&deployment()).unwrap()[0],
        Available {
            name: "grow".into(),
            disabled: false,
            params: vec!["by".into()],
            display_name: "Grow".into(),
            icon_class: "fa fa-plus".into(),
        }
    );
    let merged = from_text(&format!("mergeBuiltinActions: true{setting}"));
    assert_eq!(
        menu(&merged, &deployment()),
        "grow pause plain (restart) (resume) scale"
    );
    assert_eq!(
        run(&merged, &deployment(), "restart"),
        json!([{"spec": {"replicas": 0}}])
    );
    assert_eq!(
        run(&merged, &deployment(), "pause"),
        json!([{"spec": {"paused": true}}])
    );
}

#[test]
fn a_patch_holds_only_what_the_script_changed() {
    assert_eq!(run_lua("return obj"), json!([]));
    assert_eq!(
        run_lua(
            "obj.spec.replicas = obj.spec.replicas + actionParams.by
             obj.spec.big = nil
             obj.status = {at = os.date('!%Y-%m-%dT%XZ')}
             return obj"
        ),
        json!([{"status": {"at": "2030-01-02T03:04:05Z"}}, {"spec": {"replicas": 5, "big": null}}])
    );
}

#[test]
fn a_changed_list_keeps_its_other_items_exactly() {
    let kept = deployment().at(&["spec", "volumes"])[0].clone();
    assert_eq!(
        run_lua("table.insert(obj.spec.volumes, 1, {name = 'b'}) return obj"),
        json!([{"spec": {"volumes": [{"name": "b"}, kept]}}])
    );
}

#[test]
fn a_list_of_operations_creates_and_patches() {
    let written = run_lua(
        "local note = {apiVersion = 'v1', kind = 'ConfigMap', metadata = {name = 'note'}}
         obj.metadata.labels = {noted = 'yes'}
         return {{operation = 'create', resource = note}, {operation = 'patch', resource = obj}}",
    );
    let note = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "note"}});
    assert_eq!(
        written,
        json!([note, {"metadata": {"labels": {"noted": "yes"}}}])
    );
}

#[test]
fn a_bad_script_names_itself_and_writes_nothing() {
    for (lua, cause) in [
        (
            "\nobj.a.b = 1",
            "line 2: attempt to index field 'a' (a nil value)",
        ),
        (
            "while true do end",
            "the script ran too long and was stopped",
        ),
        (
            "obj.spec = nil",
            "the script must return the object or a list of operations",
        ),
        (
            "obj.metadata.name = 'other' return obj",
            "only apps/Deployment shop/web itself can be patched",
        ),
        ("return {obj}", "operation 1: it has no `resource`"),
        (
            "return {{operation = 'patch', resource = obj}, {operation = 'delete', resource = obj}}",
            "operation 2: only `create` and `patch` are supported as its `operation`",
        ),
        (
            "return {{operation = 'create', resource = {kind = 'Pod'}}}",
            "operation 1: a new resource needs an apiVersion, a kind and a name",
        ),
    ] {
        assert_eq!(
            run_lua(lua),
            format!("{SETTING}: action.lua of `go`: {cause}")
        );
    }
}

#[test]
fn a_bad_setting_fails_only_its_kind() {
    for (yaml, cause) in [
        (
            "definitions: [",
            "line 1, column 14: invalid YAML: unclosed bracket '['",
        ),
        ("definitions: [{name: a}]", "missing field `action.lua`"),
        (
            "discovery.lua: return 1",
            "discovery.lua: the script must return a table of actions by name",
        ),
    ] {
        let actions = from_text(yaml);
        let error = actions.available(&deployment()).unwrap_err();
        assert_eq!(error.to_string(), format!("{SETTING}: {cause}"));
        assert_eq!(menu(&actions, &object("apps/v1/DaemonSet", "")), "restart");
    }
}
