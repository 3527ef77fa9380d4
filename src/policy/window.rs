//! When a change freeze holds: between two dates, or in the same hours of each week or day.

use jiff::civil::{Date, DateTime, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shapes;

const DAY: i64 = 24 * 60;
const WEEK: i64 = 7 * DAY;
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Both ends are written alike: `2026-12-20`, `2026-12-20 18:00`, `Fri`, `Fri 18:00` or `18:00`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Window {
    #[schemars(regex(pattern = shapes::MOMENT))]
    from: String,
    /// A day with no time is included whole.
    #[schemars(regex(pattern = shapes::MOMENT))]
    to: String,
    /// For two times alone: the weekdays on which it begins. With none, every day.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(inner(regex(pattern = shapes::WEEKDAY)))]
    days: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cycle {
    Once,
    Weekly,
    Daily,
}

/// One stretch of a window, in wall-clock minutes since a fixed Monday at midnight.
struct Span {
    start: i64,
    length: i64,
    is_weekly: bool,
}

impl Span {
    fn contains(&self, minute: i64) -> bool {
        let since_start = minute - self.start;
        let since_start = if self.is_weekly { since_start.rem_euclid(WEEK) } else { since_start };
        (0..self.length).contains(&since_start)
    }
}

/// Why a window is not valid.
#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error("{0:?} is not a day or a time: write 2026-12-20, 2026-12-20 18:00, Fri, Fri 18:00 or 18:00")]
    NotAMoment(String),
    #[error("{0:?} is not a weekday, such as Mon")]
    NotAWeekday(String),
    #[error("write \"from\" and \"to\" alike: two dates, two weekdays or two times")]
    MixedForms,
    #[error("\"days\" goes only with two times, such as from: \"09:00\" and to: \"17:00\"")]
    MisplacedDays,
    #[error("this window must end after it begins, and within less than a week if it repeats")]
    Empty,
}

impl Window {
    pub fn holds(&self, clock: DateTime) -> bool {
        let now = minute_of(clock);
        self.spans().unwrap_or_default().iter().any(|span| span.contains(now))
    }

    /// Whether it will never hold again.
    pub fn is_over(&self, clock: DateTime) -> bool {
        let now = minute_of(clock);
        self.spans().unwrap_or_default().iter().all(|span| !span.is_weekly && span.start + span.length <= now)
    }

    pub fn flaw(&self) -> Option<Flaw> {
        self.spans().err()
    }

    /// In the policy's own words, to follow "until".
    pub fn end(&self) -> String {
        if self.to.contains(':') { self.to.clone() } else { format!("the end of {}", self.to) }
    }

    fn spans(&self) -> Result<Vec<Span>, Flaw> {
        let (cycle, start) = moment(&self.from, 0)?;
        let (end_cycle, end) = moment(&self.to, DAY)?;
        if cycle != end_cycle {
            return Err(Flaw::MixedForms);
        }
        if cycle != Cycle::Daily && !self.days.is_empty() {
            return Err(Flaw::MisplacedDays);
        }
        let starts = match cycle {
            Cycle::Once | Cycle::Weekly => vec![start],
            Cycle::Daily => self.weekdays()?.iter().map(|day| day * DAY + start).collect(),
        };
        let length = match cycle {
            Cycle::Weekly => (end - start).rem_euclid(WEEK),
            Cycle::Daily if end < start => end + DAY - start,
            Cycle::Once | Cycle::Daily => end - start,
        };
        if length <= 0 {
            return Err(Flaw::Empty);
        }
        Ok(starts.into_iter().map(|start| Span { start, length, is_weekly: cycle != Cycle::Once }).collect())
    }

    /// The days on which a daily window begins.
    fn weekdays(&self) -> Result<Vec<i64>, Flaw> {
        if self.days.is_empty() {
            return Ok((0..7).collect());
        }
        self.days.iter().map(|day| weekday(day).ok_or_else(|| Flaw::NotAWeekday(day.clone()))).collect()
    }
}

/// One end of a window, in minutes. A day that is written without a time gets `default_time`.
fn moment(text: &str, default_time: i64) -> Result<(Cycle, i64), Flaw> {
    if !text.contains(' ')
        && let Some(time) = time_of_day(text)
    {
        return Ok((Cycle::Daily, time));
    }
    let invalid = || Flaw::NotAMoment(text.into());
    let (day_text, time) = match text.split_once(' ') {
        Some((day_text, time_text)) => (day_text, time_of_day(time_text).ok_or_else(invalid)?),
        None => (text, default_time),
    };
    let (cycle, midnight) = day(day_text).ok_or_else(invalid)?;
    Ok((cycle, midnight + time))
}

/// The first minute of a weekday or a date.
fn day(text: &str) -> Option<(Cycle, i64)> {
    if let Some(number) = weekday(text) {
        return Some((Cycle::Weekly, number * DAY));
    }
    // A short year, as in 20-12-26, could be meant in another order.
    let date = Date::strptime("%Y-%m-%d", text).ok().filter(|date| date.year() > 999)?;
    Some((Cycle::Once, start_of(date)))
}

fn time_of_day(text: &str) -> Option<i64> {
    if text == "24:00" { Some(DAY) } else { Time::strptime("%H:%M", text).ok().map(minutes) }
}

/// Monday is 0.
fn weekday(text: &str) -> Option<i64> {
    let is_meant = |name: &str| text.eq_ignore_ascii_case(name) || text.eq_ignore_ascii_case(&name[..3]);
    (0..).zip(WEEKDAYS).find(|(_, name)| is_meant(name)).map(|(number, _)| number)
}

/// Counted as a [`Span`] counts.
fn minute_of(clock: DateTime) -> i64 {
    start_of(clock.date()) + minutes(clock.time())
}

fn start_of(date: Date) -> i64 {
    const A_MONDAY: Date = Date::constant(2001, 1, 1);
    date.duration_since(A_MONDAY).as_mins()
}

fn minutes(time: Time) -> i64 {
    time.duration_since(Time::midnight()).as_mins()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window(from: &str, to: &str, days: &[&str]) -> Window {
        Window { from: from.into(), to: to.into(), days: days.iter().map(|day| (*day).into()).collect() }
    }

    /// The 18th is a Friday.
    #[test]
    fn a_window_holds_from_its_first_minute_to_its_last() {
        let cases = [
            (window("2026-12-18", "2026-12-20", &[]), "18T00:00", "20T23:59"),
            (window("2026-12-18", "2026-12-18", &[]), "18T00:00", "18T23:59"),
            (window("2026-12-18 18:00", "2026-12-21 6:30", &[]), "18T18:00", "21T06:29"),
            (window("Fri 16:00", "monday 08:00", &[]), "18T16:00", "21T07:59"),
            (window("Sat", "SUN", &[]), "19T00:00", "20T23:59"),
            (window("22:00", "06:00", &[]), "20T22:00", "21T05:59"),
            (window("22:00", "06:00", &["Sun"]), "20T22:00", "21T05:59"),
            (window("00:00", "24:00", &["Fri", "Sat"]), "18T00:00", "19T23:59"),
        ];
        let minute = jiff::SignedDuration::from_mins(1);
        for (window, first, last) in cases {
            let [first, last] = [first, last].map(|time| format!("2026-12-{time}").parse::<DateTime>().unwrap());
            let held = [first - minute, first, last, last + minute].map(|clock| window.holds(clock));
            assert_eq!(held, [false, true, true, false], "{window:?}");
            let repeats = !window.from.starts_with("2026");
            let later = first + jiff::Span::new().weeks(30);
            assert_eq!((window.holds(later), window.is_over(later), window.is_over(last)), (repeats, !repeats, false));
        }
    }

    #[test]
    fn a_window_that_cannot_be_meant_is_refused_with_its_cause() {
        let cases = [
            (window("2026-12-20", "2026-12-19", &[]), "must end after"),
            (window("Fri 16:00", "Fri 16:00", &[]), "must end after"),
            (window("Mon", "Sun", &[]), "less than a week"),
            (window("Fri", "2026-12-20", &[]), "alike"),
            (window("Fri", "Sat", &["Mon"]), "only with two times"),
            (window("09:00", "17:00", &["Mo"]), "\"Mo\" is not a weekday"),
            (window("2026-02-30", "2026-03-01", &[]), "\"2026-02-30\" is not a day"),
            (window("20-12-26", "21-12-26", &[]), "is not a day"),
            (window("2026-12-20T18:00:00Z", "2026-12-21", &[]), "is not a day"),
            (window("Fri 25:00", "é", &[]), "is not a day"),
        ];
        for (window, cause) in cases {
            assert!(window.flaw().unwrap().to_string().contains(cause), "{window:?}: {:?}", window.flaw());
        }
    }
}
