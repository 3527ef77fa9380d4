//! Puts the rules' questions to the holds, and adds the answers to the assessment.

use tokio::time::{Instant, timeout_at};
use tracing::debug;

use super::{Engine, RequestContext};
use crate::decision::verdict::{Assessment, Counted};
use crate::model::{Answer, Count, Finding, Message, Request, Verdict};
use crate::state::holds::{self, Ask, Enforcement};

impl Engine {
    /// A plan is asked about first, since its release also covers what would be counted after it.
    pub(super) async fn count(&self, request: &Request, assessment: &mut Assessment, ctx: RequestContext<'_>) {
        let deadline = Instant::now() + ctx.deadline;
        for open in assessment.open_questions() {
            let so_far = assessment.decision();
            let mut question = open.question.clone();
            match &mut question.count {
                Count::Run { would_wipe_data, .. } => {
                    *would_wipe_data = so_far.with_verdict(Verdict::Deny).any(Finding::loses_data);
                }
                // What is refused anyway spends nothing, though it is still a part of its plan.
                Count::Budget { .. } if so_far.denial().is_some() => continue,
                Count::Budget { .. } | Count::Plan { .. } => {}
            }
            let enforcement = if open.is_enforced { Enforcement::Enforce } else { Enforcement::Observe };
            let ask = Ask { question, enforcement, time: ctx.now };
            let answer = self.ask_holds(&ask, request.dry_run, deadline).await;
            debug!(hold = ?ask.question.kind, subject = %ask.question.subject, limit = ask.question.limit, ?answer, "count");
            let is_released = matches!(answer, Ok(Answer::Released { .. }));
            assessment.answer(&open, self.counted(answer, &ask.question.count));
            if is_released {
                break;
            }
        }
    }

    async fn ask_holds(&self, ask: &Ask, is_dry_run: bool, deadline: Instant) -> Result<Answer, holds::Error> {
        let index = self.source.index();
        let answer = timeout_at(deadline, self.holds.ask(ask.clone(), is_dry_run, index)).await;
        match answer.unwrap_or(Err(holds::Error::Late)) {
            Err(error) if !is_dry_run => self.holds.refusal_alone(ask, index).ok_or(error),
            answer => answer,
        }
    }

    fn counted(&self, answer: Result<Answer, holds::Error>, count: &Count) -> Counted {
        match answer {
            Ok(answer) => {
                let advice = match &answer {
                    Answer::TooMany { id: Some(id), .. } => self.holds.advice(id, count.team()),
                    _ => Message::default(),
                };
                Counted::Answered(answer, advice)
            }
            Err(error) => Counted::Failed(error.to_string()),
        }
    }
}
