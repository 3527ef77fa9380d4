//! What a kubectl user expects of any command.

use std::process::Stdio;

use testkit::{Shell, program};

use crate::support::GCGUARD;

const STATE: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {gcguard.dev/protect: true}}}";

/// It has no cluster.
fn shell() -> Shell {
    let shell = Shell::new("no-kubeconfig".as_ref()).with_program("gcguard", GCGUARD);
    shell.write("state.yaml", STATE);
    shell
}

#[test]
fn it_runs_and_completes_as_a_kubectl_plugin() {
    let Some(kubectl) = program("kubectl") else { return };
    let shell = shell().with_program("kubectl", kubectl).with_program("kubectl-gcguard", GCGUARD);
    let shell = shell.with_program("kubectl_complete-gcguard", GCGUARD);
    shell.run("kubectl gcguard explain cm/a --state state.yaml").denied("protected");
    assert!(shell.run("kubectl gcguard scan --help").ok().contains("Usage: kubectl gcguard scan"));
    assert!(shell.run("kubectl __complete gcguard allow re").ok().starts_with("revoke\n"));
    assert!(shell.run("kubectl __complete gcguard pause --rea").ok().starts_with("--reason\n"));
}

#[test]
fn bash_completes_a_verb() {
    let shell = shell();
    let script =
        "source <(gcguard completion bash); COMP_WORDS=(gcguard exp) COMP_CWORD=1; _gcguard gcguard exp gcguard";
    assert_eq!(shell.run(&format!("bash -c '{script}; echo $COMPREPLY'")).ok(), "explain\n");
}

#[test]
fn colour_is_for_a_terminal_that_wants_it() {
    let (shell, line) = (shell(), "gcguard explain cm/a --state state.yaml");
    assert!(!shell.run(line).text().contains('\x1b'));
    if !shell.run("script --version").stdout.contains("util-linux") {
        return testkit::skip("util-linux's script is missing, so there is no terminal to test on");
    }
    let on_terminal = |settings| shell.run(&format!("{settings} script --quiet --command '{line}' /dev/null")).stdout;
    assert!(on_terminal("TERM=xterm").contains("\x1b[1;31mdenied\x1b[0m"));
    assert!(on_terminal("TERM=xterm NO_COLOR=1").starts_with("denied: "));
}

#[test]
fn a_closed_pipe_leaves_the_exit_code_and_no_complaint() {
    let (shell, (reader, writer)) = (shell(), std::io::pipe().unwrap());
    drop(reader);
    let mut command = shell.command(GCGUARD);
    let output = command
        .args(["explain", "cm/a", "--state", "state.yaml"])
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(1), Vec::new()));
}

#[test]
fn with_no_cluster_or_with_bad_usage_the_exit_code_is_two() {
    let shell = shell();
    let cases = [
        ("scan", "no cluster to read"),
        ("status --context absent", "no cluster to read"),
        ("explain cm --state state.yaml", "TYPE/NAME"),
        ("explain cm/a --state state.yaml --context prod", "cannot be used with"),
        ("allow cm/a", "--reason"),
        ("allow -l '' --reason why", "must not be empty"),
        ("pause --reason ' '", "say why"),
    ];
    for (arguments, cause) in cases {
        let output = shell.run(&format!("gcguard {arguments}"));
        assert!(output.code == Some(2) && output.stderr.contains(cause), "{arguments}: {}", output.text());
    }
}

#[test]
fn a_stored_message_s_commands_are_aimed_at_the_context_too() {
    let shell = shell();
    let mut line: serde_json::Value = serde_json::from_str(include_str!("../../formats/record-v1.json")).unwrap();
    line["finding"]["message"] = "Run `kubectl get ns` or `vela ls`".into();
    shell.write("log", format!("{}\n", line["finding"]));
    let printed = shell.run("gcguard audit -f - --context prod < log").ok();
    let aimed = "Run `kubectl --context=prod get ns` or `vela ls` (first point vela at the context prod)\n";
    assert!(printed.ends_with(aimed), "{printed}");
}
