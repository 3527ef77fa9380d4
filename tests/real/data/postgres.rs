//! A PostgreSQL server on loopback, in a scratch folder.

use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use testkit::{Process, Scratch, free_port, wait_until};

use crate::path_from;

pub const USER: &str = "admin";
/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;
const ROWS: &str = "1|a kettle\n2|two cups\n";

pub struct Postgres {
    server: Process,
    pub port: u16,
    _folder: Scratch,
}

impl Postgres {
    pub fn start() -> Self {
        let folder = Scratch::default();
        let is_root = folder.path().metadata().unwrap().uid() == 0;
        if is_root {
            chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let program = |name: &str| {
            let mut command = Command::new(path_from("GCGUARD_POSTGRES").join(name));
            command.env_clear().current_dir(folder.path()).args(["-D", "data"]);
            if is_root {
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        let made = program("initdb").args(["--no-sync", "--auth=trust", "--username", USER]).output().unwrap();
        assert!(made.status.success(), "{made:?}");
        let port = free_port();
        // No fsync, and no unix socket.
        let server =
            Process::spawn(program("postgres").args(["-F", "-k", "", "-h", "127.0.0.1", "-p", &port.to_string()]));
        let postgres = Self { server, port, _folder: folder };
        wait_until("PostgreSQL answers", || {
            postgres.server.assert_running();
            postgres.query("postgres", "SELECT 1").is_some()
        });
        postgres
    }

    /// `None` if it fails, as when there is no such database or table.
    fn query(&self, database: &str, sql: &str) -> Option<String> {
        let mut psql = Command::new(path_from("GCGUARD_POSTGRES").join("psql"));
        psql.env_clear().args(["-XAt", "-h", "127.0.0.1", "-p", &self.port.to_string(), "-U", USER]);
        let output = psql.args(["-d", database, "-c", sql]).output().unwrap();
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    }

    /// Those that the server did not come with.
    pub fn databases(&self) -> Vec<String> {
        let sql = "SELECT datname FROM pg_database WHERE NOT datistemplate AND datname <> 'postgres' ORDER BY 1";
        self.query("postgres", sql).unwrap().lines().map(String::from).collect()
    }

    pub fn has_database(&self, name: &str) -> bool {
        self.databases().iter().any(|database| database == name)
    }

    pub fn has_role(&self, name: &str) -> bool {
        self.query("postgres", "SELECT rolname FROM pg_roles").unwrap().lines().any(|role| role == name)
    }

    pub fn write_rows(&self, database: &str) {
        let sql = "CREATE TABLE orders (id int, item text); INSERT INTO orders VALUES (1, 'a kettle'), (2, 'two cups')";
        self.query(database, sql).expect("the database is there, and empty");
    }

    pub fn has_rows(&self, database: &str) -> bool {
        self.query(database, "SELECT * FROM orders ORDER BY id").as_deref() == Some(ROWS)
    }
}

/// A server that is killed leaves its shared memory behind.
impl Drop for Postgres {
    fn drop(&mut self) {
        if self.server.exit_status().is_none() {
            self.server.signal("QUIT");
            self.server.wait();
        }
    }
}
