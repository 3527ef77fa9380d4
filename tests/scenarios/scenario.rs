//! One scenario file, and how its cases become a state file and a review.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use testkit::{delete_review, gzip, zstd};

/// A message is meant to stay under about 500 characters. One that quotes a value up to its cut cannot.
const LONGEST: usize = 540;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    about: String,
    at: Option<String>,
    policy: Option<Value>,
    #[serde(default)]
    state: Vec<Value>,
    #[serde(default)]
    cases: Vec<Case>,
    /// With `expect`, a single case.
    review: Option<Value>,
    expect: Option<String>,
    /// A place for YAML anchors.
    #[serde(default, rename = "shared")]
    _shared: Value,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Case {
    about: String,
    /// Objects to add to the state.
    add: Vec<Value>,
    /// Merge patches by `Kind/name`; null removes the object.
    patch: BTreeMap<String, Value>,
    /// The `Kind/name` of an object in the state.
    delete: Option<String>,
    update: Option<String>,
    /// The merge patch that the update makes.
    with: Value,
    r#as: Option<String>,
    /// A merge patch on the review's request.
    request: Option<Value>,
    review: Option<Value>,
    policy: Option<Value>,
    at: Option<String>,
    expect: String,
    /// Words that the message must hold.
    says: Vec<String>,
    /// The owners in the audit line, each as `name claim`.
    owners: Option<Vec<String>>,
    /// What else the delete would take, each as `Kind/name`.
    takes: Option<Vec<String>>,
    /// One more case, which passes: this one with these fields replaced.
    twin: Option<Twin>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Twin {
    about: String,
    add: Option<Vec<Value>>,
    patch: Option<BTreeMap<String, Value>>,
    delete: Option<String>,
    r#as: Option<String>,
    request: Option<Value>,
    policy: Option<Value>,
    /// `allow`, if left out.
    expect: Option<String>,
}

pub struct PlainDelete {
    pub about: String,
    pub object: Value,
    pub user: String,
    /// As the scenario writes it out.
    pub state: Vec<Value>,
    pub inputs: Inputs,
    /// The webhook's verdict and rule.
    pub expect: String,
}

#[derive(Debug, Default)]
pub struct Answer {
    /// `allow`, or the verdict and the rule of the most severe finding.
    pub outcome: String,
    pub message: String,
    owners: Vec<String>,
    takes: Vec<String>,
}

impl Scenario {
    pub fn read(path: &Path) -> Self {
        let text = fs::read_to_string(path).unwrap();
        let options = serde_saphyr::options! { strict_booleans: true, budget: None };
        let parsed = if path.extension().is_some_and(|extension| extension == "json") {
            serde_json::from_str(&text).map_err(|error| error.to_string())
        } else {
            serde_saphyr::from_str_with_options(&text, options).map_err(|error| error.to_string())
        };
        parsed.unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    fn cases(&self) -> Vec<Case> {
        let single = self.expect.clone().map(|expect| Case { review: self.review.clone(), expect, ..Case::default() });
        let twins = self.cases.iter().filter_map(Case::twin);
        let cases: Vec<Case> = self.cases.iter().cloned().chain(twins).chain(single).collect();
        assert!(!cases.is_empty(), "{}: no cases", self.about);
        cases
    }

    /// The `about` of each denial that no passing case is a twin of.
    pub fn denials_without_a_twin(&self) -> Vec<String> {
        let cases = self.cases();
        let has_twin = |denial: &Case| cases.iter().any(|case| case.passes() && self.are_neighbours(denial, case));
        let denials = cases.iter().filter(|case| case.expect.starts_with("deny"));
        denials.filter(|denial| !has_twin(denial)).map(|denial| denial.about.clone()).collect()
    }

    /// Whether two cases do the same to the same kind, under the same rules, and differ in one respect only.
    fn are_neighbours(&self, one: &Case, other: &Case) -> bool {
        let policies = [one, other].map(|case| case.policy.as_ref().or(self.policy.as_ref()).unwrap_or(&Value::Null));
        // Turning a rule down lets anything pass, so it shows nothing about one denial.
        let has_same_rules =
            ["mode", "preset", "rules", "tools"].iter().all(|key| policies[0][key] == policies[1][key]);
        let differences = [
            one.delete != other.delete || one.update != other.update,
            one.r#as != other.r#as,
            one.add != other.add || one.patch != other.patch,
            one.with != other.with || one.request != other.request || one.review != other.review,
            one.at != other.at,
            policies[0] != policies[1],
        ];
        one.operation() == other.operation()
            && has_same_rules
            && differences.into_iter().filter(|differs| *differs).count() == 1
    }

    pub fn messages(&self) -> Vec<String> {
        self.cases().iter().map(|case| self.run(case).message).collect()
    }

    pub fn failures(&self) -> Vec<String> {
        let check = |case: &Case| {
            let answer = self.run(case);
            let is_right = answer.outcome == case.expect
                && (answer.message.len() <= LONGEST || answer.message.contains("...") || answer.outcome == "error")
                && case.says.iter().all(|words| answer.message.contains(words))
                && case.owners.as_ref().is_none_or(|owners| *owners == answer.owners)
                && case.takes.as_ref().is_none_or(|takes| *takes == answer.takes);
            let about = if case.about.is_empty() { &self.about } else { &case.about };
            (!is_right).then(|| format!("{about}\n  expected {} {:?}\n  got {answer:?}", case.expect, case.says))
        };
        self.cases().iter().filter_map(check).collect()
    }

    /// The cases that a command line can put: a plain delete of an object in the state.
    pub fn plain_deletes(&self) -> Vec<PlainDelete> {
        let plain = |case: Case| {
            if case.request.is_some() || case.expect == "error" {
                return None;
            }
            let state = self.state_of(&case);
            Some(PlainDelete {
                object: state[find(&state, case.delete.as_ref()?)].clone(),
                user: case.review_in(&state)["request"]["userInfo"]["username"].as_str()?.into(),
                inputs: self.inputs(&case, &packed(state.clone())),
                state,
                about: case.about,
                expect: case.expect,
            })
        };
        self.cases().into_iter().filter_map(plain).collect()
    }

    fn state_of(&self, case: &Case) -> Vec<Value> {
        let mut state: Vec<Value> = self.state.iter().chain(&case.add).cloned().collect();
        for (name, patch) in &case.patch {
            let place = find(&state, name);
            merge(&mut state[place], patch);
        }
        state.retain(|object| !object.is_null());
        state
    }

    fn inputs(&self, case: &Case, state: &[Value]) -> Inputs {
        Inputs::new(state, case.policy.as_ref().or(self.policy.as_ref()), case.at.as_deref().or(self.at.as_deref()))
    }

    fn run(&self, case: &Case) -> Answer {
        let state = packed(self.state_of(case));
        self.inputs(case, &state).judge(&case.review.clone().unwrap_or_else(|| case.review_in(&state)))
    }
}

fn packed(mut state: Vec<Value>) -> Vec<Value> {
    state.iter_mut().for_each(pack);
    state
}

fn find(state: &[Value], name: &str) -> usize {
    let (kind, name) = name.split_once('/').unwrap();
    let place = state.iter().position(|object| object["kind"] == kind && object["metadata"]["name"] == name);
    place.unwrap_or_else(|| panic!("the state has no {kind}/{name}"))
}

/// A JSON merge patch.
fn merge(target: &mut Value, patch: &Value) {
    let Some(changes) = patch.as_object() else { return *target = patch.clone() };
    if !target.is_object() {
        *target = json!({});
    }
    changes.iter().for_each(|(key, change)| merge(&mut target[key], change));
    target.as_object_mut().unwrap().retain(|_, value| !value.is_null());
}

impl Case {
    fn passes(&self) -> bool {
        !self.expect.starts_with("deny") && self.expect != "error"
    }

    /// The request's operation, and the kind of its object.
    fn operation(&self) -> (Option<&str>, Option<&str>) {
        match (&self.delete, &self.update, &self.review) {
            (Some(name), _, _) => (Some("DELETE"), name.split('/').next()),
            (_, Some(name), _) => (Some("UPDATE"), name.split('/').next()),
            (_, _, Some(review)) => {
                (review["request"]["operation"].as_str(), review["request"]["kind"]["kind"].as_str())
            }
            _ => (None, None),
        }
    }

    fn twin(&self) -> Option<Self> {
        let twin = self.twin.clone()?;
        let denial = self.clone();
        Some(Self {
            about: format!("{} (twin: {})", denial.about, twin.about),
            add: twin.add.unwrap_or(denial.add),
            patch: twin.patch.unwrap_or(denial.patch),
            delete: twin.delete.or(denial.delete),
            r#as: twin.r#as.or(denial.r#as),
            request: twin.request.or(denial.request),
            policy: twin.policy.or(denial.policy),
            expect: twin.expect.unwrap_or("allow".into()),
            says: Vec::new(),
            owners: None,
            takes: None,
            twin: None,
            ..denial
        })
    }

    fn review_in(&self, state: &[Value]) -> Value {
        let old = &state[find(state, self.delete.as_ref().or(self.update.as_ref()).expect("delete, update or review"))];
        let mut review = delete_review(old, self.r#as.as_deref().unwrap_or("alice"));
        if self.update.is_some() {
            let mut new = old.clone();
            merge(&mut new, &self.with);
            merge(&mut review["request"], &json!({ "operation": "UPDATE", "object": new }));
        }
        self.request.iter().for_each(|patch| merge(&mut review["request"], patch));
        review
    }
}

/// Packs what a scenario writes out for people to read: a Helm release, and a tracker that names a compression.
pub fn pack(object: &mut Value) {
    if object["data"]["release"].is_object() {
        let mut release = object["data"]["release"].take();
        if let Some(documents) = release["manifest"].as_array() {
            let documents =
                documents.iter().map(|document| format!("---\n{}", serde_saphyr::to_string(document).unwrap()));
            release["manifest"] = documents.collect::<Vec<_>>().concat().into();
        }
        let encoded = STANDARD.encode(gzip(release.to_string().as_bytes()));
        object["data"]["release"] = if object["kind"] == "Secret" { STANDARD.encode(encoded) } else { encoded }.into();
    }
    let compression = &object["spec"]["compression"];
    if let Some(format) =
        compression["type"].as_str().filter(|format| !format.is_empty() && compression["data"].is_null())
    {
        let entries = object["spec"]["managedResources"].to_string();
        let packed = if format == "gzip" { gzip(entries.as_bytes()) } else { zstd(entries.as_bytes()) };
        merge(
            &mut object["spec"],
            &json!({ "managedResources": null, "compression": { "data": STANDARD.encode(packed) } }),
        );
    }
}

/// A state and a policy in files, with the time to judge at.
pub struct Inputs {
    folder: TempDir,
    at: Option<String>,
}

impl Inputs {
    pub fn new(state: &[Value], policy: Option<&Value>, at: Option<&str>) -> Self {
        let inputs = Self { folder: tempfile::tempdir().unwrap(), at: at.map(Into::into) };
        let mut policy_file = json!({ "apiVersion": "gcguard.dev/v1", "kind": "Policy" });
        merge(&mut policy_file, policy.unwrap_or(&json!({})));
        inputs.write("policy.json", &policy_file);
        inputs.write("state.json", &json!({ "apiVersion": "v1", "kind": "List", "items": state }));
        inputs
    }

    pub fn write(&self, name: &str, value: &Value) {
        fs::write(self.folder.path().join(name), format!("{value}\n")).unwrap();
    }

    /// Runs in the folder that has the files.
    pub fn gcguard(&self, arguments: &[&str]) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gcguard"));
        command.current_dir(self.folder.path()).args(arguments);
        command.args(["-o", "json", "--state", "state.json", "--policy", "policy.json"]);
        command.args(self.at.iter().flat_map(|time| ["--at", time])).output().unwrap()
    }

    /// The webhook's answer: `--review` goes through its parser and its engine.
    pub fn judge(&self, review: &Value) -> Answer {
        self.write("review.json", review);
        Answer::of(&self.gcguard(&["explain", "--review", "review.json"]))
    }
}

pub fn explain(review: &Path, state: &Path) -> Answer {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gcguard"));
    Answer::of(
        &command.args(["explain", "-o", "json", "--review"]).arg(review).arg("--state").arg(state).output().unwrap(),
    )
}

impl Answer {
    pub fn of(output: &Output) -> Self {
        let Ok(answer) = serde_json::from_slice::<Value>(&output.stdout) else {
            return Self {
                outcome: "error".into(),
                message: String::from_utf8_lossy(&output.stderr).into(),
                ..Self::default()
            };
        };
        let words: Vec<_> = [&answer["verdict"], &answer["rule"]].into_iter().filter_map(Value::as_str).collect();
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let list =
            |list: &Value, item: &dyn Fn(&Value) -> String| list.as_array().into_iter().flatten().map(item).collect();
        Self {
            outcome: words.join(" "),
            message: text(&answer["findings"][0]["message"]),
            owners: list(&answer["findings"][0]["owners"], &|it| {
                format!("{} {}", text(&it["name"]), text(&it["claim"]))
            }),
            takes: list(&answer["alsoDeletes"], &|it| {
                format!("{}/{}", text(&it["object"]["kind"]), text(&it["object"]["name"]))
            }),
        }
    }
}

#[test]
fn a_twin_passes_and_is_one_step_from_its_denial() {
    for (other, is_twin) in [
        ("{delete: Secret/a, as: bob, expect: allow}", true),
        ("{delete: Secret/b, expect: allow}", true),
        ("{delete: Secret/a, patch: {Secret/b: null}, expect: override protected}", true),
        ("{delete: Secret/a, as: bob, expect: error}", false),
        ("{delete: Secret/b, as: bob, expect: allow}", false),
        ("{delete: ConfigMap/a, expect: allow}", false),
        ("{update: Secret/a, expect: allow}", false),
        ("{delete: Secret/a, policy: {mode: warn}, expect: warn protected}", false),
    ] {
        let text = format!("{{about: Two cases, cases: [{{delete: Secret/a, expect: deny protected}}, {other}]}}");
        let scenario: Scenario = serde_saphyr::from_str(&text).unwrap();
        assert_eq!(scenario.denials_without_a_twin().is_empty(), is_twin, "{other}");
    }
}
