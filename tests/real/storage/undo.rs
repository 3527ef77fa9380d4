//! `gcguard undo`, as an admin runs it.

use serde_json::Value;
use testkit::{Output, Shell};

use super::disk::Disk;
use crate::objects::name;
use crate::stage::Stage;

pub struct Undo {
    shell: Shell,
}

impl Undo {
    pub fn on(stage: &Stage) -> Self {
        Self { shell: stage.plane.shell().with_program("gcguard", env!("CARGO_BIN_EXE_gcguard")) }
    }

    pub fn run(&self, arguments: &str) -> Output {
        self.shell.run(&format!("gcguard undo {arguments} -n default"))
    }

    pub fn list(&self) -> Vec<Value> {
        serde_json::from_str(&self.run("list -o json").ok()).unwrap()
    }

    /// The ID that keeps this disk's volume.
    #[track_caller]
    pub fn id_of(&self, disk: &Disk) -> String {
        id(&self.row_of(disk))
    }

    /// The state in which this disk's volume is listed.
    #[track_caller]
    pub fn state_of(&self, disk: &Disk) -> String {
        volume_in(&self.row_of(disk), disk).unwrap()["state"].as_str().unwrap().to_owned()
    }

    /// The ID that has saved this disk's claim, whatever has become of the volume.
    #[track_caller]
    pub fn id_with_claim_of(&self, disk: &Disk) -> String {
        let is_claim = |item: &Value| item["kind"] == disk.claim["kind"] && item["name"] == name(&disk.claim);
        let has_claim = |id: &String| {
            let shown: Value = serde_json::from_str(&self.run(&format!("show {id} -o json")).ok()).unwrap();
            shown["items"].as_array().unwrap().iter().any(is_claim)
        };
        let rows = self.list();
        let Some(found) = rows.iter().map(id).find(has_claim) else { panic!("no ID has the claim: {rows:#?}") };
        found
    }

    #[track_caller]
    fn row_of(&self, disk: &Disk) -> Value {
        let rows = self.list();
        let Some(row) = rows.iter().find(|row| volume_in(row, disk).is_some()) else {
            panic!("{} is not listed: {rows:#?}", name(&disk.volume));
        };
        row.clone()
    }
}

fn id(row: &Value) -> String {
    row["id"].as_str().unwrap().to_owned()
}

fn volume_in<'a>(row: &'a Value, disk: &Disk) -> Option<&'a Value> {
    row["volumes"].as_array()?.iter().find(|volume| volume["name"] == name(&disk.volume))
}
