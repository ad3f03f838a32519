//! Every metric. Those not named `tiphys_*` have Argo CD's types, labels and buckets.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Gauge,
    Counter,
    /// With the upper bounds of its buckets, in seconds.
    Histogram(&'static [f64]),
}

#[derive(Debug)]
pub struct Metric {
    pub name: &'static str,
    pub kind: Kind,
    pub labels: &'static [&'static str],
    pub help: &'static str,
}

macro_rules! metrics {
    ($($id:ident = $kind:expr, $name:literal [$($label:ident)*] $help:literal;)*) => {
        $(
            #[doc = $help]
            pub static $id: Metric = Metric {
                name: $name,
                kind: $kind,
                labels: &[$(stringify!($label)),*],
                help: $help,
            };
        )*
        pub static ALL: &[&Metric] = &[$(&$id),*];
    };
}

use Kind::{Counter, Gauge, Histogram};

const PASS: &[f64] = &[0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0];
const GIT: &[f64] = &[0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0, 20.0];
const STORE: &[f64] = &[0.01, 0.05, 0.1, 0.25, 0.5, 1.0];
const SET: &[f64] = &[
    0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0,
];
const RENDER: &[f64] = &[0.01, 0.05, 0.25, 1.0, 2.5, 5.0, 10.0, 30.0, 90.0];

metrics! {
    APP_INFO = Gauge, "argocd_app_info"
        [namespace name project autosync_enabled repo dest_server dest_namespace sync_status health_status operation]
        "1 for each Application, with its state in the labels.";
    APP_LABELS = Gauge, "argocd_app_labels" [namespace name project]
        "1 for each Application, with its chosen Kubernetes labels.";
    APP_CONDITION = Gauge, "argocd_app_condition" [namespace name project condition]
        "How many conditions of a chosen type an Application has.";
    APP_ORPHANS = Gauge, "argocd_app_orphaned_resources_count" [namespace name project]
        "Objects in an Application's namespace that no Application has.";
    APP_SYNCS = Counter, "argocd_app_sync_total" [namespace name project dest_server phase dry_run]
        "Syncs that have ended.";
    APP_SYNC_SECONDS = Counter, "argocd_app_sync_duration_seconds_total" [namespace name project dest_server]
        "The time that those syncs took.";
    APP_REQUESTS = Counter, "argocd_app_k8s_request_total"
        [namespace name project server response_code verb resource_kind resource_namespace dry_run]
        "Requests to Kubernetes, by the Application that they were for, if any.";
    APP_RECONCILE = Histogram(PASS), "argocd_app_reconcile" [namespace dest_server]
        "Seconds that a pass over an Application took to resolve, render and compare.";
    APP_ERROR = Gauge, "tiphys_app_error" [namespace name project condition]
        "1 for each type of error among an Application's conditions.";
    APP_SYNC_FAILED = Gauge, "tiphys_app_sync_failed" [namespace name project]
        "1 after a sync has failed, until the next or until the Application is Synced at another revision.";
    APP_SYNC_RUNNING = Gauge, "tiphys_app_sync_running_seconds" [namespace name project]
        "The age of the sync that is running.";
    APP_DELETION_HELD = Gauge, "tiphys_app_deletion_held" [namespace name project]
        "1 while an Application's deletions wait for a confirmation.";
    APP_HAND_ADDED = Gauge, "tiphys_app_hand_added_fields" [namespace name project]
        "1 while an Application's objects have fields that someone added by hand.";

    SET_INFO = Gauge, "argocd_appset_info" [namespace name resource_update_status]
        "1 for each ApplicationSet, with the reason of its condition ResourcesUpToDate.";
    SET_LABELS = Gauge, "argocd_appset_labels" [namespace name]
        "1 for each ApplicationSet, with its chosen Kubernetes labels.";
    SET_APPS = Gauge, "argocd_appset_owned_applications" [namespace name]
        "How many Applications an ApplicationSet has.";
    SET_RECONCILE = Histogram(SET), "argocd_appset_reconcile" [namespace name]
        "Seconds that a pass over an ApplicationSet took.";
    SET_ERROR = Gauge, "tiphys_appset_error" [namespace name reason]
        "1 while an ApplicationSet has an error.";
    SET_DELETION_HELD = Gauge, "tiphys_appset_deletion_held" [namespace name]
        "1 while an ApplicationSet's deletions wait for a confirmation.";

    DELIVERIES = Counter, "argocd_notifications_deliveries_total" [trigger service succeeded]
        "Attempts to deliver a notification.";
    TRIGGER_EVALUATIONS = Counter, "argocd_notifications_trigger_eval_total" [name triggered]
        "Evaluations of a trigger's condition.";

    CLUSTER_INFO = Gauge, "argocd_cluster_info" [server k8s_version name]
        "1 for each cluster in use.";
    CLUSTER_LABELS = Gauge, "argocd_cluster_labels" [server name]
        "1 for each cluster in use, with the chosen labels of its Secret.";
    CLUSTER_CONNECTED = Gauge, "argocd_cluster_connection_status" [server k8s_version]
        "1 while a cluster is in contact, else 0.";
    CLUSTER_OBJECTS = Gauge, "argocd_cluster_api_resource_objects" [server]
        "Objects in a cluster's live index.";
    CLUSTER_KINDS = Gauge, "argocd_cluster_api_resources" [server]
        "Kinds in a cluster's live index.";
    CLUSTER_AGE = Gauge, "argocd_cluster_cache_age_seconds" [server]
        "The time since a kind of the cluster was last listed, or -1.";
    CLUSTER_EVENTS = Counter, "argocd_cluster_events_total" [server group kind]
        "Changes that a cluster's watches have told of.";
    CLUSTER_REQUEST_LIMIT = Gauge, "tiphys_cluster_request_limit" [server]
        "How many requests a cluster is sent at a time. It falls while the cluster is overloaded.";

    GIT_REQUESTS = Counter, "argocd_git_request_total" [repo request_type]
        "Listings of refs (ls-remote) and fetches.";
    GIT_SECONDS = Histogram(GIT), "argocd_git_request_duration_seconds" [repo request_type]
        "The time that a listing or a fetch took.";
    GIT_FETCH_FAILURES = Counter, "argocd_git_fetch_fail_total" [repo revision]
        "Fetches that failed.";
    GIT_LIST_FAILURES = Counter, "argocd_git_lsremote_fail_total" [repo revision]
        "Listings of refs that failed.";
    REPO_PENDING = Gauge, "argocd_repo_pending_request_total" [repo]
        "Applications that are waiting for manifests from a repository.";
    RENDERS = Counter, "tiphys_renders_total" []
        "Sources that this process has rendered.";
    RENDER_HITS = Counter, "tiphys_render_cache_hits_total" []
        "Requests for manifests that needed no render of their own.";
    RENDER_SECONDS = Histogram(RENDER), "tiphys_render_duration_seconds" []
        "The time that an Application waited for its manifests, cached or not.";
    RENDERER_RUNS = Counter, "tiphys_renderer_runs_total" []
        "Renders by Helm, Kustomize or Jsonnet that a renderer apart has begun.";
    RENDERER_PENDING = Gauge, "tiphys_renderer_pending" []
        "Such renders that are running or waiting for their turn.";
    RENDERER_PLUGIN_CALLS = Counter, "tiphys_renderer_plugin_calls_total" []
        "Calls that a renderer apart has passed to its sidecars.";
    RENDERER_REFUSED = Counter, "tiphys_renderer_refused_connections_total" []
        "Connections to a renderer apart that did not get through the TLS handshake.";

    IMAGE_APPS_WATCHED = Gauge, "argocd_image_updater_applications_watched_total"
        [image_updater_cr_name image_updater_cr_namespace]
        "Applications whose images are followed.";
    IMAGES_WATCHED = Gauge, "argocd_image_updater_images_watched_total"
        [image_updater_cr_name image_updater_cr_namespace]
        "Images that are followed.";
    IMAGES_UPDATED = Counter, "argocd_image_updater_images_updated_total"
        [image_updater_cr_name image_updater_cr_namespace]
        "Images that have been updated.";
    IMAGE_ERRORS = Counter, "argocd_image_updater_images_errors_total"
        [image_updater_cr_name image_updater_cr_namespace]
        "Checks and updates of images that failed.";
    APP_IMAGE_PROBLEM = Gauge, "tiphys_app_image_update_failed" [namespace name project]
        "1 while an Application's images cannot be checked or updated.";
    REGISTRY_REQUESTS = Counter, "argocd_image_updater_registry_requests_total" [registry]
        "Requests to a registry for tags and images.";
    REGISTRY_FAILURES = Counter, "argocd_image_updater_registry_requests_failed_total" [registry]
        "Those that failed, or whose answer was of no use.";

    INSTANCES = Gauge, "active_argocd_instances_total" []
        "ArgoCD resources that the operator looks after.";
    INSTANCES_BY_PHASE = Gauge, "active_argocd_instances_by_phase" [phase]
        "The same, by their phase.";
    INSTANCE_RECONCILED = Gauge, "tiphys_operator_instance_reconciled" [namespace name]
        "1 while an instance's objects are as its resource says, else 0.";
    INSTANCE_PASSES = Counter, "tiphys_operator_passes_total" [namespace]
        "Passes of the operator over a namespace's instance.";
    INSTANCE_WRITES = Counter, "tiphys_operator_writes_total" [namespace]
        "Objects of that instance that it has applied or deleted.";

    CALLS = Counter, "grpc_server_handled_total" [grpc_type grpc_service grpc_method grpc_code]
        "Calls of the API that have ended, by any protocol.";
    STORE_REQUESTS = Counter, "argocd_redis_request_total" [hostname initiator command failed]
        "Commands sent to the store.";
    STORE_SECONDS = Histogram(STORE), "argocd_redis_request_duration" [hostname initiator]
        "Seconds that a command to the store took.";
    STORE_UP = Gauge, "tiphys_store_up" []
        "1 while the store answers, else 0. Absent without a store.";
    SHARDS = Gauge, "tiphys_shards_held" []
        "The shards of Applications that this process reconciles.";
    READY = Gauge, "tiphys_ready" []
        "1 while /readyz succeeds, else 0.";
    SETTINGS_INVALID = Gauge, "tiphys_settings_invalid" []
        "1 while the stored settings are invalid, else 0.";
    INFO = Gauge, "argocd_info" [version]
        "1, with the version that the API reports.";

    CPU = Counter, "process_cpu_seconds_total" [] "User and system time, without that of child processes.";
    RESIDENT = Gauge, "process_resident_memory_bytes" [] "Resident memory.";
    VIRTUAL = Gauge, "process_virtual_memory_bytes" [] "Address space in use.";
    OPEN_FILES = Gauge, "process_open_fds" [] "Open files and sockets.";
    MAX_FILES = Gauge, "process_max_fds" [] "The limit on open files and sockets.";
    STARTED = Gauge, "process_start_time_seconds" [] "When the process started, in Unix time.";
}
