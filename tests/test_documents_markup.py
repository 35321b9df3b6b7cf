"""HTML and Markdown: only what readers see is translated."""

import re

import html5lib
import pytest

from tests.documents import SYNTAX, each_text, rendered, reversing, sample, saying, sent, translated
from transformer_cli.text.segment import OBJECT


def test_html_sends_only_what_readers_see():
    assert sorted(sent(sample("page.html"), "html")) == sorted(
        [
            "A model-written page", "Fish & chips", "Home", 'Our "shop"', "Shop", "Chips",
            f"We sell fresh red fish and chips {OBJECT}, says Acme Shop.", "is open",
            "Run make all or press Enter.", "She said bonjour.", "Second item", "Yes", "No, 1 < 2",
            "Send it", "Search", "Hello {{ user.name }}, come in.",
        ]
    )  # fmt: skip
    text = translated(sample("page.html"), "html")
    for kept in ">Acme Shop</span>", "<code>make <b>all</b></code>", ">bonjour<", "{{ user.name }}":
        assert kept in text


@pytest.mark.parametrize(
    ("target", "before", "after"),
    [
        ("de", '<html lang="en"><p lang=en-GB>hi', '<html lang="de"><p lang="de">HI'),
        ("ar", '<html lang="en">hi', '<html dir="rtl" lang="ar">HI'),
        ("de", '<p lang="de">schon</p>', '<p lang="de">schon</p>'),
        ("de", "a <b>b <i>c</b> d</i> e</p>", "A <b>B <i>C</b> D</i> E</p>"),
        ("de", "<![if x]>a<![endif]><![>b</>", "<![if x]>A<![endif]><![>B</>"),
        ("de", "a <?php echo 'b' ?> <a href='c", "A <?php echo 'b' ?> <a href='c"),
        ("de", "", ""),
        ("de", "---\ntitle: a\n---\nb", "---\ntitle: a\n---\nB"),
        (
            "de",
            "<i class='big material-icons'>home</i> a",
            "<i class='big material-icons'>home</i> A",
        ),
    ],
)
def test_html_fragments(target, before, after):
    assert translated(before, "html", target=target) == after


@pytest.mark.parametrize(
    "code",
    [
        "<?php echo $user->name; ?>",
        "<?= $a['b'] > 1 ? \"<b>\" : '' ?>",
        "<%= a < b ? link(:c => d) : e %>",
        '{% if a > 1 and b == "c" %}',
        "{{ {a: 1} | json }}",
        "{{{ raw }}}",
        "{# <p>old</p> #}",
        "${name}",
        "*|name|*",
    ],
)
def test_a_templates_code_stays_wherever_it_stands(code):
    page = '<p>{0} {1} {0}</p><a href="{1}" {1} alt="{1}" title="{0}">{0}</a>'
    assert translated(page.format("word", code), "html") == page.format("WORD", code)


def test_tags_move_with_their_words():
    assert (
        translated("<p>a <b>b</b> <i>c</i></p>", "html", reversing) == "<p><i>C</i> <b>B</b>A</p>"
    )
    assert translated("a [b](u) `c`", "markdown", reversing) == "`c` [B](u)A"


@pytest.mark.parametrize(
    "piece", [piece for piece in SYNTAX if piece.strip().isprintable() and piece.strip()]
)
def test_the_models_syntax_stays_text(piece):
    def shown(html):
        page = html5lib.parse(html, namespaceHTMLElements=False)
        return [
            " ".join(text.split())
            for e in page.iter()
            for text in (e.text, e.get("alt"))
            if text and text.strip()
        ]

    for output in piece, f"{piece}a{piece} {piece}":
        expected, model = " ".join(output.split()), saying(output)
        assert shown(translated("<p>a</p><img alt='a'>", "html", model)) == [expected] * 2
        markdown = "a\n\n# a\n\n- a\n\na\n---\n\n| a |\n|---|\n\n> ![a](u)"
        assert shown(rendered(translated(markdown, "markdown", model))) == [expected] * 6


def test_markdown_sends_prose_unwrapped():
    texts = sent(sample("guide.md"), "markdown")
    assert texts[:4] == [
        "The first steps",
        "Second heading",
        "The title",
        "This paragraph is wrapped by hand, so that its first sentence runs over two or even "
        "three lines of the file, with some code and a link in it. Here is a hard break,",
    ]
    assert not [text for text in texts if re.search(r"guide|print|indented|Acme|NOTE|Stays", text)]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[a] and [a][]\n\n[a]: /u", "[A][a] AND [A][a]\n\n[a]: /u"),
        ("- [x] done\n- [ ] open", "- [x] DONE\n- [ ] OPEN"),
        ("# a title {#id}", "# A TITLE {#id}"),
        (":warning: see [[page]]", ":warning: SEE [[page]]"),
        (":::tip\nread it\n:::", ":::tip\nREAD IT\n:::"),
        ('!!! note "a title"\n    read it', '!!! note "A TITLE"\n    READ IT'),
        ("+++\ntitle = 'a'\n+++\ntext", "+++\ntitle = 'a'\n+++\nTEXT"),
        ("$$\nx\n=\ny\n$$", "$$\nx\n=\ny\n$$"),
        (
            "a\n{% highlight c %}\nb\n\nc\n{% endhighlight %}\nd",
            "A\n{% highlight c %}\nb\n\nc\n{% endhighlight %}\nD",
        ),
        (
            "{{< highlight c >}}\nb\n{{< /highlight >}}",
            "{{< highlight c >}}\nb\n{{< /highlight >}}",
        ),
        ("import Tabs from '@a/b';\n\nimport it", "import Tabs from '@a/b';\n\nIMPORT IT"),
        ('--8<-- "a b.md"\n::: a.b\n    c: d\ne', '--8<-- "a b.md"\n::: a.b\n    c: d\nE'),
        ("use snake_case, 2 < 3", "USE SNAKE_CASE, 2 < 3"),
        ("a | a\n--|--\na | b a", "A | A\n--|--\nA | B A"),
        (
            "> 1. one two three four five six seven eight\n>    nine ten",
            "> 1. ONE TWO THREE FOUR FIVE SIX SEVEN EIGHT\n>    NINE TEN",
        ),
    ],
)
def test_markdown_dialects(before, after):
    assert translated(before, "markdown") == after


def test_links_to_headings_still_arrive():
    links = "[](#the-dogs-bed) [](#use-1)\n"
    text = f"{links}# The *dog's* bed\n# Use\n\nUse\n---\n"
    assert translated(text, "markdown", each_text(lambda _: "x")) == (
        f'{links}# <a id="the-dogs-bed"></a>x*x*x\n# x\n\n<a id="use-1"></a>x\n---\n'
    )
    assert "<a" not in translated(text, "markdown")  # capitals change no anchor


def test_emphasis_that_delimiters_cannot_express_gets_tags():
    glued = each_text(lambda text: text.strip().upper())
    assert translated("a _b_ c", "markdown", glued) == "A<em>B</em>C"
