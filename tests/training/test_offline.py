from offline import assert_offline


def test_the_training_side_opens_no_connection(tmp_path):
    data, model = tmp_path / "set", tmp_path / "model"
    assert_offline(
        ["simulate", "rings", "--out", data, "--count", 2],
        ["train", "rings", "--data", data, "--out", model, "--minutes", 0.01, "--max-loss", 100],
        ["export", model, "--max-loss", 100],
        ["eval", "rings", "--data", data, "--model", model],
    )
