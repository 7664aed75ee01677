"""Converts a SmolLM2 checkpoint to GGUF without PyTorch. Run by .ci/fetch-llama as: llama_convert.py NAME OUTPUT"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  Teaches numpy the checkpoint's bfloat16.
import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file


def describe_network(writer, config):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])


def describe_tokenizer(writer, folder):
    texts, _, kinds = zip(*gguf.BpeVocab(folder).all_tokens(), strict=True)
    added = json.loads((folder / "tokenizer.json").read_bytes())["added_tokens"]
    control = {token["id"] for token in added if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(texts)
    writer.add_token_types([gguf.TokenType.CONTROL if n in control else kind for n, kind in enumerate(kinds)])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def pair_rotary_rows(weight, head_size):
    """A checkpoint rotates row i of a head with row i + half; llama.cpp wants those two side by side."""
    within_head = np.column_stack(np.split(np.arange(head_size), 2)).ravel()
    return weight[np.add.outer(np.arange(0, len(weight), head_size), within_head).ravel()]


def add_weights(writer, folder, config):
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weight in load_file(folder / "model.safetensors").items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weight = pair_rotary_rows(weight, config["hidden_size"] // config["num_attention_heads"])
        kind = gguf.GGMLQuantizationType.Q8_0 if weight.ndim == 2 else gguf.GGMLQuantizationType.F32
        packed = gguf.quantize(weight.astype(np.float32), kind)
        writer.add_tensor(names[name.removesuffix(".weight")] + ".weight", packed, raw_dtype=kind)


def convert(model, output):
    wanted = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
    folder = Path(snapshot_download(model, allow_patterns=wanted))
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output, "llama")
    describe_network(writer, config)
    describe_tokenizer(writer, folder)
    add_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(*sys.argv[1:])
