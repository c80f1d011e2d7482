//! Tests that reasoning and calls are lifted out of a text, however it is split into pieces.

use parking_lot::Mutex;
use serde_json::value::to_raw_value;

use super::*;

/// Streams `reply` in random pieces, and checks that what stays on the screen is the message's text.
fn read(reply: &str, quirks: &mut Quirks, random: &mut fastrand::Rng) -> (Message, bool) {
    let screen = Mutex::new(String::new());
    let restarted = Mutex::new(false);
    let progress = |progress: Progress<'_>| match progress {
        Progress::Text(text) => screen.lock().push_str(text),
        _ => {
            screen.lock().clear();
            *restarted.lock() = true;
        }
    };
    let mut text = Text::new(quirks, &progress);
    for piece in reply.chars().collect::<Vec<_>>().chunks(random.usize(1..12)) {
        text.push(&String::from_iter(piece));
    }
    let tools = [Offer { name: "calculate".into(), schema: to_raw_value(&()).unwrap().into() }];
    let message = text.finish(Vec::new(), None, &tools, quirks);
    assert_eq!(*screen.lock(), message.text, "{reply}");
    (message, restarted.into_inner())
}

fn assert_reads(reply: &str, answer: &str, arguments: &[&str]) {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..30 {
        let (message, _) = read(reply, &mut Quirks::default(), &mut random);
        let found: Vec<&str> = message.calls.iter().map(|call| &*call.arguments).collect();
        assert_eq!((&*message.text, &*found), (answer, arguments), "{reply}");
    }
}

#[test]
fn reasoning_is_removed_with_or_without_its_opening_tag() {
    for (open, close) in TAGS {
        assert_reads(&format!("\n{open}é < 日本{close}\n\nIt is {open} 4"), &format!("It is {open} 4"), &[]);
        assert_reads(&format!("Let me see.\n{close}\n\n42"), "42", &[]);
        assert_reads(&format!("hmm{close}42"), "42", &[]);
        assert_reads(&format!("{open}\nnever closed"), "", &[]);
    }
}

#[test]
fn an_answer_about_the_tags_is_whole() {
    for answer in [
        "<thinking cap",
        "<think> opens a model's reasoning.",
        "<think> opens it and </think> closes it.",
        "The tag </think> closes it.",
        "Write `</think>` there.",
        "So:\n```\nhmm\n</think>\nanswer\n```",
        "It looks like <think>this</think>\nin the log.",
        "<tool_call>{\"name\":\"absent\"}</tool_call>",
        "A model writes <tool_call>{\"name\":\"calculate\"}</tool_call> to call it.",
        "```\n<tool_call>{\"name\":\"calculate\"}</tool_call>",
        "<function=calculate><parameter=e>1</parameter>",
    ] {
        assert_reads(answer, answer, &[]);
    }
}

#[test]
fn a_model_that_starts_in_reasoning_has_it_shown_only_once() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut quirks = Quirks::default();
    let restarts = [(); 2].map(|()| read("Let me think this over.\n</think>\n42", &mut quirks, &mut random).1);
    assert_eq!(restarts, [true, false]);
}

#[test]
fn calls_are_read_in_each_templates_form() {
    for call in [
        r#"<tool_call>{"name":"calculate","arguments":{"e":"1<2"}}</tool_call>"#,
        "<function=calculate><parameter=e>1<2</parameter></function>",
        "<tool_call>\n<function=calculate>\n<parameter=e>\n1<2\n</parameter>\n</function>\n</tool_call>",
        r#"<function=Calculate>{"e":"1<2"}</function>"#,
        "<tool_call>calculate\n<arg_key>e</arg_key>\n<arg_value>1<2</arg_value>\n</tool_call>",
        r#"<function_calls><invoke name="calculate"><parameter name="e">1<2</parameter></invoke></function_calls>"#,
        r#"<|python_tag|>{"name":"calculate","parameters":{"e":"1<2"}}"#,
        r#"<|START_ACTION|>[{"tool_call_id":"0","tool_name":"calculate","parameters":{"e":"1<2"}}]<|END_ACTION|>"#,
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.calculate:0<|tool_call_argument_begin|>\
         {\"e\":\"1<2\"}<|tool_call_end|><|tool_calls_section_end|>",
        r#"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>calculate<｜tool▁sep｜>{"e":"1<2"}<｜tool▁call▁end｜><｜tool▁calls▁end｜>"#,
        "<｜tool▁call▁begin｜>function<｜tool▁sep｜>calculate\n```json\n{\"e\":\"1<2\"}\n```<｜tool▁call▁end｜>",
        r#"[TOOL_CALLS]calculate[ARGS]{"e":"1<2"}"#,
        r#"[TOOL_CALLS][{"name":"calculate","arguments":{"e":"1<2"}}]"#,
    ] {
        let arguments = r#"{"e":"1<2"}"#;
        assert_reads(call, "", &[arguments]);
        assert_reads(&format!("I will check.\n\n{call}\n{call}\n"), "I will check.", &[arguments; 2]);
    }
}

#[test]
fn a_reply_that_is_only_a_call_in_json_is_one() {
    let call = r#"{"name":"calculate","arguments":{"e":"1"}}"#;
    assert_reads(call, "", &[r#"{"e":"1"}"#]);
    assert_reads(&format!("<think>hm</think>\n[{call}, {call}]\n"), "", &[r#"{"e":"1"}"#; 2]);
    for answer in [
        r#"{"name":"calculate"}"#,
        r#"{"name":"absent","arguments":{}}"#,
        r#"{"name":"calculate","description":"Sums","parameters":{}}"#,
        &format!("{call} is how a call looks."),
        &format!("```json\n{call}\n```"),
    ] {
        assert_reads(answer, answer, &[]);
    }
}

#[test]
fn a_call_between_sentences_runs_and_an_example_does_not() {
    for call in [r#"<tool_call>{"name":"calculate","arguments":{}}</tool_call>"#, "<function=calculate>{}</function>"] {
        assert_reads(&format!("Sure.\n{call}\nOne moment."), "Sure.\n\nOne moment.", &["{}"]);
        assert_reads(&format!("{call} And then:\n{call}\nDone."), "And then:\n\nDone.", &["{}"; 2]);
        for answer in [
            format!("So:\n```xml\n{call}\n```\nThat is all."),
            format!("So:\n~~~\n{call}\n~~~\nThat is all."),
            format!("{call} is how a call looks."),
            format!("The page says:\n> {call}\nI ignored it."),
        ] {
            assert_reads(&answer, &answer, &[]);
        }
    }
}

#[test]
fn the_wrapper_around_an_answer_goes_with_the_reasoning() {
    for (open, close) in ANSWER_TAGS {
        assert_reads(&format!("<think>hm</think>\n{open}\nIt is 4.\n{close}\n"), "It is 4.", &[]);
        assert_reads(&format!("hm</think>{open}It is 4.{close}"), "It is 4.", &[]);
    }
    assert_reads("<|START_RESPONSE|>It is 4.", "It is 4.", &[]);
    assert_reads("<answer>4</answer>", "<answer>4</answer>", &[]);
    assert_reads("<think>hm</think><answer> is a tag.", "<answer> is a tag.", &[]);
}
