from functools import cache

import pytest

from medgloss.senses.options import SenseOptions
from medgloss.senses.training import train_senses
from tests.senses import world
from tests.tiny_encoders import write_encoder

_EPOCHS = {"rce": 6, "text": 40, "bilstm": 10}


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    texts = [" ".join(each) for each in world.CONCEPTS.values()]
    # With the usual small weights, [CLS] would take hundreds of steps to notice its context.
    folder = tmp_path_factory.mktemp("encoder")
    return str(
        write_encoder(
            folder, [*texts, "CUI: study group result."], initializer_range=0.2, num_hidden_layers=1
        )
    )


@pytest.fixture(scope="session")
def trained(tmp_path_factory, encoder):
    """The folder of a model with these options."""

    @cache
    def train(method, **settings):
        options = SenseOptions(
            method=method, encoder=encoder, dimensions=16, epochs=_EPOCHS.get(method), **settings
        )
        folder = tmp_path_factory.mktemp(method)
        train_senses(world.examples(40, seed=1), world.examples(5, seed=2), world.glossary(), options, folder)
        return folder

    return train
