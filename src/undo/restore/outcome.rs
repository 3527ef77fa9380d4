//! What has become of one saved object.

use crate::model::Message;

#[derive(Clone, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    Restored,
    /// It was never deleted, or is there again as it was.
    There,
    /// It is there, under another address.
    Readdressed(Message),
    /// It is there, but not as it was.
    Differs(Message),
    /// It cannot come back as things are: another has its name, or its volume cannot be used.
    #[strum(serialize = "left out")]
    LeftOut(Message),
    /// Another try may succeed.
    Failed(Message),
}

impl Outcome {
    pub fn is_as_it_was(&self) -> bool {
        matches!(self, Self::Restored | Self::There)
    }

    pub fn is_back(&self) -> bool {
        !matches!(self, Self::LeftOut(_) | Self::Failed(_))
    }

    pub fn word(&self) -> &'static str {
        self.into()
    }

    pub fn message(&self) -> Message {
        match self {
            Self::Restored | Self::There => Message::default(),
            Self::Readdressed(why) | Self::Differs(why) | Self::LeftOut(why) | Self::Failed(why) => why.clone(),
        }
    }
}

/// Why an object is not back. It ends the planning of that object.
pub enum NotBack {
    LeftOut(Message),
    Failed(Message),
}

impl From<NotBack> for Outcome {
    fn from(not_back: NotBack) -> Self {
        match not_back {
            NotBack::LeftOut(why) => Self::LeftOut(why),
            NotBack::Failed(why) => Self::Failed(why),
        }
    }
}
