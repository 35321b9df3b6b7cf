from transformer_cli.text.segment import Segment


def tagged(span, inner):
    return f"<{span.payload}>{inner}</{span.payload}>" if span.wraps else f"[{span.payload}{inner}]"


def test_a_segment_renders_as_it_was_built():
    inner = Segment.join([Segment("a<b").wrapped("i"), Segment.kept("", "br")]).wrapped("b")
    parts = ["x ", inner.wrapped("u"), Segment.kept("%s", ""), Segment("").wrapped("e"), "."]
    rendered = Segment.join(parts).render(tagged, lambda text: text.replace("<", "&lt;"))
    assert rendered == "x <u><b><i>a&lt;b</i>[br]</b></u>[%s]<e>[None]</e>."
