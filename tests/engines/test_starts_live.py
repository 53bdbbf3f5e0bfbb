import pytest
import renew_starts
import starts


@pytest.mark.parametrize("name", starts.QUESTIONS)
def test_the_recorded_answers_are_still_the_engines(client, name):
    """tests/python/test_starts.py holds the plans to those answers."""
    commands = renew_starts.printed_commands(client, starts.QUESTIONS[name])
    assert commands
    for answer in renew_starts.judged(commands):
        recorded = starts.recorded()[starts.key_of(answer)]
        # A message may name a temporary folder.
        words = dict.fromkeys(("refusal", "gap"))
        assert answer | words == recorded | words
