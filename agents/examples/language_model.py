"""A model from Hugging Face in the benchmark. Usage: python language_model.py MODEL [deals] [answers]

It needs `pip install transformers`. The result goes to model.json, and an interrupted run resumes.
"""

import sys

from transformers import AutoModelForCausalLM, AutoTokenizer, set_seed

import dragon_env

NAME = sys.argv[1]
DEALS = int(sys.argv[2]) if len(sys.argv) > 2 else 100
ANSWERS = int(sys.argv[3]) if len(sys.argv) > 3 else None
NEW_TOKENS = 24  # enough for a move. A model that reasons needs thousands.

tokenizer = AutoTokenizer.from_pretrained(NAME)
model = AutoModelForCausalLM.from_pretrained(NAME, dtype="float32")  # most CPUs are slow in 16 bits
set_seed(0)


def tokens_of(messages: list[dict[str, str]]) -> dict:
    return tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")


def ask(messages: list[dict[str, str]]) -> str | None:
    inputs = tokens_of(messages)
    output = model.generate(**inputs, max_new_tokens=NEW_TOKENS, do_sample=True, temperature=0.7)
    answer = output[0, inputs["input_ids"].shape[1] :]
    # An answer that was cut off is none. The special tokens stay, as they tell where thinking ends.
    return tokenizer.decode(answer) if len(answer) < NEW_TOKENS else None


agent = dragon_env.language.agent(ask, name=NAME, answer_limit=ANSWERS)
result = dragon_env.evaluate(agent, "klondike3", dragon_env.VALIDATION_DEALS[:DEALS], out="model.json")
print(result)

# Counted from the transcripts, so that the calls before an interruption count too.
assert result.conversations
sent = written = 0
for exchange in (
    one for record in result.records if record.transcript for one in record.transcript.exchanges
):
    prompt = f"{result.conversations.instructions}\n\n{exchange.prompt}"
    sent += tokens_of([{"role": "user", "content": prompt}])["input_ids"].shape[1]
    written += len(tokenizer.encode(exchange.answer, add_special_tokens=False)) or NEW_TOKENS
print(f"tokens:   {sent / DEALS:,.0f} sent and {written / DEALS:,.0f} written a game\n")
print(dragon_env.move_quality(result))
