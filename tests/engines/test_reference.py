import renew_models


def test_the_recorded_layouts_are_still_vllms():
    recorded = (renew_models.FOLDER / "expected.json").read_text()
    asked = renew_models.expected_text(renew_models.model_folders())
    assert asked.splitlines() == recorded.splitlines()
