//! What to run when a tracker, or its finalizer, has been stopped.

use super::table::{App, Dependence, Place, PlacedTracker};
use crate::model::shell::{command, kubectl, to_delete_anyway};
use crate::model::{Message, Object, Right, message, names};

fn rerun(app: &App) -> Message {
    // With a restart scheduled, the controller does not survive a cleared workflow status.
    if app.state.restart_is_scheduled {
        let manager = format!("--field-manager={}", names::FIELD_MANAGER);
        return kubectl("annotate", app.key, &[&manager, "--overwrite", "app.oam.dev/restart-workflow=true"]).into();
    }
    let vela = command(["vela", "workflow", "restart", app.key.name(), "-n", app.key.namespace()]);
    let patch =
        kubectl("patch", app.key, &["--subresource=status", "--type=merge", "-p", r#"{"status":{"workflow":null}}"#]);
    message![vela.needing([Right::WriteStatus(app.key.clone())]), " or ", patch]
}

pub fn for_tracker(app: &App, dependence: Dependence, tracker: &Object) -> Message {
    match dependence {
        Dependence::InUse => message!["To remove the app, delete the Application. ", to_delete_anyway(tracker)],
        _ => message!["Run its whole workflow again with ", rerun(app)],
    }
}

/// A tracker's deletion cannot be undone, but once a new tracker lists its objects it goes and takes nothing.
///
/// Removing its finalizer is not safe: a retry that is under way then deletes objects that no record lists any more.
pub fn rescue(app: &App, placed: &PlacedTracker) -> Message {
    let first = match (placed.place, &app.state.publish_version) {
        (Place::History, _) => "run the workflow again, unless it is running,",
        // A run would write to this same tracker.
        (Place::Current, None) => {
            "make any change to its spec, so that it gets a new tracker, then run the workflow again"
        }
        (Place::Current, Some(_)) => "give it a new publishVersion, and so a new tracker, then run the workflow again",
        (Place::Root, _) => return replace_root(app, placed),
    };
    message!["Leave the tracker's finalizer alone. To save the app, ", first, " with ", rerun(app)]
}

/// There is only ever one root tracker, so this one has to go first, while the controller is kept from retrying.
fn replace_root(app: &App, placed: &PlacedTracker) -> Message {
    let release = ["--type=merge", "-p", r#"{"metadata":{"finalizers":null}}"#];
    message![
        "To save the app, stop every pod of KubeVela's controller, run ",
        kubectl("patch", &placed.record.key, &release),
        ", start the controller, and run ",
        rerun(app)
    ]
}
