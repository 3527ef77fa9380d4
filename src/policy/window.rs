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

/// In minutes on the wall clock, from the start of a Monday.
struct Span {
    start: i64,
    length: i64,
    is_weekly: bool,
}

impl Window {
    pub fn holds(&self, clock: DateTime) -> bool {
        let now = start_of(clock.date()) + minutes(clock.time());
        self.spans().unwrap_or_default().iter().any(|Span { start, length, is_weekly }| {
            (0..*length).contains(&if *is_weekly { (now - start).rem_euclid(WEEK) } else { now - start })
        })
    }

    /// Whether it will never hold again.
    pub fn is_over(&self, clock: DateTime) -> bool {
        let now = start_of(clock.date()) + minutes(clock.time());
        self.spans().unwrap_or_default().iter().all(|span| !span.is_weekly && span.start + span.length <= now)
    }

    pub fn flaw(&self) -> Option<String> {
        self.spans().err()
    }

    /// In the policy's own words, to follow "until".
    pub fn end(&self) -> String {
        if self.to.contains(':') { self.to.clone() } else { format!("the end of {}", self.to) }
    }

    fn spans(&self) -> Result<Vec<Span>, String> {
        let ((cycle, start), (other, end)) = (moment(&self.from, 0)?, moment(&self.to, DAY)?);
        if cycle != other {
            return Err("write \"from\" and \"to\" alike: two dates, two weekdays or two times".into());
        }
        if cycle != Cycle::Daily && !self.days.is_empty() {
            return Err("\"days\" goes only with two times, such as from: \"09:00\" and to: \"17:00\"".into());
        }
        let (length, starts) = match cycle {
            Cycle::Once => (end - start, vec![start]),
            Cycle::Weekly => ((end - start).rem_euclid(WEEK), vec![start]),
            Cycle::Daily => {
                let named =
                    self.days.iter().map(|day| weekday(day).ok_or(format!("{day:?} is not a weekday, such as Mon")));
                let days =
                    if self.days.is_empty() { (0..7).collect() } else { named.collect::<Result<Vec<_>, _>>()? };
                (
                    if end < start { end + DAY - start } else { end - start },
                    days.iter().map(|day| day * DAY + start).collect(),
                )
            }
        };
        if length <= 0 {
            return Err("this window must end after it begins, and within less than a week if it repeats".into());
        }
        Ok(starts.into_iter().map(|start| Span { start, length, is_weekly: cycle != Cycle::Once }).collect())
    }
}

/// `whole_day` stands in for a time that is left out.
fn moment(text: &str, whole_day: i64) -> Result<(Cycle, i64), String> {
    let day = |text: &str| {
        let date =
            || Some((Cycle::Once, start_of(Date::strptime("%Y-%m-%d", text).ok().filter(|it| it.year() > 999)?)));
        weekday(text).map(|day| (Cycle::Weekly, day * DAY)).or_else(date)
    };
    let time = |text: &str| if text == "24:00" { Some(DAY) } else { Time::strptime("%H:%M", text).ok().map(minutes) };
    let parsed = match text.split_once(' ') {
        Some((first, second)) => day(first).zip(time(second)).map(|((cycle, day), time)| (cycle, day + time)),
        None => day(text).map(|(cycle, day)| (cycle, day + whole_day)).or_else(|| Some((Cycle::Daily, time(text)?))),
    };
    parsed
        .ok_or(format!("{text:?} is not a day or a time: write 2026-12-20, 2026-12-20 18:00, Fri, Fri 18:00 or 18:00"))
}

fn weekday(text: &str) -> Option<i64> {
    let is_meant = |name: &str| text.eq_ignore_ascii_case(name) || text.eq_ignore_ascii_case(&name[..3]);
    (0..).zip(WEEKDAYS).find(|(_, name)| is_meant(name)).map(|(number, _)| number)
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
            let (repeats, later) = (!window.from.starts_with("2026"), first + jiff::Span::new().weeks(30));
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
            assert!(window.flaw().unwrap_or_default().contains(cause), "{window:?}: {:?}", window.flaw());
        }
    }
}
