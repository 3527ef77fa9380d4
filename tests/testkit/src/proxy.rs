//! A loopback TCP proxy that can play a slow or a dead API server.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use parking_lot::{Condvar, Mutex};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Open,
    Stalled,
    Cut,
    Stopped,
}

struct Shared {
    mode: Mutex<Mode>,
    changed: Condvar,
    sockets: Mutex<Vec<TcpStream>>,
    held: Mutex<usize>,
    received: Mutex<usize>,
}

pub struct Proxy {
    address: SocketAddr,
    shared: Arc<Shared>,
}

impl Proxy {
    pub fn to(target: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let address = listener.local_addr().expect("a bound address");
        let shared = Arc::new(Shared {
            mode: Mutex::new(Mode::Open),
            changed: Condvar::new(),
            sockets: Mutex::default(),
            held: Mutex::default(),
            received: Mutex::default(),
        });
        let state = shared.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                // Held throughout, so that `cut` cannot miss a connection that is being made.
                let mode = state.mode.lock();
                match *mode {
                    Mode::Stopped => return,
                    Mode::Cut => {}
                    Mode::Open | Mode::Stalled => drop(connect(&state, &client, target)),
                }
            }
        });
        Self { address, shared }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Lets bytes through again, the held ones first.
    pub fn open(&self) {
        self.set(Mode::Open);
    }

    /// Keeps connections open and holds every byte.
    pub fn stall(&self) {
        self.set(Mode::Stalled);
    }

    /// Closes every connection, and each new one.
    pub fn cut(&self) {
        self.set(Mode::Cut);
    }

    /// How many clients' writes it has held back so far.
    pub fn held(&self) -> usize {
        *self.shared.held.lock()
    }

    /// How many bytes the server has sent so far.
    pub fn received(&self) -> usize {
        *self.shared.received.lock()
    }

    fn set(&self, mode: Mode) {
        *self.shared.mode.lock() = mode;
        if matches!(mode, Mode::Cut | Mode::Stopped) {
            for socket in self.shared.sockets.lock().drain(..) {
                let _ = socket.shutdown(Shutdown::Both);
            }
        }
        self.shared.changed.notify_all();
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.set(Mode::Stopped);
        // Wakes the listener, so that it sees the mode.
        let _ = TcpStream::connect(self.address);
    }
}

fn connect(shared: &Arc<Shared>, client: &TcpStream, target: SocketAddr) -> std::io::Result<()> {
    let server = TcpStream::connect(target)?;
    for (from, to, from_client) in [(client, &server, true), (&server, client, false)] {
        to.set_nodelay(true)?;
        shared.sockets.lock().push(from.try_clone()?);
        let (shared, from, to) = (shared.clone(), from.try_clone()?, to.try_clone()?);
        thread::spawn(move || pump(&shared, from, to, from_client));
    }
    Ok(())
}

fn pump(shared: &Shared, mut from: TcpStream, mut to: TcpStream, from_client: bool) {
    let mut buffer = vec![0; 64 * 1024];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        *shared.received.lock() += if from_client { 0 } else { length };
        let mut mode = shared.mode.lock();
        *shared.held.lock() += usize::from(from_client && *mode == Mode::Stalled);
        shared.changed.wait_while(&mut mode, |mode| *mode == Mode::Stalled);
        drop(mode);
        if to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    let _ = to.shutdown(Shutdown::Both);
}
