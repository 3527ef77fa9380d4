//! Aiming printed commands at the cluster that gcguard was told to read.

use std::path::Path;

use crate::formats::text::{prose, quoted};

/// How a program is told which cluster to use.
enum Choice {
    /// `--kubeconfig`, and this flag for the context.
    Flags(&'static str),
    /// `KUBECONFIG` and its current context, and no flag.
    Environment,
    /// A server of its own that the user has logged in to. argocd's `--kube-context` counts only with `--core` or
    /// `--port-forward`, which need more rights and Argo CD's own namespace.
    Login,
    /// So a program that is new to our messages gets a remark, and never a flag that it may ignore.
    Unknown,
}

impl Choice {
    fn of(program: &str) -> Self {
        match program {
            "kubectl" | "gcguard" | "flux" => Self::Flags("--context"),
            "helm" => Self::Flags("--kube-context"),
            "vela" => Self::Environment,
            "argocd" => Self::Login,
            _ => Self::Unknown,
        }
    }
}

/// `text`, in which each command stands in backticks, with each one aimed or followed by what to do before running it.
pub fn commands_in(text: &str, kubeconfig: Option<&Path>, context: Option<&str>) -> String {
    let kubeconfig = kubeconfig.map(Path::to_string_lossy);
    let (mut aimed, mut rest) = (String::new(), text);
    while let Some((before, opened)) = rest.split_once('`') {
        aimed += before;
        // A stored message may be cut short, and half a command cannot be aimed or run.
        let Some((command, after)) = opened.split_once('`') else { return aimed + "..." };
        aimed += &aim(command, kubeconfig.as_deref(), context);
        rest = after;
    }
    aimed + rest
}

fn aim(command: &str, kubeconfig: Option<&str>, context: Option<&str>) -> String {
    let (program, arguments) = command.split_at(command.find(' ').unwrap_or(command.len()));
    let remark = |kubeconfig: Option<&str>| {
        let places = [("context", context), ("kubeconfig", kubeconfig)].into_iter();
        let places: Vec<_> = places.filter_map(|(what, name)| Some(format!("the {what} {}", prose(name?)))).collect();
        if places.is_empty() { String::new() } else { format!(" (first point {program} at {})", places.join(" of ")) }
    };
    match Choice::of(program) {
        Choice::Flags(context_flag) => {
            let flags = [("--kubeconfig", kubeconfig), (context_flag, context)].into_iter();
            let flags = flags.filter_map(|(flag, value)| Some(format!(" {}", quoted(&format!("{flag}={}", value?)))));
            format!("`{program}{}{arguments}`", flags.collect::<String>())
        }
        Choice::Environment => {
            let variable = kubeconfig.map(|file| format!("KUBECONFIG={} ", quoted(file))).unwrap_or_default();
            format!("`{variable}{command}`{}", remark(None))
        }
        Choice::Login => format!("`{command}` (first log {program} in to this cluster's server)"),
        Choice::Unknown => format!("`{command}`{}", remark(kubeconfig)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
        for (text, aimed) in cases {
            assert_eq!(commands_in(text, Some("my file".as_ref()), Some("prod")), aimed);
        }
    }

    #[test]
    fn with_no_flag_only_a_program_that_ignores_the_kubeconfig_gets_a_remark() {
        let text = "Run `kubectl get ns`, `vela ls` or `novel`, then `argocd app list`";
        assert_eq!(commands_in(text, None, None), format!("{text} (first log argocd in to this cluster's server)"));
    }
}
