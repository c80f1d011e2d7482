//! Tests how providers' errors are classified.

use serde_json::json;

use super::*;

fn kind(status: u16, body: &str) -> Kind {
    Failure::from_response("url", status, &HeaderMap::new(), body).kind
}

#[test]
fn an_overflow_is_known_by_its_meaning_and_gives_its_limit() {
    for (status, body, limit) in [
        (400, r#"{"object":"error","message":"This model's maximum context length is 6048 tokens."}"#, Some(6048)),
        (400, r#"{"error":{"code":"context_length_exceeded"}}"#, None),
        (400, "Maximum context length is 8192 tokens, but you asked for 9000 (8000 in, 1000 out)", Some(8192)),
        (400, "input and `max_tokens` exceed context limit: 190000 + 32000 > 200000", Some(200_000)),
        (
            400,
            "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)",
            Some(1_048_576),
        ),
        (422, "The conversation is too big for model-2024: send at most 12,000 tokens", Some(12_000)),
        (500, "prompt does not fit", None),
        (400, "The body is larger than the limit of 65536 bytes", None),
        (413, "<html>nginx</html>", None),
        (429, "Request too large on tokens per min (TPM): Limit 30000, Requested 34000.", Some(30_000)),
        (429, "Tokens per minute: limit 6000, requested 7000", Some(6000)),
    ] {
        assert_eq!(kind(status, body), Kind::Overflow(limit), "{body}");
    }
}

#[test]
fn other_excesses_are_no_overflow() {
    assert_eq!(kind(429, "Tokens per min (TPM): Limit 30000, Used 29000, Requested 2000."), Kind::Transient(None));
    assert_eq!(kind(429, "Too many tokens, please wait"), Kind::Transient(None));
    assert_eq!(kind(500, "context deadline exceeded"), Kind::Internal);
    assert_eq!(kind(503, "Too many connections for this request"), Kind::Transient(None));
    assert_eq!(kind(400, "Invalid 'tools' in the request: array too long"), Kind::Rejected);
    let quoting = json!({"detail": [{"loc": ["body", "x"], "msg": "Not permitted", "input": "my context window"}]});
    assert_eq!(kind(422, &quoting.to_string()), Kind::Rejected);
}

#[test]
fn pictures_are_refused_for_four_reasons() {
    for (said, problem) in [
        ("image exceeds 5 MB maximum: 6721660 bytes > 5242880 bytes", PictureProblem::TooLarge),
        ("image dimensions exceed max allowed size for many-image requests", PictureProblem::TooLarge),
        ("At most 1 image(s) may be provided in one request", PictureProblem::TooMany),
        ("Could not process image", PictureProblem::Unreadable),
        ("Unsupported image format", PictureProblem::Unreadable),
        ("image input is not supported", PictureProblem::NoneTaken),
        ("llama is not a multimodal model", PictureProblem::NoneTaken),
    ] {
        assert_eq!(ErrorBody::of(said).picture_problem(), Some(problem), "{said}");
    }
}

#[test]
fn a_spent_quota_is_not_a_rate_limit() {
    assert_eq!(kind(429, r#"{"error":{"type":"insufficient_quota"}}"#), Kind::Permanent);
    assert_eq!(kind(429, "Slow down, or see https://example.com/account/billing"), Kind::Transient(None));
}

#[test]
fn retry_after_may_be_a_date() {
    let headers = HeaderMap::from_iter([(RETRY_AFTER, "Fri, 01 Jan 2100 00:00:00 GMT".parse().unwrap())]);
    assert!(retry_after(&headers).unwrap() > Duration::from_secs(86_400));
}

#[test]
fn a_rate_limit_is_waited_for_unless_the_request_alone_seems_to_exceed_it() {
    let error = |body: &str| Failure::from_response("url", 429, &HeaderMap::new(), body).into_error(40_000);
    for body in ["This would exceed your 8,000 tokens/min allowance", "Exceeds the per-minute token quota of 8000"] {
        assert!(matches!(error(body), Error::Unavailable { window: Some(8000), reset_after: None, .. }), "{body}");
    }
    for body in ["Too many tokens, please wait", "Limit of 15000 tokens a minute", "Token limit 8000, 7900 are used"] {
        assert!(matches!(error(body), Error::Unavailable { window: None, reset_after: Some(_), .. }), "{body}");
    }
    for body in ["TPM: Limit 12000, Used 11000, Requested 10000", "The limit is 200000 tokens a minute"] {
        assert!(matches!(error(body), Error::Failed(_)), "{body}");
    }
}
