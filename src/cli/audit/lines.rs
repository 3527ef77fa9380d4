//! Reading audit lines, as they come from `kubectl logs`: among the server's own log lines, and perhaps behind a
//! prefix or a time.

use std::io::{BufRead, Read};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};

use crate::audit::StoredLine;
use crate::cli::output::{is_closed, remark};
use crate::formats::input;
use crate::formats::text::{NAMED, count};

const MAX_LINE: usize = 4 << 20;
const POLL: Duration = Duration::from_millis(250);

/// Returns whether every audit line could be read. Those that could not are named on stderr.
pub fn read(path: &Path, follow: bool, take: &mut impl FnMut(StoredLine) -> Result<()>) -> Result<bool> {
    let name = if path == Path::new("-") { "standard input".into() } else { path.display().to_string() };
    let failed = |cause: input::Error| anyhow!("{name}: {cause}");
    let (mut reader, can_grow) = input::stream(path).map_err(failed)?;
    let mut line = Vec::new();
    let mut number = 0;
    let mut found = 0;
    let mut damaged = 0;
    while !is_closed() {
        let room = (MAX_LINE + 1 - line.len()) as u64;
        reader.by_ref().take(room).read_until(b'\n', &mut line).map_err(|error| failed(error.into()))?;
        if line.len() > MAX_LINE {
            bail!("{name}: line {}: it is longer than the limit of 4 MiB", number + 1);
        }
        if follow && can_grow && !line.ends_with(b"\n") {
            std::thread::sleep(POLL);
            continue;
        }
        if line.is_empty() {
            break;
        }
        number += 1;
        // A lone carriage return also ends a line. JSON has none inside a string.
        for outcome in String::from_utf8_lossy(&line).split('\r').filter_map(parse) {
            found += 1;
            match outcome {
                Ok(stored_line) => take(stored_line)?,
                Err(cause) => {
                    damaged += 1;
                    if damaged <= NAMED {
                        remark(&format!("{name}: line {number}: {cause}"));
                    }
                }
            }
        }
        line.clear();
    }
    if damaged > 0 {
        remark(&format!("{name}: left out {}", count(damaged, "damaged audit line")));
    } else if found == 0 && number > 0 {
        remark(&format!("{name}: no audit line among its {}", count(number, "line")));
    }
    Ok(damaged == 0)
}

/// `None` for a line that is something else.
fn parse(line: &str) -> Option<Result<StoredLine>> {
    let mark = line.find("\"schemaVersion\"")?;
    let Some(start) = line[..mark].find('{') else {
        return Some(Err(anyhow!("an audit line is one whole JSON object on one line, as from jq -c")));
    };
    Some(StoredLine::parse(line[start..].trim_end()).map_err(Into::into))
}
