"""Tiny encoders of real architectures with random weights, made offline."""

from pathlib import Path

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

_SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
_BERT = {**_SIZES, "intermediate_size": 64, "max_position_embeddings": 66}
ARCHITECTURES = {
    "bert": _BERT,
    "distilbert": {**_SIZES, "hidden_dim": 64, "max_position_embeddings": 64},
    "mpnet": _BERT,
    "roberta": _BERT,
    "xlnet": {"d_model": 32, "n_layer": 2, "n_head": 2, "d_head": 16, "d_inner": 64},
}
_SPECIAL = {"cls_token": "[CLS]", "pad_token": "[PAD]", "sep_token": "[SEP]", "unk_token": "[UNK]"}


def write_encoder(folder, texts, architecture="bert", **settings):
    """Write a model folder. Short words of the texts are one piece each, and other words are several."""
    import torch
    from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

    tokenizer = {"roberta": _byte_level, "xlnet": _sentencepiece}.get(architecture, _wordpiece)(texts)
    template = "$A [SEP] [CLS]" if architecture == "xlnet" else "[CLS] $A [SEP]"
    tokenizer.post_processor = processors.TemplateProcessing(template, None, [("[CLS]", 0), ("[SEP]", 2)])
    side = "left" if architecture == "xlnet" else "right"
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, padding_side=side, **_SPECIAL).save_pretrained(folder)
    sizes = ARCHITECTURES[architecture] | settings
    config = AutoConfig.for_model(
        architecture, vocab_size=tokenizer.get_vocab_size(), pad_token_id=1, **sizes
    )
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    return Path(folder)


def _numbered(pieces):
    return {piece: number for number, piece in enumerate(dict.fromkeys([*_SPECIAL.values(), *pieces]))}


def _words(texts, splitter):
    return sorted({word for text in texts for word, _ in splitter.pre_tokenize_str(text)})


def _wordpiece(texts):
    normaliser, splitter = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    words = _words(map(normaliser.normalize_str, texts), splitter)
    letters = sorted(set("".join(words)))
    pieces = [*letters, *(f"##{letter}" for letter in letters), *(word[:7] for word in words)]
    tokenizer = Tokenizer(models.WordPiece(_numbered(pieces), unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normaliser, splitter
    return tokenizer


def _byte_level(texts):
    splitter = pre_tokenizers.ByteLevel(add_prefix_space=False)
    words = _words(texts, splitter)
    merges = sorted({(word[:n], word[n]) for word in words for n in range(1, min(len(word), 7))})
    merges.sort(key=lambda pair: -len(pair[0]))
    vocabulary = _numbered([*sorted(splitter.alphabet()), *map("".join, merges)])
    tokenizer = Tokenizer(models.BPE(vocabulary, merges))
    tokenizer.pre_tokenizer = splitter
    return tokenizer


def _sentencepiece(texts):
    splitter = pre_tokenizers.Metaspace()
    words = _words(texts, splitter)
    pieces = _numbered([*sorted(set("".join(words))), *(word[:7] for word in words)])
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
    tokenizer.pre_tokenizer = splitter
    return tokenizer
