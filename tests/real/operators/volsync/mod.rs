//! `VolSync` clones a claim for each backup, and deletes the clone afterwards.

mod backups;

use serde_json::json;

use self::backups::{Backups, CACHE, CLONE, SOURCE};
use super::requesters;
use super::site::{NO_VALUES, WITH_UNDO, claim};

#[test]
fn three_backups_in_a_row_finish_and_leave_no_clone() {
    let backups = Backups::set_up(NO_VALUES);
    let about = "VolSync deletes its clone of a claim once the backup has finished.";
    backups.run("first").keep(&format!("PersistentVolumeClaim/{CLONE}"), "allow", "volsync-clone", about);
    backups.run("second");
    backups.run("third");
    assert_eq!(backups.site.claims(), [SOURCE, CACHE]);
}

#[test]
fn undo_keeps_nothing_of_a_backup() {
    let backups = Backups::set_up(WITH_UNDO);
    for trigger in ["first", "second", "third"] {
        backups.run(trigger);
    }
    assert_eq!(backups.site.volumes(), [SOURCE, CACHE].map(|claim| format!("{claim} Bound Delete")));
    assert_eq!(backups.site.undo("list"), json!([]));
}

#[test]
fn a_person_cannot_delete_the_claim_that_is_backed_up() {
    let backups = Backups::set_up(NO_VALUES);
    backups.run("first");
    let site = &backups.site;
    let person = requesters::person(site.api());
    let about = "A person deletes the claim that VolSync backs up.";
    let traffic = site.refuses(&person, &claim(SOURCE));
    traffic.keep(&format!("PersistentVolumeClaim/{SOURCE}"), "deny data-loss", "volsync-source-by-hand", about);

    site.stage.guard_off();
    person.delete(&claim(SOURCE)).ok();
    site.until("the source's volume is lost", || site.volumes() == [format!("{CACHE} Bound Delete")]);
}
