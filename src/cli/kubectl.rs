//! kubectl's habits: running as its plugin, flags before the verb, and completions.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

use super::output::print;

/// The flags that kubectl users put before the verb.
const EARLY_FLAGS: [&str; 7] =
    ["-n", "--namespace", "--context", "--hub-context", "--kubeconfig", "--as", "--as-group"];

/// Cobra's `ShellCompDirectiveDefault` and `ShellCompDirectiveNoFileComp`. kubectl reads them from a plugin's last
/// line:
/// <https://github.com/kubernetes/kubernetes/blob/v1.34.0/staging/src/k8s.io/kubectl/pkg/cmd/plugin/plugin_completion.go>
const OFFER_FILES: u8 = 0;
const OFFER_NO_FILES: u8 = 4;

/// The name that the program was run under, through a symlink.
#[derive(PartialEq, Eq)]
pub enum Alias {
    Own,
    Plugin,
    /// kubectl runs `kubectl_complete-gcguard` to complete the plugin's arguments.
    Completer,
}

impl Alias {
    pub fn of(arguments: &[OsString]) -> Self {
        match arguments.first().and_then(|program| Path::new(program).file_stem()?.to_str()) {
            Some("kubectl-gcguard") => Self::Plugin,
            Some("kubectl_complete-gcguard") => Self::Completer,
            _ => Self::Own,
        }
    }
}

/// Moves `-n shop` and its like from before the verb to the end, where the verb's own parser sees them.
pub fn verb_first(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let mut early = 0;
    while let Some(word) = arguments.get(1 + early).and_then(|word| word.to_str()) {
        match word.split_once('=') {
            Some((flag, _)) if EARLY_FLAGS.contains(&flag) => early += 1,
            None if EARLY_FLAGS.contains(&word) => early += 2,
            None if word == "--all-contexts" => early += 1,
            _ => break,
        }
    }
    if arguments.len() > 1 + early {
        arguments[1..].rotate_left(early);
    }
    arguments
}

#[derive(clap::Args)]
pub struct CompletionArgs {
    shell: clap_complete::Shell,
}

pub fn completion(args: &CompletionArgs, mut command: clap::Command) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "gcguard", &mut script);
    print(&String::from_utf8_lossy(&script))?;
    Ok(ExitCode::SUCCESS)
}

/// The candidates for the last word, in Cobra's protocol: one a line, then whether the shell may offer files too.
pub fn complete(arguments: &[OsString], root: &clap::Command) -> Result<ExitCode> {
    let words: Vec<_> = arguments.iter().skip(1).map(|word| word.to_string_lossy()).collect();
    let (last, before) = words.split_last().map_or(("", &[][..]), |(last, before)| (last, before));
    let command = before.iter().fold(root, |command, word| command.find_subcommand(&**word).unwrap_or(command));
    let candidates: Vec<String> = if last.starts_with('-') {
        command.get_arguments().filter_map(clap::Arg::get_long).map(|flag| format!("--{flag}\n")).collect()
    } else {
        command.get_subcommands().map(|verb| format!("{}\n", verb.get_name())).collect()
    };
    let matching: String = candidates.into_iter().filter(|candidate| candidate.starts_with(last)).collect();
    let directive = if matching.is_empty() { OFFER_FILES } else { OFFER_NO_FILES };
    print(&format!("{matching}:{directive}\n"))?;
    Ok(ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    #[test]
    fn flags_before_the_verb_move_behind_it() {
        let moved = |line: &str| super::verb_first(line.split(' ').map(Into::into).collect()).join(" ".as_ref());
        assert_eq!(moved("gcguard -n shop --context=prod allow list"), "gcguard allow list -n shop --context=prod");
        assert_eq!(moved("gcguard scan -n shop"), "gcguard scan -n shop");
        assert_eq!(moved("gcguard -n"), "gcguard -n");
    }
}
