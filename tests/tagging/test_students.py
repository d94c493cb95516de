import pyarrow as pa
import pytest
import torch

from medgloss.learning.small_encoder import write_small_encoder
from medgloss.neural.checkpoint import Checkpoint
from medgloss.neural.networks import Stage
from medgloss.tagging.options import TaggerOptions
from medgloss.tagging.preparation import new_network, prepare_lessons
from medgloss.tagging.tags import IGNORED
from medgloss.tagging.weak_learner import WeakLearner
from tests.tagging.marked import parse
from tests.tiny_encoders import write_encoder


@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlnet"])
def test_a_small_encoder_splits_text_as_its_source_does(tmp_path, notes, architecture):
    texts = notes[0].texts
    source = Checkpoint.find(write_encoder(tmp_path / "source", texts, architecture))
    small = Checkpoint.find(write_small_encoder(tmp_path / "small", source, seed=0, width=48))
    own, theirs = (each.tokeniser(max_tokens=32) for each in (small, source))
    assert (
        own.cover(own.split(texts)).tokens.values.tolist()
        == theirs.cover(theirs.split(texts)).tokens.values.tolist()
    )
    assert small.width == 48


def test_weak_labels_skip_unsure_words_doubt_tags_and_fill_gaps(tmp_path):
    train = parse(["[aspirin|Drug] or iron now"])
    checkpoint = Checkpoint.find(write_encoder(tmp_path, train.texts))
    lessons = prepare_lessons(train, TaggerOptions(method="softmax"), checkpoint, ())
    unsure = pa.table({"doc": [0], "start_char": [11], "end_char": [15]})
    learner = WeakLearner(new_network(checkpoint, lessons, None), lessons, unsure)
    tags = torch.from_numpy(learner._tags)
    assert tags.tolist() == [0, 1, 0, IGNORED, 0, 0]

    outside, drug = [9.0, 0, 0], [0, 9.0, 0]
    stages = [Stage(torch.arange(6), torch.tensor([outside, outside, outside, outside, drug, outside]))]
    assert learner._targets(tags, stages).sum(1).tolist() == [1, 1, 1, 0, 1, 1]
    learner.steps += 1000
    later = learner._targets(tags, stages)
    assert later[1, 1] < 0.1 and later[2, 0] > 0.99
    assert later[4].tolist() == [0, 1, 0]
