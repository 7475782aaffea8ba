"""A Hypothesis strategy for fuzzing parsers."""

from hypothesis import strategies as st

_FRAGMENTS = [
    b"",
    b"\n",
    b"\r",
    b"\t",
    b" ",
    b">",
    b"|",
    b"-",
    b"0",
    b"1",
    b"5",
    b"9" * 30,
    b"\xff",
    b"\xc2\xa0",
]


@st.composite
def mutate(draw, content):
    """Replace up to three short slices of `content` with a delimiter, a number, arbitrary bytes or another slice."""
    for _ in range(draw(st.integers(1, 3))):
        start, source = draw(st.integers(0, len(content))), draw(st.integers(0, len(content)))
        replacement = draw(
            st.sampled_from([*_FRAGMENTS, content[source : source + 20]]) | st.binary(max_size=3)
        )
        content = content[:start] + replacement + content[start + draw(st.sampled_from([0, 1, 1, 5, 999])) :]
    return content
