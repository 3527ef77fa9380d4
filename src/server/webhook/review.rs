//! Reading an AdmissionReview. The objects in it are skipped over, but for their metadata.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::formats::json::{self, or_default};
use crate::model::kinds::Kinds;
use crate::model::{Object, ObjectKey, Operation, Request, RuleId, User};
use crate::tools::{change_begun_by, doomed_record, flux};
use crate::undo::overwritten::SecretUpdate;

/// An UPDATE holds two objects of up to 3 MiB, and JSON can spell one byte in six.
pub const MAX_BYTES: usize = 40 << 20;
/// Only metadata is kept of an object, so only that costs memory beyond its text.
const MAX_METADATA: usize = 8 << 20;
/// For all that a review holds beside its objects. The API server takes no more than this in a request's headers.
const MAX_REST: usize = 1 << 20;
/// The API server's own limit on an object.
const MAX_OBJECT_DEPTH: usize = 10_000;
/// The review around the object, and the `managedFields` entry around a copy of its shape.
const MAX_DEPTH: usize = MAX_OBJECT_DEPTH + 8;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the review is larger than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("the review holds more than {} MiB beside its objects", MAX_REST >> 20)]
    TooMuchElse,
    #[error("the review is nested more than {MAX_OBJECT_DEPTH} levels deep")]
    TooDeep,
    #[error("the review is not UTF-8")]
    NotText,
    #[error("the review is malformed: {0}")]
    Malformed(json::Error),
    #[error("the body is not an AdmissionReview of admission.k8s.io/v1")]
    NotAReview,
    #[error("the review's request has no {0}")]
    Missing(&'static str),
    #[error("the review's {0} is malformed: {1}")]
    Object(&'static str, json::Error),
}

pub struct Review {
    pub uid: String,
    /// `None` for what no rule is about: a connect, most subresources, and any create but of a record that begins a change.
    pub request: Option<Request>,
    /// Set if the review is of a real update of a `status` subresource, and not of a dry run.
    pub status_write: Option<StatusWrite>,
}

pub struct StatusWrite {
    pub key: ObjectKey,
    /// The rule that has refused a delete which this write would make its owner forget.
    pub forgotten: Option<RuleId>,
}

/// A write of any kind or subresource, for the routes that are not about a verdict.
pub struct Write {
    pub uid: String,
    /// `None` for a create.
    pub old: Option<Object>,
    pub new: Object,
    pub user: User,
    pub dry_run: bool,
}

pub fn parse(bytes: &[u8]) -> Result<Review, Error> {
    let (uid, wire) = open(bytes)?;
    let writes_status = wire.operation == "UPDATE" && wire.sub_resource == "status" && !wire.dry_run;
    let status_write = writes_status.then(|| {
        let key = ObjectKey::new(&wire.kind.group, &wire.kind.kind, &wire.namespace, &wire.name);
        let versions = wire.old_object.zip(wire.object);
        let forgotten = versions.and_then(|(old, new)| flux::forgotten_refusal(&key, old.get(), new.get()));
        StatusWrite { key, forgotten }
    });
    Ok(Review { uid, status_write, request: wire.into_request()? })
}

pub fn parse_write(bytes: &[u8]) -> Result<Write, Error> {
    let (uid, wire) = open(bytes)?;
    let old = wire.old_object.map(|json| wire.object("oldObject", Some(json))).transpose()?.map(|(old, _)| old);
    Ok(Write { uid, old, new: wire.object("object", wire.object)?.0, user: wire.user()?, dry_run: wire.dry_run })
}

/// Gives the uid, and a create, an update or a delete of any kind or subresource.
pub fn parse_any_write(bytes: &[u8]) -> Result<(String, Request), Error> {
    let (uid, wire) = open(bytes)?;
    let old = || wire.object("oldObject", wire.old_object).map(|(old, _)| old);
    let new = || wire.object("object", wire.object).map(|(new, _)| new);
    let (object, operation) = match wire.operation.as_str() {
        "CREATE" => (new()?, Operation::Create),
        "UPDATE" => (old()?, Operation::Update { new: Box::new(new()?), field_manager: None }),
        "DELETE" => (old()?, Operation::Delete { orphans_dependents: false, has_uid_precondition: false }),
        _ => return Err(Error::Missing("known operation")),
    };
    let delete = Request::delete(object, None, wire.user()?);
    Ok((uid, Request { operation, dry_run: wire.dry_run, version: wire.kind.version, ..delete }))
}

/// Gives the uid, and the update if it is one of a Secret.
pub fn parse_secret_update(bytes: &[u8]) -> Result<(String, Option<SecretUpdate>), Error> {
    let (uid, wire) = open(bytes)?;
    if wire.operation != "UPDATE" || !wire.kind.group.is_empty() || wire.kind.kind != "Secret" {
        return Ok((uid, None));
    }
    let (old, old_json) = wire.object("oldObject", wire.old_object)?;
    let (new, new_json) = wire.object("object", wire.object)?;
    let (secret_type, keys) =
        SecretUpdate::compare(old_json, new_json).map_err(|cause| Error::Object("data", cause))?;
    let user = wire.user()?;
    let field_manager = wire.options.field_manager.filter(|name| !name.is_empty());
    Ok((uid, Some(SecretUpdate { old, new, user, field_manager, dry_run: wire.dry_run, secret_type, keys })))
}

/// Gives the uid and the rest of the request.
fn open(bytes: &[u8]) -> Result<(String, Wire<'_>), Error> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    if is_too_deep(bytes) {
        return Err(Error::TooDeep);
    }
    let envelope: Envelope =
        json::parse(str::from_utf8(bytes).map_err(|_| Error::NotText)?).map_err(Error::Malformed)?;
    let is_review = envelope.api_version == "admission.k8s.io/v1" && envelope.kind == "AdmissionReview";
    if !is_review {
        return Err(Error::NotAReview);
    }
    let mut wire = envelope.request.ok_or(Error::NotAReview)?;
    let objects: usize = [wire.object, wire.old_object].iter().flatten().map(|json| json.get().len()).sum();
    if bytes.len() - objects > MAX_REST {
        return Err(Error::TooMuchElse);
    }
    let uid = std::mem::take(&mut wire.uid);
    if uid.is_empty() {
        return Err(Error::Missing("uid"));
    }
    Ok((uid, wire))
}

/// Skipping takes no stack, so this is a stated limit and not a defence. Most reviews are too short to need the scan.
fn is_too_deep(bytes: &[u8]) -> bool {
    if bytes.len() <= 2 * MAX_DEPTH {
        return false;
    }
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut bytes = bytes.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => {
                bytes.next();
            }
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_DEPTH {
            return true;
        }
    }
    false
}

fn check_size(object: &str) -> Result<(), json::Error> {
    let is_too_large = |metadata: &RawValue| metadata.get().len() > MAX_METADATA;
    if object.len() > MAX_METADATA && json::metadata(object)?.is_some_and(is_too_large) {
        return Err(format!("its metadata is larger than {} MiB", MAX_METADATA >> 20).into());
    }
    Ok(())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    #[serde(default)]
    api_version: String,
    #[serde(default)]
    kind: String,
    #[serde(borrow)]
    request: Option<Wire<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Wire<'a> {
    uid: String,
    kind: Kind,
    request_kind: Option<Kind>,
    #[serde(deserialize_with = "or_default")]
    resource: Target,
    #[serde(deserialize_with = "or_default")]
    sub_resource: String,
    #[serde(deserialize_with = "or_default")]
    namespace: String,
    #[serde(deserialize_with = "or_default")]
    name: String,
    operation: String,
    #[serde(borrow)]
    user_info: Option<&'a RawValue>,
    #[serde(borrow)]
    object: Option<&'a RawValue>,
    #[serde(borrow)]
    old_object: Option<&'a RawValue>,
    #[serde(deserialize_with = "or_default")]
    dry_run: bool,
    #[serde(deserialize_with = "or_default")]
    options: Options,
}

#[derive(Default, Deserialize)]
#[serde(default)]
#[expect(clippy::struct_field_names, reason = "the API's own names")]
struct Kind {
    group: String,
    version: String,
    kind: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Target {
    group: String,
    resource: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Options {
    field_manager: Option<String>,
    propagation_policy: Option<String>,
    orphan_dependents: Option<bool>,
    #[serde(deserialize_with = "or_default")]
    preconditions: Preconditions,
}

#[derive(Default, Deserialize)]
struct Preconditions {
    uid: Option<String>,
}

impl Wire<'_> {
    /// The name comes from the object, since each item of a collection delete arrives without one.
    fn object<'j>(&self, field: &'static str, json: Option<&'j RawValue>) -> Result<(Object, &'j str), Error> {
        let json = json.ok_or(Error::Missing(field))?.get();
        if self.kind.kind.is_empty() {
            return Err(Error::Missing("kind"));
        }
        let object = check_size(json).and_then(|()| Object::parse(&self.kind.group, &self.kind.kind, json));
        let mut object = object.map_err(|cause| Error::Object(field, cause))?;
        // The API server always writes the namespace in both places, but a review written by hand may not.
        if object.key.namespace().is_empty() && !self.namespace.is_empty() && !object.key.is_namespace() {
            object.key = ObjectKey::new(&self.kind.group, &self.kind.kind, &self.namespace, object.key.name());
        }
        // The fields that only a policy's rows name are read live.
        Ok((Kinds::default().with_fields(object, json), json))
    }

    fn user(&self) -> Result<User, Error> {
        let user = self.user_info.map_or_else(|| Ok(User::default()), |user| json::parse(user.get()));
        user.map_err(|cause| Error::Object("userInfo", cause))
    }

    fn into_request(mut self) -> Result<Option<Request>, Error> {
        let options = std::mem::take(&mut self.options);
        let is_by_scale =
            self.sub_resource == "scale" && self.resource.group == "apps" && self.resource.resource == "statefulsets";
        if is_by_scale {
            self.sub_resource.clear();
            self.kind = Kind { group: "apps".into(), version: "v1".into(), kind: "StatefulSet".into() };
        }
        let operation = match self.operation.as_str() {
            "CONNECT" => return Ok(None),
            "CREATE" | "DELETE" | "UPDATE" if !self.sub_resource.is_empty() => return Ok(None),
            "CREATE" => Operation::Create,
            "DELETE" => Operation::Delete {
                orphans_dependents: options.propagation_policy.as_deref() == Some("Orphan")
                    || options.orphan_dependents == Some(true),
                has_uid_precondition: options.preconditions.uid.is_some(),
            },
            "UPDATE" => Operation::Update {
                new: Box::new(self.object("object", self.object)?.0),
                field_manager: options.field_manager.filter(|name| !name.is_empty()),
            },
            _ => return Err(Error::Missing("known operation")),
        };
        let (object, json) = match (&operation, self.object("oldObject", self.old_object)) {
            // An object that is to get a generated name has none yet.
            (Operation::Create, _) => match self.object("object", self.object) {
                Ok(new) => new,
                Err(_) => return Ok(None),
            },
            (_, old) => old?,
        };
        let change = match &operation {
            Operation::Create => change_begun_by(&object, json),
            Operation::Update { new, .. } => {
                self.object.and_then(|json| change_begun_by(new, json.get())).filter(|change| change.is_uninstall())
            }
            Operation::Delete { .. } => None,
        };
        if matches!(operation, Operation::Create) && change.is_none() {
            return Ok(None);
        }
        Ok(Some(Request {
            is_by_scale,
            record: if matches!(operation, Operation::Delete { .. }) { doomed_record(&object, json) } else { None },
            operation,
            change,
            is_in_background: options.propagation_policy.as_deref() == Some("Background"),
            object,
            user: self.user()?,
            dry_run: self.dry_run,
            version: self.request_kind.unwrap_or(self.kind).version,
        }))
    }
}
