from functools import cache

import pytest
import torch
from safetensors.torch import load_file, save_file

from tests.tiny_encoders import write_encoder


@pytest.fixture(scope="session")
def texts():
    return [
        "Aspirin eased the headache.",
        "Naïve mice got β-blockers 🙂 twice daily, and their blood pressure fell within the hour.",
        "患者服用阿司匹林后头痛缓解。",
        "No fever.",
        "No cough.",
    ]


@pytest.fixture(scope="session")
def encoder_folder(tmp_path_factory, texts):
    @cache
    def make(architecture):
        folder = write_encoder(tmp_path_factory.mktemp(architecture), texts, architecture)
        # New models have no biases and next to no attention, which would hide faults in either.
        weights = load_file(folder / "model.safetensors")
        weights = {name: each + 0.1 * torch.randn_like(each) for name, each in weights.items()}
        save_file(weights, folder / "model.safetensors")
        return folder

    return make
