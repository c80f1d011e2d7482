use toolkeep_channels::markup::Text;

use crate::support::telegram_html::text_of;

fn html(markdown: &str) -> String {
    Text::markdown(markdown).html()
}

#[test]
fn markdown_becomes_telegrams_html() {
    for (markdown, expected) in [
        ("**a *b** c* a<b & `x<y`", "<i>a b c</i> a&lt;b &amp; <code>x&lt;y</code>"),
        ("# Title\n~~old~~ ***new***", "<b>Title</b>\n\n<s>old</s> <b><i>new</i></b>"),
        ("- a\n  1. b\n  2. c\n- d\n\nend", "• a\n  1. b\n  2. c\n• d\n\nend"),
        ("> a\n>\n> > **b**\n\nc", "<blockquote>a\n\n<b>b</b></blockquote>\n\nc"),
        ("```rust\nif a < b {}\n```", "<pre><code class=\"language-rust\">if a &lt; b {}</code></pre>"),
        (
            "[a](https://a.example/?x=1&y=2) [b](tg://user?id=1)",
            "<a href=\"https://a.example/?x=1&amp;y=2\">a</a> b (tg://user?id=1)",
        ),
        ("| 名前 | n |\n|-|-|\n| **a** | 10 |", "<pre>名前 | n\na    | 10</pre>"),
        ("<b>raw</b> snake_case_name 2*3", "&lt;b&gt;raw&lt;/b&gt; snake_case_name 2*3"),
        ("**注意：**明天", "<b>注意：</b>明天"),
        ("请**「确认」**后~~（旧）~~的*好！*吧", "请<b>「确认」</b>后<s>（旧）</s>的<i>好！</i>吧"),
        ("**50%**입니다 **Note:**text", "<b>50%</b>입니다 <b>Note:</b>text"),
        ("先**`ls`**を `**注意：**明天`", "先<code>ls</code>を <code>**注意：**明天</code>"),
        ("2*(3+4)*5", "2*(3+4)*5"),
        ("长*(宽+高)*高", "长*(宽+高)*高"),
        ("\\*\\*注\\*\\*意", "**注**意"),
        ("| a |\n|-|\n| **注：**明 |", "<pre>a\n注：明</pre>"),
        ("[x](http://nas:8080) [y](http://[::1]/)", "x (http://nas:8080) y (http://[::1]/)"),
        ("[http://nas/](http://nas/) <http://nas/>", "http://nas/ http://nas/"),
        ("[ERROR]: timeout\n\nnext", "[ERROR]: timeout\n\nnext"),
    ] {
        assert_eq!(html(markdown), expected);
    }
}

#[test]
fn arithmetic_and_globs_keep_their_stars() {
    for text in [
        "2*3*4",
        "a*b*c",
        "1*2 and 3*4",
        "(a+b)*(c+d)*(e+f)",
        "x**2 + y**2",
        "2 * 3 * 4",
        "src/*/*.rs and lib/**/a/**/b",
        "*.rs and test_*.py",
    ] {
        assert_eq!(html(text), text);
    }
    for (markdown, expected) in [
        ("*so 2*3 is six*, and **2*3*4** is `2*3*4`", "<i>so 2*3 is six</i>, and <b>2*3*4</b> is <code>2*3*4</code>"),
        ("**yes**/**no**, **src/** and un**believ**able", "<b>yes</b>/<b>no</b>, <b>src/</b> and un<b>believ</b>able"),
        ("*Done*. \\*.rs", "<i>Done</i>. *.rs"),
        ("| n |\n|-|\n| 2*3*4 |", "<pre>n\n2*3*4</pre>"),
        ("[a](https://a.example/x*y)", "<a href=\"https://a.example/x*y\">a</a>"),
    ] {
        assert_eq!(html(markdown), expected);
    }
}

#[test]
fn a_long_text_is_cut_between_paragraphs() {
    let paragraph = "Some words.\nAnd some more. ".repeat(30) + "The end.";
    let parts: Vec<Text> = Text::markdown(&[&*paragraph; 20].join("\n\n")).parts().collect();
    assert!(parts.len() == 5 && parts.iter().all(|part| part.html().trim_end().ends_with("The end.")));
}

#[test]
fn any_markdown_becomes_valid_parts_within_the_limit_and_loses_no_word() {
    const SYNTAX: [&str; 40] = [
        " ",
        " ",
        "\n",
        "\n",
        "\n\n",
        "\r\n",
        "\t",
        "*",
        "**",
        "_",
        "~~",
        "`",
        "\n```\n",
        "\n```",
        "\n    ",
        "\n> ",
        "\n- ",
        "\n  1. ",
        "\n# ",
        "\n---\n",
        "[",
        "]",
        "![",
        "](",
        "](https://a.example/",
        ")",
        "]: ",
        " \"",
        "<",
        ">",
        "<b>",
        "</b>",
        "&",
        "&lt;",
        "\\",
        "|",
        "\n|-|-|\n",
        "😀",
        "日本語",
        "<!--",
    ];
    let mut random = fastrand::Rng::with_seed(6);
    for round in 0..1500 {
        let (mut markdown, mut words) = (String::new(), Vec::new());
        for _ in 0..random.usize(1..if round % 50 == 0 { 4000 } else { 40 }) {
            match random.u8(..100) {
                0..30 => markdown.push_str(words.push_mut(format!("w{}w", words.len()))),
                30 if round % 10 == 0 => markdown.push_str(&["😀", "&", "x", "**a** "][random.usize(..4)].repeat(2500)),
                _ => markdown.push_str(SYNTAX[random.usize(..SYNTAX.len())]),
            }
        }
        let (text, mut shown) = (Text::markdown(&markdown), String::new());
        for part in text.clone().parts() {
            let html = part.html();
            let part = text_of(&html).unwrap_or_else(|why| panic!("{why}: {markdown:?} gave {html:?}"));
            assert!(html.encode_utf16().count() <= 4096 && !part.trim().is_empty(), "{markdown:?}");
            shown.push_str(&part);
        }
        let whole = text.html();
        let bare: String =
            whole.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, after)| after)).collect();
        let ink = |text: &str| text.split_whitespace().collect::<String>();
        assert_eq!(ink(&shown), ink(&text_of(&bare).unwrap()), "cutting changed {markdown:?}");
        let lost = words.iter().find(|word| !whole.contains(*word));
        assert_eq!(lost, None, "{markdown:?} gave {whole:?}");
    }
}
