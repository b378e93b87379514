"""A tiny SigLIP 2 checkpoint with random weights."""

import json
import string

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models

WIDTH, HEADS, DEPTH, PATCH, SIDE, POSITIONS = 64, 4, 2, 7, 30, 6
TOKENS = ("<pad>", "<eos>", "<unk>", "cat", *string.ascii_lowercase)


def random_weights(seed=0):
    rng, weights = np.random.default_rng(seed), {}

    def add(name, *shape, mean=0):
        scale = np.prod(shape[1:]) ** -0.5 if shape[1:] else 0.1
        weights[name] = rng.normal(mean, scale, shape).astype(np.float32)

    def layer(name, *shape, mean=0):
        add(f"{name}.weight", *shape, mean=mean)
        add(f"{name}.bias", shape[0])

    blocks = [f"{t}_model.encoder.layers.{i}" for t in ("vision", "text") for i in range(DEPTH)]
    for block in blocks:
        for part in ("q", "k", "v", "out"):
            layer(f"{block}.self_attn.{part}_proj", WIDTH, WIDTH)
        layer(f"{block}.layer_norm1", WIDTH, mean=1)
        layer(f"{block}.layer_norm2", WIDTH, mean=1)
    for block in [*blocks, "vision_model.head"]:
        layer(f"{block}.mlp.fc1", 2 * WIDTH, WIDTH)
        layer(f"{block}.mlp.fc2", WIDTH, 2 * WIDTH)
    for norm in ("post_layernorm", "head.layernorm"):
        layer(f"vision_model.{norm}", WIDTH, mean=1)
    layer("vision_model.embeddings.patch_embedding", WIDTH, 3, PATCH, PATCH)
    add("vision_model.embeddings.position_embedding.weight", (SIDE // PATCH) ** 2, WIDTH)
    add("vision_model.head.probe", 1, 1, WIDTH, mean=0.5)
    add("vision_model.head.attention.in_proj_weight", 3 * WIDTH, WIDTH)
    add("vision_model.head.attention.in_proj_bias", 3 * WIDTH)
    layer("vision_model.head.attention.out_proj", WIDTH, WIDTH)
    add("text_model.embeddings.token_embedding.weight", len(TOKENS), WIDTH)
    add("text_model.embeddings.position_embedding.weight", POSITIONS, WIDTH)
    layer("text_model.final_layer_norm", WIDTH, mean=1)
    layer("text_model.head", WIDTH, WIDTH)
    return weights


def tiny_checkpoint(folder, seed=0):
    folder.mkdir()
    save_file(random_weights(seed), folder / "model.safetensors")
    heads = {"num_attention_heads": HEADS}
    config = {"text_config": heads, "vision_config": {**heads, "image_size": SIDE}}
    (folder / "config.json").write_text(json.dumps({"model_type": "siglip", **config}))
    vocabulary = {token: number for number, token in enumerate(TOKENS)}
    spelling = models.BPE(vocabulary, [], unk_token="<unk>", ignore_merges=True)
    Tokenizer(spelling).save(str(folder / "tokenizer.json"))
    return folder
