import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from authors_2022_model import AUTHORS_MEANS
from brainlike.fits.profiles import has_three_stages, match_profile
from brainlike.recordings.published import CONDITIONS, MEANS


def classify_profile(means):
    return match_profile(dict(zip(CONDITIONS, means, strict=True)))


@pytest.mark.parametrize("component", MEANS)
def test_published_means_match_their_own_profile(component):
    assert classify_profile(MEANS[component]) == component


@pytest.mark.parametrize(
    ("means", "expected"),
    [
        ([0.41, 0, 0, 0, 0], "type I"),
        ([0.39, 0, 0, 0, 0], None),
        ([1, 0.79, 0, 0, 0], "type I"),
        ([1, 0.81, 0, 0, 0], None),
        ([0, 0, 0.67, 1, 1], "type II"),
        ([0, 0, 0.66, 1, 1], "N400m"),
        ([-2, 0, 0.66, 1, 1], "N400m"),
        ([0, 0.79, 1, 1, 1], "type II"),
        ([0, 0.81, 1, 1, 1], None),
        ([0, 0, 0, 1, 0.91], "N400m"),
        ([0, 0, 0, 1, 0.89], None),
        ([0, 0, 0, 0.34, 1], "N400m"),
        ([0, 0, 0, 0.33, 1], None),
        ([1, 0, 0, 0, float("nan")], None),
    ],
)
def test_each_threshold_from_both_sides(means, expected):
    assert classify_profile(means) == expected


def test_the_authors_model_has_the_stages_that_they_describe():
    profiles = [classify_profile(means) for means in AUTHORS_MEANS.to_numpy()]
    assert profiles == ["type I"] * 5 + ["type II"] * 2 + ["N400m"]
    assert has_three_stages([None, *profiles[:6], None, *profiles[6:]])
    assert not has_three_stages(profiles[:-1])
    assert not has_three_stages([*profiles, "type II"])


def test_the_rule_needs_exactly_the_papers_conditions():
    means = dict(zip(CONDITIONS, MEANS["type I"], strict=True))
    assert match_profile(dict(reversed(means.items()))) == "type I"
    assert match_profile(means | {"face": 0}) is None
    assert match_profile({"noisy word": 1, "word": 0}) is None


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.integers(-3, 3), min_size=5, max_size=5), st.integers(-9, 9))
def test_offset_and_gain_change_no_verdict(means, offset):
    assert classify_profile([4 * mean + offset for mean in means]) == classify_profile(means)
