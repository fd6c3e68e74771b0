from antemortem_action.committed.attestation import SKIPPABLE, STAGES
from antemortem_action.preflight.state import START, TRANSITIONS


def paths(state=START, taken=()):
    """Every walk that takes no transition twice. What follows `changed` is a walk from the start again."""
    yield taken, state
    for event, target in TRANSITIONS[state].items():
        if (state, event) not in taken and event != "changed":
            yield from paths(target, (*taken, (state, event)))


def test_every_path_to_a_push_finishes_each_stage_in_order_and_then_the_gate():
    arrivals = [taken for taken, state in paths() if state == "PUSHED"]
    assert arrivals
    for taken in arrivals:
        finished = [state.lower() for state, event in taken if event in ("green", "skipped")]
        assert finished == [*STAGES, "gate", "confirm"]
        assert taken[-2:] == (("GATE", "green"), ("CONFIRM", "green"))


def test_the_table_and_the_attestation_allow_the_same_skips():
    assert tuple(state.lower() for state, events in TRANSITIONS.items() if "skipped" in events) == SKIPPABLE
