//! The facts that have been read for one question.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};

use futures::future::join_all;
use tokio::time::{Instant, timeout_at};

use tracing::debug;

use super::RequestContext;
use crate::cluster::ReadError;
use crate::cluster::live::Reading;
use crate::cluster::source::Source;
use crate::formats::text::{count, plain, prose};
use crate::model::{ContentsOf, Fact, Facts, Gap, IndexView, Known, Need, Right};

/// The most owners that one question reads live. For any more, a fresh index answers.
const MAX_LIVE_OWNERS: usize = 256;

pub struct Gathered<'a> {
    source: &'a Source,
    reading: Reading<'a>,
    known: HashMap<Need, Known<Fact>>,
    needs: RefCell<HashSet<Need>>,
    live_owners: usize,
    /// The question has said that the index must not answer it.
    must_be_live: Cell<bool>,
    fell_back: bool,
}

impl<'a> Gathered<'a> {
    pub fn new(source: &'a Source, ctx: RequestContext<'a>) -> Self {
        let asked = Instant::now();
        let reading = Reading { policy: ctx.policy, asked, deadline: asked + ctx.deadline };
        Self {
            source,
            reading,
            known: HashMap::new(),
            needs: RefCell::default(),
            live_owners: 0,
            must_be_live: Cell::new(false),
            fell_back: false,
        }
    }

    /// Runs `question` until it asks for no fact that it has not had. Past the deadline no read waits, so it does end.
    pub async fn answer<T>(&mut self, question: impl Fn(&dyn Facts) -> T) -> T {
        loop {
            let needs = {
                let answer = question(self);
                let needs = self.needs.take();
                if needs.is_empty() {
                    return answer;
                }
                needs
            };
            self.meet(needs).await;
        }
    }

    /// Whether the index has stood in for an owner whose live read failed.
    pub fn fell_back_on_the_index(&self) -> bool {
        self.fell_back
    }

    async fn meet(&mut self, needs: HashSet<Need>) {
        let Self { source, reading, .. } = *self;
        let mut reads = Vec::with_capacity(needs.len());
        for need in needs {
            let is_owner = matches!(need, Need::Owners(_));
            self.live_owners += usize::from(is_owner);
            let cached =
                (is_owner && self.live_owners > MAX_LIVE_OWNERS).then(|| source.index().get(need.clone()).ok());
            reads.push(async move {
                let fact = match cached.flatten() {
                    Some(fact) => Ok(fact),
                    None => timeout_at(reading.deadline, source.read(&need, reading))
                        .await
                        .unwrap_or(Err(ReadError::DeadlinePassed)),
                };
                (need, fact)
            });
        }
        for (need, fact) in join_all(reads).await {
            let unreadable = |cause| Gap::Unreadable(format!("{} could not be read: {cause}", describe(&need)));
            let fact = fact.or_else(|cause| self.stand_in(&need).ok_or_else(|| unreadable(cause)));
            debug!(need = %label(&need), "read: {}", outcome(&fact));
            self.known.insert(need, fact);
        }
    }

    /// What the index knows of a fact that could not be read.
    fn stand_in(&mut self, need: &Need) -> Option<Fact> {
        let index = self.source.index();
        match need {
            // A watch takes no seat in the API server's queues. So while reads wait behind the very deletes that they
            // are to judge, a fresh index goes on learning, and by now it has most likely seen the sender's intent.
            Need::Owners(_) if !self.must_be_live.get() => {
                index.get(need.clone()).ok().inspect(|_| self.fell_back = true)
            }
            // An old answer beats none for a Namespace, whose labels only ever narrow a finding down.
            Need::Object(key) => index.last_seen_namespace(key).map(|namespace| Fact::Object(Some(namespace))),
            _ => None,
        }
    }
}

fn describe(need: &Need) -> String {
    match need {
        Need::Owners(owner) | Need::Departure(owner) => format!("the records of {owner}"),
        Need::Object(key) | Need::HasEnded(key) => key.to_string(),
        Need::Contents(_) => "what it holds".into(),
        Need::May(_, Right::Override(_)) => "the requester's right to override".into(),
        Need::May(..) => "the requester's rights".into(),
        Need::Pause => "what goes beside it".into(),
    }
}

/// For the debug log.
fn label(need: &Need) -> String {
    match need {
        Need::Contents(ContentsOf::Namespace(name)) => format!("all in the namespace {}", prose(name)),
        Need::Contents(ContentsOf::Pvcs(name)) => format!("the claims in {}", prose(name)),
        Need::Contents(ContentsOf::Pods(name)) => format!("the Pods in {}", prose(name)),
        Need::Contents(ContentsOf::Hosts(name)) => format!("the nodes with the host name {}", prose(name)),
        Need::Contents(ContentsOf::Instances(resource, _)) => format!("the instances of {}", prose(&resource.kind)),
        Need::HasEnded(key) => format!("whether {key} has ended"),
        Need::May(_, Right::WriteStatus(key)) => format!("whether the requester may write the status of {key}"),
        Need::May(_, Right::MakeClaims(name)) => format!("whether the requester may create claims in {}", prose(name)),
        need => describe(need),
    }
}

/// For the debug log, so it tells nothing of what an object holds.
fn outcome(fact: &Known<Fact>) -> String {
    match fact {
        Ok(Fact::Owners(owners)) => count(owners.len(), "owner"),
        Ok(Fact::Object(object)) => if object.is_some() { "found" } else { "not found" }.into(),
        Ok(Fact::Contents(contents)) => count(contents.objects.len(), "object"),
        Ok(Fact::Truth(is_true)) => if *is_true { "yes" } else { "no" }.into(),
        Ok(Fact::Arrived) => "waited".into(),
        Err(gap) => plain(&gap.to_string()).into(),
    }
}

impl Facts for Gathered<'_> {
    fn index(&self) -> &dyn IndexView {
        self.source.index()
    }

    fn get(&self, need: Need) -> Known<Fact> {
        self.known.get(&need).cloned().unwrap_or_else(|| {
            self.needs.borrow_mut().insert(need);
            Err(Gap::Pending)
        })
    }

    fn require_live(&self) -> Known<()> {
        self.must_be_live.set(true);
        Ok(())
    }
}
