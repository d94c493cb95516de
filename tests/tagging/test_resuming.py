import pytest

from medgloss.errors import MedglossError
from medgloss.neural import resuming
from medgloss.tagging.options import TaggerOptions
from medgloss.tagging.token_learner import TokenLearner
from medgloss.tagging.training import train_tagger


def test_an_interrupted_training_ends_with_the_same_weights(trained, notes, tmp_path, monkeypatch):
    monkeypatch.setattr(resuming.ResumeFile, "is_due", lambda self: True)
    steps, loss = [], TokenLearner.loss

    def train(name, *, stop_at=None, seed=0):
        def counted(*arguments):
            if len(steps) == stop_at:
                raise KeyboardInterrupt
            steps.append(None)
            return loss(*arguments)

        steps.clear()
        monkeypatch.setattr(TokenLearner, "loss", counted)
        options = TaggerOptions(encoder=str(trained[0]), epochs=3, seed=seed, device="cpu")
        report = train_tagger(*notes, options, tmp_path / name, resume=tmp_path / "resume")
        weights = (tmp_path / name / "model.safetensors").read_bytes()
        return report["resumed"], len(steps), [point["loss"] for point in report["curve"]], weights

    _, n_steps, *whole = train("whole")
    with pytest.raises(KeyboardInterrupt):
        train("killed", stop_at=n_steps // 2)
    assert not train("other", seed=1)[0]
    (state,) = (tmp_path / "resume").iterdir()
    content = state.read_bytes()
    state.write_bytes(content[:100])
    with pytest.raises(MedglossError, match="Delete it"):
        train("damaged")
    state.write_bytes(content)
    assert train("resumed") == (True, n_steps - n_steps // 2, *whole)
    assert not any((tmp_path / "resume").iterdir())
