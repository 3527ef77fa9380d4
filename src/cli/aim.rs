//! The commands in a message, as they are printed: aimed at the cluster that gcguard was told to read, and highlighted.

use std::path::Path;

use super::output::Style;
use crate::cluster::api::Impersonation;
use crate::formats::text::{plain, prose};
use crate::model::{Command, Message, ObjectKey, Piece, message, shell};

/// How a program is told which cluster to use.
enum Choice {
    /// `--kubeconfig`, and these flags for the context and for impersonation.
    Flags { context: &'static str, user: &'static str, group: &'static str },
    /// `KUBECONFIG` and its current context, and no flag.
    Environment,
    /// A server of its own that the user has logged in to. argocd's `--kube-context` counts only with `--core` or
    /// `--port-forward`, which need more rights and Argo CD's own namespace.
    Login,
    /// Any other program. It gets a remark, and never a flag that it may ignore.
    Unknown,
}

impl Choice {
    fn of(program: &str) -> Self {
        match program {
            "kubectl" | "gcguard" | "flux" => Self::Flags { context: "--context", user: "--as", group: "--as-group" },
            "helm" => Self::Flags { context: "--kube-context", user: "--kube-as-user", group: "--kube-as-group" },
            "vela" => Self::Environment,
            "argocd" => Self::Login,
            _ => Self::Unknown,
        }
    }
}

/// The flags that gcguard itself was given.
#[derive(Default)]
pub struct Aim<'a> {
    pub kubeconfig: Option<&'a Path>,
    pub context: Option<&'a str>,
    pub impersonation: Option<Impersonation<'a>>,
}

impl Aim<'_> {
    /// The message with each command aimed, or followed by what to do before running it.
    pub fn message(&self, message: &Message) -> Message {
        let pieces = message.pieces().iter().map(|piece| match piece {
            Piece::Text(text) => text.as_str().into(),
            Piece::Command(command) => self.command(command.clone()),
        });
        pieces.fold(Message::default(), Message::followed_by)
    }

    fn command(&self, mut command: Command) -> Message {
        let program = command.program().to_owned();
        let kubeconfig = self.kubeconfig.map(Path::to_string_lossy);
        let remark = |kubeconfig: Option<&str>| {
            let places = [("context", self.context), ("kubeconfig", kubeconfig)].into_iter();
            let places: Vec<_> =
                places.filter_map(|(what, name)| Some(format!("the {what} {}", prose(name?)))).collect();
            if places.is_empty() {
                String::new()
            } else {
                format!(" (first point {program} at {})", places.join(" of "))
            }
        };
        match Choice::of(&program) {
            Choice::Flags { context: context_flag, user: user_flag, group: group_flag } => {
                if let Some(Impersonation { user, groups }) = self.impersonation {
                    for group in groups {
                        command = command.with_flag(&format!("{group_flag}={group}"));
                    }
                    command = command.with_flag(&format!("{user_flag}={user}"));
                }
                if let Some(context) = self.context {
                    command = command.with_flag(&format!("{context_flag}={context}"));
                }
                if let Some(file) = &kubeconfig {
                    command = command.with_flag(&format!("--kubeconfig={file}"));
                }
                command.into()
            }
            Choice::Environment => {
                if let Some(file) = &kubeconfig {
                    command = command.with_variable("KUBECONFIG", file);
                }
                message![command, remark(None)]
            }
            Choice::Login => message![command, format!(" (first log {program} in to this cluster's server)")],
            Choice::Unknown => message![command, remark(kubeconfig.as_deref())],
        }
    }
}

/// Whether the command is one for the cluster that has this record: it names the record, by its type or to its tool's own
/// program.
pub fn is_about(command: &Command, record: &ObjectKey) -> bool {
    // No name of a record needs quotes.
    let line = command.line();
    let words: Vec<&str> = line.split(' ').collect();
    let has = |pair: [&str; 2]| words.windows(2).any(|neighbours| neighbours == pair);
    let is_named = match command.program() {
        "argocd" => return words.contains(&&*format!("{}/{}", record.namespace(), record.name())),
        "flux" => has([&record.kind().to_lowercase(), record.name()]),
        _ => words.contains(&&*shell::target(record)),
    };
    is_named && has(["-n", record.namespace()])
}

/// The message as one line that is safe for a terminal, with its commands made to stand out.
pub fn highlighted(message: &Message) -> String {
    let pieces = message.pieces().iter().map(|piece| match piece {
        Piece::Text(text) => plain(text).into_owned(),
        Piece::Command(command) => format!("`{}`", Style::Strong.paint(&plain(&command.line()))),
    });
    pieces.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn aimed(message: &Message, kubeconfig: Option<&Path>, context: Option<&str>) -> Message {
        Aim { kubeconfig, context, impersonation: None }.message(message)
    }

    #[test]
    fn a_command_impersonates_whom_gcguard_did() {
        let aim = Aim { impersonation: Some(Impersonation { user: "ann", groups: &["ops".into()] }), ..Aim::default() };
        assert_eq!(
            aim.message(&Message::from_stored("`kubectl get ns` or `helm list`")).to_string(),
            "`kubectl --as=ann --as-group=ops get ns` or `helm --kube-as-user=ann --kube-as-group=ops list`"
        );
    }

    #[test]
    fn every_program_s_command_is_aimed_or_says_what_to_do_first() {
        let cases = [
            ("`kubectl get ns`", "`kubectl '--kubeconfig=my file' --context=prod get ns`"),
            ("`flux get all`", "`flux '--kubeconfig=my file' --context=prod get all`"),
            ("`helm list`", "`helm '--kubeconfig=my file' --kube-context=prod list`"),
            ("`vela ls`", "`KUBECONFIG='my file' vela ls` (first point vela at the context prod)"),
            ("`argocd app list`", "`argocd app list` (first log argocd in to this cluster's server)"),
            ("`novel`.", "`novel` (first point novel at the context prod of the kubeconfig my file)."),
            ("or `kubectl delete cm/a -n sh...", "or ..."),
        ];
        for (text, expected) in cases {
            let message = Message::from_stored(text);
            assert_eq!(aimed(&message, Some("my file".as_ref()), Some("prod")).to_string(), expected);
        }
    }

    #[test]
    fn a_command_is_about_a_record_only_if_it_names_that_very_one() {
        let record = ObjectKey::new("kustomize.toolkit.fluxcd.io", "Kustomization", "eu", "web");
        let is_about = |line: &str| is_about(&shell::command(line.split(' ')), &record);
        assert!(is_about("flux reconcile kustomization web -n eu"));
        assert!(is_about("gcguard allow kustomization.kustomize.toolkit.fluxcd.io/web -n eu --reason REASON"));
        assert!(!is_about("flux reconcile kustomization web -n flux-system"));
        assert!(!is_about("flux reconcile helmrelease web -n eu"));
        assert!(!is_about("kubectl annotate service/web -n eu a=b"));
    }

    #[test]
    fn backticks_in_text_make_no_command() {
        let text = message!["The server said `kubectl delete ns/prod`. Run ", Command::new("kubectl", ["get", "ns"])];
        assert_eq!(
            aimed(&text, None, Some("prod")).to_string(),
            "The server said `kubectl delete ns/prod`. Run `kubectl --context=prod get ns`"
        );
    }

    #[test]
    fn with_no_flag_only_a_program_that_ignores_the_kubeconfig_gets_a_remark() {
        let text = "Run `kubectl get ns`, `vela ls` or `novel`, then `argocd app list`";
        assert_eq!(
            aimed(&Message::from_stored(text), None, None).to_string(),
            format!("{text} (first log argocd in to this cluster's server)")
        );
    }
}
