"""An encoder's files: a Hugging Face model folder, on disk or fetched by name."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from medgloss.errors import MedglossError
from medgloss.neural.pieces import Tokeniser
from medgloss.neural.ragged import Array

# A folder's weights are read from safetensors alone: the older format is a pickle, which can run code.
_FILES = ["config.json", "model*.safetensors*", "*token*.json", "vocab.*", "merges.txt", "*.model"]
_WEIGHTS = "model*.safetensors"
_LAYER_COUNTS = ("num_hidden_layers", "n_layers", "n_layer", "num_layers", "encoder_layers")
_POSITIONS_AFTER_PADDING = {"roberta", "xlm-roberta", "camembert", "mpnet"}


@dataclass(frozen=True)
class Checkpoint:
    """A model folder and its `config.json`."""

    folder: Path
    config: dict[str, Any]

    @classmethod
    def find(cls, encoder: str | Path) -> "Checkpoint":
        """Open a folder, or a model of the Hugging Face hub, which is downloaded only the first time."""
        folder = Path(encoder).expanduser()
        if not folder.is_dir():
            folder = _fetch(str(encoder))
        try:
            config = json.loads((folder / "config.json").read_bytes())
        except (OSError, ValueError) as error:
            raise MedglossError(
                f"{encoder} has no readable config.json. Give a folder that `save_pretrained` wrote."
            ) from error
        if not any(folder.glob(_WEIGHTS)):
            raise MedglossError(
                f"{encoder} has no model.safetensors, and medgloss does not load pickled weights. If you "
                "trust the model, load it with transformers, call `save_pretrained`, and give that folder."
            )
        return cls(folder, config)

    @property
    def width(self) -> int:
        return next(int(self.config[key]) for key in ("hidden_size", "dim", "d_model") if key in self.config)

    @property
    def n_layers(self) -> int:
        return next(int(self.config[key]) for key in _LAYER_COUNTS if key in self.config)

    @property
    def first_position(self) -> int:
        """The row of the position table that a window's first token takes."""
        shifted = self.config.get("model_type") in _POSITIONS_AFTER_PADDING
        return int(self.config.get("pad_token_id", 1)) + 1 if shifted else 0

    def tokeniser(self, *, max_tokens: int) -> Tokeniser:
        """The tokeniser, with windows of `max_tokens` or as many as the encoder has positions for."""
        positions = self.config.get("max_position_embeddings", -1)
        if positions > 0:
            max_tokens = min(max_tokens, positions - self.first_position)
        path = self.folder / "tokenizer.json"
        try:
            if path.exists():
                return Tokeniser(path.read_text(encoding="utf-8"), max_tokens=max_tokens)
            from transformers import AutoTokenizer

            converted = AutoTokenizer.from_pretrained(self.folder).backend_tokenizer
            if converted.get_vocab_size() <= len(converted.get_added_tokens_decoder()):
                raise FileNotFoundError("it has no vocabulary")
            return Tokeniser(converted.to_str(), max_tokens=max_tokens)
        except Exception as error:  # tokenizers raises plain Exception
            raise self.unreadable("tokenizer", error) from error

    def weights(self) -> Iterator[tuple[str, Array]]:
        """Each weight's name and value, in fp32."""
        import ml_dtypes  # noqa: F401  (gives NumPy the type bfloat16)
        from safetensors import SafetensorError, safe_open

        try:
            for path in self.folder.glob(_WEIGHTS):
                with safe_open(path, "numpy") as file:
                    for name in file.keys():  # noqa: SIM118
                        yield name, file.get_tensor(name).astype(np.float32, copy=False)
        except (OSError, SafetensorError) as error:
            raise self.unreadable("weights", error) from error

    def torch_model(self, auto_class: Any, **settings: Any) -> Any:
        """The weights in fp32, as a model of a transformers `AutoModel...` class."""
        import torch
        from safetensors import SafetensorError
        from transformers.utils import logging

        # Swapping a model's head is the purpose here, and transformers would report it as a fault.
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            model, loaded = auto_class.from_pretrained(
                self.folder,
                use_safetensors=True,
                trust_remote_code=False,
                dtype=torch.float32,
                output_loading_info=True,
                **settings,
            )
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            raise self.unreadable("weights", error) from error
        # transformers fills a gap with random numbers, which is right only for a new head.
        if gaps := sorted(
            name for name in loaded["missing_keys"] if re.search(r"embedding|layers?\.\d", name)
        ):
            raise self.unreadable("weights", f"{gaps[0]!r} is missing")
        return model

    def unreadable(self, part: str, error: Exception | str) -> MedglossError:
        cause = str(error).partition("\n")[0]
        return MedglossError(
            f"Cannot load the {part} in {self.folder}: {cause}. Restore the folder, or choose another model."
        )


def _fetch(name: str) -> Path:
    from huggingface_hub import constants, snapshot_download, try_to_load_from_cache

    constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        weights = try_to_load_from_cache(name, "model.safetensors")
        if isinstance(weights, str) and Path(weights).with_name("tokenizer_config.json").exists():
            return Path(weights).parent
        return Path(snapshot_download(name, allow_patterns=_FILES))
    except Exception as error:  # the hub's errors and its HTTP client's share no other base
        raise MedglossError(
            f"The encoder {name!r} is not a folder, and it cannot be fetched from the Hugging Face hub "
            f"({type(error).__name__}). Check the name, or download it elsewhere and give its folder as "
            "--encoder."
        ) from error
