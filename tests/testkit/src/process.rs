//! Processes and folders that do not outlive the test process, however it ends.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;

/// Runs a shell command if this process dies first: the kernel then closes the pipe that it waits on.
/// `Drop` alone is not enough, since it runs neither for a static nor on a signal.
struct Watchdog(Child);

impl Watchdog {
    fn new(action: &str, argument: impl AsRef<OsStr>) -> Self {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("read -r _; {action}"), "watchdog"]).arg(argument);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // Its own group, so that Ctrl-C does not end it together with the test.
        Self(command.process_group(0).spawn().expect("sh starts"))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A temporary folder.
pub struct Scratch {
    folder: tempfile::TempDir,
    _watchdog: Watchdog,
}

impl Default for Scratch {
    fn default() -> Self {
        Self::under(&std::env::temp_dir())
    }
}

impl Scratch {
    pub fn under(parent: &Path) -> Self {
        let folder = tempfile::Builder::new().prefix("gcguard-test-").tempdir_in(parent).expect("a temporary folder");
        // The pause lets the processes that write there die first.
        let watchdog = Watchdog::new(r#"sleep 1; rm -rf "$1""#, folder.path());
        Self { folder, _watchdog: watchdog }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let file = self.path().join(name);
        fs::create_dir_all(file.parent().expect("a file has a folder")).expect("the scratch folder is writable");
        fs::write(&file, content).expect("the scratch folder is writable");
        file
    }
}

/// A background process whose output goes to files. It is killed on drop.
pub struct Process {
    child: Mutex<Child>,
    watchdog: Mutex<Option<Watchdog>>,
    name: String,
    logs: Scratch,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let name = command.get_program().to_string_lossy().into_owned();
        let logs = Scratch::default();
        let log = |stream| File::create(logs.path().join(stream)).expect("the scratch folder is writable");
        command.stdin(Stdio::null()).stdout(log("stdout")).stderr(log("stderr"));
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start {name}: {error}"));
        let watchdog = Watchdog::new(r#"kill -KILL "$1""#, child.id().to_string());
        Self { child: Mutex::new(child), watchdog: Mutex::new(Some(watchdog)), name, logs }
    }

    pub fn id(&self) -> u32 {
        self.child.lock().id()
    }

    pub fn stdout(&self) -> String {
        self.read("stdout")
    }

    pub fn stderr(&self) -> String {
        self.read("stderr")
    }

    fn read(&self, stream: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.logs.path().join(stream)).unwrap_or_default()).into_owned()
    }

    fn proc_file(&self, name: &str) -> String {
        fs::read_to_string(format!("/proc/{}/{name}", self.id())).unwrap_or_default()
    }

    fn mebibytes(&self, field: &str) -> f64 {
        let status = self.proc_file("status");
        let figure = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse().ok());
        figure.unwrap_or(f64::NAN) / 1024.0
    }

    /// Its resident memory in MiB. This and the next two are NaN except on Linux.
    pub fn resident(&self) -> f64 {
        self.mebibytes("VmRSS:")
    }

    pub fn peak_resident(&self) -> f64 {
        self.mebibytes("VmHWM:")
    }

    pub fn cpu_seconds(&self) -> f64 {
        let stat = self.proc_file("stat");
        let ticks = |place| stat.rsplit(')').next()?.split_whitespace().nth(place)?.parse::<f64>().ok();
        ticks(11).zip(ticks(12)).map_or(f64::NAN, |(user, system)| (user + system) / 100.0)
    }

    /// How it ended, if it has.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        let status = self.child.lock().try_wait().expect("a child can be waited for");
        if status.is_some() {
            // Its id is free now, and may go to a stranger.
            self.watchdog.lock().take();
        }
        status
    }

    #[track_caller]
    pub fn assert_running(&self) {
        if let Some(status) = self.exit_status() {
            panic!("{} ended with {status}:\n{}", self.name, self.last_words());
        }
    }

    /// The end of its stderr.
    pub fn last_words(&self) -> String {
        let stderr = self.stderr();
        let lines: Vec<&str> = stderr.lines().collect();
        lines[lines.len().saturating_sub(30)..].join("\n")
    }

    /// Sends a signal by name, such as `TERM`.
    pub fn signal(&self, signal: &str) {
        self.assert_running();
        let sent = Command::new("sh").args(["-c", &format!("kill -{signal} {}", self.id())]).status();
        assert!(sent.expect("sh starts").success(), "cannot signal {}", self.name);
    }

    /// Waits until it ends by itself.
    pub fn wait(&self) -> ExitStatus {
        crate::wait_for(&format!("{} ends", self.name), || self.exit_status())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.watchdog.get_mut().take();
        let _ = self.child.get_mut().kill();
        let _ = self.child.get_mut().wait();
    }
}

/// A command that is ended if it takes more memory than the chart allows a replica, or runs away with the processor.
pub fn capped(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", r#"ulimit -d 524288 && ulimit -t 120 && ulimit -c 0 && exec "$0" "$@""#]).arg(program);
    command
}

/// A free loopback port for a program that cannot take port 0.
///
/// It lies below the kernel's ephemeral range, so no outgoing connection takes it before the program binds it, and
/// each test process starts counting somewhere else.
pub fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let candidates = std::iter::repeat_with(|| {
        let offset = std::process::id().wrapping_mul(211).wrapping_add(TAKEN.fetch_add(1, Ordering::Relaxed));
        u16::try_from(12_000 + offset % 20_000).expect("below 32,000")
    });
    candidates.take(20_000).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).expect("a free port")
}
