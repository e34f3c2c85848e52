"""The recipe of docs/language.md in TRL's own tool loop. Nothing is downloaded, and nothing is sent."""

import functools
import json
import re
from importlib.resources import files

import pytest

from dragon_env import language
from helpers import ROOT, needs_module
from scripted import offers_in

pytestmark = pytest.mark.filterwarnings("ignore")  # those of TRL and its libraries


def save_tiny_model(folder):
    """Random weights, Qwen's chat template, and a tokenizer that is trained on one prompt."""
    import tokenizers
    import transformers

    words = tokenizers.ByteLevelBPETokenizer()
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    prompts = [language.Episode("klondike3").reset(seed=seed) for seed in range(20)]
    words.train_from_iterator(prompts, 800, special_tokens=special, show_progress=False)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(words.to_str()),
        pad_token=special[0],
        eos_token=special[2],
        chat_template=(files("trl") / "chat_templates" / "qwen3.jinja").read_text(encoding="utf-8"),
    )
    sizes = {"hidden_size": 8, "intermediate_size": 8, "head_dim": 8, "num_hidden_layers": 1}
    heads = {"num_attention_heads": 1, "num_key_value_heads": 1}
    config = transformers.Qwen3Config(
        vocab_size=len(tokenizer), max_position_embeddings=40_960, **sizes | heads
    )
    transformers.set_seed(0)
    transformers.Qwen3ForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return tokenizer


def scripted_generation(tokenizer):
    """It calls the tool only if it is told to. Two rollouts pick different offers."""
    import torch

    def answer(text, row):
        prompt = text.rpartition("<|im_start|>user")[2].partition("\n</tool_response>")[0]
        offers = offers_in(prompt.partition("<|im_end|>")[0])
        if not offers:
            return "Good game."
        move = offers[-1 if row % 2 else 0]
        call = json.dumps({"name": "move", "arguments": {"move": move}}, ensure_ascii=False)
        return f"<tool_call>\n{call}\n</tool_call>" if 'the tool "move"' in text else move

    def generate(model, input_ids, **ignored):
        texts = tokenizer.batch_decode(input_ids)
        answers = [answer(text, row) + tokenizer.eos_token for row, text in enumerate(texts)]
        return torch.cat([input_ids, tokenizer(answers, padding=True, return_tensors="pt").input_ids], dim=1)

    return generate


def test_the_recipe_plays_whole_games_and_makes_an_update(tmp_path, monkeypatch):
    needs_module("trl")
    for name in ("CI", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "TRL_EXPERIMENTAL_SILENCE"):
        monkeypatch.setenv(name, "1")  # under CI, TRL sends nothing even if the hub was imported before
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    import transformers
    import trl

    generate = scripted_generation(save_tiny_model("MODEL"))
    monkeypatch.setattr(transformers.Qwen3ForCausalLM, "generate", generate)
    small = {"max_steps": 1, "num_generations": 2, "per_device_train_batch_size": 2, "learning_rate": 0.01}
    monkeypatch.setattr(
        trl,
        "GRPOConfig",
        functools.partial(trl.GRPOConfig, use_cpu=True, bf16=False, logging_steps=1, **small),
    )
    page, names = (ROOT / "docs" / "language.md").read_text(encoding="utf-8"), {}
    exec(re.search(r"```text\n(import functools.*?)```", page, re.DOTALL)[1], names)

    trainer = names["trainer"]
    logged = {name: value for entry in trainer.state.log_history for name, value in entry.items()}
    rewards = [episode.get_reward() for episode in trainer.environments]
    assert {episode.ending for episode in trainer.environments} <= {"won", "stuck"}
    assert (logged["rewards/finished/mean"], logged["tools/failure_frequency"]) == (1, 0)
    assert logged["tools/call_frequency"] > 5
    assert logged["reward"] == pytest.approx(sum(rewards) / 2)
    assert (len(set(rewards)), logged["grad_norm"] > 0) == (2, True)
    before = transformers.Qwen3ForCausalLM.from_pretrained("MODEL")
    assert not trainer.model.lm_head.weight.equal(before.lm_head.weight)
