//! A denial as its reader sees it.

use crate::Shell;

/// One line, from `[rule-id] ` on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    pub message: String,
}

impl Denial {
    /// Finds the last denial by this rule in a tool's output. The last, since Helm logs it, escaped, before it fails.
    #[track_caller]
    pub fn expect(text: &str, rule: &str) -> Self {
        let Some(start) = text.rfind(&format!("[{rule}] ")) else { panic!("expected a denial by {rule}, got: {text}") };
        Self { message: text[start..].lines().next().unwrap_or_default().to_owned() }
    }

    /// What stands in backticks, in order.
    pub fn commands(&self) -> Vec<&str> {
        self.message.split('`').skip(1).step_by(2).collect()
    }

    /// The first command that contains `text`.
    #[track_caller]
    pub fn command(&self, text: &str) -> &str {
        let found = self.commands().into_iter().find(|command| command.contains(text));
        found.unwrap_or_else(|| panic!("no command with {text:?} in: {}", self.message))
    }

    /// Runs, exactly as printed, the first command that contains `text`. Asserts success, and gives stdout.
    #[track_caller]
    pub fn run(&self, shell: &Shell, text: &str) -> String {
        shell.run(self.command(text)).ok()
    }

    /// What the first command that contains `text` prints, for the commands in that.
    #[track_caller]
    #[must_use]
    pub fn leads_to(&self, shell: &Shell, text: &str) -> Self {
        Self { message: shell.run(self.command(text)).stdout }
    }

    /// Asserts that the message contains each of these.
    #[track_caller]
    pub fn names(&self, texts: &[&str]) -> &Self {
        for text in texts {
            assert!(self.message.contains(text), "{text:?} is not in: {}", self.message);
        }
        self
    }
}
