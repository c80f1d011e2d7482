//! Assertions on text.

/// Assertions on text that show the text when they fail.
pub trait Text: AsRef<str> {
    #[track_caller]
    fn has(&self, part: &str) -> &Self {
        assert!(self.as_ref().contains(part), "expected {part:?} in:\n{}", self.as_ref());
        self
    }

    #[track_caller]
    fn lacks(&self, part: &str) -> &Self {
        assert!(!self.as_ref().contains(part), "did not expect {part:?} in:\n{}", self.as_ref());
        self
    }
}

impl<T: AsRef<str> + ?Sized> Text for T {}
